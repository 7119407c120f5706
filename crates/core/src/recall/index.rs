//! The segments that one project sees, with newer and nearer skills hiding others of their name.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use rustc_hash::{FxHashMap, FxHashSet};

use super::message::CatalogueEntry;
use crate::files;
use crate::library::{self, BASE_FILE, CHANGES_FILE, Scope};
use crate::search::query::Query;
use crate::search::segment::{self, Indexed, SegmentRow, hash};
use crate::search::{Card, Segment, rank};
use crate::skill::SkillFile;
use crate::time::Millis;

/// Up to this many skills, a hook can afford to look at every file and to read every new one.
const FEW: usize = 64;

/// One shelf's segments, the newest first.
pub struct Layer {
    pub segments: Vec<Segment>,
    /// Its skills folder, if it is published.
    pub folder: Option<PathBuf>,
    /// The files have changed since the library last looked.
    pub is_stale: bool,
}

pub struct SearchIndex {
    layers: Vec<Layer>,
    /// For each segment, its layer and place there, and which of its rows are hidden by another.
    segments: Vec<(usize, usize, Vec<bool>)>,
    cards: Remembered<Card>,
    entries: Remembered<CatalogueEntry>,
}

/// What has been worked out for each skill so far. A server asks one index the same things again and again.
struct Remembered<T>(Mutex<FxHashMap<Position, Arc<T>>>);

impl<T> Remembered<T> {
    fn new() -> Remembered<T> {
        Remembered(Mutex::default())
    }

    fn get(&self, position: Position, work_out: impl FnOnce() -> Option<T>) -> Option<Arc<T>> {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(value) = known.get(&position) {
            return Some(value.clone());
        }
        let value = Arc::new(work_out()?);
        known.insert(position, value.clone());
        Some(value)
    }
}

/// A segment's position among all, and a skill's number there.
pub(super) type Position = (usize, usize);

/// The published shelves of a project, as their files are now. With no project, the others alone.
pub fn published_layers(data: &Path, project: Option<&str>, now: Millis) -> Vec<Layer> {
    let scopes = Scope::STORED.into_iter().filter(|scope| *scope != Scope::Project || project.is_some());
    scopes
        .map(|scope| {
            Layer::published(library::skills_folder(data, scope, project.unwrap_or_default()), scope, now)
        })
        .collect()
}

/// As [`published_layers`], without the repository's skills that are not as the user trusted them in `checkout`.
pub fn layers_in_checkout(data: &Path, project: Option<&str>, checkout: &Path, now: Millis) -> Vec<Layer> {
    let mut layers = published_layers(data, project, now);
    let Some(project) = project else { return layers };
    let out_of_step = library::FollowedFiles::of(data, project).out_of_step(checkout);
    if !out_of_step.is_empty() {
        let removals: Vec<Indexed> = out_of_step.iter().map(|name| Indexed::removed(hash(name))).collect();
        layers[0].segments.insert(0, Segment::of(&removals));
    }
    layers
}

impl Layer {
    /// The skills in the user's own agent folders, as the worker last saw them.
    pub fn of_agent_folders(data: &Path) -> Option<Layer> {
        Segment::open(&library::external_index_file(data)).map(Layer::of)
    }

    pub fn of(segment: Segment) -> Layer {
        Layer { segments: vec![segment], folder: None, is_stale: false }
    }

    fn published(folder: PathBuf, scope: Scope, now: Millis) -> Layer {
        let mut segments: Vec<Segment> = [CHANGES_FILE, BASE_FILE]
            .iter()
            .filter_map(|name| Segment::open(&folder.with_file_name(name)))
            .collect();
        let is_few = segments.iter().map(|segment| segment.rows.len()).sum::<usize>() <= FEW;
        let has_moved_on = folder
            .metadata()
            .is_ok_and(|it| segments.first().is_none_or(|newest| newest.folder != hash(&files::stamp(&it))))
            && !is_being_written(&folder);
        let unindexed = if is_few || has_moved_on {
            unindexed(&folder, scope, &segments, is_few, now)
        } else {
            Vec::new()
        };
        let is_stale = has_moved_on || !unindexed.is_empty();
        if !unindexed.is_empty() {
            segments.insert(0, Segment::of(&unindexed));
        }
        Layer { segments, folder: Some(folder), is_stale }
    }
}

/// A long import changes the folder all the time, and indexes it when it is done.
fn is_being_written(folder: &Path) -> bool {
    std::fs::File::open(folder.with_file_name(library::BULK_LOCK))
        .is_ok_and(|lock| lock.try_lock_shared().is_err())
}

