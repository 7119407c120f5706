//! The real hosts, installed from npm, each pointed at the scripted model.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::json;
use wellworn_testkit::{Home, Model, RunOutput};

pub const HOSTS: [&str; 6] = ["pi", "claude-code", "codex", "opencode", "gemini-cli", "copilot-cli"];

fn program(host: &str) -> &str {
    host.split('-').next().unwrap()
}

/// A scratch home with the repositories `shop` and `blog`, in which `hosts` are installed and logged in.
pub fn machine(model: &Model, hosts: &[&str]) -> Home {
    let interfaces = fs::read_to_string("/proc/net/dev").unwrap();
    let routes = fs::read_to_string("/proc/net/route").unwrap();
    assert!(
        interfaces.contains("lo:") && routes.lines().count() <= 1,
        "run these through scripts/end-to-end, which cuts the network off"
    );
    let variable = |name: &str| {
        PathBuf::from(std::env::var_os(name).unwrap_or_else(|| panic!("scripts/end-to-end sets {name}")))
    };
    let mut home = Home::on_sqlite(env!("CARGO_BIN_EXE_wellworn"));
    let link = |target: PathBuf, name: &str| {
        std::os::unix::fs::symlink(target, home.path("bin").join(name)).unwrap()
    };
    link(variable("WELLWORN_TEST_NODE"), "node");
    hosts.iter().for_each(|host| link(variable("WELLWORN_TEST_HOSTS").join(program(host)), program(host)));
    ["shop", "blog"].iter().for_each(|folder| home.repository(folder));

    let url = &model.url;
    let key = "dummy";
    let pi = json!({"providers": {"mock": {"baseUrl": url, "api": "anthropic-messages", "apiKey": key, "models": [{"id": "mock-1", "reasoning": true}]}}});
    home.write("home/.pi/agent/models.json", pi.to_string());
    home.write(
        "home/.pi/agent/settings.json",
        json!({"defaultProvider": "mock", "defaultModel": "mock-1"}).to_string(),
    );
    home.write("home/.claude/settings.json", "{\n  \"permissions\": {\"allow\": [\"Bash(sh *)\"]}\n}\n");
    let codex = format!(
        "# Mine.\nmodel_provider = 'mock'\ncheck_for_update_on_startup = false\nanalytics.enabled = false\n\
         features = {{ daemon_auto_start = false, daemon_updates = false, remote_plugin = false, apps = false }}\n\n\
         [model_providers.mock]\nname = 'mock'\nbase_url = '{url}/v1'\nwire_api = 'responses'\nenv_key = 'MOCK_KEY'\n"
    );
    home.write("home/.codex/config.toml", codex);
    let m1 = json!({"reasoning": true, "limit": {"context": 200_000, "output": 8000}, "variants": {"high": {"reasoningEffort": "high"}}});
    let provider = json!({"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": format!("{url}/v1"), "apiKey": key}, "models": {"m1": m1}});
    let opencode = json!({"$schema": "https://opencode.ai/config.json", "model": "mock/m1", "autoupdate": false, "share": "disabled", "enabled_providers": ["mock"], "provider": {"mock": provider}});
    home.write("home/.config/opencode/opencode.json", format!("{opencode:#}"));
    let gemini = json!({"security": {"auth": {"selectedType": "gemini-api-key"}}, "model": {"name": "gemini-2.5-pro"}, "privacy": {"usageStatisticsEnabled": false}, "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false}});
    home.write("home/.gemini/settings.json", format!("// Mine.\n{gemini:#}"));
    home.write(
        "home/.gemini/trustedFolders.json",
        json!({home.arg("shop"): "TRUST_FOLDER", home.arg("blog"): "TRUST_FOLDER"}).to_string(),
    );
    let provider = json!({"name": "mock", "type": "openai", "baseUrl": format!("{url}/v1"), "apiKey": key});
    let copilot = json!({"providers": [provider], "models": [{"id": "mock-1", "provider": "mock"}]});
    home.write("home/.copilot/providers.json", copilot.to_string());
    home.write("home/.copilot/settings.json", json!({"model": "mock/mock-1"}).to_string());
    home.write("home/.copilot/mcp-config.json", "{\n  \"mcpServers\": {}\n}\n");
    home.write("home/.copilot/config.json", json!({"trustedFolders": [home.arg("shop")]}).to_string());
    home.set("COPILOT_OFFLINE", "true");
    home.set("COPILOT_AUTO_UPDATE", "false");
    // It unpacks itself at its first start.
    home.set("COPILOT_CACHE_HOME", concat!(env!("CARGO_TARGET_TMPDIR"), "/copilot"));
    let switches = "PI_OFFLINE DISABLE_AUTOUPDATER DISABLE_TELEMETRY CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC OPENCODE_DISABLE_AUTOUPDATE \
        OPENCODE_DISABLE_MODELS_FETCH OPENCODE_DISABLE_LSP_DOWNLOAD OPENCODE_DISABLE_SHARE";
    switches.split_whitespace().for_each(|name| home.set(name, "1"));
    ["ANTHROPIC_API_KEY", "GEMINI_API_KEY", "MOCK_KEY"].iter().for_each(|name| home.set(name, key));
    ["ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL"].iter().for_each(|name| home.set(name, url));
    [
        ("PI_TELEMETRY", "0"),
        ("npm_config_offline", "true"),
        ("GEMINI_CLI_NO_RELAUNCH", "true"),
        ("SHELL", "/bin/bash"),
    ]
    .iter()
    .for_each(|(name, value)| home.set(name, value));
    home
}

/// One headless run of a host in a folder.
pub fn command(home: &Home, host: &str, folder: &str, prompt: &str) -> Command {
    let mut command = home.program(home.path("bin").join(program(host)));
    let arguments: &[&str] = match host {
        "codex" => &["exec", "-s", "danger-full-access"],
        "opencode" => &["run", "--title", "test"],
        "gemini-cli" => &["--yolo", "-p"],
        "copilot-cli" => &["--allow-all-tools", "-p"],
        _ => &["-p"],
    };
    command.args(arguments).arg(prompt).current_dir(home.path(folder)).env("PWD", home.path(folder));
    command
}

#[track_caller]
pub fn ask(home: &Home, host: &str, folder: &str, prompt: &str) -> RunOutput {
    succeed(&mut command(home, host, folder, prompt))
}

#[track_caller]
pub fn succeed(command: &mut Command) -> RunOutput {
    let ran = RunOutput::from(command.output().unwrap());
    assert_eq!(ran.code, Some(0), "{:?}:\n{}\n{}", command.get_program(), ran.out, ran.err);
    ran
}
