//! Pi as the reviewer.

use std::process::Command;

use serde_json::Value;
use wellworn_core::learn::review::{CallError, Reply, Usage};
use wellworn_providers::process::Finished;

use crate::reviewer::{Call, count, failure, json_lines};

pub(super) fn command(call: &Call) -> Command {
    let mut command = call.command(
        "--mode json --no-session --no-tools --no-extensions --no-skills --no-prompt-templates --no-context-files --no-approve --offline --thinking xhigh",
    );
    command.args(["--system-prompt", call.system]);
    // As PROVIDER/MODEL the name could also match a model of a reseller's.
    if let (Some(provider), Some(model)) = (call.provider, call.model) {
        command.args(["--provider", provider, "--model", model]);
    }
    command
}

pub(super) fn reply(finished: &Finished) -> Result<Reply, CallError> {
    let events = json_lines(finished);
    let is_answer =
        |event: &&Value| event["type"] == "message_end" && event["message"]["role"] == "assistant";
    let message = &events.iter().rfind(is_answer).ok_or_else(|| finished.failure())?["message"];
    // Pi exits 0 on a provider error. Only the message tells.
    if message["stopReason"] == "error" || message["stopReason"] == "aborted" {
        return Err(failure(message.get("errorMessage"), finished));
    }
    let blocks = message["content"].as_array().into_iter().flatten();
    let text = blocks.filter_map(|block| block["text"].as_str()).collect();
    let tokens = &message["usage"];
    let cached = count(&tokens["cacheRead"]);
    let usage = Usage {
        input: count(&tokens["input"]) + count(&tokens["cacheWrite"]) + cached,
        cached,
        output: count(&tokens["output"]),
        usd: tokens["cost"]["total"].as_f64(),
    };
    Ok(Reply { text, model: message["model"].as_str().map(str::to_owned), usage: Some(usage) })
}
