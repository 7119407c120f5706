//! Skills reach Copilot CLI by hooks. It has no folder of skills for one project outside the repository.

use serde_json::json;

use super::{CopilotCli, config_folder};
use crate::Environment;
use crate::setup::{NAME, Setup, SetupEntry, is_users_server, read_json};

/// Events and tools go by Claude Code's names, which also selects payloads much like its own.
const EVENTS: [(&str, &str); 8] = [
    ("SessionStart", ""),
    ("UserPromptSubmit", ""),
    ("PreToolUse", "Bash|powershell|Agent"),
    ("PostToolUse", "Bash|powershell|Read|Edit|Write|skill|wellworn-load_skill"),
    ("SubagentStart", ""),
    ("PreCompact", ""),
    ("Stop", ""),
    // A turn that is interrupted, or that fails, has no `Stop`.
    ("SessionEnd", ""),
];

pub(super) fn entries(setup: &Setup) -> Vec<SetupEntry> {
    let folder = config_folder(setup.env);
    let command = setup.hook_command(&CopilotCli);
    let mut hooks = json!({"version": 1, "hooks": {}});
    for (event, matcher) in EVENTS {
        let mut hook = json!({"type": "command", "command": command, "timeout": 10});
        if !matcher.is_empty() {
            hook["matcher"] = json!(matcher);
        }
        hooks["hooks"][event] = json!([hook]);
    }
    let mut entries = vec![SetupEntry::write(&folder.join("hooks/wellworn.json"), format!("{hooks:#}\n"))];

    let servers = folder.join("mcp-config.json");
    if !is_users_server(read_json(&servers)["mcpServers"].get(NAME)) {
        let mut server = setup.mcp_server(&CopilotCli);
        server["type"] = json!("local");
        server["tools"] = json!(["*"]);
        entries.push(SetupEntry::set(&servers, &["mcpServers", NAME], server));
    }
    entries
}

pub(super) fn obstacle(env: &Environment) -> Option<String> {
    // Settings used to be kept with the login, in the second.
    for name in ["settings.json", "config.json"] {
        let file = config_folder(env).join(name);
        if read_json(&file)["disableAllHooks"] == true {
            return Some(format!("its hooks are off: remove `disableAllHooks` from {}", file.display()));
        }
    }
    None
}
