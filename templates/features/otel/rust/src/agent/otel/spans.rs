//! Turns the records of one run into spans, in the GenAI conventions.
//!
//! The spans of the run and its jobs end whenever a process lets go of the run, so that the trace
//! is whole during a pause too. What follows is a further span of the run, under the first.

use std::collections::HashMap;
use std::time::Duration;

use serde_json::{Value, json};

use super::constants::{CONTENT_CHARS, PROJECT, TOOL_NAME_CHARS};
use super::span::{Span, SpanId};
use crate::agent::events::{Event, Record, Turn};
use crate::agent::messages::Reply;
use crate::agent::outcome::Status;
use crate::agent::secrets::Secrets;
use crate::agent::text::clip;

#[derive(Default)]
pub struct Spans {
    /// What to hide in content. With `None`, no content is sent at all.
    content: Option<Secrets>,
    root: Option<SpanId>,
    run: Option<Span>,
    jobs: HashMap<String, Span>,
    providers: HashMap<String, String>,
    /// The requests in flight, by reservation.
    turns: HashMap<String, Span>,
    /// A turn whose reply may be the next record.
    answered: Option<Span>,
    /// What is known of the calls that have no result yet, by id.
    calls: HashMap<String, Vec<(&'static str, Value)>>,
}

impl Spans {
    pub fn new(content: Option<Secrets>) -> Self {
        Self {
            content,
            ..Self::default()
        }
    }

    /// Takes in the run's next record, and gives the spans that it ends.
    pub fn apply(&mut self, record: &Record) -> Vec<Span> {
        if matches!(record.event, Event::Text { .. } | Event::Warning { .. }) {
            return Vec::new();
        }
        let mut ended = Vec::from_iter(self.answered.take());
        match &record.event {
            Event::Taken => _ = self.run(record),
            Event::JobStarted { input } => {
                let messages = self.messages("user", input, None);
                self.job(record).set("gen_ai.input.messages", messages);
            }
            Event::Preamble(preamble) => {
                let provider = provider_of(&preamble.api);
                self.providers.insert(record.job.clone(), provider.clone());
                let system = self.shown(&preamble.system);
                let system = system.map(|it| json!([text_part(it)]).to_string());
                let job = self.job(record);
                job.set("gen_ai.provider.name", provider);
                job.set("gen_ai.system_instructions", system);
            }
            Event::Reserved(reserved) => {
                let span = self.begin_turn(record, &reserved.model);
                self.turns.insert(reserved.reservation.clone(), span);
            }
            Event::Turn(turn) if turn.error.is_none() => {
                self.answered = Some(self.end_turn(record, turn));
            }
            Event::Turn(turn) => ended.push(self.end_turn(record, turn)),
            Event::Replied { reply, .. } => self.note_reply(reply, ended.first_mut()),
            Event::Sandbox {
                call_id, decision, ..
            } => self.note_call(call_id, "agent.call.decision", json!(decision)),
            Event::ToolCall { .. } => ended.extend(self.end_call(record)),
            Event::Cap { cap, .. } => self.job(record).set("agent.cap", cap.as_str()),
            Event::JobEnded(finished) => {
                let stopped = finished.stopped.as_ref();
                let status = stopped.map_or(Status::Ok, |it| it.status);
                let error = stopped.map(|it| it.error.as_str());
                let submitted = finished.submitted.as_ref().map(Value::to_string);
                let answer = submitted.as_ref().unwrap_or(&finished.text);
                self.job(record);
                let job = self.jobs.remove(&record.job);
                ended.extend(job.map(|it| self.end(it, record, status, answer, error)));
            }
            Event::Ended { outcome, .. } => {
                let run = self.run(record);
                run.set("agent.run.tokens_spent", outcome.tokens_spent);
                run.set("agent.run.token_budget", outcome.token_budget);
                run.set("agent.run.cost_usd", outcome.cost_usd.map(f64::from));
                let (status, error) = (outcome.status, outcome.error.as_deref());
                for job in std::mem::take(&mut self.jobs).into_values() {
                    ended.push(self.end(job, record, status, "", error));
                }
                let run = self.run.take();
                ended.extend(run.map(|it| self.end(it, record, status, &outcome.answer, error)));
            }
            _ => {}
        }
        ended
    }

    /// The open span of the run, which `record` begins if there is none.
    fn run(&mut self, record: &Record) -> &mut Span {
        self.run.get_or_insert_with(|| {
            let mut span = Span::begin(record, "invoke_workflow", PROJECT, self.root);
            span.set("gen_ai.workflow.name", PROJECT);
            self.root.get_or_insert(span.id);
            span
        })
    }

    /// The same for the job of `record`. What belongs to no job is the run's.
    fn job(&mut self, record: &Record) -> &mut Span {
        if record.job.is_empty() {
            return self.run(record);
        }
        let parent = self.run(record).id;
        let provider = self.providers.get(&record.job).map(String::as_str);
        self.jobs.entry(record.job.clone()).or_insert_with(|| {
            let mut span = Span::begin(record, "invoke_agent", &record.role, Some(parent));
            span.set("gen_ai.agent.name", record.role.as_str());
            span.set("gen_ai.provider.name", provider);
            span.set("agent.job", record.job.as_str());
            span.set("agent.task_id", record.task_id.as_deref());
            span
        })
    }

