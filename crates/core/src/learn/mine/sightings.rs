//! Follows each failure through its session to see what, if anything, made the command work.

use super::fix::{Fix, is_rerun, is_retry, is_substitute, is_wider_retry};
use super::history::{Seen, Step};
use crate::evidence::Cause;
use crate::shell::{Purpose, Role};
use crate::text::{self, among};

/// How many steps after a failure may still belong to it.
pub(super) const REACH: usize = 25;
const MAX_REPAIRS: usize = 3;

/// One failure, and what was done about it.
pub(super) struct Sighting<'h> {
    pub failure: Seen<'h>,
    pub fix: Fix,
    pub repairs: Vec<Seen<'h>>,
    /// The attempt that got past the error.
    pub attempt: Seen<'h>,
    /// The run that then succeeded with the fix, which may be that same attempt.
    pub success: Option<Seen<'h>>,
    /// No edit came in between that could be the real fix.
    pub is_isolated: bool,
}

pub(super) fn in_thread(thread: &[Step]) -> impl Iterator<Item = Sighting<'_>> {
    thread.iter().enumerate().filter_map(|(index, step)| {
        let failure = step
            .seen()
            .filter(|it| it.failed() && (it.command.role == Role::Work || it.task() == "git commit"))?;
        follow(failure, &thread[index + 1..]).filter(|sighting| !sighting.fix.dodges())
    })
}

fn follow<'h>(failure: Seen<'h>, later: &'h [Step]) -> Option<Sighting<'h>> {
    let (mut repairs, mut is_isolated, mut has_failed_again) = (Vec::new(), true, false);
    for (index, step) in later.iter().enumerate().take(REACH) {
        is_isolated &= !step.changes_code();
        let Some(attempt) = step.seen() else { continue };
        let stands_in = is_isolated
            && repairs.is_empty()
            && attempt.command.role == Role::Work
            && is_substitute(failure, attempt);
        let is_wider = !repairs.is_empty() && is_wider_retry(failure, attempt);
        let is_same_kind = attempt.command.purpose == failure.command.purpose;
        if !((is_wider || is_retry(failure, attempt)) && is_same_kind || stands_in && attempt.went_through())
        {
            let repair = Some(attempt).filter(|it| can_repair(failure, *it));
            if has_failed_again && repair.is_some() {
                return None;
            }
            repairs.extend(repair);
            continue;
        }
        if attempt.failed() && attempt.signature() == failure.signature() {
            // A service that was just started may not be ready. Any other attempt is followed in its own right.
            has_failed_again = failure.cause() == Cause::Setup && !repairs.is_empty() && !has_failed_again;
            if has_failed_again {
                continue;
            }
            return None;
        }
        if !attempt.failed() && !attempt.went_through() || attempt.cause() == Cause::Usage {
            continue;
        }
        let got_further = failure.cause() == Cause::Setup
            && is_isolated
            && !repairs.is_empty()
            && matches!(attempt.cause(), Cause::Code | Cause::Other);
        let fix = match Fix::between(failure, attempt).filter(|_| failure.command.role == Role::Work) {
            Some(fix) if !has_failed_again && explains(&fix, failure, is_isolated && repairs.is_empty()) => {
                repairs.clear();
                fix
            }
            None if failure.command.role == Role::Work && !is_wider && !is_rerun(failure, attempt) => {
                return None;
            }
            None if attempt.went_through() || got_further => repair(failure, &mut repairs, is_isolated)?,
            // After a formatter, the findings that remain are fixed by hand.
            None if !repairs.is_empty() => continue,
            _ => return None,
        };
        let is_confirmation =
            |it: &Seen| it.went_through() && it.task() == attempt.task() && (got_further || fix.is_in(*it));
        let success = if attempt.went_through() {
            Some(attempt)
        } else {
            later[index..].iter().filter_map(Step::seen).find(is_confirmation)
        };
        return Some(Sighting { failure, fix, repairs, attempt, success, is_isolated });
    }
    None
}

