//! OpenAI's Responses protocol, used without state.

use serde_json::{Value, json};

use super::reply::{Completion, Stop};
use super::stream::Stream;
use super::{
    Call, Message, Reply, Request, Tokens, ToolResult, Usage, items, require, string_at, text_of,
};

pub fn read(request: &mut Request) -> Result<(), String> {
    let body = request.body.clone();
    require(body["store"] == false, "without `store: false` the provider keeps the data")?;
    for field in ["messages", "max_tokens", "reasoning_effort", "previous_response_id"] {
        require(body.get(field).is_none(), &format!("unknown parameter `{field}`"))?;
    }
    let choice = body.get("tool_choice");
    require(choice.is_none_or(|choice| choice == "auto"), "no tool may be forced")?;
    request.allowance = body["max_output_tokens"].as_u64().unwrap_or(0);
    require(request.allowance >= 16, "the output cap must be at least 16")?;

    request.system = text_of(&body["instructions"]);
    for tool in items(&body["tools"]) {
        require(tool["type"] == "function", "a tool's type must be `function`")?;
        require(tool["strict"] == false, "a schema with optional fields needs `strict: false`")?;
        request.tools.push((string_at(tool, "name")?, tool["parameters"].clone()));
    }
    let same_reply = |a: &Value, b: &Value| is_output(a) && is_output(b) && !is_reasoning(b);
    for group in items(&body["input"]).chunk_by(same_reply) {
        let item = &group[0];
        if is_output(item) {
            request.messages.push(read_reply(group)?);
        } else if item["type"] == "function_call_output" {
            let (id, text) = (string_at(item, "call_id")?, string_at(item, "output")?);
            request.push_user(vec![ToolResult { id, text, is_error: None }], "")?;
        } else {
            require(item["role"] == "user", &format!("unknown item {:.200}", item.to_string()))?;
            require(parts_are(item, &["input_text"]), "a user's text is `input_text`")?;
            request.push_user(Vec::new(), &text_of(&item["content"]))?;
        }
    }
    Ok(())
}

fn read_reply(group: &[Value]) -> Result<Message, String> {
    require(!group.iter().all(is_reasoning), "reasoning came without the item that follows it")?;
    let is_typed = |item: &Value| parts_are(item, &["output_text", "refusal"]);
    require(group.iter().all(is_typed), "an assistant's text is `output_text`")?;
    // OpenAI would take it for a message, but llama.cpp does not.
    require(group.iter().all(|item| item["type"].is_string()), "cannot determine an item's type")?;
    let has_lost_reasoning =
        !is_reasoning(&group[0]) && group.iter().any(|it| it["id"].is_string());
    require(!has_lost_reasoning, "an item with an id came without its reasoning")?;
    let read_call = |item: &Value| {
        Ok(Call {
            id: string_at(item, "call_id")?,
            name: string_at(item, "name")?,
            arguments: string_at(item, "arguments")?,
        })
    };
    let calls = group.iter().filter(|item| is_call(item)).map(read_call);
    Ok(Message::Assistant {
        seal: group[0]["encrypted_content"].as_str().and_then(|seal| seal.parse().ok()),
        calls: calls.collect::<Result<_, String>>()?,
        wire: group.into(),
    })
}

pub fn came_back_untouched(completion: &Completion, wire: &Value) -> bool {
    let fixed = |output: &Value| -> Vec<Value> {
        let is_fixed = |item: &&Value| completion.calls_are_sound || !is_call(item);
        items(output).iter().filter(is_fixed).cloned().collect()
    };
    fixed(&completion.body["output"]) == fixed(wire)
}

