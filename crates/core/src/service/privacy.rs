//! Which folders the user has put off limits, with `exclude` or by switching learning off there.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use crate::evidence::{Action, Session, SessionStart};
use crate::project::{Checkout, KnownProject, is_same_repository_path};
use crate::settings::SwitchedOff;
use crate::shell::{Place, path};
use crate::{Error, Result};

pub struct Privacy {
    home: PathBuf,
    excluded: GlobSet,
    switches: Vec<SwitchedOff>,
    /// Changes whenever the patterns or the switches do.
    pub(super) digest: String,
    /// The projects that are switched off, by which one is recognised after it is moved or copied.
    off_projects: Vec<KnownProject>,
    /// The root of the project for which the user typed `learn`. Its switch does not count, just this once.
    typed_for: Option<PathBuf>,
}

impl Privacy {
    /// A pattern that starts with neither `/` nor `~` matches at any depth.
    pub fn new(home: &Path, patterns: &[String], switches: Vec<SwitchedOff>) -> Result<Privacy> {
        let invalid =
            |problem: globset::Error| Error::Invalid(format!("`exclude` has a bad pattern: {problem}"));
        let mut excluded = GlobSetBuilder::new();
        for pattern in patterns {
            for glob in globs_for(pattern, home) {
                let mut builder = GlobBuilder::new(&glob);
                // On macOS and Windows, `Clients` and `clients` are one folder.
                builder.literal_separator(true).case_insensitive(cfg!(any(target_os = "macos", windows)));
                excluded.add(builder.build().map_err(invalid)?);
            }
        }
        Ok(Privacy {
            home: home.to_owned(),
            excluded: excluded.build().map_err(invalid)?,
            digest: crate::digest::marker(&[&format!("{patterns:?}{switches:?}")]),
            switches,
            off_projects: Vec::new(),
            typed_for: None,
        })
    }

    /// Extends each switch to where its project has been, its worktrees, and the folders linked to it.
    pub(super) fn knowing(mut self, mut projects: Vec<KnownProject>) -> Privacy {
        projects.retain(|known| self.switches.iter().any(|switch| is_switch_of(switch, known)));
        for known in &projects {
            let id = known.linked_to.as_ref().unwrap_or(&known.project.id);
            let remotes = known.all_remotes(&self.home);
            let root = known.checkout(&self.home).map(|checkout| checkout.root);
            for folder in known.folders().chain(&root) {
                let folder = Some(folder.clone());
                self.switches.push(SwitchedOff { project: id.clone(), folder, remotes: remotes.clone() });
            }
        }
        Privacy { off_projects: projects, ..self }
    }

    pub(super) fn typed_for(self, root: &Path) -> Privacy {
        Privacy { typed_for: Some(root.to_owned()), ..self }
    }

    /// Whether an `exclude` pattern matches this path or a folder above it. Nothing overrides that.
    pub fn excludes(&self, path: &Path) -> bool {
        let matches = |path: &Path| path.ancestors().any(|folder| self.excluded.is_match(folder));
        !self.excluded.is_empty() && (matches(path) || matches(&resolved(path)))
    }

    pub(super) fn is_typed_for(&self, root: &Path) -> bool {
        self.typed_for.as_deref() == Some(root)
    }

    pub(super) fn has_any_limit(&self) -> bool {
        self.has_patterns() || !self.switches.is_empty()
    }

    pub fn has_patterns(&self) -> bool {
        !self.excluded.is_empty()
    }

    /// Whether nothing may be learned from work at this path.
    pub(super) fn is_off_limits(&self, path: &Path) -> bool {
        if self.excludes(path) {
            return true;
        }
        let switches = self.switches_covering(path);
        if switches.is_empty() {
            return false;
        }
        let Some(typed_for) = &self.typed_for else { return true };
        let place = resolved(path);
        let project_root = match self.nearest_checkout(&place) {
            Some(checkout) if checkout.is_repository() => checkout.root,
            _ if place.starts_with(typed_for) => typed_for.clone(),
            _ => return true,
        };
        // A switch further down, or a submodule's own, is another project's.
        let is_further_down = |folder: &PathBuf| {
            folder != typed_for && folder.starts_with(typed_for) && !self.is_worktree_of(folder, typed_for)
        };
        project_root != *typed_for
            || switches.iter().any(|switch| switch.folder.as_ref().is_some_and(is_further_down))
    }

    /// The same for where a session started. Its folder may be gone while its remote is still known.
    pub(super) fn is_start_off_limits(&self, start: &SessionStart) -> bool {
        if self.is_off_limits(Path::new(&start.folder)) {
            return true;
        }
        let Some(remote) = &start.remote else { return false };
        let typed_for = self.typed_for.as_deref().and_then(|root| self.nearest_checkout(root));
        let is_typed_for = typed_for.is_some_and(|checkout| checkout.remotes().contains(remote));
        !is_typed_for && self.switches.iter().any(|switch| has_remote(switch, remote))
    }

