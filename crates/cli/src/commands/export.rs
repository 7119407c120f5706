use std::path::PathBuf;

use anyhow::Result;
use wellworn_core::library::Transferred;
use wellworn_core::service::transfer::{self, Destination};

use crate::app::App;
use crate::output;

#[derive(clap::Args)]
pub struct Args {
    /// The folder to write packages into
    #[arg(required_unless_present = "repo", conflicts_with = "repo")]
    folder: Option<PathBuf>,
    /// Write these skills, or all of this project's, into the repository, for a team
    #[arg(long, value_name = "NAME", num_args = 0..)]
    repo: Option<Vec<String>>,
    /// Export only this skill; may be repeated [default: all project and personal skills]
    #[arg(long = "skill", value_name = "NAME")]
    skills: Vec<String>,
    /// Replace what is there and differs
    #[arg(long)]
    force: bool,
}

pub fn run(app: &App, args: Args) -> Result<()> {
    let is_for_team = args.repo.is_some();
    let workspace = if is_for_team { app.workspace()? } else { app.workspace_to_read()? };
    let names = [args.repo.unwrap_or_default(), args.skills].concat();
    let destination = args.folder.map_or(Destination::Repository, Destination::Folder);
    let transfers = transfer::export(&workspace, &names, destination, args.force)?;
    if is_for_team {
        for path in transfer::ignored_by_git(&workspace, &transfers) {
            output::tell("warning", &format!("git ignores {path}; `git add --force` gets it to your team"));
        }
    }
    let has_failed = transfers.iter().any(|transfer| transfer.result == Transferred::Refused);
    super::import::report(app, "Exported", &transfers, has_failed)
}