/// What has been added to or removed from the folder, and with `check_all` what has been edited.
fn unindexed(
    folder: &Path,
    scope: Scope,
    segments: &[Segment],
    check_all: bool,
    now: Millis,
) -> Vec<Indexed> {
    let rows = segments.iter().rev().flat_map(|segment| {
        segment.rows.iter().enumerate().map(move |(number, row)| (row.name, (segment, number)))
    });
    let mut known: FxHashMap<u64, (&Segment, usize)> = rows.collect();
    let mut changes = Vec::new();
    for entry in std::fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| PathBuf::from(entry.file_name()))
    {
        let Some(name) = library::skill_name(&entry) else { continue };
        let indexed = known.remove(&hash(name));
        let is_new = indexed.is_none_or(|(segment, number)| segment.rows[number].is_removed());
        let Some((path, stamp)) = (changes.len() < FEW && (is_new || check_all))
            .then(|| library::skill_file(folder, name))
            .flatten()
        else {
            continue;
        };
        if indexed.is_none_or(|(segment, number)| segment.rows[number].stamp != hash(&stamp)) {
            let earlier = indexed.filter(|_| !is_new).and_then(|(segment, number)| segment.card(number));
            let content = library::read_skill(&path)
                .map(|file| (Card::of(name, scope, &file).following(earlier), file.body));
            changes.push(Indexed { name: hash(name), content, version: 0, stamp: 0, touched: now });
        }
    }
    let gone = known.into_iter().filter(|(_, (segment, number))| !segment.rows[*number].is_removed());
    changes.extend(gone.map(|(name, _)| Indexed::removed(name)));
    changes
}

impl SearchIndex {
    /// `layers` go from the nearest scope to the farthest.
    pub fn new(layers: Vec<Layer>) -> SearchIndex {
        let all: Vec<(usize, usize, &Segment)> = layers
            .iter()
            .enumerate()
            .flat_map(|(layer, it)| {
                it.segments.iter().enumerate().map(move |(place, segment)| (layer, place, segment))
            })
            .collect();
        // Only names outside the largest segment can clash, and they are few.
        let largest = (0..all.len()).max_by_key(|index| all[*index].2.rows.len());
        let others = all.iter().enumerate().filter(|(index, _)| Some(*index) != largest);
        let contested: FxHashSet<u64> =
            others.flat_map(|(_, (.., segment))| segment.rows.iter().map(|row| row.name)).collect();
        let (mut taken, mut settled) = (FxHashSet::default(), FxHashSet::default());
        let segments = all.iter().map(|(layer, place, segment)| {
            let is_hidden = |row: &SegmentRow| match contested.contains(&row.name) {
                true => !settled.insert((*layer, row.name)) || row.is_removed() || !taken.insert(row.name),
                false => row.is_removed(),
            };
            (*layer, *place, segment.rows.iter().map(is_hidden).collect())
        });
        SearchIndex {
            segments: segments.collect(),
            layers,
            cards: Remembered::new(),
            entries: Remembered::new(),
        }
    }

    pub fn is_stale(&self) -> bool {
        self.layers.iter().any(|layer| layer.is_stale)
    }

    fn segment(&self, index: usize) -> &Segment {
        let (layer, place, _) = self.segments[index];
        &self.layers[layer].segments[place]
    }

    fn visible<'s, T>(
        &'s self,
        of_segment: impl Fn(&'s Segment) -> T + 's,
    ) -> impl Iterator<Item = Position> + 's
    where
        T: IntoIterator<Item = usize, IntoIter: 's>,
    {
        let numbers = move |index: usize| {
            of_segment(self.segment(index)).into_iter().map(move |number| (index, number))
        };
        (0..self.segments.len()).flat_map(numbers).filter(|(index, number)| !self.segments[*index].2[*number])
    }

    /// Every skill in scope order, with its row.
    pub(super) fn all(&self) -> impl Iterator<Item = (Position, &SegmentRow)> {
        self.visible(|segment| 0..segment.rows.len())
            .map(|(index, number)| ((index, number), &self.segment(index).rows[number]))
    }

    pub(super) fn row(&self, (index, number): Position) -> &SegmentRow {
        &self.segment(index).rows[number]
    }

    /// The nearest scope first, and there the most lately used or changed.
    pub(super) fn by_usefulness(&self) -> Vec<Position> {
        let mut all: Vec<_> =
            self.all().map(|(found, row)| (self.segments[found.0].0, -row.touched, found)).collect();
        all.sort_unstable();
        all.into_iter().map(|(.., found)| found).collect()
    }

    pub(super) fn card(&self, (index, number): Position) -> Option<Card> {
        let card = self.cards.get((index, number), || self.segment(index).card(number))?;
        Some(Card::clone(&card))
    }

    /// `None` for another tool's skill, which is in its host's own list.
    pub(super) fn catalogue_entry(&self, (index, number): Position) -> Option<Arc<CatalogueEntry>> {
        self.entries.get((index, number), || {
            let card = self.segment(index).card(number)?;
            if card.scope == Scope::External { None } else { Some(CatalogueEntry::of(&card)) }
        })
    }

