//! A Codex rollout: paginated, legacy, or the first layout, whose lines are bare response items.

use serde::Deserialize;
use wellworn_core::evidence::{Ending, Sandbox, StartedBy, Status};
use wellworn_core::shell::Dialect;

use super::calls::OpenCalls;
use super::output::{ProcessState, without_header};
use super::tools::{GivenCommand, TurnSettings};
use super::typed::typed;
use crate::reading::{
    Depth, Json, LeadingLine, Reader, RecordId, Recorder, Typed, element, nullable, unknown_record,
};

/// Common or long lines that say nothing of use, by what follows their time.
const UNREAD_LINES: &[&str] = &[
    r#""type":"event_msg","payload":{"type":"token_count""#,
    r#""type":"response_item","payload":{"type":"reasoning""#,
    r#""type":"compacted","payload":"#,
];

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct CodexLine<'a> {
    r#type: Json<'a>,
    timestamp: Json<'a>,
    #[serde(deserialize_with = "nullable")]
    payload: CodexItem<'a>,
}

/// The fields that we use of every kind of payload and item, so that a line is parsed once.
#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub(super) struct CodexItem<'a> {
    pub r#type: Json<'a>,
    pub id: Json<'a>,
    pub call_id: Json<'a>,
    pub name: Json<'a>,
    pub namespace: Json<'a>,
    pub server: Json<'a>,
    pub tool: Json<'a>,
    pub invocation: Json<'a>,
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
    pub stderr: Json<'a>,
    pub changes: Json<'a>,
    pub error: Json<'a>,
    pub source: Json<'a>,
    item: Option<Box<CodexItem<'a>>>,
    timestamp: Json<'a>,
    role: Json<'a>,
    phase: Json<'a>,
    content: Json<'a>,
    message: Json<'a>,
    model: Json<'a>,
    model_provider: Json<'a>,
    forked_from_id: Json<'a>,
    parent_thread_id: Json<'a>,
    thread_source: Json<'a>,
    history_mode: Json<'a>,
    sandbox_policy: Json<'a>,
    num_turns: Json<'a>,
    git: Json<'a>,
    thread_settings: Json<'a>,
}

#[derive(Default)]
pub(super) struct Rollout {
    is_first_layout: bool,
    /// The oldest session named in the file. Copies get new times, so this keeps their keys apart.
    root: String,
    /// The header's time, as written. In the first layout no other line has one.
    started: String,
    unconfirmed: Option<UnconfirmedPrompt>,
    has_prompt_events: bool,
    has_turn_events: bool,
    unnamed_calls: usize,
    turn: TurnSettings,
    calls: OpenCalls,
}

/// A user item, which is the prompt only if no event repeats it.
struct UnconfirmedPrompt {
    text: String,
    time: String,
}

/// A child agent's report is written down as if the parent had said it: as JSON that names its author first.
fn is_from_another_agent(content: Json) -> bool {
    const ENVELOPE_START_BYTES: usize = 80;
    let raw = content.raw();
    raw[..raw.floor_char_boundary(ENVELOPE_START_BYTES)].contains(r#""text":"{\"author\":\"/"#)
}

impl Reader for Rollout {
    fn record(&mut self, record: &str, out: &mut Recorder) -> serde_json::Result<()> {
        if self.is_first_layout {
            let item: CodexItem = serde_json::from_str(record)?;
            if item.timestamp.is_present() && !item.r#type.is_present() {
                self.header(&item, out);
            } else {
                self.response_item(&item, Json::new(&self.started.clone()), out);
            }
            return Ok(());
        }
        if is_unread(record) {
            return Ok(());
        }
        let CodexLine { r#type, timestamp, payload } = serde_json::from_str(record)?;
        match r#type.name() {
            "session_meta" => self.header(&payload, out),
            "turn_context" => self.turn_context(&payload, out),
            "response_item" => self.response_item(&payload, timestamp, out),
            "event_msg" => self.event(&payload, timestamp, out),
            "" => return Err(unknown_record()),
            // Conversation comes only in the kinds above. The rest is bookkeeping.
            _ => {}
        }
        Ok(())
    }

    fn finish(&mut self, out: &mut Recorder) {
        self.confirm_prompt(out);
    }
}

