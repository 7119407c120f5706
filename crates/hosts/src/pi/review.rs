//! Pi as the reviewer.

use std::process::Command;

use wellworn_core::learn::review::{CallError, Reply, Usage};
use wellworn_providers::process::Finished;

use crate::reviewer::{Call, count, failure, json_lines};

pub(super) fn command(call: &Call) -> Command {
    let mut command = call.command(
        "--mode json --no-session --no-tools --no-extensions --no-skills --no-prompt-templates --no-context-files --no-approve --offline --thinking xhigh",
    );
    command.args(["--system-prompt", call.system]);
    if let (Some(provider), Some(model)) = (call.provider, call.model) {
        command.args(["--model", &format!("{provider}/{model}")]);
    }
    command
}

pub(super) fn reply(finished: &Finished) -> Result<Reply, CallError> {
    let events = json_lines(finished);
    let last = events
        .iter()
        .rfind(|event| event["type"] == "message_end" && event["message"]["role"] == "assistant");
    message_reply(&last.ok_or_else(|| finished.failure())?["message"])
        .map_err(|message| failure(message.as_ref(), finished))
}

/// Reads one of Pi's assistant messages. Pi exits 0 on a provider error; only the message tells.
pub(super) fn message_reply(message: &serde_json::Value) -> Result<Reply, Option<serde_json::Value>> {
    if message["stopReason"] == "error" || message["stopReason"] == "aborted" {
        return Err(message.get("errorMessage").cloned());
    }
    let (usage, cached) = (&message["usage"], count(&message["usage"]["cacheRead"]));
    let input = count(&usage["input"]) + count(&usage["cacheWrite"]) + cached;
    Ok(Reply {
        text: message["content"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|block| block["text"].as_str())
            .collect(),
        model: message["model"].as_str().map(str::to_owned),
        usage: Some(Usage {
            input,
            cached,
            output: count(&usage["output"]),
            usd: usage["cost"]["total"].as_f64(),
        }),
    })
}
