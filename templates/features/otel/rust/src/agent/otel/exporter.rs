//! Hands spans to the official SDK, which sends them in batches from a thread of its own.
//!
//! It has no tracer provider: the spans are already whole, and the host's provider is left alone.

use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, anyhow};
use opentelemetry::trace::{SpanContext, SpanId, SpanKind, Status, TraceFlags, TraceId};
use opentelemetry::{Array, InstrumentationScope, KeyValue};
use opentelemetry_otlp::{Protocol, SpanExporter, WithExportConfig, WithHttpConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::trace::{BatchSpanProcessor, SpanData, SpanProcessor};
use serde_json::Value;

use super::constants::{EXIT_FLUSH, PROJECT};
use super::options::Options;
use super::span::Span;
use crate::agent::model::client::{client_for, web_address};

pub struct Exporter {
    processor: BatchSpanProcessor,
    sampled: f64,
    has_finished: AtomicBool,
}

impl Exporter {
    pub fn start(options: &Options) -> Result<Self> {
        let address = web_address(&options.url).context("the collector has no web address")?;
        let client = reqwest::blocking::ClientBuilder::from(client_for(&address)?);
        let client = client.timeout(options.timeout);
        // A blocking client cannot be made on a thread of an async runtime.
        let client = std::thread::spawn(move || client.build()).join();
        let client = client.map_err(|_| anyhow!("cannot make a client for the collector"))??;
        let exporter = SpanExporter::builder()
            .with_http()
            .with_http_client(client)
            .with_protocol(Protocol::HttpBinary)
            .with_endpoint(&options.url)
            .with_headers(options.headers.clone())
            .with_timeout(options.timeout)
            .build()?;
        let described = options.resource.clone().into_iter();
        let described = described.map(|(key, value)| KeyValue::new(key, value));
        let mut processor = BatchSpanProcessor::builder(exporter).build();
        processor.set_resource(&Resource::builder().with_attributes(described).build());
        Ok(Self {
            processor,
            sampled: options.sampled,
            has_finished: AtomicBool::new(false),
        })
    }

    /// Never waits. While the SDK's queue is full, spans are dropped.
    pub fn send(&self, span: Span) {
        if !span.is_sampled(self.sampled) {
            return;
        }
        let (trace, id) = (TraceId::from_bytes(span.trace_id), span.id);
        let (id, state) = (SpanId::from_bytes(id), Default::default());
        self.processor.on_end(SpanData {
            span_context: SpanContext::new(trace, id, TraceFlags::SAMPLED, false, state),
            parent_span_id: span.parent.map_or(SpanId::INVALID, SpanId::from_bytes),
            parent_span_is_remote: false,
            span_kind: match span.is_client {
                true => SpanKind::Client,
                false => SpanKind::Internal,
            },
            name: span.name.into(),
            start_time: span.start,
            end_time: span.end,
            attributes: span.attributes.into_iter().map(attribute).collect(),
            dropped_attributes_count: 0,
            events: Default::default(),
            links: Default::default(),
            status: span.error.map_or(Status::Unset, Status::error),
            instrumentation_scope: InstrumentationScope::builder(PROJECT).build(),
        });
    }

    /// Sends what is held back, unless the collector is slow to take it.
    pub fn finish(&self) {
        if !self.has_finished.swap(true, Ordering::Relaxed) {
            let _ = self.processor.shutdown_with_timeout(EXIT_FLUSH);
        }
    }
}

/// For a host program, which drops its agent and calls nothing.
impl Drop for Exporter {
    fn drop(&mut self) {
        self.finish();
    }
}

fn attribute((key, value): (String, Value)) -> KeyValue {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let value: opentelemetry::Value = match &value {
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => match number.as_i64() {
            Some(count) => count.into(),
            None => number.as_f64().unwrap_or_default().into(),
        },
        Value::Array(texts) => {
            let texts = texts.iter().map(|it| text(it).into());
            opentelemetry::Value::Array(Array::String(texts.collect()))
        }
        _ => text(&value).into(),
    };
    KeyValue::new(key, value)
}
