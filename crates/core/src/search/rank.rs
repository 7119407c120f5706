//! BM25F over words and pairs of adjacent words.
//!
//! A library of ten skills cannot tell a common word from a rare one, so its own counts are added to
//! those of a large collection of public skills. A word weighs more the more it is one that skills
//! are *about*: one that stands in their descriptions and not only in their bodies.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::Card;
use super::segment::{WEIGHT_BITS, term};
use crate::words::{each_word, stem};

/// "term, skills that have it, skills that have it in their name or description", sorted; the
/// first line has the number of skills. `wellworn-bench` makes it: see docs/benchmarks.md.
const WORD_COUNTS: &str = include_str!("word_counts.txt");
const RAREST_COUNTED: u32 = 3;

const SATURATION: f32 = 1.1;
/// What one occurrence adds, how much length discounts it, and the field's usual length.
const NAME: (f32, f32, f32) = (2.0, 0.5, 2.4);
const DESCRIPTION: (f32, f32, f32) = (1.0, 0.6, 36.0);
const BODY: (f32, f32, f32) = (0.12, 0.75, 850.0);
/// For words after "do not use for" and the like.
const DISCLAIMED: f32 = 0.3;
/// Added for the first words of a body, which say what it is for.
const LEAD: (f32, usize) = (0.05, 150);
/// Pairs count in a body's prose, this far in.
const BODY_PAIRS: (f32, usize) = (0.3, 300);
pub(crate) const PAIR_WEIGHT: f32 = 0.6;

const IN_HEAD: u64 = 1 << (WEIGHT_BITS - 1);
const STEPS: f32 = (IN_HEAD - 1) as f32;

/// Turns skills into postings, and remembers stems from one to the next.
#[derive(Default)]
pub(crate) struct Weigher {
    stems: FxHashMap<Box<str>, Option<u32>>,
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
        each_word(text, |word| match self.stems.get(word) {
            Some(known) => terms.extend(*known),
            None => {
                terms.extend(*self.stems.entry(word.into()).or_insert(stem(word).map(|stem| term(&stem))))
            }
        });
        terms
    }

    pub fn postings(&mut self, number: u64, card: &Card, body: &str) -> Vec<u64> {
        let (claimed, disclaimed) = split_description(&card.description);
        let (name, description) =
            (self.terms(&card.name), self.terms(&format!("{claimed} {}", card.traits.triggers.join(" "))));
        let (mut prose, mut code) = (Vec::new(), Vec::new());
        for (index, part) in body.split("```").enumerate() {
            if index % 2 == 0 { &mut prose } else { &mut code }.extend(self.terms(part));
        }
        let each = |(weight, discount, usual): (f32, f32, f32), length: usize| {
            weight / (1.0 - discount + discount * length as f32 / usual)
        };
        let pairs = |terms: &[u32]| terms.windows(2).map(|two| pair(two[0], two[1])).collect::<Vec<_>>();
        let (described, in_body) =
            (each(DESCRIPTION, description.len()), each(BODY, prose.len() + code.len()));
        let fields: [(&[u32], f32, u64); 10] = [
            (&name, each(NAME, name.len()), IN_HEAD),
            (&description, described, IN_HEAD),
            (&pairs(&name), described, 0),
            (&pairs(&description), described, 0),
            (&self.terms(disclaimed), DISCLAIMED, 0),
            (&prose, in_body, 0),
            (&code, in_body, 0),
            (&prose[..prose.len().min(LEAD.1)], LEAD.0, 0),
            (&pairs(&prose[..prose.len().min(BODY_PAIRS.1)]), BODY_PAIRS.0, 0),
            (&command_terms(card), 0.0, 0),
        ];
        let mut counts = FxHashMap::<u32, (f32, u64)>::default();
        for (terms, weight, place) in fields {
            for term in terms {
                let count = counts.entry(*term).or_default();
                *count = (count.0 + weight, count.1 | place);
            }
        }
        let bits = |(count, place): (f32, u64)| (count / (count + SATURATION) * STEPS).round() as u64 | place;
        counts
            .into_iter()
            .map(|(term, count)| u64::from(term) << 32 | number << WEIGHT_BITS | bits(count))
            .collect()
    }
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
    description.split_at(
        disclaimers.iter().filter_map(|phrase| lower.find(phrase)).min().unwrap_or(description.len()),
    )
}

/// How fully a posting says that its skill is about the term, and whether from its name or description.
pub(crate) fn read_bits(bits: u64) -> (f32, bool) {
    ((bits & (IN_HEAD - 1)) as f32 / STEPS * (SATURATION + 1.0), bits & IN_HEAD != 0)
}

/// A word's weight, given how many of the library's `skills` have it anywhere and in their head.
pub(crate) fn weight(stem: &str, skills: usize, anywhere: usize, in_head: usize) -> f32 {
    let (public_skills, (public_anywhere, public_in_head)) = (counted("").0, counted(stem));
    let total = public_skills + skills as f32;
    // On the scale of the public collection alone, so that a threshold holds in any library.
    let scaled = |public: f32, own: usize| (public + own as f32) * public_skills.max(1.0) / total;
    let (anywhere, in_head) = (scaled(public_anywhere, anywhere), scaled(public_in_head, in_head));
    let rarity = |count: f32| (1.0 + (public_skills - count + 0.5) / (count + 0.5)).ln();
    ((rarity(anywhere) + rarity(in_head)) / 2.0).powf(1.2) * ((in_head + 0.5) / (anywhere + 5.0)).powf(0.35)
}

/// Searches the table where it lies, so that nothing is parsed at start-up.
fn counted(stem: &str) -> (f32, f32) {
    let mut lines = WORD_COUNTS;
    while !lines.is_empty() {
        let start =
            lines[..lines.floor_char_boundary(lines.len() / 2)].rfind('\n').map_or(0, |newline| newline + 1);
        let (line, after) = lines[start..].split_once('\n').unwrap_or((&lines[start..], ""));
        let mut fields = line.split('\t');
        lines = match fields.next().unwrap_or_default().cmp(stem) {
            std::cmp::Ordering::Less => after,
            std::cmp::Ordering::Greater => &lines[..start],
            std::cmp::Ordering::Equal => {
                return [(); 2]
                    .map(|()| fields.next().and_then(|count| count.parse().ok()).unwrap_or_default())
                    .into();
            }
        };
    }
    (0.0, 0.0)
}

/// The table of word counts for a collection of skills.
pub fn word_counts(skills: &[(Card, String)]) -> String {
    let mut counts = BTreeMap::<String, (u32, u32)>::from([(String::new(), (skills.len() as u32, 0))]);
    for (card, body) in skills {
        let head = crate::words::terms(&format!(
            "{} {} {}",
            card.name,
            split_description(&card.description).0,
            card.traits.triggers.join(" ")
        ));
        for stem in crate::words::terms(&format!("{} {body}", card.description)).union(&head) {
            let count = counts.entry(stem.clone()).or_default();
            *count = (count.0 + 1, count.1 + u32::from(head.contains(stem)));
        }
    }
    let kept = counts
        .into_iter()
        .filter(|(stem, (anywhere, _))| *anywhere >= RAREST_COUNTED && !crate::guard::looks_random(stem));
    kept.map(|(stem, (anywhere, in_head))| format!("{stem}\t{anywhere}\t{in_head}\n")).collect()
}
