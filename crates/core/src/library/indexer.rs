//! Keeps each shelf's recall index in step with its skills.
//!
//! Indexing thousands of skills takes a moment, so a change rewrites only a small second segment.
//! The two are merged after an import, or in the background.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Actor, Content, Library, Owner, RevisionAction, Scope, Shelf, Skill, State, publish};
use crate::search::segment::hash;
use crate::search::{Card, Indexed, Segment, Symptom};
use crate::skill::SkillFile;
use crate::time::Millis;
use crate::{Error, Result, files, parallel};

/// Beside a shelf's `skills` folder: all its skills at some time, and what has changed since.
pub(crate) const BASE_FILE: &str = "index";
pub(crate) const CHANGES_FILE: &str = "index-changes";
/// Held beside a shelf's folder while many of its skills are written.
pub(crate) const BULK_LOCK: &str = "importing";
/// Past this many changes a merge is due.
const MERGE_SOON: usize = 24;
/// Past this many it is done at once.
const MERGE_NOW: usize = 200;

#[derive(Clone, Copy)]
pub struct Indexer<'a> {
    pub(super) library: &'a Library<'a>,
}

/// The little of a skill that tells whether its row in the index is out of date. Each change reads it for
/// every skill of the shelf.
pub(super) struct IndexState {
    pub id: String,
    pub name: String,
    pub generation: i64,
    pub is_archived: bool,
    pub published_stamp: String,
    pub touched_at: Millis,
}

/// A skill's row in the index, before its text has been read.
struct Unloaded {
    id: String,
    /// From its proposals. Version 0.1.0 kept a skill's failures there, and not in its file.
    symptoms: Vec<Symptom>,
    row: Indexed,
}

/// What has to be written to bring a shelf's index up to date.
struct IndexUpdate {
    folder: PathBuf,
    folder_stamp: u64,
    /// Whether `skills` are all of them, for a new base. Otherwise they are those that differ from the base.
    is_merge: bool,
    skills: Vec<Unloaded>,
    /// The hashed names of the base's skills that have left the shelf.
    removed: Vec<u64>,
}

