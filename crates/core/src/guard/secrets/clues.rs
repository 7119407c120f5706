//! One pass over a text finds the fixed strings that `prefixes`, `named` and `patterns` each start from.

use std::sync::LazyLock;

use super::{named, patterns, prefixes};
use crate::literals::{LetterCase, LiteralFinder, LiteralHit};

/// Each hit's `literal` is its position in the list of its own way.
#[derive(Default)]
pub(super) struct SecretClues {
    /// In any case.
    pub prefixes: Vec<LiteralHit>,
    pub words: Vec<LiteralHit>,
    /// Each keyword that is there, once.
    pub keywords: Vec<usize>,
}

/// It looks for the prefixes, then the words and then the keywords.
struct ClueFinder {
    finder: LiteralFinder,
    first_word: usize,
    first_keyword: usize,
}

static FINDER: LazyLock<ClueFinder> = LazyLock::new(|| {
    let mut literals: Vec<&str> = prefixes::all().collect();
    let first_word = literals.len();
    literals.extend(named::all());
    let first_keyword = literals.len();
    literals.extend(patterns::keywords());
    ClueFinder { finder: LiteralFinder::new(literals, LetterCase::Ignored), first_word, first_keyword }
});

impl SecretClues {
    pub fn of(text: &str) -> SecretClues {
        let ClueFinder { finder, first_word, first_keyword } = &*FINDER;
        let mut clues = SecretClues::default();
        for hit in finder.all(text) {
            if let Some(keyword) = hit.literal.checked_sub(*first_keyword) {
                if !clues.keywords.contains(&keyword) {
                    clues.keywords.push(keyword);
                }
            } else if let Some(word) = hit.literal.checked_sub(*first_word) {
                clues.words.push(LiteralHit { literal: word, ..hit });
            } else {
                clues.prefixes.push(hit);
            }
        }
        clues
    }
}
