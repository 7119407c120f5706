//! What Codex's tool outputs say about how a call went.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;
use wellworn_core::evidence::Status;

use super::javascript::unescape;
use crate::reading::Json;

/// Codex's own words stand at the start of an output, before `Output:`.
const HEADER_BYTES: usize = 400;
const HOST_ERRORS: &[&str] = &[
    "apply_patch verification failed",
    "Script failed",
    "failed to parse function",
    "write_stdin failed",
    "exec_command failed",
    "collab spawn failed",
    "unsupported call",
];
const DENIALS: &[&str] = &["Command blocked by", "Tool call blocked by", "approval required by policy"];

/// How a process stands after the call that started or polled it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum ProcessState {
    Exited(i64),
    /// With the number by which it is polled.
    Running(i64),
    /// A script printed its output and no more.
    Unreported,
}

/// One process's result, as a script printed it.
#[derive(Debug)]
pub(super) struct ProcessResult {
    pub state: ProcessState,
    pub output: String,
}

impl ProcessState {
    pub fn status(self) -> Status {
        match self {
            ProcessState::Exited(0) => Status::Ok,
            ProcessState::Exited(124) => Status::TimedOut,
            // Killed at exit, or interrupted.
            ProcessState::Exited(-1 | 130) => Status::Aborted,
            ProcessState::Exited(_) => Status::Failed,
            ProcessState::Running(_) => Status::Detached,
            ProcessState::Unreported => Status::Unreported,
        }
    }

    /// From lines such as "Process exited with code 2".
    pub fn in_header(header: &str) -> Option<ProcessState> {
        let number_after =
            |label: &str| header.lines().find_map(|line| line.strip_prefix(label)?.trim().parse().ok());
        let exit_code = number_after("Process exited with code").or_else(|| number_after("Exit code:"));
        let running = || number_after("Process running with session ID").map(ProcessState::Running);
        exit_code.map(ProcessState::Exited).or_else(running)
    }
}

/// The output of a call: a string, or a list of texts. Most are long and are never decoded.
#[derive(Clone, Copy)]
pub(super) struct CallOutput<'a>(pub Json<'a>);

impl CallOutput<'_> {
    pub fn header(self) -> String {
        let first = if self.0.raw().starts_with('[') {
            self.0.items().first().map(|part| part.get("text")).unwrap_or_default()
        } else {
            self.0
        };
        let written = first.name();
        let start = &written[..written.floor_char_boundary(HEADER_BYTES)];
        unescape(start.split_once("Output:").map_or(start, |(header, _)| header))
    }

    /// The first versions wrapped an output in JSON, with its exit code.
    fn is_wrapped(self) -> bool {
        self.0.raw().starts_with("\"{")
    }

    pub fn process_state(self, header: &str) -> Option<ProcessState> {
        if self.is_wrapped() {
            return Json::new(&self.0.text())
                .get("metadata")
                .get("exit_code")
                .int()
                .map(ProcessState::Exited);
        }
        ProcessState::in_header(header)
    }

    pub fn printed(self) -> String {
        let text = self.0.text();
        if self.is_wrapped()
            && let Some(output) = Json::new(&text).get("output").string()
        {
            return output;
        }
        without_header(&text).to_owned()
    }

    /// A script's output has a part for each thing that it printed.
    pub fn printed_parts(self) -> Vec<String> {
        let mut parts: Vec<String> =
            self.0.items().iter().map(|part| part.get("text").text().into_owned()).collect();
        match parts.first_mut() {
            Some(first) => *first = without_header(first).to_owned(),
            None => parts.push(self.printed()),
        }
        if parts[0].is_empty() {
            parts.remove(0);
        }
        parts
    }
}

pub(super) fn without_header(text: &str) -> &str {
    text.split_once("Output:\n").map_or(text, |(_, output)| output)
}

