//! The request and reply formats of the model APIs.

use serde_json::{Value, json};
use wellworn_core::learn::review::{CallError, Prompt, Reply, StopReason, Usage};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wire {
    Anthropic,
    OpenAi,
    /// OpenAI's chat format as other servers speak it.
    Compatible,
    Gemini,
    Ollama,
}

impl Wire {
    pub fn named(name: &str) -> Option<Wire> {
        match name {
            "anthropic" => Some(Wire::Anthropic),
            "openai" => Some(Wire::OpenAi),
            "openai-compatible" => Some(Wire::Compatible),
            "gemini" => Some(Wire::Gemini),
            "ollama" => Some(Wire::Ollama),
            _ => None,
        }
    }

    pub(crate) fn usual_output_limit(self) -> u64 {
        match self {
            Wire::Compatible | Wire::Ollama => 8192,
            Wire::Anthropic | Wire::OpenAi | Wire::Gemini => 16_000,
        }
    }

    pub(crate) fn url(self, base: &str, model: &str) -> String {
        match self {
            Wire::Anthropic => format!("{}/v1/messages", base.trim_end_matches("/v1")),
            Wire::OpenAi | Wire::Compatible => format!("{base}/chat/completions"),
            Wire::Gemini => {
                format!("{}/v1beta/models/{model}:generateContent", base.trim_end_matches("/v1beta"))
            }
            Wire::Ollama => format!("{}/api/chat", base.trim_end_matches("/v1")),
        }
    }

    /// `is_token` says that `key` is a bearer token, whatever the format's keys are.
    pub(crate) fn headers(self, key: Option<&str>, is_token: bool) -> Vec<(&'static str, String)> {
        let mut headers = Vec::new();
        if let Some(key) = key {
            headers.push(match self {
                Wire::Anthropic if !is_token => ("x-api-key", key.to_owned()),
                Wire::Gemini => ("x-goog-api-key", key.to_owned()),
                _ => ("authorization", format!("Bearer {key}")),
            });
        }
        if self == Wire::Anthropic {
            headers.push(("anthropic-version", "2023-06-01".to_owned()));
        }
        headers
    }

    pub(crate) fn request(self, model: &str, Prompt { system, user }: &Prompt, max_tokens: u64) -> Value {
        let chat = json!([{"role": "system", "content": system}, {"role": "user", "content": user}]);
        match self {
            Wire::Anthropic => {
                json!({"model": model, "max_tokens": max_tokens, "system": system, "messages": [chat[1]]})
            }
            Wire::OpenAi => json!({
                "model": model,
                "max_completion_tokens": max_tokens,
                "messages": chat,
                "response_format": {"type": "json_object"},
                "store": false,
            }),
            Wire::Compatible => json!({"model": model, "max_tokens": max_tokens, "messages": chat}),
            Wire::Gemini => json!({
                "systemInstruction": {"parts": [{"text": system}]},
                "contents": [{"role": "user", "parts": [{"text": user}]}],
                "generationConfig": {"maxOutputTokens": max_tokens, "responseMimeType": "application/json"},
            }),
            Wire::Ollama => json!({
                "model": model,
                "messages": chat,
                "stream": false,
                "truncate": false,
                "shift": false,
                "options": {"num_predict": max_tokens},
            }),
        }
    }

    pub fn reply(self, body: &Value) -> Result<Reply, CallError> {
        let usage = Some(self.usage(body)).filter(|usage| usage.input > 0);
        if let Some(reason) = self.stop_reason(body) {
            return Err(CallError::Stopped { reason, usage });
        }
        let Some(text) = self.text(body) else {
            return Err(CallError::Failed(format!("the reply has no answer{}", error_message(body))));
        };
        let model = body["model"].as_str().or(body["modelVersion"].as_str()).map(str::to_owned);
        Ok(Reply { text, model, usage })
    }