    pub fn named(&self, name: &str) -> Option<Card> {
        let name = hash(name);
        self.all().find(|(_, row)| row.name == name).and_then(|(found, _)| self.card(found))
    }

    pub(super) fn maybe_triggered(&self, query: &Query) -> Vec<Position> {
        self.visible(|segment| segment.maybe_triggered(&|word| query.has_word(word))).collect()
    }

    /// Whether a phrase has too little in it to pick out a skill: only small words, or one word that
    /// many skills of this library have.
    pub(super) fn is_commonplace(&self, phrase: &str) -> bool {
        let having = |stem: &str| {
            let term = segment::term(stem);
            self.visible(move |segment| segment.postings(term).map(|(number, _)| number)).count()
        };
        let stems = crate::words::terms(phrase);
        phrase.len() > 2 && stems.len() <= 1 && stems.iter().all(|stem| having(stem) > FEW)
    }

    /// The skills that are indexed under a term.
    pub(super) fn having(&self, term: u32) -> impl Iterator<Item = Position> {
        self.visible(move |segment| segment.postings(term).map(|(number, _)| number))
    }

    /// The archived skills that are indexed under a term, unless another has taken their name.
    pub(super) fn archived_having(&self, term: u32) -> Vec<Position> {
        let mut archived = Vec::new();
        for (index, (layer, place, _)) in self.segments.iter().enumerate() {
            for (number, _) in self.segment(index).postings(term) {
                let row = self.row((index, number));
                if !row.is_removed() {
                    continue;
                }
                let mut newer_rows =
                    self.layers[*layer].segments[..*place].iter().flat_map(|newer| &newer.rows);
                let is_outdated = newer_rows.any(|newer| newer.name == row.name);
                if !is_outdated && self.all().all(|(_, live)| live.name != row.name) {
                    archived.push((index, number));
                }
            }
        }
        archived
    }

    /// The skills that share anything with the query, with their confidence, in no order.
    pub(super) fn scores(&self, query: &Query) -> Vec<(f32, Position)> {
        let mut scores: Vec<Vec<f32>> =
            self.segments.iter().map(|(.., hidden)| vec![0.0; hidden.len()]).collect();
        let skills =
            self.segments.iter().flat_map(|(.., hidden)| hidden).filter(|is_hidden| !**is_hidden).count();
        let mut postings: Vec<(u32, u32, f32)> = Vec::new();
        let mut add = |term: u32, weigh: &dyn Fn(usize, usize) -> f32| {
            let mut in_head = 0;
            postings.clear();
            for (index, (.., hidden)) in self.segments.iter().enumerate() {
                for (number, bits) in
                    self.segment(index).postings(term).filter(|(number, _)| !hidden[*number])
                {
                    let (share, is_in_head) = rank::read_bits(bits);
                    in_head += usize::from(is_in_head);
                    postings.push((index as u32, number as u32, share));
                }
            }
            let weight = weigh(postings.len(), in_head);
            postings.iter().for_each(|(index, number, share)| {
                scores[*index as usize][*number as usize] += weight * share
            });
            weight
        };
        let weights: Vec<f32> = query
            .stems
            .iter()
            .map(|stem| {
                add(segment::term(stem), &|anywhere, in_head| rank::weight(stem, skills, anywhere, in_head))
            })
            .collect();
        for (term, first, second) in &query.pairs {
            add(*term, &|_, _| rank::PAIR_WEIGHT * (weights[*first] + weights[*second]) / 2.0);
        }
        let found = scores.iter().enumerate().flat_map(|(index, scores)| {
            scores.iter().enumerate().map(move |(number, score)| (score * query.scale, (index, number)))
        });
        found.filter(|(score, _)| *score > 0.0).collect()
    }

    /// For shelves of one segment: each matching skill's position in it, and its score.
    pub(crate) fn numbered_scores(&self, text: &str) -> impl Iterator<Item = (usize, f32)> {
        self.scores(&Query::new(text, None)).into_iter().map(|(score, (_, number))| (number, score))
    }

    /// A published skill's file and its stamp.
    pub(super) fn file(&self, (index, _): Position, card: &Card) -> Option<(PathBuf, String)> {
        if let Some(place) = &card.external {
            let file = PathBuf::from(&place.file);
            let stamp = files::stamp(&file.metadata().ok()?);
            return Some((file, stamp));
        }
        library::skill_file(self.layers[self.segments[index].0].folder.as_ref()?, &card.name)
    }

    /// A published skill's path, and its file as it is on disk now.
    pub fn open(&self, card: &Card) -> Option<(Option<PathBuf>, SkillFile)> {
        let name = hash(&card.name);
        let (path, _) = self.file(self.all().find(|(_, row)| row.name == name)?.0, card)?;
        library::read_skill(&path).map(|file| (Some(path), file))
    }
}
