//! Who the server plays: its tokenizer, its prices, its window and its habits.

use serde_json::{Value, json};

use super::reply::Stop;
use super::{Prices, Protocol, Reply, Request, items};

/// What a server generates when nothing that it understands caps the output.
pub(super) const UNCAPPED_OUTPUT: u64 = 30_000;

#[derive(Clone, Default)]
pub struct Provider {
    pub bytes_per_token: u64,
    /// Prices by model, in the format of `models.json`.
    pub models: Value,
    pub window: Option<u64>,
    pub profile: Profile,
    /// Whether a reply may come back without its reasoning, as it must once the prompt has changed.
    pub takes_bare_replies: bool,
}

/// The habits of the servers that speak Chat Completions, each in its own way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Profile {
    /// Has none of them.
    #[default]
    Plain,
    /// Refuses `max_tokens`.
    OpenAi,
    /// Refuses two caps at once, counts reasoning only in the total, and repeats running totals.
    Gemini,
    /// Counts reasoning only in the total, and nothing caps it.
    XAi,
    /// Ignores `max_completion_tokens`, and sends each call in one piece.
    Ollama,
    /// Ignores `max_completion_tokens`.
    DeepSeek,
    /// Refuses fields that it does not know, and a user's message straight after results.
    Mistral,
    /// Sends its errors with status 200.
    OpenRouter,
    /// Answers 400 when the model's call is malformed.
    Groq,
    /// Ends a whole reply with `eos`.
    Together,
}

impl Provider {
    pub fn prices(&self, model: &str) -> Option<Prices<'_>> {
        self.models.get(model).map(Prices)
    }

    /// What the provider answers before any model sees the request.
    pub(super) fn refusal(&self, request: &Request, input: u64) -> Option<Reply> {
        let habit = self.profile.refusal(request);
        habit.or_else(|| too_long(request, input, self.window?))
    }
}

fn too_long(request: &Request, input: u64, window: u64) -> Option<Reply> {
    let (needed, message) = match request.protocol {
        Protocol::Anthropic => {
            (input, format!("prompt is too long: {input} tokens > {window} maximum"))
        }
        Protocol::OpenAi => (
            input + request.allowance,
            format!("This model's maximum context length is {window} tokens."),
        ),
        Protocol::Responses => {
            (input, "Your input exceeds the context window of this model.".to_owned())
        }
    };
    (needed > window).then(|| Reply::error(400, message))
}

impl Profile {
    pub(super) fn ignores_the_newer_cap(self) -> bool {
        matches!(self, Self::Ollama | Self::DeepSeek)
    }

    pub(super) fn counts_reasoning_apart(self) -> bool {
        matches!(self, Self::Gemini | Self::XAi)
    }

    pub(super) fn sends_whole_calls(self) -> bool {
        matches!(self, Self::Gemini | Self::Ollama | Self::Mistral | Self::Groq)
    }

    fn refusal(self, request: &Request) -> Option<Reply> {
        let has = |field: &&str| request.body.get(field).is_some();
        match self {
            Self::OpenAi if has(&"max_tokens") => {
                let message = "Unsupported parameter: 'max_tokens' is not supported with this \
                               model. Use 'max_completion_tokens' instead.";
                let error = json!({
                    "message": message,
                    "type": "invalid_request_error",
                    "param": "max_tokens",
                    "code": "unsupported_parameter",
                });
                Some(Reply::error_body(400, json!({"error": error})))
            }
            Self::Gemini if has(&"max_tokens") && has(&"max_completion_tokens") => {
                let message = "max_tokens and max_completion_tokens cannot both be set";
                let error = json!({"code": 400, "message": message, "status": "INVALID_ARGUMENT"});
                Some(Reply::error_body(400, json!([{"error": error}])))
            }
            Self::Mistral => {
                let unknown = ["max_completion_tokens", "stream_options"].into_iter().filter(has);
                mistral_refusal(request, unknown.collect())
            }
            _ => None,
        }
    }

    /// The script's reply, as this provider would put it.
    pub(super) fn deliver(self, mut reply: Reply) -> Reply {
        match (self, &reply.error) {
            (Self::OpenRouter, Some((status, body))) => {
                let error = json!({"code": status, "message": body["error"]["message"]});
                reply.error = Some((200, json!({"error": error})));
            }
            (Self::Groq, None) if !reply.calls.iter().all(|call| call.has_an_object()) => {
                let error = json!({
                    "message": "Failed to call a function. Please adjust your prompt.",
                    "type": "invalid_request_error",
                    "code": "tool_use_failed",
                    "failed_generation": reply.calls[0].arguments,
                });
                reply = Reply::error_body(400, json!({"error": error}));
            }
            (Self::Together, None) if reply.stop == Stop::Natural => {
                reply.stop = Stop::Labelled(Some("eos"));
            }
            _ => {}
        }
        reply
    }
}

fn mistral_refusal(request: &Request, unknown_fields: Vec<&str>) -> Option<Reply> {
    let refuse = |status, message: Value| {
        let body = json!({"object": "error", "message": message, "type": "invalid_request_error"});
        Some(Reply::error_body(status, body))
    };
    if !unknown_fields.is_empty() {
        let detail = |field| {
            let message = "Extra inputs are not permitted";
            json!({"type": "extra_forbidden", "loc": ["body", field], "msg": message})
        };
        return refuse(422, json!({"detail": Vec::from_iter(unknown_fields.iter().map(detail))}));
    }
    let mut pairs = items(&request.body["messages"]).windows(2);
    if pairs.any(|pair| pair[0]["role"] == "tool" && pair[1]["role"] == "user") {
        return refuse(400, json!("Unexpected role 'user' after role 'tool'"));
    }
    None
}
