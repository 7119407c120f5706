//! A Codex rollout: paginated, legacy, or the first layout, whose lines are bare response items.

use serde::Deserialize;
use wellworn_core::evidence::{Ending, Sandbox, StartedBy};
use wellworn_core::text::among;

use super::calls::Calls;
use crate::reading::{Json, Origin, Reader, Recorder, nullable};

const BOOKKEEPING: &str = "compacted world_state token_usage_record inter_agent_communication session_state";
const INJECTED: &[&str] = &[
    "# AGENTS.md instructions",
    "<environment_context>",
    "<user_instructions>",
    "<turn_aborted>",
    "<user_shell_command>",
    "<subagent_notification>",
    "<user_action>",
    "<hook_prompt",
    "<skill>",
];

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Line<'a> {
    r#type: Json<'a>,
    timestamp: Json<'a>,
    #[serde(deserialize_with = "nullable")]
    payload: Payload<'a>,
}

/// The fields that we use of every kind of payload and item, so that a line is parsed once.
#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub(super) struct Payload<'a> {
    pub r#type: Json<'a>,
    pub id: Json<'a>,
    pub call_id: Json<'a>,
    pub name: Json<'a>,
    pub tool: Json<'a>,
    pub arguments: Json<'a>,
    pub input: Json<'a>,
    pub action: Json<'a>,
    pub output: Json<'a>,
    pub command: Json<'a>,
    pub cwd: Json<'a>,
    pub status: Json<'a>,
    pub success: Json<'a>,
    pub result: Json<'a>,
    pub exit_code: Json<'a>,
    pub aggregated_output: Json<'a>,
    pub changes: Json<'a>,
    item: Option<Box<Payload<'a>>>,
    timestamp: Json<'a>,
    role: Json<'a>,
    content: Json<'a>,
    message: Json<'a>,
    error: Json<'a>,
    source: Json<'a>,
    model: Json<'a>,
    model_provider: Json<'a>,
    forked_from_id: Json<'a>,
    parent_thread_id: Json<'a>,
    history_mode: Json<'a>,
    sandbox_policy: Json<'a>,
}

pub(super) struct Rollout {
    is_wrapped: bool,
    /// The oldest session named in the file. Copies get new times, so this keeps their keys apart.
    root: String,
    started: String,
    /// A user item, which is the prompt only if no event repeats it: the text and its time.
    unconfirmed: Option<(String, String)>,
    has_prompt_events: bool,
    has_turn_events: bool,
    prompts: usize,
    calls: Calls,
}

impl Rollout {
    pub fn new(is_wrapped: bool) -> Rollout {
        let (root, started) = Default::default();
        Rollout {
            is_wrapped,
            root,
            started,
            unconfirmed: None,
            has_prompt_events: false,
            has_turn_events: false,
            prompts: 0,
            calls: Calls::default(),
        }
    }

    fn header(&mut self, meta: &Payload, out: &mut Recorder) {
        if out.session.id.is_empty() {
            let spawn = meta.source.get("subagent");
            out.session.id = meta.id.name().to_owned();
            out.session.folder = meta.cwd.string();
            out.session.provider = meta.model_provider.string();
            if spawn.is_present() || meta.parent_thread_id.is_present() {
                out.session.started_by = StartedBy::Agent;
            }
            let spawner = meta.parent_thread_id.or(spawn.get("thread_spawn").get("parent_thread_id"));
            out.session.parent = meta.forked_from_id.or(spawner).string();
            self.has_prompt_events = meta.history_mode.is_present();
            self.started = meta.timestamp.raw().to_owned();
        }
        self.root = meta.forked_from_id.or(meta.id).name().to_owned();
    }

    fn prompt(&mut self, words: &str, time: Json, out: &mut Recorder) {
        self.prompts += 1;
        out.prompt(
            Origin { id: &format!("{}/{}", self.root, self.prompts), time, time_is_kept: false },
            Some(words),
        );
    }

    fn confirm_prompt(&mut self, out: &mut Recorder) {
        if let Some((words, time)) = self.unconfirmed.take() {
            self.prompt(&words, Json::new(&time), out);
        }
    }

