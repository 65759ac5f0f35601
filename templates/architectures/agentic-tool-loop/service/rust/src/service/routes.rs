//! The routes that `openapi.json` describes.

use std::sync::Arc;

use axum::extract::{DefaultBodyLimit, Path, Request, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::sse::KeepAlive;
use axum::response::{Html, IntoResponse, Response, Sse};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::{Value, json};

use super::requests::{self, Approval, Body, Parameters, Submission};
use super::runs::Runs;
use super::{events, guard, openapi};
use crate::agent::store::Rejected;
use crate::agent::{NewRun, Verdict};
use crate::agent_cli::note;
use crate::routes::ApiError;

/// The page carries the rest of its policy itself.
const CONSOLE_HEADERS: [(&str, &str); 3] = [
    ("content-security-policy", "frame-ancestors 'none'"),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "no-referrer"),
];
/// A proxy must pass events on as they come.
const STREAM_HEADERS: [(&str, &str); 2] =
    [("cache-control", "no-store"), ("x-accel-buffering", "no")];

type Service = State<Arc<Runs>>;
type Result<T> = std::result::Result<T, ApiError>;

pub fn router(runs: Arc<Runs>) -> Router {
    let guard = axum::middleware::map_request_with_state(runs.clone(), admit);
    Router::new()
        .route("/runs", post(submit).get(list))
        .route("/runs/{id}", get(show).delete(cancel))
        .route("/runs/{id}/events", get(follow))
        .route("/runs/{id}/journal", get(journal))
        .route("/runs/{id}/approvals/{call_id}", post(decide))
        .route("/spend", get(spend))
        .route("/openapi.json", get(describe))
        .method_not_allowed_fallback(wrong_method)
        .route_layer(DefaultBodyLimit::max(runs.settings.body_limit))
        .route_layer(guard)
        // The page is empty, and asks for the token itself.
        .route("/console", get(console))
        .with_state(runs)
}

async fn admit(runs: Service, request: Request) -> std::result::Result<Request, Response> {
    match guard::refusal(request.headers(), runs.settings.token.as_deref()) {
        Some(refusal) => Err(refusal),
        None => Ok(request),
    }
}

async fn wrong_method() -> ApiError {
    ApiError::new(StatusCode::METHOD_NOT_ALLOWED, "no such method here")
}

async fn submit(runs: Service, headers: HeaderMap, body: Body) -> Result<impl IntoResponse> {
    let body: Submission = requests::read_body(body)?;
    let key = requests::idempotency_key(&headers)?;
    let mut new = NewRun::default();
    (new.after, new.account) = (body.after, body.account);
    let (id, status) = runs.submit(&body.goal, new, key).await.map_err(refusal)?;
    let accepted = json!({ "run_id": id, "status": status });
    Ok((StatusCode::ACCEPTED, Json(accepted)))
}

async fn list(runs: Service, query: Parameters) -> Result<Json<Value>> {
    let size = requests::page_size(&query)?;
    let page = runs.reader.runs(size, requests::cursor(&query, "before")?);
    Ok(Json(page.await.map_err(refusal)?.to_json()))
}

async fn show(runs: Service, Path(id): Path<String>) -> Result<impl IntoResponse> {
    Ok(Json(runs.outcome(&id).await.map_err(refusal)?))
}

async fn cancel(runs: Service, Path(id): Path<String>) -> Result<impl IntoResponse> {
    let status = match runs.cancel(&id).await.map_err(refusal)? {
        true => StatusCode::ACCEPTED,
        false => StatusCode::OK,
    };
    Ok((status, show(runs, Path(id)).await?))
}

async fn decide(
    runs: Service,
    Path((id, call_id)): Path<(String, String)>,
    body: Body,
) -> Result<impl IntoResponse> {
    let Approval { approve, reason } = requests::read_body(body)?;
    let decided = runs.decide(&id, &call_id, Verdict { approve, reason });
    decided.await.map_err(refusal)?;
    Ok((StatusCode::ACCEPTED, show(runs, Path(id)).await?))
}

async fn journal(runs: Service, Path(id): Path<String>, query: Parameters) -> Result<Json<Value>> {
    let after = requests::cursor(&query, "after")?.unwrap_or(0);
    let (run, records) = runs.reader.journal(&id, after).await.map_err(refusal)?;
    Ok(Json(run.with_journal(&records)))
}

async fn follow(
    State(runs): Service,
    Path(id): Path<String>,
    query: Parameters,
    headers: HeaderMap,
) -> Result<impl IntoResponse> {
    let after = requests::last_event_id(&headers)?;
    let whole_journal = requests::flag(&query, "journal")?;
    runs.reader.run(&id).await.map_err(refusal)?;
    let events = Sse::new(events::follow(runs, id, after, whole_journal));
    Ok((STREAM_HEADERS, events.keep_alive(KeepAlive::default())))
}

async fn spend(runs: Service) -> Result<Json<Value>> {
    let limits = runs.engines.parts.config.shared_limits;
    let limits = runs.engines.store.spending(limits).await.map_err(refusal)?;
    Ok(Json(json!({ "limits": limits })))
}

async fn describe(runs: Service) -> Result<Json<Value>> {
    let result_type = runs.engines.parts.result_type.as_ref();
    Ok(Json(openapi::document(result_type)?))
}

async fn console(runs: Service) -> Result<impl IntoResponse> {
    let missing = || ApiError::new(StatusCode::NOT_FOUND, "this project has no console");
    let page = runs.engines.parts.page.ok_or_else(missing)?;
    Ok((CONSOLE_HEADERS, Html(page(&Value::Null))))
}

/// Why the store said no. A fault of its own goes to the log, and the caller may try again.
fn refusal(error: anyhow::Error) -> ApiError {
    let status = match error.downcast_ref() {
        Some(Rejected::Invalid(_)) => StatusCode::BAD_REQUEST,
        Some(Rejected::NotFound(_)) => StatusCode::NOT_FOUND,
        Some(Rejected::Conflict(_)) => StatusCode::CONFLICT,
        Some(Rejected::QueueFull) => StatusCode::TOO_MANY_REQUESTS,
        None => {
            note(&format!("error: {error:#}"));
            let status = StatusCode::SERVICE_UNAVAILABLE;
            return ApiError::new(status, "the store cannot be used now");
        }
    };
    ApiError::new(status, error.to_string())
}
