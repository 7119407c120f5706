//! `PROVIDER/MODEL`. A key is read only for a provider that the user has named.

use std::sync::OnceLock;
use std::time::Duration;

use serde_json::json;
use wellworn_core::guard::REDACTED;
use wellworn_core::learn::review::{CallError, Prompt, Reply, Reviewer, StopReason, Usage, estimate_tokens};
use wellworn_core::settings::{self, Provider};

use crate::http::Endpoint;
use crate::wire::Wire;
use crate::{ollama, proxy};

const LOOKUP_DEADLINE: Duration = Duration::from_secs(10);
/// In this header a LiteLLM gateway says what a call cost.
const COST_HEADER: &str = "x-litellm-response-cost";

type VariableLookup<'a> = &'a dyn Fn(&str) -> Option<String>;

/// What is known of a provider before the user's settings are laid over it.
struct BuiltIn {
    wire: Wire,
    base_url: String,
    key_variable: Option<&'static str>,
}

impl BuiltIn {
    fn named(name: &str, variable: VariableLookup) -> Option<BuiltIn> {
        let hosted = |wire, usual_url: &str, moved_url: Option<String>, key_variable| BuiltIn {
            wire,
            base_url: moved_url.unwrap_or(usual_url.to_owned()),
            key_variable: Some(key_variable),
        };
        Some(match name {
            "anthropic" => {
                let gateway = variable("ANTHROPIC_BASE_URL");
                // With both set, the token is the gateway's and the key is Anthropic's.
                let takes_token = variable(ANTHROPIC_TOKEN).is_some()
                    && (gateway.is_some() || variable(ANTHROPIC_KEY).is_none());
                let key_variable = if takes_token { ANTHROPIC_TOKEN } else { ANTHROPIC_KEY };
                hosted(Wire::Anthropic, "https://api.anthropic.com", gateway, key_variable)
            }
            "openai" => hosted(
                Wire::OpenAi,
                "https://api.openai.com/v1",
                variable("OPENAI_BASE_URL"),
                "OPENAI_API_KEY",
            ),
            "gemini" => hosted(
                Wire::Gemini,
                "https://generativelanguage.googleapis.com",
                variable("GOOGLE_GEMINI_BASE_URL"),
                "GEMINI_API_KEY",
            ),
            "openrouter" => {
                hosted(Wire::Compatible, "https://openrouter.ai/api/v1", None, "OPENROUTER_API_KEY")
            }
            "ollama" => BuiltIn {
                wire: Wire::Ollama,
                base_url: ollama::address(&variable("OLLAMA_HOST").unwrap_or_default()),
                key_variable: None,
            },
            _ => return None,
        })
    }
}

const ANTHROPIC_KEY: &str = "ANTHROPIC_API_KEY";
const ANTHROPIC_TOKEN: &str = "ANTHROPIC_AUTH_TOKEN";

#[derive(Clone)]
pub struct Api {
    pub wire: Wire,
    pub max_output_tokens: u64,
    endpoint: Endpoint,
    model: String,
    base_url: String,
    key: Option<String>,
    prices: Option<(f64, f64)>,
    /// The user's `context_tokens`, or its default.
    context_limit: Option<u64>,
    trained_context: OnceLock<Option<u64>>,
}

impl Api {
    /// `settings` are the user's for this provider, and `variable` reads their environment.
    pub fn new(
        provider: &str,
        model: &str,
        settings: Option<&Provider>,
        variable: VariableLookup,
    ) -> Result<Api, String> {
        let own = settings.cloned().unwrap_or_default();
        let built_in = match BuiltIn::named(provider, variable) {
            Some(built_in) => built_in,
            None if own.base_url.is_some() => {
                BuiltIn { wire: Wire::Compatible, base_url: String::new(), key_variable: None }
            }
            None => {
                return Err(format!(
                    "there is no provider {provider:?}: use anthropic, openai, gemini, openrouter or ollama, or set `providers.{provider}.base_url`"
                ));
            }
        };
        let base_url = own.base_url.unwrap_or(built_in.base_url).trim_end_matches('/').to_owned();
        let wire = match &own.api {
            Some(name) => Wire::named(name).ok_or(format!("`providers.{provider}.api` names no format"))?,
            // That is the address of Ollama's OpenAI-like API, which may be all that a proxy passes on.
            None if built_in.wire == Wire::Ollama && base_url.ends_with("/v1") => Wire::Compatible,
            None => built_in.wire,
        };

        let key_variable =
            own.api_key_env.as_deref().or(built_in.key_variable).filter(|name| !name.is_empty());
        if key_variable.is_some_and(|name| !settings::is_variable_name(name)) {
            // It may be the key itself, so it is not repeated.
            return Err(format!("`providers.{provider}.api_key_env` must name an environment variable"));
        }
        let key = key_variable.and_then(variable);
        if let Some(name) = key_variable
            && key.is_none()
            && base_url.starts_with("https:")
        {
            return Err(format!("set {name} to use {provider}"));
        }
        if !is_model_name(model) {
            return Err(format!("{model:?} is not a model's name"));
        }

        let is_free = provider == "ollama" || wire == Wire::Ollama;
        Ok(Api {
            wire,
            max_output_tokens: own.max_output_tokens.unwrap_or(wire.usual_output_limit()),
            endpoint: Endpoint {
                provider: provider.to_owned(),
                headers: wire.headers(key.as_deref(), key_variable == Some(ANTHROPIC_TOKEN)),
                proxy: proxy::for_url(&base_url, variable),
            },
            model: model.to_owned(),
            base_url,
            key,
            prices: own.input_price.zip(own.output_price).or(is_free.then_some((0.0, 0.0))),
            context_limit: own.context_tokens.or((wire == Wire::Ollama).then_some(ollama::LARGEST_CONTEXT)),
            trained_context: OnceLock::new(),
        })
    }

