//! The user's messages as sentences, each with its terms and its tone.

use std::collections::HashSet;

use super::count::Happening;
use super::cues::CUES;
use super::history::{History, Moment};
use super::rule_score;
use crate::words::{each_word, stem};

/// A longer sentence is pasted text, or a description of one piece of work.
const MOST_WORDS: usize = 70;
/// In a message of more lines, one that gives no order and has no full stop was copied from a log or a page.
const MOST_TYPED_LINES: usize = 5;

pub(super) struct Sentence {
    pub moment: Moment,
    pub text: String,
    /// The next sentence, if it goes on about the same thing.
    pub sequel: Option<String>,
    pub clauses: Vec<Clause>,
    /// What it is about, in order.
    pub terms: Vec<String>,
    /// The terms that are written as names are: in backticks, in a path or with a capital.
    pub names: HashSet<String>,
    pub is_question: bool,
    /// See [`rule_score::of`].
    pub rule_score: f32,
    /// It names a link, a ticket or a moment, or only points at "those", and so would not make sense later.
    pub is_dated: bool,
}

pub(super) struct Clause {
    /// In lower case, from the first that is not mere politeness.
    pub words: Vec<String>,
    pub tone: Tone,
    /// It opens as a request does, or with a word that has meaning, as an imperative does.
    pub is_direct: bool,
    /// The "no" of "no obvious comments", which may as well be that of "no put it back".
    pub opening_negation: Option<String>,
}

/// How plainly a clause says how to work, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Tone {
    Plain,
    /// "It should be ...", "... instead".
    Obligation,
    /// "Why didn't you ...?"
    Reproach,
    /// "Don't ...", "use ...".
    Order,
    /// "Always ...", "we never ...".
    Lasting,
    /// "From now on ...".
    Henceforth,
}

pub(super) fn all(history: &History) -> Vec<Sentence> {
    let mut sentences = Vec::new();
    for exchange in &history.exchanges {
        // Markup and fenced text were pasted, or put there by a program. `/name` starts a skill that exists.
        let Some(message) =
            exchange.message.as_deref().filter(|message| !message.starts_with(['<', '{', '[', '/']))
        else {
            continue;
        };
        let mut prose: Vec<&str> = message.split("```").step_by(2).flat_map(str::lines).collect();
        prose.retain(|line| !line.trim().is_empty());
        for (position, line) in prose.iter().enumerate() {
            let mut own: Vec<Sentence> =
                split(line).into_iter().filter_map(|text| Sentence::of(text, exchange.moment)).collect();
            let is_inside_paste =
                prose.len() > MOST_TYPED_LINES && position > 0 && position + 1 < prose.len();
            if is_inside_paste {
                let has_full_stop = |text: &str| text.ends_with(['.', '!', '?']) && !text.ends_with("...");
                own.retain(|sentence| sentence.tone() > Tone::Plain || has_full_stop(&sentence.text));
            }
            for index in 1..own.len() {
                let next = &own[index];
                if !next.is_dated && next.terms.iter().any(|term| own[index - 1].terms.contains(term)) {
                    own[index - 1].sequel = Some(next.text.clone());
                }
            }
            sentences.extend(own);
        }
    }
    sentences
}

pub(super) fn is_question(sentence: &str) -> bool {
    sentence.ends_with(['?', '？'])
}

pub(super) fn split(line: &str) -> Vec<&str> {
    let mut sentences = Vec::new();
    let mut start = 0;
    for (index, character) in line.char_indices() {
        let end = index + character.len_utf8();
        let is_abbreviation =
            || ["e.g.", "i.e.", "etc.", " vs."].iter().any(|short| line[..end].ends_with(short));
        let ends = matches!(character, '.' | '!' | '?') && line[end..].starts_with(' ') && !is_abbreviation();
        if ends || matches!(character, '。' | '！' | '？') {
            sentences.push(line[start..end].trim());
            start = end;
        }
    }
    sentences.push(line[start..].trim());
    sentences
}

