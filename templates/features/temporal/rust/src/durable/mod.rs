//! Runs on Temporal. Temporal decides which process works on a run; the store holds what happened.
//!
//! To read it, start at `workflow.rs`, then `activity.rs`.

mod activity;
pub mod client;
mod commands;
pub mod settings;
mod worker;
mod workflow;

pub use commands::Command;
