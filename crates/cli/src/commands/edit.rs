use std::path::PathBuf;

use anyhow::Result;
use wellworn_core::service::skills;

use crate::app::App;
use crate::editor;

#[derive(clap::Args)]
pub struct Args {
    /// The skill
    name: String,
    /// Take the whole skill file from here, or from standard input for `-`, instead of opening your editor
    #[arg(long, short)]
    file: Option<PathBuf>,
}

pub fn run(app: &App, args: Args) -> Result<()> {
    let workspace = app.workspace()?;
    let (skill, before) = skills::open_own(&workspace, &args.name, None)?;
    let save = |file: &[u8]| skills::edit(&workspace, &skill, file);
    match editor::write(app, &skill.name, args.file.as_deref(), &before.content.file, save)? {
        Some(saved) if saved.content != before.content => {
            super::report_change(app, &workspace, "Saved", saved)
        }
        _ => super::report_change(app, &workspace, "No change to", before),
    }
}