impl Indexer<'_> {
    /// Merges the indexes that are due. If none is, it waits for no other writer.
    pub fn merge_due(self) -> Result<()> {
        for scope in Scope::STORED {
            if self.update_for(&self.library.shelf(scope), MERGE_SOON)?.is_some() {
                return self.write_all(MERGE_SOON);
            }
        }
        Ok(())
    }

    /// Writes the indexes anew, which mends any damage to them.
    pub fn rebuild(self) -> Result<()> {
        self.write_all(0)
    }

    /// Leaves no error line in an index that the store no longer has. An index keeps a changed skill's old
    /// card until it is merged.
    pub(crate) fn erase_outdated_symptoms(self) -> Result<()> {
        for scope in Scope::STORED {
            let shelf = self.library.shelf(scope);
            let Some(folder) = self.folder(&shelf) else { continue };
            let current = self.unloaded(&shelf)?;
            let versions: FxHashSet<u64> = current.iter().map(|skill| skill.row.version).collect();
            let in_base = may_have_outdated_symptoms(&folder.with_file_name(BASE_FILE), &versions);
            if in_base || may_have_outdated_symptoms(&folder.with_file_name(CHANGES_FILE), &versions) {
                // An index says that it knows its folder as it was when the index was written.
                self.library.sync_scope(scope)?;
                let merge_past = if in_base { 0 } else { MERGE_NOW };
                self.library.partition().write(|| self.write_shelf(&shelf, merge_past))?;
            }
        }
        Ok(())
    }

    /// Each skill's card, where an index has it as the skill now is, with nothing from a proposal in it.
    /// For many skills, that is far quicker than reading them.
    pub(crate) fn indexed_cards(self, skills: &[Skill]) -> Vec<Option<Card>> {
        let mut segments = Vec::new();
        for folder in Scope::STORED.into_iter().filter_map(|scope| self.folder(&self.library.shelf(scope))) {
            for file in [BASE_FILE, CHANGES_FILE] {
                segments.extend(Segment::open(&folder.with_file_name(file)));
            }
        }
        let mut by_version = FxHashMap::default();
        for segment in &segments {
            for (number, row) in segment.rows.iter().enumerate() {
                by_version.insert(row.version, (segment, number));
            }
        }
        let card_of = |skill: &Skill| {
            let (segment, number) = by_version.get(&IndexState::of(skill).row_version(&[]))?;
            segment.card(*number)
        };
        skills.iter().map(card_of).collect()
    }

    /// Whether a change has left an index that [`Indexer::merge_due`] should merge.
    pub fn needs_merge(self) -> bool {
        self.library.needs_merge.get()
    }

    /// A segment of one skill, for a server to store.
    pub(super) fn part(self, skill: &Skill) -> Result<Vec<u8>> {
        let failures = self.library.proposals().failures_by_skill(&skill.shelf)?.remove(skill.id());
        let symptoms: Vec<Symptom> = failures.unwrap_or_default().iter().filter_map(Symptom::of).collect();
        let file = read(skill, &self.library.skills().content(skill)?);
        let content = self.completed(skill, file, &symptoms)?;
        let indexed =
            Indexed { name: hash(&skill.name), content, version: 0, stamp: 0, touched: skill.touched_at };
        Ok(Segment::build(&[indexed], 0))
    }

    /// Runs `work`, which writes many skills to `shelf`, and indexes them once at the end.
    pub(crate) fn in_bulk<T>(self, shelf: &Shelf, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let Some(folder) = self.folder(shelf) else { return work() };
        let path = folder.with_file_name(BULK_LOCK);
        let lock = files::open_to_append(&path).map_err(Error::file(&path))?;
        lock.lock().map_err(Error::file(&path))?;
        self.library.defers_indexing.set(true);
        let outcome = work();
        self.library.defers_indexing.set(false);
        self.library.partition().write(|| self.write_shelf(shelf, MERGE_SOON))?;
        outcome
    }

    /// Needs the write lock.
    pub(super) fn refresh(self, shelf: &Shelf) -> Result<()> {
        if self.library.defers_indexing.get() { Ok(()) } else { self.write_shelf(shelf, MERGE_NOW) }
    }

    fn folder(self, shelf: &Shelf) -> Option<PathBuf> {
        Some(publish::folder(self.library.publisher()?.data, shelf, State::Active))
    }

    fn write_all(self, merge_past: usize) -> Result<()> {
        self.library.partition().write(|| {
            for scope in Scope::STORED {
                self.write_shelf(&self.library.shelf(scope), merge_past)?;
            }
            Ok(())
        })
    }

    fn write_shelf(self, shelf: &Shelf, merge_past: usize) -> Result<()> {
        let Some(update) = self.update_for(shelf, merge_past)? else { return Ok(()) };
        let mut rows = self.load(&update.skills)?;
        let changes_file = update.folder.with_file_name(CHANGES_FILE);
        if update.is_merge {
            write_segment(&update.folder.with_file_name(BASE_FILE), &rows, update.folder_stamp)?;
            return write_segment(&changes_file, &[], update.folder_stamp);
        }
        rows.extend(update.removed.into_iter().map(Indexed::removed));
        write_segment(&changes_file, &rows, update.folder_stamp)
    }

    /// `None` if the shelf's index is as it should be.
    fn update_for(self, shelf: &Shelf, merge_past: usize) -> Result<Option<IndexUpdate>> {
        let Some(folder) = self.folder(shelf) else { return Ok(None) };
        let Ok(metadata) = folder.metadata() else { return Ok(None) };
        let folder_stamp = hash(&files::stamp(&metadata));

        let mut skills = self.unloaded(shelf)?;
        let base = Segment::open(&folder.with_file_name(BASE_FILE));
        let base_rows = base.map(|base| base.rows).unwrap_or_default();
        // What is left of these after the loop has been removed from the shelf.
        let mut removed: FxHashMap<u64, u64> = base_rows.iter().map(|row| (row.name, row.version)).collect();
        let mut changed = FxHashSet::default();
        for skill in &skills {
            if removed.remove(&skill.row.name) != Some(skill.row.version) {
                changed.insert(skill.row.name);
            }
        }

        let differences = changed.len() + removed.len();
        if merge_past == 0 || differences > merge_past {
            return Ok(Some(IndexUpdate {
                folder,
                folder_stamp,
                is_merge: true,
                skills,
                removed: Vec::new(),
            }));
        }
        if differences > MERGE_SOON {
            self.library.needs_merge.set(true);
        }
        skills.retain(|skill| changed.contains(&skill.row.name));
        let mut removed: Vec<u64> = removed.into_keys().collect();
        removed.sort_unstable();
        let mut wanted: Vec<(u64, u64)> = Vec::new();
        wanted.extend(skills.iter().map(|skill| (skill.row.name, skill.row.version)));
        wanted.extend(removed.iter().map(|name| (*name, Indexed::removed(*name).version)));
        let has_these_changes = |old: Segment| {
            old.folder == folder_stamp && old.rows.iter().map(|row| (row.name, row.version)).eq(wanted)
        };
        if Segment::open(&folder.with_file_name(CHANGES_FILE)).is_some_and(has_these_changes) {
            return Ok(None);
        }
        Ok(Some(IndexUpdate { folder, folder_stamp, is_merge: false, skills, removed }))
    }

    fn unloaded(self, shelf: &Shelf) -> Result<Vec<Unloaded>> {
        let mut failures = self.library.proposals().failures_by_skill(shelf)?;
        let mut rows = Vec::new();
        for state in self.library.skills().index_states(shelf)? {
            let symptoms: Vec<Symptom> =
                failures.remove(&state.id).unwrap_or_default().iter().filter_map(Symptom::of).collect();
            let row = Indexed {
                name: hash(&state.name),
                content: None,
                version: state.row_version(&symptoms),
                // A file that comes back under an archived skill's name must never pass for indexed.
                stamp: if state.is_archived { 0 } else { hash(&state.published_stamp) },
                touched: state.touched_at,
            };
            rows.push(Unloaded { id: state.id, symptoms, row });
        }
        Ok(rows)
    }

    fn load(self, skills: &[Unloaded]) -> Result<Vec<Indexed>> {
        let mut stored = Vec::new();
        for unloaded in skills {
            let Some(skill) = self.library.skills().with_id(&unloaded.id)? else { continue };
            let content = self.library.skills().content(&skill)?;
            stored.push((unloaded, skill, content));
        }
        let files = parallel::map(&stored, |(_, skill, content)| read(skill, content));
        let mut loaded = Vec::new();
        for ((unloaded, skill, _), file) in stored.into_iter().zip(files) {
            loaded
                .push(Indexed { content: self.completed(&skill, file, &unloaded.symptoms)?, ..unloaded.row });
        }
        Ok(loaded)
    }

    /// A skill's card, with what only the store knows, and its body. An archived skill is indexed only so
    /// that its failure is known again.
    fn completed(
        self,
        skill: &Skill,
        read: Option<(Card, SkillFile)>,
        proposed_symptoms: &[Symptom],
    ) -> Result<Option<(Card, String)>> {
        let Some((mut card, file)) = read else { return Ok(None) };
        card.is_accepted = self.is_accepted(skill, &file)?;
        card.relies_on = self.library.skills().relies_on(skill)?;
        if file.traits.on_failure.is_empty() {
            card.add_symptoms(proposed_symptoms);
        }
        if !skill.is_archived() {
            Ok(Some((card, file.body)))
        } else if card.symptoms.is_empty() {
            Ok(None)
        } else {
            Ok(Some((card, String::new())))
        }
    }

    /// Whether a person has written or approved each command in the file's `before`.
    fn is_accepted(self, skill: &Skill, file: &SkillFile) -> Result<bool> {
        if skill.owner == Owner::User || file.traits.before.is_empty() {
            return Ok(skill.owner == Owner::User);
        }
        let mut accepted = Vec::new();
        for revision in self.library.skills().history(skill)? {
            // A proposal that is applied with nobody asked has the system for its actor.
            let is_approved = revision.actor == Actor::Agent && revision.proposal.is_some()
                || revision.action == RevisionAction::Trust;
            if is_approved
                && revision.generation >= skill.first_generation
                && let Ok(approved) = revision.content.parse()
            {
                accepted.extend(approved.traits.before);
            }
        }
        Ok(file.traits.before.iter().all(|entry| accepted.contains(entry)))
    }
}