fn is_unread(line: &str) -> bool {
    let Some(start) = line[..line.floor_char_boundary(80)].find("\"type\":") else { return false };
    // A line that was cut off has to be reported.
    UNREAD_LINES.iter().any(|kind| line[start..].starts_with(kind)) && line.trim_end().ends_with('}')
}

impl Rollout {
    pub fn new(is_first_layout: bool) -> Rollout {
        Rollout { is_first_layout, ..Rollout::default() }
    }

    fn header(&mut self, meta: &CodexItem, out: &mut Recorder) {
        out.keep_line(LeadingLine::CopiedHeader);
        self.root = meta.forked_from_id.or(meta.id).name().to_owned();
        if !out.session.id.is_empty() {
            return;
        }
        out.keep_line(LeadingLine::Header);
        let spawn = meta.source.get("subagent");
        let spawner = meta.parent_thread_id.or(spawn.get("thread_spawn").get("parent_thread_id"));
        let session = &mut out.session;
        session.id = meta.id.name().to_owned();
        session.folder = meta.cwd.string();
        session.remote = meta.git.get("repository_url").string();
        session.branch = meta.git.get("branch").string();
        session.provider = meta.model_provider.string();
        session.parent = meta.forked_from_id.or(spawner).string();
        if spawn.is_present() || spawner.is_present() {
            session.started_by = StartedBy::Agent;
        } else if meta.source.name() == "exec" || meta.thread_source.name() == "automation" {
            session.started_by = StartedBy::Script;
        }
        self.has_prompt_events = meta.history_mode.is_present();
        self.started = meta.timestamp.raw().to_owned();
        self.turn.folder = meta.cwd.string();
    }

    fn turn_context(&mut self, context: &CodexItem, out: &mut Recorder) {
        out.keep_line(LeadingLine::Settings);
        let policy = context.sandbox_policy.get("type").or(context.sandbox_policy.get("mode"));
        let is_confined = matches!(policy.name(), "read-only" | "workspace-write");
        self.turn.sandbox = if is_confined { Sandbox::Inside } else { Sandbox::None };
        self.turn.folder = context.cwd.string();
        out.session.model = context.model.string();
    }

    fn response_item(&mut self, item: &CodexItem, time: Json, out: &mut Recorder) {
        let kind = item.r#type.name();
        if kind == "message" && item.role.name() == "user" {
            return self.user_item(item, time, out);
        }
        if out.depth == Depth::Header {
            return;
        }
        if kind == "message" && item.role.name() == "assistant" {
            self.confirm_prompt(out);
            if is_from_another_agent(item.content) {
                return;
            }
            out.said(|| item.content.text());
            out.heard_at(time);
            // The line that closes a turn is written after its hooks have run, so a hook may not see it.
            if !self.has_prompt_events || item.phase.name() == "final_answer" {
                out.end(Ending::Finished);
            }
        } else if kind.ends_with("_output") {
            self.calls.output(item, out);
            out.heard_at(time);
        } else if kind.ends_with("_call") {
            self.confirm_prompt(out);
            let id = item.call_id.or(item.id).string().unwrap_or_else(|| {
                self.unnamed_calls += 1;
                format!("{}/{}", out.prompts, self.unnamed_calls)
            });
            self.calls.call(
                item,
                &id,
                &self.turn,
                RecordId { id: &self.root, time, time_is_kept: false },
                out,
            );
        }
    }

    /// Besides prompts, these carry all that Codex tells the model in the user's name.
    fn user_item(&mut self, item: &CodexItem, time: Json, out: &mut Recorder) {
        for part in item.content.items() {
            if part.get("text").name().starts_with("<environment_context>") {
                self.environment(&part.get("text").text(), out);
            }
        }
        let raw = item.content.raw();
        let may_matter =
            !self.has_prompt_events || raw.contains("<skill>") || raw.contains("<user_shell_command>");
        if out.depth == Depth::Header || !may_matter {
            return;
        }
        let text = item.content.text();
        if text.starts_with("<skill>") {
            self.confirm_prompt(out);
            out.skill_invoked(element(&text, "name").unwrap_or_default());
        } else if text.starts_with("<user_shell_command>") {
            self.user_command(&text, time, out);
        } else if !self.has_prompt_events && typed(&text).is_some() {
            self.confirm_prompt(out);
            self.unconfirmed =
                Some(UnconfirmedPrompt { text: text.into_owned(), time: time.raw().to_owned() });
        }
    }

