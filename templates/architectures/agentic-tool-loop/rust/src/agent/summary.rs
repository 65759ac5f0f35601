//! The texts for summarising a conversation that has grown too long.
//!
//! A history is never edited, since a model's thinking is bound to all that came before it.
//! It is sent as plain text, and the job goes on in a fresh conversation.

use super::budget::pacing::input_bound;
use super::constants::{LEAST_HISTORY_BYTES, LISTED_WRITE_CHARS, LISTED_WRITES};
use super::messages::{Conversation, Message, Preamble};
use super::prompts;
use super::text::{clip, clip_evenly, largest_fitting};
use super::transcript::Transcript;

/// The request for a summary, and the size of the history in it: at most `most_bytes`, and as
/// much as `fits` the bound on its input.
pub fn request(
    conversation: &Conversation,
    most_bytes: usize,
    fits: impl Fn(u64) -> bool,
) -> (Conversation, usize) {
    let parts: Vec<String> = conversation.messages.iter().flat_map(parts_of).collect();
    let request_with = |bytes| {
        let mut request = Conversation {
            preamble: Preamble {
                system: prompts::SUMMARY_SYSTEM.to_owned(),
                tools: Vec::new(),
                ..conversation.preamble.clone()
            },
            ..Conversation::default()
        };
        request.say(&format!(
            "{}\n\n{}",
            history(&parts, bytes),
            prompts::SUMMARY_REQUEST
        ));
        request
    };
    let most_bytes = most_bytes.min(size_of(&parts));
    let bytes = largest_fitting(most_bytes, |bytes| fits(input_bound(&request_with(bytes))));
    let bytes = bytes.max(LEAST_HISTORY_BYTES);
    (request_with(bytes), bytes)
}

/// The first message of the fresh conversation.
pub fn fresh_input(transcript: &Transcript, summary: &str) -> String {
    let input = transcript.input.as_deref().unwrap_or_default();
    let mut text = format!("{input}\n\n{}\n{summary}", prompts::SUMMARY_HEADING);
    let writes = &transcript.writes;
    if !writes.is_empty() {
        text += &format!("\n\n{}", prompts::WRITES_HEADING);
    }
    let unlisted = writes.len().saturating_sub(LISTED_WRITES);
    if unlisted > 0 {
        text += &format!("\n- {unlisted} earlier ones");
    }
    for (_, write) in &writes[unlisted..] {
        text += &format!("\n- {}", clip(write, LISTED_WRITE_CHARS));
    }
    text
}

/// The longest parts are cut first. If there are too many even so, the oldest go.
fn history(parts: &[String], bytes: usize) -> String {
    let mut parts = clip_evenly(parts, |parts| size_of(parts) <= bytes);
    let kept = largest_fitting(parts.len(), |count| {
        size_of(&parts[parts.len() - count..]) <= bytes
    });
    parts.split_off(parts.len() - kept).join("\n")
}

fn size_of(parts: &[String]) -> usize {
    parts.iter().map(|part| part.len() + 1).sum()
}

fn parts_of(message: &Message) -> Vec<String> {
    let results = message
        .results()
        .iter()
        .map(|it| format!("Result: {}", it.labelled()));
    let texts = message.texts().iter().map(|text| format!("User: {text}"));
    let said = match message {
        Message::Assistant(reply) if !reply.text.is_empty() => {
            Some(format!("Assistant: {}", reply.text))
        }
        _ => None,
    };
    let calls = message
        .calls()
        .iter()
        .map(|it| format!("Call: {} {}", it.name, it.arguments));
    results.chain(texts).chain(said).chain(calls).collect()
}
