//! The library at one moment, as far as a reviewer needs to know it.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::{FactKind, Receipts, TopicSheet, Turn};
use crate::guard::{self, Clean};
use crate::library::{Change, IndexParts, Library, Owner, Proposal, ProposalStatus, Scope, Source, Version};
use crate::recall::{Layer, SearchIndex, THRESHOLD};
use crate::search::query::Query;
use crate::search::segment::SkillPart;
use crate::search::{Card, Indexed, Segment};
use crate::skill::SkillFile;
use crate::{Result, text};

/// No learned body may be longer, and a longer one is never a target.
pub const MAX_BODY_CHARS: usize = 8000;
const CATALOGUE_ENTRIES: usize = 30;
const BODIES: usize = 4;
/// A history touches most of the library.
const BODIES_FOR_A_HISTORY: usize = 15;
const BODIES_CHARS: usize = 16_000;
const WAITING_CHARS: usize = 10_000;
const PROPOSALS: usize = 10;
const SUMMARY_CHARS: usize = 160;
/// Puts a skill that was loaded, is named or is stale before all others.
const CERTAIN_SCORE: f32 = 100.0;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Snapshot {
    /// The most relevant first.
    pub skills: Vec<Listed>,
    pub stale: Vec<Clean>,
    /// The waiting proposals that are shown whole, and so can be improved.
    #[serde(default)]
    pub waiting: Vec<ShownProposal>,
    /// A line for each of the others.
    pub pending: Vec<Clean>,
    pub rejected: Vec<Clean>,
    /// What admission dropped of recent answers, and why.
    #[serde(default)]
    pub dropped: Vec<Clean>,
    /// How many skills, pending and rejected proposals are not shown.
    pub left_out: [usize; 3],
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Listed {
    pub name: String,
    pub description: Clean,
    pub triggers: Vec<Clean>,
    pub body: Option<Clean>,
    /// Set if a proposal may change it: it is the agent's, and can be shown whole.
    pub target: Option<Version>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ShownProposal {
    pub id: String,
    pub name: String,
    pub change: Change,
    pub is_mined: bool,
    pub description: Clean,
    pub triggers: Vec<Clean>,
    pub body: Clean,
}

/// A skill or a waiting proposal, on its way into a snapshot.
struct SnapshotEntry<'a> {
    name: String,
    file: SkillFile,
    /// `None` for what is not the learner's, and for a proposal to create.
    version: Option<Version>,
    /// The proposal whose text `file` is.
    waiting: Option<&'a Proposal>,
    /// `file` as a server has indexed it already.
    part: Option<SkillPart>,
    score: f32,
}

impl SnapshotEntry<'_> {
    fn of(name: String, file: SkillFile) -> Self {
        SnapshotEntry { name, file, version: None, waiting: None, part: None, score: 0.0 }
    }
}

