//! Turns an approved proposal into an operation.

use super::write::Operation;
use super::{
    Actor, Change, Closing, Content, Draft, Library, Owner, Proposal, ProposalStatus, RevisionAction, Scope,
    Skill, Source, State,
};
use crate::store::LogKind;
use crate::{Error, Result};

impl Library<'_> {
    /// Applies a proposal. If its target has changed, nothing is written and it goes stale.
    pub fn approve(&self, name: &str) -> Result<Skill> {
        self.apply_proposal(name, Actor::Agent)
    }

    /// The same for a proposal that no person has seen. Such a skill never holds a command.
    pub(crate) fn apply_unasked(&self, name: &str) -> Result<Skill> {
        self.apply_proposal(name, Actor::System)
    }

    fn apply_proposal(&self, name: &str, actor: Actor) -> Result<Skill> {
        let proposal = self.proposals().pending_named(name)?;
        let applied = self.write(|| {
            // Asked again under the lock: another process may have decided it.
            let proposal = self.proposals().pending_named(&proposal.id)?;
            if self.close_if_stale(&proposal)? {
                return Ok(None);
            }
            let operation = self.operation_for(&proposal)?;
            let skill = self.apply(Operation { actor, ..operation })?;
            self.proposals().set_status(&proposal.id, ProposalStatus::Approved)?;
            if actor != Actor::System {
                self.log().add(LogKind::Approved, &proposal.name, &proposal.draft.change.to_string())?;
            }
            Ok(Some(skill))
        })?;
        applied.ok_or(Error::Conflict(proposal.name))
    }

    /// Closes a waiting proposal that can no longer be applied, and says whether it was one.
    pub(crate) fn close_if_stale(&self, proposal: &Proposal) -> Result<bool> {
        self.sync_skill(&proposal.name)?;
        if self.why_stale(proposal)?.is_none() {
            return Ok(false);
        }
        self.proposals().close(proposal, Closing::Stale, "its target changed")?;
        Ok(true)
    }

    /// How the library is no longer as a waiting proposal expects, if it is not.
    pub(crate) fn why_stale(&self, proposal: &Proposal) -> Result<Option<&'static str>> {
        let Proposal { name, draft, .. } = proposal;
        let Some(target) = &draft.target else {
            let is_taken = self.skills().in_use(name)?.is_some() || self.external(name).is_some();
            return Ok(is_taken.then_some("a skill of this name exists now"));
        };
        let Some(skill) = self.skills().with_id(&target.skill)?.filter(|skill| !skill.is_archived()) else {
            return Ok(Some("its skill has been deleted"));
        };
        let is_an_edit_to_a_file =
            matches!(draft.source, Source::AgentEdit | Source::FileEdit | Source::User);
        if skill.version != *target {
            Ok(Some("its skill has changed since it was proposed"))
        } else if skill.owner != Owner::Agent && !is_an_edit_to_a_file {
            Ok(Some("its skill is a curated one now"))
        } else if draft.change == Change::Patch && self.is_out_of_step(&skill)? {
            Ok(Some("its skill's file in the repository has changed"))
        } else {
            Ok(None)
        }
    }

    /// For a proposal that is not stale.
    fn operation_for(&self, proposal: &Proposal) -> Result<Operation> {
        let Proposal { id, name, draft, .. } = proposal;
        let mut operation;
        if let Some(target) = &draft.target {
            let skill = self.skills().with_id(&target.skill)?.ok_or_else(|| Error::Conflict(name.clone()))?;
            let content = self.skills().content(&skill)?;
            if draft.change == Change::Archive {
                operation = Operation::on(&skill, content, RevisionAction::Archive, &draft.reason);
                operation.state = State::Archived;
            } else {
                let patched = content.with_file(&*draft.text);
                operation = Operation::on(&skill, patched, RevisionAction::Patch, &draft.reason);
            }
            operation.owner = if draft.source == Source::User { Owner::User } else { skill.owner };
        } else {
            let is_a_persons = matches!(draft.source, Source::FileEdit | Source::User);
            let is_learned =
                draft.source == Source::AcrossProjects || draft.scope == Scope::Project && !is_a_persons;
            let content = Content::new(&*draft.text);
            let shelf = self.shelf(draft.scope);
            operation = Operation::create(name, shelf, content, RevisionAction::Create, &draft.reason);
            operation.owner = if is_learned { Owner::Agent } else { Owner::User };
        }
        operation.proposal = Some(id.clone());
        Ok(operation)
    }

    /// Why a change must wait whatever the settings say, if it reaches beyond this user's work in this project.
    pub(crate) fn who_else_it_reaches(&self, draft: &Draft) -> Result<Option<&'static str>> {
        let Some(target) = &draft.target else { return Ok(None) };
        let Some(skill) = self.skills().with_id(&target.skill)? else { return Ok(None) };
        if skill.shelf.scope == Scope::Personal {
            return Ok(Some("all your projects get this skill, so check that it says nothing of this one"));
        }
        Ok(self.followed_file(&skill).map(|_| "approving it edits the repository's file"))
    }

    /// The text that a patch was written against.
    pub fn text_before(&self, proposal: &Proposal) -> Result<Option<String>> {
        let Some(target) = proposal.draft.target.as_ref().filter(|_| proposal.draft.change == Change::Patch)
        else {
            return Ok(None);
        };
        let Some(skill) = self.skills().with_id(&target.skill)? else { return Ok(None) };
        Ok(Some(self.skills().revision(&skill, target.generation)?.content.text().into_owned()))
    }
}
