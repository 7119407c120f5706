use anyhow::Result;
use serde_json::json;
use wellworn_core::library::State;
use wellworn_core::upkeep::SkillStats;

use crate::app::App;
use crate::output;

#[derive(clap::Args)]
pub struct Args {
    /// Only this skill
    name: Option<String>,
}

pub fn run(app: &App, args: Args) -> Result<()> {
    let (library, settings) = (app.library()?, app.settings()?);
    let mut skills =
        args.name.map_or_else(|| library.skills(), |name| library.get(&name).map(|skill| vec![skill]))?;
    skills.retain(|skill| skill.state != State::Archived);
    skills.dedup_by(|a, b| a.name == b.name);
    let stats =
        skills.into_iter().map(|skill| library.stats_of(skill, &settings)).collect::<Result<Vec<_>, _>>()?;
    let (totals, tokens) = (library.totals(&settings)?, super::recall::catalogue_tokens(app)?);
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
