use std::path::PathBuf;

use anyhow::Result;
use wellworn_core::library::{Mark, Transfer, Transferred};
use wellworn_core::service::transfer;
use wellworn_core::text::{count, shorten};

use super::ScopeArg;
use crate::app::App;
use crate::failure::Reported;
use crate::output;

const MAX_LINE_CHARS: usize = 160;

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
    let has_failed = transfers.iter().all(|transfer| transfer.result == Transferred::Refused);
    report(app, "Imported", &transfers, has_failed)
}

pub fn report(app: &App, verb: &str, transfers: &[Transfer], has_failed: bool) -> Result<()> {
    let mut risks = Vec::new();
    for Transfer { name, path, cause, result, marks } in transfers {
        if let Some(cause) = cause {
            let label = if *result == Transferred::Refused { "refused" } else { "warning" };
            output::tell(label, &format!("{}: {cause}", path.display()));
        }
        for Mark { line, why } in marks {
            risks.push(format!("{name} has a risky line ({why}): {}", shorten(line, MAX_LINE_CHARS)));
        }
    }
    output::warn(&risks);
    if app.options.json {
        output::json(&transfers)?;
    } else {
        output::line(summary(verb, transfers))?;
    }
    if has_failed { Err(Reported.into()) } else { Ok(()) }
}

/// "Imported 2 skills, 1 refused."
fn summary(verb: &str, transfers: &[Transfer]) -> String {
    let with_result = |result| transfers.iter().filter(|transfer| transfer.result == result).count();
    let unchanged = with_result(Transferred::Unchanged);
    let refused = with_result(Transferred::Refused);
    let mut summary = format!("{verb} {}", count(transfers.len() - unchanged - refused, "skill"));
    if unchanged > 0 {
        summary += &format!(", {unchanged} unchanged");
    }
    if refused > 0 {
        summary += &format!(", {refused} refused");
    }
    summary + "."
}
