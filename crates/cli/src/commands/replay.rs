//! The two halves of a replay that a host's shim makes in its own process.

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::{Value, json};
use wellworn_core::learn::review::{CallError, Reply, Start, Usage, replay_obstacle};
use wellworn_core::service::intake::Selection;
use wellworn_core::service::reviews::{self, HandedOut, ReplayRequest};
use wellworn_core::service::{Workspace, worker};
use wellworn_hosts::{Host, Listing};

use crate::app::App;
use crate::{input, output};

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
struct ReplayAnswer {
    text: String,
    usage: Option<Usage>,
    error: Option<String>,
}

pub fn run(app: &App, args: Args) -> Result<()> {
    let workspace = app.workspace()?;
    output::json(&match args {
        Args::Begin { host, session, request } => match begin(app, &workspace, host, &session, request)? {
            Some(Start::Started(HandedOut { ticket, job, .. })) => {
                json!({"ticket": ticket, "prompt": job.prompt().whole()})
            }
            Some(Start::EndedWithoutCall(report)) => json!({"review": report}),
            Some(Start::Busy) | None => json!({"review": null}),
        },
        Args::Finish { ticket } => {
            let ReplayAnswer { text, usage, error } = serde_json::from_slice(&input::standard()?)?;
            let reply =
                error.map_or(Ok(Reply { text, model: None, usage }), |error| Err(CallError::Failed(error)));
            json!({"review": reviews::hand_in(&workspace, &ticket, |_| reply)?.context("that ticket is unknown, or has expired")?})
        }
    })
}

fn begin(
    app: &App,
    workspace: &Workspace,
    host: &dyn Host,
    session: &str,
    request: Option<Value>,
) -> Result<Option<Start<HandedOut>>> {
    if !reviews::is_replay_on(workspace)? {
        return Ok(None);
    }
    let mut transcripts = Listing::of_some_hosts(&app.env, &[host]).transcripts;
    transcripts.retain(|transcript| transcript.path.to_string_lossy().contains(session));
    worker::read_in_background(workspace, app.agents().sources(transcripts), Selection::RanHere)?;
    let request = ReplayRequest {
        host: host.name(),
        session,
        obstacle: host.replay_obstacle().or(request.as_ref().and_then(replay_obstacle)),
        allowance: &|provider| host.allowance(&app.env, app.spool(), provider),
    };
    Ok(reviews::begin_replay(workspace, request)?)
}
