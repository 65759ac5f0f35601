//! A conversation in no protocol's terms. What a model has answered to is never changed.

use serde::Serialize;
use serde_json::Value;

use crate::agent::job::Job;
use crate::agent::ledger::Usage;
use crate::agent::tools::{ToolCall, ToolResult, ToolSpec};

#[derive(Clone, Debug, Serialize)]
pub struct Conversation {
    pub role: String,
    pub system: String,
    pub tools: Vec<ToolSpec>,
    pub messages: Vec<Message>,
}

#[derive(Clone, Debug, Serialize)]
pub enum Message {
    /// The results come before the texts, as both protocols demand.
    User {
        results: Vec<ToolResult>,
        texts: Vec<String>,
    },
    Assistant(Reply),
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Reply {
    pub text: String,
    pub calls: Vec<ToolCall>,
    #[serde(skip)]
    pub stop: Stop,
    /// The server's own word for `stop`.
    #[serde(skip)]
    pub stop_reason: String,
    /// `None` if the server gave no figures that can be trusted.
    #[serde(skip)]
    pub usage: Option<Usage>,
    /// The message as it came. It goes back with its thinking and whatever else it holds.
    pub raw: Value,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Stop {
    #[default]
    Complete,
    /// The model goes on when its reply is sent back.
    Paused,
    /// The reply ran into its output allowance.
    CutOff,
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
        let call = |(name, arguments)| ToolCall::new("", name, arguments);
        Self {
            calls: calls.into_iter().map(call).collect(),
            stop_reason: "tool_use".to_owned(),
            ..Self::default()
        }
    }

    /// There is nothing to act on, and nothing for the model to go on from.
    pub fn is_empty(&self) -> bool {
        let has_blocks = self.raw.get(0).is_some();
        let goes_on = self.stop == Stop::Paused && has_blocks;
        self.calls.is_empty() && self.text.trim().is_empty() && !goes_on
    }
}

impl Conversation {
    pub fn new(job: &Job) -> Self {
        let mut conversation = Self {
            role: job.role.clone(),
            system: job.system.clone(),
            tools: job.tool_specs(),
            messages: Vec::new(),
        };
        conversation.say_apart(&job.input);
        conversation
    }

    /// Adds `text` to the message that awaits an answer, unless it is there already.
    pub fn say(&mut self, text: &str) {
        match self.messages.last_mut() {
            Some(Message::User { texts, .. }) if texts.iter().any(|said| said == text) => {}
            Some(Message::User { texts, .. }) => texts.push(text.to_owned()),
            _ => self.say_apart(text),
        }
    }

    /// Adds `text` as a message of its own.
    pub fn say_apart(&mut self, text: &str) {
        let (results, texts) = (Vec::new(), vec![text.to_owned()]);
        self.messages.push(Message::User { results, texts });
    }

    /// Adds `reply`, mended so that a server will take it back, and returns its calls.
    pub fn push_reply(&mut self, mut reply: Reply) -> Vec<ToolCall> {
        let mut ids: Vec<String> = self.calls().map(|call| call.id.clone()).collect();
        for call in &mut reply.calls {
            if call.id.is_empty() || ids.contains(&call.id) {
                call.id = format!("call_{:012x}", fastrand::u64(..1 << 48));
            }
            ids.push(call.id.clone());
            // Arguments that were cut short can still look whole.
            if reply.stop == Stop::CutOff {
                call.discard("the call was cut off by the output limit and not run: be briefer");
            }
        }
        let calls = reply.calls.clone();
        self.messages.push(Message::Assistant(reply));
        calls
    }

    pub fn push_results(&mut self, results: Vec<ToolResult>) {
        let texts = Vec::new();
        self.messages.push(Message::User { results, texts });
    }

    /// The texts of the results that await an answer.
    pub fn unseen_results(&self) -> Vec<String> {
        let results = self.messages.last().map_or(&[][..], Message::results);
        results.iter().map(|result| result.text.clone()).collect()
    }

    pub fn replace_unseen_results(&mut self, texts: &[String]) {
        if let Some(Message::User { results, .. }) = self.messages.last_mut() {
            for (result, text) in results.iter_mut().zip(texts) {
                result.text.clone_from(text);
            }
        }
    }

    pub fn calls(&self) -> impl Iterator<Item = &ToolCall> {
        self.messages.iter().flat_map(|message| match message {
            Message::Assistant(reply) => reply.calls.as_slice(),
            Message::User { .. } => &[],
        })
    }

    pub fn results(&self) -> impl Iterator<Item = &ToolResult> {
        self.messages.iter().flat_map(Message::results)
    }

    /// All that the model was told in words, starting with the job's input.
    pub fn texts(&self) -> impl Iterator<Item = &String> {
        self.messages.iter().flat_map(|message| match message {
            Message::User { texts, .. } => texts.as_slice(),
            Message::Assistant(_) => &[],
        })
    }

    /// How many pieces a provider has to frame.
    pub fn parts(&self) -> u64 {
        (self.messages.len() + self.results().count()) as u64
    }
}

impl Message {
    fn results(&self) -> &[ToolResult] {
        match self {
            Self::User { results, .. } => results,
            Self::Assistant(_) => &[],
        }
    }
}
