//! `PROVIDER/MODEL`. A key is read only for a provider that the user has named.

use std::net::IpAddr;
use std::time::Duration;

use serde_json::Value;
use wellworn_core::learn::review::{CallError, Prompt, Reply, Reviewer, Usage};
use wellworn_core::settings::Provider;

use crate::wire::{Wire, error_message};

/// Name, format, address, the variable that overrides the address, and the one that holds the key.
const BUILT_IN: &[(&str, Wire, &str, &str, &str)] = &[
    ("anthropic", Wire::Anthropic, "https://api.anthropic.com", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY"),
    ("openai", Wire::OpenAi, "https://api.openai.com/v1", "OPENAI_BASE_URL", "OPENAI_API_KEY"),
    (
        "gemini",
        Wire::Gemini,
        "https://generativelanguage.googleapis.com",
        "GOOGLE_GEMINI_BASE_URL",
        "GEMINI_API_KEY",
    ),
    ("openrouter", Wire::Compatible, "https://openrouter.ai/api/v1", "", "OPENROUTER_API_KEY"),
    ("ollama", Wire::Compatible, "http://127.0.0.1:11434/v1", "", ""),
];

#[derive(Clone)]
pub struct Api {
    pub wire: Wire,
    pub max_output_tokens: u64,
    provider: String,
    model: String,
    url: String,
    key: Option<String>,
    prices: Option<(f64, f64)>,
}

impl Api {
    /// `settings` are the user's for this provider, and `variable` reads their environment.
    pub fn new(
        provider: &str,
        model: &str,
        settings: Option<&Provider>,
        variable: &dyn Fn(&str) -> Option<String>,
    ) -> Result<Api, String> {
        let built_in = BUILT_IN.iter().find(|(name, ..)| *name == provider);
        let own = settings.cloned().unwrap_or_default();
        let wire = match &own.api {
            Some(name) => Wire::named(name).ok_or(format!(
                "`providers.{provider}.api` must be anthropic, openai, openai-compatible or gemini"
            ))?,
            None => built_in.map_or(Wire::Compatible, |(_, wire, ..)| *wire),
        };
        let base = own
            .base_url
            .or_else(|| built_in.map(|(_, _, url, moved, _)| variable(moved).unwrap_or(url.to_string())));
        let base = base.ok_or(format!("there is no provider {provider:?}: use anthropic, openai, gemini, openrouter or ollama, or set `providers.{provider}.base_url`"))?;
        let key_variable =
            own.api_key_env.as_deref().or(built_in.map(|(.., key)| *key)).filter(|name| !name.is_empty());
        if key_variable.is_some_and(|name| !wellworn_core::settings::is_variable_name(name)) {
            // It may be the key itself, so it is not repeated.
            return Err(format!("`providers.{provider}.api_key_env` must name an environment variable"));
        }
        let key = key_variable.and_then(variable);
        if let (Some(name), None, true) = (key_variable, &key, base.starts_with("https:")) {
            return Err(format!("set {name} to use {provider}"));
        }
        if model.is_empty()
            || !model.chars().all(|c| c.is_ascii_alphanumeric() || "-_.:/@".contains(c))
            || model.contains("..")
        {
            return Err(format!("{model:?} is not a model's name"));
        }
        let max_output_tokens =
            own.max_output_tokens.unwrap_or(if wire == Wire::Compatible { 4096 } else { 16_000 });
        let (url, prices) = (wire.url(&base, model), own.input_price.zip(own.output_price));
        Ok(Api {
            wire,
            max_output_tokens,
            provider: provider.to_owned(),
            model: model.to_owned(),
            url,
            key,
            prices,
        })
    }

    /// Posts a request body as it is.
    pub fn send(&self, body: &str, deadline: Duration) -> Result<Reply, CallError> {
        // A redirect would carry the conversation and the key somewhere that nobody chose.
        let mut config = ureq::Agent::config_builder()
            .timeout_global(Some(deadline))
            .http_status_as_error(false)
            .max_redirects(0);
        if is_on_this_machine(&self.url) {
            config = config.proxy(None);
        }
        let request = ureq::Agent::from(config.build()).post(&self.url).content_type("application/json");
        let request = self
            .wire
            .headers(self.key.as_deref())
            .into_iter()
            .fold(request, |request, (name, value)| request.header(name, value));
        let answered = request
            .send(body)
            .and_then(|mut response| Ok((response.status(), response.body_mut().read_to_vec()?)));
        let (status, body) = answered.map_err(|error| match error {
            ureq::Error::Timeout(_) => CallError::TimedOut,
            error => CallError::Failed(format!("cannot reach {}: {error}", self.provider)),
        })?;
        let reply = match (status.is_success(), serde_json::from_slice::<Value>(&body)) {
            (true, Ok(body)) => self.wire.reply(&body),
            (true, Err(_)) => {
                Err(CallError::Failed(format!("{}'s reply is cut off or is not JSON", self.provider)))
            }
            (false, body) => {
                let message = error_message(&body.unwrap_or_default());
                let message = format!("{} answered {status}{message}", self.provider);
                Err(CallError::Refused { status: status.as_u16(), message })
            }
        };
        reply.map_err(|error| match (error, &self.key) {
            (CallError::Failed(why), Some(key)) => {
                CallError::Failed(why.replace(key, wellworn_core::guard::REDACTED))
            }
            (CallError::Refused { status, message }, Some(key)) => {
                CallError::Refused { status, message: message.replace(key, wellworn_core::guard::REDACTED) }
            }
            (error, _) => error,
        })
    }
}

impl Reviewer for Api {
    fn profile(&self) -> String {
        format!("{}/{}", self.provider, self.model)
    }

    fn ask(&self, prompt: &Prompt, deadline: Duration) -> Result<Reply, CallError> {
        self.send(&self.wire.request(&self.model, prompt, self.max_output_tokens).to_string(), deadline)
    }

    fn price(&self, usage: &Usage) -> Option<f64> {
        match self.prices {
            Some((input, output)) => Some((usage.input as f64 * input + usage.output as f64 * output) / 1e6),
            None => crate::list_price(&self.model, usage),
        }
    }
}

/// Whether a request to `url` stays on this machine. A proxy would take it off, often in clear text.
fn is_on_this_machine(url: &str) -> bool {
    let Ok(uri) = url.parse::<ureq::http::Uri>() else { return false };
    let host = uri.host().unwrap_or_default().trim_matches(['[', ']', '.']).to_ascii_lowercase();
    match host.parse::<IpAddr>() {
        // A server that listens on `0.0.0.0` is often named by that address.
        Ok(address) => address.to_canonical().is_loopback() || address.is_unspecified(),
        // The resolver also takes short forms such as `127.1`.
        Err(_) if host.starts_with("127.") => host.chars().all(|c| c.is_ascii_digit() || c == '.'),
        Err(_) => host == "localhost" || host.ends_with(".localhost"),
    }
}

#[cfg(test)]
mod tests {
    use super::is_on_this_machine;

    #[test]
    fn loopback_is_known_in_each_spelling() {
        for host in [
            "127.0.0.1",
            "127.8.0.2",
            "127.1",
            "LocalHost.",
            "llm.localhost",
            "[::1]",
            "[::ffff:127.0.0.1]",
            "0.0.0.0",
        ] {
            assert!(is_on_this_machine(&format!("http://{host}:11434/v1")), "{host}");
        }
        for host in ["example.com", "localhost.example.com", "127.0.0.1.example.com", "localhost@example.com"]
        {
            assert!(!is_on_this_machine(&format!("https://{host}/v1")), "{host}");
        }
    }
}
