//! One attempt over HTTP: what it cost if it failed, and whether to try again.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use anyhow::Context;
use reqwest::header::HeaderMap;
use reqwest::{Client, Response, Url};
use serde_json::Value;

use super::chat_completions::{self, Dialect};
use super::client::{client_for, web_address};
use super::{Conversation, Model, ModelError, Reply, Retry, Sending};
use crate::agent::config::{self, Config, Provider};
use crate::agent::text;

/// How much of a server's error is passed on.
const ERROR_CHARS: usize = 500;

/// The configured server, in either protocol.
pub struct HttpModel {
    client: Client,
    url: Url,
    provider: Provider,
    accounts: HashMap<String, Account>,
    /// By model id.
    dialects: Mutex<HashMap<String, Dialect>>,
}

/// What a role uses.
struct Account {
    model: String,
    key: Option<String>,
}

impl HttpModel {
    /// Checks the settings of all `roles` now, so that a run cannot fail on one halfway.
    pub fn new(config: &Config, roles: &[String]) -> anyhow::Result<Self> {
        let mut accounts = HashMap::new();
        for role in roles {
            let model = config.model(role)?;
            let key = config.api_key(role)?.map(str::to_owned);
            accounts.insert(role.clone(), Account { model, key });
        }
        let (base, variable) = config.base_url();
        let path = match config.provider {
            Provider::Anthropic => super::anthropic::PATH,
            Provider::OpenAi => chat_completions::PATH,
        };
        let url = web_address(&format!("{base}{path}"));
        let url = url.with_context(|| format!("{variable} must be an http or https URL"))?;
        Ok(Self {
            client: client_for(&url).timeout(config.request_timeout).build()?,
            url,
            provider: config.provider,
            accounts,
            dialects: Mutex::default(),
        })
    }

    fn dialects(&self) -> MutexGuard<'_, HashMap<String, Dialect>> {
        self.dialects.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The body of a request, and the dialect that it is in.
    fn encode(&self, conversation: &Conversation, model: &str, allowance: u64) -> (Value, Dialect) {
        let dialect = self.dialects().get(model).copied().unwrap_or_default();
        let body = match self.provider {
            Provider::Anthropic => super::anthropic::encode(conversation, model, allowance),
            Provider::OpenAi => chat_completions::encode(conversation, model, allowance, dialect),
        };
        (body, dialect)
    }

    async fn attempt(
        &self,
        conversation: &Conversation,
        allowance: u64,
    ) -> Result<Reply, ModelError> {
        let role = &conversation.role;
        let account = self.accounts.get(role).ok_or_else(|| ModelError {
            message: format!("no model was set up for the role {role}"),
            is_free: true,
            retry: Retry::Never,
        })?;
        let (body, dialect) = self.encode(conversation, &account.model, allowance);
        let mut request = self.client.post(self.url.clone());
        if self.provider == Provider::Anthropic {
            request = request.header("anthropic-version", super::anthropic::VERSION);
        }
        if let Some(key) = &account.key {
            request = request.bearer_auth(key);
        }
        let request = request.header("content-type", "application/json");
        let response = request.body(body.to_string()).send().await?;
        if !response.status().is_success() {
            return Err(self.refusal(response, &account.model, dialect).await);
        }

        let body = serde_json::from_slice(&read_body(response).await?).ok();
        let reply = body.and_then(|body| match self.provider {
            Provider::Anthropic => super::anthropic::decode(&body),
            Provider::OpenAi => chat_completions::decode(&body, allowance),
        });
        let mut reply = reply.ok_or_else(unreadable)?;
        // No request is free, so a zero here means that the server does not count.
        reply.usage = reply.usage.filter(|usage| usage.input_tokens > 0);
        reply.stop_reason = self.scrub(&reply.stop_reason);
        Ok(reply)
    }

