//! Copilot CLI's hooks. Their payloads are much like Claude Code's, and their answers are not.

use std::path::PathBuf;

use serde_json::{Value, json};
use wellworn_core::evidence::Status;

use super::tools::ShellResult;
use super::{TRANSCRIPT, sessions_folder};
use crate::Environment;
use crate::hook::{HookAnswer, HookDialect, Payload, decision, first_text};

pub(super) struct CopilotHooks;

impl HookDialect for CopilotHooks {
    fn read(&self, mut sent: Value, env: &Environment) -> Payload {
        let agent_id = first_text(&sent, &["agent_id"]);
        // In a subagent, `session_id` is the subagent's own.
        let session_id =
            first_text(&sent, &["sessionId", "parent_agent_id", "session_id"]).unwrap_or_default();
        let event = match sent["hook_event_name"].as_str() {
            // The one event that does not say what it is.
            None => "SubagentStart",
            // A subagent's prompt is a model's, and its end is not the turn's.
            Some("UserPromptSubmit" | "Stop" | "SessionEnd") if agent_id.is_some() => "",
            Some("PreCompact") => "PostCompact",
            Some(event) => event,
        };
        let transcript = match first_text(&sent, &["transcript_path"]) {
            Some(path) => PathBuf::from(path),
            None => sessions_folder(env).join(&session_id).join(TRANSCRIPT),
        };
        let mut payload = Payload {
            hook_event_name: event.to_owned(),
            session_id,
            agent_id,
            transcript_path: Some(transcript),
            cwd: first_text(&sent, &["cwd"]).map(PathBuf::from),
            prompt: first_text(&sent, &["prompt"]).unwrap_or_default(),
            tool_name: first_text(&sent, &["tool_name"]).unwrap_or_default(),
            tool_input: sent["tool_input"].take(),
            error: sent["error"].take(),
            ..Payload::default()
        };
        // A resumed conversation has lost what it was sent at its start.
        if sent["source"] == "resume" {
            payload.source = json!("clear");
        }
        if let Some(text) = sent["tool_result"]["text_result_for_llm"].as_str() {
            let result = ShellResult::of(text);
            payload.tool_response = json!(result.output);
            payload.status = Some(if result.status == Status::Detached { Status::Ok } else { result.status });
        }
        payload
    }

    fn write(&self, answer: HookAnswer, _: &Payload) -> Vec<Value> {
        match answer {
            HookAnswer::Tell { context, notice } => {
                let mut lines = notices(&notice);
                if !context.is_empty() {
                    lines.push(json!({"additionalContext": context}));
                }
                lines
            }
            HookAnswer::Hold { reason, notice } => {
                let mut lines = notices(&notice);
                lines.push(decision("deny", &reason));
                lines
            }
            HookAnswer::Ask { reason } => vec![decision("ask", &reason)],
            HookAnswer::Reply { text, .. } => vec![json!({"decision": "block", "reason": as_code(&text)})],
            HookAnswer::ExtendTask { .. } | HookAnswer::ToShim(_) => Vec::new(),
        }
    }
}

/// It shows the user a line of progress, and no `systemMessage`.
fn notices(notice: &str) -> Vec<Value> {
    notice.lines().map(|line| json!({"type": "progress", "message": line})).collect()
}

/// A reply is shown as Markdown, which would hide some lines of a proposal from the user who approves it.
fn as_code(text: &str) -> String {
    let longest_run = text.split(|letter| letter != '`').map(str::len).max().unwrap_or_default();
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}text\n{text}\n{fence}")
}
