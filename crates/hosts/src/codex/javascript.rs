//! Finds the tool calls in a script, without running it.
//!
//! Newer models call their tools from JavaScript:
//!
//! ```text
//! const checks = ["make lint", "make test"];
//! await Promise.all(checks.map(cmd => tools.exec_command({cmd, workdir: "api"})));
//! ```
//!
//! That is two calls of `exec_command`. This module follows literals, the constants that hold them
//! and loops over literal lists. Anything that has to be computed comes out as `null`, never as a guess.

use std::collections::HashMap;

use serde_json::{Map, Value};

/// Bounds on what a hostile or generated script can cost.
const MAX_NESTING: usize = 16;
const MAX_CALLS: usize = 200;
const MAX_VALUE_BYTES: usize = 1 << 20;

#[derive(Debug, PartialEq)]
pub(super) struct ScriptCall {
    pub tool: String,
    pub argument: Value,
}

#[derive(Debug, PartialEq)]
enum JsToken<'s> {
    /// A name or a number.
    Word(&'s str),
    /// A string as written, without its quotes.
    Text(&'s str),
    Template(&'s str),
    Mark(char),
}

use JsToken::{Mark, Template, Text, Word};

pub(super) fn tool_calls(source: &str) -> Vec<ScriptCall> {
    let mut walk = ScriptWalk { constants: HashMap::new(), calls: Vec::new(), rounds_left: MAX_CALLS };
    walk.statements(&tokens(source), 0);
    walk.calls
}

struct ScriptWalk<'s> {
    constants: HashMap<&'s str, Value>,
    calls: Vec<ScriptCall>,
    rounds_left: usize,
}

/// A loop over a literal list.
struct ListLoop<'t, 's> {
    items: Vec<Value>,
    /// What each item is bound to: a name, `[a, b]` or `{a, b}`.
    pattern: &'t [JsToken<'s>],
    body: &'t [JsToken<'s>],
    after: &'t [JsToken<'s>],
}

