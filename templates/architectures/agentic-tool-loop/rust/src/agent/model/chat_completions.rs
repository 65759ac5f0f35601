//! The Chat Completions protocol, which most servers speak.

use serde_json::{Value, json};

use super::dialect::{CAP_FIELDS, Dialect};
use super::protocol::{Piece, Protocol, append, items_of, list_in, str_of};
use super::protocol::{openai_usage, parse_arguments, restore_arguments};
use super::types::{Request, Response};
use crate::agent::messages::{Call, Message, Reply, Stop};
use crate::agent::prompts;
use crate::agent::tools::ToolSpec;

/// The fields of a message that a stream sends in pieces.
const TEXT_FIELDS: [&str; 4] = ["content", "refusal", "reasoning", "reasoning_content"];

pub struct ChatCompletions;

impl Protocol for ChatCompletions {
    fn path(&self) -> &'static str {
        "/chat/completions"
    }

    fn encode(&self, request: &Request, effort: Option<&str>, dialect: Dialect) -> Value {
        let (preamble, messages) = (
            &request.conversation.preamble,
            &request.conversation.messages,
        );
        let mut body = json!({ "model": preamble.model, "stream": true });
        for field in CAP_FIELDS
            .into_iter()
            .filter(|it| dialect.refused_cap != Some(it))
        {
            body[field] = json!(request.allowance);
        }
        if !dialect.refuses_stream_options {
            body["stream_options"] = json!({ "include_usage": true });
        }
        if let Some(effort) = effort {
            body["reasoning_effort"] = json!(effort);
        }
        if !preamble.tools.is_empty() {
            body["tools"] = preamble.tools.iter().map(encode_tool).collect();
        }
        let mut encoded = vec![json!({ "role": "system", "content": preamble.system })];
        for message in messages.iter().flat_map(encode_message) {
            let follows_tool = encoded.last().is_some_and(|last| last["role"] == "tool");
            if dialect.refuses_user_after_tool && follows_tool && message["role"] == "user" {
                encoded.push(json!({ "role": "assistant", "content": prompts::ACKNOWLEDGEMENT }));
            }
            encoded.push(message);
        }
        body["messages"] = encoded.into();
        body
    }

    fn gather(&self, body: &mut Value, event: Value) -> Piece {
        if !event["usage"].is_null() {
            body["usage"] = event["usage"].clone();
        }
        let Some(piece) = event["choices"].get(0) else {
            return Piece::Other;
        };
        if body["choices"].is_null() {
            body["choices"] = json!([{ "message": {} }]);
        }
        let choice = &mut body["choices"][0];
        if !str_of(&piece["finish_reason"]).is_empty() {
            choice["finish_reason"] = piece["finish_reason"].clone();
        }
        extend_message(&mut choice["message"], &piece["delta"]);
        Piece::Text(text_of(&piece["delta"]["content"]))
    }

    fn is_whole(&self, body: &Value) -> bool {
        !body["choices"][0]["finish_reason"].is_null()
    }

    fn decode(&self, body: Value, allowance: u64) -> Option<Response> {
        let choice = &body["choices"][0];
        let message = &choice["message"];
        let raw = message.as_object()?.clone();
        let calls = items_of(&message["tool_calls"]).iter().map(decode_call);
        let calls: Vec<Call> = calls.collect::<Option<_>>()?;

        let usage = openai_usage(&body["usage"], "prompt_tokens", "completion_tokens");
        // Some servers label a truncated call as a finished one.
        let used_all = usage.is_some_and(|usage| usage.output_tokens >= allowance);
        let stop_reason = match (
            str_of(&message["refusal"]),
            str_of(&choice["finish_reason"]),
        ) {
            ("", "" | "eos" | "eos_token") => "stop".to_owned(),
            ("", reason) => reason.to_owned(),
            (refusal, _) => format!("refusal: {refusal}"),
        };
        let reply = Reply {
            text: text_of(&message["content"]),
            stop: match stop_reason.as_str() {
                "stop" | "tool_calls" if used_all && !calls.is_empty() => Stop::CutOff,
                "stop" | "tool_calls" => Stop::Complete,
                "length" => Stop::CutOff,
                "model_length" => Stop::WindowFull,
                _ => Stop::Unusable,
            },
            calls,
            stop_reason,
            raw: raw.into(),
        };
        Some(Response { reply, usage })
    }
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
                json!({ "role": "tool", "tool_call_id": result.wire_id, "content": result.labelled() })
            });
            let said = json!({ "role": "user", "content": texts.join("\n\n") });
            results.chain((!texts.is_empty()).then_some(said)).collect()
        }
        Message::Assistant(reply) => vec![encode_reply(reply)],
    }
}

