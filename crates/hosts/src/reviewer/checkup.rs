//! What the worker would do with a host's next conversation in a project, judged by its last one.

use std::cmp::Reverse;

use wellworn_core::evidence::{Session, StartedBy};
use wellworn_core::learn::review::{Allowance, Mode, Origin, RecordedRoute, Reviewer};
use wellworn_core::project::Checkout;
use wellworn_core::settings::{ReviewMode, Settings};

use super::{Choice, NoReviewer};
use crate::local::LocalAgents;
use crate::route::{self, RouteLog};
use crate::{Depth, Host, Listing};

/// So many of a host's newest transcripts are searched for one of the project's.
const SEARCHED_TRANSCRIPTS: usize = 200;

pub struct Checkup<'a> {
    host: &'static dyn Host,
    choice: &'a Choice,
    agents: LocalAgents<'a>,
    checkout: &'a Checkout,
    origin: Origin,
}

impl<'a> Checkup<'a> {
    pub fn new(
        host: &'static dyn Host,
        choice: &'a Choice,
        agents: LocalAgents<'a>,
        checkout: &'a Checkout,
    ) -> Checkup<'a> {
        let mut origin = Origin { host: host.name().to_owned(), ..Origin::default() };
        if let Some(session) = last_session(host, agents, checkout) {
            let routes = RouteLog { data: agents.spool.data }.routes(&session);
            let last_route = session.exchanges.iter().rev().find_map(|exchange| routes.get(&exchange.key));
            // One conversation that changed its route says nothing of the next.
            origin.route =
                last_route.filter(|route| **route != RecordedRoute::Changed).cloned().unwrap_or_default();
            origin.folder = route::FolderRoutes::default().folder_with_own_route(&session, agents.env);
            origin.provider = session.provider.unwrap_or_default();
            origin.model = session.model.unwrap_or_default();
        }
        Checkup { host, choice, agents, checkout, origin }
    }

    /// The reviewer of the last conversation. With no recorded route, it takes that of this shell.
    pub fn reviewer(&self) -> Result<Box<dyn Reviewer>, NoReviewer> {
        let is_old = self.origin.route == RecordedRoute::Unrecorded;
        let mode = if is_old { Mode::Typed } else { Mode::Automatic };
        self.choice.reviewer(&self.origin, self.agents.env, mode, &self.checkout.worktree)
    }

    /// What keeps its conversations from ever being reviewed, with the remedy.
    ///
    /// The worker has the agent's environment, which may be right where this shell's is not. So a route
    /// that differs counts only if the worker's last review `was_skipped` too.
    pub fn obstacle(&self, settings: &Settings, was_skipped: bool) -> Option<String> {
        let LocalAgents { env, spool } = self.agents;
        let name = self.host.name();
        let allowance = match settings.review_mode {
            ReviewMode::Replay => self.host.allowance(env, spool, &self.origin.provider),
            ReviewMode::Packet => self.choice.allowance(&self.origin, env, spool),
        };
        if allowance == Allowance::Unreported
            && let Some(obstacle) = allowance.obstacle(settings)
        {
            return Some(obstacle);
        }
        if settings.review_mode == ReviewMode::Replay {
            let obstacle = self.host.replay_obstacle()?;
            return Some(format!("{obstacle}: run `wellworn config set review_mode packet`"));
        }
        let reviewing_host = match self.choice {
            Choice::Auto(_) => self.host,
            Choice::Host(host, _) => *host,
            Choice::None | Choice::Api(_) | Choice::Command(_) => return None,
        };
        if reviewing_host.name() == name
            && let Some(remedy) = self.host.hidden_login(env)
        {
            return Some(remedy.to_owned());
        }
        let remedy =
            format!("`wellworn config set reviewer {name}` sends reviews wherever {name} goes by default");
        match self.reviewer().err()? {
            NoReviewer::RouteUntraceable(_) => Some(format!(
                "a plugin, an option or a hidden token chose where its last session went, and a review cannot follow it; {remedy}"
            )),
            why @ NoReviewer::OtherRoute { .. } if was_skipped => Some(format!("{why}; {remedy}")),
            why @ NoReviewer::NotInstalled(_) => {
                Some(format!("{why}: put it there, or name another `reviewer`"))
            }
            _ => None,
        }
    }
}

fn last_session(host: &'static dyn Host, agents: LocalAgents, checkout: &Checkout) -> Option<Session> {
    let mut transcripts = Listing::of_some_hosts(agents.env, &[host]).transcripts;
    transcripts.sort_by_key(|transcript| Reverse(transcript.changed_at));
    let folders = [checkout.worktree.clone()];
    for transcript in transcripts.iter().take(SEARCHED_TRANSCRIPTS) {
        let Ok(header) = transcript.read(Depth::Header, &folders) else { continue };
        let folder = header.session.folder.unwrap_or_default();
        if header.session.started_by != StartedBy::Agent
            && std::path::Path::new(&folder).starts_with(&checkout.worktree)
        {
            return Some(transcript.read(Depth::Actions, &folders).ok()?.session);
        }
    }
    None
}
