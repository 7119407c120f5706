//! Cuts out of a row what will not be looked at. Searching for a key is far quicker than parsing, and a
//! third of a transcript is second copies of results. Counting turns and calls needs still less.
//!
//! It relies on the compact form in which Claude Code writes. A row in any other form is parsed whole.
//! Quotes inside a JSON string are escaped, so no text in a row can pass for a key.

use std::borrow::Cow;
use std::sync::LazyLock;

use memchr::memmem::{Finder, FinderRev};

/// A message's role is among its first few fields.
const MESSAGE_START_BYTES: usize = 200;

static CALL: LazyLock<Finder> = LazyLock::new(|| Finder::new(r#""type":"tool_use""#));
static INPUT: LazyLock<Finder> = LazyLock::new(|| Finder::new(r#","input":"#));
static AFTER_ANSWER: LazyLock<FinderRev> = LazyLock::new(|| FinderRev::new(r#"},"requestId":""#));
static QUEUED_PROMPT: LazyLock<Finder> = LazyLock::new(|| Finder::new(r#""queued_command""#));
static OUTPUT: LazyLock<Finder> = LazyLock::new(|| Finder::new(r#""type":"tool_result","content":""#));
static ERROR: LazyLock<Finder> = LazyLock::new(|| Finder::new(r#""is_error":true"#));
static NEXT_BLOCK: LazyLock<Finder> = LazyLock::new(|| Finder::new(r#"},{""#));
static RESULTS_END: LazyLock<Finder> = LazyLock::new(|| Finder::new(r#"]},"uuid":""#));
static COPY: LazyLock<Finder> = LazyLock::new(|| Finder::new(r#","toolUseResult":"#));
static AFTER_COPY: LazyLock<FinderRev> = LazyLock::new(|| FinderRev::new(r#","sourceToolAssistantUUID":"#));

enum RowShape {
    Bookkeeping,
    Attachment,
    Answer,
    Results,
    Other,
}

impl RowShape {
    /// The key of a row's first inner object tells its kind.
    fn of(row: &str) -> RowShape {
        // A row that was cut off has to be reported.
        if !row.starts_with('{') || !row.trim_end().ends_with('}') {
            return RowShape::Other;
        }
        let Some(inner) = memchr::memchr(b'{', &row.as_bytes()[1..]) else { return RowShape::Other };
        let (before, object) = row.split_at(inner + 1);
        if before.ends_with(r#","data":"#) || before.ends_with(r#","snapshot":"#) {
            return RowShape::Bookkeeping;
        }
        if before.ends_with(r#","attachment":"#) {
            return RowShape::Attachment;
        }
        if !before.ends_with(r#","message":"#) {
            return RowShape::Other;
        }
        let start = &object[..object.floor_char_boundary(MESSAGE_START_BYTES)];
        let has_results = start.starts_with(r#"{"role":"user","content":[{"tool_use_id":"#)
            || start.starts_with(r#"{"role":"user","content":[{"type":"tool_result""#);
        if has_results && before.contains(r#""type":"user""#) {
            RowShape::Results
        } else if start.contains(r#""role":"assistant""#) {
            RowShape::Answer
        } else {
            RowShape::Other
        }
    }
}

/// The part of a row that tells what was done.
pub(super) fn part_to_read(row: &str) -> Cow<'_, str> {
    match RowShape::of(row) {
        RowShape::Results => without_copy(row).map_or(Cow::Borrowed(row), Cow::Owned),
        _ => Cow::Borrowed(row),
    }
}

/// `None` if the row has no prompt, call or result.
pub(super) fn part_to_count(row: &str) -> Option<Cow<'_, str>> {
    let trimmed = match RowShape::of(row) {
        RowShape::Bookkeeping => return None,
        RowShape::Attachment => {
            QUEUED_PROMPT.find(row.as_bytes())?;
            None
        }
        RowShape::Answer => without_input(row, CALL.find(row.as_bytes())?),
        RowShape::Results => without_output(row),
        RowShape::Other => None,
    };
    Some(trimmed.map_or(Cow::Borrowed(row), Cow::Owned))
}

/// Beside the second copy of a result that is an error stands why the call was denied.
fn without_copy(row: &str) -> Option<String> {
    let start = COPY.find(row.as_bytes())?;
    if ERROR.find(&row.as_bytes()[..start]).is_some() {
        return None;
    }
    // Versions that describe the session before the message write nothing of use after the copy.
    let (before_message, _) = row.split_once(r#","message":{"#)?;
    if before_message.contains(r#""cwd":"#) && ends_with_id_and_time(&row[..start]) {
        return Some([&row[..start], "}"].concat());
    }
    let end = start + AFTER_COPY.rfind(&row.as_bytes()[start..])?;
    Some([&row[..start], &row[end..]].concat())
}

/// Whether the last fields of a row's start are its own id and time.
fn ends_with_id_and_time(start: &str) -> bool {
    let fields = memchr::memrchr(b'}', start.as_bytes()).map_or("", |message_end| &start[message_end..]);
    fields.contains(r#""uuid":"#) && fields.contains(r#""timestamp":"#)
}

/// An answer up to the input of its only call, which starts at `call`, and then the row's own fields.
fn without_input(row: &str, call: usize) -> Option<String> {
    let rest = &row.as_bytes()[call + 1..];
    let input = INPUT.find(rest)?;
    let has_id = rest[..input].windows(5).any(|key| key == br#""id":"#);
    if !has_id || CALL.find(rest).is_some() {
        return None;
    }
    let end = input + AFTER_ANSWER.rfind(&rest[input..])?;
    Some([&row[..call + 1 + input], "}]", &row[call + 1 + end..]].concat())
}

/// The results without what follows them. Of a lone success only the id is left.
fn without_output(row: &str) -> Option<String> {
    let results = &row[..RESULTS_END.find(row.as_bytes())?];
    if let Some(output) = OUTPUT.find(results.as_bytes())
        && results[..output].contains(r#"[{"tool_use_id":"#)
        && NEXT_BLOCK.find(results.as_bytes()).is_none()
        && ERROR.find(results.as_bytes()).is_none()
    {
        return Some([&results[..output], r#""type":"tool_result"}]}}"#].concat());
    }
    Some([results, "]}}"].concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    const USER: &str = r#"{"type":"user","message":{"role":"user","content":["#;
    const RESULT: &str = r#"{"tool_use_id":"a","type":"tool_result","content":"said \"is_error\":true""#;
    const COPIED: &str = r#"]},"uuid":"u","toolUseResult":{"stdout":"x"},"sourceToolAssistantUUID":"s"}"#;

    #[test]
    fn only_a_success_loses_its_copy_and_its_output() {
        let success = format!("{USER}{RESULT}}}{COPIED}");
        assert_eq!(part_to_read(&success), success.replace(r#""toolUseResult":{"stdout":"x"},"#, ""));
        let only_id = r#"{"tool_use_id":"a","type":"tool_result"}]}}"#;
        assert_eq!(part_to_count(&success).unwrap(), format!("{USER}{only_id}"));

        let failure = format!(r#"{USER}{RESULT},"is_error":true}}{COPIED}"#);
        assert_eq!(part_to_read(&failure), failure);
        assert!(part_to_count(&failure).unwrap().contains("said"));

        let with_prompt = format!(r#"{USER}{RESULT}}},{{"type":"text","text":"Stop."}}{COPIED}"#);
        assert!(part_to_count(&with_prompt).unwrap().contains("Stop."));
    }

    #[test]
    fn a_copy_that_comes_last_is_cut_only_if_all_that_is_needed_stands_before_it() {
        let start =
            |first: &str| format!(r#"{{{first},{}{RESULT}}}]}},"uuid":"u","timestamp":"t""#, &USER[1..]);
        let complete = start(r#""cwd":"/shop""#);
        assert_eq!(part_to_read(&format!(r#"{complete},"toolUseResult":{{}}}}"#)), complete + "}");

        let folder_last = format!(r#"{},"toolUseResult":{{}},"cwd":"/shop"}}"#, start(r#""a":1"#));
        assert_eq!(part_to_read(&folder_last), folder_last);
    }

    #[test]
    fn only_a_lone_call_loses_its_input() {
        let row = |blocks: &str| {
            format!(r#"{{"a":1,"message":{{"role":"assistant","content":[{blocks}]}},"requestId":"r"}}"#)
        };
        let call = r#"{"type":"tool_use","id":"a","input":{"command":"ls"}}"#;
        assert_eq!(part_to_count(&row(call)).unwrap(), row(r#"{"type":"tool_use","id":"a"}"#));
        let two_calls = row(&format!("{call},{call}"));
        assert_eq!(part_to_count(&two_calls).unwrap(), two_calls);
    }
}