    /// Posts a request body as it is.
    pub fn send(&self, body: &str, deadline: Duration) -> Result<Reply, CallError> {
        let response = self.endpoint.post(&self.wire.url(&self.base_url, &self.model), body, deadline);
        let response = response.map_err(|error| self.without_key(error))?;
        let mut reply = self.wire.reply(response.body()).map_err(|error| self.without_key(error))?;
        if let Some(usage) = &mut reply.usage
            && let Some(cost) = response.headers().get(COST_HEADER)
        {
            // A gateway says 0 of a model whose price it does not know.
            usage.usd = usage.usd.or(cost.to_str().unwrap_or_default().parse().ok().filter(|usd| *usd > 0.0));
        }
        Ok(reply)
    }

    /// A provider's error may quote the key.
    fn without_key(&self, mut error: CallError) -> CallError {
        if let Some(key) = &self.key
            && let CallError::Failed(message)
            | CallError::Refused { message, .. }
            | CallError::Busy { message, .. } = &mut error
        {
            *message = message.replace(key, REDACTED);
        }
        error
    }

    /// The most tokens that a prompt and its answer can have together, if that is known.
    fn context(&self) -> Option<u64> {
        let trained = self.trained_context.get_or_init(|| {
            if self.wire != Wire::Ollama {
                return None;
            }
            let url = format!("{}/api/show", self.base_url.trim_end_matches("/v1"));
            // If this fails, so will the review's own call, which reports why.
            let shown =
                self.endpoint.post(&url, &json!({"model": self.model}).to_string(), LOOKUP_DEADLINE).ok()?;
            ollama::trained_context(shown.body())
        });
        [*trained, self.context_limit].into_iter().flatten().min()
    }

    /// Of a small context, the answer gets a quarter.
    fn answer_tokens(&self) -> u64 {
        self.context().map_or(self.max_output_tokens, |context| self.max_output_tokens.min(context / 4))
    }
}

impl Reviewer for Api {
    fn profile(&self) -> String {
        format!("{}/{}", self.endpoint.provider, self.model)
    }

    fn prompt_room(&self) -> Option<usize> {
        // Commands and paths come to about three characters a token.
        Some(3 * (self.context()? - self.answer_tokens()) as usize)
    }

    fn ask(&self, prompt: &Prompt, deadline: Duration) -> Result<Reply, CallError> {
        let text = prompt.whole();
        let estimate = estimate_tokens(&text);
        if self.context().is_some_and(|context| estimate >= context) {
            return Err(CallError::Stopped {
                reason: StopReason::ContextLimit,
                usage: Some(Usage::default()),
            });
        }
        let mut request = self.wire.request(&self.model, prompt, self.answer_tokens());
        if self.wire == Wire::Ollama {
            let needed = estimate * 4 / 3 + self.answer_tokens();
            request["options"]["num_ctx"] = ollama::context_to_ask_for(needed, self.context()).into();
        }
        let reply = self.send(&request.to_string(), deadline)?;
        if matches!(self.wire, Wire::Compatible | Wire::Ollama)
            && let Some(usage) = reply.usage
            && was_cut_to_fit(&text, usage.input)
        {
            return Err(CallError::Stopped { reason: StopReason::ContextLimit, usage: Some(usage) });
        }
        Ok(reply)
    }

    fn price(&self, usage: &Usage) -> Option<f64> {
        match self.prices {
            Some((input, output)) => Some((usage.input as f64 * input + usage.output as f64 * output) / 1e6),
            None => crate::list_price(&self.model, usage),
        }
    }
}

fn is_model_name(name: &str) -> bool {
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.:/@".contains(c));
    !name.is_empty() && is_plain && !name.contains("..")
}

/// Whether a server read only as much of a prompt as its context holds. The one sign is its count: too
/// low for the text, and at a size that contexts come in, such as 4,096 tokens for 30,000 characters.
fn was_cut_to_fit(prompt: &str, counted_tokens: u64) -> bool {
    let is_context_size = (11..=17).any(|power| counted_tokens.abs_diff(1 << power) <= 8);
    is_context_size && prompt.chars().count() as u64 > 4 * counted_tokens
}
