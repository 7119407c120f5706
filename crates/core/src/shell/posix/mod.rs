//! Parses scripts for sh, bash and zsh.
//!
//! Every command of a history passes through here, and only its outline is wanted. A parser that is made
//! for running scripts would also take words and here-documents apart, at many times the cost.
//!
//! Each method reads one construct, and gives `None` if the script does not go on as that one must.

mod tokens;

use super::syntax::{Pipeline, PipelineStage, Simple, Statement};
use tokens::ShellToken;

/// A script past either limit is not parsed.
const MAX_SCRIPT_BYTES: usize = 256 * 1024;
const MAX_NESTING: usize = 12;

/// Words that end a list of statements when they stand in a command's place.
const CLOSING_WORDS: [&str; 10] = ["}", "do", "done", "then", "elif", "else", "fi", "esac", "in", "]]"];
const CASE_ENDS: [&str; 3] = [";;", ";&", ";;&"];

pub(super) fn parse(script: &str) -> Option<Vec<Statement>> {
    if script.len() > MAX_SCRIPT_BYTES {
        return None;
    }
    let mut tokens = tokens::tokens(script)?;
    tokens.reverse();
    let mut parser = ScriptParser { tokens, depth: 0 };
    let statements = parser.statements()?;
    if *parser.peek() == ShellToken::End { Some(statements) } else { None }
}

struct ScriptParser {
    /// Those that are left, with the next one last.
    tokens: Vec<ShellToken>,
    depth: usize,
}

impl ScriptParser {
    /// As many statements as follow, which may be none.
    fn statements(&mut self) -> Option<Vec<Statement>> {
        if self.depth > MAX_NESTING {
            return None;
        }
        self.depth += 1;
        let mut statements = Vec::new();
        self.skip_newlines();
        while self.is_at_command() {
            let mut statement = self.chain()?;
            statement.is_background = self.take("&");
            let is_ended = statement.is_background || self.take(";") || self.take("\n");
            statements.push(statement);
            if !is_ended {
                break;
            }
            self.skip_newlines();
        }
        self.depth -= 1;
        Some(statements)
    }

    /// Statements, and then the word or operator that closes them.
    fn statements_until(&mut self, closing: &str) -> Option<Vec<Statement>> {
        let statements = self.statements()?;
        self.expect(closing)?;
        Some(statements)
    }

    fn is_at_command(&self) -> bool {
        match self.peek() {
            ShellToken::Word(word) => !CLOSING_WORDS.contains(&word.as_str()),
            ShellToken::Operator(operator) => *operator == "(" || is_redirection(operator),
            ShellToken::End => false,
            _ => true,
        }
    }

    /// Pipelines joined by `&&` or `||`.
    fn chain(&mut self) -> Option<Statement> {
        let mut statement = Statement::default();
        loop {
            statement.pipelines.push(self.pipeline()?);
            if self.take("||") {
                statement.has_fallback = true;
            } else if !self.take("&&") {
                return Some(statement);
            }
            self.skip_newlines();
        }
    }

    fn pipeline(&mut self) -> Option<Pipeline> {
        let mut pipeline = Pipeline::default();
        let is_timed = self.take("time");
        if is_timed {
            self.take("-p");
        }
        while self.take("!") {
            pipeline.is_negated = !pipeline.is_negated;
        }
        if (is_timed || pipeline.is_negated) && !self.is_at_command() {
            return Some(pipeline);
        }
        loop {
            let mut stage = self.command()?;
            let pipes_errors = self.take("|&");
            if pipes_errors && let PipelineStage::Simple(simple) = &mut stage {
                simple.redirections.push("2>&1".to_owned());
            }
            pipeline.stages.push(stage);
            if !pipes_errors && !self.take("|") {
                return Some(pipeline);
            }
            self.skip_newlines();
        }
    }

    fn command(&mut self) -> Option<PipelineStage> {
        if !self.is_at_command() {
            return None;
        }
        let has_brackets_after_name = matches!(self.tokens[..], [.., ShellToken::Operator(")"), ShellToken::Operator("("), ShellToken::Word(ref name)] if !name.ends_with('='));
        if self.take("function") || has_brackets_after_name {
            return self.function();
        }
        if self.is_at_compound() {
            return self.compound();
        }
        self.simple().map(PipelineStage::Simple)
    }

