//! An immutable index of some skills, laid out so that a query reads only what it needs.
//!
//! After a header come five parts, with all numbers little-endian: a row for each skill; the first
//! and last word of each trigger; a directory of buckets; the postings, sorted by term; and each
//! skill's card as JSON. It is derived data: one that cannot be read is simply built again.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;

use super::{Card, rank, triggers};
use crate::skill::State;
use crate::time::Millis;
use crate::words::each_word;

/// Raise it with any change to the layout, the card or the weights.
const FORMAT: u64 = u64::from_le_bytes(*b"wwindex2");
const HEADER_WORDS: usize = 6;
const ROW_WORDS: usize = 5;
const POSTINGS_A_BUCKET: usize = 64;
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
    pub fn is_removed(&self) -> bool {
        self.flags & REMOVED != 0
    }
}

impl Segment {
    pub fn build(skills: &[Indexed], folder: u64) -> Vec<u8> {
        let of_chunk = |(chunk, skills): (usize, &[Indexed])| {
            let mut weigher = rank::Weigher::default();
            let contents = skills
                .iter()
                .enumerate()
                .filter_map(|(index, skill)| Some((chunk * 256 + index, skill.content.as_ref()?)));
            contents
                .flat_map(|(number, (card, body))| weigher.postings(number as u64, card, body))
                .collect::<Vec<u64>>()
        };
        // Starting threads costs more than a few skills do.
        let mut postings = if skills.len() <= 256 {
            of_chunk((0, skills))
        } else {
            skills.par_chunks(256).enumerate().flat_map_iter(of_chunk).collect()
        };
        if skills.len() <= 256 {
            postings.sort_unstable()
        } else {
            postings.par_sort_unstable()
        }
        let buckets = postings.len().div_ceil(POSTINGS_A_BUCKET).max(1) as u64;
        let directory = (0..=buckets).map(|bucket| {
            postings.partition_point(|posting| bucket_of((posting >> 32) as u32, buckets) < bucket) as u64
        });
        let (mut rows, mut triggers, mut cards) = (Vec::new(), Vec::new(), Vec::new());
        for (number, Indexed { name, content, version, stamp, touched }) in skills.iter().enumerate() {
            let card = content.as_ref().map(|(card, _)| card);
            cards.extend(
                card.into_iter().flat_map(|card| serde_json::to_vec(card).expect("a card serialises")),
            );
            triggers.extend(
                card.iter()
                    .flat_map(|card| &card.traits.triggers)
                    .flat_map(|trigger| [anchors(trigger), number as u64]),
            );
            rows.extend([
                *name,
                *version,
                *stamp,
                *touched as u64,
                (cards.len() as u64) << 8 | card.map_or(REMOVED, flags),
            ]);
        }
        let header =
            [FORMAT, folder, skills.len() as u64, triggers.len() as u64, buckets, postings.len() as u64];
        let words =
            header.into_iter().chain(rows).chain(triggers).chain(directory).chain(postings.iter().copied());
        let mut bytes: Vec<u8> = words.flat_map(u64::to_le_bytes).collect();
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
        let row = |words: &[u64]| SegmentRow {
            name: words[0],
            version: words[1],
            stamp: words[2],
            touched: words[3] as Millis,
            flags: words[4] & 0xff,
            card_end: words[4] >> 8,
        };
        segment.rows = segment
            .words(HEADER_WORDS as u64 * 8, skills * ROW_WORDS as u64)
            .chunks_exact(ROW_WORDS)
            .map(row)
            .collect();
        segment.folder = folder;
        (end + segment.rows.last().map_or(0, |row| row.card_end) == length).then_some(segment)
    }

    /// Empty if the bytes are not there.
    fn bytes(&self, start: u64, length: u64) -> Vec<u8> {
        match &self.source {
            SegmentSource::Memory(bytes) => {
                bytes.get(start as usize..start.saturating_add(length) as usize).unwrap_or_default().to_vec()
            }
            SegmentSource::File(file) if length < MAX_PART_BYTES => {
                let mut bytes = vec![0; length as usize];
                if read_at(file, &mut bytes, start).is_ok() { bytes } else { Vec::new() }
            }
            SegmentSource::File(_) => Vec::new(),
        }
    }

    fn words(&self, start: u64, count: u64) -> Vec<u64> {
        self.bytes(start, count.saturating_mul(8))
            .as_chunks()
            .0
            .iter()
            .map(|word| u64::from_le_bytes(*word))
            .collect()
    }

    /// The skills that have a term, each with its weight's bits.
    pub(crate) fn postings(&self, term: u32) -> impl Iterator<Item = (usize, u64)> {
        let [_, directory, postings, _] = self.starts;
        let bucket = bucket_of(term, (postings - directory) / 8 - 1);
        let found = match self.words(directory + bucket * 8, 2)[..] {
            [first, end] => {
                self.words(postings.saturating_add(first.saturating_mul(8)), end.saturating_sub(first))
            }
            _ => Vec::new(),
        };
        let ours = found.into_iter().filter(move |posting| (posting >> 32) as u32 == term);
        ours.map(|posting| ((posting as u32 >> WEIGHT_BITS) as usize, posting & ((1 << WEIGHT_BITS) - 1)))
            .filter(|(number, _)| *number < self.rows.len())
    }

    /// The skills with a trigger whose first and last words both pass `is_there`.
    pub(crate) fn maybe_triggered(&self, is_there: &dyn Fn(u32) -> bool) -> Vec<usize> {
        let pairs = self.words(self.starts[0], (self.starts[1] - self.starts[0]) / 8);
        let found =
            pairs.chunks_exact(2).filter(|pair| is_there((pair[0] >> 32) as u32) && is_there(pair[0] as u32));
        let mut numbers: Vec<usize> =
            found.map(|pair| pair[1] as usize).filter(|number| *number < self.rows.len()).collect();
        numbers.dedup();
        numbers
    }

    pub(crate) fn card(&self, number: usize) -> Option<Card> {
        let start = number.checked_sub(1).map_or(0, |before| self.rows[before].card_end);
        serde_json::from_slice(
            &self.bytes(self.starts[3] + start, self.rows[number].card_end.checked_sub(start)?),
        )
        .ok()
    }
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
    let [first, last] =
        [words.first(), words.last()].map(|word| u64::from(word.copied().unwrap_or(term(""))));
    first << 32 | last
}
