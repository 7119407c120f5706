//! Cuts a script into words and operators.
//!
//! A word is kept as written, with its quotes and substitutions. So this only has to find where each one
//! ends: in `git commit -m "$(cat <<EOF … EOF)"` that is after a here-document that may hold any quote.

use super::MAX_NESTING;
use crate::shell::words::plain_length;

/// Most scripts have fewer.
const USUAL_TOKENS: usize = 32;
/// An operator stands before any shorter one that it starts with.
const OPERATORS: [&str; 24] = [
    "\n", "&&", "||", "|&", "|", ";;&", ";;", ";&", ";", ">&", ">>", ">|", ">", "&>>", "&>", "&", "(", ")",
    "<<<", "<<-", "<<", "<&", "<>", "<",
];

#[derive(Debug, PartialEq)]
pub(super) enum ShellToken {
    Word(String),
    Operator(&'static str),
    /// The `2` of `2>&1`.
    Descriptor(String),
    /// `<<TAG`. Its lines are passed over.
    HereDocument,
    /// `(( … ))`
    Arithmetic,
    End,
}

/// `None` if a quote, a bracket or a here-document is left open. The last token is [`ShellToken::End`].
pub(super) fn tokens(script: &str) -> Option<Vec<ShellToken>> {
    let mut scanner = Scanner { script, ..Scanner::default() };
    let mut tokens = Vec::with_capacity(USUAL_TOKENS);
    while tokens.last() != Some(&ShellToken::End) {
        tokens.push(scanner.token()?);
    }
    if scanner.here_documents.is_empty() { Some(tokens) } else { None }
}

#[derive(Default)]
struct Scanner<'s> {
    script: &'s str,
    position: usize,
    /// How many substitutions are open.
    depth: usize,
    /// Those that start after the current line.
    here_documents: Vec<HereDocument>,
    /// Where a backslash has joined two lines.
    continuations: Vec<usize>,
}

struct HereDocument {
    tag: String,
    /// It was opened by `<<-`.
    strips_tabs: bool,
}

