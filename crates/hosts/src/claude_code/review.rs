//! Claude Code as the reviewer.

use std::process::Command;

use serde_json::Value;
use wellworn_core::learn::review::{CallError, Reply, StopReason, Usage};
use wellworn_providers::process::Finished;

use super::route;
use crate::reviewer::{Call, MAX_OUTPUT_TOKENS, count, failure, known_cost, unless_stopped};
use crate::route::{HostRun, RunStage};

const OUTPUT_LIMIT: &str = "CLAUDE_CODE_MAX_OUTPUT_TOKENS";

pub(super) fn command(call: &Call) -> std::io::Result<Command> {
    // Not `--bare`, which ignores a subscription. No schema either: it is a tool, and costs a second request.
    let mut command =
        call.command("-p --safe-mode --strict-mcp-config --no-session-persistence --output-format json");
    command.args(["--effort", &call.limits.effort.to_string()]);
    // The budget is looked at only after each request, so the output limit has to bound the first.
    command.args(["--max-budget-usd", &call.limits.usd.to_string()]);
    if call.env.get(OUTPUT_LIMIT).is_none() {
        command.env(OUTPUT_LIMIT, MAX_OUTPUT_TOKENS.to_string());
    }
    command.args(["--tools", "", "--system-prompt-file"]).arg(call.write("system.md", call.system)?);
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
    let usage = usage(result);
    if result["subtype"] == "error_max_budget_usd" {
        return Err(CallError::Stopped { reason: StopReason::Budget, usage: Some(usage) });
    }
    let text = result["result"].as_str().unwrap_or_default().to_owned();
    let model = result["modelUsage"].as_object().and_then(|models| models.keys().next().cloned());
    let reply = unless_stopped(&result["stop_reason"], Reply { text, model, usage: Some(usage) })?;
    if result["is_error"] != true && result["result"].is_string() {
        return Ok(reply);
    }
    if reply.text.starts_with("Not logged in") {
        return Err(CallError::Failed(format!("Claude Code is not logged in. {}", route::TOKEN_REMEDY)));
    }
    if reply.text.contains("output token maximum") {
        return Err(CallError::Stopped { reason: StopReason::OutputLimit, usage: Some(usage) });
    }
    Err(failure(result.get("result"), finished))
}

/// By model, the counts cover every request of the run. The plain ones can leave out the last.
fn usage(result: &Value) -> Usage {
    let mut usage = Usage { usd: known_cost(&result["total_cost_usd"]), ..Usage::default() };
    for (_, tokens) in result["modelUsage"].as_object().into_iter().flatten() {
        let cached = count(&tokens["cacheReadInputTokens"]);
        usage.input += count(&tokens["inputTokens"]) + count(&tokens["cacheCreationInputTokens"]) + cached;
        usage.cached += cached;
        usage.output += count(&tokens["outputTokens"]);
    }
    usage
}
