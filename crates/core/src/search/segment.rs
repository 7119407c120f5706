//! An immutable index of some skills, laid out so that a query reads only what it needs.
//!
//! After a header come five parts, with all numbers little-endian: a row for each skill; the first
//! and last word of each trigger; a directory of buckets; the postings, bucket by bucket; and each
//! skill's card as JSON. It is derived data: one that cannot be read is simply built again.

mod merge;

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;

pub(crate) use self::merge::SkillPart;
use super::{Card, rank, triggers};
use crate::skill::State;
use crate::time::Millis;
use crate::words::each_word;

/// Raise it with any change to the layout, the card or the weights.
const FORMAT: u64 = u64::from_le_bytes(*b"wwindex3");
const HEADER_WORDS: usize = 6;
const ROW_WORDS: usize = 5;
const POSTINGS_A_BUCKET: usize = 64;
/// A thread weighs at least this many skills. For fewer, starting it costs too much.
const SKILLS_A_THREAD: usize = 256;
/// A file up to this size is read whole, which is quicker than reading a piece for each word of a prompt.
const SMALL_FILE_BYTES: u64 = 64 << 10;
/// No sound index has a part as long as this.
const MAX_PART_BYTES: u64 = 1 << 28;
/// A posting is a term's hash, then a skill's number, then these bits of weight.
pub(crate) const WEIGHT_BITS: u32 = 10;

pub(crate) const ALWAYS_ON: u64 = 1;
/// Dormant, or only started by name.
pub(crate) const HIDDEN: u64 = 2;
/// Limited to some host, system or engine.
pub(crate) const LIMITED: u64 = 4;
/// Hides a skill of this name in an older segment. An archived skill has such a row, with its card.
pub(crate) const REMOVED: u64 = 8;

/// A skill to index. Without content it marks a removal.
pub struct Indexed {
    pub name: u64,
    pub content: Option<(Card, String)>,
    /// Of all that went into the card, and of the file on disk.
    pub version: u64,
    pub stamp: u64,
    /// When it was last used or changed.
    pub touched: Millis,
}

#[derive(Clone, Copy)]
pub(crate) struct SegmentRow {
    pub name: u64,
    pub version: u64,
    pub stamp: u64,
    pub(crate) touched: Millis,
    pub(crate) flags: u64,
    card_end: u64,
}

pub struct Segment {
    source: SegmentSource,
    pub(crate) rows: Vec<SegmentRow>,
    /// The hash of the skills folder's stamp when this was built.
    pub(crate) folder: u64,
    /// Where the triggers, the directory, the postings and the cards start.
    starts: [u64; 4],
}

enum SegmentSource {
    File(File),
    Memory(Arc<[u8]>),
}

pub(crate) fn hash(text: &str) -> u64 {
    xxhash_rust::xxh3::xxh3_64(text.as_bytes())
}

pub(crate) fn term(text: &str) -> u32 {
    hash(text) as u32
}

impl Indexed {
    /// Hides the skill with this name's hash in older segments.
    pub fn removed(name: u64) -> Indexed {
        Indexed { name, content: None, version: 0, stamp: 0, touched: 0 }
    }

    pub fn of(card: Card, body: String) -> Indexed {
        Indexed { name: hash(&card.name), content: Some((card, body)), version: 0, stamp: 0, touched: 0 }
    }
}

impl SegmentRow {
    fn read(words: &[[u8; 8]; ROW_WORDS]) -> SegmentRow {
        let [name, version, stamp, touched, card_end_and_flags] = words.map(u64::from_le_bytes);
        SegmentRow {
            name,
            version,
            stamp,
            touched: touched as Millis,
            flags: card_end_and_flags & 0xff,
            card_end: card_end_and_flags >> 8,
        }
    }

    pub fn is_removed(&self) -> bool {
        self.flags & REMOVED != 0
    }
}

