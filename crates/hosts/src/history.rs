//! Lists transcripts without reading them.

use std::collections::HashSet;
use std::fs::Metadata;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;
use wellworn_core::files;

use crate::opencode::database;
use crate::reading::{self, Depth, ReadError, Reading};
use crate::{Environment, HOSTS};

/// A file that may be a transcript, or one session in a database.
#[derive(Clone, Debug)]
pub struct Transcript {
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
    pub transcripts: Vec<Transcript>,
    pub warnings: Vec<String>,
}

impl Transcript {
    /// `folders` are those that the session may have run in, for hosts that record only a hash.
    pub fn read(&self, depth: Depth, folders: &[PathBuf]) -> Result<Reading, ReadError> {
        match &self.session {
            Some(id) => database::read(&self.path, id, depth),
            None => reading::read(&reading::File { path: &self.path, folders }, depth),
        }
    }
}

impl Listing {
    /// Every host's history, from where the host keeps it.
    pub fn of_hosts(env: &Environment) -> Listing {
        Listing::of_some_hosts(env, HOSTS)
    }

    pub fn of_some_hosts(env: &Environment, hosts: &[&dyn crate::Host]) -> Listing {
        let mut listing = Listing::default();
        for host in hosts {
            let first = listing.transcripts.len();
            for place in host.history(env).into_iter().filter(|place| place.exists()) {
                let added = listing.add(&place, false);
                listing.warnings.extend(added.err().map(|error| error.to_string()));
            }
            let account = crate::account(*host, env);
            listing.transcripts[first..].iter_mut().for_each(|it| it.account.clone_from(&account));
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
            |entry: &walkdir::DirEntry| !matches!(entry.file_name().to_str(), Some(".git" | "node_modules"));
        for entry in
            WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_wanted)
        {
            let file = entry.map(|entry| (entry.path().metadata(), entry.into_path()));
            let added = match file {
                Ok((Ok(metadata), path)) if metadata.is_file() => self.add_file(&path, &metadata, false),
                Ok(_) => Ok(()),
                Err(error) => Err(ReadError::Unreadable {
                    path: error.path().unwrap_or(path).to_owned(),
                    cause: std::io::Error::from(error).to_string(),
                }),
            };
            self.warnings.extend(added.err().filter(|it| !it.is_other_file()).map(|error| error.to_string()));
        }
        Ok(())
    }

    fn add_file(&mut self, path: &Path, metadata: &Metadata, is_named: bool) -> Result<(), ReadError> {
        // Opening each of thousands of logs only to rule out a database would slow every rerun.
        let is_log =
            !is_named && path.extension().is_some_and(|it| it == "jsonl" || it == "json" || it == "zst");
        let transcript = |session, stamp, changed_at| Transcript {
            path: path.to_owned(),
            session,
            stamp,
            changed_at,
            is_named,
            account: String::new(),
        };
        if !is_log && metadata.is_file() && database::is_sqlite(path)? {
            self.transcripts.extend(
                database::sessions(path)?.into_iter().map(|(id, stamp, at)| transcript(Some(id), stamp, at)),
            );
        } else {
            self.transcripts.push(transcript(None, files::stamp(metadata), files::modified(metadata)));
        }
        Ok(())
    }

    /// Drops paths given twice, and old session files that a database has since taken over.
    fn without_repeats(mut self) -> Listing {
        let in_database: HashSet<String> =
            self.transcripts.iter().filter_map(|it| it.session.clone()).collect();
        let mut seen = HashSet::new();
        self.transcripts.retain(|it| {
            let is_superseded =
                it.path.file_stem().and_then(|stem| stem.to_str()).is_some_and(|id| in_database.contains(id));
            !is_superseded && seen.insert((it.path.clone(), it.session.clone()))
        });
        self
    }
}
