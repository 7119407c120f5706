//! OpenCode's messages and parts, which are the same in its database, its exports and its old files.

use serde::Deserialize;
use wellworn_core::evidence::{Action, Ending, FileChange, Shell, StartedBy, Status};
use wellworn_core::shell::path;

use crate::reading::{Json, Origin, Reader, Recorder};

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub(super) struct Info<'a> {
    id: Json<'a>,
    role: Json<'a>,
    #[serde(rename = "parentID")]
    parent_id: Json<'a>,
    #[serde(rename = "providerID")]
    provider_id: Json<'a>,
    #[serde(rename = "modelID")]
    model_id: Json<'a>,
    directory: Json<'a>,
    time: Json<'a>,
    finish: Json<'a>,
    error: Json<'a>,
    summary: Json<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub(super) struct Part<'a> {
    r#type: Json<'a>,
    text: Json<'a>,
    synthetic: Json<'a>,
    ignored: Json<'a>,
    tool: Json<'a>,
    #[serde(rename = "callID")]
    call_id: Json<'a>,
    state: State<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct State<'a> {
    status: Json<'a>,
    input: Json<'a>,
    output: Json<'a>,
    error: Json<'a>,
    metadata: Json<'a>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Record<'a> {
    info: Info<'a>,
    parts: Option<Vec<Part<'a>>>,
}

/// What `opencode export` prints.
pub(super) struct Export;

impl Reader for Export {
    fn record(&mut self, record: &str, out: &mut Recorder) -> serde_json::Result<()> {
        let record: Record = serde_json::from_str(record)?;
        match record.parts {
            Some(parts) => message(&record.info, &parts, out),
            None => session(&record.info, out),
        }
        Ok(())
    }
}

pub(super) fn session(info: &Info, out: &mut Recorder) {
    out.session.id = info.id.name().to_owned();
    out.session.folder = info.directory.string();
    out.session.parent = info.parent_id.string();
    if info.parent_id.is_present() {
        out.session.started_by = StartedBy::Agent;
    }
}

/// A message and its parts as the database and the old files keep them: one JSON text each.
pub(super) fn stored_message(info: &str, parts: &[String], out: &mut Recorder) {
    let parsed: Vec<Part> = parts.iter().filter_map(|part| serde_json::from_str(part).ok()).collect();
    if parsed.len() < parts.len() {
        out.damage(format_args!("a part of a message is not valid JSON"));
    }
    match serde_json::from_str(info) {
        Ok(info) => message(&info, &parsed, out),
        Err(_) => out.damage(format_args!("a message is not valid JSON")),
    }
}

fn message(info: &Info, parts: &[Part], out: &mut Recorder) {
    // A fork copies rows under new ids; only times and call ids survive.
    let origin = Origin { id: "opencode", time: info.time.get("created"), time_is_kept: true };
    match info.role.name() {
        "user" => user(parts, origin, out),
        "assistant" if !info.summary.is_true() => assistant(info, parts, origin, out),
        _ => {}
    }
}

fn user(parts: &[Part], origin: Origin, out: &mut Recorder) {
    let is_own = |part: &&Part| {
        matches!(part.r#type.name(), "text" | "file") && !part.synthetic.is_true() && !part.ignored.is_true()
    };
    let texts: Vec<_> = parts.iter().filter(is_own).map(|part| part.text.text()).collect();
    let text = texts.join("\n");
    // A skill started by name is stored as the user's text, with their own words last.
    if let Some((_, trailer)) = text.split_once("\nBase directory for this skill: ") {
        out.prompt(origin, Some(trailer.split_once("\n\n").map_or("", |(_, words)| words)));
        out.skill_invoked(path::file_name(trailer.lines().next().unwrap_or_default()));
    } else if !texts.is_empty() {
        out.prompt(
            origin,
            Some(text.trim().strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(&text)),
        );
    }
}

fn assistant(info: &Info, parts: &[Part], origin: Origin, out: &mut Recorder) {
    (out.session.provider, out.session.model) = (info.provider_id.string(), info.model_id.string());
    for part in parts {
        match part.r#type.name() {
            "text" if !part.synthetic.is_true() => out.said(|| part.text.text()),
            "tool" => {
                let call =
                    out.call(origin, part.call_id.name(), || action(part.tool.name(), part.state.input));
                out.result(call, status(&part.state), || part.state.output.or(part.state.error).text());
            }
            _ => {}
        }
    }
    out.end(match (info.error.get("name").name(), info.finish.name()) {
        ("MessageAbortedError", _) => Ending::Aborted,
        ("", "stop") => Ending::Finished,
        // Early versions wrote no reason.
        ("", "")
            if info.time.get("completed").is_present()
                && parts.iter().all(|part| !part.tool.is_present()) =>
        {
            Ending::Finished
        }
        ("", _) => Ending::Open,
        _ => Ending::ProviderError,
    });
}

fn status(state: &State) -> Status {
    match state.status.name() {
        "completed" => match state.metadata.get("exit") {
            exit if exit.raw() == "null" && state.output.raw().contains("exceeding timeout") => {
                Status::TimedOut
            }
            exit if exit.raw() == "null" => Status::Aborted,
            exit if exit.int().is_some_and(|code| code != 0) => Status::Failed,
            _ => Status::Ok,
        },
        "error" => match state.error.text() {
            error if error.contains("rejected permission") => Status::Refused,
            error if error.contains("a rule which prevents") => Status::Denied,
            error if error.contains("aborted") => Status::Aborted,
            _ => Status::Failed,
        },
        _ => Status::Pending,
    }
}

pub(super) fn action(tool: &str, input: Json) -> Action {
    match tool {
        "bash" => Action::Shell(Shell {
            script: input.get("command").text().into_owned(),
            folder: input.get("workdir").string(),
            ..Shell::default()
        }),
        "read" => Action::Read(input.get("filePath").text().into_owned()),
        "edit" | "multiedit" | "write" => {
            Action::Edit(input.get("filePath").string().into_iter().map(FileChange::edited).collect())
        }
        "apply_patch" | "patch" => {
            Action::Edit(crate::reading::patched_files(&input.get("patchText").text()))
        }
        "skill" => Action::LoadSkill(input.get("name").text().into_owned()),
        tool if tool.ends_with(crate::LOAD_TOOL) => Action::LoadSkill(input.get("name").text().into_owned()),
        _ => Action::default(),
    }
}
