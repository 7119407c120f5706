//! Secrets with no name and no known shape: words that look random.
//!
//! A name is made of words, however it is spelt, so most of its neighbouring letters are pairs that
//! words have. In `TestClientSyncV2` two pairs in three are; in `q7Lm2Xv9Rb4Tz1` none is. Counting
//! changes of case instead would take names such as `ToUtf8OrNull` for random.
//!
//! Some random words are no secrets, and commands need them: a file's name, a commit, a UUID, and what is
//! labelled as an id or a checksum.

use std::ops::Range;

use super::span_of;
use crate::text::among;

/// For each letter from `a` to `z`, those that often follow it in English words.
const FOLLOWERS: [&str; 26] = [
    "bcdgilmnprstuvy",
    "aeilou",
    "aehiklortu",
    "aeiosu",
    "acdefglmnprstvwx",
    "aefio",
    "aehinru",
    "aeio",
    "abcdefglmnoprstvz",
    "",
    "eis",
    "adeilostuy",
    "aeimop",
    "acdefgiostuv",
    "acdglmnoprstuvw",
    "aeiloprstu",
    "u",
    "acdegikmnorstuy",
    "acehiopstu",
    "acehiorstuy",
    "abceilmnprst",
    "aei",
    "aeio",
    "p",
    "",
    "e",
];
/// A word this long is random if it has small letters, capitals and digits, and hardly any pairs.
const SHORTEST: usize = 12;
/// From this length on, two of those kinds will do.
const LONG: usize = 20;
/// Of anything shorter the pairs say too little.
const SHORTEST_PIECE: usize = 8;
/// What the two kinds of Base64 have beside letters and digits.
const SEPARATORS: [char; 4] = ['+', '/', '_', '-'];
const COMMIT_LENGTH: usize = 40;
/// Words that say of a random word after them that it is public.
const PUBLIC_LABELS: &str = "id ids uuid guid sha hash digest checksum md commit rev revision ref integrity etag \
    fingerprint";

pub(super) fn find(text: &str) -> Vec<&str> {
    let mut secrets = Vec::new();
    for token in candidates(text) {
        if is_github_id(token) {
            continue;
        }
        if is_encoded_key(token) {
            secrets.push(token);
        } else {
            secrets.extend(token.split(SEPARATORS).filter(|word| is_random(word)));
        }
    }
    secrets.extend(exclaimed_words(text));
    secrets.retain(|secret| {
        let span = span_of(secret, text);
        // The search is kept short, so that one endless line takes linear time.
        let before = &text[text.floor_char_boundary(span.start.saturating_sub(200))..span.start];
        !is_in_file_path(before, &text[span.end..]) && !is_labelled_public(before)
    });
    secrets
}

/// The runs of letters, digits and [`SEPARATORS`] in which some piece is long enough to judge.
fn candidates(text: &str) -> Vec<&str> {
    let bytes = text.as_bytes();
    let is_in_token = |byte: &&u8| byte.is_ascii_alphanumeric() || SEPARATORS.contains(&char::from(**byte));
    let mut tokens = Vec::new();
    let mut position = 0;
    while let Some(piece) = next_long_piece(bytes, position) {
        position = piece.end;
        if piece.len() >= LONG || !bytes[piece.clone()].iter().all(u8::is_ascii_lowercase) {
            let start = piece.start - bytes[..piece.start].iter().rev().take_while(is_in_token).count();
            position += bytes[position..].iter().take_while(is_in_token).count();
            tokens.push(&text[start..position]);
        }
    }
    tokens
}

/// The next run of at least [`SHORTEST_PIECE`] letters and digits. All text passes through here, so it looks
/// first at where such a run would end: if that is no letter, none of the bytes before it need be read.
fn next_long_piece(bytes: &[u8], mut start: usize) -> Option<Range<usize>> {
    loop {
        let shortest = bytes.get(start..start + SHORTEST_PIECE)?;
        match shortest.iter().rposition(|byte| !byte.is_ascii_alphanumeric()) {
            Some(gap) => start += gap + 1,
            None => break,
        }
    }
    Some(start..start + bytes[start..].iter().take_while(|byte| byte.is_ascii_alphanumeric()).count())
}

/// Words such as `Winter2031!`. Of the symbols that people add to a password, only this one is rare
/// inside the words of code and commands.
fn exclaimed_words(text: &str) -> Vec<&str> {
    let mut passwords = Vec::new();
    let mut scanned = 0;
    for mark in memchr::memchr_iter(b'!', text.as_bytes()) {
        if mark < scanned {
            continue;
        }
        let start = text[..mark].trim_end_matches(|c: char| c.is_ascii_alphanumeric()).len();
        scanned = text.len()
            - text[mark..].trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '!').len();
        let word = &text[start..scanned];
        let digits = word.bytes().filter(u8::is_ascii_digit).count();
        if start < mark && word.len() >= 9 && digits >= 2 && kinds_in(word) == 3 {
            passwords.push(word);
        }
    }
    passwords
}