impl IndexState {
    fn of(skill: &Skill) -> IndexState {
        IndexState {
            id: skill.id().to_owned(),
            name: skill.name.clone(),
            generation: skill.version.generation,
            is_archived: skill.is_archived(),
            published_stamp: skill.published_stamp.clone(),
            touched_at: skill.touched_at,
        }
    }

    /// Changes with all that goes into a skill's row.
    fn row_version(&self, proposed_symptoms: &[Symptom]) -> u64 {
        let mut hasher = DefaultHasher::new();
        (&self.id, self.generation, &self.published_stamp, self.touched_at, proposed_symptoms)
            .hash(&mut hasher);
        hasher.finish()
    }
}

/// The part of indexing a skill that needs no database. `None` if it does not load.
fn read(skill: &Skill, content: &Content) -> Option<(Card, SkillFile)> {
    let file = content.parse().ok()?;
    let mut card = Card::of(&skill.name, skill.shelf.scope, &file);
    card.state = skill.state;
    card.generation = skill.version.generation;
    Some((card, file))
}

/// Whether an index file may have error lines in a row that is none of the `current` versions.
fn may_have_outdated_symptoms(file: &Path, current: &FxHashSet<u64>) -> bool {
    let Some(segment) = Segment::open(file) else { return file.exists() };
    let mut outdated =
        (0..segment.rows.len()).filter(|number| !current.contains(&segment.rows[*number].version));
    outdated.any(|number| segment.card(number).is_none_or(|card| !card.symptoms.is_empty()))
}

