//! The one way from the team to the tool loop and the model.

mod offline;
pub mod runner;

pub use runner::{AgentRunner, LoopRunner, connect};
