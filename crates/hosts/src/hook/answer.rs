//! What a hook has to say, and the form in which most hosts take it.

use serde_json::{Value, json};

use super::Payload;

/// A `notice` is for the user, and may be empty. There is no answer that lets a call run: that would be an
/// approval in the user's name.
#[derive(Debug)]
pub enum HookAnswer {
    /// Adds `context`, which may be empty too, to what the model sees.
    Tell { context: String, notice: String },
    /// Keeps a call from running, and gives the model `reason` for its result.
    Hold { reason: String, notice: String },
    /// Has the host ask the user whether a call may run.
    Ask { reason: String },
    /// Puts `context` after the task of the subagent that is being launched.
    ExtendTask { context: String, notice: String },
    /// Shows the user what their command printed, and starts no turn.
    Reply { text: String, has_succeeded: bool },
    /// It means something only to our own shim.
    ToShim(Value),
}

impl HookAnswer {
    /// `None` if there is nothing to say.
    pub(crate) fn in_common_form(self, payload: &Payload) -> Option<Value> {
        let for_event = |mut fields: Value| {
            fields["hookEventName"] = json!(payload.hook_event_name);
            json!({"hookSpecificOutput": fields})
        };
        let answer = match self {
            HookAnswer::Tell { context, notice } if context.is_empty() => {
                if notice.is_empty() {
                    return None;
                }
                with_notice(json!({}), &notice)
            }
            HookAnswer::Tell { context, notice } => {
                with_notice(for_event(json!({"additionalContext": context})), &notice)
            }
            HookAnswer::Hold { reason, notice } if payload.hook_event_name == "BeforeTool" => {
                with_notice(json!({"decision": "deny", "reason": reason}), &notice)
            }
            HookAnswer::Hold { reason, notice } => with_notice(for_event(decision("deny", &reason)), &notice),
            HookAnswer::Ask { reason } => for_event(decision("ask", &reason)),
            HookAnswer::ExtendTask { context, .. } if context.is_empty() => return None,
            HookAnswer::ExtendTask { context, notice } => {
                let task = payload.input(&["prompt"])?;
                // The host wants every argument back.
                let mut input = payload.tool_input.clone();
                input["prompt"] = json!(format!("{task}\n\n{context}"));
                with_notice(for_event(json!({"tool_input": input})), &notice)
            }
            HookAnswer::Reply { text, has_succeeded } if payload.hook_event_name == "UserCommand" => {
                json!({"reply": text, "ok": has_succeeded})
            }
            HookAnswer::Reply { text, .. } => json!({"decision": "block", "reason": text}),
            HookAnswer::ToShim(answer) => answer,
        };
        Some(answer)
    }
}

pub(crate) fn decision(verdict: &str, reason: &str) -> Value {
    json!({"permissionDecision": verdict, "permissionDecisionReason": reason})
}

fn with_notice(mut answer: Value, notice: &str) -> Value {
    if !notice.is_empty() {
        answer["systemMessage"] = json!(notice);
    }
    answer
}
