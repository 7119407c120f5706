//! What agents are told already: the project's agent notes and the skills that exist.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::path::Path;

use walkdir::WalkDir;

use super::topics::{has_negation, meaningful_terms};
use crate::time::Millis;
use crate::{files, text, words};

const NOTE_FILES: &str = "AGENTS.md AGENTS.override.md CLAUDE.md CLAUDE.local.md GEMINI.md .claude/CLAUDE.md";
/// Where else hosts look for the project's rules: Copilot CLI, Claude Code and Cursor.
const RULE_FILES: [&str; 2] = [".github/copilot-instructions.md", ".cursorrules"];
const RULE_FOLDERS: [&str; 3] = [".github/instructions", ".claude/rules", ".cursor/rules"];
const MOST_RULE_FILES: usize = 200;
const MAX_NOTE_BYTES: u64 = 1 << 20;

#[derive(Debug, Default)]
pub struct AgentNotes {
    pub(crate) documents: Vec<Document>,
}

#[derive(Debug)]
pub(crate) struct Document {
    pub source: String,
    pub text: String,
    /// A skill is recalled when it is needed. A note is one of many lines that an agent may overlook.
    pub is_skill: bool,
    /// When a note's file was last written.
    pub changed_at: Option<Millis>,
    /// The terms of each line.
    lines: OnceCell<Vec<HashSet<String>>>,
}

impl AgentNotes {
    /// The agent notes in `folder` of the checkout at `root`, with the files that they import.
    pub fn read_folder(&mut self, root: &Path, folder: &str) {
        let names = NOTE_FILES.split(' ').map(|name| crate::shell::path::join(folder, name));
        self.read_files(root, names.collect());
    }

    /// The rules that the checkout at `root` keeps apart from its notes, one to a file.
    pub fn read_rules(&mut self, root: &Path) {
        let mut names: Vec<String> = RULE_FILES.map(str::to_owned).to_vec();
        for folder in RULE_FOLDERS {
            let entries = WalkDir::new(root.join(folder)).sort_by_file_name().into_iter().flatten();
            for entry in entries.take(MOST_RULE_FILES) {
                let is_markdown =
                    entry.path().extension().is_some_and(|ending| ending == "md" || ending == "mdc");
                if let Ok(name) = entry.path().strip_prefix(root)
                    && is_markdown
                {
                    names.push(name.to_string_lossy().replace('\\', "/"));
                }
            }
        }
        self.read_files(root, names);
    }

    fn read_files(&mut self, root: &Path, mut names: Vec<String>) {
        while let Some(name) = names.pop() {
            let is_known = self.documents.iter().any(|document| document.source == name);
            let Some(text) = read_inside(root, &name).filter(|_| !is_known) else { continue };
            let imports = text
                .split_whitespace()
                .filter_map(|word| word.strip_prefix('@'))
                .filter(|file| file.ends_with(".md"));
            names.extend(imports.map(|file| crate::shell::path::join(&name, &format!("../{file}"))));
            let changed_at = root.join(&name).metadata().ok().map(|metadata| files::modified(&metadata));
            let lines = OnceCell::new();
            self.documents.push(Document { source: name, text, is_skill: false, changed_at, lines });
        }
    }

    /// Adds a skill, or a proposal for one.
    pub fn add(&mut self, source: String, text: String) {
        self.documents.push(Document {
            source,
            text,
            is_skill: true,
            changed_at: None,
            lines: OnceCell::new(),
        });
    }
}

/// A file of the checkout. One that a link or `..` leads out of it is not the project's to show.
pub(crate) fn read_inside(root: &Path, name: &str) -> Option<String> {
    let path = root
        .join(name)
        .canonicalize()
        .ok()
        .filter(|path| root.canonicalize().is_ok_and(|root| path.starts_with(root)))?;
    let metadata = path.metadata().ok()?;
    if !metadata.is_file() || metadata.len() > MAX_NOTE_BYTES {
        return None;
    }
    files::read_text(&path).ok()
}

impl Document {
    /// Whether two lines in a row have three quarters of these terms.
    pub fn has_most_of(&self, terms: &HashSet<String>) -> bool {
        let lines = self.lines.get_or_init(|| self.text.lines().chain([""]).map(words::terms).collect());
        let has_most = |pair: &[HashSet<String>]| {
            let found = terms.iter().filter(|term| pair.iter().any(|line| line.contains(*term)));
            found.count() * 4 >= terms.len() * 3
        };
        !terms.is_empty() && lines.windows(2).any(has_most)
    }

    /// Whether a line has all of these terms, and a command or a file to go with them.
    pub fn tells_how(&self, terms: &HashSet<String>) -> bool {
        let mut lines = self.text.lines().filter(|line| line.contains('`'));
        terms.len() > 1 && lines.any(|line| terms.is_subset(&words::terms(line)))
    }

    /// Whether one sentence has all the terms of `rule`, and forbids if the rule does.
    pub fn states(&self, rule: &str) -> bool {
        let wanted: HashSet<String> = meaningful_terms(rule).into_iter().collect();
        let is_ban = has_negation(rule);
        let mut sentences = self.text.lines().flat_map(|line| line.split(". "));
        wanted.len() > 1
            && sentences
                .any(|sentence| wanted.is_subset(&words::terms(sentence)) && has_negation(sentence) == is_ban)
    }

    /// Whether a line has these words in a row. `run` is skipped, as package managers allow.
    pub fn has_phrase(&self, phrase: &str) -> bool {
        let wanted: Vec<&str> = tokens(phrase).collect();
        let Some(last) = wanted.last() else { return false };
        let mut lines = self.text.lines().filter(|line| line.contains(last));
        self.text.contains(last)
            && lines.any(|line| {
                tokens(line).collect::<Vec<_>>().windows(wanted.len()).any(|window| window == wanted)
            })
    }

    /// Whether a line that names `word` tells the reader not to do something.
    pub fn warns_of(&self, word: &str) -> bool {
        let is_negative = |line: &str| {
            text::words(&line.to_lowercase())
                .any(|word| text::among(word, "not never don doesn avoid without no instead"))
        };
        self.text.lines().any(|line| tokens(line).any(|token| token == word) && is_negative(line))
    }
}

fn tokens(line: &str) -> impl Iterator<Item = &str> {
    let tokens = line.split(|c: char| c.is_whitespace() || "`\"'()*,;=|".contains(c));
    tokens
        .map(|token| token.trim_start_matches("./").trim_end_matches(['.', ':', '/']))
        .filter(|token| !token.is_empty() && *token != "run")
}
