//! Walks through a script as a shell would, and notes each simple command with its surroundings.

use std::collections::HashSet;
use std::rc::Rc;

use super::command::{Command, prefix_length};
use super::launcher::{self, InnerScript};
use super::place::{CheckoutLocation, Place};
use super::role::Shape;
use super::syntax::{Pipeline, PipelineStage, Simple, Statement};
use super::task::Task;
use super::tools::{List, ListSet, Rule};
use super::words::{self, assigned_name, unquote_in};
use super::{Dialect, Outcome, Role, path, posix, windows};

/// How many shells deep a script is followed.
const MAX_SHELLS: usize = 4;
const ASKS_FOR_ROOT: &str = "git rev-parse --show-toplevel";

/// A simple command of a script, before masking. What is kept of it is an
/// [`evidence::CommandRun`](crate::evidence::CommandRun), whose fields explain these.
#[derive(Debug)]
pub struct Ran {
    pub command: Command,
    /// All its words as written, except that paths into its checkout are relative.
    pub written: Vec<String>,
    pub exports: Vec<String>,
    pub through: Vec<String>,
    pub remote_folder: String,
    pub dialect: Dialect,
    pub absolute_folder: String,
    /// `None` if it ran in no checkout.
    pub location: Option<Rc<CheckoutLocation>>,
    pub redirections: String,
    pub piped_from: String,
    pub piped_to: String,
    pub has_inline_input: bool,
    pub outcome: Outcome,
    pub seems_fine: bool,
    pub ran_no_tests: bool,
    /// The positions, among its script's error lines, of those that are or may be about it.
    pub errors: Vec<usize>,
    pub(crate) exit: Exit,
}

/// What the script's exit code says about a command, from the most to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Exit {
    /// It is in the closing `&&` chain: a zero means that it succeeded.
    Counts,
    /// Its code is lost, but the end of its output is shown.
    Hidden,
    /// Its code is lost, and only the start of its output is shown.
    Shortened,
    /// Its code is lost and its output is filtered.
    Filtered,
}

impl Ran {
    /// The absolute paths of the files that its output went to.
    pub fn written_files(&self, place: &Place) -> Vec<String> {
        let redirections = words::redirected_files(&self.redirections, self.dialect);
        let outputs = redirections.iter().filter(|redirection| redirection.is_output());
        let mut files: Vec<String> = outputs.map(|output| unquote_in(output.file, self.dialect)).collect();
        if self.command.program() == "tee" {
            files.extend(self.command.arguments().into_iter().filter(|word| !word.starts_with('-')));
        }
        files.iter().map(|file| place.resolve(&self.absolute_folder, file)).collect()
    }

    /// The line that it prints, if it is an `echo` whose output is shown.
    pub fn echoed_text(&self) -> Option<String> {
        let is_echo = List::TextPrinters.has(&self.command.program().to_ascii_lowercase());
        if !is_echo || !self.piped_to.is_empty() || !self.redirections.is_empty() {
            return None;
        }
        let mut arguments = self.command.arguments();
        arguments.retain(|argument| argument != "-e");
        Some(arguments.join(" ").replace("\\n", "").replace("`n", ""))
    }

    /// Whether it only filters what an earlier command of its pipeline printed.
    pub fn is_filter(&self) -> bool {
        !self.piped_from.is_empty() && matches!(self.command.role, Role::Look | Role::Plumbing)
    }
}

/// The commands of a POSIX script. A script that one of them hands to `ssh` or the like stays an
/// argument, so that it is never mistaken for a command that runs here.
pub fn simple_commands(script: &str) -> Option<Vec<Command>> {
    let place = Place::default();
    let mut walk = Walk::new(&place, String::new(), Dialect::Posix);
    walk.follows_launchers = false;
    walk.statements(&posix::parse(script)?, Exit::Counts);
    Some(walk.found.into_iter().map(|ran| ran.command).collect())
}

/// The commands of a script as a skill writes it. A slot such as `<file>` is read as a word, where a shell
/// would see two redirections.
pub fn commands_with_slots(script: &str) -> Vec<Command> {
    simple_commands(&script.replace(['<', '>'], "_")).unwrap_or_default()
}

