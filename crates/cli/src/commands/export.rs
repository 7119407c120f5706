use std::path::PathBuf;

use anyhow::Result;
use wellworn_core::library::Transferred;
use wellworn_core::service::transfer::{self, Destination};

use crate::app::App;

#[derive(clap::Args)]
pub struct Args {
    /// The folder to write packages into
    #[arg(required_unless_present = "repo", conflicts_with = "repo")]
    folder: Option<PathBuf>,
    /// Write this project's skills to the repository's .agents/skills, for a team
    #[arg(long)]
    repo: bool,
    /// Export only this skill; may be repeated [default: all project and personal skills]
    #[arg(long = "skill", value_name = "NAME")]
    skills: Vec<String>,
    /// Replace what is there and differs
    #[arg(long)]
    force: bool,
}

pub fn run(app: &App, args: Args) -> Result<()> {
    let destination = args.folder.map_or(Destination::Repository, Destination::Folder);
    let transfers = transfer::export(&app.workspace_to_read()?, &args.skills, destination, args.force)?;
    let has_failed = transfers.iter().any(|transfer| transfer.result == Transferred::Refused);
    super::import::report(app, "Exported", &transfers, has_failed)
}
