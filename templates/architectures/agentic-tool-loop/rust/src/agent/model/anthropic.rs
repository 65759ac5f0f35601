//! The Anthropic Messages protocol.

use serde_json::{Value, json};

use super::dialect::Dialect;
use super::protocol::{Piece, Protocol, append, list_in, parse_arguments};
use super::protocol::{count_of, items_of, optional_count, str_of};
use super::types::{Request, Response};
use crate::agent::budget::usage::Usage;
use crate::agent::messages::{Call, Message, Reply, Stop};

pub struct Anthropic;

impl Protocol for Anthropic {
    fn path(&self) -> &'static str {
        "/v1/messages"
    }

    fn headers(&self) -> &'static [(&'static str, &'static str)] {
        &[("anthropic-version", "2026-10-21")]
    }

    fn encode(&self, request: &Request, effort: Option<&str>, _: Dialect) -> Value {
        let (preamble, messages) = (
            &request.conversation.preamble,
            &request.conversation.messages,
        );
        let cached = json!({ "type": "ephemeral" });
        // One mark caches the tools and the prompt for all jobs, and the other this job's history.
        let mut body = json!({
            "model": preamble.model,
            "max_tokens": request.allowance,
            "stream": true,
            "system": [{ "type": "text", "text": preamble.system, "cache_control": cached }],
            "cache_control": cached,
        });
        if let Some(effort) = effort {
            body["output_config"] = json!({ "effort": effort });
        }
        if !preamble.tools.is_empty() {
            body["tools"] = json!(preamble.tools);
        }
        body["messages"] = messages.iter().map(encode_message).collect();
        body
    }

    fn gather(&self, body: &mut Value, mut event: Value) -> Piece {
        match str_of(&event["type"]) {
            "message_start" => {
                update(&mut body["usage"], &event["message"]["usage"]);
                // Only the count at the end can be believed.
                body["usage"]["output_tokens"] = Value::Null;
                list_in(&mut body["content"]);
            }
            "content_block_start" => {
                list_in(&mut body["content"]).push(event["content_block"].take())
            }
            "content_block_delta" => {
                let index = event["index"].as_u64().unwrap_or_default() as usize;
                if let Some(block) = body["content"].get_mut(index).filter(|it| it.is_object()) {
                    return extend_block(block, &event["delta"]);
                }
            }
            "message_delta" => {
                update(body, &event["delta"]);
                update(&mut body["usage"], &event["usage"]);
            }
            "message_stop" => return Piece::Last,
            _ => {}
        }
        Piece::Other
    }

    fn decode(&self, mut body: Value, _: u64) -> Option<Response> {
        let mut blocks = std::mem::take(body.get_mut("content")?.as_array_mut()?);
        for block in blocks.iter_mut().filter_map(Value::as_object_mut) {
            if let Some(pieces) = block.shift_remove("partial_json") {
                block.insert("input".to_owned(), parse_arguments(&pieces));
            }
        }
        let of_type = |kind: &'static str| blocks.iter().filter(move |block| block["type"] == kind);
        let text = of_type("text")
            .map(|block| str_of(&block["text"]))
            .collect();
        let call =
            |it: &Value| Call::new(str_of(&it["id"]), str_of(&it["name"]), it["input"].clone());
        let calls = of_type("tool_use").map(call).collect();
        // The API sends blank text blocks, yet refuses to take them back.
        blocks.retain(|block| block["type"] != "text" || !str_of(&block["text"]).trim().is_empty());

        let reason = str_of(&body["stop_reason"]);
        let reply = Reply {
            text,
            calls,
            stop: match reason {
                "end_turn" | "tool_use" | "stop_sequence" => Stop::Complete,
                "pause_turn" => Stop::Paused,
                "max_tokens" => Stop::CutOff,
                "model_context_window_exceeded" => Stop::WindowFull,
                // A refusal, a failed schema, or a reason newer than this code.
                _ => Stop::Unusable,
            },
            stop_reason: match str_of(&body["stop_details"]["explanation"]) {
                "" => reason.to_owned(),
                explanation => format!("{reason}: {explanation}"),
            },
            raw: blocks.into(),
        };
        let usage = decode_usage(&body["usage"]);
        Some(Response { reply, usage })
    }
}

fn encode_message(message: &Message) -> Value {
    let text_block = |text: &String| json!({ "type": "text", "text": text });
    match message {
        Message::User { results, texts } => {
            let results = results.iter().map(|result| {
                json!({
                    "type": "tool_result",
                    "tool_use_id": result.wire_id,
                    "content": result.text,
                    "is_error": result.is_error,
                })
            });
            let content: Value = results.chain(texts.iter().map(text_block)).collect();
            json!({ "role": "user", "content": content })
        }
        Message::Assistant(reply) => {
            let mut content = items_of(&reply.raw).to_vec();
            if content.is_empty() {
                content.extend(
                    [&reply.text]
                        .into_iter()
                        .filter(|it| !it.trim().is_empty())
                        .map(text_block),
                );
                content.extend(reply.calls.iter().map(|_| json!({ "type": "tool_use" })));
            }
            let blocks = content
                .iter_mut()
                .filter(|block| block["type"] == "tool_use");
            for (block, call) in blocks.zip(&reply.calls) {
                block["id"] = json!(call.wire_id);
                block["name"] = json!(call.name);
                block["input"] = call.arguments.clone();
            }
            json!({ "role": "assistant", "content": content })
        }
    }
}

fn extend_block(block: &mut Value, delta: &Value) -> Piece {
    for field in ["text", "thinking", "signature", "partial_json"] {
        if let Some(piece) = delta[field].as_str() {
            append(&mut block[field], piece);
        }
    }
    Piece::Text(str_of(&delta["text"]).to_owned())
}

/// The figures are running totals, so they replace the earlier ones, except where they are null.
fn update(object: &mut Value, fields: &Value) {
    if !object.is_object() {
        *object = json!({});
    }
    for (name, value) in fields.as_object().into_iter().flatten() {
        if !value.is_null() {
            object[name] = value.clone();
        }
    }
}

fn decode_usage(usage: &Value) -> Option<Usage> {
    let cache_read_tokens = optional_count(&usage["cache_read_input_tokens"])?;
    let cache_write_tokens = optional_count(&usage["cache_creation_input_tokens"])?;
    Some(Usage {
        input_tokens: count_of(&usage["input_tokens"])? + cache_read_tokens + cache_write_tokens,
        cache_read_tokens,
        cache_write_tokens,
        output_tokens: count_of(&usage["output_tokens"])?,
    })
}
