//! Copilot CLI's tools and their results.

use wellworn_core::evidence::{Action, ChangeKind, FileChange, Shell, Status};
use wellworn_core::shell::Dialect;

use crate::reading::{Json, other_tool, patched_files, usual_dialect};

/// `folder` is where the session now is.
pub(super) fn action(tool: &str, arguments: Json, folder: Option<&str>) -> Action {
    let text = |field: &str| arguments.get(field).text().into_owned();
    // Early versions had one tool for files, with the verb as an argument.
    let tool = if tool == "str_replace_editor" { arguments.get("command").name() } else { tool };
    match tool {
        "bash" | "powershell" | "local_shell" => Action::Shell(Shell {
            script: text("command"),
            dialect: Dialect::of_shell(tool).unwrap_or_else(|| usual_dialect(folder)),
            description: arguments.get("description").string().filter(|_| tool != "local_shell"),
            folder: folder.map(str::to_owned),
            ..Shell::default()
        }),
        "view" => Action::Read(text("path")),
        "edit" | "str_replace" | "insert" => Action::Edit(vec![FileChange::edited(text("path"))]),
        "create" => Action::Edit(vec![FileChange { path: text("path"), kind: ChangeKind::Created }]),
        "apply_patch" => Action::Edit(patched_files(
            &arguments.get("input").or(arguments.get("patch")).or(arguments).text(),
        )),
        "skill" => Action::LoadSkill(text("skill")),
        // They only tell of other calls.
        _ if is_poll(tool) || tool == "report_intent" => Action::default(),
        _ => other_tool(tool, arguments),
    }
}

/// Whether its result is that of a command which went on in the background.
pub(super) fn is_poll(tool: &str) -> bool {
    matches!(tool, "read_bash" | "write_bash" | "read_powershell" | "write_powershell")
}

/// A command's result, which ends in a line of the host's own:
///
/// ```text
/// <shellId: 0 completed with exit code 3>
/// <command with id: 2 exited with exit code 3>
/// <command started in background with shellId: 2>
/// ```
pub(super) struct ShellResult<'t> {
    /// What the command printed.
    pub output: &'t str,
    pub status: Status,
    /// By which a later poll asks about it.
    pub shell_id: Option<&'t str>,
}

impl<'t> ShellResult<'t> {
    pub fn of(text: &'t str) -> ShellResult<'t> {
        // Hooks may have added lines after it.
        let mut end = text.len();
        for line in text.rsplit('\n') {
            let start = end - line.len();
            if let Some(status) = status_in(line.trim_end()) {
                return ShellResult { output: text[..start].trim_end(), status, shell_id: shell_id_in(line) };
            }
            end = start.saturating_sub(1);
        }
        ShellResult { output: text, status: Status::Unreported, shell_id: None }
    }
}

fn status_in(line: &str) -> Option<Status> {
    let words = line.strip_prefix('<')?.strip_suffix('>')?;
    if let Some((_, code)) = words.rsplit_once("with exit code ") {
        return Some(status_of(code.parse().ok()?));
    }
    let goes_on = words.contains("background") || words.contains("still running");
    if words.starts_with("command ") && goes_on { Some(Status::Detached) } else { None }
}

pub(super) fn status_of(exit_code: i64) -> Status {
    if exit_code == 0 { Status::Ok } else { Status::Failed }
}

fn shell_id_in(line: &str) -> Option<&str> {
    let (_, rest) = line.split_once("Id: ").or_else(|| line.split_once("id: "))?;
    rest.split([' ', '>']).next()
}
