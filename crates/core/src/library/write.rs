//! The one write path.

use super::operations::named;
use super::{Actor, Content, Library, Owner, Revision, RevisionAction, Scope, Shelf, Skill, State, Version};
use crate::project::{Reference, relied_on};
use crate::skill::SkillFile;
use crate::time::Millis;
use crate::{Error, Result, digest, skill, text};

/// Leaves room in a name for `-deleted` and a number.
const MAX_STEM_CHARS: usize = 50;

/// What a skill is to become, and what it is expected to be now.
pub(crate) struct Operation {
    pub name: String,
    /// `None` expects the name to be free on the shelf, or held by an archived skill.
    pub expects: Option<Version>,
    pub shelf: Shelf,
    pub content: Content,
    pub owner: Owner,
    pub state: State,
    pub action: RevisionAction,
    pub actor: Actor,
    pub reason: String,
    pub proposal: Option<String>,
    pub restores: Option<i64>,
    pub written_at: Option<Millis>,
}

impl Operation {
    /// A person creates a skill. Other operations start from this one or from [`Operation::on`].
    pub fn create(
        name: &str,
        shelf: Shelf,
        content: Content,
        action: RevisionAction,
        reason: &str,
    ) -> Operation {
        Operation {
            name: name.to_owned(),
            expects: None,
            shelf,
            content,
            owner: Owner::User,
            state: State::Active,
            action,
            actor: Actor::User,
            reason: reason.to_owned(),
            proposal: None,
            restores: None,
            written_at: None,
        }
    }

    /// A person changes `skill`, which makes it theirs.
    pub fn on(skill: &Skill, content: Content, action: RevisionAction, reason: &str) -> Operation {
        Operation {
            expects: Some(skill.version.clone()),
            ..Operation::create(&skill.name, skill.shelf.clone(), content, action, reason)
        }
    }
}