    fn function(&mut self) -> Option<PipelineStage> {
        let name = self.word()?;
        if self.take("(") {
            self.expect(")")?;
        }
        self.skip_newlines();
        Some(PipelineStage::Function(name, vec![Statement::of(self.compound()?)]))
    }

    fn is_at_compound(&self) -> bool {
        *self.peek() == ShellToken::Arithmetic
            || matches!(self.next_text(), "(" | "{" | "[[" | "if" | "while" | "until" | "for" | "case")
    }

    fn compound(&mut self) -> Option<PipelineStage> {
        let stage = match self.tokens.pop()? {
            ShellToken::Arithmetic => PipelineStage::Branch(Vec::new()),
            ShellToken::Operator("(") => PipelineStage::Subshell(self.statements_until(")")?),
            ShellToken::Word(keyword) => match keyword.as_str() {
                "{" => PipelineStage::Group(self.statements_until("}")?),
                "[[" => self.test()?,
                "if" => PipelineStage::Branch(self.if_branches()?),
                "while" | "until" => PipelineStage::Branch(self.while_loop()?),
                "for" => PipelineStage::Branch(self.for_loop()?),
                "case" => PipelineStage::Branch(self.case_branches()?),
                _ => return None,
            },
            _ => return None,
        };
        // The redirections of a whole block are not kept.
        while self.is_at_redirection() {
            self.redirection(&mut Simple::default())?;
        }
        Some(stage)
    }

    /// The rest of `[[ … ]]`, which runs nothing.
    fn test(&mut self) -> Option<PipelineStage> {
        while !self.take("]]") {
            self.tokens.pop()?;
        }
        Some(PipelineStage::Group(Vec::new()))
    }

    fn if_branches(&mut self) -> Option<Vec<Statement>> {
        let mut statements = Vec::new();
        loop {
            statements.extend(self.statements_until("then")?);
            statements.extend(self.statements()?);
            if !self.take("elif") {
                break;
            }
        }
        if self.take("else") {
            statements.extend(self.statements()?);
        }
        self.expect("fi")?;
        Some(statements)
    }

    fn while_loop(&mut self) -> Option<Vec<Statement>> {
        let mut statements = self.statements_until("do")?;
        statements.extend(self.statements_until("done")?);
        Some(statements)
    }

    fn for_loop(&mut self) -> Option<Vec<Statement>> {
        if self.tokens.pop_if(|token| *token == ShellToken::Arithmetic).is_none() {
            self.word()?;
            self.skip_newlines();
            if self.take("in") {
                while self.word().is_some() {}
            }
        }
        self.take(";");
        self.skip_newlines();
        self.expect("do")?;
        self.statements_until("done")
    }

    fn case_branches(&mut self) -> Option<Vec<Statement>> {
        self.word()?;
        self.skip_newlines();
        self.expect("in")?;
        self.skip_newlines();
        let mut statements = Vec::new();
        while !self.take("esac") {
            self.take("(");
            self.word()?;
            while self.take("|") {
                self.word()?;
            }
            self.expect(")")?;
            statements.extend(self.statements()?);
            self.tokens.pop_if(|token| matches!(token, ShellToken::Operator(end) if CASE_ENDS.contains(end)));
            self.skip_newlines();
        }
        Some(statements)
    }

    fn simple(&mut self) -> Option<Simple> {
        let mut simple = Simple::default();
        loop {
            if let Some(mut word) = self.word() {
                if word.ends_with('=') && self.take("(") {
                    word += &self.array()?;
                }
                simple.words.push(word);
            } else if self.is_at_redirection() {
                self.redirection(&mut simple)?;
            } else {
                return Some(simple);
            }
        }
    }

    /// The rest of `NAME=(a b)`, with its brackets and on one line.
    fn array(&mut self) -> Option<String> {
        let mut items = Vec::new();
        loop {
            self.skip_newlines();
            if self.take(")") {
                return Some(format!("({})", items.join(" ")));
            }
            items.push(self.word()?);
        }
    }

    fn is_at_redirection(&self) -> bool {
        match self.peek() {
            ShellToken::Operator(operator) => is_redirection(operator),
            token => matches!(token, ShellToken::Descriptor(_) | ShellToken::HereDocument),
        }
    }

