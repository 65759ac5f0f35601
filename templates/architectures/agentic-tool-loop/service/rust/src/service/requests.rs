//! Reads what callers send. Each refusal names the field at fault.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use axum::Json;
use axum::extract::Query;
use axum::extract::rejection::JsonRejection;
use axum::http::{HeaderMap, StatusCode};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::agent::constants::LARGEST_COUNT;
use crate::routes::ApiError;

const PAGE_SIZE: u64 = 20;
const LARGEST_PAGE: u64 = 1000;
const KEY_CHARS: usize = 255;

pub type Body = Result<Json<Value>, JsonRejection>;
pub type Parameters = Query<HashMap<String, String>>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Submission {
    pub goal: String,
    pub after: Option<String>,
    pub account: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Approval {
    pub approve: bool,
    pub reason: Option<String>,
}

pub fn read_body<T: DeserializeOwned>(body: Body) -> Result<T, ApiError> {
    let Json(value) = body.map_err(|why| ApiError::new(why.status(), why.body_text()))?;
    // Serde would fill the fields from a list too.
    if !value.is_object() {
        return Err(invalid("the body must be a JSON object"));
    }
    serde_path_to_error::deserialize(value).map_err(|error| invalid(error.to_string()))
}

pub fn idempotency_key(headers: &HeaderMap) -> Result<Option<String>, ApiError> {
    let Some(value) = headers.get("idempotency-key") else {
        return Ok(None);
    };
    match value.to_str() {
        Ok(key) if (1..=KEY_CHARS).contains(&key.len()) => Ok(Some(key.to_owned())),
        _ => Err(invalid(format!(
            "Idempotency-Key must be 1 to {KEY_CHARS} ASCII characters"
        ))),
    }
}

pub fn last_event_id(headers: &HeaderMap) -> Result<u64, ApiError> {
    let value = headers.get("last-event-id").filter(|it| !it.is_empty());
    let text = value.map(|value| value.to_str().unwrap_or_default());
    Ok(number("Last-Event-ID", text, 0..=LARGEST_COUNT)?.unwrap_or(0))
}

pub fn page_size(query: &Parameters) -> Result<usize, ApiError> {
    let text = query.get("limit").map(String::as_str);
    Ok(number("limit", text, 1..=LARGEST_PAGE)?.unwrap_or(PAGE_SIZE) as usize)
}

/// A place in the list of runs, or in a journal.
pub fn cursor(query: &Parameters, name: &str) -> Result<Option<u64>, ApiError> {
    number(name, query.get(name).map(String::as_str), 0..=LARGEST_COUNT)
}

pub fn flag(query: &Parameters, name: &str) -> Result<bool, ApiError> {
    let flag = query.get(name).map_or(Ok(false), |text| text.parse());
    flag.map_err(|_| invalid(format!("{name} must be true or false")))
}

fn number(
    name: &str,
    text: Option<&str>,
    range: RangeInclusive<u64>,
) -> Result<Option<u64>, ApiError> {
    let (least, most) = (range.start(), range.end());
    let parse = |text: &str| {
        let number = text.parse().ok().filter(|number| range.contains(number));
        number.ok_or_else(|| {
            invalid(format!(
                "{name} must be a whole number from {least} to {most}"
            ))
        })
    };
    text.map(parse).transpose()
}

fn invalid(why: impl Into<String>) -> ApiError {
    ApiError::new(StatusCode::BAD_REQUEST, why)
}
