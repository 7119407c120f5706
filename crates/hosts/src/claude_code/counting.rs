//! Counting turns and calls needs less than half of a transcript's bytes. Searching for a key is far
//! quicker than parsing, so this finds the part of a row that is worth parsing.
//!
//! It relies on the compact form in which Claude Code writes. A row in any other form is parsed whole.
//! Quotes inside a JSON string are escaped, so no text in a row can pass for a key.

use std::borrow::Cow;
use std::sync::LazyLock;

use memchr::memmem::Finder;

/// A message's role is among its first few fields.
const MESSAGE_START_BYTES: usize = 200;

static CALL: LazyLock<Finder> = LazyLock::new(|| Finder::new(r#""type":"tool_use""#));
static QUEUED_PROMPT: LazyLock<Finder> = LazyLock::new(|| Finder::new(r#""queued_command""#));
static MESSAGE_END: LazyLock<Finder> = LazyLock::new(|| Finder::new(r#"]},"uuid":""#));

/// `None` if the row has no prompt, call or result.
pub(super) fn part_to_count(row: &str) -> Option<Cow<'_, str>> {
    let whole = Some(Cow::Borrowed(row));
    // A row that was cut off has to be reported.
    if !row.starts_with('{') || !row.trim_end().ends_with('}') {
        return whole;
    }
    // The key of a row's first inner object tells its kind.
    let Some(inner) = memchr::memchr(b'{', &row.as_bytes()[1..]) else { return whole };
    let (before, object) = row.split_at(inner + 1);
    if before.ends_with(r#","data":"#) || before.ends_with(r#","snapshot":"#) {
        return None;
    }
    if before.ends_with(r#","attachment":"#) {
        QUEUED_PROMPT.find(object.as_bytes())?;
        return whole;
    }
    if !before.ends_with(r#","message":"#) {
        return whole;
    }
    let start = &object[..object.floor_char_boundary(MESSAGE_START_BYTES)];
    if start.contains(r#""role":"assistant""#) {
        CALL.find(object.as_bytes())?;
        return whole;
    }
    // After a result come the row's ids and a second copy of the result.
    let is_result = start.starts_with(r#"{"role":"user","content":[{"tool_use_id":"#)
        || start.starts_with(r#"{"role":"user","content":[{"type":"tool_result""#);
    if is_result
        && before.contains(r#""type":"user""#)
        && let Some(end) = MESSAGE_END.find(row.as_bytes())
    {
        return Some(Cow::Owned([&row[..end], "]}}"].concat()));
    }
    whole
}
