use anyhow::Result;
use wellworn_core::library::OtherFileChange;
use wellworn_core::service::skills::{self, RevisionView};
use wellworn_core::time;

use crate::app::App;
use crate::output;

#[derive(clap::Args)]
pub struct Args {
    /// The skill
    name: String,
    /// Show what each revision changed
    #[arg(long, short = 'p')]
    diff: bool,
}

pub fn run(app: &App, args: Args) -> Result<()> {
    let revisions = skills::history(&app.workspace_to_read()?, &args.name)?;
    if app.options.json {
        return output::json(&revisions);
    }
    if !args.diff {
        return print(&revisions);
    }
    let mut before = "";
    for revision in &revisions {
        output::heading(&summary(revision))?;
        output::diff(before, &revision.text)?;
        print_file_changes(&revision.file_changes)?;
        before = &revision.text;
    }
    Ok(())
}

pub fn file_line(change: &OtherFileChange) -> String {
    format!("{} is {}", change.name, change.fate)
}

pub fn print_file_changes(changes: &[OtherFileChange]) -> Result<()> {
    for change in changes {
        output::line(file_line(change))?;
    }
    Ok(())
}

pub fn summary(RevisionView { revision, action, actor, at, reason, .. }: &RevisionView) -> String {
    format!("{revision}. {action} by {actor}, {}: {reason}", time::iso(*at))
}

pub fn print(revisions: &[RevisionView]) -> Result<()> {
    let row = |RevisionView { revision, action, actor, at, reason, .. }: &RevisionView| {
        [revision.to_string(), time::iso(*at), actor.to_string(), action.to_string(), reason.clone()]
    };
    output::table(["REVISION", "WHEN", "WHO", "WHAT", "WHY"], revisions.iter().map(row), output::Last::Whole)
}
