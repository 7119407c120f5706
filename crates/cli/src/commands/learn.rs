use anyhow::Result;
use serde_json::json;
use wellworn_core::service::learning::{Goal, Learned, LearnedInProject};
use wellworn_core::service::{Workspace, proposals};
use wellworn_core::text::count;

use crate::app::App;
use crate::{card, output, reviewing};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    reviewing: reviewing::Args,
    /// Make at most N reviews, of the most promising evidence
    #[arg(long, value_name = "N")]
    max_reviews: Option<usize>,
    /// Mine again even if nothing is new, and say what was left out and why
    #[arg(long)]
    explain: bool,
}

pub fn run(app: &App, args: Args) -> Result<()> {
    let here = app.workspace()?;
    super::hint_at_link(&here)?;
    let learned = args.reviewing.run(
        app,
        &here,
        Goal::History { max_reviews: args.max_reviews, mines_again: args.explain },
    )?;
    if app.options.json {
        print_json(&learned)?;
        return reviewing::check_reports(&learned.reports);
    }
    for project in &learned.projects {
        for left_out in project.mined.left_out.iter().filter(|_| args.explain) {
            output::line(format!("Left out: {}: {}.", left_out.what, left_out.reason))?;
        }
        let is_all_that_happened =
            learned.read > 0 && learned.projects.len() == 1 && learned.reports.is_empty();
        if project.new_proposals.is_empty() && is_all_that_happened {
            output::line("No new drafts. `--explain` says what was left out.")?;
        }
        let workspace = app.machine.open_project(project.project.clone())?;
        offer_proposals(app, &workspace, project)?;
        print_summary(&workspace, project, &app.project_flag(&here, &project.project))?;
    }
    reviewing::check_reports(&learned.reports)
}

fn print_json(learned: &Learned) -> Result<()> {
    let proposed: Vec<&String> =
        learned.projects.iter().flat_map(|project| &project.mined.proposed).collect();
    let projects: Vec<_> = learned
        .projects
        .iter()
        .map(|found| json!({"project": found.project, "mined": found.mined}))
        .collect();
    output::json(&json!({
        "read": learned.read,
        "unchanged": learned.unchanged,
        "proposed": proposed,
        "projects": projects,
        "estimate": learned.estimate,
        "reviews": learned.reports,
    }))
}

/// Shows each new proposal as a card, and on a terminal asks what to do with it.
fn offer_proposals(app: &App, workspace: &Workspace, learned: &LearnedInProject) -> Result<()> {
    let cards = &learned.new_proposals;
    if !cards.is_empty() {
        output::line(format!("Drafted {} for {}:\n ", count(cards.len(), "proposal"), learned.project.name))?;
    }
    for proposal in cards {
        card::print(proposal)?;
        if !app.is_interactive() || app.options.yes {
            continue;
        }
        match output::choose("[a]pprove, [r]eject, decide [l]ater or [q]uit?", "arlq")? {
            Some('a') => output::line(
                super::approve::approved(&proposals::approve(workspace, &proposal.id)?.entry) + "\n ",
            )?,
            Some('r') => {
                output::line(format!("Rejected {}.\n ", proposals::reject(workspace, &proposal.id)?.name))?
            }
            Some('l') => {}
            _ => break,
        }
    }
    Ok(())
}

/// `flag` sends a suggested command to this project.
fn print_summary(
    workspace: &Workspace,
    LearnedInProject { mined, .. }: &LearnedInProject,
    flag: &str,
) -> Result<()> {
    if let Some(backtest) = mined.backtest.as_ref().filter(|backtest| backtest.confirmed > 0) {
        output::line(backtest.line())?;
    }
    if mined.held_back > 0 {
        output::line(format!("{} more will be offered once these are decided.", mined.held_back))?;
    }
    let waiting = proposals::count_pending(workspace)?;
    if waiting > 0 {
        output::line(format!(
            "{} waiting. See them with `wellworn pending{flag}`, or accept them with `wellworn approve-all{flag}`.",
            count(waiting, "proposal")
        ))?;
    }
    Ok(())
}