/// Whether the change, and not something else or luck, can have cured this failure.
fn explains(fix: &Fix, failure: Seen, is_only_change: bool) -> bool {
    match (fix, failure.cause()) {
        (Fix::Unsandboxed, cause) => {
            matches!(cause, Cause::Blocked | Cause::Network | Cause::Hang)
                || is_only_change && cause > Cause::Code
        }
        (_, Cause::Network) => false,
        (_, Cause::Usage | Cause::NotFound | Cause::Blocked) => true,
        (Fix::Folder(_), cause) => is_only_change && matches!(cause, Cause::Setup | Cause::Other),
        (Fix::Flags { added, .. }, cause) => is_only_change && !added.is_empty() && cause != Cause::Style,
        _ => is_only_change,
    }
}

fn can_repair(failure: Seen, step: Seen) -> bool {
    let command = &step.command;
    let may_lack_something = failure.cause().is_environmental() || failure.cause() == Cause::Other;
    let fits = match (command.role, command.purpose) {
        (Role::Work, Purpose::Fix) => {
            failure.command.purpose == Purpose::Lint || failure.cause() == Cause::Style
        }
        (Role::Work, Purpose::Build) => {
            failure.command.purpose != Purpose::Build && may_lack_something
                || step.task() == "cmake" && failure.task() != "cmake"
        }
        (Role::Work, purpose) => !purpose.is_check() && step.task() != failure.task(),
        (Role::Chore, _) => {
            !among(command.program(), "mv touch mkdir cp")
                || failure.cause().is_environmental()
                || command.program() == "mkdir" && may_lack_something
        }
        _ => false,
    };
    fits && !step.failed()
}

fn repair(failure: Seen, repairs: &mut Vec<Seen>, is_isolated: bool) -> Option<Fix> {
    // Beside an edit, only a step that is needed because of edits, or that the error asks for, counts.
    let follows_edits =
        |step: &Seen| matches!(step.command.purpose, Purpose::Fix | Purpose::Generate | Purpose::Migrate);
    if repairs.iter().any(|step| !step.command.prepares_shell() && is_named_by_error(failure, step.task())) {
        repairs.retain(|step| {
            is_named_by_error(failure, step.task())
                || is_isolated && step.command.role == Role::Work && step.command.purpose != Purpose::Other
        });
    } else if !is_isolated {
        repairs.retain(follows_edits);
    }
    repairs.dedup_by_key(|step| step.command.normal_form());
    let is_sound = (1..=MAX_REPAIRS).contains(&repairs.len())
        && !matches!(failure.cause(), Cause::Network | Cause::Hang);
    is_sound.then(|| Fix::Repair(repairs.iter().map(|step| repair_key(*step)).collect()))
}

/// What makes two repairs the same: for a chore or an install, also what it is applied to.
pub(super) fn repair_key(step: Seen) -> String {
    let command = &step.command;
    if command.role != Role::Chore && command.purpose != Purpose::Dependencies {
        let mode = command
            .arguments()
            .into_iter()
            .next()
            .filter(|it| it.starts_with("--") && !step.task().contains(' '));
        return mode.map_or_else(|| step.task().to_owned(), |mode| format!("{} {mode}", step.task()));
    }
    let operands = command
        .arguments()
        .into_iter()
        .filter(|it| !it.starts_with('-'))
        .map(|it| super::template::without_ids(it.trim_end_matches('/')));
    std::iter::once(step.task().to_owned()).chain(operands).collect::<Vec<_>>().join(" ")
}

/// Whether the failure's own message has every word of `fix`.
pub(super) fn is_named_by_error(failure: Seen, fix: &str) -> bool {
    let said: Vec<&str> = failure.error.iter().flat_map(|error| text::words(&error.line)).collect();
    text::words(fix).all(|word| said.contains(&word))
}

impl Sighting<'_> {
    /// The tool calls between the failure and getting past it.
    pub fn calls_spent(&self) -> u32 {
        self.attempt.step.call.saturating_sub(self.failure.step.call).max(1)
    }
}
