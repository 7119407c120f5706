//! Copilot CLI's log of events. A subagent's events are in its parent's log, and its calls are read as part
//! of the exchange in which they were made.

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;
use wellworn_core::evidence::{Action, Ending, Status};

use super::provider::CopilotProvider;
use super::tools::{self, ShellResult};
use super::typed::{invoked_skill, typed};
use crate::reading::{
    CallRef, Depth, Json, LeadingLine, Reader, RecordId, Recorder, Typed, nullable, unknown_record,
};

/// Only its system prompt tells a run of `copilot -p`, within so many bytes of its start.
const UNATTENDED: &str = "You are running in non-interactive mode";
const UNATTENDED_WITHIN: usize = 400;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct CopilotEvent<'a> {
    r#type: Json<'a>,
    id: Json<'a>,
    timestamp: Json<'a>,
    agent_id: Json<'a>,
    #[serde(deserialize_with = "nullable")]
    data: CopilotData<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct CopilotData<'a> {
    // Of the session.
    session_id: Json<'a>,
    context: Json<'a>,
    cwd: Json<'a>,
    selected_model: Json<'a>,
    new_model: Json<'a>,
    usage: Json<'a>,
    // Of a message.
    content: Json<'a>,
    transformed_content: Json<'a>,
    source: Json<'a>,
    is_autopilot_continuation: Json<'a>,
    model: Json<'a>,
    tool_requests: Json<'a>,
    // Of a call.
    tool_call_id: Json<'a>,
    parent_tool_call_id: Json<'a>,
    tool_name: Json<'a>,
    mcp_server_name: Json<'a>,
    mcp_tool_name: Json<'a>,
    arguments: Json<'a>,
    success: Json<'a>,
    result: Json<'a>,
    error: Json<'a>,
    shell_execution: Json<'a>,
}

impl CopilotEvent<'_> {
    fn is_subagents(&self) -> bool {
        self.agent_id.is_present() || self.data.parent_tool_call_id.is_present()
    }

    /// A fork copies each event with its id and time.
    fn record(&self) -> RecordId<'_> {
        RecordId { id: self.id.name(), time: self.timestamp, time_is_kept: true }
    }
}

/// A call that has yet to get its result.
struct AwaitedCall {
    call: CallRef,
    /// The background command that it asks about, if it is a poll.
    polled_shell: Option<String>,
}

#[derive(Default)]
pub(super) struct CopilotReader {
    /// Where the session started, for a transcript that does not say.
    launch_folder: Option<String>,
    folder: Option<String>,
    selected_model: String,
    provider: CopilotProvider,
    /// Each run can have another provider, so none is known until this one has made a request.
    has_made_request: bool,
    awaited: FxHashMap<String, AwaitedCall>,
    in_background: FxHashMap<String, CallRef>,
    refused: FxHashSet<String>,
}

impl Reader for CopilotReader {
    fn record(&mut self, record: &str, out: &mut Recorder) -> serde_json::Result<()> {
        let event: CopilotEvent = serde_json::from_str(record)?;
        if out.session.folder.is_none() {
            out.session.folder = self.launch_folder.take();
        }
        let data = &event.data;
        match event.r#type.name() {
            "" => return Err(unknown_record()),
            "session.usage_record" => self.request(&event, out),
            kind if event.is_subagents() && !kind.starts_with("tool.") && kind != "permission.completed" => {}
            "session.start" => self.start(data, out),
            "session.resume" => self.resume(data, out),
            "session.context_changed" => self.move_to(data.cwd, out),
            "session.model_change" => self.select(data.new_model, out),
            _ if out.depth == Depth::Header => {}
            "user.message" => self.user(&event, out),
            "system.message" => system_prompt(data, out),
            "system.notification" => wake(&event, out),
            "assistant.message" => self.assistant(&event, out),
            "tool.execution_start" | "tool.user_requested" => self.call(&event, out),
            "tool.execution_complete" => self.result(&event, out),
            "permission.completed" => self.permission(data, out),
            "session.task_complete" => out.end(Ending::Finished),
            "session.error" => out.end(Ending::ProviderError),
            "abort" => self.abort(out),
            _ => {}
        }
        Ok(())
    }
}

