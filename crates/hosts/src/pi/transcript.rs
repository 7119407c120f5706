//! Pi's rows, formats 1 to 3.

use serde::Deserialize;
use wellworn_core::evidence::{Action, Ending, FileChange, Shell, StartedBy, Status};
use wellworn_core::shell::Dialect;

use super::typed::typed;
use crate::reading::{
    Branches, Depth, Json, MessageContent, Reader, RecordId, Recorder, Typed, nullable, other_tool,
    unknown_record,
};

/// Our extension adds this entry to a run with no interface. Nothing that Pi writes tells one.
const UNATTENDED: &str = "wellworn-unattended";
const ABORTED: &[&str] = &["Command aborted", "Operation aborted", "Skipped due"];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct PiRow<'a> {
    r#type: Json<'a>,
    id: Json<'a>,
    parent_id: Json<'a>,
    timestamp: Json<'a>,
    cwd: Json<'a>,
    custom_type: Json<'a>,
    #[serde(deserialize_with = "nullable")]
    message: PiMessage<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct PiMessage<'a> {
    role: Json<'a>,
    provider: Json<'a>,
    model: Json<'a>,
    stop_reason: Json<'a>,
    tool_call_id: Json<'a>,
    tool_name: Json<'a>,
    is_error: Json<'a>,
    duration_ms: Json<'a>,
    nested_calls: Json<'a>,
    // Of a command that the user ran.
    command: Json<'a>,
    output: Json<'a>,
    exit_code: Json<'a>,
    #[serde(deserialize_with = "nullable")]
    content: MessageContent<PiBlock<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct PiBlock<'a> {
    r#type: Json<'a>,
    text: Json<'a>,
    id: Json<'a>,
    name: Json<'a>,
    arguments: Json<'a>,
}

impl<'a> PiMessage<'a> {
    fn blocks(&self, kind: &str) -> impl Iterator<Item = &PiBlock<'a>> {
        self.content.blocks.iter().filter(move |block| block.r#type.name() == kind)
    }

    fn text(&self) -> String {
        let mut text = self.content.text.clone();
        for block in self.blocks("text") {
            text.push_str(&block.text.text());
            text.push('\n');
        }
        text
    }
}

#[derive(Default)]
pub(super) struct PiReader {
    branches: Branches,
}

impl Reader for PiReader {
    fn record(&mut self, record: &str, out: &mut Recorder) -> serde_json::Result<()> {
        let row: PiRow = serde_json::from_str(record)?;
        let record = RecordId { id: row.id.name(), time: row.timestamp, time_is_kept: true };
        let role = row.message.role.name();
        match (row.r#type.name(), role) {
            ("session", _) => {
                out.session.id = row.id.name().to_owned();
                out.session.folder = row.cwd.string();
            }
            _ if out.depth == Depth::Header => {}
            ("message", "user") => user(&row.message, record, out),
            ("message", "assistant") => assistant(&row.message, record, out),
            ("message", "toolResult") => result(&row.message, record, out),
            ("message", "bashExecution") => user_command(&row.message, record, out),
            ("custom", _) if row.custom_type.name() == UNATTENDED && out.prompts == 0 => {
                out.session.started_by = StartedBy::Script;
            }
            ("", _) => return Err(unknown_record()),
            _ => {}
        }
        let is_work = matches!(role, "assistant" | "toolResult");
        if is_work {
            out.heard_at(row.timestamp);
        }
        self.branches.add(row.id, row.parent_id, is_work, out);
        Ok(())
    }

    fn finish(&mut self, out: &mut Recorder) {
        self.branches.mark_taken_back(out);
    }
}

fn user(message: &PiMessage, record: RecordId, out: &mut Recorder) {
    let text = message.text();
    let has_image = message.blocks("image").next().is_some();
    if text.trim().is_empty() && !has_image {
        return;
    }
    let typed = typed(&text).or(has_image.then(Typed::default));
    // A program that embeds Pi has no interface either, and may have a person behind it.
    if out.prompts > 0 {
        out.hear_person();
    }
    out.prompt(record, &text, typed.map(Typed::request));
    if let Some(skill) = typed.and_then(|typed| typed.skill) {
        out.skill_invoked(skill);
    }
}