    fn end(
        &self,
        mut span: Span,
        record: &Record,
        status: Status,
        answer: &str,
        error: Option<&str>,
    ) -> Span {
        let name = status.to_string();
        span.set("agent.status", name.as_str());
        let messages = self.messages("assistant", answer, Some(&name));
        span.set("gen_ai.output.messages", messages);
        if !status.is_interruption() && !matches!(status, Status::Ok | Status::Partial) {
            span.fail(&name, error.and_then(|it| self.shown(it)));
        }
        span.ended_by(record)
    }

    fn begin_turn(&mut self, record: &Record, model: &str) -> Span {
        let mut span = Span::begin(record, "chat", model, Some(self.job(record).id));
        let provider = self.providers.get(&record.job).map(String::as_str);
        span.set("gen_ai.provider.name", provider);
        span.set("gen_ai.request.model", model);
        span
    }

    /// Only turns have `gen_ai.usage`, so that its sum over a trace is what the run spent.
    fn end_turn(&mut self, record: &Record, turn: &Turn) -> Span {
        let begun = self.turns.remove(&turn.reservation);
        let mut span = begun.unwrap_or_else(|| self.begin_turn(record, &turn.model));
        let input = turn.input_tokens.unwrap_or(turn.reserved_input);
        let output = turn.output_tokens.unwrap_or(turn.reserved_output);
        let (read, written) = (turn.cache_read_tokens, turn.cache_write_tokens);
        span.set("gen_ai.request.max_tokens", turn.reserved_output);
        span.set("gen_ai.usage.input_tokens", input);
        span.set("gen_ai.usage.output_tokens", output);
        span.set("gen_ai.usage.cache_read.input_tokens", read);
        span.set("gen_ai.usage.cache_write.input_tokens", written);
        span.set("agent.turn.estimated", turn.input_tokens.is_none());
        span.set("agent.turn.cost_usd", turn.cost_usd.map(f64::from));
        let reasons = turn.stop.as_ref().map(|stop| json!([stop]));
        span.set("gen_ai.response.finish_reasons", reasons);
        if let Some(error) = &turn.error {
            let kind = if turn.lost { "lost" } else { "model_error" };
            span.fail(kind, self.shown(error));
        }
        span.ended_by(record)
    }

    fn note_reply(&mut self, reply: &Reply, turn: Option<&mut Span>) {
        if let Some(turn) = turn {
            let messages = self.messages("assistant", &reply.text, Some(&reply.stop_reason));
            turn.set("gen_ai.output.messages", messages);
        }
        if self.content.is_some() {
            for call in &reply.calls {
                let arguments = self.shown(&call.arguments.to_string());
                self.note_call(&call.id, "gen_ai.tool.call.arguments", arguments.into());
            }
        }
    }

    fn note_call(&mut self, id: &str, key: &'static str, value: Value) {
        let known = self.calls.entry(id.to_owned()).or_default();
        known.push((key, value));
    }

    fn end_call(&mut self, record: &Record) -> Option<Span> {
        let Event::ToolCall {
            call_id,
            tool,
            ok,
            ms,
            cached,
            output,
        } = &record.event
        else {
            return None;
        };
        let (tool, parent) = (clip(tool, TOOL_NAME_CHARS), self.job(record).id);
        let mut span = Span::begin(record, "execute_tool", &tool, Some(parent));
        span.start -= Duration::from_millis(*ms);
        span.set("gen_ai.tool.name", tool);
        span.set("gen_ai.tool.call.id", call_id.as_str());
        span.set("gen_ai.tool.type", "function");
        span.set("agent.call.cached", *cached);
        for (key, value) in self.calls.remove(call_id).unwrap_or_default() {
            span.set(key, value);
        }
        let result = output.as_ref().and_then(|it| self.shown(&it.text));
        match ok {
            true => span.set("gen_ai.tool.call.result", result),
            false => span.fail("tool_error", result),
        }
        Some(span)
    }

    /// All content passes here.
    fn shown(&self, text: &str) -> Option<String> {
        let secrets = self.content.as_ref().filter(|_| !text.is_empty())?;
        Some(clip(&secrets.hide(text), CONTENT_CHARS))
    }

    fn messages(&self, role: &str, text: &str, finish_reason: Option<&str>) -> Option<String> {
        let mut message = json!({ "role": role, "parts": [text_part(self.shown(text)?)] });
        if let Some(reason) = finish_reason {
            message["finish_reason"] = reason.into();
        }
        Some(json!([message]).to_string())
    }
}

fn text_part(text: String) -> Value {
    json!({ "type": "text", "content": text })
}

/// The conventions name the protocol's maker, whoever runs the server.
fn provider_of(api: &str) -> String {
    match api {
        "Messages" => "anthropic".to_owned(),
        "ChatCompletions" | "Responses" => "openai".to_owned(),
        other => other.to_lowercase(),
    }
}
