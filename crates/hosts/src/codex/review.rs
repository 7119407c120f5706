//! Codex as the reviewer.

use std::process::Command;
use std::time::Duration;

use serde_json::{Value, json};
use wellworn_core::learn::review::{ANSWER_SCHEMA, CallError, Reply, Usage};
use wellworn_providers::process::{self, Finished};

use crate::reviewer::{Call, count, failure, json_lines};

const OPTIONS: &str = "approval_policy=never web_search=disabled project_doc_max_bytes=0 skills.include_instructions=false \
    include_permissions_instructions=false include_environment_context=false agents.enabled=false \
    tools.experimental_request_user_input.enabled=false model_reasoning_effort=xhigh";
const FEATURES: &str = "hooks shell_tool unified_exec multi_agent apps plugins goals view_image memories image_generation sleep_tool tool_suggest";

pub(super) fn command(call: &Call) -> std::io::Result<Command> {
    let mut command =
        call.command("exec --ephemeral --skip-git-repo-check -s read-only --json --output-schema");
    command.arg(call.write("schema.json", ANSWER_SCHEMA)?);
    let file = |key: &str, name: &str, content: &str| {
        call.write(name, content).map(|path| format!("{key}={}", json!(path)))
    };
    let mut options: Vec<String> = OPTIONS.split_whitespace().map(str::to_owned).collect();
    options.push(file("model_instructions_file", "system.md", call.system)?);
    options.extend(
        toolless_catalogue(call)
            .map(|catalogue| file("model_catalog_json", "models.json", &catalogue))
            .transpose()?,
    );
    options.extend(call.provider.map(|provider| format!("model_provider={}", json!(provider))));
    let config = super::config(call.env);
    let servers = config.get("mcp_servers").and_then(|servers| servers.as_table_like());
    options.extend(
        servers
            .iter()
            .flat_map(|servers| servers.iter())
            .map(|(name, _)| format!("mcp_servers.{name}.enabled=false")),
    );
    // As options rather than `--disable`, which fails on a feature that a version does not have.
    options.extend(FEATURES.split_whitespace().map(|feature| format!("features.{feature}=false")));
    command
        .args(options.iter().flat_map(|option| ["-c", option]))
        .args(call.model.iter().flat_map(|model| ["-m", model]))
        .arg("-");
    // `exec` alone prefers this key to the user's login.
    if super::config_folder(call.env).join("auth.json").exists() {
        command.env_remove("CODEX_API_KEY");
    }
    Ok(command)
}

/// The model catalogue without the tools that no option removes.
fn toolless_catalogue(call: &Call) -> Option<String> {
    let printed = process::run(&mut call.command("debug models"), "", Duration::from_secs(20)).ok()?;
    let mut catalogue: Value = serde_json::from_str(&printed.out).ok()?;
    for model in catalogue.get_mut("models")?.as_array_mut()?.iter_mut().filter_map(Value::as_object_mut) {
        model.extend(
            ["tool_mode", "apply_patch_tool_type", "multi_agent_version"]
                .map(|key| (key.to_owned(), Value::Null)),
        );
        model.extend([
            ("experimental_supported_tools".to_owned(), json!([])),
            ("supports_search_tool".to_owned(), json!(false)),
        ]);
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
    let [input, cached, output] =
        ["input_tokens", "cached_input_tokens", "output_tokens"].map(|key| count(&end["usage"][key]));
    Ok(Reply {
        text: message["item"]["text"].as_str().unwrap_or_default().to_owned(),
        model: None,
        usage: Some(Usage { input, cached, output, usd: None }),
    })
}
