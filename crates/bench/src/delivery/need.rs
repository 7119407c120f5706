//! Whether a session needed a skill, and from which command on. This never looks at the fields that make
//! the skill fire.
//!
//! | The skill | Is needed |
//! |---|---|
//! | Matches a label | At the first command that matches all the label's patterns, or that prints its error. Also, with no command to time it by, if the session's words, commands and files together match them |
//! | Has failures in its evidence | At the first command that prints one of those errors |
//! | Is a routine | At the first command that runs one of its steps, in a session that runs at least half of them. A command that only looks, such as `gh pr view`, is a step only if all are such |
//! | Is a list of checks | At the first of them that is run, or at the first commit |
//! | Teaches no command, and matches no label | There is no telling |
//!
//! The labels' patterns were written to find a procedure in a skill, so they misjudge some sessions: "no draft pull
//! requests" counts as unneeded in one that opens a pull request and never says "draft".

use anyhow::Result;
use regex::{Regex, RegexBuilder};
use serde_json::Value;
use wellworn_core::evidence::{Action, ToolCall, signature};
use wellworn_core::search::ANY_WORD;
use wellworn_core::shell::{Command, Dialect, Purpose, Role, commands_within};

use super::HookMoment;

/// How a draft's evidence marks the command of a lesson that did not work.
const FAILED: &str = " (failed)";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Need {
    /// The position of the first command to which it was relevant.
    AtCommand(usize),
    /// The session was about its subject, but no one command shows that.
    Somewhere,
    None,
    Unknown,
}

/// What tells that a skill is needed.
pub(super) struct Yardstick {
    pub name: String,
    hosts: Vec<String>,
    labels: Vec<ProcedureLabel>,
    /// The parts of each error line that stay the same.
    errors: Vec<Vec<String>>,
    steps: Vec<RoutineStep>,
    /// So many of its steps must be run.
    fewest_steps: usize,
}

struct ProcedureLabel {
    patterns: Vec<Regex>,
    error: Option<Regex>,
    is_rule: bool,
}

/// A command is this step if it has the same task, and at least half of these words.
struct RoutineStep {
    task: String,
    words: Vec<String>,
    is_check: bool,
    only_looks: bool,
}

impl Yardstick {
    pub fn of(draft: &Value, project_labels: &Value) -> Result<Yardstick> {
        let text = format!("{}\n{}", string(&draft["description"]), string(&draft["body"]));
        let mut labels = Vec::new();
        for label in items(project_labels) {
            let patterns: Vec<Regex> = items(&label["must"]).map(pattern).collect::<Result<_>>()?;
            if patterns.iter().all(|pattern| pattern.is_match(&text)) {
                let error = if label["error"].is_string() { Some(pattern(&label["error"])?) } else { None };
                labels.push(ProcedureLabel { patterns, error, is_rule: label["kind"] == "rule" });
            }
        }
        let evidence = &draft["evidence"];
        let commands: Vec<&str> = items(&evidence["commands"]).map(string).collect();
        let is_lesson = commands.iter().any(|command| command.ends_with(FAILED));
        // The evidence of a rule also has commands that merely came next, and that the skill does not teach.
        let taught = commands
            .into_iter()
            .filter(|command| !is_lesson && text.contains(command.lines().next().unwrap_or_default()));
        let mut steps: Vec<RoutineStep> = taught.filter_map(RoutineStep::of).collect();
        if steps.iter().any(|step| !step.only_looks) {
            steps.retain(|step| !step.only_looks);
        }
        let mut fewest_steps = steps.len().div_ceil(2);
        if steps.len() > 1 && steps.iter().filter(|step| step.is_check).count() * 2 > steps.len() {
            steps.extend(RoutineStep::of("git commit"));
            fewest_steps = 1;
        }
        let fixed_parts =
            |failure: &Value| string(&failure["error"]).split(ANY_WORD).map(signature).collect();
        Ok(Yardstick {
            name: string(&draft["name"]).to_owned(),
            hosts: items(&draft["hosts"]).map(|host| string(host).to_owned()).collect(),
            labels,
            errors: items(&evidence["failures"]).map(fixed_parts).collect(),
            steps,
            fewest_steps,
        })
    }

    pub fn is_labelled(&self) -> bool {
        !self.labels.is_empty()
    }