    fn response_item(&mut self, item: &Payload, time: Json, out: &mut Recorder) {
        match (item.r#type.name(), item.role.name()) {
            ("message", "user") => self.user_item(item, time, out),
            ("message", "assistant") => {
                self.confirm_prompt(out);
                out.said(|| item.content.text());
                if !self.has_prompt_events {
                    out.end(Ending::Finished);
                }
            }
            ("message" | "reasoning", _) => {}
            _ => {
                self.confirm_prompt(out);
                self.calls.response_item(item, Origin { id: &self.root, time, time_is_kept: false }, out);
            }
        }
    }

    fn user_item(&mut self, item: &Payload, time: Json, out: &mut Recorder) {
        if self.has_prompt_events && !item.content.raw().contains("<skill>") {
            return;
        }
        let text = item.content.text();
        let inside = |tag: &str| Some(text.split_once(&format!("<{tag}>"))?.1.split_once('<')?.0.to_owned());
        out.session.folder = out.session.folder.take().or_else(|| inside("cwd"));
        if text.starts_with("<skill>") {
            self.confirm_prompt(out);
            out.skill_invoked(&inside("name").unwrap_or_default());
        } else if !self.has_prompt_events
            && !INJECTED.iter().any(|start| text.trim_start().starts_with(start))
        {
            self.confirm_prompt(out);
            self.unconfirmed = Some((text.into_owned(), time.raw().to_owned()));
        }
    }

    fn event(&mut self, event: &Payload, time: Json, out: &mut Recorder) {
        let event =
            event.item.as_deref().filter(|_| event.r#type.name() == "item_completed").unwrap_or(event);
        match event.r#type.name() {
            "user_message" | "UserMessage" if event.message.raw().starts_with("\"<environment_context>") => {}
            "user_message" | "UserMessage" => {
                (self.unconfirmed, self.has_prompt_events) = (None, true);
                self.prompt(&event.message.or(event.content).text(), time, out);
            }
            // A compaction is a turn of its own, and its end says nothing of the exchange before it.
            "task_complete" if out.session.exchanges.last().is_some_and(|it| it.ending != Ending::Open) => {}
            "task_complete" => {
                out.end(if event.error.is_present() { Ending::ProviderError } else { Ending::Finished })
            }
            "agent_message" if !self.has_turn_events => out.end(Ending::Finished),
            "task_started" => self.has_turn_events = true,
            "turn_aborted" => out.end(Ending::Aborted),
            "error" => out.end(Ending::ProviderError),
            _ => self.calls.event(event, Origin { id: &self.root, time, time_is_kept: false }, out),
        }
    }
}

impl Reader for Rollout {
    fn record(&mut self, record: &str, out: &mut Recorder) -> serde_json::Result<()> {
        if !self.is_wrapped {
            let item: Payload = serde_json::from_str(record)?;
            match item.timestamp.is_present() && !item.r#type.is_present() {
                true => self.header(&item, out),
                false => self.response_item(&item, Json::new(&self.started.clone()), out),
            }
            return Ok(());
        }
        let Line { r#type, timestamp, payload } = serde_json::from_str(record)?;
        match r#type.name() {
            "session_meta" => self.header(&payload, out),
            "response_item" => self.response_item(&payload, timestamp, out),
            "event_msg" => self.event(&payload, timestamp, out),
            "turn_context" => {
                let policy = payload.sandbox_policy.get("type").or(payload.sandbox_policy.get("mode"));
                self.calls.sandbox = if among(policy.name(), "read-only workspace-write") {
                    Sandbox::Inside
                } else {
                    Sandbox::None
                };
                self.calls.folder = payload.cwd.string();
                out.session.model = payload.model.string();
            }
            kind if among(kind, BOOKKEEPING) => {}
            _ => return Err(Recorder::unknown()),
        }
        Ok(())
    }

    fn finish(&mut self, out: &mut Recorder) {
        self.confirm_prompt(out);
    }
}
