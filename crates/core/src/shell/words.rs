//! Single words of a command line: splitting, quoting and telling their kinds apart.

use std::borrow::Cow;

use super::Dialect;

/// Stands for text that was not kept.
pub(crate) const CUT: &str = "'<text>'";

/// The words of one simple command, quotes included. Any text can be split, even if masking has
/// taken a closing quote out of it.
pub(crate) fn split(text: &str, dialect: Dialect) -> Vec<&str> {
    let mut words = Vec::new();
    let mut rest = text.trim_start();
    while !rest.is_empty() {
        let plain = plain_length(rest.as_bytes());
        let length =
            plain + length_until(&rest[plain..], dialect, |rest| rest.starts_with(char::is_whitespace));
        words.push(&rest[..length]);
        rest = rest[length..].trim_start();
    }
    words
}

/// How many bytes at the start are of the common kinds that mean nothing to any shell. Most words have no others.
pub(super) fn plain_length(text: &[u8]) -> usize {
    text.iter()
        .take_while(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'.' | b'/' | b'_'))
        .count()
}

/// How many bytes come before the first place, outside quotes and brackets, at which `ends` is true
/// of the remaining text.
pub(super) fn length_until(text: &str, dialect: Dialect, ends: impl Fn(&str) -> bool) -> usize {
    let escape = match dialect {
        Dialect::Posix => '\\',
        Dialect::PowerShell => '`',
        Dialect::Cmd => '^',
    };
    // The marks that will close what is open, innermost last.
    let mut open: Vec<char> = Vec::new();
    let mut index = 0;
    while let Some(character) = text[index..].chars().next() {
        let rest = &text[index..];
        if open.is_empty() && ends(rest) {
            return index;
        }
        let innermost = open.last().copied();
        let mut length = character.len_utf8();
        if innermost == Some(character) {
            open.pop();
        } else if innermost == Some('\'') {
            // Nothing is special between single quotes.
        } else if character == escape {
            length += rest[length..].chars().next().map_or(0, char::len_utf8);
        } else if rest.starts_with("$(") && dialect != Dialect::Cmd {
            open.push(')');
            length = 2;
        } else if innermost == Some('"') {
            // Nor is anything else between double quotes.
        } else if let Some(whole) = here_string_length(rest, dialect) {
            length = whole;
        } else {
            match character {
                '"' => open.push('"'),
                '\'' if dialect != Dialect::Cmd => open.push('\''),
                '`' if dialect == Dialect::Posix => open.push('`'),
                '(' => open.push(')'),
                '{' if dialect == Dialect::PowerShell => open.push('}'),
                _ => {}
            }
        }
        index += length;
    }
    index
}

/// The length of the PowerShell here-string (`@'` to `'@` at the start of a line) that `text` starts with.
fn here_string_length(text: &str, dialect: Dialect) -> Option<usize> {
    if dialect != Dialect::PowerShell {
        return None;
    }
    let closing = match text.get(..2)? {
        "@'" => "\n'@",
        "@\"" => "\n\"@",
        _ => return None,
    };
    Some(text.find(closing).map_or(text.len(), |start| start + closing.len()))
}

/// The value of a word.
pub(crate) fn unquote(word: &str) -> String {
    if !has_quoting(word) {
        return word.to_owned();
    }
    let is_windows_path = word.contains(":\\") || word.contains(".\\");
    if is_windows_path {
        return word.trim_matches(['"', '\'']).to_owned();
    }
    posix_value(word).unwrap_or_else(|| word.to_owned())
}

/// `None` if a quote is left open.
fn posix_value(word: &str) -> Option<String> {
    // Mostly there is one pair of quotes and no escape, and often a long message between them.
    if let Some(inside) = between(word, '\'').filter(|inside| !inside.contains('\'')) {
        return Some(inside.to_owned());
    }
    let is_plain = |inside: &&str| memchr::memchr2(b'"', b'\\', inside.as_bytes()).is_none();
    if let Some(inside) = between(word, '"').filter(is_plain) {
        return Some(inside.to_owned());
    }
    Some(shlex::split(word)?.join(" "))
}

/// The value of each word by `unquote`. Most commands have nothing to unquote.
pub(super) fn values(words: &[String], unquote: impl Fn(&str) -> String) -> Cow<'_, [String]> {
    if words.iter().any(|word| has_quoting(word)) {
        words.iter().map(|word| unquote(word)).collect()
    } else {
        Cow::Borrowed(words)
    }
}

fn has_quoting(word: &str) -> bool {
    word.bytes().any(|byte| matches!(byte, b'"' | b'\'' | b'\\'))
}

/// As [`unquote`], for a word whose dialect is known. On Windows a backslash escapes nothing.
pub(crate) fn unquote_in(word: &str, dialect: Dialect) -> String {
    if dialect == Dialect::Posix {
        if word.starts_with(['"', '\''])
            && let Some(value) = posix_value(word)
        {
            return value;
        }
        return unquote(word);
    }
    if let Some(inside) = between(word, '\'') {
        inside.replace("''", "'")
    } else if let Some(inside) = between(word, '"') {
        inside.replace("`\"", "\"").replace("`$", "$")
    } else {
        word.to_owned()
    }
}

fn between(word: &str, quote: char) -> Option<&str> {
    word.strip_prefix(quote)?.strip_suffix(quote)
}

/// `script` as one word of a POSIX command line.
pub(crate) fn quote(script: &str) -> String {
    if !script.contains('\'') {
        format!("'{script}'")
    } else if !script.contains(['"', '$', '`', '\\']) {
        format!("\"{script}\"")
    } else {
        format!("'{}'", script.replace('\'', r"'\''"))
    }
}

/// The name in a `NAME=value` word.
pub(crate) fn assigned_name(word: &str) -> Option<&str> {
    let length = word.bytes().position(|byte| !is_name_character(byte.into()))?;
    if length > 0 && word.as_bytes()[length] == b'=' { Some(&word[..length]) } else { None }
}

pub(super) fn is_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(is_name_character)
}

fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

/// The names of the variables that `text` reads, as in `$NAME`, `${NAME}` and `$env:NAME`.
pub(crate) fn variables_read(text: &str) -> impl Iterator<Item = &str> {
    text.split('$').skip(1).filter_map(|after| {
        let after = after.trim_start_matches('{').trim_start_matches("env:");
        after.split(|character| !is_name_character(character)).next().filter(|name| !name.is_empty())
    })
}

/// A redirection from or to a file.
pub(crate) struct FileRedirection<'t> {
    pub operator: &'t str,
    /// As written, quotes included.
    pub file: &'t str,
}

impl FileRedirection<'_> {
    pub fn is_input(&self) -> bool {
        self.operator.ends_with('<')
    }

    /// Whether it keeps the command's ordinary output.
    pub fn is_output(&self) -> bool {
        !self.is_input() && !self.operator.starts_with('2')
    }
}

/// The files in a command's redirections, such as `< seed.sql > out.txt 2>&1`. Devices are no files.
pub(crate) fn redirected_files(redirections: &str, dialect: Dialect) -> Vec<FileRedirection<'_>> {
    let mut files = Vec::new();
    let mut words = split(redirections, dialect).into_iter();
    while let Some(operator) = words.next() {
        if operator.ends_with(['<', '>', '|'])
            && let Some(file) = words.next()
            && !is_device(file)
        {
            files.push(FileRedirection { operator, file });
        }
    }
    files
}

fn is_device(file: &str) -> bool {
    file.starts_with("/dev/") || file.eq_ignore_ascii_case("$null") || file.eq_ignore_ascii_case("nul")
}
