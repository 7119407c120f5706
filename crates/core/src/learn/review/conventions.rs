//! What a project's manifests declare and its agent notes claim. Only names are taken from
//! manifests, never values or script bodies.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::guard::{self, Clean};
use crate::learn::notes::{Notes, read_inside};
use crate::project::manifests::{json_scripts, python_tools, recipes, toml_tables};

const MAX_COMMANDS: usize = 40;
const NOTES_CHARS: usize = 2400;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Conventions {
    pub manifests: Vec<Manifest>,
    /// An excerpt of the agent notes.
    pub beliefs: Clean,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Manifest {
    pub file: String,
    /// What goes before each task to run it.
    pub runner: String,
    pub tasks: Vec<Clean>,
    /// The tasks whose own script is risky.
    pub risky: Vec<Clean>,
}

impl Conventions {
    pub fn read(checkout: &Path) -> Conventions {
        let mut notes = Notes::default();
        notes.read_folder(checkout, "");
        let notes: Vec<&str> = notes.documents.iter().rev().map(|document| document.text.as_str()).collect();
        Conventions::of(&|name| read_inside(checkout, name), &notes.join("\n"))
    }

    /// `file` gives the text of a file at the project's root.
    pub fn of(file: &dyn Fn(&str) -> Option<String>, notes: &str) -> Conventions {
        let lock = [("pnpm-lock.yaml", "pnpm run"), ("yarn.lock", "yarn run"), ("bun.lock", "bun run")]
            .into_iter()
            .find(|(lock, _)| file(lock).is_some());
        let fixed = |tasks: &'static str| {
            move |_: &str| tasks.split(',').map(|task| (task.to_owned(), String::new())).collect()
        };
        type Tasks<'a> = &'a dyn Fn(&str) -> Vec<(String, String)>;
        let readers: [(&str, &str, Tasks); 9] = [
            ("package.json", lock.map_or("npm run", |(_, runner)| runner), &json_scripts),
            ("composer.json", "composer run", &json_scripts),
            ("Makefile", "make", &recipes),
            ("justfile", "just", &recipes),
            ("Justfile", "just", &recipes),
            ("mise.toml", "mise run", &|text| toml_tables(text, "tasks")),
            ("Cargo.toml", "cargo", &fixed("build,check,test,fmt,clippy")),
            ("go.mod", "go", &fixed("build ./...,test ./...,vet ./...,mod tidy")),
            ("pyproject.toml", if file("uv.lock").is_some() { "uv run" } else { "" }, &python_tools),
        ];
        let manifests = readers.into_iter().filter_map(|(name, runner, tasks)| {
            let is_name = |task: &str| {
                task.len() <= 40
                    && task
                        .chars()
                        .all(|c| c.is_alphanumeric() || ":_-./".contains(c) || c == ' ' && name == "go.mod")
            };
            let tasks: Vec<_> = tasks(&file(name)?)
                .into_iter()
                .filter(|(task, _)| is_name(task))
                .take(MAX_COMMANDS)
                .collect();
            let risky = tasks
                .iter()
                .filter(|(_, script)| guard::risk(script).is_some())
                .map(|(task, _)| guard::clean(task))
                .collect();
            Some(Manifest {
                file: name.to_owned(),
                runner: runner.to_owned(),
                tasks: tasks.iter().map(|(task, _)| guard::clean(task)).collect(),
                risky,
            })
        });
        Conventions { manifests: manifests.collect(), beliefs: excerpt(notes) }
    }
}

/// The notes, or if they are long, the lines that name commands before the others.
fn excerpt(notes: &str) -> Clean {
    let notes = guard::clean(notes);
    let mut is_fenced = false;
    let mut lines: Vec<(bool, usize, &str)> = Vec::new();
    for (index, line) in notes.lines().map(str::trim).enumerate() {
        is_fenced ^= line.starts_with("```");
        lines.extend((!line.is_empty() && !line.starts_with("```")).then_some((
            !is_fenced && !line.contains('`'),
            index,
            line,
        )));
    }
    lines.sort();
    let mut room = NOTES_CHARS;
    lines.retain(|(.., line)| room.checked_sub(line.chars().count() + 1).map(|left| room = left).is_some());
    lines.sort_by_key(|(_, index, _)| *index);
    guard::clean(&lines.iter().map(|(.., line)| *line).collect::<Vec<_>>().join("\n"))
}
