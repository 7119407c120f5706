//! Codex as the reviewer.

use std::process::Command;
use std::time::Duration;

use serde_json::{Value, json};
use toml_edit::{InlineTable, Item};
use wellworn_core::learn::review::{CallError, Reply, StopReason, Usage, answer_schema};
use wellworn_core::settings::Effort;
use wellworn_providers::process::{self, Finished};

use crate::reviewer::{Call, count, failure, json_lines};

const OPTIONS: &[&str] = &[
    "agents.enabled=false",
    "approval_policy=never",
    "include_environment_context=false",
    "include_permissions_instructions=false",
    "project_doc_max_bytes=0",
    "skills.include_instructions=false",
    "tools.experimental_request_user_input.enabled=false",
    "web_search=disabled",
];
const DISABLED_FEATURES: &[&str] = &[
    "apps",
    "goals",
    "hooks",
    "image_generation",
    "memories",
    "multi_agent",
    "plugins",
    "shell_tool",
    "sleep_tool",
    "tool_suggest",
    "unified_exec",
    "view_image",
];

pub(super) fn command(call: &Call) -> std::io::Result<Command> {
    let mut command = call.command("exec --ephemeral --skip-git-repo-check -s read-only --json");
    command.arg("--output-schema").arg(call.write("schema.json", &answer_schema().as_value().to_string())?);
    for option in options(call)? {
        command.args(["-c", &option]);
    }
    if let Some(model) = call.model {
        command.args(["-m", model]);
    }
    command.arg("-");
    // `exec` alone prefers this key to the user's login.
    if super::config_folder(call.env).join("auth.json").exists() {
        command.env_remove("CODEX_API_KEY");
    }
    Ok(command)
}

/// The settings that override the user's, each as `KEY=VALUE`.
fn options(call: &Call) -> std::io::Result<Vec<String>> {
    let mut options: Vec<String> = OPTIONS.iter().map(|option| option.to_string()).collect();
    options.push(format!("model_instructions_file={}", json!(call.write("system.md", call.system)?)));
    let config = super::config(call.env);
    let catalogue = toolless_catalogue(call);
    if let Some(catalogue) = &catalogue {
        options.push(format!(
            "model_catalog_json={}",
            json!(call.write("models.json", &catalogue.to_string())?)
        ));
    }
    let model = call.model.or(config.get("model").and_then(Item::as_str));
    let effort = nearest_effort(call.limits.effort, model, &catalogue.unwrap_or_default());
    options.push(format!("model_reasoning_effort={effort}"));
    if let Some(provider) = call.provider {
        options.push(format!("model_provider={}", json!(provider)));
    }
    if let Some(servers) = config.get("mcp_servers").and_then(Item::as_table_like) {
        // As one table, since Codex splits an option's key at every dot, even in quotes.
        let mut switched_off = InlineTable::new();
        for (name, _) in servers.iter() {
            switched_off.insert(name, InlineTable::from_iter([("enabled", false)]).into());
        }
        options.push(format!("mcp_servers={switched_off}"));
    }
    // As options rather than `--disable`, which fails on a feature that a version does not have.
    for feature in DISABLED_FEATURES {
        options.push(format!("features.{feature}=false"));
    }
    Ok(options)
}

/// Codex passes on any level, and the provider refuses one that the model lacks. Every model that reasons
/// has `high`, so that is the most for one that the catalogue does not list.
fn nearest_effort(wanted: Effort, model: Option<&str>, catalogue: &Value) -> Effort {
    let mut models = catalogue["models"].as_array().into_iter().flatten();
    let listed = models.find(|entry| model.is_none_or(|model| entry["slug"] == model));
    let levels = listed.and_then(|entry| entry["supported_reasoning_levels"].as_array());
    let is_supported =
        |effort: &Effort| levels.into_iter().flatten().any(|level| level["effort"] == effort.to_string());
    wanted.and_lower().into_iter().find(is_supported).unwrap_or(wanted.min(Effort::High))
}

/// The model catalogue without the tools that no option removes.
fn toolless_catalogue(call: &Call) -> Option<Value> {
    let printed = process::run(&mut call.command("debug models"), "", Duration::from_secs(20)).ok()?;
    let mut catalogue: Value = serde_json::from_str(&printed.out).ok()?;
    for model in catalogue.get_mut("models")?.as_array_mut()?.iter_mut().filter(|model| model.is_object()) {
        model["tool_mode"] = Value::Null;
        model["apply_patch_tool_type"] = Value::Null;
        model["multi_agent_version"] = Value::Null;
        model["experimental_supported_tools"] = json!([]);
        model["supports_search_tool"] = json!(false);
    }
    Some(catalogue)
}

pub(super) fn reply(finished: &Finished) -> Result<Reply, CallError> {
    let events = json_lines(finished);
    let last =
        |kind: &str| events.iter().rfind(|event| event["type"] == kind || event["item"]["type"] == kind);
    let (Some(message), Some(end)) = (last("agent_message"), last("turn.completed")) else {
        let error = last("turn.failed").and_then(|event| event.pointer("/error/message"));
        let text = error.and_then(Value::as_str).unwrap_or_default();
        if text.contains("reason: max_output_tokens") {
            return Err(CallError::Stopped { reason: StopReason::OutputLimit, usage: None });
        }
        if text.contains("reason: content_filter") {
            return Err(CallError::Stopped { reason: StopReason::Declined, usage: None });
        }
        return Err(failure(error, finished));
    };
    let tokens = &end["usage"];
    let usage = Usage {
        input: count(&tokens["input_tokens"]),
        cached: count(&tokens["cached_input_tokens"]),
        output: count(&tokens["output_tokens"]),
        usd: None,
    };
    let text = message["item"]["text"].as_str().unwrap_or_default().to_owned();
    Ok(Reply { text, model: None, usage: Some(usage) })
}
