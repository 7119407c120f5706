//! Turns the changes in a reviewer's answer into candidates.

use std::collections::BTreeSet;

use super::{Admission, Candidate, Grounds, Verdict, admit};
use crate::evidence::Cause;
use crate::learn::review::{Packet, Proposed, TopicSummary};
use crate::library::{
    Change, Draft, Failure, Library, Owner, Proposal, ProposalStatus, Skill, Source, Support,
};
use crate::settings::Settings;
use crate::shell::{Command, Outcome};
use crate::skill::{FormatProblem, OnFailure, SkillFile, Traits, edit, slots};
use crate::{Result, guard, time, words};

const MAX_FAILURES: usize = 8;
const MAX_BEFORE: usize = 4;
const MAX_BEFORE_CHARS: usize = 60;
const MAX_QUOTES: usize = 20;

/// Decides on each change of an answer. `review` is its receipt's id. Needs the write lock.
pub(crate) fn admit_answer(
    library: &Library,
    packet: &Packet,
    changes: &[Proposed],
    settings: &Settings,
    review: &str,
) -> Result<Vec<Admission>> {
    library.sync_from_disk()?;
    let mut admissions: Vec<Admission> = Vec::new();
    for change in changes {
        let made = admissions.iter().filter(|earlier| earlier.verdict < Verdict::Merged).count() as u64;
        let examined = match change.check(packet) {
            Ok(()) if made >= packet.max_changes => Err("it is past `max_changes`".to_owned()),
            Ok(()) => candidate(change, &ChangeSubject::find(library, packet, change)?, packet, review),
            Err(problem) => Err(problem),
        };
        admissions.push(match examined {
            Ok(mut candidate) => {
                candidate.replaces = replaced_by(change, &candidate, library.proposals().pending()?, packet);
                admit(library, candidate, Grounds::Review { packet, answer: changes, settings })?
            }
            Err(why) => Admission::dropped(change.action, &change.name, &why),
        });
    }
    Ok(admissions)
}

/// What a change's name stands for now.
struct ChangeSubject {
    skill: Option<(Skill, String)>,
    is_external: bool,
    /// The waiting proposal that the reviewer was shown under that name.
    waiting: Option<Proposal>,
}

impl ChangeSubject {
    fn find(library: &Library, packet: &Packet, change: &Proposed) -> Result<ChangeSubject> {
        let mut subject = ChangeSubject {
            skill: None,
            is_external: library.external(&change.name).is_some(),
            waiting: None,
        };
        if let Some(skill) =
            library.skills().in_use(&change.name)?.filter(|_| change.action != Change::Create)
        {
            let text = library.skills().content(&skill)?.text().into_owned();
            subject.skill = Some((skill, text));
        }
        if let Some(shown) = packet.library.waiting_named(&change.name) {
            subject.waiting = library.proposals().find(ProposalStatus::Open, &shown.id)?;
        }
        Ok(subject)
    }

    /// A reviewer may change only the learner's own skills and proposals, and only as it saw them.
    fn check(&self, change: &Proposed, packet: &Packet) -> Result<(), String> {
        let was_waiting = packet.library.waiting_named(&change.name).is_some();
        if change.action == Change::Patch && was_waiting && self.waiting.is_none() {
            return Err("the proposal that it changes was decided during the review".into());
        }
        let skill = match &self.skill {
            _ if change.action == Change::Create => return Ok(()),
            Some((skill, _)) if skill.owner == Owner::Agent => skill,
            None if self.waiting.is_some() && change.action == Change::Patch => return Ok(()),
            None if !self.is_external => return Err("there is no such skill".into()),
            _ => return Err("it would change a curated skill".into()),
        };
        let shown = packet.library.skills.iter().find(|shown| shown.name == change.name);
        let has_body = shown.is_some_and(|shown| shown.body.is_some());
        match shown.and_then(|shown| shown.target.as_ref()) {
            Some(version) if *version != skill.version => Err("the skill changed during the review".into()),
            Some(_) if has_body || change.action == Change::Archive => Ok(()),
            _ => Err("the reviewer was not shown the whole skill".into()),
        }
    }
}

