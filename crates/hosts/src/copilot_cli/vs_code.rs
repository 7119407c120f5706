//! VS Code's Local agent, which runs Copilot CLI's hooks and can be made to run Claude Code's. It ignores
//! matchers, has its own names for tools, and takes Claude Code's answers.
//!
//! Its conversations are not Copilot CLI's, and must not be reviewed there. So it is only sent skills.

use std::path::{Path, PathBuf};

use serde_json::Value;
use wellworn_core::evidence::Status;

use crate::Environment;
use crate::hook::{HookAnswer, HookDialect, Payload, first_text};

pub(super) struct VsCodeHooks;

pub(super) fn is_transcript(path: &Path) -> bool {
    path.parent().is_some_and(|folder| folder.ends_with("transcripts"))
}

/// A window that was opened from Copilot CLI's shell has its variable too.
pub(super) fn has_sent(payload: &Value, env: &Environment) -> bool {
    let transcript = payload["transcript_path"].as_str().map(Path::new);
    env.get("COPILOT_CLI").is_none() || transcript.is_some_and(is_transcript)
}

impl HookDialect for VsCodeHooks {
    fn read(&self, mut sent: Value, _: &Environment) -> Payload {
        let tool = match sent["tool_name"].as_str().unwrap_or_default() {
            "run_in_terminal" => "Bash",
            "create_file" | "replace_string_in_file" | "insert_edit_into_file" => "Edit",
            "runSubagent" => "Agent",
            other => other,
        };
        Payload {
            hook_event_name: match first_text(&sent, &["hook_event_name", "hookEventName"]) {
                Some(event) if event == "PreCompact" => "PostCompact".to_owned(),
                event => event.unwrap_or_default(),
            },
            session_id: first_text(&sent, &["session_id", "sessionId"]).unwrap_or_default(),
            agent_id: first_text(&sent, &["agent_id"]),
            cwd: first_text(&sent, &["cwd"]).map(PathBuf::from),
            prompt: first_text(&sent, &["prompt"]).unwrap_or_default(),
            tool_name: tool.to_owned(),
            tool_input: sent["tool_input"].take(),
            tool_response: sent["tool_response"].take(),
            status: Some(Status::Unreported),
            ..Payload::default()
        }
    }

    fn write(&self, answer: HookAnswer, payload: &Payload) -> Vec<Value> {
        answer.in_common_form(payload).into_iter().collect()
    }

    fn is_guest(&self) -> bool {
        true
    }
}