impl Snapshot {
    /// Drafts quote all of a project's conversations, so only a reviewer that may see all gets them.
    pub fn take(
        library: &Library,
        turns: &[Turn],
        sheet: &TopicSheet,
        may_see_drafts: bool,
    ) -> Result<Snapshot> {
        let store = library.partition().store;
        let (stored, mut parts, mut proposals) = store.read(|| {
            let parts = IndexParts::of(library).by_skill()?;
            Ok((library.skills().live_contents()?, parts, library.proposals().all()?))
        })?;
        proposals.retain(|proposal| may_see_drafts || proposal.draft.source != Source::Miner);
        let mut snapshot = Snapshot::default();
        let mut stale_names = HashSet::new();
        let mut entries = Vec::new();
        for (skill, content) in stored.into_iter().filter(|(skill, _)| skill.shelf.scope != Scope::Bundled) {
            let Ok(file) = content.parse() else { continue };
            let is_learned = skill.owner == Owner::Agent;
            for gone in if is_learned { library.staleness(&skill)? } else { Vec::new() } {
                snapshot.stale.push(guard::clean(&format!("{}: {gone}", skill.name)));
                stale_names.insert(skill.name.clone());
            }
            let is_its_patch = |proposal: &&Proposal| {
                is_learned
                    && can_be_improved(proposal)
                    && proposal.draft.target.as_ref() == Some(&skill.version)
            };
            let mut entry = SnapshotEntry::of(skill.name.clone(), file);
            entry.waiting = proposals.iter().find(is_its_patch);
            match entry.waiting {
                Some(patch) => entry.file = patch.file.clone(),
                None => entry.part = parts.remove(skill.id()),
            }
            entry.version = is_learned.then_some(skill.version);
            entries.push(entry);
        }
        for external in library.externals() {
            if let Ok(file) = external.content.parse() {
                entries.push(SnapshotEntry::of(external.name, file));
            }
        }
        for proposal in proposals
            .iter()
            .filter(|proposal| can_be_improved(proposal) && proposal.draft.change == Change::Create)
        {
            let entry = SnapshotEntry::of(proposal.name.clone(), proposal.file.clone());
            entries.push(SnapshotEntry { waiting: Some(proposal), ..entry });
        }
        let mut names = HashSet::new();
        entries.retain(|entry| names.insert(entry.name.clone()));
        rank(&mut entries, turns, sheet, &stale_names);
        snapshot.show(entries, if turns.is_empty() { BODIES_FOR_A_HISTORY } else { BODIES });
        snapshot.stale.truncate(PROPOSALS);
        snapshot.summarise(&proposals);
        let receipts = Receipts(library.partition()).latest(PROPOSALS as i64)?;
        snapshot.dropped =
            receipts.into_iter().flat_map(|receipt| receipt.dropped_because).take(PROPOSALS).collect();
        Ok(snapshot)
    }

    pub fn waiting_named(&self, name: &str) -> Option<&ShownProposal> {
        self.waiting.iter().find(|proposal| proposal.name == name)
    }

    /// The body that a patch to `name` is written against.
    pub fn editable_body(&self, name: &str) -> Option<&Clean> {
        let skill = self.skills.iter().find(|skill| skill.name == name && skill.target.is_some());
        skill
            .and_then(|skill| skill.body.as_ref())
            .or(self.waiting_named(name).map(|proposal| &proposal.body))
    }

    fn show(&mut self, entries: Vec<SnapshotEntry>, most_bodies: usize) {
        let mut skill_room = BODIES_CHARS;
        let mut waiting_room = WAITING_CHARS;
        let mut bodies = 0;
        for SnapshotEntry { name, file, version, waiting, score, .. } in entries {
            let is_new_skill = waiting.is_some() && version.is_none();
            if !is_new_skill && self.skills.len() == CATALOGUE_ENTRIES {
                self.left_out[0] += 1;
                continue;
            }
            // Masking is most of the work here, and an unrelated skill that is not the learner's needs no body.
            let needs_body = waiting.is_some() || version.is_some() || score >= THRESHOLD;
            let body = if needs_body { guard::clean(&file.body) } else { Clean::default() };
            let description = guard::clean(&file.description);
            let triggers: Vec<Clean> =
                file.traits.triggers.iter().take(12).map(|trigger| guard::error_line(trigger)).collect();
            let is_whole = *body == *file.body.replace('\r', "")
                && *description == *file.description
                && body.chars().count() <= MAX_BODY_CHARS;
            let as_waiting = waiting.map(|proposal| ShownProposal {
                id: proposal.id.clone(),
                name: name.clone(),
                change: proposal.draft.change,
                is_mined: proposal.draft.source == Source::Miner,
                description: guard::clean(&description.replace('\n', " ")),
                triggers: triggers.clone(),
                body: body.clone(),
            });
            if is_new_skill {
                let size = body.len() + description.len();
                if is_whole && score > 0.0 && size <= waiting_room {
                    waiting_room -= size;
                    self.waiting.extend(as_waiting);
                }
                continue;
            }
            let target = version.filter(|_| is_whole);
            let body =
                if target.is_some() { body } else { guard::clean(&text::shorten(&body, MAX_BODY_CHARS / 4)) };
            let is_related = score >= THRESHOLD || target.is_some() && score > 0.0;
            let is_shown = is_related && bodies < most_bodies && body.len() <= skill_room;
            if is_shown {
                bodies += 1;
                skill_room -= body.len();
                self.waiting.extend(as_waiting.filter(|_| is_whole));
            }
            let description =
                text::shorten(&description.replace('\n', " "), if is_shown { 1024 } else { SUMMARY_CHARS });
            self.skills.push(Listed {
                name: guard::error_line(&name).to_string(),
                description: guard::clean(&description),
                triggers,
                body: is_shown.then_some(body),
                target,
            });
        }
    }