fn write_segment(path: &Path, skills: &[Indexed], folder_stamp: u64) -> Result<()> {
    files::replace(path, &Segment::build(skills, folder_stamp)).map_err(Error::file(path))
}

#[cfg(test)]
mod tests {
    use crate::guard;
    use crate::library::{Change, Draft, Failure, Library, Source, Support, Surroundings};
    use crate::project::Project;
    use crate::store::{Accounts, Store};

    #[test]
    fn a_forgotten_error_line_leaves_either_file_of_an_index() {
        for file in [super::BASE_FILE, super::CHANGES_FILE] {
            let folder = tempfile::tempdir().unwrap();
            let store = Store::open_file(&folder.path().join("a.db")).unwrap();
            Accounts::of(&store).ensure("ana").unwrap();
            let project = Project { id: "shop".into(), name: "shop".into(), root: "/srv/shop".into() };
            let library = Library::new(&store, "ana", project, Surroundings::data_folder(folder.path()));
            let error = guard::clean("Error: cannot find module zebrafish");
            let failures = vec![Failure { command: guard::clean("npm test"), error }];
            let support = Support { failures, ..Support::default() };
            let text = "---\nname: ship\ndescription: Ships.\n---\nTag it.\n".to_owned();
            let draft = Draft::new(Change::Create, text, guard::clean("why"), support, Source::Reviewer);
            library.proposals().open("ship", &draft).unwrap();
            library.approve("ship").unwrap();
            if file == super::BASE_FILE {
                library.indexer().rebuild().unwrap();
            }
            let path = folder.path().join("projects/shop").join(file);
            let has_line = || crate::files::read_text(&path).unwrap().contains("zebrafish");
            assert!(has_line(), "{file}");

            library.proposals().forget_evidence().unwrap();
            library.indexer().erase_outdated_symptoms().unwrap();
            assert!(!has_line(), "{file}");
        }
    }

    #[test]
    fn only_commands_that_a_person_approved_may_be_held() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open_file(&folder.path().join("a.db")).unwrap();
        Accounts::of(&store).ensure("ana").unwrap();
        let project = Project { id: "shop".into(), name: "shop".into(), root: "/srv/shop".into() };
        let library = Library::new(&store, "ana", project, Surroundings::data_folder(folder.path()));
        for (number, (before, is_approved, expected)) in [
            ("git commit", false, false),
            ("git commit", true, true),
            ("git commit", false, true),
            ("git commit, git push", false, false),
        ]
        .into_iter()
        .enumerate()
        {
            let text =
                format!("---\nname: ship\ndescription: Ships.\nbefore: {before}\n---\nStep {number}.\n");
            let target = library.skills().find("ship").unwrap().map(|skill| skill.version);
            let change = if target.is_some() { Change::Patch } else { Change::Create };
            let draft = Draft::new(change, text, guard::clean("why"), Support::default(), Source::Reviewer);
            library.proposals().open("ship", &Draft { target, ..draft }).unwrap();
            let skill = if is_approved { library.approve("ship") } else { library.apply_unasked("ship") };
            let card = library
                .indexer()
                .indexed_cards(&[library.get(&skill.unwrap().name).unwrap()])
                .remove(0)
                .unwrap();
            assert_eq!(card.is_accepted, expected, "change {number}");
        }
    }
}
