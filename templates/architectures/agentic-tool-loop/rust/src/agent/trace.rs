//! A record of each turn, tool call, cap and sandbox decision. No prompt and no key enters it.

use std::sync::{Arc, PoisonError, RwLock};
use std::time::SystemTime;

use serde::Serialize;

use super::sandbox::Decision;

#[derive(Clone, Debug, Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    /// One attempt at a model turn.
    Turn {
        reserved_input: u64,
        reserved_output: u64,
        input_tokens: Option<u64>,
        output_tokens: Option<u64>,
        charged: u64,
        #[serde(flatten)]
        end: TurnEnd,
    },
    ToolCall {
        tool: String,
        ok: bool,
        ms: u64,
        cached: bool,
    },
    Cap {
        cap: &'static str,
    },
    Sandbox {
        tool: String,
        decision: Decision,
    },
    CitationRemoved {
        citation: String,
    },
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum TurnEnd {
    /// The server's stop reason.
    Stop(String),
    Error(String),
}

#[derive(Clone, Debug, Serialize)]
pub struct Record {
    pub ts: String,
    pub run_id: String,
    pub role: String,
    pub task_id: Option<String>,
    #[serde(flatten)]
    pub event: Event,
}

type Sink = Arc<dyn Fn(&Record) + Send + Sync>;

static SINK: RwLock<Option<Sink>> = RwLock::new(None);

/// Sends the records of every run in this process to `sink`.
pub fn set_trace_sink(sink: impl Fn(&Record) + Send + Sync + 'static) {
    *SINK.write().unwrap_or_else(PoisonError::into_inner) = Some(Arc::new(sink));
}

/// Stamps events with their run, role and task.
#[derive(Clone)]
pub struct Trace {
    run_id: String,
    role: String,
    task_id: Option<String>,
    sink: Option<Sink>,
}

impl Trace {
    pub fn new(run_id: &str) -> Self {
        Self {
            run_id: run_id.to_owned(),
            role: super::config::AGENT_ROLE.to_owned(),
            task_id: None,
            sink: None,
        }
    }

    /// Gives this run a sink of its own, besides the one of the process.
    pub fn set_sink(&mut self, sink: impl Fn(&Record) + Send + Sync + 'static) {
        self.sink = Some(Arc::new(sink));
    }

    pub fn of(&self, role: &str, task_id: Option<&str>) -> Self {
        Self {
            role: role.to_owned(),
            task_id: task_id.map(str::to_owned),
            ..self.clone()
        }
    }

    pub fn emit(&self, event: Event) {
        let record = Record {
            ts: humantime::format_rfc3339_millis(SystemTime::now()).to_string(),
            run_id: self.run_id.clone(),
            role: self.role.clone(),
            task_id: self.task_id.clone(),
            event,
        };
        let shared = SINK.read().unwrap_or_else(PoisonError::into_inner).clone();
        for sink in shared.iter().chain(&self.sink) {
            sink(&record);
        }
    }
}
