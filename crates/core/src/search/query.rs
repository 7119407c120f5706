//! A prompt, prepared for ranking and for triggers.

use std::cell::RefCell;

use rustc_hash::{FxHashMap, FxHashSet};

use super::rank::WordCount;
use super::segment::term;
use super::{rank, triggers};
use crate::words::{each_word, stem};

/// A long prompt is mostly pasted material; what it asks for is at its start or its end.
const FIRST_WORDS: usize = 150;
const LAST_WORDS: usize = 40;
/// Triggers and names are looked for this far from each end.
const SEARCHED_BYTES: usize = 64 << 10;
/// So many words may stand inside a trigger that a prompt nearly has.
const MAX_WORDS_INSIDE: usize = 2;
/// Room for so many is made at once.
const USUAL_WORDS: usize = 64;
const MOST_KNOWN_WORDS: usize = 10_000;

/// What ranking needs of a word.
#[derive(Clone, Copy)]
pub(crate) struct Stem {
    pub term: u32,
    pub public: WordCount,
}

impl Stem {
    /// `None` for a word that carries no meaning.
    ///
    /// A server meets the same words again and again, so each thread keeps those that public skills have. A
    /// rarer word may be someone's secret, and is not kept.
    fn of(word: &str) -> Option<Stem> {
        thread_local! {
            static KNOWN: RefCell<FxHashMap<Box<str>, Stem>> = RefCell::default();
        }
        KNOWN.with_borrow_mut(|known| {
            if let Some(found) = known.get(word) {
                return Some(*found);
            }
            let text = stem(word)?;
            let new = Stem { term: term(&text), public: rank::counted(&text) };
            if !new.public.is_zero() && known.len() < MOST_KNOWN_WORDS {
                known.insert(word.into(), new);
            }
            Some(new)
        })
    }
}

pub(crate) struct Query {
    pub stems: Vec<Stem>,
    /// Each pair's term, and the positions of its two words in `stems`.
    pub pairs: Vec<(u32, usize, usize)>,
    /// Turns a score into a confidence that is comparable between prompts.
    pub scale: f32,
    pub names: Vec<String>,
    /// The position in `stems` of each word that counts, in the prompt's order.
    sequence: Vec<usize>,
    prompt: String,
    file: String,
    words: FxHashSet<u32>,
}

impl Query {
    pub fn new(prompt: &str, file: Option<&str>) -> Query {
        let head_end = prompt.floor_char_boundary(SEARCHED_BYTES);
        let tail_start = prompt.ceil_char_boundary(prompt.len().saturating_sub(SEARCHED_BYTES)).max(head_end);
        let typed = format!("{}{}", &prompt[..head_end], &prompt[tail_start..]);
        let prompt = triggers::folded(&typed);
        let file = triggers::folded(file.unwrap_or_default());

        // A trigger with no word in it is indexed under the empty one.
        let mut words = FxHashSet::from_iter([term("")]);
        words.reserve(USUAL_WORDS);
        each_word(&file, |word| {
            words.insert(term(word));
        });
        let mut word_count = 0;
        each_word(&prompt, |word| {
            words.insert(term(word));
            words.extend(triggers::singulars(word).map(|singular| term(&singular)));
            word_count += 1;
        });

        let read = stems_at_both_ends(&prompt, word_count);
        let mut stems: Vec<Stem> = Vec::with_capacity(read.len());
        // For each word that counts, its position in `stems`.
        let mut sequence = Vec::with_capacity(read.len());
        for stem in read {
            let position = stems.iter().position(|known| known.term == stem.term).unwrap_or(stems.len());
            if position == stems.len() {
                stems.push(stem);
            }
            sequence.push(position);
        }
        let mut pairs = Vec::with_capacity(sequence.len());
        for &[first, second] in sequence.array_windows() {
            pairs.push((rank::pair(stems[first].term, stems[second].term), first, second));
        }
        pairs.sort_unstable();
        pairs.dedup();

        // Longer prompts match more by chance, and chat is mostly small words where a task is not.
        let words_read = word_count.min(FIRST_WORDS + LAST_WORDS);
        let substance = (sequence.len() as f32 + 2.0) / (words_read as f32 + 4.0);
        let scale = substance.powf(0.3) / (stems.len().max(8) as f32).sqrt();
        Query { stems, pairs, scale, names: triggers::names(&typed), sequence, prompt, file, words }
    }

    pub fn has_word(&self, word: u32) -> bool {
        self.words.contains(&word)
    }

    /// Whether the prompt has a phrase's words in order, with only small words changed and a few put in. No
    /// trigger can foresee those: "cut a release" is asked for as "cut the 2.1 patch release".
    pub fn nearly_has(&self, trigger: &str) -> bool {
        if !trigger.chars().all(|character| character.is_alphabetic() || character == ' ') {
            return false;
        }
        let mut wanted = Vec::new();
        each_word(trigger, |word| wanted.extend(Stem::of(word)));
        if wanted.len() < 2 {
            return false;
        }
        (0..self.sequence.len()).any(|start| {
            let stretch = self.sequence[start..].iter().take(wanted.len() + MAX_WORDS_INSIDE);
            let mut stems = stretch.map(|position| &self.stems[*position]);
            wanted.iter().all(|word| stems.any(|own| own.term == word.term))
        })
    }

    /// The first of `all` that matches, and where. A trigger of plain words must be one that `counts`.
    pub fn trigger(&self, all: &[String], counts: &dyn Fn(&str) -> bool) -> Option<String> {
        for trigger in all {
            let phrase = triggers::phrase(trigger);
            let Some(place) = self.place_of(&phrase) else { continue };
            let is_plain_words = phrase.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b' ');
            if !is_plain_words || counts(&phrase) {
                return Some(format!("its trigger {trigger:?} matches the {place}"));
            }
        }
        None
    }

    fn place_of(&self, phrase: &str) -> Option<&'static str> {
        let mut has_all_words = true;
        each_word(phrase, |word| has_all_words &= self.has_word(term(word)));
        if !has_all_words {
            None
        } else if triggers::contains(&self.prompt, phrase) {
            Some("prompt")
        } else if triggers::contains(&self.file, phrase) {
            Some("active file")
        } else {
            None
        }
    }
}

fn stems_at_both_ends(prompt: &str, word_count: usize) -> Vec<Stem> {
    let mut stems = Vec::with_capacity(word_count.min(FIRST_WORDS + LAST_WORDS));
    let mut position = 0;
    each_word(prompt, |word| {
        position += 1;
        if position <= FIRST_WORDS || position + LAST_WORDS > word_count {
            stems.extend(Stem::of(word));
        }
    });
    stems
}

#[cfg(test)]
mod tests {
    use super::Query;

    #[test]
    fn a_prompt_nearly_has_a_trigger_with_a_few_words_put_in() {
        for (prompt, trigger, expected) in [
            ("please cut the next patch release", "cut a release", true),
            ("we are writing two database migrations", "write a migration", true),
            ("the release cut my finger", "cut a release", false),
            ("cut logging noise, retries and timeouts before the release", "cut a release", false),
            ("release it", "the release", false),
        ] {
            assert_eq!(Query::new(prompt, None).nearly_has(trigger), expected, "{trigger} in {prompt}");
        }
    }
}
