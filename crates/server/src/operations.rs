//! What the API and the pages can do to a skill, by the same names.

use serde::Deserialize;
use wellworn_core::library::{Library, Proposal, Scope, Skill, Status};
use wellworn_core::{Error, Result};

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OwnScope {
    #[default]
    Project,
    Personal,
}

impl From<OwnScope> for Scope {
    fn from(scope: OwnScope) -> Scope {
        match scope {
            OwnScope::Project => Scope::Project,
            OwnScope::Personal => Scope::Personal,
        }
    }
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    Delete,
    Restore,
    Undo,
    Revert,
    Promote,
    Revive,
    /// Show it to the agent automatically.
    Auto,
    Manual,
    HandBack,
}

#[derive(Debug, Deserialize)]
pub struct Change {
    pub action: Action,
    /// The revision that the caller last saw.
    pub revision: Option<i64>,
    /// The revision to revert to.
    pub to: Option<i64>,
    #[serde(default)]
    pub scope: OwnScope,
}

/// The skill to change, unless it has moved on from `revision`.
pub fn as_seen(library: &Library, name: &str, revision: Option<i64>) -> Result<Skill> {
    let skill = library.own(name)?;
    match revision.is_none_or(|seen| seen == skill.version.generation) {
        true => Ok(skill),
        false => Err(Error::Conflict(skill.name)),
    }
}

pub fn change(
    library: &Library,
    name: &str,
    Change { action, revision, to, scope }: Change,
) -> Result<Skill> {
    let skill = as_seen(library, name, revision)?;
    match action {
        Action::Delete => library.delete(&skill),
        Action::Restore => library.restore(name),
        Action::Undo => library.carry_out_plan(library.plan_undo(skill)?),
        Action::Revert => {
            let to = to.ok_or_else(|| Error::Invalid("`to` must name the revision to go back to".into()))?;
            library.carry_out_plan(library.plan_revert(skill, to)?)
        }
        Action::Promote => library.promote(&skill, scope.into()),
        Action::Revive => library.revive(&skill),
        Action::Auto => library.set_manual(&skill, false),
        Action::Manual => library.set_manual(&skill, true),
        Action::HandBack => library.hand_back(&skill),
    }
}

/// The approved proposals that made a skill what it is, oldest first.
pub fn evidence(library: &Library, name: &str) -> Result<Vec<Proposal>> {
    Ok(library
        .proposals()?
        .into_iter()
        .filter(|it| it.name == name && it.status == Status::Approved)
        .collect())
}