impl<'s> ScriptWalk<'s> {
    fn statements(&mut self, mut rest: &[JsToken<'s>], depth: usize) {
        while !rest.is_empty() && self.calls.len() < MAX_CALLS && depth < MAX_NESTING {
            if let Some(found) = self.for_loop(rest).or_else(|| self.map_loop(rest)) {
                self.rounds_left -= found.items.len();
                for item in found.items {
                    self.bind(found.pattern, item);
                    self.statements(found.body, depth + 1);
                }
                self.bind(found.pattern, Value::Null);
                rest = found.after;
                continue;
            }
            match rest {
                [Word("tools"), Mark('.'), Word(tool), Mark('('), arguments @ ..]
                | [Word("tools"), Mark('['), Text(tool), Mark(']'), Mark('('), arguments @ ..] => {
                    let argument = self.value(first_item(arguments), 0);
                    self.calls.push(ScriptCall { tool: (*tool).to_owned(), argument });
                }
                [Word("const" | "let" | "var"), Word(name), Mark('='), value @ ..] => {
                    self.constants.insert(name, self.value(first_item(value), 0));
                }
                _ => {}
            }
            rest = &rest[1..];
        }
    }

    /// `for (const PATTERN of LIST) BODY`
    fn for_loop<'t>(&self, tokens: &'t [JsToken<'s>]) -> Option<ListLoop<'t, 's>> {
        let [Word("for"), rest @ ..] = tokens else { return None };
        let (head, rest) = split_first_group(rest);
        let (pattern, head) = split_first_group(inside(head).get(1..)?);
        let [Word("of"), list @ ..] = head else { return None };
        let (body, after) = match rest.first()? {
            Mark('{') => split_first_group(rest),
            _ => rest.split_at(first_item(rest).len()),
        };
        Some(ListLoop { items: self.list(list)?, pattern, body, after })
    }

    /// `LIST.map(async (PATTERN) => BODY)`
    fn map_loop<'t>(&self, tokens: &'t [JsToken<'s>]) -> Option<ListLoop<'t, 's>> {
        if !matches!(tokens.first()?, Word(_) | Mark('[')) {
            return None;
        }
        let (list, rest) = split_first_group(tokens);
        let [Mark('.'), Word("map" | "forEach"), rest @ ..] = rest else { return None };
        let (function, after) = split_first_group(rest);
        let function = inside(function);
        let (parameters, body) =
            split_first_group(function.strip_prefix(&[Word("async")]).unwrap_or(function));
        let pattern =
            if parameters.first()? == &Mark('(') { first_item(inside(parameters)) } else { parameters };
        Some(ListLoop { items: self.list(list)?, pattern, body, after })
    }

    fn list(&self, tokens: &[JsToken<'s>]) -> Option<Vec<Value>> {
        match self.value(tokens, 0) {
            Value::Array(items) if items.len() <= self.rounds_left => Some(items),
            _ => None,
        }
    }

    fn bind(&mut self, pattern: &[JsToken<'s>], value: Value) {
        if let [Word(name)] = pattern {
            self.constants.insert(name, value);
            return;
        }
        let is_list = pattern.first() == Some(&Mark('['));
        for (index, part) in items(inside(pattern)).into_iter().enumerate() {
            if let [Word(name)] = part {
                let field = if is_list { &value[index] } else { &value[*name] };
                self.constants.insert(name, field.clone());
            }
        }
    }

    fn value(&self, tokens: &[JsToken<'s>], depth: usize) -> Value {
        if depth > MAX_NESTING {
            return Value::Null;
        }
        let value = match tokens {
            [Text(text)] => Some(unescape(text).into()),
            [Template(text)] => self.fill(text, unescape).map(Value::from),
            [Word("String"), Mark('.'), Word("raw"), Template(text)] => {
                self.fill(text, str::to_owned).map(Value::from)
            }
            [Word(word)] => self.constants.get(word).cloned().or_else(|| serde_json::from_str(word).ok()),
            [Word(name), Mark('.'), Word(field)] => {
                self.constants.get(name).map(|object| object[*field].clone())
            }
            [Word(name), Mark('['), Word(index), Mark(']')] => {
                let index: Option<usize> = index.parse().ok();
                index.and_then(|index| self.constants.get(name)?.get(index).cloned())
            }
            [Mark('['), ..] => self.list_or_joined(tokens, depth),
            [Mark('{'), fields @ .., Mark('}')] => Some(self.object(fields, depth)),
            _ => None,
        };
        value.filter(|value| size(value) <= MAX_VALUE_BYTES).unwrap_or_default()
    }

    /// `[A, B]` or `[A, B].join(SEPARATOR)`
    fn list_or_joined(&self, tokens: &[JsToken<'s>], depth: usize) -> Option<Value> {
        let (list, after) = split_first_group(tokens);
        let values: Vec<Value> = items(inside(list))
            .into_iter()
            .take(MAX_CALLS + 1)
            .map(|item| self.value(item, depth + 1))
            .collect();
        match after {
            _ if values.len() > MAX_CALLS => None,
            [] => Some(values.into()),
            [Mark('.'), Word("join"), Mark('('), Text(separator), Mark(')')] => {
                let texts: Option<Vec<&str>> = values.iter().map(Value::as_str).collect();
                Some(texts?.join(&unescape(separator)).into())
            }
            _ => None,
        }
    }

    fn object(&self, fields: &[JsToken<'s>], depth: usize) -> Value {
        let mut object = Map::new();
        for field in items(fields).into_iter().take(MAX_CALLS) {
            match field {
                [Word(key) | Text(key), Mark(':'), value @ ..] => {
                    object.insert((*key).to_owned(), self.value(value, depth + 1));
                }
                [Word(key)] => {
                    object.insert((*key).to_owned(), self.value(field, depth + 1));
                }
                [Mark('.'), Mark('.'), Mark('.'), spread @ ..] => {
                    if let Value::Object(fields) = self.value(spread, depth + 1) {
                        object.extend(fields);
                    }
                }
                _ => {}
            }
        }
        object.into()
    }

    /// A template with its `${name}` places filled, if each is a known constant.
    fn fill(&self, template: &str, decode: fn(&str) -> String) -> Option<String> {
        let mut filled = String::new();
        let mut rest = template;
        while let Some(start) = find_unescaped(rest, "${") {
            let (name, after) = rest[start + 2..].split_once('}')?;
            filled.push_str(&decode(&rest[..start]));
            match self.constants.get(name.trim())? {
                Value::String(text) if filled.len() <= MAX_VALUE_BYTES => filled.push_str(text),
                Value::Number(number) => filled.push_str(&number.to_string()),
                _ => return None,
            }
            rest = after;
        }
        Some(filled + &decode(rest))
    }
}

fn size(value: &Value) -> usize {
    let parts = match value {
        Value::String(text) => text.len(),
        Value::Array(items) => items.iter().map(size).sum(),
        Value::Object(fields) => fields.values().map(size).sum(),
        _ => 0,
    };
    size_of::<Value>() + parts
}

fn tokens(source: &str) -> Vec<JsToken<'_>> {
    let is_in_word = |letter: char| letter.is_alphanumeric() || letter == '_' || letter == '$';
    let mut tokens = Vec::new();
    let mut rest = source.trim_start();
    while let Some(first) = rest.chars().next() {
        let after = &rest[first.len_utf8()..];
        if rest.starts_with("//") {
            rest = rest.split_once('\n').map_or("", |(_, next_line)| next_line);
        } else if rest.starts_with("/*") {
            rest = rest.split_once("*/").map_or("", |(_, after_comment)| after_comment);
        } else if let Some(end) = end_of_string(first, after) {
            tokens.push(if first == '`' { Template(&after[..end]) } else { Text(&after[..end]) });
            rest = &after[end + 1..];
        } else if is_in_word(first) {
            let end = rest.find(|letter| !is_in_word(letter)).unwrap_or(rest.len());
            tokens.push(Word(&rest[..end]));
            rest = &rest[end..];
        } else {
            tokens.push(Mark(first));
            rest = after;
        }
        rest = rest.trim_start();
    }
    tokens
}

/// A quote that its line does not close is part of a regular expression, and starts no string.
fn end_of_string(quote: char, after: &str) -> Option<usize> {
    match quote {
        '`' => find_unescaped(after, "`"),
        '"' => find_unescaped(after, "\"").filter(|end| !after[..*end].contains('\n')),
        '\'' => find_unescaped(after, "'").filter(|end| !after[..*end].contains('\n')),
        _ => None,
    }
}

fn find_unescaped(text: &str, wanted: &str) -> Option<usize> {
    text.match_indices(wanted).map(|(start, _)| start).find(|start| {
        let backslashes = text[..*start].bytes().rev().take_while(|byte| *byte == b'\\').count();
        backslashes % 2 == 0
    })
}

/// The value of a string literal. JSON's escapes are among JavaScript's.
pub(super) fn unescape(written: &str) -> String {
    let mut text = String::new();
    let mut letters = written.chars();
    while let Some(letter) = letters.next() {
        if letter != '\\' {
            text.push(letter);
            continue;
        }
        match letters.next() {
            Some('n') => text.push('\n'),
            Some('t') => text.push('\t'),
            Some('r') => text.push('\r'),
            Some(kind @ ('u' | 'x')) => {
                let digits: String = letters.by_ref().take(if kind == 'u' { 4 } else { 2 }).collect();
                let code = u32::from_str_radix(&digits, 16).ok();
                text.push(code.and_then(char::from_u32).unwrap_or(char::REPLACEMENT_CHARACTER));
            }
            Some('\n') | None => {}
            Some(other) => text.push(other),
        }
    }
    text
}

/// Splits off the first token, or all of the brackets that it opens.
fn split_first_group<'t, 's>(tokens: &'t [JsToken<'s>]) -> (&'t [JsToken<'s>], &'t [JsToken<'s>]) {
    let mut open = 0;
    for (index, token) in tokens.iter().enumerate() {
        match token {
            Mark('(' | '[' | '{') => open += 1,
            Mark(')' | ']' | '}') => open -= 1,
            _ => {}
        }
        if open <= 0 {
            return tokens.split_at(index + 1);
        }
    }
    (tokens, &[])
}

/// A group without its brackets.
fn inside<'t, 's>(group: &'t [JsToken<'s>]) -> &'t [JsToken<'s>] {
    match group {
        [_, inner @ .., _] => inner,
        _ => &[],
    }
}

