//! What a project's manifests declare and its agent notes claim. Only names are taken from
//! manifests, never values or script bodies.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::guard::{self, Clean};
use crate::learn::notes::{AgentNotes, read_inside};
use crate::project::manifests;
use crate::shell::tools::{MANIFESTS, ManifestKind};

const MAX_COMMANDS: usize = 40;
/// What any review gets of the notes.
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
    /// The notes get `notes_chars`, if that is more than any review has for them.
    pub fn read(checkout: &Path, notes_chars: usize) -> Conventions {
        let mut notes = AgentNotes::default();
        notes.read_folder(checkout, "");
        let notes: Vec<&str> = notes.documents.iter().rev().map(|document| document.text.as_str()).collect();
        let room = NOTES_CHARS.max(notes_chars);
        Conventions::of(&|name| read_inside(checkout, name), &notes.join("\n"), room)
    }

    /// `file` gives the text of a file at the project's root.
    fn of(file: &dyn Fn(&str) -> Option<String>, notes: &str, room: usize) -> Conventions {
        let manifests = MANIFESTS.iter().filter_map(|kind| Manifest::of(kind, file));
        Conventions { manifests: manifests.collect(), beliefs: excerpt(notes, room) }
    }
}

impl Manifest {
    /// `None` if the project has no manifest of this kind.
    fn of(kind: &ManifestKind, file: &dyn Fn(&str) -> Option<String>) -> Option<Manifest> {
        let usual_runner = kind.run?;
        let (name, text) = kind.files.iter().find_map(|name| Some((name, file(name)?)))?;
        let other_runner = kind.run_beside.iter().find(|(neighbour, _)| file(neighbour).is_some());
        let mut manifest = Manifest {
            file: (*name).to_owned(),
            runner: other_runner.map_or(usual_runner, |(_, runner)| runner).to_owned(),
            tasks: Vec::new(),
            risky: Vec::new(),
        };
        let tasks = manifests::tasks(kind, &text).into_iter();
        let named =
            tasks.filter(|task| is_plain_name(&task.name) || kind.tasks.contains(&task.name.as_str()));
        for task in named.take(MAX_COMMANDS) {
            if guard::risk(&task.script).is_some() {
                manifest.risky.push(guard::clean(&task.name));
            }
            manifest.tasks.push(guard::clean(&task.name));
        }
        Some(manifest)
    }
}

/// A manifest is untrusted, and a task's name could be a sentence.
fn is_plain_name(task: &str) -> bool {
    task.len() <= 40 && task.chars().all(|c| c.is_alphanumeric() || ":_-./".contains(c))
}

/// The notes, or if they are long, the lines that name commands before the others.
fn excerpt(notes: &str, mut room: usize) -> Clean {
    let notes = guard::clean(notes);
    let mut code_lines = Vec::new();
    let mut prose_lines = Vec::new();
    let mut is_fenced = false;
    for (number, line) in notes.lines().map(str::trim).enumerate() {
        if line.starts_with("```") {
            is_fenced = !is_fenced;
        } else if is_fenced || line.contains('`') {
            code_lines.push((number, line));
        } else {
            prose_lines.push((number, line));
        }
    }
    let mut kept = Vec::new();
    for (number, line) in code_lines.into_iter().chain(prose_lines) {
        let length = line.chars().count() + 1;
        if !line.is_empty() && length <= room {
            room -= length;
            kept.push((number, line));
        }
    }
    kept.sort();
    guard::clean(&kept.iter().map(|(_, line)| *line).collect::<Vec<_>>().join("\n"))
}
