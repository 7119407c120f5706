//! The least change that makes a file follow the Agent Skills specification.

use super::frontmatter::{Split, entries};
use super::yaml::Node;
use super::{FormatProblem, SkillFile, Traits, edit};
use crate::text::among;

pub(super) const STANDARD_KEYS: &str = "name description license allowed-tools metadata compatibility";
const OUR_KEYS: &str = "triggers before on_failure engine engine_version version always_on hosts";

/// `original` as the package `name`: valid YAML under the right name, with the body untouched. Our own
/// keys move under `metadata` only if that is all that keeps the file from being standard.
pub fn standardised(original: &str, name: &str) -> Result<String, FormatProblem> {
    let file = SkillFile::parse(original)?;
    let mut text = edit::with_header(original.trim_start(), |split| {
        if Node::parse(split.header).is_ok() { split.header.to_owned() } else { split.mended_header() }
    })?;
    if file.name != name {
        text = edit::with_field(&text, "name", Some(name))?;
    }
    if file.traits.is_manual {
        text = edit::with_hosts_manual_switch(&text)?;
    }
    // Some headers load only by luck, and no longer do once a line is changed.
    if text != original {
        SkillFile::parse(&text)?;
    }
    let moved = with_our_keys_under_metadata(&text, &file.traits)?;
    let means_the_same =
        moved == text || SkillFile::parse(&moved).is_ok_and(|moved| moved.traits == file.traits);
    Ok(if means_the_same { moved } else { text })
}

/// `text` as it is, if it has keys that are neither standard nor ours.
fn with_our_keys_under_metadata(text: &str, traits: &Traits) -> Result<String, FormatProblem> {
    let split = Split::of(text).ok_or(FormatProblem::NoFrontmatter)?;
    let keys: Vec<&str> = entries(split.header).iter().map(|entry| entry.key).collect();
    let mut moved = text.to_owned();
    let has_our_keys = keys.iter().any(|key| among(key, OUR_KEYS));
    if !has_our_keys || !keys.iter().all(|key| among(key, STANDARD_KEYS) || among(key, OUR_KEYS)) {
        return Ok(moved);
    }
    let fields = split.fields()?;
    let values = traits.metadata();
    for key in keys {
        // A map may hold more than we read of it.
        let is_map = matches!(fields.get(key), Some(Node::Map(_)));
        if among(key, OUR_KEYS) && !is_map {
            let value = values.iter().find(|(known, _)| *known == key).map(|(_, value)| value.as_str());
            moved = edit::with_field(&moved, key, None)?;
            moved = edit::with_trait(&moved, key, value)?;
        }
    }
    Ok(moved)
}
