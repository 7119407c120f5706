//! Follows each failure to the next time that its command worked, and lists all that differed.

use std::collections::BTreeSet;

use super::company::file_kinds;
use super::count::Happening;
use super::cues::CUES;
use super::difference::{self, Difference, is_named_by_error, step_name};
use super::habits::{cuts_corners, is_experiment};
use super::history::{Attempt, History, Moment};
use super::spelling::Spelling;
use crate::evidence::{Cause, Sandbox};
use crate::shell::tools::List;
use crate::shell::{Purpose, Role};
use crate::text::{self, among};

/// How many attempts after a failure may still belong to it.
pub(super) const REACH: usize = 25;
/// How many attempts in other sessions are tried, if its own gave up.
const REACH_ELSEWHERE: usize = 40;
/// With more steps or edited files than this in between, none of them stands out.
const MOST_STEPS: usize = 4;
const MOST_FILES: usize = 3;

pub(super) struct Recovery<'h> {
    pub failure: &'h Attempt,
    /// The first attempt that got past the error.
    pub passed: &'h Attempt,
    /// The first that then worked, which is often that same attempt.
    pub success: &'h Attempt,
    /// Those that can have cured this kind of error.
    pub differences: Vec<Difference>,
    /// The attempts behind the differences that are steps.
    pub steps: Vec<&'h Attempt>,
    /// No edit came in between that could be the real fix.
    pub is_isolated: bool,
}

pub(super) fn all(history: &History) -> Vec<Recovery<'_>> {
    let by_task = history.by_task();
    let mut recoveries = Vec::new();
    for failure in history.attempts.iter().filter(|attempt| is_worth_following(attempt)) {
        let found = in_own_session(history, failure).or_else(|| elsewhere(failure, &by_task[failure.task()]));
        let Some(recovery) = found else { continue };
        if is_projects_matter(failure) || matches!(recovery.differences[..], [Difference::Program(_)]) {
            recoveries.push(recovery);
        }
    }
    recoveries
}

/// A program that is missing is missing whatever it was to run.
pub(super) fn is_worth_following(attempt: &Attempt) -> bool {
    let is_local = attempt.spelling.run.through.is_empty();
    attempt.failed() && (is_projects_matter(attempt) || is_local && attempt.missing_program().is_some())
}

/// Stock git fails in the same ways everywhere, except where it runs the project's hooks.
fn is_projects_matter(attempt: &Attempt) -> bool {
    let spelling = &attempt.spelling;
    let is_own_work = match spelling.command.role {
        Role::Work => true,
        Role::StockGit => CUES.hook_runners.contains(&spelling.task),
        // Which cluster or account to ask is the project's to know.
        Role::Look => attempt.cause() == Cause::Setup && !CUES.api_clients.contains(spelling.command.task()),
        _ => false,
    };
    is_own_work
        && spelling.run.is_in_checkout()
        && !is_experiment(spelling)
        && !attempt
            .errors
            .iter()
            .any(|error| CUES.stock_errors.iter().any(|known| error.text.contains(known)))
}

fn in_own_session<'h>(history: &'h History, failure: &'h Attempt) -> Option<Recovery<'h>> {
    let mut steps: Vec<&Attempt> = Vec::new();
    for later in history.after(failure).take(REACH) {
        if let Some(program) = difference::stand_in_program(failure, later).filter(|_| later.went_through()) {
            let differences = vec![Difference::Program(program.to_owned())];
            let steps = Vec::new();
            return Some(Recovery {
                failure,
                passed: later,
                success: later,
                differences,
                steps,
                is_isolated: true,
            });
        }
        let is_isolated = later.edits_before == failure.edits_before;
        let stands_in =
            is_isolated && steps.is_empty() && later.went_through() && is_stand_in(failure, later);
        if !stands_in && !is_retry(failure, later) {
            if can_repair(failure, later) {
                steps.push(later);
            }
            continue;
        }
        // The command started this time, and found a fault in the code or met the next obstacle.
        let got_further = failure.cause().is_environmental()
            && (matches!(later.cause(), Cause::Code | Cause::Style | Cause::Other)
                || is_relocated(failure, later) && later.error().is_some())
            && later.signature() != failure.signature();
        if later.went_through() {
            return Some(Recovery::new(history, failure, later, later, steps));
        } else if got_further {
            let changes = difference::in_command(failure, later);
            let confirms = |attempt: &&Attempt| {
                attempt.went_through()
                    && attempt.task() == later.task()
                    && changes.iter().all(|change| change.is_in(attempt))
            };
            let success = history.after(later).take(REACH).find(confirms)?;
            return Some(Recovery::new(history, failure, later, success, steps));
        }
    }
    None
}

