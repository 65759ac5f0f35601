//! The way to a model, and the only user of the HTTP client.

mod anthropic;
mod chat_completions;
pub mod client;
mod conversation;
mod http;
pub mod offline;

use std::time::Duration;

use futures_util::future::BoxFuture;

use super::ledger::Usage;
use super::text::json_bytes;

pub use conversation::{Conversation, Message, Reply, Stop};
pub use http::HttpModel;
pub use offline::Offline;

pub type Sending<'a> = BoxFuture<'a, Result<Reply, ModelError>>;

pub trait Model: Send + Sync {
    /// Makes exactly one attempt. The loop retries, because the ledger must see every request.
    fn send<'a>(&'a self, conversation: &'a Conversation, allowance: u64) -> Sending<'a>;

    /// The size of the request that `send` would make, which bounds its input tokens.
    fn request_bytes(&self, conversation: &Conversation) -> u64 {
        json_bytes(conversation)
    }
}

#[derive(Clone, Debug)]
pub struct ModelError {
    pub message: String,
    /// The request was refused or never arrived. Otherwise its cost is unknown.
    pub is_free: bool,
    pub retry: Retry,
}

impl ModelError {
    pub fn cost(&self) -> Option<Usage> {
        self.is_free.then(Usage::default)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Retry {
    Never,
    Backoff,
    After(Duration),
    /// The server refused a field, and the next request will do without it.
    Reworded,
}

/// A field that a server left out, or set to something else, reads as empty.
fn str_of(value: &serde_json::Value) -> &str {
    value.as_str().unwrap_or_default()
}
