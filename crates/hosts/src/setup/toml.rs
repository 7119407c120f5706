//! Edits TOML, with its comments and all else as they were.

use serde_json::Value;
use toml_edit::{DocumentMut, Item, Table, TableLike};

fn parse(text: &str) -> Result<DocumentMut, String> {
    text.parse().map_err(|error: toml_edit::TomlError| format!("it is not valid TOML: {}", error.message()))
}

/// The library drops a byte order mark and carriage returns.
fn print(before: &str, document: &DocumentMut) -> String {
    let text = document.to_string();
    let text = if before.contains("\r\n") { text.replace("\r\n", "\n").replace('\n', "\r\n") } else { text };
    before.chars().take_while(|c| *c == '\u{feff}').collect::<String>() + &text
}

/// `value` is a text or a list of texts, which JSON and TOML spell alike.
pub(super) fn set(text: &str, keys: &[String], value: &Value) -> Result<(String, usize), String> {
    let (mut document, mut existing) = (parse(text)?, 0);
    let (last, outer) = keys.split_last().ok_or("an entry has no key")?;
    let mut table: &mut dyn TableLike = document.as_table_mut();
    for key in outer {
        existing += usize::from(table.contains_key(key));
        let mut new = Table::new();
        new.set_implicit(true);
        table = table
            .entry(key)
            .or_insert(Item::Table(new))
            .as_table_like_mut()
            .ok_or(format!("`{key}` is not a table"))?;
    }
    let value: toml_edit::Value =
        value.to_string().parse().map_err(|error: toml_edit::TomlError| error.to_string())?;
    if table.get(last).is_some_and(|old| old.to_string().trim() == value.to_string()) {
        return Ok((text.to_owned(), existing));
    }
    table.insert(last, Item::Value(value));
    Ok((print(text, &document), existing))
}

pub(super) fn remove(text: &str, keys: &[String], existing: usize) -> Result<String, String> {
    fn remove_from(table: &mut dyn TableLike, keys: &[String], existing: usize) {
        let [key, inner @ ..] = keys else { return };
        let child = table.get_mut(key).and_then(Item::as_table_like_mut).filter(|_| !inner.is_empty());
        let is_spent = child.is_none_or(|child| {
            remove_from(child, inner, existing.saturating_sub(1));
            child.is_empty() && existing == 0
        });
        if is_spent {
            table.remove(key);
        }
    }
    let mut document = parse(text)?;
    remove_from(document.as_table_mut(), keys, existing);
    Ok(print(text, &document))
}
