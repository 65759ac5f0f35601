//! What a script answers, in terms that both protocols share.

use std::time::Duration;

use serde_json::{Value, json};

use super::{Call, Protocol, Request, anthropic, openai};

/// Ways to spoil a reply that the provider has already generated, and bills in full.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// A 200 whose body is not JSON.
    Garbled,
    /// The connection closes before any response.
    HungUp,
    /// The connection closes in the middle of the body.
    CutShort,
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
    Labelled(&'static str),
}

#[derive(Clone, Default)]
pub struct Reply {
    pub(super) text: String,
    pub(super) calls: Vec<Call>,
    pub(super) stop: Stop,
    pub(super) usage: Usage,
    pub(super) error: Option<(u16, String)>,
    pub(super) headers: Vec<(&'static str, String)>,
    pub(super) fault: Option<Fault>,
    pub(super) delay: Duration,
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
    pub output: u64,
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
        Self { stop: Stop::Refusal, ..Self::text("I cannot help with that.") }
    }

    pub fn error(status: u16, message: impl Into<String>) -> Self {
        Self { error: Some((status, message.into())), ..Self::default() }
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
        Self { stop: Stop::Labelled(label), ..self }
    }

    pub fn usage(self, usage: Usage) -> Self {
        Self { usage, ..self }
    }

    pub fn header(mut self, name: &'static str, value: impl Into<String>) -> Self {
        self.headers.push((name, value.into()));
        self
    }

    /// Changes the finished body, for the habits of one particular server.
    pub fn edited(self, edit: fn(&mut Value)) -> Self {
        Self { edit: Some(edit), ..self }
    }

    pub fn spoilt(self, fault: Fault) -> Self {
        Self { fault: Some(fault), ..self }
    }

    pub fn after(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }

    pub(super) fn complete(
        &self,
        request: &Request,
        input: u64,
        bytes_per_token: u64,
    ) -> Completion {
        let mut reply = self.clone();
        let call_bytes = self.calls.iter().map(|call| call.name.len() + call.arguments.len());
        let bytes = (self.text.len() + call_bytes.sum::<usize>()) as u64;
        let visible = bytes.div_ceil(bytes_per_token) + 1;
        if visible >= request.allowance {
            reply.truncate((request.allowance * bytes_per_token) as usize);
        }
        let output = self.exact_output.unwrap_or(match reply.stop {
            Stop::CutOff => request.allowance,
            _ => visible.saturating_add(self.reasoning).min(request.allowance - 1),
        });
        for (position, call) in reply.calls.iter_mut().enumerate() {
            let sound = || format!("call_{}_{position}", request.index);
            call.id = self.call_id.map_or_else(sound, str::to_owned);
        }
        let is_object = |call: &Call| {
            serde_json::from_str::<Value>(&call.arguments).is_ok_and(|v| v.is_object())
        };
        let mut body = match request.protocol {
            Protocol::Anthropic => anthropic::write(&reply, request, input, output),
            Protocol::OpenAi => openai::write(&reply, request, input, output),
        };
        if let Some(edit) = self.edit {
            edit(&mut body);
        }
        Completion {
            body,
            output,
            calls_are_sound: self.call_id.is_none()
                && self.edit.is_none()
                && reply.stop == Stop::Natural
                && output < request.allowance
                && reply.calls.iter().all(is_object),
        }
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
