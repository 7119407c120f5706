//! Pi's route is set by the user's `models.json` and login, unless an extension takes the provider
//! over. There is no telling which extension did, so a review cannot be held to that route.

use super::agent_folder;
use crate::route::{HostRun, Route, RunStage, plugins_mention};
use crate::setup::read_json;

pub(super) fn route(run: &HostRun) -> Option<Route> {
    let is_overridden = match run.stage {
        RunStage::Running { report, .. } => report.is_overridden,
        RunStage::Planned { .. } => plugins_mention(&run.folder.join(".pi/extensions"), "registerProvider"),
    };
    if is_overridden {
        return None;
    }
    let folder = agent_folder(run.env);
    let definition = &read_json(&folder.join("models.json"))["providers"][run.provider];
    let login = &read_json(&folder.join("auth.json"))[run.provider];

    let mut env = run.env.clone();
    if let Some(proxy) = read_json(&folder.join("settings.json"))["httpProxy"].as_str() {
        for name in ["HTTP_PROXY", "HTTPS_PROXY"] {
            env.set(name, run.env.get(name).unwrap_or(proxy));
        }
    }

    let mut route = Route::through(definition["baseUrl"].as_str(), run.provider, &env);
    route.add("provider", run.provider);
    route.add_setting("definition", definition);
    route.add_login(login);
    route.add_variables_named_in(run.env, &format!("{definition} {}", login["key"]));
    route.add_customary_variables(run.env, run.provider);
    Some(route)
}
