//! The Chat Completions protocol.

use serde_json::{Value, json};

use super::reply::{Completion, Stop};
use super::{Call, Message, Reply, Request, ToolResult, Usage, items, require, string_at, text_of};

pub fn read(request: &mut Request) -> Result<(), String> {
    let body = request.body.clone();
    let caps = (body.get("max_completion_tokens"), body.get("max_tokens"));
    let ((Some(cap), None) | (None, Some(cap))) = caps else {
        return Err("exactly one of the two output caps is needed".to_owned());
    };
    request.allowance = cap.as_u64().unwrap_or(0);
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
            "assistant" => request.messages.push(read_assistant(message)?),
            _ => return Err(format!("unknown role `{role}`")),
        }
    }
    Ok(())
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

pub fn write(reply: &Reply, request: &Request, input: u64, output: u64) -> Value {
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
        Stop::Natural if !reply.calls.is_empty() => "tool_calls",
        Stop::Natural | Stop::Refusal => "stop",
        Stop::CutOff => "length",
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
            body["usage"] = json!({
                "prompt_tokens": input,
                "prompt_tokens_details": {"cached_tokens": input / 2},
                "completion_tokens": output,
                "completion_tokens_details": {"reasoning_tokens": output / 2},
                "total_tokens": input + output,
            });
        }
        Usage::Claimed(input, output) => {
            body["usage"] = json!({"prompt_tokens": input, "completion_tokens": output});
        }
        Usage::Missing => {}
    }
    body
}

fn write_call(call: &Call) -> Value {
    let function = json!({"name": call.name, "arguments": call.arguments});
    let mut wire = json!({"type": "function", "function": function});
    if !call.id.is_empty() {
        wire["id"] = json!(call.id);
    }
    wire
}
