//! The tasks that a project's manifests declare.

use toml_edit::DocumentMut;

use crate::text;

/// The names of the tasks that the manifest called `file` declares.
pub(crate) fn declared_tasks(file: &str, text: &str) -> Vec<String> {
    let tasks = match file.rsplit('.').next() {
        Some("json") => json_scripts(text),
        _ if file == "pyproject.toml" => ["project.scripts", "tool.poetry.scripts", "tool.pdm.scripts"]
            .map(|key| toml_tables(text, key))
            .concat(),
        Some("toml") => toml_tables(text, "tasks"),
        Some("yml" | "yaml") => return crate::skill::keys_under(text, "tasks"),
        _ => recipes(text),
    };
    tasks.into_iter().map(|(name, _)| name).collect()
}

pub(crate) fn json_scripts(text: &str) -> Vec<(String, String)> {
    let package = serde_json::from_str::<serde_json::Value>(text).unwrap_or_default();
    package["scripts"]
        .as_object()
        .into_iter()
        .flatten()
        .map(|(name, script)| (name.clone(), script.to_string()))
        .collect()
}

/// The targets of a Makefile or justfile, each with its recipe.
pub(crate) fn recipes(text: &str) -> Vec<(String, String)> {
    let mut recipes: Vec<(String, String)> = Vec::new();
    for line in text.lines() {
        let target = line.split_once(':').filter(|(head, rest)| {
            line.starts_with(char::is_alphanumeric) && !head.contains('=') && !rest.starts_with('=')
        });
        match (target, recipes.last_mut()) {
            (Some((head, _)), _) => {
                recipes.push((head.split(' ').next().unwrap_or_default().to_owned(), String::new()))
            }
            (None, Some((_, recipe))) if line.starts_with([' ', '\t']) => *recipe += &format!("{line}\n"),
            _ => {}
        }
    }
    recipes
}

pub(crate) fn toml_tables(text: &str, key: &str) -> Vec<(String, String)> {
    let document = text.parse::<DocumentMut>().unwrap_or_default();
    let tables = key
        .split('.')
        .try_fold(document.as_item(), |item, part| item.get(part))
        .and_then(|item| item.as_table_like());
    tables
        .into_iter()
        .flat_map(|table| table.iter())
        .map(|(name, item)| (name.to_owned(), item.to_string()))
        .collect()
}

pub(crate) fn python_tools(text: &str) -> Vec<(String, String)> {
    let tools = toml_tables(text, "tool")
        .into_iter()
        .filter(|(name, _)| text::among(name, "pytest ruff mypy pyright black isort tox"));
    tools.map(|(name, _)| (name, String::new())).collect()
}
