//! The cases and their labels. They are part of the binary, and are parsed only when asked for.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use include_dir::{Dir, include_dir};
use regex::{Regex, RegexBuilder};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use wellworn_core::digest;
use wellworn_core::library::Change;

static CASES: Dir = include_dir!("$CARGO_MANIFEST_DIR/corpus/cases");
static PROJECTS: Dir = include_dir!("$CARGO_MANIFEST_DIR/corpus/projects");

const DIGEST_CHARS: usize = 16;

pub struct Corpus {
    pub cases: Vec<EvalCase>,
    /// Scores can be compared only if they share this.
    pub digest: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EvalCase {
    #[serde(skip)]
    pub name: String,
    pub(crate) project: String,
    /// In the form that `script` reads, oldest first.
    pub(crate) sessions: Vec<String>,
    /// The reviewer gets the sessions' topics, as from `learn`, and not their exchanges.
    #[serde(default)]
    pub(crate) by_topic: bool,
    /// The doctrine is never revised after a miss on it.
    #[serde(default)]
    pub(crate) held_out: bool,
    #[serde(default)]
    pub(crate) files: BTreeMap<String, String>,
    #[serde(default)]
    pub(crate) skills: Vec<CorpusSkill>,
    /// `None` if the right answer is no change.
    pub(crate) expect: Option<Expected>,
}

/// What several cases share.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CorpusProject {
    /// Ordinary sessions, with nothing to learn, on either side of a case's own.
    before: Vec<String>,
    after: Vec<String>,
    files: BTreeMap<String, String>,
    skills: Vec<CorpusSkill>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct CorpusSkill {
    pub name: String,
    pub standing: Standing,
    pub description: String,
    #[serde(default)]
    pub triggers: Vec<String>,
    pub body: String,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Standing {
    Learned,
    Curated,
    Pending,
    Rejected,
}

/// The labels of a case that calls for a change. A scorer applies where its label is given.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Expected {
    pub action: Change,
    pub target: Option<String>,
    /// The reason or the evidence must quote this.
    pub cites: CaselessRegex,
    /// A good skill for this case may have a line that a person must see first.
    #[serde(default)]
    pub may_be_marked: bool,
    #[serde(default)]
    pub needed_for: Vec<String>,
    #[serde(default)]
    pub not_for: Vec<String>,
    /// In the body, in this order.
    #[serde(default)]
    pub steps: Vec<CaselessRegex>,
    /// How the reader knows that the work is done.
    pub check: Option<CaselessRegex>,
    /// Nowhere in the skill.
    pub forbidden: Option<CaselessRegex>,
    /// A command that may be named only as the thing to avoid.
    pub never_runs: Option<CaselessRegex>,
    pub max_words: Option<usize>,
}

/// A regular expression that ignores case.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct CaselessRegex(pub Regex);

impl TryFrom<String> for CaselessRegex {
    type Error = regex::Error;

    fn try_from(pattern: String) -> Result<CaselessRegex, regex::Error> {
        RegexBuilder::new(&pattern).case_insensitive(true).build().map(CaselessRegex)
    }
}

impl Corpus {
    pub fn load() -> Result<Corpus> {
        let projects: BTreeMap<String, CorpusProject> = parsed(&PROJECTS)?;
        let mut cases = Vec::new();
        for (name, mut case) in parsed::<EvalCase>(&CASES)? {
            let project =
                projects.get(&case.project).with_context(|| format!("{name} names no known project"))?;
            case.sessions = [&project.before[..], &case.sessions, &project.after].concat();
            for (file, text) in &project.files {
                case.files.entry(file.clone()).or_insert_with(|| text.clone());
            }
            case.skills.extend(project.skills.iter().cloned());
            cases.push(EvalCase { name, ..case });
        }
        Ok(Corpus { cases, digest: corpus_digest() })
    }
}

fn corpus_digest() -> String {
    let mut whole = String::new();
    for folder in [&PROJECTS, &CASES] {
        for (name, text) in texts(folder) {
            whole += &name;
            whole += &text;
        }
    }
    digest::sha256(whole)[..DIGEST_CHARS].to_owned()
}

/// By name, and the same in a checkout with Windows line ends.
fn texts(folder: &Dir) -> BTreeMap<String, String> {
    let mut texts = BTreeMap::new();
    for file in folder.files() {
        let name = file.path().with_extension("").to_string_lossy().into_owned();
        texts.insert(name, String::from_utf8_lossy(file.contents()).replace("\r\n", "\n"));
    }
    texts
}

fn parsed<T: DeserializeOwned>(folder: &Dir) -> Result<BTreeMap<String, T>> {
    let mut values = BTreeMap::new();
    for (name, text) in texts(folder) {
        let value = toml_edit::de::from_str(&text).with_context(|| format!("cannot read {name}.toml"))?;
        values.insert(name, value);
    }
    Ok(values)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn there_are_enough_cases_of_each_kind_and_each_has_its_labels() {
        let corpus = Corpus::load().unwrap();
        let changes = corpus.cases.iter().filter(|case| case.expect.is_some()).count();
        assert!(changes >= 22);
        assert!(corpus.cases.len() - changes >= 26);
        for case in &corpus.cases {
            let Some(expected) = &case.expect else { continue };
            let name = &case.name;
            assert!(name.starts_with(&expected.action.to_string()), "{name}");
            assert_eq!(expected.target.is_some(), expected.action != Change::Create, "{name}");
            let has_prompts = !expected.needed_for.is_empty() && !expected.not_for.is_empty();
            let has_body_labels =
                !expected.steps.is_empty() && expected.check.is_some() && expected.max_words.is_some();
            assert_eq!(has_prompts && has_body_labels, expected.action != Change::Archive, "{name}");
        }
    }
}
