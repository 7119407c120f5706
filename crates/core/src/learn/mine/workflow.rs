//! What gates and routines share: the commands that recur, and how a workflow is written.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::fix::Fix;
use super::history::{History, Seen, Step, group, support};
use super::template::{self, done, in_folder, name_words, numbered};
use super::{Candidate, Gist};
use crate::shell::{Command, Purpose, Role};
use crate::skill::SkillFile;
use crate::text::{self, code, count};

/// A task in a folder that more than one session ran.
pub(super) struct Habit<'h> {
    pub runs: Vec<Seen<'h>>,
    pub sessions: HashSet<usize>,
}

pub(super) struct Habits<'h> {
    pub all: Vec<Habit<'h>>,
    index: HashMap<(&'h str, &'h str, bool), usize>,
}

pub(super) struct Workflow<'h> {
    pub kind: Kind,
    /// The runs behind each step, in the steps' order.
    pub steps: Vec<Vec<Seen<'h>>>,
    /// What is edited between a step and the next, by the first one's position.
    pub edits: BTreeMap<usize, String>,
    /// The runs in the sessions that show it.
    pub evidence: Vec<Seen<'h>>,
}

pub(super) enum Kind {
    /// The checks that close a change.
    Gate,
    /// Work that follows edits to this file or folder, if any is common.
    Routine { after: Option<String> },
    /// Questions whose answers go into this file.
    Research { file: String },
}

/// `tool --check` and `tool --fix` are one task but two habits.
fn identity<'h>(seen: Seen<'h>) -> (&'h str, &'h str, bool) {
    (
        seen.task(),
        &seen.run.folder,
        matches!(seen.command.purpose, Purpose::Fix | Purpose::Generate) || seen.command.role == Role::Query,
    )
}

/// Poking at a program recurs too, but is never the same twice.
fn is_experiment(command: &Command) -> bool {
    let is_scratch = |word: &String| {
        word.split(['/', '=', '_', '.']).rev().skip(1).any(|part| text::among(part, "tmp temp scratch"))
    };
    let is_prompt = |word: &str| text::among(word, "gdb lldb pdb dlv console runner repl tinker irb iex");
    let is_built_here = command
        .program()
        .split_once('/')
        .is_some_and(|(folder, _)| text::among(folder, "build target dist out"));
    command.role == Role::Work
        && (is_built_here
            || command.words.iter().any(|word| is_scratch(word) || is_prompt(word))
            || command.task().ends_with(" shell"))
}

/// A thread's runs, but for those that got past a failure by checking less.
fn without_dodges(thread: &[Step]) -> impl Iterator<Item = Seen<'_>> {
    let mut failures = HashMap::new();
    thread.iter().filter_map(Step::seen).filter(move |run| {
        let is_dodge = failures.get(run.task()).is_some_and(|failure| {
            Fix::between(*failure, *run).is_some_and(|fix| fix.dodges())
                || run.command.arguments().iter().any(|filter| filter.starts_with("not "))
        });
        failures.extend((run.failed() && !is_dodge).then_some((run.task(), *run)));
        !is_dodge || run.command.role != Role::Work
    })
}

impl<'h> Habits<'h> {
    pub fn of(history: &'h History) -> Habits<'h> {
        let mut habits = Habits { all: Vec::new(), index: HashMap::new() };
        let started = history.threads.iter().flat_map(|thread| without_dodges(thread)).filter(|it| {
            it.command.role != Role::Chore
                && !is_experiment(&it.command)
                && !(it.failed() && it.cause().is_environmental())
        });
        for (identity, runs) in group(started, |seen| identity(*seen)) {
            let sessions: HashSet<usize> = runs.iter().map(|it| it.step.session).collect();
            let has_worked =
                runs.iter().any(|it| it.went_through() || it.command.role == Role::Query && !it.failed());
            if sessions.len() > 1 && has_worked {
                habits.index.insert(identity, habits.all.len());
                habits.all.push(Habit { runs, sessions });
            }
        }
        habits
    }

    pub fn position(&self, seen: Seen<'h>) -> Option<usize> {
        self.index.get(&identity(seen)).copied()
    }
}

impl<'h> Habit<'h> {
    pub fn sample(&self) -> Seen<'h> {
        self.runs[0]
    }
}