    async fn refusal(&self, response: Response, model: &str, sent_in: Dialect) -> ModelError {
        let status = response.status().as_u16();
        let mut retry = retry_advice(status, response.headers());
        let body = read_body(response).await.unwrap_or_default();
        let body = String::from_utf8_lossy(&body);
        let mut better = sent_in;
        better.learn(status, &body);
        if self.provider == Provider::OpenAi && better != sent_in {
            let mut dialects = self.dialects();
            let known = dialects.entry(model.to_owned()).or_default();
            known.learn(status, &body);
            retry = Retry::Reworded;
        }
        let json: Value = serde_json::from_str(&body).unwrap_or_default();
        let detail = json["error"]["message"].as_str().unwrap_or(body.trim());
        ModelError {
            message: format!("the model server answered {status}: {detail}"),
            is_free: matches!(status, ..500 | 503 | 529),
            retry,
        }
    }

    /// Servers echo keys. They go before the cut, which could leave half of one.
    fn scrub(&self, message: &str) -> String {
        let keys = self.accounts.values().filter_map(|it| it.key.as_deref());
        text::clip(&text::redact(message, keys), ERROR_CHARS)
    }
}

impl Model for HttpModel {
    fn send<'a>(&'a self, conversation: &'a Conversation, allowance: u64) -> Sending<'a> {
        Box::pin(async move {
            let result = self.attempt(conversation, allowance).await;
            result.map_err(|error| ModelError {
                message: self.scrub(&error.message),
                ..error
            })
        })
    }

    fn request_bytes(&self, conversation: &Conversation) -> u64 {
        let account = self.accounts.get(&conversation.role);
        let model = account.map_or("", |account| &account.model);
        // The allowance is not known yet, so count the longest there can be.
        text::json_bytes(&self.encode(conversation, model, u32::MAX.into()).0)
    }
}

impl From<reqwest::Error> for ModelError {
    fn from(error: reqwest::Error) -> Self {
        let is_free = error.is_connect();
        let what = match (is_free, error.is_timeout()) {
            (true, _) => "no connection to the model server",
            (false, true) => "the request to the model timed out",
            (false, false) => "the connection to the model server was cut",
        };
        // A URL can hold a password.
        let error = anyhow::Error::new(error.without_url());
        Self {
            message: format!("{what}: {}", error.root_cause()),
            is_free,
            retry: Retry::Backoff,
        }
    }
}

fn unreadable() -> ModelError {
    ModelError {
        message: "the model server's reply is unreadable".to_owned(),
        is_free: false,
        retry: Retry::Backoff,
    }
}

async fn read_body(mut response: Response) -> Result<Vec<u8>, ModelError> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        body.extend_from_slice(&chunk);
        if body.len() > config::MAX_RESPONSE_BYTES {
            return Err(unreadable());
        }
    }
    Ok(body)
}

fn retry_advice(status: u16, headers: &HeaderMap) -> Retry {
    let header = |name: &str| headers.get(name)?.to_str().ok();
    let by_status = matches!(status, 408 | 409 | 429 | 500..);
    let by_header = header("x-should-retry").and_then(|value| value.parse().ok());
    if !by_header.unwrap_or(by_status) {
        return Retry::Never;
    }
    let number = |name: &str, per_second: f64| {
        let value: f64 = header(name)?.parse().ok()?;
        Duration::try_from_secs_f64(value / per_second).ok()
    };
    let date = || {
        let date = httpdate::parse_http_date(header("retry-after")?).ok()?;
        Some(date.duration_since(SystemTime::now()).unwrap_or_default())
    };
    let wait = number("retry-after-ms", 1000.0).or_else(|| number("retry-after", 1.0));
    wait.or_else(date).map_or(Retry::Backoff, Retry::After)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn headers_decide_whether_and_when_to_retry() {
        let after = |millis| Retry::After(Duration::from_millis(millis));
        for (status, header, value, expected) in [
            (400, "retry-after", "1", Retry::Never),
            (400, "x-should-retry", "true", Retry::Backoff),
            (500, "x-should-retry", "false", Retry::Never),
            (429, "retry-after", "2", after(2000)),
            (529, "retry-after-ms", "250", after(250)),
            (
                503,
                "retry-after",
                "Sun, 06 Nov 1994 08:49:37 GMT",
                after(0),
            ),
        ] {
            let mut headers = HeaderMap::new();
            headers.insert(header, value.parse().unwrap());
            assert_eq!(retry_advice(status, &headers), expected);
        }
    }
}
