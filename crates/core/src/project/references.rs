//! What a skill's steps rely on in the checkout, so that its going can be noticed without a model.

use std::collections::BTreeSet;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::manifests::declared_tasks;
use crate::shell::path;
use crate::skill::mentions::{advised_commands, code_spans};
use crate::text::among;

const MAX_REFERENCES: usize = 40;
const MAX_FOLDERS: usize = 4;
/// Runners, and the files in which their tasks are declared.
const MANIFESTS: [(&str, &str); 7] = [
    ("npm pnpm yarn bun", "package.json"),
    ("make", "Makefile GNUmakefile makefile"),
    ("just", "justfile Justfile"),
    ("task", "Taskfile.yml Taskfile.yaml"),
    ("mise", "mise.toml"),
    ("composer", "composer.json"),
    ("uv poetry pdm", "pyproject.toml"),
];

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
                .is_ok_and(|text| declared_tasks(path::file_name(manifest), &text).contains(name)),
        }
    }

    /// A sentence for each of these that is gone.
    pub fn missing(references: &[Reference], checkout: &Path) -> Vec<String> {
        let gone = references.iter().filter(|reference| !reference.exists(checkout));
        gone.map(|reference| match reference {
            Reference::Path(path) => format!("{path} is gone from this checkout"),
            Reference::Task { manifest, name } => {
                format!("{manifest} no longer has `{name}` in this checkout")
            }
        })
        .collect()
    }
}

/// What `body` names that is in the checkout now, or was `before`.
pub(crate) fn relied_on(body: &str, checkout: &Path, before: &[Reference]) -> Vec<Reference> {
    let spans = code_spans(body);
    let is_path = |word: &&str| {
        word.contains(['/', '.'])
            && word.chars().all(|c| c.is_alphanumeric() || "/._-".contains(c))
            && !word.contains("..")
            && !word.starts_with(['/', '-'])
    };
    let words = || spans.iter().flat_map(|span| span.split([' ', '\n', '=']));
    // A step may run in any folder that the skill names.
    let is_folder = |word: &&str| {
        !word.is_empty()
            && !path::is_absolute(word)
            && !word.contains("..")
            && (checkout.join(word).is_dir()
                || before.iter().any(|it| it.file().starts_with(&format!("{}/", path::join("", word)))))
    };
    let entered = words().zip(words().skip(1)).filter(|(word, _)| among(word, "cd -C --prefix --dir --cwd"));
    let named = entered
        .map(|(_, folder)| folder)
        .chain(spans.iter().map(String::as_str).filter(|it| it.ends_with('/')));
    let folders: BTreeSet<String> = named
        .filter(is_folder)
        .map(|word| path::join("", word))
        .take(MAX_FOLDERS)
        .chain([String::new()])
        .collect();
    // What a build makes comes and goes.
    let is_generated = |path: &String| {
        path.split('/').any(|part| among(part, "target build dist out node_modules .venv tmp coverage .git"))
    };
    let in_any_folder = |file: &str, reference: &dyn Fn(String) -> Reference| {
        let paths = folders
            .iter()
            .map(|folder| path::join(folder, file))
            .filter(|it| !it.is_empty() && !is_generated(it));
        paths.map(reference).find(|it| before.contains(it) || it.exists(checkout))
    };
    let paths: BTreeSet<&str> = words().filter(is_path).collect();
    let mut found: BTreeSet<Reference> = paths
        .into_iter()
        .take(5 * MAX_REFERENCES)
        .filter_map(|file| in_any_folder(file, &Reference::Path))
        .collect();
    let has_manifest = || {
        MANIFESTS
            .iter()
            .flat_map(|(_, files)| files.split(' '))
            .any(|file| in_any_folder(file, &Reference::Path).is_some())
    };
    if !before.is_empty() || has_manifest() {
        for command in advised_commands(body) {
            let (runner, name) = match command.task().split_once(' ') {
                Some(task) if command.is_project_task() => task,
                _ => (command.words.first().map_or("", String::as_str), command.program()),
            };
            let manifests = MANIFESTS
                .iter()
                .filter(|(runners, _)| among(runner, runners))
                .flat_map(|(_, files)| files.split(' '));
            let task = |manifest| Reference::Task { manifest, name: name.to_owned() };
            found.extend(manifests.filter_map(|file| in_any_folder(file, &task)).next());
        }
    }
    found.into_iter().take(MAX_REFERENCES).collect()
}
