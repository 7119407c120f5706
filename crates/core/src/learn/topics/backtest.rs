//! What recall on failure would have been worth: replays history in time order, learning only from
//! what other sessions had shown by then.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

use serde::Serialize;

use super::difference::{Difference, step_name};
use super::failures::{ErrorKey, error_key};
use super::history::{Attempt, History};
use super::recovery::{self, REACH, Recovery};
use crate::evidence::Cause;
use crate::text;

#[derive(Debug, Default, Serialize)]
pub struct Backtest {
    /// Failed tool calls, as `wellworn sessions` counts them.
    pub failures: usize,
    /// Those for which an earlier session's cure would have been offered.
    pub answered: usize,
    /// Those where the agent went on to use that same cure.
    pub confirmed: usize,
    /// The distinct cures among the confirmed.
    pub lessons: usize,
    /// The tool calls spent finding those cures again.
    pub calls_spent: usize,
}

/// Whether to offer a cure when an error comes again, given how often it was what ended that error.
/// An error with many causes would get the wrong answer most of the time.
pub(super) fn is_worth_offering(cured: usize, met: usize) -> bool {
    cured > 0 && cured * 2 >= met
}

/// What had been seen of one error.
#[derive(Default)]
struct ErrorRecord<'r> {
    /// How often it was followed by a success.
    met: usize,
    /// By its key, each difference with the session of each failure that it ended.
    cures: BTreeMap<String, (&'r Difference, Vec<usize>)>,
}

impl<'r> ErrorRecord<'r> {
    fn answer(&self, failure: &Attempt) -> Option<&'r Difference> {
        // One sighting is enough where the cure is of the kind that such an error calls for. Elsewhere
        // it is mostly chance, so two other sessions must show it.
        let cause = failure.cause();
        let is_known = |cure: &Difference, sessions: &[usize]| {
            let is_plain = match cure {
                Difference::Program(_)
                | Difference::Instead(_)
                | Difference::Launcher(_)
                | Difference::WithoutFlag(_) => true,
                Difference::Edit(_) | Difference::Retry => false,
                Difference::Variable(_) | Difference::Step(_) => cause <= Cause::Style,
                Difference::Flag(_) | Difference::Folder(_) | Difference::Unsandboxed => {
                    matches!(cause, Cause::Usage | Cause::NotFound)
                }
            };
            let mut others = sessions.iter().filter(|session| **session != failure.moment.session);
            let first = others.next();
            first.is_some() && (is_plain || others.any(|other| Some(other) != first))
        };
        let cures =
            self.cures.values().filter(|(cure, sessions)| !cure.is_in(failure) && is_known(cure, sessions));
        let (cure, sessions) = cures.max_by_key(|(cure, sessions)| (sessions.len(), Reverse(*cure)))?;
        is_worth_offering(sessions.len(), self.met).then_some(*cure)
    }
}

impl Backtest {
    pub fn replay(history: &History) -> Backtest {
        let mut recoveries = recovery::all(history);
        recoveries.retain(|recovery| recovery.is_in_own_session() && recovery.failure.error().is_some());
        recoveries.sort_by_key(|recovery| recovery.success.moment.at);
        let mut failures: Vec<&Attempt> =
            history.attempts.iter().filter(|attempt| attempt.failed()).collect();
        failures.sort_by_key(|failure| failure.moment.at);

        let mut backtest = Backtest { failures: history.failed_calls, ..Backtest::default() };
        let mut records = HashMap::<ErrorKey, ErrorRecord>::new();
        let mut unlearned = recoveries.iter().peekable();
        let mut answered_calls = HashSet::new();
        let mut lessons = HashSet::new();
        for failure in failures {
            while let Some(recovery) =
                unlearned.next_if(|recovery| recovery.success.moment.at < failure.moment.at)
            {
                learn(records.entry(error_key(recovery.failure)).or_default(), recovery);
            }
            let Some(cure) = records.get(&error_key(failure)).and_then(|record| record.answer(failure))
            else {
                continue;
            };
            if !answered_calls.insert(failure.key) {
                continue;
            }
            backtest.answered += 1;
            let used = used_after(failure, cure, history);
            if let Some(used) = used {
                backtest.confirmed += 1;
                backtest.calls_spent += used.call.saturating_sub(failure.call).max(1);
                lessons.insert(cure.key(failure));
            }
        }
        backtest.lessons = lessons.len();
        backtest
    }

    pub fn add(&mut self, other: Backtest) {
        self.failures += other.failures;
        self.answered += other.answered;
        self.confirmed += other.confirmed;
        self.lessons += other.lessons;
        self.calls_spent += other.calls_spent;
    }

    /// For a reader who has just been told what the recurring failures cost in all.
    pub fn summary(&self) -> String {
        format!(
            "In {}, an agent had to work out a fix that an earlier session had already found.",
            text::count(self.confirmed, "case")
        )
    }

    pub fn line(&self) -> String {
        let failures = text::count(self.failures, "failed tool call");
        if self.answered == 0 {
            return format!("This history has {failures}, and none had been fixed in an earlier session.");
        }
        format!(
            "This history has {failures}, and an earlier session had a fix for {} of them. In {} the agent found \
             that same fix again, which took {}.",
            self.answered,
            text::count(self.confirmed, "case"),
            text::count(self.calls_spent, "tool call"),
        )
    }
}

fn learn<'r>(record: &mut ErrorRecord<'r>, recovery: &'r Recovery) {
    record.met += 1;
    for difference in &recovery.differences {
        let key = difference.key(recovery.failure);
        let (_, sessions) = record.cures.entry(key).or_insert((difference, Vec::new()));
        sessions.push(recovery.failure.moment.session);
    }
}

/// The attempt in which the agent went on to apply `cure`. A step or another task may be run for other
/// reasons, so it must come soon. The same task with the missing flag can mean nothing else.
fn used_after<'h>(failure: &Attempt, cure: &Difference, history: &'h History) -> Option<&'h Attempt> {
    let mut later = history.after(failure);
    match cure {
        Difference::Step(name) => later.take(REACH).find(|later| step_name(later) == *name),
        Difference::Program(_) | Difference::Instead(_) => later.take(REACH).find(|later| cure.is_in(later)),
        Difference::Retry => later
            .take(REACH)
            .find(|later| later.task() == failure.task())
            .filter(|rerun| rerun.edits_before == failure.edits_before),
        Difference::Edit(kind) => {
            let rerun = later.take(REACH).find(|later| later.task() == failure.task())?;
            recovery::edited_kinds(history, failure, rerun).contains(kind).then_some(rerun)
        }
        _ => later.find(|later| later.task() == failure.task() && cure.is_in(later)),
    }
}
