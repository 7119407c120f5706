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
    let generation = json!({"responseMimeType": "application/json", "thinkingConfig": most_thinking(model)});
    let reviewer = json!({"model": model, "generateContentConfig": generation});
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

fn most_thinking(model: &str) -> Value {
    if !model.starts_with("gemini-2") {
        json!({"thinkingLevel": "HIGH"})
    } else if model.contains("pro") {
        json!({"thinkingBudget": 32768})
    } else {
        json!({"thinkingBudget": 24576})
    }
}

/// Gemini CLI always saves the session, under a folder that names where it started.
pub(super) fn clean_up(call: &Call) {
    for name in ["tmp", "history"] {
        for project in files::entries(&super::config_folder(call.env).join(name)) {
            let root = files::read_text(&project.join(".project_root")).unwrap_or_default();
            if Path::new(root.trim()) == call.folder {
                // What cannot be removed is still known for a review by its first line.
                let _ = std::fs::remove_dir_all(project);
            }
        }
    }
}

pub(super) fn reply(finished: &Finished) -> Result<Reply, CallError> {
    let result: Value = serde_json::from_str(&finished.out).unwrap_or_default();
    let Some(text) = result["response"].as_str().filter(|_| !result["error"].is_object()) else {
        return Err(failure(result.pointer("/error/message"), finished));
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
