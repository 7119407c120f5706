//! Edits TOML, with its comments and all else as they were.

use serde_json::Value;
use toml_edit::visit::Visit;
use toml_edit::{DocumentMut, Formatted, Item, Table, TableLike, TomlError};

use super::entry::{SetupEntry, WithEntry};
use super::{byte_order_mark, is_users_server};

fn parse(text: &str) -> Result<DocumentMut, String> {
    text.parse().map_err(|error: TomlError| format!("it is not valid TOML: {}", error.message()))
}

/// The library drops a byte order mark and carriage returns.
fn print(before: &str, document: &DocumentMut) -> String {
    let mut text = document.to_string();
    if before.contains("\r\n") {
        text = text.replace("\r\n", "\n").replace('\n', "\r\n");
    }
    format!("{}{text}", byte_order_mark(before))
}

fn item_at<'a>(document: &'a DocumentMut, keys: &[String]) -> Option<&'a Item> {
    keys.iter().try_fold(document.as_item(), |item, key| item.get(key))
}

/// `value` is a text or a list of texts, which JSON and TOML spell alike.
pub(super) fn set(text: &str, keys: &[String], value: &Value) -> Result<WithEntry, String> {
    let mut document = parse(text)?;
    let (last, outer) = keys.split_last().ok_or("an entry has no key")?;
    let existing_keys =
        (1..=outer.len()).filter(|depth| item_at(&document, &outer[..*depth]).is_some()).count();
    let mut value: toml_edit::Value =
        value.to_string().parse().map_err(|error: TomlError| error.to_string())?;
    if let Some(old) = item_at(&document, keys).and_then(Item::as_value) {
        if strings_in(&Item::Value(old.clone())) == strings_in(&Item::Value(value.clone())) {
            return Ok(WithEntry { text: text.to_owned(), existing_keys });
        }
        *value.decor_mut() = old.decor().clone();
    }

    let closing_comments = document.trailing().as_str().unwrap_or_default().to_owned();
    let mut table: &mut dyn TableLike = document.as_table_mut();
    for key in outer {
        if !table.contains_key(key) {
            let mut new = Table::new();
            new.set_implicit(true);
            table.insert(key, Item::Table(new));
        }
        table =
            table.get_mut(key).and_then(Item::as_table_like_mut).ok_or(format!("`{key}` is not a table"))?;
    }
    match table.get_mut(last) {
        Some(old) => *old = Item::Value(value),
        None => {
            table.insert(last, Item::Value(value));
        }
    }

    // A new table goes below everything, so that it parts no comment from the lines above that.
    let holder = outer.iter().try_fold(document.as_item_mut(), |item, key| item.get_mut(key));
    if let Some(Item::Table(new)) = holder
        && existing_keys < outer.len()
    {
        let gap = if text.is_empty() { "" } else { "\n" };
        new.set_position(Some(isize::MAX));
        new.decor_mut().set_prefix(closing_comments + gap);
        document.set_trailing("");
    }
    Ok(WithEntry { text: print(text, &document), existing_keys })
}

/// Also removes what held the entry, if that is empty and was not among the `existing_keys`.
pub(super) fn remove(text: &str, entry: &SetupEntry, existing_keys: usize) -> Result<String, String> {
    let mut document = parse(text)?;
    // The server goes whole: Codex does not start with one that has settings and no command.
    let keys = entry.server_keys().unwrap_or(&entry.keys);
    let item = item_at(&document, keys);
    if item.is_none() || (entry.server_keys().is_some() && is_users_server(item)) {
        return Ok(text.to_owned());
    }
    remove_from(document.as_table_mut(), keys, existing_keys);
    Ok(with_comments_of(text, print(text, &document)))
}

fn remove_from(table: &mut dyn TableLike, keys: &[String], existing_keys: usize) {
    let [key, inner_keys @ ..] = keys else { return };
    if inner_keys.is_empty() {
        table.remove(key);
    } else if let Some(inner) = table.get_mut(key).and_then(Item::as_table_like_mut) {
        remove_from(inner, inner_keys, existing_keys.saturating_sub(1));
        if inner.is_empty() && existing_keys == 0 {
            table.remove(key);
        }
    }
}

/// Puts back the comment lines that the library removed with the table or key below them.
fn with_comments_of(before: &str, after: String) -> String {
    let mark = byte_order_mark(before);
    let mut kept_lines = after[mark.len()..].split_inclusive('\n').peekable();
    let mut text = mark.to_owned();
    for line in before[mark.len()..].split_inclusive('\n') {
        if let Some(kept) = kept_lines.next_if(|kept| kept.trim_end() == line.trim_end()) {
            text += kept;
        } else if line.trim_start().starts_with('#') {
            text += line;
        }
    }
    // Otherwise the entry was part of a line, in an inline table, and had no comments of its own.
    let only_lines_went = kept_lines.peek().is_none();
    if only_lines_went { text } else { after }
}

/// Gives what Codex has noted of the hook at one key to another key, in place of what that one had.
pub(super) fn move_hook_state(text: &str, from: &str, to: &str) -> Result<String, String> {
    let mut document = parse(text)?;
    let hooks = document.as_table_mut().get_mut("hooks").and_then(Item::as_table_like_mut);
    let Some(states) = hooks.and_then(|hooks| hooks.get_mut("state")).and_then(Item::as_table_like_mut)
    else {
        return Ok(text.to_owned());
    };
    states.remove(to);
    if let Some(state) = states.remove(from) {
        states.insert(to, state);
    }
    Ok(print(text, &document))
}

/// Every string in a file, or `None` if it does not parse.
pub(super) fn strings(text: &str) -> Option<Vec<String>> {
    Some(strings_in(parse(text).ok()?.as_item()))
}

fn strings_in(item: &Item) -> Vec<String> {
    struct Strings(Vec<String>);

    impl Visit<'_> for Strings {
        fn visit_string(&mut self, string: &Formatted<String>) {
            self.0.push(string.value().clone());
        }
    }

    let mut strings = Strings(Vec::new());
    strings.visit_item(item);
    strings.0
}
