use anyhow::Result;
use wellworn_core::service::skills;

use crate::app::App;

#[derive(clap::Args)]
pub struct Args {
    /// The skill
    name: String,
    /// What it is to be called
    new_name: String,
}

pub fn run(app: &App, args: Args) -> Result<()> {
    let workspace = app.workspace()?;
    let renamed = skills::rename(&workspace, &args.name, &args.new_name)?;
    super::report_change(app, &workspace, &format!("Renamed {} to", args.name), renamed)
}
