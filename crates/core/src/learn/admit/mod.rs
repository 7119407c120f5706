//! The only way into the library for text that no person wrote. A prompt explains the rules; this
//! enforces them.
//!
//! A reviewer's answer, a miner's draft, an agent's offer and an agent's edit to a file each become a
//! [`Candidate`], and [`admit`] takes it through the same steps:
//!
//! 1. `policy` drops what no skill may be, such as one with a secret.
//! 2. `marks` notes the lines that a person must see, such as a command that never succeeded.
//! 3. `duplicates` drops what the library has, and what the user has turned down.
//! 4. It becomes a proposal. That is approved at once only if a reviewer made it, nothing is marked, and
//!    it is `plain`.

mod answers;
mod duplicates;
mod fits;
mod marks;
mod offers;
mod plain;
mod policy;
mod trace;

use schemars::JsonSchema;
use serde::Serialize;

pub(crate) use answers::admit_answer as answer;
pub(crate) use marks::dangers_added;
pub use offers::{Offer, admit_offer as offer};

use super::review::{Packet, Proposed};
use crate::guard::{self, Clean};
use crate::library::{Change, Closing, Draft, Library, Mark, Proposal, Source};
use crate::settings::{Approval, Settings};
use crate::skill::SkillFile;
use crate::store::LogKind;
use crate::{Error, Result, digest, text};
use duplicates::Duplicate;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Applied,
    Waiting,
    /// It repeats a proposal that is waiting, which gained its evidence.
    Merged,
    Dropped,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Admission {
    pub action: Change,
    #[schemars(with = "String")]
    pub name: Clean,
    pub verdict: Verdict,
    #[schemars(with = "String")]
    pub why: Clean,
    /// Of the skill text that was proposed.
    pub digest: Option<String>,
}

/// A change that asks to be let in.
pub(crate) struct Candidate {
    pub name: String,
    pub draft: Draft,
    /// The target's file before a patch.
    pub before: Option<SkillFile>,
    /// The waiting proposal whose text it patches. `before` is then that text.
    pub improves: Option<Proposal>,
    /// Other waiting proposals that go if it gets in.
    pub replaces: Vec<Proposal>,
}

impl Candidate {
    pub fn new(name: &str, draft: Draft) -> Candidate {
        Candidate { name: name.to_owned(), draft, before: None, improves: None, replaces: Vec::new() }
    }

    fn supersedes(&self, proposal: &Proposal) -> bool {
        self.improves.iter().chain(&self.replaces).any(|old| old.id == proposal.id)
    }
}

/// What a candidate can be checked against.
#[derive(Clone, Copy)]
pub(crate) enum Grounds<'a> {
    /// A reviewer gave this answer to this packet. Only such a change can go live unasked.
    Review { packet: &'a Packet, answer: &'a [Proposed], settings: &'a Settings },
    /// The miner made it from commands that succeeded.
    Mined,
    /// There is nothing to trace it to.
    None,
}

/// Decides on one change. Needs the write lock.
pub(crate) fn admit(library: &Library, mut candidate: Candidate, grounds: Grounds) -> Result<Admission> {
    let action = candidate.draft.change;
    let name = candidate.name.clone();
    let file = match examine(&mut candidate, grounds) {
        Ok(file) => file,
        Err(why) => return Ok(Admission::dropped(action, &name, &why)),
    };
    let digest = Some(digest::sha256(&candidate.draft.text));
    let (verdict, why) = place(library, candidate, &file, grounds)?;
    match verdict {
        Verdict::Applied => {
            library.log().add(LogKind::Learned, &name, &format!("{action}: applied at once"))?
        }
        Verdict::Waiting => library.log().add(LogKind::Waiting, &name, &format!("{action}: {why}"))?,
        Verdict::Merged | Verdict::Dropped => {}
    }
    Ok(Admission { action, name: guard::error_line(&name), verdict, why: guard::clean(&why), digest })
}

/// Whether an edit would pass with no mark.
pub(crate) fn is_harmless_edit(file: &SkillFile, before: Option<&SkillFile>) -> bool {
    policy::check(file).is_ok()
        && marks::find(file, before, Grounds::None).is_ok_and(|marks| marks.is_empty())
}

/// Marks the candidate and returns its file, or says why it is dropped.
fn examine(candidate: &mut Candidate, grounds: Grounds) -> Result<SkillFile, String> {
    let file = SkillFile::parse(&candidate.draft.text).map_err(|problem| problem.to_string())?;
    if candidate.draft.change == Change::Archive {
        return Ok(file);
    }
    // What may be the user's own text is never dropped. Its marks say what is wrong with it.
    if candidate.draft.source != Source::FileEdit {
        policy::check(&file)?;
    }
    candidate.draft.marks = marks::find(&file, candidate.before.as_ref(), grounds)?;
    if let Some(waiting) = &candidate.improves {
        let kept = waiting.draft.marks.iter().filter(|mark| candidate.draft.text.contains(&mark.line));
        candidate.draft.marks.extend(kept.cloned());
    }
    Ok(file)
}

