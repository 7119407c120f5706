//! What a skill's steps rely on in the checkout, so that its going can be noticed without a model.

use std::collections::BTreeSet;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{Checkout, manifests};
use crate::shell::tools::{List, MANIFESTS};
use crate::shell::{Command, path};
use crate::skill::mentions::{advised_commands, code_spans};

const MAX_REFERENCES: usize = 40;
const MAX_FOLDERS: usize = 4;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Reference {
    Path(String),
    /// A package script, make target or recipe, and the manifest that declares it.
    Task {
        manifest: String,
        name: String,
    },
}

impl Reference {
    fn file(&self) -> &str {
        let (Reference::Path(file) | Reference::Task { manifest: file, .. }) = self;
        file
    }

    pub fn exists(&self, checkout: &Path) -> bool {
        match self {
            Reference::Path(path) => checkout.join(path).exists(),
            Reference::Task { manifest, name } => crate::files::read_text(&checkout.join(manifest))
                .is_ok_and(|text| manifests::declares(path::file_name(manifest), &text, name)),
        }
    }

    /// A sentence for each of these that is gone. A file that git ignores, such as `.env`, is missing from
    /// every new working tree, which says nothing about the skill.
    pub fn missing(references: &[Reference], checkout: &Path) -> Vec<String> {
        let mut sentences = Vec::new();
        for reference in references {
            if reference.exists(checkout) || is_ignored_and_absent(reference.file(), checkout) {
                continue;
            }
            sentences.push(match reference {
                Reference::Path(path) => format!("{path} is gone from this checkout"),
                Reference::Task { manifest, name } => {
                    format!("{manifest} no longer has `{name}` in this checkout")
                }
            });
        }
        sentences
    }
}

fn is_ignored_and_absent(file: &str, worktree: &Path) -> bool {
    !worktree.join(file).exists()
        && Checkout::of(worktree, worktree).is_ok_and(|checkout| checkout.ignores(file))
}

/// What `body` names that is in the checkout now, or was `before`.
pub(crate) fn relied_on(body: &str, checkout: &Path, before: &[Reference]) -> Vec<Reference> {
    let spans = code_spans(body);
    let words: Vec<&str> = spans.iter().flat_map(|span| span.split([' ', '\n', '='])).collect();
    let folders = named_folders(&spans, &words, checkout, before);
    let search = ReferenceSearch { folders, checkout, top_names: names_in(checkout), before };
    let mut found = BTreeSet::new();
    let paths: BTreeSet<&str> = words.iter().copied().filter(|word| is_relative_path(word)).collect();
    for file in paths.into_iter().take(5 * MAX_REFERENCES) {
        found.extend(search.find(file, Reference::Path));
    }
    // Finding a skill's commands is slow, and of no use where there is no manifest.
    let mut manifests = MANIFESTS.iter().filter(|kind| !kind.runners.is_empty()).flat_map(|kind| kind.files);
    if !before.is_empty() || manifests.any(|file| search.find(file, Reference::Path).is_some()) {
        for command in advised_commands(body) {
            found.extend(search.find_task(&command));
        }
    }
    found.into_iter().take(MAX_REFERENCES).collect()
}

struct ReferenceSearch<'s> {
    /// The folders in which a step may run.
    folders: BTreeSet<String>,
    checkout: &'s Path,
    /// What the checkout's root holds, in lower case. Most words that look like a path start with none of these.
    top_names: BTreeSet<String>,
    before: &'s [Reference],
}

impl ReferenceSearch<'_> {
    /// The reference to `file` in the first folder in which it holds, or held before.
    fn find(&self, file: &str, reference_to: impl Fn(String) -> Reference) -> Option<Reference> {
        for folder in &self.folders {
            let path = path::join(folder, file);
            // What a build makes comes and goes.
            if path.is_empty() || path.split('/').any(|part| List::GeneratedFolders.has(part)) {
                continue;
            }
            let reference = reference_to(path);
            if self.before.contains(&reference) || self.exists(&reference) {
                return Some(reference);
            }
        }
        None
    }

    fn exists(&self, reference: &Reference) -> bool {
        let top_name = reference.file().split('/').next().unwrap_or_default();
        // A file system may spell other letters in its own way.
        let may_exist = !top_name.is_ascii() || self.top_names.contains(&top_name.to_ascii_lowercase());
        may_exist && reference.exists(self.checkout)
    }

    fn find_task(&self, command: &Command) -> Option<Reference> {
        // `npm run build` has its task after the program, and `uv run seed` has it as the program.
        let (runner, name) = match command.task().split_once(' ') {
            Some(task) if command.is_project_task() => task,
            _ => (command.words.first()?.as_str(), command.program()),
        };
        let mut files =
            MANIFESTS.iter().filter(|kind| kind.runners.contains(&runner)).flat_map(|kind| kind.files);
        files.find_map(|file| self.find(file, |manifest| Reference::Task { manifest, name: name.to_owned() }))
    }
}

fn names_in(folder: &Path) -> BTreeSet<String> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| entry.file_name().to_string_lossy().to_ascii_lowercase()).collect()
}

/// The root, and the folders of the checkout that a skill's code enters or names.
fn named_folders(
    spans: &[String],
    words: &[&str],
    checkout: &Path,
    before: &[Reference],
) -> BTreeSet<String> {
    let entered = words.windows(2).filter(|pair| List::FolderFlags.has(pair[0])).map(|pair| pair[1]);
    let named = spans.iter().map(String::as_str).filter(|span| span.ends_with('/'));
    let mut folders = BTreeSet::from([String::new()]);
    for word in entered.chain(named) {
        if word.is_empty() || path::is_absolute(word) || word.contains("..") || folders.len() > MAX_FOLDERS {
            continue;
        }
        let folder = path::join("", word);
        let was_there = before.iter().any(|reference| reference.file().starts_with(&format!("{folder}/")));
        if was_there || checkout.join(word).is_dir() {
            folders.insert(folder);
        }
    }
    folders
}

fn is_relative_path(word: &str) -> bool {
    word.contains(['/', '.'])
        && word.chars().all(|c| c.is_alphanumeric() || "/._-".contains(c))
        && !word.contains("..")
        && !word.starts_with(['/', '-'])
}
