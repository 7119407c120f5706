//! The tasks that a project's manifests declare. `shell/tools.toml` says which manifests there are.

use toml_edit::DocumentMut;

use crate::shell::tools::{MANIFESTS, ManifestFormat, ManifestKind};

pub(crate) struct DeclaredTask {
    pub name: String,
    /// What it runs, where the manifest says.
    pub script: String,
}

impl DeclaredTask {
    fn named(name: &str) -> DeclaredTask {
        DeclaredTask { name: name.to_owned(), script: String::new() }
    }
}

/// Whether `text`, the manifest called `file`, declares a task called `name`.
pub(crate) fn declares(file: &str, text: &str, name: &str) -> bool {
    let kinds = MANIFESTS.iter().filter(|kind| kind.files.contains(&file) && !kind.runners.is_empty());
    kinds.flat_map(|kind| tasks(kind, text)).any(|task| task.name == name)
}

pub(crate) fn tasks(kind: &ManifestKind, text: &str) -> Vec<DeclaredTask> {
    let mut tasks: Vec<DeclaredTask> = match kind.format {
        ManifestFormat::Opaque => kind.tasks.iter().copied().map(DeclaredTask::named).collect(),
        ManifestFormat::Json => kind.tables.iter().flat_map(|table| json_tasks(text, table)).collect(),
        ManifestFormat::Toml => kind.tables.iter().flat_map(|table| toml_tasks(text, table)).collect(),
        ManifestFormat::Yaml => {
            let names = kind.tables.iter().flat_map(|table| crate::skill::keys_under(text, table));
            names.map(|name| DeclaredTask::named(&name)).collect()
        }
        ManifestFormat::Recipes => recipes(text),
    };
    tasks.retain(|task| kind.only.is_empty() || kind.only.contains(&task.name.as_str()));
    tasks
}

fn json_tasks(text: &str, table: &str) -> Vec<DeclaredTask> {
    let document = serde_json::from_str::<serde_json::Value>(text).unwrap_or_default();
    let entries = document[table].as_object().into_iter().flatten();
    entries.map(|(name, script)| DeclaredTask { name: name.clone(), script: script.to_string() }).collect()
}

fn toml_tasks(text: &str, table: &str) -> Vec<DeclaredTask> {
    let document = text.parse::<DocumentMut>().unwrap_or_default();
    let item = table.split('.').try_fold(document.as_item(), |item, key| item.get(key));
    let Some(table) = item.and_then(|item| item.as_table_like()) else { return Vec::new() };
    table
        .iter()
        .map(|(name, item)| DeclaredTask { name: name.to_owned(), script: item.to_string() })
        .collect()
}

/// The targets of a Makefile or justfile, each with its recipe.
fn recipes(text: &str) -> Vec<DeclaredTask> {
    let mut recipes: Vec<DeclaredTask> = Vec::new();
    for line in text.lines() {
        if let Some((head, rest)) = line.split_once(':')
            && line.starts_with(char::is_alphanumeric)
            && !head.contains('=')
            && !rest.starts_with('=')
        {
            recipes.push(DeclaredTask::named(head.split(' ').next().unwrap_or_default()));
        } else if let Some(recipe) = recipes.last_mut()
            && line.starts_with([' ', '\t'])
        {
            recipe.script += &format!("{line}\n");
        }
    }
    recipes
}
