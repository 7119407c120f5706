//! Finds secrets, in five ways that each have a file:
//!
//! | File | Knows a secret by | Example |
//! |---|---|---|
//! | `prefixes` | How it starts | `ghp_…` |
//! | `named` | A word beside it, in many languages | `DB_PW=…`, `密码：…`, "the password is …" |
//! | `patterns` | Its place in a command or a format | `mysql -p…`, `://user:…@`, a private key |
//! | `tables` | The heading of its column | A Markdown table of logins |
//! | `random` | Its looks alone | 32 random letters and digits |
//!
//! The surer a place is, the less the value has to look like a secret: `value` weighs the two. Each way
//! takes linear time, and the first three share one search for their fixed strings: `clues`.

mod assignment;
mod clues;
mod named;
mod patterns;
mod prefixes;
mod random;
mod tables;
mod value;

use std::borrow::Cow;
use std::ops::Range;

pub use crate::text::REDACTED;
use clues::SecretClues;

const SHORTEST_BARE_KEY: usize = 32;

/// `text` with each secret replaced by [`REDACTED`].
pub fn redact(text: &str) -> Cow<'_, str> {
    let mut secrets = find_by_context(text);
    secrets.extend(random::find(text));
    replace(text, &secrets)
}

/// Like [`redact`], but leaves the words of which nothing is known but their looks.
pub(super) fn redact_by_context(text: &str) -> Cow<'_, str> {
    replace(text, &find_by_context(text))
}

/// The `secrets` are slices of `text`, in no order. They may overlap.
fn replace<'a>(text: &'a str, secrets: &[&str]) -> Cow<'a, str> {
    let mut spans: Vec<Range<usize>> = secrets.iter().map(|secret| span_of(secret, text)).collect();
    if spans.is_empty() {
        return Cow::Borrowed(text);
    }
    spans.sort_by_key(|span| span.start);
    let mut redacted = String::with_capacity(text.len());
    let mut copied = 0;
    for span in spans {
        if span.start >= copied {
            redacted.push_str(&text[copied..span.start]);
            redacted.push_str(REDACTED);
        }
        copied = copied.max(span.end);
    }
    Cow::Owned(redacted + &text[copied..])
}

/// Whether `text` should be refused for holding a secret. This asks for more than [`redact`] does: a
/// short random word with nothing beside it is more often a public id.
pub fn has_secret(text: &str) -> bool {
    !find_by_context(text).is_empty() || random::find(text).iter().any(|word| word.len() >= SHORTEST_BARE_KEY)
}

fn find_by_context(text: &str) -> Vec<&str> {
    let clues = SecretClues::of(text);
    let mut secrets = prefixes::find(text, clues.prefixes);
    secrets.extend(named::find(text, clues.words));
    secrets.extend(patterns::find(text, &clues.keywords));
    secrets.extend(tables::find(text));
    secrets
}

/// Where `part`, which was sliced from `text`, lies in it.
fn span_of(part: &str, text: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    start..start + part.len()
}
