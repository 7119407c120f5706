use anyhow::Result;
use serde_json::json;
use wellworn_core::service::{proposals, trust};
use wellworn_core::text;

use super::every_project;
use crate::app::App;
use crate::{card, output};

const NOTHING: &str = "Nothing is waiting.";

#[derive(clap::Args)]
pub struct Args {
    /// Show only this proposal
    name: Option<String>,
    /// Show those of every project
    #[arg(long, conflicts_with = "name")]
    all: bool,
    /// Show the rejected ones instead
    #[arg(long, conflicts_with_all = ["name", "all"])]
    rejected: bool,
}

pub fn run(app: &App, args: Args) -> Result<()> {
    if args.all {
        return run_for_all(app);
    }
    if args.rejected {
        return show_rejected(app);
    }
    let workspace = app.workspace_to_read()?;
    let cards = match &args.name {
        Some(name) => vec![proposals::pending_named(&workspace, name)?],
        None => proposals::pending(&workspace)?,
    };
    if app.options.json {
        return output::json(&cards);
    }
    let untrusted = trust::count_waiting(&workspace)?;
    if untrusted > 0 {
        let skills = text::count(untrusted, "skill");
        output::tell(
            "note",
            &format!("this repository has {skills} that you have not trusted: `wellworn trust`"),
        );
    }
    if cards.is_empty() {
        return output::line(NOTHING);
    }
    cards.iter().try_for_each(card::print)?;
    output::line("Decide with `wellworn approve NAME`, `wellworn reject NAME` or `wellworn approve-all`.")
}

fn show_rejected(app: &App) -> Result<()> {
    let cards = proposals::rejected(&app.workspace_to_read()?)?;
    if app.options.json {
        return output::json(&cards);
    }
    if cards.is_empty() {
        return output::line("Nothing is rejected.");
    }
    let rows = cards.into_iter().map(|card| [card.id, card.action.to_string(), card.name, card.description]);
    output::table(["ID", "CHANGE", "NAME", "DESCRIPTION"], rows, output::Last::Cut)?;
    output::line("`wellworn restore ID` takes a rejection back.")
}

fn run_for_all(app: &App) -> Result<()> {
    let mut waiting = Vec::new();
    for workspace in every_project::workspaces(app)? {
        let cards = proposals::pending(&workspace)?;
        if !cards.is_empty() {
            waiting.push((workspace.project().clone(), cards));
        }
    }
    if app.options.json {
        let mut rows = Vec::new();
        for (project, cards) in &waiting {
            rows.extend(cards.iter().map(|card| every_project::labelled(project, json!(card))));
        }
        return output::json(&rows);
    }
    if waiting.is_empty() {
        return output::line(NOTHING);
    }
    for (project, cards) in &waiting {
        every_project::heading(project)?;
        cards.iter().try_for_each(card::print)?;
    }
    output::line("Decide with `wellworn approve NAME --project FOLDER`, or the same with `reject`.")
}
