//! A span as plain data. Its ids come from the journal, so every process finds the same.

use std::time::SystemTime;

use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

use crate::agent::events::Record;

pub type SpanId = [u8; 8];

pub struct Span {
    pub trace_id: [u8; 16],
    pub id: SpanId,
    pub parent: Option<SpanId>,
    pub name: String,
    /// It stands for a request to a model.
    pub is_client: bool,
    pub start: SystemTime,
    pub end: SystemTime,
    pub attributes: Map<String, Value>,
    /// Set if it failed. The text is empty unless content is sent.
    pub error: Option<String>,
}

impl Span {
    /// The span of `operation` on `subject` that `record` begins.
    pub fn begin(record: &Record, operation: &str, subject: &str, parent: Option<SpanId>) -> Self {
        let Record {
            run_id, job, seq, ..
        } = record;
        let mut span = Self {
            trace_id: digest(run_id),
            id: digest(&format!("{run_id}/{job}/{seq}/{operation}")),
            parent,
            name: format!("{operation} {subject}"),
            is_client: operation == "chat",
            start: time_of(record),
            end: time_of(record),
            attributes: Map::new(),
            error: None,
        };
        span.set("gen_ai.operation.name", operation);
        span.set("gen_ai.conversation.id", run_id.as_str());
        span
    }

    /// A value of `None` is left out.
    pub fn set(&mut self, key: &str, value: impl Into<Value>) {
        let value = value.into();
        if !value.is_null() {
            self.attributes.insert(key.to_owned(), value);
        }
    }

    pub fn fail(&mut self, kind: &str, message: Option<String>) {
        self.set("error.type", kind);
        self.error = Some(message.unwrap_or_default());
    }

    /// Two machines' clocks can differ, but no span ends before it starts.
    pub fn ended_by(mut self, record: &Record) -> Self {
        self.end = time_of(record).max(self.start);
        self
    }

    /// Whether its trace is among the `part` of all traces that is sent.
    pub fn is_sampled(&self, part: f64) -> bool {
        let [.., a, b, c, d] = self.trace_id;
        f64::from(u32::from_be_bytes([a, b, c, d])) < part * 2f64.powi(32)
    }
}

fn digest<const BYTES: usize>(text: &str) -> [u8; BYTES] {
    let digest = Sha256::digest(text);
    std::array::from_fn(|index| digest[index])
}

fn time_of(record: &Record) -> SystemTime {
    humantime::parse_rfc3339(&record.ts).unwrap_or_else(|_| SystemTime::now())
}