/// In lower case and without apostrophes, so that "Don't" and "dont" are one word.
pub(super) fn words(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    each_word(&text.replace(['\'', '’'], ""), |word| words.push(word.to_owned()));
    words
}

pub(super) fn term(word: &str) -> Option<String> {
    if CUES.fillers.contains(word) || word.starts_with(|character: char| character.is_ascii_digit()) {
        return None;
    }
    stem(word)
}

pub(crate) fn terms(text: &str) -> Vec<String> {
    words(text).iter().filter_map(|word| term(word)).collect()
}

impl Sentence {
    fn of(text: &str, moment: Moment) -> Option<Sentence> {
        let text = text.trim_start_matches(['-', '*', '>', ' ']);
        // A program's marker, as in `[AUTO_CONTINUE]`.
        if text.starts_with('[') && text.ends_with(']') {
            return None;
        }
        let mut prose = String::new();
        let mut names = HashSet::new();
        let mut is_dated = false;
        for (position, token) in text.split_whitespace().enumerate() {
            let is_ticket = token.starts_with('#')
                || token.trim_matches(['.', ',', ')']).parse::<u32>().is_ok_and(|number| number > 9);
            if token.contains("://")
                || token.contains('~')
                || token.contains(crate::guard::REDACTED)
                || is_ticket
            {
                is_dated = true;
                continue;
            }
            is_dated |= token.matches('/').count() > 1 && !token.ends_with("SKILL.md") || token.contains('…');
            let token = last_of_path(token).trim_end_matches(".md");
            let has_capital = token.chars().skip(usize::from(position == 0)).any(char::is_uppercase);
            if token.contains(['`', '/', '@']) || has_capital {
                names.extend(terms(token));
            }
            prose += token;
            prose.push(' ');
        }
        let all_words = words(&prose);
        let letters = text.chars().filter(|character| character.is_alphabetic() || *character == ' ').count();
        let is_prose = letters * 10 >= text.chars().count() * 7 && all_words.len() <= MOST_WORDS;
        let terms: Vec<String> = all_words.iter().filter_map(|word| term(word)).collect();
        if !is_prose || terms.is_empty() {
            return None;
        }
        is_dated |= terms.len() == 1 && all_words.last().is_some_and(|last| CUES.pointers.contains(last));
        let clauses = clauses(&prose);
        let is_for_later = clauses.iter().any(|clause| clause.tone == Tone::Henceforth);
        Some(Sentence {
            moment,
            text: text.to_owned(),
            sequel: None,
            clauses,
            terms,
            names,
            rule_score: rule_score::of(text),
            is_question: is_question(text),
            is_dated: !is_for_later && (is_dated || CUES.for_now.is_among(&all_words)),
        })
    }

    /// That of its most commanding clause.
    pub fn tone(&self) -> Tone {
        self.clauses.iter().map(|clause| clause.tone).max().unwrap_or(Tone::Plain)
    }

    /// The clause that has the most of these terms, and of equal ones the most commanding.
    pub fn clause_about(&self, terms: &[String]) -> &Clause {
        let fit = |clause: &&Clause| {
            (terms.iter().filter(|term| clause.position_of(term).is_some()).count(), clause.tone)
        };
        self.clauses.iter().rev().max_by_key(fit).expect("a sentence has a clause")
    }

    /// Whether it tells the agent to keep away from `term`. A question does not say.
    pub fn forbids(&self, term: &str) -> Option<bool> {
        let clause = self
            .clauses
            .iter()
            .find(|clause| clause.position_of(term).is_some())
            .filter(|_| !self.is_question)?;
        let before = &clause.words[..clause.position_of(term)?];
        Some(CUES.negations.is_among(before) && !CUES.double_negations.is_among(before))
    }
}