    fn redirection(&mut self, simple: &mut Simple) -> Option<()> {
        let descriptor = match self.tokens.pop_if(|token| matches!(token, ShellToken::Descriptor(_))) {
            Some(ShellToken::Descriptor(number)) => number,
            _ => String::new(),
        };
        let ShellToken::Operator(operator) = self.tokens.pop()? else {
            // A here-document.
            simple.has_inline_input = true;
            return Some(());
        };
        // `diff <(a) <(b)` and `read x < <(a)`.
        let is_redirected_too = self.take("<") || self.take(">");
        if is_redirected_too || self.next_text() == "(" {
            self.expect("(")?;
            self.statements_until(")")?;
            simple.has_inline_input = true;
            return Some(());
        }
        let target = self.word()?;
        match operator {
            "<<<" => simple.has_inline_input = true,
            ">&" | "<&" => simple.redirections.push([&descriptor, operator, &target].concat()),
            _ => simple.redirections.push([&descriptor, operator, " ", &target].concat()),
        }
        Some(())
    }

    fn peek(&self) -> &ShellToken {
        self.tokens.last().unwrap_or(&ShellToken::End)
    }

    /// Empty unless a word or an operator is next.
    fn next_text(&self) -> &str {
        match self.peek() {
            ShellToken::Word(word) => word,
            ShellToken::Operator(operator) => operator,
            _ => "",
        }
    }

    /// Takes the next token if it is this word or operator.
    fn take(&mut self, text: &str) -> bool {
        let is_next = self.next_text() == text;
        if is_next {
            self.tokens.pop();
        }
        is_next
    }

    fn expect(&mut self, text: &str) -> Option<()> {
        if self.take(text) { Some(()) } else { None }
    }

    fn word(&mut self) -> Option<String> {
        match self.tokens.pop_if(|token| matches!(token, ShellToken::Word(_)))? {
            ShellToken::Word(word) => Some(word),
            _ => None,
        }
    }

    fn skip_newlines(&mut self) {
        while self.take("\n") {}
    }
}

fn is_redirection(operator: &str) -> bool {
    operator.contains(['<', '>'])
}

#[cfg(test)]
mod tests {
    use crate::shell::simple_commands;

    fn commands(script: &str) -> Option<Vec<String>> {
        Some(simple_commands(script)?.iter().map(|command| command.text()).collect())
    }

    #[test]
    fn commands_are_found_in_every_construct() {
        for (script, expected) in [
            ("a 1 && b |& c; ! time d & e # f\n\ng \\\n 2", vec!["a 1", "b", "c", "d", "e", "g 2"]),
            ("if a; then b; elif c; then d; else e; fi > log", vec!["a", "b", "c", "d", "e"]),
            ("for x in do 2\ndo a $x; done; while b; do c; done", vec!["a $x", "b", "c"]),
            ("for ((i = 0; i < 3; i++)); do a; done; ((i << 1)); ((b) && c)", vec!["a", "b", "c"]),
            ("case $x in a|b) c;; (d) ;; *) e\nesac", vec!["c", "e"]),
            ("f() { a; }; function g { b; }; [[ -f x && 1 < 2 ]] && (c)", vec!["a", "b", "c"]),
            ("a <<-'E' | b\n\tc \"\n\tE\nd <<< x 2>&1", vec!["a", "b", "d"]),
            ("a <(b) done; X=(1\n2) c; d < <(e); 20260101120000>f g", vec!["a done", "X=(1 2) c", "d", "g"]),
        ] {
            assert_eq!(commands(script).unwrap(), expected, "{script}");
        }
    }

    #[test]
    fn a_word_is_kept_as_written() {
        for word in [
            "\"$(cat <<'E'\nit's (odd\nE\n)\"",
            r#"'a; b'"c \" $(d ")")"\ é"#,
            "${A:-'}' b}$((1 << (2)))`a | b`",
            r"$'a\'b'!(c|d)#e",
        ] {
            assert_eq!(commands(&format!("run {word} x")).unwrap(), [format!("run {word} x")]);
        }
    }

    #[test]
    fn what_is_left_open_is_refused() {
        for script in
            ["a 'b", "a &&", "a >", "cat <<''", "$(<<E $( >= ", "a <<E\nb", "if a; then b", "a )", "[["]
        {
            assert_eq!(commands(script), None, "{script}");
        }
    }

    #[test]
    fn deep_nesting_is_refused() {
        for opening in ["( ", "(", "$(", "${", "\"$(", "{ ", "if ", "f() ( ", "a <("] {
            assert_eq!(commands(&format!("{}make", opening.repeat(20_000))), None, "{opening}");
        }
    }
}
