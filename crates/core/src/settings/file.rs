//! Reads and changes the TOML that holds the settings, and keeps its comments and order.

use toml_edit::{Array, DocumentMut, Item, Table, TableLike, Value};

use super::{Settings, SwitchedOff, is_variable_name, only_for_all_projects, unknown};
use crate::{Error, Result};

pub(super) fn parse_document(toml: &str) -> Result<DocumentMut> {
    toml.parse().map_err(|error: toml_edit::TomlError| {
        let start = error.span().map_or(0, |span| toml.floor_char_boundary(span.start));
        let line = toml[..start].matches('\n').count() + 1;
        Error::Invalid(format!("line {line} is not valid TOML: {}", error.message()))
    })
}

/// Every value in a table, by its dotted key.
pub(super) fn leaves(table: &dyn TableLike, prefix: &str) -> Vec<(String, Value)> {
    let mut found = Vec::new();
    for (name, item) in table.iter() {
        if let Some(inner) = item.as_table_like() {
            found.extend(leaves(inner, &format!("{prefix}{name}.")));
        } else if let Ok(value) = item.clone().into_value() {
            found.push((format!("{prefix}{name}"), value));
        }
    }
    found
}

/// Whether the user has saved a value for `key`, for all projects.
pub fn is_saved(toml: &str, key: &str) -> bool {
    parse_document(toml)
        .is_ok_and(|document| leaves(document.as_table(), "").iter().any(|(saved, _)| saved == key))
}

/// `toml` with `key` set to `value`, or removed, and all else as it was. With a `project`, only for that one.
pub fn changed(toml: &str, project: Option<&str>, key: &str, value: Option<&str>) -> Result<String> {
    if key == "exclude" && project.is_some() && value.is_some() {
        return Err(only_for_all_projects(key));
    }
    let mut document = parse_document(toml)?;
    let mut path: Vec<&str> = project.map(|id| vec!["projects", id]).unwrap_or_default();
    path.extend(key.split('.'));
    let name = path.pop().unwrap_or_default();
    let table = table_at(&mut document, &path).ok_or_else(|| unknown(key))?;
    match value {
        Some(text) => put(table, name, typed(key, text)?),
        None if table.get(name).is_some_and(Item::is_value) => {
            table.remove(name);
        }
        // Nothing is saved, so all that is left to do is to report a key that does not exist.
        None => {
            Settings::default().get(key)?;
        }
    }
    let is_switched_off = table.get("learning").and_then(Item::as_bool) == Some(false);
    if project.is_some() && key == "learning" && !is_switched_off {
        table.remove("folder");
        table.remove("remotes");
    }
    Ok(document.to_string())
}

/// `toml` with the folder and remotes of a switched-off project written beside its switch.
pub fn with_switch_described(toml: &str, switch: &SwitchedOff) -> Result<String> {
    let mut document = parse_document(toml)?;
    let table = table_at(&mut document, &["projects", &switch.project]).ok_or_else(|| unknown("projects"))?;
    if let Some(folder) = &switch.folder {
        put(table, "folder", folder.to_string_lossy().as_ref().into());
    }
    if !switch.remotes.is_empty() {
        put(table, "remotes", Array::from_iter(&switch.remotes).into());
    }
    Ok(document.to_string())
}

/// What was typed after `config set KEY`, as a value of the key's type: `true` is a switch for
/// `learning` and a text for `engine`, and `~/clients` is a list of one for `exclude`.
fn typed(key: &str, text: &str) -> Result<Value> {
    if key.ends_with(".api_key_env") && !text.is_empty() && !is_variable_name(text) {
        // The value is not repeated, since it may well be the key itself.
        return Err(Error::Invalid(format!("`{key}` must name an environment variable, and not hold a key")));
    }
    let as_toml = text.parse::<Value>().ok();
    let as_list = (key == "exclude").then(|| Array::from_iter([text]).into());
    let mut first_problem = None;
    for value in [as_toml, as_list, Some(text.into())].into_iter().flatten() {
        match Settings::default().set(key, &value) {
            Ok(()) => {
                check_is_usable(key, &value)?;
                return Ok(value);
            }
            Err(problem) => first_problem = first_problem.or(Some(problem)),
        }
    }
    Err(first_problem.expect("the text itself was tried"))
}

/// Refuses a value with which no review could succeed. One that is saved already is still read.
fn check_is_usable(key: &str, value: &Value) -> Result<()> {
    let field = key.rsplit('.').next().unwrap_or(key);
    let needs_some = ["deadline_seconds", "max_output_tokens", "context_tokens", "quota_mb"].contains(&field);
    if needs_some && value.as_integer() == Some(0) {
        return Err(Error::Invalid(format!("`{key}` must be 1 or more")));
    }
    if field == "base_url"
        && let Some((_, after_scheme)) = value.as_str().and_then(|address| address.split_once("://"))
        && (after_scheme.is_empty() || after_scheme.starts_with(['/', ':', ' ']))
    {
        return Err(Error::Invalid(format!("`{key}` must name a host, as in https://models.example.com")));
    }
    Ok(())
}

fn table_at<'d>(document: &'d mut DocumentMut, path: &[&str]) -> Option<&'d mut dyn TableLike> {
    let mut table: &mut dyn TableLike = document.as_table_mut();
    for part in path {
        let mut empty = Table::new();
        empty.set_implicit(true);
        table = table.entry(part).or_insert(Item::Table(empty)).as_table_like_mut()?;
    }
    Some(table)
}

/// Sets a value, and keeps the comments around the old one.
fn put(table: &mut dyn TableLike, name: &str, mut value: Value) {
    match table.get_mut(name).and_then(Item::as_value_mut) {
        Some(old) => {
            *value.decor_mut() = old.decor().clone();
            *old = value;
        }
        None => {
            table.insert(name, Item::Value(value));
        }
    }
}
