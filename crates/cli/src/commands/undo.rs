//! `undo` and `revert`.

use anyhow::Result;
use wellworn_core::library::Rollback;
use wellworn_core::service::Workspace;
use wellworn_core::service::skills::{self, SkillKey};
use wellworn_core::text;

use super::history;
use crate::app::App;
use crate::output;

#[derive(clap::Args)]
pub struct Args {
    /// The skill [default: the one that changed last]
    name: Option<String>,
}

#[derive(clap::Args)]
pub struct RevertArgs {
    name: String,
    /// A number from `wellworn history NAME`
    revision: i64,
}

pub fn run(app: &App, args: Args) -> Result<()> {
    let workspace = app.workspace()?;
    let plan = skills::plan_undo(&workspace, args.name.as_ref().map(SkillKey::from))?;
    show(app, &plan)?;
    app.confirm(&format!("{}?", plan.summary()))?;
    finish(app, &workspace, plan)
}

pub fn revert(app: &App, args: RevertArgs) -> Result<()> {
    let workspace = app.workspace()?;
    let plan = skills::plan_revert(&workspace, &args.name, args.revision)?;
    show(app, &plan)?;
    finish(app, &workspace, plan)
}

fn show(app: &App, plan: &Rollback) -> Result<()> {
    let [before, after] = plan.texts();
    if !app.options.json {
        output::diff(&before, &after)?;
        return history::print_file_changes(&plan.file_changes());
    }
    for change in plan.file_changes() {
        output::tell("file", &history::file_line(&change));
    }
    output::tell("diff", &format!("\n{}", text::diff(&before, &after)));
    Ok(())
}

fn finish(app: &App, workspace: &Workspace, plan: Rollback) -> Result<()> {
    let verb = match &plan.after {
        Some(after) => format!("Back at revision {} of", after.generation),
        None => "Archived".to_owned(),
    };
    super::report_change(app, workspace, &verb, skills::roll_back(workspace, plan)?)
}