/// The status of a call whose output tells of no process.
pub(super) fn status_in(header: &str) -> Status {
    let starts_with_any = |starts: &[&str]| starts.iter().any(|start| header.starts_with(start));
    if header.starts_with("aborted") {
        Status::Aborted
    } else if header.contains("rejected by user") {
        Status::Refused
    } else if starts_with_any(DENIALS)
        || (header.starts_with("exec_command failed") && header.contains("Rejected("))
    {
        Status::Denied
    } else if starts_with_any(HOST_ERRORS) {
        Status::Failed
    } else {
        Status::Ok
    }
}

/// The results of processes in one printed part, where the script printed them whole.
pub(super) fn process_results(part: &str) -> Vec<ProcessResult> {
    let mut results = Vec::new();
    match serde_json::from_str::<Value>(part) {
        Ok(value) => collect_results(&value, &mut results),
        Err(_) => results = results_in_text(part),
    }
    results
}

fn collect_results(value: &Value, results: &mut Vec<ProcessResult>) {
    let exited = value["exit_code"].as_i64().map(ProcessState::Exited);
    if let Some(state) = exited.or(value["session_id"].as_i64().map(ProcessState::Running)) {
        results
            .push(ProcessResult { state, output: value["output"].as_str().unwrap_or_default().to_owned() });
        return;
    }
    let inner: Vec<&Value> = match value {
        Value::String(text) => return results.extend(results_in_text(text)),
        Value::Array(items) => items.iter().collect(),
        Value::Object(fields) => fields.values().collect(),
        _ => Vec::new(),
    };
    for value in inner {
        collect_results(value, results);
    }
}

/// Results as `shell_command` words them, and results in JSON that Codex has cut in the middle.
fn results_in_text(text: &str) -> Vec<ProcessResult> {
    static START: LazyLock<Regex> = LazyLock::new(|| {
        let worded = r"Exit code: (?<worded>-?[0-9]+)\nWall time";
        let json = r#""wall_time_seconds": ?[0-9.e-]+,\s*"(?:exit_code": ?(?<exit>-?[0-9]+)|session_id": ?(?<running>[0-9]+))"#;
        Regex::new(&format!("{worded}|{json}")).expect("valid pattern")
    });
    let starts: Vec<_> = START.captures_iter(text).collect();
    let mut results = Vec::new();
    for (index, found) in starts.iter().enumerate() {
        let end = starts.get(index + 1).map_or(text.len(), |next| next.get_match().start());
        let body = &text[found.get_match().end()..end];
        let number = |name: &str| found.name(name)?.as_str().parse().ok();
        let exited = number("worded").or(number("exit")).map(ProcessState::Exited);
        let Some(state) = exited.or(number("running").map(ProcessState::Running)) else { continue };
        let output = match body.split_once("\"output\":") {
            Some((_, written)) if found.name("worded").is_none() => {
                unescape(written.trim_matches([' ', '"', '}']))
            }
            _ => without_header(body).to_owned(),
        };
        results.push(ProcessResult { state, output });
    }
    results
}

/// The result of a script's only process, where the script put it in words of its own, as in
/// `text(r.output); text("exit=" + r.exit_code)`. A label counts only if `source` reads that field.
pub(super) fn labelled_result(printed: &str, source: &str) -> ProcessResult {
    static LABEL: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)\b(?:(?<exit>exit(?:[_ ]?code)?)|session(?:[_ ]?id)?)[=: ]+(?<number>-?[0-9]+)\b")
            .expect("valid pattern")
    });
    let trimmed = printed.trim();
    let mut state = ProcessState::Unreported;
    // Anywhere but on the first or last line, it is the command that printed it.
    for line in [trimmed.lines().next(), trimmed.lines().next_back()].into_iter().flatten() {
        for found in LABEL.captures_iter(line) {
            let Ok(number) = found["number"].parse() else { continue };
            match found.name("exit") {
                Some(_) if source.contains(".exit_code") => state = ProcessState::Exited(number),
                None if source.contains(".session_id") => state = ProcessState::Running(number),
                _ => {}
            }
        }
    }
    ProcessResult { state, output: printed.to_owned() }
}