    fn environment(&mut self, context: &str, out: &mut Recorder) {
        if out.session.folder.is_none() {
            out.session.folder = element(context, "cwd").map(str::to_owned);
        }
        if let Some(shell) = element(context, "shell") {
            out.keep_line(LeadingLine::Shell);
            self.turn.dialect = Dialect::of_shell(shell);
        }
    }

    fn user_command(&mut self, text: &str, time: Json, out: &mut Recorder) {
        let Some(script) = element(text, "command") else { return };
        let result = element(text, "result").unwrap_or_default();
        let record = RecordId { id: &format!("{}/{}", self.root, out.prompts), time, time_is_kept: false };
        let call = out.user_call(record, || {
            self.turn.command(GivenCommand::script(script.trim()), None, Sandbox::None)
        });
        let status = ProcessState::in_header(result).map_or(Status::Unreported, ProcessState::status);
        out.result(call, status, || without_header(result).into());
    }

    fn event(&mut self, event: &CodexItem, time: Json, out: &mut Recorder) {
        let event = match &event.item {
            Some(item) if event.r#type.name() == "item_completed" => item,
            _ => event,
        };
        match event.r#type.name() {
            "task_started" => {
                out.keep_line(LeadingLine::Format);
                self.has_turn_events = true;
            }
            "thread_settings_applied" => {
                if let Some(provider) = event.thread_settings.get("model_provider_id").string() {
                    out.keep_line(LeadingLine::Provider);
                    out.session.provider = Some(provider);
                }
            }
            _ if out.depth == Depth::Header => {}
            "user_message" | "UserMessage" => {
                let text = event.message.or(event.content).text();
                if !text.starts_with("<environment_context>") {
                    self.unconfirmed = None;
                    self.has_prompt_events = true;
                    self.prompt(&text, time, out);
                }
            }
            // A compaction is a turn of its own, and its end says nothing of the exchange before it.
            "task_complete"
                if out.session.exchanges.last().is_some_and(|last| last.ending != Ending::Open) => {}
            "task_complete" if event.error.is_present() => out.end(Ending::ProviderError),
            "task_complete" => out.end(Ending::Finished),
            "agent_message" if !self.has_turn_events => out.end(Ending::Finished),
            "Plan" => out.plan_proposed(),
            "turn_aborted" => out.end(Ending::Aborted),
            "error" => out.end(Ending::ProviderError),
            "thread_rolled_back" => roll_back(event.num_turns.int().unwrap_or(0), out),
            _ => self.calls.event(
                event,
                &self.turn,
                RecordId { id: &self.root, time, time_is_kept: false },
                out,
            ),
        }
    }

    fn prompt(&mut self, text: &str, time: Json, out: &mut Recorder) {
        // A prompt with no text is an image.
        let request =
            if text.trim().is_empty() { Some(String::new()) } else { typed(text).map(Typed::request) };
        let id = format!("{}/{}", self.root, out.prompts + 1);
        out.prompt(RecordId { id: &id, time, time_is_kept: false }, text, request);
        self.unnamed_calls = 0;
        if out.has_started_afresh() {
            self.calls = OpenCalls::default();
        }
    }

    fn confirm_prompt(&mut self, out: &mut Recorder) {
        if let Some(prompt) = self.unconfirmed.take() {
            self.prompt(&prompt.text, Json::new(&prompt.time), out);
        }
    }
}

/// The user went back by some turns, not counting those that they had taken back before.
fn roll_back(mut turns: i64, out: &mut Recorder) {
    for exchange in out.session.exchanges.iter_mut().rev() {
        if turns > 0 && !exchange.is_taken_back {
            exchange.is_taken_back = true;
            turns -= 1;
        }
    }
    if turns > 0 {
        out.need_earlier_exchanges();
    }
}
