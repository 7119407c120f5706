//! What a person can do to a skill. Changing its text or its scope makes it theirs, until they hand it back.
//! Deleting, restoring and renaming it leave the owner as it is.

use super::write::Operation;
use super::{Content, External, Library, Owner, Revision, RevisionAction, Scope, Skill, State};
use crate::skill::{self, edit};
use crate::{Error, Result};

impl Library<'_> {
    /// The stored skill that `name` means, for changing it.
    pub fn own(&self, name: &str) -> Result<Skill> {
        if let Some(skill) = self.skills().find(name)? {
            return Ok(skill);
        }
        match self.external(name) {
            Some(External { path: Some(path), .. }) => Err(Error::Invalid(format!(
                "{name} is another tool's skill, which Wellworn never changes; `wellworn import {}` copies it",
                path.display()
            ))),
            Some(External { path: None, .. }) => Err(Error::Invalid(format!(
                "{name} is an administrator's or a plugin's: it is not yours to change, and has no history or outcomes here"
            ))),
            None => Err(Error::NoSuchSkill(name.to_owned())),
        }
    }

    pub fn create(&self, name: &str, scope: Scope, file: &[u8]) -> Result<Skill> {
        let is_a_plugins = |other: External| other.scope == Scope::External && other.path.is_none();
        if self.external(name).is_some_and(is_a_plugins) {
            return Err(Error::NameTaken(name.to_owned()));
        }
        let content = named(name, Content::new(file))?;
        self.apply(Operation::create(
            name,
            self.shelf(scope),
            content,
            RevisionAction::Create,
            "written by hand",
        ))
    }

    /// Replaces a skill's file, if the skill is still as it was when `skill` was read.
    pub fn edit(&self, skill: &Skill, file: &[u8]) -> Result<Skill> {
        let content = self.live_content(skill)?;
        if content.file == file {
            return Ok(skill.clone());
        }
        self.apply(Operation::on(skill, content.with_file(file), RevisionAction::Edit, "edited"))
    }

    pub fn delete(&self, skill: &Skill) -> Result<Skill> {
        self.apply(Operation {
            state: State::Archived,
            owner: skill.owner,
            ..Operation::on(skill, self.live_content(skill)?, RevisionAction::Archive, "deleted")
        })
    }

    pub fn restore(&self, skill: &Skill) -> Result<Skill> {
        if !skill.is_archived() {
            return Err(Error::Invalid(format!("{} is not archived", skill.name)));
        }
        let history = self.skills().history(skill)?;
        let was_in_use = |revision: &&Revision| revision.state != State::Archived;
        let owner = history.iter().rfind(was_in_use).map_or(Owner::User, |revision| revision.owner);
        let content = match history.into_iter().rfind(|revision| revision.content.parse().is_ok()) {
            Some(loadable) => loadable.content,
            None => self.skills().content(skill)?,
        };
        self.apply(Operation { owner, ..Operation::on(skill, content, RevisionAction::Restore, "restored") })
    }

    /// Erases a deleted skill with its history, which nothing brings back. It is how an account makes room.
    pub fn erase(&self, skill: &Skill) -> Result<()> {
        if self.quota.is_none() {
            return Err(Error::Invalid("only an account on a server can erase a skill".into()));
        }
        if !skill.is_archived() {
            return Err(Error::Invalid(format!("{} is in use; delete it first", skill.name)));
        }
        self.write(|| {
            if self.skills().with_id(skill.id())?.is_none_or(|current| current.version != skill.version) {
                return Err(Error::Conflict(skill.name.clone()));
            }
            self.proposals().erase_behind(skill)?;
            self.skills().erase(skill)
        })
    }

    /// Gives a skill another name. Its history and its record go with it.
    pub fn rename(&self, skill: &Skill, name: &str) -> Result<Skill> {
        self.check_may_rename(skill, name)?;
        let content = named(name, self.live_content(skill)?)?;
        self.apply(Operation {
            name: name.to_owned(),
            owner: skill.owner,
            state: skill.state,
            ..Operation::on(skill, content, RevisionAction::Rename, &format!("it was called {}", skill.name))
        })
    }

    /// [`Library::edit`] and [`Library::rename`] as one revision, so that both happen or neither.
    pub fn edit_and_rename(&self, skill: &Skill, file: &[u8], name: &str) -> Result<Skill> {
        if name == skill.name {
            return self.edit(skill, file);
        }
        let before = self.live_content(skill)?;
        if before.file == file {
            return self.rename(skill, name);
        }
        self.check_may_rename(skill, name)?;
        let content = named(name, before.with_file(file))?;
        let reason = format!("edited; it was called {}", skill.name);
        self.apply(Operation {
            name: name.to_owned(),
            ..Operation::on(skill, content, RevisionAction::Edit, &reason)
        })
    }

    fn check_may_rename(&self, skill: &Skill, name: &str) -> Result<()> {
        skill::check_name(name)?;
        if skill.shelf.scope == Scope::Bundled {
            return Err(Error::Invalid(format!(
                "{0} is bundled; `wellworn promote {0}` makes a copy that you can rename",
                skill.name
            )));
        }
        if self.skills().in_use(name)?.is_some() || self.external(name).is_some() {
            return Err(Error::NameTaken(name.to_owned()));
        }
        Ok(())
    }

    /// Makes a skill a curated one, in `scope`.
    pub fn promote(&self, skill: &Skill, scope: Scope) -> Result<Skill> {
        let shelf = self.shelf(scope);
        if skill.shelf.scope == Scope::Bundled {
            return self.apply(Operation::create(
                &skill.name,
                shelf,
                self.live_content(skill)?,
                RevisionAction::Promote,
                "copied from the bundled skill",
            ));
        }
        if skill.shelf == shelf && skill.owner == Owner::User && skill.state == State::Active {
            return Ok(skill.clone());
        }
        let verb = if skill.shelf == shelf { "promoted in" } else { "moved to" };
        let reason = format!("{verb} {scope} scope");
        self.apply(Operation {
            shelf,
            ..Operation::on(skill, self.live_content(skill)?, RevisionAction::Promote, &reason)
        })
    }

    /// Sets whether a skill is only started by name.
    pub fn set_manual(&self, skill: &Skill, is_manual: bool) -> Result<Skill> {
        let content = self.live_content(skill)?;
        let invalid = |problem| Error::Invalid(format!("{} is not a valid skill: {problem}", skill.name));
        if content.parse().map_err(invalid)?.traits.is_manual == is_manual {
            return Ok(skill.clone());
        }
        let set =
            |text: &str| edit::with_trait(text, "disable-model-invocation", is_manual.then_some("true"));
        // Twice, since the key can stand both at the top and under `metadata`.
        let text = set(&content.text()).and_then(|text| set(&text)).map_err(invalid)?;
        let reason =
            if is_manual { "now only started by name" } else { "now shown to the agent automatically" };
        self.apply(Operation::on(skill, content.with_file(text), RevisionAction::Set, reason))
    }

    /// Lets the learner patch and retire a skill again.
    pub fn hand_back(&self, skill: &Skill) -> Result<Skill> {
        match (skill.shelf.scope, skill.owner) {
            (_, Owner::Agent) => Ok(skill.clone()),
            (Scope::Project, _) => self.apply(Operation {
                owner: Owner::Agent,
                ..Operation::on(
                    skill,
                    self.live_content(skill)?,
                    RevisionAction::Set,
                    "handed back to the learner",
                )
            }),
            (scope, _) => Err(Error::Invalid(format!(
                "the learner keeps only project skills, and {} is {scope}",
                skill.name
            ))),
        }
    }

    fn live_content(&self, skill: &Skill) -> Result<Content> {
        if skill.state == State::Archived {
            return Err(Error::Invalid(format!(
                "{0} is archived; `wellworn restore {0}` brings it back",
                skill.name
            )));
        }
        self.skills().content(skill)
    }

    /// Wakes a dormant skill with a fresh record. It stays the learner's.
    pub fn revive(&self, skill: &Skill) -> Result<Skill> {
        if skill.state != State::Dormant || skill.shelf.scope != Scope::Project {
            return Err(Error::Invalid(format!("{} is not dormant", skill.name)));
        }
        let revival = Operation::on(skill, self.skills().content(skill)?, RevisionAction::Revive, "revived");
        self.apply(Operation { owner: skill.owner, ..revival })
    }
}

/// `content`, with `name` in its file's frontmatter.
pub(crate) fn named(name: &str, content: Content) -> Result<Content> {
    let invalid = |problem| Error::Invalid(format!("{name} is not a valid skill: {problem}"));
    if content.parse().map_err(invalid)?.name == name {
        return Ok(content);
    }
    let text = edit::with_field(&content.text(), "name", Some(name)).map_err(invalid)?;
    Ok(content.with_file(text))
}
