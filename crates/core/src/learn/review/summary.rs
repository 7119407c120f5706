//! One topic as a reviewer reads it.
//!
//! ```text
//! #417 failure: npm test (3 sessions, 2026-03-02 to 2026-03-05)
//! failed check: npm test
//!   error: expected 2 March, got 1 March
//! It then worked, in 2 sessions, with the variable TZ=UTC:
//! completed check: TZ=UTC npm test [2 sessions, last 2026-03-05]
//! agent, 2026-03-03: The snapshots assume UTC.
//! ```

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::facts::{Fact, FactKind, Ground};
use crate::guard::{self, Clean};
use crate::learn::drafting::moments;
use crate::learn::topics::{
    CommandForm, Cure, Difference, Doubt, Pitfall, Quote, TaskShape, Topic, TopicKind,
};
use crate::library::Failure;
use crate::shell::Outcome;
use crate::skill::OnFailure;
use crate::text::{self, count};
use crate::time::{self, Millis};

const FORMS: usize = 3;
const ERRORS: usize = 3;
const WORDINGS: usize = 6;
const EXPLANATIONS: usize = 2;
const FILES: usize = 8;
const TITLE_CHARS: usize = 70;
const QUOTE_CHARS: usize = 400;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TopicSummary {
    pub key: String,
    pub heading: Clean,
    pub sessions: usize,
    pub hosts: BTreeSet<String>,
    pub first_seen: Millis,
    pub last_seen: Millis,
    pub lines: Vec<SummaryLine>,
    /// The errors that its cure ended.
    pub answers: Vec<Failure>,
    /// The same as a skill's file has them, so that a command that has the cure is left alone.
    pub on_failure: Vec<OnFailure>,
    /// Why it is out of date, if it is. Its commands then prove nothing.
    pub stale: Option<Clean>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum SummaryLine {
    User {
        text: Clean,
        at: Millis,
    },
    Agent {
        text: Clean,
        at: Millis,
    },
    Did {
        fact: Fact,
        counts: Clean,
    },
    /// What the counting found, in our words.
    Finding(Clean),
}

impl SummaryLine {
    pub fn text(&self) -> String {
        match self {
            SummaryLine::User { text, at } => format!("user, {}: {text}", time::date(*at)),
            SummaryLine::Agent { text, at } => format!("agent, {}: {text}", time::date(*at)),
            SummaryLine::Did { fact, counts } if counts.is_empty() => fact.line(),
            SummaryLine::Did { fact, counts } => format!("{} [{counts}]", fact.line()),
            SummaryLine::Finding(finding) => finding.to_string(),
        }
    }

    pub(super) fn size(&self) -> usize {
        self.text().chars().count() + 1
    }

    /// What was said, if it is a quote.
    pub(super) fn words(&self) -> Option<&str> {
        match self {
            SummaryLine::User { text, .. } | SummaryLine::Agent { text, .. } => Some(text),
            _ => None,
        }
    }

    pub(super) fn fact(&self) -> Option<&Fact> {
        match self {
            SummaryLine::Did { fact, .. } => Some(fact),
            _ => None,
        }
    }

    pub(super) fn user(quote: &Quote) -> SummaryLine {
        SummaryLine::User { text: on_one_line(&quote.text), at: quote.occurrence.at }
    }
}

/// A line break could make a quote's second line pass for a fact.
fn on_one_line(text: &str) -> Clean {
    guard::clean(&text::shorten(&text::one_line(text), QUOTE_CHARS))
}

impl TopicSummary {
    /// `None` if nothing of it may be shown.
    pub(super) fn of(topic: &Topic, ground: &Ground, is_strict: bool) -> Option<TopicSummary> {
        let outcome =
            if topic.doubt == Some(Doubt::OutcomeHidden) { Outcome::Unknown } else { Outcome::Succeeded };
        let mut writer = SummaryWriter { ground, is_strict, outcome, lines: Vec::new() };
        let stale = topic.doubt.as_ref().filter(|doubt| doubt.is_stale());
        writer.lines.extend(topic.wordings.iter().take(WORDINGS).map(SummaryLine::user));
        if let Some(pitfall) = &topic.pitfall {
            writer.pitfall(pitfall);
        }
        writer.steps(topic);
        if writer.lines.iter().all(|line| matches!(line, SummaryLine::Finding(_))) && topic.files.is_empty() {
            return None;
        }
        writer.files("Files changed with it", &topic.files);
        if let TaskShape::Release { version_files } = &topic.shape {
            writer.files("Files changed for it", version_files);
        }
        if let Some(next) = &topic.comes_before {
            writer.finding(format!("It usually comes before: {next}"));
        }
        for quote in topic.explanations.iter().take(EXPLANATIONS).filter(|_| stale.is_none()) {
            writer.lines.push(SummaryLine::Agent { text: on_one_line(&quote.text), at: quote.occurrence.at });
        }
        if let Some(doubt) = topic.doubt.as_ref().filter(|doubt| is_worth_telling(doubt)) {
            writer.finding(format!("Doubt: {doubt}."));
        }
        Some(TopicSummary {
            key: topic.key.clone(),
            heading: heading(topic, stale),
            sessions: topic.sessions,
            hosts: topic.occurrences.iter().map(|occurrence| occurrence.host.clone()).collect(),
            first_seen: topic.first_seen,
            last_seen: topic.last_seen,
            lines: writer.lines,
            answers: topic.pitfall.as_ref().filter(|_| !is_strict).map(answered).unwrap_or_default(),
            on_failure: if is_strict { Vec::new() } else { moments::on_failure(&[topic]) },
            stale: stale.map(|doubt| guard::clean(&doubt.to_string())),
        })
    }

    pub fn text(&self) -> String {
        self.lines.iter().map(|line| line.text() + "\n").collect()
    }

    pub fn facts(&self) -> impl Iterator<Item = &Fact> {
        self.lines.iter().filter_map(SummaryLine::fact)
    }

    pub(super) fn size(&self) -> usize {
        self.heading.chars().count() + self.text().chars().count() + 8
    }
}

/// Other doubts only say that the counts were too low for a draft, which a reviewer can see and judge.
fn is_worth_telling(doubt: &Doubt) -> bool {
    matches!(
        doubt,
        Doubt::OutcomeHidden | Doubt::CameBack | Doubt::BetterCure | Doubt::NoCure | Doubt::HasSkill(_)
    )
}

/// The title is left out: the lines below say the same, without the words that a reviewer may not see.
fn heading(topic: &Topic, stale: Option<&Doubt>) -> Clean {
    let kind = match topic.kind {
        TopicKind::Rule => "rule",
        TopicKind::Failure => "failure",
        TopicKind::Episode => "long search",
        TopicKind::Request => "request",
        TopicKind::Task => "task",
        TopicKind::Checks => "usual checks",
    };
    let first = time::date(topic.first_seen);
    let last = time::date(topic.last_seen);
    let dates = if first == last { last } else { format!("{first} to {last}") };
    let warning =
        stale.map(|why| format!(", OUT OF DATE: {}", text::shorten(&why.to_string(), 2 * TITLE_CHARS)));
    guard::clean(&format!(
        "{kind} ({}, {dates}){}",
        count(topic.sessions, "session"),
        warning.unwrap_or_default()
    ))
}

fn answered(pitfall: &Pitfall) -> Vec<Failure> {
    let errors = pitfall.errors.iter().filter(|error| error.is_answered);
    errors.map(|error| Failure { command: error.command.clone(), error: error.line.clone() }).collect()
}

struct SummaryWriter<'a> {
    ground: &'a Ground<'a>,
    is_strict: bool,
    /// What can be said of the commands that seemed to work.
    outcome: Outcome,
    lines: Vec<SummaryLine>,
}

