//! The Anthropic Messages protocol.

use serde::Deserialize;
use serde_json::json;
use serde_json::value::Value;

use super::conversation::{Conversation, Message, Reply, Stop};
use super::str_of;
use crate::agent::ledger::Usage;
use crate::agent::tools::ToolCall;

pub const PATH: &str = "/v1/messages";
pub const VERSION: &str = "2026-10-21";

pub fn encode(conversation: &Conversation, model: &str, allowance: u64) -> Value {
    // Tools come before the system prompt, so this one mark caches both.
    let system = json!({
        "type": "text",
        "text": conversation.system,
        "cache_control": { "type": "ephemeral" },
    });
    let mut request = json!({ "model": model, "max_tokens": allowance, "system": [system] });
    if !conversation.tools.is_empty() {
        request["tools"] = json!(conversation.tools);
    }
    request["messages"] = conversation.messages.iter().map(encode_message).collect();
    request
}

fn encode_message(message: &Message) -> Value {
    match message {
        Message::User { results, texts } => {
            let results = results.iter().map(|result| {
                json!({
                    "type": "tool_result",
                    "tool_use_id": result.call_id,
                    "content": result.text,
                    "is_error": result.is_error,
                })
            });
            let block = |text| json!({ "type": "text", "text": text });
            let content: Value = results.chain(texts.iter().map(block)).collect();
            json!({ "role": "user", "content": content })
        }
        Message::Assistant(reply) => {
            let mut content = reply.raw.clone();
            let blocks = content.as_array_mut().into_iter().flatten();
            let calls = blocks.filter(|block| block["type"] == "tool_use");
            for (block, call) in calls.zip(&reply.calls) {
                block["id"] = json!(call.id);
                block["name"] = json!(call.name);
                block["input"] = call.arguments.clone();
            }
            json!({ "role": "assistant", "content": content })
        }
    }
}

pub fn decode(body: &Value) -> Option<Reply> {
    let mut blocks = body["content"].as_array()?.clone();
    let of_type = |kind: &'static str| blocks.iter().filter(move |block| block["type"] == kind);
    let text = of_type("text").map(|block| str_of(&block["text"]));
    let text: String = text.collect();
    let calls = of_type("tool_use").map(|block| {
        let (id, name) = (str_of(&block["id"]), str_of(&block["name"]));
        ToolCall::new(id, name, block["input"].clone())
    });
    let calls = calls.collect();
    // The API sends blank text blocks, yet refuses to take them back.
    blocks.retain(|block| block["type"] != "text" || !str_of(&block["text"]).trim().is_empty());

    let stop_reason = str_of(&body["stop_reason"]);
    let stop = match stop_reason {
        "end_turn" | "tool_use" | "stop_sequence" => Stop::Complete,
        "pause_turn" => Stop::Paused,
        "max_tokens" => Stop::CutOff,
        // A refusal, a full context window, a failed schema, or a reason newer than this code.
        _ => Stop::Unusable,
    };
    Some(Reply {
        text,
        calls,
        stop,
        stop_reason: stop_reason.to_owned(),
        usage: decode_usage(&body["usage"]),
        raw: blocks.into(),
    })
}

fn decode_usage(usage: &Value) -> Option<Usage> {
    #[derive(Deserialize)]
    struct Reported {
        input_tokens: u64,
        cache_creation_input_tokens: Option<u64>,
        cache_read_input_tokens: Option<u64>,
        output_tokens: u64,
    }

    let reported = Reported::deserialize(usage).ok()?;
    let written = reported.cache_creation_input_tokens.unwrap_or(0);
    let cached = written.saturating_add(reported.cache_read_input_tokens.unwrap_or(0));
    Some(Usage {
        input_tokens: reported.input_tokens.saturating_add(cached),
        output_tokens: reported.output_tokens,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thinking_goes_back_untouched_and_cache_tokens_count() {
        let thinking = json!({ "type": "thinking", "thinking": "", "signature": "abc" });
        let call = json!({ "type": "tool_use", "id": "1", "name": "look", "input": {} });
        let body = json!({
            "content": [thinking, { "type": "text", "text": "" }, call],
            "stop_reason": "tool_use",
            "usage": { "input_tokens": 1, "cache_read_input_tokens": 20, "output_tokens": 3 },
        });
        let reply = decode(&body).unwrap();
        assert_eq!(reply.usage.unwrap().input_tokens, 21);
        let sent_back = encode_message(&Message::Assistant(reply));
        assert_eq!(sent_back["content"], json!([thinking, call]));
    }

    #[test]
    fn an_unknown_stop_reason_is_not_an_answer() {
        let reply = decode(&json!({ "content": [], "stop_reason": "new" })).unwrap();
        assert_eq!((reply.stop, reply.usage), (Stop::Unusable, None));
    }
}