fn is_random(word: &str) -> bool {
    if word.len() < SHORTEST {
        return false;
    }
    let digits = word.strip_prefix("0x").unwrap_or(word);
    if digits.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        let letters = digits.bytes().filter(u8::is_ascii_alphabetic).count();
        return digits.len() >= 24
            && digits.len() != COMMIT_LENGTH
            && (2..digits.len() - 2).contains(&letters);
    }
    // Capitals alone spell a protein or a gene.
    let is_long_and_small = word.len() >= 32 && word.bytes().all(|byte| byte.is_ascii_lowercase());
    let needed_kinds = if word.len() >= LONG { 2 } else { 3 };
    (kinds_in(word) >= needed_kinds || is_long_and_small) && has_no_words(word)
}

/// Base64, whose few separators cut a key into pieces that are too short to judge.
fn is_encoded_key(token: &str) -> bool {
    if token.len() < LONG {
        return false;
    }
    let pieces = || token.split(SEPARATORS);
    let is_word = |piece: &str| piece.len() >= 4 && piece.bytes().all(|byte| byte.is_ascii_lowercase());
    let is_mixed = |piece: &str| piece.contains(char::is_uppercase) && piece.contains(char::is_lowercase);
    !pieces().any(is_word)
        && (2..=token.len() / 6 + 1).contains(&pieces().count())
        && pieces().any(|piece| is_mixed(piece) && has_no_words(piece))
        && has_no_words(token)
}

/// Such as `PR_kwDO…`. Commands for GitHub's API are full of them, and often with no label.
fn is_github_id(token: &str) -> bool {
    token.split_once('_').is_some_and(|(kind, rest)| {
        kind.bytes().all(|byte| byte.is_ascii_uppercase())
            && (rest.starts_with("kw") || rest.starts_with("lA"))
    })
}

/// How many of small letters, capitals and digits it has.
fn kinds_in(word: &str) -> usize {
    let kinds = [u8::is_ascii_lowercase, u8::is_ascii_uppercase, u8::is_ascii_digit];
    kinds.iter().filter(|is_kind| word.as_bytes().iter().any(is_kind)).count()
}

/// Whether too few of its neighbouring characters go together for it to be made of words and numbers.
pub(super) fn has_no_words(word: &str) -> bool {
    let pairs = word.len().saturating_sub(1);
    let usual = word.as_bytes().windows(2).filter(|pair| go_together(pair[0], pair[1])).count();
    let most_percent = if word.len() >= LONG { 45 } else { 34 };
    word.len() >= SHORTEST_PIECE && usual * 100 <= pairs * most_percent
}

fn go_together(first: u8, second: u8) -> bool {
    // Stand-ins such as `xxxx` and `abcdef`, and numbers.
    if second == first || second == first + 1 || (first.is_ascii_digit() && second.is_ascii_digit()) {
        return true;
    }
    let starts_new_word = first.is_ascii_lowercase() && second.is_ascii_uppercase();
    first.is_ascii_alphabetic()
        && !starts_new_word
        && FOLLOWERS[usize::from(first.to_ascii_lowercase() - b'a')]
            .as_bytes()
            .contains(&second.to_ascii_lowercase())
}

/// An address is no file path: a link with a random part often lets anyone in.
fn is_in_file_path(before: &str, after: &str) -> bool {
    let is_outside = |c: char| !c.is_alphanumeric() && !"/\\._-~+@:".contains(c);
    let start = before.rsplit(is_outside).next().unwrap_or_default();
    let first = start.split('/').next().unwrap_or_default();
    let has_scheme = start.contains("://") && !start.starts_with("file:");
    let has_port = first.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
    if has_scheme || has_port {
        return false;
    }
    let start = start.rsplit([':', '@']).next().unwrap_or_default();
    let follows_folder =
        start.contains('/') || start.trim_end_matches('\\').contains('\\') && start.ends_with('\\');
    let extension =
        after.strip_prefix('.').map(|rest| rest.bytes().take(6).take_while(u8::is_ascii_lowercase).count());
    follows_folder || after.starts_with('/') || matches!(extension, Some(1..=5))
}

/// Whether the word before it is one such as `--id`, `threadId:` or `sha256:`.
fn is_labelled_public(before: &str) -> bool {
    // A label on the line above counts only if a colon leads on from it.
    let is_led_on = before.trim_end_matches([' ', '\n', '`']).ends_with(':');
    let line = if is_led_on { before } else { before.rsplit('\n').next().unwrap_or_default() };
    // In `id=order_…` the label stands before the prefix.
    let without_prefix = line.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
    [line, without_prefix].iter().any(|text| {
        let text = text.trim_end_matches(|c: char| !c.is_alphabetic());
        let word = text.rsplit(|c: char| !c.is_alphabetic()).next().unwrap_or_default();
        let last_hump = word.rfind(|c: char| c.is_ascii_uppercase()).map_or(word, |start| &word[start..]);
        [word, last_hump].iter().any(|label| among(&label.to_ascii_lowercase(), PUBLIC_LABELS))
    })
}
