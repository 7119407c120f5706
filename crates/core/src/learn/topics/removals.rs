//! The files and folders that a history itself shows to be gone. This needs no checkout.
//!
//! Say that ten sessions run `make -C tools/codegen`, and the eleventh runs `git rm -r tools/codegen`. By the
//! counts, that command is still the project's best-known routine. But most of what agents delete comes back,
//! so a path is gone only if all of these hold:
//!
//! - It was source: git or an edit tool removed it, or something in it was edited or moved.
//! - Only one session removed it. What is removed again and again is made again and again.
//! - Nothing made it or used it afterwards.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::History;
use super::history::Moment;
use super::spelling::Spelling;
use crate::guard::{self, Clean};
use crate::shell::tools::List;
use crate::shell::words::unquote;
use crate::shell::{Role, path};
use crate::text::among;
use crate::time::{self, Millis};

/// A file or folder that was deleted or moved.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Removal {
    /// Relative to the checkout's root.
    pub path: Clean,
    pub moved_to: Option<Clean>,
    pub at: Millis,
}

impl Removal {
    /// Whether `word` is this path or lies below it. A plain word such as `docs` may be anything else.
    pub fn covers(&self, word: &str) -> bool {
        let rest = word.trim_start_matches("./").strip_prefix(&*self.path);
        word.contains(['/', '.']) && rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }
}

impl std::fmt::Display for Removal {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let date = time::date(self.at);
        match &self.moved_to {
            Some(place) => write!(formatter, "{} was moved to {place} on {date}", self.path),
            None => write!(formatter, "{} was deleted on {date}", self.path),
        }
    }
}

/// What one command does to paths.
#[derive(Default)]
struct PathEffects {
    /// Each with its new place, if it was moved.
    removed: Vec<(String, Option<String>)>,
    /// The paths that must be there once it has run.
    present: Vec<String>,
    /// It may have made them, where other commands only need them.
    makes_them: bool,
}

/// A path that was removed, and may have come back.
struct Suspect {
    /// Of its last removal.
    moment: Moment,
    /// The position of that command among the attempts.
    position: usize,
    moved_to: Option<String>,
    sessions: HashSet<usize>,
    is_source: bool,
    is_back: bool,
}

#[derive(Default)]
struct Suspects(BTreeMap<String, Suspect>);

pub(super) fn find(history: &History) -> Vec<Removal> {
    let mut suspects = Suspects::default();
    for attempt in history.attempts.iter().filter(|attempt| !attempt.failed() && removes(&attempt.spelling)) {
        let is_git = attempt.spelling.command.program() == "git";
        for (path, moved_to) in PathEffects::of(&attempt.spelling).removed {
            let is_source = is_git || moved_to.is_some();
            suspects.add(&path, attempt.moment, attempt.index, moved_to);
            if is_source {
                suspects.each_holding(&path, |suspect| suspect.is_source = true);
            }
        }
    }
    for edit in history.edits.iter().filter(|edit| edit.is_deletion && is_own_path(&edit.path)) {
        suspects.add(&edit.path, edit.moment, 0, None);
    }
    if suspects.0.is_empty() {
        return Vec::new();
    }
    suspects.note_edits(history);
    suspects.note_commands(history);

    let mut removals = Vec::new();
    for (path, suspect) in suspects.0 {
        if suspect.is_source && !suspect.is_back && suspect.sessions.len() == 1 {
            removals.push(Removal {
                path: guard::clean(&path),
                moved_to: suspect.moved_to.as_deref().map(guard::clean),
                at: suspect.moment.at,
            });
        }
    }
    removals
}

impl Suspects {
    fn add(&mut self, path: &str, moment: Moment, position: usize, moved_to: Option<String>) {
        let suspect = self.0.entry(path.to_owned()).or_insert_with(|| Suspect {
            moment,
            position,
            moved_to: None,
            sessions: HashSet::new(),
            is_source: false,
            is_back: false,
        });
        suspect.sessions.insert(moment.session);
        if moment.at >= suspect.moment.at {
            suspect.moment = moment;
            suspect.position = position;
            suspect.moved_to = moved_to;
        }
    }

