//! The digests that hooks note while a conversation runs: a file for each conversation, and a line
//! for each prompt and each end of a turn.

use std::collections::HashMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use wellworn_core::evidence::{Session, StartedBy};
use wellworn_core::learn::review::RecordedRoute;
use wellworn_core::time::{Clock, Millis};
use wellworn_core::{digest, files};

use super::{HostRun, Route, RunStage};
use crate::hook::{HookEvent, Payload};
use crate::{Environment, Host};

/// A host may call the hook just before or just after it writes the prompt down.
const PROMPT_SLACK: Millis = 2000;
const KEPT_FOR: Millis = 60 * 24 * 3_600_000;

#[derive(Clone, Copy)]
pub struct RouteLog<'a> {
    pub data: &'a Path,
}

#[derive(Serialize, Deserialize)]
struct RouteNote {
    at: Millis,
    ends_turn: bool,
    /// `None` if the route could not be worked out.
    digest: Option<String>,
}

impl RouteLog<'_> {
    /// Notes the route of the conversation that called a hook, if the event begins or ends a turn.
    /// `env` is the hook's own, and `folder` is where the host was started.
    pub fn note(
        &self,
        host: &dyn Host,
        payload: &Payload,
        env: &Environment,
        folder: &Path,
    ) -> io::Result<()> {
        let ends_turn = match payload.event(&host.delivery()) {
            HookEvent::Prompt(..) => false,
            HookEvent::Finished => true,
            _ => return Ok(()),
        };
        let lacks_report = host.needs_route_report() && payload.route.provider.is_empty();
        if lacks_report || payload.session_id.is_empty() {
            return Ok(());
        }
        let stage =
            RunStage::Running { transcript: payload.transcript_path.as_deref(), report: &payload.route };
        let run = HostRun { env, folder, provider: &payload.route.provider, stage };
        let digest = Route::of(host, &run).map(|route| route.digest());
        let mut line = serde_json::to_vec(&RouteNote { at: env.clock.now(), ends_turn, digest })?;
        line.push(b'\n');
        files::open_to_append(&self.file(host.name(), &payload.session_id))?.write_all(&line)
    }

    /// The route of each exchange that has one, by the exchange's key.
    ///
    /// A note vouches only for its own turn, since a conversation can be resumed with the hooks off.
    pub fn routes(&self, session: &Session) -> HashMap<u64, RecordedRoute> {
        let mut notes = self.notes(session.host, &session.id);
        if let Some(parent) = &session.parent
            && (notes.is_empty() || session.started_by != StartedBy::Agent)
        {
            // A fork has copies of its parent's turns, and a child agent may call no hook of its own.
            notes.extend(self.notes(session.host, parent));
        }
        let Some(first) = notes.first() else { return HashMap::new() };
        let has_changed = notes.iter().any(|note| note.digest != first.digest);
        let route = match &first.digest {
            _ if has_changed => RecordedRoute::Changed,
            Some(digest) => RecordedRoute::Digest(digest.clone()),
            None => RecordedRoute::Untraceable,
        };

        let mut routes = HashMap::new();
        // A child agent works within a turn of its parent's.
        let mut is_in_noted_turn = session.started_by == StartedBy::Agent;
        for (index, exchange) in session.exchanges.iter().enumerate() {
            let next_at = session.exchanges.get(index + 1).map_or(Millis::MAX, |next| next.at);
            let is_noted = notes.iter().any(|note| note.is_of_turn(exchange.at, next_at));
            is_in_noted_turn = is_noted || (is_in_noted_turn && exchange.prompt.is_none());
            if is_in_noted_turn || !matches!(route, RecordedRoute::Digest(_)) {
                routes.insert(exchange.key, route.clone());
            }
        }
        routes
    }

    pub fn remove_old(&self, clock: Clock) -> io::Result<()> {
        for file in files::entries(&self.folder()) {
            if clock.now() - clock.at_file_time(files::modified(&file.metadata()?)) > KEPT_FOR {
                std::fs::remove_file(file)?;
            }
        }
        Ok(())
    }

    fn notes(&self, host: &str, session: &str) -> Vec<RouteNote> {
        let text = files::read_text(&self.file(host, session)).unwrap_or_default();
        text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }

    fn folder(&self) -> PathBuf {
        self.data.join("spool").join("routes")
    }

    fn file(&self, host: &str, session: &str) -> PathBuf {
        self.folder().join(digest::marker(&[host, session]))
    }
}

impl RouteNote {
    fn is_of_turn(&self, start: Millis, next_start: Millis) -> bool {
        if self.ends_turn {
            (start..next_start).contains(&self.at)
        } else {
            self.at.abs_diff(start) <= PROMPT_SLACK.unsigned_abs()
        }
    }
}
