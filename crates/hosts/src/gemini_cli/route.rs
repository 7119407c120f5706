//! Gemini CLI's route is set by its way of signing in, and by variables that a `.env` file can define.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::config_folder;
use crate::route::{HostRun, Route, RunStage, env_file};
use crate::setup::read_json;

const VARIABLES: &[&str] = &[
    "CODE_ASSIST_ENDPOINT",
    "GEMINI_API_KEY",
    "GEMINI_CLI_CUSTOM_HEADERS",
    "GEMINI_CLI_SYSTEM_",
    "GEMINI_CLI_USE_COMPUTE_ADC",
    "GOOGLE_API_KEY",
    "GOOGLE_APPLICATION_CREDENTIALS",
    "GOOGLE_CLOUD_",
    "GOOGLE_GEMINI_BASE_URL",
    "GOOGLE_GENAI_USE_",
    "GOOGLE_VERTEX_BASE_URL",
];

/// Those of [`VARIABLES`] that name a file, which could make a reviewer run something.
const FILE_VARIABLES: &[&str] = &["GEMINI_CLI_SYSTEM_", "GOOGLE_APPLICATION_CREDENTIALS"];

pub(super) fn route(run: &HostRun) -> Route {
    let mut env = run.env.clone();
    if let RunStage::Planned { carried } = run.stage {
        let from_file = match carried.get("env") {
            Some(variables) => serde_json::from_value(variables.clone()).unwrap_or_default(),
            None => nearest_env_file(run.folder, &env.folder("GEMINI_CLI_HOME", "")),
        };
        for (name, value) in from_file {
            if !env.has(&name) {
                env.set(&name, &value);
            }
        }
    }
    let sign_in = sign_in_of(&run.folder.join(".gemini")).or_else(|| sign_in_of(&config_folder(run.env)));
    let (address, service) = match sign_in.as_deref() {
        Some("oauth-personal" | "compute-default-credentials") => {
            ("CODE_ASSIST_ENDPOINT", "Gemini Code Assist")
        }
        Some("vertex-ai") => ("GOOGLE_VERTEX_BASE_URL", "Google Vertex AI"),
        None if env.get("GOOGLE_GENAI_USE_VERTEXAI") == Some("true") => {
            ("GOOGLE_VERTEX_BASE_URL", "Google Vertex AI")
        }
        _ => ("GOOGLE_GEMINI_BASE_URL", "the Gemini API"),
    };
    let mut route = Route::through(env.get(address), service, &env);
    route.add("sign-in", &sign_in.unwrap_or_default());
    route.add_setting("account", &read_json(&config_folder(run.env).join("google_accounts.json"))["active"]);
    route.add_variables(&env, VARIABLES);
    route
}

fn sign_in_of(config_folder: &Path) -> Option<String> {
    let settings = read_json(&config_folder.join("settings.json"));
    settings["security"]["auth"]["selectedType"].as_str().map(str::to_owned)
}

/// The keys and addresses in the project's `.env` file, and nothing else from it.
pub(super) fn settings_to_carry(folder: &Path) -> Value {
    let starts_with_any =
        |name: &str, prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
    let mut carried = Value::Null;
    for (name, value) in nearest_env_file(folder, folder) {
        if starts_with_any(&name, VARIABLES) && !starts_with_any(&name, FILE_VARIABLES) {
            carried["env"][name] = value.into();
        }
    }
    carried
}

/// Gemini CLI reads only this one, and takes from it what the environment lacks.
fn nearest_env_file(folder: &Path, home: &Path) -> HashMap<String, String> {
    let mut places = folder.ancestors().chain([home]).flat_map(env_files_in);
    places.find_map(|file| env_file::read(&file)).unwrap_or_default()
}

fn env_files_in(folder: &Path) -> [PathBuf; 2] {
    [folder.join(".gemini/.env"), folder.join(".env")]
}
