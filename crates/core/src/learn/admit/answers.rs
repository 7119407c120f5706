//! Turns the changes in a reviewer's answer into candidates.

use std::collections::BTreeSet;

use super::{Admission, Candidate, Grounds, Verdict, admit};
use crate::evidence::Cause;
use crate::learn::review::{Packet, Proposed};
use crate::library::{Change, Draft, Failure, Library, Owner, Skill, Source, Support};
use crate::settings::Settings;
use crate::shell::{Command, Outcome};
use crate::skill::{FormatProblem, SkillFile, Traits, edit};
use crate::{Result, guard, time};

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
        if made >= settings.max_changes {
            admissions.push(Admission::dropped(change.action, &change.name, "it is past `max_changes`"));
            continue;
        }
        let target = match change.action {
            Change::Create => None,
            Change::Patch | Change::Archive => library.skills().in_use(&change.name)?,
        };
        let old_text = match &target {
            Some(skill) => Some(library.skills().content(skill)?.text().into_owned()),
            None => None,
        };
        let prepared = check_target(library, packet, change, target.as_ref())
            .and_then(|()| candidate(change, target.as_ref(), old_text.as_deref(), packet, review));
        admissions.push(match prepared {
            Ok(candidate) => admit(library, candidate, Grounds::Review { packet, settings })?,
            Err(why) => Admission::dropped(change.action, &change.name, &why),
        });
    }
    Ok(admissions)
}

/// A reviewer may change only the learner's own skills, and only as it saw them.
fn check_target(
    library: &Library,
    packet: &Packet,
    change: &Proposed,
    target: Option<&Skill>,
) -> Result<(), String> {
    if change.action == Change::Create {
        return Ok(());
    }
    let skill = match target {
        Some(skill) if skill.owner == Owner::Agent => skill,
        None if library.external(&change.name).is_none() => return Err("there is no such skill".into()),
        _ => return Err("its target is the user's".into()),
    };
    let shown = packet.library.skills.iter().find(|shown| shown.name == change.name);
    let has_body = shown.is_some_and(|shown| shown.body.is_some());
    match shown.and_then(|shown| shown.target.as_ref()) {
        Some(version) if *version != skill.version => Err("its target changed during the review".into()),
        Some(_) if has_body || change.action == Change::Archive => Ok(()),
        _ => Err("the reviewer was not shown its target whole".into()),
    }
}

fn candidate(
    change: &Proposed,
    target: Option<&Skill>,
    old_text: Option<&str>,
    packet: &Packet,
    review: &str,
) -> Result<Candidate, String> {
    let text = compose(change, old_text)?;
    if change.action != Change::Archive && !change.rests_on_more_than_failure(packet) {
        return Err("it cites only failures, which prove nothing".into());
    }
    let support = support(change, &text, packet);
    let draft = Draft {
        target: target.map(|skill| skill.version.clone()),
        review: Some(review.to_owned()),
        ..Draft::new(change.action, text, guard::clean(&change.reason), support, Source::Reviewer)
    };
    Ok(Candidate {
        name: change.name.clone(),
        draft,
        before: old_text.and_then(|text| SkillFile::parse(text).ok()),
    })
}

/// The skill's whole text after the change.
pub(super) fn compose(change: &Proposed, old_text: Option<&str>) -> Result<String, String> {
    let triggers: Option<Vec<String>> = change
        .triggers
        .as_ref()
        .map(|triggers| triggers.iter().map(|trigger| trigger.trim().to_owned()).collect());
    let description = change
        .description
        .as_ref()
        .map(|text| text.trim().replace('\n', " "))
        .filter(|text| !text.is_empty());
    let Some(old_text) = old_text else {
        let file = SkillFile {
            name: change.name.clone(),
            description: description.unwrap_or_default(),
            traits: Traits { triggers: triggers.unwrap_or_default(), ..Traits::default() },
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
    if SkillFile::parse(&text).map_err(in_words)? == old {
        return Err("it changes nothing".into());
    }
    Ok(text)
}

fn support(change: &Proposed, text: &str, packet: &Packet) -> Support {
    let times = || packet.turns.iter().map(|turn| turn.at).filter(|at| *at > 0);
    let sessions: BTreeSet<&str> = packet.turns.iter().map(|turn| turn.session.as_str()).collect();
    let hosts: BTreeSet<&str> = packet.turns.iter().map(|turn| turn.host.as_str()).collect();
    Support {
        commands: Vec::new(),
        quotes: change.evidence.iter().take(MAX_QUOTES).map(|quote| guard::clean(quote)).collect(),
        failures: failures_answered(change, text, packet),
        sessions: sessions.len(),
        hosts: hosts.into_iter().map(str::to_owned).collect(),
        first_seen: times().min().map(time::date).unwrap_or_default(),
        last_seen: times().max().map(time::date).unwrap_or_default(),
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
            .any(|quote| packet.facts_cited(quote).contains(&fact));
        let is_named = Cause::of(error).is_environmental() && text.contains(&command.head());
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
