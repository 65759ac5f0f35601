//! What a script answers, in terms that the protocols share.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use super::http::Response;
use super::provider::UNCAPPED_OUTPUT;
use super::stream::Stream;
use super::{Call, Profile, Protocol, Provider, Request, Tokens, anthropic, openai, responses};

pub(super) type Hook = Arc<dyn Fn() + Send + Sync>;

/// Ways to spoil a reply that the provider has already generated, and bills in full.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// A 200 whose body is not JSON.
    Garbled,
    /// The connection closes before any response.
    HungUp,
    /// The connection closes in the middle of the body.
    CutShort,
    /// The body ends in good order, but before its last event.
    EndsEarly,
    /// A body of 400 MB. Reading all of it is a violation.
    Flood,
    /// No response, ever.
    Silent,
    /// A body that never ends, but never pauses long enough for a read to time out.
    Dripping,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Usage {
    #[default]
    True,
    Missing,
    /// These stand for the input and the output count.
    Claimed(Value, Value),
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Stop {
    #[default]
    Natural,
    CutOff,
    Refusal,
    Labelled(Option<&'static str>),
}

#[derive(Clone, Default)]
pub struct Reply {
    pub(super) text: String,
    pub(super) calls: Vec<Call>,
    pub(super) stop: Stop,
    pub(super) usage: Usage,
    pub(super) error: Option<(u16, Value)>,
    pub(super) headers: Vec<(&'static str, String)>,
    pub(super) fault: Option<Fault>,
    pub(super) delay: Duration,
    pub(super) midway: Option<Hook>,
    /// The type and the message of an error that ends the stream.
    broken_off: Option<(&'static str, &'static str)>,
    is_unstreamed: bool,
    has_half_characters: bool,
    /// The id of every call, where the server should not choose sound ones.
    call_id: Option<&'static str>,
    reasoning: u64,
    exact_output: Option<u64>,
    edit: Option<fn(&mut Value)>,
}

/// A reply as it left the server.
#[derive(Clone)]
pub(super) struct Completion {
    pub body: Value,
    pub tokens: Tokens,
    /// False if the client has to mend the calls before it can send them back.
    pub calls_are_sound: bool,
}

impl Reply {
    pub fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn empty() -> Self {
        Self::default()
    }

    pub fn call(name: &str, arguments: Value) -> Self {
        Self::empty().and_call(name, arguments)
    }

    pub fn plan(tasks: impl IntoIterator<Item = Value>) -> Self {
        Self::call("submit_plan", json!({"tasks": Vec::from_iter(tasks)}))
    }

    pub fn report(summary: &str, citations: &[&str]) -> Self {
        Self::call("submit_report", json!({"summary": summary, "citations": citations}))
    }

    pub fn refusal() -> Self {
        Self::refusal_because("I cannot help with that.")
    }

    pub fn refusal_because(reason: &str) -> Self {
        Self { stop: Stop::Refusal, ..Self::text(reason) }
    }

    pub fn error(status: u16, message: impl Into<String>) -> Self {
        Self::error_body(status, error_body(status, &message.into()))
    }

    pub fn error_body(status: u16, body: Value) -> Self {
        Self { error: Some((status, body)), ..Self::default() }
    }

    /// An error after which a retry need not wait.
    pub fn brief_error(status: u16) -> Self {
        Self::error(status, "scripted failure").header("retry-after-ms", "1")
    }

    pub fn fault(fault: Fault) -> Self {
        Self::text("This answer never arrives whole.").spoilt(fault)
    }

    pub fn and_call(self, name: &str, arguments: Value) -> Self {
        self.and_raw_call(name, &arguments.to_string())
    }

    /// A call whose arguments need not be JSON.
    pub fn and_raw_call(mut self, name: &str, arguments: &str) -> Self {
        self.calls.push(Call { id: String::new(), name: name.into(), arguments: arguments.into() });
        self
    }

    /// Gives every call this id. An empty one is left out.
    pub fn call_id(self, id: &'static str) -> Self {
        Self { call_id: Some(id), ..self }
    }

    /// Spends up to this many tokens on hidden reasoning, but stops short of the allowance.
    pub fn reasoning(self, tokens: u64) -> Self {
        Self { reasoning: tokens, ..self }
    }

    /// Bills this much output, whatever the allowance.
    pub fn output_tokens(self, tokens: u64) -> Self {
        Self { exact_output: Some(tokens), ..self }
    }

    /// Runs into the allowance, with whatever it holds so far.
    pub fn cut_off(self) -> Self {
        Self { stop: Stop::CutOff, ..self }
    }

    pub fn stop_reason(self, label: &'static str) -> Self {
        Self { stop: Stop::Labelled(Some(label)), ..self }
    }

    pub fn no_stop_reason(self) -> Self {
        Self { stop: Stop::Labelled(None), ..self }
    }

    pub fn usage(self, usage: Usage) -> Self {
        Self { usage, ..self }
    }

    pub fn header(mut self, name: &'static str, value: impl Into<String>) -> Self {
        self.headers.push((name, value.into()));
        self
    }

    /// Answers with plain JSON, though a stream was asked for.
    pub fn unstreamed(self) -> Self {
        Self { is_unstreamed: true, ..self }
    }

    /// Changes the finished body, and sends that as plain JSON.
    pub fn edited(self, edit: fn(&mut Value)) -> Self {
        Self { edit: Some(edit), ..self.unstreamed() }
    }

    /// Sends half a surrogate pair in place of each U+FFFD.
    pub fn with_half_characters(self) -> Self {
        Self { has_half_characters: true, ..self }
    }

    /// Ends the stream half-way, with an error of this type.
    pub fn broken_off(self, kind: &'static str, message: &'static str) -> Self {
        Self { broken_off: Some((kind, message)), ..self }
    }

    /// Calls `hook` once half of the text has been sent. The rest waits for it.
    pub fn midway(self, hook: impl Fn() + Send + Sync + 'static) -> Self {
        Self { midway: Some(Arc::new(hook)), ..self }
    }

    pub fn spoilt(self, fault: Fault) -> Self {
        Self { fault: Some(fault), ..self }
    }

    pub fn after(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }

    /// Whether it is a refusal that comes before any work, and so is not billed.
    pub(super) fn is_free(&self) -> bool {
        self.error.as_ref().is_some_and(|(status, body)| {
            matches!(status, 300..500 | 503 | 529) && body["error"]["code"] != "tool_use_failed"
        })
    }

    pub(super) fn arrives_whole(&self) -> bool {
        self.fault.is_none() && self.broken_off.is_none()
    }

    pub(super) fn complete(
        &self,
        request: &Request,
        input: Tokens,
        provider: &Provider,
    ) -> (Completion, Response) {
        let mut reply = self.clone();
        let call_bytes = self.calls.iter().map(|call| call.name.len() + call.arguments.len());
        let bytes = (self.text.len() + call_bytes.sum::<usize>()) as u64;
        let visible = bytes.div_ceil(provider.bytes_per_token) + 1;
        if visible >= request.allowance {
            reply.truncate((request.allowance * provider.bytes_per_token) as usize);
        }
        let most =
            if request.profile == Profile::XAi { UNCAPPED_OUTPUT } else { request.allowance };
        let output = self.exact_output.unwrap_or(match reply.stop {
            Stop::CutOff => request.allowance,
            _ => visible.saturating_add(self.reasoning).min(most - 1),
        });
        for (position, call) in reply.calls.iter_mut().enumerate() {
            let sound = || format!("call_{}_{position}", request.index);
            call.id = self.call_id.map_or_else(sound, str::to_owned);
        }
        let tokens = Tokens { output, ..input };
        let mut body = match request.protocol {
            Protocol::Anthropic => anthropic::write(&reply, request, tokens),
            Protocol::OpenAi => openai::write(&reply, request, tokens, visible),
            Protocol::Responses => responses::write(&reply, request, tokens),
        };
        if let Some(edit) = self.edit {
            edit(&mut body);
        }
        let response = reply.response(request, &body);
        let calls_are_sound = self.call_id.is_none()
            && self.edit.is_none()
            && reply.stop == Stop::Natural
            && output < request.allowance
            && reply.calls.iter().all(Call::has_an_object);
        (Completion { body, tokens, calls_are_sound }, response)
    }

    fn response(&self, request: &Request, body: &Value) -> Response {
        let mut response = Response::json(200, body);
        if request.body["stream"] == true && !self.is_unstreamed {
            let mut stream = Stream::new(request);
            match request.protocol {
                Protocol::Anthropic => anthropic::stream(body, &self.calls, &mut stream),
                Protocol::OpenAi => openai::stream(body, request, &mut stream),
                Protocol::Responses => responses::stream(body, &mut stream),
            }
            (response.is_stream, response.halves) = (true, stream.halves());
        }
        if let Some((kind, message)) = self.broken_off {
            response.halves[1] = Stream::error(request, kind, message);
        }
        if self.has_half_characters {
            response.halves = response.halves.map(|half| half.replace('\u{fffd}', r"\ud83e"));
        }
        response
    }

    fn truncate(&mut self, mut room: usize) {
        self.stop = Stop::CutOff;
        self.text.truncate(self.text.floor_char_boundary(room));
        room -= self.text.len();
        self.calls.retain_mut(|call| {
            let Some(left) = room.checked_sub(call.name.len()) else {
                return false;
            };
            call.arguments.truncate(call.arguments.floor_char_boundary(left));
            room = left - call.arguments.len();
            true
        });
    }
}

/// Every protocol puts its message at `error.message`.
pub(super) fn error_body(status: u16, message: &str) -> Value {
    let kind = if status < 500 { "invalid_request_error" } else { "api_error" };
    json!({"type": "error", "error": {"type": kind, "message": message}})
}
