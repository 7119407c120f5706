//! Skills that a team keeps in its repository.
//!
//! Trusting such a skill, or exporting one, stores its text as an ordinary project skill, so recall, outcomes
//! and proposals need no second path. The only extra is a note that this skill *follows* a file of the checkout:
//!
//! - The stored text is what the user has seen. It is used only in a working tree whose file has that very
//!   text. After a `git pull` that changes the file, the skill is external again until it is trusted anew.
//! - A change that the user makes or approves is written to the file too.
//!
//! A working tree is compared each time, and nothing is stored about it. We could instead archive the skill
//! when its file changes, but two worktrees on different branches would then undo each other for ever.
//! The notes are small files in the data folder, because a hook must read them without the database.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::external::locate;
use super::package::{Location, Package};
use super::publish::{is_plain_name, skill_file, skills_folder};
use super::write::Operation;
use super::{
    Actor, Content, Library, OtherFile, Owner, RevisionAction, Scope, Shelf, Skill, State, Surroundings,
    shareable,
};
use crate::store::LogKind;
use crate::{Error, Result, files, skill};

/// For each of a project's skills that follows a file, that file's path in the checkout.
pub(crate) struct FollowedFiles {
    folder: PathBuf,
    skills_folder: PathBuf,
}

impl FollowedFiles {
    pub fn of(data: &Path, project: &str) -> FollowedFiles {
        let skills_folder = skills_folder(data, Scope::Project, project);
        FollowedFiles { folder: skills_folder.with_file_name("repository"), skills_folder }
    }

    pub fn get(&self, name: &str) -> Option<String> {
        files::read_text(&self.folder.join(name))
            .ok()
            .filter(|path| is_plain_name(name) && stays_inside(path))
    }

    pub fn names(&self) -> BTreeSet<String> {
        files::entries(&self.folder)
            .iter()
            .filter_map(|note| Some(note.file_name()?.to_str()?.to_owned()))
            .collect()
    }

    /// With `None`, the skill follows no file.
    pub fn set(&self, name: &str, path: Option<&str>) -> Result<()> {
        let note = self.folder.join(name);
        let outcome = match path {
            Some(path) => files::replace_durably(&note, path.as_bytes()),
            None if note.exists() => std::fs::remove_file(&note),
            None => Ok(()),
        };
        outcome.map_err(Error::file(&note))
    }

    /// The published skills whose file in `checkout` is gone, or is not the text that the user trusted.
    pub fn out_of_step(&self, checkout: &Path) -> Vec<String> {
        let mut names = Vec::new();
        for name in &self.names() {
            let Some(path) = self.get(name) else { continue };
            let Some((published, _)) = skill_file(&self.skills_folder, name) else { continue };
            let trusted = Location::of_file(published).read_file().unwrap_or_default();
            if !has_text(&checkout.join(path), &trusted) {
                names.push(name.to_owned());
            }
        }
        names
    }
}

/// Whether `path`, which has `/` between its parts, names something below the folder that it is joined to.
pub(crate) fn stays_inside(path: &str) -> bool {
    // `git~1` is the short name that Windows gives `.git`.
    let is_git = |part: &str| part.eq_ignore_ascii_case(".git") || part.eq_ignore_ascii_case("git~1");
    let is_plain = |part: &str| files::is_one_name(part) && !is_git(part);
    path.split('/').all(is_plain)
}

/// Git may check a file out with other line endings.
fn has_text(file: &Path, text: &[u8]) -> bool {
    let location = Location::of_file(file.to_owned());
    let lines = |bytes: &[u8]| crate::text::decode(bytes).replace("\r\n", "\n");
    location.stamp().is_some() && location.read_file().is_ok_and(|found| lines(&found) == lines(text))
}

/// How a skill of the repository stands with the user.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum TrustStatus {
    New,
    /// It differs from the text that was trusted.
    Changed,
    Trusted,
    /// It was trusted, and this working tree lacks it.
    Gone,
    Refused,
}

/// A skill of the repository, as it was when it was read. Trusting it takes this text, whatever the file has by then.
pub struct RepositorySkill {
    pub name: String,
    pub file: PathBuf,
    pub status: TrustStatus,
    pub refusal: Option<String>,
    /// The project's skill of this name, which trusting it would replace.
    pub stored: Option<Skill>,
    package: Option<Package>,
}

impl RepositorySkill {
    pub fn content(&self) -> Option<&Content> {
        Some(&self.package.as_ref()?.content)
    }

    pub fn other_files(&self) -> &[OtherFile] {
        self.package.as_ref().map(Package::other_files).unwrap_or_default()
    }
}

#[derive(Clone, Copy)]
pub struct Repository<'a> {
    library: &'a Library<'a>,
    data: &'a Path,
    pub(super) checkout: &'a Path,
}

