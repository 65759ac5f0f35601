//! What a model is sent and what it answers, in no protocol's terms.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::text::{clip_bytes, random_id};
use super::tools::ToolSpec;

/// Mistral takes no other length for the id of a call.
const WIRE_ID_CHARS: usize = 9;

/// All that comes before the messages. A model's thinking is bound to it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Preamble {
    /// The protocol, as in `Messages`.
    pub api: String,
    pub model: String,
    pub system: String,
    pub tools: Vec<ToolSpec>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Conversation {
    pub preamble: Preamble,
    pub messages: Arc<Vec<Message>>,
    /// How many of the messages the model has answered. Those never change.
    pub answered: usize,
    /// The tokens of the request that held them, and of its reply.
    pub counted: Option<u64>,
}

impl Conversation {
    pub fn push(&mut self, message: Message) {
        Arc::make_mut(&mut self.messages).push(message);
    }

    /// Adds `text` to the message that awaits an answer, or else as a message of its own.
    pub fn say(&mut self, text: &str) {
        match self.unanswered_mut().last_mut() {
            Some(Message::User { texts, .. }) => texts.push(text.to_owned()),
            _ => self.push(Message::saying(text)),
        }
    }

    /// Cuts each result that the model has not seen to `bytes`.
    pub fn clip(&mut self, bytes: usize) {
        for message in self.unanswered_mut() {
            if let Message::User { results, .. } = message {
                for result in results {
                    result.text = clip_bytes(&result.text, bytes);
                }
            }
        }
    }

    /// Goes on under another model, prompt or list of tools, to which no thinking carries over.
    pub fn change_preamble(&mut self, preamble: &Preamble) {
        self.preamble = preamble.clone();
        self.counted = None;
        for message in Arc::make_mut(&mut self.messages) {
            if let Message::Assistant(reply) = message {
                reply.raw = Value::Null;
            }
        }
    }

    pub fn unanswered(&self) -> &[Message] {
        &self.messages[self.answered..]
    }

    fn unanswered_mut(&mut self) -> &mut [Message] {
        &mut Arc::make_mut(&mut self.messages)[self.answered..]
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "from", rename_all = "snake_case")]
pub enum Message {
    /// The results come before the texts, as every protocol demands.
    User {
        results: Vec<CallResult>,
        texts: Vec<String>,
    },
    Assistant(Reply),
}

impl Message {
    pub fn saying(text: &str) -> Self {
        let (results, texts) = (Vec::new(), vec![text.to_owned()]);
        Self::User { results, texts }
    }

    pub fn texts(&self) -> &[String] {
        match self {
            Self::User { texts, .. } => texts,
            Self::Assistant(_) => &[],
        }
    }

    pub fn results(&self) -> &[CallResult] {
        match self {
            Self::User { results, .. } => results,
            Self::Assistant(_) => &[],
        }
    }

    pub fn calls(&self) -> &[Call] {
        match self {
            Self::User { .. } => &[],
            Self::Assistant(reply) => &reply.calls,
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Reply {
    pub text: String,
    pub calls: Vec<Call>,
    pub stop: Stop,
    /// The server's own word for `stop`, and for a refusal its reason.
    pub stop_reason: String,
    /// The reply as it came, to be sent back with its thinking. Null if that must not happen.
    pub raw: Value,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    #[default]
    Complete,
    /// The model goes on when its reply is sent back.
    Paused,
    /// The reply ran into its output allowance.
    CutOff,
    /// The reply ran into the end of the model's context window.
    WindowFull,
    /// A refusal, or any other end that leaves nothing to act on.
    Unusable,
}

impl Reply {
    pub fn saying(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            stop_reason: "end_turn".to_owned(),
            ..Self::default()
        }
    }

    pub fn calling<'a>(calls: impl IntoIterator<Item = (&'a str, Value)>) -> Self {
        let call = |(name, arguments)| Call::new("", name, arguments);
        Self {
            calls: calls.into_iter().map(call).collect(),
            stop_reason: "tool_use".to_owned(),
            ..Self::default()
        }
    }

    /// There is nothing to act on, and nothing for the model to go on from.
    pub fn is_empty(&self) -> bool {
        let goes_on = self.stop == Stop::Paused && self.raw.get(0).is_some();
        self.calls.is_empty() && self.text.trim().is_empty() && !goes_on
    }

    /// The conversation cannot go on from this reply.
    pub fn is_dead_end(&self) -> bool {
        let is_half_an_answer = self.stop == Stop::CutOff && self.calls.is_empty();
        self.stop == Stop::Unusable || is_half_an_answer && !self.is_empty()
    }
}

/// A call as the model made it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Call {
    /// Ours: unique among all runs, and the same after a resume.
    pub id: String,
    /// The server's.
    pub wire_id: String,
    pub name: String,
    pub arguments: Value,
    /// Why the call must not run. The model gets this as its result.
    pub fault: Option<String>,
}

impl Call {
    /// Arguments that are no JSON object make a faulty call, and are never sent back.
    pub fn new(wire_id: &str, name: &str, arguments: Value) -> Self {
        let mut call = Self {
            id: random_id(),
            wire_id: wire_id.to_owned(),
            name: if name.is_empty() { "unnamed" } else { name }.to_owned(),
            arguments,
            fault: None,
        };
        if !call.arguments.is_object() {
            call.discard("invalid arguments: they are not a JSON object");
        }
        call
    }

    pub fn discard(&mut self, fault: &str) {
        self.arguments = json!({});
        self.fault = Some(fault.to_owned());
    }

    /// Gives the call ids of its own, as servers leave theirs out or repeat them.
    pub fn renew_ids(&mut self, is_taken: impl Fn(&str) -> bool) {
        self.id = random_id();
        if self.wire_id.is_empty() || is_taken(&self.wire_id) {
            self.wire_id = self.id[..WIRE_ID_CHARS].to_owned();
        }
    }
}

/// What the model is told about one of its calls.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CallResult {
    pub wire_id: String,
    pub text: String,
    pub is_error: bool,
}

impl CallResult {
    pub fn new(call: &Call, text: &str, is_error: bool) -> Self {
        let is_blank = text.trim().is_empty();
        Self {
            wire_id: call.wire_id.clone(),
            text: if is_blank { "(empty)" } else { text }.to_owned(),
            is_error,
        }
    }

    /// For protocols that have no flag for a failed call.
    pub fn labelled(&self) -> String {
        let label = if self.is_error { "Error: " } else { "" };
        format!("{label}{}", self.text)
    }
}
