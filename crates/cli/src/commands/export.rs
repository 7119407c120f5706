use std::path::PathBuf;

use anyhow::{Result, ensure};
use wellworn_core::library::{Scope, Transferred};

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
    let library = app.library()?;
    let mut skills = args.skills.iter().map(|name| library.own(name)).collect::<Result<Vec<_>, _>>()?;
    if skills.is_empty() {
        skills = library.skills()?;
        skills.retain(|skill| {
            skill.is_live() && skill.shelf.scope <= if args.repo { Scope::Project } else { Scope::Personal }
        });
        skills.dedup_by(|later, first| later.name == first.name);
    }
    let repository = &app.intake()?.checkout.worktree;
    let folder = args.folder.unwrap_or_else(|| repository.join(".agents/skills"));
    let is_linked = [".agents", ".agents/skills"]
        .iter()
        .any(|part| repository.join(part).canonicalize().is_ok_and(|it| !it.starts_with(repository)));
    ensure!(!(args.repo && is_linked), "{} is a link that leads out of the repository", folder.display());
    let transfers = library.export(&skills, &folder, args.force)?;
    super::import::report(
        app,
        "Exported",
        &transfers,
        transfers.iter().any(|it| it.result == Transferred::Refused),
    )
}
