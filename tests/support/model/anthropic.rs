//! The Anthropic Messages protocol.

use serde_json::{Value, json};

use super::reply::{Completion, Stop};
use super::stream::Stream;
use super::{
    Call, Message, Reply, Request, Tokens, ToolResult, Usage, items, require, string_at, text_of,
};

pub fn read(request: &mut Request) -> Result<(), String> {
    let body = request.body.clone();
    let version = request.headers.get("anthropic-version");
    require(version.is_some_and(|v| v == "2026-10-21"), "anthropic-version must be 2026-10-21")?;
    for field in ["temperature", "top_p", "top_k"] {
        require(body.get(field).is_none(), "sampling fields are not supported")?;
    }
    let forced = ["any", "tool"].map(Value::from).contains(&body["tool_choice"]["type"]);
    require(!forced, "forced tool use is not supported")?;
    require(body.get("thinking").is_none(), "thinking cannot be set: use output_config.effort")?;

    request.allowance = body["max_tokens"].as_u64().unwrap_or(0);
    request.system = text_of(&body["system"]);
    for tool in items(&body["tools"]) {
        request.tools.push((string_at(tool, "name")?, tool["input_schema"].clone()));
    }
    let mut previous_role = "";
    for message in items(&body["messages"]) {
        let blocks = match &message["content"] {
            Value::String(text) => vec![json!({"type": "text", "text": text})],
            content => items(content).to_vec(),
        };
        require(!blocks.is_empty(), "content must not be empty")?;
        require(!blocks.iter().any(is_blank_text), "a text block must not be blank")?;
        let role = message["role"].as_str().unwrap_or_default();
        match role {
            "user" => read_user(request, &blocks, previous_role == "assistant")?,
            "assistant" => read_assistant(request, &blocks)?,
            _ => return Err(format!("unknown role `{role}`")),
        }
        previous_role = role;
    }
    Ok(())
}

fn read_user(request: &mut Request, blocks: &[Value], follows_reply: bool) -> Result<(), String> {
    for block in blocks {
        if block["type"] != "tool_result" {
            request.push_user(Vec::new(), &string_at(block, "text")?)?;
            continue;
        }
        require(follows_reply, "all results must be in the message after their calls")?;
        let result = ToolResult {
            id: string_at(block, "tool_use_id")?,
            text: text_of(&block["content"]),
            is_error: Some(block["is_error"] == true),
        };
        require(
            block["is_error"] != true || !result.text.is_empty(),
            "an error result must not be empty",
        )?;
        request.push_user(vec![result], "")?;
    }
    Ok(())
}

/// A paused turn and its sequel may come back as one message, so each thinking block starts a reply.
fn read_assistant(request: &mut Request, blocks: &[Value]) -> Result<(), String> {
    for reply in blocks.chunk_by(|_, next| next["type"] != "thinking") {
        let read_call = |block: &Value| {
            Ok(Call {
                id: string_at(block, "id")?,
                name: string_at(block, "name")?,
                arguments: block["input"].to_string(),
            })
        };
        let calls = reply.iter().filter(|block| is_call(block)).map(read_call);
        request.messages.push(Message::Assistant {
            seal: reply[0]["signature"].as_str().and_then(|seal| seal.parse().ok()),
            calls: calls.collect::<Result<_, String>>()?,
            wire: reply.into(),
        });
    }
    Ok(())
}

pub fn came_back_untouched(completion: &Completion, wire: &Value) -> bool {
    let fixed = |blocks: &Value| -> Vec<Value> {
        let is_fixed = |block: &&Value| {
            !is_blank_text(block) && (completion.calls_are_sound || !is_call(block))
        };
        items(blocks).iter().filter(is_fixed).cloned().collect()
    };
    fixed(&completion.body["content"]) == fixed(wire)
}

