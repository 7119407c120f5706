use anyhow::Result;
use serde_json::json;
use wellworn_core::learn::review::estimate_tokens;
use wellworn_core::recall::{Catalogue, Conversation, Message};
use wellworn_core::service::recalling::Recalling;
use wellworn_core::service::{Workspace, outcomes, status};
use wellworn_core::upkeep::SkillStats;
use wellworn_hosts::hook::Delivery;

use crate::app::App;
use crate::output;

#[derive(clap::Args)]
pub struct Args {
    /// Only this skill
    name: Option<String>,
}

pub fn run(app: &App, args: Args) -> Result<()> {
    let workspace = app.workspace()?;
    let stats = match args.name {
        Some(name) => vec![outcomes::stats(&workspace, &name)?],
        None => outcomes::all_stats(&workspace)?,
    };
    let (totals, tokens) = (status::totals(&workspace)?, catalogue_tokens(&workspace)?);
    if app.options.json {
        return output::json(&json!({"skills": stats, "catalogue_tokens": tokens, "reviews": totals}));
    }
    output::table(
        ["NAME", "STATE", "USES", "SESSIONS", "LAST USE", "SUCCESS", "TREND", "NOTES"],
        stats.iter().map(row),
        output::Last::Whole,
    )?;
    output::line(format!(
        "\nThe catalogue costs about {tokens} tokens a conversation. Reviews have cost {}.",
        totals.cost_line()
    ))
}

/// About what the start of a conversation costs.
fn catalogue_tokens(workspace: &Workspace) -> Result<u64> {
    let mut message = Message::new(Delivery::USUAL.limit);
    Recalling::thorough(workspace, None)?
        .with(|recall| recall.start(Catalogue::AtStart, &mut Conversation::default(), &mut message));
    Ok(estimate_tokens(&message.text()))
}

fn row(it: &SkillStats) -> [String; 8] {
    let trend = it.trend.iter().map(|succeeded| if *succeeded { '+' } else { 'x' }).collect();
    let last = it.last_used.as_ref().map_or("never", |at| &at[..10]).into();
    [
        it.entry.name.clone(),
        it.entry.state.to_string(),
        it.uses.to_string(),
        it.sessions.to_string(),
        last,
        it.health(),
        trend,
        it.flags().join("; "),
    ]
}
