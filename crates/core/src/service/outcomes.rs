//! How skills do: recording what someone says of a use, showing the figures, and acting on them.

use schemars::JsonSchema;
use serde::Serialize;

use super::Workspace;
use super::proposals::{self, ProposalCard};
use super::skills::{self, RevisionView, SkillKey};
use super::workspace::Site;
use crate::learn::{effects, file_edits};
use crate::library::{Entry, ImportedCounts, Scope, Skill};
use crate::skill::{self, Finding};
use crate::upkeep::{self, Effect, SkillStats, Testimony, Use, Uses};
use crate::{Error, Result};

#[derive(Debug, Serialize, JsonSchema)]
pub struct Health {
    #[serde(flatten)]
    pub stats: SkillStats,
    pub outcomes: Vec<Use>,
    pub evidence: Vec<ProposalCard>,
    pub findings: Vec<Finding>,
}

/// Where a skill came from, and how it has done.
pub struct Provenance {
    pub proposals: Vec<ProposalCard>,
    pub revisions: Vec<RevisionView>,
    pub imported: Option<ImportedCounts>,
    pub uses: Vec<Use>,
    pub effect: Option<Effect>,
}

/// Records what someone says of a skill's use. Returns what the user should hear of its consequences.
pub fn record<'k>(
    workspace: &Workspace,
    key: impl Into<SkillKey<'k>>,
    testimony: Testimony,
) -> Result<Vec<String>> {
    let key = key.into();
    if let Testimony::Client { succeeded, .. } = testimony
        && let Some(instance) = instance_behind(workspace, key)?
    {
        let testimony = Testimony::Member { account: workspace.library.partition().account, succeeded };
        upkeep::record_testimony(&instance.library, &skills::own(&instance, key)?, testimony)?;
        return Ok(Vec::new());
    }
    let is_from_an_agent = matches!(testimony, Testimony::Agent { .. });
    upkeep::record_testimony(&workspace.library, &skills::own(workspace, key)?, testimony)?;
    // Only this skill's record has changed, and its files have just been looked at.
    let notices = hold_and_retire(workspace)?;
    if is_from_an_agent {
        workspace.announce(notices.clone())?;
    }
    Ok(notices)
}

/// The instance's workspace, if for this member `key` means an instance skill.
fn instance_behind<'w>(workspace: &Workspace<'w>, key: SkillKey) -> Result<Option<Workspace<'w>>> {
    let Site::Server { instance, .. } = workspace.site else { return Ok(None) };
    let library = &workspace.library;
    let is_provided = library.external(key.name).is_some_and(|skill| skill.scope == Scope::Instance);
    if key.id.is_some() || !is_provided || library.skills().in_use(key.name)?.is_some() {
        return Ok(None);
    }
    Ok(Some(Workspace::of_instance(instance)?))
}

/// Holds risky edits that an agent may have made, and retires skills that fail or go unused. It follows
/// whatever may have changed a skill's record. Returns what the user should hear.
pub(super) fn run_upkeep(workspace: &Workspace) -> Result<Vec<String>> {
    workspace.library.sync_from_disk()?;
    hold_and_retire(workspace)
}

fn hold_and_retire(workspace: &Workspace) -> Result<Vec<String>> {
    let mut notices = Vec::new();
    if workspace.machine().is_ok() {
        notices = file_edits::check_recent(&workspace.library)?;
    }
    notices.extend(upkeep::retire(&workspace.library, &workspace.settings()?)?);
    Ok(notices)
}

pub fn stats(workspace: &Workspace, name: &str) -> Result<SkillStats> {
    Ok(stats_with_effects(workspace, vec![skills::own(workspace, name)?])?.remove(0))
}

/// The figures of each skill that is in use here, by name.
pub fn all_stats(workspace: &Workspace) -> Result<Vec<SkillStats>> {
    workspace.library.sync_from_disk()?;
    let mut skills = workspace.library.skills().visible()?;
    skills.retain(|skill| !skill.is_archived());
    skills.dedup_by(|later, first| later.name == first.name);
    let mut figures = Vec::new();
    for stats in workspace.library.read(|| stats_with_effects(workspace, skills))? {
        if skills::misfit(workspace, &stats.entry)?.is_none() {
            figures.push(stats);
        }
    }
    Ok(figures)
}

pub(super) fn stats_with_effects(workspace: &Workspace, skills: Vec<Skill>) -> Result<Vec<SkillStats>> {
    let settings = workspace.settings()?;
    let effects = match workspace.site {
        Site::Machine { .. } => effects::of(&workspace.library, &skills)?,
        // It keeps no history of commands to count in.
        Site::Server { .. } => vec![None; skills.len()],
    };
    let mut figures = Vec::new();
    for (skill, effect) in skills.into_iter().zip(effects) {
        figures.push(SkillStats { effect, ..SkillStats::of(&workspace.library, skill, &settings)? });
    }
    Ok(figures)
}

/// The figures for each entry of a list; `None` for a skill that is not stored here.
pub fn stats_of_entries(workspace: &Workspace, entries: &[&Entry]) -> Result<Vec<Option<SkillStats>>> {
    let library = &workspace.library;
    let settings = workspace.settings()?;
    let mut figures = Vec::new();
    for entry in entries {
        let skill = match &entry.id {
            Some(id) => library.skills().with_id(id)?,
            None => None,
        };
        figures.push(skill.map(|skill| SkillStats::of(library, skill, &settings)).transpose()?);
    }
    Ok(figures)
}

/// A skill's uses, oldest first.
pub fn uses(workspace: &Workspace, skill: &Skill) -> Result<Vec<Use>> {
    Uses(workspace.library.partition()).of(skill)
}

/// Of an instance skill, a member gets every account's figures and only their own outcomes.
pub fn health<'k>(workspace: &Workspace, key: impl Into<SkillKey<'k>>) -> Result<Health> {
    let key = key.into();
    let library = &workspace.library;
    let Some(instance) = instance_behind(workspace, key)? else { return health_of_own(workspace, key) };
    let mut health = health_of_own(&instance, key)?;
    let own_session = upkeep::session_of_account(library.partition().account);
    health.outcomes.retain(|used| used.session == own_session);
    health.stats.entry.id = None;
    health.stats.last_used = None;
    Ok(health)
}

fn health_of_own(workspace: &Workspace, key: SkillKey) -> Result<Health> {
    let library = &workspace.library;
    let skill = skills::own(workspace, key)?;
    let mut stats = SkillStats::of(library, skill.clone(), &workspace.settings()?)?;
    if workspace.is_of_instance() {
        stats.entry.scope = Scope::Instance;
    }
    Ok(Health {
        outcomes: uses(workspace, &skill)?,
        evidence: proposals::behind(workspace, &skill)?,
        findings: skill::lint(&skill.name, &library.skills().content(&skill)?.file),
        stats,
    })
}

/// `name` may be a skill or a proposal.
pub fn provenance(workspace: &Workspace, name: &str) -> Result<Provenance> {
    let proposals = proposals::about(workspace, name)?;
    let Some(skill) = workspace.library.skills().find(name)? else {
        if proposals.is_empty() {
            return Err(Error::NoSuchSkill(name.to_owned()));
        }
        return Ok(Provenance {
            proposals,
            revisions: Vec::new(),
            imported: None,
            uses: Vec::new(),
            effect: None,
        });
    };
    Ok(Provenance {
        proposals,
        revisions: skills::history(workspace, name)?,
        imported: workspace.library.skills().imported_counts(&skill)?,
        uses: uses(workspace, &skill)?,
        effect: effects::of(&workspace.library, &[skill])?.pop().flatten(),
    })
}