impl Segment {
    pub fn build(skills: &[Indexed], folder: u64) -> Vec<u8> {
        let postings = sorted_postings(skills);
        let buckets = postings.len().div_ceil(POSTINGS_A_BUCKET).max(1) as u64;
        let mut directory = Vec::new();
        for bucket in 0..=buckets {
            let is_earlier = |posting: &u64| bucket_of((posting >> 32) as u32, buckets) < bucket;
            directory.push(postings.partition_point(is_earlier) as u64);
        }

        let mut rows = Vec::new();
        let mut triggers = Vec::new();
        let mut cards = Vec::new();
        for (number, skill) in skills.iter().enumerate() {
            let mut row_flags = REMOVED;
            if let Some((card, _)) = &skill.content {
                row_flags = flags(card);
                serde_json::to_writer(&mut cards, card).expect("a card serialises");
                for trigger in &card.traits.triggers {
                    triggers.extend([anchors(trigger), number as u64]);
                }
            }
            let card_end_and_flags = (cards.len() as u64) << 8 | row_flags;
            rows.extend([skill.name, skill.version, skill.stamp, skill.touched as u64, card_end_and_flags]);
        }

        let header =
            vec![FORMAT, folder, skills.len() as u64, triggers.len() as u64, buckets, postings.len() as u64];
        let parts = [header, rows, triggers, directory, postings];
        let word_count: usize = parts.iter().map(Vec::len).sum();
        let mut bytes = Vec::with_capacity(word_count * 8 + cards.len());
        for word in parts.iter().flatten() {
            bytes.extend_from_slice(&word.to_le_bytes());
        }
        bytes.append(&mut cards);
        bytes
    }

    pub fn open(path: &Path) -> Option<Segment> {
        let mut file = File::open(path).ok()?;
        let length = file.metadata().ok()?.len();
        if length > SMALL_FILE_BYTES {
            return Segment::read(SegmentSource::File(file), length);
        }
        let mut bytes = vec![0; length as usize];
        file.read_exact(&mut bytes).ok()?;
        Segment::read(SegmentSource::Memory(bytes.into()), length)
    }

    pub fn in_memory(bytes: Arc<[u8]>) -> Segment {
        let length = bytes.len() as u64;
        Segment::read(SegmentSource::Memory(bytes), length).expect("what `build` made can be read")
    }

    pub fn of(skills: &[Indexed]) -> Segment {
        Segment::in_memory(Segment::build(skills, 0).into())
    }

    fn read(source: SegmentSource, length: u64) -> Option<Segment> {
        let mut segment = Segment { source, rows: Vec::new(), folder: 0, starts: [0; 4] };
        let [FORMAT, folder, skills, triggers, buckets, postings] = segment.words(0, HEADER_WORDS as u64)[..]
        else {
            return None;
        };
        if [skills, triggers, buckets, postings].iter().any(|count| *count > length) || buckets == 0 {
            return None;
        }
        let mut end = HEADER_WORDS as u64 * 8;
        segment.starts = [skills * ROW_WORDS as u64, triggers, buckets + 1, postings].map(|words| {
            end += words * 8;
            end
        });
        let row_bytes = segment.bytes(HEADER_WORDS as u64 * 8, skills * ROW_WORDS as u64 * 8);
        let (row_words, _) = row_bytes.as_chunks();
        segment.rows = row_words.as_chunks().0.iter().map(SegmentRow::read).collect();
        segment.folder = folder;
        let card_bytes = segment.rows.last().map_or(0, |row| row.card_end);
        if end + card_bytes == length { Some(segment) } else { None }
    }

