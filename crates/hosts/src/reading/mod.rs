//! Recognises a transcript by its content and feeds it to its host's reader, record by record,
//! so that damage costs only the record that it touches.
//!
//! A host's [`Reader`] knows the format, and tells a [`Recorder`] what each record says. The
//! recorder builds the session. A long transcript can be read in pieces: see [`Cursor`].

mod branches;
mod cursor;
mod document;
mod json;
mod lines;
mod other_agents;
mod recorder;
mod scanner;
mod typed;

use std::path::{Path, PathBuf};

use serde::Deserialize;
use wellworn_core::evidence::{Action, ChangeKind, FileChange, Session};
use wellworn_core::shell::Dialect;

use crate::HOSTS;
pub use branches::Branches;
pub use cursor::{Cursor, LeadingLine, RecordPosition};
pub use json::{Json, MessageContent, nullable};
use lines::Lines;
pub use recorder::{CallRef, RecordId, Recorder};
pub use scanner::JsonScanner;
pub use typed::{Typed, element, without_machine_text};

/// A file with no record of any host among this many lines is not a transcript.
const LINES_TO_RECOGNISE: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Depth {
    /// Only what describes the session, such as the folder in which it started.
    Header,
    /// Turns, calls, and the status that the host gave each call.
    Counts,
    /// Also what each call did and what its output says.
    Actions,
    /// Also what the agent told the user.
    Conversation,
}

/// A transcript as it was read: all of it, or the piece from a [`Cursor`] on.
#[derive(Debug)]
pub struct TranscriptPiece {
    pub session: Session,
    /// How many of the transcript's exchanges come before those in `session`.
    pub exchanges_before: usize,
    /// Where the next read can start. `None` if it has to start at the top.
    pub cursor: Option<Cursor>,
    /// What was skipped, naming the file.
    pub warning: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("cannot read {}: {cause}", path.display())]
    Unreadable { path: PathBuf, cause: String },
    #[error("{} is not a transcript of {}", .0.display(), crate::titles("or"))]
    NotATranscript(PathBuf),
    #[error("{} is a transcript of {agent}, which Wellworn cannot read", path.display())]
    OtherAgent { path: PathBuf, agent: &'static str },
}

impl ReadError {
    pub(crate) fn io(path: &Path, error: std::io::Error) -> ReadError {
        ReadError::Unreadable { path: path.to_owned(), cause: error.to_string() }
    }

    /// Hosts keep other files among their transcripts; in a folder those are no error.
    pub fn is_other_file(&self) -> bool {
        matches!(self, ReadError::NotATranscript(_))
    }
}

pub struct File<'a> {
    pub path: &'a Path,
    /// Those that the session may have run in, for hosts that record only a hash.
    pub folders: &'a [PathBuf],
}

/// The fields by which hosts know their own records.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct Probe<'a> {
    pub r#type: Json<'a>,
    pub id: Json<'a>,
    pub uuid: Json<'a>,
    pub role: Json<'a>,
    pub session_id: Json<'a>,
    pub project_hash: Json<'a>,
    #[serde(rename = "projectID")]
    pub project_id: Json<'a>,
    pub timestamp: Json<'a>,
    pub instructions: Json<'a>,
    pub message: Json<'a>,
    #[serde(alias = "timeline")]
    pub messages: Json<'a>,
    pub chat_messages: Json<'a>,
    pub payload: Json<'a>,
    pub system_payload: Json<'a>,
    pub info: Json<'a>,
    pub data: Json<'a>,
}

pub trait Reader {
    /// Takes one record: a line, or a document's header or one of its messages.
    ///
    /// At [`Depth::Header`] it must record no exchange.
    fn record(&mut self, record: &str, out: &mut Recorder) -> serde_json::Result<()>;

    fn finish(&mut self, _out: &mut Recorder) {}
}

/// A reader at work.
struct OpenTranscript {
    reader: Box<dyn Reader>,
    recorder: Recorder,
}

pub(crate) fn read(file: &File, depth: Depth) -> Result<TranscriptPiece, ReadError> {
    let mut lines = Lines::open(file.path, depth).map_err(|error| ReadError::io(file.path, error))?;
    let Some(mut open) = read_first_record(&mut lines, file, depth)? else {
        return empty_transcript(file.path, depth);
    };
    open.read_lines(&mut lines);
    Ok(open.finish(&lines, file.path))
}

/// Reads from `cursor` on. `None` if that would not give what reading the whole file gives.
pub(crate) fn read_from(file: &File, cursor: &Cursor, depth: Depth) -> Option<TranscriptPiece> {
    if !cursor.fits_file(file.path) {
        return None;
    }
    let mut lines = Lines::open(file.path, depth).ok()?;
    let (first, others) = cursor.leading_lines().split_first()?;
    lines.seek(*first).ok()?;
    let mut open = read_first_record(&mut lines, file, Depth::Header).ok()??;
    for position in others {
        lines.seek(*position).ok()?;
        let line = lines.next().ok()??;
        open.feed_line(&line);
    }
    open.recorder.go_on_from(cursor, depth);
    lines.seek(cursor.position()).ok()?;
    open.read_lines(&mut lines);
    if open.recorder.needs_earlier_exchanges() {
        return None;
    }
    Some(open.finish(&lines, file.path))
}

