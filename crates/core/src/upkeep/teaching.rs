//! The commands that a skill teaches, and whether a command that ran is one of them.
//!
//! An agent never copies a step exactly: it picks other files, adds a filter and pipes the output. So a
//! command follows a step if it has the same task and keeps the step's *point*, the words that the skill
//! singles out. In
//!
//! ```text
//! Run `TZ=UTC npm test -- --runInBand --silent`. Without `--runInBand` it hangs.
//! ```
//!
//! the point is `TZ=UTC` and `--runInBand`. `TZ=UTC npm test -- cart --runInBand | tail` follows the step, and
//! `npm test` does not. A call of an API follows a step only if the skill names the path or the operation that it
//! is after.

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};

use crate::shell::tools::List;
use crate::shell::{Command, Purpose, Role, api, commands_with_slots, is_known_program, path};
use crate::skill::mentions::{advised_commands, code_spans, mentions};

pub(super) const MCP_PREFIX: &str = "mcp__";

pub(super) struct Teaching {
    /// Empty if the body starts with none.
    pub title: String,
    pub steps: Vec<TaughtStep>,
    pub medium: Medium,
    body: String,
}

/// What a skill mainly teaches with, which says what following it takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Medium {
    /// It cannot be followed without running one.
    Commands,
    /// It cannot be followed without calling one.
    McpTools,
    /// As a library's reference does. It cannot be followed without writing some.
    SourceCode,
    Prose,
}

pub(super) struct TaughtStep {
    pub command: Command,
    /// The word after its task that tells the task what to do, as `migrate` in `npm run db migrate`.
    verb: Option<String>,
    /// The variables, flags and launcher words that it must be run with.
    needed: Vec<String>,
    /// The flags that it must be run without.
    banned: Vec<String>,
}

impl Teaching {
    pub fn of(body: &str) -> Teaching {
        // A title such as "Run cargo test with --locked" stresses a word, and is no step.
        let (title, body) = match body.split_once('\n') {
            Some((title, rest)) if title.starts_with("# ") => (title, rest),
            _ => ("", body),
        };
        let mentions = mentions(body);
        let mut warned_against = Vec::new();
        for mention in mentions.iter().filter(|mention| mention.is_warning) {
            warned_against.extend(commands_with_slots(&mention.script));
        }
        let spans = code_spans(body);
        let advised = taught_commands(body, &spans);
        // One word is not taken for a command, unless the skill teaches that command in a longer form.
        for command in &advised {
            if body.contains(&format!("`{}` fails", command.task())) {
                warned_against.extend(Command::parse(command.task()));
            }
        }
        let stressed = stressed_words(title, &spans);
        let mut steps = Vec::new();
        for command in &advised {
            steps.push(TaughtStep::of(command, &advised, &warned_against, &stressed));
        }
        Teaching {
            title: title.to_owned(),
            medium: Medium::of(body, steps.len()),
            steps,
            body: body.to_owned(),
        }
    }

    /// The first step that `ran` follows, preferring one with a point.
    pub fn step_followed_by(&self, ran: &Command) -> Option<&TaughtStep> {
        let step =
            self.steps.iter().filter(|step| step.is_followed_by(ran)).min_by_key(|step| !step.has_point())?;
        let is_for_any_call = !step.command.text().contains(['/', '{']);
        match api::target(ran) {
            Some(target) if !is_for_any_call && !self.body.contains(&target) => None,
            _ => Some(step),
        }
    }

    /// Whether it has the agent run more than git and commands that only look around.
    pub fn has_work_to_run(&self) -> bool {
        // A block with no language may hold sentences, which pass for commands of unknown programs.
        self.steps
            .iter()
            .any(|step| step.command.role == Role::Work && is_known_program(step.command.program()))
    }
}

impl Medium {
    fn of(body: &str, steps: usize) -> Medium {
        let much = filled_lines(body).div_ceil(4).max(1);
        if steps >= much {
            Medium::Commands
        } else if body.contains(MCP_PREFIX) {
            Medium::McpTools
        } else if source_lines(body) >= much {
            Medium::SourceCode
        } else {
            Medium::Prose
        }
    }
}

fn filled_lines(text: &str) -> usize {
    text.lines().filter(|line| !line.trim().is_empty()).count()
}

/// How many lines stand in blocks of a programming language.
fn source_lines(body: &str) -> usize {
    let mut lines = 0;
    let mut is_in_source = false;
    for event in Parser::new(body) {
        match event {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))) => {
                let language = info.split([' ', ',']).next().unwrap_or_default();
                is_in_source = !language.is_empty()
                    && !List::ShellLanguages.has(language)
                    && !List::ProseLanguages.has(language);
            }
            Event::End(TagEnd::CodeBlock) => is_in_source = false,
            Event::Text(code) if is_in_source => lines += filled_lines(&code),
            _ => {}
        }
    }
    lines
}

