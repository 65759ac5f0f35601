//! A request in terms that both protocols share, and the rules that hold for both.

use std::collections::{BTreeMap, BTreeSet};

use serde::de::IgnoredAny;
use serde_json::Value;

use super::reply::Completion;
use super::{anthropic, http, openai, require};

/// Tokens that a provider adds around each message, call and result.
const FRAMING: u64 = 6;
/// Tokens of the instructions that a provider adds when there are tools.
const TOOL_PREAMBLE: u64 = 700;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    Anthropic,
    OpenAi,
}

impl Protocol {
    pub const BOTH: [Self; 2] = [Self::Anthropic, Self::OpenAi];

    /// Its value for the `AGENT_PROVIDER` setting.
    pub fn provider(self) -> &'static str {
        match self {
            Self::Anthropic => "anthropic",
            Self::OpenAi => "openai",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Agent,
    Planner,
    Worker,
    Synthesizer,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub id: String,
    pub name: String,
    pub arguments: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ToolResult {
    pub id: String,
    pub text: String,
    /// `None` on Chat Completions, which has no such flag.
    pub is_error: Option<bool>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Message {
    /// All that the client said between two replies.
    User { results: Vec<ToolResult>, text: String },
    Assistant {
        /// The index of the request that this answered, read from its reasoning.
        seal: Option<usize>,
        calls: Vec<Call>,
        wire: Value,
    },
}

pub struct Request {
    /// Its place among all the requests that the server took.
    pub index: usize,
    pub protocol: Protocol,
    pub headers: BTreeMap<String, String>,
    pub body: Value,
    pub system: String,
    /// Names and parameter schemas.
    pub tools: Vec<(String, Value)>,
    pub messages: Vec<Message>,
    pub allowance: u64,
}

impl Request {
    /// Fails with the rule that a provider would name in its 400.
    pub(super) fn parse(incoming: &http::Incoming) -> Result<Self, String> {
        let path = incoming.path.split('?').next().unwrap_or_default();
        let protocol = match (incoming.method.as_str(), path) {
            ("POST", "/v1/messages") => Protocol::Anthropic,
            ("POST", "/v1/chat/completions") => Protocol::OpenAi,
            (method, _) => return Err(format!("no such route: {method} {path}")),
        };
        let mut request = Self {
            index: 0,
            protocol,
            headers: incoming.headers.clone(),
            body: serde_json::from_slice(&incoming.body)
                .map_err(|error| format!("the body is not valid JSON: {error}"))?,
            system: String::new(),
            tools: Vec::new(),
            messages: Vec::new(),
            allowance: 0,
        };
        match protocol {
            Protocol::Anthropic => anthropic::read(&mut request)?,
            Protocol::OpenAi => openai::read(&mut request)?,
        }
        request.check_shared_rules()?;
        Ok(request)
    }

    /// Roles are told apart by the tools on offer.
    pub fn role(&self) -> Role {
        match self.tool_names() {
            names if names.is_empty() => Role::Synthesizer,
            names if names.contains("submit_plan") => Role::Planner,
            names if names.contains("submit_report") => Role::Worker,
            _ => Role::Agent,
        }
    }

    pub fn tool_names(&self) -> BTreeSet<&str> {
        self.tools.iter().map(|(name, _)| name.as_str()).collect()
    }

    pub fn model(&self) -> &str {
        self.body["model"].as_str().unwrap_or_default()
    }

    pub fn key(&self) -> Option<&str> {
        let bearer = self.headers.get("authorization");
        let bearer = bearer.and_then(|value| value.strip_prefix("Bearer "));
        bearer.or(self.headers.get("x-api-key").map(String::as_str))
    }

    /// How many replies this conversation holds.
    pub fn turn(&self) -> usize {
        let is_reply = |message: &&Message| matches!(message, Message::Assistant { .. });
        self.messages.iter().filter(is_reply).count()
    }

    /// The text of the first message: a goal or a brief.
    pub fn opening(&self) -> &str {
        user_text(self.messages.first())
    }

    /// The text that the client added after the last reply.
    pub fn latest_text(&self) -> &str {
        user_text(self.messages.last())
    }

    /// The results of the last reply's calls.
    pub fn results(&self) -> &[ToolResult] {
        match self.messages.last() {
            Some(Message::User { results, .. }) => results,
            _ => &[],
        }
    }

    /// The last reply's calls, as the client sent them back.
    pub fn replayed_calls(&self) -> &[Call] {
        match self.messages.iter().nth_back(1) {
            Some(Message::Assistant { calls, .. }) => calls,
            _ => &[],
        }
    }

    /// Whether `text`, which must need no JSON escapes, is anywhere in the request.
    pub fn mentions(&self, text: &str) -> bool {
        self.body.to_string().contains(text)
    }

    pub fn is_last_turn(&self) -> bool {
        self.latest_text().contains("This is your last turn.")
    }

    pub(super) fn push_user(
        &mut self,
        new_results: Vec<ToolResult>,
        more: &str,
    ) -> Result<(), String> {
        if let Some(Message::User { results, text }) = self.messages.last_mut() {
            require(new_results.is_empty() || text.is_empty(), "results must come before text")?;
            results.extend(new_results);
            text.push_str(more);
        } else {
            self.messages.push(Message::User { results: new_results, text: more.to_owned() });
        }
        Ok(())
    }

    fn check_shared_rules(&self) -> Result<(), String> {
        require(!self.model().is_empty(), "`model` is required")?;
        require(self.allowance > 0, "the output cap must be a whole number above 0")?;
        require(self.body["stream"] != true, "this server does not stream")?;
        require(!self.opening().trim().is_empty(), "the first message must be the user's text")?;
        require(self.tool_names().len() == self.tools.len(), "tool names must be unique")?;
        for (name, schema) in &self.tools {
            require(is_identifier(name) && name.len() <= 64, "invalid tool name")?;
            require(schema["type"] == "object", "a tool's schema must be an object")?;
        }

        let mut ids = BTreeSet::new();
        let mut unanswered: Vec<&str> = Vec::new();
        for message in &self.messages {
            let (results, calls) = match message {
                Message::User { results, .. } => (&results[..], &[][..]),
                Message::Assistant { calls, .. } => (&[][..], &calls[..]),
            };
            let answered = results.iter().map(|result| result.id.as_str());
            require(answered.eq(unanswered), "each call needs one result, next and in order")?;
            for call in calls {
                require(is_identifier(&call.id), "invalid call id")?;
                require(ids.insert(&call.id), "call ids must be unique")?;
                let is_json = serde_json::from_str::<IgnoredAny>(&call.arguments).is_ok();
                require(
                    is_json && call.arguments.starts_with('{'),
                    "arguments must be a JSON object",
                )?;
            }
            unanswered = calls.iter().map(|call| call.id.as_str()).collect();
        }
        require(unanswered.is_empty(), "the last calls have no results")
    }

    /// Ways in which the history differs from what was really said. Each reply is bound to all that
    /// came before it, as current models bind their thinking.
    pub(super) fn breaches<'a>(
        &self,
        issued: impl Fn(usize) -> Option<(&'a Request, &'a Completion)>,
    ) -> Vec<String> {
        let check = |(position, message): (usize, &Message)| {
            let Message::Assistant { seal, wire, .. } = message else {
                return Ok(());
            };
            let (asked, completion) = seal.and_then(&issued).ok_or("a reply lost its reasoning")?;
            require(asked.system == self.system, "the system prompt changed")?;
            require(asked.body["tools"] == self.body["tools"], "the tool list changed")?;
            require(asked.messages == self.messages[..position], "history is not append-only")?;
            let untouched = match self.protocol {
                Protocol::Anthropic => anthropic::came_back_untouched(completion, wire),
                Protocol::OpenAi => openai::came_back_untouched(completion, wire),
            };
            require(untouched, &format!("a reply came back changed: {:.400}", wire.to_string()))
        };
        self.messages.iter().enumerate().map(check).filter_map(Result::err).collect()
    }

    /// What a provider would count. A reply costs again what it cost as output, hidden reasoning
    /// included, although its bytes on the wire may be few.
    pub(super) fn input_tokens(
        &self,
        bytes_per_token: u64,
        output_of: impl Fn(usize) -> Option<u64>,
    ) -> u64 {
        let tokens = |text: &str| (text.len() as u64).div_ceil(bytes_per_token) + FRAMING;
        let of_message = |message: &Message| match message {
            Message::User { results, text } => {
                let of_result = |result: &ToolResult| tokens(&result.text) + tokens(&result.id);
                tokens(text) + results.iter().map(of_result).sum::<u64>()
            }
            Message::Assistant { seal, calls, .. } => {
                let ids: u64 = calls.iter().map(|call| tokens(&call.id)).sum();
                FRAMING + ids + seal.and_then(&output_of).unwrap_or(0)
            }
        };
        let tools = match &self.body["tools"] {
            Value::Null => 0,
            tools => TOOL_PREAMBLE + tokens(&tools.to_string()),
        };
        tools + tokens(&self.system) + self.messages.iter().map(of_message).sum::<u64>()
    }
}

fn user_text(message: Option<&Message>) -> &str {
    match message {
        Some(Message::User { text, .. }) => text,
        _ => "",
    }
}

fn is_identifier(text: &str) -> bool {
    let allowed = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c);
    !text.is_empty() && text.chars().all(allowed)
}
