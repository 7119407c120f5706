//! Showing and deciding proposals.

use schemars::JsonSchema;
use serde::Serialize;

use super::Workspace;
use crate::guard::Clean;
use crate::learn::Survey;
use crate::learn::admit::{self, Offer};
use crate::learn::review::{Receipt, Receipts};
use crate::library::{Change, Mark, OpenSkill, Proposal, ProposalStatus, Skill, Source, Support};
use crate::search::CommandPattern;
use crate::time::{self, Millis};
use crate::{Error, Result};

/// What every front end shows of a proposal.
#[derive(Debug, Serialize, JsonSchema)]
pub struct ProposalCard {
    pub id: String,
    pub name: String,
    pub action: Change,
    pub description: String,
    /// The text after the change.
    pub body: String,
    pub hosts: Vec<String>,
    pub reason: String,
    pub evidence: Support,
    pub marks: Vec<Mark>,
    /// Why it was not applied at once, if no mark says so.
    pub waits_because: Option<String>,
    /// Why it can no longer be approved, though it waits.
    pub stale_because: Option<String>,
    pub triggers: Vec<String>,
    /// It will be sent at the start of every conversation.
    pub always_on: bool,
    /// The commands that it will hold, once a conversation, until it has been read.
    pub before: Vec<String>,
    /// The failures on which it will be sent, as `COMMAND => ERROR`.
    pub on_failure: Vec<String>,
    pub status: ProposalStatus,
    pub source: Source,
    #[serde(serialize_with = "time::serialize")]
    #[schemars(with = "String")]
    pub created_at: Millis,
    /// The whole file after the change.
    #[serde(skip)]
    pub text: String,
    /// For a patch, the whole file before it.
    #[serde(skip)]
    pub text_before: Option<String>,
    /// Of the review that made it.
    #[serde(skip)]
    pub receipt: Option<Receipt>,
}

impl ProposalCard {
    pub(super) fn of(workspace: &Workspace, proposal: Proposal) -> Result<ProposalCard> {
        let text_before = workspace.library.text_before(&proposal)?;
        let mut stale_because = None;
        if proposal.status == ProposalStatus::Open {
            stale_because = workspace.library.why_stale(&proposal)?.map(String::from);
        }
        let Proposal { id, name, status, created_at, draft, file } = proposal;
        let receipt = match &draft.review {
            Some(id) => Receipts(workspace.library.partition()).with_id(id)?,
            None => None,
        };
        Ok(ProposalCard {
            id,
            name,
            action: draft.change,
            description: file.description,
            body: file.body,
            hosts: file.traits.hosts,
            reason: draft.reason.to_string(),
            evidence: draft.support,
            marks: draft.marks,
            waits_because: draft.waits_because.map(|why| why.to_string()),
            stale_because,
            triggers: file.traits.triggers,
            always_on: file.traits.always_on,
            before: file.traits.before,
            on_failure: file.traits.on_failure.iter().map(ToString::to_string).collect(),
            status,
            source: draft.source,
            created_at,
            text: draft.text,
            text_before,
            receipt,
        })
    }

    /// Its reason and evidence, each with its label.
    pub fn facts(&self) -> Vec<(&'static str, String)> {
        let lines = |items: &[Clean]| items.iter().map(|item| &**item).collect::<Vec<_>>().join("\n");
        let waits_because = self.waits_because.clone().filter(|_| self.status == ProposalStatus::Open);
        let mut facts = vec![
            ("Why", self.reason.clone()),
            ("Waits", waits_because.unwrap_or_default()),
            ("Seen", self.evidence.where_seen()),
            ("Commands", lines(&self.evidence.commands)),
            ("Evidence", lines(&self.evidence.quotes)),
            ("Triggers", self.triggers.join(", ")),
            ("Sent", if self.always_on { "at the start of every conversation" } else { "" }.to_owned()),
            ("Holds", self.holds()),
            ("Sent with", self.files()),
            ("Sent after", self.commands_run_first()),
            ("Sent on", self.on_failure.join("\n")),
            ("Only for", self.hosts.join(", ")),
        ];
        facts.retain(|(_, fact)| !fact.is_empty());
        facts
    }

    fn holds(&self) -> String {
        let mut commands = self.before.clone();
        commands.retain(|entry| CommandPattern::files_in(entry).is_none());
        commands.retain(|entry| CommandPattern::command_run_first(entry).is_none());
        if commands.is_empty() {
            return String::new();
        }
        format!("{} (once a conversation, until the agent has read this)", commands.join(", "))
    }

    fn commands_run_first(&self) -> String {
        let commands: Vec<&str> =
            self.before.iter().filter_map(|entry| CommandPattern::command_run_first(entry)).collect();
        commands.join(", ")
    }

    fn files(&self) -> String {
        let files: Vec<&str> =
            self.before.iter().filter_map(|entry| CommandPattern::files_in(entry)).collect();
        if files.is_empty() {
            return String::new();
        }
        format!("{} (the first such file that the agent works on)", files.join(" or "))
    }
}

fn cards(workspace: &Workspace, proposals: Vec<Proposal>) -> Result<Vec<ProposalCard>> {
    proposals.into_iter().map(|proposal| ProposalCard::of(workspace, proposal)).collect()
}

