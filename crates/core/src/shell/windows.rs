//! Parses scripts for PowerShell and cmd, as far as finding their commands needs.
//!
//! PowerShell is a whole language, but what agents write in it is mostly commands between `;` and
//! `|`. Expressions such as `$files.Count` run no program and are passed over. Any text can be parsed.

use super::Dialect;
use super::syntax::{Pipeline, PipelineStage, Simple, Statement};
use super::words::{is_name, length_until};
use crate::text::among;

/// Blocks that lie deeper than this are passed over.
const MAX_NESTING: usize = 8;
const BLOCK_KEYWORDS: &str = "if elseif else for foreach while do until switch try catch finally function";
const VALUE_KEYWORDS: &str = "param return throw";

pub(super) fn parse(script: &str, dialect: Dialect) -> Vec<Statement> {
    Parser { rest: script, dialect, depth: 0 }.statements()
}

struct Parser<'s> {
    rest: &'s str,
    dialect: Dialect,
    depth: usize,
}

impl<'s> Parser<'s> {
    fn statements(&mut self) -> Vec<Statement> {
        let mut statements = Vec::new();
        let mut statement = Statement::default();
        let mut pipeline = Pipeline::default();
        while !self.rest.is_empty() {
            let simple = self.simple();
            // After an operator, a new line continues the statement.
            if simple.words.is_empty() && self.take("\n") {
                continue;
            }
            if !simple.words.is_empty() {
                pipeline.stages.push(self.stage(simple));
            }
            let is_fallback = self.take("||");
            if !is_fallback && self.take("|") {
                continue;
            }
            if !pipeline.stages.is_empty() {
                statement.pipelines.push(std::mem::take(&mut pipeline));
            }
            statement.has_fallback |= is_fallback;
            if is_fallback || self.take("&&") {
                continue;
            }
            if !statement.pipelines.is_empty() {
                statements.push(std::mem::take(&mut statement));
            }
            // What is left starts with a separator of one byte, or is empty.
            self.rest = self.rest.get(1..).unwrap_or_default();
        }
        if !pipeline.stages.is_empty() {
            statement.pipelines.push(pipeline);
        }
        if !statement.pipelines.is_empty() {
            statements.push(statement);
        }
        statements
    }

    fn take(&mut self, operator: &str) -> bool {
        let Some(rest) = self.rest.strip_prefix(operator) else { return false };
        self.rest = rest;
        true
    }

    /// The words up to the next operator.
    fn simple(&mut self) -> Simple {
        let mut simple = Simple::default();
        while let Some(word) = self.word() {
            let operator_length = redirection_length(word);
            if operator_length == 0 {
                simple.words.push(word.to_owned());
                continue;
            }
            let (operator, target) = word.split_at(operator_length);
            if operator == "<<" {
                // A POSIX here-document, typed by mistake. The lines that follow are no commands.
                simple.has_inline_input = true;
                self.rest = "";
            } else if target.starts_with('&') {
                simple.redirections.push(word.to_owned());
            } else if let Some(file) = if target.is_empty() { self.word() } else { Some(target) } {
                simple.redirections.push(format!("{operator} {file}"));
            }
        }
        simple
    }

