//! Turns the miner's candidates into proposals: few, never twice, and never what is said already.

use std::collections::HashSet;

use serde::Serialize;

use super::Notes;
use super::mine::{self, Candidate, History, LeftOut};
use crate::library::{Change, Draft, Library, Mark, Proposal, Scope, Source, Status};
use crate::skill::SkillFile;
use crate::{Result, guard, text};

/// An inbox that nobody reads is no control.
const MAX_WAITING: usize = 10;
/// The note that says the evidence has been mined. Its value is the number of drafts held back.
pub(super) const MINED: &str = "mined";

#[derive(Debug, Default, Serialize)]
pub struct Mined {
    /// The names of the new proposals, best first.
    pub proposed: Vec<String>,
    /// Drafts that a later run will offer, once there is room.
    pub held_back: usize,
    pub left_out: Vec<LeftOut>,
    pub backtest: Option<mine::Backtest>,
}

/// Mines the project's evidence, unless none is new and `again` is not set.
pub fn propose_mined(library: &Library, again: bool) -> Result<Mined> {
    let is_mined = |proposal: &&Proposal| proposal.draft.source == Source::Miner;
    if let Some(held_back) = library.note(MINED)?.and_then(|count| count.parse().ok()).filter(|_| !again)
        && (held_back == 0 || library.pending()?.iter().filter(is_mined).count() >= MAX_WAITING)
    {
        return Ok(Mined { held_back, ..Mined::default() });
    }
    let history = History::load(library)?;
    let (candidates, left_out) = mine::mine(&history);
    let (notes, mut taken) = said_already(library, &candidates)?;
    let mut mined = Mined { left_out, backtest: Some(mine::Backtest::replay(&history)), ..Mined::default() };
    library.write(|| {
        let mut earlier = library.proposals()?;
        earlier.retain(|proposal| proposal.status != Status::Withdrawn);
        taken.extend(earlier.iter().map(|proposal| proposal.name.clone()));
        let mut waiting = 0;
        for proposal in earlier.iter().filter(is_mined).filter(|proposal| proposal.status == Status::Open) {
            match mined
                .left_out
                .iter()
                .find(|it| it.is_contradicted && are_same(&it.keys, &proposal.draft.keys))
            {
                Some(contradicted) => {
                    library.close(&proposal.id, &proposal.name, Status::Withdrawn, &contradicted.reason)?
                }
                None => waiting += 1,
            }
        }
        for candidate in candidates {
            if let Some(proposal) =
                earlier.iter().find(|proposal| are_same(&candidate.keys, &proposal.draft.keys))
            {
                library.set_support(proposal, candidate.support)?;
            } else if let Some(document) =
                notes.documents.iter().find(|document| candidate.is_said_by(document))
            {
                mined
                    .left_out
                    .push(LeftOut::new(&candidate.file.name, format!("{} says it already", document.source)));
            } else if let Some(objection) = guard::objection(&candidate.file.render()) {
                mined.left_out.push(LeftOut::new(&candidate.file.name, objection.to_owned()));
            } else if waiting >= MAX_WAITING {
                mined.held_back += 1;
            } else {
                waiting += 1;
                mined.proposed.push(propose(library, candidate, &mut taken)?);
            }
        }
        library.set_note(MINED, &mined.held_back.to_string())
    })?;
    Ok(mined)
}

/// The texts that agents read already, and the skill names that are taken.
fn said_already(library: &Library, candidates: &[Candidate]) -> Result<(Notes, HashSet<String>)> {
    let mut notes = Notes::default();
    let folders: HashSet<&str> =
        candidates.iter().flat_map(|candidate| &candidate.folders).map(String::as_str).chain([""]).collect();
    for folder in folders {
        library.checkout.as_ref().inspect(|root| notes.read_folder(root, folder));
    }
    let mut taken = HashSet::new();
    let mut skills: Vec<_> =
        library.externals().into_iter().map(|it| (it.name, it.content.text().into_owned())).collect();
    for skill in library.skills()? {
        taken.insert(skill.name.clone());
        if skill.is_live() && skill.shelf.scope != Scope::Bundled && !candidates.is_empty() {
            skills.push((skill.name.clone(), library.content(&skill)?.text().into_owned()));
        }
    }
    let reviewed = library.proposals()?.into_iter().filter(|it| {
        it.draft.source != Source::Miner && matches!(it.status, Status::Open | Status::Rejected)
    });
    reviewed.for_each(|proposal| notes.add(format!("the proposal {}", proposal.name), proposal.draft.text));
    for (name, text) in skills {
        notes.add(format!("the skill {name}"), text);
        taken.insert(name);
    }
    Ok((notes, taken))
}

fn propose(library: &Library, candidate: Candidate, taken: &mut HashSet<String>) -> Result<String> {
    let base = text::slug(&text::shorten(&candidate.file.name, 60));
    let mut names = [base.clone(), candidate.other_name]
        .into_iter()
        .chain((2..).map(|number| format!("{base}-{number}")));
    let name =
        names.find(|name| !name.is_empty() && taken.insert(name.clone())).expect("the names are endless");
    let marks = candidate
        .file
        .body
        .lines()
        .filter_map(|line| Some(Mark { why: guard::risk(line)?.to_owned(), line: line.to_owned() }))
        .collect();
    let text = SkillFile { name: name.clone(), ..candidate.file }.render();
    let reason = guard::clean(&candidate.reason);
    let draft = Draft {
        keys: candidate.keys,
        marks,
        ..Draft::new(Change::Create, text, reason, candidate.support, Source::Miner)
    };
    library.propose(&name, &draft)?;
    Ok(name)
}

/// Whether at least half of one's keys are among the other's.
fn are_same(keys: &[String], others: &[String]) -> bool {
    !keys.is_empty() && keys.iter().filter(|key| others.contains(key)).count() * 2 >= keys.len()
}
