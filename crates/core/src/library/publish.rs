//! Keeps the published files and the database in step, in both directions.
//!
//! Each skill remembers which revision is on disk. Files that match neither that revision nor a
//! later one are a person's work, and become a revision before anything overwrites them.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use super::package::{Location, Package};
use super::write::Operation;
use super::{Content, Library, Revision, RevisionAction, Scope, Shelf, Skill, Skills, State};
use crate::skill::{MAX_FILE_BYTES, SkillFile};
use crate::time::Millis;
use crate::{Error, Result, files, parallel};

/// The folder of a shelf's live or archived skills. The archive is beside the live ones, not
/// among them, because some hosts search a skills folder to any depth.
pub(super) fn folder(data: &Path, shelf: &Shelf, state: State) -> PathBuf {
    let base = match shelf.scope {
        Scope::Project => data.join("projects").join(&shelf.project),
        scope => data.join(scope.to_string()),
    };
    base.join(if state == State::Archived { "archive" } else { "skills" })
}

/// Where the live skills of a scope are published.
pub fn skills_folder(data: &Path, scope: Scope, project: &str) -> PathBuf {
    folder(data, &Shelf { scope, project: project.to_owned() }, State::Active)
}

/// The file of the skill named `name` in `folder`, and its stamp.
pub(crate) fn skill_file(folder: &Path, name: &str) -> Option<(PathBuf, String)> {
    find_in(folder, name, false).map(|(location, stamp)| (location.file, stamp))
}

pub(crate) fn read_skill(file: &Path) -> Option<SkillFile> {
    SkillFile::read(&Location { file: file.to_owned(), is_flat: true }.read_file().ok()?).ok()
}

fn location(data: &Path, name: &str, revision: &Revision) -> Location {
    Location::within(&folder(data, &revision.shelf, revision.state), name, revision.content.is_flat)
}

/// The name of the skill that a folder's entry would be.
pub(crate) fn skill_name(entry: &Path) -> Option<&str> {
    let name = entry.file_name()?.to_str()?;
    let is_skill = !name.starts_with('.')
        && !crate::text::among(&name.to_lowercase(), "readme.md license.md changelog.md skill.md");
    is_skill.then(|| name.strip_suffix(".md").unwrap_or(name))
}

pub(super) fn is_plain_name(name: &str) -> bool {
    !name.starts_with('.') && files::is_one_name(name)
}

/// The skill named `name` in `folder`, in either form.
pub(super) fn find_in(folder: &Path, name: &str, prefers_flat: bool) -> Option<(Location, String)> {
    [prefers_flat, !prefers_flat].into_iter().find_map(|is_flat| {
        let location = Location::within(folder, name, is_flat);
        let stamp = location.stamp()?;
        if files::is_in_another_case(location.entry()) { None } else { Some((location, stamp)) }
    })
}

#[derive(Clone, Copy)]
pub(super) struct Publisher<'a> {
    pub library: &'a Library<'a>,
    pub data: &'a Path,
}

