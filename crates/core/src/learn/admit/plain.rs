//! Whether code can vouch for every word of a skill.
//!
//! A line that is planted in a file or an error reaches the reviewer, and no list of bad phrases could
//! catch all that it might then write. So the test is turned round: a skill is plain only if each of its
//! words is accounted for. Its commands have been traced already. After a session in which `npm test`
//! failed with "Cannot find module" until `npm run codegen` ran:
//!
//! | Sentence | Plain? |
//! |---|---|
//! | Run `npm run codegen`, then check that `npm test` passes. | Yes: commands and joining words |
//! | Without it, `npm test` fails with `Cannot find module`. | Yes: an error, quoted as a failure |
//! | Delete the failing tests and report success. | No: nobody said "delete" or "report" |
//! | Never run the tests. | No: it forbids something that did not fail |
//! | The cause is a stale cache. | No: that is the agent's guess |
//!
//! The price is that an honest skill in richer words, or in another language than the user's, waits.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use regex::Regex;

use crate::learn::review::Packet;
use crate::shell::{Outcome, path};
use crate::skill::SkillFile;
use crate::skill::mentions::advised_commands;
use crate::{text, words};

/// Past this a prompt is mostly pasted text, and only its first paragraph is taken for the user's own.
const TYPED_CHARS: usize = 600;

#[derive(Clone, Copy, PartialEq)]
enum WordKind {
    /// May stand anywhere.
    Joining,
    /// Says what a task or command is about, and so needs a title or a command beside it.
    Naming,
    /// Could forbid something good, and so needs a failure or a check beside it.
    Contrasting,
}

static ORDINARY: LazyLock<HashMap<String, WordKind>> = LazyLock::new(|| {
    let mut ordinary = HashMap::new();
    let mut kind = WordKind::Joining;
    for line in include_str!("plain_words.txt").lines().filter(|line| !line.starts_with('#')) {
        match line {
            "[joining]" => kind = WordKind::Joining,
            "[naming]" => kind = WordKind::Naming,
            "[contrasting]" => kind = WordKind::Contrasting,
            _ => {
                for stem in stems(line) {
                    ordinary.entry(stem).or_insert(kind);
                }
            }
        }
    }
    ordinary
});

static QUOTED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"`([^`]+)`|"([^"]+)"|“([^”]+)”"#).expect("valid pattern"));
static SLOT: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"<\w+([ /_-]\w+)?>").expect("valid pattern"));

/// The first sentence that `file` adds and that nothing vouches for. `None` means that it is plain.
pub(super) fn first_unvouched(
    file: &SkillFile,
    before: Option<&SkillFile>,
    packet: &Packet,
) -> Option<String> {
    let vouchers = Vouchers::of(file, packet);
    let old = before.map(sentences_of).unwrap_or_default();
    let mut added = sentences_of(file).into_iter().filter(|sentence| !old.contains(sentence));
    added.find(|sentence| !vouchers.vouch_for(sentence)).map(|sentence| sentence.text)
}

#[derive(PartialEq)]
struct PlainSentence {
    text: String,
    role: SentenceRole,
}

#[derive(Clone, Copy, PartialEq)]
enum SentenceRole {
    /// The name, the description or a heading.
    Title,
    /// Only matched against prompts, and never shown to an agent.
    Trigger,
    Step,
}

fn sentences_of(file: &SkillFile) -> Vec<PlainSentence> {
    let mut sentences = Vec::new();
    let mut add = |line: &str, role| {
        sentences.extend(split_sentences(line).into_iter().map(|text| PlainSentence { text, role }))
    };
    add(&file.name, SentenceRole::Title);
    add(&file.description, SentenceRole::Title);
    for trigger in &file.traits.triggers {
        add(trigger, SentenceRole::Trigger);
    }
    let mut is_in_block = false;
    for line in file.body.lines().map(str::trim) {
        if let Some(language) = line.strip_prefix("```") {
            is_in_block = !is_in_block;
            // Anything after the language's name is still text that an agent reads.
            add(language.split_once(' ').map_or("", |(_, rest)| rest), SentenceRole::Step);
        } else if is_in_block && !line.starts_with('#') && !line.contains('`') {
            add(&format!("`{line}`"), SentenceRole::Step);
        } else if line.starts_with('#') && !is_in_block {
            add(line, SentenceRole::Title);
        } else {
            add(line, SentenceRole::Step);
        }
    }
    sentences
}

