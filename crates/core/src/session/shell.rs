//! Splits a script into simple commands, and works out which of them its exit code speaks for.

use brush_parser::ast;
use serde::{Deserialize, Serialize};

use super::command::{Command, unquote};
use super::output::{Report, Verdict};
use super::path::{self, Place};
use super::{Purpose, Role, Shell, Status};
use crate::text::among;

/// The parser recurses and backtracks, so a script past either limit is not parsed.
const MAX_SCRIPT_BYTES: usize = 64 * 1024;
const MAX_NESTING: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Succeeded,
    Failed,
    Unknown,
}

/// A simple command of a script that ran.
#[derive(Debug)]
pub struct Ran {
    pub command: Command,
    /// Relative to the project's root; `None` outside it.
    pub folder: Option<String>,
    pub absolute_folder: String,
    pub outcome: Outcome,
    /// The file that its output was redirected to, as written.
    pub writes: Option<String>,
    /// As in ` < seed.sql`: its redirections from and to files, as written, but for logs.
    pub redirections: String,
    /// Its exit code was lost, but its output reads like a success.
    pub seems_fine: bool,
    /// It read a pipe or a here-document, so its words alone would not repeat it.
    pub has_input: bool,
    exit: Exit,
}

/// What the script's exit code says about a command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Exit {
    /// It is in the closing `&&` chain: a zero means that it succeeded.
    Counts,
    /// Its code is lost, but the end of its output is shown.
    Hidden,
    /// Its code is lost and its output is filtered.
    Filtered,
}

struct Walk<'a> {
    place: &'a Place,
    folder: String,
    exported: Vec<String>,
    errexit: bool,
    pipefail: bool,
    found: Vec<Ran>,
}

pub fn simple_commands(script: &str) -> Option<Vec<Command>> {
    Some(walk(script, "", &Place::default())?.into_iter().map(|ran| ran.command).collect())
}

/// A script's commands, if it holds nothing that their words do not show: no redirection and no
/// substitution.
pub fn plain_commands(script: &str) -> Option<Vec<Command>> {
    let is_plain = !script.replace("2>&1", "").contains(['<', '>', '`']) && !script.contains("$(");
    simple_commands(script).filter(|commands| is_plain && !commands.is_empty())
}

pub(super) fn run_through(shell: &Shell, status: Status, report: &Report, place: &Place) -> Vec<Ran> {
    let Some(mut commands) = walk(&shell.script, shell.folder.as_deref().unwrap_or_default(), place) else {
        return Vec::new();
    };
    match status {
        Status::Ok => commands
            .iter_mut()
            .filter(|ran| ran.exit == Exit::Counts)
            .for_each(|ran| ran.outcome = Outcome::Succeeded),
        Status::Failed | Status::TimedOut => blame(&mut commands, report),
        _ => return commands,
    }
    read_verdict(&mut commands, report);
    commands
}

/// Marks the command that made the script fail, if only one can have.
fn blame(commands: &mut [Ran], report: &Report) {
    let error = report.error.as_deref().unwrap_or_default();
    let chain: Vec<usize> =
        (0..commands.len()).filter(|index| commands[*index].exit == Exit::Counts).collect();
    let is_named = |command: &Command| {
        let program = command.program();
        error.split([':', ' ']).take(3).any(|word| word == program) && error.contains(&format!("{program}:"))
    };
    let tests: &dyn Fn(&Command) -> bool = &|it| {
        it.purpose == Purpose::Test
            && report.verdict == Some(Verdict::Failed)
            && error.to_lowercase().contains("test")
    };
    let narrowings: [&dyn Fn(&Command) -> bool; 4] =
        [&is_named, &|_| true, &|it| !matches!(it.role, Role::Plumbing | Role::Chore), tests];
    let culprit = narrowings.iter().find_map(|fits| {
        let mut suspects = chain.iter().filter(|index| fits(&commands[**index].command));
        suspects.next().filter(|_| suspects.next().is_none()).copied()
    });
    let Some(culprit) = culprit else { return };
    commands[culprit].outcome = Outcome::Failed;
    for index in chain.into_iter().take_while(|index| *index < culprit) {
        commands[index].outcome = Outcome::Succeeded;
    }
}

