//! One simple command: its words as written, and the labels that follow from them.

use super::launcher::neutral_length;
use super::role::{Purpose, Role, Shape};
use super::slots;
use super::task::{Task, without_module};
use super::tools::{List, ProgramFacts, Rule};
use super::words::{assigned_name, unquote, values};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Command {
    /// `NAME=value` words, as written.
    pub env: Vec<String>,
    /// The launcher, the program and its arguments, as written, quotes included. Words in front that
    /// change nothing about the command, such as `time` and `timeout 60`, are not among them.
    pub words: Vec<String>,
    pub role: Role,
    pub purpose: Purpose,
    task: Task,
}

impl Command {
    /// `env` is what was exported earlier, and `words` is the whole command.
    pub(crate) fn new(mut env: Vec<String>, mut words: Vec<String>) -> Command {
        words.drain(..prefix_length(&words, &mut env));
        let values = values(&words, unquote);
        let task = Task::of(&values);
        let shape = Shape::of(&task, &values);
        let role = shape.role();
        let purpose = shape.purpose();
        Command { env, words, role, purpose, task }
    }

    /// The first simple command of a POSIX script, such as [`Command::text`] writes.
    pub fn parse(text: &str) -> Option<Command> {
        super::script::simple_commands(text)?.into_iter().next()
    }

    /// The variables and the words, without redirections.
    pub fn text(&self) -> String {
        self.env.iter().chain(&self.words).map(String::as_str).collect::<Vec<_>>().join(" ")
    }

    /// What is being done, however it is launched: `uv run pytest -x` and `pytest` share a task.
    pub fn task(&self) -> &str {
        &self.task.name
    }

    pub fn program(&self) -> &str {
        self.task.program()
    }

    /// Its program, and what starts that if it is another: `job.py` and `python` for `python job.py`.
    pub fn programs(&self) -> impl Iterator<Item = &str> {
        let first = self.words.first().map(String::as_str).filter(|first| *first != self.program());
        std::iter::once(self.program()).chain(first)
    }

    /// Whether the task is the project's own: a package script, a make target or a script file.
    pub fn is_project_task(&self) -> bool {
        self.task.is_defined_by_project
    }

    /// The words up to and including the program: wrappers, runners and its path.
    pub fn launcher(&self) -> &[String] {
        &self.words[..self.words.len().min(self.task.program_index + 1)]
    }

    /// The command without its environment and arguments.
    pub fn head(&self) -> String {
        let words = self.words.iter().enumerate().filter(|(index, _)| !self.is_argument(*index));
        words.map(|(_, word)| word.as_str()).collect::<Vec<_>>().join(" ")
    }

    /// The words that are neither launcher nor task, unquoted.
    pub fn arguments(&self) -> Vec<String> {
        self.task.arguments.iter().map(|index| unquote(&self.words[*index])).collect()
    }

    /// The arguments that do more than change how much is printed, or on how many cores it runs.
    pub fn significant_arguments(&self) -> impl Iterator<Item = String> {
        self.arguments().into_iter().filter(|argument| !self.is_quiet_flag(argument))
    }

    /// The command with slots for what varies, and without flags that are known to change only how much
    /// is printed. It is for telling whether two commands are alike, and is never taught.
    pub fn normal_form(&self) -> String {
        let mut normal: Vec<String> = Vec::new();
        for (index, word) in self.words.iter().enumerate() {
            if !self.is_argument(index) {
                let task = without_module(word);
                normal.push(if task == word { word.clone() } else { format!(":<module>:{task}") });
                continue;
            }
            let value = unquote(word);
            if self.is_quiet_flag(&value) {
                continue;
            }
            match slots::slot(&value, &self.words[index - 1], self.purpose) {
                // Several files are one slot.
                Some(slot) if normal.last() == Some(&slot) => {}
                Some(slot) => normal.push(slot),
                None => normal.push(word.clone()),
            }
        }
        normal.pop_if(|last| last == "--");
        normal.join(" ")
    }

    /// The parts of a workspace that it is limited to.
    pub fn packages(&self) -> impl Iterator<Item = &str> {
        let flagged = self.words.windows(2).filter(|pair| {
            [self.program(), &self.words[0]]
                .iter()
                .any(|tool| ProgramFacts::of(tool).lists(Rule::PackageFlags, &pair[0]))
        });
        let modules = self.words.iter().filter_map(|word| Some(word.strip_prefix(':')?.rsplit_once(':')?.0));
        flagged.map(|pair| pair[1].as_str()).chain(modules)
    }

    /// Whether all that it does is to prepare the shell in which it runs.
    pub fn prepares_shell(&self) -> bool {
        self.role == Role::Chore && self.fits(Rule::ShellSetup)
    }

    /// Whether, in a chain that failed, it is an unlikely culprit.
    pub(crate) fn seldom_fails(&self) -> bool {
        self.fits(Rule::SeldomFails)
    }

    /// Whether it prints the files that it is given.
    pub fn prints_files(&self) -> bool {
        List::Printers.has(&self.program().to_ascii_lowercase())
    }

    /// Whether it asks for no more than a glance at the top of a file, as `head` and `sed -n 1,20p` do.
    pub fn prints_only_a_start(&self) -> bool {
        const GLANCE_LINES: usize = 60;
        let arguments = self.arguments();
        let is_few = |count: &str| count.parse::<usize>().is_ok_and(|count| count <= GLANCE_LINES);
        if !List::StartKeepers.has(self.program()) {
            return arguments
                .iter()
                .filter_map(|range| range.strip_prefix("1,")?.strip_suffix('p'))
                .any(is_few);
        }
        match arguments.iter().position(|argument| argument == "-n") {
            Some(flag) => arguments.get(flag + 1).is_some_and(|count| is_few(count)),
            None => {
                // The count is as in `head -20` or `head -n20`. With none, the default is short.
                let counts = arguments.iter().map(|argument| argument.trim_start_matches(['-', 'n']));
                counts.filter(|count| count.parse::<usize>().is_ok()).all(is_few)
            }
        }
    }

    fn fits(&self, rule: Rule) -> bool {
        Shape::of(&self.task, &values(&self.words, unquote)).fits(rule)
    }

    fn is_argument(&self, index: usize) -> bool {
        self.task.arguments.binary_search(&index).is_ok()
    }

    fn is_quiet_flag(&self, flag: &str) -> bool {
        // `-j1` is kept, since running one job at a time can be a fix.
        let jobs = flag.strip_prefix("-j").and_then(|jobs| jobs.parse::<u8>().ok());
        jobs > Some(1) || ProgramFacts::of(self.program()).lists(Rule::Quiet, flag)
    }
}

/// How many words at the start are variables, which are added to `env`, or change nothing about the command.
pub(super) fn prefix_length(words: &[String], env: &mut Vec<String>) -> usize {
    let mut length = 0;
    while let Some(word) = words.get(length) {
        if assigned_name(word).is_some() {
            env.push(word.clone());
            length += 1;
        } else if let Some(neutral) = neutral_length(&words[length..]) {
            length += neutral;
        } else {
            break;
        }
    }
    length
}
