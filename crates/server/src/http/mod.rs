//! Joins blocking handlers to axum.

mod guard;
mod problem;
mod request;
mod serve;

use std::sync::Arc;

use axum::http::{Method, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, on};
use serde::Serialize;

pub use guard::PublicUrl;
pub(crate) use guard::Website;
pub(crate) use problem::{Problem, ProblemBody, Result};
pub(crate) use request::Request;
pub(crate) use serve::{HANDLER_THREADS, run};

/// Whether the answers at `path` are read by programs. All other addresses answer with pages.
pub(crate) fn is_for_programs(path: &str) -> bool {
    path.starts_with("/v1/") || ["/healthz", "/metrics", "/openapi.json"].contains(&path)
}

/// A route whose handler may block.
pub(crate) fn blocking<R: IntoResponse>(
    method: &Method,
    handler: impl Fn(&Request) -> R + Send + Sync + 'static,
) -> MethodRouter {
    let handler = Arc::new(handler);
    let filter = method.clone().try_into().expect("routes use standard methods");
    on(filter, move |request: axum::extract::Request| async move {
        let request = Request::read(request).await?;
        on_handler_thread(move || handler(&request).into_response()).await
    })
}

/// Runs work that may block, such as a query.
pub(crate) async fn on_handler_thread<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(|panic| Problem::internal(&panic))
}

pub(crate) fn typed(content_type: &'static str, body: impl Into<axum::body::Body>) -> Response {
    ([(header::CONTENT_TYPE, content_type)], body.into()).into_response()
}

pub(crate) fn json(value: &impl Serialize) -> Response {
    // Room for a recall with its catalogue, so that it is not copied as it grows.
    let mut body = Vec::with_capacity(32 << 10);
    match serde_json::to_writer(&mut body, value) {
        Ok(()) => typed("application/json", body),
        Err(error) => Problem::internal(&error).into_response(),
    }
}
