//! Claude Code's route is set by variables, which its settings can define, and by its login.

use std::path::Path;

use serde_json::{Map, Value};

use super::{ClaudeCode, config_folder, state_file};
use crate::route::{HostRun, Route, RunStage};
use crate::setup::read_json;
use crate::{Environment, Host};

const KEY: &str = "ANTHROPIC_API_KEY";
const TOKEN: &str = "CLAUDE_CODE_OAUTH_TOKEN";
/// Set by the plugin, since hooks never see the token itself.
const HAS_TOKEN: &str = "WELLWORN_CLAUDE_HAS_TOKEN";
pub(super) const TOKEN_REMEDY: &str = "Hooks never get CLAUDE_CODE_OAUTH_TOKEN: move it to `env` in Claude Code's \
    settings.json, or use /login";
const VARIABLES: &[&str] = &["ANTHROPIC_", "CLAUDE_CODE_USE_", "CLAUDE_CODE_CLIENT_CERT"];

/// The variable that switches to a cloud, the one that moves its address, and its name.
const CLOUDS: &[(&str, &str, &str)] = &[
    ("CLAUDE_CODE_USE_BEDROCK", "ANTHROPIC_BEDROCK_BASE_URL", "Amazon Bedrock"),
    ("CLAUDE_CODE_USE_MANTLE", "ANTHROPIC_BEDROCK_MANTLE_BASE_URL", "Amazon Bedrock"),
    ("CLAUDE_CODE_USE_ANTHROPIC_AWS", "ANTHROPIC_AWS_BASE_URL", "Anthropic on AWS"),
    ("CLAUDE_CODE_USE_VERTEX", "ANTHROPIC_VERTEX_BASE_URL", "Google Vertex AI"),
    ("CLAUDE_CODE_USE_FOUNDRY", "ANTHROPIC_FOUNDRY_BASE_URL", "Microsoft Foundry"),
];
const CLOUD_VARIABLES: &[&str] =
    &["AWS_", "AZURE_", "CLOUD_ML_", "CLOUDSDK_", "GCLOUD_", "GOOGLE_", "VERTEX_"];

/// Settings that name a command which supplies credentials.
const HELPERS: &[&str] = &["apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh"];

/// The variables that a reviewer may take from a project. None of them makes it run anything.
const CARRIED_VARIABLES: &[&str] = &[
    "ANTHROPIC_",
    "CLAUDE_CODE_USE_",
    "CLAUDE_CODE_SKIP_BEDROCK_AUTH",
    "CLAUDE_CODE_SKIP_VERTEX_AUTH",
    "CLAUDE_CODE_SKIP_FOUNDRY_AUTH",
    "AWS_PROFILE",
    "AWS_REGION",
    "CLOUD_ML_REGION",
];

pub(super) fn route(run: &HostRun) -> Option<Route> {
    let state = std::fs::read(state_file(run.env)).unwrap_or_default();
    let settings = settings(run);
    let env = variables(run, &settings, &state);

    let cloud = CLOUDS.iter().find(|(switch, ..)| env.get(switch).is_some_and(is_on));
    let mut route = match cloud {
        Some((_, address, name)) => Route::through(env.get(address), name, &env),
        None => Route::through(env.get("ANTHROPIC_BASE_URL"), "Anthropic", &env),
    };
    if cloud.is_some() {
        route.add_variables(&env, CLOUD_VARIABLES);
    }
    for (name, value) in env.starting_with(VARIABLES) {
        if !name.contains("_MODEL") || is_arn(value) {
            route.add(name, value);
        }
    }
    for name in HELPERS {
        route.add_setting(name, &settings[name]);
    }
    route.add_setting("modelOverrides", &settings["modelOverrides"]);
    if settings["model"].as_str().is_some_and(is_arn) {
        route.add_setting("model", &settings["model"]);
    }

    let login = field(&state, "oauthAccount");
    route.add_setting("account", &login["accountUuid"]);
    route.add_setting("organisation", &login["organizationUuid"]);
    match (settings["env"][TOKEN].as_str(), run.stage) {
        (Some(token), _) => route.add(TOKEN, token),
        (None, RunStage::Running { .. }) if env.get(HAS_TOKEN).is_some() => return None,
        (None, _) => route.add_variables(&env, &[TOKEN]),
    }
    Some(route)
}

/// The project's own endpoint, key and model, without its hooks, tools and commands.
pub(super) fn settings_to_carry(folder: &Path) -> Value {
    let mut project = Value::Null;
    add_project_settings(&mut project, folder);
    let mut carried = Value::Null;
    for (name, value) in project["env"].as_object().unwrap_or(&Map::new()) {
        if CARRIED_VARIABLES.iter().any(|prefix| name.starts_with(prefix)) {
            carried["env"][name] = value.clone();
        }
    }
    for name in ["model", "modelOverrides"] {
        if !project[name].is_null() {
            carried[name] = project[name].clone();
        }
    }
    carried
}

