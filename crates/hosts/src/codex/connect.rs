//! Skills reach Codex by hooks, the one per-project route that it has.

use serde_json::{Value, json};
use wellworn_core::learn::review::{Allowance, SubscriptionUse};

use super::app_server::AppServer;
use super::{Codex, config_folder};
use crate::setup::{NAME, Setup, SetupEntry, is_users_server, read_json};
use crate::{Environment, Listing, hook};

const FIVE_HOURS_MINUTES: u64 = 5 * 60;
const WEEK_MINUTES: u64 = 7 * 24 * 60;
/// Codex gives an MCP server only the variables that are named for it.
const PASSED_ON: [&str; 4] =
    ["WELLWORN_DATABASE_URL", "WELLWORN_REVIEWING", "XDG_DATA_HOME", "XDG_CONFIG_HOME"];

pub(super) fn entries(setup: &Setup) -> Vec<SetupEntry> {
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
    let mut passed_on = PASSED_ON.to_vec();
    passed_on.extend(wellworn_core::service::POSTGRES_VARIABLES.iter().map(|(_, variable)| variable));
    let fields = [
        ("command", server["command"].clone()),
        ("args", server["args"].clone()),
        ("env_vars", json!(passed_on)),
        ("default_tools_approval_mode", json!("approve")),
    ];
    let config = super::config(setup.env);
    let is_users = is_users_server(config.get("mcp_servers").and_then(|servers| servers.get(NAME)));
    entries.extend(fields.into_iter().filter(|_| !is_users).map(|(key, value)| {
        SetupEntry::set(&folder.join("config.toml"), &["mcp_servers", NAME, key], value)
    }));
    let mut programs = vec![json!(NAME), json!(setup.binary)];
    if cfg!(windows) {
        programs.extend([json!(format!("{NAME}.exe")), json!(format!("{NAME}.cmd"))]);
    }
    let mut rule = "# Written by `wellworn setup`.\n".to_owned();
    for pattern in [json!([programs, setup.guarded]), json!([["npx", "uvx"], NAME, setup.guarded])] {
        rule += &format!("prefix_rule(pattern = {pattern}, decision = \"prompt\")\n");
    }
    entries.push(SetupEntry::write(&folder.join("rules/wellworn.rules"), rule));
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
pub(super) fn trust(setup: &Setup) -> Result<Vec<SetupEntry>, String> {
    let file = config_folder(setup.env).join("config.toml");
    let mut entries = Vec::new();
    for hook in listed_hooks(setup.env)? {
        if let Some(key) = hook["key"].as_str()
            && hook["command"] == setup.hook_command(&Codex)
        {
            let keys = ["hooks", "state", key, "trusted_hash"];
            entries.push(SetupEntry::set(&file, &keys, hook["currentHash"].clone()));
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
    Allowance::of(has_login, reported_usage(env).unwrap_or(Allowance::Unreported))
}

/// The last figures in the newest transcript.
fn reported_usage(env: &Environment) -> Option<Allowance> {
    let sessions = Listing::of_paths(&[config_folder(env).join("sessions")]).ok()?.transcripts;
    let newest = sessions.iter().max_by_key(|transcript| transcript.changed_at)?;
    let (end, _) = hook::tail(&newest.path, 0).ok()?;
    for line in String::from_utf8_lossy(&end).lines().rev().filter(|line| line.contains("\"rate_limits\"")) {
        let record: Value = serde_json::from_str(line).unwrap_or_default();
        let limits = &record["payload"]["rate_limits"];
        let windows = [&limits["primary"], &limits["secondary"]];
        if !windows.iter().any(|window| window.is_object()) {
            continue;
        }
        let used_of = |minutes: u64| {
            let window = windows.iter().find(|window| window["window_minutes"] == minutes)?;
            let has_reset = window["resets_at"].as_i64().is_some_and(|at| at <= env.clock.now() / 1000);
            if has_reset { None } else { window["used_percent"].as_f64() }
        };
        let used = SubscriptionUse { week: used_of(WEEK_MINUTES), five_hours: used_of(FIVE_HOURS_MINUTES) };
        return Some(if used.is_known() { Allowance::Subscription(used) } else { Allowance::OutOfDate });
    }
    None
}
