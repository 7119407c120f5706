//! The segments that one project sees, with newer and nearer skills hiding others of their name.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use rustc_hash::{FxHashMap, FxHashSet};

use super::Layer;
use super::catalogue::CatalogueLines;
use crate::search::query::Query;
use crate::search::segment::{self, SegmentRow, hash};
use crate::search::{Card, Segment, rank};
use crate::skill::SkillFile;
use crate::{files, library};

/// A word that more skills than this have picks out none of them.
const COMMONPLACE_SKILLS: usize = 64;

/// A server asks one index the same things again and again, so it keeps each card and catalogue line that it
/// has read.
pub struct SearchIndex {
    layers: Vec<Layer>,
    /// All the layers' segments, the nearest and newest first.
    segments: Vec<PlacedSegment>,
    /// For each skill, by its position: whether another hides it, or it is removed.
    is_hidden: Vec<bool>,
    cards: Mutex<FxHashMap<Position, Arc<Card>>>,
    catalogue: OnceLock<Mutex<CatalogueLines>>,
}

/// A skill's number among the rows of all the segments, taken in their order.
pub(super) type Position = usize;

struct PlacedSegment {
    layer: usize,
    /// Among its layer's segments.
    place: usize,
    /// The position of its first row.
    start: Position,
}

/// The skills that have one term.
struct TermMatches {
    /// How fully each is about the term.
    shares: Vec<(Position, f32)>,
    /// How many have it in their name or description.
    in_head: usize,
}

impl TermMatches {
    fn add_to(&self, scores: &mut [f32], weight: f32) {
        for (position, share) in &self.shares {
            scores[*position] += weight * share;
        }
    }
}

/// The names that may be in two segments. Those are the names outside the largest one, and they are few.
fn contested_names(layers: &[Layer]) -> FxHashSet<u64> {
    let mut segments: Vec<&Segment> = layers.iter().flat_map(|layer| &layer.segments).collect();
    segments.sort_by_key(|segment| segment.rows.len());
    segments.pop();
    segments.iter().flat_map(|segment| &segment.rows).map(|row| row.name).collect()
}

impl SearchIndex {
    /// `layers` go from the nearest scope to the farthest.
    pub fn new(layers: Vec<Layer>) -> SearchIndex {
        let contested = contested_names(&layers);
        let mut segments = Vec::new();
        let mut is_hidden = Vec::new();
        let mut live_names = FxHashSet::default();
        for (layer_number, layer) in layers.iter().enumerate() {
            let mut names_in_layer = FxHashSet::default();
            for (place, segment) in layer.segments.iter().enumerate() {
                segments.push(PlacedSegment { layer: layer_number, place, start: is_hidden.len() });
                is_hidden.extend(segment.rows.iter().map(|row| {
                    if !contested.contains(&row.name) {
                        return row.is_removed();
                    }
                    // Within a layer the newest row counts, even a removal. A removal hides no farther layer's skill.
                    let is_outdated = !names_in_layer.insert(row.name);
                    is_outdated || row.is_removed() || !live_names.insert(row.name)
                }));
            }
        }
        SearchIndex { layers, segments, is_hidden, cards: Mutex::default(), catalogue: OnceLock::new() }
    }

    pub fn is_stale(&self) -> bool {
        self.layers.iter().any(|layer| layer.is_stale)
    }

    fn segment(&self, placed: &PlacedSegment) -> &Segment {
        &self.layers[placed.layer].segments[placed.place]
    }

    fn segment_at(&self, position: Position) -> &PlacedSegment {
        self.segments.iter().rfind(|placed| placed.start <= position).expect("the first segment starts at 0")
    }

    /// Every skill in scope order, with its row.
    pub(super) fn all(&self) -> impl Iterator<Item = (Position, &SegmentRow)> {
        let rows = self.segments.iter().flat_map(|placed| &self.segment(placed).rows);
        rows.enumerate().filter(|(position, _)| !self.is_hidden[*position])
    }

    pub(super) fn row(&self, position: Position) -> &SegmentRow {
        let placed = self.segment_at(position);
        &self.segment(placed).rows[position - placed.start]
    }

    /// The nearest scope first, and there the most lately used or changed.
    pub(super) fn by_usefulness(&self) -> Vec<Position> {
        let mut keys = Vec::with_capacity(self.is_hidden.len());
        for (position, row) in self.all() {
            keys.push((self.segment_at(position).layer, -row.touched, position));
        }
        keys.sort_unstable();
        keys.into_iter().map(|(_, _, position)| position).collect()
    }

    pub(super) fn card(&self, position: Position) -> Option<Arc<Card>> {
        let mut cards = self.cards.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(card) = cards.get(&position) {
            return Some(card.clone());
        }
        let card = Arc::new(self.read_card(position)?);
        cards.insert(position, card.clone());
        Some(card)
    }

    /// As [`SearchIndex::card`], for one that need not be kept.
    pub(super) fn read_card(&self, position: Position) -> Option<Card> {
        let placed = self.segment_at(position);
        self.segment(placed).card(position - placed.start)
    }

