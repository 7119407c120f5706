//! The words of a command line, each with the slot that would stand for it.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::cues::CUES;
use super::graphql;
use super::spelling::Spelling;
use crate::guard::REDACTED;
use crate::shell::words::{self, CUT, assigned_name, unquote};
use crate::shell::{self, Purpose, Role};
use crate::text::looks_random;

/// Slots for what is new each time, even if two sessions happen to agree.
const NEVER_SHARED: [&str; 4] = ["<message>", "<version>", "<date>", "<branch>"];

#[derive(Clone)]
pub(super) struct Token {
    pub written: String,
    /// With its numbers and ids as slots, as in `pulls/<number>/comments`.
    pub general: String,
    /// What it is compared by: `general` without its quotes and layout.
    pub key: String,
    /// What stands for it if sessions differ. `None` for a program, a subcommand or a flag.
    pub slot: Option<String>,
    /// It is a variable that was set earlier in the script.
    pub is_export: bool,
}

/// Stands for a program that the project's build had just made.
pub(super) const BUILT_PROGRAM: &str = "<binary>";

/// What stands for the program of some runs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ProgramForm {
    AsWritten,
    /// Each session built it under a name of its own.
    Built,
}

impl Token {
    /// One that never becomes a slot, and is the same as any other with this `key`.
    fn fixed(word: &str, general: String, key: String, is_export: bool) -> Token {
        Token { written: word.to_owned(), general, key, slot: None, is_export }
    }

    /// Whether it may be shown as written when sessions agree on it.
    pub fn can_be_shown(&self) -> bool {
        !is_private(&self.written) && !self.written.contains('$') && !NEVER_SHARED.contains(&&*self.general)
    }
}

/// The words of `kept` never get a slot. Nor does a variable or a flag that it sets to another value.
pub(super) fn of(spelling: &Spelling, kept: &str, program: ProgramForm) -> Vec<Token> {
    let run = &spelling.run;
    let head = spelling.command.head();
    let head = words::split(&head, run.dialect);
    let mut exports: Vec<(&str, bool)> = run.exports.iter().map(|export| (&**export, true)).collect();
    if kept.is_empty() {
        exports.retain(|(export, _)| !is_scripts_own(export, &run.text));
    }
    let words = words::split(&run.text, run.dialect);
    let prefix_length = (exports.len() + words.len()).saturating_sub(spelling.command.words.len());
    let words = without_trimming(words, spelling).into_iter().map(|word| (word, false));
    let mut tokens = Vec::new();
    let mut before = "";
    for (word, is_export) in exports.into_iter().chain(words) {
        let fixed = if program == ProgramForm::Built && tokens.len() == prefix_length {
            Some((BUILT_PROGRAM.to_owned(), BUILT_PROGRAM.to_owned()))
        } else {
            fixed_form(word, before, spelling)
        };
        if let Some((general, key)) = fixed {
            tokens.push(Token::fixed(word, general, key, is_export));
            before = word;
            continue;
        }
        let slot = slot(word, before, spelling);
        // `env` and `timeout` are no part of the head, and no arguments either.
        let is_prefix = tokens.len() < prefix_length && assigned_name(word).is_none();
        let is_probed_address = spelling.is_probe && CUES.local_hosts.iter().any(|host| word.contains(host));
        let is_fixed = is_prefix || is_probed_address || head.contains(&word) || is_bare_flag(word);
        // A formatter is given whichever files have changed, however often that was the same one.
        let is_formatted = spelling.command.purpose == Purpose::Fix && crate::search::is_among(word, "code");
        let (general, slot) = if is_private(word)
            || !is_fixed && is_formatted
            || !is_fixed && NEVER_SHARED.iter().any(|kind| slot.contains(kind))
        {
            (slot.clone(), Some(slot))
        } else if is_bare_flag(word) {
            (word.to_owned(), None)
        } else if is_fixed || is_kept(word, kept) {
            (without_ids(word), None)
        } else {
            (without_numbers(word), Some(slot))
        };
        let mut key =
            general.replace(|character: char| character.is_whitespace() || "'\"".contains(character), "");
        // Each script has its own name for one and the same thing.
        if word.contains('$') && key.starts_with('<') && key.find('>') == Some(key.len() - 1) {
            key = "<variable>".to_owned();
        }
        tokens.push(Token { written: word.to_owned(), general, key, slot, is_export });
        before = word;
    }
    tokens
}

