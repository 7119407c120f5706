use std::collections::HashSet;

use anyhow::Result;
use serde_json::json;
use wellworn_core::learn::review::{Mode, Report, Reviews};
use wellworn_core::learn::{self, Mined};
use wellworn_core::library::Library;
use wellworn_core::text::count;
use wellworn_hosts::intake::Tally;
use wellworn_hosts::reviewer::Choice;

use super::sessions;
use crate::app::App;
use crate::failure::Reported;
use crate::reviewing::{self, Estimate};
use crate::{card, output};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    history: sessions::Args,
    #[command(flatten)]
    reviewing: reviewing::Args,
    /// Make at most N reviews, of the most promising evidence
    #[arg(long, value_name = "N")]
    max_reviews: Option<usize>,
    /// Mine again even if nothing is new, and say what was left out and why
    #[arg(long)]
    explain: bool,
}

#[derive(Default)]
struct Reviewed {
    estimate: Option<Estimate>,
    reports: Vec<Report>,
    /// Some evidence had no reviewer, so the miner has to stand in.
    needs_miner: bool,
}

pub fn run(app: &App, args: Args) -> Result<()> {
    let choice = args.reviewing.choice(app)?;
    let has_reviewer = choice.is_available(&app.env);
    let (tally, projects) = args.history.read(app, has_reviewer)?;
    if !app.options.json && !args.reviewing.show_prompt {
        output::line(what_was_read(&tally))?;
    }
    let mut libraries = Vec::new();
    for project in projects {
        match app.settings_of(&project)?.max_changes {
            0 => output::tell("note", &format!("learning is off for {}: `max_changes` is 0", project.name)),
            _ => libraries.push(app.library_of(&project)?),
        }
    }
    let known: HashSet<String> = libraries
        .iter()
        .map(Library::pending)
        .collect::<Result<Vec<_>, _>>()?
        .into_iter()
        .flatten()
        .map(|it| it.id)
        .collect();
    let reviewed = if has_reviewer {
        review(app, &args, &choice, &libraries)?
    } else {
        Reviewed { needs_miner: true, ..Reviewed::default() }
    };
    if reviewed.needs_miner
        && tally.read > 0
        && reviewed.estimate.as_ref().is_none_or(|it| it.calls == 0)
        && matches!(choice, Choice::Auto)
    {
        output::tell(
            "note",
            "no agent that held these sessions can review them here, so the built-in miner is used",
        );
    }
    let mines = reviewed.needs_miner && !args.reviewing.stops_early();
    let mine =
        |library| if mines { learn::propose_mined(library, args.explain) } else { Ok(Mined::default()) };
    let mined = libraries.iter().map(mine).collect::<Result<Vec<_>, _>>()?;
    if app.options.json {
        let proposed: Vec<&String> = mined.iter().flat_map(|mined| &mined.proposed).collect();
        let projects: Vec<_> = libraries
            .iter()
            .zip(&mined)
            .map(|(library, mined)| json!({"project": library.project, "mined": mined}))
            .collect();
        let Reviewed { estimate, reports, .. } = &reviewed;
        output::json(
            &json!({"read": tally.read, "unchanged": tally.unchanged, "proposed": proposed, "projects": projects, "estimate": estimate, "reviews": reports}),
        )?;
    } else if !args.reviewing.stops_early() {
        for (library, mined) in libraries.iter().zip(&mined) {
            mined
                .left_out
                .iter()
                .filter(|_| args.explain)
                .try_for_each(|it| output::line(format!("Left out: {}: {}.", it.what, it.reason)))?;
            report(app, library, mined, &known, mines && tally.read > 0 && libraries.len() == 1)?;
        }
    }
    if reviewed.reports.iter().any(reviewing::has_failed) { Err(Reported.into()) } else { Ok(()) }
}

