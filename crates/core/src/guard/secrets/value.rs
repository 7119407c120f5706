//! Decides whether a value is a secret, given the place in which it stands.

use super::random;
use crate::text::{among, looks_random};

/// The symbols that people put in passwords, and seldom in names.
const SYMBOLS: [char; 8] = ['!', '@', '#', '$', '%', '^', '&', '*'];

/// How much the place alone says that a value is secret.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Suspicion {
    /// Only a secret stands here.
    Certain,
    /// Any value counts, short of a placeholder: `DB_PASSWORD=sunshine`.
    Password,
    /// Code and prose stand here too, so the value must not read as a name or a word: `token: hunter2`.
    Likely,
    /// Mostly other things stand here, so the value must look generated or be a strong password.
    Possible,
}

impl Suspicion {
    pub fn holds_secret(self, value: &str) -> bool {
        let looks_the_part = match self {
            Suspicion::Certain => return true,
            Suspicion::Password => value.len() >= 4,
            Suspicion::Likely => {
                value.len() >= 6 && !is_code(value) && (has_random_part(value) || mixes_kinds(value))
            }
            Suspicion::Possible => {
                value.len() >= 8 && !is_code(value) && (is_generated(value) || is_strong(value))
            }
        };
        looks_the_part && !is_placeholder(value)
    }
}

fn has_random_part(value: &str) -> bool {
    value.split(|c: char| !c.is_ascii_alphanumeric() && c != '-').any(looks_random)
}

/// Random, and too long to be a short hash or a date.
fn is_generated(value: &str) -> bool {
    let is_hex = |text: &str| text.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
    if is_hex(value) {
        return value.len() >= 16 && looks_random(value);
    }
    let mut parts = value.split(|c: char| !c.is_ascii_alphanumeric());
    parts.any(|part| looks_random(part) && (part.len() >= 20 || !is_hex(part) && random::has_no_words(part)))
}

/// Letters with digits or symbols, as in a password that a person made up.
fn mixes_kinds(value: &str) -> bool {
    let value = value.trim_end_matches('.');
    let is_identifier = value.split(['_', '-', '.', '/', ':']).count() > 2
        || value.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_');
    !value.contains(' ')
        && !is_identifier
        && value.chars().filter(|c| c.is_alphabetic()).count() >= 4
        && value.contains(|c: char| c.is_ascii_digit() || "!@#%^".contains(c))
}

/// What a form that asks for a strong password gets: `Marmot42blue`, `marmot!42` or `sommer2031`.
fn is_strong(value: &str) -> bool {
    let count = |is_kind: fn(&char) -> bool| value.chars().filter(is_kind).count();
    let has_symbol = value.trim_end_matches('*').contains(SYMBOLS) && !value.contains('@');
    let digits = count(char::is_ascii_digit);
    let is_one_word = value.chars().all(|c| c.is_alphanumeric() || SYMBOLS.contains(&c));
    let is_hex = value.chars().all(|c| c.is_ascii_hexdigit() || c == '#' || c == 'x');
    let has_capital = value.contains(char::is_uppercase);
    is_one_word
        && !is_hex
        && count(|c| c.is_lowercase()) >= 3
        && (digits >= 4 || (digits >= 2 && has_capital) || (digits >= 1 && has_symbol))
}

fn is_code(value: &str) -> bool {
    value.contains(['(', '[', '<', '{', '\\']) || value.contains("://") || value.starts_with(['/', '.', '~'])
}

fn is_placeholder(value: &str) -> bool {
    const STAND_INS: &str = "your my example sample dummy fake test testing dev demo changeme change placeholder \
        redacted secret secrets password passwd pass pwd token key api access auth value here user username admin root \
        postgres guest none null true false string env local new old the real actual secure strong super db app xxx \
        mypassword mysecret mysecretpassword mytoken supersecret yourpassword abc foo bar baz 123 1234 12345 123456 456";
    const MARKS: [&str; 10] =
        ["...", "xxxx", "_xxx", "-xxx", "****", "your_", "your-", "_here", "-here", "[redacted"];
    let lower = value.to_lowercase();
    let mut words = lower.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    is_reference(value)
        || MARKS.iter().any(|mark| lower.contains(mark))
        || words.all(|word| among(word, STAND_INS))
}

/// Whether it says where the value comes from, as `$TOKEN` and `<your key>` do.
fn is_reference(value: &str) -> bool {
    // A password's hash starts with `$2` or the like.
    let is_variable = value
        .strip_prefix('$')
        .is_some_and(|rest| !rest.starts_with(|c: char| c.is_ascii_digit()) || rest.len() == 1);
    is_variable
        || value.starts_with(['<', '{', '[', '%', '(', '`', '*', '-', '…'])
        || value.contains("${")
        || value.contains("$(")
}
