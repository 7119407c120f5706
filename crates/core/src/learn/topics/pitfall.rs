//! Writes down a failure: its errors, its cure, its cost and what the agent made of it.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use super::count::{group, last_time, sessions};
use super::cues::CUES;
use super::failures::{Case, error_key};
use super::history::{Attempt, History};
use super::{CheckoutFacts, Cure, Difference, KnownError, Pitfall, Quote, backtest, forms, sentences};
use crate::evidence::{Cause, Sandbox};
use crate::guard;
use crate::search::ANY_WORD;

const MOST_ERRORS: usize = 8;
/// A longer message is a new request.
const MOST_WORDS_OF_HELP: usize = 12;
const MOST_EXPLANATIONS: usize = 4;
/// Only the latest are read for their wording.
const MOST_FAILURES_READ: usize = 40;
/// Beyond this, the calls after a failure went to other work as well.
const MOST_CALLS_A_FAILURE: usize = 10;

/// `runs` are all those of the task that failed. `recovered` has the positions of all failures that were
/// followed by a success.
pub(super) fn cured(
    case: &Case,
    runs: &[&Attempt],
    recovered: &HashSet<usize>,
    history: &History,
    checkout: &CheckoutFacts,
) -> Pitfall {
    let best = case.best();
    let alike = || case.recoveries.iter().filter(|recovery| recovery.failure.task() == best.failure.task());
    let failures: Vec<&Attempt> = alike().map(|recovery| recovery.failure).collect();
    let mut successes: Vec<&Attempt> = alike().map(|recovery| recovery.success).collect();
    // Sessions that set a variable from the start show its usual form too.
    if let Difference::Variable(_) = case.difference {
        successes.extend(runs.iter().filter(|run| run.succeeded() && case.difference.is_in(run)));
    }
    // A variable's value is the point of it, even where it is not the one that won the vote.
    let mut kept_words = best.success.spelling.variables.join(" ");
    if let Difference::Flag(flag) = case.difference {
        kept_words += &format!(" {flag}");
    }
    // So is the address that stands in for a missing subcommand.
    if CUES.api_clients.contains(best.success.spelling.command.task()) {
        kept_words += &format!(" {}", best.success.spelling.targets.join(" "));
        successes = vec![best.success];
    }
    let cure = Cure {
        difference: case.difference.clone(),
        steps: case.usual_steps().iter().map(|runs| forms::of_step(runs, checkout)).collect(),
        working: forms::usual(&successes, &kept_words, checkout),
        sessions: sessions(&case.recoveries),
    };
    let cured: HashSet<usize> = case.recoveries.iter().map(|recovery| recovery.failure.index).collect();
    // A run of failures that one success ended is one search.
    let searches = group(&case.recoveries, |recovery| recovery.passed.index);
    let longest =
        searches.values().filter_map(|search| search.iter().map(|recovery| recovery.calls_spent()).max());
    let given_up = case.failures.len() - case.recoveries.len();
    let mut pitfall = Pitfall {
        failing: forms::usual(&failures, "", checkout),
        errors: known_errors(&case.failures, best.failure.task(), &cured, recovered),
        cure: Some(cure),
        failed_in: sessions(&case.failures),
        calls_spent: longest.map(|calls| calls.min(MOST_CALLS_A_FAILURE)).sum::<usize>() + given_up,
        sandbox_of: sandbox_of(case, history).map(str::to_owned),
    };
    if let (Difference::Program(_), Some(missing)) = (case.difference, best.failure.missing_program()) {
        blame_program(&mut pitfall, missing);
    }
    pitfall
}

/// Makes it the failure of a missing program, and not of the scripts that happened to be run with it.
fn blame_program(pitfall: &mut Pitfall, program: &str) {
    let program = guard::clean(program);
    pitfall.failing.text = program.clone();
    pitfall.failing.head = program.clone();
    pitfall.failing.task = program.clone();
    pitfall.errors.truncate(1);
    for error in &mut pitfall.errors {
        error.command = program.clone();
    }
}

pub(super) fn uncured(failures: &[&Attempt], checkout: &CheckoutFacts) -> Pitfall {
    Pitfall {
        failing: forms::usual(failures, "", checkout),
        errors: known_errors(failures, failures[0].task(), &HashSet::new(), &HashSet::new()),
        cure: None,
        failed_in: sessions(failures),
        calls_spent: failures.len(),
        sandbox_of: None,
    }
}

/// If it passed unchanged, but in several sessions only once the user had stepped in: what they said then.
pub(super) fn words_before_retry(case: &Case, history: &History) -> Vec<Quote> {
    let mut helped = Vec::new();
    for recovery in case.recoveries.iter().filter(|_| *case.difference == Difference::Retry) {
        let exchange = &history.exchanges[recovery.success.moment.exchange];
        let is_answer = recovery.success.moment.exchange == recovery.failure.moment.exchange + 1;
        if let Some(message) = exchange.message.as_ref().filter(|_| is_answer)
            && message.split(' ').count() <= MOST_WORDS_OF_HELP
        {
            helped.push((exchange.moment, message));
        }
    }
    let mut quotes = Vec::new();
    for in_session in group(helped, |(moment, _)| moment.session).into_values() {
        let (moment, message) = in_session[0];
        quotes.push(Quote { text: message.clone(), occurrence: history.occurrence(moment) });
    }
    // After "try again" and no more, it was the second try that helped.
    let says_something =
        |quote: &Quote| sentences::terms(&quote.text).iter().any(|term| !CUES.commonplace.contains(term));
    quotes.sort_by_key(|quote| !says_something(quote));
    if quotes.len() > 1 && says_something(&quotes[0]) { quotes } else { Vec::new() }
}

