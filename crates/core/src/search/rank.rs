//! BM25F over words and pairs of adjacent words.
//!
//! A library of ten skills cannot tell a common word from a rare one, so its own counts are added to
//! those of a large collection of public skills. A word weighs more the more it is one that skills
//! are *about*: one that stands in their descriptions and not only in their bodies.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::Card;
use super::segment::{WEIGHT_BITS, hash, term};
use crate::text::looks_random;
use crate::words::{each_word, stem, terms};

/// "term, skills that have it, skills that have it in their name or description", sorted; the
/// first line has the number of skills. `wellworn-bench` makes it: see docs/benchmarks.md.
const WORD_COUNTS: &str = include_str!("word_counts.txt");
const RAREST_COUNTED: u32 = 3;
const FENCE: &str = "```";

const SATURATION: f32 = 1.1;
const NAME: FieldWeight = FieldWeight { weight: 2.0, length_discount: 0.5, usual_length: 2.4 };
const DESCRIPTION: FieldWeight = FieldWeight { weight: 1.0, length_discount: 0.6, usual_length: 36.0 };
const BODY: FieldWeight = FieldWeight { weight: 0.12, length_discount: 0.75, usual_length: 850.0 };
/// For words after "do not use for" and the like.
const DISCLAIMED: f32 = 0.3;
/// Added for the first words of a body, which say what it is for.
const LEAD_WEIGHT: f32 = 0.05;
const LEAD_WORDS: usize = 150;
/// Pairs count in a body's prose, this far in.
const BODY_PAIR_WORDS: usize = 300;
const BODY_PAIR_WEIGHT: f32 = 0.3;
pub(crate) const PAIR_WEIGHT: f32 = 0.6;

const IN_HEAD: u64 = 1 << (WEIGHT_BITS - 1);
const STEPS: f32 = (IN_HEAD - 1) as f32;

struct FieldWeight {
    weight: f32,
    length_discount: f32,
    /// In words.
    usual_length: f32,
}

impl FieldWeight {
    /// What one occurrence adds in a field of `length` words.
    fn each(&self, length: usize) -> f32 {
        self.weight / (1.0 - self.length_discount + self.length_discount * length as f32 / self.usual_length)
    }
}

/// How many skills have a word anywhere, and how many in their name or description.
#[derive(Clone, Copy, Default)]
pub(crate) struct WordCount {
    anywhere: u32,
    in_head: u32,
}

impl WordCount {
    pub fn is_zero(self) -> bool {
        self.anywhere == 0
    }
}

/// Turns skills into postings, and remembers stems from one to the next.
#[derive(Default)]
pub(crate) struct Weigher {
    /// By each word's hash, which is quicker to compare than the word.
    stems: FxHashMap<u64, Option<u32>>,
}

pub(crate) fn pair(first: u32, second: u32) -> u32 {
    xxhash_rust::xxh3::xxh3_64(&(u64::from(first) << 32 | u64::from(second)).to_le_bytes()) as u32
}

/// Stands in [`before_term`] for every program.
pub(crate) const ANY_PROGRAM: &str = "";

/// Finds the skills that answer a failure of `program`. No word has such a term.
pub(crate) fn failure_term(program: &str) -> u32 {
    term(&format!("failure {program}"))
}

/// Finds the skills that must be read before a command of `program`.
pub(crate) fn before_term(program: &str) -> u32 {
    term(&format!("before {program}"))
}

/// The terms under which a skill is found at a command. They add nothing to a score.
fn command_terms(card: &Card) -> Vec<u32> {
    let mut terms: Vec<u32> =
        card.symptoms.iter().map(|symptom| failure_term(symptom.command.program())).collect();
    for pattern in &card.before {
        terms.extend([before_term(pattern.program()), before_term(ANY_PROGRAM)]);
    }
    terms
}

impl Weigher {
    fn terms(&mut self, text: &str) -> Vec<u32> {
        let mut terms = Vec::new();
        each_word(text, |word| {
            let known = self.stems.entry(hash(word)).or_insert_with(|| stem(word).map(|stem| term(&stem)));
            if let Some(term) = known {
                terms.push(*term);
            }
        });
        terms
    }

    pub fn postings(&mut self, number: u64, card: &Card, body: &str) -> Vec<u64> {
        let (claimed, disclaimed) = split_description(&card.description);
        let name = self.terms(&card.name);
        let description = self.terms(&format!("{claimed} {}", card.traits.triggers.join(" ")));
        let mut prose = Vec::new();
        let mut code = Vec::new();
        let mut start = 0;
        for (index, end) in memchr::memmem::find_iter(body.as_bytes(), FENCE).chain([body.len()]).enumerate()
        {
            let part = &body[start..end];
            start = end + FENCE.len();
            if index % 2 == 0 {
                prose.extend(self.terms(part));
            } else {
                code.extend(self.terms(part));
            }
        }
        let described = DESCRIPTION.each(description.len());
        let in_body = BODY.each(prose.len() + code.len());
        // The terms, what each occurrence adds, and the bit that they set.
        let fields: [(&[u32], f32, u64); 10] = [
            (&name, NAME.each(name.len()), IN_HEAD),
            (&description, described, IN_HEAD),
            (&pairs(&name), described, 0),
            (&pairs(&description), described, 0),
            (&self.terms(disclaimed), DISCLAIMED, 0),
            (&prose, in_body, 0),
            (&code, in_body, 0),
            (&prose[..prose.len().min(LEAD_WORDS)], LEAD_WEIGHT, 0),
            (&pairs(&prose[..prose.len().min(BODY_PAIR_WORDS)]), BODY_PAIR_WEIGHT, 0),
            (&command_terms(card), 0.0, 0),
        ];
        let mut sums = FxHashMap::<u32, (f32, u64)>::default();
        sums.reserve(prose.len() + code.len() + BODY_PAIR_WORDS);
        for (terms, weight, place) in fields {
            for term in terms {
                let (sum, places) = sums.entry(*term).or_default();
                *sum += weight;
                *places |= place;
            }
        }
        let mut postings = Vec::with_capacity(sums.len());
        for (term, (sum, places)) in sums {
            let steps = (sum / (sum + SATURATION) * STEPS).round() as u64;
            postings.push(u64::from(term) << 32 | number << WEIGHT_BITS | places | steps);
        }
        postings
    }
}