    /// Empty if the bytes are not there.
    fn bytes(&self, start: u64, length: u64) -> Cow<'_, [u8]> {
        match &self.source {
            SegmentSource::Memory(bytes) => {
                bytes.get(start as usize..start.saturating_add(length) as usize).unwrap_or_default().into()
            }
            SegmentSource::File(file) if length < MAX_PART_BYTES => {
                let mut bytes = vec![0; length as usize];
                if read_at(file, &mut bytes, start).is_ok() { bytes.into() } else { Cow::default() }
            }
            SegmentSource::File(_) => Cow::default(),
        }
    }

    fn words(&self, start: u64, count: u64) -> Vec<u64> {
        words(&self.bytes(start, count.saturating_mul(8))).collect()
    }

    /// The skills that have a term, each with its weight's bits.
    pub(crate) fn postings(&self, term: u32) -> impl Iterator<Item = (usize, u64)> {
        let bucket = self.bucket_with(term);
        (0..bucket.len() / 8).filter_map(move |index| {
            let posting = u64::from_le_bytes(bucket.as_chunks().0[index]);
            let number = (posting as u32 >> WEIGHT_BITS) as usize;
            let is_wanted = (posting >> 32) as u32 == term && number < self.rows.len();
            if is_wanted { Some((number, posting & ((1 << WEIGHT_BITS) - 1))) } else { None }
        })
    }

    fn bucket_with(&self, term: u32) -> Cow<'_, [u8]> {
        let [_, directory, postings, _] = self.starts;
        let bucket = bucket_of(term, (postings - directory) / 8 - 1);
        let bounds = self.bytes(directory + bucket * 8, 16);
        let mut bounds = words(&bounds);
        let (Some(first), Some(end)) = (bounds.next(), bounds.next()) else { return Cow::default() };
        self.bytes(
            postings.saturating_add(first.saturating_mul(8)),
            end.saturating_sub(first).saturating_mul(8),
        )
    }

    /// The skills with a trigger whose first and last words both pass `is_there`.
    pub(crate) fn maybe_triggered(&self, is_there: &dyn Fn(u32) -> bool) -> Vec<usize> {
        let pairs = self.words(self.starts[0], (self.starts[1] - self.starts[0]) / 8);
        let mut numbers = Vec::new();
        for &[anchors, number] in pairs.as_chunks().0 {
            let has_both_words = is_there((anchors >> 32) as u32) && is_there(anchors as u32);
            if has_both_words && (number as usize) < self.rows.len() {
                numbers.push(number as usize);
            }
        }
        numbers.dedup();
        numbers
    }

    pub(crate) fn card(&self, number: usize) -> Option<Card> {
        let start = if number == 0 { 0 } else { self.rows[number - 1].card_end };
        let length = self.rows[number].card_end.checked_sub(start)?;
        serde_json::from_slice(&self.bytes(self.starts[3] + start, length)).ok()
    }
}

fn words(bytes: &[u8]) -> impl Iterator<Item = u64> {
    bytes.as_chunks().0.iter().map(|word| u64::from_le_bytes(*word))
}

fn sorted_postings(skills: &[Indexed]) -> Vec<u64> {
    if skills.len() <= SKILLS_A_THREAD {
        return postings_of(skills, 0);
    }
    // One group a thread, since each group has to stem its words anew.
    let group_size = skills.len().div_ceil(rayon::current_num_threads()).max(SKILLS_A_THREAD);
    let groups = skills.par_chunks(group_size).enumerate();
    let sorted: Vec<Vec<u64>> =
        groups.map(|(group, skills)| postings_of(skills, group * group_size)).collect();
    let mut postings = sorted.concat();
    drop(sorted);
    // This sort finds the sorted runs, and only merges them.
    postings.sort();
    postings
}

/// They are sorted.
fn postings_of(skills: &[Indexed], first_number: usize) -> Vec<u64> {
    let mut weigher = rank::Weigher::default();
    let mut postings = Vec::new();
    for (offset, skill) in skills.iter().enumerate() {
        if let Some((card, body)) = &skill.content {
            postings.extend(weigher.postings((first_number + offset) as u64, card, body));
        }
    }
    postings.sort_unstable();
    postings
}

/// One system call where there is one for it: a long prompt makes hundreds of these reads.
#[cfg(unix)]
fn read_at(file: &File, bytes: &mut [u8], start: u64) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, bytes, start)
}

#[cfg(not(unix))]
fn read_at(file: &File, bytes: &mut [u8], start: u64) -> io::Result<()> {
    if std::os::windows::fs::FileExt::seek_read(file, bytes, start)? < bytes.len() {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    Ok(())
}

fn bucket_of(term: u32, buckets: u64) -> u64 {
    (u64::from(term) * buckets) >> 32
}

fn flags(Card { traits, state, .. }: &Card) -> u64 {
    let is_limited = !traits.hosts.is_empty()
        || [&traits.platform, &traits.engine, &traits.engine_version].iter().any(|limit| limit.is_some());
    let flags = [
        (traits.always_on, ALWAYS_ON),
        (traits.is_manual || *state == State::Dormant, HIDDEN),
        (is_limited, LIMITED),
        (*state == State::Archived, REMOVED),
    ];
    flags.into_iter().filter(|(is_set, _)| *is_set).map(|(_, flag)| flag).sum()
}

/// The hashes of a trigger's first and last word; of the empty word if it has none.
fn anchors(trigger: &str) -> u64 {
    let mut words = Vec::new();
    each_word(&triggers::phrase(trigger), |word| words.push(term(word)));
    let first = words.first().copied().unwrap_or(term(""));
    let last = words.last().copied().unwrap_or(term(""));
    u64::from(first) << 32 | u64::from(last)
}
