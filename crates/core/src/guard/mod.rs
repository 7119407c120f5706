//! Stands between untrusted text and everything that keeps or shows it.
//!
//! Transcript text reaches the store, a log or a model only as a [`Clean`], and only this module
//! can make one.

mod risky;
mod secrets;
mod token_formats;
mod unsafe_text;
mod visible;

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

pub use crate::text::looks_random;
pub use risky::{is_sensitive_path, risk};
pub use secrets::{REDACTED, has_secret, redact};
pub use unsafe_text::objection;
pub use visible::{is_hidden, printable};

const ERROR_LINE_CHARS: usize = 200;

/// Text with no secrets, home folders, escape codes or hidden characters.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Clean(String);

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

pub fn clean(text: &str) -> Clean {
    // An escape sequence that is cut short would take the first letter of a token with it.
    let text = &if text.contains('\u{1b}') { redact(text) } else { text.into() };
    // Hidden characters go next: one inside a token would hide it from redaction.
    Clean(mask_home(&redact(&printable(text))).into_owned())
}

/// One short line of tool output. Output can hold secrets of no known shape, so whatever looks
/// random is masked as well.
pub fn error_line(line: &str) -> Clean {
    let cleaned = clean(line);
    let one_line = cleaned.split_whitespace().collect::<Vec<_>>().join(" ");
    let is_token_char = |c: char| c.is_ascii_alphanumeric() || matches!(c, '+' | '_' | '-');
    let mut masked = String::new();
    for piece in one_line.split_inclusive(|c| !is_token_char(c)) {
        let token = piece.trim_end_matches(|c| !is_token_char(c));
        masked.push_str(if looks_random(token) { "<id>" } else { token });
        masked.push_str(&piece[token.len()..]);
    }
    Clean(crate::text::shorten(&masked, ERROR_LINE_CHARS))
}

fn mask_home(text: &str) -> Cow<'_, str> {
    static HOME: LazyLock<Regex> = LazyLock::new(|| {
        let home =
            r#"(?:/var/home|/home|/Users|(?:/mnt)?/[a-z]/Users|[A-Za-z]:[\\/]+Users)[\\/]+[^\\/\s"'`:;,)]+"#;
        Regex::new(&format!(r"(^|[^A-Za-z0-9_.~/-]|file://)(?:{home}|/root(?-u:\b))")).expect("valid pattern")
    });
    if ["/home/", "Users", "/root"].iter().any(|hint| text.contains(hint)) {
        HOME.replace_all(text, "$1~")
    } else {
        Cow::Borrowed(text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn home_folders_become_a_tilde() {
        for (text, expected) in [
            ("cat /home/ana/.npmrc", "cat ~/.npmrc"),
            ("X=/Users/zoë/go", "X=~/go"),
            (r"dir C:\Users\ana\app", r"dir ~\app"),
            ("ls /root/.cache", "ls ~/.cache"),
            ("vi src/pages/home/index.ts", "vi src/pages/home/index.ts"),
        ] {
            assert_eq!(&*clean(text), expected);
        }
    }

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
}
