use anyhow::Result;
use serde_json::json;
use wellworn_core::service::Workspace;
use wellworn_core::service::status::{self, LearningStatus};
use wellworn_core::service::worker::Agents;
use wellworn_core::text::count;
use wellworn_hosts::local::LocalAgents;

use super::every_project;
use crate::app::App;
use crate::output;

#[derive(clap::Args)]
pub struct Args {
    /// Show every project
    #[arg(long)]
    all: bool,
}

pub fn run(app: &App, args: Args) -> Result<()> {
    if args.all {
        return run_for_all(app);
    }
    let workspace = app.workspace()?;
    let status = status_of(app.agents(), &workspace)?;
    super::hint_at_link(&workspace)?;
    if app.options.json { output::json(&status) } else { print(&status) }
}

fn run_for_all(app: &App) -> Result<()> {
    let workspaces = every_project::workspaces(app)?;
    let mut rows = Vec::new();
    for workspace in &workspaces {
        let status = status_of(app.agents(), workspace)?;
        if app.options.json {
            rows.push(every_project::labelled(workspace.project(), json!(status)));
        } else {
            every_project::heading(workspace.project())?;
            print(&status)?;
        }
    }
    if app.options.json {
        return output::json(&rows);
    }
    if workspaces.is_empty() {
        output::line("Wellworn knows no project yet.")?;
    }
    Ok(())
}

pub fn status_of(agents: LocalAgents, workspace: &Workspace) -> wellworn_core::Result<LearningStatus> {
    let reviewers = agents.reviewers(&workspace.settings()?);
    status::of(workspace, &*reviewers)
}

fn print(status: &LearningStatus) -> Result<()> {
    let mut lines = vec![status.line(), status.totals.cost_line()];
    lines.extend(status.queue_lines());
    lines.extend(status.parked_line());
    if status.totals.pending > 0 {
        lines.push(format!("{} waiting: `wellworn pending`", count(status.totals.pending, "proposal")));
    }
    lines.into_iter().try_for_each(output::line)
}
