//! A finished exchange as a host reports it. No field takes an address, and unknown fields are refused.

use serde::Deserialize;
use serde_json::{Value, json};
use wellworn_core::digest;
use wellworn_core::evidence::{self, Action, Ending, Report, Session, Shell, Status, ToolCall};
use wellworn_core::service::exchanges::{self, ExchangeReport};
use wellworn_core::settings::{ReviewMode, Settings};
use wellworn_core::time::Millis;
use wellworn_providers::Replay;

use super::{Call, with};
use crate::http::{Problem, Result};
use crate::reviewing;

/// What evidence and uses name as their host.
const HOST: &str = "api";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Exchange {
    conversation: String,
    id: String,
    prompt: Option<String>,
    #[serde(default)]
    events: Vec<Event>,
    #[serde(default)]
    ending: Ended,
    folder: Option<String>,
    provider: Option<String>,
    model: Option<String>,
    #[serde(default)]
    triggered: Vec<String>,
    replay: Option<Replay>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase", deny_unknown_fields)]
enum Event {
    Text {
        text: String,
    },
    Shell {
        command: String,
        status: Came,
        #[serde(default)]
        output: String,
    },
    Read {
        path: String,
        status: Came,
    },
    Edit {
        path: String,
        status: Came,
    },
    Skill {
        name: String,
    },
    Tool {
        status: Came,
    },
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Came {
    Ok,
    Failed,
    Refused,
    Aborted,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Ended {
    #[default]
    Finished,
    Aborted,
    Error,
}

pub fn report(call: &Call) -> Result<Value> {
    let (exchange, member): (Exchange, _) = (call.request.json()?, &call.member);
    if exchange.conversation.is_empty() || exchange.id.is_empty() {
        return Err(Problem::invalid("`conversation` and `id` must not be empty"));
    }
    let workspace = member.workspace_alone(call.request.query("project"))?;
    let settings = workspace.settings()?;
    let refusal = why_not_replayed(call, &exchange, &settings)?;
    let is_ours_to_review = exchange.provider.is_some();
    let report = exchange.into_report(refusal.is_none(), member.server.clock.now());
    let received = exchanges::receive(&workspace, report)?;
    if received.cadence.is_due && is_ours_to_review {
        member.server.dispatcher.wake();
    }
    Ok(with(received, json!({"replay_refused": refusal})))
}

/// Checks the provider. A request that cannot be replayed is no error: the exchange is still worth a packet.
fn why_not_replayed(call: &Call, exchange: &Exchange, settings: &Settings) -> Result<Option<String>> {
    let Some(provider) = &exchange.provider else {
        return Ok(exchange.replay.as_ref().map(|_| "the exchange names no provider".to_owned()));
    };
    let model = exchange.model.as_deref().unwrap_or_default();
    let api = reviewing::provider(call.member.server, settings, provider, model).map_err(Problem::invalid)?;
    Ok(exchange.replay.as_ref().and_then(|replay| match settings.review_mode {
        ReviewMode::Packet => Some("`review_mode` is packet".to_owned()),
        ReviewMode::Replay => replay.check(api.wire, model).err(),
    }))
}

impl Exchange {
    fn into_report(self, keep_replay: bool, at: Millis) -> ExchangeReport {
        let key = digest::key(&[&self.conversation, &self.id]);
        let ending = match self.ending {
            Ended::Finished => Ending::Finished,
            Ended::Aborted => Ending::Aborted,
            Ended::Error => Ending::ProviderError,
        };
        let events = self
            .events
            .into_iter()
            .zip(1..)
            .map(|(event, number)| event.into_session(key.wrapping_add(number), at))
            .collect();
        let session = Session {
            host: HOST,
            id: self.conversation,
            folder: self.folder,
            model: self.model,
            provider: self.provider,
            exchanges: vec![evidence::Exchange {
                key,
                at,
                prompt: self.prompt,
                events,
                ending,
                ..evidence::Exchange::default()
            }],
            ..Session::default()
        };
        let replay =
            self.replay.filter(|_| keep_replay).and_then(|replay| serde_json::to_string(&replay).ok());
        ExchangeReport { session, triggered: self.triggered, replay }
    }
}

impl Event {
    fn into_session(self, key: u64, at: Millis) -> evidence::Event {
        let (action, came, output) = match self {
            Event::Text { text } => return evidence::Event::Said(text),
            Event::Shell { command, status, output } => {
                (Action::Shell(Shell { script: command, ..Shell::default() }), status, output)
            }
            Event::Read { path, status } => (Action::Read(path), status, String::new()),
            Event::Edit { path, status } => {
                (Action::Edit(vec![evidence::FileChange::edited(path)]), status, String::new())
            }
            Event::Skill { name } => (Action::LoadSkill(name), Came::Ok, String::new()),
            Event::Tool { status } => (Action::default(), status, String::new()),
        };
        let status = match came {
            Came::Ok => Status::Ok,
            Came::Failed => Status::Failed,
            Came::Refused => Status::Refused,
            Came::Aborted => Status::Aborted,
        };
        let report = match &action {
            Action::Shell(shell) if Report::is_needed(shell, status) => Report::read(&output, status),
            _ => Report::default(),
        };
        evidence::Event::Call(ToolCall { key, at, action, status, report, ..ToolCall::default() })
    }
}
