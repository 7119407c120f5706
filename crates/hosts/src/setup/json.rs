//! Edits JSON, with its comments and all else as they were.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstObject, CstObjectProp, CstRootNode};
use serde_json::Value;

use super::entry::{EntryChange, SetupEntry, WithEntry};
use super::json_hooks::HookList;
use super::{byte_order_mark, is_users_server};

const PATH_SEPARATOR: &str = if cfg!(windows) { ";" } else { ":" };

fn parse(text: &str) -> Result<(CstRootNode, CstObject), String> {
    let root = CstRootNode::parse(&text[byte_order_mark(text).len()..], &ParseOptions::default())
        .map_err(|error| format!("it is not valid JSON: {error}"))?;
    let object = root.object_value_or_create().ok_or("it does not hold an object")?;
    Ok((root, object))
}

fn print(before: &str, root: &CstRootNode) -> String {
    format!("{}{root}", byte_order_mark(before))
}

pub(super) fn value(text: &str) -> Value {
    parse(text).ok().and_then(|(root, _)| root.to_serde_value()).unwrap_or_default()
}

pub(super) fn input(value: &Value) -> CstInputValue {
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

/// Sets a key. An object is set field by field, so that fields which the user added to it stay.
pub(super) fn set(object: &CstObject, key: &str, value: &Value) {
    let Some(property) = object.get(key) else {
        object.append(key, input(value));
        return;
    };
    if let (Some(inner), Value::Object(fields)) = (property.object_value(), value) {
        for (key, value) in fields {
            set(&inner, key, value);
        }
    } else if property.to_serde_value().as_ref() != Some(value) {
        property.set_value(input(value));
    }
}

/// The paths in a text such as `/one:/two`.
fn paths(list: Option<CstObjectProp>) -> Vec<String> {
    let list = list.and_then(|property| property.to_serde_value()).unwrap_or_default();
    let paths = list.as_str().unwrap_or_default().split(PATH_SEPARATOR);
    paths.filter(|path| !path.is_empty()).map(str::to_owned).collect()
}

pub(super) fn add(text: &str, entry: &SetupEntry, old: Option<&SetupEntry>) -> Result<WithEntry, String> {
    let (root, mut object) = parse(text)?;
    let (last, outer) = entry.keys.split_last().ok_or("an entry has no key")?;
    let mut existing_keys = 0;
    for key in outer {
        existing_keys += usize::from(object.get(key).is_some());
        object = object.object_value_or_create(key).ok_or(format!("`{key}` is not an object"))?;
    }
    existing_keys += usize::from(object.get(last).is_some());

    match &entry.change {
        EntryChange::Set(value) => set(&object, last, value),
        EntryChange::Require(value) => {
            if object.get(last).is_none() {
                set(&object, last, value);
            }
        }
        EntryChange::Append(value) => {
            let list = object.array_value_or_create(last).ok_or(format!("`{last}` is not a list"))?;
            if entry.hook_command().is_some() {
                HookList::new(list, entry, old).put(value);
            } else if !list.elements().iter().any(|item| item.to_serde_value().as_ref() == Some(value)) {
                list.append(input(value));
            }
        }
        EntryChange::Join(path) => {
            let mut listed = paths(object.get(last));
            if !listed.contains(path) {
                listed.push(path.clone());
                set(&object, last, &listed.join(PATH_SEPARATOR).into());
            }
        }
        EntryChange::Write(_) => {}
    }
    Ok(WithEntry { text: print(text, &root), existing_keys })
}

/// Also removes what held the entry, if that is empty and was not among the `existing_keys`.
pub(super) fn remove(text: &str, entry: &SetupEntry, existing_keys: usize) -> Result<String, String> {
    let (root, top) = parse(text)?;
    let is_only_key = top.properties().len() == 1;
    let Some(mut properties) = properties_along(top, &entry.keys) else { return Ok(text.to_owned()) };
    let own = properties.last().ok_or("an entry has no key")?.clone();

    match (&entry.change, own.array_value()) {
        (EntryChange::Append(_), Some(list)) if entry.hook_command().is_some() => {
            HookList::new(list, entry, None).take_out();
        }
        (EntryChange::Append(value), Some(list)) => {
            for item in list.elements() {
                if item.to_serde_value().as_ref() == Some(value) {
                    item.remove();
                }
            }
        }
        (EntryChange::Join(path), _) => {
            let mut listed = paths(Some(own.clone()));
            if listed.contains(path) {
                listed.retain(|other| other != path);
                own.set_value(listed.join(PATH_SEPARATOR).into());
            }
        }
        (EntryChange::Set(_), _)
            if entry.server_keys().is_some() && is_users_server(own.to_serde_value()) => {}
        (EntryChange::Require(_), _) if !is_only_key || existing_keys > 0 => return Ok(text.to_owned()),
        (EntryChange::Set(_) | EntryChange::Require(_), _) => {
            own.remove();
            properties.pop();
        }
        _ => {}
    }
    for property in properties.into_iter().skip(existing_keys).rev() {
        if is_empty(&property) {
            property.remove();
        }
    }
    Ok(print(text, &root))
}

/// The property of each key in turn, if they are all there.
fn properties_along(top: CstObject, keys: &[String]) -> Option<Vec<CstObjectProp>> {
    let mut properties = Vec::new();
    let mut object = Some(top);
    for key in keys {
        let property = object?.get(key)?;
        object = property.object_value();
        properties.push(property);
    }
    Some(properties)
}

/// Whether it holds nothing, not even a comment.
fn is_empty(property: &CstObjectProp) -> bool {
    let written = property.value().map(|value| value.to_string()).unwrap_or_default();
    matches!(written.split_whitespace().collect::<String>().as_str(), "{}" | "[]" | "\"\"")
}
