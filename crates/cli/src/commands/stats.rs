use anyhow::Result;
use serde::Serialize;
use serde_json::json;
use wellworn_core::learn::review::estimate_tokens;
use wellworn_core::library::Scope;
use wellworn_core::recall::{Catalogue, Conversation, Message};
use wellworn_core::service::recalling::Recalling;
use wellworn_core::service::status::LearningStatus;
use wellworn_core::service::{Workspace, outcomes};
use wellworn_core::upkeep::SkillStats;
use wellworn_hosts::hook::Delivery;

use super::every_project;
use crate::app::App;
use crate::output;

#[derive(clap::Args)]
pub struct Args {
    /// Only this skill
    name: Option<String>,
    /// Show the skills of every project
    #[arg(long, conflicts_with = "name")]
    all: bool,
}

#[derive(Serialize)]
struct ProjectStats {
    skills: Vec<SkillStats>,
    catalogue_tokens: u64,
    reviews: LearningStatus,
}

pub fn run(app: &App, args: Args) -> Result<()> {
    if args.all {
        return run_for_all(app);
    }
    let workspace = app.workspace()?;
    let skills = match args.name {
        Some(name) => vec![outcomes::stats(&workspace, &name)?],
        None => outcomes::all_stats(&workspace)?,
    };
    let stats = ProjectStats::of(app, &workspace, skills)?;
    if app.options.json { output::json(&stats) } else { stats.print() }
}

/// Personal and bundled skills have one record for all projects, so they are left to the plain `stats`.
fn run_for_all(app: &App) -> Result<()> {
    let mut rows = Vec::new();
    for workspace in every_project::workspaces(app)? {
        let mut skills = outcomes::all_stats(&workspace)?;
        skills.retain(|stats| stats.entry.scope == Scope::Project);
        let stats = ProjectStats::of(app, &workspace, skills)?;
        if stats.skills.is_empty() && stats.reviews.totals.reviews == 0 {
            continue;
        }
        if !app.options.json {
            every_project::heading(workspace.project())?;
            stats.print()?;
        }
        rows.push(every_project::labelled(workspace.project(), json!(stats)));
    }
    if app.options.json {
        return output::json(&rows);
    }
    if rows.is_empty() {
        output::line("No project has skills of its own yet.")?;
    }
    Ok(())
}

impl ProjectStats {
    fn of(app: &App, workspace: &Workspace, skills: Vec<SkillStats>) -> Result<ProjectStats> {
        Ok(ProjectStats {
            skills,
            catalogue_tokens: catalogue_tokens(workspace)?,
            reviews: super::status::status_of(app.agents(), workspace)?,
        })
    }

    fn print(&self) -> Result<()> {
        output::table(
            ["NAME", "STATE", "USES", "SESSIONS", "LAST USE", "SUCCESS", "TREND", "NOTES"],
            self.skills.iter().map(row),
            output::Last::Whole,
        )?;
        let mut effects = String::new();
        for stats in &self.skills {
            if let Some(effect) = &stats.effect {
                effects += &format!("\n{}: {effect}.", stats.entry.name);
            }
        }
        if !effects.is_empty() {
            output::line(effects)?;
        }
        output::line(format!(
            "\nThe catalogue costs about {} tokens a conversation. Reviews have cost {}.",
            self.catalogue_tokens,
            self.reviews.totals.cost_line()
        ))
    }
}

/// About what the start of a conversation costs. None starts in a project whose folder is gone.
fn catalogue_tokens(workspace: &Workspace) -> Result<u64> {
    if workspace.checkout().is_none() {
        return Ok(0);
    }
    let mut message = Message::new(Delivery::USUAL.limit);
    Recalling::thorough(workspace, None)?
        .with(|recall| recall.start(Catalogue::AtStart, &mut Conversation::default(), &mut message));
    Ok(estimate_tokens(&message.text()))
}

fn row(stats: &SkillStats) -> [String; 8] {
    let trend = stats.trend.iter().map(|succeeded| if *succeeded { '+' } else { 'x' }).collect();
    let last_day = stats.last_used.as_ref().map_or("never", |time| &time[..10]);
    [
        stats.entry.name.clone(),
        stats.entry.state.to_string(),
        stats.uses.to_string(),
        stats.sessions.to_string(),
        last_day.to_owned(),
        stats.health(),
        trend,
        stats.flags().join("; "),
    ]
}