/// What describes the session.
impl CopilotReader {
    pub fn new(launch_folder: Option<String>) -> CopilotReader {
        CopilotReader { launch_folder, ..CopilotReader::default() }
    }

    fn start(&mut self, data: &CopilotData, out: &mut Recorder) {
        out.session.id = data.session_id.name().to_owned();
        out.session.folder = data.context.get("cwd").string().or(out.session.folder.take());
        out.session.branch = data.context.get("branch").string();
        if let Some(server) = data.context.get("repositoryHost").string()
            && let Some(repository) = data.context.get("repository").string()
        {
            out.session.remote = Some(format!("https://{server}/{repository}"));
        }
        self.selected_model = data.selected_model.text().into_owned();
    }

    fn resume(&mut self, data: &CopilotData, out: &mut Recorder) {
        self.move_to(data.context.get("cwd"), out);
        self.select(data.selected_model, out);
        self.has_made_request = false;
        out.keep_line(LeadingLine::Header);
    }

    fn move_to(&mut self, folder: Json, out: &mut Recorder) {
        if let Some(folder) = folder.string() {
            self.folder = Some(folder);
            out.keep_line(LeadingLine::Shell);
        }
    }

    fn select(&mut self, model: Json, out: &mut Recorder) {
        let Some(model) = model.string().filter(|model| *model != self.selected_model) else { return };
        // A later piece would have only the last selection by which to judge an earlier request.
        if !matches!(self.provider, CopilotProvider::Unknown | CopilotProvider::GitHub) {
            out.leave_no_cursor();
        }
        self.selected_model = model;
        out.keep_line(LeadingLine::Settings);
    }

    fn request(&mut self, event: &CopilotEvent, out: &mut Recorder) {
        let usage = event.data.usage;
        let purpose = usage.get("interactionType").name();
        // Such as the making of a title.
        if !purpose.is_empty() && !purpose.starts_with("conversation") {
            return;
        }
        let is_github = match usage.get("isByok").raw() {
            "false" => true,
            "true" => false,
            _ => return,
        };
        let provider = if is_github {
            CopilotProvider::GitHub
        } else if event.is_subagents() && self.provider != CopilotProvider::GitHub {
            // It has a model of its own, which the selection says nothing of.
            return;
        } else {
            CopilotProvider::with_own_key(&self.selected_model, &usage.get("model").text())
        };
        if self.provider == CopilotProvider::Unknown || self.provider == provider {
            self.provider = provider;
        } else {
            self.provider = CopilotProvider::Several;
            out.leave_no_cursor();
        }
        self.has_made_request = true;
        out.session.provider = self.provider.name();
        out.keep_line(LeadingLine::Provider);
    }
}

/// What is said and done.
impl CopilotReader {
    fn user(&mut self, event: &CopilotEvent, out: &mut Recorder) {
        let data = &event.data;
        if !matches!(data.source.name(), "" | "user") || data.is_autopilot_continuation.is_true() {
            return wake(event, out);
        }
        let text = data.content.text();
        // A prompt with no text is an image.
        let typed = if text.trim().is_empty() { Some(Typed::default()) } else { typed(&text) };
        out.prompt(event.record(), &text, typed.map(Typed::request));
        if let Some(skill) = invoked_skill(&data.transformed_content.or(data.content).text()) {
            out.skill_invoked(skill);
        }
        if !self.has_made_request {
            out.session.provider = None;
        }
    }

    fn assistant(&mut self, event: &CopilotEvent, out: &mut Recorder) {
        let data = &event.data;
        // A provider of the user's own may answer under another name than it must be asked by.
        let is_own = !matches!(self.provider, CopilotProvider::Unknown | CopilotProvider::GitHub);
        let selected = Some(self.selected_model.clone()).filter(|model| !model.is_empty());
        let served = data.model.string().filter(|_| !is_own);
        out.session.model = served.or(out.session.model.take().filter(|_| !is_own)).or(selected);
        out.said(|| data.content.text());
        let is_answer = data.tool_requests.items().is_empty();
        out.end(if is_answer { Ending::Finished } else { Ending::Open });
        out.heard_at(event.timestamp);
    }

