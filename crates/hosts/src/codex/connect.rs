//! Skills reach Codex by hooks, the one per-project route that it has.

use serde_json::{Value, json};
use wellworn_core::learn::review::Allowance;

use super::app_server::AppServer;
use super::{Codex, config_folder};
use crate::setup::{Entry, NAME, Setup, is_users_server, read_json};
use crate::{Environment, Listing, hook};

const WEEK_MINUTES: u64 = 7 * 24 * 60;
/// Codex gives an MCP server only the variables that are named for it.
const PASSED_ON: [&str; 4] =
    ["WELLWORN_DATABASE_URL", "WELLWORN_REVIEWING", "XDG_DATA_HOME", "XDG_CONFIG_HOME"];

pub(super) fn entries(setup: &Setup) -> Vec<Entry> {
    let folder = config_folder(setup.env);
    let events = [
        ("SessionStart", ""),
        ("UserPromptSubmit", ""),
        ("PreToolUse", "^Bash$|spawn_agent$"),
        ("PostToolUse", ""),
        ("SubagentStart", ""),
        ("Stop", ""),
    ];
    let mut entries = setup.hooks(&Codex, &folder.join("hooks.json"), 10, &events);
    let server = setup.mcp_server(&Codex);
    let fields = [
        ("command", server["command"].clone()),
        ("args", server["args"].clone()),
        ("env_vars", json!(PASSED_ON)),
        ("default_tools_approval_mode", json!("approve")),
    ];
    let config = super::config(setup.env);
    let is_users = is_users_server(config.get("mcp_servers").and_then(|servers| servers.get(NAME)));
    entries.extend(
        fields
            .into_iter()
            .filter(|_| !is_users)
            .map(|(key, value)| Entry::set(&folder.join("config.toml"), &["mcp_servers", NAME, key], value)),
    );
    let rule = format!(
        "# Written by `wellworn setup`.\nprefix_rule(pattern = {}, decision = \"prompt\")\n",
        json!([[NAME, setup.binary], setup.guarded])
    );
    entries.push(Entry::write(&folder.join("rules/wellworn.rules"), rule));
    entries
}

/// The hooks in the user's own files, as Codex sees them.
fn listed_hooks(env: &Environment) -> Result<Vec<Value>, String> {
    let listed = AppServer::start(env, std::time::Duration::from_secs(30))
        .and_then(|mut server| server.call("hooks/list", json!({"cwds": [env.home]})));
    let listed = listed.map_err(|error| format!("Codex did not list its hooks: {error}"))?;
    let hooks = listed["data"][0]["hooks"].as_array().into_iter().flatten();
    Ok(hooks.filter(|hook| hook["source"] == "user").cloned().collect())
}

/// Records the consent that `setup` was given. Without it a headless Codex skips hooks in silence.
pub(super) fn trust(setup: &Setup) -> Result<Vec<Entry>, String> {
    let file = config_folder(setup.env).join("config.toml");
    let mut entries = Vec::new();
    for hook in listed_hooks(setup.env)? {
        if let Some(key) = hook["key"].as_str()
            && hook["command"] == setup.hook_command(&Codex)
        {
            let keys = ["hooks", "state", key, "trusted_hash"];
            entries.push(Entry::set(&file, &keys, hook["currentHash"].clone()));
        }
    }
    Ok(entries)
}

pub(super) fn obstacle(env: &Environment) -> Option<String> {
    let mut hooks = match listed_hooks(env) {
        Ok(hooks) => hooks,
        Err(problem) => return Some(problem),
    };
    hooks.retain(|hook| {
        hook["command"]
            .as_str()
            .is_some_and(|command| command.contains(NAME) && command.contains(" hook codex"))
    });
    let will_run = |hook: &Value| hook["trustStatus"] == "trusted" && hook["enabled"] == true;
    if hooks.is_empty() || !hooks.iter().all(will_run) {
        return Some("its hooks are not trusted, or are off: run `wellworn setup`".into());
    }
    None
}

pub(super) fn allowance(env: &Environment, provider: &str) -> Allowance {
    let has_login = read_json(&config_folder(env).join("auth.json"))["tokens"].is_object()
        && matches!(provider, "" | "openai");
    let sessions = Listing::of_paths(&[config_folder(env).join("sessions")]).unwrap_or_default().transcripts;
    let newest = sessions
        .iter()
        .max_by_key(|it| it.changed_at)
        .and_then(|it| hook::tail(&it.path, 0).ok())
        .unwrap_or_default()
        .0;
    let weekly = |line: &str| {
        let limits = serde_json::from_str::<Value>(line).ok()?.pointer_mut("/payload/rate_limits")?.take();
        let week = ["primary", "secondary"]
            .into_iter()
            .map(|key| &limits[key])
            .find(|it| it["window_minutes"] == WEEK_MINUTES)?;
        Some(week["used_percent"].as_f64().filter(|_| {
            week["resets_at"].as_i64().is_none_or(|at| at.saturating_mul(1000) > env.clock.now())
        }))
    };
    let percent = String::from_utf8_lossy(&newest)
        .lines()
        .rev()
        .filter(|line| line.contains("\"rate_limits\""))
        .find_map(weekly);
    Allowance::of(has_login, Some(percent.flatten()))
}
