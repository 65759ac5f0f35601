//! Sends each run as a trace by OTLP, if the standard `OTEL_*` variables name a collector.

mod constants;
mod exporter;
mod options;
mod span;
mod spans;

use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;

use self::exporter::Exporter;
use self::options::Options;
use self::spans::Spans;
use super::constants::LEAST_KEY_CHARS;
use super::parts::Parts;

pub fn plug_in(parts: &mut Parts) -> Result<()> {
    let Some(options) = Options::of(&parts.config.env)? else {
        return Ok(());
    };
    let headers = options.headers.values();
    let tokens = headers.filter_map(|value| value.split_whitespace().last());
    for token in tokens.filter(|it| it.len() >= LEAST_KEY_CHARS) {
        parts.secrets.add(token);
    }
    let exporter = Arc::new(Exporter::start(&options)?);
    let at_exit = exporter.clone();
    parts.on_exit.push(Arc::new(move || at_exit.finish()));
    parts.run_sinks.push(Arc::new(move |parts, earlier| {
        let content = options.has_content.then(|| parts.secrets.clone());
        let mut spans = Spans::new(content);
        // The spans that ended there were sent by whoever held the run. The rest are ours to end.
        earlier.iter().for_each(|record| drop(spans.apply(record)));
        let (spans, exporter) = (Mutex::new(spans), exporter.clone());
        Arc::new(move |record| {
            let mut spans = spans.lock().unwrap_or_else(PoisonError::into_inner);
            let ended = spans.apply(record).into_iter();
            ended.for_each(|span| exporter.send(span));
        })
    }));
    Ok(())
}
