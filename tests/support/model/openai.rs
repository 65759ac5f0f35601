//! The Chat Completions protocol.

use serde_json::{Value, json};

use super::provider::UNCAPPED_OUTPUT;
use super::reply::{Completion, Stop};
use super::stream::Stream;
use super::{
    Call, Message, Profile, Reply, Request, Tokens, ToolResult, Usage, items, require, string_at,
    text_of,
};

pub fn read(request: &mut Request) -> Result<(), String> {
    let body = request.body.clone();
    request.allowance = match (body.get("max_tokens"), body.get("max_completion_tokens")) {
        (None, None) => return Err("an output cap is needed".to_owned()),
        (Some(older), Some(newer)) if older != newer => return Err("the caps differ".to_owned()),
        (None, Some(_)) if request.profile.ignores_the_newer_cap() => UNCAPPED_OUTPUT,
        (Some(cap), _) | (_, Some(cap)) => cap.as_u64().unwrap_or(0),
    };
    let has_options = body.get("stream_options").is_some();
    require(!has_options || body["stream"] == true, "`stream_options` needs `stream`")?;
    require(body["tools"] != json!([]), "`tools` must not be empty")?;
    let choice = body.get("tool_choice");
    require(choice.is_none_or(|choice| choice == "auto"), "no tool may be forced")?;

    for tool in items(&body["tools"]) {
        require(tool["type"] == "function", "a tool's type must be `function`")?;
        let function = &tool["function"];
        request.tools.push((string_at(function, "name")?, function["parameters"].clone()));
    }
    for message in items(&body["messages"]) {
        let text = text_of(&message["content"]);
        let role = message["role"].as_str().unwrap_or_default();
        require(role == "assistant" || !message["content"].is_null(), "`content` is required")?;
        match role {
            "system" | "developer" => request.system += &text,
            "user" => request.push_user(Vec::new(), &text)?,
            "tool" => {
                let id = string_at(message, "tool_call_id")?;
                request.push_user(vec![ToolResult { id, text, is_error: None }], "")?;
            }
            // Mistral wants one between results and a notice, so the client has to make it up.
            "assistant" if request.profile == Profile::Mistral && is_filler(request, message) => {}
            "assistant" => request.messages.push(read_assistant(message)?),
            _ => return Err(format!("unknown role `{role}`")),
        }
    }
    Ok(())
}

fn is_filler(request: &Request, message: &Value) -> bool {
    let is_only_text = message["reasoning_content"].is_null() && message["tool_calls"].is_null();
    is_only_text && !text_of(&message["content"]).is_empty() && !request.results().is_empty()
}

fn read_assistant(message: &Value) -> Result<Message, String> {
    require(message["tool_calls"] != json!([]), "`tool_calls` must not be empty")?;
    let read_call = |call: &Value| {
        require(call["type"] == "function", "a call's type must be `function`")?;
        Ok(Call {
            id: string_at(call, "id")?,
            name: string_at(&call["function"], "name")?,
            arguments: string_at(&call["function"], "arguments")?,
        })
    };
    let calls: Vec<Call> =
        items(&message["tool_calls"]).iter().map(read_call).collect::<Result<_, String>>()?;
    let has_text = !text_of(&message["content"]).trim().is_empty();
    require(has_text || !calls.is_empty(), "an assistant message needs content or calls")?;
    Ok(Message::Assistant {
        seal: message["reasoning_content"].as_str().and_then(|seal| seal.parse().ok()),
        calls,
        wire: message.clone(),
    })
}

pub fn came_back_untouched(completion: &Completion, wire: &Value) -> bool {
    let sent = completion.body["choices"][0]["message"].as_object();
    let mut fields = sent.into_iter().flatten();
    fields.all(|(name, value)| {
        wire[name] == *value || (name == "tool_calls" && !completion.calls_are_sound)
    })
}

