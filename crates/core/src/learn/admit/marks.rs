//! The lines of a candidate that a person must see. Lines that were there before a patch have been
//! judged already.

use std::sync::LazyLock;

use regex::Regex;

use super::trace::{self, Traced};
use super::{Grounds, policy};
use crate::guard;
use crate::learn::review::path_words;
use crate::learn::topics::Removal;
use crate::library::Mark;
use crate::search::CommandPattern;
use crate::skill::SkillFile;
use crate::skill::mentions::{Mention, forbids, has_word, mentions};

static ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?i-u:[a-z][a-z0-9+]*://|\bwww\.)[^\s<>`"')\]]+"#).expect("valid pattern")
});

/// At most one mark for a line; or, if the skill says to run what only failed, why it is dropped.
pub(super) fn find(
    file: &SkillFile,
    before: Option<&SkillFile>,
    grounds: Grounds,
) -> Result<Vec<Mark>, String> {
    let traced = match grounds {
        Grounds::Review { packet, answer, .. } => trace::commands(file, before, packet, answer)?,
        Grounds::Mined | Grounds::None => Traced::default(),
    };
    let mentions = mentions(&format!("{}\n\n{}", file.description, file.body));
    let mut marks = Vec::new();
    for line in added_lines(file, before) {
        // A trigger is what a user might type. To speak of "the last npm release" publishes nothing.
        let is_only_trigger = file.traits.triggers.contains(&line)
            && !file.body.lines().any(|own| own.trim() == line)
            && line.chars().all(|character| character.is_alphanumeric() || character == ' ');
        let why = risk_advised(&line, &mentions, &traced)
            .filter(|risk| !(is_only_trigger && *risk == guard::PUBLISHES))
            .or_else(|| guard::objection(&line))
            .or_else(|| policy::weakens_a_check(&line).then_some("it weakens a check"))
            .or_else(|| unknown_address(&line, grounds))
            .or_else(|| line.contains(guard::REDACTED).then_some("it has a redacted value"));
        if let Some(why) = why {
            marks.push(Mark { line, why: why.to_owned() });
        } else if let Some(removal) = removal_named(&line, grounds) {
            marks.push(Mark { line, why: format!("it is out of date: {removal}") });
        }
    }
    // A draft is sent so widely only by our own rule, and its card says so.
    if !matches!(grounds, Grounds::Mined) {
        marks.extend(reach_added(file, before));
    }
    let mut unique: Vec<Mark> = Vec::new();
    for mark in marks.into_iter().chain(traced.marks) {
        if unique.iter().all(|earlier| earlier.line != mark.line) {
            unique.push(mark);
        }
    }
    Ok(unique)
}

/// What is risky in a line, apart from what it names as the thing to avoid.
fn risk_advised(line: &str, mentions: &[Mention], traced: &Traced) -> Option<&'static str> {
    let is_warned_against = |script: &str| traced.warned_against.iter().any(|failed| failed == script);
    let mut advised = String::new();
    let mut start = 0;
    for (position, part) in line.split('`').enumerate() {
        let is_code = position % 2 == 1;
        if !is_code || !(is_warned_against(part) || forbids(&line[..start - 1])) {
            advised += part;
        }
        advised.push('`');
        start += part.len() + 1;
    }
    let advised = &advised[..advised.len() - 1];
    let mut commands =
        mentions.iter().filter(|mention| advised.contains(&mention.script) && line.contains(&mention.line));
    guard::risky_phrase(advised).or_else(|| commands.find_map(|mention| guard::risky_script(&mention.script)))
}

/// What a text adds that must never go live on an agent's word alone.
pub(crate) fn dangers_added(file: &SkillFile, before: Option<&SkillFile>) -> Vec<Mark> {
    let mut marks = Vec::new();
    for line in added_lines(file, before) {
        if let Some(why) = danger(&line) {
            marks.push(Mark { line, why: why.to_owned() });
        }
    }
    marks.extend(reach_added(file, before));
    marks
}

fn danger(line: &str) -> Option<&'static str> {
    guard::risk(line).or_else(|| guard::objection(line))
}

/// What would get the skill into a conversation whatever that is about. Nearly all of them open a file.
fn reach_added(file: &SkillFile, before: Option<&SkillFile>) -> Vec<Mark> {
    let mut marks = Vec::new();
    if file.traits.always_on && !before.is_some_and(|before| before.traits.always_on) {
        marks.push(Mark { line: "always_on".into(), why: "it would be sent in every conversation".into() });
    }
    for entry in &file.traits.before {
        let is_new = before.is_none_or(|before| !before.traits.before.contains(entry));
        if is_new && CommandPattern::files_in(entry).is_some() {
            let why = "it would be sent in every conversation that opens such a file";
            marks.push(Mark { line: entry.clone(), why: why.into() });
        }
    }
    marks
}

fn unknown_address(line: &str, grounds: Grounds) -> Option<&'static str> {
    let mut addresses =
        ADDRESS.find_iter(line).map(|found| found.as_str().trim_end_matches(['.', ',', ';', ':']));
    match grounds {
        Grounds::Review { packet, .. } => addresses
            .any(|address| !trace::has_used(packet, address))
            .then_some("the evidence does not show this address"),
        Grounds::Mined => None,
        Grounds::None => addresses.next().map(|_| "it adds an address"),
    }
}

/// A path that the line relies on, and that the history shows being deleted or moved.
fn removal_named<'p>(line: &str, grounds: Grounds<'p>) -> Option<&'p Removal> {
    let Grounds::Review { packet, .. } = grounds else { return None };
    if has_word(line, "deleted removed moved renamed replaced gone longer formerly") {
        return None;
    }
    let mut relied_on = Vec::new();
    let mut start = 0;
    for part in line.split('`') {
        if !forbids(line[..start].trim_end_matches('`')) {
            relied_on.extend(path_words(part));
        }
        start += part.len() + 1;
    }
    packet.sheet.removals.iter().find(|removal| relied_on.iter().any(|word| removal.covers(word)))
}

fn added_lines(file: &SkillFile, before: Option<&SkillFile>) -> Vec<String> {
    let lines = |file: &SkillFile| -> Vec<String> {
        let text = format!("{}\n{}", file.description, file.body).replace("\\\n", " ");
        let triggers = file.traits.triggers.iter().map(String::as_str);
        text.lines().chain(triggers).map(|line| line.trim().to_owned()).collect()
    };
    let old = before.map(lines).unwrap_or_default();
    lines(file).into_iter().filter(|line| !line.is_empty() && !old.contains(line)).collect()
}