/// Lets the output speak for the one piece of work whose exit code was lost.
fn read_verdict(commands: &mut [Ran], report: &Report) {
    if commands.iter().any(|ran| ran.outcome == Outcome::Failed && ran.command.role == Role::Work) {
        return;
    }
    let Some(last) = commands.iter().rposition(|ran| ran.command.role == Role::Work) else { return };
    let rivals = commands[..last].iter().filter(|ran| {
        ran.command.role == Role::Work && ran.outcome == Outcome::Unknown && ran.exit != Exit::Counts
    });
    let is_alone = rivals.count() == 0;
    let ran = &mut commands[last];
    match (ran.outcome, report.verdict) {
        (Outcome::Unknown, Some(Verdict::Failed | Verdict::Complained))
            if is_alone && ran.exit != Exit::Counts =>
        {
            ran.outcome = Outcome::Failed
        }
        (Outcome::Unknown, Some(Verdict::Passed)) if ran.exit == Exit::Hidden => {
            ran.outcome = Outcome::Succeeded
        }
        (Outcome::Unknown, Some(verdict @ (Verdict::Quiet | Verdict::Silent)))
            if ran.exit == Exit::Hidden =>
        {
            // Tests that pass say so, and other checks say nothing.
            let purpose = ran.command.purpose;
            ran.seems_fine = !purpose.is_check() || purpose != Purpose::Test && verdict == Verdict::Silent;
        }
        _ => {}
    }
}

fn walk(script: &str, folder: &str, place: &Place) -> Option<Vec<Ran>> {
    let mut walk = Walk {
        place,
        folder: place.absolute(folder),
        exported: Vec::new(),
        errexit: false,
        pipefail: false,
        found: Vec::new(),
    };
    walk.script(script, Exit::Counts)?;
    Some(walk.found)
}

fn nesting(script: &str) -> usize {
    let steps = script.split_inclusive(['(', ')', '{', '}', ' ', '\n', ';']).map(|piece| {
        match piece.trim_end_matches([' ', '\n', ';']) {
            "then" | "do" | "case" => 1,
            "fi" | "done" | "esac" => -1,
            piece => isize::from(piece.ends_with(['(', '{'])) - isize::from(piece.ends_with([')', '}'])),
        }
    });
    steps
        .fold((0usize, 0), |(depth, deepest), step| (depth.saturating_add_signed(step), deepest.max(depth)))
        .1
}

