//! Splits a script into simple commands, and works out which of them its exit code speaks for.

use brush_parser::{Token, ast};

use super::Outcome;
use super::command::{Command, unquote};
use super::path::{self, Place};
use crate::text::among;

/// The parser recurses and backtracks, so a script past either limit is not parsed.
const MAX_SCRIPT_BYTES: usize = 64 * 1024;
const MAX_NESTING: usize = 12;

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
    pub(crate) exit: Exit,
}

/// What the script's exit code says about a command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exit {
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

pub(crate) fn walk(script: &str, folder: &str, place: &Place) -> Option<Vec<Ran>> {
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
        // The parser panics on a file descriptor that is too large for its number.
        let overflows = |word: &str| word.len() > 9 && word.bytes().all(|byte| byte.is_ascii_digit());
        let touches = |pair: &[Token]| pair[0].location().end.index == pair[1].location().start.index;
        if tokens.windows(2).any(|pair| {
            overflows(pair[0].to_str()) && pair[1].to_str().starts_with(['<', '>']) && touches(pair)
        }) {
            return None;
        }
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
