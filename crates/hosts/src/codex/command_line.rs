//! Options such as `-c` and `--profile` can move Codex's endpoint, and neither a hook's payload nor
//! the transcript shows them. So a hook looks at the command line of the Codex that called it.

use std::path::Path;

use wellworn_core::files;

/// Parts of the names of the settings that make up a route.
const ROUTE_SETTINGS: &[&str] = &["model_providers", "base_url", "cli_auth_credentials_store"];

/// Whether the Codex that started this hook was given another route than `config.toml` has.
pub(super) fn caller_moves_route(config_folder: &Path) -> bool {
    caller_arguments().is_some_and(|arguments| moves_route(&arguments, config_folder))
}

fn moves_route(arguments: &[String], config_folder: &Path) -> bool {
    let mut settings = Vec::new();
    for setting in values_of(arguments, "-c", "--config") {
        settings.push(setting.split('=').next().unwrap_or_default().to_owned());
    }
    for profile in values_of(arguments, "-p", "--profile") {
        let file = config_folder.join(format!("{profile}.config.toml"));
        // Older releases keep a profile elsewhere.
        let Ok(text) = files::read_text(&file) else { return true };
        settings.push(text);
    }
    settings.iter().any(|text| ROUTE_SETTINGS.iter().any(|name| text.contains(name)))
}

/// The values of an option, written as `-c X`, `-cX`, `--config X` or `--config=X`.
fn values_of<'a>(arguments: &'a [String], short: &str, long: &str) -> Vec<&'a str> {
    let mut values = Vec::new();
    for (index, argument) in arguments.iter().enumerate() {
        match argument.strip_prefix(long).or(argument.strip_prefix(short)) {
            Some("") => values.extend(arguments.get(index + 1).map(String::as_str)),
            Some(value) => values.push(value.trim_start_matches('=')),
            None => {}
        }
    }
    values
}

/// Codex is the hook's parent, or the parent of the shell that runs the hook.
fn caller_arguments() -> Option<Vec<String>> {
    let mut id = std::process::id();
    for _ in 0..2 {
        id = parent_of(id)?;
        let arguments = arguments_of(id)?;
        let program = Path::new(arguments.first()?).file_name()?;
        if program.to_string_lossy().starts_with("codex") {
            return Some(arguments);
        }
    }
    None
}

#[cfg(target_os = "linux")]
fn parent_of(id: u32) -> Option<u32> {
    let status = std::fs::read_to_string(format!("/proc/{id}/status")).ok()?;
    status.lines().find_map(|line| line.strip_prefix("PPid:"))?.trim().parse().ok()
}

#[cfg(target_os = "linux")]
fn arguments_of(id: u32) -> Option<Vec<String>> {
    let line = std::fs::read(format!("/proc/{id}/cmdline")).ok()?;
    Some(String::from_utf8_lossy(&line).split('\0').map(str::to_owned).collect())
}

#[cfg(not(target_os = "linux"))]
fn parent_of(id: u32) -> Option<u32> {
    ask_system(id, |process| Some(process.parent()?.as_u32()))
}

#[cfg(not(target_os = "linux"))]
fn arguments_of(id: u32) -> Option<Vec<String>> {
    ask_system(id, |process| Some(process.cmd().iter().map(|word| word.to_string_lossy().into()).collect()))
}

#[cfg(not(target_os = "linux"))]
fn ask_system<T>(id: u32, read: impl Fn(&sysinfo::Process) -> Option<T>) -> Option<T> {
    use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

    let id = Pid::from_u32(id);
    let wanted = ProcessRefreshKind::nothing().with_cmd(UpdateKind::Always);
    let mut system = System::new().ok()?;
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[id]), false, wanted);
    read(system.process(id)?)
}

#[cfg(test)]
mod tests {
    use super::moves_route;

    #[test]
    fn only_options_about_the_route_move_it() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("work.config.toml"), "openai_base_url = 'https://a.example'")
            .unwrap();
        std::fs::write(folder.path().join("deep.config.toml"), "model_reasoning_effort = 'high'").unwrap();
        let cases = [
            ("codex -c model_providers.a.env_key=B", true),
            ("codex exec --config=openai_base_url=https://a.example", true),
            ("codex -pwork", true),
            ("codex --profile missing", true),
            ("codex --profile deep", false),
            ("codex -c model_provider=a rename base_url", false),
        ];
        for (line, expected) in cases {
            let arguments: Vec<String> = line.split(' ').map(str::to_owned).collect();
            assert_eq!(moves_route(&arguments, folder.path()), expected, "{line}");
        }
    }
}
