//! Turns an approved proposal into an operation.

use super::write::Operation;
use super::{
    Actor, Change, Closing, Content, Draft, Library, Owner, Proposal, ProposalStatus, RevisionAction, Scope,
    Skill, Source, State,
};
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
            self.sync_skill(&proposal.name)?;
            let Some(operation) = self.operation_for(&proposal)? else {
                self.proposals().close(&proposal, Closing::Stale, "its target changed")?;
                return Ok(None);
            };
            let skill = self.apply(Operation { actor, ..operation })?;
            self.proposals().set_status(&proposal.id, ProposalStatus::Approved)?;
            Ok(Some(skill))
        })?;
        applied.ok_or(Error::Conflict(proposal.name))
    }

    /// `None` if the library is no longer as the proposal expects.
    fn operation_for(&self, proposal: &Proposal) -> Result<Option<Operation>> {
        let Proposal { id, name, draft, .. } = proposal;
        let is_an_edit_to_a_file =
            matches!(draft.source, Source::AgentEdit | Source::FileEdit | Source::User);
        let operation = match &draft.target {
            None if self.skills().in_use(name)?.is_some() || self.external(name).is_some() => {
                return Ok(None);
            }
            None => {
                let is_a_persons = matches!(draft.source, Source::FileEdit | Source::User);
                let is_learned =
                    draft.source == Source::AcrossProjects || draft.scope == Scope::Project && !is_a_persons;
                let content = Content::new(&*draft.text);
                Operation {
                    owner: if is_learned { Owner::Agent } else { Owner::User },
                    ..Operation::create(
                        name,
                        self.shelf(draft.scope),
                        content,
                        RevisionAction::Create,
                        &draft.reason,
                    )
                }
            }
            Some(target) => {
                let Some(skill) = self.skills().with_id(&target.skill)? else { return Ok(None) };
                let may_change = skill.owner == Owner::Agent || is_an_edit_to_a_file;
                if skill.version != *target || skill.is_archived() || !may_change {
                    return Ok(None);
                }
                if draft.change == Change::Patch && self.is_out_of_step(&skill)? {
                    return Ok(None);
                }
                let content = self.skills().content(&skill)?;
                let operation = if draft.change == Change::Archive {
                    Operation {
                        state: State::Archived,
                        ..Operation::on(&skill, content, RevisionAction::Archive, &draft.reason)
                    }
                } else {
                    Operation::on(
                        &skill,
                        content.with_file(&*draft.text),
                        RevisionAction::Patch,
                        &draft.reason,
                    )
                };
                Operation {
                    owner: if draft.source == Source::User { Owner::User } else { skill.owner },
                    ..operation
                }
            }
        };
        Ok(Some(Operation { proposal: Some(id.clone()), ..operation }))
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
