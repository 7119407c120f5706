//! Finds any of a few hundred fixed strings in a text.
//!
//! Nearly every line of a transcript is searched for several such lists, by a process that may live for only
//! a few milliseconds. An automaton is either slow to build or slow to run, so this is a sieve instead.
//!
//! The literals are dealt into 64 groups, and a set of groups is a `u64`. One table says, for each byte,
//! which groups have a literal that starts with it. A second says the same of the second byte, and so on.
//! At `make`, the sets for `m`, `a`, `k` and `e` are intersected. Mostly no group is left. If one is, the next
//! bytes are tried too, and only the literals of the groups that pass all tables are compared with the text.

use std::cmp::Reverse;

const GROUPS: usize = u64::BITS as usize;
const SIEVED_BYTES: usize = 10;
/// So many of them are tried at every position.
const QUICK_BYTES: usize = 4;

pub struct LiteralFinder {
    /// Each group's literals, with their positions in the list that was given.
    groups: Vec<Vec<(usize, String)>>,
    /// For each of a literal's first bytes, and each value of it, the groups that allow it.
    allowing: Box<[[u64; 256]; SIEVED_BYTES]>,
    case: LetterCase,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LetterCase {
    Exact,
    /// Only of ASCII letters.
    Ignored,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct LiteralHit {
    pub start: usize,
    pub end: usize,
    /// Its position in the list that was given.
    pub literal: usize,
}

impl LiteralFinder {
    pub fn new(literals: impl IntoIterator<Item = impl Into<String>>, case: LetterCase) -> LiteralFinder {
        let mut numbered: Vec<(usize, String)> = literals.into_iter().map(Into::into).enumerate().collect();
        // A group whose literals begin alike lets less through.
        numbered.sort_by(|(_, left), (_, right)| left.cmp(right));
        let count = numbered.len();
        let mut groups = vec![Vec::new(); GROUPS];
        let mut allowing = Box::new([[0; 256]; SIEVED_BYTES]);
        for (rank, (position, literal)) in numbered.into_iter().enumerate() {
            let group = rank * GROUPS / count;
            for (offset, by_byte) in allowing.iter_mut().enumerate() {
                if let Some(byte) = literal.as_bytes().get(offset) {
                    by_byte[usize::from(byte.to_ascii_lowercase())] |= 1 << group;
                    by_byte[usize::from(byte.to_ascii_uppercase())] |= 1 << group;
                } else {
                    // Anything may follow a short literal.
                    for allowed in by_byte {
                        *allowed |= 1 << group;
                    }
                }
            }
            groups[group].push((position, literal));
        }
        LiteralFinder { groups, allowing, case }
    }

    /// Every occurrence, also those that overlap, in the order of their starts.
    pub fn all(&self, text: &str) -> impl Iterator<Item = LiteralHit> {
        self.possible_starts(text).flat_map(move |start| self.hits_at(text, start))
    }

    /// From left to right, the longest at each start that is not inside the one before.
    pub fn without_overlaps(&self, text: &str) -> impl Iterator<Item = LiteralHit> {
        let mut taken_until = 0;
        self.possible_starts(text).filter_map(move |start| {
            if start < taken_until {
                return None;
            }
            let longest = self.hits_at(text, start).min_by_key(|hit| (Reverse(hit.end), hit.literal))?;
            taken_until = longest.end;
            Some(longest)
        })
    }

    fn possible_starts(&self, text: &str) -> impl Iterator<Item = usize> {
        let after = move |start: &usize| self.next_possible_start(text.as_bytes(), start + 1);
        let starts = std::iter::successors(self.next_possible_start(text.as_bytes(), 0), after);
        starts.filter(move |start| self.groups_for(&text.as_bytes()[*start..]) != 0)
    }

    fn next_possible_start(&self, text: &[u8], from: usize) -> Option<usize> {
        let mut windows = text[from..].windows(QUICK_BYTES);
        if let Some(offset) = windows.position(|bytes| self.groups_for(bytes) != 0) {
            return Some(from + offset);
        }
        let mut near_end = from.max(text.len().saturating_sub(QUICK_BYTES - 1))..text.len();
        near_end.find(|start| self.groups_for(&text[*start..]) != 0)
    }

    /// The groups that may have a literal with which `rest` starts.
    #[inline]
    fn groups_for(&self, rest: &[u8]) -> u64 {
        let mut groups = u64::MAX;
        for (by_byte, byte) in self.allowing.iter().zip(rest) {
            groups &= by_byte[usize::from(*byte)];
        }
        groups
    }

    fn hits_at(&self, text: &str, start: usize) -> impl Iterator<Item = LiteralHit> {
        let rest = &text.as_bytes()[start..];
        let literals = members(self.groups_for(rest)).flat_map(|group| &self.groups[group]);
        literals.filter_map(move |(position, literal)| {
            let written = rest.get(..literal.len())?;
            let is_same = match self.case {
                LetterCase::Exact => written == literal.as_bytes(),
                LetterCase::Ignored => written.eq_ignore_ascii_case(literal.as_bytes()),
            };
            is_same.then_some(LiteralHit { start, end: start + literal.len(), literal: *position })
        })
    }
}

/// The numbers of the groups in a set.
fn members(mut groups: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        if groups == 0 {
            return None;
        }
        let group = groups.trailing_zeros();
        groups ^= 1 << group;
        Some(group as usize)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Every text of these letters, of up to `length` of them.
    fn texts(length: usize) -> Vec<String> {
        if length == 0 {
            return vec![String::new()];
        }
        let mut all = vec![String::new()];
        for shorter in texts(length - 1) {
            all.extend(['a', 'A', '-', 'é'].map(|letter| format!("{letter}{shorter}")));
        }
        all
    }

    #[test]
    fn it_finds_what_comparing_at_every_byte_finds() {
        // More literals than groups, both shorter and longer than what is tried first.
        let literals: Vec<String> = texts(5).into_iter().skip(1).step_by(11).collect();
        assert!(literals.len() > GROUPS);
        for case in [LetterCase::Exact, LetterCase::Ignored] {
            let fold = |text: &str| match case {
                LetterCase::Exact => text.to_owned(),
                LetterCase::Ignored => text.to_ascii_lowercase(),
            };
            let finder = LiteralFinder::new(literals.clone(), case);
            for text in texts(6) {
                let folded = fold(&text);
                let mut expected = Vec::new();
                for (literal, wanted) in literals.iter().map(|literal| fold(literal)).enumerate() {
                    for (start, _) in text.char_indices() {
                        if folded[start..].starts_with(&wanted) {
                            expected.push(LiteralHit { start, end: start + wanted.len(), literal });
                        }
                    }
                }
                let mut found: Vec<LiteralHit> = finder.all(&text).collect();
                found.sort();
                expected.sort();
                assert_eq!(found, expected, "{text}");
            }
        }
    }

    #[test]
    fn of_hits_that_overlap_the_first_and_longest_is_taken() {
        let finder = LiteralFinder::new(["pass", "password", "word", "pw"], LetterCase::Ignored);
        let text = "my PassWord, a word, pw";
        let found: Vec<&str> = finder.without_overlaps(text).map(|hit| &text[hit.start..hit.end]).collect();
        assert_eq!(found, ["PassWord", "word", "pw"]);
    }
}
