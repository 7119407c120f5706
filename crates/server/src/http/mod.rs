//! Joins blocking handlers to axum.

mod guard;
mod problem;

use std::io;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Bytes;
use axum::extract::{FromRequestParts, RawPathParams};
use axum::http::{HeaderMap, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, on};
use axum::serve::ListenerExt;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use guard::PublicUrl;
pub(crate) use guard::Website;
pub(crate) use problem::{Problem, ProblemBody, Result};

/// Room for the largest skill file, however it is escaped, or for a long conversation to replay.
const MAX_BODY_BYTES: usize = 8 << 20;
const BODY_DEADLINE: Duration = Duration::from_secs(30);
/// How long requests that are under way may take once the server is told to stop.
const LAST_REQUESTS: Duration = Duration::from_secs(5);
/// Each takes a database connection while it runs.
const HANDLER_THREADS: usize = 8;

pub(crate) struct Request {
    pub method: Method,
    pub headers: HeaderMap,
    pub body: Bytes,
    path: Vec<(String, String)>,
    query: Vec<(String, String)>,
}

fn lookup<'p>(pairs: &'p [(String, String)], name: &str) -> Option<&'p str> {
    pairs.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
}

impl Request {
    /// The part of the path that the route calls `{name}`.
    pub fn segment(&self, name: &str) -> &str {
        lookup(&self.path, name).unwrap_or_default()
    }

    pub fn query(&self, name: &str) -> Option<&str> {
        lookup(&self.query, name)
    }

    pub fn header(&self, name: header::HeaderName) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// No body is the same as `{}`.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_slice(if self.body.is_empty() { b"{}" } else { &self.body })
            .map_err(|error| Problem::invalid(format!("the body is not as expected: {error}")))
    }

    pub fn form<T: DeserializeOwned>(&self) -> Result<T> {
        serde_urlencoded::from_bytes(&self.body)
            .map_err(|error| Problem::invalid(format!("the form is not as expected: {error}")))
    }

    async fn read(request: axum::extract::Request) -> Result<Request> {
        let (mut parts, body) = request.into_parts();
        let too_large =
            || Problem::new(StatusCode::PAYLOAD_TOO_LARGE, "the body is larger than the limit of 8 MB");
        if axum::body::HttpBody::size_hint(&body).lower() > MAX_BODY_BYTES as u64 {
            return Err(too_large());
        }
        let body = tokio::time::timeout(BODY_DEADLINE, axum::body::to_bytes(body, MAX_BODY_BYTES))
            .await
            .map_err(|_| Problem::new(StatusCode::REQUEST_TIMEOUT, "the body took too long to arrive"))?
            .map_err(|_| too_large())?;
        let path = RawPathParams::from_request_parts(&mut parts, &())
            .await
            .map_err(|error| Problem::invalid(error.body_text()))?;
        Ok(Request {
            path: path.iter().map(|(name, value)| (name.to_owned(), value.to_owned())).collect(),
            query: serde_urlencoded::from_str(parts.uri.query().unwrap_or_default()).unwrap_or_default(),
            method: parts.method,
            headers: parts.headers,
            body,
        })
    }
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
        let response = tokio::task::spawn_blocking(move || handler(&request).into_response()).await;
        response.map_err(|panic| Problem::internal(&panic))
    })
}

pub(crate) fn typed(content_type: &'static str, body: impl Into<axum::body::Body>) -> Response {
    ([(header::CONTENT_TYPE, content_type)], body.into()).into_response()
}

pub(crate) fn json(value: &impl Serialize) -> Response {
    match serde_json::to_vec(value) {
        Ok(body) => typed("application/json", body),
        Err(error) => Problem::internal(&error).into_response(),
    }
}

/// Serves until the process is told to stop. `ready` is called once that would be noticed.
pub(crate) fn run(
    listener: std::net::TcpListener,
    site: Arc<Website>,
    routes: Router,
    ready: impl FnOnce(),
) -> io::Result<()> {
    let routes = routes
        .fallback(async || Problem::not_found("there is nothing at this address"))
        .layer(axum::middleware::from_fn_with_state(site, guard::guard));
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .max_blocking_threads(HANDLER_THREADS)
        .enable_all()
        .build()?;
    let served = runtime.block_on(async {
        listener.set_nonblocking(true)?;
        let listener =
            tokio::net::TcpListener::from_std(listener)?.tap_io(|stream| drop(stream.set_nodelay(true)));
        let (finish, give_up) = (stop_signal()?, stop_signal()?);
        ready();
        tokio::select! {
            served = axum::serve(listener, routes).with_graceful_shutdown(finish) => served,
            () = async { give_up.await; tokio::time::sleep(LAST_REQUESTS).await } => Ok(()),
        }
    });
    runtime.shutdown_timeout(LAST_REQUESTS);
    served
}

#[cfg(unix)]
fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
    })
}

#[cfg(not(unix))]
fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    Ok(async { drop(tokio::signal::ctrl_c().await) })
}