pub fn write(reply: &Reply, request: &Request, tokens: Tokens) -> Value {
    let unfinished = match reply.stop {
        Stop::CutOff => Some("max_output_tokens"),
        Stop::Labelled(label) => label,
        Stop::Natural | Stop::Refusal => None,
    };
    let status = if unfinished.is_some() { "incomplete" } else { "completed" };
    let index = request.index;
    let mut output = vec![json!({
        "type": "reasoning",
        "id": format!("rs_{index}"),
        "summary": [{"type": "summary_text", "text": super::THOUGHT}],
        "encrypted_content": index.to_string(),
    })];
    if !reply.text.is_empty() {
        let part = match reply.stop {
            Stop::Refusal => json!({"type": "refusal", "refusal": reply.text}),
            _ => json!({"type": "output_text", "text": reply.text, "annotations": []}),
        };
        output.push(json!({
            "type": "message",
            "id": format!("msg_{index}"),
            "role": "assistant",
            "status": status,
            "phase": if reply.calls.is_empty() { "final_answer" } else { "commentary" },
            "content": [part],
        }));
    }
    for (position, call) in reply.calls.iter().enumerate() {
        let mut item = json!({
            "type": "function_call",
            "id": format!("fc_{index}_{position}"),
            "name": call.name,
            "arguments": call.arguments,
            "status": status,
        });
        if !call.id.is_empty() {
            item["call_id"] = json!(call.id);
        }
        output.push(item);
    }
    json!({
        "id": format!("resp_{index}"),
        "object": "response",
        "created_at": 1_800_000_000,
        "model": request.model(),
        "status": status,
        "error": null,
        "incomplete_details": unfinished.map(|reason| json!({"reason": reason})),
        "output": output,
        "usage": write_usage(&reply.usage, tokens),
    })
}

fn write_usage(usage: &Usage, tokens: Tokens) -> Value {
    match usage {
        Usage::True => json!({
            "input_tokens": tokens.input,
            "input_tokens_details":
                {"cached_tokens": tokens.cache_read, "cache_write_tokens": tokens.cache_write},
            "output_tokens": tokens.output,
            "output_tokens_details": {"reasoning_tokens": tokens.output / 2},
            "total_tokens": tokens.total(),
        }),
        Usage::Claimed(input, output) => json!({"input_tokens": input, "output_tokens": output}),
        Usage::Missing => Value::Null,
    }
}

pub fn stream(body: &Value, stream: &mut Stream) {
    let begun = json!({"id": body["id"], "status": "in_progress", "output": [], "usage": null});
    stream.send(json!({"type": "response.created", "response": begun}));
    stream.send(json!({"type": "response.event_of_a_later_version", "delta": "unseen"}));
    for (index, item) in items(&body["output"]).iter().enumerate() {
        let whole = |kind: &str, item: &Value| {
            let kind = format!("response.output_item.{kind}");
            json!({"type": kind, "output_index": index, "item": item})
        };
        let delta = |kind: &'static str| {
            move |piece: &str| {
                let kind = format!("response.{kind}.delta");
                json!({"type": kind, "item_id": item["id"], "output_index": index, "delta": piece})
            }
        };
        let mut added = item.clone();
        let (field, blank) = match item["type"].as_str() {
            Some("reasoning") => ("encrypted_content", json!("partial")),
            Some("message") => ("content", json!([])),
            _ => ("arguments", json!("")),
        };
        added[field] = blank;
        stream.send(whole("added", &added));
        if is_reasoning(item) {
            stream.send_pieces(super::THOUGHT, delta("reasoning_summary_text"));
        } else if is_call(item) {
            stream.send_pieces(&text_of(&item["arguments"]), delta("function_call_arguments"));
        } else if let Some(refusal) = item["content"][0]["refusal"].as_str() {
            stream.send_pieces(refusal, delta("refusal"));
        } else {
            stream.send_text(&text_of(&item["content"]), delta("output_text"));
        }
        stream.send(whole("done", item));
    }
    stream
        .send(json!({"type": format!("response.{}", text_of(&body["status"])), "response": body}));
}

fn parts_are(item: &Value, kinds: &[&str]) -> bool {
    items(&item["content"]).iter().all(|part| kinds.iter().any(|kind| part["type"] == *kind))
}

fn is_output(item: &Value) -> bool {
    is_reasoning(item) || is_call(item) || item["role"] == "assistant"
}

fn is_reasoning(item: &Value) -> bool {
    item["type"] == "reasoning"
}

fn is_call(item: &Value) -> bool {
    item["type"] == "function_call"
}
