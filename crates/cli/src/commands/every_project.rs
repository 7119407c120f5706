//! What `--all` does for `pending`, `status` and `stats`.

use anyhow::Result;
use serde_json::{Value, json};
use wellworn_core::project::Project;
use wellworn_core::service::{Workspace, projects};

use crate::app::App;
use crate::output;

/// Every project's workspace, by name. One whose folder is gone is among them.
pub fn workspaces(app: &App) -> Result<Vec<Workspace<'_>>> {
    let mut projects = projects::all(&app.machine)?;
    projects.sort_by(|a, b| (&a.name, &a.root).cmp(&(&b.name, &b.root)));
    let mut workspaces = Vec::new();
    for project in projects {
        workspaces.push(app.machine.open_project(project)?);
    }
    Ok(workspaces)
}

pub fn heading(project: &Project) -> Result<()> {
    output::line(" ")?;
    output::heading(&format!("{} ({})", project.name, project.root.display()))
}

/// An object that is about one project, with fields that say which.
pub fn labelled(project: &Project, object: Value) -> Value {
    output::merged([object, json!({"project": project.name, "folder": project.root.to_string_lossy()})])
}
