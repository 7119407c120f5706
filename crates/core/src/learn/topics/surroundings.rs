//! What only the other commands of a history can tell about an attempt.

use std::collections::{HashMap, HashSet};

use super::history::{Attempt, ErrorLine};
use crate::evidence::Cause;
use crate::shell::Role;

/// So many programs do not all miss the same thing.
const PROGRAMS_OF_A_STRAY_LINE: usize = 4;
/// How many attempts after a launch its server may be asked.
const PROBE_REACH: usize = 3;

/// A broken start-up file makes the shell print "x: not found" before every command. That is the reason
/// for no failure, and would hide the real one.
pub(super) fn drop_stray_errors(attempts: &mut [Attempt]) {
    let mut programs = HashMap::<&str, HashSet<&str>>::new();
    for attempt in attempts.iter() {
        for error in attempt.errors.iter().filter(|error| misses_something_else(error, attempt)) {
            programs.entry(&error.signature).or_default().insert(attempt.spelling.command.program());
        }
    }
    programs.retain(|_, programs| programs.len() >= PROGRAMS_OF_A_STRAY_LINE);
    let strays: HashSet<String> = programs.into_keys().map(str::to_owned).collect();
    for attempt in attempts {
        let mut errors = std::mem::take(&mut attempt.errors);
        errors.retain(|error| !strays.contains(&error.signature) || !misses_something_else(error, attempt));
        attempt.errors = errors;
    }
}

/// Whether `error` says that something was not found which the command does not name.
fn misses_something_else(error: &ErrorLine, attempt: &Attempt) -> bool {
    let is_named = |word: &str| crate::text::words(&attempt.spelling.run.text).any(|own| own == word);
    error.cause == Cause::NotFound && !error.signature.split(' ').any(is_named)
}

/// A server never exits, so its own call shows no success. The sign of one is a local address that answers next.
pub(super) fn mark_launches(attempts: &mut [Attempt]) {
    for index in 0..attempts.len() {
        let (earlier, later) = attempts.split_at_mut(index + 1);
        let attempt = &mut earlier[index];
        let spelling = &attempt.spelling;
        let may_be_launch = spelling.command.role == Role::Work
            && !spelling.is_check()
            && !spelling.is_probe
            && spelling.run.piped_to.is_empty()
            && !attempt.failed()
            && attempt.errors.is_empty();
        let is_answer = |next: &Attempt| {
            next.spelling.is_probe && next.went_through() && next.moment.exchange == attempt.moment.exchange
        };
        if may_be_launch && later.iter().take(PROBE_REACH).any(is_answer) {
            attempt.is_followed_by_probe = true;
        }
    }
}