    pub fn is_labelled_rule(&self) -> bool {
        self.labels.iter().any(|label| label.is_rule)
    }

    pub fn is_for_host(&self, host: &str) -> bool {
        self.hosts.is_empty() || self.hosts.iter().any(|own| own == host)
    }

    pub fn need(&self, happenings: &[HookMoment]) -> Need {
        let mut calls = Vec::new();
        for (position, happening) in happenings.iter().enumerate() {
            if let HookMoment::Call(call) = happening
                && let Action::Shell(shell) = &call.action
            {
                calls.push((position, *call, &shell.script, shell.dialect));
            }
        }
        let mut by_call = None;
        for (position, call, script, _) in &calls {
            if self.has_own_error(call) || self.labels.iter().any(|label| label.is_shown_by(call, script)) {
                by_call = Some(*position);
                break;
            }
        }

        let mut first_runs = Vec::new();
        for step in &self.steps {
            let run = calls.iter().find(|(_, _, script, dialect)| step.is_run_by(script, *dialect));
            first_runs.extend(run.map(|call| call.0));
        }
        let by_routine = first_runs.iter().copied().min().filter(|_| first_runs.len() >= self.fewest_steps);

        if let Some(position) = by_call.into_iter().chain(by_routine).min() {
            Need::AtCommand(position)
        } else if self.labels.iter().any(|label| label.is_subject_of(happenings)) {
            Need::Somewhere
        } else if self.labels.is_empty() && self.errors.is_empty() && self.steps.is_empty() {
            Need::Unknown
        } else {
            Need::None
        }
    }

    fn has_own_error(&self, call: &ToolCall) -> bool {
        let mut lines = call.report.errors().iter().map(|line| signature(line));
        lines.any(|line| self.errors.iter().any(|parts| parts.iter().all(|part| line.contains(part))))
    }
}

impl ProcedureLabel {
    /// A recovery is needed only where its error is.
    fn is_shown_by(&self, call: &ToolCall, script: &str) -> bool {
        match &self.error {
            Some(error) => call.report.errors().iter().any(|line| error.is_match(line)),
            None => self.patterns.iter().all(|pattern| pattern.is_match(script)),
        }
    }

    fn is_subject_of(&self, happenings: &[HookMoment]) -> bool {
        let is_in = |pattern: &Regex, happening: &HookMoment| match happening {
            HookMoment::Prompt(prompt) => pattern.is_match(prompt),
            HookMoment::Call(call) => match &call.action {
                Action::Shell(shell) => pattern.is_match(&shell.script),
                Action::Edit(changes) => changes.iter().any(|change| pattern.is_match(&change.path)),
                _ => false,
            },
        };
        self.patterns.iter().all(|pattern| happenings.iter().any(|happening| is_in(pattern, happening)))
    }
}

impl RoutineStep {
    fn of(text: &str) -> Option<RoutineStep> {
        let command = commands_within(&text.replace(['<', '>'], "__"), Dialect::Posix).pop()?;
        let mut words: Vec<String> = command.significant_arguments().collect();
        // A slot or an output format says nothing of which step this is.
        words.retain(|word| !word.starts_with("__") && word != "--jq" && word != "--json");
        Some(RoutineStep {
            task: command.task().to_owned(),
            words,
            is_check: command.purpose.is_check() || command.purpose == Purpose::Fix,
            only_looks: matches!(command.role, Role::Look | Role::Query),
        })
    }

    fn is_run_by(&self, script: &str, dialect: Dialect) -> bool {
        let is_this = |command: &Command| {
            let arguments = command.arguments();
            let is_there = |word: &&String| {
                // Slots stand between each second pair of marks.
                let fits = |own: &String| word.split("__").step_by(2).all(|part| own.contains(part));
                if word.contains("__") { arguments.iter().any(fits) } else { arguments.contains(word) }
            };
            let shared = self.words.iter().filter(is_there).count();
            command.task() == self.task && shared * 2 >= self.words.len()
        };
        // Parsing is slow, and most scripts lack a word of the task.
        self.task.split(' ').all(|word| script.contains(word))
            && commands_within(script, dialect).iter().any(is_this)
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn pattern(source: &Value) -> Result<Regex> {
    Ok(RegexBuilder::new(string(source)).case_insensitive(true).build()?)
}