fn place(
    library: &Library,
    mut candidate: Candidate,
    file: &SkillFile,
    grounds: Grounds,
) -> Result<(Verdict, String)> {
    let proposals = library.proposals();
    match duplicates::find(library, &candidate, file)? {
        None => {}
        Some(Duplicate::Refused(why)) => return Ok((Verdict::Dropped, why)),
        Some(Duplicate::Waiting(waiting)) => match (candidate.draft.source, waiting.draft.source) {
            (Source::Miner, _) => {
                return Ok((Verdict::Dropped, format!("the proposal {} covers it", waiting.name)));
            }
            // The miner only stands in for a reviewer, and gives way to one.
            (Source::Reviewer, Source::Miner) => {
                candidate.replaces.push(*waiting);
                return place(library, candidate, file, grounds);
            }
            _ => {
                proposals
                    .set_support(&waiting, waiting.draft.support.clone().merged(candidate.draft.support))?;
                return Ok((Verdict::Merged, waiting.name));
            }
        },
    }
    for old in
        library.proposals().pending()?.into_iter().filter(|old| candidate.supersedes(old)).collect::<Vec<_>>()
    {
        proposals.close(
            &old,
            Closing::Withdrawn,
            &format!("a reviewer wrote {} in its place", candidate.name),
        )?;
        // Its keys keep the same draft from being made again.
        candidate.draft.keys.extend(old.draft.keys);
        if old.name == candidate.name && old.draft.source == Source::Reviewer {
            candidate.draft.support = old.draft.support.merged(candidate.draft.support);
        }
    }
    let reason_to_wait = match (candidate.draft.marks.first(), grounds) {
        (Some(Mark { line, why }), _) => Some(format!("{why}: {}", text::shorten(line, 80))),
        (None, Grounds::Review { packet, settings, .. }) => {
            let reason = library
                .who_else_it_reaches(&candidate.draft)?
                .map(str::to_owned)
                .or_else(|| reason_to_wait(&candidate, file, packet, settings));
            candidate.draft.waits_because = reason.as_deref().map(guard::clean);
            reason
        }
        (None, Grounds::Mined | Grounds::None) => Some("only you can approve it".into()),
    };
    let id = proposals.open(&candidate.name, &candidate.draft)?;
    if let Some(why) = reason_to_wait {
        return Ok((Verdict::Waiting, why));
    }
    match library.apply_unasked(&id) {
        Ok(_) => Ok((Verdict::Applied, String::new())),
        Err(conflict @ Error::Conflict(_)) => Ok((Verdict::Dropped, conflict.to_string())),
        Err(error) => Err(error),
    }
}

/// Why a person must see a reviewer's unmarked change first, if they must.
fn reason_to_wait(
    candidate: &Candidate,
    file: &SkillFile,
    packet: &Packet,
    settings: &Settings,
) -> Option<String> {
    let was_loaded =
        || packet.turns.iter().flat_map(|turn| &turn.skills_loaded).any(|name| **name == *candidate.name);
    let keeps_most = || {
        candidate.before.as_ref().is_some_and(|before| duplicates::share_kept(&before.body, &file.body) > 0.5)
    };
    let wait = |why: &str| Some(why.to_owned());
    let approval = match candidate.draft.change {
        _ if candidate.improves.is_some() => return wait("it improves a proposal that was waiting"),
        Change::Create if trace::repeats_notes(file, packet) => {
            return wait("the project's notes give all of its commands");
        }
        Change::Create if settings.approval_create == Approval::Ask => {
            return wait("`approval.create` is ask");
        }
        Change::Create => settings.approval_create,
        Change::Patch if settings.approval_patch == Approval::Ask => return wait("patches always do"),
        Change::Patch if !was_loaded() => return wait("the skill was not loaded in this evidence"),
        Change::Patch if !keeps_most() => return wait("it rewrites most of the skill"),
        Change::Patch => settings.approval_patch,
        Change::Archive => return wait("archives always do"),
    };
    if approval == Approval::Trust {
        return None;
    }
    let unvouched = plain::first_unvouched(file, candidate.before.as_ref(), packet)?;
    Some(format!(
        "it says more than the commands and your own words show: {:?}",
        text::shorten(&unvouched, 80)
    ))
}

impl Admission {
    fn dropped(action: Change, name: &str, why: &str) -> Admission {
        Admission {
            action,
            name: guard::error_line(name),
            verdict: Verdict::Dropped,
            why: guard::clean(why),
            digest: None,
        }
    }

    /// What the user should hear of it.
    pub fn notice(&self) -> Option<String> {
        let Admission { action, name, .. } = self;
        match self.verdict {
            Verdict::Applied => Some(format!("learned {name}. `wellworn undo {name}` takes it back.")),
            Verdict::Waiting => Some(format!("a proposal to {action} {name} is waiting: `wellworn pending`")),
            Verdict::Merged | Verdict::Dropped => None,
        }
    }
}

impl std::fmt::Display for Admission {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Admission { action, name, why, .. } = self;
        match self.verdict {
            Verdict::Applied => write!(formatter, "{action} {name} is applied"),
            Verdict::Waiting => write!(formatter, "{action} {name} waits for approval: {why}"),
            Verdict::Merged => write!(formatter, "{action} {name} adds evidence to {why}"),
            Verdict::Dropped => write!(formatter, "{action} {name} is dropped: {why}"),
        }
    }
}