/// Finds the file's host. A file that is one JSON document is read to its end. `None` if it is blank.
fn read_first_record(
    lines: &mut Lines,
    file: &File,
    depth: Depth,
) -> Result<Option<OpenTranscript>, ReadError> {
    let unreadable = |error| ReadError::io(file.path, error);
    let not_a_transcript = || ReadError::NotATranscript(file.path.into());
    let mut skipped = Vec::new();
    let mut open = loop {
        let Some(line) = lines.next().map_err(unreadable)? else {
            return if skipped.is_empty() { Ok(None) } else { Err(not_a_transcript()) };
        };
        if let Some(mut open) = recognise_line(&line.text, file, depth)? {
            open.feed_line(&line);
            open.recorder.keep_line(LeadingLine::First);
            break open;
        }
        let holds_messages = line.text.starts_with('{')
            && document::LISTS.iter().any(|key| line.text.contains(&format!("\"{key}\"")));
        if line.text.trim() == "{" || (holds_messages && skipped.is_empty()) {
            let text = line.text.into_owned() + &lines.rest().map_err(unreadable)?;
            break document::read(&text, file, depth).ok_or_else(not_a_transcript)?;
        }
        skipped.push(line.position.line);
        if skipped.len() == LINES_TO_RECOGNISE {
            return Err(not_a_transcript());
        }
    };
    for number in skipped {
        open.recorder.damage(format_args!("line {number} is not a known record"));
    }
    Ok(Some(open))
}

fn recognise_line(line: &str, file: &File, depth: Depth) -> Result<Option<OpenTranscript>, ReadError> {
    if !line.trim_start().starts_with('{') {
        return Ok(None);
    }
    let Ok(probe) = serde_json::from_str::<Probe>(line) else { return Ok(None) };
    if probe.messages.is_present() {
        return Ok(None);
    }
    if let Some(agent) = other_agents::name(&probe) {
        return Err(ReadError::OtherAgent { path: file.path.into(), agent });
    }
    Ok(recognise(&probe, file, depth))
}

fn recognise(probe: &Probe, file: &File, depth: Depth) -> Option<OpenTranscript> {
    HOSTS.iter().find_map(|host| {
        let reader = host.reader(probe, file)?;
        Some(OpenTranscript { reader, recorder: Recorder::new(host.name(), depth) })
    })
}

/// A blank file is a transcript only if it is named like one.
fn empty_transcript(path: &Path, depth: Depth) -> Result<TranscriptPiece, ReadError> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    match HOSTS.iter().find(|host| host.names_file(&name)) {
        Some(host) => Ok(Recorder::new(host.name(), depth).finish(path)),
        None => Err(ReadError::NotATranscript(path.into())),
    }
}

impl OpenTranscript {
    fn read_lines(&mut self, lines: &mut Lines) {
        while !self.recorder.has_read_enough() {
            match lines.next() {
                Ok(Some(line)) => self.feed_line(&line),
                Ok(None) => break,
                Err(error) => {
                    self.recorder.damage(format_args!("it breaks off ({error})"));
                    break;
                }
            }
        }
        for damage in &lines.damage {
            self.recorder.damage(format_args!("{damage}"));
        }
        self.reader.finish(&mut self.recorder);
    }

    fn feed_line(&mut self, line: &lines::NumberedLine) {
        self.recorder.move_to(line.position);
        self.feed(&line.text, format_args!("line {}", line.position.line));
    }

    fn feed(&mut self, record: &str, place: std::fmt::Arguments) {
        let Err(error) = self.reader.record(record, &mut self.recorder) else { return };
        let problem = if error.is_eof() {
            "is cut off"
        } else if error.is_data() {
            "is not a known record"
        } else {
            "is not valid JSON"
        };
        self.recorder.damage(format_args!("{place} {problem}"));
    }

    fn finish(self, lines: &Lines, path: &Path) -> TranscriptPiece {
        let mut piece = self.recorder.finish(path);
        piece.cursor =
            piece.cursor.filter(|_| lines.can_seek()).and_then(|cursor| cursor.bound_to_file(path));
        piece
    }
}

/// The error for a record that may hold conversation in a form that the reader does not know.
pub fn unknown_record() -> serde_json::Error {
    serde::de::Error::custom("unknown record")
}

/// The files that a patch in the `*** Update File: NAME` format touches.
pub fn patched_files(patch: &str) -> Vec<FileChange> {
    let mut files = Vec::new();
    for line in patch.lines() {
        let Some((verb, path)) = line.strip_prefix("*** ").and_then(|rest| rest.split_once(" File: ")) else {
            continue;
        };
        files.push(FileChange { path: path.trim().to_owned(), kind: change_kind(verb) });
    }
    files
}

/// What a patch's `Add`, `Update` or `Delete` does.
pub fn change_kind(verb: &str) -> ChangeKind {
    match verb {
        "Add" | "add" => ChangeKind::Created,
        "Delete" | "delete" => ChangeKind::Deleted,
        _ => ChangeKind::Edited,
    }
}

/// The dialect of a host that runs the system's usual shell, judged by a folder of the session.
pub fn usual_dialect(folder: Option<&str>) -> Dialect {
    let is_windows = folder.is_some_and(|folder| folder.get(1..2) == Some(":") || folder.starts_with(r"\\"));
    if is_windows { Dialect::PowerShell } else { Dialect::Posix }
}

/// The action of a tool that is not one of the host's shell or file tools.
pub fn other_tool(name: &str, input: Json) -> Action {
    if name.ends_with(crate::LOAD_TOOL) {
        return Action::LoadSkill(input.get("name").text().into_owned());
    }
    Action::Tool(name.to_owned())
}
