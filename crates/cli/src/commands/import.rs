use std::path::PathBuf;

use anyhow::Result;
use wellworn_core::library::{Transfer, Transferred};
use wellworn_core::service::transfer;
use wellworn_core::text::count;

use super::ScopeArg;
use crate::app::App;
use crate::failure::Reported;
use crate::output;

#[derive(clap::Args)]
pub struct Args {
    /// A skill file, a package, a folder of them, or a Forge or No Forgetti folder
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[arg(long, value_enum, default_value_t)]
    scope: ScopeArg,
    /// Replace a different skill of the same name. Its history is kept
    #[arg(long)]
    force: bool,
}

pub fn run(app: &App, args: Args) -> Result<()> {
    crate::background::yield_to_others();
    let workspace = app.workspace()?;
    let mut transfers = Vec::new();
    for path in &args.paths {
        transfers.extend(transfer::import(&workspace, path, args.scope.into(), args.force)?);
    }
    // One broken file among others is a warning, as it is in the skills folder.
    report(app, "Imported", &transfers, transfers.iter().all(|it| it.result == Transferred::Refused))
}

pub fn report(app: &App, verb: &str, transfers: &[Transfer], has_failed: bool) -> Result<()> {
    for Transfer { path, cause, result, .. } in transfers {
        let label = if *result == Transferred::Refused { "refused" } else { "warning" };
        cause.iter().for_each(|cause| output::tell(label, &format!("{}: {cause}", path.display())));
    }
    let [unchanged, refused] = [Transferred::Unchanged, Transferred::Refused]
        .map(|result| transfers.iter().filter(|it| it.result == result).count());
    let others = [(unchanged, "unchanged"), (refused, "refused")]
        .into_iter()
        .filter(|(number, _)| *number > 0)
        .map(|(number, what)| format!(", {number} {what}"));
    match app.options.json {
        true => output::json(&transfers)?,
        false => output::line(format!(
            "{verb} {}{}.",
            count(transfers.len() - unchanged - refused, "skill"),
            others.collect::<String>()
        ))?,
    }
    if has_failed { Err(Reported.into()) } else { Ok(()) }
}