/// Most sessions that meet a failure give up on it. Another may have known the way. Between sessions
/// the code changes too, so this holds only for errors that no edit could cure.
fn elsewhere<'h>(failure: &'h Attempt, same_task: &[&'h Attempt]) -> Option<Recovery<'h>> {
    if !failure.cause().is_environmental() {
        return None;
    }
    let start = same_task.partition_point(|attempt| attempt.moment.at <= failure.moment.at);
    let is_success = |attempt: &&&Attempt| {
        attempt.succeeded() && attempt.moment.session != failure.moment.session && is_retry(failure, attempt)
    };
    let success = *same_task[start..].iter().take(REACH_ELSEWHERE).find(is_success)?;
    let mut differences = difference::in_command(failure, success);
    differences.retain(|change| can_cure(change, failure, false));
    Some(Recovery { failure, passed: success, success, differences, steps: Vec::new(), is_isolated: false })
}

impl<'h> Recovery<'h> {
    fn new(
        history: &History,
        failure: &'h Attempt,
        passed: &'h Attempt,
        success: &'h Attempt,
        mut steps: Vec<&'h Attempt>,
    ) -> Recovery<'h> {
        let is_isolated = passed.edits_before == failure.edits_before;
        let mut differences = Vec::new();
        if matches!(failure.spelling.command.role, Role::Work | Role::Look) {
            differences = difference::in_command(failure, passed);
        }
        let skips_hooks = passed.spelling.flags.iter().any(|flag| flag == "--no-verify");
        let cannot_be_taught = passed.spelling.command.role == Role::Work
            && (success.spelling.run.has_inline_input || cuts_corners(&success.spelling));
        if skips_hooks
            || cannot_be_taught
            || fetches_missing_program(failure, passed)
            || differences.iter().any(Difference::dodges)
        {
            return Recovery {
                failure,
                passed,
                success,
                differences: Vec::new(),
                steps: Vec::new(),
                is_isolated,
            };
        }
        let is_same_command = differences.is_empty();
        differences.retain(|change| can_cure(change, failure, is_isolated));

        // Beside an edit, only a step that edits call for, or that the error asks for, counts.
        steps.retain(|step| {
            let follows_edits =
                matches!(step.spelling.command.purpose, Purpose::Fix | Purpose::Generate | Purpose::Migrate);
            is_isolated || follows_edits || is_named_by_error(failure, step.task())
        });
        let mut names = BTreeSet::new();
        steps.retain(|step| names.insert(step_name(step)));
        if steps.len() > MOST_STEPS || matches!(failure.cause(), Cause::Network | Cause::Hang) {
            steps.clear();
        }
        differences.extend(steps.iter().map(|step| Difference::Step(step_name(step))));

        // Code that does not compile or a test that fails is mended by editing, which is no news.
        let is_news = matches!(failure.cause(), Cause::Blocked | Cause::Setup | Cause::Style | Cause::Other);
        // Only a hook hides what it checks, so only there is it news which kind of file it objected to.
        let is_hook = CUES.hook_runners.contains(failure.task());
        let is_rerun =
            is_hook || failure.spelling.run.text == passed.spelling.run.text && !failure.spelling.is_tool();
        // Other work in between may have been the fix, though it is none that could be taught.
        let is_other_work = |attempt: &Attempt| {
            let spelling = &attempt.spelling;
            spelling.command.role == Role::Work && !spelling.is_check() && attempt.task() != failure.task()
        };
        let is_unaided = !history.attempts[failure.index..passed.index].iter().any(is_other_work);
        if is_rerun && is_news && is_isolated && is_unaided && differences.is_empty() {
            differences.push(Difference::Retry);
        } else if is_same_command && is_news {
            let files = edited_kinds(history, failure, passed).into_iter();
            // That a failing test was mended in its own file is no news either.
            let is_test = |file: &str| text::words(file).any(|word| List::NamesTest.has(word));
            let files = files.filter(|file| is_hook || !file.contains('*') && !is_test(file));
            differences.extend(files.map(Difference::Edit));
        }
        Recovery { failure, passed, success, differences, steps, is_isolated }
    }

    pub fn is_in_own_session(&self) -> bool {
        self.failure.moment.thread == self.success.moment.thread
    }

    /// The tool calls between the failure and getting past it.
    pub fn calls_spent(&self) -> usize {
        if self.is_in_own_session() { self.passed.call.saturating_sub(self.failure.call).max(1) } else { 1 }
    }
}

