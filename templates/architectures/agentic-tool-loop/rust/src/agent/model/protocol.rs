//! What each protocol provides, and the helpers that they share.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::{Value, json};

use super::dialect::Dialect;
use super::types::{Request, Response};
use crate::agent::budget::usage::Usage;
use crate::agent::constants::LARGEST_COUNT;

pub trait Protocol: Sync {
    fn path(&self) -> &'static str;

    fn headers(&self) -> &'static [(&'static str, &'static str)] {
        &[]
    }

    fn encode(&self, request: &Request, effort: Option<&str>, dialect: Dialect) -> Value;

    /// Adds one event of a stream to `body`, which grows into the body of a reply that came whole.
    fn gather(&self, body: &mut Value, event: Value) -> Piece;

    /// Whether a stream that ended with no last event still holds a whole reply.
    fn is_whole(&self, _body: &Value) -> bool {
        false
    }

    /// `None` if `body` is no reply.
    fn decode(&self, body: Value, allowance: u64) -> Option<Response>;
}

/// What one event of a stream was.
pub enum Piece {
    Text(String),
    Last,
    Other,
}

/// A field that a server left out, or set to something else, reads as empty.
pub fn str_of(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn items_of(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The list in `place`, which is made one if it is not.
pub fn list_in(place: &mut Value) -> &mut Vec<Value> {
    if !place.is_array() {
        *place = json!([]);
    }
    place.as_array_mut().expect("it is a list")
}

pub fn append(place: &mut Value, piece: &str) {
    match place {
        Value::String(text) => text.push_str(piece),
        _ => *place = piece.into(),
    }
}

pub fn count_of(value: &Value) -> Option<u64> {
    Some(value.as_u64()?.min(LARGEST_COUNT))
}

/// The same for a count that may be left out.
pub fn optional_count(value: &Value) -> Option<u64> {
    if value.is_null() {
        Some(0)
    } else {
        count_of(value)
    }
}

/// Usage as OpenAI's protocols report it, under their names for input and output.
pub fn openai_usage(usage: &Value, input: &str, output: &str) -> Option<Usage> {
    let details = &usage[format!("{input}_details")];
    let input_tokens = count_of(&usage[input])?;
    // Gemini and xAI count reasoning in the total alone.
    let rest = optional_count(&usage["total_tokens"])?.saturating_sub(input_tokens);
    let cache_write_tokens = optional_count(&details["cache_write_tokens"])?.min(input_tokens);
    let cache_read_tokens = optional_count(&details["cached_tokens"])?;
    Some(Usage {
        input_tokens,
        cache_read_tokens: cache_read_tokens.min(input_tokens - cache_write_tokens),
        cache_write_tokens,
        output_tokens: count_of(&usage[output])?.max(rest),
    })
}

/// Reads JSON, and mends the halves of surrogate pairs that no text can hold.
pub fn parse_json(text: &str) -> Option<Value> {
    // A whole pair, or else a half, or else any other escape, which is only stepped over.
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?i)\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(\\ud[89a-f][0-9a-f]{2})|\\.";
        Regex::new(pattern).expect("the pattern is valid")
    });
    let mend = |found: &Captures| found.get(1).map_or(&found[0], |_| "\u{fffd}").to_owned();
    let mended = |_| serde_json::from_str(&ESCAPE.replace_all(text, mend));
    serde_json::from_str(text).or_else(mended).ok()
}

/// A call's arguments, which OpenAI's protocols send as text. Null if they are broken.
pub fn parse_arguments(arguments: &Value) -> Value {
    match arguments {
        Value::String(text) if text.trim().is_empty() => json!({}),
        Value::String(text) => parse_json(text).unwrap_or_default(),
        already_parsed => already_parsed.clone(),
    }
}

/// Puts `arguments` in `place` as text, and keeps the model's own spelling where it means the same.
pub fn restore_arguments(place: &mut Value, arguments: &Value) {
    if serde_json::from_str(str_of(place)).ok().as_ref() != Some(arguments) {
        *place = arguments.to_string().into();
    }
}