fn candidate(
    change: &Proposed,
    subject: &ChangeSubject,
    packet: &Packet,
    review: &str,
) -> Result<Candidate, String> {
    subject.check(change, packet)?;
    if change.action != Change::Archive && !change.rests_on_more_than_failure(packet) {
        return Err("it cites only failures, which prove nothing".into());
    }
    let improves = subject.waiting.clone().filter(|_| change.action == Change::Patch);
    let live_text = subject.skill.as_ref().map(|(_, text)| text.as_str());
    let old_text = improves.as_ref().map(|waiting| waiting.draft.text.as_str()).or(live_text);
    let mut change = change.clone();
    // A history is not sent twice, so one careless trigger must not cost its skill.
    if let Some(triggers) = change.triggers.as_mut().filter(|_| packet.is_history) {
        triggers.retain(|trigger| !words::is_broad_trigger(trigger));
    }
    let change = &change;
    let mut text = compose(change, old_text)?;
    let topics = packet.sheet.cited(change.evidence.iter().chain([&change.reason]));
    let support = support(change, &text, packet, &topics);
    if change.action != Change::Archive {
        text = with_failures(&text, &topics, &support.failures).map_err(|problem| problem.to_string())?;
    }
    // An improvement to a proposal to create a skill is still a proposal to create it.
    let action = improves.as_ref().map_or(change.action, |waiting| waiting.draft.change);
    let draft = Draft {
        target: subject.skill.as_ref().map(|(skill, _)| skill.version.clone()),
        review: Some(review.to_owned()),
        keys: topics.iter().map(|topic| topic.key.clone()).collect(),
        ..Draft::new(action, text, guard::clean(&change.reason), support, Source::Reviewer)
    };
    let before = old_text.and_then(|text| SkillFile::parse(text).ok());
    Ok(Candidate { before, improves, ..Candidate::new(&change.name, draft) })
}

/// The waiting proposals that a change takes the place of: those that it names, an earlier wording of its
/// own, and the drafts that were made by counting from the topics that it cites.
fn replaced_by(
    change: &Proposed,
    candidate: &Candidate,
    mut pending: Vec<Proposal>,
    packet: &Packet,
) -> Vec<Proposal> {
    pending.retain(|proposal| {
        let was_shown = packet.library.waiting.iter().any(|shown| shown.id == proposal.id);
        let is_named = change.replaces.iter().flatten().any(|name| *name == proposal.name);
        let is_rewritten = proposal.name == change.name && proposal.draft.text != candidate.draft.text;
        let is_covered = proposal.draft.source == Source::Miner
            && (proposal.name == change.name || covers(&candidate.draft, &proposal.draft));
        let may_replace = proposal.draft.change == Change::Create && change.action != Change::Archive;
        may_replace && (was_shown && (is_named || is_rewritten) || is_covered)
    });
    pending
}

/// Whether `written` cites the topic that `mined` is mainly about, and has at least half of its commands.
fn covers(written: &Draft, mined: &Draft) -> bool {
    let commands = &mined.support.commands;
    let heads = commands
        .iter()
        .filter_map(|command| Command::parse(&slots::blank(command)))
        .map(|command| command.head());
    let kept = heads.filter(|head| written.text.contains(head)).count();
    mined.keys.first().is_some_and(|main| written.keys.contains(main)) && 2 * kept >= commands.len()
}

/// Writes into the file which failures should bring the skill up.
fn with_failures(
    text: &str,
    topics: &[&TopicSummary],
    failures: &[Failure],
) -> Result<String, FormatProblem> {
    let mut all = SkillFile::parse(text)?.traits.on_failure;
    let known = all.len();
    let of_topics = topics.iter().flat_map(|topic| topic.on_failure.iter().cloned());
    let cited = failures.iter().map(|cited| OnFailure::new(&cited.command, &cited.error).portable());
    for failure in of_topics.chain(cited) {
        let error = &failure.error;
        // Whoever can print an error must not get to write an instruction.
        let is_harmless = guard::objection(error).is_none() && guard::risky_phrase(error).is_none();
        if is_harmless && all.len() < MAX_FAILURES && all.iter().all(|known| known.error != *error) {
            all.push(failure);
        }
    }
    if all.len() == known {
        return Ok(text.to_owned());
    }
    edit::with_trait(text, "on_failure", OnFailure::field_value(&all).as_deref())
}

