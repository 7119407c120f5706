//! Reading and changing skills. Each of these first takes in what the user has done to the files.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Workspace, recalling};
use crate::library::{
    Actor, Content, Entry, OpenSkill, OtherFileChange, Owner, Revision, RevisionAction, Rollback, Scope,
    Skill, SkillList, State,
};
use crate::search::Card;
use crate::skill::SkillFile;
use crate::time::{self, Millis};
use crate::{Error, Result, skill};

/// Which skill a request is about.
///
/// A name alone means the skill that is in use under it now, which is what someone who types it wants. But
/// a project's `godot`, a personal one, a deleted one and the bundled one can all have that name. So whatever
/// has shown a skill, and then acts on it, passes its id too.
#[derive(Clone, Copy, Debug)]
pub struct SkillKey<'a> {
    pub name: &'a str,
    /// If there is one, it alone decides.
    pub id: Option<&'a str>,
}

impl<'a> From<&'a str> for SkillKey<'a> {
    fn from(name: &'a str) -> SkillKey<'a> {
        SkillKey { name, id: None }
    }
}

impl<'a> From<&'a String> for SkillKey<'a> {
    fn from(name: &'a String) -> SkillKey<'a> {
        SkillKey { name, id: None }
    }
}

impl<'a> From<&'a Skill> for SkillKey<'a> {
    fn from(skill: &'a Skill) -> SkillKey<'a> {
        SkillKey { name: &skill.name, id: Some(skill.id()) }
    }
}

impl<'a> From<&'a Entry> for SkillKey<'a> {
    fn from(entry: &'a Entry) -> SkillKey<'a> {
        SkillKey { name: &entry.name, id: entry.id.as_deref() }
    }
}

/// The scopes in which a person keeps skills.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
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

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum SkillAction {
    Delete,
    Restore,
    Undo,
    Revert,
    Promote,
    Revive,
    /// Show it to the agent automatically.
    Auto,
    /// Start it only by name.
    Manual,
    /// Let the learner patch and retire it again.
    HandBack,
}

#[derive(Debug, Deserialize, JsonSchema)]
pub struct ChangeRequest {
    pub action: SkillAction,
    /// The revision that the caller last saw. If the skill has moved on, nothing is changed.
    pub revision: Option<i64>,
    /// For `revert`, the revision to go back to.
    pub to: Option<i64>,
    /// For `promote`.
    #[serde(default)]
    pub scope: OwnScope,
}

impl From<SkillAction> for ChangeRequest {
    fn from(action: SkillAction) -> ChangeRequest {
        ChangeRequest { action, revision: None, to: None, scope: OwnScope::Project }
    }
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct RevisionView {
    pub revision: i64,
    pub body: String,
    /// The whole file.
    pub text: String,
    pub action: RevisionAction,
    pub actor: Actor,
    #[serde(serialize_with = "time::serialize")]
    #[schemars(with = "String")]
    pub at: Millis,
    pub reason: String,
    pub scope: Scope,
    pub owner: Owner,
    pub state: State,
    /// What it did to the package's other files.
    pub file_changes: Vec<OtherFileChange>,
}

impl RevisionView {
    fn of(revision: Revision, before: &Content) -> RevisionView {
        let text = revision.content.text().into_owned();
        RevisionView {
            revision: revision.generation,
            body: revision.content.parse().map_or_else(|_| text.clone(), |file| file.body),
            text,
            action: revision.action,
            actor: revision.actor,
            at: revision.at,
            reason: revision.reason,
            scope: revision.shelf.scope,
            owner: revision.owner,
            state: revision.state,
            file_changes: revision.content.file_changes_since(before),
        }
    }
}

/// The skills in use, by name. With `all`, also archived and shadowed ones, and bundled ones that do not
/// apply here.
pub fn list(workspace: &Workspace, all: bool) -> Result<SkillList> {
    workspace.library.sync_from_disk()?;
    let mut list = workspace.library.listing(all)?;
    for entry in &mut list.entries {
        entry.misfit = misfit(workspace, entry)?;
    }
    list.entries.retain(|entry| all || entry.misfit.is_none());
    Ok(list)
}

/// Why a bundled skill does not apply here, if it does not. A server cannot tell, since it has no checkout.
pub(super) fn misfit(workspace: &Workspace, entry: &Entry) -> Result<Option<String>> {
    let Some(checkout) = workspace.checkout().filter(|_| entry.scope == Scope::Bundled) else {
        return Ok(None);
    };
    let skills = workspace.library.skills();
    let Some(skill) = skills.named(&entry.name)?.pop() else { return Ok(None) };
    let Ok(file) = skills.content(&skill)?.parse() else { return Ok(None) };
    let settings = workspace.settings()?;
    let audience = recalling::audience(None, checkout, &settings);
    // Only the traits count here, and making a card of the body is slow.
    let header = SkillFile { body: String::new(), ..file };
    Ok(audience.misfit(&Card::of(&entry.name, entry.scope, &header)))
}

/// A skill of any scope.
pub fn open<'k>(workspace: &Workspace, key: impl Into<SkillKey<'k>>) -> Result<OpenSkill> {
    let key = key.into();
    if key.id.is_some() {
        return workspace.library.open_stored(own(workspace, key)?);
    }
    workspace.library.sync_skill(key.name)?;
    workspace.library.open(key.name)
}

