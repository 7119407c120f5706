//! Writes a lesson as a skill, from nothing but what its sightings show.

use std::collections::BTreeSet;

use super::fix::Fix;
use super::history::{Seen, sessions, support};
use super::lessons::Lesson;
use super::template::{self, done, in_folder, name_words, numbered};
use super::{Candidate, Gist};
use crate::evidence::Cause;
use crate::guard;
use crate::library::{Failure, Support};
use crate::recall::ANY_WORD;
use crate::shell::Purpose;
use crate::skill::{SkillFile, Traits};
use crate::text::{self, code, count};

const MAX_FAILURES_KEPT: usize = 8;
const MAX_FAILURES_READ: usize = 200;

/// The parts that differ with the kind of fix.
struct Wording {
    title: String,
    /// Completes "Use when …".
    when: String,
    steps: Vec<String>,
    avoid: String,
    gist: Gist,
}

pub(super) fn candidate(lesson: &Lesson) -> Candidate {
    let best = lesson.best();
    let (failing, working) = (failing(lesson), working(lesson));
    let wording = match &best.fix {
        Fix::Repair(_) => repair(lesson, &working),
        fix => change(lesson, fix, &failing, &working),
    };
    let file = SkillFile {
        name: text::slug(&wording.title),
        description: format!("{}: use when {}.", wording.title, wording.when),
        traits: Traits {
            hosts: lesson.host().map(str::to_owned).into_iter().collect(),
            triggers: triggers(best.failure),
            ..Traits::default()
        },
        body: format!("# {}\n\n{}\n## Avoid\n\n{}\n", wording.title, numbered(&wording.steps), wording.avoid),
    };
    let failed_in_folder = if best.failure.folder == best.attempt.folder {
        String::new()
    } else {
        in_folder(&best.failure.folder).replace('`', "")
    };
    let commands = [format!("{failing}{failed_in_folder} (failed)")]
        .into_iter()
        .chain(best.repairs.iter().map(|step| template::typical(&[*step])))
        .chain([working]);
    let support = Support { failures: failures(lesson), ..support(&lesson.evidence(), commands) };
    let failed_in = sessions(lesson.failures.iter().copied());
    // Beside edits, most of the calls went to other work.
    let spent: u32 =
        lesson.sightings.iter().map(|it| if it.is_isolated { it.calls_spent().min(10) } else { 1 }).sum();
    Candidate {
        other_name: text::slug(&format!("{} {}", wording.title, best.attempt.folder)),
        reason: format!(
            "It failed this way in {}, and finding the fix again took at least {}.",
            count(failed_in, "session"),
            count(spent as usize, "tool call")
        ),
        // Any lesson outranks a routine gate, whose score stays below 1.
        score: 1.0 + 2.0 * failed_in as f64 + support.sessions as f64 + f64::from(spent) / 2.0,
        keys: lesson.keys.clone(),
        folders: vec![best.attempt.folder.to_string()],
        gist: wording.gist,
        file,
        support,
    }
}

/// A prompt that asks for the failing command is the moment before the failure.
fn triggers(failure: Seen) -> Vec<String> {
    let (task, head) = (failure.task().to_owned(), failure.command.head());
    let is_whole_suite = failure.command.purpose == Purpose::Test && !task.contains([':', '-']);
    let requests = ["run the tests", "run tests"].map(str::to_owned).into_iter().filter(|_| is_whole_suite);
    let spellings = [(!head.contains(&task)).then_some(head), Some(task)].into_iter().flatten();
    spellings
        .filter(|it| !crate::recall::is_broad_trigger(it) && !it.contains([',', '~']))
        .chain(requests)
        .collect()
}

/// The sightings of the best one's fix and task.
fn alike<'l, 'h>(lesson: &'l Lesson<'h>) -> impl Iterator<Item = &'l super::sightings::Sighting<'h>> {
    lesson
        .sightings
        .iter()
        .filter(|it| it.fix == lesson.best().fix && it.failure.task() == lesson.best().failure.task())
}

fn failing(lesson: &Lesson) -> String {
    template::typical(&alike(lesson).map(|it| it.failure).collect::<Vec<_>>())
}

fn working(lesson: &Lesson) -> String {
    let runs: Vec<Seen> = alike(lesson).filter_map(|it| it.success).collect();
    let with_uses: Vec<Seen> =
        runs.iter().chain(lesson.uses.iter().filter(|it| it.task() == runs[0].task())).copied().collect();
    let is_the_fix = |name: &str| matches!(&lesson.best().fix, Fix::Environment(names) if names.iter().any(|it| it == name));
    template::main_form(&with_uses, &|name| {
        is_the_fix(name) || sessions(runs.iter().copied()) > 1 && template::is_usual(&with_uses, name)
    })
    .0
}