pub fn pending(workspace: &Workspace) -> Result<Vec<ProposalCard>> {
    pending_and(workspace, "")
}

/// The waiting proposals, and in its place among them the one with this id, which may just have been decided.
pub fn pending_and(workspace: &Workspace, id: &str) -> Result<Vec<ProposalCard>> {
    let library = &workspace.library;
    library.proposals().quarantine_unreadable()?;
    let proposals = library.proposals().pending_and(id)?;
    // An edit to a skill's file makes a patch stale too.
    for proposal in &proposals {
        library.sync_skill(&proposal.name)?;
    }
    cards(workspace, proposals)
}

/// The proposals whose rejection holds, oldest first.
pub fn rejected(workspace: &Workspace) -> Result<Vec<ProposalCard>> {
    cards(workspace, workspace.library.proposals().rejected()?)
}

pub fn count_pending(workspace: &Workspace) -> Result<usize> {
    Ok(workspace.library.proposals().pending()?.len())
}

/// The skill that an approved proposal made or changed, whatever it is called now.
pub fn skill_of(workspace: &Workspace, proposal_id: &str) -> Result<Option<Skill>> {
    workspace.library.skills().changed_by(proposal_id)
}

/// The waiting proposal with this name or id.
pub fn pending_named(workspace: &Workspace, name: &str) -> Result<ProposalCard> {
    ProposalCard::of(workspace, workspace.library.proposals().pending_named(name)?)
}

/// Applies the proposal with this name or id. If its target has changed, it goes stale and this is a conflict.
pub fn approve(workspace: &Workspace, name: &str) -> Result<OpenSkill> {
    workspace.library.open_stored(workspace.library.approve(name)?)
}

/// Changes a waiting proposal's text. It goes on waiting, and once approved the skill is the user's.
pub fn edit(workspace: &Workspace, name: &str, file: &[u8]) -> Result<ProposalCard> {
    let library = &workspace.library;
    let edited = library.partition().write(|| {
        library.take_room(file.len())?;
        library.proposals().edit(name, file)
    })?;
    ProposalCard::of(workspace, edited)
}

pub fn reject(workspace: &Workspace, name: &str) -> Result<ProposalCard> {
    ProposalCard::of(workspace, workspace.library.proposals().reject(name)?)
}

/// Closes a stale proposal. That is no rejection, so the same change may be proposed again.
pub fn dismiss(workspace: &Workspace, name: &str) -> Result<()> {
    let library = &workspace.library;
    library.write(|| {
        let proposal = library.proposals().pending_named(name)?;
        if library.close_if_stale(&proposal)? {
            return Ok(());
        }
        Err(Error::Invalid(format!("the proposal for {} is not stale; approve or reject it", proposal.name)))
    })
}

/// Takes back the last rejection of a proposal with this name or id, if there is one.
pub fn reopen(workspace: &Workspace, name: &str) -> Result<Option<ProposalCard>> {
    workspace
        .library
        .proposals()
        .reopen(name)?
        .map(|proposal| ProposalCard::of(workspace, proposal))
        .transpose()
}

/// Proposes a change on an agent's behalf. It always waits.
pub fn offer(workspace: &Workspace, offer: Offer) -> Result<ProposalCard> {
    let library = &workspace.library;
    library.partition().write(|| library.take_room(offer.body.as_ref().map_or(0, String::len)))?;
    ProposalCard::of(workspace, admit::offer(library, offer)?)
}

/// The approved proposals that made a skill what it is, oldest first.
pub fn behind(workspace: &Workspace, skill: &Skill) -> Result<Vec<ProposalCard>> {
    cards(workspace, workspace.library.proposals().behind(skill)?)
}

/// Every proposal that is about what `name` means now, oldest first: those behind the skill and those made
/// to change it, or, while no skill is in use under that name, those made to create one.
pub fn about(workspace: &Workspace, name: &str) -> Result<Vec<ProposalCard>> {
    let library = &workspace.library;
    library.sync_skill(name)?;
    let skill = library.skills().find(name)?;
    let mut proposals = match &skill {
        Some(skill) => library.proposals().behind(skill)?,
        None => Vec::new(),
    };
    for proposal in library.proposals().all()? {
        let is_about_it = match &skill {
            Some(skill) if proposal.draft.change != Change::Create => proposal.draft.is_about(skill),
            _ => skill.as_ref().is_none_or(Skill::is_archived),
        };
        if proposal.name == name && proposal.status != ProposalStatus::Approved && is_about_it {
            proposals.push(proposal);
        }
    }
    proposals.sort_by_key(|proposal| proposal.created_at);
    cards(workspace, proposals)
}

/// What the miner finds in the project's history, and what became of each. It proposes nothing.
pub fn topics(workspace: &Workspace) -> Result<Survey> {
    crate::learn::survey(&workspace.library)
}

/// Proposes a draft that learning left out, because the user asks for it by name or handle.
pub fn draft_left_out(workspace: &Workspace, name: &str) -> Result<ProposalCard> {
    let name = crate::learn::propose_left_out(&workspace.library, name)?;
    ProposalCard::of(workspace, workspace.library.proposals().pending_named(&name)?)
}
