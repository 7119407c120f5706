//! The two halves of a replay that a host's shim makes in its own process.

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::{Value, json};
use wellworn_core::learn::review::{CallError, Mode, Reply, Reviews, Usage, replay_obstacle};
use wellworn_core::settings::ReviewMode;
use wellworn_hosts::intake::{Keep, Selection};
use wellworn_hosts::{Host, Listing};

use crate::app::App;
use crate::{automatic, input, output};

#[derive(clap::Subcommand)]
pub enum Args {
    /// Print a ticket and the prompt to append, if this session's review is due
    Begin {
        #[arg(value_parser = super::host)]
        host: &'static dyn Host,
        session: String,
        /// The last provider request, without its messages
        #[arg(long, value_parser = str::parse::<Value>)]
        request: Option<Value>,
    },
    /// Take the answer from standard input
    Finish { ticket: String },
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Answer {
    text: String,
    usage: Option<Usage>,
    error: Option<String>,
}

pub fn run(app: &App, args: Args) -> Result<()> {
    let (library, settings) = (app.library()?, || app.settings());
    let mut reviews = Reviews::new(&library, &settings, Mode::Automatic);
    reviews.is_replay = true;
    let report = match args {
        Args::Begin { .. }
            if settings()?.review_mode != ReviewMode::Replay || reviews.why_off()?.is_some() =>
        {
            None
        }
        Args::Begin { host, session, request } => {
            let mut transcripts = Listing::of_some_hosts(&app.env, &[host]).transcripts;
            transcripts.retain(|it| it.path.to_string_lossy().contains(&session));
            let intake = app.intake()?;
            intake.read_new(&intake.assign(transcripts, Selection::RanHere)?, Keep::Exchanges, &|_| {})??;
            match automatic::begin_replay(
                app,
                &reviews,
                host,
                &session,
                request.as_ref().and_then(replay_obstacle),
            )? {
                Ok((ticket, prompt)) => return output::json(&json!({"ticket": ticket, "prompt": prompt})),
                Err(report) => report,
            }
        }
        Args::Finish { ticket } => {
            let Answer { text, usage, error } = serde_json::from_slice(&input::standard()?)?;
            let reply =
                error.map_or(Ok(Reply { text, model: None, usage }), |error| Err(CallError::Failed(error)));
            Some(reviews.hand_in(&ticket, |_| reply)?.context("that ticket is not, or no longer, good")?)
        }
    };
    report.iter().try_for_each(|report| automatic::announce(app, &reviews, report))?;
    output::json(&json!({"review": report}))
}
