//! `approve` and `approve-all`.

use anyhow::Result;
use serde_json::json;
use wellworn_core::Error;
use wellworn_core::library::{Entry, State};
use wellworn_core::service::Workspace;
use wellworn_core::service::proposals::{self, ProposalCard};

use crate::app::App;
use crate::failure::Reported;
use crate::output;

#[derive(clap::Args)]
pub struct Args {
    /// The proposals, by name or id
    #[arg(required = true, value_name = "NAME")]
    names: Vec<String>,
}

pub fn run(app: &App, args: Args) -> Result<()> {
    let workspace = app.workspace()?;
    let cards = args
        .names
        .iter()
        .map(|name| proposals::pending_named(&workspace, name))
        .collect::<Result<Vec<_>, _>>()?;
    approve_each(app, &workspace, &cards)
}

pub fn run_all(app: &App) -> Result<()> {
    let workspace = app.workspace()?;
    let cards = proposals::pending(&workspace)?;
    if cards.is_empty() && !app.options.json {
        return output::line("Nothing is waiting.");
    }
    approve_each(app, &workspace, &cards)
}

/// Goes on past a stale proposal, and fails at the end if there was one.
fn approve_each(app: &App, workspace: &Workspace, cards: &[ProposalCard]) -> Result<()> {
    let mut results = Vec::new();
    let mut has_stale = false;
    for ProposalCard { id, name, .. } in cards {
        let message = match proposals::approve(workspace, id) {
            Ok(skill) => {
                results.push(json!({"name": name, "result": "approved", "path": skill.entry.path}));
                approved(&skill.entry)
            }
            Err(stale @ Error::Conflict(_)) => {
                has_stale = true;
                results.push(json!({"name": name, "result": "stale", "path": null}));
                format!("Stale: {stale}.")
            }
            Err(error) => return Err(error.into()),
        };
        if !app.options.json {
            output::line(message)?;
        }
    }
    if app.options.json {
        output::json(&results)?;
    }
    if has_stale { Err(Reported.into()) } else { Ok(()) }
}

pub fn approved(entry: &Entry) -> String {
    let verb = if entry.state == State::Archived { "Archived" } else { "Approved" };
    format!("{verb} {}: {}", entry.name, entry.path.clone().unwrap_or_default().display())
}
