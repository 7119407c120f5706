//! OpenCode's route is set by the provider's entry in each layer of its config, and by its login.

use std::path::{Path, PathBuf};

use serde_json::Value;
use wellworn_core::files;

use super::OpenCode;
use crate::route::{HostRun, Route, RunStage, plugins_mention};
use crate::setup::read_json;
use crate::{Environment, Host};

pub(super) const INLINE_CONFIG: &str = "OPENCODE_CONFIG_CONTENT";
const PLUGIN_FOLDERS: &[&str] = &[".opencode/plugin", ".opencode/plugins"];

pub(super) fn route(run: &HostRun) -> Option<Route> {
    let layers = layers(run);
    let mut definitions = Vec::new();
    let mut address = None;
    for layer in &layers {
        let definition = &layer["provider"][run.provider];
        if let Some(url) = definition["options"]["baseURL"].as_str() {
            address = Some(expand(url, run.env));
        }
        if !definition.is_null() {
            definitions.push(definition.to_string());
        }
    }
    let is_overridden = match run.stage {
        // An address that no file gave comes from a plugin, or from an organisation's remote config.
        RunStage::Running { report, .. } => report.is_overridden || report.configured_endpoint != address,
        RunStage::Planned { .. } => {
            PLUGIN_FOLDERS.iter().any(|plugins| plugins_mention(&run.folder.join(plugins), "baseURL"))
        }
    };
    if is_overridden {
        return None;
    }

    let address_variable = format!("{}_BASE_URL", run.provider.to_uppercase());
    let address = address.as_deref().or(run.env.get(&address_variable));
    let mut route = Route::through(address, run.provider, run.env);
    let definitions = definitions.join("\n");
    route.add("provider", run.provider);
    route.add("definitions", &definitions);
    route.add_login(&read_json(&OpenCode.account_folder(run.env).join("auth.json"))[run.provider]);
    route.add_variables(run.env, &["OPENCODE_AUTH_CONTENT"]);
    route.add_variables_named_in(run.env, &definitions);
    route.add_customary_variables(run.env, run.provider);
    Some(route)
}

pub(super) fn inline_config(env: &Environment) -> Value {
    serde_json::from_str(env.get(INLINE_CONFIG).unwrap_or_default()).unwrap_or_default()
}

/// The providers of the project's last config that has any, but for those that would load its code or files.
pub(super) fn settings_to_carry(folder: &Path) -> Value {
    let mut configs = project_files(folder, Path::new("")).into_iter().rev().map(|file| read_json(&file));
    let Some(config) = configs.find(|config| config["provider"].is_object()) else { return Value::Null };
    let mut carried = Value::Null;
    for (name, definition) in config["provider"].as_object().into_iter().flatten() {
        if !loads_from_project(definition) {
            carried["provider"][name] = definition.clone();
        }
    }
    for name in ["enabled_providers", "disabled_providers"] {
        if !config[name].is_null() {
            carried[name] = config[name].clone();
        }
    }
    carried
}

/// Whether a provider's entry names a file, or a package that is not one of the AI SDK's own.
fn loads_from_project(definition: &Value) -> bool {
    let is_sdk_package = |package: &Value| {
        let name = package.as_str().and_then(|package| package.strip_prefix("@ai-sdk/"));
        name.is_some_and(|name| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-'))
    };
    match definition {
        Value::String(text) => text.contains("{file:"),
        Value::Array(items) => items.iter().any(loads_from_project),
        Value::Object(fields) => {
            fields.get("npm").is_some_and(|package| !is_sdk_package(package))
                || fields.values().any(loads_from_project)
        }
        _ => false,
    }
}

/// The user's default model, if it is one of `provider`'s.
pub(super) fn present_model(env: &Environment, provider: &str) -> Option<String> {
    let layers = layers(&HostRun::planned(env, &crate::route::empty_folder(), provider));
    let model = layers.iter().rev().find_map(|layer| layer["model"].as_str())?;
    model.strip_prefix(&format!("{provider}/")).map(str::to_owned)
}

/// A run's configs, in the order in which they are merged.
fn layers(run: &HostRun) -> Vec<Value> {
    let env = run.env;
    let global = env.folder("XDG_CONFIG_HOME", ".config").join("opencode");
    let mut earlier = vec![global.join("config.json")];
    earlier.extend(files_in(&global));
    earlier.extend(env.path("OPENCODE_CONFIG"));
    earlier.extend(project_files(run.folder, &env.home));
    let mut later = files_in(&env.home.join(".opencode")).to_vec();
    if let Some(folder) = env.path("OPENCODE_CONFIG_DIR") {
        later.extend(files_in(&folder));
    }

    let mut layers: Vec<Value> = earlier.iter().map(|file| read_json(file)).collect();
    if let RunStage::Planned { carried } = run.stage {
        layers.push(carried.clone());
    }
    layers.extend(later.iter().map(|file| read_json(file)));
    layers.push(inline_config(env));
    layers
}

fn project_files(folder: &Path, home: &Path) -> Vec<PathBuf> {
    let mut project_folders = Vec::new();
    for ancestor in folder.ancestors() {
        project_folders.insert(0, ancestor);
        if ancestor.join(".git").exists() {
            break;
        }
    }
    let mut paths = Vec::new();
    for folder in &project_folders {
        paths.extend(files_in(folder));
    }
    for folder in project_folders.iter().filter(|folder| **folder != home) {
        paths.extend(files_in(&folder.join(".opencode")));
    }
    paths
}

fn files_in(folder: &Path) -> [PathBuf; 2] {
    [folder.join("opencode.json"), folder.join("opencode.jsonc")]
}

/// Fills in `{env:NAME}` and `{file:PATH}`, as OpenCode does.
fn expand(text: &str, env: &Environment) -> String {
    let mut expanded = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('{')
        && let Some((reference, after)) = after.split_once('}')
    {
        expanded += before;
        match reference.split_once(':') {
            Some(("env", name)) => expanded += env.get(name).unwrap_or_default(),
            Some(("file", path)) => {
                expanded += files::read_text(&env.expand(path)).unwrap_or_default().trim()
            }
            _ => expanded += &format!("{{{reference}}}"),
        }
        rest = after;
    }
    expanded + rest
}
