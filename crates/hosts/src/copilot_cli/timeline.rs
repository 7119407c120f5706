//! The sessions that the first versions of Copilot CLI kept in `history-session-state`. Each is one JSON
//! document, whose `timeline` holds what the terminal showed. It names no folder and no provider.

use rustc_hash::FxHashMap;
use serde::Deserialize;
use wellworn_core::evidence::{Ending, Status};

use super::tools::{self, ShellResult};
use super::typed::typed;
use crate::reading::{CallRef, Json, Reader, RecordId, Recorder, Typed, unknown_record};

/// The document's header, or an entry of its timeline.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct TimelineEntry<'a> {
    session_id: Json<'a>,
    r#type: Json<'a>,
    id: Json<'a>,
    timestamp: Json<'a>,
    text: Json<'a>,
    // Of a call. Its result is written into the same entry.
    call_id: Json<'a>,
    name: Json<'a>,
    arguments: Json<'a>,
    result: Json<'a>,
}

impl TimelineEntry<'_> {
    fn record(&self) -> RecordId<'_> {
        RecordId { id: self.id.name(), time: self.timestamp, time_is_kept: true }
    }
}

#[derive(Default)]
pub(super) struct TimelineReader {
    /// Commands that went on in the background, by the id of their shell.
    in_background: FxHashMap<String, CallRef>,
}

impl Reader for TimelineReader {
    fn record(&mut self, record: &str, out: &mut Recorder) -> serde_json::Result<()> {
        let entry: TimelineEntry = serde_json::from_str(record)?;
        match entry.r#type.name() {
            "" if entry.session_id.is_present() => out.session.id = entry.session_id.name().to_owned(),
            "" => return Err(unknown_record()),
            "user" => {
                let text = entry.text.text();
                out.prompt(entry.record(), &text, typed(&text).map(Typed::request));
            }
            "copilot" => {
                out.said(|| entry.text.text());
                out.end(Ending::Finished);
                out.heard_at(entry.timestamp);
            }
            "tool_call_requested" | "tool_call_completed" => self.call(&entry, out),
            "info" if entry.text.name() == "Operation cancelled by user" => out.end(Ending::Aborted),
            "error" if entry.text.text().starts_with("Model call failed") => out.end(Ending::ProviderError),
            _ => {}
        }
        Ok(())
    }
}

impl TimelineReader {
    fn call(&mut self, entry: &TimelineEntry, out: &mut Recorder) {
        let tool = entry.name.name();
        let call =
            out.call(entry.record(), entry.call_id.name(), || tools::action(tool, entry.arguments, None));
        out.heard_at(entry.timestamp);
        let log = entry.result.get("log").text();
        let status = match entry.result.get("type").name() {
            "" => return,
            "success" => Status::Ok,
            // The host closes the calls that an interruption left open as if they were refused.
            "rejected" if log.contains("was interrupted") => Status::Aborted,
            "rejected" => Status::Refused,
            "denied" => Status::Denied,
            _ => Status::Failed,
        };
        if status != Status::Ok {
            return out.result(call, status, || log);
        }
        out.result(call, Status::Ok, || "".into());

        let shell = entry.arguments.get("sessionId").name();
        let command = match tool {
            "bash" | "powershell" => Some(call),
            _ if tools::is_poll(tool) => {
                self.in_background.remove(shell).filter(|command| out.is_open(*command))
            }
            _ => None,
        };
        let Some(command) = command else { return };
        let result = ShellResult::of(&log);
        // These versions give the exit code of every command that has ended.
        let status = if result.status == Status::Unreported { Status::Detached } else { result.status };
        out.result(command, status, || result.output.into());
        if status == Status::Detached {
            self.in_background.insert(shell.to_owned(), command);
        }
    }
}