impl Walk<'_> {
    fn script(&mut self, script: &str, exit: Exit) -> Option<()> {
        if script.len() > MAX_SCRIPT_BYTES || nesting(script) > MAX_NESTING {
            return None;
        }
        let options = brush_parser::ParserOptions::default();
        // The tokenizer never ends if the text stops at a here-document with an empty tag, so a word follows.
        let padded = format!("{script}\n:");
        let mut tokens = brush_parser::uncached_tokenize_str(&padded, &options.tokenizer_options()).ok()?;
        tokens.pop_if(|last| last.to_str() == ":")?;
        let program = brush_parser::parse_tokens(&tokens, &options).ok()?;
        self.items(&program.complete_commands.iter().flat_map(|list| &list.0).collect::<Vec<_>>(), exit);
        Some(())
    }

    fn list(&mut self, list: &ast::CompoundList, exit: Exit) {
        self.items(&list.0.iter().collect::<Vec<_>>(), exit);
    }

    fn items(&mut self, items: &[&ast::CompoundListItem], exit: Exit) {
        let lost = if exit == Exit::Counts { Exit::Hidden } else { exit };
        for (index, ast::CompoundListItem(chain, separator)) in items.iter().enumerate() {
            let is_background = matches!(separator, ast::SeparatorOperator::Async);
            let has_fallback = chain.additional.iter().any(|next| matches!(next, ast::AndOr::Or(_)));
            let decides = index + 1 == items.len() || (self.errexit && chain.additional.is_empty());
            let exit = match (is_background, decides && !has_fallback) {
                (true, _) => Exit::Filtered,
                (false, true) => exit,
                (false, false) => lost,
            };
            let rest = chain.additional.iter().map(|(ast::AndOr::And(next) | ast::AndOr::Or(next))| next);
            for pipeline in std::iter::once(&chain.first).chain(rest) {
                self.pipeline(pipeline, if pipeline.bang { Exit::Filtered } else { exit });
            }
        }
    }

    fn pipeline(&mut self, pipeline: &ast::Pipeline, exit: Exit) {
        let keeps_end = |stage: &ast::Command| match stage {
            ast::Command::Simple(it) => {
                it.word_or_name.as_ref().is_some_and(|name| among(&name.value, "tail tee cat"))
            }
            _ => false,
        };
        for (index, stage) in pipeline.seq.iter().enumerate() {
            let later = &pipeline.seq[index + 1..];
            let exit = match exit {
                _ if later.is_empty() => exit,
                Exit::Counts if self.pipefail => exit,
                Exit::Counts | Exit::Hidden if later.iter().all(keeps_end) => Exit::Hidden,
                _ => Exit::Filtered,
            };
            match stage {
                // Under pipefail a filter that cannot fail is not a suspect.
                ast::Command::Simple(_) if self.pipefail && index > 0 && keeps_end(stage) => {}
                ast::Command::Simple(simple) => self.simple(simple, exit, index > 0),
                ast::Command::Compound(compound, _) => self.compound(compound, exit),
                ast::Command::Function(_) | ast::Command::ExtendedTest(..) => {}
            }
        }
    }

    fn compound(&mut self, compound: &ast::CompoundCommand, exit: Exit) {
        use ast::CompoundCommand::*;
        match compound {
            BraceGroup(group) => self.list(&group.list, exit),
            Subshell(subshell) => self.in_subshell(|walk| walk.list(&subshell.list, exit)),
            ForClause(clause) => self.list(&clause.body.list, Exit::Filtered),
            WhileClause(clause) | UntilClause(clause) => self.list(&clause.1.list, Exit::Filtered),
            IfClause(clause) => {
                self.list(&clause.condition, Exit::Filtered);
                self.list(&clause.then, Exit::Filtered);
                clause.elses.iter().flatten().for_each(|branch| self.list(&branch.body, Exit::Filtered));
            }
            _ => {}
        }
    }

    fn in_subshell(&mut self, run: impl FnOnce(&mut Self)) {
        let outer = (self.folder.clone(), self.exported.clone(), self.errexit, self.pipefail);
        run(self);
        (self.folder, self.exported, self.errexit, self.pipefail) = outer;
    }

    fn simple(&mut self, simple: &ast::SimpleCommand, exit: Exit, mut has_input: bool) {
        use ast::CommandPrefixOrSuffixItem as Item;
        let (folder, absolute_folder) = (self.place.relative(&self.folder), self.folder.clone());
        let (mut raw, mut redirections, mut writes) = (Vec::new(), String::new(), None);
        let name = simple.word_or_name.clone().map(Item::Word);
        let suffix = simple.suffix.iter().flat_map(|suffix| &suffix.0);
        for item in simple.prefix.iter().flat_map(|prefix| &prefix.0).chain(&name).chain(suffix) {
            match item {
                Item::Word(word) | Item::AssignmentWord(_, word) => raw.push(word.value.as_str()),
                Item::IoRedirect(ast::IoRedirect::File(
                    None | Some(1),
                    kind,
                    ast::IoFileRedirectTarget::Filename(file),
                )) => {
                    let (name, is_input) =
                        (unquote(&file.value), matches!(kind, ast::IoFileRedirectKind::Read));
                    let (is_device, is_outside) = (name.starts_with("/dev/"), path::is_absolute(&name));
                    has_input |= is_input && is_outside && !is_device;
                    if !is_outside && !name.ends_with(".log") {
                        redirections += &format!(" {kind} {}", file.value);
                    }
                    if !is_input {
                        writes = (!is_device).then_some(name);
                    }
                }
                Item::IoRedirect(ast::IoRedirect::HereDocument(..) | ast::IoRedirect::HereString(..))
                | Item::ProcessSubstitution(..) => has_input = true,
                Item::IoRedirect(_) => {}
            }
        }
        let (assignments, words) = split_prefix(&raw);
        let localise = |word: &&str| self.place.localise(word, folder.as_deref().unwrap_or_default());
        let mut env: Vec<String> =
            self.exported.iter().cloned().chain(assignments.iter().map(localise)).collect();
        let mut local_words: Vec<String> = words.iter().map(localise).collect();
        if let (Some(program), Some(local)) = (words.first(), local_words.first_mut())
            && program.starts_with('/')
            && !local.contains('/')
        {
            local.insert_str(0, "./");
        }
        match words {
            [] => return,
            ["cd" | "pushd", .., target] if *target != "-" => {
                self.folder = path::join(&self.folder, &unquote(target))
            }
            ["cd" | "popd", ..] => self.folder = self.place.absolute(""),
            ["export", ..] => {
                self.exported.extend(local_words.iter().filter(|word| is_assignment(word)).cloned())
            }
            ["set", options @ ..] => {
                self.errexit |= options.iter().any(|it| it.starts_with('-') && it.contains('e'));
                self.pipefail |= options.contains(&"pipefail");
            }
            [shell, "-c" | "-lc", script] if among(path::file_name(shell), "sh bash zsh") => {
                return self.in_subshell(|walk| {
                    walk.exported = std::mem::take(&mut env);
                    walk.script(&unquote(script), exit);
                });
            }
            ["tee", .., file] => writes = Some(unquote(file)),
            _ => {}
        }
        let command = Command::new(env, local_words);
        self.found.push(Ran {
            command,
            folder,
            absolute_folder,
            outcome: Outcome::Unknown,
            seems_fine: false,
            redirections,
            writes,
            has_input,
            exit,
        });
    }
}

