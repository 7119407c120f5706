//! The skill for something that the user keeps saying. It quotes them, and adds nothing of its own.

use std::collections::HashSet;

use super::phrases::{self, capitalised, code_list, numbered, quoted};
use super::subjects::names_a_type;
use super::{Outline, SkillText};
use crate::learn::topics::{Quote, TaskStep, TopicKind};
use crate::text::{code, count};
use crate::words::terms;

const MOST_OTHER_WORDINGS: usize = 3;
const MOST_WORDS_OF_PLAIN_RULE: usize = 30;

pub(super) fn write(outline: &Outline) -> SkillText {
    let topic = outline.main;
    let title = capitalised(&topic.title);
    let clearest = quoted(&topic.wordings[0]);
    let sessions = count(topic.sessions, "session");
    let mut body = match topic.kind {
        TopicKind::Rule if topic.sessions == 1 && topic.is_loosely_worded => {
            "The user has corrected an agent with this. Where it applies, follow it without being reminded:"
                .to_owned()
        }
        TopicKind::Rule if topic.sessions == 1 => {
            "The user made this a rule. Follow it without being reminded:".to_owned()
        }
        TopicKind::Rule => {
            format!(
                "The user has had to say this in {sessions}. Where it applies, follow it without being reminded:"
            )
        }
        _ => format!("The user has asked for this in {sessions}:"),
    };
    body += &format!("\n\n> {clearest}\n");
    let mut others: Vec<&Quote> = topic.wordings[1..].iter().collect();
    others.retain(|wording| topic.is_loosely_worded || is_like_the_others(wording, &topic.wordings));
    // A question may only share its words, so it is quoted where orders are few.
    if others.iter().filter(|wording| !wording.text.ends_with('?')).count() > 1 {
        others.retain(|wording| !wording.text.ends_with('?'));
    }
    if !others.is_empty() {
        body += "\nAt other times:\n\n";
        for wording in others.into_iter().take(MOST_OTHER_WORDINGS) {
            body += &format!("- {}\n", quoted(wording));
        }
    }
    // Much of what followed was the rest of the work, which other skills teach.
    let said: HashSet<String> = topic.wordings.iter().flat_map(|wording| terms(&wording.text)).collect();
    let is_relevant = |step: &&TaskStep| {
        let is_named = step
            .task
            .split_once(' ')
            .is_some_and(|(_, verbs)| terms(verbs).iter().any(|term| term.len() > 2 && said.contains(term)));
        let is_new = !outline.taught_elsewhere.contains(&*step.task);
        match topic.kind {
            // One query out of a longer exchange with a forge makes no sense alone.
            TopicKind::Rule if step.forms[0].operation.is_some() => false,
            TopicKind::Rule if has_occasional_flag(step, &topic.wordings) => false,
            TopicKind::Rule => step.forms[0].is_particular && (is_named || is_new),
            // If it is answered in a file, the branch that was made for that is no part of the answer.
            _ => is_named || is_new && (topic.files.is_empty() || step.forms[0].is_particular),
        }
    };
    let mut steps: Vec<String> = topic.steps.iter().filter(is_relevant).map(phrases::step).collect();
    if !topic.files.is_empty() && topic.kind == TopicKind::Request {
        let is_pattern = topic.files.iter().all(|file| file.contains('*'));
        let model = if is_pattern { ", in the form of the files that are there" } else { "" };
        steps.insert(0, format!("Make the change in {}{model}.", code_list(&topic.files, "and")));
    }
    if let Some(guide) = document_named_in(&topic.wordings).filter(|_| !steps.is_empty()) {
        steps.insert(0, format!("Read {}, and follow it.", code(guide)));
    }
    if !steps.is_empty() {
        body += &format!("\n## What was then done\n\n{}", numbered(&steps));
    }
    let when = match &topic.occasions[..] {
        [] if names_a_type(&topic.wordings[0].text) => "writing code".to_owned(),
        [] => "starting a task".to_owned(),
        [only] => only.clone(),
        [first, second, ..] => format!("{first}, and when {second}"),
    };
    // A long rule has conditions, which its title leaves out.
    let has_conditions = topic.wordings[0].text.split(' ').count() > MOST_WORDS_OF_PLAIN_RULE;
    let (description, reason) = match topic.kind {
        TopicKind::Rule if has_conditions => (
            format!("Use when {when}, if the case fits what the user has said of such work: {clearest}"),
            format!("You said this in {sessions}."),
        ),
        // A few words of one sentence may leave out what it is about.
        TopicKind::Rule if topic.sessions == 1 || topic.is_loosely_worded => {
            (format!("Use when {when}. The user's rule: {clearest}"), format!("You said this in {sessions}."))
        }
        TopicKind::Rule => (
            format!("{title}: the user's standing instruction for this project. Use when {when}."),
            format!("You said this in {sessions}."),
        ),
        _ => (
            format!("{title}: use when the user says something like {clearest}"),
            format!("You asked for this in {sessions}."),
        ),
    };
    SkillText {
        triggers: if topic.kind == TopicKind::Request { vec![topic.title.to_string()] } else { Vec::new() },
        commands: topic.steps.iter().map(|step| step.forms[0].text.to_string()).collect(),
        title,
        description,
        body,
        reason,
    }
}

/// Whether the user asked for one of the step's flags only now and then, as "use the template, and make it a draft"
/// does for `--draft`. That is no part of the rule.
fn has_occasional_flag(step: &TaskStep, wordings: &[Quote]) -> bool {
    let flags = step.forms[0].text.split(' ').filter(|word| word.starts_with("--"));
    flags.flat_map(terms).any(|flag| {
        let asks_for_it = |wording: &Quote| terms(&wording.text).contains(&flag);
        !asks_for_it(&wordings[0]) && wordings.iter().any(asks_for_it)
    })
}

/// The document that every wording points to, as in "log it as per @notes/README.md".
fn document_named_in(wordings: &[Quote]) -> Option<&str> {
    let mut mentions = wordings[0].text.split(' ').filter_map(|word| word.strip_prefix('@'));
    let is_guide = |path: &&str| {
        crate::search::is_among(path, "docs") && wordings.iter().all(|wording| wording.text.contains(path))
    };
    mentions.find(is_guide)
}

/// A sentence may have a theme's two words by chance. More than a quarter of its terms must be in another wording.
fn is_like_the_others(wording: &Quote, all: &[Quote]) -> bool {
    let others = all.iter().filter(|other| other.text != wording.text);
    let their_terms: HashSet<String> = others.flat_map(|other| terms(&other.text)).collect();
    let own = terms(&wording.text);
    own.intersection(&their_terms).count() * 4 > own.len()
}