/// The content of the account's own skill of this name, unless it is archived or broken.
pub fn live_content(workspace: &Workspace, name: &str) -> Result<Option<Content>> {
    let skills = workspace.library.skills();
    skills.find(name)?.filter(Skill::is_live).map(|skill| skills.content(&skill)).transpose()
}

/// A stored skill, for changing it; an error if it has moved on from `seen_revision`.
pub fn open_own<'k>(
    workspace: &Workspace,
    key: impl Into<SkillKey<'k>>,
    seen_revision: Option<i64>,
) -> Result<(Skill, OpenSkill)> {
    let skill = own(workspace, key)?;
    check_revision(&skill, seen_revision)?;
    Ok((skill.clone(), workspace.library.open_stored(skill)?))
}

pub(super) fn check_revision(skill: &Skill, seen_revision: Option<i64>) -> Result<()> {
    if seen_revision.is_some_and(|seen| seen != skill.version.generation) {
        return Err(Error::Conflict(skill.name.clone()));
    }
    Ok(())
}

pub(super) fn own<'k>(workspace: &Workspace, key: impl Into<SkillKey<'k>>) -> Result<Skill> {
    let key = key.into();
    let library = &workspace.library;
    let Some(id) = key.id else {
        library.sync_skill(key.name)?;
        return library.own(key.name);
    };
    let find = || {
        let is_visible = |skill: &Skill| skill.shelf == library.shelf(skill.shelf.scope);
        library
            .skills()
            .with_id(id)?
            .filter(is_visible)
            .ok_or_else(|| Error::NoSuchSkill(key.name.to_owned()))
    };
    // It may have been renamed since the key was made.
    library.sync_skill(&find()?.name)?;
    find()
}

/// Checks a new skill's name before the user writes it. Returns the skill of that name in another scope, if
/// there is one.
pub fn check_new_name(workspace: &Workspace, name: &str, scope: OwnScope) -> Result<Option<Entry>> {
    skill::check_name(name)?;
    let namesake =
        open(workspace, name).ok().map(|open| open.entry).filter(|entry| entry.state != State::Archived);
    if namesake.as_ref().is_some_and(|entry| entry.scope == scope.into()) {
        return Err(Error::NameTaken(name.to_owned()));
    }
    Ok(namesake)
}

pub fn create(workspace: &Workspace, name: &str, scope: OwnScope, file: &[u8]) -> Result<OpenSkill> {
    let scope = if workspace.is_of_instance() { Scope::Personal } else { scope.into() };
    workspace.library.open_stored(workspace.library.create(name, scope, file)?)
}

/// Replaces a skill's file, if the skill is still as it was when it was opened.
pub fn edit(workspace: &Workspace, skill: &Skill, file: &[u8]) -> Result<OpenSkill> {
    workspace.library.open_stored(workspace.library.edit(skill, file)?)
}