impl Happening for Recovery<'_> {
    fn moment(&self) -> Moment {
        self.failure.moment
    }
}

pub(super) fn edited_kinds(history: &History, from: &Attempt, to: &Attempt) -> BTreeSet<String> {
    let edits = &history.edits[from.edits_before..to.edits_before];
    let paths: BTreeSet<&str> = edits.iter().map(|edit| &*edit.path).collect();
    if paths.len() > MOST_FILES {
        return BTreeSet::new();
    }
    paths.into_iter().flat_map(file_kinds).collect()
}

/// Whether `attempt` tries all that `failure` tried. A narrower run that passes proves nothing.
pub(super) fn is_retry(failure: &Attempt, attempt: &Attempt) -> bool {
    let old = &failure.spelling;
    let new = &attempt.spelling;
    if old.task != new.task
        || old.command.purpose != new.command.purpose
        || old.command.role != new.command.role
    {
        return false;
    }
    let did_not_start = matches!(failure.cause(), Cause::Usage | Cause::NotFound);
    let is_lifted = attempt.sandbox == Sandbox::Lifted && failure.sandbox != Sandbox::Lifted;
    let was_misplaced = failure.cause().is_environmental() && old.run.folder != new.run.folder;
    let covers = |target: &String| {
        let tree = target.strip_suffix("...").map(|root| root.trim_end_matches('/'));
        old.targets.contains(target)
            || tree.is_some_and(|root| old.targets.iter().all(|old| old.starts_with(root)))
    };
    did_not_start
        || is_relocated(failure, attempt)
        || is_lifted
        || was_misplaced
        || old.command.role == Role::StockGit
        || new.targets.iter().all(covers) && !checks_less(old, new)
}

/// Whether a check was run again without a flag that made it stricter, or with that flag toned down.
fn checks_less(old: &Spelling, new: &Spelling) -> bool {
    let is_dropped = |flag: &&String| flag.starts_with("--") && !new.flags.contains(flag);
    old.is_check() && old.flags.iter().filter(is_dropped).any(|flag| !CUES.plain_flags.contains(flag))
}

/// Whether the project's own runner lacked a program, and the agent then had one of that name downloaded.
fn fetches_missing_program(failure: &Attempt, passed: &Attempt) -> bool {
    let asked_project = failure.spelling.command.is_project_task() || !failure.spelling.launcher().is_empty();
    failure.cause() == Cause::NotFound && asked_project && CUES.fetchers.contains(&passed.spelling.launcher())
}

fn is_relocated(failure: &Attempt, attempt: &Attempt) -> bool {
    let is_new = |variable: &&String| !failure.spelling.variables.contains(variable);
    attempt.spelling.variables.iter().filter(is_new).any(|variable| relocates(variable, failure))
}

/// Whether `variable` points somewhere else, after the system refused a path.
fn relocates(variable: &str, failure: &Attempt) -> bool {
    let is_path = variable.contains(['/', '\\', '<']) || variable.contains("=.");
    is_path
        && failure.cause() == Cause::Blocked
        && failure.error().is_some_and(|error| error.text.contains(['/', '\\']))
}