/// `spans` is all that `body` sets as code.
fn taught_commands(body: &str, spans: &[String]) -> Vec<Command> {
    let mut commands = advised_commands(body);
    // A query runs over several lines, none of which is a command by itself.
    for block in spans.iter().filter(|span| span.trim().contains('\n') && span.contains("query=")) {
        commands.extend(commands_with_slots(block).into_iter().filter(api::is_call));
    }
    // A block with no language may hold a drawing, such as a tree of folders.
    commands.retain(|command| command.program().contains(char::is_alphanumeric));
    commands.retain(|command| command.role != Role::Plumbing);
    // Any work looks around, so that shows something only for a skill that teaches nothing else.
    // A call of an API is the exception, since it is known by what it is after.
    if commands.iter().any(|command| command.role != Role::Look) {
        commands.retain(|command| command.role != Role::Look || api::target(command).is_some());
    }
    commands
}

/// The first argument, if it is a plain word.
fn first_word(command: &Command) -> Option<String> {
    let first = command.arguments().into_iter().next()?;
    let is_plain =
        first.split('-').all(|part| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_lowercase()));
    is_plain.then_some(first)
}

/// A test's first word is more often a filter. Where the skill gives a task several, they are its subcommands.
fn verb(command: &Command, advised: &[Command]) -> Option<String> {
    let word = first_word(command)?;
    let mut same_task = advised.iter().filter(|other| other.task() == command.task());
    let is_one_of_several = same_task.any(|other| first_word(other).is_some_and(|other| other != word));
    let is_verb = is_one_of_several || command.is_project_task() && command.purpose != Purpose::Test;
    is_verb.then_some(word)
}

impl TaughtStep {
    fn of(
        command: &Command,
        advised: &[Command],
        warned_against: &[Command],
        stressed: &[String],
    ) -> TaughtStep {
        let is_same_task = |other: &&Command| other.task() == command.task();
        let own = manner(command);
        let wrong_ways: Vec<Vec<String>> = warned_against.iter().filter(is_same_task).map(manner).collect();
        let right_ways: Vec<Vec<String>> = advised.iter().filter(is_same_task).map(manner).collect();

        let mut needed = Vec::new();
        for word in &own {
            // A variable whose value the skill leaves open was often only the earlier agent's own habit.
            let is_given_variable = word.ends_with('=')
                && command.env.iter().any(|set| set.starts_with(word) && !has_open_value(set));
            // "Without it, `npm test` fails" shows no flags at all, and so singles out none of them.
            let is_lacking_in = |wrong: &Vec<String>| {
                !wrong.contains(word) && (!word.starts_with('-') || own.len() == wrong.len() + 1)
            };
            if is_given_variable || stressed.contains(word) || wrong_ways.iter().any(is_lacking_in) {
                needed.push(word.clone());
            }
        }
        let mut banned = Vec::new();
        for word in wrong_ways.iter().flatten() {
            if needed.is_empty() && !right_ways.iter().any(|right| right.contains(word)) {
                banned.push(word.clone());
            }
        }
        TaughtStep { command: command.clone(), verb: verb(command, advised), needed, banned }
    }

    /// Whether it teaches more than which task to run.
    pub fn has_point(&self) -> bool {
        !self.needed.is_empty() || !self.banned.is_empty()
    }

    fn is_followed_by(&self, ran: &Command) -> bool {
        if ran.task() != self.command.task() {
            return false;
        }
        // As with `--help`, it only asked about the task.
        if ran.role == Role::Look && self.command.role != Role::Look {
            return false;
        }
        if let (Some(taught), Some(own)) = (&self.verb, first_word(ran))
            && *taught != own
        {
            return false;
        }
        // A check may be run on any package, but another package's server is another program.
        let is_taught_package = |name: &str| self.command.packages().any(|taught| taught == name);
        if self.command.purpose == Purpose::Serve
            && self.command.packages().next().is_some()
            && !ran.packages().any(is_taught_package)
        {
            return false;
        }
        let is_set_otherwise = |taught: &String| is_fixed_value(taught) && !has_assignment(ran, taught);
        if self.command.env.iter().any(is_set_otherwise) {
            return false;
        }
        let manner = manner(ran);
        self.needed.iter().all(|word| manner.contains(word))
            && !self.banned.iter().any(|word| manner.contains(word))
    }
}

/// How a command is run, apart from what it is run on: `NAME=` for each variable, the name of its launcher,
/// and its flags.
fn manner(command: &Command) -> Vec<String> {
    let mut words = Vec::new();
    for assignment in &command.env {
        words.extend(assignment.split_inclusive('=').next().map(str::to_owned));
    }
    // What follows a launcher's name can be spelled in several ways, as in `mise x` and `mise exec`.
    if let [name, _, ..] = command.launcher()
        && name.chars().all(char::is_alphabetic)
    {
        words.push(name.clone());
    }
    // In `.venv/bin/pytest`, the folder says which copy of the program runs.
    if let Some((folder, _)) = command.words.first().and_then(|first| first.rsplit_once("/bin/")) {
        words.push(format!("{}/bin", path::file_name(folder)));
    }
    for argument in command.arguments() {
        words.extend(flag_name(&argument).map(str::to_owned));
    }
    words
}