fn user_command(message: &PiMessage, record: RecordId, out: &mut Recorder) {
    let shell = Shell { script: message.command.text().into_owned(), ..Shell::default() };
    let call = out.user_call(record, || Action::Shell(shell));
    let status = match message.exit_code.int() {
        Some(0) => Status::Ok,
        Some(_) => Status::Failed,
        None => Status::Aborted,
    };
    out.result(call, status, || message.output.text());
}

fn assistant(message: &PiMessage, record: RecordId, out: &mut Recorder) {
    out.session.provider = message.provider.string();
    out.session.model = message.model.string();
    out.said(|| message.text().into());
    for block in message.blocks("toolCall") {
        let is_new_file =
            block.name.name() == "write" && !has_touched(&block.arguments.get("path").text(), out);
        let call = out.call(record, block.id.name(), || action(block.name.name(), block.arguments));
        if is_new_file {
            out.mark_created(call);
        }
    }
    out.end(match message.stop_reason.name() {
        "stop" => Ending::Finished,
        "aborted" => Ending::Aborted,
        "error" => Ending::ProviderError,
        _ => Ending::Open,
    });
}

/// Pi does not say whether a write made a new file. It is taken to, unless this exchange has
/// already read or changed the file.
fn has_touched(path: &str, out: &Recorder) -> bool {
    let Some(exchange) = out.session.exchanges.last() else { return false };
    exchange.calls().any(|call| match &call.action {
        Action::Read(file) => file == path && call.status == Status::Ok,
        Action::Edit(files) => files.iter().any(|file| file.path == path),
        _ => false,
    })
}

fn action(tool: &str, arguments: Json) -> Action {
    match tool {
        "bash" | "powershell" => Action::Shell(Shell {
            script: arguments.get("command").text().into_owned(),
            dialect: Dialect::of_shell(tool).unwrap_or_default(),
            ..Shell::default()
        }),
        "read" => Action::Read(arguments.get("path").text().into_owned()),
        "edit" | "write" => {
            Action::Edit(arguments.get("path").string().into_iter().map(FileChange::edited).collect())
        }
        // It only carries other calls.
        "codemode" => Action::default(),
        _ => other_tool(tool, arguments),
    }
}

fn result(message: &PiMessage, record: RecordId, out: &mut Recorder) {
    let Some(call) = out.find(message.tool_call_id.name()) else { return };
    if message.is_error.is_true() {
        let text = message.text();
        let (status, output) = failure(message, text.trim_end());
        out.result(call, status, || output.into());
    } else {
        out.result(call, Status::Ok, || message.text().into());
    }
    for (index, nested) in message.nested_calls.get("calls").items().into_iter().enumerate() {
        let id = format!("{}/{index}", message.tool_call_id.name());
        let call =
            out.nested_call(record, &id, || action(nested.get("name").name(), nested.get("arguments")));
        let status = match nested.get("status").name() {
            "ok" | "success" | "completed" => Status::Ok,
            "error" | "failed" => Status::Failed,
            _ => Status::Pending,
        };
        out.result(call, status, || nested.get("error").text());
    }
}

/// How a call failed, and its output without Pi's last line.
fn failure<'t>(message: &PiMessage, text: &'t str) -> (Status, &'t str) {
    let (output, last_line) = text.rsplit_once('\n').unwrap_or(("", text));
    // An extension's block leaves its reason, with no exit code and no duration.
    let was_blocked = matches!(message.tool_name.name(), "bash" | "powershell")
        && !message.duration_ms.is_present()
        && !text.contains("Command failed");
    if last_line.contains("Command exited with code") {
        (Status::Failed, output)
    } else if last_line.contains("Command timed out") {
        (Status::TimedOut, "")
    } else if ABORTED.iter().any(|phrase| last_line.contains(phrase)) {
        (Status::Aborted, "")
    } else if was_blocked {
        (Status::Denied, text)
    } else {
        (Status::Failed, text)
    }
}