    /// Lists the latest rejections, and the waiting proposals that are not shown whole.
    fn summarise(&mut self, proposals: &[Proposal]) {
        for proposal in proposals.iter().rev() {
            let (list, left_out) = match proposal.status {
                ProposalStatus::Open if self.waiting_named(&proposal.name).is_none() => {
                    (&mut self.pending, &mut self.left_out[1])
                }
                ProposalStatus::Rejected => (&mut self.rejected, &mut self.left_out[2]),
                _ => continue,
            };
            if list.len() == PROPOSALS {
                *left_out += 1;
                continue;
            }
            let description = proposal.file.description.replace('\n', " ");
            let summary =
                guard::clean(&format!("{} {}: {description}", proposal.draft.change, proposal.name));
            list.push(guard::clean(&text::shorten(&summary, SUMMARY_CHARS)));
        }
    }
}

/// What a person or their agent wrote is theirs to decide on as it stands.
fn can_be_improved(proposal: &Proposal) -> bool {
    proposal.status == ProposalStatus::Open
        && proposal.draft.change != Change::Archive
        && matches!(proposal.draft.source, Source::Miner | Source::Reviewer)
}

/// Sorts by relevance to the evidence, with the same ranking as recall.
fn rank(entries: &mut [SnapshotEntry], turns: &[Turn], sheet: &TopicSheet, stale_names: &HashSet<String>) {
    let index = index_of(entries);
    let mut queries: Vec<String> = sheet.topics.iter().map(|topic| topic.text()).collect();
    for turn in turns {
        let commands = turn.facts().filter(|fact| matches!(fact.kind, FactKind::Check | FactKind::Mutating));
        queries.push(commands.map(|fact| &*fact.subject).collect::<Vec<_>>().join("\n"));
        queries.extend(turn.spans().map(Clean::to_string));
    }
    for query in &queries {
        for (entry, score) in entries.iter_mut().zip(index.scores(&Query::new(query, None))) {
            entry.score = entry.score.max(score);
        }
    }
    for SnapshotEntry { name, score, .. } in entries.iter_mut() {
        let was_loaded = turns.iter().flat_map(|turn| &turn.skills_loaded).any(|loaded| **loaded == **name);
        let is_named =
            name.contains('-') && turns.iter().flat_map(Turn::spans).any(|span| span.contains(&**name));
        if was_loaded || is_named || stale_names.contains(name) {
            *score += CERTAIN_SCORE;
        }
    }
    entries.sort_by(|a, b| b.score.total_cmp(&a.score).then_with(|| a.name.cmp(&b.name)));
}

/// Puts the entries in the order of the index's positions. Only those with no stored part have their words read.
fn index_of(entries: &mut [SnapshotEntry]) -> SearchIndex {
    entries.sort_by_key(|entry| entry.part.is_none());
    let mut parts = Vec::new();
    let mut others = Vec::new();
    for entry in entries {
        match entry.part.take() {
            Some(part) => parts.push(part),
            None => {
                let card = Card::of(&entry.name, Scope::Project, &entry.file);
                others.push(Indexed::of(card, entry.file.body.clone()));
            }
        }
    }
    let stored = Segment::in_memory(Segment::merge(&parts));
    SearchIndex::new(vec![Layer::of(stored), Layer::of(Segment::of(&others))])
}
