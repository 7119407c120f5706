//! Lists transcripts without reading them.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::Metadata;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};
use wellworn_core::files;

use crate::opencode::database::{self, StoredSession};
use crate::reading::{self, Cursor, Depth, ReadError, TranscriptPiece};
use crate::{Environment, HOSTS, Host};

/// A file that may be a transcript, or one session in a database.
#[derive(Clone, Debug)]
pub struct ListedTranscript {
    pub path: PathBuf,
    /// The session's id, where `path` holds many.
    pub session: Option<String>,
    /// Changes whenever the content does.
    pub stamp: String,
    pub changed_at: wellworn_core::time::Millis,
    /// The user named this very file, so it is an error if it is no transcript.
    pub is_named: bool,
    /// The login in whose history it was found, if it was not named by its path.
    pub account: String,
}

#[derive(Debug, Default)]
pub struct Listing {
    pub transcripts: Vec<ListedTranscript>,
    pub warnings: Vec<String>,
}

impl ListedTranscript {
    /// The session with this id, if the host keeps its history in a database.
    pub(crate) fn in_database(host: &dyn Host, env: &Environment, id: &str) -> Option<ListedTranscript> {
        for path in host.history(env).into_iter().filter(|place| !is_log(place) && place.is_file()) {
            if let Some(StoredSession { id, stamp, changed_at }) =
                database::sessions(&path, Some(id)).unwrap_or_default().pop()
            {
                return Some(ListedTranscript {
                    path,
                    session: Some(id),
                    stamp,
                    changed_at,
                    is_named: false,
                    account: String::new(),
                });
            }
        }
        None
    }

    pub(crate) fn is_same(&self, other: &ListedTranscript) -> bool {
        self.path == other.path && self.session == other.session
    }

    /// `folders` are those that the session may have run in, for hosts that record only a hash.
    pub fn read(&self, depth: Depth, folders: &[PathBuf]) -> Result<TranscriptPiece, ReadError> {
        match &self.session {
            Some(id) => database::read(&self.path, id, depth),
            None => reading::read(&reading::File { path: &self.path, folders }, depth),
        }
    }

    /// Reads from where an earlier read left its cursor, or all of it if that is not enough.
    pub fn read_from(
        &self,
        cursor: Option<&Cursor>,
        depth: Depth,
        folders: &[PathBuf],
    ) -> Result<TranscriptPiece, ReadError> {
        let piece = cursor.and_then(|cursor| match &self.session {
            Some(id) => database::read_from(&self.path, id, cursor, depth),
            None => reading::read_from(&reading::File { path: &self.path, folders }, cursor, depth),
        });
        match piece {
            Some(piece) => Ok(piece),
            None => self.read(depth, folders),
        }
    }
}

impl Listing {
    /// Every host's history, from where the host keeps it.
    pub fn of_hosts(env: &Environment) -> Listing {
        Listing::of_some_hosts(env, HOSTS)
    }

    pub fn of_some_hosts(env: &Environment, hosts: &[&dyn Host]) -> Listing {
        let mut listing = Listing::default();
        for host in hosts {
            let first = listing.transcripts.len();
            for place in host.history(env).into_iter().filter(|place| place.exists()) {
                if let Err(error) = listing.add(&place, false) {
                    listing.warnings.push(error.to_string());
                }
            }
            let account = crate::account(*host, env);
            for transcript in &mut listing.transcripts[first..] {
                transcript.account.clone_from(&account);
            }
        }
        listing.without_repeats()
    }

    pub fn of_paths(paths: &[PathBuf]) -> Result<Listing, ReadError> {
        let mut listing = Listing::default();
        for path in paths {
            listing.add(path, true)?;
        }
        Ok(listing.without_repeats())
    }

    fn add(&mut self, path: &Path, is_named: bool) -> Result<(), ReadError> {
        let metadata = path.metadata().map_err(|error| ReadError::io(path, error))?;
        if !metadata.is_dir() {
            return self.add_file(path, &metadata, is_named);
        }
        let is_wanted =
            |entry: &DirEntry| !matches!(entry.file_name().to_str(), Some(".git" | "node_modules"));
        for entry in
            WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_wanted)
        {
            let added = match entry {
                Ok(entry) => self.add_entry(entry.path()),
                Err(error) => {
                    let path = error.path().unwrap_or(path).to_owned();
                    Err(ReadError::io(&path, error.into()))
                }
            };
            if let Err(error) = added
                && !error.is_other_file()
            {
                self.warnings.push(error.to_string());
            }
        }
        Ok(())
    }

    fn add_entry(&mut self, path: &Path) -> Result<(), ReadError> {
        match path.metadata() {
            Ok(metadata) if metadata.is_file() => self.add_file(path, &metadata, false),
            _ => Ok(()),
        }
    }

    fn add_file(&mut self, path: &Path, metadata: &Metadata, is_named: bool) -> Result<(), ReadError> {
        let file = ListedTranscript {
            path: path.to_owned(),
            session: None,
            stamp: files::stamp(metadata),
            changed_at: files::modified(metadata),
            is_named,
            account: String::new(),
        };
        if (!is_named && is_log(path)) || !metadata.is_file() || !database::is_sqlite(path)? {
            self.transcripts.push(file);
            return Ok(());
        }
        for StoredSession { id, stamp, changed_at } in database::sessions(path, None)? {
            self.transcripts.push(ListedTranscript { session: Some(id), stamp, changed_at, ..file.clone() });
        }
        Ok(())
    }

    /// Drops paths given twice, and old session files that a database has since taken over.
    fn without_repeats(mut self) -> Listing {
        let in_database: HashSet<String> =
            self.transcripts.iter().filter_map(|transcript| transcript.session.clone()).collect();
        let mut seen = HashSet::new();
        self.transcripts.retain(|transcript| {
            let name = transcript.path.file_stem().and_then(OsStr::to_str);
            let is_superseded = name.is_some_and(|name| in_database.contains(name));
            !is_superseded && seen.insert((transcript.path.clone(), transcript.session.clone()))
        });
        self
    }
}

/// Opening each of thousands of logs only to rule out a database would slow every rerun.
fn is_log(path: &Path) -> bool {
    matches!(path.extension().and_then(OsStr::to_str), Some("jsonl" | "json" | "zst"))
}