/// The errors that the fix cured, each with the failures that had it. Lines that differ in a word or
/// two are one error, with a slot for those.
fn errors<'h>(lesson: &Lesson<'h>) -> Vec<(Vec<&'h str>, Vec<Seen<'h>>)> {
    let mut errors: Vec<(Vec<&str>, Vec<Seen>)> = Vec::new();
    for failure in lesson.sightings.iter().map(|it| it.failure).take(MAX_FAILURES_READ) {
        let Some(error) = &failure.run.error else { continue };
        let words: Vec<&str> = error.line.split(' ').collect();
        // What ends in a colon is a position in a file, which no match depends on.
        let differs = |(known, word): &(&&str, &&str)| known != word && !known.ends_with(':');
        let alike = errors.iter_mut().find(|(known, same)| {
            (known.len(), same[0].task()) == (words.len(), failure.task())
                && known.iter().zip(&words).filter(differs).count() * 4 <= words.len()
        });
        let Some((known, same)) = alike else {
            errors.push((words, vec![failure]));
            continue;
        };
        *known =
            known.iter().zip(&words).map(|pair| if differs(&pair) { ANY_WORD } else { *pair.0 }).collect();
        same.push(failure);
    }
    errors.sort_by_key(|(_, same)| (same[0].cause(), same[0].task(), same[0].signature()));
    errors
}

/// The most telling of the errors seen, as " with `…`".
fn with_error(lesson: &Lesson) -> String {
    let telling = errors(lesson).into_iter().filter(|(_, same)| same[0].cause() < Cause::Generic);
    let commonest = telling.max_by_key(|(_, same)| {
        (
            sessions(same.iter().copied()),
            same[0].task() == lesson.best().failure.task(),
            std::cmp::Reverse(same[0].cause()),
        )
    });
    commonest.map(|(words, _)| format!(" with {}", template::error(&words.join(" ")))).unwrap_or_default()
}

fn failures(lesson: &Lesson) -> Vec<Failure> {
    let failure = |(words, same): (Vec<&str>, Vec<Seen>)| Failure {
        command: guard::clean(&same[0].command.head()),
        error: guard::clean(&words.join(" ")),
    };
    errors(lesson).into_iter().map(failure).take(MAX_FAILURES_KEPT).collect()
}

fn change(lesson: &Lesson, fix: &Fix, failing: &str, working: &str) -> Wording {
    let best = lesson.best();
    let (head, task) = (code(&best.attempt.command.head()), best.attempt.task());
    let (failing, error) = (code(failing), with_error(lesson));
    let folder = in_folder(&best.attempt.folder);
    let sandbox = if lesson.host().is_some() { " in the sandbox" } else { "" };
    let tasks: BTreeSet<&str> = lesson.sightings.iter().map(|it| it.failure.task()).collect();
    let programs: BTreeSet<&str> = lesson.sightings.iter().map(|it| it.failure.command.program()).collect();
    let subject = match (tasks.len(), programs.len()) {
        (1, _) => task,
        (_, 1) => best.attempt.command.program(),
        _ => task,
    };
    let run = format!("Run {}{folder}. {}", code(working), done(best.attempt.command.purpose));
    let mut wording = Wording {
        title: String::new(),
        when: format!("running {head}{sandbox}, or when it fails{error}"),
        steps: vec![run],
        avoid: format!("{failing} fails{sandbox}{error}."),
        gist: Gist::Phrases(vec![best.attempt.command.head()]),
    };
    match fix {
        Fix::Unsandboxed => {
            wording.title = format!("Run {task} outside the sandbox");
            wording.when = format!("{head} fails in the sandbox{error}");
            wording.steps.insert(0, "Ask for the user's approval to run the command outside the sandbox. Done when they grant it.".into());
            wording.avoid =
                format!("In the sandbox, {failing} fails{error}. Running it there again does not help.");
            wording.gist = Gist::Phrases(vec![task.to_owned(), "sandbox".into()]);
        }
        Fix::Launcher { from, to } if to.is_empty() => {
            wording.title = format!("Run {} without {}", best.attempt.command.program(), from.join(" "));
            wording.when =
                format!("running {head}, or when {} fails{error}", code(&best.failure.command.head()));
            wording.gist = Gist::Warning(from[0].clone());
        }
        Fix::Launcher { from, to } => {
            let is_new = |word: &&String| !from.contains(word);
            let has_new_program = to.iter().filter(is_new).any(|word| !word.starts_with('-'));
            let launcher: Vec<&str> = to
                .iter()
                .filter(|word| if has_new_program { !word.starts_with('-') } else { is_new(word) })
                .map(|word| word.trim_start_matches(['.', '/', '~']))
                .collect();
            wording.title = format!("Run {subject} with {}", launcher.join(" "));
            wording.when = format!("running {}, or when it fails{error}", code(&best.failure.command.head()));
        }
        Fix::Folder(to) => {
            let place = |folder: &str| {
                if folder.is_empty() { "the repository root".to_owned() } else { code(&format!("{folder}/")) }
            };
            wording.title =
                format!("Run {subject} from {}", if to.is_empty() { "the repository root" } else { to });
            wording.steps = vec![format!(
                "Run {} from {}. {}",
                code(working),
                place(to),
                done(best.attempt.command.purpose)
            )];
            wording.avoid = format!("From {}, {failing} fails{error}.", place(&best.failure.folder));
            wording.gist =
                Gist::Phrases(vec![task.to_owned(), if to.is_empty() { "root".into() } else { to.clone() }]);
        }
        Fix::Environment(names) => {
            wording.title = format!("Set {} for {subject}", names[0]);
            wording.avoid = format!(
                "Without {}, {head} fails{sandbox}{error}.",
                text::list(&names.iter().map(|it| code(it)).collect::<Vec<_>>(), "and")
            );
            wording.gist = Gist::Phrases(vec![names[0].clone()]);
        }
        Fix::Flags { added, removed } => {
            wording.title = match added.first() {
                Some(flag) => format!("Run {task} with {flag}"),
                None => format!("Run {task} without {}", removed[0]),
            };
            wording.gist = match added.first() {
                Some(flag) => Gist::Phrases(vec![task.to_owned(), flag.clone()]),
                None => Gist::Warning(removed[0].clone()),
            };
        }
        Fix::Substitute(_) | Fix::Repair(_) => {
            wording.title = format!("Use {task} instead of {}", best.failure.task());
            wording.when =
                format!("about to run {}, or when it fails{error}", code(&best.failure.command.head()));
        }
    }
    wording
}

