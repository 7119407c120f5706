//! One way in which a command was written, taken apart for comparing it with others.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rustc_hash::FxHashMap;

use super::cues::CUES;
use super::graphql;
use crate::evidence::CommandRun;
use crate::shell::tools::List;
use crate::shell::words::{assigned_name, unquote};
use crate::shell::{Command, Purpose, Role, is_test_filter};
use crate::text::among;

pub(super) const MCP_PREFIX: &str = "mcp__";

pub(super) struct Spelling {
    /// The first run that was written this way, without its errors.
    pub run: CommandRun,
    pub command: Command,
    /// The command's task, or an MCP tool's server.
    pub task: String,
    /// `NAME=value` for each variable that can matter. Any scratch folder is the same value.
    pub variables: Vec<String>,
    /// Each flag with the value that follows it.
    pub flags: Vec<String>,
    /// What it is pointed at: packages, files and test filters.
    pub targets: Vec<String>,
    /// It changes files in a way that might be the real fix of a failure.
    pub changes_files: bool,
    has_succeeded: AtomicBool,
    /// It asks an address on this machine, as `curl localhost:3000/health` does.
    pub is_probe: bool,
    /// What its GraphQL query does.
    pub operation: Option<String>,
}

#[derive(Default)]
pub(super) struct Spellings {
    /// By folder and line. `None` stands for looking around.
    known: FxHashMap<(String, String), Option<Arc<Spelling>>>,
}

impl Spellings {
    pub fn of(&mut self, run: &CommandRun) -> Option<Arc<Spelling>> {
        let key = (run.folder.to_string(), run.line());
        self.known.entry(key).or_insert_with(|| Spelling::of(run).map(Arc::new)).clone()
    }
}

impl Spelling {
    fn of(run: &CommandRun) -> Option<Spelling> {
        let command = run.command();
        // Asking a service, as `gh api` and `kubectl get` do, can take knowledge of the project.
        let local_address = local_address(&command).filter(|_| run.through.is_empty());
        let asks_service =
            command.task().contains(' ') && command.program() != "git" || local_address.is_some();
        let asks_for_help = || command.words.iter().any(|word| among(word, "--help --version -h"));
        if command.role == Role::Plumbing || command.role == Role::Look && (!asks_service || asks_for_help())
        {
            return None;
        }
        let operation = command.words.iter().find_map(|word| graphql::operation(word)).map(str::to_owned);
        let tool_name = command.task().strip_prefix(MCP_PREFIX).and_then(|name| name.split_once("__"));
        let task = if let Some((server, _)) = tool_name {
            format!("{MCP_PREFIX}{server}")
        } else if let Some(object) = operation.as_ref().or(local_address.as_ref()) {
            format!("{} {object}", command.task())
        } else {
            with_endpoint(&command)
        };
        let (flags, targets) = split_arguments(&command);
        Some(Spelling {
            changes_files: run.changes_files(&command) || CUES.tree_movers.contains(command.task()),
            variables: command.env.iter().filter_map(|assignment| variable(assignment)).collect(),
            run: CommandRun { errors: Vec::new(), ..run.clone() },
            has_succeeded: AtomicBool::new(false),
            is_probe: local_address.is_some(),
            operation,
            task,
            flags,
            targets,
            command,
        })
    }

    /// Whether some run of it succeeded.
    pub fn has_succeeded(&self) -> bool {
        self.has_succeeded.load(Ordering::Relaxed)
    }

    pub fn note_success(&self) {
        self.has_succeeded.store(true, Ordering::Relaxed);
    }

    pub fn is_tool(&self) -> bool {
        self.task.starts_with(MCP_PREFIX)
    }

    /// Whether it only tells if the code is sound, or tidies it.
    pub fn is_check(&self) -> bool {
        let purpose = self.command.purpose;
        self.command.role == Role::Work && !self.is_tool() && (purpose.is_check() || purpose == Purpose::Fix)
    }

    /// Whether it makes tests expect whatever they last printed, as `insta accept` does.
    pub fn approves_output(&self) -> bool {
        crate::text::words(&self.task).any(|word| CUES.approvals.contains(word))
    }

    /// Whether its operands are only the part of the code that one session chose to check.
    pub fn picks_part(&self) -> bool {
        self.is_check() && self.command.purpose != Purpose::Build
    }