/// A script's commands, if it holds nothing that their words do not show: no redirection and no
/// substitution.
pub fn plain_commands(script: &str) -> Option<Vec<Command>> {
    let is_plain = !script.replace("2>&1", "").contains(['<', '>', '`']) && !script.contains("$(");
    simple_commands(script).filter(|commands| is_plain && !commands.is_empty())
}

/// Every command that a script runs, here or through `ssh`, `docker exec` and the like.
pub fn commands_within(script: &str, dialect: Dialect) -> Vec<Command> {
    walk(script, dialect, "", &Place::default()).into_iter().map(|ran| ran.command).collect()
}

/// As [`commands_within`], with each launcher too: `ssh box` and then `make` for `ssh box make`.
pub fn commands_and_launchers(script: &str, dialect: Dialect) -> Vec<Command> {
    let mut commands = Vec::new();
    for ran in walk(script, dialect, "", &Place::default()) {
        commands.extend(ran.through.iter().filter_map(|launcher| Command::parse(launcher)));
        if let [launcher @ .., _program] = ran.command.launcher()
            && !launcher.is_empty()
        {
            commands.push(Command::new(Vec::new(), launcher.to_vec()));
        }
        commands.push(ran.command);
    }
    commands
}

/// `folder` is where the script starts: absolute, or relative to the session's folder.
pub(crate) fn walk(script: &str, dialect: Dialect, folder: &str, place: &Place) -> Vec<Ran> {
    let mut walk = Walk::new(place, place.absolute(folder), dialect);
    walk.script(script, Exit::Counts);
    walk.found
}

struct Walk<'p> {
    place: &'p Place,
    follows_launchers: bool,
    state: ShellState,
    /// The names of the functions that the script has defined.
    functions: HashSet<String>,
    found: Vec<Ran>,
}

/// What a subshell inherits and cannot change for its parent.
#[derive(Clone, Default)]
struct ShellState {
    dialect: Dialect,
    depth: usize,
    folder: String,
    /// The folders that `popd` and `cd -` return to.
    earlier_folders: Vec<String>,
    through: Vec<String>,
    /// Set on another machine or in a container, where it starts empty.
    remote_folder: Option<String>,
    /// `NAME=value` words.
    exports: Vec<String>,
    /// Likewise, for variables that only the script itself sees.
    variables: Vec<String>,
    stops_on_error: bool,
    has_pipefail: bool,
}

/// A command's neighbours in its pipeline.
#[derive(Default)]
struct Pipes {
    from: String,
    to: String,
}

