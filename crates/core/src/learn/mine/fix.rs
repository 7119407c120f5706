//! What differs between a command that failed and a later attempt.

use super::history::Seen;
use crate::evidence::{Cause, Sandbox};
use crate::shell::{Command, Purpose, is_test_filter};
use crate::text::among;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Fix {
    /// The same command, with the user's leave to run outside the sandbox.
    Unsandboxed,
    /// Another wrapper, runner or path in front of the task.
    Launcher {
        from: Vec<String>,
        to: Vec<String>,
    },
    Folder(String),
    /// The names of the variables that were set.
    Environment(Vec<String>),
    Flags {
        added: Vec<String>,
        removed: Vec<String>,
    },
    /// Another task in its place.
    Substitute(String),
    /// These tasks, and then the same command again.
    Repair(Vec<String>),
}

/// Whether `attempt` tries to do what `failure` tried. A narrower run that passes proves nothing.
pub(super) fn is_retry(failure: Seen, attempt: Seen) -> bool {
    let did_not_start = matches!(failure.cause(), Cause::Usage | Cause::NotFound);
    let is_lifted = attempt.sandbox == Sandbox::Lifted && failure.sandbox != Sandbox::Lifted;
    let was_misplaced = failure.cause().is_environmental() && failure.folder != attempt.folder;
    let is_cured = did_not_start || is_lifted || was_misplaced || !relocations(failure, attempt).is_empty();
    failure.task() == attempt.task() && (is_cured || targets(&failure.command) == targets(&attempt.command))
}

/// Whether `attempt` runs all that `failure` ran, and more.
pub(super) fn is_wider_retry(failure: Seen, attempt: Seen) -> bool {
    let (old, new) = (targets(&failure.command), targets(&attempt.command));
    let covers = |tree: &String| {
        tree.strip_suffix("...")
            .is_some_and(|root| old.iter().all(|it| it.starts_with(root.trim_end_matches('/'))))
    };
    failure.task() == attempt.task()
        && (failure.cause() == Cause::Setup && new.is_empty() || matches!(&new[..], [tree] if covers(tree)))
}

/// The variables with which `attempt` points somewhere else after `failure` was refused a path.
fn relocations(failure: Seen, attempt: Seen) -> Vec<String> {
    let was_refused_path = failure.cause() == Cause::Blocked
        && failure.error.as_ref().is_some_and(|error| error.line.contains('/'));
    let is_path = |it: &&String| {
        it.split_once('=').is_some_and(|(_, value)| value.contains('/') || value.starts_with('.'))
    };
    let added = attempt.command.env.iter().filter(|it| was_refused_path && !failure.command.env.contains(it));
    added.filter(is_path).map(|it| variable_name(it).to_owned()).collect()
}

/// Whether `attempt` is the command that failed, run the same way.
pub(super) fn is_rerun(failure: Seen, attempt: Seen) -> bool {
    let variables = |it: Seen<'_>| {
        it.command.env.iter().filter(|it| !is_cosmetic(variable_name(it))).cloned().collect::<Vec<_>>()
    };
    is_retry(failure, attempt)
        && Fix::between(failure, attempt).is_none()
        && variables(attempt).iter().all(|it| variables(failure).contains(it))
}

/// Whether `attempt` stands in for a command that does not exist or does not work here.
pub(super) fn is_substitute(failure: Seen, attempt: Seen) -> bool {
    let (old, new) = (&failure.command, &attempt.command);
    let same_words = old.words.len() > 1 && new.words.ends_with(&old.words[1..]);
    let same_purpose = old.purpose == new.purpose && old.purpose != Purpose::Other;
    // `make test` for a bare `pytest`; `make test-unit` may only run less.
    let is_projects_way = new.is_project_task()
        && !old.is_project_task()
        && !new.task().contains([':', '-', '_'])
        && targets(new).is_empty();
    old.task() != new.task()
        && match failure.cause() {
            Cause::Usage | Cause::NotFound => same_words || same_purpose,
            Cause::Setup | Cause::Other => same_purpose && (same_words || is_projects_way),
            _ => false,
        }
}

