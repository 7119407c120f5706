//! Skills reach Claude Code by hooks. Its per-project plugins would show in every project whenever
//! hooks are switched off.

use std::path::Path;

use serde_json::json;
use wellworn_core::learn::review::Allowance;

use super::route::{passes_over_login, uses_login};
use super::{ClaudeCode, config_folder, state_file};
use crate::setup::{NAME, Setup, SetupEntry, is_users_server, read_json};
use crate::{Environment, Host, Spool};

const PLUGIN_FOLDERS: &str = "CLAUDE_CODE_PLUGIN_DIRS";

pub(super) fn entries(setup: &Setup) -> Vec<SetupEntry> {
    let settings = config_folder(setup.env).join("settings.json");
    let plugin = setup.data.join("setup/claude-code");
    let events = [
        ("SessionStart", ""),
        ("UserPromptSubmit", ""),
        ("PreToolUse", "Bash|PowerShell|Agent|Task"),
        ("PostToolUse", "Bash|PowerShell|Read|Edit|Write|mcp__wellworn__load_skill"),
        ("PostToolUseFailure", "Bash|PowerShell"),
        ("SubagentStart", ""),
        ("Stop", ""),
    ];
    let mut entries = setup.hooks(&ClaudeCode, &settings, 10, &events);
    let rule = |kind: &str, rule: String| SetupEntry::append(&settings, &["permissions", kind], rule.into());
    entries.push(rule("allow", format!("mcp__{NAME}")));
    entries.push(rule("allow", format!("Read(/{}/**/skills/**)", path_in_rules(setup.data))));
    for shell in ["Bash", "PowerShell"] {
        for command in &setup.guarded {
            entries.push(rule("ask", format!("{shell}(*{NAME} {command}*)")));
            if cfg!(windows) {
                entries.push(rule("ask", format!("{shell}(*{NAME}.* {command}*)")));
            }
        }
    }
    // The setting would hide the user's own variable.
    let own = setup
        .env
        .get(PLUGIN_FOLDERS)
        .into_iter()
        .flat_map(std::env::split_paths)
        .filter(|folder| *folder != plugin);
    entries.extend(
        own.chain([plugin.clone()])
            .map(|folder| SetupEntry::join(&settings, &["env", PLUGIN_FOLDERS], &folder)),
    );
    entries.extend([
        SetupEntry::write(&plugin.join(".claude-plugin/plugin.json"), json!({"name": NAME}).to_string()),
        SetupEntry::write(
            &plugin.join("hooks/hooks.json"),
            json!({"modules": ["./register.ts"]}).to_string(),
        ),
        SetupEntry::write(&plugin.join("hooks/register.ts"), setup.shim(include_str!("register.ts"))),
    ]);
    if !is_users_server(read_json(&state_file(setup.env))["mcpServers"].get(NAME)) {
        entries.push(SetupEntry::set(
            &state_file(setup.env),
            &["mcpServers", NAME],
            setup.mcp_server(&ClaudeCode),
        ));
    }
    entries
}

/// Claude Code's rules spell `C:\Users` as `/c/Users`.
fn path_in_rules(folder: &Path) -> String {
    let path = folder.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
    match path.split_once(':') {
        Some((drive, rest)) if cfg!(windows) => format!("/{}{rest}", drive.to_lowercase()),
        _ => path,
    }
}

pub(super) fn obstacle(env: &Environment) -> Option<String> {
    let file = config_folder(env).join("settings.json");
    (read_json(&file)["disableAllHooks"] == true)
        .then(|| format!("its hooks are off: remove `disableAllHooks` from {}", file.display()))
}

pub(super) fn allowance(env: &Environment, spool: Spool) -> Allowance {
    if passes_over_login(env) {
        return Allowance::Metered;
    }
    let has_token = env.get("CLAUDE_CODE_OAUTH_TOKEN").is_some()
        || read_json(&config_folder(env).join("settings.json"))["env"]["CLAUDE_CODE_OAUTH_TOKEN"].is_string()
        || config_folder(env).join(".credentials.json").exists() && env.get("ANTHROPIC_API_KEY").is_none();
    // A login to the Console is billed by the token.
    let is_metered = read_json(&state_file(env))["primaryApiKey"].is_string();
    Allowance::of(has_token || uses_login(env) && !is_metered, spool.reported_usage(ClaudeCode.name(), ""))
}
