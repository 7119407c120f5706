//! Pi's rows, formats 1 to 3. Abandoned branches are read too: what ran there really ran.

use serde::Deserialize;
use wellworn_core::evidence::{Action, Ending, FileChange, Shell, Status};
use wellworn_core::text::among;

use crate::reading::{Content, Json, Origin, Reader, Recorder, nullable};

const BOOKKEEPING: &str = "thinking_level_change model_change compaction branch_summary custom custom_message label \
    session_info usage context_edit";

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Row<'a> {
    r#type: Json<'a>,
    id: Json<'a>,
    timestamp: Json<'a>,
    cwd: Json<'a>,
    #[serde(deserialize_with = "nullable")]
    message: Message<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Message<'a> {
    role: Json<'a>,
    provider: Json<'a>,
    model: Json<'a>,
    stop_reason: Json<'a>,
    tool_call_id: Json<'a>,
    tool_name: Json<'a>,
    is_error: Json<'a>,
    duration_ms: Json<'a>,
    nested_calls: Json<'a>,
    #[serde(deserialize_with = "nullable")]
    content: Content<Block<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Block<'a> {
    r#type: Json<'a>,
    text: Json<'a>,
    id: Json<'a>,
    name: Json<'a>,
    arguments: Json<'a>,
}

impl Message<'_> {
    fn text(&self) -> String {
        let blocks = self.content.blocks.iter().filter(|block| block.r#type.name() == "text");
        blocks.fold(self.content.text.clone(), |text, block| text + &block.text.text() + "\n")
    }
}

pub(super) struct Rows;

impl Reader for Rows {
    fn record(&mut self, record: &str, out: &mut Recorder) -> serde_json::Result<()> {
        let row: Row = serde_json::from_str(record)?;
        let origin = Origin { id: row.id.name(), time: row.timestamp, time_is_kept: true };
        match (row.r#type.name(), row.message.role.name()) {
            ("session", _) => {
                (out.session.id, out.session.folder) = (row.id.name().to_owned(), row.cwd.string())
            }
            ("message", "user") => user(&row.message, origin, out),
            ("message", "assistant") => assistant(&row.message, origin, out),
            ("message", "toolResult") => result(&row.message, origin, out),
            (kind, _) if kind == "message" || among(kind, BOOKKEEPING) => {}
            _ => return Err(Recorder::unknown()),
        }
        Ok(())
    }
}

fn user(message: &Message, origin: Origin, out: &mut Recorder) {
    let whole = message.text();
    // `pi @file` puts the file before the user's words.
    let attached = whole.rsplit_once("</file>\n").filter(|_| whole.starts_with("<file name=\""));
    let text = attached.map_or(&*whole, |(_, words)| words);
    let skill = text
        .strip_prefix("<skill name=\"")
        .and_then(|rest| Some((rest.split_once('"')?.0, rest.split_once("</skill>")?.1)));
    if let Some((name, words)) = skill {
        out.prompt(origin, Some(words));
        out.skill_invoked(name);
    } else if !whole.trim().is_empty()
        || message.content.blocks.iter().any(|block| block.r#type.name() == "image")
    {
        out.prompt(origin, Some(text));
    }
}

fn assistant(message: &Message, origin: Origin, out: &mut Recorder) {
    (out.session.provider, out.session.model) = (message.provider.string(), message.model.string());
    out.said(|| message.text().into());
    for block in message.content.blocks.iter().filter(|block| block.r#type.name() == "toolCall") {
        out.call(origin, block.id.name(), || action(block.name.name(), block.arguments));
    }
    out.end(match message.stop_reason.name() {
        "stop" => Ending::Finished,
        "aborted" => Ending::Aborted,
        "error" => Ending::ProviderError,
        _ => Ending::Open,
    });
}

pub(super) fn action(tool: &str, arguments: Json) -> Action {
    match tool {
        "bash" => {
            Action::Shell(Shell { script: arguments.get("command").text().into_owned(), ..Shell::default() })
        }
        "read" => Action::Read(arguments.get("path").text().into_owned()),
        "edit" | "write" => {
            Action::Edit(arguments.get("path").string().into_iter().map(FileChange::edited).collect())
        }
        tool if tool.ends_with(crate::LOAD_TOOL) => {
            Action::LoadSkill(arguments.get("name").text().into_owned())
        }
        _ => Action::default(),
    }
}

fn result(message: &Message, origin: Origin, out: &mut Recorder) {
    let Some(call) = out.find(message.tool_call_id.name()) else { return };
    if !message.is_error.is_true() {
        out.result(call, Status::Ok, || message.text().into());
    } else {
        let text = message.text();
        let (output, last_line) = text.trim_end().rsplit_once('\n').unwrap_or(("", text.trim_end()));
        let (status, output) = match last_line {
            _ if last_line.contains("Command exited with code") => (Status::Failed, output),
            _ if last_line.contains("Command timed out") => (Status::TimedOut, ""),
            _ if ["Command aborted", "Operation aborted", "Skipped due"]
                .iter()
                .any(|it| last_line.contains(it)) =>
            {
                (Status::Aborted, "")
            }
            // An extension's block leaves its reason, with no exit code and no duration.
            _ if message.tool_name.name() == "bash"
                && !message.duration_ms.is_present()
                && !text.contains("Command failed") =>
            {
                (Status::Denied, "")
            }
            _ => (Status::Failed, text.as_str()),
        };
        out.result(call, status, || output.into());
    }
    for (index, nested) in message.nested_calls.get("calls").items().into_iter().enumerate() {
        let id = format!("{}/{index}", message.tool_call_id.name());
        let call = out.call(origin, &id, || action(nested.get("name").name(), nested.get("arguments")));
        out.at(call).is_nested = true;
        let status = match nested.get("status").name() {
            "ok" | "success" | "completed" => Status::Ok,
            "error" | "failed" => Status::Failed,
            _ => Status::Pending,
        };
        out.result(call, status, || nested.get("error").text());
    }
}
