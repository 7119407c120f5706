//! Which folders the user has put off limits, with `exclude` or by switching learning off there.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use crate::evidence::{Action, Session, SessionStart};
use crate::project::{Checkout, is_same_repository_path};
use crate::settings::SwitchedOff;
use crate::shell::{Place, path};
use crate::{Error, Result};

pub struct Privacy {
    home: PathBuf,
    excluded: GlobSet,
    switches: Vec<SwitchedOff>,
    /// Changes whenever the patterns or the switches do.
    pub(super) digest: String,
    /// The root of the project for which the user typed `learn`. Its switch does not count, just this once.
    typed_for: Option<PathBuf>,
}

impl Privacy {
    /// A pattern that starts with neither `/` nor `~` matches at any depth.
    pub fn new(home: &Path, patterns: &[String], switches: Vec<SwitchedOff>) -> Result<Privacy> {
        let invalid =
            |problem: globset::Error| Error::Invalid(format!("`exclude` has a bad pattern: {problem}"));
        let mut excluded = GlobSetBuilder::new();
        let homes = [home.to_owned(), dunce::canonicalize(home).unwrap_or(home.to_owned())];
        for pattern in patterns {
            // `clients/**` is meant to cover `clients` itself, and any match covers all below it.
            let pattern = pattern.trim_end_matches("/**").trim_end_matches('/');
            for home in &homes {
                let whole = match pattern.strip_prefix('~') {
                    Some(rest) => {
                        format!("{}{rest}", globset::escape(&home.to_string_lossy().replace('\\', "/")))
                    }
                    None if path::is_absolute(pattern) => pattern.to_owned(),
                    None => format!("**/{pattern}"),
                };
                excluded.add(GlobBuilder::new(&whole).literal_separator(true).build().map_err(invalid)?);
            }
        }
        Ok(Privacy {
            home: home.to_owned(),
            excluded: excluded.build().map_err(invalid)?,
            digest: crate::digest::marker(&[&format!("{patterns:?}{switches:?}")]),
            switches,
            typed_for: None,
        })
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
        if self.switches_covering(path).next().is_none() {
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
            || self.switches_covering(path).any(|switch| switch.folder.as_ref().is_some_and(is_further_down))
    }

    /// The same for where a session started. Its folder may be gone while its remote is still known.
    pub(super) fn is_start_off_limits(&self, start: &SessionStart) -> bool {
        let names_off_remote = start
            .remote
            .as_ref()
            .is_some_and(|remote| self.switches.iter().any(|switch| has_remote(switch, remote)));
        self.is_off_limits(Path::new(&start.folder)) || names_off_remote && self.typed_for.is_none()
    }

    /// The switches of this folder, of those above it, and of any other clone of their repositories.
    pub(super) fn switches_covering(&self, path: &Path) -> impl Iterator<Item = &SwitchedOff> {
        let mut places = Vec::new();
        let mut remotes = Vec::new();
        if !self.switches.is_empty() {
            let place = resolved(path);
            // A submodule is covered by the repository around it too.
            let mut repository = self.nearest_checkout(&place).filter(Checkout::is_repository);
            while let Some(checkout) = repository {
                remotes.extend(checkout.remotes());
                repository = checkout
                    .worktree
                    .parent()
                    .and_then(|above| self.nearest_checkout(above))
                    .filter(Checkout::is_repository);
                places.push(checkout.root);
            }
            // A clone of a folder names that folder as its remote.
            places.extend(remotes.iter().filter(|remote| path::is_absolute(remote)).map(PathBuf::from));
            places.push(place);
        }
        self.switches.iter().filter(move |switch| {
            let is_above = switch
                .folder
                .as_ref()
                .is_some_and(|folder| places.iter().any(|place| place.starts_with(folder)));
            is_above || remotes.iter().any(|remote| has_remote(switch, remote))
        })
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
                let named = ran
                    .command
                    .arguments()
                    .into_iter()
                    .map(|word| place.resolve(&ran.absolute_folder, &word));
                paths.extend(named.filter(|path| Path::new(path).exists()));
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

fn has_remote(switch: &SwitchedOff, remote: &str) -> bool {
    switch.remotes.iter().any(|own| is_same_repository_path(own, remote))
}

/// `path` with the links followed in as much of it as exists.
pub(super) fn resolved(path: &Path) -> PathBuf {
    let through =
        |existing: &Path| Some(dunce::canonicalize(existing).ok()?.join(path.strip_prefix(existing).ok()?));
    path.ancestors().filter(|folder| folder.is_absolute()).find_map(through).unwrap_or(path.to_owned())
}