fn pairs(terms: &[u32]) -> Vec<u32> {
    terms.windows(2).map(|two| pair(two[0], two[1])).collect()
}

/// What a description says the skill is for, and what it says it is not for.
fn split_description(description: &str) -> (&str, &str) {
    let lower = description.to_ascii_lowercase();
    let disclaimers = [
        "do not use",
        "don't use",
        "not for ",
        "do not trigger",
        "don't trigger",
        "not when",
        "does not apply",
        "not intended",
    ];
    let first = disclaimers.iter().filter_map(|phrase| lower.find(phrase)).min();
    description.split_at(first.unwrap_or(description.len()))
}

/// How fully a posting says that its skill is about the term, and whether from its name or description.
pub(crate) fn read_bits(bits: u64) -> (f32, bool) {
    ((bits & (IN_HEAD - 1)) as f32 / STEPS * (SATURATION + 1.0), bits & IN_HEAD != 0)
}

/// A word's weight, given its `public` count, and how many of the library's `skills` have it anywhere and in
/// their head.
pub(crate) fn weight(public: WordCount, skills: usize, anywhere: usize, in_head: usize) -> f32 {
    static PUBLIC_SKILLS: LazyLock<f32> = LazyLock::new(|| counted("").anywhere as f32);
    let public_skills = *PUBLIC_SKILLS;
    let total = public_skills + skills as f32;
    // On the scale of the public collection alone, so that a threshold holds in any library.
    let scaled = |public: u32, own: usize| (public as f32 + own as f32) * public_skills.max(1.0) / total;
    let anywhere = scaled(public.anywhere, anywhere);
    let in_head = scaled(public.in_head, in_head);
    let rarity = |count: f32| (1.0 + (public_skills - count + 0.5) / (count + 0.5)).ln();
    ((rarity(anywhere) + rarity(in_head)) / 2.0).powf(1.2) * ((in_head + 0.5) / (anywhere + 5.0)).powf(0.35)
}

/// Searches the table where it lies, so that nothing is parsed at start-up.
pub(super) fn counted(stem: &str) -> WordCount {
    let table = WORD_COUNTS.as_bytes();
    let is_line_break = |byte: &u8| *byte == b'\n';
    // The lines that are left to search.
    let mut range = 0..table.len();
    while !range.is_empty() {
        let middle = range.start.midpoint(range.end);
        let start = table[..middle].iter().rposition(is_line_break).map_or(0, |position| position + 1);
        let end =
            table[middle..].iter().position(is_line_break).map_or(table.len(), |offset| middle + offset);
        let word = table[start..end].iter().take_while(|byte| **byte != b'\t');
        match word.cmp(stem.as_bytes()) {
            Ordering::Less => range.start = end + 1,
            Ordering::Greater => range.end = start,
            Ordering::Equal => {
                let mut fields = WORD_COUNTS[start..end].split('\t').skip(1);
                let mut next_number = || fields.next().and_then(|count| count.parse().ok()).unwrap_or(0);
                return WordCount { anywhere: next_number(), in_head: next_number() };
            }
        }
    }
    WordCount::default()
}

/// The table of word counts for a collection of skills.
pub fn word_counts(skills: &[(Card, String)]) -> String {
    let mut counts = BTreeMap::new();
    counts.insert(String::new(), WordCount { anywhere: skills.len() as u32, in_head: 0 });
    for (card, body) in skills {
        let (claimed, _) = split_description(&card.description);
        let head = terms(&format!("{} {claimed} {}", card.name, card.traits.triggers.join(" ")));
        for stem in terms(&format!("{} {body}", card.description)).union(&head) {
            let count = counts.entry(stem.clone()).or_default();
            count.anywhere += 1;
            count.in_head += u32::from(head.contains(stem));
        }
    }
    let mut table = String::new();
    for (stem, WordCount { anywhere, in_head }) in counts {
        if anywhere >= RAREST_COUNTED && !looks_random(&stem) {
            table += &format!("{stem}\t{anywhere}\t{in_head}\n");
        }
    }
    table
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_word_of_the_table_is_found_and_no_other() {
        for line in WORD_COUNTS.lines() {
            let word = line.split('\t').next().unwrap();
            let WordCount { anywhere, in_head } = counted(word);
            assert_eq!(format!("{word}\t{anywhere}\t{in_head}"), line);
            assert_eq!(counted(&format!("{word}!")).anywhere, 0);
        }
    }
}