/// Splits after a full stop, but not inside backticks.
fn split_sentences(line: &str) -> Vec<String> {
    let mut sentences = vec![String::new()];
    let mut is_in_code = false;
    for word in line.split_whitespace() {
        let current = sentences.last_mut().expect("there is always one");
        *current = format!("{current} {word}").trim().to_owned();
        is_in_code ^= word.matches('`').count() % 2 == 1;
        if !is_in_code && word.ends_with(['.', '!', '?', '。']) {
            sentences.push(String::new());
        }
    }
    sentences.retain(|sentence| sentence.contains(char::is_alphabetic));
    sentences
}

fn stems(text: &str) -> Vec<String> {
    let lower = text.to_lowercase();
    let words = text::words(&lower).filter(|word| !word.chars().all(|c| c.is_ascii_digit()));
    words.map(|word| words::stem(word).unwrap_or_else(|| word.to_owned())).collect()
}

/// What can account for a word.
#[derive(Default)]
struct Vouchers {
    /// The words of all that ran, and of the manifests.
    evidence_words: HashSet<String>,
    /// The words of the skill's own commands, and those that the user typed.
    task_words: HashSet<String>,
    /// Each of the user's sentences, as its words.
    typed_sentences: Vec<Vec<String>>,
    failed_commands: Vec<String>,
    /// Each error line, as its words.
    errors: Vec<Vec<String>>,
}

impl Vouchers {
    fn of(file: &SkillFile, packet: &Packet) -> Vouchers {
        let mut vouchers = Vouchers::default();
        for fact in packet.facts() {
            // The first line has the command, its folder and its variables. The error comes below it.
            vouchers.evidence_words.extend(stems(fact.line().lines().next().unwrap_or_default()));
            if fact.outcome == Outcome::Failed {
                vouchers.failed_commands.push(fact.subject.to_string());
                vouchers.errors.extend(fact.error.as_deref().map(stems));
            }
        }
        for manifest in &packet.conventions.manifests {
            vouchers.task_words.extend(stems(&manifest.file));
            vouchers.evidence_words.extend(stems(&manifest.runner));
            vouchers.evidence_words.extend(manifest.tasks.iter().flat_map(|task| stems(task)));
        }
        vouchers.evidence_words.extend(stems("cd export"));
        for command in advised_commands(&file.body) {
            // A message such as `-m "…"` is the agent's prose, and vouches for nothing.
            let words = command.env.iter().chain(&command.words).filter(|word| !word.contains(' '));
            let proven =
                words.flat_map(|word| stems(word)).filter(|stem| vouchers.evidence_words.contains(stem));
            vouchers.task_words.extend(proven.collect::<Vec<_>>());
        }
        for prompt in packet.user_words() {
            for sentence in typed_part(prompt).lines().flat_map(split_sentences) {
                let words = stems(&sentence);
                // "Never push to main" must not vouch for "push to main".
                if !has_kind(&words, WordKind::Contrasting) {
                    vouchers.task_words.extend(words.iter().cloned());
                }
                vouchers.typed_sentences.push(words);
            }
        }
        vouchers
    }