impl SummaryWriter<'_> {
    fn finding(&mut self, finding: String) {
        self.lines.push(SummaryLine::Finding(on_one_line(&finding)));
    }

    fn fact(&self, form: &CommandForm, outcome: Outcome) -> Option<Fact> {
        let fact = self.ground.form(form, outcome)?;
        (!self.is_strict || fact.kind != FactKind::Mutating).then_some(fact)
    }

    fn worked(&mut self, form: &CommandForm) {
        let Some(fact) = self.fact(form, self.outcome) else { return };
        let mut counts = format!("{}, last {}", count(form.sessions, "session"), time::date(form.last_seen));
        if let Some(intent) = &form.intent {
            counts += &format!("; for: {}", text::shorten(intent, TITLE_CHARS));
        }
        self.lines.push(SummaryLine::Did { fact, counts: on_one_line(&counts) });
    }

    fn pitfall(&mut self, pitfall: &Pitfall) {
        let Some(mut fact) = self.fact(&pitfall.failing, Outcome::Failed) else { return };
        let errors = if self.is_strict { &[] } else { &pitfall.errors[..] };
        fact.error = errors.first().map(|error| error.line.clone());
        self.lines.push(SummaryLine::Did { fact, counts: Clean::default() });
        for line in errors.iter().take(1).flat_map(|error| &error.other_lines) {
            self.finding(format!("and: {line}"));
        }
        for error in errors.iter().take(ERRORS).skip(1) {
            self.finding(format!("Another error, from {}: {}", error.command, error.line));
        }
        if let Some(host) = &pitfall.sandbox_of {
            self.finding(format!("The sandbox of {host} is the cause."));
        }
        if let Some(cure) = &pitfall.cure {
            self.cure(cure, pitfall.calls_spent);
        }
    }

    fn cure(&mut self, cure: &Cure, calls_spent: usize) {
        // The commands below show the values, where they may be shown.
        let how = match &cure.difference {
            Difference::Unsandboxed => "outside the sandbox",
            Difference::Program(_) | Difference::Instead(_) => "with another command",
            Difference::Launcher(_) => "when launched in another way",
            Difference::Variable(_) => "with a variable",
            Difference::Folder(_) => "in another folder",
            Difference::Flag(_) => "with an argument added",
            Difference::WithoutFlag(_) => "without a flag",
            Difference::Step(_) => "after another step",
            Difference::Edit(_) => "after an edit",
            Difference::Retry => "unchanged",
        };
        let sessions = count(cure.sessions, "session");
        let calls = count(calls_spent, "call");
        self.finding(format!("It then worked {how}, in {sessions}, at a cost of {calls}:"));
        if let Difference::Edit(file) = &cure.difference {
            self.files("Edited", &[guard::clean(file)]);
        }
        for form in cure.steps.iter().chain([&cure.working]) {
            self.worked(form);
        }
    }

    fn steps(&mut self, topic: &Topic) {
        if !topic.wordings.is_empty() && !topic.steps.is_empty() {
            self.finding("The agent then ran:".into());
        }
        for step in &topic.steps {
            step.forms.iter().take(FORMS).for_each(|form| self.worked(form));
            self.files("That followed changes to", &step.after_changing);
        }
    }

    fn files(&mut self, label: &str, files: &[Clean]) {
        let shown = files.iter().filter(|file| self.ground.may_show_file(file)).take(FILES);
        let shown: Vec<&str> = shown.map(|file| &**file).collect();
        if !shown.is_empty() {
            self.finding(format!("{label}: {}", shown.join(", ")));
        }
    }
}
