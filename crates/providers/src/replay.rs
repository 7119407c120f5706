//! A review appended to the conversation that it is about, so that the provider reads it from its cache.
//!
//! The host's request is never parsed and written again. It is cut open at the end of its messages,
//! and every byte before and after stays, except those that ask for a stream or would have a tool run.

use std::collections::HashMap;
use std::ops::Range;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use wellworn_core::learn::review::{CallError, Prompt, Reply, Reviewer, Usage};

use crate::{Api, Wire};

/// These have the provider act by itself, whatever `tool_choice` says.
const ACTING_FIELDS: [&str; 2] = ["mcp_servers", "web_search_options"];

const SHAPING_FIELDS: [&str; 4] = ["/response_format", "/output_config/format", "/stop", "/stop_sequences"];

/// A conversation's last request, and the content of the message that answered it.
#[derive(Debug, Deserialize, Serialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Replay {
    /// The last request to the provider, byte for byte: Anthropic Messages or OpenAI Chat Completions.
    #[schemars(with = "serde_json::Map<String, Value>")]
    request: Box<RawValue>,
    /// The content of the final assistant message: text, or a list of blocks.
    #[schemars(with = "Value")]
    answer: Box<RawValue>,
}

pub struct Replaying {
    pub api: Api,
    pub replay: Replay,
}

impl Replay {
    /// Why it cannot be replayed on `model`, if it cannot.
    pub fn check(&self, wire: Wire, model: &str) -> Result<(), String> {
        let request: Value = serde_json::from_str(self.request.get()).map_err(|error| error.to_string())?;
        if request["model"] != model {
            return Err("its request is for another model than the exchange".into());
        }
        if let Some(field) = ACTING_FIELDS.iter().find(|field| !request[**field].is_null()) {
            return Err(format!("`{field}` would have the provider run tools"));
        }
        let is_set = |value: &Value| !value.is_null() && *value != json!([]) && value["type"] != "text";
        if let Some(field) = SHAPING_FIELDS.iter().find(|field| request.pointer(field).is_some_and(is_set)) {
            return Err(format!("`{}` would cut or reshape the review's answer", &field[1..]));
        }
        if !self.answer.get().starts_with(['"', '[']) {
            return Err("its answer must be text or a list of content blocks".into());
        }
        self.followed_by(wire, "")?;
        Ok(())
    }

    /// The request, with the answer and then `question` as two more messages.
    fn followed_by(&self, wire: Wire, question: &str) -> Result<String, String> {
        if matches!(wire, Wire::Gemini | Wire::Ollama) {
            return Err("only the Anthropic and OpenAI formats can be replayed".into());
        }
        let request = self.request.get();
        let fields: HashMap<String, &RawValue> =
            serde_json::from_str(request).map_err(|_| "its request is not an object")?;
        let value = |key: &str| {
            fields.get(key).and_then(|raw| serde_json::from_str::<Value>(raw.get()).ok()).unwrap_or_default()
        };
        let span = |key: &str| {
            let text = fields.get(key)?.get();
            let start = text.as_ptr().addr() - request.as_ptr().addr();
            Some(start..start + text.len())
        };
        let has_messages = value("messages").as_array().is_some_and(|messages| !messages.is_empty());
        let end = span("messages").filter(|_| has_messages).ok_or("its request has no messages")?.end - 1;
        let more = format!(
            r#",{{"role":"assistant","content":{}}},{}"#,
            self.answer,
            json!({"role": "user", "content": question})
        );
        let mut edits: Vec<(Range<usize>, String)> = vec![(end..end, more)];
        edits.extend(span("stream").map(|span| (span, "false".into())));
        edits.extend(span("stream_options").map(|span| (span, "null".into())));
        // Changing the choice costs the cache, so it is left alone when only the host could run a tool.
        if could_run_a_tool(&value("tools"), &value("tool_choice")) {
            let none = if wire == Wire::Anthropic { r#"{"type":"none"}"# } else { r#""none""# };
            let close = request.len() - 1;
            edits.push(
                span("tool_choice")
                    .map_or((close..close, format!(r#","tool_choice":{none}"#)), |span| (span, none.into())),
            );
        }
        edits.sort_by_key(|(span, _)| std::cmp::Reverse(span.start));
        let mut body = request.to_owned();
        edits.into_iter().for_each(|(span, text)| body.replace_range(span, &text));
        Ok(body)
    }
}

/// Whether a tool is the provider's own, or the model is made to call one.
fn could_run_a_tool(tools: &Value, choice: &Value) -> bool {
    let is_forced = !matches!(choice["type"].as_str().or(choice.as_str()), None | Some("auto" | "none"));
    is_forced || wellworn_core::learn::review::has_hosted_tool(tools)
}

impl Reviewer for Replaying {
    fn profile(&self) -> String {
        self.api.profile()
    }

    fn ask(&self, prompt: &Prompt, deadline: Duration) -> Result<Reply, CallError> {
        let body = self.replay.followed_by(self.api.wire, &prompt.whole()).map_err(CallError::Failed)?;
        self.api.send(&body, deadline)
    }

    fn price(&self, usage: &Usage) -> Option<f64> {
        self.api.price(usage)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn replay(fields: &str) -> Replay {
        let request =
            format!(r#"{{"model": "m", "messages": [ {{"role": "user", "content": "é"}} ]{fields}}}"#);
        serde_json::from_str(&format!(r#"{{"request": {request}, "answer": "Hi"}}"#)).unwrap()
    }

    #[test]
    fn the_choice_of_tool_changes_only_if_one_could_run() {
        let cases = [
            (Wire::Anthropic, r#", "tools": [{"name": "bash"}]"#, Value::Null),
            (Wire::OpenAi, r#", "tools": [{"type": "function"}], "tool_choice": "auto""#, json!("auto")),
            (Wire::OpenAi, r#", "tool_choice": "required""#, json!("none")),
            (Wire::Anthropic, r#", "tool_choice": {"type": "any"}"#, json!({"type": "none"})),
            (Wire::Anthropic, r#", "tools": [{"type": "web_search_20250305"}]"#, json!({"type": "none"})),
        ];
        for (wire, fields, choice) in cases {
            let sent: Value =
                serde_json::from_str(&replay(fields).followed_by(wire, "Why?").unwrap()).unwrap();
            assert_eq!(
                (&sent["tool_choice"], &sent["messages"][2]["content"]),
                (&choice, &json!("Why?")),
                "{fields}"
            );
        }
    }

    #[test]
    fn what_cannot_be_replayed_is_refused() {
        assert_eq!(replay("").check(Wire::OpenAi, "m"), Ok(()));
        assert!(replay("").check(Wire::OpenAi, "other").is_err());
        assert!(replay("").check(Wire::Gemini, "m").is_err());
        assert!(replay(r#", "mcp_servers": []"#).check(Wire::Anthropic, "m").is_err());
        assert!(replay(r#", "stop": ["\n"]"#).check(Wire::OpenAi, "m").is_err());
        assert!(replay(r#", "messages": []"#).check(Wire::Anthropic, "m").is_err());
    }
}
