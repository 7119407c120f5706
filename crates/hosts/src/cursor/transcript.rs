//! Cursor's transcripts. They have no results, ids or folder, and few times. So they show what the user asked
//! and what the agent tried, and hooks must tell what came of it.

use std::path::Path;

use jiff::civil::DateTime;
use jiff::tz::{Offset, TimeZone};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;
use wellworn_core::evidence::{
    Action, ChangeKind, Ending, Exchange, FileChange, Shell, StartedBy, Status, is_off_the_record,
};
use wellworn_core::time::Millis;

use super::typed::{prompt_in, typed};
use super::workspace;
use crate::reading::{
    Depth, Json, MessageContent, Reader, RecordId, Recorder, Typed, element, nullable, other_tool,
    patched_files, unknown_record, usual_dialect,
};

const FOLLOW_UP_BYTES: usize = 200;

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct CursorLine<'a> {
    role: Json<'a>,
    r#type: Json<'a>,
    status: Json<'a>,
    error: Json<'a>,
    #[serde(deserialize_with = "nullable")]
    message: CursorMessage<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct CursorMessage<'a> {
    #[serde(deserialize_with = "nullable")]
    content: MessageContent<CursorBlock<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct CursorBlock<'a> {
    r#type: Json<'a>,
    text: Json<'a>,
    name: Json<'a>,
    input: Json<'a>,
}

impl CursorMessage<'_> {
    fn text(&self) -> String {
        let mut text = self.content.text.clone();
        for block in &self.content.blocks {
            text.push_str(&block.text.text());
            text.push('\n');
        }
        text
    }
}

pub(super) struct CursorReader {
    id: String,
    parent: Option<String>,
    folder: Option<String>,
    /// Stands for the id of the last prompt.
    exchange_id: String,
    calls: usize,
}

impl Reader for CursorReader {
    fn record(&mut self, record: &str, out: &mut Recorder) -> serde_json::Result<()> {
        let line: CursorLine = serde_json::from_str(record)?;
        if out.session.id.is_empty() {
            self.describe(out);
        }
        match (line.role.name(), line.r#type.name()) {
            _ if out.depth == Depth::Header => {}
            ("user", _) => self.user(&line.message.text(), out),
            ("assistant", _) => self.assistant(&line.message, out),
            (_, "turn_ended") if line.status.name() == "success" => out.end(Ending::Finished),
            (_, "turn_ended") if line.error.raw().contains("aborted") => out.end(Ending::Aborted),
            (_, "turn_ended") => out.end(Ending::ProviderError),
            ("", "") => return Err(unknown_record()),
            _ => {}
        }
        Ok(())
    }

    fn finish(&mut self, out: &mut Recorder) {
        drop_follow_ups(&mut out.session.exchanges);
    }
}

/// A hook at the end of a turn can send a prompt in the user's name, and nothing marks it. It is known by coming
/// again later with the same long opening. A user who sends a prompt again does so at once.
fn drop_follow_ups(exchanges: &mut [Exchange]) {
    let opening = |exchange: &Exchange| {
        let prompt = exchange.prompt.as_deref().filter(|prompt| prompt.len() > FOLLOW_UP_BYTES)?;
        Some(prompt[..prompt.floor_char_boundary(FOLLOW_UP_BYTES)].to_owned())
    };
    let mut last_seen = FxHashMap::default();
    let mut follow_ups = FxHashSet::default();
    for (position, exchange) in exchanges.iter().enumerate() {
        let Some(opening) = opening(exchange) else { continue };
        if last_seen.insert(opening.clone(), position).is_some_and(|last| last + 1 < position) {
            follow_ups.insert(opening);
        }
    }
    for exchange in exchanges {
        if opening(exchange).is_some_and(|opening| follow_ups.contains(&opening)) {
            exchange.prompt.take_if(|prompt| !is_off_the_record(prompt));
        }
    }
}

impl CursorReader {
    pub fn new(path: &Path) -> CursorReader {
        let name = |path: &Path| path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        // A subagent's transcript is `PARENT/subagents/ID.jsonl`.
        let parent = path.parent().filter(|folder| folder.ends_with("subagents")).and_then(Path::parent);
        CursorReader {
            id: name(path),
            parent: parent.map(name),
            folder: workspace::folder_of(path),
            exchange_id: name(path),
            calls: 0,
        }
    }

    fn describe(&self, out: &mut Recorder) {
        out.session.id.clone_from(&self.id);
        out.session.folder.clone_from(&self.folder);
        if self.parent.is_some() {
            out.session.started_by = StartedBy::Agent;
            out.session.parent.clone_from(&self.parent);
        }
        // Results are matched to calls by their order in the whole conversation.
        out.leave_no_cursor();
    }

