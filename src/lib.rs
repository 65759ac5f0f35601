//! A project is a function of its blueprints and its answers. Every command runs the same steps:
//!
//! [`catalogue`] → [`resolve`] → [`answers`] → [`render`] → [`reconcile`] → [`plan`] → [`commit`]
//!
//! [`command`] strings them together and [`author`] points them at a blueprint itself. Nothing here
//! prints. The library serves the `groundplan` binary and promises no stable interface.

pub mod answers;
pub mod author;
pub mod blueprint;
mod case;
pub mod catalogue;
pub mod command;
pub mod commit;
mod disk;
pub mod error;
mod git;
pub mod layout;
mod limits;
pub mod lines;
pub mod manifest;
pub mod plan;
pub mod progress;
pub mod prompter;
pub mod reconcile;
pub mod record;
pub mod render;
pub mod resolve;
pub mod secret;
pub mod template;
mod text;
pub mod tree;
pub mod trust;
pub mod yaml;
