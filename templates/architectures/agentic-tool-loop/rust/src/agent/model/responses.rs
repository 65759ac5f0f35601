//! OpenAI's Responses protocol, used so that the server keeps nothing.

use serde_json::{Value, json};

use super::dialect::Dialect;
use super::protocol::{Piece, Protocol, items_of, list_in, str_of};
use super::protocol::{openai_usage, parse_arguments, restore_arguments};
use super::types::{Request, Response};
use crate::agent::messages::{Call, Message, Reply, Stop};
use crate::agent::tools::ToolSpec;

pub struct Responses;

impl Protocol for Responses {
    fn path(&self) -> &'static str {
        "/responses"
    }

    fn encode(&self, request: &Request, effort: Option<&str>, _: Dialect) -> Value {
        let (preamble, messages) = (
            &request.conversation.preamble,
            &request.conversation.messages,
        );
        let mut body = json!({
            "model": preamble.model,
            "instructions": preamble.system,
            "max_output_tokens": request.allowance,
            "stream": true,
            "store": false,
            "include": ["reasoning.encrypted_content"],
        });
        if let Some(effort) = effort {
            body["reasoning"] = json!({ "effort": effort });
        }
        if !preamble.tools.is_empty() {
            body["tools"] = preamble.tools.iter().map(encode_tool).collect();
        }
        body["input"] = messages.iter().flat_map(encode_message).collect();
        body
    }

    fn gather(&self, body: &mut Value, mut event: Value) -> Piece {
        match str_of(&event["type"]) {
            "response.output_text.delta" => return Piece::Text(str_of(&event["delta"]).to_owned()),
            "response.output_item.done" => list_in(&mut body["output"]).push(event["item"].take()),
            "response.completed" | "response.incomplete" | "response.failed"
                if event["response"].is_object() =>
            {
                let streamed = body["output"].take();
                *body = event["response"].take();
                // Some servers do not repeat the items at the end.
                if items_of(&body["output"]).is_empty() {
                    body["output"] = items_of(&streamed).into();
                }
                return Piece::Last;
            }
            _ => {}
        }
        Piece::Other
    }

    fn decode(&self, body: Value, allowance: u64) -> Option<Response> {
        let items = body["output"].as_array()?;
        let of_type = |kind: &'static str| items.iter().filter(move |item| item["type"] == kind);
        let parts = || of_type("message").flat_map(|item| items_of(&item["content"]));
        let joined = |field: &str| -> String { parts().map(|part| str_of(&part[field])).collect() };
        let call = |item: &Value| {
            let (id, name) = (str_of(&item["call_id"]), str_of(&item["name"]));
            Call::new(id, name, parse_arguments(&item["arguments"]))
        };
        let stop_reason = match (
            joined("refusal").as_str(),
            str_of(&body["incomplete_details"]["reason"]),
        ) {
            ("", "") => str_of(&body["status"]).to_owned(),
            ("", reason) => reason.to_owned(),
            (refusal, _) => format!("refusal: {refusal}"),
        };
        let usage = openai_usage(&body["usage"], "input_tokens", "output_tokens");
        // llama.cpp calls a reply completed even when the allowance ended it.
        let used_all = usage.is_some_and(|usage| usage.output_tokens >= allowance);
        let reply = Reply {
            text: joined("text"),
            calls: of_type("function_call").map(call).collect(),
            stop: match stop_reason.as_str() {
                "completed" if used_all => Stop::CutOff,
                "completed" => Stop::Complete,
                "max_output_tokens" => Stop::CutOff,
                _ => Stop::Unusable,
            },
            stop_reason,
            raw: items.clone().into(),
        };
        Some(Response { reply, usage })
    }
}

fn encode_tool(tool: &ToolSpec) -> Value {
    json!({
        "type": "function",
        "name": tool.name,
        "description": tool.description,
        "parameters": tool.input_schema,
        // Strict schemas can have no optional field.
        "strict": false,
    })
}

fn encode_message(message: &Message) -> Vec<Value> {
    match message {
        Message::User { results, texts } => {
            let results = results.iter().map(|result| {
                json!({ "type": "function_call_output", "call_id": result.wire_id, "output": result.labelled() })
            });
            let said = json!({ "role": "user", "content": texts.join("\n\n") });
            results.chain((!texts.is_empty()).then_some(said)).collect()
        }
        Message::Assistant(reply) => {
            let mut items = items_of(&reply.raw).to_vec();
            if items.is_empty() {
                let said = json!({ "type": "message", "role": "assistant", "content": reply.text });
                items.extend((!reply.text.trim().is_empty()).then_some(said));
                items.extend(
                    reply
                        .calls
                        .iter()
                        .map(|_| json!({ "type": "function_call" })),
                );
            }
            let calls = items
                .iter_mut()
                .filter(|item| item["type"] == "function_call");
            for (item, call) in calls.zip(&reply.calls) {
                item["call_id"] = json!(call.wire_id);
                item["name"] = json!(call.name);
                restore_arguments(&mut item["arguments"], &call.arguments);
            }
            items
        }
    }
}
