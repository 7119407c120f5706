//! Claude Code as the reviewer.

use std::process::Command;

use serde_json::Value;
use wellworn_core::learn::review::{CallError, Reply, Usage};
use wellworn_providers::process::Finished;

use super::route;
use crate::reviewer::{Call, count, failure};
use crate::route::{HostRun, RunStage};

pub(super) fn command(call: &Call) -> std::io::Result<Command> {
    // Not `--bare`, which ignores a subscription. No schema either: it is a tool, and costs a second request.
    let mut command = call.command(
        "-p --safe-mode --strict-mcp-config --no-session-persistence --effort max --output-format json",
    );
    command.args(["--tools", "", "--system-prompt", call.system]);
    if !call.carried.is_null() {
        command.arg("--settings").arg(call.write("settings.json", &call.carried.to_string())?);
    }
    let stage = RunStage::Planned { carried: call.carried };
    let run = HostRun { env: call.env, folder: call.folder, provider: "", stage };
    // Asking for a model by its plain name would go round the ARN in the settings.
    if let Some(model) = call.model
        && (route::is_arn(model) || !route::names_an_arn(&run))
    {
        command.args(["--model", model]);
    }
    // Headless, Claude Code prefers a key in the environment to the user's login without asking.
    if route::uses_login(call.env) {
        command.env_remove("ANTHROPIC_API_KEY");
    }
    Ok(command)
}

pub(super) fn reply(finished: &Finished) -> Result<Reply, CallError> {
    let printed: Value = serde_json::from_str(&finished.out).unwrap_or_default();
    // With `verbose` set it prints every message, and the result last.
    let result = printed.as_array().and_then(|messages| messages.last()).unwrap_or(&printed);
    let text = match (&result["structured_output"], result["result"].as_str()) {
        _ if result["is_error"] == true => return Err(failure(result.get("result"), finished)),
        (structured @ Value::Object(_), _) => structured.to_string(),
        (_, Some(text)) => text.to_owned(),
        (_, None) => return Err(finished.failure()),
    };
    let tokens = &result["usage"];
    let cached = count(&tokens["cache_read_input_tokens"]);
    let usage = Usage {
        input: count(&tokens["input_tokens"]) + count(&tokens["cache_creation_input_tokens"]) + cached,
        cached,
        output: count(&tokens["output_tokens"]),
        usd: result["total_cost_usd"].as_f64(),
    };
    let model = result["modelUsage"].as_object().and_then(|models| models.keys().next().cloned());
    Ok(Reply { text, model, usage: Some(usage) })
}
