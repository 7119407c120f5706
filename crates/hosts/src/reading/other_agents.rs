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
    // Copilot CLI's events, of conversations that Copilot CLI did not hold.
    if kind == "session.start" && record.data.get("vscodeVersion").is_present() {
        return Some("VS Code's Local agent");
    }
    None
}