pub fn write(reply: &Reply, request: &Request, tokens: Tokens) -> Value {
    let mut content = Vec::new();
    if !reply.text.is_empty() || !reply.calls.is_empty() || reply.stop == Stop::CutOff {
        let seal = request.index.to_string();
        content.push(json!({"type": "thinking", "thinking": super::THOUGHT, "signature": seal}));
        content.push(json!({"type": "redacted_thinking", "data": "b3BhcXVl"}));
    }
    if reply.stop == Stop::Labelled(Some("pause_turn")) {
        content.push(json!({"type": "block_of_a_later_version", "payload": {"kept": [1, null]}}));
    }
    if !reply.text.is_empty() && reply.stop != Stop::Refusal {
        content.push(json!({"type": "text", "text": reply.text}));
    }
    for call in &reply.calls {
        // A call that was cut off arrives looking whole, with no arguments.
        let broken = if reply.stop == Stop::CutOff { json!({}) } else { json!(call.arguments) };
        let input = serde_json::from_str(&call.arguments).unwrap_or(broken);
        let mut block = json!({"type": "tool_use", "name": call.name, "input": input});
        if !call.id.is_empty() {
            block["id"] = json!(call.id);
        }
        content.push(block);
    }
    let stop_reason = match reply.stop {
        Stop::Natural if reply.calls.is_empty() => Some("end_turn"),
        Stop::Natural => Some("tool_use"),
        Stop::CutOff => Some("max_tokens"),
        Stop::Refusal => Some("refusal"),
        Stop::Labelled(label) => label,
    };
    let mut body = json!({
        "id": format!("msg_{}", request.index),
        "type": "message",
        "role": "assistant",
        "model": request.model(),
        "content": content,
        "stop_reason": stop_reason,
        "stop_sequence": null,
    });
    if reply.stop == Stop::Refusal {
        body["stop_details"] =
            json!({"type": "refusal", "category": "cyber", "explanation": reply.text});
    }
    match &reply.usage {
        Usage::True => {
            body["usage"] = json!({
                "input_tokens": tokens.uncached(),
                "cache_creation_input_tokens": tokens.cache_write,
                "cache_read_input_tokens": (tokens.cache_read > 0).then_some(tokens.cache_read),
                "output_tokens": tokens.output,
                "output_tokens_details": {"thinking_tokens": tokens.output / 2},
            });
        }
        Usage::Claimed(input, output) => {
            body["usage"] = json!({"input_tokens": input, "output_tokens": output});
        }
        Usage::Missing => {}
    }
    body
}

/// `calls` has the arguments as the model wrote them, which need not be JSON.
pub fn stream(body: &Value, calls: &[Call], stream: &mut Stream) {
    let mut begun = body.clone();
    (begun["content"], begun["stop_reason"]) = (json!([]), Value::Null);
    begun["stop_details"] = Value::Null;
    // The last count of output replaces the first, and a count that is null leaves the first.
    let mut last_usage = body["usage"].clone();
    if last_usage["output_tokens_details"].is_object() {
        begun["usage"]["output_tokens"] = json!(1);
        last_usage["input_tokens"] = Value::Null;
    }
    stream.send(json!({"type": "message_start", "message": begun}));
    stream.send(json!({"type": "ping"}));
    stream.send(json!({"type": "event_of_a_later_version", "delta": {"text": "unseen"}}));

    let mut arguments = calls.iter().map(|call| call.arguments.as_str());
    for (index, block) in items(&body["content"]).iter().enumerate() {
        let start = |blanks: &[(&str, Value)]| {
            let mut block = block.clone();
            blanks.iter().for_each(|(field, blank)| block[field] = blank.clone());
            json!({"type": "content_block_start", "index": index, "content_block": block})
        };
        let delta = |kind: &'static str, field: &'static str| {
            move |piece: &str| {
                let delta = json!({"type": kind, field: piece});
                json!({"type": "content_block_delta", "index": index, "delta": delta})
            }
        };
        match block["type"].as_str() {
            Some("text") => {
                stream.send(start(&[("text", json!(""))]));
                stream.send_text(&text_of(&block["text"]), delta("text_delta", "text"));
            }
            Some("thinking") => {
                stream.send(start(&[("thinking", json!("")), ("signature", json!(""))]));
                stream.send_pieces(super::THOUGHT, delta("thinking_delta", "thinking"));
                stream.send(delta("signature_delta", "signature")(&text_of(&block["signature"])));
            }
            Some("tool_use") => {
                let piece = delta("input_json_delta", "partial_json");
                stream.send(start(&[("input", json!({}))]));
                stream.send(piece(""));
                stream.send_pieces(arguments.next().filter(|it| *it != "{}").unwrap_or(""), piece);
            }
            _ => stream.send(start(&[])),
        }
        stream.send(json!({"type": "content_block_stop", "index": index}));
    }
    let ending = json!({"stop_reason": body["stop_reason"], "stop_details": body["stop_details"]});
    stream.send(json!({"type": "message_delta", "delta": ending, "usage": last_usage}));
    stream.send(json!({"type": "message_stop"}));
}

fn is_call(block: &Value) -> bool {
    block["type"] == "tool_use"
}

fn is_blank_text(block: &Value) -> bool {
    block["type"] == "text" && block["text"].as_str().is_none_or(|text| text.trim().is_empty())
}
