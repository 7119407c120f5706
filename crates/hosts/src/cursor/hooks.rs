//! Cursor's hooks. Each payload has the user's e-mail address, which is among the fields that are not taken.

use std::path::PathBuf;

use serde_json::{Value, json};
use wellworn_core::evidence::Status;

use crate::Environment;
use crate::hook::{HookAnswer, HookDialect, Payload, first_text};

pub(super) struct CursorHooks;

impl HookDialect for CursorHooks {
    fn read(&self, mut sent: Value, env: &Environment) -> Payload {
        let event = first_text(&sent, &["hook_event_name"]).unwrap_or_default();
        let mut payload = Payload {
            hook_event_name: common_name(&event).to_owned(),
            session_id: first_text(&sent, &["conversation_id", "session_id"]).unwrap_or_default(),
            transcript_path: first_text(&sent, &["transcript_path"]).map(|path| native_path(&path)),
            cwd: project_folder(&sent, env),
            prompt: first_text(&sent, &["prompt"]).unwrap_or_default(),
            tool_name: match sent["tool_name"].as_str().unwrap_or_default() {
                "Shell" => "Bash".to_owned(),
                other => other.to_owned(),
            },
            tool_input: sent["tool_input"].take(),
            ..Payload::default()
        };
        // A user's hook starts in `~/.cursor`, which is no project.
        if payload.cwd.is_none() {
            return Payload::default();
        }
        match event.as_str() {
            "beforeShellExecution" => {
                payload.tool_name = "Bash".to_owned();
                payload.tool_input = json!({"command": sent["command"]});
            }
            "postToolUse" => add_result(&mut payload, sent["tool_output"].take()),
            "postToolUseFailure" => {
                payload.status = Some(match sent["failure_type"].as_str() {
                    _ if sent["is_interrupt"] == true => Status::Aborted,
                    Some("timeout") => Status::TimedOut,
                    Some("permission_denied") => Status::Denied,
                    _ => Status::Failed,
                });
                payload.error = sent["error_message"].take();
            }
            _ => {}
        }
        payload
    }

    /// Anything but valid JSON before a call would block it, so with nothing to say nothing is printed.
    fn write(&self, answer: HookAnswer, payload: &Payload) -> Vec<Value> {
        match answer {
            HookAnswer::Tell { context, .. } if context.is_empty() => Vec::new(),
            HookAnswer::Tell { context, .. } if payload.hook_event_name == "UserPromptSubmit" => {
                vec![json!({"continue": true, "additional_context": context})]
            }
            HookAnswer::Tell { context, .. } => vec![json!({"additional_context": context})],
            HookAnswer::Hold { reason, .. } => {
                let told = "Wellworn gave the agent a skill to read before it runs this.";
                vec![json!({"permission": "deny", "agent_message": reason, "user_message": told})]
            }
            HookAnswer::Ask { reason } => vec![json!({"permission": "ask", "user_message": reason})],
            HookAnswer::ExtendTask { .. } | HookAnswer::Reply { .. } | HookAnswer::ToShim(_) => Vec::new(),
        }
    }
}

fn common_name(event: &str) -> &'static str {
    match event {
        "sessionStart" => "SessionStart",
        "beforeSubmitPrompt" => "UserPromptSubmit",
        "beforeShellExecution" | "preToolUse" => "PreToolUse",
        "postToolUse" => "PostToolUse",
        "postToolUseFailure" => "PostToolUseFailure",
        "preCompact" => "PostCompact",
        "stop" | "sessionEnd" => "Stop",
        _ => "",
    }
}

/// The result is a string that holds JSON. A command that goes on in the background has no exit code.
fn add_result(payload: &mut Payload, output: Value) {
    let result = match &output {
        Value::String(text) => serde_json::from_str(text).unwrap_or(output),
        _ => output,
    };
    payload.status = Some(match result["exitCode"].as_i64() {
        Some(0) => Status::Ok,
        Some(_) => Status::Failed,
        None => Status::Unreported,
    });
    payload.tool_response = result;
}

fn project_folder(sent: &Value, env: &Environment) -> Option<PathBuf> {
    let root = env.get("CURSOR_PROJECT_DIR").or(sent["workspace_roots"][0].as_str());
    root.filter(|root| !root.is_empty()).map(native_path)
}

/// Cursor spells `C:\Users` as `/C:/Users`.
fn native_path(path: &str) -> PathBuf {
    match path.strip_prefix('/') {
        Some(rest) if rest.get(1..2) == Some(":") => PathBuf::from(rest),
        _ => PathBuf::from(path),
    }
}