impl Scanner<'_> {
    fn token(&mut self) -> Option<ShellToken> {
        self.skip_gap();
        let Some(first) = self.peek() else { return Some(ShellToken::End) };
        if !is_operator_start(first) {
            let word = self.word()?;
            let is_descriptor =
                matches!(self.peek(), Some(b'<' | b'>')) && word.bytes().all(|byte| byte.is_ascii_digit());
            return Some(if is_descriptor { ShellToken::Descriptor(word) } else { ShellToken::Word(word) });
        }
        if let Some(length) = arithmetic_length(self.rest()) {
            self.position += length;
            return Some(ShellToken::Arithmetic);
        }
        let operator = *OPERATORS.iter().find(|operator| {
            operator.as_bytes()[0] == first && self.rest().starts_with(operator.as_bytes())
        })?;
        self.position += operator.len();
        if operator == "<<" || operator == "<<-" {
            self.open_here_document(operator == "<<-")?;
            return Some(ShellToken::HereDocument);
        }
        if operator == "\n" {
            self.skip_here_documents()?;
        }
        Some(ShellToken::Operator(operator))
    }

    fn rest(&self) -> &[u8] {
        &self.script.as_bytes()[self.position..]
    }

    fn peek(&self) -> Option<u8> {
        self.rest().first().copied()
    }

    /// Passes over blanks, joined lines and a comment.
    fn skip_gap(&mut self) {
        loop {
            match self.rest() {
                [b' ' | b'\t', ..] | [b'\\'] => self.position += 1,
                [b'\\', b'\n', ..] => self.skip_escape(),
                rest @ [b'#', ..] => self.position += rest.iter().take_while(|byte| **byte != b'\n').count(),
                _ => return,
            }
        }
    }

    /// The word that starts here, with its lines joined.
    fn word(&mut self) -> Option<String> {
        let mut start = self.position;
        let earlier_continuations = self.continuations.len();
        loop {
            self.position += plain_length(self.rest());
            match self.rest() {
                // A pattern such as `!(a|b)`.
                [b'@' | b'!' | b'?' | b'+' | b'*', b'(', ..] => {
                    self.position += 1 + bracket_length(&self.rest()[1..])?
                }
                [byte, ..] if !is_operator_start(*byte) && !matches!(byte, b' ' | b'\t') => {
                    self.skip_piece()?
                }
                _ => break,
            }
        }
        let mut word = String::with_capacity(self.position - start);
        for &backslash in &self.continuations[earlier_continuations..] {
            word += &self.script[start..backslash];
            start = backslash + 2;
        }
        Some(word + &self.script[start..self.position])
    }

    /// Passes over one byte, or over all of what it opens.
    fn skip_piece(&mut self) -> Option<()> {
        match self.rest() {
            [b'\'', ..] => self.position += 2 + self.script[self.position + 1..].find('\'')?,
            [b'$', b'\'', ..] => {
                self.position += 1;
                self.skip_escaped_text(b'\'')?;
            }
            [b'"', ..] => {
                self.position += 1;
                loop {
                    self.position +=
                        self.rest().iter().position(|byte| matches!(byte, b'"' | b'\\' | b'`' | b'$'))?;
                    if self.peek()? == b'"' {
                        break;
                    }
                    self.skip_quoted_piece()?;
                }
                self.position += 1;
            }
            _ => self.skip_quoted_piece()?,
        }
        Some(())
    }

    /// As [`Scanner::skip_piece`], for what is special between double quotes too.
    fn skip_quoted_piece(&mut self) -> Option<()> {
        match self.rest() {
            [b'\\', ..] => self.skip_escape(),
            [b'`', ..] => self.skip_escaped_text(b'`')?,
            [b'$', b'(', b'(', ..] => self.position += 1 + bracket_length(&self.rest()[1..])?,
            [b'$', b'(' | b'{', ..] => self.skip_substitution()?,
            _ => self.position += 1,
        }
        Some(())
    }

    fn skip_escape(&mut self) {
        if self.rest().starts_with(b"\\\n") {
            self.continuations.push(self.position);
        }
        self.position = self.script.len().min(self.position + 2);
    }

    /// From one `quote` to the next that has no backslash before it.
    fn skip_escaped_text(&mut self, quote: u8) -> Option<()> {
        self.position += 1;
        while self.peek()? != quote {
            if self.peek()? == b'\\' {
                self.skip_escape();
            } else {
                self.position += 1;
            }
        }
        self.position += 1;
        Some(())
    }

    /// `$( … )` or `${ … }`.
    fn skip_substitution(&mut self) -> Option<()> {
        if self.depth == MAX_NESTING {
            return None;
        }
        let is_variable = self.rest().starts_with(b"${");
        self.position += 2;
        self.depth += 1;
        if is_variable {
            while self.peek()? != b'}' {
                self.skip_piece()?;
            }
            self.position += 1;
        } else {
            self.skip_commands()?;
        }
        self.depth -= 1;
        Some(())
    }

    /// Up to the `)` that closes a substitution.
    fn skip_commands(&mut self) -> Option<()> {
        // A line that ends in here does not start the here-documents of the line outside.
        let outer_documents = std::mem::take(&mut self.here_documents);
        let mut open_brackets = 1;
        while open_brackets > 0 {
            match self.token()? {
                ShellToken::Operator("(") => open_brackets += 1,
                ShellToken::Operator(")") => open_brackets -= 1,
                ShellToken::End => return None,
                _ => {}
            }
        }
        self.here_documents = outer_documents;
        Some(())
    }

    fn open_here_document(&mut self, strips_tabs: bool) -> Option<()> {
        self.skip_gap();
        let written = self.word()?;
        if written.is_empty() {
            return None;
        }
        self.here_documents.push(HereDocument { tag: written.replace(['\'', '"', '\\'], ""), strips_tabs });
        Some(())
    }

    fn skip_here_documents(&mut self) -> Option<()> {
        let mut lines = self.script[self.position..].split_inclusive('\n');
        for HereDocument { tag, strips_tabs } in self.here_documents.drain(..) {
            loop {
                let line = lines.next()?;
                self.position += line.len();
                let text = if strips_tabs { line.trim_start_matches('\t') } else { line };
                if text.trim_end_matches('\n') == tag {
                    break;
                }
            }
        }
        Some(())
    }
}

fn is_operator_start(byte: u8) -> bool {
    matches!(byte, b'&' | b'|' | b';' | b'<' | b'>' | b'(' | b')' | b'\n')
}

/// The length of the `(( … ))` that `text` starts with. `((a) && b)` is two subshells.
fn arithmetic_length(text: &[u8]) -> Option<usize> {
    if !text.starts_with(b"((") {
        return None;
    }
    let inner_end = 1 + bracket_length(&text[1..])?;
    if text.get(inner_end) == Some(&b')') { Some(inner_end + 1) } else { None }
}

/// The length of the `( … )` that `text` starts with.
fn bracket_length(text: &[u8]) -> Option<usize> {
    let mut depth = 0;
    let mut length = 0;
    while depth <= MAX_NESTING {
        match text.get(length)? {
            b'(' => depth += 1,
            b')' => depth -= 1,
            b'\\' => length += 1,
            _ => {}
        }
        length += 1;
        if depth == 0 {
            return Some(length);
        }
    }
    None
}
