//! Makes a host's files hold a list of entries, and records what that took.
//!
//! The record has no copy of the user's files, since those hold logins.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::json;
use wellworn_core::{Error, Result, files};

use super::entry::{EntryChange, SetupEntry};
use super::layout::Layout;
use super::{codex_trust, invalid, read};
use crate::{Environment, Host};

/// One host's connection, as it is recorded.
pub struct Connection {
    record: PathBuf,
    touched: BTreeMap<PathBuf, TouchedFile>,
}

/// A change that was not made, because its file is read-only.
pub struct ManualChange {
    pub file: PathBuf,
    /// Wellworn's entries as a file of their own. It quotes nothing of the user's.
    pub entries: String,
}

/// What setup did to one file.
#[derive(Default, Serialize, Deserialize)]
struct TouchedFile {
    /// Each entry, and how many of its keys were there before.
    entries: Vec<(SetupEntry, usize)>,
    /// The outermost file or folder that had to be created.
    created: Option<PathBuf>,
    layout: Layout,
}

impl Connection {
    /// For the login that the host uses in this environment.
    pub fn open(data: &Path, host: &dyn Host, env: &Environment) -> Result<Connection> {
        Connection::at(data.join("setup").join(format!("{}-{}.json", host.name(), crate::account(host, env))))
    }

    /// For each of its logins that was set up.
    pub fn all(data: &Path, host: &dyn Host) -> Result<Vec<Connection>> {
        let is_own = |record: &PathBuf| {
            let name = record.file_name().unwrap_or_default().to_string_lossy();
            name.starts_with(&format!("{}-", host.name())) && name.ends_with(".json")
        };
        files::entries(&data.join("setup")).into_iter().filter(is_own).map(Connection::at).collect()
    }

    fn at(record: PathBuf) -> Result<Connection> {
        let touched = match read(&record)? {
            Some(text) => serde_json::from_str(&text).map_err(|error| invalid(&record, error.to_string()))?,
            None => BTreeMap::new(),
        };
        Ok(Connection { record, touched })
    }

    pub fn entries(&self) -> Vec<SetupEntry> {
        self.touched.values().flat_map(|file| &file.entries).map(|(entry, _)| entry.clone()).collect()
    }

    /// The recorded trust that still stands in the host's files.
    pub fn trust(&self) -> Result<Vec<SetupEntry>> {
        let mut trust = Vec::new();
        for entry in self.entries() {
            if entry.is_trust() && is_present(&entry)? {
                trust.push(entry);
            }
        }
        Ok(trust)
    }

    /// Takes those of `wanted` that are in their files for ours, when the record of them is lost.
    pub fn adopt(&mut self, wanted: &[SetupEntry]) -> Result<()> {
        let own_folder = self.record.parent().unwrap_or(&self.record);
        for entry in wanted {
            let text = read(&entry.file)?.unwrap_or_default();
            let is_users_path =
                matches!(&entry.change, EntryChange::Join(path) if !Path::new(path).starts_with(own_folder));
            let is_absent = text.trim().is_empty()
                || entry.taken_from(&text, usize::MAX).is_ok_and(|after| after == text);
            if is_users_path || is_absent {
                continue;
            }
            let touched = self.touched.entry(entry.file.clone()).or_default();
            touched.created = Some(entry.file.clone());
            touched.entries.push((entry.clone(), 0));
        }
        Ok(())
    }

    /// Those of `wanted` that are not in their files. It fails if a file could not take them.
    pub fn missing(wanted: &[SetupEntry]) -> Result<Vec<&SetupEntry>> {
        let mut missing = Vec::new();
        for entry in wanted {
            if !is_present(entry)? {
                missing.push(entry);
            }
        }
        Ok(missing)
    }

    /// A file of Wellworn's own, such as a shim, that is there and is not as `wanted` has it.
    pub fn outdated_file(wanted: &[SetupEntry]) -> Option<&Path> {
        let mut own_files = wanted.iter().filter(|entry| matches!(entry.change, EntryChange::Write(_)));
        let outdated = own_files.find(|entry| entry.file.exists() && !is_present(entry).unwrap_or(false))?;
        Some(&outdated.file)
    }

