//! A few of the user's own words to name a theme by. "OK, don't forget to bump the version before you
//! push" gives "bump version".

use super::count::sessions;
use super::cues::CUES;
use super::rule_score;
use super::sentences::{Clause, Sentence, term};
use super::themes::Theme;
use crate::text;
use crate::words::is_unspaced;

const MOST_WORDS: usize = 7;
/// Only the clearest sentences are tried.
const MOST_SENTENCES: usize = 12;

/// Of each sentence's words up to the theme's terms, those that the other sentences bear out best.
pub(super) fn of(theme: &Theme) -> String {
    let total = sessions(&theme.sentences);
    let counts = theme.term_counts();
    let count = |word: &String| term(word).and_then(|term| counts.get(&*term).copied()).unwrap_or_default();
    let is_shared = |word: &String| count(word) == total || count(word) > 1 && count(word) * 2 >= total;
    let mut candidates = Vec::new();
    for sentence in theme.sentences.iter().take(MOST_SENTENCES) {
        let clause = theme.clause(sentence);
        let words = heart(clause, &theme.terms, is_shared);
        let strays = words.iter().skip(1).filter(|word| term(word).is_some() && !is_shared(word)).count();
        let missing = theme.terms.iter().filter(|term| clause.position_of(term).is_none()).count();
        let is_order = clause.is_direct && words.first().copied() == clause.words.first();
        let has_rare_verb = words.first().is_some_and(|verb| count(verb) == 1);
        let flaws = [(strays, 2), (missing, 8), (usize::from(!is_order), 5), (usize::from(has_rare_verb), 1)];
        let flaws: usize = flaws.iter().map(|(count, weight)| count * weight).sum();
        candidates.push((flaws + 2 * usize::from(sentence.is_question), sentence, words));
    }
    let Some((_, sentence, best)) = candidates.into_iter().min_by_key(|(flaws, ..)| *flaws) else {
        return String::new();
    };
    joined(best, sentence)
}

/// The start of the clause that sounds most like a rule. With no other wording to show which words matter, none
/// in front is left out: the title must not say the opposite.
pub(super) fn of_correction(sentence: &Sentence) -> String {
    let mut candidates = Vec::new();
    for clause in &sentence.clauses {
        let mut words: Vec<&String> = clause.opening_negation.iter().chain(&clause.words).collect();
        let is_unspaced = words.iter().any(|word| word.starts_with(is_unspaced));
        // "Every time" sounds like a rule, and does not say which.
        let has_meaning =
            words.iter().filter_map(|word| term(word)).any(|term| !CUES.complaining.contains(&term));
        let score = rule_score::of(&joined(words.clone(), sentence));
        if !is_unspaced {
            words.retain(|word| !CUES.articles.contains(word));
            if words.len() > MOST_WORDS {
                words.truncate(MOST_WORDS);
                while words.pop_if(|word| term(word).is_none()).is_some() {}
            }
        }
        candidates.push((has_meaning, score, words));
    }
    let best = candidates.into_iter().max_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
    joined(best.map(|(_, _, words)| words).unwrap_or_default(), sentence)
}

fn joined(title: Vec<&String>, sentence: &Sentence) -> String {
    let mut words = Vec::new();
    for (position, word) in title.into_iter().enumerate() {
        let is_negation = word == "dont" || position == 0 && word == "not";
        words.push(if is_negation { "do not" } else { as_written(word, sentence) });
    }
    let is_unspaced = words.iter().any(|word| word.starts_with(is_unspaced));
    words.join(if is_unspaced { "" } else { " " })
}

/// `word` with the capitals that it has inside `sentence`, as "PR" and "I" do. Shouting is not kept.
fn as_written<'s>(word: &'s str, sentence: &'s Sentence) -> &'s str {
    let is_shouted = |written: &str| written.len() > 3 && !written.contains(char::is_lowercase);
    let mut written = text::words(&sentence.text).skip(1);
    written.find(|written| written.eq_ignore_ascii_case(word) && !is_shouted(written)).unwrap_or(word)
}

/// A clause's words as far as the last of `terms`, and on while they are shared, as in "table driven tests".
fn heart<'c>(clause: &'c Clause, terms: &[String], is_shared: impl Fn(&String) -> bool) -> Vec<&'c String> {
    let positions: Vec<usize> = terms.iter().filter_map(|term| clause.position_of(term)).collect();
    let first = positions.iter().copied().min().unwrap_or_default();
    let mut end = positions.iter().max().map_or(clause.words.len(), |last| last + 1);
    let is_shown = |word: &&String| !CUES.articles.contains(word);
    let length = |end: usize| clause.words[..end].iter().filter(is_shown).count();
    while let Some(gap) = clause.words[end..].iter().take(3).position(&is_shared) {
        let skips_meaning = clause.words[end..end + gap].iter().any(|word| term(word).is_some());
        if skips_meaning || length(end + gap + 1) > MOST_WORDS {
            break;
        }
        end += gap + 1;
    }
    // An order keeps its verb, and rather loses its condition: "use X whenever you have to ...".
    let condition = clause.words[..end].iter().position(|word| CUES.conditions.contains(word));
    if let Some(condition) =
        condition.filter(|at| clause.is_direct && length(end) > MOST_WORDS && *at > first)
    {
        end = condition;
    }
    let is_unspaced = clause.words.iter().any(|word| word.starts_with(is_unspaced));
    let start = if is_unspaced || clause.is_direct && length(end) <= MOST_WORDS { 0 } else { first };
    clause.words[start..end].iter().filter(is_shown).take(MOST_WORDS * 2).collect()
}
