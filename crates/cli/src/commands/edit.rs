use std::path::PathBuf;

use anyhow::Result;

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
    let library = app.library()?;
    let skill = library.own(&args.name)?;
    let saved =
        editor::write(app, &skill.name, args.file.as_deref(), &library.content(&skill)?.file, |file| {
            library.edit(&skill, file)
        })?;
    match saved.filter(|saved| saved.version != skill.version) {
        Some(saved) => super::changed(app, &library, "Saved", saved),
        None => super::changed(app, &library, "No change to", skill),
    }
}