    fn call(&mut self, event: &CopilotEvent, out: &mut Recorder) {
        let data = &event.data;
        let id = data.tool_call_id.name();
        if self.awaited.get(id).is_some_and(|awaited| out.is_open(awaited.call)) {
            return;
        }
        let mut tool = data.tool_name.name().to_owned();
        if data.mcp_server_name.is_present() && data.mcp_tool_name.is_present() {
            tool = format!("mcp__{}__{}", data.mcp_server_name.name(), data.mcp_tool_name.name());
        }
        let folder = self.folder.clone().or_else(|| out.session.folder.clone());
        let action = || tools::action(&tool, data.arguments, folder.as_deref());
        let call = if event.r#type.name() == "tool.user_requested" {
            out.user_call(event.record(), action)
        } else if event.is_subagents() {
            out.nested_call(event.record(), id, action)
        } else {
            out.call(event.record(), id, action)
        };
        let shell = data.arguments.get("shellId").or(data.arguments.get("sessionId"));
        let polled_shell = if tools::is_poll(&tool) { shell.string() } else { None };
        self.awaited.insert(id.to_owned(), AwaitedCall { call, polled_shell });
    }

    fn result(&mut self, event: &CopilotEvent, out: &mut Recorder) {
        let data = &event.data;
        out.heard_at(event.timestamp);
        let was_refused = self.refused.remove(data.tool_call_id.name());
        let Some(AwaitedCall { call, polled_shell }) = self.awaited.remove(data.tool_call_id.name()) else {
            return;
        };
        if !out.is_open(call) {
            return;
        }
        if !data.success.is_true() {
            let status = match data.error.get("code").name() {
                "rejected" => Status::Refused,
                _ if was_refused => Status::Refused,
                "denied" => Status::Denied,
                "timeout" => Status::TimedOut,
                _ => Status::Failed,
            };
            return out.result(call, status, || data.error.get("message").or(data.error).text());
        }
        out.result(call, Status::Ok, || "".into());
        // A subagent's shells are its own.
        let shell_key = |id: &str| format!("{}/{id}", event.agent_id.name());
        let command = match &polled_shell {
            Some(id) => self.in_background.remove(&shell_key(id)).filter(|command| out.is_open(*command)),
            None if is_command(call, data, out) => Some(call),
            None => None,
        };
        let Some(command) = command else { return };

        let text = data.result.get("content").text();
        let result = ShellResult::of(&text);
        let status = data.shell_execution.get("exitCode").int().map_or(result.status, tools::status_of);
        out.result(command, status, || result.output.into());
        if status == Status::Detached
            && let Some(id) = polled_shell.as_deref().or(result.shell_id)
        {
            self.in_background.insert(shell_key(id), command);
        }
    }

    fn permission(&mut self, data: &CopilotData, out: &mut Recorder) {
        let id = data.tool_call_id.name();
        if !matches!(data.result.get("kind").name(), "denied-interactively-by-user" | "cancelled") {
            return;
        }
        // After Escape the call gets no result.
        if let Some(awaited) = self.awaited.get(id).filter(|awaited| out.is_open(awaited.call)) {
            out.result(awaited.call, Status::Refused, || "".into());
            self.refused.insert(id.to_owned());
        }
    }

    fn abort(&mut self, out: &mut Recorder) {
        for awaited in self.awaited.values() {
            if out.is_open(awaited.call) && out.at(awaited.call).status == Status::Pending {
                out.result(awaited.call, Status::Aborted, || "".into());
            }
        }
        out.end(Ending::Aborted);
    }
}

/// When only counts are wanted, no call has an action, and the result must show what it was.
fn is_command(call: CallRef, data: &CopilotData, out: &mut Recorder) -> bool {
    if out.depth >= Depth::Actions {
        return matches!(out.at(call).action, Action::Shell(_));
    }
    data.shell_execution.is_present() || data.result.get("content").raw().ends_with(">\"")
}

/// Something other than the user has set the agent going. If it was at work already, the exchange goes on.
fn wake(event: &CopilotEvent, out: &mut Recorder) {
    if out.session.exchanges.last().is_none_or(|last| last.ending != Ending::Open) {
        out.prompt(event.record(), "", None);
    }
}

/// It follows the first prompt of each run.
fn system_prompt(data: &CopilotData, out: &mut Recorder) {
    let written = data.content.raw();
    if written[..written.floor_char_boundary(UNATTENDED_WITHIN)].contains(UNATTENDED) {
        out.hear_script();
    } else {
        out.hear_person();
    }
}
