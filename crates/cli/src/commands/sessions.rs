use std::path::PathBuf;

use anyhow::Result;
use rayon::prelude::*;
use serde::Serialize;
use wellworn_core::service::intake::{self, Selection};
use wellworn_core::{text, time};
use wellworn_hosts::{Depth, ListedTranscript, Listing, ReadError};

use crate::app::App;
use crate::output;

#[derive(clap::Args)]
#[group(id = "history")]
pub struct Args {
    /// Transcript files, folders of them, or an OpenCode database [default: each agent's own history]
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Take the history of every project, not only this one
    #[arg(long)]
    pub all: bool,
}

#[derive(Serialize)]
struct SessionRow {
    path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    session: Option<String>,
    host: &'static str,
    started: Option<String>,
    user_turns: usize,
    tool_calls: usize,
    failed_tool_calls: usize,
    #[serde(skip)]
    warning: Option<String>,
}

impl Args {
    pub fn list(&self, app: &App) -> Result<(Vec<ListedTranscript>, Selection)> {
        let listing =
            if self.paths.is_empty() { Listing::of_hosts(&app.env) } else { Listing::of_paths(&self.paths)? };
        output::warn(&listing.warnings);
        let selection = match (self.paths.is_empty(), &app.options.project) {
            _ if self.all => Selection::Everywhere,
            (true, _) => Selection::RanHere,
            (false, Some(_)) => Selection::Adopted,
            (false, None) => Selection::Named,
        };
        Ok((listing.transcripts, selection))
    }

    /// It is an error for paths that the user gave to hold no transcript.
    pub fn check_found(&self, found: usize) -> wellworn_core::Result<()> {
        if found == 0 && !self.paths.is_empty() {
            let paths: Vec<String> = self.paths.iter().map(|path| path.display().to_string()).collect();
            return Err(wellworn_core::Error::Invalid(format!(
                "found no transcript of {} in {}",
                wellworn_hosts::titles("or"),
                text::list(&paths, "or")
            )));
        }
        Ok(())
    }
}

pub const NONE_FOUND: &str =
    "Found no transcripts for this project. Name their folder, or pass --all for every project.";

pub fn run(app: &App, args: Args) -> Result<()> {
    let (mut transcripts, selection) = args.list(app)?;
    if selection == Selection::RanHere {
        let assigned = intake::assign(
            &app.workspace()?,
            &app.machine.privacy()?,
            app.agents().sources(transcripts),
            selection,
        )?;
        let own = assigned.into_iter().filter(|transcript| !transcript.is_from_above);
        transcripts = own.map(|transcript| transcript.source.transcript).collect();
    } else {
        transcripts = without_excluded(app, transcripts)?;
    }
    let mut rows = Vec::new();
    let mut warnings = Vec::new();
    for (transcript, row) in
        transcripts.iter().zip(transcripts.par_iter().with_max_len(1).map(count).collect::<Vec<_>>())
    {
        match row {
            Ok(mut row) => {
                warnings.extend(row.warning.take());
                rows.push(row);
            }
            Err(error) if transcript.is_named => return Err(error.into()),
            Err(error) if error.is_other_file() => {}
            Err(error) => warnings.push(error.to_string()),
        }
    }
    output::warn(&warnings);
    args.check_found(rows.len())?;
    match (app.options.json, rows.is_empty()) {
        (true, _) => output::json(&rows),
        (false, true) => output::line(NONE_FOUND),
        (false, false) => print(&rows),
    }
}

/// For the commands that read transcripts without the store.
pub fn without_excluded(app: &App, transcripts: Vec<ListedTranscript>) -> Result<Vec<ListedTranscript>> {
    let sources = intake::without_excluded(app.installation(), app.agents().sources(transcripts))?;
    Ok(sources.into_iter().map(|source| source.transcript).collect())
}

fn count(transcript: &ListedTranscript) -> Result<SessionRow, ReadError> {
    let reading = transcript.read(Depth::Counts, &[])?;
    let session = reading.session;
    Ok(SessionRow {
        path: transcript.path.to_string_lossy().into_owned(),
        session: transcript.session.clone(),
        host: session.host,
        started: session.exchanges.iter().map(|exchange| exchange.at).find(|at| *at > 0).map(time::iso),
        user_turns: session.user_turns(),
        tool_calls: session.tool_calls(),
        failed_tool_calls: session.failed_tool_calls(),
        warning: reading.warning,
    })
}

fn print(rows: &[SessionRow]) -> Result<()> {
    let cells = rows.iter().map(|row| {
        let date = row.started.as_deref().map_or("", |started| &started[..10]);
        let path = row.session.as_ref().map_or_else(|| row.path.clone(), |id| format!("{} ({id})", row.path));
        [
            row.host.into(),
            date.into(),
            row.user_turns.to_string(),
            row.tool_calls.to_string(),
            row.failed_tool_calls.to_string(),
            path,
        ]
    });
    output::table(["HOST", "STARTED", "TURNS", "CALLS", "FAILED", "PATH"], cells, output::Last::Whole)?;
    let total = |field: fn(&SessionRow) -> usize, noun: &str| text::count(rows.iter().map(field).sum(), noun);
    let failed: usize = rows.iter().map(|row| row.failed_tool_calls).sum();
    output::line(format!(
        "\n{}, {}, {} ({failed} failed)",
        total(|_| 1, "transcript"),
        total(|row| row.user_turns, "turn"),
        total(|row| row.tool_calls, "tool call")
    ))
}
