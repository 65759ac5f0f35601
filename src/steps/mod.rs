//! The seven steps that every command runs:
//!
//! [`catalogue`] → [`resolve`] → [`answers`] → [`render`] → [`reconcile`] → [`plan`] → [`commit`]

pub mod answers;
pub mod catalogue;
pub mod commit;
pub mod plan;
pub mod reconcile;
pub mod render;
pub mod resolve;
