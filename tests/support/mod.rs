//! What the suites that run generated projects share.
//!
//! Declare it as `pub mod`, so that the parts a suite does not use are not dead code.

pub mod model;
pub mod process;
pub mod project;
pub mod record;
pub mod store;
pub mod team;
pub mod terminal;
