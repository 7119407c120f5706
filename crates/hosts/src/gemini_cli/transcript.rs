//! Gemini CLI's change log, and its older single document. A repeated id updates the earlier
//! message. Patches are ignored: they change what the model sees, not what happened.

use std::borrow::Cow;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;
use wellworn_core::evidence::{Action, Ending, FileChange, Shell, StartedBy, Status};

use super::typed::{USER_COMMAND, typed};
use crate::reading::{Depth, Json, Reader, RecordId, Recorder, other_tool, unknown_record, usual_dialect};

const SHELL_TOOL: &str = "run_shell_command";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct GeminiLine<'a> {
    session_id: Json<'a>,
    kind: Json<'a>,
    id: Json<'a>,
    r#type: Json<'a>,
    timestamp: Json<'a>,
    model: Json<'a>,
    content: Json<'a>,
    display_content: Json<'a>,
    tool_calls: Option<Vec<GeminiCall<'a>>>,
    #[serde(rename = "$rewindTo")]
    rewind_to: Json<'a>,
    #[serde(rename = "$patch")]
    patch: Json<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct GeminiCall<'a> {
    id: Json<'a>,
    name: Json<'a>,
    args: Json<'a>,
    status: Json<'a>,
    result: Json<'a>,
    timestamp: Json<'a>,
}

#[derive(Default)]
pub(super) struct GeminiReader {
    folder: Option<String>,
    parent: Option<String>,
    seen_ids: FxHashSet<String>,
    /// The exchange that each prompt started, by the id of the prompt or of a copy of it.
    exchange_by_id: FxHashMap<String, usize>,
    exchange_by_words: FxHashMap<String, usize>,
    /// Between a summary and its patch, recent turns are copied under new ids.
    is_compacting: bool,
}

impl Reader for GeminiReader {
    fn record(&mut self, record: &str, out: &mut Recorder) -> serde_json::Result<()> {
        let line: GeminiLine = serde_json::from_str(record)?;
        if out.session.folder.is_none() {
            out.session.folder = self.folder.take();
        }
        if line.session_id.is_present() {
            out.session.id = line.session_id.name().to_owned();
            if line.kind.name() == "subagent" {
                out.session.started_by = StartedBy::Agent;
                out.session.parent = self.parent.clone();
            }
            return Ok(());
        }
        if out.depth == Depth::Header {
            return Ok(());
        }
        if line.patch.is_present() {
            self.is_compacting = false;
        }
        if line.rewind_to.is_present() {
            self.rewind(line.rewind_to.name(), out);
        }
        let record_id = RecordId { id: line.id.name(), time: line.timestamp, time_is_kept: false };
        let is_new = self.seen_ids.insert(line.id.name().to_owned());
        if out.is_piece() && line.timestamp.is_present() {
            out.check_order(line.timestamp.time());
        }
        match line.r#type.name() {
            "user" if is_new => self.user(&line, record_id, out),
            "gemini" => model(&line, record_id, is_new, out),
            "info" if line.content.text() == "Request cancelled." => out.end(Ending::Aborted),
            "error" => out.end(Ending::ProviderError),
            // A change to the log has a single key, which starts with a dollar sign.
            "" if !record.contains("\"$") => return Err(unknown_record()),
            _ => {}
        }
        Ok(())
    }
}

impl GeminiReader {
    pub fn new(folder: Option<String>, parent: Option<String>) -> GeminiReader {
        GeminiReader { folder, parent, ..GeminiReader::default() }
    }

    fn user(&mut self, line: &GeminiLine, record: RecordId, out: &mut Recorder) {
        let text = line.display_content.or(line.content).text();
        if text.starts_with("<state_snapshot>") {
            self.is_compacting = true;
            // The copies are known only by the words of earlier prompts.
            out.need_earlier_exchanges();
        }
        if let Some(report) = text.strip_prefix(USER_COMMAND).filter(|_| !self.is_compacting) {
            return user_command(report, record, out);
        }
        let Some(typed) = typed(&text) else { return };
        let copied = self.exchange_by_words.get(typed.words).copied().filter(|_| self.is_compacting);
        let exchange = copied.unwrap_or_else(|| {
            self.is_compacting = false;
            out.prompt(record, typed.words, Some(typed.request()));
            out.session.exchanges.len() - 1
        });
        self.exchange_by_words.insert(typed.words.to_owned(), exchange);
        self.exchange_by_id.insert(record.id.to_owned(), exchange);
    }

