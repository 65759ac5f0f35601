//! `POST /runs`, `GET` and `DELETE /runs/{id}`, and `GET /runs/{id}/events`.

use std::sync::Arc;

use axum::extract::rejection::JsonRejection;
use axum::extract::{DefaultBodyLimit, Path, Request, State};
use axum::http::StatusCode;
use axum::response::sse::{Event, KeepAlive};
use axum::response::{IntoResponse, Sse};
use axum::routing::{get, post};
use axum::{Json, Router};
use futures_util::stream::{self, TryStreamExt};
use serde_json::json;

use super::queue::Runs;
use super::store::StoredRun;
use crate::routes::ApiError;

type Service = State<Arc<Runs>>;
type Result<T> = std::result::Result<T, ApiError>;

pub fn router(runs: Arc<Runs>) -> Router {
    let guard = axum::middleware::map_request_with_state(runs.clone(), guard);
    Router::new()
        .route("/runs", post(submit))
        .route("/runs/{id}", get(show).delete(cancel))
        .route("/runs/{id}/events", get(events))
        .method_not_allowed_fallback(wrong_method)
        .route_layer(DefaultBodyLimit::max(runs.settings.body_limit))
        .route_layer(guard)
        .with_state(runs)
}

async fn guard(runs: Service, request: Request) -> Result<Request> {
    super::guard::admit(request.headers(), runs.settings.token.as_deref())?;
    Ok(request)
}

async fn wrong_method() -> ApiError {
    ApiError::new(StatusCode::METHOD_NOT_ALLOWED, "no such method here")
}

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with a goal")]
struct NewRun {
    goal: String,
}

type Submission = std::result::Result<Json<NewRun>, JsonRejection>;

async fn submit(runs: Service, body: Submission) -> Result<impl IntoResponse> {
    let Json(NewRun { goal }) = body.map_err(|rejection| {
        let status = match rejection {
            JsonRejection::JsonDataError(_) => StatusCode::BAD_REQUEST,
            _ => rejection.status(),
        };
        ApiError::new(status, rejection.body_text())
    })?;
    if goal.trim().is_empty() {
        return Err(ApiError::new(StatusCode::BAD_REQUEST, "goal is blank"));
    }
    let accepted = json!({ "run_id": runs.submit(goal)?, "status": "queued" });
    Ok((StatusCode::ACCEPTED, Json(accepted)))
}

async fn show(runs: Service, Path(id): Path<String>) -> Result<impl IntoResponse> {
    Ok(Json(find(&runs, &id)?.body))
}

async fn cancel(runs: Service, Path(id): Path<String>) -> Result<impl IntoResponse> {
    let run = find(&runs, &id)?;
    if run.has_ended {
        return Ok((StatusCode::OK, Json(run.body)));
    }
    runs.cancel(&id);
    Ok((StatusCode::ACCEPTED, Json(run.body)))
}

/// The run's trace from its start, then its outcome.
async fn events(State(runs): Service, Path(id): Path<String>) -> Result<impl IntoResponse> {
    find(&runs, &id)?;
    let batches = stream::try_unfold(Some(0), move |after| {
        let (runs, id) = (runs.clone(), id.clone());
        async move {
            match after {
                Some(after) => next_events(&runs, &id, after).await.map(Some),
                None => Ok(None),
            }
        }
    });
    let events = batches.map_ok(|batch| stream::iter(batch.into_iter().map(anyhow::Ok)));
    Ok(Sse::new(events.try_flatten()).keep_alive(KeepAlive::default()))
}

/// Waits for events past the one numbered `after`, and says where to go on, unless at the end.
async fn next_events(
    runs: &Runs,
    id: &str,
    after: i64,
) -> anyhow::Result<(Vec<Event>, Option<i64>)> {
    loop {
        // Taken before the store is read, so that nothing can happen unseen in between.
        let progress = runs.progress(id);
        let lines = runs.store.events(id, after)?;
        if let Some((last, _)) = lines.last() {
            let events = lines.iter().map(|(_, line)| Event::default().data(line));
            return Ok((events.collect(), Some(*last)));
        }
        let Some(mut progress) = progress else {
            let outcome = runs.store.get(id)?.map(|run| run.body);
            let event = Event::default().event("outcome").json_data(outcome)?;
            return Ok((vec![event], None));
        };
        // An error means that the run has ended, which the next round finds too.
        let _ = progress.changed().await;
    }
}

fn find(runs: &Runs, id: &str) -> Result<StoredRun> {
    let run = runs.store.get(id)?;
    run.ok_or_else(|| ApiError::new(StatusCode::NOT_FOUND, "no such run"))
}