/// As [`edit`], and gives the skill this name if it has another.
pub fn edit_and_rename(workspace: &Workspace, skill: &Skill, file: &[u8], name: &str) -> Result<OpenSkill> {
    let library = &workspace.library;
    library.sync_skill(name)?;
    library.open_stored(library.edit_and_rename(skill, file, name)?)
}

pub fn change<'k>(
    workspace: &Workspace,
    key: impl Into<SkillKey<'k>>,
    request: ChangeRequest,
) -> Result<OpenSkill> {
    let key = key.into();
    let library = &workspace.library;
    let skill = match request.action {
        SkillAction::Restore => own_deleted(workspace, key)?,
        _ => own(workspace, key)?,
    };
    check_revision(&skill, request.revision)?;
    let changed = match request.action {
        SkillAction::Promote | SkillAction::HandBack if workspace.is_of_instance() => {
            Err(Error::Invalid("an instance skill stays the administrators', for every account".into()))
        }
        SkillAction::Delete => library.delete(&skill),
        SkillAction::Restore => library.restore(&skill),
        SkillAction::Undo => Rollback::undo(library, skill)?.apply(library),
        SkillAction::Revert => {
            let to = request
                .to
                .ok_or_else(|| Error::Invalid("`to` must name the revision to go back to".into()))?;
            Rollback::revert(library, skill, to)?.apply(library)
        }
        SkillAction::Promote => library.promote(&skill, request.scope.into()),
        SkillAction::Revive => library.revive(&skill),
        SkillAction::Auto => library.set_manual(&skill, false),
        SkillAction::Manual => library.set_manual(&skill, true),
        SkillAction::HandBack => library.hand_back(&skill),
    };
    library.open_stored(changed?)
}

/// As [`own`], but a name means the deleted skill, even if another is in use under it.
fn own_deleted(workspace: &Workspace, key: SkillKey) -> Result<Skill> {
    let skill = own(workspace, key)?;
    if key.id.is_some() {
        return Ok(skill);
    }
    let namesakes = workspace.library.skills().named(key.name)?;
    Ok(namesakes.into_iter().find(Skill::is_archived).unwrap_or(skill))
}

/// Erases a deleted skill with its history, unless it has moved on from `seen_revision`.
pub fn erase(workspace: &Workspace, key: SkillKey, seen_revision: Option<i64>) -> Result<()> {
    let skill = own_deleted(workspace, key)?;
    check_revision(&skill, seen_revision)?;
    workspace.library.erase(&skill)
}

pub fn rename(workspace: &Workspace, name: &str, new_name: &str) -> Result<OpenSkill> {
    let library = &workspace.library;
    library.sync_skill(new_name)?;
    library.open_stored(library.rename(&own(workspace, name)?, new_name)?)
}

/// Plans to take back a skill's last change. With no key, of the skill that changed last.
pub fn plan_undo(workspace: &Workspace, key: Option<SkillKey>) -> Result<Rollback> {
    let skill = match key {
        Some(key) => own(workspace, key)?,
        None => {
            workspace.library.sync_from_disk()?;
            workspace
                .library
                .skills()
                .last_changed()?
                .ok_or_else(|| Error::Invalid("there is nothing to undo".into()))?
        }
    };
    Rollback::undo(&workspace.library, skill)
}

pub fn plan_revert<'k>(
    workspace: &Workspace,
    key: impl Into<SkillKey<'k>>,
    revision: i64,
) -> Result<Rollback> {
    Rollback::revert(&workspace.library, own(workspace, key)?, revision)
}

pub fn roll_back(workspace: &Workspace, plan: Rollback) -> Result<OpenSkill> {
    workspace.library.open_stored(plan.apply(&workspace.library)?)
}

/// Every revision of a skill, oldest first.
pub fn history<'k>(workspace: &Workspace, key: impl Into<SkillKey<'k>>) -> Result<Vec<RevisionView>> {
    let mut views = Vec::new();
    let mut before = Content::default();
    for revision in workspace.library.skills().history(&own(workspace, key)?)? {
        let content = revision.content.clone();
        views.push(RevisionView::of(revision, &before));
        before = content;
    }
    Ok(views)
}

/// Whether a change has left the search index for the worker to tidy.
pub fn needs_worker(workspace: &Workspace) -> bool {
    workspace.library.indexer().needs_merge()
}