    fn user(&mut self, message: &str, out: &mut Recorder) {
        let Some(prompt) = prompt_in(message) else { return };
        // The time is the same in a copy of the conversation, and the file's name is not.
        let written_time = element(message, "timestamp");
        self.exchange_id = format!("{}/{}", written_time.unwrap_or(&self.id), out.prompts);
        self.calls = 0;
        let time = written_time.and_then(parse_time).unwrap_or_default().to_string();
        let record = RecordId { id: &self.exchange_id, time: Json::new(&time), time_is_kept: false };
        out.prompt(record, prompt, typed(prompt).map(Typed::request));
        for line in element(message, "manually_attached_skills").unwrap_or_default().lines() {
            if let Some(name) = line.strip_prefix("Skill Name:") {
                out.skill_invoked(name.trim());
            }
        }
    }

    fn assistant(&mut self, message: &CursorMessage, out: &mut Recorder) {
        out.said(|| message.text().trim_end().trim_end_matches("[REDACTED]").to_owned().into());
        // Few transcripts mark the end of a turn. A call opens the exchange again.
        out.end(Ending::Finished);
        let exchange_key = out.session.exchanges.last().map_or(0, |exchange| exchange.key);
        let record = RecordId { id: &self.exchange_id, time: Json::default(), time_is_kept: false };
        for block in message.content.blocks.iter().filter(|block| block.r#type.name() == "tool_use") {
            self.calls += 1;
            let id = format!("{exchange_key}/{}", self.calls);
            let call =
                out.call(record, &id, || action(block.name.name(), block.input, self.folder.as_deref()));
            // Not through `result`, which would take an empty output for a silent success.
            let call = out.at(call);
            call.status = match call.action {
                Action::Read(_) | Action::LoadSkill(_) => Status::Ok,
                _ => Status::Unreported,
            };
        }
    }
}

fn action(tool: &str, input: Json, folder: Option<&str>) -> Action {
    let path = || input.get("path").or(input.get("target_notebook")).text().into_owned();
    match tool {
        "Shell" => {
            let own_folder = input.get("working_directory").string();
            Action::Shell(Shell {
                script: input.get("command").text().into_owned(),
                dialect: usual_dialect(own_folder.as_deref().or(folder)),
                description: input.get("description").string(),
                folder: own_folder,
                ..Shell::default()
            })
        }
        "Read" | "ReadFile" => Action::Read(path()),
        "StrReplace" | "Write" | "EditNotebook" => Action::Edit(vec![FileChange::edited(path())]),
        "Delete" => Action::Edit(vec![FileChange { path: path(), kind: ChangeKind::Deleted }]),
        "ApplyPatch" => Action::Edit(patched_files(&input.text())),
        "CallMcpTool" => {
            let name = format!("mcp__{}__{}", input.get("server").name(), input.get("toolName").name());
            other_tool(&name, input.get("arguments"))
        }
        // They only wait for a command.
        "Await" | "AwaitShell" => Action::default(),
        _ => other_tool(tool, input),
    }
}

/// Reads `Monday, Jun 29, 2026, 1:22 AM (UTC-5)`.
fn parse_time(written: &str) -> Option<Millis> {
    let (local, zone) = written.trim().strip_suffix(')')?.split_once(" (UTC")?;
    let local = DateTime::strptime("%A, %b %d, %Y, %I:%M %p", local).ok()?;
    let (hours, minutes) = zone.split_once(':').unwrap_or((zone, "0"));
    let hours: i16 = if hours.is_empty() { 0 } else { hours.parse().ok()? };
    let minutes: i16 = minutes.parse().ok()?;
    let sign = if zone.starts_with('-') { -1 } else { 1 };
    let offset = Offset::from_seconds(i32::from(hours) * 3600 + sign * i32::from(minutes) * 60).ok()?;
    Some(TimeZone::fixed(offset).to_timestamp(local).ok()?.as_millisecond())
}

#[cfg(test)]
mod tests {
    use wellworn_core::time::iso;

    use super::parse_time;

    #[test]
    fn a_time_is_read_in_its_zone() {
        let read = |written: &str| parse_time(written).map(|time| iso(time)[..16].to_owned());
        assert_eq!(read("Monday, Jun 29, 2026, 1:22 AM (UTC-5)").unwrap(), "2026-06-29T06:22");
        assert_eq!(read("Monday, Jun 1, 2026, 12:05 PM (UTC+5:30)").unwrap(), "2026-06-01T06:35");
        assert_eq!(read("Monday, Jun 1, 2026, 12:05 AM (UTC)").unwrap(), "2026-06-01T00:05");
        assert_eq!(read("yesterday (UTC)"), None);
    }
}
