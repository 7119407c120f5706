//! Removes what a reader cannot see but a terminal or a model would act on.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

/// Control characters other than newline and tab, and invisible or direction-changing ones.
/// Joiners and the emoji selector stay: several scripts and emoji cannot be written without them.
pub fn is_hidden(c: char) -> bool {
    (c.is_control() && !matches!(c, '\n' | '\t'))
        || matches!(c, '\u{ad}' | '\u{180e}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{feff}')
        || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{e0000}'..='\u{e01ef}')
}

pub fn has_hidden(text: &str) -> bool {
    // Nearly all text is plain ASCII. With no early exit, the compiler checks many bytes at a time.
    let is_plain = |byte: u8| matches!(byte, b' '..=b'~' | b'\n' | b'\t');
    let is_all_plain = text.bytes().fold(true, |so_far, byte| so_far & is_plain(byte));
    !is_all_plain && text.contains(is_hidden)
}

/// `text` without terminal escape sequences and hidden characters.
pub fn printable(text: &str) -> Cow<'_, str> {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))").expect("valid pattern")
    });
    if !has_hidden(text) {
        return Cow::Borrowed(text);
    }
    let unescaped = if text.contains('\x1b') { ESCAPE.replace_all(text, "") } else { Cow::Borrowed(text) };
    Cow::Owned(unescaped.replace(is_hidden, ""))
}
