//! OpenCode's messages and parts, which are the same in its database, its exports and its old files.

use serde::Deserialize;
use wellworn_core::evidence::{Action, Ending, FileChange, Shell, StartedBy, Status};
use wellworn_core::shell::Dialect;

use super::typed::{typed, unquoted};
use crate::reading::{
    Depth, Json, Reader, RecordId, Recorder, Typed, other_tool, patched_files, usual_dialect,
};

/// All of the message that comes before a command which the user ran.
const USER_COMMAND: &str = "The following tool was executed by the user";

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub(super) struct SessionInfo<'a> {
    id: Json<'a>,
    #[serde(rename = "parentID")]
    parent_id: Json<'a>,
    directory: Json<'a>,
    permission: Json<'a>,
    revert: Json<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct MessageInfo<'a> {
    id: Json<'a>,
    role: Json<'a>,
    #[serde(rename = "providerID")]
    provider_id: Json<'a>,
    #[serde(rename = "modelID")]
    model_id: Json<'a>,
    time: Json<'a>,
    finish: Json<'a>,
    error: Json<'a>,
    summary: Json<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct MessagePart<'a> {
    r#type: Json<'a>,
    text: Json<'a>,
    synthetic: Json<'a>,
    ignored: Json<'a>,
    tool: Json<'a>,
    #[serde(rename = "callID")]
    call_id: Json<'a>,
    state: ToolState<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct ToolState<'a> {
    status: Json<'a>,
    input: Json<'a>,
    output: Json<'a>,
    error: Json<'a>,
    metadata: Json<'a>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct ExportRecord<'a> {
    info: Json<'a>,
    parts: Option<Vec<MessagePart<'a>>>,
}

#[derive(Default)]
pub(super) struct OpenCodeReader {
    /// The message that the user has undone, with all after it. The next prompt deletes them.
    reverted: Option<String>,
    first_reverted_exchange: Option<usize>,
    is_after_user_command: bool,
}

/// Reads what `opencode export` prints.
impl Reader for OpenCodeReader {
    fn record(&mut self, record: &str, out: &mut Recorder) -> serde_json::Result<()> {
        let record: ExportRecord = serde_json::from_str(record)?;
        match record.parts {
            Some(parts) => {
                let info: MessageInfo = serde_json::from_str(record.info.raw())?;
                self.message(info.id.name(), &info, &parts, out);
            }
            None => self.session(&serde_json::from_str(record.info.raw())?, out),
        }
        Ok(())
    }

    fn finish(&mut self, out: &mut Recorder) {
        match self.first_reverted_exchange {
            Some(first) => out.take_back_from(first),
            None if self.reverted.is_some() => out.need_earlier_exchanges(),
            None => {}
        }
    }
}

impl OpenCodeReader {
    pub fn session(&mut self, info: &SessionInfo, out: &mut Recorder) {
        let session = &mut out.session;
        session.id = info.id.name().to_owned();
        session.folder = info.directory.string();
        session.parent = info.parent_id.string();
        // With nobody there to answer, `opencode run` forbids the agent to ask.
        let forbids_questions =
            |rule: &Json| rule.get("permission").name() == "question" && rule.get("action").name() == "deny";
        if info.parent_id.is_present() {
            session.started_by = StartedBy::Agent;
        } else if info.permission.items().iter().any(forbids_questions) {
            session.started_by = StartedBy::Script;
        }
        self.reverted = info.revert.get("messageID").string();
    }

    /// A message and its parts as the database and the old files keep them: one JSON text each.
    pub fn stored_message(&mut self, id: &str, info: &str, parts: &[String], out: &mut Recorder) {
        let parsed: Vec<MessagePart> =
            parts.iter().filter_map(|part| serde_json::from_str(part).ok()).collect();
        if parsed.len() < parts.len() {
            out.damage(format_args!("a part of a message is not valid JSON"));
        }
        match serde_json::from_str(info) {
            Ok(info) => self.message(id, &info, &parsed, out),
            Err(_) => out.damage(format_args!("a message is not valid JSON")),
        }
    }