fn what_was_read(tally: &Tally) -> String {
    match (tally.read, tally.unchanged) {
        (0, 0) => sessions::NONE_FOUND.to_owned(),
        (read, 0) => format!("Read {}.", count(read, "transcript")),
        (0, unchanged) => format!("Nothing new in {}.", count(unchanged, "transcript")),
        (read, unchanged) => {
            format!("Read {}; {unchanged} unchanged.", count(read, "new or changed transcript"))
        }
    }
}

fn review(app: &App, args: &Args, choice: &Choice, libraries: &[Library]) -> Result<Reviewed> {
    let settings: Vec<_> = libraries.iter().map(|library| || app.settings_of(&library.project)).collect();
    let all_reviews: Vec<Reviews> = libraries
        .iter()
        .zip(&settings)
        .map(|(library, settings)| Reviews::new(library, settings, Mode::Typed))
        .collect();
    let (mut plan, mut needs_miner) = (Vec::new(), false);
    for reviews in &all_reviews {
        let batches = reviews.batches()?;
        let all = plan.len() + batches.len();
        plan.extend(reviewing::plan(app, reviews, batches, choice));
        needs_miner |= plan.len() < all;
    }
    plan.sort_by_key(|it| (!it.batch.needs_call(), -it.batch.promise));
    plan.truncate(args.max_reviews.unwrap_or(usize::MAX));
    let estimate = args.reviewing.announce(app, &plan)?;
    let is_agreed = match app.is_interactive() {
        _ if args.reviewing.stops_early() => false,
        _ if app.options.yes || estimate.calls == 0 => true,
        true => {
            output::choose("Go ahead? With no, only the miner runs, which is free. [y/n]", "yn")? == Some('y')
        }
        // With nobody to ask, naming a reviewer is the consent.
        false => args.reviewing.reviewer.is_some() || !matches!(choice, Choice::Auto),
    };
    if !is_agreed && !args.reviewing.stops_early() {
        output::tell("note", "nothing was sent, and the built-in miner is used; pass --yes to go ahead");
    }
    let reports = if is_agreed { reviewing::run(app, &plan)? } else { Vec::new() };
    Ok(Reviewed {
        needs_miner: needs_miner || !is_agreed && estimate.calls > 0,
        estimate: Some(estimate),
        reports,
    })
}

/// Shows each proposal that is not `known` as a card, and on a terminal asks what to do with it.
fn report(
    app: &App,
    library: &Library,
    mined: &Mined,
    known: &HashSet<String>,
    explains_none: bool,
) -> Result<()> {
    let new: Vec<_> =
        library.pending()?.into_iter().filter(|proposal| !known.contains(&proposal.id)).collect();
    if !new.is_empty() {
        output::line(format!("Drafted {} for {}:\n ", count(new.len(), "proposal"), library.project.name))?;
    } else if explains_none {
        output::line("No new drafts. `--explain` says what was left out.")?;
    }
    for proposal in &new {
        card::print(library, proposal)?;
        if !app.is_interactive() || app.options.yes {
            continue;
        }
        match output::choose("[a]pprove, [r]eject, decide [l]ater or [q]uit?", "arlq")? {
            Some('a') => {
                output::line(super::approve::approved(library, &library.approve(&proposal.id)?) + "\n ")?
            }
            Some('r') => output::line(format!("Rejected {}.\n ", library.reject(&proposal.id)?.name))?,
            Some('l') => {}
            _ => break,
        }
    }
    mined.backtest.iter().filter(|it| it.confirmed > 0).try_for_each(|it| output::line(it.line()))?;
    if mined.held_back > 0 {
        output::line(format!("{} more will be offered once these are decided.", mined.held_back))?;
    }
    let (waiting, flag) = (library.pending()?.len(), app.project_flag(&library.project));
    if waiting > 0 {
        output::line(format!(
            "{} waiting. See them with `wellworn pending{flag}`, or accept them with `wellworn approve-all{flag}`.",
            count(waiting, "proposal")
        ))?;
    }
    Ok(())
}
