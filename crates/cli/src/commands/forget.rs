use anyhow::Result;
use serde_json::json;
use wellworn_core::project::Project;
use wellworn_core::service::{forget, projects};
use wellworn_core::text::count;

use crate::app::App;
use crate::output;

#[derive(clap::Args)]
pub struct Args {
    /// The project, by its id, name or folder, which may be gone [default: this one]
    #[arg(value_name = "PROJECT", conflicts_with = "all")]
    target: Option<String>,
    /// Every project
    #[arg(long)]
    all: bool,
}

pub fn run(app: &App, args: Args) -> Result<()> {
    let project = if args.all { None } else { Some(project(app, args.target)?) };
    let whose = project.as_ref().map_or("every project", |project| &project.name);
    let mut question =
        format!("Erase all stored evidence of {whose}, and the drafts that wait? Skills stay.");
    let copies = forget::old_copies(app.installation());
    if !copies.is_empty() {
        question += " These old copies of the database hold the same text, and are deleted whole:";
        for copy in &copies {
            question += &format!("\n  {}", copy.display());
        }
        question += "\n";
    }
    app.confirm(&format!("{question} This cannot be undone."))?;
    let transcripts = match project {
        Some(project) => forget::forget_projects(&app.machine, vec![project])?,
        None => forget::forget_everything(&app.machine)?,
    };
    if app.options.json {
        return output::json(&json!({"transcripts": transcripts, "deleted_copies": copies}));
    }
    for copy in &copies {
        output::line(format!("Deleted {}.", copy.display()))?;
    }
    let transcripts = count(transcripts as usize, "transcript");
    output::line(format!(
        "Erased the evidence of {transcripts}. If you run `wellworn learn`, it will read those that still exist again."
    ))
}

fn project(app: &App, target: Option<String>) -> Result<Project> {
    Ok(match target {
        Some(target) => projects::find(&app.machine, &target, None)?,
        None if app.folder().exists() => app.workspace()?.project().clone(),
        None => projects::find(&app.machine, &app.folder().to_string_lossy(), None)?,
    })
}
