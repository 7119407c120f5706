//! The Agent Skills specification: how a file departs from it, and the least change that mends it.

use serde::Serialize;

use super::frontmatter::{Split, entries};
use super::yaml::Node;
use super::{FormatProblem, SkillFile, decode, edit};
use crate::text::among;
use crate::{guard, words};

const STANDARD_KEYS: &str = "name description license allowed-tools metadata compatibility";
const OUR_KEYS: &str = "triggers before on_failure engine engine_version version always_on hosts";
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
    let (text, file) = match decode(bytes).and_then(|text| SkillFile::parse(&text).map(|file| (text, file))) {
        Ok(read) => read,
        Err(problem) => return vec![Finding { level: Level::Error, message: problem.to_string() }],
    };
    let split = Split::of(&text).expect("it parsed");
    let other_keys: Vec<&str> = entries(split.header)
        .iter()
        .map(|entry| entry.key)
        .filter(|key| !among(key, STANDARD_KEYS))
        .collect();
    let broad: Vec<&String> =
        file.traits.triggers.iter().filter(|trigger| words::is_broad_trigger(trigger)).collect();
    let errors = [
        (guard::has_secret(&text), "it seems to hold a secret"),
        (text.replace("\r\n", "\n").contains(guard::is_hidden), "it has hidden characters"),
    ];
    let warnings = [
        (
            Node::parse(split.header).is_err(),
            "its frontmatter needs quotes to be valid YAML, and some agents will drop it".to_owned(),
        ),
        (!super::is_valid_name(name), "its name is not lower-case words joined by hyphens".to_owned()),
        (file.name != name, format!("its `name` is {:?}, but it is known as {name:?}", file.name)),
        (
            file.description.chars().count() > MAX_DESCRIPTION_CHARS,
            format!("its description is over {MAX_DESCRIPTION_CHARS} characters"),
        ),
        (!other_keys.is_empty(), format!("it has keys outside the specification: {}", other_keys.join(", "))),
        (!broad.is_empty(), format!("these triggers would match most prompts: {broad:?}")),
        (
            file.traits
                .engine_version
                .as_ref()
                .is_some_and(|it| !it.contains(|c: char| c.is_ascii_digit() || c == '*')),
            "its `engine_version` names no version, so it fits all".to_owned(),
        ),
        (
            entries(split.header).iter().any(|it| {
                among(it.key, "description triggers")
                    && !it.value.trim_start().starts_with(['"', '\'', '|', '>', '[', '-', '#'])
                    && it.value.contains(" #")
            }),
            "YAML takes ` #` for a comment, which cuts its description or triggers short; put the text in quotes".to_owned(),
        ),
        (file.body.trim().is_empty(), "its body is empty".to_owned()),
        (file.body.lines().count() > MAX_BODY_LINES, format!("its body is over {MAX_BODY_LINES} lines")),
    ];
    let errors = errors.into_iter().map(|(is_so, message)| (is_so, Level::Error, message.to_owned()));
    let all = errors.chain(warnings.into_iter().map(|(is_so, message)| (is_so, Level::Warning, message)));
    all.filter_map(|(is_so, level, message)| is_so.then_some(Finding { level, message })).collect()
}

/// `text` as the package `name`: valid YAML under the right name, with the body untouched. Our own
/// keys move under `metadata` only if that is all that keeps the file from being standard.
pub fn standardised(text: &str, name: &str) -> Result<String, FormatProblem> {
    let file = SkillFile::parse(text)?;
    let mut text = edit::with_header(text.trim_start(), |split| {
        if Node::parse(split.header).is_ok() { split.header.to_owned() } else { split.mended_header() }
    })?;
    if file.name != name {
        text = edit::with_field(&text, "name", Some(name))?;
    }
    if file.traits.is_manual {
        text = edit::with_hosts_manual_switch(&text)?;
    }
    // Some headers load only by luck, and no longer do once a line is changed.
    SkillFile::parse(&text)?;
    let keys: Vec<String> = Split::of(&text)
        .iter()
        .flat_map(|split| entries(split.header))
        .map(|entry| entry.key.to_owned())
        .collect();
    if !keys.iter().all(|key| among(key, STANDARD_KEYS) || among(key, OUR_KEYS)) {
        return Ok(text);
    }
    let values = file.traits.metadata();
    let move_key = |text: String, key: &String| {
        let value = values.iter().find(|(known, _)| known == key).map(|(_, value)| value.as_str());
        edit::with_trait(&edit::with_field(&text, key, None)?, key, value)
    };
    let is_plain = |key: &&String| {
        among(key, OUR_KEYS)
            && !matches!(
                Split::of(&text).and_then(|it| it.fields().ok()).as_ref().and_then(|it| it.get(key)),
                Some(Node::Map(_))
            )
    };
    let moved = keys.iter().filter(is_plain).try_fold(text.clone(), move_key)?;
    Ok(if SkillFile::parse(&moved).is_ok_and(|moved| moved.traits == file.traits) { moved } else { text })
}
