use anyhow::Result;
use wellworn_core::library::{Entry, Scope};
use wellworn_core::service::skills;

use crate::app::App;
use crate::output;

#[derive(Default, clap::Args)]
pub struct Args {
    /// Include archived skills, those hidden by another of the same name, and bundled ones that do not apply here
    #[arg(long)]
    all: bool,
}

pub fn run(app: &App, args: Args) -> Result<()> {
    let workspace = app.workspace_to_read()?;
    let listing = skills::list(&workspace, args.all)?;
    super::hint_at_link(&workspace)?;
    output::warn(&listing.problems);
    if app.options.json {
        return output::json(&listing.entries);
    }
    if listing.entries.iter().all(|entry| entry.scope == Scope::Bundled) {
        output::tell(
            "note",
            "you have no skills of your own yet; `wellworn learn` drafts some from your agents' history",
        );
    }
    let header = ["NAME", "SCOPE", "OWNER", "STATE", "DESCRIPTION"];
    output::table(header, listing.entries.into_iter().map(row), output::Last::Cut)
}

fn row(entry: Entry) -> [String; 5] {
    let description = match entry.reason.or(entry.misfit) {
        Some(why) => format!("({why}) {}", entry.description),
        None => entry.description,
    };
    [entry.name, entry.scope.to_string(), entry.owner.to_string(), entry.state.to_string(), description]
}
