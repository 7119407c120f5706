//! What is wrong with a skill's file, for `wellworn check`.

use serde::Serialize;

use super::frontmatter::{HeaderEntry, Split, entries};
use super::standard::STANDARD_KEYS;
use super::yaml::Node;
use super::{SkillFile, decode, is_valid_name};
use crate::text::among;
use crate::{guard, words};

const MAX_DESCRIPTION_CHARS: usize = 1024;
const MAX_BODY_LINES: usize = 500;

#[derive(Debug, PartialEq, Eq, Serialize, schemars::JsonSchema)]
pub struct Finding {
    pub level: Level,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, schemars::JsonSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Level {
    /// It does not load, or is unsafe to share.
    Error,
    Warning,
}

/// What is wrong with the file of the skill called `name`.
pub fn lint(name: &str, bytes: &[u8]) -> Vec<Finding> {
    let error = |message: &str| Finding { level: Level::Error, message: message.to_owned() };
    let text = match decode(bytes) {
        Ok(text) => text,
        Err(problem) => return vec![error(&problem.to_string())],
    };
    let file = match SkillFile::parse(&text) {
        Ok(file) => file,
        Err(problem) => return vec![error(&problem.to_string())],
    };

    let mut findings = Vec::new();
    if guard::has_secret(&text) {
        findings.push(error("it seems to hold a secret"));
    }
    if text.lines().any(guard::has_hidden) {
        findings.push(error("it has hidden characters"));
    }
    let header = Split::of(&text).expect("it parsed").header;
    for message in warnings(name, header, &file) {
        findings.push(Finding { level: Level::Warning, message });
    }
    findings
}

fn warnings(name: &str, header: &str, file: &SkillFile) -> Vec<String> {
    let entries = entries(header);
    let mut warnings = Vec::new();
    if Node::parse(header).is_err() {
        warnings.push("its frontmatter needs quotes to be valid YAML, and some agents will drop it".into());
    }
    if !is_valid_name(name) {
        warnings.push("its name is not lower-case words joined by hyphens".into());
    }
    if file.name != name {
        warnings.push(format!("its `name` is {:?}, but it is known as {name:?}", file.name));
    }
    if file.description.chars().count() > MAX_DESCRIPTION_CHARS {
        warnings.push(format!("its description is over {MAX_DESCRIPTION_CHARS} characters"));
    }

    let mut other_keys: Vec<&str> = entries.iter().map(|entry| entry.key).collect();
    other_keys.retain(|key| !among(key, STANDARD_KEYS));
    if !other_keys.is_empty() {
        warnings.push(format!("it has keys outside the specification: {}", other_keys.join(", ")));
    }
    let mut broad_triggers = file.traits.triggers.clone();
    broad_triggers.retain(|trigger| words::is_broad_trigger(trigger));
    if !broad_triggers.is_empty() {
        warnings.push(format!("these triggers would match most prompts: {broad_triggers:?}"));
    }
    if let Some(version) = &file.traits.engine_version
        && !version.contains(|c: char| c.is_ascii_digit() || c == '*')
    {
        warnings.push("its `engine_version` names no version, so it fits all".into());
    }
    if entries.iter().any(is_cut_short_by_a_comment) {
        let message = "YAML takes ` #` for a comment, which cuts its description or triggers short; put the text in quotes";
        warnings.push(message.into());
    }

    if file.body.trim().is_empty() {
        warnings.push("its body is empty".into());
    }
    if file.body.lines().count() > MAX_BODY_LINES {
        warnings.push(format!("its body is over {MAX_BODY_LINES} lines"));
    }
    warnings
}

fn is_cut_short_by_a_comment(entry: &HeaderEntry) -> bool {
    let is_bare = !entry.value.trim_start().starts_with(['"', '\'', '|', '>', '[', '-', '#']);
    among(entry.key, "description triggers") && is_bare && entry.value.contains(" #")
}
