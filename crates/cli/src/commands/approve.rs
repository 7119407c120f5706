//! `approve` and `approve-all`.

use anyhow::Result;
use serde_json::json;
use wellworn_core::Error;
use wellworn_core::library::{Library, Skill, State};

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
    let library = app.library()?;
    let names =
        args.names.iter().map(|name| Ok(library.pending_named(name)?.name)).collect::<Result<Vec<_>>>()?;
    approve_each(app, &library, &names)
}

pub fn run_all(app: &App) -> Result<()> {
    let library = app.library()?;
    let names: Vec<String> = library.pending()?.into_iter().map(|proposal| proposal.name).collect();
    if names.is_empty() && !app.options.json {
        return output::line("Nothing is waiting.");
    }
    approve_each(app, &library, &names)
}

/// Goes on past a stale proposal, and fails at the end if there was one.
fn approve_each(app: &App, library: &Library, names: &[String]) -> Result<()> {
    let mut results = Vec::new();
    for name in names {
        let (result, path, message) = match library.approve(name) {
            Ok(skill) => ("approved", library.path(&skill), approved(library, &skill)),
            Err(stale @ Error::Conflict(_)) => ("stale", None, format!("Stale: {stale}.")),
            Err(error) => return Err(error.into()),
        };
        results.push(json!({"name": name, "result": result, "path": path}));
        if !app.options.json {
            output::line(message)?;
        }
    }
    if app.options.json {
        output::json(&results)?;
    }
    if results.iter().any(|it| it["result"] == "stale") { Err(Reported.into()) } else { Ok(()) }
}

pub fn approved(library: &Library, skill: &Skill) -> String {
    let verb = if skill.state == State::Archived { "Archived" } else { "Approved" };
    format!("{verb} {}: {}", skill.name, library.path(skill).unwrap_or_default().display())
}
