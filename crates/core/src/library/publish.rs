//! Keeps the published files and the database in step, in both directions.
//!
//! Each skill remembers which revision is on disk. Files that match neither that revision nor a
//! later one are a person's work, and become a revision before anything overwrites them.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use super::package::{Location, Package};
use super::write::Operation;
use super::{Action, Content, Library, Revision, Scope, Shelf, Skill, State};
use crate::skill::{MAX_FILE_BYTES, SkillFile};
use crate::store::params;
use crate::time::Millis;
use crate::{Error, Result, files};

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
    !name.is_empty() && !name.starts_with('.') && !name.contains(['/', '\\', '\0'])
}

/// The skill named `name` in `folder`, in either form.
pub(super) fn find_in(folder: &Path, name: &str, prefers_flat: bool) -> Option<(Location, String)> {
    [prefers_flat, !prefers_flat].into_iter().find_map(|is_flat| {
        let location = Location::within(folder, name, is_flat);
        location.stamp().map(|stamp| (location, stamp))
    })
}

impl Library<'_> {
    /// A shelf's skills. File times tell which need a closer look, so the usual case writes nothing.
    pub(super) fn synced_shelf(&self, shelf: &Shelf) -> Result<Vec<Skill>> {
        let stored =
            || self.stored_skills("scope = $2 AND project_id = $3", params![shelf.scope, &shelf.project]);
        let skills = stored()?;
        let Some(data) = self.data else { return Ok(skills) };
        let live = folder(data, shelf, State::Active);
        let by_name: HashMap<&str, &Skill> =
            skills.iter().map(|skill| (skill.name.as_str(), skill)).collect();
        let entries: Vec<PathBuf> = fs::read_dir(&live)
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.file_name().into())
            .collect();
        let unknown =
            entries.iter().filter_map(|entry| skill_name(entry)).filter(|name| !by_name.contains_key(name));
        let changed: BTreeSet<&str> = by_name
            .keys()
            .copied()
            .chain(unknown)
            .filter(|name| has_changed(&live, name, by_name.get(name).copied()))
            .collect();
        if changed.is_empty() {
            return Ok(skills);
        }
        self.write(|| {
            changed.iter().try_for_each(|name| self.take_in(shelf, name).map(drop))?;
            self.refresh_index(shelf)
        })?;
        stored()
    }

    pub(super) fn synced(&self, shelf: &Shelf, name: &str) -> Result<Option<Skill>> {
        let skill = self.stored(shelf, name)?;
        let Some(data) = self.data.filter(|_| is_plain_name(name)) else { return Ok(skill) };
        let live = folder(data, shelf, State::Active);
        // A package's other files leave no trace in its stamp.
        let has_attachments = skill.is_some() && files::entries(&live.join(name)).len() > 1;
        if has_attachments || has_changed(&live, name, skill.as_ref()) {
            self.write(|| {
                let taken = self.take_in(shelf, name)?;
                let stamps = |skill: &Option<Skill>| {
                    skill.as_ref().map(|it| (it.version.generation, it.published_stamp.clone()))
                };
                if stamps(&taken) != stamps(&skill) {
                    self.refresh_index(shelf)?;
                }
                Ok(taken)
            })
        } else {
            Ok(skill)
        }
    }

    /// Records what a person did to a skill's files, and returns the skill as it then is. Needs
    /// the write lock.
    pub(super) fn take_in(&self, shelf: &Shelf, name: &str) -> Result<Option<Skill>> {
        let skill = self.stored(shelf, name)?;
        let Some(data) = self.data else { return Ok(skill) };
        let published = skill
            .as_ref()
            .filter(|it| it.published_generation > 0)
            .map(|it| self.revision(it, it.published_generation))
            .transpose()?;
        let published = published.filter(|revision| revision.state != State::Archived);
        let live = folder(data, published.as_ref().map_or(shelf, |revision| &revision.shelf), State::Active);
        let Some((found, stamp)) = find_in(&live, name, skill.as_ref().is_some_and(|skill| skill.is_flat))
        else {
            return match (skill, published) {
                // With the whole folder gone, as on another machine, nobody removed this one skill.
                (Some(skill), Some(_)) if !live.exists() => {
                    self.mark_published(skill, 0, String::new()).map(Some)
                }
                (Some(skill), Some(revision)) if revision.generation == skill.version.generation => {
                    let removal =
                        Operation::on(&skill, revision.content, Action::Archive, "its file was removed");
                    self.record(Some(&skill), Operation { state: State::Archived, ..removal }).map(Some)
                }
                (None, _) => self.take_in_archived(data, shelf, name),
                (skill, _) => Ok(skill),
            };
        };
        let package = found.read()?;
        let Some(skill) = skill else {
            let created = self.record(
                None,
                Operation::create(
                    name,
                    shelf.clone(),
                    self.keep(package)?,
                    Action::Create,
                    "its file was added",
                ),
            )?;
            return self.mark_published(created, 1, stamp).map(Some);
        };
        if self.is_our_own(&skill, &package, published.as_ref())? {
            let generation = skill.published_generation;
            return if stamp == skill.published_stamp {
                Ok(Some(skill))
            } else {
                self.mark_published(skill, generation, stamp).map(Some)
            };
        }
        let shelf = published.map_or_else(|| shelf.clone(), |revision| revision.shelf);
        let edit = Operation {
            shelf,
            ..Operation::on(&skill, self.keep(package)?, Action::HandEdit, "its file was edited")
        };
        let edited = self.record(Some(&skill), edit)?;
        let generation = edited.version.generation;
        self.mark_published(edited, generation, stamp).map(Some)
    }

    /// An archived copy outlives a database that had to be rebuilt.
    fn take_in_archived(&self, data: &Path, shelf: &Shelf, name: &str) -> Result<Option<Skill>> {
        let Some((found, stamp)) = find_in(&folder(data, shelf, State::Archived), name, false) else {
            return Ok(None);
        };
        let content = self.keep(found.read()?)?;
        let operation =
            Operation::create(name, shelf.clone(), content, Action::Archive, "it was found in the archive");
        let archived = self.record(None, Operation { state: State::Archived, ..operation })?;
        self.mark_published(archived, 1, stamp).map(Some)
    }

    /// Takes in the archived copies that the database does not know.
    pub fn recover_archives(&self) -> Result<()> {
        let Some(data) = self.data else { return Ok(()) };
        self.write(|| {
            for shelf in Scope::STORED.map(|scope| self.shelf(scope)) {
                for entry in files::entries(&folder(data, &shelf, State::Archived)) {
                    skill_name(&entry).map(|name| self.take_in(&shelf, name)).transpose()?;
                }
            }
            Ok(())
        })
    }

    /// Whether each file is as some publishing left it, finished or cut short.
    fn is_our_own(&self, skill: &Skill, package: &Package, published: Option<&Revision>) -> Result<bool> {
        if published.is_some_and(|revision| revision.content == package.content) {
            return Ok(true);
        }
        let unpublished = (skill.published_generation + 1..=skill.version.generation)
            .map(|generation| self.revision(skill, generation));
        let unpublished: Vec<Revision> = unpublished.collect::<Result<_>>()?;
        let ours: Vec<&Content> =
            unpublished.iter().chain(published).map(|revision| &revision.content).collect();
        Ok(!unpublished.is_empty()
            && ours.iter().any(|content| content.file == package.content.file)
            && package.content.attachments.iter().all(|(name, found)| {
                ours.iter().any(|it| it.attachments.get(name).is_some_and(|it| it.digest == found.digest))
            }))
    }

    /// Writes the files of every skill that is behind. It can be repeated after a crash. A file that
    /// cannot be written holds up no other, and is an error only for a skill changed `since`.
    pub(super) fn publish(&self, since: Millis) -> Result<()> {
        let behind = || self.stored_skills("published_generation <> generation", &[]);
        let Some(data) = self.data else { return Ok(()) };
        if behind()?.is_empty() {
            return Ok(());
        }
        self.store.write(self.account, || {
            let mut shelves: HashSet<Shelf> = behind()?.into_iter().map(|skill| skill.shelf).collect();
            // A folder that is gone comes back whole. With one skill in it, the rest would seem removed.
            for shelf in shelves.iter().filter(|shelf| !folder(data, shelf, State::Active).exists()) {
                let sql = "UPDATE skills SET published_generation = 0 WHERE account_id = $1 AND scope = $2 AND project_id = $3
                           AND state <> 'archived' AND published_generation = generation";
                self.store.execute(sql, params![self.account, shelf.scope, &shelf.project])?;
            }
            let mut published = Ok(());
            for skill in behind()? {
                // A skill that has moved leaves a gap in the index of the shelf that it was on.
                shelves.extend(
                    (skill.published_generation > 0)
                        .then(|| self.revision(&skill, skill.published_generation))
                        .transpose()?
                        .map(|it| it.shelf),
                );
                let is_ours = skill.updated_at >= since;
                match self.publish_one(data, skill) {
                    Err(error @ Error::File { .. }) if is_ours => published = Err(error),
                    Err(Error::File { .. }) => {}
                    other => other?,
                }
            }
            shelves.iter().try_for_each(|shelf| self.refresh_index(shelf)).map(|()| published)
        })?
    }

    fn publish_one(&self, data: &Path, skill: Skill) -> Result<()> {
        // An edit made since the operation was applied is the later change, and wins.
        let Some(skill) = self
            .take_in(&skill.shelf, &skill.name)?
            .filter(|it| it.published_generation != it.version.generation)
        else {
            return Ok(());
        };
        let revision = self.revision(&skill, skill.version.generation)?;
        let target = location(data, &skill.name, &revision);
        if skill.published_generation > 0 {
            relocate(
                &location(data, &skill.name, &self.revision(&skill, skill.published_generation)?),
                &target,
            )?;
        }
        for place in [target.entry(), &target.file] {
            // A link to nothing, or a file where a folder belongs.
            let fits = if place == target.file { place.is_file() } else { place.is_dir() };
            if !fits && place.symlink_metadata().is_ok() {
                set_aside(place).map_err(Error::file(place))?;
            }
        }
        let on_disk = target.stamp().map(|_| target.read()).transpose()?.map(|package| package.content);
        if on_disk
            .as_ref()
            .is_some_and(|content| content.file.len() > MAX_FILE_BYTES && *content != revision.content)
        {
            // Its revision holds only its start, so the file itself has to stay.
            let aside = target.file.with_extension("md.too-large");
            fs::rename(&target.file, &aside).map_err(Error::file(&aside))?;
        }
        self.write_files(&target, on_disk.as_ref(), &revision.content)?;
        self.mark_published(skill, revision.generation, target.stamp().unwrap_or_default()).map(drop)
    }

    fn mark_published(&self, skill: Skill, generation: i64, stamp: String) -> Result<Skill> {
        let sql = "UPDATE skills SET published_generation = $2, published_stamp = $3 WHERE id = $1";
        self.store.execute(sql, params![&skill.version.skill, generation, &stamp])?;
        Ok(Skill { published_generation: generation, published_stamp: stamp, ..skill })
    }
}

fn has_changed(live: &Path, name: &str, skill: Option<&Skill>) -> bool {
    let stamp = find_in(live, name, skill.is_some_and(|skill| skill.is_flat)).map(|(_, stamp)| stamp);
    match skill {
        Some(skill) if skill.published_generation != skill.version.generation => true,
        Some(skill) if skill.state != State::Archived => stamp.as_ref() != Some(&skill.published_stamp),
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
    let moved = fs::create_dir_all(target.parent().unwrap_or(target)).and_then(|()| {
        if target.is_dir() || target.is_symlink() {
            // An older archived copy, or what is left of a package whose skill file was removed.
            set_aside(target)?;
        }
        files::move_entry(source, target)
    });
    moved.map_err(Error::file(target))
}

/// Gives what is in the way a hidden name.
fn set_aside(path: &Path) -> std::io::Result<()> {
    let name = format!(".{}-{}", path.file_name().unwrap_or_default().display(), crate::digest::random_id(4));
    fs::rename(path, path.with_file_name(name))
}