    /// The other machine that it was run on: a destination of `ssh`, or a launcher such as `wsl`.
    pub fn server(&self) -> Option<&str> {
        let launcher = self.run.through.first()?;
        match launcher.split([' ', '.']).next()? {
            "ssh" => launcher.rsplit(' ').next(),
            program => Some(program).filter(|program| List::RemoteLaunchers.has(program)),
        }
    }

    /// Its flags, with those that pick a part of the project, such as `--lib`.
    pub fn all_flags(&self) -> impl Iterator<Item = &String> {
        self.flags.iter().chain(self.targets.iter().filter(|target| CUES.narrowing_flags.contains(target)))
    }

    /// What stands in front of the task, as in `poetry run` and `ssh box`.
    pub fn launcher(&self) -> String {
        let through = self.run.through.iter().map(|launcher| &**launcher);
        let mut words: Vec<&str> =
            through.chain(self.command.launcher().iter().map(String::as_str)).collect();
        words.pop_if(|program| program.trim_start_matches("./") == self.command.program());
        words.join(" ")
    }
}

/// `uv run` and `uv run --` are one way of launching, as are `mise x tox --` and `mise exec tox@4 --`.
/// Flags, as in `pnpm --filter api exec`, make another.
pub(super) fn launcher_family(launcher: &str) -> String {
    let mut kept = Vec::new();
    let mut follows_flag = false;
    for word in launcher.split(' ').filter(|word| *word != "--") {
        if kept.is_empty() || follows_flag || word.starts_with('-') {
            kept.push(word);
        }
        follows_flag = word.starts_with('-');
    }
    kept.join(" ")
}

/// The address on this machine that a web client asks, without its scheme and query.
fn local_address(command: &Command) -> Option<String> {
    if !CUES.web_clients.contains(command.program()) {
        return None;
    }
    for argument in command.arguments() {
        let address = argument.split_once("://").map_or(&*argument, |(_, address)| address);
        if CUES.local_hosts.iter().any(|host| address.starts_with(host)) {
            return address.split('?').next().map(str::to_owned);
        }
    }
    None
}

/// For a command that calls any address, as `gh api` does, the address is part of the task.
fn with_endpoint(command: &Command) -> String {
    let task = command.task();
    let is_address = |argument: &String| argument.contains('/') && !argument.contains([' ', '=']);
    match command.arguments().into_iter().find(is_address).filter(|_| CUES.api_clients.contains(task)) {
        Some(address) => {
            let last = crate::text::words(address.split('?').next().unwrap_or_default())
                .filter(|part| part.chars().all(char::is_lowercase))
                .last();
            format!("{task} {}", last.unwrap_or_default())
        }
        None => task.to_owned(),
    }
}

fn variable(assignment: &str) -> Option<String> {
    let name = assigned_name(assignment)?;
    if CUES.cosmetic_variables.contains(name) {
        return None;
    }
    let value = unquote(&assignment[name.len() + 1..]);
    Some(format!("{name}={}", if is_scratch(&value) { "<scratch>" } else { &value }))
}

/// Whether `value` is a path to a temporary file or folder.
pub(super) fn is_scratch(value: &str) -> bool {
    value.contains(['/', '$']) && crate::text::words(value).any(|part| CUES.scratch_folders.contains(part))
}

fn split_arguments(command: &Command) -> (Vec<String>, Vec<String>) {
    let mut flags: Vec<String> = Vec::new();
    let mut targets: Vec<String> = command.packages().map(str::to_owned).collect();
    let mut awaits_value = false;
    for argument in command.significant_arguments() {
        let name = argument.split('=').next().unwrap_or_default();
        let picks_tests = command.purpose == Purpose::Test && is_test_filter(name);
        let is_setting = argument.contains('=') && name == name.to_uppercase();
        let open_flag = flags.last_mut().filter(|_| awaits_value);
        awaits_value = false;
        if argument == "--" {
            continue;
        } else if picks_tests || CUES.narrowing_flags.contains(&argument) {
            targets.push(argument);
        } else if argument.starts_with('-') || is_setting {
            awaits_value = !argument.contains('=');
            flags.push(argument);
        } else if let Some(flag) = open_flag
            && (!argument.contains(['/', '.']) || CUES.file_flags.contains(flag))
        {
            *flag = format!("{flag} {argument}");
        } else {
            targets.push(argument);
        }
    }
    (flags, targets)
}
