//! A command as a skill's file names it, in `before` and in `on_failure`.
//!
//! | Pattern | Matches | Does not match |
//! |---|---|---|
//! | `git commit` | `git -C web commit -m x` | `echo git commit` |
//! | `git push --force` | `git push origin --force` | `git push` |
//! | `pytest` | `uv run pytest -x` | |
//! | `gh api <repo>/reactions` | `gh api repos/a/b/issues/7/reactions` | `gh api user` |
//! | `git commit after api/**/*.ts` | `git commit`, once such a file has been edited | |
//! | `npm test without TZ=UTC` | `npm test` | `TZ=UTC npm test` |
//! | `npm test without npx prisma generate` | `npm test` | `npx prisma generate && npm test` |
//! | `working on tests or *.snap` | No command, but the agent's first touch of such a file | |

use serde::{Deserialize, Serialize};

use super::files;
use crate::shell::words::{assigned_name, unquote};
use crate::shell::{Command, Dialect, commands_within};

const WITHOUT: &str = " without ";
const AFTER: &str = " after ";
const FILES_ONLY: &str = "working on ";
const OR: &str = " or ";
/// Takes the place of a slot such as `<file>`, which a shell would read as a redirection.
const SLOT: &str = "__slot__";

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct CommandPattern {
    /// As [`Command::task`] names it.
    pub task: String,
    arguments: Vec<String>,
    /// What the skill says to do: variables, flags or a whole command.
    fix: Option<String>,
    /// It counts only once one of these files has been edited. Empty if it always counts.
    files: Vec<String>,
}

impl CommandPattern {
    /// The task of a pattern that is about files, and matches no command.
    pub const WORKING_ON: &str = "working-on";

    pub fn parse(text: &str) -> Option<CommandPattern> {
        if let Some(files) = text.strip_prefix(FILES_ONLY) {
            let task = CommandPattern::WORKING_ON.to_owned();
            return Some(CommandPattern {
                task,
                arguments: Vec::new(),
                fix: None,
                files: alternatives(files),
            });
        }
        let (command, fix) = match text.split_once(WITHOUT) {
            Some((command, fix)) => (command, Some(fix.trim().to_owned())),
            None => (text, None),
        };
        let (command, files) = match command.split_once(AFTER) {
            Some((command, files)) => (command, alternatives(files)),
            None => (command, Vec::new()),
        };
        let command = last_command(command)?;
        Some(CommandPattern { task: command.task().to_owned(), arguments: command.arguments(), fix, files })
    }

    /// The text of the pattern for `command` once one of `files` has been edited.
    pub fn text_after(command: &str, files: &[&str]) -> String {
        format!("{command}{AFTER}{}", files.join(OR))
    }

    /// The text of the pattern for any work on one of `files`.
    pub fn text_working_on(files: &[String]) -> String {
        format!("{FILES_ONLY}{}", files.join(OR))
    }

    /// The files that `text` is about, if it is a pattern for files and not for a command.
    pub fn files_in(text: &str) -> Option<&str> {
        text.strip_prefix(FILES_ONLY)
    }

    /// Whether it counts, now that these files have been edited.
    pub fn is_due<'f>(&self, mut edited: impl Iterator<Item = &'f str>) -> bool {
        self.files.is_empty() || edited.any(|path| self.lists(path))
    }

    /// Which of the files that it names with `working on` takes in `path`.
    pub fn entry_for_working_on(&self, path: &str) -> Option<&str> {
        if self.task != CommandPattern::WORKING_ON {
            return None;
        }
        self.files.iter().map(String::as_str).find(|pattern| files::is_among(path, pattern))
    }

    fn lists(&self, path: &str) -> bool {
        self.files.iter().any(|pattern| files::is_among(path, pattern))
    }

    /// The text of the pattern for `command` when it lacks `fix`.
    pub fn text_without(command: &str, fix: &str) -> String {
        format!("{command}{WITHOUT}{fix}")
    }

    pub fn program(&self) -> &str {
        self.task.split(' ').next().unwrap_or_default()
    }

    /// Whether `command`, which is one of `script`, is this one and lacks its fix.
    pub fn matches(&self, command: &Command, script: &[Command]) -> bool {
        // `git stash` takes in `git stash pop`.
        let is_this_task = is_within(command.task(), &self.task);
        is_this_task && has_arguments(command, &self.arguments) && !self.is_fixed(command, script)
    }

    /// Whether `command` has the fix, or `script` runs it first.
    pub fn is_fixed(&self, command: &Command, script: &[Command]) -> bool {
        let Some(fix) = &self.fix else { return false };
        let words: Vec<String> = without_slots(fix).split(' ').map(str::to_owned).collect();
        if fix.starts_with('-') {
            return has_arguments(command, &words);
        }
        if words.iter().all(|word| assigned_name(word).is_some()) {
            return has_variables(command, &words);
        }
        let Some(taught) = last_command(fix) else { return false };
        if taught.task() == command.task() {
            return adds_something(&taught) && has_all_of(command, &taught);
        }
        let mut earlier = script.iter().take_while(|earlier| *earlier != command);
        earlier.any(|earlier| earlier.task() == taught.task() && has_all_of(earlier, &taught))
    }
}