impl<'a> Publisher<'a> {
    fn skills(self) -> Skills<'a> {
        self.library.skills()
    }

    pub fn location_of(self, skill: &Skill) -> Location {
        Location::within(&folder(self.data, &skill.shelf, skill.state), &skill.name, skill.is_flat)
    }

    /// Moves a skill's files to a new name, and then has `record` store that. If a crash comes between the
    /// two, the files are found as a new skill, and the old one is archived with its history.
    pub fn rename(self, skill: &Skill, name: &str, record: impl FnOnce() -> Result<Skill>) -> Result<Skill> {
        let old = self.location_of(skill);
        let new = self.location_of(&Skill { name: name.to_owned(), ..skill.clone() });
        relocate(&old, &new)?;
        let recorded = record();
        if recorded.is_err() {
            relocate(&new, &old)?;
        }
        recorded
    }

    /// File times tell which skills need a closer look, so the usual case writes nothing.
    pub fn sync_shelf(self, shelf: &Shelf) -> Result<()> {
        let live = folder(self.data, shelf, State::Active);
        let skills = self.skills().publications(shelf)?;
        let entries: Vec<PathBuf> = fs::read_dir(&live)
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.file_name().into())
            .collect();
        let mut by_name: FxHashMap<&str, Option<&Publication>> =
            entries.iter().filter_map(|entry| Some((skill_name(entry)?, None))).collect();
        by_name.extend(skills.iter().map(|skill| (skill.name.as_str(), Some(skill))));
        let all: Vec<(&str, Option<&Publication>)> = by_name.into_iter().collect();
        let mut changed = parallel::filter(&all, |(name, skill)| has_changed(&live, name, *skill));
        if changed.is_empty() {
            return Ok(());
        }
        changed.sort_unstable_by_key(|(name, _)| *name);
        self.library.write(|| {
            for (name, _) in changed {
                self.record_file_changes(shelf, name)?;
            }
            self.library.indexer().refresh(shelf)
        })
    }

    pub fn sync_packages(self, shelf: &Shelf) -> Result<()> {
        self.sync_shelf(shelf)?;
        let with_attachments = self.skills().names_with_attachments(shelf)?;
        let entries = files::entries(&folder(self.data, shelf, State::Active));
        let packages = parallel::filter(&entries, |entry| {
            let had_others = skill_name(entry).is_some_and(|name| with_attachments.contains(name));
            had_others || fs::read_dir(entry).is_ok_and(|files| files.count() > 1)
        });
        if packages.is_empty() {
            return Ok(());
        }
        self.library.write(|| {
            for name in packages.iter().filter_map(|entry| skill_name(entry)) {
                self.record_file_changes(shelf, name)?;
            }
            self.library.indexer().refresh(shelf)
        })
    }

    pub fn sync_skill(self, shelf: &Shelf, name: &str) -> Result<()> {
        if !is_plain_name(name) {
            return Ok(());
        }
        let live = folder(self.data, shelf, State::Active);
        let before = self.skills().on_shelf_named(shelf, name)?;
        // A package's other files leave no trace in its stamp.
        let has_attachments = before.is_some() && files::entries(&live.join(name)).len() > 1;
        if !has_attachments && !has_changed(&live, name, before.as_ref().map(Publication::of).as_ref()) {
            return Ok(());
        }
        self.library.write(|| {
            let after = self.record_file_changes(shelf, name)?;
            let stamps =
                |skill: Option<Skill>| skill.map(|skill| (skill.version.generation, skill.published_stamp));
            if stamps(after) != stamps(before) {
                self.library.indexer().refresh(shelf)?;
            }
            Ok(())
        })
    }

    /// Records what was done to a skill's files, and returns the skill as it then is. Needs the write lock.
    pub fn record_file_changes(self, shelf: &Shelf, name: &str) -> Result<Option<Skill>> {
        let Some(skill) = self.skills().on_shelf_named(shelf, name)? else {
            return self.record_unknown(shelf, name);
        };
        let published = self.published_revision(&skill)?.filter(|revision| revision.state != State::Archived);
        let published_shelf = published.as_ref().map_or(shelf, |revision| &revision.shelf).clone();
        let live = folder(self.data, &published_shelf, State::Active);
        let Some((location, stamp)) = find_in(&live, name, skill.is_flat) else {
            return self.record_missing(skill, published, &live).map(Some);
        };
        let mut package = location.read()?;
        if let Some(revision) = &published {
            package.content.keep_executable_flags_of(&revision.content);
        }
        if self.is_our_own(&skill, &package, published.as_ref())? {
            if stamp == skill.published_stamp {
                return Ok(Some(skill));
            }
            let generation = skill.published_generation;
            return self.skills().mark_published(skill, generation, stamp).map(Some);
        }
        let edit = Operation {
            shelf: published_shelf,
            written_at: Some(self.written_at(&location)),
            ..Operation::on(
                &skill,
                package.keep(self.skills())?,
                RevisionAction::HandEdit,
                "its file was edited",
            )
        };
        self.record_as_published(Some(&skill), edit, stamp).map(Some)
    }

    fn published_revision(self, skill: &Skill) -> Result<Option<Revision>> {
        match skill.published_generation {
            0 => Ok(None),
            generation => self.skills().revision(skill, generation).map(Some),
        }
    }

    /// A file that the database does not know: someone added it, or it has outlived a rebuilt database.
    fn record_unknown(self, shelf: &Shelf, name: &str) -> Result<Option<Skill>> {
        let places = [
            (State::Active, RevisionAction::Create, "its file was added"),
            (State::Archived, RevisionAction::Archive, "it was found in the archive"),
        ];
        for (state, action, reason) in places {
            if let Some((location, stamp)) = find_in(&folder(self.data, shelf, state), name, false) {
                let content = location.read()?.keep(self.skills())?;
                let operation = Operation {
                    state,
                    written_at: Some(self.written_at(&location)),
                    ..Operation::create(name, shelf.clone(), content, action, reason)
                };
                return self.record_as_published(None, operation, stamp).map(Some);
            }
        }
        Ok(None)
    }

    fn record_missing(self, skill: Skill, published: Option<Revision>, live: &Path) -> Result<Skill> {
        let Some(revision) = published else { return Ok(skill) };
        if !live.exists() {
            // With the whole folder gone, as on another machine, nobody removed this one skill.
            return self.skills().mark_published(skill, 0, String::new());
        }
        if revision.generation != skill.version.generation {
            return Ok(skill);
        }
        let removal =
            Operation::on(&skill, revision.content, RevisionAction::Archive, "its file was removed");
        self.library.record(Some(&skill), Operation { state: State::Archived, ..removal })
    }

    fn record_as_published(
        self,
        current: Option<&Skill>,
        operation: Operation,
        stamp: String,
    ) -> Result<Skill> {
        let skill = self.library.record(current, operation)?;
        let generation = skill.version.generation;
        self.skills().mark_published(skill, generation, stamp)
    }

    /// Moving a whole package into place touches only its folder.
    fn written_at(self, location: &Location) -> Millis {
        let touched = |path: &Path| path.metadata().map_or(0, |metadata| files::touched(&metadata));
        self.library.store.clock().at_file_time(touched(&location.file).max(touched(location.entry())))
    }

    pub fn recover_archives(self) -> Result<()> {
        self.library.write(|| {
            for scope in Scope::STORED {
                let shelf = self.library.shelf(scope);
                for entry in files::entries(&folder(self.data, &shelf, State::Archived)) {
                    if let Some(name) = skill_name(&entry) {
                        self.record_file_changes(&shelf, name)?;
                    }
                }
            }
            Ok(())
        })
    }

    /// Whether each file is as some publishing left it, finished or cut short.
    fn is_our_own(self, skill: &Skill, package: &Package, published: Option<&Revision>) -> Result<bool> {
        let found = &package.content;
        if published.is_some_and(|revision| revision.content == *found) {
            return Ok(true);
        }
        let mut ours: Vec<Content> = Vec::new();
        for generation in skill.published_generation + 1..=skill.version.generation {
            ours.push(self.skills().revision(skill, generation)?.content);
        }
        if ours.is_empty() {
            return Ok(false);
        }
        ours.extend(published.map(|revision| revision.content.clone()));
        let has_our_file = ours.iter().any(|content| content.file == found.file);
        let has_our_attachments = found.attachments.iter().all(|(name, attachment)| {
            ours.iter()
                .filter_map(|content| content.attachments.get(name))
                .any(|our| our.digest == attachment.digest)
        });
        Ok(has_our_file && has_our_attachments)
    }

    /// Writes the files of every skill that is behind. It can be repeated after a crash. A file that
    /// cannot be written holds up no other, and is an error only for a skill changed `since`.
    pub fn publish(self, since: Millis) -> Result<()> {
        if self.skills().unpublished()?.is_empty() {
            return Ok(());
        }
        let mut own_failure = None;
        self.library.partition().write(|| {
            let mut shelves: HashSet<Shelf> =
                self.skills().unpublished()?.into_iter().map(|skill| skill.shelf).collect();
            for shelf in &shelves {
                // A folder that is gone comes back whole. With one skill in it, the rest would seem removed.
                if !folder(self.data, shelf, State::Active).exists() {
                    self.skills().mark_shelf_unpublished(shelf)?;
                }
            }
            let mut written = Vec::new();
            for skill in self.skills().unpublished()? {
                // A skill that has moved leaves a gap in the index of the shelf that it was on.
                shelves.extend(self.published_revision(&skill)?.map(|revision| revision.shelf));
                let is_own_change = skill.updated_at >= since;
                match self.publish_skill(skill) {
                    Ok(paths) => written.extend(paths),
                    Err(error @ Error::File { .. }) if is_own_change => own_failure = Some(error),
                    Err(Error::File { .. }) => {}
                    Err(error) => return Err(error),
                }
            }
            // Otherwise a power cut could leave an old file that the database takes for a newer edit.
            files::flush_all(self.data, &written).map_err(Error::file(self.data))?;
            shelves.iter().try_for_each(|shelf| self.library.indexer().refresh(shelf))
        })?;
        own_failure.map_or(Ok(()), Err)
    }

    /// Returns the skill's files.
    fn publish_skill(self, skill: Skill) -> Result<Vec<PathBuf>> {
        // An edit made since the operation was applied is the later change, and wins.
        let skill = match self.record_file_changes(&skill.shelf, &skill.name)? {
            Some(skill) if skill.published_generation != skill.version.generation => skill,
            _ => return Ok(Vec::new()),
        };
        let revision = self.skills().revision(&skill, skill.version.generation)?;
        let target = location(self.data, &skill.name, &revision);
        if let Some(published) = self.published_revision(&skill)? {
            relocate(&location(self.data, &skill.name, &published), &target)?;
        }
        check_case_is_free(&target)?;
        for place in [target.entry(), &target.file] {
            // A link to nothing, or a file where a folder belongs.
            let fits = if place == target.file { place.is_file() } else { place.is_dir() };
            if !fits && place.symlink_metadata().is_ok() {
                set_aside(place).map_err(Error::file(place))?;
            }
        }
        let on_disk = target.read_if_there()?;
        let is_too_large =
            |content: &Content| content.file.len() > MAX_FILE_BYTES && *content != revision.content;
        if on_disk.as_ref().is_some_and(is_too_large) {
            // Its revision holds only its start, so the file itself has to stay.
            let aside = target.file.with_extension("md.too-large");
            fs::rename(&target.file, &aside).map_err(Error::file(&aside))?;
        }
        target.write(on_disk.as_ref(), &revision.content, self.skills())?;
        self.skills().mark_published(skill, revision.generation, target.stamp().unwrap_or_default())?;
        Ok(target.files_of(&revision.content))
    }
}