    pub(super) fn catalogue_lines(&self) -> MutexGuard<'_, CatalogueLines> {
        let lines = self.catalogue.get_or_init(|| Mutex::new(CatalogueLines::of(self)));
        lines.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn position_of(&self, name: &str) -> Option<Position> {
        let name = hash(name);
        let (position, _) = self.all().find(|(_, row)| row.name == name)?;
        Some(position)
    }

    pub fn named(&self, name: &str) -> Option<Arc<Card>> {
        self.card(self.position_of(name)?)
    }

    pub(super) fn maybe_triggered(&self, query: &Query) -> Vec<Position> {
        let mut positions = Vec::new();
        for placed in &self.segments {
            for number in self.segment(placed).maybe_triggered(&|word| query.has_word(word)) {
                positions.push(placed.start + number);
            }
        }
        positions.retain(|position| !self.is_hidden[*position]);
        positions
    }

    /// Whether a phrase has too little in it to pick out a skill: only small words, or one word that
    /// many skills of this library have.
    pub(super) fn is_commonplace(&self, phrase: &str) -> bool {
        let is_in_many = |stem: &String| self.having(segment::term(stem)).count() > COMMONPLACE_SKILLS;
        let stems = crate::words::terms(phrase);
        phrase.len() > 2 && stems.len() <= 1 && stems.iter().all(is_in_many)
    }

    /// The skills that are indexed under a term, hidden ones too, each with its weight's bits.
    fn postings(&self, term: u32) -> impl Iterator<Item = (Position, u64)> {
        self.segments.iter().flat_map(move |placed| {
            self.segment(placed).postings(term).map(|(number, bits)| (placed.start + number, bits))
        })
    }

    /// The skills that are indexed under a term.
    pub(super) fn having(&self, term: u32) -> impl Iterator<Item = Position> {
        self.postings(term).map(|(position, _)| position).filter(|position| !self.is_hidden[*position])
    }

    /// The archived skills that are indexed under a term, unless another has taken their name.
    pub(super) fn archived_having(&self, term: u32) -> Vec<Position> {
        let mut archived = Vec::new();
        for (position, _) in self.postings(term) {
            let row = self.row(position);
            if !row.is_removed() {
                continue;
            }
            let placed = self.segment_at(position);
            let newer_segments = &self.layers[placed.layer].segments[..placed.place];
            let mut newer_rows = newer_segments.iter().flat_map(|newer| &newer.rows);
            let is_outdated = newer_rows.any(|newer| newer.name == row.name);
            if !is_outdated && self.all().all(|(_, live)| live.name != row.name) {
                archived.push(position);
            }
        }
        archived
    }

    /// Each skill's confidence, by its position. It is 0 for one that shares nothing with the query.
    pub(crate) fn scores(&self, query: &Query) -> Vec<f32> {
        let skills = self.is_hidden.iter().filter(|is_hidden| !**is_hidden).count();
        let mut scores = vec![0.0; self.is_hidden.len()];
        let mut matches = TermMatches { shares: Vec::with_capacity(skills), in_head: 0 };
        let mut weights = Vec::with_capacity(query.stems.len());
        for stem in &query.stems {
            self.find_matches(stem.term, &mut matches);
            let weight = rank::weight(stem.public, skills, matches.shares.len(), matches.in_head);
            matches.add_to(&mut scores, weight);
            weights.push(weight);
        }
        for (term, first, second) in &query.pairs {
            self.find_matches(*term, &mut matches);
            matches.add_to(&mut scores, rank::PAIR_WEIGHT * (weights[*first] + weights[*second]) / 2.0);
        }
        for score in &mut scores {
            *score *= query.scale;
        }
        scores
    }

    /// Fills `matches` anew, so that one buffer serves all of a query's terms.
    fn find_matches(&self, term: u32, matches: &mut TermMatches) {
        matches.shares.clear();
        matches.in_head = 0;
        for placed in &self.segments {
            for (number, bits) in self.segment(placed).postings(term) {
                let position = placed.start + number;
                if !self.is_hidden[position] {
                    let (share, is_in_head) = rank::read_bits(bits);
                    matches.shares.push((position, share));
                    matches.in_head += usize::from(is_in_head);
                }
            }
        }
    }

    /// A published skill's file and its stamp.
    pub(super) fn file(&self, position: Position, card: &Card) -> Option<(PathBuf, String)> {
        if let Some(place) = &card.external {
            let file = PathBuf::from(&place.file);
            let stamp = files::stamp(&file.metadata().ok()?);
            return Some((file, stamp));
        }
        let folder = self.layers[self.segment_at(position).layer].folder.as_ref()?;
        library::skill_file(folder, &card.name)
    }

    /// A published skill's path, and its file as it is on disk now.
    pub fn open(&self, card: &Card) -> Option<(Option<PathBuf>, SkillFile)> {
        let (path, _) = self.file(self.position_of(&card.name)?, card)?;
        let file = library::read_skill(&path)?;
        Some((Some(path), file))
    }
}
