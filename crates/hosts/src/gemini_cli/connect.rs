//! Skills reach Gemini CLI by hooks. A linked extension is on everywhere until a rule turns it off, so
//! one lost rule would show a project's skills in all the others.

use serde_json::json;
use wellworn_core::learn::review::Allowance;

use super::{GeminiCli, config_folder};
use crate::Environment;
use crate::setup::{NAME, Setup, SetupEntry, is_users_server, read_json};

/// Puts `/wellworn` in the menu. It becomes a prompt, which the hook answers before the model is asked.
const COMMAND: &str = r#"# Written by `wellworn setup`.
description = "List, show, approve, reject or undo this project's skills"
prompt = "/wellworn {{args}}"
"#;

pub(super) fn entries(setup: &Setup) -> Vec<SetupEntry> {
    let settings = config_folder(setup.env).join("settings.json");
    let mut server = setup.mcp_server(&GeminiCli);
    let events = [
        ("SessionStart", ""),
        ("BeforeAgent", ""),
        ("BeforeTool", "run_shell_command|invoke_agent"),
        ("AfterTool", "run_shell_command|invoke_agent|read_file|write_file|replace|mcp_wellworn_load_skill"),
        ("AfterAgent", ""),
    ];
    let mut entries = setup.hooks(&GeminiCli, &settings, 10_000, &events);
    server["trust"] = true.into();
    let extension = if cfg!(windows) { "(|[.][^ ]*)" } else { "" };
    let pattern = json!(format!("{NAME}{extension} ({})", setup.guarded.join("|")));
    let policy = format!(
        "# Written by `wellworn setup`.\n[[rule]]\ntoolName = \"run_shell_command\"\nargsPattern = {pattern}\ndecision = \"ask_user\"\npriority = 500\n"
    );
    entries.push(SetupEntry::write(&config_folder(setup.env).join("policies/wellworn.toml"), policy));
    entries.push(SetupEntry::write(&config_folder(setup.env).join("commands/wellworn.toml"), COMMAND));
    if !is_users_server(read_json(&settings)["mcpServers"].get(NAME)) {
        entries.push(SetupEntry::set(&settings, &["mcpServers", NAME], server));
    }
    entries
}

pub(super) fn obstacle(env: &Environment) -> Option<String> {
    let file = config_folder(env).join("settings.json");
    (read_json(&file)["hooksConfig"]["enabled"] == false)
        .then(|| format!("its hooks are off: remove `hooksConfig.enabled` from {}", file.display()))
}

pub(super) fn allowance(env: &Environment) -> Allowance {
    Allowance::of(
        read_json(&config_folder(env).join("settings.json"))["security"]["auth"]["selectedType"]
            == "oauth-personal",
        Allowance::Unreported,
    )
}
