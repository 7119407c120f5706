//! The agents on this machine, in the terms in which `core`'s service asks for them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use wellworn_core::evidence::Session;
use wellworn_core::learn::review::{Allowance, Custody, Mode, Origin, Reviewer};
use wellworn_core::service::hook_notes::HookNotes;
use wellworn_core::service::intake::{Bookmark, FILE_TIME_SLACK, SessionPiece, TranscriptSource, Unreadable};
use wellworn_core::service::reviews::Reviewers;
use wellworn_core::service::worker::{Agents, RecentTranscripts};
use wellworn_core::settings::Settings;
use wellworn_core::time::Millis;

use crate::reviewer::{Choice, ChoiceError};
use crate::route::{FolderRoutes, RouteLog};
use crate::{Cursor, Depth, Environment, HOSTS, ListedTranscript, Listing, Spool, Visit};

#[derive(Clone, Copy)]
pub struct LocalAgents<'a> {
    pub env: &'a Environment,
    pub spool: Spool<'a>,
}

pub struct LocalTranscript<'a> {
    pub transcript: ListedTranscript,
    agents: LocalAgents<'a>,
    /// Shared by the transcripts that were listed together.
    folder_routes: Arc<FolderRoutes>,
}

/// The reviewer that a setting or an option names, or why it names none.
pub struct ChosenReviewers<'a> {
    choice: Result<Choice, ChoiceError>,
    agents: LocalAgents<'a>,
}

impl<'a> LocalAgents<'a> {
    pub fn sources(self, transcripts: Vec<ListedTranscript>) -> Vec<LocalTranscript<'a>> {
        let folder_routes = Arc::new(FolderRoutes::default());
        let source =
            |transcript| LocalTranscript { transcript, agents: self, folder_routes: folder_routes.clone() };
        transcripts.into_iter().map(source).collect()
    }

    /// The transcript of the conversation that a hook of a connected host told of.
    fn transcript_of(self, visit: &Visit) -> Option<ListedTranscript> {
        self.spool.connected_since(&visit.host)?;
        let told = match &visit.transcript {
            Some(path) if path.is_file() => {
                Listing::of_paths(std::slice::from_ref(path)).ok()?.transcripts.pop()?
            }
            _ => ListedTranscript::in_database(crate::host(&visit.host)?, self.env, &visit.session)?,
        };
        Some(ListedTranscript { is_named: false, account: visit.account.clone(), ..told })
    }

    pub fn chosen(self, choice: Choice) -> ChosenReviewers<'a> {
        ChosenReviewers { choice: Ok(choice), agents: self }
    }
}

impl<'a> Agents for LocalAgents<'a> {
    type Transcript = LocalTranscript<'a>;

    fn recent_transcripts(
        &self,
        learning_since: Option<Millis>,
        visits: &[Visit],
    ) -> RecentTranscripts<LocalTranscript<'a>> {
        let mut connected = Vec::new();
        let mut since = learning_since.unwrap_or(Millis::MAX);
        for host in HOSTS {
            if let Some(connected_since) = self.spool.connected_since(host.name()) {
                connected.push(*host);
                since = since.min(connected_since);
            }
        }
        let mut transcripts = Listing::of_some_hosts(self.env, &connected).transcripts;
        let listed = transcripts.len();
        transcripts.retain(|transcript| {
            self.env.clock.at_file_time(transcript.changed_at) + FILE_TIME_SLACK >= since
        });
        // A hook knows its transcript and its login, even where this process's environment would look elsewhere.
        for told in visits.iter().filter_map(|visit| self.transcript_of(visit)) {
            transcripts.retain(|transcript| !transcript.is_same(&told));
            transcripts.push(told);
        }
        RecentTranscripts { transcripts: self.sources(transcripts), listed }
    }

    fn visited_transcripts(&self, visits: &[Visit]) -> Option<Vec<LocalTranscript<'a>>> {
        let mut transcripts: Vec<ListedTranscript> = Vec::new();
        for visit in visits {
            let told = self.transcript_of(visit)?;
            transcripts.retain(|transcript| !transcript.is_same(&told));
            transcripts.push(told);
        }
        Some(self.sources(transcripts))
    }

    fn remove_old_notes(&self) -> wellworn_core::Result<()> {
        let removed = RouteLog { data: self.spool.data }.remove_old(self.env.clock);
        removed.map_err(wellworn_core::Error::file(self.spool.data))
    }

    fn latest_work_before(&self, limit: Millis) -> Option<Millis> {
        let clock = self.env.clock;
        let mut times = Vec::new();
        for transcript in Listing::of_hosts(self.env).transcripts {
            if clock.at_file_time(transcript.changed_at) > clock.now()
                && let Ok(piece) = transcript.read(Depth::Actions, &[])
            {
                times.extend(piece.session.exchanges.iter().map(|exchange| exchange.at));
            }
        }
        times.into_iter().filter(|time| *time < limit).max()
    }

    fn reviewers(&self, settings: &Settings) -> Box<dyn Reviewers + '_> {
        Box::new(ChosenReviewers {
            choice: Choice::parse(&settings.reviewer, settings, self.env),
            agents: *self,
        })
    }
}