/// The little of a skill that tells whether its file is as it was left. The worker reads it for every skill.
pub(super) struct Publication {
    pub name: String,
    pub is_flat: bool,
    pub is_archived: bool,
    /// A revision has yet to be written.
    pub is_behind: bool,
    pub stamp: String,
}

impl Publication {
    fn of(skill: &Skill) -> Publication {
        Publication {
            name: skill.name.clone(),
            is_flat: skill.is_flat,
            is_archived: skill.is_archived(),
            is_behind: skill.published_generation != skill.version.generation,
            stamp: skill.published_stamp.clone(),
        }
    }
}

fn has_changed(live: &Path, name: &str, skill: Option<&Publication>) -> bool {
    let stamp = find_in(live, name, skill.is_some_and(|skill| skill.is_flat)).map(|(_, stamp)| stamp);
    match skill {
        Some(skill) if skill.is_behind => true,
        Some(skill) if !skill.is_archived => stamp.as_ref() != Some(&skill.stamp),
        _ => stamp.is_some(),
    }
}

/// Moves a skill whole, so that files the store does not hold, such as links, go with it.
fn relocate(from: &Location, to: &Location) -> Result<()> {
    if from == to || from.stamp().is_none() {
        return Ok(());
    }
    let (source, target) =
        if from.is_flat == to.is_flat { (from.entry(), to.entry()) } else { (&*from.file, &*to.file) };
    let only_changes_case =
        source.as_os_str().eq_ignore_ascii_case(target) && files::is_in_another_case(target);
    if only_changes_case {
        // Some file systems take that for no change, so it goes by way of a third name.
        let between = source.with_added_extension(crate::digest::random_id(4));
        fs::rename(source, &between).map_err(Error::file(source))?;
        return fs::rename(&between, target).map_err(Error::file(target));
    }
    check_case_is_free(to)?;
    let moved = fs::create_dir_all(target.parent().unwrap_or(target)).and_then(|()| {
        if target.is_dir() || target.is_symlink() {
            // An older archived copy, or what is left of a package whose skill file was removed.
            set_aside(target)?;
        }
        files::move_entry(source, target)
    });
    moved.map_err(Error::file(target))
}

/// Writing `ship` would overwrite the files of a skill named `Ship`, where case is ignored.
fn check_case_is_free(location: &Location) -> Result<()> {
    if files::is_in_another_case(location.entry()) {
        let clash = std::io::Error::other("another skill's name differs only in case: rename one of them");
        return Err(Error::file(location.entry())(clash));
    }
    Ok(())
}

/// Gives what is in the way a hidden name.
fn set_aside(path: &Path) -> std::io::Result<()> {
    let name = format!(".{}-{}", path.file_name().unwrap_or_default().display(), crate::digest::random_id(4));
    fs::rename(path, path.with_file_name(name))
}
