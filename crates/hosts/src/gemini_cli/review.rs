//! Gemini CLI as the reviewer.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use wellworn_core::files;
use wellworn_core::learn::review::{CallError, Reply, Usage};
use wellworn_providers::process::Finished;

use crate::reviewer::{Call, count, failure};

pub(super) fn command(call: &Call) -> std::io::Result<Command> {
    let model = call.model.unwrap_or("gemini-2.5-pro");
    let thinking = match model {
        _ if !model.starts_with("gemini-2") => json!({"thinkingLevel": "HIGH"}),
        _ => json!({"thinkingBudget": if model.contains("pro") { 32768 } else { 24576 }}),
    };
    let reviewer = json!({"model": model, "generateContentConfig": {"responseMimeType": "application/json", "thinkingConfig": thinking}});
    let settings = json!({
        "hooksConfig": {"enabled": false},
        "skills": {"enabled": false},
        "tools": {"core": []},
        "context": {"includeDirectoryTree": false},
        "modelConfigs": {"customAliases": {"reviewer": {"modelConfig": reviewer}}},
    });
    call.write(".gemini/settings.json", &settings.to_string())?;
    let mut command = call.command("-m reviewer -e none --allowed-mcp-server-names none -o json");
    // Without the trust variable those settings are ignored, and tools and hooks come back.
    command
        .args(["-p", ""])
        .env("GEMINI_CLI_TRUST_WORKSPACE", "true")
        .env("GEMINI_SYSTEM_MD", call.write("system.md", call.system)?);
    Ok(command)
}

/// Gemini CLI always saves the session, under a folder that names where it started.
pub(super) fn clean_up(call: &Call) {
    let projects = ["tmp", "history"]
        .into_iter()
        .flat_map(|name| files::entries(&super::config_folder(call.env).join(name)));
    for project in projects.filter(|it| {
        files::read_text(&it.join(".project_root")).is_ok_and(|root| Path::new(root.trim()) == call.folder)
    }) {
        // What cannot be removed is still known for a review by its first line.
        let _ = std::fs::remove_dir_all(project);
    }
}

pub(super) fn reply(finished: &Finished) -> Result<Reply, CallError> {
    let result: Value = serde_json::from_str(&finished.out).unwrap_or_default();
    let text = result["response"].as_str().filter(|_| !result["error"].is_object());
    let model = result["stats"]["models"].as_object().and_then(|models| models.iter().next());
    let usage = model.map(|(_, stats)| {
        let tokens = |key: &str| count(&stats["tokens"][key]);
        Usage {
            input: tokens("prompt"),
            cached: tokens("cached"),
            output: tokens("candidates") + tokens("thoughts"),
            usd: None,
        }
    });
    Ok(Reply {
        text: text.ok_or_else(|| failure(result.pointer("/error/message"), finished))?.to_owned(),
        model: model.map(|(name, _)| name.clone()),
        usage,
    })
}
