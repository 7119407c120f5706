use std::collections::HashSet;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::json;
use wellworn_core::learn::{self, Mined};
use wellworn_core::library::Library;
use wellworn_core::text::count;

use super::sessions;
use crate::app::App;
use crate::{card, output};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    history: sessions::Args,
    /// Who writes the skills: `none` is the built-in miner, which needs no model
    #[arg(long, default_value = "auto", value_parser = ["auto", "none"])]
    reviewer: String,
    /// Mine again even if nothing is new, and say what was left out and why
    #[arg(long)]
    explain: bool,
}

pub fn run(app: &App, args: Args) -> Result<()> {
    let (transcripts, selection) = args.history.list(app)?;
    let intake = app.intake()?;
    let assigned = intake.assign(transcripts, selection)?;
    let bar = ProgressBar::no_length()
        .with_style(ProgressStyle::with_template("Reading {pos}/{len} transcripts {wide_bar}")?);
    let tally = intake.read_new(&assigned, &|total| {
        bar.set_length(total as u64);
        bar.inc(1);
    });
    bar.finish_and_clear();
    let tally = tally??;
    output::warn(&tally.warnings);
    args.history.check_found(tally.read + tally.unchanged)?;

    let mut seen = HashSet::new();
    let mut projects: Vec<_> =
        assigned.iter().map(|it| &it.project).filter(|project| seen.insert(&project.id)).collect();
    // Its transcripts may be gone, but their evidence is not.
    projects.extend(Some(intake.project).filter(|_| projects.is_empty()));
    let mut results = Vec::new();
    for project in projects {
        let library = app.library_of(project)?;
        let mined = learn::propose_mined(&library, args.explain)?;
        results.push((library, mined));
    }
    if app.options.json {
        let proposed: Vec<&String> = results.iter().flat_map(|(_, mined)| &mined.proposed).collect();
        let projects: Vec<_> = results
            .iter()
            .map(|(library, mined)| json!({"project": library.project, "mined": mined}))
            .collect();
        return output::json(
            &json!({"read": tally.read, "unchanged": tally.unchanged, "proposed": proposed, "projects": projects}),
        );
    }
    output::line(match (tally.read, tally.unchanged) {
        (0, 0) => sessions::NONE_FOUND.to_owned(),
        (read, 0) => format!("Read {}.", count(read, "transcript")),
        (0, unchanged) => format!("Nothing new in {}.", count(unchanged, "transcript")),
        (read, unchanged) => {
            format!("Read {}; {unchanged} unchanged.", count(read, "new or changed transcript"))
        }
    })?;
    let is_alone = results.len() == 1;
    for (library, mined) in
        results.iter().filter(|(_, mined)| is_alone || args.explain || !mined.proposed.is_empty())
    {
        report(app, library, mined, args.explain, tally.read > 0)?;
    }
    Ok(())
}

fn report(app: &App, library: &Library, mined: &Mined, explain: bool, has_read: bool) -> Result<()> {
    for left_out in mined.left_out.iter().filter(|_| explain) {
        output::line(format!("Left out: {}: {}.", left_out.what, left_out.reason))?;
    }
    if !mined.proposed.is_empty() {
        output::line(format!(
            "Drafted {} for {}:\n ",
            count(mined.proposed.len(), "skill"),
            library.project.name
        ))?;
        offer(app, library, &mined.proposed)?;
    } else if has_read {
        output::line("No new drafts. `--explain` says what was left out.")?;
    }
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

/// Shows each draft as a card, and on a terminal asks what to do with it.
fn offer(app: &App, library: &Library, names: &[String]) -> Result<()> {
    for name in names {
        card::print(&library.pending_named(name)?)?;
        if !app.is_interactive() || app.options.yes {
            continue;
        }
        match output::choose("[a]pprove, [r]eject, decide [l]ater or [q]uit?", "arlq")? {
            Some('a') => output::line(super::approve::approved(library, &library.approve(name)?) + "\n ")?,
            Some('r') => output::line(format!("Rejected {}.\n ", library.reject(name)?.name))?,
            Some('l') => {}
            _ => break,
        }
    }
    Ok(())
}
