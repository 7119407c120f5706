//! What every request passes: the Host and Origin checks, the security headers and the metrics.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Instant;

use axum::extract::{MatchedPath, Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderValue, StatusCode, Uri};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use super::{Problem, Result};
use crate::metrics::Metrics;

const HEADERS: [(&str, &str); 4] = [
    (
        "content-security-policy",
        "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "same-origin"),
    ("cache-control", "no-store"),
];

/// Where people reach the server, such as `https://skills.example.com`.
#[derive(Clone, Debug)]
pub struct PublicUrl {
    is_https: bool,
    authority: Authority,
}

impl std::str::FromStr for PublicUrl {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<PublicUrl, &'static str> {
        let uri = text.to_lowercase().parse::<Uri>().unwrap_or_default();
        match (uri.scheme_str(), uri.authority(), uri.path()) {
            (Some(scheme @ ("http" | "https")), Some(authority), "/") => {
                Ok(PublicUrl { is_https: scheme == "https", authority: authority.clone() })
            }
            _ => Err("give a scheme and a host with no path, such as https://skills.example.com"),
        }
    }
}

impl std::fmt::Display for PublicUrl {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}://{}", if self.is_https { "https" } else { "http" }, self.authority)
    }
}

#[derive(Default)]
pub struct Website {
    pub public_url: Option<PublicUrl>,
    pub metrics: Metrics,
}

impl Website {
    pub fn is_https(&self) -> bool {
        self.public_url.as_ref().is_some_and(|url| url.is_https)
    }

    /// Any other name could be one that a stranger's DNS points here. An address cannot.
    fn answers_to(&self, host: &str) -> bool {
        host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
            || host.eq_ignore_ascii_case("localhost")
            || self.public_url.as_ref().is_some_and(|url| url.authority.host().eq_ignore_ascii_case(host))
    }

    fn check(&self, request: &Request) -> Result<()> {
        let header = |name: &str| request.headers().get(name).map(|value| value.to_str().unwrap_or_default());
        let host = header("host").unwrap_or_default();
        if !host.parse::<Authority>().is_ok_and(|authority| self.answers_to(authority.host())) {
            let message = "this server does not answer to that host name; start it with --public-url";
            return Err(Problem::new(StatusCode::MISDIRECTED_REQUEST, message));
        }
        if let Some(origin) = header("origin")
            && !request.method().is_safe()
            && !self.is_own_origin(origin, host)
        {
            return Err(Problem::forbidden("the request comes from another site"));
        }
        Ok(())
    }

    fn is_own_origin(&self, origin: &str, host: &str) -> bool {
        let names_the_host = origin.split_once("://").is_some_and(|(_, authority)| authority == host);
        names_the_host || self.public_url.as_ref().is_some_and(|url| url.to_string() == origin)
    }
}

pub(super) async fn guard(State(site): State<Arc<Website>>, request: Request, next: Next) -> Response {
    let route = request.extensions().get::<MatchedPath>().cloned();
    let uri = request.uri().clone();
    let started = Instant::now();
    let mut response = match site.check(&request) {
        Ok(()) => next.run(request).await,
        Err(problem) => problem.into_response(),
    };
    if let Some(problem) = response.extensions_mut().remove::<Problem>()
        && !super::is_for_programs(uri.path())
    {
        response = crate::pages::failure_at(&uri, &problem);
    }
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    site.metrics.request(
        route.as_ref().map_or("other", MatchedPath::as_str),
        response.status().as_u16(),
        started.elapsed(),
    );
    response
}