/// The skill's whole text after the change.
pub(super) fn compose(change: &Proposed, old_text: Option<&str>) -> Result<String, String> {
    let triggers: Option<Vec<String>> = change
        .triggers
        .as_ref()
        .map(|triggers| triggers.iter().map(|trigger| trigger.trim().to_owned()).collect());
    let before: Option<Vec<String>> = change.before.as_ref().map(|commands| {
        let short = commands
            .iter()
            .filter(|command| command.len() <= MAX_BEFORE_CHARS && !command.contains(['\n', ',']));
        short.take(MAX_BEFORE).map(|command| command.trim().to_owned()).collect()
    });
    let description = change
        .description
        .as_ref()
        .map(|text| text.trim().replace('\n', " "))
        .filter(|text| !text.is_empty());
    let Some(old_text) = old_text else {
        let file = SkillFile {
            name: change.name.clone(),
            description: description.unwrap_or_default(),
            traits: Traits {
                triggers: triggers.unwrap_or_default(),
                before: before.unwrap_or_default(),
                ..Traits::default()
            },
            body: change.body.clone().unwrap_or_default().replace("\r\n", "\n"),
        };
        return Ok(file.render());
    };
    if change.action == Change::Archive {
        return Ok(old_text.to_owned());
    }
    let in_words = |problem: FormatProblem| problem.to_string();
    let old = SkillFile::parse(old_text).map_err(in_words)?;
    let mut text = edit::with_body(old_text, &change.patched(&old.body)?).map_err(in_words)?;
    if let Some(description) = description {
        text = edit::with_field(&text, "description", Some(&description)).map_err(in_words)?;
    }
    if let Some(triggers) = triggers {
        text =
            edit::with_trait(&text, "triggers", edit::list_value(&triggers).as_deref()).map_err(in_words)?;
    }
    if let Some(before) = before {
        text = edit::with_trait(&text, "before", edit::list_value(&before).as_deref()).map_err(in_words)?;
    }
    if SkillFile::parse(&text).map_err(in_words)? == old {
        return Err("it changes nothing".into());
    }
    Ok(text)
}

/// `topics` are those that the change cites.
fn support(change: &Proposed, text: &str, packet: &Packet, topics: &[&TopicSummary]) -> Support {
    let mut times: Vec<_> = packet.turns.iter().map(|turn| turn.at).collect();
    let mut sessions = packet.turns.iter().map(|turn| &turn.session).collect::<BTreeSet<_>>().len();
    let mut hosts: BTreeSet<&str> = packet.turns.iter().map(|turn| turn.host.as_str()).collect();
    let mut failures = failures_answered(change, text, packet);
    for topic in topics {
        times.extend([topic.first_seen, topic.last_seen]);
        sessions = sessions.max(topic.sessions);
        hosts.extend(topic.hosts.iter().map(String::as_str));
        for failure in &topic.answers {
            if !failures.contains(failure) {
                failures.push(failure.clone());
            }
        }
    }
    times.retain(|at| *at > 0);
    Support {
        commands: Vec::new(),
        quotes: change.evidence.iter().take(MAX_QUOTES).map(|quote| guard::clean(quote)).collect(),
        failures,
        sessions,
        hosts: hosts.into_iter().map(str::to_owned).collect(),
        first_seen: times.iter().min().copied().map(time::date).unwrap_or_default(),
        last_seen: times.iter().max().copied().map(time::date).unwrap_or_default(),
    }
}

/// The failures that the change cites, and those of the surroundings whose command it names.
fn failures_answered(change: &Proposed, text: &str, packet: &Packet) -> Vec<Failure> {
    let mut failures = Vec::new();
    for fact in packet.facts().filter(|fact| fact.outcome == Outcome::Failed) {
        let (Some(error), Some(command)) = (&fact.error, Command::parse(&fact.subject)) else { continue };
        let is_cited = change
            .evidence
            .iter()
            .chain([&change.reason])
            .any(|quote| quote.contains(&**error) || packet.facts_cited(quote) == [fact]);
        // A history holds many failures of one command, and a skill answers few of them.
        let is_in_turns = packet.turns.iter().flat_map(|turn| turn.facts()).any(|own| own == fact);
        let is_named = is_in_turns && Cause::of(error).is_environmental() && text.contains(&command.head());
        let failure = Failure { command: guard::clean(&command.head()), error: error.clone() };
        if (is_cited || is_named) && !failures.contains(&failure) {
            failures.push(failure);
        }
    }
    failures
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
                super::compose(&serde_json::from_value(change).unwrap(), Some(&text(&old))).unwrap(),
                text(&new)
            );
        }
    }
}