impl Library<'_> {
    pub(crate) fn apply(&self, operation: Operation) -> Result<Skill> {
        let name = &operation.name;
        if operation.expects.is_none() {
            skill::check_name(name)?;
        }
        if operation.state != State::Archived
            && let Err(problem) = operation.content.parse()
        {
            return Err(Error::Invalid(format!("{name} is not a valid skill: {problem}")));
        }
        self.write(|| {
            let current = self.target_of(&operation)?;
            // A full account can still delete a skill, and keeps what a review or a proposal has brought.
            if operation.actor == Actor::User && operation.state != State::Archived {
                self.take_room(operation.content.file.len())?;
            } else {
                self.count_stored(operation.content.file.len())?;
            }
            if let Some(repository) = self.repository() {
                repository.pass_on(current.as_ref(), &operation)?;
            }
            if let Some(skill) = &current {
                self.make_way_for(skill, &operation)?;
            }
            self.record_and_move_files(current.as_ref(), operation)
        })
    }

    fn record_and_move_files(&self, current: Option<&Skill>, operation: Operation) -> Result<Skill> {
        match (current, self.publisher()) {
            (Some(skill), Some(publisher)) if skill.name != operation.name => {
                publisher.rename(skill, &operation.name.clone(), || self.record(Some(skill), operation))
            }
            _ => self.record(current, operation),
        }
    }

    /// Names are unique on a shelf, so a deleted skill gives up the name that `arriving` is moved or renamed to.
    /// A deleted `ship` becomes `ship-deleted`, and can still be restored with all its history.
    fn make_way_for(&self, arriving: &Skill, operation: &Operation) -> Result<()> {
        let holder = self.skills().on_shelf_named(&operation.shelf, &operation.name)?;
        let Some(deleted) = holder.filter(|holder| holder.id() != arriving.id()) else { return Ok(()) };
        let stem = text::slug(&text::shorten(&deleted.name, MAX_STEM_CHARS));
        let mut name = format!("{stem}-deleted");
        let mut number = 1;
        while self.up_to_date(&deleted.shelf, &name)?.is_some() {
            number += 1;
            name = format!("{stem}-deleted-{number}");
        }
        if let Some(followed) = self.followed_files(&deleted.shelf) {
            followed.set(&deleted.name, None)?;
        }
        let content = self.skills().content(&deleted)?;
        // A file that does not load has no name to change.
        let content = named(&name, content.clone()).unwrap_or(content);
        let reason = format!("another skill took the name {}", deleted.name);
        let renaming = Operation {
            name,
            owner: deleted.owner,
            state: State::Archived,
            actor: Actor::System,
            ..Operation::on(&deleted, content, RevisionAction::Rename, &reason)
        };
        self.record_and_move_files(Some(&deleted), renaming)?;
        Ok(())
    }

    /// The row that an operation goes on from, if it is as the operation expects.
    fn target_of(&self, operation: &Operation) -> Result<Option<Skill>> {
        let name = &operation.name;
        let holder = self.up_to_date(&operation.shelf, name)?;
        let is_taken = holder.as_ref().is_some_and(|skill| !skill.is_archived());
        let Some(expected) = &operation.expects else {
            return if is_taken { Err(Error::NameTaken(name.clone())) } else { Ok(holder) };
        };
        let is_moving = |skill: &Skill| skill.shelf != operation.shelf || skill.name != *name;
        let moving = self.skills().with_id(&expected.skill)?.filter(is_moving);
        let target = match moving {
            Some(_) if is_taken => return Err(Error::NameTaken(name.clone())),
            Some(skill) => self.up_to_date(&skill.shelf, &skill.name)?,
            None => holder,
        };
        match target {
            Some(skill) if skill.version == *expected => Ok(Some(skill)),
            _ => Err(Error::Conflict(name.clone())),
        }
    }

    /// The skill on a shelf, after any change to its files has been recorded. Needs the write lock.
    pub(super) fn up_to_date(&self, shelf: &Shelf, name: &str) -> Result<Option<Skill>> {
        match self.publisher() {
            Some(publisher) => publisher.record_file_changes(shelf, name),
            None => self.skills().on_shelf_named(shelf, name),
        }
    }

    /// Appends a revision. Only `apply` and the publisher may call this.
    pub(super) fn record(&self, current: Option<&Skill>, operation: Operation) -> Result<Skill> {
        let generation = current.map_or(1, |skill| skill.version.generation + 1);
        let first_generation = match current {
            Some(skill) if !operation.replaces(skill) => skill.first_generation,
            _ => generation,
        };
        let parsed = operation.content.parse();
        let relies_on = self.relied_on_after(current, &operation.shelf, parsed.as_ref().ok())?;
        let now = self.store.now();
        let skill = Skill {
            version: Version {
                skill: current.map_or_else(|| digest::random_id(12), |skill| skill.id().to_owned()),
                generation,
                digest: operation.content.digest(),
            },
            shelf: operation.shelf.clone(),
            name: operation.name,
            problem: parsed.as_ref().err().map(ToString::to_string),
            description: parsed.map(|file| file.description).unwrap_or_default(),
            owner: operation.owner,
            state: operation.state,
            updated_at: now,
            first_generation,
            touched_at: now,
            is_flat: operation.content.is_flat,
            published_generation: current.map_or(0, |skill| skill.published_generation),
            published_stamp: current.map(|skill| skill.published_stamp.clone()).unwrap_or_default(),
        };
        let revision = Revision {
            generation,
            shelf: operation.shelf,
            owner: operation.owner,
            state: operation.state,
            action: operation.action,
            actor: operation.actor,
            reason: operation.reason,
            proposal: operation.proposal,
            restores: operation.restores,
            renamed_from: current.map(|before| before.name.clone()).filter(|name| *name != skill.name),
            at: now,
            written_at: operation.written_at,
            content: operation.content,
        };
        self.skills().append(&skill, &revision, &relies_on)?;
        if let super::Surroundings::Server { .. } = self.surroundings {
            super::IndexParts::of(self).save(&skill)?;
        }
        Ok(skill)
    }

    fn relied_on_after(
        &self,
        current: Option<&Skill>,
        shelf: &Shelf,
        file: Option<&SkillFile>,
    ) -> Result<Vec<Reference>> {
        if shelf.scope != Scope::Project {
            return Ok(Vec::new());
        }
        let before = match current {
            Some(skill) => self.skills().relies_on(skill)?,
            None => Vec::new(),
        };
        Ok(match (file, self.checkout()) {
            (Some(file), Some(checkout)) if shelf.project == self.project.id => {
                relied_on(&file.body, checkout, &before)
            }
            _ => before,
        })
    }
}

impl Operation {
    /// Whether this makes a new skill under a deleted one's name, rather than bringing that one back.
    fn replaces(&self, skill: &Skill) -> bool {
        let is_other_file =
            self.action == RevisionAction::HandEdit && self.content.digest() != skill.version.digest;
        skill.is_archived() && self.state != State::Archived && (self.expects.is_none() || is_other_file)
    }
}
