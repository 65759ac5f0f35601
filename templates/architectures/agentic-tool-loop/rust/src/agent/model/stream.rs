//! Reads a response, as server-sent events or whole, up to a limit on its size.

use std::time::Duration;

use reqwest::header::CONTENT_TYPE;
use serde_json::{Value, json};

use super::failure::{error_in, unreadable};
use super::protocol::{Piece, Protocol, parse_json};
use super::types::{ModelError, OnText, Retry};
use crate::agent::constants::RESPONSE_BYTES;

/// A connection can serve the next request only if this one was read to its very end.
const END_WAIT: Duration = Duration::from_millis(50);

pub struct Body {
    response: reqwest::Response,
    size: usize,
}

impl Body {
    pub fn of(response: reqwest::Response) -> Self {
        Self { response, size: 0 }
    }

    pub async fn text(mut self) -> Result<String, ModelError> {
        let mut bytes = Vec::new();
        while self.read_into(&mut bytes).await? {}
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// The reply's JSON, whether or not the server streamed it.
    pub async fn json(
        self,
        protocol: &dyn Protocol,
        on_text: OnText<'_>,
    ) -> Result<Value, ModelError> {
        let kind = self.response.headers().get(CONTENT_TYPE);
        let body = if kind.is_some_and(|it| it.as_bytes().starts_with(b"text/event-stream")) {
            self.gather(protocol, on_text).await?
        } else {
            parse_json(&self.text().await?).ok_or_else(|| unreadable("is unreadable"))?
        };
        error_in(&body).map_or(Ok(body), Err)
    }

    async fn gather(
        mut self,
        protocol: &dyn Protocol,
        on_text: OnText<'_>,
    ) -> Result<Value, ModelError> {
        let (mut body, mut events) = (json!({}), Events::default());
        let mut is_open = true;
        while is_open {
            is_open = self.read_into(&mut events.unread).await?;
            for data in events.take(is_open) {
                match take_event(protocol, &mut body, &data)? {
                    Piece::Text(text) if !text.is_empty() => on_text(&text),
                    Piece::Last => {
                        let _ = tokio::time::timeout(END_WAIT, self.response.chunk()).await;
                        return Ok(body);
                    }
                    _ => {}
                }
            }
        }
        if !protocol.is_whole(&body) {
            return Err(unreadable("stopped before its end"));
        }
        // The final figures may have been yet to come.
        body["usage"] = Value::Null;
        Ok(body)
    }

    /// False at the end of the response.
    async fn read_into(&mut self, bytes: &mut Vec<u8>) -> Result<bool, ModelError> {
        let Some(chunk) = self.response.chunk().await? else {
            return Ok(false);
        };
        self.size += chunk.len();
        if self.size > RESPONSE_BYTES {
            let message = format!(
                "the model server's reply is larger than {} MiB",
                RESPONSE_BYTES >> 20
            );
            return Err(ModelError::costly(message, Retry::Never));
        }
        bytes.extend_from_slice(&chunk);
        Ok(true)
    }
}

fn take_event(protocol: &dyn Protocol, body: &mut Value, data: &str) -> Result<Piece, ModelError> {
    if data == "[DONE]" {
        return Ok(Piece::Last);
    }
    let event = parse_json(data).filter(Value::is_object);
    let event = event.ok_or_else(|| unreadable("is unreadable"))?;
    error_in(&event).map_or_else(|| Ok(protocol.gather(body, event)), Err)
}

/// Splits bytes into the `data` of their events.
#[derive(Default)]
struct Events {
    unread: Vec<u8>,
    /// How much of `unread` is known to hold no line end.
    searched: usize,
    data: String,
}

impl Events {
    fn take(&mut self, is_open: bool) -> Vec<String> {
        if !is_open {
            self.unread.extend(b"\n\n");
        }
        let last_end = self.unread[self.searched..]
            .iter()
            .rposition(|byte| *byte == b'\n');
        let whole_lines = last_end.map_or(0, |at| self.searched + at + 1);
        let mut events = Vec::new();
        for line in String::from_utf8_lossy(&self.unread[..whole_lines]).lines() {
            if let Some(data) = line.strip_prefix("data:") {
                self.data.push_str(data.trim());
            } else if line.is_empty() && !self.data.is_empty() {
                events.push(std::mem::take(&mut self.data));
            }
        }
        self.unread.drain(..whole_lines);
        self.searched = self.unread.len();
        events
    }
}
