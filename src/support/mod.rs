//! Helpers that several steps use.

pub(crate) mod case;
pub(crate) mod disk;
pub mod error;
pub(crate) mod git;
pub mod layout;
pub(crate) mod limits;
pub mod progress;
pub mod prompter;
pub mod secret;
pub(crate) mod text;
pub mod trust;