/// Splits off assignments, and prefixes such as `time` that change nothing about the command.
fn split_prefix<'a, 'w>(mut words: &'a [&'w str]) -> (Vec<&'w str>, &'a [&'w str]) {
    let mut assignments = Vec::new();
    loop {
        words = match words {
            [first, rest @ ..] if is_assignment(first) => {
                assignments.push(*first);
                rest
            }
            ["env" | "time" | "nohup" | "nice" | "exec" | "command", next, ..] if !next.starts_with('-') => {
                &words[1..]
            }
            ["timeout" | "gtimeout", limit, _, ..] if !limit.starts_with('-') => &words[2..],
            _ => return (assignments, words),
        };
    }
}

fn is_assignment(word: &str) -> bool {
    word.split_once('=').is_some_and(|(name, _)| {
        !name.is_empty() && name.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'_')
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each piece of work as "folder: command: outcome".
    fn run(script: &str, status: Status, output: &str) -> Vec<String> {
        let shell = Shell { script: script.into(), ..Shell::default() };
        let commands =
            run_through(&shell, status, &Report::read(output, status), &Place::new("/srv/shop", "/srv/shop"));
        let work = commands.iter().filter(|ran| ran.command.role == Role::Work);
        work.map(|ran| {
            format!(
                "{}: {}: {:?}",
                ran.folder.as_deref().unwrap_or("outside"),
                ran.command.text(),
                ran.outcome
            )
        })
        .collect()
    }

    #[test]
    fn folders_and_environment_follow_the_script() {
        assert_eq!(
            run(
                "export CI=1; (cd /srv/shop/web && env A=b timeout 9 npm test 2>&1) && make /srv/shop/x && cd /tmp && make",
                Status::Ok,
                ""
            ),
            [
                "web: CI=1 A=b npm test: Succeeded",
                ": CI=1 make x: Succeeded",
                "outside: CI=1 make: Succeeded"
            ]
        );
        assert_eq!(run("bash -lc 'cd api && make lint'", Status::Ok, ""), ["api: make lint: Succeeded"]);
    }

    #[test]
    fn a_piped_check_is_unknown_until_its_output_says_more() {
        assert_eq!(run("npm test | tail -5", Status::Ok, "done"), [": npm test: Unknown"]);
        assert_eq!(run("npm test | tail -5", Status::Ok, "2 failed, 1 passed"), [": npm test: Failed"]);
        assert_eq!(run("npm test | tail -5", Status::Ok, "3 passed"), [": npm test: Succeeded"]);
        assert_eq!(run("npm test | head -5", Status::Ok, "3 passed"), [": npm test: Unknown"]);
        assert_eq!(run("npm test | grep FAIL", Status::Failed, ""), [": npm test: Unknown"]);
        assert_eq!(run("npm test || true", Status::Ok, ""), [": npm test: Unknown"]);
        assert_eq!(run("npm test; echo done", Status::Ok, "done"), [": npm test: Unknown"]);
        assert_eq!(run("set -o pipefail; npm test | tail", Status::Failed, ""), [": npm test: Failed"]);
    }

    #[test]
    fn a_failure_is_blamed_only_when_the_culprit_is_clear() {
        assert_eq!(run("cd web && npm test", Status::Failed, "boom"), ["web: npm test: Failed"]);
        assert_eq!(
            run("cd web && npm test", Status::Failed, "bash: cd: web: No such file or directory"),
            ["web: npm test: Unknown"]
        );
        assert_eq!(
            run("make a && make b", Status::Failed, "boom"),
            [": make a: Unknown", ": make b: Unknown"]
        );
        assert_eq!(run("make lint", Status::Denied, ""), [": make lint: Unknown"]);
    }

    #[test]
    fn text_is_not_taken_for_commands() {
        assert!(run("cat > notes <<'END'\nmake deploy\nEND\necho 'a && make b'", Status::Ok, "").is_empty());
    }

    #[test]
    fn an_empty_here_document_tag_ends() {
        for script in ["cat <<''", "$(<<E $( >= ", "a <<'' \\"] {
            assert!(run(script, Status::Ok, "").is_empty());
        }
    }

    #[test]
    fn deep_nesting_is_refused() {
        assert!(run(&format!("{}make{}", "( ".repeat(20_000), " )".repeat(9)), Status::Ok, "").is_empty());
    }
}
