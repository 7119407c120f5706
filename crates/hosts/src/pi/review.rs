//! Pi as the reviewer.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use wellworn_core::files;
use wellworn_core::learn::review::{CallError, Reply, Usage};
use wellworn_providers::process::Finished;

use super::agent_folder;
use crate::Environment;
use crate::reviewer::{Call, count, failure, json_lines, known_cost, unless_stopped};
use crate::route::plugins_mention;
use crate::setup::read_json;

pub(super) fn command(call: &Call) -> std::io::Result<Command> {
    let mut command = call.command(
        "--mode json --no-session --no-tools --no-extensions --no-skills --no-prompt-templates --no-context-files --no-approve --offline",
    );
    command.args(["--thinking", &call.limits.effort.to_string()]);
    // Pi reads the prompt from a file, if the argument names one.
    command.arg("--system-prompt").arg(call.write("system.md", call.system)?);
    for extension in call.plugins {
        command.arg("--extension").arg(extension);
    }
    // As PROVIDER/MODEL the name could also match a model of a reseller's.
    if let (Some(provider), Some(model)) = (call.provider, call.model) {
        command.args(["--provider", provider, "--model", model]);
    }
    Ok(command)
}

/// The default model, if it is one of `provider`'s.
pub(super) fn present_model(env: &Environment, provider: &str) -> Option<String> {
    let settings = read_json(&agent_folder(env).join("settings.json"));
    let model = settings["defaultModel"].as_str()?;
    (settings["defaultProvider"] == provider).then(|| model.to_owned())
}

/// The user's extensions and packages that register `provider`, or the default one if that is empty.
pub(super) fn provider_extensions(env: &Environment, provider: &str) -> Vec<PathBuf> {
    let folder = agent_folder(env);
    let settings = read_json(&folder.join("settings.json"));
    let provider = if provider.is_empty() { settings["defaultProvider"].as_str() } else { Some(provider) };
    let Some(provider) = provider else { return Vec::new() };

    let mut extensions = files::entries(&folder.join("extensions"));
    for list in ["extensions", "packages"] {
        for item in settings[list].as_array().into_iter().flatten() {
            if let Some(source) = item.as_str().or(item["source"].as_str()) {
                extensions.push(installed_at(source, &folder, env));
            }
        }
    }
    extensions.retain(|extension| {
        let names_it =
            ['"', '\''].iter().any(|quote| plugins_mention(extension, &format!("{quote}{provider}{quote}")));
        !extension.ends_with("wellworn.ts") && names_it && plugins_mention(extension, "registerProvider")
    });
    extensions
}

/// Where Pi keeps a source such as `npm:@team/gateway@1.2`, `git:example.com/team/gateway@v1` or `./own.ts`.
fn installed_at(source: &str, agent_folder: &Path, env: &Environment) -> PathBuf {
    let without_version = |name: &str| match name.rsplit_once('@') {
        Some((start, version)) if !start.is_empty() && !version.contains('/') => start.to_owned(),
        _ => name.to_owned(),
    };
    if let Some(package) = source.strip_prefix("npm:") {
        return agent_folder.join("npm/node_modules").join(without_version(package));
    }
    if !source.starts_with("git:") && !source.contains("://") {
        return agent_folder.join(env.expand(source));
    }
    let address = source.rsplit_once("://").map_or(source.trim_start_matches("git:"), |(_, rest)| rest);
    let repository = without_version(address.trim_start_matches("git@")).replace(':', "/");
    agent_folder.join("git").join(repository.trim_end_matches(".git"))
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
        usd: known_cost(&tokens["cost"]["total"]),
    };
    let model = message["model"].as_str().map(str::to_owned);
    unless_stopped(&message["stopReason"], Reply { text, model, usage: Some(usage) })
}
