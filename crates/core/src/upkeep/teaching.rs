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

use crate::shell::{Command, Purpose, Role, api, commands_with_slots};
use crate::skill::mentions::{advised_commands, code_spans, mentions};

pub(super) const MCP_PREFIX: &str = "mcp__";

pub(super) struct Teaching {
    pub steps: Vec<TaughtStep>,
    /// Commands make up much of it, so it cannot be followed without running one.
    pub is_mostly_commands: bool,
    body: String,
}

pub(super) struct TaughtStep {
    pub command: Command,
    /// The variables, flags and launcher words that it must be run with.
    needed: Vec<String>,
    /// The flags that it must be run without.
    banned: Vec<String>,
}

impl Teaching {
    pub fn of(body: &str) -> Teaching {
        // A title such as "Run cargo test with --locked" names a step, and is not one.
        let body = match body.split_once('\n') {
            Some((title, rest)) if title.starts_with("# ") => rest,
            _ => body,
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
        let lone_flags: Vec<&str> = spans.iter().filter_map(|span| flag_name(span)).collect();
        let mut steps = Vec::new();
        for command in &advised {
            steps.push(TaughtStep::of(command, &advised, &warned_against, &lone_flags));
        }
        let length = body.lines().filter(|line| !line.trim().is_empty()).count();
        Teaching { is_mostly_commands: steps.len() * 4 >= length.max(1), steps, body: body.to_owned() }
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

    /// Whether its work is done with an MCP server's tools.
    pub fn names_mcp_tools(&self) -> bool {
        self.body.contains(MCP_PREFIX)
    }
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
    if commands.iter().any(|command| command.role != Role::Look) {
        commands.retain(|command| command.role != Role::Look);
    }
    commands
}

/// The word that tells a project's task what to do, as `migrate` in `npm run db migrate`.
fn verb(command: &Command) -> Option<String> {
    let first = command.arguments().into_iter().next()?;
    let is_verb = command.is_project_task()
        && command.purpose != Purpose::Test
        && first.chars().all(|character| character.is_ascii_lowercase());
    is_verb.then_some(first)
}

impl TaughtStep {
    fn of(
        command: &Command,
        advised: &[Command],
        warned_against: &[Command],
        lone_flags: &[&str],
    ) -> TaughtStep {
        let is_same_task = |other: &&Command| other.task() == command.task();
        let own = manner(command);
        let wrong_ways: Vec<Vec<String>> = warned_against.iter().filter(is_same_task).map(manner).collect();
        let right_ways: Vec<Vec<String>> = advised.iter().filter(is_same_task).map(manner).collect();

        let mut needed = Vec::new();
        for word in &own {
            let is_variable = word.ends_with('=');
            // "Without it, `npm test` fails" shows no flags at all, and so singles out none of them.
            let is_lacking_in = |wrong: &Vec<String>| {
                !wrong.contains(word) && (!word.starts_with('-') || own.len() == wrong.len() + 1)
            };
            if is_variable || lone_flags.contains(&word.as_str()) || wrong_ways.iter().any(is_lacking_in) {
                needed.push(word.clone());
            }
        }
        let mut banned = Vec::new();
        for word in wrong_ways.iter().flatten() {
            if needed.is_empty() && !right_ways.iter().any(|right| right.contains(word)) {
                banned.push(word.clone());
            }
        }
        TaughtStep { command: command.clone(), needed, banned }
    }

    /// Whether it teaches more than which task to run.
    pub fn has_point(&self) -> bool {
        !self.needed.is_empty() || !self.banned.is_empty()
    }

    fn is_followed_by(&self, ran: &Command) -> bool {
        if ran.task() != self.command.task() {
            return false;
        }
        if let (Some(taught), Some(own)) = (verb(&self.command), verb(ran))
            && taught != own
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

/// How a command is run, apart from what it is run on: `NAME=` for each variable, the words of its launcher,
/// and its flags.
fn manner(command: &Command) -> Vec<String> {
    let mut words = Vec::new();
    for assignment in &command.env {
        words.extend(assignment.split_inclusive('=').next().map(str::to_owned));
    }
    if let [launcher @ .., _program] = command.launcher() {
        words.extend(launcher.iter().filter(|word| word.chars().all(char::is_alphabetic)).cloned());
    }
    for argument in command.arguments() {
        words.extend(flag_name(&argument).map(str::to_owned));
    }
    words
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
            ("Run `uv run pytest`.\n\n`pytest` fails with `bad interpreter`.", "pytest -q", false),
            ("Run `npm run db migrate`.", "npm run db dump", false),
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
