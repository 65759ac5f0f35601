//! Where a run's events go, and the trace: those that are safe to log, less their content.

use std::sync::{Arc, PoisonError, RwLock};

use serde_json::Value;

pub use super::events::{Event, Record};

/// Is given every event of a run, content and all. It must not block.
pub type Sink = Arc<dyn Fn(&Record) + Send + Sync>;

static TRACE_SINK: RwLock<Option<Sink>> = RwLock::new(None);

/// Sends the trace of every run in this process to `sink`.
pub fn set_trace_sink(sink: impl Fn(&Record) + Send + Sync + 'static) {
    *TRACE_SINK.write().unwrap_or_else(PoisonError::into_inner) = Some(Arc::new(sink));
}

/// The line of the trace for `record`, if it has one. No prompt and no key is in it.
pub fn line_of(record: &Record) -> Option<Record> {
    let mut event = match &record.event {
        Event::Turn(_)
        | Event::ToolCall { .. }
        | Event::Cap { .. }
        | Event::Sandbox { .. }
        | Event::CitationRemoved { .. } => record.event.clone(),
        _ => return None,
    };
    match &mut event {
        Event::ToolCall { output, .. } => *output = None,
        Event::Cap { error, .. } => *error = None,
        Event::Sandbox {
            arguments, reason, ..
        } => (*arguments, *reason) = (Value::Null, None),
        _ => {}
    }
    Some(Record {
        event,
        ..record.clone()
    })
}

pub fn publish(sinks: &[Sink], record: &Record) {
    sinks.iter().for_each(|sink| sink(record));
    let shared = TRACE_SINK.read().unwrap_or_else(PoisonError::into_inner);
    if let Some((sink, line)) = shared.as_ref().and_then(|it| Some((it, line_of(record)?))) {
        sink(&line);
    }
}