fn repair(lesson: &Lesson, working: &str) -> Wording {
    let best = lesson.best();
    let (head, error) = (code(&best.failure.command.head()), with_error(lesson));
    let command =
        |index: usize| template::typical(&alike(lesson).map(|it| it.repairs[index]).collect::<Vec<_>>());
    // An agent's next command may get a new shell, so what prepares one goes on the same line.
    let (joined, apart): (Vec<usize>, Vec<usize>) = (0..best.repairs.len()).partition(|index| {
        best.repairs[*index..]
            .iter()
            .all(|it| it.command.prepares_shell() && it.folder == best.attempt.folder)
    });
    let step =
        |index: &usize| format!("Run {}{}.", code(&command(*index)), in_folder(&best.repairs[*index].folder));
    let mut steps: Vec<String> = apart.iter().map(step).collect();
    let working =
        joined.into_iter().map(command).chain([working.to_owned()]).collect::<Vec<_>>().join(" && ");
    let is_autofix = best.repairs.iter().all(|step| step.command.purpose == Purpose::Fix);
    let other_fixer =
        lesson.sightings.iter().find(|it| is_autofix && it.fix != best.fix && it.repairs.len() == 1);
    if let Some(other) = other_fixer {
        steps[0] += &format!(" {} has worked too.", code(&template::typical(&other.repairs)));
    }
    steps.push(format!(
        "Run {}{}{}. {}",
        code(&working),
        in_folder(&best.attempt.folder),
        if apart.is_empty() { "" } else { " again" },
        done(best.attempt.command.purpose)
    ));
    let last = *best.repairs.last().expect("a repair has a step");
    let (title, avoid) = match is_autofix {
        true => (
            format!("Autofix {} errors", name_words(best.failure)),
            format!("Fixing these findings by hand first: edit only what {head} still reports after step 1."),
        ),
        false => (
            format!(
                "Run {} before {}",
                template::without_ids(&super::sightings::repair_key(last)).replace("/<name>", ""),
                best.failure.task()
            ),
            format!(
                "Without {}, {head} fails{error}.",
                match apart.len() {
                    0 => "that preparation",
                    1 => "step 1",
                    _ => "those steps",
                }
            ),
        ),
    };
    let when = if is_autofix {
        format!("{head} reports formatting or other fixable errors")
    } else {
        format!("{head} fails{error}")
    };
    let phrases = best
        .repairs
        .iter()
        .map(|step| super::sightings::repair_key(*step))
        .chain([best.failure.task().to_owned()]);
    Wording { title, when, steps, avoid, gist: Gist::Phrases(phrases.collect()) }
}