    fn message(&mut self, id: &str, info: &MessageInfo, parts: &[MessagePart], out: &mut Recorder) {
        if out.depth == Depth::Header {
            return;
        }
        if self.reverted.as_deref() == Some(id) {
            self.first_reverted_exchange = Some(out.session.exchanges.len());
        }
        // A fork copies rows under new ids; only times and call ids survive.
        let record = RecordId { id: "opencode", time: info.time.get("created"), time_is_kept: true };
        match info.role.name() {
            "user" => {
                self.is_after_user_command = parts.iter().any(|part| part.text.name() == USER_COMMAND);
                user(parts, record, out);
            }
            "assistant" if self.is_after_user_command => user_command(parts, record, out),
            "assistant" if !info.summary.is_true() => assistant(info, parts, record, out),
            _ => {}
        }
    }
}

fn user(parts: &[MessagePart], record: RecordId, out: &mut Recorder) {
    let mut texts = Vec::new();
    for part in parts {
        if matches!(part.r#type.name(), "text" | "file")
            && !part.synthetic.is_true()
            && !part.ignored.is_true()
        {
            texts.push(part.text.text());
        }
    }
    if texts.is_empty() {
        return;
    }
    let text = texts.join("\n");
    // A prompt with no text is a file.
    let typed = if text.trim().is_empty() { Some(Typed::default()) } else { typed(&text) };
    out.prompt(record, unquoted(&text), typed.map(Typed::request));
    if let Some(skill) = typed.and_then(|typed| typed.skill) {
        out.skill_invoked(skill);
    }
}

fn user_command(parts: &[MessagePart], record: RecordId, out: &mut Recorder) {
    let dialect = usual_dialect(out.session.folder.as_deref());
    for part in parts.iter().filter(|part| part.tool.is_present()) {
        let call = out.user_call(record, || action(part.tool.name(), part.state.input, dialect));
        let status = match status(&part.state) {
            Status::Ok if !part.state.metadata.get("exit").is_present() => Status::Unreported,
            status => status,
        };
        out.result(call, status, || part.state.output.text());
    }
}

fn assistant(info: &MessageInfo, parts: &[MessagePart], record: RecordId, out: &mut Recorder) {
    out.session.provider = info.provider_id.string();
    out.session.model = info.model_id.string();
    let dialect = usual_dialect(out.session.folder.as_deref());
    for part in parts {
        match part.r#type.name() {
            "text" if !part.synthetic.is_true() => out.said(|| part.text.text()),
            "tool" => {
                let state = &part.state;
                let call =
                    out.call(record, part.call_id.name(), || action(part.tool.name(), state.input, dialect));
                out.result(call, status(state), || state.output.or(state.error).text());
                if part.tool.name() == "write" && state.metadata.get("exists").raw() == "false" {
                    out.mark_created(call);
                }
            }
            _ => {}
        }
    }
    out.heard_at(info.time.get("completed").or(record.time));
    // Early versions wrote no reason for finishing.
    let is_bare_answer =
        info.time.get("completed").is_present() && parts.iter().all(|part| !part.tool.is_present());
    out.end(match (info.error.get("name").name(), info.finish.name()) {
        ("MessageAbortedError", _) => Ending::Aborted,
        ("", "stop") => Ending::Finished,
        ("", "") if is_bare_answer => Ending::Finished,
        ("", _) => Ending::Open,
        _ => Ending::ProviderError,
    });
}

fn status(state: &ToolState) -> Status {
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

fn action(tool: &str, input: Json, dialect: Dialect) -> Action {
    match tool {
        "bash" | "shell" => Action::Shell(Shell {
            script: input.get("command").text().into_owned(),
            dialect,
            description: input.get("description").string(),
            folder: input.get("workdir").string(),
            ..Shell::default()
        }),
        "read" => Action::Read(input.get("filePath").text().into_owned()),
        "edit" | "multiedit" | "write" => {
            Action::Edit(input.get("filePath").string().into_iter().map(FileChange::edited).collect())
        }
        "apply_patch" | "patch" => Action::Edit(patched_files(&input.get("patchText").text())),
        "skill" => Action::LoadSkill(input.get("name").text().into_owned()),
        _ => other_tool(tool, input),
    }
}
