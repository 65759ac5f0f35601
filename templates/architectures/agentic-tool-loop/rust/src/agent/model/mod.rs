//! The way to a model, and the only user of the HTTP client.

mod anthropic;
mod chat_completions;
pub mod client;
mod dialect;
mod failure;
pub mod offline;
mod protocol;
mod responses;
mod sample;
pub mod scripted;
mod stream;
mod transport;
mod types;

pub use super::messages::Reply;
pub use offline::Offline;
pub use scripted::Scripted;
pub use transport::HttpModel;
pub use types::*;
