//! Changes one part of a skill file and leaves every other byte as its author wrote it.

use super::frontmatter::{Split, entries};
use super::{FormatProblem, yaml};

/// `text` with another body.
pub fn with_body(text: &str, body: &str) -> Result<String, FormatProblem> {
    let split = Split::of(text).ok_or(FormatProblem::NoFrontmatter)?;
    let old_body = split.body.trim_start_matches(['\r', '\n']);
    let mut edited = text[..text.len() - old_body.len()].to_owned();
    if !edited.ends_with('\n') {
        edited.push('\n');
    }
    Ok(format!("{edited}{}\n", body.trim_end()))
}

/// `text` with a top-level field set to a string, or removed.
pub fn with_field(text: &str, key: &str, value: Option<&str>) -> Result<String, FormatProblem> {
    with_header(text, |split| set(split.header, key, value.map(yaml::scalar).as_deref(), "", split.newline()))
}

/// `text` with one of our own fields set or removed: where it stands, or else under `metadata`.
pub fn with_trait(text: &str, key: &str, value: Option<&str>) -> Result<String, FormatProblem> {
    with_header(text, |split| set_trait(split.header, key, value, split.newline()))
}

fn set_trait(header: &str, key: &str, value: Option<&str>, newline: &str) -> String {
    let top_level = entries(header);
    let metadata = top_level.iter().find(|entry| entry.key == "metadata");
    let is_at_top_level = top_level.iter().any(|entry| entry.key == key);
    // No line can be added to `metadata: {a: b}`.
    let is_metadata_inline = metadata.is_some_and(|entry| !opens_block(entry.value));
    if is_at_top_level || is_metadata_inline {
        let written = value.map(|value| if value == "true" { value.to_owned() } else { yaml::quoted(value) });
        return set(header, key, written.as_deref(), "", newline);
    }

    let lines = match metadata {
        Some(entry) => entry.lines.clone(),
        None => header.len()..header.len(),
    };
    let old_entry = &header[lines.clone()];
    let (first_line, old_fields) = match old_entry.split_inclusive('\n').next() {
        Some(line) => (line.to_owned(), &old_entry[line.len()..]),
        None => (format!("metadata:{newline}"), ""),
    };
    let fields = set(old_fields, key, value.map(yaml::quoted).as_deref(), "  ", newline);
    let entry = if fields.is_empty() { String::new() } else { first_line + &fields };
    format!("{}{entry}{}", &header[..lines.start], &header[lines.end..])
}

/// Whether nothing but a comment follows the key on its own line.
fn opens_block(value: &str) -> bool {
    let rest_of_line = value.lines().next().unwrap_or_default().trim();
    rest_of_line.is_empty() || rest_of_line.starts_with('#')
}

/// `text` with the switch for starting only by name at the top level, where hosts look for it.
pub fn with_hosts_manual_switch(text: &str) -> Result<String, FormatProblem> {
    const KEY: &str = "disable-model-invocation";
    with_header(&with_trait(text, KEY, None)?, |split| {
        set(split.header, KEY, Some("true"), "", split.newline())
    })
}

pub(super) fn with_header(
    text: &str,
    change: impl FnOnce(&Split) -> String,
) -> Result<String, FormatProblem> {
    let split = Split::of(text).ok_or(FormatProblem::NoFrontmatter)?;
    Ok(format!("{}{}{}", split.opening, change(&split), &text[split.opening.len() + split.header.len()..]))
}

/// `block` with the entry for `key` replaced, added or removed. `value` is YAML already.
fn set(block: &str, key: &str, value: Option<&str>, default_indent: &str, newline: &str) -> String {
    let entries = entries(block);
    let indent = entries.first().map_or(default_indent, |first| first.indent);
    let lines = match entries.iter().rfind(|entry| entry.key.trim() == key) {
        Some(entry) => entry.lines.clone(),
        None if key == "name" => 0..0,
        None => block.len()..block.len(),
    };
    let line = value.map(|value| format!("{indent}{key}: {value}{newline}")).unwrap_or_default();
    format!("{}{line}{}", &block[..lines.start], &block[lines.end..])
}

/// A list as one string, which is all that `metadata` may hold.
pub fn list_value(items: &[String]) -> Option<String> {
    if items.is_empty() {
        return None;
    }
    let needs_json = items.iter().any(|item| item.contains(',') || item.starts_with('['));
    if needs_json { serde_json::to_string(items).ok() } else { Some(items.join(", ")) }
}
