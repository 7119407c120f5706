//! OpenCode as the reviewer.

use std::process::Command;

use serde_json::{Value, json};
use wellworn_core::learn::review::{CallError, Reply, Usage};
use wellworn_providers::process::Finished;

use super::route;
use crate::reviewer::{Call, count, failure, json_lines};

pub(super) fn command(call: &Call) -> Command {
    // Plugins stay on, since some logins are plugins. Ours sees the reviewer's variable and does nothing.
    let mut command =
        call.command("run --agent wellworn-reviewer --title review --variant high --format json");
    let reviewer = json!({"mode": "primary", "prompt": call.system, "permission": {"*": "deny"}});
    let mut config =
        json!({"snapshot": false, "share": "disabled", "agent": {"wellworn-reviewer": reviewer}});
    // This replaces the user's own inline config, whose providers are part of the route.
    if let Some(providers) = route::inline_config(call.env).get("provider") {
        config["provider"] = providers.clone();
    }
    command.env("OPENCODE_DB", ":memory:").env(route::INLINE_CONFIG, config.to_string());
    if let (Some(provider), Some(model)) = (call.provider, call.model) {
        command.args(["--model", &format!("{provider}/{model}")]);
    }
    command
}

pub(super) fn reply(finished: &Finished) -> Result<Reply, CallError> {
    let events = json_lines(finished);
    let last = |kind: &str| events.iter().rfind(|event| event["type"] == kind);
    let (Some(text), None) = (last("text"), last("error")) else {
        return Err(failure(last("error").and_then(|event| event.pointer("/error/data/message")), finished));
    };
    let text = text["part"]["text"].as_str().unwrap_or_default().to_owned();
    Ok(Reply { text, model: None, usage: last("step_finish").map(|event| usage(&event["part"])) })
}

fn usage(step: &Value) -> Usage {
    let tokens = &step["tokens"];
    let cached = count(&tokens["cache"]["read"]);
    Usage {
        input: count(&tokens["input"]) + count(&tokens["cache"]["write"]) + cached,
        cached,
        output: count(&tokens["output"]) + count(&tokens["reasoning"]),
        usd: step["cost"].as_f64(),
    }
}