/// The flags and variables that stand in the title or by themselves, as [`manner`] writes them.
fn stressed_words(title: &str, spans: &[String]) -> Vec<String> {
    let mut words = Vec::new();
    for text in title.split(' ').chain(spans.iter().map(String::as_str)) {
        match flag_name(text) {
            Some(flag) => words.push(flag.to_owned()),
            None => words.push(format!("{text}=")),
        }
    }
    words
}

/// Whether an assignment's value is a slot, which is read as `_path_`.
fn has_open_value(assignment: &str) -> bool {
    let value = assignment.split_once('=').unwrap_or_default().1.trim_matches(['"', '\'']);
    value.starts_with('_') && value.ends_with('_')
}

/// Whether an assignment gives a plain word, as `TZ=UTC` does. A path or a slot differs from run to run.
fn is_fixed_value(assignment: &str) -> bool {
    assignment.split_once('=').is_some_and(|(_, value)| value.chars().all(char::is_alphanumeric))
}

fn has_assignment(command: &Command, assignment: &str) -> bool {
    command.env.iter().any(|own| own.replace(['"', '\''], "") == assignment)
}

/// `--features` for `--features i18n` and for `--features=i18n`.
fn flag_name(text: &str) -> Option<&str> {
    let name = text.split([' ', '=']).next()?;
    if name.starts_with('-') && name != "--" { Some(name) } else { None }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_follows_a_step_if_it_keeps_the_point() {
        let in_band = "Run `TZ=UTC npm test -- --runInBand --silent`. Without `--runInBand` it hangs.";
        let launcher = "Run `uv run pytest`. Plain `pytest tests` fails.";
        let no_flag = "Run `cargo insta accept`. `cargo insta accept -p web` fails.";
        let by_path = "Run `gh api repos/a/b/pulls/<number>/comments`.";
        let by_verb = "Run `cargo xtask docs build`, then run `cargo xtask docs check-links`.";
        let own_copy = "`python -m pytest` fails. Run `.venv/bin/pytest <path>` instead.";
        let read_then_write =
            "Run `gh api repos/a/b/pulls/<number>/comments`, then run `gh pr comment <number>`.";
        let by_query =
            "```sh\ngh api graphql -f query='\nmutation {\n  closeIssue(input: <id>) { id }\n}'\n```";
        for (body, ran, is_followed) in [
            (in_band, "TZ='UTC' npm test -- cart --runInBand", true),
            (in_band, "TZ=CET npm test -- --runInBand", false),
            (in_band, "TZ=UTC npm test", false),
            (launcher, "uv run pytest -x tests/cart.py", true),
            (launcher, "pytest -x", false),
            (no_flag, "cargo insta accept", true),
            (no_flag, "cargo insta accept -p api", false),
            (
                "# Run cargo test with --locked\nRun `cargo test --locked`. It needs `--locked`.",
                "cargo test",
                false,
            ),
            ("Run `make seed`.", "make test", false),
            ("Run `pnpm --filter api dev`.", "pnpm --filter api dev", true),
            ("Run `pnpm --filter api dev`.", "pnpm --filter desktop dev", false),
            ("Run `pnpm --filter api test`.", "pnpm --filter desktop test", true),
            ("Run `uv run pytest`.\n\n`pytest` fails with `bad interpreter`.", "pytest -q", false),
            ("Run `npm run db migrate`.", "npm run db dump", false),
            (by_verb, "cargo xtask docs check-links --all", true),
            (by_verb, "cargo xtask docs search cart", false),
            ("Run `npm test cart`.", "npm test search", true),
            (own_copy, "../.venv/bin/pytest -x", true),
            (own_copy, "uv run pytest -x", false),
            (read_then_write, "gh api repos/a/b/pulls/7/comments", true),
            (read_then_write, "gh api repos/a/b/pulls/7/files", false),
            ("Run `make seed`.", "make seed --help", false),
            ("Run `OUT=<path> make demo`.", "make demo", true),
            ("Run `OUT=<path> make demo`. It needs `OUT`.", "make demo", false),
            ("# Commit with --signoff\nRun `git commit --signoff`.", "git commit -m x", false),
            ("Run `mise x node -- npm test`. Plain `npm test` fails.", "mise exec -- npm test", true),
            ("Run `gh auth status`.", "gh auth status", true),
            ("Run `git status`, then run `make seed`.", "git status", false),
            (by_path, "gh api --paginate repos/a/b/pulls/7/comments?page=2", true),
            (by_path, "gh api repos/a/b/actions/runs/7", false),
            (by_query, "gh api graphql -f query='mutation { closeIssue(input: $x) { id } }'", true),
            (by_query, "gh api graphql -f query='mutation { addStar(input: $x) { id } }'", false),
        ] {
            let teaching = Teaching::of(body);
            let step = teaching.step_followed_by(&Command::parse(ran).unwrap());
            assert_eq!(step.is_some(), is_followed, "{ran} after {body}");
        }
    }
}
