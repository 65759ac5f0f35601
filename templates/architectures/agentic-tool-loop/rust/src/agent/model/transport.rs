//! One attempt over HTTP, at the server of the request's role.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::Context;
use reqwest::{Client, Url};

use super::anthropic::Anthropic;
use super::chat_completions::ChatCompletions;
use super::client::{client_for, web_address};
use super::dialect::Dialect;
use super::failure::{refusal, unreadable};
use super::protocol::Protocol;
use super::responses::Responses;
use super::stream::Body;
use super::types::{Model, ModelError, OnText, Request, Response, Retry, Sending};
use crate::agent::config::{Config, variable};
use crate::agent::constants::ERROR_CHARS;
use crate::agent::endpoints::{Api, Endpoint};
use crate::agent::secrets::Secrets;
use crate::agent::text::clip;

pub struct HttpModel {
    /// By role.
    routes: HashMap<String, Route>,
    /// By URL and model.
    dialects: Mutex<HashMap<(Url, String), Dialect>>,
    secrets: Secrets,
}

struct Route {
    endpoint: Endpoint,
    protocol: &'static dyn Protocol,
    url: Url,
    client: Client,
}

impl HttpModel {
    /// Checks every role now, so that a run cannot fail on one halfway.
    pub fn new(config: &Config, endpoints: &[(String, Endpoint)]) -> anyhow::Result<Self> {
        let mut routes: HashMap<String, Route> = HashMap::new();
        let mut secrets = Secrets::of(&config.env);
        for (role, endpoint) in endpoints.iter().cloned() {
            if let Some(variables) = &endpoint.missing_key {
                anyhow::bail!("no API key for {role}: set {variables}, or try --offline");
            }
            // However short it is: servers echo keys in their errors.
            secrets.add(endpoint.key.as_deref().unwrap_or_default());
            let protocol: &dyn Protocol = match endpoint.api {
                Api::Messages => &Anthropic,
                Api::ChatCompletions => &ChatCompletions,
                Api::Responses => &Responses,
            };
            let url = web_address(&format!("{}{}", endpoint.url, protocol.path()));
            let url = url.with_context(|| {
                format!("{} must be an http or https URL", endpoint.url_variable)
            })?;
            let client = match routes.values().find(|it| it.url.scheme() == url.scheme()) {
                Some(route) => route.client.clone(),
                None => client_for(&url)?.timeout(config.request_timeout).build()?,
            };
            routes.insert(
                role,
                Route {
                    endpoint,
                    protocol,
                    url,
                    client,
                },
            );
        }
        Ok(Self {
            routes,
            dialects: Mutex::default(),
            secrets,
        })
    }

    async fn attempt(
        &self,
        request: &Request,
        on_text: OnText<'_>,
    ) -> Result<Response, ModelError> {
        let role = &request.role;
        let unknown = || {
            ModelError::free(
                format!("no model was set up for the role {role}"),
                Retry::Never,
            )
        };
        let route = self.routes.get(role).ok_or_else(unknown)?;
        let Route {
            endpoint, protocol, ..
        } = route;
        let dialect = self
            .dialects()
            .get(&route.dialect_key())
            .copied()
            .unwrap_or_default();
        let body = protocol.encode(request, endpoint.effort.as_deref(), dialect);

        let mut post = route.client.post(route.url.clone());
        for (name, value) in protocol.headers() {
            post = post.header(*name, *value);
        }
        if let Some(key) = &endpoint.key {
            post = post.bearer_auth(key);
        }
        let post = post.header("content-type", "application/json");
        let response = post.body(body.to_string()).send().await?;
        if !response.status().is_success() {
            return Err(self.refused(response, route, dialect).await);
        }

        let body = Body::of(response).json(*protocol, on_text).await?;
        let response = protocol.decode(body, request.allowance);
        let Response { mut reply, usage } = response.ok_or_else(|| unreadable("is unreadable"))?;
        // No request is free and no reply is made of nothing, so such a server does not count.
        let usage =
            usage.filter(|it| it.input_tokens > 0 && (it.output_tokens > 0 || reply.is_empty()));
        reply.stop_reason = self.scrub(&reply.stop_reason);
        Ok(Response { reply, usage })
    }

    async fn refused(
        &self,
        response: reqwest::Response,
        route: &Route,
        sent_in: Dialect,
    ) -> ModelError {
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        let body = Body::of(response).text().await.unwrap_or_default();
        let mut error = refusal(status, &headers, &body);
        let is_about_fields = matches!(status, 400 | 422) && error.retry == Retry::Never;
        if route.endpoint.api != Api::ChatCompletions || !is_about_fields {
            return error;
        }
        let (body, mut better) = (body.to_lowercase(), sent_in);
        better.learn(&body);
        if better != sent_in {
            self.dialects()
                .entry(route.dialect_key())
                .or_default()
                .learn(&body);
            error.retry = Retry::Reworded;
        } else if body.contains("reasoning_effort") {
            let (provider, effort) = (variable("AGENT_PROVIDER"), variable("AGENT_EFFORT_DEFAULT"));
            let advice = format!("set {provider} to openai-responses, or change {effort}");
            error.message = format!("{advice}: {}", error.message);
        }
        error
    }

    fn dialects(&self) -> MutexGuard<'_, HashMap<(Url, String), Dialect>> {
        self.dialects.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn scrub(&self, message: &str) -> String {
        clip(&self.secrets.hide(message), ERROR_CHARS)
    }
}

impl Route {
    fn dialect_key(&self) -> (Url, String) {
        (self.url.clone(), self.endpoint.model.clone())
    }
}

impl Model for HttpModel {
    fn send<'a>(&'a self, request: &'a Request, on_text: OnText<'a>) -> Sending<'a> {
        Box::pin(async move {
            let result = self.attempt(request, on_text).await;
            result.map_err(|error| ModelError {
                message: self.scrub(&error.message),
                ..error
            })
        })
    }
}
