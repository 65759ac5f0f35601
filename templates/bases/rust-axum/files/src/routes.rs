//! The routes of the service, and the shape of its errors.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use serde_json::json;

pub fn router() -> Router {
    Router::new()
        .route("/health", axum::routing::get(health))
        .fallback(|| async { ApiError::new(StatusCode::NOT_FOUND, "no such route") })
}

async fn health() -> impl IntoResponse {
    Json(json!({ "status": "ok" }))
}

/// Answers `{"error": "..."}`.
#[derive(Debug)]
pub struct ApiError {
    status: StatusCode,
    message: String,
}

impl ApiError {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        let message = message.into();
        Self { status, message }
    }
}

/// A fault of the service's own goes to its log, not to the client.
impl From<anyhow::Error> for ApiError {
    fn from(error: anyhow::Error) -> Self {
        eprintln!("error: {error:#}");
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "internal error")
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        (self.status, Json(json!({ "error": self.message }))).into_response()
    }
}

#[cfg(test)]
mod tests {
    use axum::body::{self, Body};
    use axum::http::Request;
    use tower::ServiceExt;

    use super::*;

    #[tokio::test]
    async fn health_is_ok() -> anyhow::Result<()> {
        let request = Request::get("/health").body(Body::empty())?;
        let response = router().oneshot(request).await?;
        assert_eq!(response.status(), StatusCode::OK);
        let body = body::to_bytes(response.into_body(), 100).await?;
        assert_eq!(body, r#"{"status":"ok"}"#);
        Ok(())
    }
}
