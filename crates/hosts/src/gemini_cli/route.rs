//! Gemini CLI's route is set by its way of signing in, and by variables that a `.env` file can define.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::config_folder;
use crate::Environment;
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

pub(super) fn route(run: &HostRun) -> Route {
    let mut env = run.env.clone();
    if let RunStage::Planned { .. } = run.stage {
        add_env_file(&mut env, run.folder);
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

/// Gemini CLI reads the nearest such file, and takes from it what the environment lacks.
fn add_env_file(env: &mut Environment, folder: &Path) {
    let home = env.folder("GEMINI_CLI_HOME", "");
    let mut places = folder.ancestors().chain([home.as_path()]).flat_map(env_files_in);
    for (name, value) in places.find_map(|file| env_file::read(&file)).unwrap_or_default() {
        if !env.variables.contains_key(OsStr::new(&name)) {
            env.set(&name, &value);
        }
    }
}

fn env_files_in(folder: &Path) -> [PathBuf; 2] {
    [folder.join(".gemini/.env"), folder.join(".env")]
}
