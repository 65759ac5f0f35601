//! The Chat Completions protocol of OpenAI, which most other servers speak too.

use serde_json::json;
use serde_json::value::Value;

use super::conversation::{Conversation, Message, Reply, Stop};
use super::str_of;
use crate::agent::ledger::Usage;
use crate::agent::tools::{ToolCall, ToolSpec};

pub const PATH: &str = "/chat/completions";

/// Where a model departs from the protocol, as learnt from its refusals.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Dialect {
    /// Knows `max_tokens`, but not `max_completion_tokens`.
    old_output_cap: bool,
    /// Takes function tools only with reasoning off.
    reasoning_off: bool,
}

impl Dialect {
    /// Learns from a refused request. Only a field not yet changed can be, so retries end.
    pub fn learn(&mut self, status: u16, error: &str) {
        let names = |field| error.contains(field);
        self.old_output_cap |= matches!(status, 400 | 422) && names("max_completion_tokens");
        self.reasoning_off |= status == 400 && names("reasoning_effort");
    }
}

pub fn encode(conversation: &Conversation, model: &str, allowance: u64, dialect: Dialect) -> Value {
    let mut request = json!({ "model": model });
    if dialect.old_output_cap {
        request["max_tokens"] = json!(allowance);
    } else {
        request["max_completion_tokens"] = json!(allowance);
    }
    if dialect.reasoning_off {
        request["reasoning_effort"] = json!("none");
    }
    if !conversation.tools.is_empty() {
        request["tools"] = conversation.tools.iter().map(encode_tool).collect();
    }
    let system = json!({ "role": "system", "content": conversation.system });
    let messages = conversation.messages.iter().flat_map(encode_message);
    request["messages"] = std::iter::once(system).chain(messages).collect();
    request
}

fn encode_tool(tool: &ToolSpec) -> Value {
    let function = json!({
        "name": tool.name,
        "description": tool.description,
        "parameters": tool.input_schema,
    });
    json!({ "type": "function", "function": function })
}

fn encode_message(message: &Message) -> Vec<Value> {
    match message {
        Message::User { results, texts } => {
            let results = results.iter().map(|result| {
                // The protocol has no flag for a failed call.
                let label = if result.is_error { "Error: " } else { "" };
                let content = format!("{label}{}", result.text);
                json!({ "role": "tool", "tool_call_id": result.call_id, "content": content })
            });
            let said = json!({ "role": "user", "content": texts.join("\n\n") });
            results.chain((!texts.is_empty()).then_some(said)).collect()
        }
        Message::Assistant(reply) => {
            let mut message = reply.raw.clone();
            message["role"] = json!("assistant");
            let calls = message.get_mut("tool_calls").and_then(Value::as_array_mut);
            for (raw, call) in calls.into_iter().flatten().zip(&reply.calls) {
                raw["id"] = json!(call.id);
                raw["type"] = json!("function");
                raw["function"]["name"] = json!(call.name);
                let arguments = &mut raw["function"]["arguments"];
                if serde_json::from_str(str_of(arguments)).ok().as_ref() != Some(&call.arguments) {
                    *arguments = json!(call.arguments.to_string());
                }
            }
            vec![message]
        }
    }
}

pub fn decode(body: &Value, allowance: u64) -> Option<Reply> {
    let choice = &body["choices"][0];
    let message = &choice["message"];
    let mut raw = message.as_object()?.clone();
    let calls = message["tool_calls"].as_array().into_iter().flatten();
    let calls: Vec<ToolCall> = calls.map(decode_call).collect::<Option<_>>()?;
    if calls.is_empty() {
        // An empty list is refused on the way back.
        raw.shift_remove("tool_calls");
    }

    let usage = decode_usage(&body["usage"]);
    // Some servers label a truncated call as a finished one.
    let used_all = usage.is_some_and(|usage| usage.output_tokens >= allowance);
    let (stop_reason, text) = match str_of(&message["refusal"]) {
        "" => (str_of(&choice["finish_reason"]), content(message)),
        refusal => ("refusal", refusal.to_owned()),
    };
    let stop = match stop_reason {
        "stop" | "tool_calls" if used_all && !calls.is_empty() => Stop::CutOff,
        "stop" | "tool_calls" => Stop::Complete,
        "length" => Stop::CutOff,
        _ => Stop::Unusable,
    };
    Some(Reply {
        text,
        calls,
        stop,
        stop_reason: stop_reason.to_owned(),
        usage,
        raw: raw.into(),
    })
}

fn content(message: &Value) -> String {
    match &message["content"] {
        Value::Array(parts) => parts.iter().map(|part| str_of(&part["text"])).collect(),
        content => str_of(content).to_owned(),
    }
}

fn decode_call(call: &Value) -> Option<ToolCall> {
    let function = call.get("function").filter(|it| it.is_object())?;
    let arguments = match &function["arguments"] {
        Value::String(text) if text.trim().is_empty() => json!({}),
        Value::String(text) => serde_json::from_str(text).unwrap_or_default(),
        already_parsed => already_parsed.clone(),
    };
    let (id, name) = (str_of(&call["id"]), str_of(&function["name"]));
    Some(ToolCall::new(id, name, arguments))
}

fn decode_usage(usage: &Value) -> Option<Usage> {
    Some(Usage {
        input_tokens: usage["prompt_tokens"].as_u64()?,
        output_tokens: usage["completion_tokens"].as_u64()?,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn calling(arguments: &str) -> Value {
        let call = json!({ "id": "1", "function": { "name": "look", "arguments": arguments } });
        json!({
            "choices": [{ "message": { "tool_calls": [call] }, "finish_reason": "tool_calls" }],
            "usage": { "prompt_tokens": 10, "completion_tokens": 50 },
        })
    }

    #[test]
    fn broken_arguments_are_not_sent_back() {
        let reply = decode(&calling(r#"{"path": "a"#), 100).unwrap();
        assert!(reply.calls[0].fault.is_some());
        let sent_back = &encode_message(&Message::Assistant(reply))[0];
        assert_eq!(sent_back["tool_calls"][0]["function"]["arguments"], "{}");
    }

    #[test]
    fn a_call_that_used_its_whole_allowance_is_cut_off() {
        assert_eq!(decode(&calling("{}"), 51).unwrap().stop, Stop::Complete);
        assert_eq!(decode(&calling("{}"), 50).unwrap().stop, Stop::CutOff);
    }
}