    /// The user rewinds to a prompt. Gemini CLI also rewinds by itself, to tidy up after a refusal or
    /// an interruption, and that takes nothing back.
    fn rewind(&self, id: &str, out: &mut Recorder) {
        if !self.seen_ids.contains(id) {
            out.need_earlier_exchanges();
        }
        let Some(&first) = self.exchange_by_id.get(id) else { return };
        if matches!(&out.session.exchanges[first..], [only] if only.ending == Ending::Aborted) {
            return;
        }
        out.take_back_from(first);
    }
}

fn user_command(report: &str, record: RecordId, out: &mut Recorder) {
    let Some((script, result)) = report.split_once("\n```\n\nThis produced the following result:\n```\n")
    else {
        return;
    };
    let dialect = usual_dialect(out.session.folder.as_deref());
    let call = out.user_call(record, || {
        Action::Shell(Shell { script: script.to_owned(), dialect, ..Shell::default() })
    });
    let status =
        if result.starts_with("Command exited with code") { Status::Failed } else { Status::Unreported };
    out.result(call, status, || result.trim_end_matches('`').into());
}

fn model(line: &GeminiLine, record: RecordId, is_new: bool, out: &mut Recorder) {
    let calls = line.tool_calls.as_deref().unwrap_or_default();
    // Copies and canned notices name no model.
    if !line.model.is_present() && calls.is_empty() && line.content.raw().starts_with('[') {
        return;
    }
    if is_new {
        if line.model.is_present() {
            out.session.model = line.model.string();
        }
        out.said(|| without_thoughts(line.content));
        out.end(Ending::Finished);
    }
    for call in calls {
        tool_call(call, record, out);
        out.heard_at(call.timestamp);
    }
    out.heard_at(line.timestamp);
}

fn without_thoughts(content: Json<'_>) -> Cow<'_, str> {
    let parts = content.items();
    if parts.is_empty() {
        return content.text();
    }
    let said = parts.iter().filter(|part| !part.get("thought").is_true());
    said.map(|part| part.get("text").text().into_owned()).collect()
}

fn tool_call(call: &GeminiCall, record: RecordId, out: &mut Recorder) {
    let dialect = usual_dialect(out.session.folder.as_deref());
    let position = out.call(record, call.id.name(), || match call.name.name() {
        SHELL_TOOL => Action::Shell(Shell {
            script: call.args.get("command").text().into_owned(),
            dialect,
            description: call.args.get("description").string(),
            folder: call.args.get("dir_path").or(call.args.get("directory")).string(),
            ..Shell::default()
        }),
        tool => action(tool, call.args),
    });
    let first_result = call.result.items().first().copied().unwrap_or_default();
    let response = first_result.get("functionResponse").get("response");
    let error = response.get("error").text();
    let labelled = if call.name.name() == SHELL_TOOL { response.get("output").text() } else { "".into() };
    let (output, exit_code) = shell_output(&labelled);
    let status = match call.status.name() {
        "success" if output.starts_with("Command was automatically cancelled") => Status::TimedOut,
        "success" if exit_code.is_some_and(|code| code != 0) => Status::Failed,
        "success" if call.args.get("is_background").is_true() => Status::Detached,
        "success" => Status::Ok,
        "cancelled" if error.contains("denied") => Status::Refused,
        "cancelled" => Status::Aborted,
        "error" if error.contains("denied") => Status::Denied,
        "error" => Status::Failed,
        _ => Status::Pending,
    };
    out.result(position, status, || if error.is_empty() { output.into() } else { error.clone() });
    if call.name.name() == "write_file" && response.get("output").raw().contains("Successfully created") {
        out.mark_created(position);
    }
}

fn action(tool: &str, args: Json) -> Action {
    let file = args.get("file_path").or(args.get("absolute_path")).string();
    match tool {
        "read_file" => Action::Read(file.unwrap_or_default()),
        "write_file" | "replace" => Action::Edit(file.into_iter().map(FileChange::edited).collect()),
        "activate_skill" => Action::LoadSkill(args.get("name").text().into_owned()),
        _ => other_tool(tool, args),
    }
}

/// Separates what the command printed, and its exit code, from the labels around them.
fn shell_output(result: &str) -> (&str, Option<i64>) {
    let after_label = result.split_once("Output: ").or_else(|| result.split_once("Stdout: "));
    let printed = after_label.map_or(result, |(_, rest)| rest);
    if let Some((output, rest)) = printed.rsplit_once("\nExit Code: ") {
        let exit_code = rest.split_whitespace().next().and_then(|code| code.parse().ok());
        return (output, exit_code);
    }
    (printed.rsplit_once("\nProcess Group PGID").map_or(printed, |(output, _)| output), None)
}
