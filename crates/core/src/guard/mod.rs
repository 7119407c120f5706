//! Stands between untrusted text and everything that keeps or shows it.
//!
//! Transcript text reaches the store, a log or a model only as a [`Clean`], and only this module
//! can make one.

mod home;
mod paths;
mod risky;
mod secrets;
mod unsafe_text;
mod visible;

use std::borrow::Cow;
use std::cell::Cell;

use regex::{RegexSet, RegexSetBuilder};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};

use crate::text;
pub use crate::text::looks_random;
pub use home::mask as without_home_folders;
pub use paths::is_sensitive_path;
pub use risky::{PUBLISHES, destroys_data, risk, risky_phrase, risky_script};
pub use secrets::{REDACTED, has_secret, redact};
pub use unsafe_text::objection;
pub use visible::{has_hidden, is_hidden, printable};

const ERROR_LINE_CHARS: usize = 200;
/// The most that a set of patterns keeps of the automaton that it builds as it searches. With the usual
/// limit, a large import builds it over and over.
const AUTOMATON_BYTES: usize = 16 << 20;

/// Text with no secrets, home folders, escape codes or hidden characters. Deserialising one cleans it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[serde(transparent)]
pub struct Clean(Box<str>);

impl Clean {
    /// At most `limit` characters of it. A cut can make a secret of what was none, so it is masked again.
    pub fn shortened(self, limit: usize) -> Clean {
        if self.chars().nth(limit).is_none() { self } else { clean(&text::shorten(&self, limit)) }
    }
}

impl std::ops::Deref for Clean {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl std::fmt::Display for Clean {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(formatter)
    }
}

thread_local! {
    /// Set by [`from_stored_json`]. Serde has no way to pass an argument down through derived types.
    static IS_READING_STORE: Cell<bool> = const { Cell::new(false) };
}

impl<'de> Deserialize<'de> for Clean {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Clean, D::Error> {
        let text = String::deserialize(deserializer)?;
        Ok(if IS_READING_STORE.get() { Clean(text.into()) } else { clean(&text) })
    }
}

/// Parses JSON that this crate wrote itself, and takes each [`Clean`] in it as it is. Cleaning all
/// evidence again at each load would be slow, and so would compiling the patterns in a hook.
pub(crate) fn from_stored_json<T: DeserializeOwned>(json: &str) -> serde_json::Result<T> {
    /// Puts the flag back even after a panic, which hooks and the server survive.
    struct Restore(bool);

    impl Drop for Restore {
        fn drop(&mut self) {
            IS_READING_STORE.set(self.0);
        }
    }

    let _restore = Restore(IS_READING_STORE.replace(true));
    serde_json::from_str(json)
}

pub fn clean(text: &str) -> Clean {
    Clean(masked_with(redact, text).into())
}

fn masked_with(redact: fn(&str) -> Cow<'_, str>, text: &str) -> String {
    if !has_hidden(text) {
        return home::mask(&redact(text)).into_owned();
    }
    // An escape sequence that is cut short would take the first letter of a token with it.
    let text = if text.contains('\u{1b}') { redact(text) } else { Cow::Borrowed(text) };
    // Hidden characters go next: one inside a token would hide it from redaction.
    let visible = printable(&text);
    home::mask(&redact(&visible)).into_owned()
}

/// One short line of tool output. Whatever looks random becomes `<id>`, short hashes too, so that
/// one error reads the same from run to run.
pub fn error_line(line: &str) -> Clean {
    let cleaned = masked_with(secrets::redact_by_context, line);
    let one_line = text::one_line(&cleaned);
    let is_token_char = |c: char| c.is_ascii_alphanumeric() || matches!(c, '+' | '_' | '-');
    let mut masked = String::new();
    for piece in one_line.split_inclusive(|c| !is_token_char(c)) {
        let token = piece.trim_end_matches(|c| !is_token_char(c));
        masked.push_str(if looks_random(token) { "<id>" } else { token });
        masked.push_str(&piece[token.len()..]);
    }
    Clean(text::shorten(&redact(&masked), ERROR_LINE_CHARS).into())
}

/// The patterns of a table in which each has its reason beside it.
fn pattern_set(table: &[(&str, &str)]) -> RegexSet {
    let patterns = table.iter().map(|(pattern, _)| with_ascii_boundaries(pattern));
    RegexSetBuilder::new(patterns).dfa_size_limit(AUTOMATON_BYTES).build().expect("valid patterns")
}

/// The number of the first pattern that matches.
fn first_match(set: &RegexSet, text: &str) -> Option<usize> {
    // Nearly always none does, and that is quicker to find out than which.
    if set.is_match(text) { set.matches(text).into_iter().next() } else { None }
}

/// A word boundary that knows Unicode would put the regex library on its slow path.
fn with_ascii_boundaries(pattern: &str) -> String {
    pattern.replace(r"\b", r"(?-u:\b)")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_line_loses_ids_and_keeps_words() {
        let line =
            "\x1b[31mopen\x1b[0m  /tmp/69bff24d88b2-a: TestClientSyncEndToEnd x86_64 Zk3vQ9xLp2Wm TS2345";
        assert_eq!(&*error_line(line), "open /tmp/<id>: TestClientSyncEndToEnd x86_64 <id> TS2345");
    }

    #[test]
    fn a_hidden_character_does_not_hide_a_token() {
        assert_eq!(&*clean("gh\u{200b}p_Zk3vQ9xLp2WmT7rYb4NcH8dJf5GsA1eUo6Ki"), REDACTED);
    }

    #[test]
    fn only_the_store_deserialises_without_cleaning() {
        let json = r#"["DB_PW=sunshine"]"#;
        assert_eq!(&*from_stored_json::<Vec<Clean>>(json).unwrap()[0], "DB_PW=sunshine");
        assert!(from_stored_json::<Vec<Clean>>("[1]").is_err());
        assert_eq!(&*serde_json::from_str::<Vec<Clean>>(json).unwrap()[0], "DB_PW=[REDACTED]");
    }
}
