//! Finds the frontmatter, and its entries as lines of text.

use std::ops::Range;

use super::FormatProblem;
use super::yaml::{self, Node};

/// A skill file in pieces.
pub(crate) struct Split<'t> {
    pub opening: &'t str,
    pub header: &'t str,
    pub body: &'t str,
}

/// A `key: value` entry with the lines that continue it.
pub(super) struct HeaderEntry<'t> {
    pub key: &'t str,
    pub indent: &'t str,
    pub value: &'t str,
    pub lines: Range<usize>,
}

impl<'t> Split<'t> {
    pub fn of(text: &'t str) -> Option<Split<'t>> {
        let mut end = 0;
        let mut lines = text.split_inclusive('\n').map(|line| {
            end += line.len();
            (line.trim_start_matches('\u{feff}').trim_end(), end - line.len()..end)
        });
        let (_, opening) = lines.find(|(line, _)| !line.is_empty()).filter(|(line, _)| *line == "---")?;
        let (_, closing) = lines.find(|(line, _)| *line == "---")?;
        let body = &text[closing.end..];
        Some(Split { opening: &text[..opening.end], header: &text[opening.end..closing.start], body })
    }

    pub(super) fn fields(&self) -> Result<Node, FormatProblem> {
        Node::parse(self.header)
            .or_else(|error| Node::parse(&self.mended_header()).map_err(|_| FormatProblem::Yaml(error)))
    }

    /// The header with quotes around the values that hosts accept bare but YAML does not.
    pub fn mended_header(&self) -> String {
        let mut mended = String::new();
        let mut copied = 0;
        for entry in entries(self.header) {
            mended += &self.header[copied..entry.lines.start];
            mended += &self.mended_entry(&self.header[entry.lines.clone()], &entry);
            copied = entry.lines.end;
        }
        mended + &self.header[copied..]
    }

    fn mended_entry(&self, text: &str, entry: &HeaderEntry) -> String {
        if Node::parse(text).is_ok() {
            return text.to_owned();
        }
        let first_line = entry.value.lines().next().unwrap_or_default();
        if first_line.trim().is_empty() && text.lines().skip(1).all(is_line_of_a_block) {
            return text.split_inclusive('\n').map(|line| self.mended_line(line)).collect();
        }
        let value = crate::text::one_line(entry.value);
        // A quote or bracket left open is a mistake to report, not a style to accept.
        if is_unclosed(&value) {
            return text.to_owned();
        }
        let mended = match list_items(entry.key, &value) {
            Some(items) => quoted_list(items),
            None => yaml::quoted(&value),
        };
        format!("{}{}: {mended}{}", entry.indent, entry.key, self.newline())
    }

    /// One `- item` or `key: value` of a block, indented with spaces and quoted if it must be.
    fn mended_line(&self, line: &str) -> String {
        let content = line.trim();
        let indent = line[..line.len() - line.trim_start().len()].replace('\t', "  ");
        let value_start =
            if content.starts_with("- ") { Some(2) } else { content.find(": ").map(|colon| colon + 2) };
        match value_start {
            Some(start) if Node::parse(content).is_err() => {
                let (label, value) = content.split_at(start);
                format!("{indent}{label}{}{}", yaml::quoted(value.trim()), self.newline())
            }
            _ => format!("{indent}{}", line.trim_start()),
        }
    }

    pub fn newline(&self) -> &'static str {
        if self.opening.ends_with("\r\n") { "\r\n" } else { "\n" }
    }
}

fn is_line_of_a_block(line: &str) -> bool {
    line.contains(':') || line.trim_start().starts_with(['-', '#'])
}

fn is_unclosed(value: &str) -> bool {
    for (open, close) in [('"', '"'), ('\'', '\''), ('[', ']'), ('{', '}')] {
        if let Some(rest) = value.strip_prefix(open) {
            return !rest.contains(close);
        }
    }
    false
}

/// The items of a value that is meant as a list: `[a: b, c]`, or `"a", "b"` for `triggers`.
fn list_items<'v>(key: &str, value: &'v str) -> Option<&'v str> {
    let in_brackets = value.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
    match in_brackets {
        Some(items) if !items.contains(['[', ']']) => Some(items),
        _ if key == "triggers" && value.starts_with(['"', '\'']) => Some(value),
        _ => None,
    }
}

fn quoted_list(items: &str) -> String {
    let mut quoted = Vec::new();
    for item in items.split(',') {
        quoted.push(yaml::quoted(item.trim().trim_matches(['"', '\''])));
    }
    format!("[{}]", quoted.join(", "))
}

/// The entries of a block mapping. Comments and blank lines after an entry are not part of it.
pub(super) fn entries(block: &str) -> Vec<HeaderEntry<'_>> {
    let mut entries: Vec<HeaderEntry> = Vec::new();
    let mut end = 0;
    for line in block.split_inclusive('\n') {
        let start = end;
        end += line.len();
        let content = line.trim_start();
        let indent = &line[..line.len() - content.len()];
        let is_deeper = entries.first().is_some_and(|first| indent.len() > first.indent.len());
        if content.is_empty() || content.starts_with('#') && !is_deeper {
            continue;
        }
        let key =
            content.split_once(':').map(|(key, _)| key).filter(|key| !is_deeper && !key.starts_with("- "));
        match (key, entries.last_mut()) {
            (Some(key), _) => entries.push(HeaderEntry { key, indent, value: "", lines: start..end }),
            (None, Some(last)) => last.lines.end = end,
            (None, None) => {}
        }
    }
    for entry in &mut entries {
        entry.value = &block[entry.lines.start + entry.indent.len() + entry.key.len() + 1..entry.lines.end];
    }
    entries
}
