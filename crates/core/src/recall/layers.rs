//! One shelf's segments, with whatever has happened to its files since they were indexed.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use crate::files;
use crate::library::{self, BASE_FILE, CHANGES_FILE, Scope};
use crate::search::segment::{Indexed, SegmentRow, hash};
use crate::search::{Card, Segment};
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

/// The published shelves of a project, as their files are now. With no project, the others alone.
pub fn published_layers(data: &Path, project: Option<&str>, now: Millis) -> Vec<Layer> {
    let mut layers = Vec::new();
    for scope in Scope::STORED {
        if scope != Scope::Project || project.is_some() {
            let folder = library::skills_folder(data, scope, project.unwrap_or_default());
            layers.push(Layer::published(folder, scope, now));
        }
    }
    layers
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
        let mut segments = Vec::new();
        for name in [CHANGES_FILE, BASE_FILE] {
            segments.extend(Segment::open(&folder.with_file_name(name)));
        }
        let is_few = segments.iter().map(|segment| segment.rows.len()).sum::<usize>() <= FEW;
        let mut is_stale = has_changed_since(&folder, segments.first()) && !is_being_written(&folder);
        if is_few || is_stale {
            let changes = unindexed(&folder, scope, &segments, is_few, now);
            if !changes.is_empty() {
                segments.insert(0, Segment::of(&changes));
                is_stale = true;
            }
        }
        Layer { segments, folder: Some(folder), is_stale }
    }
}

/// Whether an entry has come or gone since the `newest` segment was built.
fn has_changed_since(folder: &Path, newest: Option<&Segment>) -> bool {
    let Ok(metadata) = folder.metadata() else { return false };
    newest.is_none_or(|segment| segment.folder != hash(&files::stamp(&metadata)))
}

/// A long import changes the folder all the time, and indexes it when it is done.
fn is_being_written(folder: &Path) -> bool {
    std::fs::File::open(folder.with_file_name(library::BULK_LOCK))
        .is_ok_and(|lock| lock.try_lock_shared().is_err())
}

/// A skill as the newest segment that has it knows it.
#[derive(Clone, Copy)]
struct KnownSkill<'s> {
    segment: &'s Segment,
    number: usize,
}

impl KnownSkill<'_> {
    fn row(&self) -> &SegmentRow {
        &self.segment.rows[self.number]
    }
}

/// What has been added to or removed from the folder, and with `check_all` what has been edited.
fn unindexed(
    folder: &Path,
    scope: Scope,
    segments: &[Segment],
    check_all: bool,
    now: Millis,
) -> Vec<Indexed> {
    let mut not_yet_seen = FxHashMap::default();
    for segment in segments.iter().rev() {
        not_yet_seen.reserve(segment.rows.len());
        for (number, row) in segment.rows.iter().enumerate() {
            not_yet_seen.insert(row.name, KnownSkill { segment, number });
        }
    }

    let mut changes = Vec::new();
    let entries = std::fs::read_dir(folder).into_iter().flatten();
    for entry in entries.filter_map(Result::ok) {
        let entry = PathBuf::from(entry.file_name());
        let Some(name) = library::skill_name(&entry) else { continue };
        let known = not_yet_seen.remove(&hash(name));
        let live = known.filter(|known| !known.row().is_removed());
        let is_worth_a_look = check_all || live.is_none();
        if !is_worth_a_look || changes.len() >= FEW {
            continue;
        }
        let Some((path, stamp)) = library::skill_file(folder, name) else { continue };
        if known.is_some_and(|known| known.row().stamp == hash(&stamp)) {
            continue;
        }
        let earlier = live.and_then(|live| live.segment.card(live.number));
        let content = library::read_skill(&path)
            .map(|file| (Card::of(name, scope, &file).following(earlier), file.body));
        changes.push(Indexed { name: hash(name), content, version: 0, stamp: 0, touched: now });
    }
    for (name, gone) in not_yet_seen {
        if !gone.row().is_removed() {
            changes.push(Indexed::removed(name));
        }
    }
    changes
}
