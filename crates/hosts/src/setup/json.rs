//! Edits JSON, with its comments and all else as they were.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstRootNode};
use serde_json::Value;

use super::Change;

const MARK: char = '\u{feff}';
const SEPARATOR: &str = if cfg!(windows) { ";" } else { ":" };

fn parse(text: &str) -> Result<(CstRootNode, CstObject), String> {
    let root = CstRootNode::parse(text.trim_start_matches(MARK), &ParseOptions::default())
        .map_err(|error| format!("it is not valid JSON: {error}"))?;
    let object = root.object_value_or_create().ok_or("it does not hold an object")?;
    Ok((root, object))
}

fn print(before: &str, root: &CstRootNode) -> String {
    before.chars().take_while(|c| *c == MARK).collect::<String>() + &root.to_string()
}

pub(super) fn value(text: &str) -> Value {
    parse(text).ok().and_then(|(root, _)| root.to_serde_value()).unwrap_or_default()
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => text.into(),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => {
            CstInputValue::Object(fields.iter().map(|(key, value)| (key.clone(), input(value))).collect())
        }
    }
}

fn paths(list: Option<&Value>) -> Vec<&str> {
    list.and_then(Value::as_str)
        .unwrap_or_default()
        .split(SEPARATOR)
        .filter(|path| !path.is_empty())
        .collect()
}

/// Whether a list's item is `ours`, or a group with our hook in it, whatever else the user has changed.
fn has(item: &Value, ours: &Value) -> bool {
    let command = &ours["hooks"][0]["command"];
    let hooks =
        item["hooks"].as_array().filter(|_| command.is_string() && item["matcher"] == ours["matcher"]);
    item == ours || hooks.is_some_and(|hooks| hooks.iter().any(|hook| hook["command"] == *command))
}

/// The host named by a hook whose whole command is `wellworn hook HOST`, with any options.
fn hooked_host(hook: &Value) -> Option<String> {
    let words =
        shlex::split(&hook["command"].as_str()?.replace("\\", if cfg!(windows) { "/" } else { "\\" }))?;
    let [program, verb, host, options @ ..] = &words[..] else { return None };
    let is_ours = std::path::Path::new(program).file_stem()? == super::NAME && verb == "hook";
    (is_ours && options.first().is_none_or(|it| it == "--home") && options.len() <= 2).then(|| host.clone())
}

/// Removes `ours` from a list. A hook is known by its command, wherever the program then was.
fn take_out(list: &CstArray, ours: &Value) {
    let host = hooked_host(&ours["hooks"][0]);
    let is_our_hook =
        |hook: &CstNode| host.is_some() && hooked_host(&hook.to_serde_value().unwrap_or_default()) == host;
    for item in list.elements() {
        let hooks = item.as_object().and_then(|group| group.array_value("hooks")).map(|it| it.elements());
        let (own, others): (Vec<_>, Vec<_>) = hooks.into_iter().flatten().partition(is_our_hook);
        if item.to_serde_value().as_ref() == Some(ours) || !own.is_empty() && others.is_empty() {
            item.remove();
        } else {
            own.into_iter().for_each(CstNode::remove);
        }
    }
}

pub(super) fn add(text: &str, keys: &[String], change: &Change) -> Result<(String, usize), String> {
    let ((root, mut object), mut existing) = (parse(text)?, 0);
    let (last, outer) = keys.split_last().ok_or("an entry has no key")?;
    for key in outer {
        existing += usize::from(object.get(key).is_some());
        object = object.object_value_or_create(key).ok_or(format!("`{key}` is not an object"))?;
    }
    let old = object.get(last).and_then(|property| property.to_serde_value());
    let set = |value: &Value| match object.get(last) {
        Some(property) => property.set_value(input(value)),
        None => drop(object.append(last, input(value))),
    };
    match change {
        Change::Set(value) if old.as_ref() != Some(value) => set(value),
        Change::Append(value)
            if !old
                .as_ref()
                .and_then(Value::as_array)
                .is_some_and(|items| items.iter().any(|it| has(it, value))) =>
        {
            let list = object.array_value_or_create(last).ok_or(format!("`{last}` is not a list"))?;
            take_out(&list, value);
            list.append(input(value));
        }
        Change::Join(path) if !paths(old.as_ref()).contains(&&**path) => {
            set(&[paths(old.as_ref()), vec![path]].concat().join(SEPARATOR).into())
        }
        _ => {}
    }
    Ok((print(text, &root), existing + usize::from(old.is_some())))
}

/// Also removes what held the entry, if that is empty and was not among the `existing` keys.
pub(super) fn remove(
    text: &str,
    keys: &[String],
    change: &Change,
    existing: usize,
) -> Result<String, String> {
    let (root, object) = parse(text)?;
    let mut properties = Vec::new();
    keys.iter().try_fold(object, |object, key| {
        object.get(key).inspect(|it| properties.push(it.clone()))?.object_value()
    });
    let Some(own) = properties.get(keys.len() - 1).cloned() else { return Ok(text.to_owned()) };
    match change {
        Change::Append(value) => own.array_value().iter().for_each(|list| take_out(list, value)),
        Change::Join(path) => {
            let list = own.to_serde_value();
            own.set_value(
                paths(list.as_ref())
                    .into_iter()
                    .filter(|it| it != path)
                    .collect::<Vec<_>>()
                    .join(SEPARATOR)
                    .into(),
            );
        }
        _ => properties.pop().into_iter().for_each(|own| own.remove()),
    }
    for property in properties.into_iter().skip(existing).rev() {
        if property.to_serde_value().is_some_and(|it| ["{}", "[]", "\"\""].contains(&&*it.to_string())) {
            property.remove();
        }
    }
    Ok(print(text, &root))
}
