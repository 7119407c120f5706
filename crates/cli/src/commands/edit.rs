use std::path::{Path, PathBuf};

use anyhow::Result;
use wellworn_core::library::Change;
use wellworn_core::service::proposals::{self, ProposalCard};
use wellworn_core::service::{Workspace, skills};

use crate::app::App;
use crate::{editor, output};

#[derive(clap::Args)]
pub struct Args {
    /// The skill, or a proposal to create one
    name: String,
    /// Edit the waiting proposal, and not the skill of that name
    #[arg(long)]
    proposal: bool,
    /// Take the whole skill file from here, or from standard input for `-`, instead of opening your editor
    #[arg(long, short)]
    file: Option<PathBuf>,
}

pub fn run(app: &App, args: Args) -> Result<()> {
    let workspace = app.workspace()?;
    let waiting = proposals::pending_named(&workspace, &args.name);
    if args.proposal || waiting.as_ref().is_ok_and(|card| card.action == Change::Create) {
        return edit_proposal(app, &workspace, waiting?, args.file.as_deref());
    }
    let (skill, before) = skills::open_own(&workspace, &args.name, None)?;
    let save = |file: &[u8]| skills::edit(&workspace, &skill, file);
    match editor::write(app, &skill.name, args.file.as_deref(), &before.content.file, save)? {
        Some(saved) if saved.content != before.content => {
            super::report_change(app, &workspace, "Saved", saved)
        }
        _ => super::report_change(app, &workspace, "No change to", before),
    }
}

fn edit_proposal(app: &App, workspace: &Workspace, card: ProposalCard, file: Option<&Path>) -> Result<()> {
    let edited = editor::rewrite_proposal(app, workspace, &card, file)?;
    if app.options.json {
        return output::json(&edited.unwrap_or(card));
    }
    let verb = if edited.is_some() { "Saved" } else { "No change to" };
    output::line(format!("{verb} the proposal {0}. `wellworn approve {0}` puts it in use.", card.name))
}
