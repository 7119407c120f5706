use anyhow::Result;
use wellworn_core::service::projects::{self, ProjectSummary};

use crate::app::App;
use crate::output::{self, Last};

pub fn run(app: &App) -> Result<()> {
    let summaries = projects::list(&app.machine)?;
    if app.options.json {
        return output::json(&summaries);
    }
    output::table(["ID", "SKILLS", "WAITING", "LEARNING", "FOLDER"], summaries.iter().map(row), Last::Whole)?;
    if summaries.iter().any(|summary| summary.is_orphan && summary.skills > 0) {
        output::tell(
            "hint",
            "an orphan is a project whose folder is gone; `wellworn link ID` in another folder gives that folder its skills",
        );
    }
    Ok(())
}

fn row(summary: &ProjectSummary) -> [String; 5] {
    let mut folders = summary.folder.display().to_string();
    if summary.is_orphan {
        folders += " (orphan)";
    }
    for linked in &summary.linked {
        folders += &format!(", {}", linked.display());
    }
    let learning = if summary.learning { "on" } else { "off" };
    [summary.id.clone(), summary.skills.to_string(), summary.pending.to_string(), learning.into(), folders]
}
