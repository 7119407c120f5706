//! `undo` and `revert`.

use anyhow::{Context, Result};
use wellworn_core::library::{Library, Planned};
use wellworn_core::text;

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
    let library = app.library()?;
    let skill = match args.name {
        Some(name) => library.own(&name)?,
        None => library.last_changed()?.context("there is nothing to undo")?,
    };
    let plan = library.plan_undo(skill)?;
    show(app, &plan)?;
    app.confirm(&format!("{}?", plan.summary()))?;
    finish(app, &library, plan)
}

pub fn revert(app: &App, args: RevertArgs) -> Result<()> {
    let library = app.library()?;
    let plan = library.plan_revert(library.own(&args.name)?, args.revision)?;
    show(app, &plan)?;
    finish(app, &library, plan)
}

fn show(app: &App, plan: &Planned) -> Result<()> {
    let [before, after] = plan.texts();
    if !app.options.json {
        return output::diff(&before, &after);
    }
    output::tell("diff", &format!("\n{}", text::diff(&before, &after)));
    Ok(())
}

fn finish(app: &App, library: &Library, plan: Planned) -> Result<()> {
    let verb = plan
        .after
        .as_ref()
        .map_or("Archived".to_owned(), |after| format!("Back at revision {} of", after.generation));
    super::changed(app, library, &verb, library.carry_out_plan(plan)?)
}
