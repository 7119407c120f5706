//! A command as a skill's file names it, in `before` and in `on_failure`.
//!
//! | Pattern | Matches | Does not match |
//! |---|---|---|
//! | `git commit` | `git -C web commit -m x` | `echo git commit` |
//! | `git push --force` | `git push origin --force` | `git push` |
//! | `pytest` | `uv run pytest -x` | |
//! | `gh api <repo>/reactions` | `gh api repos/a/b/issues/7/reactions` | `gh api user` |
//! | `git commit after api/**/*.ts` | `git commit`, once such a file has been edited | |
//! | `git commit unless only docs` | `git commit -a` | `git add README.md && git commit`, if no code was edited |
//! | `what follows npm test` | `npm test`, once it has run | |
//! | `npm test without TZ=UTC` | `npm test` | `TZ=UTC npm test` |
//! | `npm test without npx prisma generate` | `npm test` | `npx prisma generate && npm test` |
//! | `working on tests or *.snap` | No command, but the agent's first touch of such a file | |

use serde::{Deserialize, Serialize};

use super::files;
use crate::shell::words::{assigned_name, unquote};
use crate::shell::{Command, Dialect, commands_within};

const WITHOUT: &str = " without ";
const AFTER: &str = " after ";
const UNLESS_ONLY: &str = " unless only ";
const WITH_RESULT: &str = "what follows ";
const FILES_ONLY: &str = "working on ";
const OR: &str = " or ";
/// Takes the place of a slot such as `<file>`, which a shell would read as a redirection.
const SLOT: &str = "__slot__";

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct CommandPattern {
    /// As [`Command::task`] names it.
    pub task: String,
    arguments: Vec<String>,
    /// What the skill says to do: variables, flags or a whole command.
    fix: Option<String>,
    /// It counts only once one of these files has been edited. Empty if it always counts.
    files: Vec<String>,
    /// It does not count for a script that stages only such files, if no others have been edited.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    exempt_files: Vec<String>,
    /// The skill has nothing to change about the command, so it comes with the result and holds nothing.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub waits_for_result: bool,
}

impl CommandPattern {
    /// The task of a pattern that is about files, and matches no command.
    pub const WORKING_ON: &str = "working-on";

    pub fn parse(text: &str) -> Option<CommandPattern> {
        if let Some(files) = text.strip_prefix(FILES_ONLY) {
            let task = CommandPattern::WORKING_ON.to_owned();
            return Some(CommandPattern { task, files: alternatives(files), ..CommandPattern::default() });
        }
        let run_first = CommandPattern::command_run_first(text);
        let (command, fix) = split_off(run_first.unwrap_or(text), WITHOUT);
        let (command, exempt_files) = split_off(command, UNLESS_ONLY);
        let (command, files) = split_off(command, AFTER);
        let command = last_command(command)?;
        Some(CommandPattern {
            task: command.task().to_owned(),
            arguments: command.arguments(),
            fix: fix.map(str::to_owned),
            files: files.map(alternatives).unwrap_or_default(),
            exempt_files: exempt_files.map(alternatives).unwrap_or_default(),
            waits_for_result: run_first.is_some(),
        })
    }

    /// The text of the pattern for `command`, except where it commits nothing but `files`.
    pub fn text_unless_only(command: &str, files: &str) -> String {
        format!("{command}{UNLESS_ONLY}{files}")
    }

    /// The text of the pattern for the result of `command`.
    pub fn text_with_result(command: &str) -> String {
        format!("{WITH_RESULT}{command}")
    }

    /// The command that `text` is about, if it is a pattern for a command's result.
    pub fn command_run_first(text: &str) -> Option<&str> {
        text.strip_prefix(WITH_RESULT)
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

    /// Whether it counts in `script`, now that these files have been edited.
    pub fn is_due(&self, script: &[Command], edited: &[&str]) -> bool {
        let has_its_edit = !self.waits_for_edits() || edited.iter().any(|path| self.lists(path));
        has_its_edit && !self.is_exempt(script, edited)
    }

    pub fn names_a_fix(&self) -> bool {
        self.fix.is_some()
    }

    pub fn waits_for_edits(&self) -> bool {
        !self.files.is_empty()
    }

    /// Edits by a subagent, a script or the user are not among `edited`, so the script must name what it commits.
    fn is_exempt(&self, script: &[Command], edited: &[&str]) -> bool {
        if self.exempt_files.is_empty() {
            return false;
        }
        let is_exempt_file =
            |path: &str| self.exempt_files.iter().any(|pattern| files::is_among(path, pattern));
        let Some(staged) = staged_by(script) else { return false };
        staged.iter().all(|path| is_exempt_file(path)) && edited.iter().all(|path| is_exempt_file(path))
    }

    /// Which of the files that it names with `working on` takes in `path`.
    pub fn entry_for_working_on(&self, path: &str) -> Option<&str> {
        if self.task != CommandPattern::WORKING_ON {
            return None;
        }
        self.files.iter().map(String::as_str).find(|pattern| files::is_among(path, pattern))
    }

    /// Whether `path` is among the files that it names with `after` or `working on`.
    pub fn lists(&self, path: &str) -> bool {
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

/// The text before `keyword`, and what comes after it if it is there.
fn split_off<'t>(text: &'t str, keyword: &str) -> (&'t str, Option<&'t str>) {
    match text.split_once(keyword) {
        Some((start, rest)) => (start, Some(rest.trim())),
        None => (text, None),
    }
}

/// The arguments of a script's `git add`. `None` if it has none, or commits more than it adds.
fn staged_by(script: &[Command]) -> Option<Vec<String>> {
    let takes_all = |flag: &String| {
        let is_short = flag.starts_with('-') && flag[1..].chars().all(|letter| letter.is_ascii_alphabetic());
        flag == "--all" || is_short && flag.contains('a')
    };
    let mut staged = Vec::new();
    for command in script {
        match command.task() {
            "git add" | "git rm" | "git mv" => staged.extend(command.arguments()),
            "git commit" if command.arguments().iter().any(takes_all) => return None,
            _ => {}
        }
    }
    if staged.is_empty() { None } else { Some(staged) }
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
            assert_eq!(pattern.is_due(&[], &[path]), expected, "{path}");
        }
    }

    #[test]
    fn a_commit_is_exempt_only_if_all_that_is_known_of_it_is() {
        let pattern = CommandPattern::parse("git commit unless only docs").unwrap();
        for (script, edited, expected) in [
            ("git add README.md docs/a.md && git commit -m 'Add a page'", "README.md", false),
            ("git add README.md && git commit -m x", "cart.py", true),
            ("git add README.md cart.py && git commit -m x", "README.md", true),
            ("git add -A && git commit -m x", "README.md", true),
            ("git add README.md && git commit -am x", "README.md", true),
            ("git commit -m x", "README.md", true),
        ] {
            let commands = commands_within(script, Dialect::Posix);
            assert_eq!(pattern.is_due(&commands, &[edited]), expected, "{script} after {edited}");
        }
    }
}