fn encode_reply(reply: &Reply) -> Value {
    let plain = || {
        [("content".to_owned(), json!(reply.text))]
            .into_iter()
            .collect()
    };
    let mut message = reply.raw.as_object().cloned().unwrap_or_else(plain);
    message.insert("role".to_owned(), json!("assistant"));
    // An empty list is refused on the way back.
    let sent = message.shift_remove("tool_calls").unwrap_or_default();
    if !reply.calls.is_empty() {
        let calls = (0..).zip(&reply.calls).map(|(index, call): (usize, _)| {
            let mut raw = sent[index].as_object().cloned().unwrap_or_default();
            raw.shift_remove("index");
            let mut raw = Value::Object(raw);
            raw["id"] = json!(call.wire_id);
            raw["type"] = json!("function");
            raw["function"]["name"] = json!(call.name);
            restore_arguments(&mut raw["function"]["arguments"], &call.arguments);
            raw
        });
        message.insert("tool_calls".to_owned(), calls.collect());
    }
    message.into()
}

/// Fields that we do not know are kept too, as they may carry the signature of the thinking.
fn extend_message(message: &mut Value, delta: &Value) {
    for (name, value) in delta.as_object().into_iter().flatten() {
        let place = &mut message[name];
        match value {
            Value::Null => {}
            _ if TEXT_FIELDS.contains(&name.as_str()) => append(place, &text_of(value)),
            Value::Array(pieces) if name == "tool_calls" => {
                pieces
                    .iter()
                    .for_each(|piece| extend_calls(list_in(place), piece));
            }
            Value::Array(items) => list_in(place).extend_from_slice(items),
            _ => *place = value.clone(),
        }
    }
}

fn extend_calls(calls: &mut Vec<Value>, piece: &Value) {
    // Some servers give every call the same index, or none, so a new id also begins a new call.
    let id = str_of(&piece["id"]);
    let is_same =
        |call: &Value| call["index"] == piece["index"] && (id.is_empty() || call["id"] == id);
    let position = calls.iter().rposition(is_same).unwrap_or_else(|| {
        calls.push(json!({ "function": { "arguments": "" } }));
        calls.len() - 1
    });
    let call = &mut calls[position];
    let is_told = |value: &Value| !value.is_null() && *value != "";
    for (name, value) in piece.as_object().into_iter().flatten() {
        if name != "function" && is_told(value) {
            call[name] = value.clone();
        }
    }
    let (function, told) = (&mut call["function"], &piece["function"]);
    if is_told(&told["name"]) {
        function["name"] = told["name"].clone();
    }
    match &told["arguments"] {
        Value::Null => {}
        Value::String(text) => append(&mut function["arguments"], text),
        already_parsed => function["arguments"] = already_parsed.clone(),
    }
}

/// Content is a text, or a list of parts.
fn text_of(content: &Value) -> String {
    match content {
        Value::Array(parts) => parts.iter().map(|part| str_of(&part["text"])).collect(),
        content => str_of(content).to_owned(),
    }
}

fn decode_call(call: &Value) -> Option<Call> {
    let function = call.get("function").filter(|it| it.is_object())?;
    let (id, name) = (str_of(&call["id"]), str_of(&function["name"]));
    Some(Call::new(id, name, parse_arguments(&function["arguments"])))
}
