//! The request and reply formats of the model APIs.

use serde_json::{Value, json};
use wellworn_core::learn::review::{CallError, Prompt, Reply, Usage};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wire {
    Anthropic,
    OpenAi,
    /// OpenAI's chat format as other servers speak it.
    Compatible,
    Gemini,
}

impl Wire {
    pub fn named(name: &str) -> Option<Wire> {
        let wires = [
            ("anthropic", Wire::Anthropic),
            ("openai", Wire::OpenAi),
            ("openai-compatible", Wire::Compatible),
            ("gemini", Wire::Gemini),
        ];
        wires.into_iter().find(|(known, _)| *known == name).map(|(_, wire)| wire)
    }

    pub(crate) fn url(self, base: &str, model: &str) -> String {
        let base = base.trim_end_matches('/');
        match self {
            Wire::Anthropic => format!("{}/v1/messages", base.trim_end_matches("/v1")),
            Wire::OpenAi | Wire::Compatible => format!("{base}/chat/completions"),
            Wire::Gemini => {
                format!("{}/v1beta/models/{model}:generateContent", base.trim_end_matches("/v1beta"))
            }
        }
    }

    pub(crate) fn headers(self, key: Option<&str>) -> Vec<(&'static str, String)> {
        let key = key.map(|key| match self {
            Wire::Anthropic => ("x-api-key", key.to_owned()),
            Wire::OpenAi | Wire::Compatible => ("authorization", format!("Bearer {key}")),
            Wire::Gemini => ("x-goog-api-key", key.to_owned()),
        });
        key.into_iter()
            .chain((self == Wire::Anthropic).then(|| ("anthropic-version", "2023-06-01".to_owned())))
            .collect()
    }

    pub(crate) fn request(self, model: &str, Prompt { system, user }: &Prompt, max_tokens: u64) -> Value {
        let chat = json!([{"role": "system", "content": system}, {"role": "user", "content": user}]);
        match self {
            Wire::Anthropic => {
                json!({"model": model, "max_tokens": max_tokens, "system": system, "messages": [chat[1]]})
            }
            Wire::OpenAi => {
                json!({"model": model, "max_completion_tokens": max_tokens, "messages": chat, "response_format": {"type": "json_object"}, "store": false})
            }
            Wire::Compatible => json!({"model": model, "max_tokens": max_tokens, "messages": chat}),
            Wire::Gemini => json!({
                "systemInstruction": {"parts": [{"text": system}]},
                "contents": [{"role": "user", "parts": [{"text": user}]}],
                "generationConfig": {"maxOutputTokens": max_tokens, "responseMimeType": "application/json"},
            }),
        }
    }

    /// An answer that the output limit cut off comes back as it is, and fails as invalid JSON.
    pub fn reply(self, body: &Value) -> Result<Reply, CallError> {
        let count = |pointer: &str| body.pointer(pointer).and_then(Value::as_u64).unwrap_or_default();
        let texts = |parts: &Value| {
            Some(
                parts
                    .as_array()?
                    .iter()
                    .filter(|part| part["thought"] != true)
                    .filter_map(|part| part["text"].as_str())
                    .collect::<String>(),
            )
        };
        let (text, [input, cached, output]) = match self {
            Wire::Anthropic => {
                let cached = count("/usage/cache_read_input_tokens");
                (
                    texts(&body["content"]),
                    [
                        count("/usage/input_tokens") + count("/usage/cache_creation_input_tokens") + cached,
                        cached,
                        count("/usage/output_tokens"),
                    ],
                )
            }
            Wire::OpenAi | Wire::Compatible => {
                let message = body.pointer("/choices/0/message");
                let text = message.map(|it| {
                    it["content"]
                        .as_str()
                        .map(str::to_owned)
                        .or_else(|| texts(&it["content"]))
                        .unwrap_or_default()
                });
                (
                    text,
                    [
                        "/usage/prompt_tokens",
                        "/usage/prompt_tokens_details/cached_tokens",
                        "/usage/completion_tokens",
                    ]
                    .map(count),
                )
            }
            Wire::Gemini => {
                let usage = |name: &str| count(&format!("/usageMetadata/{name}TokenCount"));
                (
                    texts(&body["candidates"][0]["content"]["parts"]),
                    [usage("prompt"), usage("cachedContent"), usage("candidates") + usage("thoughts")],
                )
            }
        };
        let text =
            text.ok_or_else(|| CallError::Failed(format!("the reply has no answer{}", error_message(body))))?;
        let model = body["model"].as_str().or(body["modelVersion"].as_str()).map(str::to_owned);
        Ok(Reply { text, model, usage: (input > 0).then_some(Usage { input, cached, output, usd: None }) })
    }
}

/// ": " and the message in an API's error body, if it has one.
pub(crate) fn error_message(body: &Value) -> String {
    body["error"]["message"]
        .as_str()
        .or(body["error"].as_str())
        .map(|message| format!(": {message}"))
        .unwrap_or_default()
}
