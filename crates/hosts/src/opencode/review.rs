//! OpenCode as the reviewer.

use std::process::Command;

use serde_json::{Value, json};
use wellworn_core::learn::review::{CallError, Reply, Usage};
use wellworn_providers::process::Finished;

use super::route;
use crate::reviewer::{Call, count, failure, json_lines, known_cost, unless_stopped};

pub(super) fn command(call: &Call) -> std::io::Result<Command> {
    // Plugins stay on, since some logins are plugins. Ours sees the reviewer's variable and does nothing.
    let mut command = call
        .command("run --agent wellworn-reviewer --title review --format json --print-logs --log-level ERROR");
    let efforts = format!("EFFORTS = {}", json!(call.limits.effort.and_lower()));
    let plugin = call.write("reviewer.js", &include_str!("reviewer.js").replace("EFFORTS = []", &efforts))?;
    if !call.carried.is_null() {
        call.write("opencode.json", &call.carried.to_string())?;
    }
    // The config travels in a variable, and on Windows `cmd` may drop one of more than 8,191 characters.
    let prompt_file = call.write("system.md", call.system)?;
    let prompt =
        format!("{{file:{}}}", prompt_file.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"));
    let reviewer = json!({"mode": "primary", "prompt": prompt, "permission": {"*": "deny"}});
    let mut config = json!({"snapshot": false, "share": "disabled", "plugin": [plugin], "agent": {"wellworn-reviewer": reviewer}});
    // This replaces the user's own inline config, whose providers are part of the route.
    if let Some(providers) = route::inline_config(call.env).get("provider") {
        config["provider"] = providers.clone();
    }
    command.env("OPENCODE_DB", ":memory:").env(route::INLINE_CONFIG, config.to_string());
    if let (Some(provider), Some(model)) = (call.provider, call.model) {
        command.args(["--model", &format!("{provider}/{model}")]);
    }
    Ok(command)
}

pub(super) fn reply(finished: &Finished) -> Result<Reply, CallError> {
    let events = json_lines(finished);
    let last = |kind: &str| events.iter().rfind(|event| event["type"] == kind);
    if let Some(event) = last("error") {
        return Err(reported_error(&event["error"], finished));
    }
    let step = last("step_finish").map(|event| &event["part"]);
    let text = last("text").and_then(|event| event["part"]["text"].as_str());
    let reply = Reply { text: text.unwrap_or_default().to_owned(), model: None, usage: step.map(usage) };
    let reply = unless_stopped(step.map_or(&Value::Null, |step| &step["reason"]), reply)?;
    if text.is_some() { Ok(reply) } else { Err(finished.failure()) }
}

fn reported_error(error: &Value, finished: &Finished) -> CallError {
    let data = &error["data"];
    if let (Some(status), Some(message)) = (data["statusCode"].as_u64(), data["message"].as_str()) {
        return CallError::Failed(format!("{status} {message}"));
    }
    // Of an error of its own, such as an unknown model, only the log has the cause.
    let logged = finished.err.rsplit_once(" error=\"").and_then(|(_, rest)| rest.split('"').next());
    match logged {
        Some(cause) if error["name"] == "UnknownError" => CallError::Failed(cause.to_owned()),
        _ => failure(data.get("message"), finished),
    }
}

fn usage(step: &Value) -> Usage {
    let tokens = &step["tokens"];
    let cached = count(&tokens["cache"]["read"]);
    Usage {
        input: count(&tokens["input"]) + count(&tokens["cache"]["write"]) + cached,
        cached,
        output: count(&tokens["output"]) + count(&tokens["reasoning"]),
        usd: known_cost(&step["cost"]),
    }
}