/// The one host whose sandbox is the cause, if that is so.
pub(super) fn sandbox_of<'h>(case: &Case, history: &'h History) -> Option<&'h str> {
    let failure = case.best().failure;
    let host = history.host_of(failure);
    let is_only_there = case
        .failures
        .iter()
        .all(|failure| failure.sandbox == Sandbox::Inside && history.host_of(failure) == host);
    let is_sandbox =
        *case.difference == Difference::Unsandboxed || is_only_there && failure.cause() == Cause::Blocked;
    is_sandbox.then_some(host)
}

/// The errors of `failures`, those of `task` first. `cured` has the positions of those that the cure ended.
fn known_errors(
    failures: &[&Attempt],
    task: &str,
    cured: &HashSet<usize>,
    recovered: &HashSet<usize>,
) -> Vec<KnownError> {
    let telling = failures.iter().copied().filter(|failure| failure.error().is_some());
    let mut by_error: Vec<Vec<&Attempt>> =
        group(telling, |failure| error_key(failure)).into_values().collect();
    by_error.sort_by_cached_key(|same| Reverse((sessions(same), last_time(same))));
    // Lines that differ in a word or two are one error, with a slot for those words.
    let mut merged: Vec<(Vec<&str>, Vec<&Attempt>)> = Vec::new();
    for same in by_error.into_iter().take(MOST_FAILURES_READ) {
        let lines = same.iter().rev().take(MOST_FAILURES_READ).filter_map(|failure| failure.error());
        let mut lines = lines.map(|error| error.text.split(' ').collect::<Vec<&str>>());
        let mut words = lines.next().unwrap_or_default();
        if same[0].cause() == Cause::Code {
            for other in lines.filter(|other| is_alike(&words, other)).collect::<Vec<_>>() {
                add_slots(&mut words, &other);
            }
        }
        match merged
            .iter_mut()
            .find(|(known, failures)| failures[0].task() == same[0].task() && is_alike(known, &words))
        {
            Some((known, failures)) => {
                add_slots(known, &words);
                failures.extend(same);
            }
            None => merged.push((words, same)),
        }
    }
    merged.sort_by_cached_key(|(_, same)| {
        let cured_in = sessions(same.iter().filter(|failure| cured.contains(&failure.index)));
        Reverse((same[0].task() == task, cured_in, sessions(same)))
    });
    let mut errors = Vec::new();
    for (words, same) in merged.into_iter().take(MOST_ERRORS) {
        let example = same[0];
        let others = example.errors.iter().filter(|error| error.signature != example.signature());
        let among =
            |these: &HashSet<usize>| same.iter().filter(|failure| these.contains(&failure.index)).count();
        errors.push(KnownError {
            command: guard::clean(&example.spelling.command.head()),
            line: guard::clean(&words.join(" ")),
            other_lines: others.map(|error| error.text.clone()).collect(),
            sessions: sessions(&same),
            is_answered: backtest::is_worth_offering(among(cured), among(recovered)),
        });
    }
    errors
}

/// What ends in a colon is a position in a file, which no match depends on.
fn differs(known: &str, word: &str) -> bool {
    known != word && !known.ends_with(':')
}

fn is_alike(known: &[&str], words: &[&str]) -> bool {
    let differing = known.iter().zip(words).filter(|(known, word)| differs(known, word)).count();
    known.len() == words.len() && differing * 4 <= words.len()
}

fn add_slots(known: &mut [&str], words: &[&str]) {
    for (known, word) in known.iter_mut().zip(words) {
        if differs(known, word) {
            *known = ANY_WORD;
        }
    }
}

/// What agents said straight after these failures. First comes the one whose words most sessions used.
pub(super) fn explanations(failures: &[&Attempt], history: &History) -> Vec<Quote> {
    let mut failures = failures.to_vec();
    failures.sort_by_key(|failure| Reverse(failure.moment.at));
    let mut remarks = Vec::new();
    let mut users = HashMap::<String, HashSet<usize>>::new();
    for failure in failures.into_iter().take(MOST_FAILURES_READ) {
        let last_of_call = history.after(failure).take_while(|later| later.key == failure.key).last();
        let Some(remark) = history.remarks_between(failure, last_of_call.unwrap_or(failure)).next() else {
            continue;
        };
        let terms: HashSet<String> = sentences::terms(&remark.text).into_iter().collect();
        for term in &terms {
            users.entry(term.clone()).or_default().insert(remark.moment.session);
        }
        remarks.push((remark, terms));
    }
    let typicality = |terms: &HashSet<String>| {
        let shared: usize = terms.iter().map(|term| users[term].len() - 1).sum();
        shared * 100 / (terms.len() + 6)
    };
    remarks.sort_by_cached_key(|(_, terms)| Reverse(typicality(terms)));
    let mut quoted = HashSet::new();
    let mut quotes = Vec::new();
    for (remark, _) in remarks {
        if quotes.len() < MOST_EXPLANATIONS && quoted.insert(remark.moment.session) {
            quotes.push(Quote { text: remark.text.clone(), occurrence: history.occurrence(remark.moment) });
        }
    }
    quotes
}
