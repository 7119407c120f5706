//! A folder's place in its repository, read from disk without running git.

use std::path::{Path, PathBuf};

use ignore::gitignore::GitignoreBuilder;

use super::normalised_remote;
use crate::{Error, Result, files};

#[derive(Clone, Debug)]
pub struct Checkout {
    pub folder: PathBuf,
    /// The main working tree; outside git, the folder itself.
    pub root: PathBuf,
    /// The working tree that holds the folder.
    pub worktree: PathBuf,
    /// The git folder that all its working trees share.
    pub(super) git_folder: Option<PathBuf>,
}

impl Checkout {
    /// A repository at or above `home` holds dotfiles, and does not claim the folders below `home`.
    pub fn of(folder: &Path, home: &Path) -> Result<Checkout> {
        let folder = dunce::canonicalize(folder).map_err(Error::file(folder))?;
        if !folder.is_dir() {
            return Err(Error::File { path: folder, cause: std::io::ErrorKind::NotADirectory.into() });
        }
        let nearest = folder.ancestors().find(|above| files::is_working_tree(above));
        let worktree = nearest.filter(|tree| *tree == folder || !holds_home(tree, home)).map(Path::to_owned);
        let Some(worktree) = worktree else {
            return Ok(Checkout { root: folder.clone(), worktree: folder.clone(), folder, git_folder: None });
        };
        let own_git_folder = git_folder_of(&worktree);
        let shared = files::read_text(&own_git_folder.join("commondir"))
            .and_then(|relative| dunce::canonicalize(own_git_folder.join(relative.trim())));
        let (root, git_folder) = match shared {
            Ok(shared) => (main_tree_of(&shared), shared),
            Err(_) => (worktree.clone(), own_git_folder),
        };
        Ok(Checkout { folder, root, worktree, git_folder: Some(git_folder) })
    }

    pub fn is_repository(&self) -> bool {
        self.git_folder.is_some()
    }

    /// The normalised address of each remote, with `origin` first.
    pub fn remotes(&self) -> Vec<String> {
        let mut remotes = Vec::new();
        let mut section = "";
        let config = self.git_file("config").unwrap_or_default();
        for line in config.lines().map(str::trim) {
            if line.starts_with('[') {
                section = line;
            } else if let Some((key, address)) = line.split_once('=')
                && section.starts_with("[remote ")
                && key.trim() == "url"
            {
                let position = if section == "[remote \"origin\"]" { 0 } else { remotes.len() };
                remotes.insert(position, normalised_remote(address));
            }
        }
        remotes
    }

    /// Whether `name` is a branch that was made in this very clone. Those that came with it, or are
    /// checked out in the main tree, are in any other clone too.
    pub fn has_own_branch(&self, name: &str) -> bool {
        let reference = format!("refs/heads/{name}");
        let is_current = self.git_file("HEAD").is_some_and(|head| head.trim().ends_with(&reference));
        let log = if name.contains("..") { None } else { self.git_file(&format!("logs/{reference}")) };
        !is_current
            && log.is_some_and(|log| log.lines().next().is_some_and(|first| first.contains("\tbranch: ")))
    }

    /// Whether the repository's own rules make git ignore `path`, which is relative and need not exist.
    pub(super) fn ignores(&self, path: &str) -> bool {
        let Some(git_folder) = &self.git_folder else { return false };
        let path = self.worktree.join(path);
        // The nearest file with a matching rule decides.
        let mut rule_files = Vec::new();
        for folder in path.ancestors().skip(1).take_while(|folder| folder.starts_with(&self.worktree)) {
            rule_files.push((folder, folder.join(".gitignore")));
        }
        rule_files.push((&self.worktree, git_folder.join("info/exclude")));
        for (folder, file) in rule_files {
            let mut builder = GitignoreBuilder::new(folder);
            builder.add(file);
            let Ok(rules) = builder.build() else { continue };
            // There is no telling what a missing path was, and a folder matches every rule that a file does.
            let decision = rules.matched_path_or_any_parents(&path, true);
            if !decision.is_none() {
                return decision.is_ignore();
            }
        }
        false
    }

    fn git_file(&self, name: &str) -> Option<String> {
        files::read_text(&self.git_folder.as_ref()?.join(name)).ok()
    }
}

fn holds_home(worktree: &Path, home: &Path) -> bool {
    dunce::canonicalize(home).is_ok_and(|home| home.starts_with(worktree))
}

/// `.git` is that folder, or a file that says `gitdir: PATH`.
fn git_folder_of(worktree: &Path) -> PathBuf {
    let dot_git = worktree.join(".git");
    let Ok(link) = files::read_text(&dot_git) else { return dot_git };
    let target = worktree.join(link.trim().trim_start_matches("gitdir:").trim());
    dunce::canonicalize(&target).unwrap_or(target)
}

/// `shop/.git` belongs to `shop`, and so does `shop/.bare` if `shop/.git` points to it. Any other bare
/// repository is its own root.
fn main_tree_of(git_folder: &Path) -> PathBuf {
    match git_folder.parent() {
        Some(parent) if git_folder_of(parent) == git_folder => parent.to_owned(),
        _ => git_folder.to_owned(),
    }
}
