//! What a project is known by apart from its path. Nothing is written into a repository, so these are
//! marks that it carries anyway.
//!
//! | Mark | Survives | Also shared by |
//! |---|---|---|
//! | `folder` | a rename | nothing |
//! | `reflog`, `birth` | a move to another disk | a copy |
//! | `origin` | a fresh clone | every other clone |
//!
//! So `origin` never says that two folders are one project: two clients may start from one template.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::time::UNIX_EPOCH;

use serde::{Deserialize, Serialize};

use super::Checkout;
use crate::{digest, files};

/// Each is stored as `KIND:DIGEST`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Marks(Vec<String>);

impl Marks {
    pub fn of(checkout: &Checkout) -> Marks {
        let git = checkout.git_folder.as_deref();
        let first_entry = git.and_then(first_reflog_entry);
        let was_cloned = first_entry.as_ref().is_some_and(|entry| entry.contains("\tclone: "));
        let mut marks = Marks::default();
        marks.add("folder", folder_identity(&checkout.root));
        marks.add("reflog", first_entry);
        marks.add("birth", git.and_then(birth));
        marks.add("cloned", was_cloned.then(String::new));
        marks.add("origin", checkout.remotes().into_iter().next());
        marks
    }

    fn add(&mut self, kind: &str, value: Option<String>) {
        if let Some(value) = value {
            self.0.push(format!("{kind}:{}", digest::marker(&[&value])));
        }
    }

    fn get(&self, kind: &str) -> Option<&str> {
        self.0.iter().find_map(|mark| mark.strip_prefix(kind)?.strip_prefix(':'))
    }

    fn agree_on(&self, other: &Marks, kind: &str) -> bool {
        self.get(kind).is_some() && self.get(kind) == other.get(kind)
    }

    pub fn is_same_folder(&self, other: &Marks) -> bool {
        self.agree_on(other, "folder")
    }

    /// Whether this is the very folder that was marked, under any name.
    pub fn are_of_folder(&self, folder: &Path) -> bool {
        let mut other = Marks::default();
        other.add("folder", folder_identity(folder));
        self.is_same_folder(&other)
    }

    /// Whether one may be a copy of the other, however it was made.
    pub fn share_a_reflog(&self, other: &Marks) -> bool {
        self.agree_on(other, "reflog")
    }

    /// Whether both are one clone, or copies of one. Two clones that are made in the same second have
    /// the same reflog, and only their birth tells them apart.
    pub fn is_same_clone(&self, other: &Marks) -> bool {
        let is_birth_known = self.get("birth").is_some() && other.get("birth").is_some();
        self.share_a_reflog(other) && (!is_birth_known || self.agree_on(other, "birth"))
    }

    pub fn has_history(&self) -> bool {
        self.get("reflog").is_some() || self.get("origin").is_some()
    }

    /// Whether what is `now` at a project's path is still that project.
    pub fn continue_in(&self, now: &Marks) -> bool {
        if self.is_same_clone(now) {
            return true;
        }
        let is_cloned_anew = self.has_history() && now.get("cloned").is_some();
        // Git drops old entries of the reflog, and the birth outlasts them.
        !is_cloned_anew && (self.is_same_folder(now) || self.agree_on(now, "birth"))
    }
}

fn first_reflog_entry(git_folder: &Path) -> Option<String> {
    BufReader::new(File::open(git_folder.join("logs/HEAD")).ok()?).lines().next()?.ok()
}

/// When the repository was made. Git writes `description` then, and never again.
fn birth(git_folder: &Path) -> Option<String> {
    Some(files::modified(&git_folder.join("description").metadata().ok()?).to_string())
}

/// The same after a rename. An inode alone would not do: they are reused.
fn folder_identity(folder: &Path) -> Option<String> {
    let metadata = folder.metadata().ok()?;
    #[cfg(unix)]
    let number = std::os::unix::fs::MetadataExt::ino(&metadata);
    #[cfg(windows)]
    let number =
        winapi_util::file::information(winapi_util::Handle::from_path_any(folder).ok()?).ok()?.file_index();
    let created = metadata.created().ok()?.duration_since(UNIX_EPOCH).ok()?;
    Some(format!("{number}-{}", created.as_nanos()))
}
