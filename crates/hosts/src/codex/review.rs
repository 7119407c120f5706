//! Codex as the reviewer.

use std::process::Command;
use std::time::Duration;

use serde_json::{Value, json};
use toml_edit::Item;
use wellworn_core::learn::review::{CallError, Reply, Usage, answer_schema};
use wellworn_providers::process::{self, Finished};

use crate::reviewer::{Call, count, failure, json_lines};

const OPTIONS: &[&str] = &[
    "agents.enabled=false",
    "approval_policy=never",
    "include_environment_context=false",
    "include_permissions_instructions=false",
    "model_reasoning_effort=xhigh",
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
    if let Some(catalogue) = toolless_catalogue(call) {
        options.push(format!("model_catalog_json={}", json!(call.write("models.json", &catalogue)?)));
    }
    if let Some(provider) = call.provider {
        options.push(format!("model_provider={}", json!(provider)));
    }
    if let Some(servers) = super::config(call.env).get("mcp_servers").and_then(Item::as_table_like) {
        for (name, _) in servers.iter() {
            options.push(format!("mcp_servers.{name}.enabled=false"));
        }
    }
    // As options rather than `--disable`, which fails on a feature that a version does not have.
    for feature in DISABLED_FEATURES {
        options.push(format!("features.{feature}=false"));
    }
    Ok(options)
}

/// The model catalogue without the tools that no option removes.
fn toolless_catalogue(call: &Call) -> Option<String> {
    let printed = process::run(&mut call.command("debug models"), "", Duration::from_secs(20)).ok()?;
    let mut catalogue: Value = serde_json::from_str(&printed.out).ok()?;
    for model in catalogue.get_mut("models")?.as_array_mut()?.iter_mut().filter(|model| model.is_object()) {
        model["tool_mode"] = Value::Null;
        model["apply_patch_tool_type"] = Value::Null;
        model["multi_agent_version"] = Value::Null;
        model["experimental_supported_tools"] = json!([]);
        model["supports_search_tool"] = json!(false);
    }
    Some(catalogue.to_string())
}

pub(super) fn reply(finished: &Finished) -> Result<Reply, CallError> {
    let events = json_lines(finished);
    let last =
        |kind: &str| events.iter().rfind(|event| event["type"] == kind || event["item"]["type"] == kind);
    let (Some(message), Some(end)) = (last("agent_message"), last("turn.completed")) else {
        return Err(failure(last("turn.failed").and_then(|event| event.pointer("/error/message")), finished));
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
