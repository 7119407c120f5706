//! Keeps each shelf's recall index in step with its skills.
//!
//! Indexing thousands of skills takes a moment, so a change rewrites only a small second segment.
//! The two are merged after an import, or in the background.

use std::collections::HashMap;
use std::path::Path;

use super::{Library, Scope, Shelf, Skill, State, Status, publish};
use crate::recall::{self, BASE_FILE, CHANGES_FILE, Card, Indexed, Segment, Symptom, hash};
use crate::store::params;
use crate::{Error, Result, files};

/// Held beside a shelf's folder while many of its skills are written.
pub(crate) const BULK_LOCK: &str = "importing";
/// Past this many changes a merge is due; past `MANY`, it is done at once.
const SOME: usize = 24;
const MANY: usize = 200;

impl Library<'_> {
    /// Takes in every change to the files, and merges the indexes that are due.
    pub fn tidy(&self) -> Result<()> {
        self.skills()?;
        self.store.write(self.account, || {
            Scope::STORED.iter().try_for_each(|scope| self.index(&self.shelf(*scope), SOME))
        })
    }

    /// Writes the indexes anew, which mends any damage to them.
    pub fn rebuild_indexes(&self) -> Result<()> {
        self.skills()?;
        self.store.write(self.account, || {
            Scope::STORED.iter().try_for_each(|scope| self.index(&self.shelf(*scope), 0))
        })
    }

    /// Whether a change has left an index that [`Library::tidy`] should merge.
    pub fn needs_tidying(&self) -> bool {
        self.is_untidy.get()
    }

    /// Runs `work`, which writes many skills to `shelf`, and indexes them once at the end.
    pub(super) fn in_bulk<T>(&self, shelf: &Shelf, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let Some(data) = self.data else { return work() };
        let path = publish::folder(data, shelf, State::Active).with_file_name(BULK_LOCK);
        let _lock = files::open_to_append(&path)
            .and_then(|lock| lock.lock().map(|()| lock))
            .map_err(Error::file(&path))?;
        self.defers_indexing.set(true);
        let done = work();
        self.defers_indexing.set(false);
        self.store.write(self.account, || self.index(shelf, SOME)).and(done)
    }

    /// Needs the write lock.
    pub(super) fn refresh_index(&self, shelf: &Shelf) -> Result<()> {
        if self.defers_indexing.get() { Ok(()) } else { self.index(shelf, MANY) }
    }

    fn index(&self, shelf: &Shelf, merge_past: usize) -> Result<()> {
        let Some(folder) = self.data.map(|data| publish::folder(data, shelf, State::Active)) else {
            return Ok(());
        };
        let Ok(stamp) = folder.metadata().map(|metadata| hash(&files::stamp(&metadata))) else {
            return Ok(());
        };
        let (base_file, changes_file) =
            (folder.with_file_name(BASE_FILE), folder.with_file_name(CHANGES_FILE));
        let skills = self.indexable(shelf)?;
        let base = Segment::open(&base_file).map(|base| base.rows).unwrap_or_default();
        let mut unseen: HashMap<u64, u64> = base.iter().map(|row| (row.name, row.version)).collect();
        let changed: Vec<_> = skills
            .iter()
            .filter(|(_, _, indexed)| unseen.remove(&indexed.name) != Some(indexed.version))
            .collect();
        if merge_past == 0 || changed.len() + unseen.len() > merge_past {
            write(&base_file, &self.loaded(skills.iter())?, stamp)?;
            return write(&changes_file, &[], stamp);
        }
        self.is_untidy.set(self.is_untidy.get() || changed.len() + unseen.len() > SOME);
        let is_written = Segment::open(&changes_file).is_some_and(|old| {
            let versions = old.rows.iter().map(|row| row.version);
            old.folder == stamp
                && versions
                    .eq(changed.iter().map(|(.., indexed)| indexed.version).chain(unseen.iter().map(|_| 0)))
        });
        if is_written && unseen.is_empty() {
            return Ok(());
        }
        let mut changes = self.loaded(changed.into_iter())?;
        changes.extend(unseen.into_keys().map(|name| Indexed {
            name,
            content: None,
            version: 0,
            stamp: 0,
            touched: 0,
        }));
        write(&changes_file, &changes, stamp)
    }

    /// A shelf's whole index, for keeping in memory.
    pub fn segment(&self, shelf: &Shelf) -> Result<Vec<u8>> {
        self.store.read(|| Ok(Segment::build(&self.loaded(self.indexable(shelf)?.iter())?, 0)))
    }

    /// Other tools' skills, which can be searched but are never pushed.
    pub fn external_layer(&self) -> recall::Layer {
        let skills = self.externals().into_iter().filter_map(|it| {
            it.content
                .parse()
                .ok()
                .map(|file| Indexed::of(Card::of(&it.name, Scope::External, &file), file.body))
        });
        recall::Layer::of(Segment::of(&skills.collect::<Vec<_>>()))
    }

    /// The skills on a shelf that are not archived, each with its symptoms and all of its entry but the content.
    fn indexable(&self, shelf: &Shelf) -> Result<Vec<(Skill, Vec<Symptom>, Indexed)>> {
        let mut symptoms = HashMap::<String, Vec<Symptom>>::new();
        for proposal in self.on_shelf(shelf).proposals_with(Status::Approved)? {
            symptoms
                .entry(proposal.name)
                .or_default()
                .extend(proposal.draft.support.failures.iter().filter_map(Symptom::of));
        }
        let skills = self.stored_skills(
            "scope = $2 AND project_id = $3 AND state <> 'archived' ORDER BY name",
            params![shelf.scope, &shelf.project],
        )?;
        let entry = |skill: Skill| {
            let symptoms = symptoms.remove(&skill.name).unwrap_or_default();
            let version = hash(&format!(
                "{} {} {} {} {symptoms:?}",
                skill.version.skill, skill.version.generation, skill.published_stamp, skill.touched_at
            ));
            let indexed = Indexed {
                name: hash(&skill.name),
                content: None,
                version,
                stamp: hash(&skill.published_stamp),
                touched: skill.touched_at,
            };
            (skill, symptoms, indexed)
        };
        Ok(skills.into_iter().map(entry).collect())
    }

    fn loaded<'i>(
        &self,
        skills: impl Iterator<Item = &'i (Skill, Vec<Symptom>, Indexed)>,
    ) -> Result<Vec<Indexed>> {
        let load = |(skill, symptoms, indexed): &(Skill, Vec<Symptom>, Indexed)| {
            let relies_on = self.relies_on(skill)?;
            let content = self.content(skill)?.parse().ok().map(|file| {
                (
                    Card {
                        state: skill.state,
                        generation: skill.version.generation,
                        symptoms: symptoms.clone(),
                        relies_on,
                        ..Card::of(&skill.name, skill.shelf.scope, &file)
                    },
                    file.body,
                )
            });
            Ok(Indexed { content, ..*indexed })
        };
        skills.map(load).collect()
    }
}

fn write(path: &Path, skills: &[Indexed], folder: u64) -> Result<()> {
    files::replace(path, &Segment::build(skills, folder)).map_err(Error::file(path))
}
