//! What a call of one of Codex's tools does.

use wellworn_core::evidence::{Action, FileChange, Sandbox, Shell};
use wellworn_core::shell::{Dialect, path};

use crate::reading::{Json, change_kind, other_tool, patched_files, usual_dialect};

/// How the current turn runs its tools.
#[derive(Default)]
pub(super) struct TurnSettings {
    pub sandbox: Sandbox,
    pub folder: Option<String>,
    /// The user's shell, if Codex has named it.
    pub dialect: Option<Dialect>,
}

/// A command as a script, with its dialect if a shell is named.
pub(super) struct GivenCommand {
    pub script: String,
    dialect: Option<Dialect>,
}

pub(super) fn runs_command(tool: &str) -> bool {
    matches!(tool, "exec_command" | "shell_command" | "shell" | "container.exec" | "local_shell_call")
}

impl TurnSettings {
    /// `arguments` is an object, or for a patch maybe the patch itself.
    pub fn action(&self, tool: &str, arguments: Json) -> Action {
        if runs_command(tool) {
            let mut command = GivenCommand::of(arguments.get("cmd").or(arguments.get("command")));
            command.dialect = command.dialect.or(Dialect::of_shell(&arguments.get("shell").text()));
            let folder = arguments.get("workdir").or(arguments.get("working_directory")).string();
            let is_lifted = arguments.get("sandbox_permissions").name() == "require_escalated"
                || arguments.get("with_escalated_permissions").is_true();
            return self.command(command, folder, if is_lifted { Sandbox::Lifted } else { self.sandbox });
        }
        match tool {
            "apply_patch" => patch(&arguments.get("input").or(arguments).text(), self.folder.as_deref()),
            // These only carry other calls.
            "exec" | "wait" | "write_stdin" => Action::default(),
            _ => other_tool(tool, arguments),
        }
    }

    pub fn command(&self, command: GivenCommand, workdir: Option<String>, sandbox: Sandbox) -> Action {
        let folder = match (workdir, &self.folder) {
            (Some(workdir), Some(base)) if !path::is_absolute(&workdir) => Some(path::join(base, &workdir)),
            (workdir, base) => workdir.or_else(|| base.clone()),
        };
        if command.script.starts_with("apply_patch") {
            return patch(&command.script, folder.as_deref());
        }
        // A script computed it.
        if command.script.is_empty() {
            return Action::default();
        }
        let dialect = command.dialect.or(self.dialect).unwrap_or_else(|| usual_dialect(folder.as_deref()));
        Action::Shell(Shell { script: command.script, dialect, description: None, folder, sandbox })
    }
}

impl GivenCommand {
    pub fn script(script: &str) -> GivenCommand {
        GivenCommand { script: script.to_owned(), dialect: None }
    }

    /// From a script, or a list of words such as `["pwsh", "-NoProfile", "-Command", SCRIPT]`.
    pub fn of(command: Json) -> GivenCommand {
        let Some(words) = command.parse::<Vec<String>>() else {
            return GivenCommand::script(&command.text());
        };
        if let [shell, .., flag, script] = &words[..]
            && let Some(dialect) = Dialect::of_shell(shell)
            && matches!(flag.to_ascii_lowercase().as_str(), "-lc" | "-c" | "-command" | "/c")
        {
            // Codex puts a line of its own before a PowerShell script.
            let own_line =
                script.split_once('\n').filter(|(first, _)| first.contains("[Console]::OutputEncoding"));
            let script = own_line.map_or(script.as_str(), |(_, rest)| rest);
            return GivenCommand { script: script.to_owned(), dialect: Some(dialect) };
        }
        let script = shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default();
        GivenCommand { script, dialect: Some(Dialect::Posix) }
    }
}

fn patch(patch: &str, folder: Option<&str>) -> Action {
    let mut files = patched_files(patch);
    for file in &mut files {
        file.path = path::join(folder.unwrap_or_default(), &file.path);
    }
    Action::Edit(files)
}

/// The files in an event's `changes`.
pub(super) fn changed_files(changes: Json) -> Vec<FileChange> {
    let mut files = Vec::new();
    for (path, change) in changes.fields() {
        files.push(FileChange { path, kind: change_kind(change.get("type").name()) });
    }
    files
}

/// An event gives its folder as a path or as a `file:` URL.
pub(super) fn event_folder(cwd: Json) -> Option<String> {
    let cwd = cwd.string()?;
    let Some(encoded) = cwd.strip_prefix("file://") else { return Some(cwd) };
    let folder = percent_encoding::percent_decode_str(encoded).decode_utf8_lossy();
    let has_drive = folder.get(2..3) == Some(":");
    Some(if has_drive { folder.trim_start_matches('/').to_owned() } else { folder.into_owned() })
}
