use anyhow::Result;
use serde::Serialize;
use serde_json::json;
use wellworn_core::service::Workspace;
use wellworn_core::service::status::{self, Outlook, Totals};
use wellworn_core::service::worker::Agents;
use wellworn_core::text::count;

use super::every_project;
use crate::app::App;
use crate::output;

#[derive(clap::Args)]
pub struct Args {
    /// Show every project
    #[arg(long)]
    all: bool,
}

#[derive(Serialize)]
struct ProjectStatus {
    #[serde(flatten)]
    totals: Totals,
    #[serde(flatten)]
    outlook: Outlook,
}

pub fn run(app: &App, args: Args) -> Result<()> {
    if args.all {
        return run_for_all(app);
    }
    let workspace = app.workspace()?;
    let status = ProjectStatus::of(app, &workspace)?;
    super::hint_at_link(&workspace)?;
    if app.options.json { output::json(&status) } else { status.print() }
}

fn run_for_all(app: &App) -> Result<()> {
    let workspaces = every_project::workspaces(app)?;
    let mut rows = Vec::new();
    for workspace in &workspaces {
        let status = ProjectStatus::of(app, workspace)?;
        if app.options.json {
            rows.push(every_project::labelled(workspace.project(), json!(status)));
        } else {
            every_project::heading(workspace.project())?;
            status.print()?;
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

impl ProjectStatus {
    fn of(app: &App, workspace: &Workspace) -> Result<ProjectStatus> {
        let agents = app.agents();
        let reviewers = agents.reviewers(&workspace.settings()?);
        Ok(ProjectStatus {
            totals: status::totals(workspace)?,
            outlook: status::outlook(workspace, &*reviewers)?,
        })
    }

    fn print(&self) -> Result<()> {
        let ProjectStatus { totals, outlook } = self;
        output::line(totals.line())?;
        output::line(totals.cost_line())?;
        if outlook.waiting_exchanges > 0 {
            output::line(format!("{} waiting for a review", count(outlook.waiting_exchanges, "exchange")))?;
        }
        // The first line has said that learning is off.
        if let Some(why) = outlook.blocked_by.as_ref().filter(|_| totals.learning) {
            output::line(format!("The next review is blocked: {why}"))?;
        }
        if totals.parked > 0 {
            output::line(format!("{} parked: `wellworn review --retry`", count(totals.parked, "review")))?;
        }
        if totals.pending > 0 {
            output::line(format!("{} waiting: `wellworn pending`", count(totals.pending, "proposal")))?;
        }
        Ok(())
    }
}
