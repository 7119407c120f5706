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
    let mut layers: Vec<Value> =
        config_files(run.env, run.folder).iter().map(|file| read_json(file)).collect();
    layers.push(inline_config(run.env));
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

/// In the order in which they are merged.
fn config_files(env: &Environment, folder: &Path) -> Vec<PathBuf> {
    let in_folder = |folder: &Path| [folder.join("opencode.json"), folder.join("opencode.jsonc")];
    let mut project_folders = Vec::new();
    for ancestor in folder.ancestors() {
        project_folders.insert(0, ancestor);
        if ancestor.join(".git").exists() {
            break;
        }
    }
    let global = env.folder("XDG_CONFIG_HOME", ".config").join("opencode");
    let mut paths = vec![global.join("config.json")];
    paths.extend(in_folder(&global));
    paths.extend(env.path("OPENCODE_CONFIG"));
    for folder in &project_folders {
        paths.extend(in_folder(folder));
    }
    for folder in project_folders.iter().filter(|folder| **folder != env.home) {
        paths.extend(in_folder(&folder.join(".opencode")));
    }
    paths.extend(in_folder(&env.home.join(".opencode")));
    if let Some(folder) = env.path("OPENCODE_CONFIG_DIR") {
        paths.extend(in_folder(&folder));
    }
    paths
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