    /// Visits the suspects that are `path` or a folder above it.
    fn each_holding(&mut self, path: &str, mut visit: impl FnMut(&mut Suspect)) {
        let ends = path.match_indices('/').map(|(slash, _)| slash).chain([path.len()]);
        for end in ends {
            if let Some(suspect) = self.0.get_mut(&path[..end]) {
                visit(suspect);
            }
        }
    }

    fn note_edits(&mut self, history: &History) {
        for edit in &history.edits {
            self.each_holding(&edit.path, |suspect| {
                suspect.is_source = true;
                suspect.is_back |= !edit.is_deletion && edit.moment.at >= suspect.moment.at;
            });
        }
        // A folder is source if something was moved out of it, whichever of the two went first.
        let mut moved = Vec::new();
        for (path, suspect) in &self.0 {
            if suspect.moved_to.is_some() {
                moved.push(path.clone());
            }
        }
        for path in moved {
            self.each_holding(&path, |suspect| suspect.is_source = true);
        }
    }

    fn note_commands(&mut self, history: &History) {
        let mut known = HashMap::new();
        for attempt in history.attempts.iter().filter(|attempt| !attempt.failed()) {
            let effects = known
                .entry(Arc::as_ptr(&attempt.spelling))
                .or_insert_with(|| PathEffects::of(&attempt.spelling));
            for path in &effects.present {
                self.each_holding(path, |suspect| {
                    let is_later = (attempt.moment.at, attempt.index) > (suspect.moment.at, suspect.position);
                    // The session that removed it goes on to name it while it tidies up.
                    let is_used = attempt.moment.session != suspect.moment.session && attempt.went_through();
                    suspect.is_back |= is_later && (effects.makes_them || is_used);
                });
            }
        }
    }
}

fn removes(spelling: &Spelling) -> bool {
    let command = &spelling.command;
    let is_remover = moves(spelling)
        || command.task() == "git rm"
        || among(&command.program().to_ascii_lowercase(), "rm rmdir remove-item");
    is_remover && !command.words.iter().any(|word| among(word, "--cached --dry-run -WhatIf"))
}

fn moves(spelling: &Spelling) -> bool {
    spelling.command.task() == "git mv" || among(spelling.command.program(), "mv Move-Item")
}

fn is_own_path(path: &str) -> bool {
    let is_generated = path.split('/').any(|part| List::GeneratedFolders.has(part));
    let is_literal = !path.contains(['*', '?', '$', '{', '<', '\n']);
    !path.is_empty() && is_literal && !is_generated && !path::is_absolute(path) && !path.starts_with("..")
}

impl PathEffects {
    fn of(spelling: &Spelling) -> PathEffects {
        let mut effects = PathEffects::default();
        if !spelling.run.is_in_checkout() || !spelling.run.through.is_empty() {
            return effects;
        }
        let command = &spelling.command;
        if !removes(spelling) {
            let is_restore = matches!(command.task(), "git checkout" | "git restore");
            // Git is happy to stage or show what is no longer there.
            if is_restore || command.program() != "git" {
                effects.present = paths_named(spelling);
                effects.makes_them = is_restore || command.role == Role::Chore;
            }
            return effects;
        }
        let mut operands = command.arguments();
        operands.retain(|argument| !argument.starts_with('-'));
        let destination = if moves(spelling) { operands.pop() } else { None };
        for operand in &operands {
            let old = path::join(&spelling.run.folder, operand);
            let new = destination.as_ref().map(|destination| {
                let place = path::join(&spelling.run.folder, destination);
                let is_folder = destination.ends_with(['/', '.']) || operands.len() > 1;
                if is_folder { path::join(&place, path::file_name(&old)) } else { place }
            });
            effects.present.extend(new.clone());
            if is_own_path(&old) {
                effects.removed.push((old, new));
            }
        }
        effects.makes_them = true;
        effects
    }
}

/// The command's folder, and each of its words that could be a path, from the checkout's root.
pub(super) fn paths_named(spelling: &Spelling) -> Vec<String> {
    let folder = &spelling.run.folder;
    let takes_paths = spelling.command.role == Role::Chore || spelling.command.program() == "git";
    let mut paths = vec![folder.to_string()];
    for word in &spelling.command.words {
        if (takes_paths || word.contains(['/', '\\', '.'])) && !word.contains('\n') {
            let value = word.rsplit('=').next().unwrap_or_default();
            paths.push(path::join(folder, &unquote(value)));
        }
    }
    paths
}
