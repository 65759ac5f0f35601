//! What a model is, to the loop.

use std::time::Duration;

use futures_util::future::BoxFuture;

use crate::agent::budget::usage::Usage;
use crate::agent::messages::{CallResult, Conversation, Message, Reply};

pub type Sending<'a> = BoxFuture<'a, Result<Response, ModelError>>;
pub type OnText<'a> = &'a (dyn Fn(&str) + Sync);

pub trait Model: Send + Sync {
    /// Makes exactly one attempt. The loop retries, because the ledger must see every request.
    fn send<'a>(&'a self, request: &'a Request, on_text: OnText<'a>) -> Sending<'a>;
}

#[derive(Clone, Debug)]
pub struct Request {
    pub role: String,
    pub task_id: Option<String>,
    /// The run's goal, for stand-ins. A server is sent only the conversation.
    pub goal: String,
    pub conversation: Conversation,
    /// The most tokens that the reply may have.
    pub allowance: u64,
}

impl Request {
    /// All that the model was told in words, without the system prompt.
    pub fn texts(&self) -> impl Iterator<Item = &String> {
        self.conversation.messages.iter().flat_map(Message::texts)
    }

    pub fn results(&self) -> impl Iterator<Item = &CallResult> {
        self.conversation.messages.iter().flat_map(Message::results)
    }

    pub fn offers(&self, tool: &str) -> bool {
        let tools = &self.conversation.preamble.tools;
        tools.iter().any(|offered| offered.name == tool)
    }
}

#[derive(Clone, Debug)]
pub struct Response {
    pub reply: Reply,
    /// `None` if the server gave no figures that can be trusted.
    pub usage: Option<Usage>,
}

#[derive(Clone, Debug)]
pub struct ModelError {
    pub message: String,
    /// Zero if the request was refused or never arrived, and `None` if its cost is unknown.
    pub billed: Option<Usage>,
    pub retry: Retry,
}

impl ModelError {
    pub fn free(message: impl Into<String>, retry: Retry) -> Self {
        Self {
            billed: Some(Usage::default()),
            ..Self::costly(message, retry)
        }
    }

    pub fn costly(message: impl Into<String>, retry: Retry) -> Self {
        Self {
            message: message.into(),
            billed: None,
            retry,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Retry {
    Never,
    Backoff,
    After(Duration),
    /// The server refused a field, and the next request will do without it.
    Reworded,
    /// The request is longer than the model's window.
    Shortened,
}
