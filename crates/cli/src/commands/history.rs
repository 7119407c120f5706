use anyhow::Result;
use serde_json::{Value, json};
use wellworn_core::library::Revision;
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
    let library = app.library()?;
    let revisions = library.history(&library.get(&args.name)?)?;
    if app.options.json {
        return output::json(&revisions.iter().map(json).collect::<Vec<_>>());
    }
    if !args.diff {
        return print(&revisions);
    }
    let mut before = String::new();
    for revision in &revisions {
        output::heading(&summary(revision))?;
        output::diff(&std::mem::replace(&mut before, revision.content.text().into_owned()), &before)?;
    }
    Ok(())
}

pub fn summary(it: &Revision) -> String {
    format!("{}. {} by {}, {}: {}", it.generation, it.action, it.actor, time::iso(it.at), it.reason)
}

pub fn json(revision: &Revision) -> Value {
    let text = revision.content.text();
    json!({
        "revision": revision.generation,
        "body": revision.content.parse().map_or_else(|_| text.to_string(), |file| file.body),
        "text": text,
        "action": revision.action,
        "actor": revision.actor,
        "at": time::iso(revision.at),
        "reason": revision.reason,
        "scope": revision.shelf.scope,
        "owner": revision.owner,
        "state": revision.state,
    })
}

pub fn print(revisions: &[Revision]) -> Result<()> {
    let rows = revisions.iter().map(|it| {
        [
            it.generation.to_string(),
            time::iso(it.at),
            it.actor.to_string(),
            it.action.to_string(),
            it.reason.clone(),
        ]
    });
    output::table(["REVISION", "WHEN", "WHO", "WHAT", "WHY"], rows, output::Last::Whole)
}
