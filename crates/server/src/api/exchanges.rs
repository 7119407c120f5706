//! A finished exchange as a host reports it. No field takes an address, and unknown fields are refused.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wellworn_core::digest;
use wellworn_core::evidence::{
    Action, Ending, Event, Exchange, FileChange, Report, Session, Shell, Status, ToolCall,
};
use wellworn_core::service::exchanges::{ExchangeReport, PreparedExchange, Received};
use wellworn_core::settings::{ReviewMode, Settings};
use wellworn_core::time::Millis;
use wellworn_providers::Replay;

use super::ApiCall;
use crate::exchange_writer::ExchangeToStore;
use crate::http::{Problem, Result};
use crate::reviewing;

/// What evidence and uses name as their host.
const HOST: &str = "api";

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReportedExchange {
    /// Stored only as a hash.
    conversation: String,
    /// Unique within the conversation.
    id: String,
    /// The user's own words.
    prompt: Option<String>,
    /// What the agent said and did, in order.
    #[serde(default)]
    events: Vec<ReportedEvent>,
    #[serde(default)]
    ending: ReportedEnding,
    /// The folder in which commands ran.
    folder: Option<String>,
    /// One of the administrator's provider accounts. Without it, the review waits for you to claim it.
    provider: Option<String>,
    /// Needed with `provider`.
    model: Option<String>,
    /// The `triggered` of this exchange's recalls.
    #[serde(default)]
    triggered: Vec<String>,
    replay: Option<Replay>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "lowercase", deny_unknown_fields)]
enum ReportedEvent {
    Text {
        text: String,
    },
    Shell {
        command: String,
        status: ReportedStatus,
        /// At most three masked error lines of it are kept.
        #[serde(default)]
        output: String,
    },
    Read {
        path: String,
        status: ReportedStatus,
    },
    Edit {
        path: String,
        status: ReportedStatus,
    },
    /// The agent loaded a skill.
    Skill {
        name: String,
    },
    Tool {
        status: ReportedStatus,
    },
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum ReportedStatus {
    Ok,
    Failed,
    Refused,
    Aborted,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum ReportedEnding {
    #[default]
    Finished,
    Aborted,
    Error,
}

#[derive(Serialize, JsonSchema)]
pub struct ExchangeAnswer {
    #[serde(flatten)]
    received: Received,
    /// Why `replay` was left out. The exchange is then reviewed from a packet.
    replay_refused: Option<String>,
}

pub fn report(call: &ApiCall, mut exchange: ReportedExchange) -> Result<ExchangeAnswer> {
    if exchange.conversation.is_empty() || exchange.id.is_empty() {
        return Err(Problem::invalid("`conversation` and `id` must not be empty"));
    }
    let member = &call.member;
    let server = member.server;
    let project = member.project(call.request.query("project"))?;
    let shared = member.shared()?;
    let replay_refused = why_not_replayed(call, &exchange, &shared.limits)?;
    if replay_refused.is_some() {
        exchange.replay = None;
    }
    let is_ours_to_review = exchange.provider.is_some();
    let now = server.clock.now();
    let exchange = PreparedExchange::of(exchange.into_report(now), now)?;
    let to_store = ExchangeToStore { account: member.account.clone(), project, shared, exchange };
    let received = server.exchange_writer.write(member.instance.store, to_store)?;
    if received.cadence.is_due && is_ours_to_review {
        server.dispatcher.wake();
    }
    Ok(ExchangeAnswer { received, replay_refused })
}

/// Checks the provider. A request that cannot be replayed is no error: the exchange is still worth a packet.
fn why_not_replayed(
    call: &ApiCall,
    exchange: &ReportedExchange,
    settings: &Settings,
) -> Result<Option<String>> {
    let Some(provider) = &exchange.provider else {
        return Ok(exchange.replay.as_ref().map(|_| "the exchange names no provider".to_owned()));
    };
    let model = exchange.model.as_deref().unwrap_or_default();
    let api = reviewing::provider(call.member.server, settings, provider, model).map_err(Problem::invalid)?;
    let Some(replay) = &exchange.replay else { return Ok(None) };
    match settings.review_mode {
        ReviewMode::Packet => Ok(Some("`review_mode` is packet".to_owned())),
        ReviewMode::Replay => Ok(replay.check(api.wire, model).err()),
    }
}

impl ReportedExchange {
    fn into_report(self, at: Millis) -> ExchangeReport {
        let key = digest::key(&[&self.conversation, &self.id]);
        let ending = match self.ending {
            ReportedEnding::Finished => Ending::Finished,
            ReportedEnding::Aborted => Ending::Aborted,
            ReportedEnding::Error => Ending::ProviderError,
        };
        let mut events = Vec::new();
        for (event, number) in self.events.into_iter().zip(1..) {
            events.push(event.into_event(key.wrapping_add(number), at));
        }
        let exchange = Exchange { key, at, prompt: self.prompt, events, ending, ..Exchange::default() };
        let session = Session {
            host: HOST,
            id: self.conversation,
            folder: self.folder,
            model: self.model,
            provider: self.provider,
            exchanges: vec![exchange],
            ..Session::default()
        };
        let replay = self.replay.and_then(|replay| serde_json::to_string(&replay).ok());
        ExchangeReport { session, triggered: self.triggered, replay }
    }
}

impl ReportedEvent {
    fn into_event(self, key: u64, at: Millis) -> Event {
        let mut call = ToolCall { key, at, ..ToolCall::default() };
        match self {
            ReportedEvent::Text { text } => return Event::Said(text),
            ReportedEvent::Shell { command, status, output } => {
                let shell = Shell { script: command, ..Shell::default() };
                call.status = status.into();
                if Report::is_needed(&shell, call.status) {
                    call.report = Report::read(&output, call.status);
                }
                call.action = Action::Shell(shell);
            }
            ReportedEvent::Read { path, status } => {
                call.action = Action::Read(path);
                call.status = status.into();
            }
            ReportedEvent::Edit { path, status } => {
                call.action = Action::Edit(vec![FileChange::edited(path)]);
                call.status = status.into();
            }
            ReportedEvent::Skill { name } => {
                call.action = Action::LoadSkill(name);
                call.status = Status::Ok;
            }
            ReportedEvent::Tool { status } => call.status = status.into(),
        }
        Event::Call(call)
    }
}

impl From<ReportedStatus> for Status {
    fn from(status: ReportedStatus) -> Status {
        match status {
            ReportedStatus::Ok => Status::Ok,
            ReportedStatus::Failed => Status::Failed,
            ReportedStatus::Refused => Status::Refused,
            ReportedStatus::Aborted => Status::Aborted,
        }
    }
}