impl<'p> Walk<'p> {
    fn new(place: &'p Place, folder: String, dialect: Dialect) -> Walk<'p> {
        let state = ShellState { dialect, folder, ..ShellState::default() };
        Walk { place, follows_launchers: true, state, functions: HashSet::new(), found: Vec::new() }
    }

    fn script(&mut self, script: &str, exit: Exit) {
        let statements = match self.state.dialect {
            Dialect::Posix => posix::parse(script),
            dialect => Some(windows::parse(script, dialect)),
        };
        match statements {
            Some(statements) => self.statements(&statements, exit),
            None => self.unparsed(script, exit),
        }
    }

    /// A script that cannot be parsed still ran. Its first line stands for it, as a command that its
    /// words would not repeat.
    fn unparsed(&mut self, script: &str, exit: Exit) {
        let first_line = script.trim_start().lines().next().unwrap_or_default();
        let words = words::split(first_line, self.state.dialect).into_iter().map(str::to_owned).collect();
        let simple = Simple { words, redirections: Vec::new(), has_inline_input: true };
        let ran = self.describe(&simple, Pipes::default(), exit);
        self.found.push(ran);
    }

    fn statements(&mut self, statements: &[Statement], exit: Exit) {
        for (index, statement) in statements.iter().enumerate() {
            let is_last = index + 1 == statements.len();
            let decides = is_last || self.state.stops_on_error && statement.pipelines.len() == 1;
            let statement_exit = if statement.is_background {
                Exit::Filtered
            } else if exit == Exit::Counts && (!decides || statement.has_fallback) {
                Exit::Hidden
            } else {
                exit
            };
            for pipeline in &statement.pipelines {
                self.pipeline(pipeline, if pipeline.is_negated { Exit::Filtered } else { statement_exit });
            }
        }
    }

    fn pipeline(&mut self, pipeline: &Pipeline, exit: Exit) {
        // For each stage after the first.
        let shown: Vec<Exit> = pipeline.stages.iter().skip(1).map(exit_behind_filter).collect();
        for (index, stage) in pipeline.stages.iter().enumerate() {
            let earlier = &pipeline.stages[..index];
            let later = &pipeline.stages[index + 1..];
            let stage_exit = if index > 0 && shown[index - 1] == Exit::Hidden {
                // Such a filter does not fail, so it is never a suspect.
                Exit::Filtered
            } else if later.is_empty() || exit == Exit::Counts && self.state.has_pipefail {
                exit
            } else {
                shown[index..].iter().take(MAX_PIPED).copied().fold(exit, Exit::max)
            };
            match stage {
                PipelineStage::Simple(simple) => {
                    let pipes = Pipes { from: pipeline_text(earlier), to: pipeline_text(later) };
                    self.simple(simple, pipes, stage_exit);
                }
                PipelineStage::Group(statements) => self.statements(statements, stage_exit),
                PipelineStage::Subshell(statements) => {
                    self.in_subshell(|walk| walk.statements(statements, stage_exit))
                }
                PipelineStage::Branch(statements) => self.statements(statements, Exit::Filtered),
                PipelineStage::Function(name, body) => {
                    self.in_subshell(|walk| walk.statements(body, Exit::Filtered));
                    self.functions.insert(name.clone());
                }
                PipelineStage::Export(assignment) => self.export(assignment),
            }
        }
    }

    fn in_subshell(&mut self, run: impl FnOnce(&mut Self)) {
        let outer = self.state.clone();
        self.state.depth += 1;
        run(self);
        self.state = outer;
    }

    fn simple(&mut self, simple: &Simple, pipes: Pipes, exit: Exit) {
        let ran = self.describe(simple, pipes, exit);
        if ran.command.words.is_empty() {
            for assignment in &simple.words {
                self.assign(assignment);
            }
            return;
        }
        // The words from the program on, with their paths still absolute.
        let words = &simple.words[simple.words.len() - ran.command.words.len()..];
        let values = words::values(words, |word| unquote_in(word, self.state.dialect));
        if let Some(inner) = launcher::inner_script(&values)
            && self.state.depth < MAX_SHELLS
            && (self.follows_launchers || self.is_transparent(&inner))
        {
            return self.in_subshell(|walk| walk.inner_script(&inner, &values, ran));
        }
        self.follow(&ran, words, &values);
        self.found.push(ran);
    }

    fn describe(&self, simple: &Simple, pipes: Pipes, exit: Exit) -> Ran {
        let state = &self.state;
        let location = self.place.locate(&state.folder);
        let localise = |word: &String| match &location {
            Some(location) if state.remote_folder.is_none() => self.place.localise(word, location),
            _ => word.clone(),
        };
        let mut written: Vec<String> = simple.words.iter().map(localise).collect();
        // A program in the current folder needs its `./`.
        if let Some(program) = simple.words.iter().position(|word| assigned_name(word).is_none())
            && written[program] != simple.words[program]
            && !written[program].contains(['/', '\\', '"', '\''])
        {
            written[program].insert_str(0, "./");
        }
        let mut exports: Vec<String> = state.exports.iter().map(localise).collect();
        for variable in &state.variables {
            let mut read = simple.words.iter().flat_map(|word| words::variables_read(word));
            if state.dialect == Dialect::Posix && read.any(|name| Some(name) == assigned_name(variable)) {
                exports.push(localise(variable));
            }
        }
        let command = Command::new(exports.clone(), written.clone());
        let calls_function = command.words.first().is_some_and(|name| self.functions.contains(name));
        Ran {
            command,
            written,
            exports,
            through: state.through.clone(),
            remote_folder: state.remote_folder.clone().unwrap_or_default(),
            dialect: state.dialect,
            absolute_folder: state.folder.clone(),
            redirections: simple.redirections.iter().map(localise).collect::<Vec<_>>().join(" "),
            piped_from: localise(&pipes.from),
            piped_to: localise(&pipes.to),
            has_inline_input: simple.has_inline_input || calls_function,
            outcome: Outcome::Unknown,
            seems_fine: false,
            ran_no_tests: false,
            errors: Vec::new(),
            location,
            exit,
        }
    }

    /// Whether the script might as well have been typed without its `bash -c`.
    fn is_transparent(&self, inner: &InnerScript) -> bool {
        inner.is_direct && !inner.is_remote && inner.dialect == self.state.dialect
    }

    /// Walks the script that `outer` hands to another shell.
    fn inner_script(&mut self, inner: &InnerScript, values: &[String], outer: Ran) {
        if self.is_transparent(inner) {
            self.state.exports = outer.command.env;
        } else {
            let launcher_end = outer.written.len() - values.len() + inner.index;
            let mut launcher = outer.exports;
            launcher.extend_from_slice(&outer.written[..launcher_end]);
            self.state.through.push(launcher.join(" "));
            self.state.exports.clear();
        }
        if inner.is_remote {
            self.state.remote_folder = Some(String::new());
        }
        self.state.dialect = inner.dialect;
        self.state.variables.clear();
        self.state.stops_on_error = false;
        self.state.has_pipefail = false;
        // After a POSIX shell's script come its arguments. Other launchers join all that follows.
        let takes_one_word = inner.dialect == Dialect::Posix && !inner.is_remote;
        let end = if takes_one_word { inner.index + 1 } else { values.len() };
        let first_found = self.found.len();
        self.script(&values[inner.index..end].join(" "), outer.exit);
        for ran in &mut self.found[first_found..] {
            ran.has_inline_input |= outer.has_inline_input || !outer.piped_from.is_empty();
        }
    }

    /// Does what a command does to the shell that runs it.
    fn follow(&mut self, ran: &Ran, words: &[String], values: &[String]) {
        let program = values[0].to_ascii_lowercase();
        let lists = ListSet::of(&program);
        // cmd's `/d` also changes the drive.
        let is_flag =
            |value: &str| value.len() > 1 && value.starts_with('-') || value.eq_ignore_ascii_case("/d");
        let operand = values[1..].iter().find(|value| !is_flag(value)).map(String::as_str);
        if lists.has(List::PopdCommands) || lists.has(List::CdCommands) && operand == Some("-") {
            if let Some(folder) = self.state.earlier_folders.pop() {
                self.state.folder = folder;
            }
        } else if lists.has(List::CdCommands) || lists.has(List::PushdCommands) {
            self.change_folder(operand.unwrap_or("~"));
        } else if program == "export" {
            for word in words {
                self.export(word);
            }
        } else if program == "unset" {
            let is_unset = |name: &str| values.iter().any(|value| value == name);
            self.state.exports.retain(|export| !assigned_name(export).is_some_and(is_unset));
        } else if program == "set" {
            self.state.stops_on_error |=
                values.iter().any(|value| value.starts_with('-') && value.contains('e'));
            self.state.stops_on_error &= !values.iter().any(|value| value == "+e");
            self.state.has_pipefail |= values.iter().any(|value| value == "pipefail");
        } else if ran.command.task() == "git worktree add" && self.state.remote_folder.is_none() {
            self.note_worktree(values);
        }
    }

    fn change_folder(&mut self, target: &str) {
        if let Some(remote_folder) = &mut self.state.remote_folder {
            *remote_folder = path::join(remote_folder, target);
            return;
        }
        let folder = self.place.resolve(&self.state.folder, &self.expand(target));
        self.state.earlier_folders.push(std::mem::replace(&mut self.state.folder, folder));
    }

    fn note_worktree(&self, values: &[String]) {
        let mut arguments = values.iter().skip_while(|value| *value != "add").skip(1);
        while let Some(argument) = arguments.next() {
            if argument.eq_ignore_ascii_case("-b") {
                arguments.next();
            } else if !argument.starts_with('-') {
                let root = self.place.resolve(&self.state.folder, &self.expand(argument));
                return self.place.add_worktree(&root, &self.state.folder);
            }
        }
    }

    /// `path` with the variable or substitution at its start replaced, if its value is known.
    fn expand(&self, path: &str) -> String {
        let (start, rest) = path.split_at(path.find(['/', '\\']).unwrap_or(path.len()));
        let start = start.trim_matches('"');
        let name = words::variables_read(start).next().unwrap_or_default();
        let mut assignments = self.state.variables.iter().chain(&self.state.exports);
        let value = if start.contains(ASKS_FOR_ROOT) || name.ends_with("_PROJECT_DIR") {
            self.place.locate(&self.state.folder).map(|location| location.root.clone())
        } else if name == "PWD" || start == "$(pwd)" {
            Some(self.state.folder.clone())
        } else if start.starts_with('$') {
            let assignment = assignments.find(|assignment| assigned_name(assignment) == Some(name));
            assignment.map(|assignment| unquote_in(&assignment[name.len() + 1..], self.state.dialect))
        } else {
            None
        };
        match value {
            Some(value) if value.is_empty() => format!(".{rest}"),
            // `ROOT=$(git rev-parse --show-toplevel)`
            Some(value) if value.starts_with("$(") && !start.starts_with("$(") => {
                self.expand(&format!("{value}{rest}"))
            }
            Some(value) => format!("{value}{rest}"),
            None => path.to_owned(),
        }
    }

    fn export(&mut self, assignment: &str) {
        set(&mut self.state.exports, assignment);
    }

    /// Notes `NAME=value`, and the commands in a value such as `$(make version)`.
    fn assign(&mut self, assignment: &str) {
        set(&mut self.state.variables, assignment);
        let value = assignment.split_once('=').map_or("", |(_, value)| value.trim_matches('"'));
        if let Some(script) = value.strip_prefix("$(").and_then(|rest| rest.strip_suffix(')'))
            && !script.starts_with('(')
            && self.state.depth < MAX_SHELLS
        {
            self.in_subshell(|walk| walk.script(script, Exit::Filtered));
        }
    }
}

/// How many variables, and how many neighbours in a pipeline, are remembered. They are copied to each
/// command, so without a limit a long script would cost its length squared.
const MAX_VARIABLES: usize = 16;
const MAX_PIPED: usize = 8;

fn set(assignments: &mut Vec<String>, assignment: &str) {
    let Some(name) = assigned_name(assignment) else { return };
    assignments.retain(|earlier| assigned_name(earlier) != Some(name));
    if assignments.len() == MAX_VARIABLES {
        assignments.remove(0);
    }
    assignments.push(assignment.to_owned());
}

/// What is left of an exit code when the output goes through this stage.
fn exit_behind_filter(stage: &PipelineStage) -> Exit {
    let PipelineStage::Simple(simple) = stage else { return Exit::Filtered };
    let words = &simple.words[prefix_length(&simple.words, &mut Vec::new())..];
    let values = words::values(words, words::unquote);
    let task = Task::of(&values);
    let fits = |rule: Rule| Shape::of(&task, &values).fits(rule);
    if List::EndKeepers.has(&task.program().to_ascii_lowercase()) || fits(Rule::KeepsEnd) {
        Exit::Hidden
    } else if List::StartKeepers.has(task.program()) || fits(Rule::KeepsStart) {
        Exit::Shortened
    } else {
        Exit::Filtered
    }
}

/// What `echo` sends down a pipe is data like a here-document's, and often a password. A short answer
/// such as `y`, or a variable's name, is not.
fn prints_text(words: &[String]) -> bool {
    let is_text = |word: &String| {
        word.len() > 5 && !words::is_name(word.trim_matches('"').strip_prefix('$').unwrap_or("-"))
    };
    words.first().is_some_and(|program| List::TextPrinters.has(&program.to_ascii_lowercase()))
        && words[1..].iter().any(is_text)
}

fn pipeline_text(stages: &[PipelineStage]) -> String {
    let mut text = String::new();
    for (index, stage) in stages.iter().take(MAX_PIPED).enumerate() {
        if index > 0 {
            text += " | ";
        }
        match stage {
            PipelineStage::Simple(simple) if prints_text(&simple.words) => {
                text += &format!("{} {}", simple.words[0], words::CUT);
            }
            PipelineStage::Simple(simple) => {
                let parts: Vec<&str> =
                    simple.words.iter().chain(&simple.redirections).map(String::as_str).collect();
                text += &parts.join(" ");
            }
            _ => text += "(…)",
        }
    }
    text
}