impl Library<'_> {
    /// `None` if the project has no working tree here.
    pub fn repository(&self) -> Option<Repository<'_>> {
        let Surroundings::Machine { data, .. } = self.surroundings else { return None };
        Some(Repository { library: self, data, checkout: self.checkout()? })
    }

    /// `None` for a shelf whose skills cannot follow a file.
    pub(crate) fn followed_files(&self, shelf: &Shelf) -> Option<FollowedFiles> {
        let Surroundings::Machine { data, .. } = self.surroundings else { return None };
        (shelf.scope == Scope::Project).then(|| FollowedFiles::of(data, &shelf.project))
    }

    /// The file of the checkout that a skill follows.
    pub fn followed_file(&self, skill: &Skill) -> Option<PathBuf> {
        let repository = self.repository()?;
        if skill.is_archived() || skill.shelf != self.shelf(Scope::Project) {
            return None;
        }
        Some(repository.checkout.join(repository.followed().get(&skill.name)?))
    }

    /// Whether the skill follows a file that is gone, or that has another text. It is then not in use here.
    pub fn is_out_of_step(&self, skill: &Skill) -> Result<bool> {
        match self.followed_file(skill) {
            Some(file) => Ok(!has_text(&file, &self.skills().content(skill)?.file)),
            None => Ok(false),
        }
    }
}

