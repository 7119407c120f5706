//! Finds any of a few hundred fixed strings in a text.
//!
//! Nearly every line of a transcript is searched for several such lists, by a process that may live for only
//! a few milliseconds. An automaton is either slow to build or slow to run, so this is a sieve instead.
//!
//! At each position, the next four bytes are hashed, and one bit says whether any literal starts with such bytes.
//! That cannot work for a shorter literal, such as `pw`. Each of those has a bit of its own in three tables, which
//! say what its first, second and third byte may be, and the text's three entries are intersected. Only at about
//! one position in fifty is anything left, and there the literals with that start are compared with the text.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

/// So many bytes are tried at every position.
const START_BYTES: usize = 4;
const HASH_BITS: u32 = 16;

pub struct LiteralFinder {
    literals: Vec<String>,
    /// The positions of the literals in that list, by how they start.
    by_start: FxHashMap<LiteralStart, Vec<usize>>,
    /// A bit for each [`LiteralStart::short_hash`], set if a long literal has it.
    long_starts: Box<[u64; (1 << HASH_BITS) / 64]>,
    /// For each byte of a short literal, and each value of it, the set of those that allow it.
    short_starts: Box<[[u64; 256]; START_BYTES - 1]>,
    case: LetterCase,
}

/// Up to [`START_BYTES`] bytes, with each capital made a small letter. Some other bytes become alike too.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct LiteralStart {
    folded: u32,
    length: usize,
}

impl LiteralStart {
    #[inline]
    fn of(bytes: &[u8]) -> LiteralStart {
        let folded = u32::from_le_bytes(padded(bytes)) | 0x2020_2020;
        LiteralStart { folded, length: bytes.len().min(START_BYTES) }
    }

    /// Multiplying by a large odd number mixes all bits into the highest ones.
    #[inline]
    fn short_hash(self) -> usize {
        (self.folded.wrapping_mul(0x9e37_79b1) >> (u32::BITS - HASH_BITS)) as usize
    }
}

/// The first bytes, with zeros for those that are missing.
#[inline]
fn padded(bytes: &[u8]) -> [u8; START_BYTES] {
    match bytes.first_chunk() {
        Some(first) => *first,
        None => std::array::from_fn(|offset| bytes.get(offset).copied().unwrap_or_default()),
    }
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
        let literals: Vec<String> = literals.into_iter().map(Into::into).collect();
        let mut by_start = FxHashMap::<LiteralStart, Vec<usize>>::default();
        let mut long_starts = Box::new([0; (1 << HASH_BITS) / 64]);
        let mut short_starts = Box::new([[0; 256]; START_BYTES - 1]);
        let mut short_bit: u64 = 1;
        for (position, literal) in literals.iter().enumerate() {
            let start = LiteralStart::of(literal.as_bytes());
            by_start.entry(start).or_default().push(position);
            if start.length == START_BYTES {
                long_starts[start.short_hash() / 64] |= 1 << (start.short_hash() % 64);
                continue;
            }
            for (offset, by_byte) in short_starts.iter_mut().enumerate() {
                if let Some(byte) = literal.as_bytes().get(offset) {
                    by_byte[usize::from(byte.to_ascii_lowercase())] |= short_bit;
                    by_byte[usize::from(byte.to_ascii_uppercase())] |= short_bit;
                } else {
                    // Anything may follow it.
                    for allowed in by_byte {
                        *allowed |= short_bit;
                    }
                }
            }
            // If there are so many that some share a bit, more gets through the sieve, and no less.
            short_bit = short_bit.rotate_left(1);
        }
        LiteralFinder { literals, by_start, long_starts, short_starts, case }
    }

    /// Every occurrence, also those that overlap, in the order of their starts.
    pub fn all(&self, text: &str) -> impl Iterator<Item = LiteralHit> {
        let text = text.as_bytes();
        let mut start = 0;
        let mut unsieved = 0;
        // What is yet to be tried at `start`: these literals, and then those whose starts are up to so long.
        let mut candidates = [].iter();
        let mut length = 0;
        std::iter::from_fn(move || {
            loop {
                let is_here = |literal: &&usize| self.starts_with(&text[start..], &self.literals[**literal]);
                if let Some(&literal) = candidates.find(is_here) {
                    return Some(LiteralHit { start, end: start + self.literals[literal].len(), literal });
                }
                if length == 0 {
                    start = self.next_possible_start(text, unsieved)?;
                    unsieved = start + 1;
                    length = START_BYTES.min(text.len() - start);
                }
                if let Some(literals) = self.by_start.get(&LiteralStart::of(&text[start..start + length])) {
                    candidates = literals.iter();
                }
                length -= 1;
            }
        })
    }

    fn next_possible_start(&self, text: &[u8], from: usize) -> Option<usize> {
        let may_start = |bytes: &[u8]| self.may_start_long(bytes) | self.may_start_short(bytes);
        if let Some(offset) = text[from..].windows(START_BYTES).position(may_start) {
            return Some(from + offset);
        }
        let mut near_end = from.max(text.len().saturating_sub(START_BYTES - 1))..text.len();
        near_end.find(|start| self.may_start_short(&text[*start..]))
    }

    #[inline]
    fn may_start_long(&self, rest: &[u8]) -> bool {
        let hash = LiteralStart::of(rest).short_hash();
        self.long_starts[hash / 64] & (1 << (hash % 64)) != 0
    }

    #[inline]
    fn may_start_short(&self, rest: &[u8]) -> bool {
        let [first, second, third, _] = padded(rest);
        let [by_first, by_second, by_third] = &*self.short_starts;
        by_first[usize::from(first)] & by_second[usize::from(second)] & by_third[usize::from(third)] != 0
    }

    fn starts_with(&self, rest: &[u8], literal: &str) -> bool {
        rest.get(..literal.len()).is_some_and(|written| match self.case {
            LetterCase::Exact => written == literal.as_bytes(),
            LetterCase::Ignored => written.eq_ignore_ascii_case(literal.as_bytes()),
        })
    }
}

/// From left to right, the longest hit at each start that is not inside the one before.
pub fn without_overlaps(mut hits: Vec<LiteralHit>) -> Vec<LiteralHit> {
    hits.sort_by_key(|hit| (hit.start, Reverse(hit.end), hit.literal));
    hits.dedup_by(|hit, taken| hit.start < taken.end);
    hits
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
        // Both shorter and longer than what is tried first, and more short ones than there are bits.
        let literals: Vec<String> = texts(5)
            .into_iter()
            .skip(1)
            .step_by(11)
            .chain(vec!["A-".to_owned(); 64])
            .chain(texts(2).split_off(1))
            .collect();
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
        let hits = without_overlaps(finder.all(text).collect());
        let found: Vec<&str> = hits.iter().map(|hit| &text[hit.start..hit.end]).collect();
        assert_eq!(found, ["PassWord", "word", "pw"]);
    }
}
