//! The standard variables. They are read here, since the SDK would not see those of an env file.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use percent_encoding::percent_decode_str;

use super::constants::{EXPORT_TIMEOUT, PROJECT};
use crate::agent::environment::Env;
use crate::agent::model::client::web_address;

/// Not `Debug`, because the headers hold keys.
pub struct Options {
    pub url: String,
    pub headers: HashMap<String, String>,
    pub timeout: Duration,
    pub resource: HashMap<String, String>,
    /// The part of all runs that is sent, from 0 to 1.
    pub sampled: f64,
    pub has_content: bool,
}

impl Options {
    /// `None` if no spans are to be sent.
    pub fn of(env: &Env) -> Result<Option<Self>> {
        let word = |name: &str| env.non_empty(name).unwrap_or_default().to_lowercase();
        let exporters = word("OTEL_TRACES_EXPORTER");
        let is_off = word("OTEL_SDK_DISABLED") == "true"
            || !(exporters.is_empty() || exporters.contains("otlp"));
        let Some((name, endpoint)) = of_exporter(env, "ENDPOINT").filter(|_| !is_off) else {
            return Ok(None);
        };
        let is_web = web_address(endpoint).is_some();
        ensure!(is_web, "{name} must start with http:// or https://");
        let url = match name.contains("TRACES") {
            true => endpoint.to_owned(),
            false => format!("{}/v1/traces", endpoint.trim_end_matches('/')),
        };
        if let Some((name, protocol)) = of_exporter(env, "PROTOCOL") {
            let is_http = protocol.starts_with("http/");
            ensure!(is_http, "{name} must be http/protobuf, not {protocol:?}");
        }
        let timeout = of_exporter(env, "TIMEOUT").map(|(name, value)| {
            let millis = value.parse().ok().filter(|it| *it > 0);
            millis.with_context(|| format!("{name} must be a number of milliseconds above 0"))
        });
        let timeout = timeout.transpose()?;
        let mut resource = pairs(named(env, "OTEL_RESOURCE_ATTRIBUTES"))?;
        let service = resource.entry("service.name".to_owned());
        let service = service.or_insert(PROJECT.to_owned());
        if let Some(name) = env.non_empty("OTEL_SERVICE_NAME") {
            name.clone_into(service);
        }
        let content = word("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT");
        Ok(Some(Self {
            url,
            headers: pairs(of_exporter(env, "HEADERS"))?,
            timeout: timeout.map_or(EXPORT_TIMEOUT, Duration::from_millis),
            resource,
            sampled: sampled(&word("OTEL_TRACES_SAMPLER"), env)?,
            has_content: ["true", "span_only", "span_and_event"].contains(&content.as_str()),
        }))
    }
}

fn named<'a>(env: &'a Env, name: &str) -> Option<(String, &'a str)> {
    Some((name.to_owned(), env.non_empty(name)?))
}

/// The variable for traces alone, or else the one for all signals, with its value.
fn of_exporter<'a>(env: &'a Env, ending: &str) -> Option<(String, &'a str)> {
    let own = named(env, &format!("OTEL_EXPORTER_OTLP_TRACES_{ending}"));
    own.or_else(|| named(env, &format!("OTEL_EXPORTER_OTLP_{ending}")))
}

fn pairs(variable: Option<(String, &str)>) -> Result<HashMap<String, String>> {
    let (name, list) = variable.unwrap_or_default();
    let decode = |it: &str| String::from(percent_decode_str(it.trim()).decode_utf8_lossy());
    let pairs = list.split(',').filter(|pair| !pair.trim().is_empty());
    let decoded = pairs.map(|pair| match pair.split_once('=') {
        Some((key, value)) => Ok((decode(key), decode(value))),
        None => bail!("{name} must be a list such as a=1,b=2"),
    });
    decoded.collect()
}

/// A run has no parent, so the `parentbased_` samplers are the plain ones.
fn sampled(sampler: &str, env: &Env) -> Result<f64> {
    match sampler.trim_start_matches("parentbased_") {
        "" | "always_on" => Ok(1.0),
        "always_off" => Ok(0.0),
        "traceidratio" => {
            let ratio = env.non_empty("OTEL_TRACES_SAMPLER_ARG").unwrap_or("1");
            let ratio = ratio.parse().ok().filter(|it| (0.0..=1.0).contains(it));
            ratio.context("OTEL_TRACES_SAMPLER_ARG must be a number from 0 to 1")
        }
        _ => bail!("OTEL_TRACES_SAMPLER must be always_on or always_off or traceidratio"),
    }
}