/// `visible` is the part of the output that is not reasoning.
pub fn write(reply: &Reply, request: &Request, tokens: Tokens, visible: u64) -> Value {
    let text = (!reply.text.is_empty()).then_some(&reply.text);
    let (content, refusal) = if reply.stop == Stop::Refusal { (None, text) } else { (text, None) };
    let mut message = json!({
        "role": "assistant",
        "content": content,
        "refusal": refusal,
        "reasoning_content": request.index.to_string(),
    });
    if !reply.calls.is_empty() {
        message["tool_calls"] = reply.calls.iter().map(write_call).collect();
    }
    let finish_reason = match reply.stop {
        Stop::Natural if !reply.calls.is_empty() => Some("tool_calls"),
        Stop::Natural | Stop::Refusal => Some("stop"),
        Stop::CutOff => Some("length"),
        Stop::Labelled(label) => label,
    };
    let mut body = json!({
        "id": format!("chatcmpl-{}", request.index),
        "object": "chat.completion",
        "created": 1_800_000_000,
        "model": request.model(),
        "choices": [{"index": 0, "message": message, "finish_reason": finish_reason}],
    });
    match &reply.usage {
        Usage::True => {
            let visible = visible.min(tokens.output);
            let is_apart = request.profile.counts_reasoning_apart();
            body["usage"] = json!({
                "prompt_tokens": tokens.input,
                "prompt_tokens_details":
                    {"cached_tokens": tokens.cache_read, "cache_write_tokens": tokens.cache_write},
                "completion_tokens": if is_apart { visible } else { tokens.output },
                "total_tokens": tokens.total(),
            });
            if request.profile != Profile::Gemini {
                let details = json!({"reasoning_tokens": tokens.output - visible});
                body["usage"]["completion_tokens_details"] = details;
            }
        }
        Usage::Claimed(input, output) => {
            body["usage"] = json!({"prompt_tokens": input, "completion_tokens": output});
        }
        Usage::Missing => {}
    }
    body
}

pub fn stream(body: &Value, request: &Request, stream: &mut Stream) {
    let (profile, choice, usage) = (request.profile, &body["choices"][0], &body["usage"]);
    let message = &choice["message"];
    let so_far = (profile == Profile::Gemini && usage["total_tokens"].is_u64()).then(|| {
        let input = &usage["prompt_tokens"];
        json!({"prompt_tokens": input, "completion_tokens": 0, "total_tokens": input})
    });
    let chunk = |delta: Value| {
        json!({
            "id": body["id"],
            "object": "chat.completion.chunk",
            "model": body["model"],
            "choices": [{"index": 0, "delta": delta, "finish_reason": null}],
            "usage": so_far,
        })
    };
    stream.send_line(": keep-alive");
    let blank = message["content"].as_str().map(|_| "");
    stream.send(chunk(json!({"role": "assistant", "content": blank, "refusal": null})));
    for field in ["reasoning_content", "refusal"] {
        stream.send_pieces(&text_of(&message[field]), |piece| chunk(json!({field: piece})));
    }
    if let Some(text) = message["content"].as_str() {
        stream.send_text(text, |piece| chunk(json!({"content": piece})));
    }

    // Every call begins before any goes on, so only `index` tells which a piece belongs to.
    let calls = items(&message["tool_calls"]);
    for (index, call) in calls.iter().enumerate() {
        let mut first = call.clone();
        first["index"] = json!(index);
        if !profile.sends_whole_calls() {
            first["function"]["arguments"] = json!("");
        }
        stream.send(chunk(json!({"tool_calls": [first]})));
    }
    for (index, call) in calls.iter().enumerate().filter(|_| !profile.sends_whole_calls()) {
        stream.send_pieces(&text_of(&call["function"]["arguments"]), |piece| {
            chunk(json!({"tool_calls": [{"index": index, "function": {"arguments": piece}}]}))
        });
    }

    let mut last = chunk(json!({}));
    last["choices"][0]["finish_reason"] = choice["finish_reason"].clone();
    if [Profile::Mistral, Profile::Gemini].contains(&profile) {
        last["usage"] = usage.clone();
    } else if request.body["stream_options"]["include_usage"] == true {
        stream.send(last);
        last = json!({"id": body["id"], "choices": [], "usage": usage});
    }
    stream.send(last);
    stream.send_line("data: [DONE]");
}

fn write_call(call: &Call) -> Value {
    let function = json!({"name": call.name, "arguments": call.arguments});
    let mut wire = json!({"type": "function", "function": function});
    if !call.id.is_empty() {
        wire["id"] = json!(call.id);
    }
    wire
}
