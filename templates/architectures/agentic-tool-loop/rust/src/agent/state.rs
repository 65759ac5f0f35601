//! All that is known of a run, as its journal builds it up.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::arguments::call_key;
use super::budget::book::Book;
use super::events::{Event, Exchange, Record};
use super::outcome::{Denied, Pending};
use super::sandbox::Decision;
use super::transcript::Transcript;

#[derive(Default)]
pub struct State {
    /// The goals and answers of the runs that this one follows.
    pub exchanges: Vec<Exchange>,
    pub book: Book,
    /// By job.
    pub transcripts: HashMap<String, Transcript>,
    pub plans: HashMap<String, Value>,
    pub pending: Vec<Pending>,
    pub denied: Vec<Denied>,
    /// The writes that a process started and never finished, by their `call_key`.
    pub doubtful: HashSet<String>,
    /// The keys of the writes that have started and have no result, by call id.
    writing: HashMap<String, String>,
}

impl State {
    pub fn of(records: &[Record]) -> Self {
        let mut state = Self::default();
        records.iter().for_each(|record| state.apply(record));
        state
    }

    pub fn apply(&mut self, record: &Record) {
        self.book.apply(record);
        self.transcript(&record.job).apply(&record.event);
        match &record.event {
            Event::Inherited { exchanges, .. } => self.exchanges.clone_from(exchanges),
            Event::Taken => self.doubtful.extend(self.writing.drain().map(|it| it.1)),
            Event::Sandbox {
                call_id,
                tool,
                decision,
                arguments,
                reason,
            } => {
                let call = Pending {
                    id: call_id.clone(),
                    task_id: record.task_id.clone(),
                    tool: tool.clone(),
                    arguments: arguments.clone(),
                };
                self.take_decision(call, *decision, reason.clone());
            }
            Event::WriteStarted {
                call_id,
                tool,
                arguments,
            } => {
                let key = call_key(tool, arguments);
                self.writing.insert(call_id.clone(), key);
                self.pending.retain(|call| call.id != *call_id);
            }
            Event::ToolCall { call_id, .. } => {
                self.writing.remove(call_id);
                self.pending.retain(|call| call.id != *call_id);
            }
            Event::Planned { plan } => {
                self.plans.insert(record.job.clone(), plan.clone());
            }
            Event::Ended { retries_jobs, .. } if *retries_jobs => {
                self.transcripts.values_mut().for_each(Transcript::reopen);
            }
            _ => {}
        }
    }

    pub fn transcript(&mut self, job: &str) -> &mut Transcript {
        self.transcripts.entry(job.to_owned()).or_default()
    }

    fn take_decision(&mut self, call: Pending, decision: Decision, reason: Option<String>) {
        match decision {
            Decision::Ask => self.pending.push(call),
            Decision::Deny => {
                // A process that was killed before the result has already decided once.
                self.denied.retain(|denied| denied.call.id != call.id);
                self.denied.push(Denied { call, reason });
            }
            Decision::Allow | Decision::DryRun => {}
        }
    }
}
