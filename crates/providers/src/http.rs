//! Posts JSON to a provider, and tries again while it is busy.

use std::time::{Duration, Instant};

use serde_json::Value;
use ureq::http::{HeaderMap, Response};
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use wellworn_core::learn::review::CallError;
use wellworn_core::time::Clock;

use crate::wire::error_message;

/// Too many requests, unavailable, and Anthropic's overloaded.
const BUSY_STATUSES: [u16; 3] = [429, 503, 529];
const RETRIES: u32 = 3;
/// A longer wait is left to a later review.
const LONGEST_WAIT: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub(crate) struct Endpoint {
    pub provider: String,
    pub headers: Vec<(&'static str, String)>,
    pub proxy: Option<String>,
}

impl Endpoint {
    /// The reply, if it is a success and is JSON.
    pub fn post(&self, url: &str, body: &str, deadline: Duration) -> Result<Response<Value>, CallError> {
        let start = Instant::now();
        let mut retries = 0;
        loop {
            let result = self.post_once(url, body, deadline.saturating_sub(start.elapsed()));
            let Err(CallError::Busy { retry_after, .. }) = &result else { return result };
            let wait = retry_after.unwrap_or(Duration::from_secs(1 << retries));
            if retries == RETRIES || wait > LONGEST_WAIT || start.elapsed() + wait >= deadline {
                return result;
            }
            std::thread::sleep(wait);
            retries += 1;
        }
    }

    fn post_once(&self, url: &str, body: &str, deadline: Duration) -> Result<Response<Value>, CallError> {
        let provider = &self.provider;
        let unreachable = |error| match error {
            ureq::Error::Timeout(_) => CallError::TimedOut,
            error => CallError::Failed(format!("cannot reach {provider}: {error}")),
        };
        let mut request =
            self.agent(url, deadline).map_err(unreachable)?.post(url).content_type("application/json");
        for (name, value) in &self.headers {
            request = request.header(*name, value);
        }
        let (head, mut body) = request.send(body).map_err(unreachable)?.into_parts();
        let json = serde_json::from_slice::<Value>(&body.read_to_vec().map_err(unreachable)?);
        if head.status.is_success() {
            let json =
                json.map_err(|_| CallError::Failed(format!("{provider}'s reply is cut off or is not JSON")))?;
            return Ok(Response::from_parts(head, json));
        }
        let json = json.unwrap_or_default();
        let status = head.status.as_u16();
        let message = format!("{provider} answered {status}{}", error_message(&json));
        if BUSY_STATUSES.contains(&status) {
            return Err(CallError::Busy { message, retry_after: retry_after(&head.headers, &json) });
        }
        Err(CallError::Refused { status, message })
    }

    fn agent(&self, url: &str, deadline: Duration) -> Result<ureq::Agent, ureq::Error> {
        let proxy = self.proxy.as_deref().map(ureq::Proxy::new).transpose()?;
        // A redirect would carry the conversation and the key somewhere that nobody chose.
        let mut config = ureq::Agent::config_builder()
            .timeout_global(Some(deadline))
            .http_status_as_error(false)
            .max_redirects(0);
        if url.starts_with("https:") || proxy.is_some() {
            config = config.tls_config(TlsConfig::builder().root_certs(trusted_roots()).build());
        }
        Ok(config.proxy(proxy).build().into())
    }
}

/// The system's roots, or those in `SSL_CERT_FILE` and `SSL_CERT_DIR`. A bare container has none, and
/// gets Mozilla's.
fn trusted_roots() -> RootCerts {
    let found = rustls_native_certs::load_native_certs();
    if found.certs.is_empty() && found.errors.is_empty() {
        return RootCerts::WebPki;
    }
    let roots: Vec<_> = found.certs.iter().map(|root| Certificate::from_der(root).to_owned()).collect();
    RootCerts::new_with_certs(&roots)
}

/// `Retry-After` holds seconds or a date. Gemini puts a `retryDelay` such as `"31s"` in the error instead.
fn retry_after(headers: &HeaderMap, body: &Value) -> Option<Duration> {
    let header = headers.get("retry-after").and_then(|value| value.to_str().ok());
    let mut details = body["error"]["details"].as_array().into_iter().flatten();
    let text = header.or_else(|| details.find_map(|detail| detail["retryDelay"].as_str()))?;
    if let Ok(seconds) = text.trim_end_matches('s').parse() {
        return Duration::try_from_secs_f64(seconds).ok();
    }
    let time = jiff::fmt::rfc2822::parse(text).ok()?.timestamp().as_millisecond();
    Some(Duration::from_millis((time - Clock::default().now()).max(0).unsigned_abs()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_is_read_in_each_form() {
        let with_header = |text: &str| {
            let mut headers = HeaderMap::new();
            headers.insert("retry-after", text.parse().unwrap());
            retry_after(&headers, &Value::Null)
        };
        assert_eq!(with_header("20"), Some(Duration::from_secs(20)));
        assert_eq!(with_header("Wed, 21 Oct 2015 07:28:00 GMT"), Some(Duration::ZERO));
        assert_eq!(with_header("-1"), None);
        let body = serde_json::json!({"error": {"details": [{}, {"retryDelay": "31s"}]}});
        assert_eq!(retry_after(&HeaderMap::new(), &body), Some(Duration::from_secs(31)));
    }
}
