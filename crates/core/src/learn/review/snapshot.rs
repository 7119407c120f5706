//! The library at one moment, as far as a reviewer needs to know it.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::Turn;
use crate::guard::{self, Clean};
use crate::library::{Content, Library, Owner, Status, Version};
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
        library.skills()?;
        library.proposals()?;
        let (stored, proposals) =
            library.store.read(|| Ok((library.live_contents()?, library.proposals()?)))?;
        let stored = stored.into_iter().map(|(skill, content)| {
            (skill.name, content, (skill.owner == Owner::Agent).then_some(skill.version))
        });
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
        Ok(Snapshot { skills: ranked(all, turns), pending, rejected, left_out })
    }
}

fn ranked(skills: Vec<(String, Content, Option<Version>)>, turns: &[Turn]) -> Vec<Listed> {
    let said = turns.iter().flat_map(|turn| turn.spans().chain(turn.facts().map(|fact| &fact.subject)));
    let evidence = said.map(|text| &**text).collect::<Vec<_>>().join("\n");
    let terms = crate::recall::terms(&evidence);
    let mut scored: Vec<_> = skills
        .into_iter()
        .filter_map(|(name, content, version)| {
            let file = content.parse().ok()?;
            let own = crate::recall::terms(&format!(
                "{name} {} {}",
                file.description,
                text::shorten(&file.body, 2000)
            ));
            let is_named = turns.iter().any(|turn| turn.skills_loaded.iter().any(|it| **it == *name))
                || evidence.contains(&name);
            let share = own.intersection(&terms).count() as f64 / (own.len() as f64 + 5.0);
            Some((share + f64::from(u8::from(is_named)), name, file, version))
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
            (score >= 0.2 || target.is_some() && score > 0.05) && bodies < BODIES && body.len() <= room;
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
