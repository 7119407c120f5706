//! Joins segments of one skill each into the segment of a whole shelf.
//!
//! Nearly all the work of indexing is in reading words. A server does that once for each revision and stores the
//! result, so that an account's index is only a matter of dealing out postings into buckets.

use std::sync::Arc;

use super::{FORMAT, HEADER_WORDS, ROW_WORDS, Segment, WEIGHT_BITS, bucket_of, words};
use crate::time::Millis;

/// Fewer than in a file, which is read with a system call for each bucket. In memory, a word costs as much as
/// there is to look through.
const POSTINGS_A_BUCKET: usize = 16;

/// A segment of one skill.
pub(crate) struct SkillPart {
    bytes: Vec<u8>,
    /// Where the triggers, the directory, the postings and the card start.
    starts: [usize; 4],
    /// Using a skill moves this without a new revision, so the stored one does not count.
    touched: Millis,
}

impl SkillPart {
    /// `None` if the bytes are damaged, or of another version's format.
    pub fn read(bytes: Vec<u8>, touched: Millis) -> Option<SkillPart> {
        let head: Vec<u64> = words(&bytes).take(HEADER_WORDS + ROW_WORDS).collect();
        let [FORMAT, _, 1, triggers, buckets, postings, .., card_end_and_flags] = head[..] else {
            return None;
        };
        let mut end = (HEADER_WORDS + ROW_WORDS) * 8;
        let mut starts = [end; 4];
        for (index, count) in [triggers, buckets.checked_add(1)?, postings].into_iter().enumerate() {
            end = end.checked_add(usize::try_from(count).ok()?.checked_mul(8)?)?;
            starts[index + 1] = end;
        }
        let card_bytes = bytes.len().checked_sub(end)?;
        if card_bytes as u64 != card_end_and_flags >> 8 {
            return None;
        }
        Some(SkillPart { bytes, starts, touched })
    }

    fn row(&self) -> Vec<u64> {
        words(&self.bytes[HEADER_WORDS * 8..self.starts[0]]).collect()
    }

    fn triggers(&self) -> &[u8] {
        &self.bytes[self.starts[0]..self.starts[1]]
    }

    fn postings(&self) -> &[u8] {
        &self.bytes[self.starts[2]..self.starts[3]]
    }

    fn card(&self) -> &[u8] {
        &self.bytes[self.starts[3]..]
    }
}

impl Segment {
    /// Answers every query as [`Segment::build`] of the same skills would. Within a bucket, its postings are in
    /// the order of the skills and not of the terms.
    pub(crate) fn merge(parts: &[SkillPart]) -> Arc<[u8]> {
        let posting_count: usize = parts.iter().map(|part| part.postings().len() / 8).sum();
        let buckets = posting_count.div_ceil(POSTINGS_A_BUCKET).max(1);
        let bucket_for = |posting: u64| bucket_of((posting >> 32) as u32, buckets as u64) as usize;

        // Each bucket starts where those before it end.
        let mut directory = vec![0; buckets + 1];
        for part in parts {
            for posting in words(part.postings()) {
                directory[bucket_for(posting) + 1] += 1;
            }
        }
        for bucket in 0..buckets {
            directory[bucket + 1] += directory[bucket];
        }

        let mut rows = Vec::new();
        let mut triggers = Vec::new();
        let mut card_end = 0;
        for (number, part) in parts.iter().enumerate() {
            let row = part.row();
            card_end += part.card().len();
            let card_end_and_flags = (card_end as u64) << 8 | row[4] & 0xff;
            rows.extend([row[0], row[1], row[2], part.touched as u64, card_end_and_flags]);
            for anchors in words(part.triggers()).step_by(2) {
                triggers.extend([anchors, number as u64]);
            }
        }

        let header =
            [FORMAT, 0, parts.len() as u64, triggers.len() as u64, buckets as u64, posting_count as u64];
        let head = [&header[..], &rows, &triggers, &directory].concat();
        let cards_start = (head.len() + posting_count) * 8;
        // It is filled where it will stay. A `Vec` would be copied once more.
        let mut segment: Arc<[u8]> = std::iter::repeat_n(0, cards_start + card_end).collect();
        let bytes = Arc::get_mut(&mut segment).expect("nothing else has it yet");
        let (numbers, cards) = bytes.split_at_mut(cards_start);
        let (head_slots, slots) = numbers.as_chunks_mut().0.split_at_mut(head.len());
        for (slot, word) in head_slots.iter_mut().zip(head) {
            *slot = word.to_le_bytes();
        }

        let mut next_slot = directory;
        for (number, part) in parts.iter().enumerate() {
            for posting in words(part.postings()) {
                let slot = &mut next_slot[bucket_for(posting)];
                // In its own part, each skill has the number 0.
                slots[*slot as usize] = (posting | (number as u64) << WEIGHT_BITS).to_le_bytes();
                *slot += 1;
            }
        }
        let mut card_start = 0;
        for card in parts.iter().map(SkillPart::card) {
            cards[card_start..][..card.len()].copy_from_slice(card);
            card_start += card.len();
        }
        segment
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::search::segment::term;
    use crate::search::{Card, Indexed};
    use crate::skill::{Scope, SkillFile};

    fn skill(number: usize) -> Indexed {
        if number == 3 {
            return Indexed::removed(3);
        }
        let body: String = (0..100).map(|word| format!("word{} ", word * (number + 1))).collect();
        let text = format!("---\ndescription: Skill {number}.\ntriggers: ship it {number}, go\n---\n{body}");
        let file = SkillFile::parse(&text).unwrap();
        let card = Card::of(&format!("skill-{number}"), Scope::Project, &file);
        Indexed { touched: number as Millis, ..Indexed::of(card, file.body) }
    }

    #[test]
    fn merged_parts_answer_as_one_segment_of_all_would() {
        let skills: Vec<Indexed> = (0..8).map(skill).collect();
        let mut parts = Vec::new();
        for skill in &skills {
            parts.push(
                SkillPart::read(Segment::build(std::slice::from_ref(skill), 0), skill.touched).unwrap(),
            );
        }
        let whole = Segment::of(&skills);
        let segment = Segment::in_memory(Segment::merge(&parts));

        let rows_and_triggers = |segment: &Segment| {
            let start = HEADER_WORDS as u64 * 8;
            segment.bytes(start, segment.starts[1] - start).into_owned()
        };
        assert_eq!(rows_and_triggers(&segment), rows_and_triggers(&whole));
        for number in 0..skills.len() {
            assert_eq!(format!("{:?}", segment.card(number)), format!("{:?}", whole.card(number)));
        }
        let [_, _, postings_start, cards_start] = whole.starts;
        assert_eq!(segment.starts[3] - segment.starts[2], cards_start - postings_start);
        for posting in words(&whole.bytes(postings_start, cards_start - postings_start)) {
            let term = (posting >> 32) as u32;
            assert!(segment.postings(term).eq(whole.postings(term)));
        }
        let having: Vec<usize> = segment.postings(term("word12")).map(|(number, _)| number).collect();
        assert_eq!(having, [0, 1, 2, 5]);
    }

    #[test]
    fn a_part_that_is_cut_short_or_of_another_format_is_not_read() {
        let bytes = Segment::build(&[skill(0)], 0);
        for length in 0..bytes.len() {
            assert!(SkillPart::read(bytes[..length].to_vec(), 0).is_none(), "{length}");
        }
        assert!(SkillPart::read([b"wwindex1", &bytes[8..]].concat(), 0).is_none());
    }
}