/// How a word is shown and what it is compared by, if it needs no vote of the sessions.
fn fixed_form(word: &str, before: &str, spelling: &Spelling) -> Option<(String, String)> {
    if is_private(word) {
        return None;
    }
    if let Some(operation) = graphql::operation(word) {
        return Some((general_query(word), format!("query={operation}")));
    }
    if let Some(outline) = json_outline(word) {
        return Some((outline.clone(), outline));
    }
    if word.contains(['$', '<']) {
        return None;
    }
    // To some programs such a flag is a switch, and what follows it is one session's file or id.
    let is_operand = || {
        let kind = shell::slot(&unquote(word), "", spelling.command.purpose);
        matches!(kind.as_deref(), Some("<file>" | "<path>")) && !word.contains('{') || looks_random(word)
    };
    if !word.starts_with('-') && CUES.sample_flags.contains(before) && !is_operand() {
        return Some((word.to_owned(), "<sample>".to_owned()));
    }
    let (name, _) = word.split_once('=')?;
    let names_repository = spelling.operation.is_some() && CUES.repository_fields.contains(name);
    if names_repository || CUES.sample_flags.contains(name) {
        return Some((word.to_owned(), format!("{name}=<value>")));
    }
    None
}

/// `words` without a flag such as `--jq`, and its value.
fn without_trimming<'w>(words: Vec<&'w str>, spelling: &Spelling) -> Vec<&'w str> {
    let is_api_call = CUES.api_clients.contains(spelling.command.task());
    let mut kept = Vec::new();
    let mut words = words.into_iter();
    while let Some(word) = words.next() {
        if CUES.trimming_flags.contains(word) || is_api_call && word == "-q" {
            words.next();
        } else {
            kept.push(word);
        }
    }
    kept
}

/// `'{"to":"<to>","text":"<text>"}'` for `'{"to":"ops","text":"hi"}'`. The fields are what a reader cannot guess.
fn json_outline(word: &str) -> Option<String> {
    let object = word.strip_prefix('\'')?.strip_suffix('\'').filter(|text| text.starts_with('{'))?;
    let fields: serde_json::Map<String, serde_json::Value> = serde_json::from_str(object).ok()?;
    let mut parts = Vec::new();
    for (name, value) in &fields {
        if !name.chars().all(|character| character.is_alphanumeric() || "_-".contains(character)) {
            return None;
        }
        let quote = if value.is_string() { "\"" } else { "" };
        parts.push(format!("\"{name}\":{quote}<{name}>{quote}"));
    }
    Some(format!("'{{{}}}'", parts.join(",")))
}

/// Whether `export` only makes a value for `line`, as `msg=$(mktemp)` does. A slot will stand for that value.
fn is_scripts_own(export: &str, line: &str) -> bool {
    let Some(name) = assigned_name(export) else { return false };
    !name.contains(char::is_uppercase)
        && export.contains("$(")
        && words::variables_read(line).any(|read| read == name)
}

/// A GraphQL query with slots for its numbers, and for the ids and sentences in its strings.
fn general_query(word: &str) -> String {
    if !word.ends_with('\'') {
        return without_numbers(word);
    }
    static PART: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(?s)""".*?"""|"(?:\\.|[^"\\])*"?|[^"]+"#).expect("valid pattern"));
    let general = PART.replace_all(word, |part: &Captures| {
        let part = &part[0];
        if !part.starts_with('"') {
            with_number_slots(part)
        } else if part.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\') {
            without_ids(part)
        } else {
            "\"<text>\"".to_owned()
        }
    });
    general.into_owned()
}

/// The size of a page, as in `first: 100`, is as good for the next reader.
fn with_number_slots(query: &str) -> String {
    let mut general = String::new();
    for argument in query.split_inclusive(['(', ',', ')']) {
        let name = argument.trim_start().split(':').next().unwrap_or_default();
        if name == "first" || name == "last" {
            general += argument;
        } else {
            general += &with_slots(argument, |piece| is_number(piece).then_some("<number>"));
        }
    }
    general
}

