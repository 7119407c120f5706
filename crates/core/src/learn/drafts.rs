//! Turns the miner's candidates into proposals: few, never twice, and never what is said already.

use std::collections::HashSet;

use serde::Serialize;

use super::Notes;
use super::admit::{self, Admission, Grounds, Verdict};
use super::drafting::{self, Candidate, Objection};
use super::topics::{self, Backtest, CheckoutFacts, History, HistoryBuilder};
use crate::evidence::Transcripts;
use crate::guard::Clean;
use crate::library::{Change, Closing, Draft, Library, Proposal, Scope, Source, Status};
use crate::skill::SkillFile;
use crate::store::{self, Note};
use crate::{Result, guard};

/// An inbox that nobody reads is no control.
const MAX_WAITING: usize = 15;

#[derive(Debug, Default, Serialize)]
pub struct Mined {
    /// The names of the new proposals, best first.
    pub proposed: Vec<String>,
    /// Drafts that a later run will offer, once there is room.
    pub held_back: usize,
    pub left_out: Vec<LeftOut>,
    pub backtest: Option<Backtest>,
}

#[derive(Debug, Serialize)]
pub struct LeftOut {
    pub what: Clean,
    pub reason: Clean,
}

impl LeftOut {
    fn new(what: &str, reason: String) -> LeftOut {
        LeftOut { what: guard::clean(what), reason: guard::clean(&reason) }
    }
}

/// All of the project's stored evidence.
pub(super) fn history(library: &Library) -> Result<History> {
    let mut builder = HistoryBuilder::default();
    Transcripts(library.partition()).each_evidence(|evidence| builder.add(evidence))?;
    Ok(builder.finish())
}

/// Mines the project's evidence, unless none is new and `again` is not set.
pub fn propose_mined(library: &Library, again: bool) -> Result<Mined> {
    let is_mined = |proposal: &&Proposal| proposal.draft.source == Source::Miner;
    let bookmarks = store::Notes(library.partition());
    if let Some(held_back) =
        bookmarks.get(Note::Mined)?.and_then(|count| count.parse().ok()).filter(|_| !again)
        && (held_back == 0 || library.proposals().pending()?.iter().filter(is_mined).count() >= MAX_WAITING)
    {
        return Ok(Mined { held_back, ..Mined::default() });
    }
    library.sync_from_disk()?;
    let history = history(library)?;
    let checkout = library.checkout().map(|root| CheckoutFacts::read(root, &history));
    let topics = topics::find(&history, &checkout.unwrap_or_default());
    let (candidates, objected): (Vec<Candidate>, Vec<Candidate>) =
        drafting::candidates(&topics).into_iter().partition(|candidate| candidate.objection.is_none());
    let mut left_out = Vec::new();
    let mut stale = Vec::new();
    for candidate in &objected {
        let Some(objection) = &candidate.objection else { continue };
        left_out.push(LeftOut::new(&candidate.file.name, objection.to_string()));
        if matches!(objection, Objection::Doubted(doubt) if doubt.is_stale()) {
            stale.push((&candidate.keys, guard::clean(&objection.to_string())));
        }
    }
    let (notes, mut taken) = said_already(library, &candidates)?;
    let mut mined = Mined { left_out, backtest: Some(Backtest::replay(&history)), ..Mined::default() };
    library.write(|| {
        let mut earlier = library.proposals().all()?;
        earlier.retain(|proposal| proposal.status != Status::Withdrawn);
        taken.extend(earlier.iter().map(|proposal| proposal.name.clone()));
        let mut waiting = 0;
        for proposal in earlier.iter().filter(is_mined).filter(|proposal| proposal.status == Status::Open) {
            match stale.iter().find(|(keys, _)| are_same(keys, &proposal.draft.keys)) {
                Some((_, reason)) => library.proposals().close(proposal, Closing::Withdrawn, reason)?,
                None => waiting += 1,
            }
        }
        for candidate in candidates {
            if let Some(proposal) =
                earlier.iter().find(|proposal| are_same(&candidate.keys, &proposal.draft.keys))
            {
                library.proposals().set_support(proposal, candidate.support)?;
            } else if let Some(document) =
                notes.documents.iter().find(|document| candidate.gist.is_said_by(document))
            {
                mined
                    .left_out
                    .push(LeftOut::new(&candidate.file.name, format!("{} says it already", document.source)));
            } else if waiting >= MAX_WAITING {
                mined.held_back += 1;
            } else {
                let name = drafting::free_name(&candidate.file.name, &mut taken);
                let admission = propose(library, &name, candidate)?;
                if admission.verdict == Verdict::Waiting {
                    waiting += 1;
                    mined.proposed.push(name);
                } else {
                    mined.left_out.push(LeftOut::new(&name, admission.why.to_string()));
                }
            }
        }
        bookmarks.set(Note::Mined, mined.held_back)
    })?;
    Ok(mined)
}

/// The texts that agents read already, and the skill names that are taken.
fn said_already(library: &Library, candidates: &[Candidate]) -> Result<(Notes, HashSet<String>)> {
    let mut notes = Notes::default();
    let folders: HashSet<&str> =
        candidates.iter().flat_map(|candidate| &candidate.folders).map(String::as_str).chain([""]).collect();
    for folder in folders {
        if let Some(root) = library.checkout() {
            notes.read_folder(root, folder);
        }
    }
    let mut taken = HashSet::new();
    let mut skills: Vec<_> =
        library.externals().into_iter().map(|it| (it.name, it.content.text().into_owned())).collect();
    for skill in library.skills().visible()? {
        taken.insert(skill.name.clone());
        if skill.is_live() && skill.shelf.scope != Scope::Bundled && !candidates.is_empty() {
            skills.push((skill.name.clone(), library.skills().content(&skill)?.text().into_owned()));
        }
    }
    let reviewed = library.proposals().all()?.into_iter().filter(|it| {
        it.draft.source != Source::Miner && matches!(it.status, Status::Open | Status::Rejected)
    });
    reviewed.for_each(|proposal| notes.add(format!("the proposal {}", proposal.name), proposal.draft.text));
    for (name, text) in skills {
        notes.add(format!("the skill {name}"), text);
        taken.insert(name);
    }
    Ok((notes, taken))
}

fn propose(library: &Library, name: &str, candidate: Candidate) -> Result<Admission> {
    let text = SkillFile { name: name.to_owned(), ..candidate.file }.render();
    let reason = guard::clean(&candidate.reason);
    let draft = Draft {
        keys: candidate.keys,
        ..Draft::new(Change::Create, text, reason, candidate.support, Source::Miner)
    };
    admit::admit(library, admit::Candidate { name: name.to_owned(), draft, before: None }, Grounds::Mined)
}

/// Whether at least half of one's keys are among the other's.
fn are_same(keys: &[String], others: &[String]) -> bool {
    !keys.is_empty() && keys.iter().filter(|key| others.contains(key)).count() * 2 >= keys.len()
}
