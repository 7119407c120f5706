//! Claude Code as the reviewer.

use std::process::Command;

use serde_json::Value;
use wellworn_core::learn::review::{CallError, Reply, Usage};
use wellworn_providers::process::Finished;

use crate::reviewer::{Call, count, failure};

pub(super) fn command(call: &Call) -> Command {
    // Not `--bare`, which ignores a subscription. No schema either: it is a tool, and costs a second request.
    let mut command = call.command(
        "-p --safe-mode --strict-mcp-config --no-session-persistence --effort max --output-format json",
    );
    command
        .args(["--tools", "", "--system-prompt", call.system])
        .args(call.model.iter().flat_map(|model| ["--model", model]));
    // Headless, Claude Code prefers a key in the environment to the user's login without asking.
    if super::connect::uses_login(call.env) {
        command.env_remove("ANTHROPIC_API_KEY");
    }
    command
}

pub(super) fn reply(finished: &Finished) -> Result<Reply, CallError> {
    let result: Value = serde_json::from_str(&finished.out).unwrap_or_default();
    // With `verbose` set it prints every message, and the result last.
    let result = result.as_array().and_then(|all| all.last()).unwrap_or(&result);
    let structured = result.get("structured_output").filter(|it| it.is_object()).map(Value::to_string);
    let text =
        structured.or(result["result"].as_str().map(str::to_owned)).filter(|_| result["is_error"] != true);
    let (usage, cached) = (&result["usage"], count(&result["usage"]["cache_read_input_tokens"]));
    let input = count(&usage["input_tokens"]) + count(&usage["cache_creation_input_tokens"]) + cached;
    Ok(Reply {
        text: text.ok_or_else(|| failure(result.get("result"), finished))?,
        model: result["modelUsage"].as_object().and_then(|models| models.keys().next().cloned()),
        usage: Some(Usage {
            input,
            cached,
            output: count(&usage["output_tokens"]),
            usd: result["total_cost_usd"].as_f64(),
        }),
    })
}
