//! Agents whose transcripts Wellworn cannot read. Some look enough like a host's to pass for empty
//! sessions, so they are ruled out first.

use super::Probe;

/// The agent that wrote this first record, if it is one of those.
pub(super) fn name(record: &Probe) -> Option<&'static str> {
    let kind = record.r#type.name();
    // Claude Code's rows around Gemini's messages.
    let has_parts = record.message.get("parts").is_present() || record.system_payload.is_present();
    if record.uuid.is_present() && record.session_id.is_present() && has_parts {
        return Some("Qwen Code");
    }
    if kind == "session.start" {
        return Some("Copilot CLI");
    }
    let is_bare_message = kind.is_empty() && matches!(record.role.name(), "user" | "assistant");
    if is_bare_message && record.message.get("content").is_present() {
        return Some("Cursor");
    }
    None
}
