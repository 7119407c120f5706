//! Skills reach Codex by hooks, the one per-project route that it has.

use serde_json::{Value, json};
use wellworn_core::learn::review::Allowance;
use wellworn_core::time;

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
    let events = [("SessionStart", ""), ("UserPromptSubmit", ""), ("PostToolUse", ""), ("Stop", "")];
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

/// Wellworn's hooks as Codex sees them.
fn listed_hooks(env: &Environment) -> Result<Vec<Value>, String> {
    let listed = AppServer::start(env, std::time::Duration::from_secs(30))
        .and_then(|mut server| server.call("hooks/list", json!({"cwds": [env.home]})));
    let listed = listed.map_err(|error| format!("Codex did not list its hooks: {error}"))?;
    let is_ours = |hook: &&Value| {
        hook["source"] == "user"
            && hook["command"].as_str().is_some_and(|it| it.contains(NAME) && it.contains(" hook codex"))
    };
    Ok(listed["data"][0]["hooks"].as_array().into_iter().flatten().filter(is_ours).cloned().collect())
}

/// Records the consent that `setup` was given. Without it a headless Codex skips hooks in silence.
pub(super) fn trust(setup: &Setup) -> Result<Vec<Entry>, String> {
    let (file, hooks) = (config_folder(setup.env).join("config.toml"), listed_hooks(setup.env)?);
    let own_binary = hooks.iter().filter(|hook| {
        hook["command"]
            .as_str()
            .and_then(shlex::split)
            .is_some_and(|words| words == setup.call(&["hook", "codex"]))
    });
    let entry = |hook: &Value| {
        Some(Entry::set(
            &file,
            &["hooks", "state", hook["key"].as_str()?, "trusted_hash"],
            hook["currentHash"].clone(),
        ))
    };
    Ok(own_binary.filter_map(entry).collect())
}

pub(super) fn obstacle(env: &Environment) -> Option<String> {
    let is_trusted = |hooks: Vec<Value>| {
        !hooks.is_empty()
            && hooks.iter().all(|hook| hook["trustStatus"] == "trusted" && hook["enabled"] == true)
    };
    listed_hooks(env).map_or_else(Some, |hooks| {
        (!is_trusted(hooks)).then(|| "its hooks are not trusted, or are off: run `wellworn setup`".into())
    })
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
        Some(
            week["used_percent"].as_f64().filter(|_| {
                week["resets_at"].as_i64().is_none_or(|at| at.saturating_mul(1000) > time::now())
            }),
        )
    };
    let percent = String::from_utf8_lossy(&newest)
        .lines()
        .rev()
        .filter(|line| line.contains("\"rate_limits\""))
        .find_map(weekly);
    Allowance::of(has_login, Some(percent.flatten()))
}