fn alternatives(text: &str) -> Vec<String> {
    text.split(OR).map(|file| file.trim().to_owned()).collect()
}

/// The last, so that `cd web && npm test` means the tests.
fn last_command(text: &str) -> Option<Command> {
    let mut commands = commands_within(&without_slots(text), Dialect::Posix);
    commands.retain(|command| !command.task().is_empty());
    commands.pop()
}

fn without_slots(text: &str) -> String {
    let mut plain = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('<')
        && let Some((name, after)) = after.split_once('>')
        && name.starts_with(char::is_alphabetic)
    {
        plain.push_str(before);
        plain.push_str(SLOT);
        rest = after;
    }
    plain + rest
}

fn is_within(task: &str, wider: &str) -> bool {
    task.strip_prefix(wider).is_some_and(|rest| rest.is_empty() || rest.starts_with(' '))
}

/// Whether `taught` is more than the bare task.
fn adds_something(taught: &Command) -> bool {
    !taught.env.is_empty() || taught.words.join(" ") != taught.task()
}

fn has_all_of(command: &Command, taught: &Command) -> bool {
    taught.launcher().iter().all(|word| command.launcher().contains(word))
        && has_variables(command, &taught.env)
        && has_arguments(command, &taught.arguments())
}

/// `--features i18n` is the same as `--features=i18n`. An argument that is only a slot may be missing.
fn has_arguments(command: &Command, wanted: &[String]) -> bool {
    let arguments = command.arguments();
    let own: Vec<&str> = arguments.iter().flat_map(|argument| argument.split('=')).collect();
    let mut wanted = wanted.iter().flat_map(|argument| argument.split('=')).map(unquote);
    wanted.all(|part| part == SLOT || own.iter().any(|own| fits(own, &part, SLOT)))
}

/// Whether `text` is `pattern`, with anything in the place of each `slot`.
pub(super) fn fits(text: &str, pattern: &str, slot: &str) -> bool {
    let Some((start, rest)) = pattern.split_once(slot) else { return text == pattern };
    let (middle, end) = rest.rsplit_once(slot).unwrap_or(("", rest));
    let Some(mut inner) = text.strip_prefix(start).and_then(|text| text.strip_suffix(end)) else {
        return false;
    };
    for part in middle.split(slot) {
        match inner.split_once(part) {
            Some((_, after)) => inner = after,
            None => return false,
        }
    }
    true
}

fn has_variables(command: &Command, wanted: &[String]) -> bool {
    let is_same = |own: &String, wanted: &String| {
        assigned_name(own) == assigned_name(wanted)
            && (wanted.contains(SLOT) || unquote(own) == unquote(wanted))
    };
    wanted.iter().all(|wanted| command.env.iter().any(|own| is_same(own, wanted)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_matches_its_task_unless_the_fix_is_there() {
        for (pattern, script, expected) in [
            ("git commit", "git add . && git -C web commit -m x", true),
            ("git commit", "echo git commit; git log --grep commit", false),
            ("git push --force", "git push origin --force", true),
            ("git push --force", "git push", false),
            ("pytest", "uv run pytest -x", true),
            ("terraform", "terraform apply", true),
            ("make deploy", "ssh box 'cd app && make deploy'", true),
            ("make deploy", "make deploy-docs", false),
            ("gh pr merge <number>", "gh pr merge 12", true),
            ("gh api <repo>/issues/<number>/reactions", "gh api repos/a/b/issues/7/reactions --jq .", true),
            ("gh api <repo>/issues/<number>/reactions", "gh api repos/a/b/issues/7", false),
            ("gh api <text>threads<text>", "gh api graphql -f query='{ threads { id } }'", true),
            ("npm test without TZ=UTC", "TZ=CET npm test", true),
            ("npm test without TZ=UTC", "export TZ='UTC'; npm test", false),
            ("cargo test without --features i18n", "cargo test --features=i18n", false),
            ("cargo test without --features i18n", "cargo test --features ssr", true),
            ("pytest without poetry run pytest", "poetry run pytest -x", false),
            ("pytest without poetry run pytest", "pytest -x", true),
            ("npm test without npm test", "npm test", true),
            ("npm test without npx prisma generate", "npx prisma generate && npm test", false),
            ("npm test without npx prisma generate", "npm test && npx prisma generate", true),
        ] {
            let parsed = CommandPattern::parse(pattern).unwrap();
            let commands = commands_within(script, Dialect::Posix);
            let matches = commands.iter().any(|command| parsed.matches(command, &commands));
            assert_eq!(matches, expected, "{pattern} in {script}");
        }
    }

    #[test]
    fn a_pattern_with_files_is_due_once_one_is_edited() {
        let pattern = CommandPattern::parse("git commit after api/**/*.ts or schema.sql").unwrap();
        for (path, expected) in [
            ("/srv/shop/api/orders/list.ts", true),
            ("api/list.ts", true),
            (r"C:\shop\schema.sql", true),
            ("/srv/shop/openapi/list.ts", false),
            ("/srv/shop/api/list.tsx", false),
        ] {
            assert_eq!(pattern.is_due([path].into_iter()), expected, "{path}");
        }
    }
}
