//! One job's messages and progress, as plain data that its events build up.
//!
//! A job that is resumed reads the same events, and so stands exactly where it stood.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::events::Event;
use super::messages::{Call, CallResult, Conversation, Message, Reply, Stop};
use super::outcome::{Finished, Status};
use super::prompts;
use super::tools::ToolOutput;

#[derive(Default)]
pub struct Transcript {
    /// `None` until the job starts.
    pub input: Option<String>,
    pub conversation: Conversation,
    pub turns: u64,
    /// The reply that the loop has yet to act on.
    pub latest: Option<Latest>,
    /// The results so far of its calls, by our id.
    results: HashMap<String, CallResult>,
    pub wire_ids: HashSet<String>,
    /// For each reply that had text or calls, the tools that it called.
    pub called: Vec<Vec<String>>,
    pub empty_replies: u64,
    /// What the successful calls returned. It outlives a summary, and so stays citable.
    pub evidence: Vec<ToolOutput>,
    /// The writes that were started: the call's id, and its tool and arguments as text.
    pub writes: Vec<(String, String)>,
    /// The cap that the model was warned of, and its error.
    pub cap: Option<(String, String)>,
    pub finished: Option<Finished>,
    /// What the latest attempt was charged.
    charged: u64,
}

#[derive(Clone)]
pub struct Latest {
    pub reply: Reply,
    pub lowered_by: Option<String>,
}

impl Transcript {
    pub fn apply(&mut self, event: &Event) {
        match event {
            Event::Inherited { conversation, .. } => {
                self.conversation = conversation.clone().unwrap_or_default();
                let calls = self.conversation.messages.iter().flat_map(Message::calls);
                self.wire_ids = calls.map(|call| call.wire_id.clone()).collect();
            }
            Event::JobStarted { input } => {
                self.input = Some(input.clone());
                self.conversation.say(input);
            }
            Event::Preamble(preamble) => self.conversation.change_preamble(preamble),
            Event::Said { text } => {
                self.latest = None;
                self.conversation.say(text);
            }
            Event::Clipped { bytes } => self.conversation.clip(*bytes),
            Event::Turn(turn) => self.charged = turn.charged,
            Event::Replied { reply, lowered_by } => self.take_reply(reply, lowered_by.clone()),
            Event::Restarted { input } => {
                self.conversation = Conversation {
                    preamble: self.conversation.preamble.clone(),
                    messages: Arc::new(vec![Message::saying(input)]),
                    ..Conversation::default()
                };
            }
            Event::WriteStarted {
                call_id,
                tool,
                arguments,
            } => {
                let write = (call_id.clone(), format!("{tool} {arguments}"));
                self.writes.push(write);
            }
            Event::ToolCall {
                call_id,
                ok,
                output: Some(output),
                ..
            } => self.take_result(call_id, *ok, output),
            Event::Cap {
                cap,
                error: Some(error),
            } => self.cap = Some((cap.clone(), error.clone())),
            Event::JobEnded(finished) => self.finished = Some(finished.clone()),
            _ => {}
        }
    }

    pub fn has_result(&self, call: &Call) -> bool {
        self.results.contains_key(&call.id)
    }

    pub fn has_started(&self, call: &Call) -> bool {
        self.writes.last().is_some_and(|(id, _)| *id == call.id)
    }

    /// Lets a job that failed try again, with its count of mistakes back at nothing.
    pub fn reopen(&mut self) {
        let stopped = self.finished.as_ref().and_then(|it| it.stopped.as_ref());
        if stopped.is_some_and(|stopped| stopped.status == Status::Failed) {
            self.finished = None;
            self.latest.take_if(|latest| latest.reply.is_dead_end());
            self.called.clear();
            self.empty_replies = 0;
        }
    }

    /// The conversation for a follow-up. Servers refuse a call that has no result.
    pub fn hand_over(&self) -> Conversation {
        let mut conversation = self.conversation.clone();
        let calls = conversation.messages.last().map_or(&[][..], Message::calls);
        let result = |call: &Call| match self.results.get(&call.id) {
            Some(result) => result.clone(),
            None if self.has_started(call) => CallResult::new(call, prompts::CALL_UNKNOWN, true),
            None => CallResult::new(call, prompts::CALL_CLOSED, false),
        };
        let results: Vec<CallResult> = calls.iter().map(result).collect();
        if !results.is_empty() {
            let texts = Vec::new();
            conversation.push(Message::User { results, texts });
        }
        conversation
    }

    fn take_reply(&mut self, reply: &Reply, lowered_by: Option<String>) {
        self.turns += 1;
        self.conversation.answered = self.conversation.messages.len();
        self.conversation.counted = Some(self.charged);
        self.results.clear();
        // These stay out of the history, because servers refuse to be sent one.
        if reply.is_empty() || reply.is_dead_end() {
            self.empty_replies += u64::from(!reply.is_dead_end());
        } else {
            self.conversation.push(Message::Assistant(reply.clone()));
            if reply.stop == Stop::Paused && reply.calls.is_empty() {
                return;
            }
            let calls = reply.calls.iter();
            self.wire_ids
                .extend(calls.clone().map(|it| it.wire_id.clone()));
            self.called.push(calls.map(|it| it.name.clone()).collect());
        }
        let reply = reply.clone();
        self.latest = Some(Latest { reply, lowered_by });
    }

    fn take_result(&mut self, call_id: &str, ok: bool, output: &ToolOutput) {
        let calls = self.latest.as_ref().map_or(&[][..], |it| &it.reply.calls);
        let Some(call) = calls.iter().find(|call| call.id == call_id) else {
            return;
        };
        let result = CallResult::new(call, &output.text, !ok);
        self.results.insert(call.id.clone(), result);
        self.evidence.extend(ok.then(|| output.clone()));
        if self.results.len() == calls.len() {
            let results = calls.iter().map(|call| self.results[&call.id].clone());
            let (results, texts) = (results.collect(), Vec::new());
            self.conversation.push(Message::User { results, texts });
            self.latest = None;
        }
    }
}
