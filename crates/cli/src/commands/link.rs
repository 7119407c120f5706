use anyhow::Result;
use wellworn_core::service::projects;

use crate::app::App;
use crate::output;

#[derive(clap::Args)]
pub struct Args {
    /// The project to join, by its id, name or folder. `wellworn projects` lists them
    #[arg(value_name = "PROJECT", required_unless_present = "remove", conflicts_with = "remove")]
    target: Option<String>,
    /// Make this folder a project of its own again. The skills stay with the project that it leaves
    #[arg(long)]
    remove: bool,
}

pub fn run(app: &App, args: Args) -> Result<()> {
    let here = app.workspace()?;
    let (project, line) = match args.target {
        Some(target) => {
            let project =
                projects::link(&here, &projects::find(&app.machine, &target, Some(here.project()))?)?;
            let line = format!("This folder is now part of {}, and has its skills.", project.id);
            (project, line)
        }
        None => (projects::unlink(&here)?, "This folder is a project of its own again.".to_owned()),
    };
    if app.options.json { output::json(&project) } else { output::line(line) }
}
