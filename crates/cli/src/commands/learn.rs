use anyhow::Result;
use serde_json::json;
use wellworn_core::learn::Mined;
use wellworn_core::service::learning::{Goal, Learned, LearnedInProject};
use wellworn_core::service::proposals::ProposalCard;
use wellworn_core::service::{Workspace, proposals};
use wellworn_core::text::count;

use crate::app::App;
use crate::{card, output, reviewing};

/// A long history leaves out hundreds, and the last are mere chance.
const MOST_EXPLAINED: usize = 40;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    reviewing: reviewing::Args,
    /// Let the model read more than it does by default, in up to N reviews
    #[arg(long, value_name = "N")]
    max_reviews: Option<usize>,
    /// Say which possible skills were left out, and why. Looks again even if nothing is new
    #[arg(long)]
    explain: bool,
    /// Draft one of the candidates that `--explain` lists as left out, and do nothing else
    #[arg(long, value_name = "NAME", conflicts_with_all = ["explain", "max_reviews", "dry_run", "show_prompt", "paths", "all"])]
    draft: Option<String>,
}

pub fn run(app: &App, args: Args) -> Result<()> {
    let here = app.workspace()?;
    super::hint_at_link(&here)?;
    if let Some(name) = &args.draft {
        let proposal = proposals::draft_left_out(&here, name)?;
        if app.options.json {
            return output::json(&json!({"proposed": [proposal.name]}));
        }
        return offer_proposals(app, &here, &[proposal]);
    }
    let goal = Goal::History { max_reviews: args.max_reviews, mines_again: args.explain };
    let mut has_shown_drafts = false;
    let learned = args.reviewing.run(app, &here, goal, |drafted| {
        show(app, &here, drafted, args.explain)?;
        has_shown_drafts = true;
        for project in &mut drafted.projects {
            project.new_proposals.clear();
            project.mined = Default::default();
        }
        Ok(())
    })?;
    if app.options.json {
        print_json(&learned)?;
    } else if !has_shown_drafts || !learned.reports.is_empty() {
        show(app, &here, &learned, args.explain)?;
    }
    reviewing::check_reports(&learned.reports)
}

fn show(app: &App, here: &Workspace, learned: &Learned, explains: bool) -> Result<()> {
    for project in &learned.projects {
        if explains {
            explain(&project.mined, &app.project_flag(here, &project.project))?;
        }
        let is_all_that_happened =
            learned.read > 0 && learned.projects.len() == 1 && learned.reports.is_empty();
        if project.new_proposals.is_empty() && is_all_that_happened {
            output::line("No new drafts. `--explain` says what was left out.")?;
        }
        let workspace = app.machine.open_project(project.project.clone())?;
        offer_proposals(app, &workspace, &project.new_proposals)?;
        print_summary(&workspace, project, &app.project_flag(here, &project.project))?;
    }
    Ok(())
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

fn explain(mined: &Mined, flag: &str) -> Result<()> {
    for left_out in mined.left_out.iter().take(MOST_EXPLAINED) {
        output::line(format!("Left out: {}: {}.", left_out.what, left_out.reason))?;
    }
    if mined.left_out.len() > MOST_EXPLAINED {
        output::line(format!("`--json` lists {} more.", mined.left_out.len() - MOST_EXPLAINED))?;
    }
    if !mined.left_out.is_empty() {
        output::line(format!("`wellworn learn --draft NAME{flag}` drafts one of these anyway.\n "))?;
    }
    Ok(())
}

/// Shows each new proposal as a card, and on a terminal asks what to do with it.
fn offer_proposals(app: &App, workspace: &Workspace, cards: &[ProposalCard]) -> Result<()> {
    if !cards.is_empty() {
        output::line(format!(
            "Drafted {} for {}:\n ",
            count(cards.len(), "proposal"),
            workspace.project().name
        ))?;
    }
    for proposal in cards {
        card::print(proposal)?;
        if !app.is_interactive() || app.options.yes {
            continue;
        }
        match decide(app, workspace, &proposal.id)? {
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
    for line in mined.cost.iter().flat_map(|cost| cost.lines()) {
        output::line(line)?;
    }
    if let Some(backtest) = mined.backtest.as_ref().filter(|backtest| backtest.confirmed > 0) {
        output::line(backtest.summary())?;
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

/// Asks about one proposal, and again after each edit.
fn decide(app: &App, workspace: &Workspace, id: &str) -> Result<Option<char>> {
    loop {
        let choice = output::choose("[a]pprove, [e]dit, [r]eject, decide [l]ater or [q]uit?", "aerlq")?;
        if choice != Some('e') {
            return Ok(choice);
        }
        match crate::editor::rewrite_proposal(app, workspace, &proposals::pending_named(workspace, id)?, None)
        {
            Ok(Some(edited)) => card::print(&edited)?,
            Ok(None) => {}
            Err(problem) => output::tell("error", &problem.to_string()),
        }
    }
}
