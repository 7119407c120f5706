//! Codex's route is set by the user's `config.toml` and login. A project's config cannot move it.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use toml_edit::Item;

use super::{command_line, config_folder};
use crate::Environment;
use crate::route::{HostRun, Route, RunStage, env_file};
use crate::setup::read_json;

const SEARCHED_BYTES: u64 = 128 << 10;
const OPENAI: &str = "openai";
const OPENAI_VARIABLES: &[&str] = &["OPENAI_", "CODEX_ACCESS_TOKEN"];

pub(super) fn route(run: &HostRun) -> Option<Route> {
    let folder = config_folder(run.env);
    let mut env = run.env.clone();
    let named_provider = match run.stage {
        RunStage::Running { .. } if command_line::caller_moves_route(&folder) => return None,
        RunStage::Running { transcript, .. } => transcript.and_then(latest_provider),
        RunStage::Planned { .. } => {
            // Codex lets this file override the environment, except for its own variables.
            for (name, value) in env_file::read(&folder.join(".env")).unwrap_or_default() {
                if !name.starts_with("CODEX_") {
                    env.set(&name, &value);
                }
            }
            Some(run.provider.to_owned()).filter(|name| !name.is_empty())
        }
    };
    let config = super::config(&env);
    let setting = |name: &str| config.get(name).and_then(Item::as_str);
    let provider = named_provider.as_deref().or(setting("model_provider")).unwrap_or(OPENAI);

    let (mut route, uses_login) = match config.get("model_providers").and_then(|all| all.get(provider)) {
        Some(definition) => {
            let uses_login = definition.get("requires_openai_auth").and_then(Item::as_bool) == Some(true);
            (defined_route(provider, definition, &env), uses_login)
        }
        None if provider == OPENAI => (Route::through(setting("openai_base_url"), "OpenAI", &env), true),
        None => (Route::through(env.get("CODEX_OSS_BASE_URL"), provider, &env), false),
    };
    route.add("provider", provider);
    route.add_customary_variables(&env, provider);
    route.add_variables(&env, &["CODEX_OSS_"]);
    if uses_login {
        let login = read_json(&folder.join("auth.json"));
        route.add_setting("account", &login["tokens"]["account_id"]);
        route.add_setting("stored key", &login["OPENAI_API_KEY"]);
        route.add("backend", setting("chatgpt_base_url").unwrap_or_default());
        route.add_variables(&env, OPENAI_VARIABLES);
        // A reviewer is not given this key where there is a login.
        if login.is_null() || matches!(run.stage, RunStage::Running { .. }) {
            route.add_variables(&env, &["CODEX_API_KEY"]);
        }
    }
    Some(route)
}

fn defined_route(provider: &str, definition: &Item, env: &Environment) -> Route {
    let mut route = Route::through(definition.get("base_url").and_then(Item::as_str), provider, env);
    // As a value it takes in its sub-tables, and leaves out comments.
    let text = definition.clone().into_value().map(|value| value.to_string()).unwrap_or_default();
    route.add("definition", &text);
    route.add_variables_named_in(env, &text);
    route
}

/// The provider that a transcript names last. Hooks are not told of it, and a resume can change it.
fn latest_provider(transcript: &Path) -> Option<String> {
    let mut file = File::open(transcript).ok()?;
    let end = file.metadata().ok()?.len().saturating_sub(SEARCHED_BYTES);
    // Changed settings are written just before the prompt, and the first ones are in the header.
    value_from(&mut file, end, "model_provider_id").or_else(|| value_from(&mut file, 0, "model_provider"))
}

/// The last value of a JSON field in the part of a file that starts at `offset`.
fn value_from(file: &mut File, offset: u64, field: &str) -> Option<String> {
    let mut text = Vec::new();
    file.seek(SeekFrom::Start(offset)).ok()?;
    file.take(SEARCHED_BYTES).read_to_end(&mut text).ok()?;
    let key = format!("\"{field}\":\"");
    let rest = &text[memchr::memmem::rfind(&text, key.as_bytes())? + key.len()..];
    String::from_utf8(rest[..memchr::memchr(b'"', rest)?].to_vec()).ok()
}
