//! What a skill's steps rely on in the checkout, so that its going can be noticed without a model.

use std::collections::BTreeSet;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::learn::admit::{advised_commands, code_spans};
use crate::learn::review::declared_tasks;
use crate::session::path;

const MAX_REFERENCES: usize = 40;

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
    let paths: BTreeSet<String> = spans
        .iter()
        .flat_map(|span| span.split_whitespace())
        .filter(is_path)
        .map(|word| path::join("", word))
        .filter(|it| !it.is_empty())
        .collect();
    // What a build makes comes and goes.
    let is_generated = |path: &str| {
        path.split('/').any(|part| {
            crate::text::among(part, "target build dist out node_modules .venv tmp coverage .git")
        })
    };
    let is_known = |reference: &Reference| before.contains(reference) || reference.exists(checkout);
    let mut found: Vec<Reference> = paths
        .iter()
        .filter(|it| !is_generated(it))
        .take(5 * MAX_REFERENCES)
        .cloned()
        .map(Reference::Path)
        .filter(is_known)
        .collect();
    let mut folders: Vec<String> = found
        .iter()
        .filter_map(|it| if let Reference::Path(path) = it { Some(path.clone()) } else { None })
        .collect();
    folders.insert(0, String::new());
    if ["package.json", "Makefile", "justfile", "Justfile", "mise.toml", "composer.json"]
        .iter()
        .any(|file| folders.iter().any(|folder| checkout.join(folder).join(file).exists()))
        || !before.is_empty()
    {
        let commands = advised_commands(body);
        folders.extend(
            commands
                .iter()
                .filter(|command| command.program() == "cd")
                .flat_map(|command| command.arguments())
                .filter(|it| !path::is_absolute(it) && !it.contains("..")),
        );
        for command in commands.iter().filter(|command| command.is_project_task()) {
            let (manifests, name): (&[&str], _) = match command.task().split_once(' ') {
                Some(("npm" | "pnpm" | "yarn" | "bun", name)) => (&["package.json"], name),
                Some(("make", name)) => (&["Makefile"], name),
                Some(("just", name)) => (&["justfile", "Justfile"], name),
                Some(("mise", name)) => (&["mise.toml"], name),
                Some(("composer", name)) => (&["composer.json"], name),
                _ => continue,
            };
            let tasks = folders.iter().flat_map(|folder| {
                manifests
                    .iter()
                    .map(|file| Reference::Task { manifest: path::join(folder, file), name: name.to_owned() })
            });
            found.extend(tasks.into_iter().find(is_known).filter(|task| !found.contains(task)));
        }
    }
    found.truncate(MAX_REFERENCES);
    found
}
