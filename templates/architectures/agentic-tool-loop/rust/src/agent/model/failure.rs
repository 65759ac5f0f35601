//! What a failed attempt cost, and whether to try again.

use std::time::{Duration, SystemTime};

use reqwest::header::HeaderMap;
use serde_json::Value;

use super::protocol::{parse_json, str_of};
use super::types::{ModelError, Retry};
use crate::agent::constants::{PASSING_ERRORS, WINDOW_PHRASES};

/// An answer whose status is not a success.
pub fn refusal(status: u16, headers: &HeaderMap, body: &str) -> ModelError {
    let json = parse_json(body).unwrap_or_default();
    let words = words_of(&json).unwrap_or(body.trim());
    let message = format!("the model server answered {status}: {words}");
    match str_of(&json["error"]["code"]) {
        // Groq's answer to a malformed call, which the model has already written.
        "tool_use_failed" => return ModelError::costly(message, Retry::Backoff),
        "insufficient_quota" => return ModelError::free(message, Retry::Never),
        _ => {}
    }
    match status {
        400 | 413 | 422 if is_past_window(body) => ModelError::free(message, Retry::Shortened),
        ..500 | 503 | 529 => ModelError::free(message, advice(status, headers)),
        _ => ModelError::costly(message, advice(status, headers)),
    }
}

/// The error that a body or an event holds although its status was a success.
pub fn error_in(body: &Value) -> Option<ModelError> {
    let nested = [&body["error"], &body["choices"][0]["error"]];
    let is_error = body["type"] == "error" || body["object"] == "error";
    let error = nested.into_iter().find(|it| !it.is_null());
    let error = error.or(is_error.then_some(body))?;
    let text = error.to_string();
    let is_passing = |field: &Value| match field.as_u64() {
        Some(status) => is_passing_status(status),
        None => PASSING_ERRORS.contains(&str_of(field)),
    };
    let retry = if is_past_window(&text) {
        Retry::Shortened
    } else if is_passing(&error["code"]) || is_passing(&error["type"]) {
        Retry::Backoff
    } else {
        Retry::Never
    };
    let words = words_of(error).unwrap_or(&text);
    let message = format!("the model server reported an error: {words}");
    Some(ModelError::costly(message, retry))
}

pub fn unreadable(why: &str) -> ModelError {
    ModelError::costly(format!("the model server's reply {why}"), Retry::Backoff)
}

impl From<reqwest::Error> for ModelError {
    fn from(error: reqwest::Error) -> Self {
        let (is_unsent, is_timeout) = (error.is_connect(), error.is_timeout());
        // A URL can hold a password.
        let error = anyhow::Error::new(error.without_url());
        let told = |what: &str| format!("{what}: {}", error.root_cause());
        if is_unsent {
            Self::free(told("no connection to the model server"), Retry::Backoff)
        } else if is_timeout {
            Self::costly(told("the request to the model timed out"), Retry::Backoff)
        } else {
            let message = told("the connection to the model server was cut");
            Self::costly(message, Retry::Backoff)
        }
    }
}

/// The server's own words, wherever it put them.
fn words_of(json: &Value) -> Option<&str> {
    let json = json.get(0).unwrap_or(json);
    let (error, message, detail) = (&json["error"], &json["message"], &json["detail"]);
    let places = [&error["message"], message, detail, error, json];
    places.into_iter().find_map(Value::as_str)
}

fn is_past_window(error: &str) -> bool {
    let error = error.to_lowercase();
    WINDOW_PHRASES.iter().any(|phrase| error.contains(phrase))
}

fn is_passing_status(status: u64) -> bool {
    matches!(status, 408 | 409 | 429 | 500..600)
}

fn advice(status: u16, headers: &HeaderMap) -> Retry {
    let header = |name: &str| headers.get(name)?.to_str().ok();
    let by_header = header("x-should-retry").and_then(|value| value.parse().ok());
    if !by_header.unwrap_or(is_passing_status(status.into())) {
        return Retry::Never;
    }
    let number = |name: &str, per_second: f64| {
        let value: f64 = header(name)?.parse().ok()?;
        Duration::try_from_secs_f64(value / per_second).ok()
    };
    let date = || {
        let date = httpdate::parse_http_date(header("retry-after")?).ok()?;
        Some(date.duration_since(SystemTime::now()).unwrap_or_default())
    };
    let wait = number("retry-after-ms", 1000.0).or_else(|| number("retry-after", 1.0));
    wait.or_else(date).map_or(Retry::Backoff, Retry::After)
}