    fn text(self, body: &Value) -> Option<String> {
        let content = match self {
            Wire::Anthropic => &body["content"],
            Wire::OpenAi | Wire::Compatible => &body["choices"][0]["message"]["content"],
            Wire::Gemini => &body["candidates"][0]["content"]["parts"],
            Wire::Ollama => &body["message"]["content"],
        };
        if let Some(text) = content.as_str() {
            return Some(text.to_owned());
        }
        if content.is_null() && body["choices"][0]["message"].is_object() {
            return Some(String::new());
        }
        let answer_parts = content.as_array()?.iter().filter(|part| part["thought"] != true);
        Some(answer_parts.filter_map(|part| part["text"].as_str()).collect())
    }

    fn usage(self, body: &Value) -> Usage {
        let count = |pointer: &str| body.pointer(pointer).and_then(Value::as_u64).unwrap_or_default();
        // OpenRouter says what a call cost. With a key of the user's own, most of that is billed upstream.
        let mut usd = body["usage"]["cost"].as_f64();
        if body["usage"]["is_byok"] == true {
            let upstream = body["usage"]["cost_details"]["upstream_inference_cost"].as_f64();
            usd = upstream.map(|upstream| upstream + usd.unwrap_or_default());
        }
        match self {
            Wire::Anthropic => {
                let cached = count("/usage/cache_read_input_tokens");
                let uncached = count("/usage/input_tokens") + count("/usage/cache_creation_input_tokens");
                Usage { input: uncached + cached, cached, output: count("/usage/output_tokens"), usd }
            }
            Wire::OpenAi | Wire::Compatible => Usage {
                input: count("/usage/prompt_tokens"),
                cached: count("/usage/prompt_tokens_details/cached_tokens"),
                output: count("/usage/completion_tokens"),
                usd,
            },
            Wire::Gemini => Usage {
                input: count("/usageMetadata/promptTokenCount"),
                cached: count("/usageMetadata/cachedContentTokenCount"),
                output: count("/usageMetadata/candidatesTokenCount")
                    + count("/usageMetadata/thoughtsTokenCount"),
                usd,
            },
            Wire::Ollama => {
                Usage { input: count("/prompt_eval_count"), cached: 0, output: count("/eval_count"), usd }
            }
        }
    }

    /// Why the model did not finish, if it did not.
    fn stop_reason(self, body: &Value) -> Option<StopReason> {
        if body["promptFeedback"]["blockReason"].is_string() {
            return Some(StopReason::Declined);
        }
        if body["choices"][0]["message"]["refusal"].as_str().is_some_and(|refusal| !refusal.is_empty()) {
            return Some(StopReason::Declined);
        }
        stop_reason(match self {
            Wire::Anthropic => &body["stop_reason"],
            Wire::OpenAi | Wire::Compatible => &body["choices"][0]["finish_reason"],
            Wire::Gemini => &body["candidates"][0]["finishReason"],
            Wire::Ollama => &body["done_reason"],
        })
    }
}

/// What an API's or an agent's word for the end of an answer means, unless it is a proper end.
pub fn stop_reason(word: &Value) -> Option<StopReason> {
    match word.as_str()? {
        "max_tokens" | "length" | "MAX_TOKENS" => Some(StopReason::OutputLimit),
        "model_context_window_exceeded" => Some(StopReason::ContextLimit),
        "refusal" | "content_filter" | "content-filter" => Some(StopReason::Declined),
        "SAFETY" | "RECITATION" | "BLOCKLIST" | "PROHIBITED_CONTENT" | "SPII" | "LANGUAGE" => {
            Some(StopReason::Declined)
        }
        _ => None,
    }
}

/// ": " and the message in an API's error body, if it has one.
pub(crate) fn error_message(body: &Value) -> String {
    match body["error"]["message"].as_str().or(body["error"].as_str()) {
        Some(message) => format!(": {message}"),
        None => String::new(),
    }
}