/// Whether settings choose the model by an ARN. Such a name decides the account and the region, and
/// the name in the model's replies does not.
pub(super) fn names_an_arn(run: &HostRun) -> bool {
    let settings = settings(run);
    let env = variables(run, &settings, &[]);
    settings["model"].as_str().is_some_and(is_arn)
        || env.starting_with(VARIABLES).any(|(_, value)| is_arn(value))
}

pub(super) fn is_arn(model: &str) -> bool {
    model.starts_with("arn:")
}

/// Whether the shell has a token that the worker will not get.
pub(super) fn has_hidden_token(env: &Environment) -> bool {
    let is_in_settings = read_json(&config_folder(env).join("settings.json"))["env"][TOKEN].is_string();
    !is_in_settings && (env.get(TOKEN).is_some() || env.get(HAS_TOKEN).is_some())
}

/// Whether a gateway's token, a helper or a cloud takes the place of any login.
pub(super) fn passes_over_login(env: &Environment) -> bool {
    let folder = crate::route::empty_folder();
    let run = HostRun::planned(env, &folder, "");
    let settings = settings(&run);
    let env = variables(&run, &settings, &[]);
    env.get("ANTHROPIC_AUTH_TOKEN").is_some()
        || settings["apiKeyHelper"].is_string()
        || CLOUDS.iter().any(|(switch, ..)| env.get(switch).is_some_and(is_on))
}

/// Whether the user has a login, and has not chosen the key in the environment over it.
pub(super) fn uses_login(env: &Environment) -> bool {
    prefers_login(env, &std::fs::read(state_file(env)).unwrap_or_default())
}

fn prefers_login(env: &Environment, state: &[u8]) -> bool {
    let key = env.get(KEY).unwrap_or_default();
    let responses = field(state, "customApiKeyResponses");
    let approved_ends = responses["approved"].as_array().into_iter().flatten();
    let is_approved = approved_ends.filter_map(Value::as_str).any(|end| key.ends_with(end));
    !is_approved && field(state, "oauthAccount").is_object()
}

/// The variables by which the run really goes.
fn variables(run: &HostRun, settings: &Value, state: &[u8]) -> Environment {
    let mut env = run.env.clone();
    // A headless conversation takes a key without asking. A reviewer is not given one that the user passed over.
    let takes_any_key = matches!(run.stage, RunStage::Running { .. }) && ClaudeCode.is_headless(run.env);
    if env.get(KEY).is_some() && !takes_any_key && prefers_login(run.env, state) {
        env.set(KEY, "");
    }
    if let RunStage::Planned { .. } = run.stage {
        for (name, value) in settings["env"].as_object().unwrap_or(&Map::new()) {
            match value {
                Value::String(text) => env.set(name, text),
                other => env.set(name, &other.to_string()),
            }
        }
    }
    env
}

fn settings(run: &HostRun) -> Value {
    let mut settings = Value::Null;
    add_layer(&mut settings, &read_json(&config_folder(run.env).join("settings.json")));
    add_project_settings(&mut settings, run.folder);
    if let RunStage::Planned { carried } = run.stage {
        add_layer(&mut settings, carried);
    }
    settings
}

fn add_project_settings(settings: &mut Value, folder: &Path) {
    add_layer(settings, &read_json(&folder.join(".claude/settings.json")));
    add_layer(settings, &read_json(&folder.join(".claude/settings.local.json")));
}

/// A later layer replaces each setting, and each variable by itself.
fn add_layer(settings: &mut Value, layer: &Value) {
    for (name, value) in layer.as_object().unwrap_or(&Map::new()) {
        if name != "env" {
            settings[name] = value.clone();
        }
    }
    for (name, value) in layer["env"].as_object().unwrap_or(&Map::new()) {
        settings["env"][name] = value.clone();
    }
}

fn is_on(value: &str) -> bool {
    matches!(value.to_lowercase().as_str(), "1" | "true" | "yes" | "on")
}

/// One field of the state file, which can be megabytes long: too much for a hook to parse.
fn field(state: &[u8], name: &str) -> Value {
    let key = format!("\"{name}\":");
    let Some(start) = memchr::memmem::find(state, key.as_bytes()) else { return Value::Null };
    let mut values = serde_json::Deserializer::from_slice(&state[start + key.len()..]).into_iter();
    values.next().and_then(Result::ok).unwrap_or_default()
}