    /// Makes `wanted` all that Wellworn has in the host's files. Returns what is left for the user to add,
    /// or to take out.
    pub fn make(&mut self, wanted: &[SetupEntry]) -> Result<Vec<ManualChange>> {
        let recorded = self.entries();
        let mut manual_changes = Vec::new();
        let mut files: BTreeSet<PathBuf> = self.touched.keys().cloned().collect();
        files.extend(wanted.iter().map(|entry| entry.file.clone()));
        let created: Vec<PathBuf> = self.touched.values().filter_map(|file| file.created.clone()).collect();
        for file in &files {
            let wanted_here: Vec<&SetupEntry> = wanted.iter().filter(|entry| entry.file == *file).collect();
            match self.make_file(file, &wanted_here) {
                Err(Error::File { path, cause }) if path == *file && is_read_only(&cause) => {
                    let entries = if wanted_here.is_empty() { &recorded } else { wanted };
                    manual_changes.push(ManualChange { file: path, entries: on_their_own(entries, file)? });
                }
                result => result?,
            }
        }
        for file in &files {
            let was_created = |folder: &&Path| created.iter().any(|outermost| folder.starts_with(outermost));
            for folder in file.ancestors().skip(1).take_while(was_created) {
                // This fails, as it should, when the folder is in use.
                let _ = std::fs::remove_dir(folder);
            }
        }
        self.save()?;
        Ok(manual_changes)
    }

    fn make_file(&mut self, file: &Path, wanted: &[&SetupEntry]) -> Result<()> {
        let before = read(file)?.unwrap_or_default();
        let mut touched = self.touched.remove(file).unwrap_or_default();
        let after = touched.change(file, &before, wanted).map_err(|problem| invalid(file, problem))?;
        let is_blank = after.trim().is_empty() || after.split_whitespace().collect::<String>() == "{}";
        let is_spent = wanted.is_empty() && is_blank && touched.created.is_some() && !file.is_symlink();
        if !wanted.is_empty() {
            // The record goes first, so that a crash cannot leave an entry that nobody knows of.
            self.touched.insert(file.to_owned(), touched);
            self.save()?;
        }
        if is_spent && file.exists() {
            std::fs::remove_file(file).map_err(Error::file(file))?;
        } else if !is_spent && after != before {
            // Renaming over it would work, and would undo the user's choice.
            if file.metadata().is_ok_and(|metadata| metadata.permissions().readonly()) {
                return Err(Error::file(file)(ErrorKind::PermissionDenied.into()));
            }
            files::replace(file, after.as_bytes()).map_err(Error::file(file))?;
            codex_trust::follow_moved_hooks(file, &before, &after)?;
        }
        Ok(())
    }

    fn save(&self) -> Result<()> {
        let record = json!(self.touched).to_string();
        if std::fs::read(&self.record).is_ok_and(|saved| saved == record.as_bytes()) {
            return Ok(());
        }
        files::replace(&self.record, record.as_bytes()).map_err(Error::file(&self.record))
    }
}

/// A file that a container has mounted by itself is busy, and cannot be replaced either.
pub fn is_read_only(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem | ErrorKind::ResourceBusy
    )
}

fn on_their_own(entries: &[SetupEntry], file: &Path) -> Result<String> {
    let mut text = String::new();
    for entry in entries.iter().filter(|entry| entry.file == file) {
        text = entry.added_to(&text, None).map_err(|problem| invalid(file, problem))?.text;
    }
    Ok(text)
}

fn is_present(entry: &SetupEntry) -> Result<bool> {
    let text = read(&entry.file)?.unwrap_or_default();
    entry.is_in(&text).map_err(|problem| invalid(&entry.file, problem))
}

impl TouchedFile {
    /// The file's new text.
    fn change(&mut self, file: &Path, before: &str, wanted: &[&SetupEntry]) -> Result<String, String> {
        // Our hooks with no record of them mean that the data folder was lost.
        let mut is_record_lost = false;
        if self.entries.is_empty() {
            self.created = file.ancestors().take_while(|path| !path.exists()).last().map(Path::to_owned);
            self.layout = Layout::of(before);
            for hook in wanted.iter().filter(|entry| entry.hook_command().is_some()) {
                is_record_lost |= hook.taken_from(before, usize::MAX)? != before;
            }
        }

        let mut text = before.to_owned();
        let is_still_wanted = |old: &SetupEntry| wanted.iter().any(|entry| entry.succeeds(old));
        // The last goes first, and leaves the lists that it shared to the entry that made them.
        for (old, existing_keys) in self.entries.iter().rev() {
            if !is_still_wanted(old) {
                text = old.taken_from(&text, *existing_keys)?;
            }
        }
        self.entries.retain(|(old, _)| is_still_wanted(old));

        for &entry in wanted {
            if let Some((old, _)) = self.entries.iter_mut().find(|(old, _)| entry.succeeds(old)) {
                text = entry.added_to(&text, Some(old))?.text;
                *old = entry.clone();
                continue;
            }
            let added = entry.added_to(&text, None)?;
            let is_users = entry.is_plain_item() && added.text == text && !is_record_lost;
            if !is_users {
                self.entries.push((entry.clone(), added.existing_keys));
            }
            text = added.text;
        }
        Ok(if wanted.is_empty() { self.layout.restore(file, text) } else { text })
    }
}