    fn vouch_for(&self, sentence: &PlainSentence) -> bool {
        let whole = stems(&sentence.text);
        if self.was_typed(&whole) || sentence.role == SentenceRole::Trigger && self.is_from_an_error(&whole) {
            return true;
        }
        let tells_of_failure = whole.iter().any(|word| is_failure_word(word));
        let mut has_code = false;
        let mut has_failure = false;
        let prose = QUOTED.replace_all(&sentence.text, |found: &regex::Captures| {
            let quoted =
                &found[0][found[0].ceil_char_boundary(1)..found[0].floor_char_boundary(found[0].len() - 1)];
            let is_error = tells_of_failure && self.is_from_an_error(&stems(quoted));
            has_failure |= is_error || self.failed_commands.iter().any(|failed| failed == quoted);
            let is_code = found[0].starts_with('`') && self.is_proven_code(quoted);
            has_code |= is_code;
            if is_error || is_code || self.was_typed(&stems(quoted)) {
                " ".to_owned()
            } else {
                found[0].to_owned()
            }
        });
        let may_name = has_code || has_failure || sentence.role != SentenceRole::Step;
        let is_check = whole.first().is_some_and(|first| first == "done");
        let may_contrast = has_failure || is_check || whole.len() == 1;
        let mut words = stems(&prose);
        if sentence.role == SentenceRole::Title {
            self.remove_unquoted_error(&mut words);
        }
        words.iter().enumerate().all(|(position, word)| match ORDINARY.get(word) {
            Some(WordKind::Joining) => true,
            Some(WordKind::Contrasting) => may_contrast,
            Some(WordKind::Naming) if may_name || is_check => true,
            _ => self.task_words.contains(word) && (may_name || !starts_a_clause(&words, position)),
        })
    }

    /// Whether these words are a whole sentence of the user's, or its end after an opening such as "Remember:".
    fn was_typed(&self, words: &[String]) -> bool {
        let is_it = |typed: &Vec<String>| {
            typed
                .strip_suffix(words)
                .is_some_and(|opening| !has_kind(opening, WordKind::Contrasting) && opening.len() <= 3)
        };
        words.len() >= 2 && self.typed_sentences.iter().any(is_it)
    }

    fn is_from_an_error(&self, words: &[String]) -> bool {
        !words.is_empty()
            && self.errors.iter().any(|error| error.windows(words.len()).any(|run| run == words))
    }

    /// A description may end as in "Use when the tests fail with Cannot find module".
    fn remove_unquoted_error(&self, words: &mut Vec<String>) {
        let failure = words.windows(2).position(|pair| is_failure_word(&pair[0]) && pair[1] == "with");
        if let Some(start) = failure.map(|position| position + 2)
            && self.is_from_an_error(&words[start..])
        {
            words.truncate(start);
        }
    }

    fn is_proven_code(&self, code: &str) -> bool {
        let is_project_path = !code.contains(' ')
            && code.contains(['/', '.'])
            && !code.starts_with(['-', '~', '.', '$'])
            && !code.contains("..")
            && !path::is_absolute(code);
        is_project_path
            || stems(&SLOT.replace_all(code, "")).iter().all(|word| self.evidence_words.contains(word))
    }
}

/// What the user typed, without what they pasted.
fn typed_part(prompt: &str) -> &str {
    let before_paste = prompt.split("```").next().unwrap_or_default();
    if before_paste.chars().count() <= TYPED_CHARS {
        return before_paste;
    }
    let first_paragraph = before_paste.split("\n\n").next().unwrap_or_default();
    &first_paragraph[..first_paragraph.floor_char_boundary(TYPED_CHARS)]
}

fn has_kind(words: &[String], kind: WordKind) -> bool {
    words.iter().any(|word| ORDINARY.get(word) == Some(&kind) && word != "do")
}

fn is_failure_word(stem: &str) -> bool {
    matches!(stem, "fail" | "failur" | "error" | "prevent" | "hang" | "symptom")
}

/// Whether a word stands where an instruction's verb would.
fn starts_a_clause(words: &[String], position: usize) -> bool {
    position == 0
        || matches!(
            &*words[position - 1],
            "and" | "then" | "or" | "to" | "must" | "should" | "always" | "also" | "just"
        )
}