impl Repository<'_> {
    fn followed(self) -> FollowedFiles {
        FollowedFiles::of(self.data, &self.library.project.id)
    }

    /// If not, [`Repository::skills`] is empty. This does not go through the library, so the worker can ask it
    /// after every turn.
    pub(crate) fn may_have_skills(self) -> bool {
        let folders = self.library.skill_folders();
        let mut own_folders = folders.iter().filter(|folder| folder.is_in_repository);
        own_folders.any(|folder| folder.path.is_dir()) || !self.followed().names().is_empty()
    }

    /// Every skill of the repository, and the trusted ones that it no longer has, by name.
    pub fn skills(self) -> Result<Vec<RepositorySkill>> {
        let library = self.library;
        library.sync_from_disk()?;
        let mut stored = library.skills().on_shelf(&library.shelf(Scope::Project))?;
        stored.retain(|skill| !skill.is_archived());
        let mut files = std::collections::BTreeMap::new();
        for (name, located) in locate(library.skill_folders().iter().filter(|folder| folder.is_in_repository))
        {
            files.insert(name, located.location.file);
        }
        for skill in &stored {
            let Some(followed) = library.followed_file(skill) else { continue };
            // A file that has only moved is found under its name.
            if followed.is_file() || !files.contains_key(&skill.name) {
                files.insert(skill.name.clone(), followed);
            }
        }
        let mut skills = Vec::new();
        for (name, file) in files {
            let namesake = stored.iter().find(|skill| skill.name == name).cloned();
            skills.push(self.examine(name, file, namesake)?);
        }
        Ok(skills)
    }

    fn examine(self, name: String, file: PathBuf, stored: Option<Skill>) -> Result<RepositorySkill> {
        let mut found =
            RepositorySkill { name, file, status: TrustStatus::Gone, refusal: None, stored, package: None };
        if !found.file.is_file() {
            return Ok(found);
        }
        let package = match self.read(&found.name, &found.file) {
            Ok(package) => package,
            Err(why) => {
                return Ok(RepositorySkill {
                    status: TrustStatus::Refused,
                    refusal: Some(why.to_string()),
                    ..found
                });
            }
        };
        found.status = TrustStatus::New;
        if let Some(skill) = &found.stored
            && let Some(followed) = self.library.followed_file(skill)
        {
            let trusted = self.library.skills().content(skill)?;
            let is_same =
                has_text(&followed, &trusted.file) && trusted.attachments == package.content.attachments;
            found.status = if is_same { TrustStatus::Trusted } else { TrustStatus::Changed };
        }
        found.package = Some(package);
        Ok(found)
    }

    fn read(self, name: &str, file: &Path) -> Result<Package> {
        skill::check_name(name)?;
        self.path_within(file)?;
        let mut package = Location::of_file(file.to_owned()).read()?;
        package.content.is_flat = false;
        package.content.parse().map_err(|problem| Error::Invalid(problem.to_string()))?;
        Ok(package)
    }

    /// Where `file` really is in the checkout, behind any links.
    fn path_within(self, file: &Path) -> Result<String> {
        let real = dunce::canonicalize(file).map_err(Error::file(file))?;
        let path = real.strip_prefix(self.checkout).ok().and_then(Path::to_str);
        path.map(|path| path.replace(std::path::MAIN_SEPARATOR, "/"))
            .filter(|path| stays_inside(path))
            .ok_or_else(|| Error::Invalid("it is a link that leads out of the repository".into()))
    }

    /// Makes the text that the user was shown their own skill.
    pub fn trust(self, shown: RepositorySkill) -> Result<Skill> {
        let RepositorySkill { name, file, status, stored, package, .. } = shown;
        let package = package.ok_or_else(|| Error::NoSuchSkill(name.clone()))?;
        let owner = match &stored {
            Some(skill) if status == TrustStatus::Changed => skill.owner,
            _ => Owner::User,
        };
        self.library.write(|| {
            let content = package.keep(self.library.skills())?;
            let shelf = self.library.shelf(Scope::Project);
            let operation = Operation {
                expects: stored.map(|skill| skill.version),
                owner,
                ..Operation::create(
                    &name,
                    shelf,
                    content,
                    RevisionAction::Trust,
                    "trusted, as the repository has it",
                )
            };
            let skill = self.apply_and_follow(operation, &file)?;
            self.library.log().add(
                LogKind::Trusted,
                &name,
                &format!("as {} has it", self.path_within(&file)?),
            )?;
            Ok(skill)
        })
    }

    /// Needs the write lock. The note is there before the text is published, so no text is used unchecked.
    pub(super) fn apply_and_follow(self, operation: Operation, file: &Path) -> Result<Skill> {
        let path = self.path_within(file)?;
        let skill = self.library.apply(operation)?;
        self.followed().set(&skill.name, Some(&path))?;
        Ok(skill)
    }

    /// Makes a skill a private one again, with the text that was last trusted.
    pub fn detach(self, skill: &Skill) -> Result<Skill> {
        if self.library.followed_file(skill).is_none() {
            return Err(Error::Invalid(format!("{} follows no file of the repository", skill.name)));
        }
        let content = self.library.skills().content(skill)?;
        let operation =
            Operation::on(skill, content, RevisionAction::Set, "it no longer follows the repository");
        self.library.write(|| {
            let detached =
                self.library.apply(Operation { owner: skill.owner, state: skill.state, ..operation })?;
            self.followed().set(&skill.name, None)?;
            self.library.log().add(LogKind::Detached, &skill.name, "it no longer follows the repository")?;
            Ok(detached)
        })
    }

    /// Does to the followed file what `operation` is about to do to the skill. Needs the write lock.
    pub(super) fn pass_on(self, current: Option<&Skill>, operation: &Operation) -> Result<()> {
        let name = &operation.name;
        let is_own_shelf = operation.shelf == self.library.shelf(Scope::Project);
        if !is_own_shelf || operation.state == State::Archived || operation.actor == Actor::System {
            return Ok(());
        }
        if let Some(renamed) = current.filter(|skill| skill.name != *name) {
            if let Some(file) = self.library.followed_file(renamed) {
                return Err(Error::Invalid(format!(
                    "its name is that of {}; rename that with git, and run `wellworn trust`",
                    Location::of_file(file).entry().display()
                )));
            }
            return self.followed().set(name, None);
        }
        let Some(path) = self.followed().get(name) else { return Ok(()) };
        let file = self.checkout.join(path);
        if matches!(operation.action, RevisionAction::Trust | RevisionAction::Export)
            || has_text(&file, &operation.content.file)
        {
            return Ok(());
        }
        let is_another_skill = operation.expects.is_none() || operation.action == RevisionAction::Import;
        let Some(skill) = current.filter(|_| !is_another_skill) else {
            return self.followed().set(name, None);
        };
        if let Some(restored) = operation.restores {
            let history = self.library.skills().history(skill)?;
            let mut shared = history
                .iter()
                .filter(|old| matches!(old.action, RevisionAction::Trust | RevisionAction::Export));
            if shared.clone().next().is_some_and(|first| restored < first.generation) {
                // That text is from when the skill was private.
                return self.followed().set(name, None);
            }
            if operation.action == RevisionAction::Undo && shared.any(|later| restored < later.generation) {
                // This takes back the user's trust, and not a teammate's work.
                return Ok(());
            }
        }
        let before = self.library.skills().content(skill)?;
        if before.is_same_package(&operation.content) {
            return Ok(());
        }
        if !has_text(&file, &before.file) {
            return Err(Error::Invalid(format!(
                "{name} is the repository's skill, and its file there has changed; `wellworn trust` shows how"
            )));
        }
        self.path_within(&file)?;
        shareable::check_addition(self.library, skill, &before, &operation.content).map_err(|why| {
            Error::Invalid(format!("{name} is in the repository, and this change cannot go there: {why}"))
        })?;
        let location = Location::of_file(file);
        location.check_has_no_link(&operation.content)?;
        // A file that a teammate has removed cannot be removed again.
        let mut on_disk = before;
        on_disk.attachments.retain(|attached, _| location.entry().join(attached).is_file());
        location.write(Some(&on_disk), &operation.content, self.library.skills())
    }
}