/// Whether `attempt` stands in for a command or tool that does not exist or does not work here.
fn is_stand_in(failure: &Attempt, attempt: &Attempt) -> bool {
    let old = &failure.spelling.command;
    let new = &attempt.spelling.command;
    if failure.task() == attempt.task() || attempt.spelling.is_tool() {
        return false;
    }
    if failure.spelling.is_tool() {
        // `gh issue list` does what `mcp__github__list_issues` would have done.
        let tool = old.task().to_lowercase();
        return attempt.task().split(' ').skip(1).any(|verb| tool.contains(verb));
    }
    // `gh api repos/…/milestones` does what `gh milestone list` would have done, if that existed.
    let is_taken_up = |verb: &str| is_named_by_error(failure, verb) && attempt.task().contains(verb);
    let is_same_program = old.program() == new.program();
    if failure.cause() == Cause::Usage
        && is_same_program
        && failure
            .task()
            .split(' ')
            .nth(1)
            .is_some_and(|verb| is_taken_up(verb) && !new.task().contains(verb))
    {
        return true;
    }
    let same_words = old.words.len() > 1 && new.words.ends_with(&old.words[1..]);
    let same_purpose = old.purpose == new.purpose && old.purpose != Purpose::Other;
    // `make test` stands in for a bare `pytest`; `make test-unit` may only run less.
    let is_projects_way = new.is_project_task()
        && !old.is_project_task()
        && !new.task().contains([':', '-', '_'])
        && attempt.spelling.targets.is_empty();
    new.role == Role::Work
        && match failure.cause() {
            Cause::Usage | Cause::NotFound => same_words || same_purpose,
            Cause::Setup | Cause::Other => same_purpose && (same_words || is_projects_way),
            _ => false,
        }
}

/// Whether a change to the command line, and not an edit or luck, can have cured this failure.
fn can_cure(change: &Difference, failure: &Attempt, is_isolated: bool) -> bool {
    let cause = failure.cause();
    let did_not_start = matches!(cause, Cause::Usage | Cause::NotFound | Cause::Blocked);
    match change {
        _ if change.dodges() => false,
        Difference::Unsandboxed => {
            matches!(cause, Cause::Blocked | Cause::Network | Cause::Hang)
                || is_isolated && cause > Cause::Code
        }
        // A name that only a container knows is found once the command runs in there.
        Difference::Launcher(_) if cause == Cause::Network => is_isolated,
        _ if cause == Cause::Network => false,
        Difference::Flag(_) if matches!(cause, Cause::Style | Cause::Blocked) => false,
        Difference::Variable(variable) if cause == Cause::Blocked => relocates(variable, failure),
        Difference::Variable(_) if cause == Cause::Usage => false,
        Difference::Folder(_) if !did_not_start => {
            is_isolated && matches!(cause, Cause::Setup | Cause::Other)
        }
        // Where the error does not blame the code, other sessions can tell whether the edit mattered.
        Difference::Flag(_) | Difference::Variable(_) if cause == Cause::Other => true,
        _ => is_isolated || cause.is_environmental(),
    }
}

fn can_repair(failure: &Attempt, step: &Attempt) -> bool {
    let command = &step.spelling.command;
    let failed_purpose = failure.spelling.command.purpose;
    let may_lack_something = failure.cause().is_environmental() || failure.cause() == Cause::Other;
    let fits = match (command.role, command.purpose) {
        (Role::Work, Purpose::Fix) => {
            failed_purpose == Purpose::Lint && failure.cause() != Cause::Code
                || failure.cause() == Cause::Style
        }
        (Role::Work, Purpose::Build) => {
            // Types that another package exports are missing until that is built.
            (may_lack_something || failed_purpose == Purpose::Types)
                && (step.spelling.targets != failure.spelling.targets || step.task() != failure.task())
        }
        (Role::Work, purpose) => !purpose.is_check() && step.task() != failure.task(),
        (Role::Chore, _) => !among(command.program(), "mv touch cp") || failure.cause().is_environmental(),
        _ => false,
    };
    let is_local =
        !CUES.api_clients.contains(command.task()) && step.spelling.server() == failure.spelling.server();
    fits && is_local
        && !failure.spelling.is_tool()
        && step.went_through()
        && !step.spelling.is_tool()
        && !step.spelling.approves_output()
        && step.spelling.run.is_repeatable()
}
