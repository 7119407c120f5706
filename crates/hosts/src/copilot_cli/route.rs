//! Copilot CLI's route is set by its login, by `providers.json`, and by variables that it keeps from hooks.
//!
//! So a hook records only what it can see, and the transcript tells which provider was used. That matters
//! most for a conversation with the shell's own provider: the worker has the hook's environment, and a
//! reviewer that it started would go to GitHub.

use std::path::PathBuf;

use serde_json::Value;
use wellworn_core::files;

use super::config_folder;
use super::provider::CopilotProvider;
use crate::Environment;
use crate::route::{HostRun, Route, RunStage};
use crate::setup::read_json;

pub(super) const SHELL_PROVIDER_VARIABLES: &str = "COPILOT_PROVIDER_";
pub(super) const REGISTRY_VARIABLE: &str = "COPILOT_PROVIDERS_CONFIG";
const SHELL_ADDRESS: &str = "COPILOT_PROVIDER_BASE_URL";
/// They take the place of the login, or move it.
const HIDDEN_VARIABLES: &[&str] = &["COPILOT_GITHUB_TOKEN", "GITHUB_TOKEN", "COPILOT_API_URL"];
const SEEN_VARIABLES: &[&str] = &["GH_TOKEN", "GH_HOST", "COPILOT_GH_HOST"];

pub(super) fn route(run: &HostRun) -> Option<Route> {
    let env = run.env;
    let registry = read_json(&registry_file(env));
    let provider = CopilotProvider::named(run.provider);
    let shell_address = env.get(SHELL_ADDRESS);
    let is_planned = matches!(run.stage, RunStage::Planned { .. });
    let address = match &provider {
        CopilotProvider::Several => return None,
        CopilotProvider::GitHub => env.get("COPILOT_API_URL"),
        CopilotProvider::Listed(name) => Some(address_of(name, &registry)?),
        CopilotProvider::FromShell => Some(shell_address?),
        CopilotProvider::Unknown if is_planned => shell_address.or(default_listed_address(env, &registry)),
        CopilotProvider::Unknown => None,
    };

    // The address is not among the facts, since a hook cannot know which one it is.
    let mut route = Route::through(None, "GitHub Copilot", env).shown_at(address);
    route.add_setting("providers", &registry);
    route.add_variables_named_in(env, &registry.to_string());
    route.add_variables(env, SEEN_VARIABLES);
    match stored_login(env) {
        Value::Null => route.add("login of gh", &files::read_text(&gh_logins(env)).unwrap_or_default()),
        login => route.add_setting("login", &login),
    }
    if is_planned {
        add_what_hooks_cannot_see(&mut route, &provider, env);
    }
    Some(route)
}

/// Any of this keeps the route from matching one that a hook recorded.
fn add_what_hooks_cannot_see(route: &mut Route, provider: &CopilotProvider, env: &Environment) {
    match provider {
        CopilotProvider::Listed(_) => {}
        // That goes for GitHub too: neither a hook nor a transcript shows whether a token took the login's place.
        _ => {
            route.add("provider", "one that no hook saw");
            route.add_variables(env, &[SHELL_PROVIDER_VARIABLES]);
            route.add_variables(env, HIDDEN_VARIABLES);
        }
    }
}

fn registry_file(env: &Environment) -> PathBuf {
    env.path(REGISTRY_VARIABLE).unwrap_or_else(|| config_folder(env).join("providers.json"))
}

fn address_of<'r>(name: &str, registry: &'r Value) -> Option<&'r str> {
    let provider = registry["providers"].as_array()?.iter().find(|provider| provider["name"] == name)?;
    provider["baseUrl"].as_str()
}

fn default_listed_address<'r>(env: &Environment, registry: &'r Value) -> Option<&'r str> {
    let model = default_model(env)?;
    let (name, _) = model.split_once('/')?;
    address_of(name, registry)
}

pub(super) fn default_model(env: &Environment) -> Option<String> {
    let settings = read_json(&config_folder(env).join("settings.json"));
    env.get("COPILOT_MODEL").or(settings["model"].as_str()).map(str::to_owned)
}

/// The host and the user's name. Null if nobody has logged in.
fn stored_login(env: &Environment) -> Value {
    let state = read_json(&config_folder(env).join("config.json"));
    state.get("lastLoggedInUser").or(state.get("last_logged_in_user")).cloned().unwrap_or_default()
}

/// With no login of its own, Copilot CLI takes that of GitHub's `gh`.
fn gh_logins(env: &Environment) -> PathBuf {
    let usual = match env.path("APPDATA") {
        Some(folder) if env.get("XDG_CONFIG_HOME").is_none() => folder.join("GitHub CLI"),
        _ => env.folder("XDG_CONFIG_HOME", ".config").join("gh"),
    };
    env.path("GH_CONFIG_DIR").unwrap_or(usual).join("hosts.yml")
}

pub(super) fn hidden_login(env: &Environment) -> Option<&'static str> {
    env.get(SHELL_ADDRESS)?;
    Some("Hooks never get COPILOT_PROVIDER_BASE_URL or its key: move the provider to providers.json")
}

pub(super) fn is_subscription(env: &Environment, provider: &str) -> bool {
    match CopilotProvider::named(provider) {
        CopilotProvider::GitHub => true,
        CopilotProvider::Listed(_) | CopilotProvider::FromShell => false,
        CopilotProvider::Unknown | CopilotProvider::Several => {
            let has_own_default = default_model(env).is_some_and(|model| model.contains('/'));
            !has_own_default && env.get(SHELL_ADDRESS).is_none()
        }
    }
}