impl<'h> Workflow<'h> {
    pub fn usual_runs(&self) -> impl Iterator<Item = Seen<'h>> {
        self.steps.iter().map(|runs| template::forms(runs)[0][0])
    }

    /// Whether `other`'s commands were never run but as steps of this.
    pub fn has_all_runs_of(&self, other: &Workflow) -> bool {
        other.evidence.iter().all(|run| self.evidence.iter().any(|own| std::ptr::eq(own.step, run.step)))
    }

    pub fn candidate(&self) -> Candidate {
        let commands: Vec<String> = self.steps.iter().map(|runs| main_form(runs).0).collect();
        let mut steps: Vec<String> = self.steps.iter().map(|runs| step(runs)).collect();
        for (position, path) in self.edits.iter().rev() {
            steps.insert(position + 1, format!("Make the change in {}.", code(path)));
        }
        let (title, when) = self.heading();
        let heads: Vec<String> =
            self.steps.iter().map(|runs| code(&template::forms(runs)[0][0].command.head())).collect();
        let avoid = match &self.kind {
            Kind::Gate => Some(
                "Piping a check into `tail`, `head` or `grep` hides its exit code: read its summary line.",
            ),
            _ => None,
        };
        if let Kind::Research { file } = &self.kind {
            steps.push(format!(
                "Update {} from what they list. Done when each item that belongs there is in it.",
                code(file)
            ));
        }
        let is_piped = self.evidence.iter().any(|it| it.outcome == crate::shell::Outcome::Unknown);
        let avoid =
            avoid.filter(|_| is_piped).map(|avoid| format!("\n## Avoid\n\n{avoid}\n")).unwrap_or_default();
        let support = support(&self.evidence, commands);
        let (label, enough, score) = match self.kind {
            Kind::Gate => ("check", self.steps.len() / 2 + 1, 1.0 - 1.0 / support.sessions as f64),
            _ => ("step", self.core().count(), 1.0 + (support.sessions * self.steps.len()) as f64 / 4.0),
        };
        let core: Vec<Seen> = self.core().collect();
        Candidate {
            file: SkillFile {
                name: text::slug(&title),
                description: format!("{title} with {}: use {when}.", text::list(&heads, "and")),
                body: format!("# {title}\n\n{}{avoid}", numbered(&steps)),
                ..SkillFile::default()
            },
            other_name: text::slug(&format!("{title} with {}", core[0].command.program())),
            reason: format!("These commands recur in {}.", count(support.sessions, "independent session")),
            keys: core.iter().map(|it| format!("{label}:{}:{}", it.folder, it.task())).collect(),
            folders: core.iter().map(|it| it.folder.to_string()).collect(),
            gist: Gist::Tasks(core.iter().map(|it| (*it.command).clone()).collect(), enough),
            support,
            score,
        }
    }

    /// A run of each step that makes the workflow what it is, rather than a check that closes it.
    pub fn core(&self) -> impl Iterator<Item = Seen<'h>> {
        let is_core = |it: &Seen| {
            matches!(self.kind, Kind::Gate)
                || !it.command.purpose.is_check() && it.command.role != Role::StockGit
                || it.command.role == Role::Query
        };
        self.steps.iter().map(|runs| runs[0]).filter(is_core)
    }

    /// The title, and what completes "use …".
    fn heading(&self) -> (String, String) {
        let core: Vec<Seen> = self.core().collect();
        let folder = if core.iter().all(|it| it.folder == core[0].folder) { &*core[0].folder } else { "" };
        let place = if folder.is_empty() {
            String::new()
        } else {
            format!("{} ", crate::shell::path::file_name(folder))
        };
        let first = |purpose: Purpose| core.iter().copied().find(|it| it.command.purpose == purpose);
        let after = match &self.kind {
            Kind::Gate if core.len() == 1 && first(Purpose::Test).is_some() => {
                return (format!("Run {place}tests"), "when running all or some of the tests".into());
            }
            Kind::Gate => {
                return (
                    format!("Verify {place}changes"),
                    format!(
                        "after changing code{}, before committing or calling the work done",
                        in_folder(folder)
                    ),
                );
            }
            Kind::Research { file } => {
                let stem = crate::shell::path::file_name(file)
                    .split('.')
                    .find(|part| !part.is_empty())
                    .unwrap_or_default();
                return (
                    format!("Update the {}", stem.to_lowercase()),
                    format!("when asked to write or update {}", code(file)),
                );
            }
            Kind::Routine { after } => after.as_ref().map(|path| format!("after changing {}", code(path))),
        };
        let (title, when) = if let Some(release) = first(Purpose::Release) {
            let is_deploy = core
                .iter()
                .any(|it| it.task().contains("deploy") || text::among(it.command.program(), "helm kubectl"))
                && !release.task().contains("release");
            if is_deploy {
                (format!("Deploy {place}changes"), "when asked to deploy")
            } else {
                (format!("Cut a {place}release"), "when asked to release or publish a version")
            }
        } else if first(Purpose::Migrate).is_some() {
            (format!("Migrate the {place}database"), "after changing the database schema")
        } else if let Some(generate) = first(Purpose::Generate) {
            let made: Vec<String> = name_words(generate)
                .split(' ')
                .filter(|word| {
                    !text::among(word, "build compile bundle gen generate codegen regen regenerate")
                })
                .map(str::to_owned)
                .collect();
            (
                format!(
                    "Regenerate {place}{}",
                    if made.is_empty() || !generate.command.is_project_task() {
                        "code".into()
                    } else {
                        made.join(" ")
                    }
                ),
                "when its sources change",
            )
        } else if core.iter().all(|it| it.command.purpose == Purpose::Dependencies) {
            return (format!("Update a {place}dependency"), "when adding or upgrading a dependency".into());
        } else {
            let last = self.steps.last().map_or(core[0], |runs| runs[0]);
            let goal = if core[0].command.purpose == Purpose::Other { core[0] } else { last };
            return (
                format!("Run {place}{}", name_words(goal)),
                after.unwrap_or_else(|| format!("when the task calls for {}", code(goal.task()))),
            );
        };
        (title, after.filter(|_| first(Purpose::Release).is_none()).unwrap_or_else(|| when.to_owned()))
    }
}

fn main_form(runs: &[Seen]) -> (String, Vec<String>) {
    let mut worked: Vec<Seen> = runs.iter().copied().filter(|it| it.succeeded()).collect();
    if worked.is_empty() {
        worked.extend(runs.iter().filter(|it| !it.failed()));
    }
    template::main_form(runs, &|name| template::is_usual(&worked, name))
}

fn step(runs: &[Seen]) -> String {
    let (command, narrowed) = main_form(runs);
    let sample = runs[0];
    let check = if sample.command.role == Role::Query {
        String::new()
    } else {
        format!(" {}", done(sample.command.purpose))
    };
    let narrower = match sample.command.purpose == Purpose::Test && !narrowed.is_empty() {
        true => format!(
            " To run only some tests: {}.",
            text::list(&narrowed.iter().map(|it| code(it)).collect::<Vec<_>>(), "or")
        ),
        false => String::new(),
    };
    format!("Run {}{}.{check}{narrower}", code(&command), in_folder(&sample.folder))
}
