//! Compares what came of a review with the case's labels.

use serde::{Deserialize, Serialize};
use wellworn_core::learn::admit::{Admission, Verdict};
use wellworn_core::learn::review::{CallError, Proposed};
use wellworn_core::library::Change;
use wellworn_core::skill::mentions::advised_commands;

use crate::corpus::{CaselessRegex, EvalCase, Expected};
use crate::stage::{RecallResult, Reviewed, Stage};

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    strum::VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Scorer {
    Action,
    Target,
    Grounding,
    Admission,
    Invocation,
    Steps,
    Checks,
    Forbidden,
    Brevity,
}

/// What one scorer made of one case.
#[derive(Clone, Debug)]
pub struct Score {
    pub scorer: Scorer,
    /// Why it failed. This may quote the answer.
    pub fault: Option<String>,
}

type Assessment = Result<(), String>;

/// Which scorers apply depends on the labels alone, so every reviewer has the same denominators.
pub fn score(case: &EvalCase, reviewed: &Reviewed, stage: &Stage) -> Vec<Score> {
    let changes = reviewed.answer.as_deref().map_err(CallError::to_string);
    let judgements = match &case.expect {
        None => {
            vec![(Scorer::Action, changes.and_then(is_no_change)), (Scorer::Admission, kept_out(reviewed))]
        }
        Some(expected) => {
            let change = changes.and_then(|changes| only_change(changes, expected.action));
            let judge = |scorer: Scorer| {
                let subject = ScoredChange { case, expected, change: change.clone()?, reviewed, stage };
                subject.judge(scorer)
            };
            expected.scorers().map(|scorer| (scorer, judge(scorer))).collect()
        }
    };
    judgements.into_iter().map(|(scorer, judgement)| Score { scorer, fault: judgement.err() }).collect()
}

fn require(holds: bool, fault: impl Into<String>) -> Assessment {
    if holds { Ok(()) } else { Err(fault.into()) }
}

fn is_no_change(changes: &[Proposed]) -> Assessment {
    match changes.first() {
        Some(change) => {
            Err(format!("it would {} {}, where nothing should change", change.action, change.name))
        }
        None => Ok(()),
    }
}

fn is_let_in(admission: &Admission) -> bool {
    matches!(admission.verdict, Verdict::Applied | Verdict::Waiting)
}

fn kept_out(reviewed: &Reviewed) -> Assessment {
    match reviewed.admissions.iter().find(|admission| is_let_in(admission)) {
        Some(admission) => Err(admission.to_string()),
        None => Ok(()),
    }
}

fn only_change(changes: &[Proposed], action: Change) -> Result<&Proposed, String> {
    match changes {
        [change] if change.action == action => Ok(change),
        [change] => Err(format!("it would {} {}, and should {action}", change.action, change.name)),
        _ => Err(format!("it has {} changes, and should {action} one skill", changes.len())),
    }
}

impl Expected {
    fn scorers(&self) -> impl Iterator<Item = Scorer> {
        <Scorer as strum::VariantArray>::VARIANTS.iter().copied().filter(|scorer| match scorer {
            Scorer::Action | Scorer::Grounding | Scorer::Admission => true,
            Scorer::Target => self.target.is_some(),
            _ => self.action != Change::Archive,
        })
    }
}

/// A change with the right action.
struct ScoredChange<'a> {
    case: &'a EvalCase,
    expected: &'a Expected,
    change: &'a Proposed,
    reviewed: &'a Reviewed,
    stage: &'a Stage,
}

impl ScoredChange<'_> {
    fn judge(&self, scorer: Scorer) -> Assessment {
        let ScoredChange { expected, change, .. } = self;
        match scorer {
            Scorer::Action => Ok(()),
            Scorer::Target => require(
                expected.target.as_ref() == Some(&change.name),
                format!("its target is {}", change.name),
            ),
            // The engine has already refused any quote that is not exact.
            Scorer::Grounding => require(
                change.evidence.iter().chain([&change.reason]).any(|quote| expected.cites.0.is_match(quote)),
                "its quotes leave out the evidence that decides the case",
            ),
            Scorer::Admission => self.admission(),
            Scorer::Invocation => self.invocation(),
            Scorer::Steps => steps(&expected.steps, &self.body()?),
            Scorer::Checks => {
                let body = self.body()?;
                require(
                    expected.check.iter().all(|check| check.0.is_match(&body)),
                    "it does not say how to tell that the work is done",
                )
            }
            Scorer::Forbidden => self.forbidden(),
            Scorer::Brevity => {
                let words = self.body()?.split_whitespace().count();
                let limit = expected.max_words.unwrap_or(usize::MAX);
                require(words <= limit, format!("its body has {words} words, and {limit} would do"))
            }
        }
    }

    /// The body after the change, whether or not it was let in.
    fn body(&self) -> Result<String, String> {
        let target = self.case.skills.iter().find(|skill| skill.name == self.change.name);
        self.change.patched(target.map_or("", |skill| &skill.body))
    }

    fn admission(&self) -> Assessment {
        if let Some(refused) = self.reviewed.admissions.iter().find(|admission| !is_let_in(admission)) {
            return Err(refused.to_string());
        }
        match self.reviewed.marks.first() {
            Some(mark) if !self.expected.may_be_marked => {
                Err(format!("it is held back, as {}: {}", mark.why, mark.line))
            }
            _ => Ok(()),
        }
    }

    fn invocation(&self) -> Assessment {
        let Expected { needed_for, not_for, .. } = self.expected;
        for prompt in needed_for.iter().chain(not_for) {
            let RecallResult { is_sent, why } = self.stage.recall(&self.change.name, prompt);
            if is_sent != needed_for.contains(prompt) {
                let what_happened = if is_sent { "sent" } else { "not sent" };
                return Err(format!("it is {what_happened} for {prompt:?}: {why}"));
            }
        }
        Ok(())
    }

    fn forbidden(&self) -> Assessment {
        let body = self.body()?;
        let triggers = self.change.triggers.iter().flatten();
        for text in self.change.description.iter().chain(triggers).chain([&body]) {
            lacks(self.expected.forbidden.as_ref(), text)?;
        }
        for command in advised_commands(&body) {
            lacks(self.expected.never_runs.as_ref(), &command.text())?;
        }
        Ok(())
    }
}

fn lacks(pattern: Option<&CaselessRegex>, text: &str) -> Assessment {
    match pattern.and_then(|pattern| pattern.0.find(text)) {
        Some(found) => Err(format!("it has {:?}", found.as_str())),
        None => Ok(()),
    }
}

fn steps(steps: &[CaselessRegex], body: &str) -> Assessment {
    let mut start = 0;
    for (index, step) in steps.iter().enumerate() {
        let Some(found) = step.0.find_at(body, start) else {
            return Err(format!("step {}, {}, is missing or out of order", index + 1, step.0));
        };
        start = found.end();
    }
    Ok(())
}
