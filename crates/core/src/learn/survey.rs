//! Lists what the miner finds, and what became of each, without proposing anything.

use std::collections::HashSet;

use super::Histories;
use super::drafting::SkillDraft;
use super::drafts::{self, Repetition};
use super::topics::TopicKind;
use crate::Result;
use crate::guard::{self, Clean};
use crate::library::{Library, ProposalStatus, Support};

pub struct Survey {
    /// Within each fate, the most promising first.
    pub topics: Vec<FoundTopic>,
    pub cost: Repetition,
}

/// A topic, or several that would make one skill.
pub struct FoundTopic {
    /// What [`propose_left_out`](super::propose_left_out) knows it by.
    pub handle: String,
    /// Its proposal's name, or else its draft's.
    pub name: Clean,
    pub kind: TopicKind,
    pub description: Clean,
    pub support: Support,
    pub fate: TopicFate,
}

pub enum TopicFate {
    Proposed {
        id: String,
        status: ProposalStatus,
    },
    /// Nothing speaks against the topic, but it has had no turn yet, or its draft was not admitted.
    Unproposed,
    LeftOut {
        reason: Clean,
    },
}

pub fn survey(library: &Library) -> Result<Survey> {
    library.sync_from_disk()?;
    let whole = Histories::default().whole(library)?;
    let topics = whole.topics.clone();
    let cost = Repetition::of(&topics);
    let (decided, open) = drafts::drafts_of(topics, &whole.history, library)?;
    let notes = drafts::notes_for(&open, library)?;
    let mut proposals = library.proposals().all()?;
    proposals.retain(|proposal| proposal.status != ProposalStatus::Withdrawn);
    let proposal_of = |draft: &SkillDraft| proposals.iter().rfind(|proposal| drafts::is_of(proposal, draft));

    let mut found = Vec::new();
    let mut listed_proposals = HashSet::new();
    for draft in open.iter().chain(&decided) {
        if let Some(proposal) = proposal_of(draft)
            && listed_proposals.insert(&proposal.id)
        {
            let fate = TopicFate::Proposed { id: proposal.id.clone(), status: proposal.status };
            found.push(FoundTopic::of(draft, &proposal.name, fate));
        }
    }
    for draft in open.iter().filter(|draft| proposal_of(draft).is_none()) {
        let fate = match drafts::reason_against(draft, &notes) {
            Some(reason) => TopicFate::LeftOut { reason: guard::clean(&reason) },
            None => TopicFate::Unproposed,
        };
        found.push(FoundTopic::of(draft, &draft.file.name, fate));
    }
    Ok(Survey { topics: found, cost })
}

impl FoundTopic {
    fn of(draft: &SkillDraft, name: &str, fate: TopicFate) -> FoundTopic {
        FoundTopic {
            handle: drafts::handle_of(draft),
            name: guard::clean(name),
            kind: draft.kind,
            description: guard::clean(&draft.file.description),
            support: draft.support.clone(),
            fate,
        }
    }
}
