//! Skills reach Cursor by hooks. Its `permissions.json` is left alone: a list there would replace the one that
//! the user keeps in the editor.

use serde_json::json;

use super::{CursorAgent, config_folder};
use crate::setup::{NAME, Setup, SetupEntry, is_users_server, read_json};

const EVENTS: [(&str, &str); 8] = [
    ("sessionStart", ""),
    ("beforeSubmitPrompt", ""),
    // Unlike `preToolUse`, it can have the user asked.
    ("beforeShellExecution", ""),
    ("postToolUse", "Shell|Read|Write|MCP:load_skill"),
    ("postToolUseFailure", "Shell"),
    ("preCompact", ""),
    ("stop", ""),
    // The headless CLI may have no `stop`.
    ("sessionEnd", ""),
];

pub(super) fn entries(setup: &Setup) -> Vec<SetupEntry> {
    let hooks = config_folder(setup.env).join("hooks.json");
    let mut entries = vec![SetupEntry::require(&hooks, "version", json!(1))];
    for (event, matcher) in EVENTS {
        let mut hook = json!({"command": setup.hook_command(&CursorAgent), "timeout": 10});
        if !matcher.is_empty() {
            hook["matcher"] = json!(matcher);
        }
        entries.push(SetupEntry::append(&hooks, &["hooks", event], hook));
    }

    let servers = config_folder(setup.env).join("mcp.json");
    if !is_users_server(read_json(&servers)["mcpServers"].get(NAME)) {
        let mut server = setup.mcp_server(&CursorAgent);
        // A server need not start in the project. Cursor fills this in.
        if let Some(arguments) = server["args"].as_array_mut() {
            arguments.extend([json!("--project"), json!("${workspaceFolder}")]);
        }
        entries.push(SetupEntry::set(&servers, &["mcpServers", NAME], server));
    }
    entries
}