/// A long path's folders would make any two mentions of that part of the tree look alike.
fn last_of_path(token: &str) -> &str {
    match token.rmatch_indices('/').nth(1) {
        Some((index, _)) => token[index..].trim_end_matches("/SKILL.md"),
        None => token,
    }
}

fn clauses(prose: &str) -> Vec<Clause> {
    let mut clauses = Vec::new();
    for part in prose
        .split([',', ';', '(', ')', '，', '、'])
        .flat_map(|part| part.split(" - "))
        .flat_map(|part| part.split(": "))
    {
        for words in words(part).split(|word| CUES.joiners.contains(word)).filter(|words| !words.is_empty()) {
            clauses.push(Clause::of(words));
        }
    }
    if clauses.is_empty() {
        clauses.push(Clause::of(&words(prose)));
    }
    // "From now on, ..." and "..., not npm" set the tone of the clause beside them.
    for index in 1..clauses.len() {
        if clauses[index - 1].words.is_empty() {
            clauses[index].tone = clauses[index].tone.max(clauses[index - 1].tone);
        }
    }
    clauses
}

/// "Don't run it every time" is about the work in hand, and forbids nothing.
fn asks_for_less(words: &[String]) -> bool {
    CUES.negations.is_among(&words[..words.len().min(2)]) && CUES.frequencies.is_among(words)
}

impl Clause {
    fn of(words: &[String]) -> Clause {
        let mut tone = if CUES.obligations.is_among(words) { Tone::Obligation } else { Tone::Plain };
        let mut rest = words;
        let mut is_request = false;
        loop {
            let cues = [
                (&CUES.henceforth, Tone::Henceforth),
                (&CUES.lasting, Tone::Lasting),
                (&CUES.orders, Tone::Order),
                (&CUES.reproaches, Tone::Reproach),
            ];
            for (cues, cued) in cues {
                if cues.length_at(rest).is_some() {
                    tone = tone.max(cued);
                }
            }
            if CUES.customs.length_at(rest).is_some() && CUES.wishes.length_at(rest).is_none() {
                tone = tone.max(Tone::Lasting);
            }
            let Some(length) = CUES.openers.length_at(rest) else { break };
            is_request |= length > 1;
            rest = &rest[length..];
        }
        if tone >= Tone::Order && CUES.henceforth.is_among(rest) {
            tone = Tone::Henceforth;
        } else if tone == Tone::Order && CUES.lasting.is_among(rest) && !asks_for_less(rest) {
            tone = Tone::Lasting;
        }
        let is_verb = |word: &String| {
            stem(word).is_some()
                && !CUES.fillers.contains(word)
                && !word.ends_with("ed")
                && !word.ends_with("ing")
        };
        let is_imperative =
            rest.first().is_some_and(is_verb) && !CUES.copulas.is_among(&rest[..rest.len().min(6)]);
        // "No use pnpm" and "no I don't" say for themselves what is wanted.
        let may_be_negated = tone < Tone::Order && !CUES.negations.is_among(rest);
        let last_opener = words[..words.len() - rest.len()].last();
        Clause {
            words: rest.to_vec(),
            tone,
            is_direct: is_request || is_imperative || tone >= Tone::Order,
            opening_negation: last_opener
                .filter(|word| may_be_negated && CUES.negations.contains(word))
                .cloned(),
        }
    }

    /// Whether it names `term` as what to work with, as in "review it with X".
    pub fn works_with(&self, term: &str) -> bool {
        self.position_of(term).is_some_and(|position| {
            CUES.instruments.is_among(&self.words[position.saturating_sub(2)..position])
        })
    }

    pub fn position_of(&self, wanted: &str) -> Option<usize> {
        let start = wanted.chars().next()?;
        self.words.iter().position(|word| word.starts_with(start) && term(word).as_deref() == Some(wanted))
    }
}

impl Happening for Sentence {
    fn moment(&self) -> Moment {
        self.moment
    }
}