    fn word(&mut self) -> Option<&'s str> {
        self.skip_blanks();
        // In `2>&1` the ampersand is no separator.
        let operator = redirection_length(self.rest);
        let start = if operator > 0 && self.rest[operator..].starts_with('&') { operator + 1 } else { 0 };
        let dialect = self.dialect;
        let length = start + length_until(&self.rest[start..], dialect, |rest| ends_word(rest, dialect));
        let (word, rest) = self.rest.split_at(length);
        self.rest = rest;
        if word.is_empty() { None } else { Some(word) }
    }

    /// Skips spaces, continued lines and comments.
    fn skip_blanks(&mut self) {
        let is_powershell = self.dialect == Dialect::PowerShell;
        let continuations = if is_powershell { ["`\n", "`\r\n"] } else { ["^\n", "^\r\n"] };
        loop {
            self.rest = self.rest.trim_start_matches(|c: char| c.is_whitespace() && c != '\n');
            if is_powershell && self.take("<#") {
                self.rest = self.rest.split_once("#>").map_or("", |(_, after)| after);
            } else if is_powershell && self.rest.starts_with('#') {
                self.rest = &self.rest[self.rest.find('\n').unwrap_or(self.rest.len())..];
            } else if !continuations.iter().any(|continuation| self.take(continuation)) {
                return;
            }
        }
    }

    fn stage(&self, simple: Simple) -> PipelineStage {
        if self.dialect == Dialect::Cmd { self.cmd_stage(simple) } else { self.powershell_stage(simple) }
    }

    fn cmd_stage(&self, mut simple: Simple) -> PipelineStage {
        simple.words[0] = simple.words[0].trim_start_matches('@').to_owned();
        let first = simple.words[0].to_ascii_lowercase();
        let assignment = simple.words[1..].join(" ").trim_matches('"').to_owned();
        if first == "set" && assignment.contains('=') {
            PipelineStage::Export(assignment)
        } else if among(&first, "if for") {
            PipelineStage::Branch(self.blocks(&simple.words, '(', ')'))
        } else if first.starts_with('(') {
            PipelineStage::Group(self.blocks(&simple.words, '(', ')'))
        } else {
            PipelineStage::Simple(simple)
        }
    }

    fn powershell_stage(&self, simple: Simple) -> PipelineStage {
        let first = simple.words[0].to_ascii_lowercase();
        if first.starts_with('$') {
            return self.assignment(&simple.words.join(" "));
        }
        let keyword = first.split(['(', '{']).next().unwrap_or_default();
        let runs_block = first == "&" && simple.words.get(1).is_some_and(|word| word.starts_with('{'));
        if among(keyword, BLOCK_KEYWORDS) || runs_block {
            return PipelineStage::Branch(self.blocks(&simple.words, '{', '}'));
        }
        let is_value =
            first.starts_with(['"', '\'', '(', '[', '@', '{', '-']) || among(keyword, VALUE_KEYWORDS);
        if is_value || first.starts_with(|c: char| c.is_ascii_digit()) && !first.contains(char::is_alphabetic)
        {
            return PipelineStage::Group(Vec::new());
        }
        PipelineStage::Simple(simple)
    }

    /// `$env:NAME = value`, `$name = value` or `$name = command`.
    fn assignment(&self, text: &str) -> PipelineStage {
        let Some((variable, value)) = text[1..].split_once('=') else {
            return PipelineStage::Group(Vec::new());
        };
        let value = value.trim();
        let (scope, name) = variable.trim().split_once(':').unwrap_or(("", variable.trim()));
        if !is_name(name) {
            PipelineStage::Group(Vec::new())
        } else if scope.eq_ignore_ascii_case("env") {
            PipelineStage::Export(format!("{name}={value}"))
        } else if value.starts_with(['"', '\'']) {
            PipelineStage::Simple(Simple { words: vec![format!("{name}={value}")], ..Simple::default() })
        } else {
            PipelineStage::Branch(self.nested(value))
        }
    }

    /// The statements in those of `words` that are blocks.
    fn blocks(&self, words: &[String], opening: char, closing: char) -> Vec<Statement> {
        let insides = words.iter().filter_map(|word| word.strip_suffix(closing)?.split_once(opening));
        insides.flat_map(|(_, inside)| self.nested(inside)).collect()
    }

    fn nested(&self, script: &str) -> Vec<Statement> {
        if self.depth == MAX_NESTING {
            return Vec::new();
        }
        Parser { rest: script, dialect: self.dialect, depth: self.depth + 1 }.statements()
    }
}

fn ends_word(rest: &str, dialect: Dialect) -> bool {
    let separator = if dialect == Dialect::Cmd { '&' } else { ';' };
    rest.starts_with(char::is_whitespace) || rest.starts_with(['|', separator]) || rest.starts_with("&&")
}

/// The length of the operator (`>`, `2>>`, `*>`, `<`) that `word` starts with, or zero.
fn redirection_length(word: &str) -> usize {
    let after_stream = word.strip_prefix(|c: char| c.is_ascii_digit() || c == '*').unwrap_or(word);
    let target = after_stream.trim_start_matches(['>', '<']);
    if target.len() == after_stream.len() { 0 } else { word.len() - target.len() }
}
