//! The library at one moment, as far as a reviewer needs to know it.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::{FactKind, Turn};
use crate::guard::{self, Clean};
use crate::library::{Content, Library, Owner, Scope, Status, Version};
use crate::recall::{Layer, SearchIndex, THRESHOLD};
use crate::search::{Card, Indexed, Segment};
use crate::{Result, text};

/// No learned body may be longer, and a longer one is never a target.
pub const MAX_BODY_CHARS: usize = 8000;
const CATALOGUE_ENTRIES: usize = 30;
const BODIES: usize = 4;
const BODIES_CHARS: usize = 16_000;
const PROPOSALS: usize = 10;
const SUMMARY_CHARS: usize = 160;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Snapshot {
    /// The most relevant first.
    pub skills: Vec<Listed>,
    pub stale: Vec<Clean>,
    pub pending: Vec<Clean>,
    pub rejected: Vec<Clean>,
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

impl Snapshot {
    pub fn take(library: &Library, turns: &[Turn]) -> Result<Snapshot> {
        let (stored, proposals) = library
            .partition()
            .store
            .read(|| Ok((library.skills().live_contents()?, library.proposals().all()?)))?;
        let mut stale = Vec::new();
        for (skill, _) in stored.iter().filter(|(skill, _)| skill.owner == Owner::Agent) {
            stale.extend(library.staleness(skill)?.into_iter().map(|gone| (skill.name.clone(), gone)));
        }
        stale.truncate(PROPOSALS);
        let stored = stored.into_iter().filter(|(skill, _)| skill.shelf.scope != Scope::Bundled).map(
            |(skill, content)| (skill.name, content, (skill.owner == Owner::Agent).then_some(skill.version)),
        );
        let mut names = HashSet::new();
        let all = stored.chain(library.externals().into_iter().map(|it| (it.name, it.content, None)));
        let all: Vec<_> = all.filter(|(name, ..)| names.insert(name.clone())).collect();
        let summaries = |status: Status| {
            let of_status = proposals.iter().rev().filter(|proposal| proposal.status == status);
            let summary = |it: &crate::library::Proposal| {
                format!("{} {}: {}", it.draft.change, it.name, it.file.description.replace('\n', " "))
            };
            of_status
                .map(|it| guard::clean(&text::shorten(&guard::clean(&summary(it)), SUMMARY_CHARS)))
                .collect::<Vec<_>>()
        };
        let (mut pending, mut rejected) = (summaries(Status::Open), summaries(Status::Rejected));
        let left_out = [
            all.len().saturating_sub(CATALOGUE_ENTRIES),
            pending.len().saturating_sub(PROPOSALS),
            rejected.len().saturating_sub(PROPOSALS),
        ];
        pending.truncate(PROPOSALS);
        rejected.truncate(PROPOSALS);
        Ok(Snapshot {
            skills: ranked(all, turns, &stale),
            stale: stale.iter().map(|(name, gone)| guard::clean(&format!("{name}: {gone}"))).collect(),
            pending,
            rejected,
            left_out,
        })
    }
}

/// The skills in order of relevance, by the same ranking as recall. One that was loaded, is named or
/// is stale comes before all others.
fn ranked(
    skills: Vec<(String, Content, Option<Version>)>,
    turns: &[Turn],
    stale: &[(String, String)],
) -> Vec<Listed> {
    let skills: Vec<_> = skills
        .into_iter()
        .filter_map(|(name, content, version)| Some((name, content.parse().ok()?, version)))
        .collect();
    let indexed: Vec<Indexed> = skills
        .iter()
        .map(|(name, file, _)| Indexed::of(Card::of(name, Scope::Project, file), file.body.clone()))
        .collect();
    let shelves = SearchIndex::new(vec![Layer::of(Segment::of(&indexed))]);
    let mut scores = vec![0.0f32; skills.len()];
    for turn in turns {
        let commands = turn
            .facts()
            .filter(|fact| matches!(fact.kind, FactKind::Check | FactKind::Mutating))
            .map(|fact| &*fact.subject)
            .collect::<Vec<_>>()
            .join("\n");
        for text in turn.spans().map(|span| &**span).chain([&*commands]) {
            shelves
                .numbered_scores(text)
                .for_each(|(number, score)| scores[number] = scores[number].max(score));
        }
    }
    let is_named = |name: &str| {
        let in_turn = |turn: &Turn| {
            turn.skills_loaded.iter().any(|it| **it == *name)
                || name.contains('-') && turn.spans().any(|span| span.contains(name))
        };
        turns.iter().any(in_turn) || stale.iter().any(|(it, _)| it == name)
    };
    let mut scored: Vec<_> = skills
        .into_iter()
        .zip(scores)
        .map(|((name, file, version), score)| {
            (score + if is_named(&name) { 100.0 } else { 0.0 }, name, file, version)
        })
        .collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0).then_with(|| a.1.cmp(&b.1)));
    let (mut bodies, mut room) = (0, BODIES_CHARS);
    let listed = scored.into_iter().take(CATALOGUE_ENTRIES).map(|(score, name, file, version)| {
        let (body, description) = (guard::clean(&file.body), guard::clean(&file.description));
        let is_whole = *body == *file.body.replace('\r', "")
            && *description == *file.description
            && body.chars().count() <= MAX_BODY_CHARS;
        let target = version.filter(|_| is_whole);
        let body =
            if target.is_some() { body } else { guard::clean(&text::shorten(&body, MAX_BODY_CHARS / 4)) };
        let is_shown =
            (score >= THRESHOLD || target.is_some() && score > 0.0) && bodies < BODIES && body.len() <= room;
        if is_shown {
            (bodies, room) = (bodies + 1, room - body.len());
        }
        let description = guard::clean(&text::shorten(
            &description.replace('\n', " "),
            if is_shown { 1024 } else { SUMMARY_CHARS },
        ));
        let triggers =
            file.traits.triggers.iter().take(12).map(|trigger| guard::error_line(trigger)).collect();
        Listed {
            name: guard::error_line(&name).to_string(),
            description,
            triggers,
            body: is_shown.then_some(body),
            target,
        }
    });
    listed.collect()
}
