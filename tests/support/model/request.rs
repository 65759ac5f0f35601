//! A request in terms that the protocols share, and the rules that hold for all.

use std::collections::{BTreeMap, BTreeSet};

use serde::de::IgnoredAny;
use serde_json::Value;

use super::reply::Completion;
use super::{Profile, anthropic, http, openai, require, responses};

/// Tokens that a provider adds around each message, call and result.
const FRAMING: u64 = 6;
/// Tokens of the instructions that a provider adds when there are tools.
const TOOL_PREAMBLE: u64 = 700;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    Anthropic,
    /// Chat Completions.
    OpenAi,
    Responses,
}

impl Protocol {
    pub const ALL: [Self; 3] = [Self::Anthropic, Self::OpenAi, Self::Responses];

    /// Its value for the `AGENT_PROVIDER` setting.
    pub fn provider(self) -> &'static str {
        match self {
            Self::Anthropic => "anthropic",
            Self::OpenAi => "openai",
            Self::Responses => "openai-responses",
        }
    }

    pub fn path(self) -> &'static str {
        match self {
            Self::Anthropic => "/v1/messages",
            Self::OpenAi => "/v1/chat/completions",
            Self::Responses => "/v1/responses",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Agent,
    Planner,
    Worker,
    Synthesizer,
    /// Summarises a conversation that has grown too long.
    Summarizer,
}

#[derive(Clone, Debug, Hash, PartialEq)]
pub struct Call {
    pub id: String,
    pub name: String,
    pub arguments: String,
}

impl Call {
    pub(super) fn has_an_object(&self) -> bool {
        serde_json::from_str::<Value>(&self.arguments).is_ok_and(|value| value.is_object())
    }
}

#[derive(Clone, Debug, Hash, PartialEq)]
pub struct ToolResult {
    pub id: String,
    pub text: String,
    /// `None` on OpenAI's protocols, which have no such flag.
    pub is_error: Option<bool>,
}

#[derive(Clone, Debug, Hash, PartialEq)]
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
    pub(super) profile: Profile,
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
    pub(super) fn parse(incoming: &http::Incoming, profile: Profile) -> Result<Self, String> {
        let path = incoming.path.split('?').next().unwrap_or_default();
        let protocol = Protocol::ALL.into_iter().find(|protocol| protocol.path() == path);
        let protocol = protocol.filter(|_| incoming.method == "POST");
        let protocol = protocol.ok_or(format!("no such route: {} {path}", incoming.method))?;
        let mut request = Self {
            index: 0,
            protocol,
            profile,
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
            Protocol::Responses => responses::read(&mut request)?,
        }
        request.check_shared_rules()?;
        Ok(request)
    }

    /// Roles are told apart by the tools on offer and, where those are alike, by their prompts.
    pub fn role(&self) -> Role {
        match self.tool_names() {
            names if names.is_empty() && self.opening().ends_with("what is left to do.") => {
                Role::Summarizer
            }
            names if names.is_empty() || self.system.starts_with("Write one answer") => {
                Role::Synthesizer
            }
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

    pub fn effort(&self) -> Option<&str> {
        let place = match self.protocol {
            Protocol::Anthropic => "/output_config/effort",
            Protocol::OpenAi => "/reasoning_effort",
            Protocol::Responses => "/reasoning/effort",
        };
        self.body.pointer(place).and_then(Value::as_str)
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

    /// Whether any reply in it still has its reasoning.
    pub fn replays_reasoning(&self) -> bool {
        self.messages.iter().any(|it| matches!(it, Message::Assistant { seal: Some(_), .. }))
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
        takes_bare_replies: bool,
    ) -> Vec<String> {
        let check = |(position, message): (usize, &Message)| {
            let Message::Assistant { seal, wire, .. } = message else {
                return Ok(());
            };
            if seal.is_none() && takes_bare_replies {
                return Ok(());
            }
            let (asked, completion) = seal.and_then(&issued).ok_or("a reply lost its reasoning")?;
            require(asked.model() == self.model(), "the model changed")?;
            require(asked.system == self.system, "the system prompt changed")?;
            require(asked.body["tools"] == self.body["tools"], "the tool list changed")?;
            require(asked.messages == self.messages[..position], "history is not append-only")?;
            let untouched = match self.protocol {
                Protocol::Anthropic => anthropic::came_back_untouched(completion, wire),
                Protocol::OpenAi => openai::came_back_untouched(completion, wire),
                Protocol::Responses => responses::came_back_untouched(completion, wire),
            };
            require(untouched, &format!("a reply came back changed: {:.400}", wire.to_string()))
        };
        self.messages.iter().enumerate().map(check).filter_map(Result::err).collect()
    }

    /// What a provider would count, up to the end of the system prompt and of each message. A reply
    /// costs again what it cost as output, hidden reasoning included, although its bytes on the
    /// wire may be few.
    pub(super) fn input_sizes(
        &self,
        bytes_per_token: u64,
        output_of: impl Fn(usize) -> Option<u64>,
    ) -> Vec<u64> {
        let tokens = |text: &str| (text.len() as u64).div_ceil(bytes_per_token) + FRAMING;
        let of_message = |message: &Message| match message {
            Message::User { results, text } => {
                let of_result = |result: &ToolResult| tokens(&result.text) + tokens(&result.id);
                tokens(text) + results.iter().map(of_result).sum::<u64>()
            }
            Message::Assistant { seal, calls, wire } => {
                let ids: u64 = calls.iter().map(|call| tokens(&call.id)).sum();
                FRAMING + ids + seal.and_then(&output_of).unwrap_or_else(|| tokens(&said(wire)))
            }
        };
        let tools = match &self.body["tools"] {
            Value::Null => 0,
            tools => TOOL_PREAMBLE + tokens(&tools.to_string()),
        };
        let mut sizes = vec![tools + tokens(&self.system)];
        for message in &self.messages {
            sizes.push(sizes[sizes.len() - 1] + of_message(message));
        }
        sizes
    }
}

/// The text and the arguments of a reply, without the protocol's envelope.
fn said(wire: &Value) -> String {
    let of_field = |(name, value): (&String, &Value)| match (name.as_str(), value) {
        ("text" | "content" | "name" | "arguments", Value::String(text)) => text.clone(),
        ("input", _) => value.to_string(),
        _ => said(value),
    };
    match wire {
        Value::Array(parts) => parts.iter().map(said).collect(),
        Value::Object(fields) => fields.iter().map(of_field).collect(),
        _ => String::new(),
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
