//! All that is known of one skill, and whether agents really get it.

use super::proposals::{self, ProposalCard};
use super::skills::{self, SkillKey};
use super::{Workspace, outcomes};
use crate::library::{OpenSkill, Scope, Skill, State};
use crate::skill::{self, Finding};
use crate::upkeep::{SkillStats, Use};
use crate::{Error, Result};

pub struct Inspection {
    pub skill: OpenSkill,
    pub availability: Availability,
    /// What `check` finds in its file.
    pub findings: Vec<Finding>,
    /// `None` for a skill that is kept by someone else.
    pub stats: Option<SkillStats>,
    /// Oldest first.
    pub uses: Vec<Use>,
    /// The approved proposals behind it, oldest first.
    pub evidence: Vec<ProposalCard>,
}

/// Whether agents get a skill in this project. If several reasons speak against it, this is the first of them.
#[derive(Debug, PartialEq, Eq)]
pub enum Availability {
    Deleted,
    /// Its file does not load, for this reason.
    Broken(String),
    /// It follows a file of the repository, which is not as the user trusted it.
    Untrusted,
    /// A skill of the same name in this scope is used in its place.
    HiddenBy(Scope),
    /// A bundled skill does not apply here, for this reason.
    Misfit(String),
    Dormant,
    /// It starts only by name.
    Manual,
    Automatic,
}

pub fn inspect(workspace: &Workspace, key: SkillKey) -> Result<Inspection> {
    let skill = skills::open(workspace, key)?;
    let mut inspection = Inspection {
        availability: availability(workspace, &skill)?,
        findings: skill::lint(&skill.entry.name, &skill.content.file),
        stats: None,
        uses: Vec::new(),
        evidence: Vec::new(),
        skill,
    };
    if let Some(stored) = &inspection.skill.stored {
        inspection.stats = outcomes::stats_with_effects(workspace, vec![stored.clone()])?.pop();
        inspection.uses = outcomes::uses(workspace, stored)?;
        inspection.evidence = proposals::behind(workspace, stored)?;
    }
    Ok(inspection)
}

fn availability(workspace: &Workspace, skill: &OpenSkill) -> Result<Availability> {
    if skill.entry.state == State::Archived {
        return Ok(Availability::Deleted);
    }
    let file = match skill.content.parse() {
        Ok(file) => file,
        Err(problem) => return Ok(Availability::Broken(problem.to_string())),
    };
    if let Some(stored) = &skill.stored {
        if workspace.library.is_out_of_step(stored)? {
            return Ok(Availability::Untrusted);
        }
        if let Some(scope) = hidden_by(workspace, stored)? {
            return Ok(Availability::HiddenBy(scope));
        }
    }
    if let Some(why) = skills::misfit(workspace, &skill.entry)? {
        Ok(Availability::Misfit(why))
    } else if skill.entry.state == State::Dormant {
        Ok(Availability::Dormant)
    } else if file.traits.is_manual {
        Ok(Availability::Manual)
    } else {
        Ok(Availability::Automatic)
    }
}

fn hidden_by(workspace: &Workspace, skill: &Skill) -> Result<Option<Scope>> {
    let library = &workspace.library;
    for other in library.skills().named(&skill.name)? {
        if other.shelf.scope < skill.shelf.scope && other.is_live() && !library.is_out_of_step(&other)? {
            return Ok(Some(other.shelf.scope));
        }
    }
    Ok(None)
}

/// One of a package's other files, by its path in the package.
pub fn other_file(workspace: &Workspace, skill: &OpenSkill, path: &str) -> Result<Vec<u8>> {
    let bytes = workspace.library.skills().other_file(&skill.content, path)?;
    bytes.ok_or_else(|| Error::Invalid(format!("{} has no such file", skill.entry.name)))
}
