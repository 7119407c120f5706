//! Reads `name = value` as any language, format or script writes it.

use crate::text::among;

const SIGNS: [&str; 6] = ["=>", ":=", "=", ":", "：", "＝"];
const QUOTES: [(char, char); 6] =
    [('"', '"'), ('\'', '\''), ('`', '`'), ('“', '”'), ('«', '»'), ('「', '」')];
/// What may stand between a name and its sign. French has a space there that does not break.
const AFTER_NAME: [char; 10] = ['"', '\'', '\\', ']', '*', '`', ' ', '\t', '\u{a0}', '\u{202f}'];

/// What follows a word in a name. After the `PASSWORD` of `PASSWORD_PROD: a&b`, the name's ending is
/// `_PROD`, the gap is a space, the value is `a` and the whole word is `a&b`.
pub(super) struct Assignment<'a> {
    pub name_ending: &'a str,
    pub gap: &'a str,
    pub value: &'a str,
    pub whole_word: &'a str,
    pub is_quoted: bool,
    /// Whether it is `name=value` with no spaces.
    pub is_tight: bool,
    ends_line: bool,
}

impl<'a> Assignment<'a> {
    pub fn parse(text: &'a str) -> Option<Assignment<'a>> {
        let after_name = text.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_' || c == '-');
        let at_sign = after_name.trim_start_matches(AFTER_NAME);
        let after_sign = SIGNS.iter().find_map(|sign| at_sign.strip_prefix(sign))?;
        if after_sign.starts_with([':', '=']) {
            return None;
        }
        // Markdown may close its bold after the colon.
        let after_sign = after_sign.strip_prefix("**").unwrap_or(after_sign);
        let at_value = after_sign.trim_start();
        let gap = &after_sign[..after_sign.len() - at_value.len()];
        let value = value_at(at_value);
        Some(Assignment {
            name_ending: &text[..text.len() - after_name.len()],
            gap,
            value,
            whole_word: at_value.split(|c: char| c.is_whitespace() || "，。".contains(c)).next()?,
            is_quoted: quoted_at(at_value).is_some() && !at_value.starts_with('`'),
            is_tight: after_name.starts_with('=') && gap.is_empty(),
            ends_line: at_value.lines().next().is_some_and(|line| line.trim_end() == value),
        })
    }

    /// Whether the value is given as it is, though it may be a plain word, and is not code or a sentence.
    pub fn is_literal(&self) -> bool {
        if self.value.len() < 6 || self.gap.contains('\n') {
            return false;
        }
        if self.is_quoted {
            return !self.value.contains(' ');
        }
        (self.ends_line || self.is_tight) && is_plain_word(self.value)
    }
}

/// The quoted string or bare word with which `text` starts.
pub(super) fn value_at(text: &str) -> &str {
    let ends_value = |c: char| c.is_whitespace() || "\"'`\\,;&|)]}，。；、）".contains(c);
    quoted_at(text).unwrap_or_else(|| &text[..text.find(ends_value).unwrap_or(text.len())])
}

fn quoted_at(text: &str) -> Option<&str> {
    let unescaped = text.strip_prefix('\\').unwrap_or(text);
    let (open, close) = QUOTES.into_iter().find(|(open, _)| unescaped.starts_with(*open))?;
    let inside = unescaped[open.len_utf8()..].split([close, '\\', '\n']).next()?;
    // In "set `TOKEN=` in `.env`" the mark closes what came before.
    (!inside.starts_with(' ')).then_some(inside)
}

/// A word, or several with hyphens, that is not a variable such as `args.login` or a type.
pub(super) fn is_plain_word(word: &str) -> bool {
    const TYPES: &str = "required optional boolean number integer varchar undefined secretstr securestring";
    word.chars().all(|c| c.is_alphanumeric() || c == '-') && !among(&word.to_lowercase(), TYPES)
}
