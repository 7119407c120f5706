//! A request that has been read whole, so that its handler need not be async.

use std::sync::OnceLock;
use std::time::Duration;

use axum::body::Bytes;
use axum::extract::{FromRequestParts, RawPathParams};
use axum::http::{HeaderMap, Method, StatusCode, Uri, header};
use serde::de::DeserializeOwned;

use super::{Problem, Result};

/// Room for the largest skill file, however it is escaped, or for a long conversation to replay.
const MAX_BODY_BYTES: usize = 8 << 20;
const BODY_DEADLINE: Duration = Duration::from_secs(30);

pub(crate) struct Request {
    pub method: Method,
    pub uri: Uri,
    pub headers: HeaderMap,
    pub body: Bytes,
    path: Vec<(String, String)>,
    query: Vec<(String, String)>,
    fields: OnceLock<Vec<(String, String)>>,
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

    /// The path with its query.
    pub fn address(&self) -> &str {
        self.uri.path_and_query().map_or("/", |address| address.as_str())
    }

    /// The fields of the form that was posted, in their order.
    pub fn fields(&self) -> &[(String, String)] {
        self.fields.get_or_init(|| self.form().unwrap_or_default())
    }

    pub fn field(&self, name: &str) -> Option<&str> {
        lookup(self.fields(), name)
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

    pub async fn read(request: axum::extract::Request) -> Result<Request> {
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
            fields: OnceLock::new(),
            method: parts.method,
            uri: parts.uri,
            headers: parts.headers,
            body,
        })
    }
}
