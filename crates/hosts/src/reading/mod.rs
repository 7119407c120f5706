//! Recognises a transcript by its content and feeds it to its host's reader, record by record,
//! so that damage costs only the record that it touches.

mod document;
mod json;
mod lines;
mod recorder;

use std::path::{Path, PathBuf};

use serde::Deserialize;
use wellworn_core::evidence::{FileChange, Session};

use crate::HOSTS;
pub use json::{Content, Json, nullable};
pub use recorder::{CallRef, Origin, Recorder, without_tags};

/// A file with no record of any host among this many lines is not a transcript.
const LINES_TO_RECOGNISE: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Depth {
    /// Only as far as the folder in which the session started.
    Header,
    /// Turns, calls and their status.
    Counts,
    /// Also what each call did and what its output says.
    Actions,
    /// Also what the agent told the user.
    Conversation,
}

#[derive(Debug)]
pub struct Reading {
    pub session: Session,
    /// What was skipped, naming the file.
    pub warning: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("cannot read {}: {cause}", path.display())]
    Unreadable { path: PathBuf, cause: String },
    #[error("{} is not a transcript of Claude Code, Codex, Pi, OpenCode or Gemini CLI", .0.display())]
    NotATranscript(PathBuf),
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
    pub folders: &'a [PathBuf],
}

/// The fields by which hosts know their own records.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct Probe<'a> {
    pub r#type: Json<'a>,
    pub id: Json<'a>,
    pub uuid: Json<'a>,
    pub session_id: Json<'a>,
    pub project_hash: Json<'a>,
    #[serde(rename = "projectID")]
    pub project_id: Json<'a>,
    pub timestamp: Json<'a>,
    pub instructions: Json<'a>,
    pub message: Json<'a>,
    pub messages: Json<'a>,
    pub payload: Json<'a>,
    pub info: Json<'a>,
}

pub trait Reader {
    /// Takes one record: a line, or a document's header or one of its messages.
    fn record(&mut self, record: &str, out: &mut Recorder) -> serde_json::Result<()>;

    fn finish(&mut self, _out: &mut Recorder) {}
}

type Open = (Box<dyn Reader>, Recorder);

pub(crate) fn read(file: &File, depth: Depth) -> Result<Reading, ReadError> {
    let unreadable = |error| ReadError::io(file.path, error);
    let mut lines = lines::Lines::open(file.path, depth).map_err(unreadable)?;
    let mut skipped = Vec::new();
    let (mut reader, mut out) = loop {
        let Some((number, line)) = lines.next().map_err(unreadable)? else {
            return empty(file.path, depth)
                .filter(|_| skipped.is_empty())
                .ok_or_else(|| ReadError::NotATranscript(file.path.into()));
        };
        let probe = serde_json::from_str::<Probe>(&line).ok().filter(|_| line.trim_start().starts_with('{'));
        if let Some((mut reader, mut out)) =
            probe.as_ref().filter(|it| !it.messages.is_present()).and_then(|it| recognise(it, file, depth))
        {
            out.feed(&mut *reader, &line, &format_args!("line {number}"));
            break (reader, out);
        }
        if line.trim() == "{" || line.starts_with('{') && line.contains("\"messages\"") && skipped.is_empty()
        {
            let text = line.into_owned() + &lines.rest().map_err(unreadable)?;
            break document::read(&text, file, depth)
                .ok_or_else(|| ReadError::NotATranscript(file.path.into()))?;
        }
        skipped.push(number);
        if skipped.len() == LINES_TO_RECOGNISE {
            return Err(ReadError::NotATranscript(file.path.into()));
        }
    };
    skipped.iter().for_each(|number| out.damage(format_args!("line {number} is not a known record")));
    while depth != Depth::Header || out.session.folder.is_none() {
        match lines.next() {
            Ok(Some((number, line))) => out.feed(&mut *reader, &line, &format_args!("line {number}")),
            Ok(None) => break,
            Err(error) => {
                out.damage(format_args!("it breaks off ({error})"));
                break;
            }
        }
    }
    lines.damage.iter().for_each(|damage| out.damage(format_args!("{damage}")));
    reader.finish(&mut out);
    Ok(out.finish(file.path))
}

fn recognise(probe: &Probe, file: &File, depth: Depth) -> Option<Open> {
    HOSTS.iter().find_map(|host| Some((host.reader(probe, file)?, Recorder::new(host.name(), depth))))
}

fn empty(path: &Path, depth: Depth) -> Option<Reading> {
    let name = path.file_name()?.to_str()?;
    let host = HOSTS.iter().find(|host| host.names_file(name))?;
    Some(Recorder::new(host.name(), depth).finish(path))
}

/// The files that a patch in the `*** Update File:` format touches.
pub fn patched_files(patch: &str) -> Vec<FileChange> {
    let headers = patch.lines().filter_map(|line| line.strip_prefix("*** ")?.split_once(" File: "));
    headers.map(|(_, file)| FileChange::edited(file.trim())).collect()
}
