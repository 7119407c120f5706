//! Claude Code's tools and their results.

use serde::Deserialize;
use wellworn_core::evidence::{Action, FileChange, Sandbox, Shell, Status};
use wellworn_core::shell::Dialect;

use crate::reading::Json;

/// The host's own words about a call stand at the start of its result.
const START_BYTES: usize = 200;
const BACKGROUNDED: &[&str] =
    &["running in background", "was manually backgrounded", "moved to the background"];
const CANCELLED: &[&str] = &["<tool_use_error>Sibling", "<tool_use_error>Cancelled", "[Request interrupted"];
const DENIED: &[&str] = &[
    "Permission to use",
    "This command requires approval",
    "Claude requested permissions",
    "This Bash command contains multiple",
    "Permission for this",
    "PreToolUse:",
    "<tool_use_error>Blocked:",
    "was blocked. For security",
];

/// What is needed of a shell or file tool's input. It may hold a whole file, so it is parsed only once.
#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct ClaudeInput<'a> {
    command: Json<'a>,
    description: Json<'a>,
    #[serde(rename = "dangerouslyDisableSandbox")]
    lifts_sandbox: Json<'a>,
    file_path: Json<'a>,
    notebook_path: Json<'a>,
}

pub(super) fn action(tool: &str, input: Json, cwd: Json) -> Action {
    let parse = || input.parse::<ClaudeInput>().unwrap_or_default();
    match tool {
        "Bash" | "PowerShell" => {
            let input = parse();
            Action::Shell(Shell {
                script: input.command.text().into_owned(),
                // On Windows too the Bash tool runs Bash.
                dialect: if tool == "Bash" { Dialect::Posix } else { Dialect::PowerShell },
                description: input.description.string(),
                folder: cwd.string(),
                sandbox: if input.lifts_sandbox.is_true() { Sandbox::Lifted } else { Sandbox::None },
            })
        }
        "Read" => Action::Read(parse().file_path.text().into_owned()),
        "Edit" | "MultiEdit" | "Write" | "NotebookEdit" => {
            let input = parse();
            let file = input.file_path.or(input.notebook_path).string();
            Action::Edit(file.into_iter().map(FileChange::edited).collect())
        }
        "Skill" => Action::LoadSkill(input.get("skill").or(input.get("command")).text().into_owned()),
        _ => crate::reading::other_tool(tool, input),
    }
}

/// The start of a result, undecoded.
pub(super) fn start_of<'a>(content: Json<'a>) -> &'a str {
    let raw = content.raw();
    &raw[..raw.floor_char_boundary(START_BYTES)]
}

pub(super) fn is_backgrounded(start: &str) -> bool {
    mentions(start, BACKGROUNDED)
}

/// Why a call that the host flagged as an error did not succeed.
pub(super) fn error_status(start: &str, denial_kind: Json) -> Status {
    if start.contains("Command timed out") {
        Status::TimedOut
    } else if mentions(start, CANCELLED) {
        Status::Aborted
    } else if denial_kind.name() == "user-rejected" || start.contains("The user doesn't want to") {
        Status::Refused
    } else if denial_kind.is_present() || (!start.contains("Exit code") && mentions(start, DENIED)) {
        Status::Denied
    } else {
        Status::Failed
    }
}

/// The id in "Command running in background with ID: b6m24. Output is ...".
pub(super) fn background_task(start: &str) -> Option<&str> {
    let (_, rest) = start.split_once("ID: ")?;
    rest.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_').next()
}

/// What a command printed, without the host's first line.
pub(super) fn printed(result: &str) -> &str {
    match result.split_once('\n') {
        Some((first, rest)) if first.starts_with("Exit code ") => rest,
        _ => result,
    }
}

fn mentions(text: &str, phrases: &[&str]) -> bool {
    phrases.iter().any(|phrase| text.contains(phrase))
}
