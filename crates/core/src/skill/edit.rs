//! Changes one part of a skill file and leaves every other byte as its author wrote it.

use super::frontmatter::{Split, entries};
use super::{FormatProblem, yaml};

/// `text` with another body.
pub fn with_body(text: &str, body: &str) -> Result<String, FormatProblem> {
    let split = Split::of(text).ok_or(FormatProblem::NoFrontmatter)?;
    let head = &text[..text.len() - split.body.trim_start_matches(['\r', '\n']).len()];
    Ok(format!("{head}{}{}\n", if head.ends_with('\n') { "" } else { "\n" }, body.trim_end()))
}

/// `text` with a top-level field set to a string, or removed.
pub fn with_field(text: &str, key: &str, value: Option<&str>) -> Result<String, FormatProblem> {
    with_header(text, |split| set(split.header, key, value.map(yaml::scalar).as_deref(), "", split.newline()))
}

/// `text` with one of our own fields set or removed: where it stands, or else under `metadata`.
pub fn with_trait(text: &str, key: &str, value: Option<&str>) -> Result<String, FormatProblem> {
    with_header(text, |split| {
        let (header, newline) = (split.header, split.newline());
        let top = entries(header);
        let metadata = top.iter().find(|entry| entry.key == "metadata");
        let is_block = |value: &str| {
            value.lines().next().is_none_or(|rest| rest.trim().is_empty() || rest.trim().starts_with('#'))
        };
        if top.iter().any(|entry| entry.key == key) || metadata.is_some_and(|entry| !is_block(entry.value)) {
            let bare =
                value.map(|value| if value == "true" { value.to_owned() } else { yaml::quoted(value) });
            return set(header, key, bare.as_deref(), "", newline);
        }
        let lines = metadata.map_or(header.len()..header.len(), |entry| entry.lines.clone());
        let opening = header[lines.clone()]
            .split_inclusive('\n')
            .next()
            .map_or(format!("metadata:{newline}"), str::to_owned);
        let block = set(
            header[lines.clone()].get(opening.len()..).unwrap_or_default(),
            key,
            value.map(yaml::quoted).as_deref(),
            "  ",
            newline,
        );
        let entry = if block.is_empty() { block } else { opening + &block };
        format!("{}{entry}{}", &header[..lines.start], &header[lines.end..])
    })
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

fn set(block: &str, key: &str, value: Option<&str>, default_indent: &str, newline: &str) -> String {
    let entries = entries(block);
    let indent = entries.first().map_or(default_indent, |first| first.indent);
    let absent = if key == "name" { 0..0 } else { block.len()..block.len() };
    let lines =
        entries.iter().rfind(|entry| entry.key.trim() == key).map_or(absent, |entry| entry.lines.clone());
    let line = value.map(|value| format!("{indent}{key}: {value}{newline}")).unwrap_or_default();
    format!("{}{line}{}", &block[..lines.start], &block[lines.end..])
}

/// A list as one string, which is all that `metadata` may hold.
pub fn list_value(items: &[String]) -> Option<String> {
    match items.iter().any(|item| item.contains(',') || item.starts_with('[')) {
        true => serde_json::to_string(items).ok(),
        false => (!items.is_empty()).then(|| items.join(", ")),
    }
}
