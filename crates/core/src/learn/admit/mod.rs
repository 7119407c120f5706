//! The only way from a model's answer into the library. A prompt explains the rules; this enforces
//! them.

mod duplicates;
mod policy;
mod trace;
mod unreviewed;

use std::collections::BTreeSet;

use serde::Serialize;

pub use unreviewed::Offer;
pub(crate) use unreviewed::check_unreviewed;

use super::review::{Packet, Proposed};
use crate::evidence::Cause;
use crate::guard::{self, Clean};
use crate::library::{Change, Draft, Failure, Library, Mark, Owner, Source, State, Support};
use crate::settings::{Approval, Settings};
use crate::shell::{Command, Outcome};
use crate::skill::{SkillFile, Traits, edit};
use crate::{Error, Result, digest, time};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Applied,
    Waiting,
    /// It repeats a proposal that is waiting, which gained its evidence.
    Merged,
    Dropped,
}

#[derive(Clone, Debug, Serialize)]
pub struct Admission {
    pub action: Change,
    pub name: Clean,
    pub verdict: Verdict,
    pub why: Clean,
    /// Of the skill text that was proposed.
    pub digest: Option<String>,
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

/// A proposal that has passed policy, and is ready to be compared with the library.
struct Candidate {
    draft: Draft,
    file: SkillFile,
    /// The target's body before a patch.
    before: Option<String>,
}

/// Decides on each change. Needs the write lock.
pub(crate) fn admit(
    library: &Library,
    packet: &Packet,
    changes: &[Proposed],
    settings: &Settings,
    review: &str,
) -> Result<Vec<Admission>> {
    let mut admissions: Vec<Admission> = Vec::new();
    for change in changes {
        let made = admissions.iter().filter(|it| it.verdict < Verdict::Merged).count() as u64;
        let candidate = if made < settings.max_changes {
            prepare(library, packet, change, review)?
        } else {
            Err("it is past `max_changes`".into())
        };
        let digest = candidate.as_ref().ok().map(|candidate| digest::sha256(&candidate.draft.text));
        let (verdict, why) = match candidate {
            Ok(candidate) => {
                let hold = reason_to_wait(&candidate, packet, &change.name, settings);
                place(library, &change.name, candidate, hold)?
            }
            Err(why) => (Verdict::Dropped, why),
        };
        admissions.push(Admission {
            action: change.action,
            name: guard::error_line(&change.name),
            verdict,
            why: guard::clean(&why),
            digest,
        });
    }
    Ok(admissions)
}

/// The change as a draft, or why it is dropped.
fn prepare(
    library: &Library,
    packet: &Packet,
    change: &Proposed,
    review: &str,
) -> Result<Result<Candidate, String>> {
    let shown = packet.library.skills.iter().find(|skill| skill.name == change.name);
    let current = library.find(&change.name)?.filter(|skill| skill.state != State::Archived);
    let (target, old_text) = match (change.action, current) {
        (Change::Create, _) => (None, None),
        (_, None) if library.external(&change.name).is_none() => {
            return Ok(Err("there is no such skill".into()));
        }
        (_, Some(skill)) if skill.owner == Owner::Agent => {
            match shown.and_then(|shown| Some((shown.target.as_ref()?, shown.body.is_some()))) {
                Some((version, _)) if *version != skill.version => {
                    return Ok(Err("its target changed during the review".into()));
                }
                Some((_, has_body)) if has_body || change.action == Change::Archive => {
                    (Some(skill.version.clone()), Some(library.content(&skill)?.text().into_owned()))
                }
                _ => return Ok(Err("the reviewer was not shown its target whole".into())),
            }
        }
        _ => return Ok(Err("its target is the user's".into())),
    };
    Ok(compose(change, old_text.as_deref()).and_then(|(text, file, before)| {
        let mut marks = Vec::new();
        if change.action != Change::Archive {
            policy::check(&file)?;
            if !change.rests_on_more_than_failure(packet) {
                return Err("it cites only failures, which prove nothing".into());
            }
            marks = trace::marks(&file, before.as_deref(), packet)?;
        }
        let (reason, support) = (guard::clean(&change.reason), support(change, &file, packet));
        let draft = Draft {
            change: change.action,
            text,
            target,
            reason,
            support,
            source: Source::Reviewer,
            keys: Vec::new(),
            marks,
            review: Some(review.to_owned()),
        };
        Ok(Candidate { draft, file, before })
    }))
}

/// The skill's text after the change, that text read back, and the body before it.
fn compose(change: &Proposed, old_text: Option<&str>) -> Result<(String, SkillFile, Option<String>), String> {
    let triggers =
        change.triggers.as_ref().map(|all| all.iter().map(|it| it.trim().to_owned()).collect::<Vec<_>>());
    let description =
        change.description.as_ref().map(|it| it.trim().replace('\n', " ")).filter(|it| !it.is_empty());
    let old = old_text.map(SkillFile::parse).transpose().map_err(|problem| problem.to_string())?;
    let text = match (old_text, &old) {
        (Some(text), _) if change.action == Change::Archive => Ok(text.to_owned()),
        (Some(text), Some(old)) => {
            let mut text = edit::with_body(text, &change.patched(&old.body)?);
            if let Some(description) = description {
                text = text.and_then(|text| edit::with_field(&text, "description", Some(&description)));
            }
            triggers.iter().fold(text, |text, triggers| {
                edit::with_trait(&text?, "triggers", edit::list_value(triggers).as_deref())
            })
        }
        _ => {
            let traits = Traits { triggers: triggers.unwrap_or_default(), ..Traits::default() };
            let body = change.body.clone().unwrap_or_default().replace("\r\n", "\n");
            Ok(SkillFile {
                name: change.name.clone(),
                description: description.unwrap_or_default(),
                traits,
                body,
            }
            .render())
        }
    };
    let (text, file) = text
        .and_then(|text| SkillFile::parse(&text).map(|file| (text, file)))
        .map_err(|problem| problem.to_string())?;
    if change.action == Change::Patch && old.as_ref() == Some(&file) {
        return Err("it changes nothing".into());
    }
    Ok((text, file, old.map(|old| old.body)))
}

fn support(change: &Proposed, file: &SkillFile, packet: &Packet) -> Support {
    let times = || packet.turns.iter().map(|turn| turn.at).filter(|at| *at > 0);
    let mut failures: Vec<Failure> = Vec::new();
    for fact in packet.facts().filter(|fact| fact.outcome == Outcome::Failed) {
        let (Some(error), Some(command)) = (&fact.error, Command::parse(&fact.subject)) else { continue };
        let is_cited = change
            .evidence
            .iter()
            .chain([&change.reason])
            .any(|quote| packet.facts_cited(quote).contains(&fact));
        let is_answered =
            is_cited || Cause::of(error).is_environmental() && file.body.contains(&command.head());
        let failure = Failure { command: guard::clean(&command.head()), error: error.clone() };
        failures.extend((is_answered && !failures.contains(&failure)).then_some(failure));
    }
    Support {
        quotes: change.evidence.iter().take(20).map(|quote| guard::clean(quote)).collect(),
        sessions: packet.turns.iter().map(|turn| &turn.session).collect::<BTreeSet<_>>().len(),
        hosts: packet
            .turns
            .iter()
            .map(|turn| turn.host.clone())
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect(),
        first_seen: times().min().map(time::date).unwrap_or_default(),
        last_seen: times().max().map(time::date).unwrap_or_default(),
        failures,
        commands: Vec::new(),
    }
}

/// Why a person must see it first, if they must.
fn reason_to_wait(candidate: &Candidate, packet: &Packet, name: &str, settings: &Settings) -> Option<String> {
    let was_loaded = || packet.turns.iter().any(|turn| turn.skills_loaded.iter().any(|it| **it == *name));
    let keeps_most = || {
        candidate
            .before
            .as_ref()
            .is_some_and(|before| duplicates::share_kept(before, &candidate.file.body) > 0.5)
    };
    if let Some(Mark { line, why }) = candidate.draft.marks.first() {
        return Some(format!("{why}: {}", crate::text::shorten(line, 80)));
    }
    let why = match candidate.draft.change {
        Change::Create if trace::repeats_notes(&candidate.file, packet) => {
            "the project's notes give all of its commands"
        }
        Change::Create if settings.approval_create == Approval::Auto => return None,
        Change::Create => "`approval.create` is ask",
        Change::Patch if settings.approval_patch == Approval::Ask => "patches always do",
        Change::Patch if !was_loaded() => "the skill was not loaded in this evidence",
        Change::Patch if !keeps_most() => "it rewrites most of the skill",
        Change::Patch => return None,
        Change::Archive => "archives always do",
    };
    Some(why.to_owned())
}

fn place(
    library: &Library,
    name: &str,
    candidate: Candidate,
    hold: Option<String>,
) -> Result<(Verdict, String)> {
    match duplicates::find(library, name, &candidate.draft, &candidate.file)? {
        Some(duplicates::Duplicate::Waiting(proposal)) => {
            library.set_support(&proposal, proposal.draft.support.clone().merged(candidate.draft.support))?;
            return Ok((Verdict::Merged, proposal.name));
        }
        Some(duplicates::Duplicate::Refused(why)) => return Ok((Verdict::Dropped, why)),
        None => library.propose(name, &candidate.draft)?,
    };
    match hold.map_or_else(|| library.approve(name).map(|_| None), |why| Ok(Some(why))) {
        Ok(None) => Ok((Verdict::Applied, String::new())),
        Ok(Some(why)) => Ok((Verdict::Waiting, why)),
        Err(conflict @ Error::Conflict(_)) => Ok((Verdict::Dropped, conflict.to_string())),
        Err(error) => Err(error),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use wellworn_testkit::Random;

    #[test]
    fn a_patch_is_literal_and_touches_nothing_else() {
        let pieces = ["a", " ", "$$", "$&", "$1", "\\1", "\n", "é", ".*", "---", "`"];
        for seed in 0..1000 {
            let mut random = Random(seed);
            let [before, old, new, after] =
                ["B", "O", "N", "A"].map(|mark| format!("{mark}{}{mark}", random.text(&pieces, 6)));
            let text = |middle: &str| {
                format!("---\nname: s\ndescription: 'D.' # Mine.\n---\n{before}{middle}{after}\n")
            };
            let change = json!({"action": "patch", "name": "s", "edits": [{"old": old, "new": new}], "reason": "r", "evidence": ["e"]});
            assert_eq!(
                super::compose(&serde_json::from_value(change).unwrap(), Some(&text(&old))).unwrap().0,
                text(&new)
            );
        }
    }
}
