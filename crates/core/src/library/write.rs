//! The one write path.

use super::{Action, Actor, Content, Library, Owner, Shelf, Skill, State, Version};
use crate::store::{Value, params};
use crate::{Error, Result, digest, skill, time};

/// What a skill is to become, and what it is expected to be now.
pub(crate) struct Operation {
    pub name: String,
    /// `None` expects the name to be free on the shelf, or held by an archived skill.
    pub expects: Option<Version>,
    pub shelf: Shelf,
    pub content: Content,
    pub owner: Owner,
    pub state: State,
    pub action: Action,
    pub actor: Actor,
    pub reason: String,
    pub proposal: Option<String>,
    pub restores: Option<i64>,
}

impl Operation {
    /// A person creates a skill. Other operations start from this one or from [`Operation::on`].
    pub fn create(name: &str, shelf: Shelf, content: Content, action: Action, reason: &str) -> Operation {
        let (name, reason) = (name.to_owned(), reason.to_owned());
        Operation {
            name,
            expects: None,
            shelf,
            content,
            owner: Owner::User,
            state: State::Active,
            action,
            actor: Actor::User,
            reason,
            proposal: None,
            restores: None,
        }
    }

    /// A person changes `skill`, which makes it theirs.
    pub fn on(skill: &Skill, content: Content, action: Action, reason: &str) -> Operation {
        Operation {
            expects: Some(skill.version.clone()),
            ..Operation::create(&skill.name, skill.shelf.clone(), content, action, reason)
        }
    }
}

impl Library<'_> {
    pub(crate) fn apply(&self, operation: Operation) -> Result<Skill> {
        let name = operation.name.clone();
        if operation.expects.is_none() {
            skill::check_name(&name)?;
        }
        if operation.state != State::Archived {
            operation
                .content
                .parse()
                .map_err(|problem| Error::Invalid(format!("{name} is not a valid skill: {problem}")))?;
        }
        self.write(|| {
            let holder = self.take_in(&operation.shelf, &name)?;
            let current = match &operation.expects {
                None if holder.as_ref().is_some_and(|skill| skill.state != State::Archived) => {
                    return Err(Error::NameTaken(name));
                }
                None => holder,
                Some(expected) => {
                    let target = match self.stored_by_id(&expected.skill)? {
                        Some(moving) if moving.shelf != operation.shelf => match holder {
                            Some(_) => return Err(Error::NameTaken(name)),
                            None => self.take_in(&moving.shelf, &name)?,
                        },
                        _ => holder,
                    };
                    Some(target.filter(|skill| skill.version == *expected).ok_or(Error::Conflict(name))?)
                }
            };
            self.record(current.as_ref(), operation)
        })
    }

    /// Appends a revision. Only `apply`, and taking in a hand edit, may call this.
    pub(super) fn record(&self, current: Option<&Skill>, operation: Operation) -> Result<Skill> {
        let Operation { name, shelf, content, owner, state, .. } = operation;
        let parsed = content.parse();
        let before = current.map(|skill| self.relies_on(skill)).transpose()?.unwrap_or_default();
        let relies_on = match (&parsed, &self.checkout) {
            _ if shelf.scope != super::Scope::Project => Vec::new(),
            (Ok(file), Some(checkout)) if shelf.project == self.project.id => {
                crate::project::relied_on(&file.body, checkout, &before)
            }
            _ => before,
        };
        let skill = Skill {
            version: Version {
                skill: current.map_or_else(|| digest::random_id(12), |skill| skill.version.skill.clone()),
                generation: current.map_or(1, |skill| skill.version.generation + 1),
                digest: content.digest(),
            },
            problem: parsed.as_ref().err().map(ToString::to_string),
            description: parsed.map(|file| file.description).unwrap_or_default(),
            updated_at: time::now(),
            touched_at: time::now(),
            is_flat: content.is_flat,
            published_generation: current.map_or(0, |skill| skill.published_generation),
            published_stamp: current.map(|skill| skill.published_stamp.clone()).unwrap_or_default(),
            shelf,
            name,
            owner,
            state,
        };
        let (Version { skill: id, generation, digest }, Shelf { scope, project }) =
            (&skill.version, &skill.shelf);
        self.store.execute(
            "INSERT INTO skills (id, account_id, scope, project_id, name, description, problem, owner, state, generation, digest, is_flat, updated_at, touched_at, relies_on)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $13, $14)
             ON CONFLICT (id) DO UPDATE SET scope = $3, project_id = $4, description = $6, problem = $7, owner = $8, state = $9,
                 generation = $10, digest = $11, is_flat = $12, updated_at = $13, touched_at = $13, relies_on = $14",
            params![id, self.account, *scope, project, &skill.name, &skill.description, skill.problem.as_ref(), owner, state, *generation, digest, skill.is_flat, skill.updated_at, Value::json(&relies_on)],
        )?;
        self.store.execute(
            "INSERT INTO revisions (skill_id, generation, scope, project_id, owner, state, action, actor, reason, proposal_id, restores, created_at, is_flat, attachments, file)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15)",
            params![id, *generation, *scope, project, owner, state, operation.action, operation.actor, operation.reason, operation.proposal, operation.restores, skill.updated_at, skill.is_flat, Value::json(&content.attachments), &content.file[..]],
        )?;
        self.store.count_change(self.account).map(|()| skill)
    }
}
