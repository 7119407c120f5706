//! What recall on failure would have been worth: replays history in time order, learning only from
//! what other sessions had shown by then.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde::Serialize;

use super::difference::{Difference, step_name};
use super::failures::{ErrorKey, error_key};
use super::history::{Attempt, History};
use super::recovery::{self, REACH, Recovery};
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
    /// For each difference, the session of each failure that it ended.
    cures: BTreeMap<&'r Difference, Vec<usize>>,
}

impl<'r> ErrorRecord<'r> {
    fn answer(&self, failure: &Attempt) -> Option<&'r Difference> {
        let is_known_from_elsewhere =
            |sessions: &[usize]| sessions.iter().any(|session| *session != failure.moment.session);
        let cures = self
            .cures
            .iter()
            .rev()
            .filter(|(cure, sessions)| !cure.is_in(failure) && is_known_from_elsewhere(sessions));
        let (cure, sessions) = cures.max_by_key(|(_, sessions)| sessions.len())?;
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
            let used = history.after(failure).take(REACH).find(|later| applies(cure, failure, later));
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

    pub fn line(&self) -> String {
        format!(
            "Of {}, an earlier lesson would have answered {}; for {} the agent then used that same fix ({}), after {} \
             spent finding it again.",
            text::count(self.failures, "failed tool call"),
            self.answered,
            self.confirmed,
            text::count(self.lessons, "lesson"),
            text::count(self.calls_spent, "tool call"),
        )
    }
}

/// "Edit something" and "try again" would be confirmed by almost anything, so they are not offered here.
fn learn<'r>(record: &mut ErrorRecord<'r>, recovery: &'r Recovery) {
    record.met += 1;
    for difference in &recovery.differences {
        if !matches!(difference, Difference::Edit(_) | Difference::Retry) {
            record.cures.entry(difference).or_default().push(recovery.failure.moment.session);
        }
    }
}

fn applies(cure: &Difference, failure: &Attempt, later: &Attempt) -> bool {
    match cure {
        Difference::Step(name) => step_name(later) == *name,
        Difference::Instead(_) => cure.is_in(later),
        _ => later.task() == failure.task() && cure.is_in(later),
    }
}