    /// The switches of this folder, of those above it, and of any other clone or copy of their repositories.
    pub(super) fn switches_covering(&self, path: &Path) -> Vec<&SwitchedOff> {
        if self.switches.is_empty() {
            return Vec::new();
        }
        let place = resolved(path);
        let repositories = self.repositories_around(&place);
        let remotes: Vec<String> = repositories.iter().flat_map(Checkout::remotes).collect();
        let mut places = vec![place.as_path()];
        places.extend(repositories.iter().map(|checkout| checkout.root.as_path()));
        // A clone of a folder names that folder as its remote.
        places.extend(remotes.iter().filter(|remote| path::is_absolute(remote)).map(Path::new));

        let is_here = |known: &&KnownProject| {
            known.has_moved_above(&place)
                || repositories.iter().any(|checkout| known.may_be_copied_to(checkout))
        };
        let recognised: Vec<&KnownProject> = self.off_projects.iter().filter(is_here).collect();
        let is_above = |folder: &PathBuf| places.iter().any(|place| place.starts_with(folder));
        let covers = |switch: &&SwitchedOff| {
            switch.folder.as_ref().is_some_and(is_above)
                || remotes.iter().any(|remote| has_remote(switch, remote))
                || recognised.iter().any(|known| is_switch_of(switch, known))
        };
        self.switches.iter().filter(covers).collect()
    }

    /// Innermost first. A submodule is in the repository around it too.
    fn repositories_around(&self, path: &Path) -> Vec<Checkout> {
        let mut repositories = Vec::new();
        let mut next = self.nearest_checkout(path);
        while let Some(checkout) = next.filter(Checkout::is_repository) {
            next = checkout.worktree.parent().and_then(|above| self.nearest_checkout(above));
            repositories.push(checkout);
        }
        repositories
    }

    /// Whether the agent read, wrote, ran or named anything that is off limits, wherever it started. What
    /// it saw there can turn up in any later message, so one touch keeps the whole conversation out.
    pub(super) fn is_touched_by(&self, session: &Session, place: &Place) -> bool {
        if !self.has_any_limit() {
            return false;
        }
        let mut paths = HashSet::new();
        for call in session.exchanges.iter().flat_map(|exchange| exchange.calls()) {
            match &call.action {
                Action::Read(file) => paths.extend([place.absolute(file)]),
                Action::Edit(changes) => {
                    paths.extend(changes.iter().map(|change| place.absolute(&change.path)))
                }
                _ => {}
            }
            for ran in call.commands(place) {
                for argument in ran.command.arguments() {
                    // As in `--manifest-path=client/Cargo.toml`.
                    let word = argument.rsplit('=').next().unwrap_or_default();
                    let named = place.resolve(&ran.absolute_folder, word);
                    // A file may be gone by now, but not every word is a file.
                    if word.contains(std::path::is_separator) || Path::new(&named).exists() {
                        paths.insert(named);
                    }
                }
                paths.extend(ran.written_files(place));
                paths.insert(ran.absolute_folder);
            }
        }
        paths.iter().any(|path| self.is_off_limits(Path::new(path)))
    }

    fn nearest_checkout(&self, path: &Path) -> Option<Checkout> {
        path.ancestors()
            .filter(|folder| folder.is_absolute())
            .find_map(|folder| Checkout::of(folder, &self.home).ok())
    }

    fn is_worktree_of(&self, folder: &Path, root: &Path) -> bool {
        self.nearest_checkout(folder)
            .is_some_and(|checkout| checkout.is_repository() && checkout.root == root)
    }
}

/// The globs that an `exclude` pattern stands for. Agents record a folder with its links followed, so
/// `~/clients/*` also stands for `/mnt/disk/clients/*` if that is where `~/clients` leads.
fn globs_for(pattern: &str, home: &Path) -> Vec<String> {
    let pattern = pattern.replace(std::path::MAIN_SEPARATOR, "/");
    // `clients/**` is meant to cover `clients` itself, and any match covers all below it.
    let pattern = pattern.trim_end_matches("/**").trim_end_matches('/');
    let mut parts = pattern.split('/').peekable();
    let mut fixed = match parts.next() {
        Some("~") => home.to_owned(),
        Some(first) if path::is_absolute(pattern) => PathBuf::from(format!("{first}/")),
        _ => return vec![format!("**/{pattern}")],
    };
    while let Some(part) = parts.next_if(|part| !part.contains(['*', '?', '[', '{', '\\'])) {
        fixed.push(part);
    }
    let wild: String = parts.map(|part| format!("/{part}")).collect();
    let glob_below = |folder: &Path| {
        let folder = folder.to_string_lossy().replace('\\', "/");
        globset::escape(folder.trim_end_matches('/')) + &wild
    };
    vec![glob_below(&fixed), glob_below(&resolved(&fixed))]
}

fn is_switch_of(switch: &SwitchedOff, known: &KnownProject) -> bool {
    switch.project == known.project.id || known.linked_to.as_ref() == Some(&switch.project)
}

fn has_remote(switch: &SwitchedOff, remote: &str) -> bool {
    switch.remotes.iter().any(|own| is_same_repository_path(own, remote))
}

/// `path` with the links followed in as much of it as exists.
pub(super) fn resolved(path: &Path) -> PathBuf {
    let through =
        |existing: &Path| Some(dunce::canonicalize(existing).ok()?.join(path.strip_prefix(existing).ok()?));
    path.ancestors().filter(|folder| folder.is_absolute()).find_map(through).unwrap_or(path.to_owned())
}
