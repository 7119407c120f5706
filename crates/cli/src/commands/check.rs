use std::path::Path;

use anyhow::{Result, ensure};
use wellworn_core::service::transfer::{self, FileToCheck, LocatedFinding};
use wellworn_core::skill::Level;
use wellworn_core::text::count;

use crate::app::App;
use crate::failure::Reported;
use crate::output;

#[derive(clap::Args)]
pub struct Args {
    /// Skills by name, or files and folders of them [default: every skill that Wellworn keeps for this project]
    #[arg(value_name = "NAME|PATH")]
    targets: Vec<String>,
    /// Fail on warnings too
    #[arg(long)]
    strict: bool,
}

pub fn run(app: &App, args: Args) -> Result<()> {
    let mut files = Vec::new();
    for target in &args.targets {
        files.extend(files_of(app, target)?);
    }
    if args.targets.is_empty() {
        files = FileToCheck::all_stored(&app.workspace()?)?;
    }
    let findings = transfer::check(&files);
    let errors = findings.iter().filter(|located| located.finding.level == Level::Error).count();
    if app.options.json {
        output::json(&findings)?;
    } else {
        for LocatedFinding { path, finding, .. } in &findings {
            output::line(format!("{}: {}: {}", path.display(), finding.level, finding.message))?;
        }
        let warnings = count(findings.len() - errors, "warning");
        output::line(format!(
            "Checked {}: {}, {warnings}.",
            count(files.len(), "skill"),
            count(errors, "error")
        ))?;
    }
    if errors > 0 || args.strict && !findings.is_empty() { Err(Reported.into()) } else { Ok(()) }
}

fn files_of(app: &App, target: &str) -> Result<Vec<FileToCheck>> {
    let may_be_a_name = !target.contains(['/', '\\', '.']);
    if may_be_a_name
        && let Ok(file) = app.workspace().and_then(|workspace| FileToCheck::named(&workspace, target))
    {
        return Ok(vec![file]);
    }
    let path = Path::new(target);
    ensure!(path.exists(), "{target} is neither a skill nor a file; `wellworn list` shows the skills");
    let files = FileToCheck::at(path)?;
    ensure!(!files.is_empty(), "found no skill in {target}");
    Ok(files)
}