impl Reviewers for ChosenReviewers<'_> {
    fn reviewer(&self, origin: &Origin, mode: Mode, root: &Path) -> Result<Box<dyn Reviewer>, String> {
        let choice = self.choice.as_ref().map_err(ToString::to_string)?;
        choice.reviewer(origin, self.agents.env, mode, root).map_err(|why| why.to_string())
    }

    fn replay_obstacle(&self, host: &str) -> Option<&'static str> {
        crate::host(host)?.replay_obstacle()
    }

    fn follows_routes(&self) -> bool {
        matches!(self.choice, Ok(Choice::Auto(_)))
    }

    fn allowance(&self, origin: &Origin) -> Allowance {
        match &self.choice {
            Ok(choice) => choice.allowance(origin, self.agents.env, self.agents.spool),
            Err(_) => Allowance::Metered,
        }
    }
}

impl TranscriptSource for LocalTranscript<'_> {
    fn path(&self) -> &Path {
        &self.transcript.path
    }

    fn session_id(&self) -> Option<&str> {
        self.transcript.session.as_deref()
    }

    fn stamp(&self) -> &str {
        &self.transcript.stamp
    }

    fn changed_at(&self) -> Millis {
        self.transcript.changed_at
    }

    fn is_named(&self) -> bool {
        self.transcript.is_named
    }

    fn header(&self, folders: &[PathBuf]) -> Option<Session> {
        Some(self.transcript.read(Depth::Header, folders).ok()?.session)
    }

    fn read(&self, from: Option<&Bookmark>) -> Result<SessionPiece, Unreadable> {
        let cursor: Option<Cursor> =
            from.and_then(|bookmark| serde_json::from_value(bookmark.cursor.clone()).ok());
        let mut piece =
            self.transcript.read_from(cursor.as_ref(), Depth::Conversation, &[]).map_err(|error| {
                Unreadable { message: error.to_string(), is_other_file: error.is_other_file() }
            })?;
        let host = piece.session.host;
        if crate::host(host).is_some_and(|host| host.delivery().transcript_lacks_results) {
            let session = piece.session.id.clone();
            let changed_at = self.agents.env.clock.at_file_time(self.transcript.changed_at);
            HookNotes { spool: self.agents.spool, host, session: &session }
                .complete(&mut piece.session, changed_at);
        }
        let next = piece.cursor.map(|cursor| Bookmark {
            exchanges_before: cursor.exchanges_before(),
            cursor: serde_json::json!(cursor),
        });
        Ok(SessionPiece {
            session: piece.session,
            exchanges_before: piece.exchanges_before,
            next,
            warning: piece.warning,
        })
    }

    fn custody(&self, session: &Session) -> Custody {
        Custody {
            login: self.transcript.account.clone(),
            routes: RouteLog { data: self.agents.spool.data }.routes(session),
            folder: self.folder_routes.folder_with_own_route(session, self.agents.env),
        }
    }
}