fn is_number(part: &str) -> bool {
    part.bytes().all(|byte| byte.is_ascii_digit())
}

/// As `--all` and `-count=1` are.
fn is_bare_flag(word: &str) -> bool {
    let value = word.split_once('=').map_or("", |(_, value)| value);
    word.starts_with('-') && !word.contains(' ') && value.len() <= 1
}

fn is_kept(word: &str, kept: &str) -> bool {
    let value = unquote(word);
    let name = value.split_once('=').map(|(name, _)| name);
    kept.split(' ')
        .any(|kept| kept == value || name.is_some() && kept.split_once('=').map(|(name, _)| name) == name)
}

/// Whether the word cannot be shown as it is.
pub(super) fn is_private(word: &str) -> bool {
    word.contains(REDACTED.trim_matches(['[', ']'])) || word.contains(CUT) || word.contains("```")
}

/// The slot for a word, named after its kind or after the flag in front of it.
fn slot(word: &str, before: &str, spelling: &Spelling) -> String {
    let purpose = spelling.command.purpose;
    let flag_name = word.split_once('=').map(|(flag, _)| flag).filter(|flag| flag.starts_with('-'));
    let value = unquote(word);
    if let Some(name) = assigned_name(&value).or(flag_name) {
        let slot = if word.contains(['/', '\\']) && !is_private(word) && !word.contains(' ') {
            "<path>"
        } else if purpose == Purpose::Test && (shell::is_test_filter(name) || name.ends_with("Pattern")) {
            "<pattern>"
        } else {
            "<value>"
        };
        return format!("{name}={slot}");
    }
    let is_gits_flag = spelling.command.program() == "git" || before.starts_with("--");
    if spelling.command.role != Role::Work && is_gits_flag && CUES.branch_flags.contains(before) {
        return "<branch>".to_owned();
    }
    let by_kind = shell::slot(&value, before, purpose).filter(|slot| slot.contains('<'));
    let slot = by_kind.unwrap_or_else(|| "<name>".to_owned());
    match before
        .strip_prefix("--")
        .filter(|flag| flag.len() > 1 && flag.bytes().all(|byte| byte.is_ascii_lowercase()))
    {
        Some(flag) if slot == "<text>" => format!("<{flag}>"),
        _ => slot,
    }
}

/// `text` with a slot for each hash or id in it.
pub(super) fn without_ids(text: &str) -> String {
    with_slots(text, |part| looks_random(part).then_some("<id>"))
}

/// `word` with slots for its numbers and ids, and for the variables of the script that it came from.
fn without_numbers(word: &str) -> String {
    if word.split('/').any(|part| part.parse::<std::net::Ipv4Addr>().is_ok()) {
        return word.to_owned();
    }
    let mut general = word.to_owned();
    let is_expanded = !word.contains('\'');
    let is_set_in_any_shell = |name: &str| {
        CUES.everyones_variables.contains(name)
            || CUES.installation_endings.iter().any(|ending| name.ends_with(ending))
    };
    for name in words::variables_read(word).filter(|name| is_expanded && !is_set_in_any_shell(name)) {
        let slot = format!("<{}>", name.to_lowercase());
        general = general.replace(&format!("${{{name}}}"), &slot).replace(&format!("${name}"), &slot);
    }
    with_slots(&general, |part| {
        if is_number(part) { Some("<number>") } else { looks_random(part).then_some("<id>") }
    })
}

fn with_slots(text: &str, slot_of: impl Fn(&str) -> Option<&'static str>) -> String {
    let is_boundary = |character: char| !character.is_alphanumeric() && character != '_' && character != '-';
    let mut result = String::new();
    for piece in text.split_inclusive(is_boundary) {
        let part = piece.trim_end_matches(is_boundary);
        result += slot_of(part).filter(|_| !part.is_empty()).unwrap_or(part);
        result += &piece[part.len()..];
    }
    result
}
