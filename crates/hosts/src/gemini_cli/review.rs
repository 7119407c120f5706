//! Gemini CLI as the reviewer.

use std::process::Command;

use serde_json::{Value, json};
use wellworn_core::files;
use wellworn_core::learn::review::{CallError, Reply, Usage};
use wellworn_core::settings::Effort;
use wellworn_providers::process::Finished;

use crate::reviewer::{Call, MAX_OUTPUT_TOKENS, count, failure};
use crate::setup::read_json;

/// With no tool at all, Gemini CLI sends an empty list of them, which Google refuses. So the reviewer is
/// given one that can do nothing, and is told to call none.
const IDLE_TOOL: &str = "list_background_processes";

pub(super) fn command(call: &Call) -> std::io::Result<Command> {
    let users_settings = read_json(&super::config_folder(call.env).join("settings.json"));
    let users_model = call.env.get("GEMINI_MODEL").or(users_settings["model"]["name"].as_str());
    // `auto` would spend a request on choosing. `pro` is Gemini CLI's name for its current best.
    let model = call.model.or(users_model.filter(|model| !model.starts_with("auto"))).unwrap_or("pro");
    // No JSON mode: some models refuse that beside a tool.
    let mut generation = json!({"maxOutputTokens": MAX_OUTPUT_TOKENS, "toolConfig": {"functionCallingConfig": {"mode": "NONE"}}});
    if let Some(thinking) = thinking(model, call.limits.effort) {
        generation["thinkingConfig"] = thinking;
    }
    let reviewer = json!({"model": model, "generateContentConfig": generation});
    let settings = json!({
        "hooksConfig": {"enabled": false},
        "skills": {"enabled": false},
        "tools": {"core": [IDLE_TOOL]},
        "context": {"includeDirectoryTree": false},
        "modelConfigs": {"customAliases": {"reviewer": {"modelConfig": reviewer}}},
    });
    call.write(".gemini/settings.json", &settings.to_string())?;
    let mut command = call.command("-m reviewer -e none --allowed-mcp-server-names none -o json");
    for (name, value) in call.carried["env"].as_object().into_iter().flatten() {
        if call.env.get(name).is_none() {
            command.env(name, value.as_str().unwrap_or_default());
        }
    }
    if !call.carried.is_null() {
        // In the project, its own file kept Gemini CLI from reading the user's.
        call.write(".gemini/.env", "")?;
    }
    // Without the trust variable those settings are ignored, and tools and hooks come back.
    command
        .args(["-p", ""])
        .env("GEMINI_CLI_TRUST_WORKSPACE", "true")
        .env("GEMINI_SYSTEM_MD", call.write("system.md", call.system)?);
    Ok(command)
}

/// Gemini 2.5 takes a budget, and later models a level. Of any other name, nothing is known.
fn thinking(model: &str, effort: Effort) -> Option<Value> {
    if model.starts_with("gemini-2.5") {
        let budget = match effort {
            Effort::Low => 1024,
            Effort::Medium => 8192,
            Effort::High => 16_384,
            Effort::XHigh | Effort::Max => 24_576,
        };
        return Some(json!({"thinkingBudget": budget}));
    }
    if !model.strip_prefix("gemini-")?.starts_with(|c| ('3'..='9').contains(&c)) {
        return None;
    }
    // Not every model has `MEDIUM`.
    Some(json!({"thinkingLevel": if effort >= Effort::High { "HIGH" } else { "LOW" }}))
}

/// Gemini CLI always saves the session, under a folder that names where it started.
pub(super) fn clean_up(call: &Call) {
    for name in ["tmp", "history"] {
        for project in files::entries(&super::config_folder(call.env).join(name)) {
            let root = files::read_text(&project.join(".project_root")).unwrap_or_default();
            // On Windows it writes the folder in lower case.
            if call.folder.as_os_str().eq_ignore_ascii_case(root.trim()) {
                // What cannot be removed is still known for a review by its first line.
                let _ = std::fs::remove_dir_all(project);
            }
        }
    }
}

pub(super) fn reply(finished: &Finished) -> Result<Reply, CallError> {
    let result: Value = serde_json::from_str(&finished.out).unwrap_or_default();
    let Some(text) = result["response"].as_str().filter(|_| !result["error"].is_object()) else {
        let reported =
            if result["error"].is_object() { result.clone() } else { report_among_errors(finished) };
        return Err(failure(reported.pointer("/error/message"), finished));
    };
    let mut reply = Reply { text: text.to_owned(), model: None, usage: None };
    if let Some((model, stats)) = result["stats"]["models"].as_object().and_then(|all| all.iter().next()) {
        let tokens = &stats["tokens"];
        reply.model = Some(model.clone());
        reply.usage = Some(Usage {
            input: count(&tokens["prompt"]),
            cached: count(&tokens["cached"]),
            output: count(&tokens["candidates"]) + count(&tokens["thoughts"]),
            usd: None,
        });
    }
    Ok(reply)
}

/// A failed run prints its report last on standard error, over several lines.
fn report_among_errors(finished: &Finished) -> Value {
    let start = finished.err.rfind("\n{").unwrap_or(0);
    let mut values = serde_json::Deserializer::from_str(&finished.err[start..]).into_iter();
    values.next().and_then(Result::ok).unwrap_or_default()
}