/// The tokens up to the end of the argument, list item or statement that they begin.
fn first_item<'t, 's>(tokens: &'t [JsToken<'s>]) -> &'t [JsToken<'s>] {
    let mut rest = tokens;
    while let Some(next) = rest.first() {
        let starts_statement =
            matches!(next, Word("const" | "let" | "var" | "for")) && rest.get(1) != Some(&Mark(':'));
        if starts_statement || matches!(next, Mark(',' | ';' | ')' | ']' | '}')) {
            break;
        }
        rest = split_first_group(rest).1;
    }
    &tokens[..tokens.len() - rest.len()]
}

/// The parts between commas.
fn items<'t, 's>(mut tokens: &'t [JsToken<'s>]) -> Vec<&'t [JsToken<'s>]> {
    let mut items = Vec::new();
    while !tokens.is_empty() {
        let item = first_item(tokens);
        items.push(item);
        tokens = tokens.get(item.len() + 1..).unwrap_or_default();
    }
    items
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commands_are_found_through_constants_and_loops() {
        for (source, expected) in [
            (r#"text(await tools.exec_command({"cmd":"echo \"a\"\nls"}))"#, vec![Some("echo \"a\"\nls")]),
            (
                "const dir = 'api'; const cmd = `make -C ${dir} \\${X}`; tools.run({cmd})",
                vec![Some("make -C api ${X}")],
            ),
            (
                "const all = ['a', 'b']; all.map(async (cmd, i) => tools.run({cmd}))",
                vec![Some("a"), Some("b")],
            ),
            (
                "for (const [n, c] of [['x', 'a'], ['y', 'b']]) { tools.run({cmd: c}) }",
                vec![Some("a"), Some("b")],
            ),
            (
                "[{cmd: 'a'}].map(job => tools.run({...job, tty: true})); tools.run({cmd: job.cmd})",
                vec![Some("a"), None],
            ),
            ("tools.run({cmd: ['a', 'b'].join(' && ')})", vec![Some("a && b")]),
            ("tools.run({cmd: 'rm ' + file}); tools.run({cmd: `rm ${file}`})", vec![None, None]),
            ("// tools.run({cmd: 'a'})\ntext(\"tools.run({cmd: 'b'})\")", vec![]),
            ("x.replace(/'/g, y);\ntools.run({cmd: 'a'})", vec![Some("a")]),
        ] {
            let calls = tool_calls(source);
            let commands: Vec<_> = calls.iter().map(|call| call.argument["cmd"].as_str()).collect();
            assert_eq!(commands, expected, "{source}");
        }
    }
}