impl Fix {
    /// The change that matters, if one can be told.
    pub fn between(failure: Seen, attempt: Seen) -> Option<Fix> {
        let (old, new) = (&*failure.command, &*attempt.command);
        let missing_from = |these: Vec<String>, those: Vec<String>| {
            these.into_iter().filter(|it| !those.contains(it)).collect::<Vec<_>>()
        };
        let mut variables: Vec<String> = missing_from(new.env.clone(), old.env.clone())
            .iter()
            .map(|it| variable_name(it).to_owned())
            .collect();
        let relocations = relocations(failure, attempt);
        variables.retain(|name| !is_cosmetic(name) && (relocations.is_empty() || relocations.contains(name)));
        let (added, removed) = (missing_from(flags(new), flags(old)), missing_from(flags(old), flags(new)));
        Some(if attempt.sandbox == Sandbox::Lifted && failure.sandbox != Sandbox::Lifted {
            Fix::Unsandboxed
        } else if old.task() != new.task() {
            Fix::Substitute(new.task().to_owned())
        } else if old.launcher() != new.launcher()
            && old.launcher().concat().replace("./", "") != new.launcher().concat().replace("./", "")
        {
            // Without the program that both end in, the change is the same for every task.
            let shared = old
                .launcher()
                .iter()
                .rev()
                .zip(new.launcher().iter().rev())
                .take_while(|(a, b)| a == b)
                .count();
            let own = |command: &Command| command.launcher()[..command.launcher().len() - shared].to_vec();
            Fix::Launcher { from: own(old), to: own(new) }
        } else if failure.folder != attempt.folder
            && (variables.is_empty() || failure.cause() == Cause::NotFound)
        {
            Fix::Folder(attempt.folder.to_string())
        } else if !variables.is_empty() {
            // With new flags beside them, there is no telling that the variables did it.
            (added.is_empty() || !relocations.is_empty() || failure.cause() == Cause::Setup)
                .then_some(Fix::Environment(variables))?
        } else if !added.is_empty() || !removed.is_empty() {
            Fix::Flags { added, removed }
        } else if failure.cause() == Cause::Usage && targets(old).is_empty() && !targets(new).is_empty() {
            Fix::Flags { added: targets(new), removed }
        } else {
            return None;
        })
    }

    /// Whether `run` has this change in it. A repair is in no single command.
    pub fn is_in(&self, run: Seen) -> bool {
        let launcher = run.command.launcher();
        match self {
            Fix::Unsandboxed => run.sandbox == Sandbox::Lifted,
            Fix::Launcher { from, to } => {
                launcher.starts_with(to) && (from.len() <= to.len() || !launcher.starts_with(from))
            }
            Fix::Folder(folder) => *run.folder == **folder,
            Fix::Environment(names) => {
                names.iter().all(|name| run.command.env.iter().any(|it| variable_name(it) == name))
            }
            Fix::Flags { added, removed } => {
                let flags = [flags(&run.command), targets(&run.command)].concat();
                added.iter().all(|flag| flags.contains(flag))
                    && !removed.iter().any(|flag| flags.contains(flag))
            }
            Fix::Substitute(task) => run.task() == task,
            Fix::Repair(_) => false,
        }
    }

    /// Whether it gets a command to pass by switching a safeguard or the check itself off.
    pub fn dodges(&self) -> bool {
        const DODGES: &str = "--no-verify --insecure -k --force --passWithNoTests --exit-zero --deselect --ignore -x --tag \
            -short --no-cov --cov-fail-under --no-check --max-warnings -lock -update --update-snapshots --updateSnapshot \
            --snapshot-update --break-system-packages HUSKY LEFTHOOK NODE_TLS_REJECT_UNAUTHORIZED GIT_SSL_NO_VERIFY sudo";
        let is_dodge = |word: &String| {
            let name = word.split(['=', ' ']).next().unwrap_or_default();
            among(name, DODGES)
                || among(word, "-f -u")
                || ["skip", "exclude", "seed", "-level", "threshold", "retries"]
                    .iter()
                    .any(|part| name.to_lowercase().contains(part))
        };
        match self {
            Fix::Flags { added: words, .. } | Fix::Environment(words) | Fix::Launcher { to: words, .. } => {
                words.iter().any(is_dodge)
            }
            _ => false,
        }
    }
}

pub(super) fn variable_name(assignment: &str) -> &str {
    assignment.split('=').next().unwrap_or_default()
}

/// Variables that only change what is printed.
fn is_cosmetic(name: &str) -> bool {
    among(
        name,
        "NO_COLOR FORCE_COLOR TERM DEBUG RUST_BACKTRACE RUST_LOG PAGER GIT_PAGER VERBOSE PYTHONUNBUFFERED",
    )
}

/// A command's flags, each with the value that follows it.
pub(super) fn flags(command: &Command) -> Vec<String> {
    split_arguments(command).0
}

/// What a command is pointed at: its operands and test filters.
fn targets(command: &Command) -> Vec<String> {
    split_arguments(command).1
}

fn split_arguments(command: &Command) -> (Vec<String>, Vec<String>) {
    const TAKE_A_FILE: &str = "-f --file -c --config -s --settings --env-file --manifest-path --project";
    let (mut flags, mut targets) =
        (Vec::<String>::new(), Vec::from_iter(command.packages().map(str::to_owned)));
    let mut open_flag = None;
    for argument in command.significant_arguments() {
        let is_filter = |flag: &str| command.purpose == Purpose::Test && is_test_filter(variable_name(flag));
        match open_flag.take() {
            _ if argument == "--" => {}
            _ if is_filter(&argument) || among(&argument, "--lib --bins --doc") => targets.push(argument),
            None if argument == "clean" => flags.push(argument),
            _ if argument.starts_with('-') => {
                open_flag = (!argument.contains('=')).then_some(flags.len());
                flags.push(argument);
            }
            Some(index) if !argument.contains(['/', '.']) || among(&flags[index], TAKE_A_FILE) => {
                flags[index] = format!("{} {argument}", flags[index])
            }
            _ if argument.split_once('=').is_some_and(|(name, _)| name == name.to_uppercase()) => {
                flags.push(argument)
            }
            _ => targets.push(argument),
        }
    }
    (flags, targets)
}
