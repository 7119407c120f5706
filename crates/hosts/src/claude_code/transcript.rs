//! Claude Code's rows. Parallel calls fork its tree, so rows are taken in file order and results
//! are paired by id.

use rustc_hash::{FxHashMap, FxHashSet};
use wellworn_core::evidence::{Action, Ending, Shell, StartedBy, Status};
use wellworn_core::shell::path;

use super::row::{ClaudeBlock, ClaudeRow};
use super::{tools, trimming, typed};
use crate::reading::{
    Branches, CallRef, Depth, Json, LeadingLine, Reader, Recorder, element, unknown_record,
};

/// How the name of a Bedrock profile begins.
const PROFILE: &str = "arn:";

#[derive(Default)]
pub(super) struct ClaudeReader {
    branches: Branches,
    seen_prompts: FxHashSet<String>,
    /// Calls with no result yet. They run in turn, each where the one before left the shell.
    queued: Vec<CallRef>,
    /// Commands that went on in the background, by the id of their task.
    background: FxHashMap<String, CallRef>,
    /// A command that the user ran, whose output is in the next row.
    user_command: Option<CallRef>,
}

impl Reader for ClaudeReader {
    fn record(&mut self, record: &str, out: &mut Recorder) -> serde_json::Result<()> {
        let part = if out.depth == Depth::Counts && out.session.folder.is_some() {
            let Some(counted) = trimming::part_to_count(record) else { return Ok(()) };
            counted
        } else {
            trimming::part_to_read(record)
        };
        let row = ClaudeRow::parse(&part).or_else(|_| ClaudeRow::parse(record))?;
        if out.session.folder.is_none() && row.cwd.is_present() {
            describe_session(&row, out);
        }
        if row.attachment.raw().contains("\"modelId\"") {
            note_profile(row.attachment.get("identity").get("modelId").name(), out);
        }
        if out.depth == Depth::Header {
            return Ok(());
        }
        match row.r#type.name() {
            "user" => self.user(&row, out),
            "assistant" => self.assistant(&row, out),
            "attachment" => self.attachment(&row, out),
            "" => return Err(unknown_record()),
            // Every release adds kinds of bookkeeping. Only a part of the conversation is a loss.
            _ if row.uuid.is_present() && row.message.role.is_present() => return Err(unknown_record()),
            _ => {}
        }
        // A compaction, and an older subagent's first row, have no parent without being a rewind.
        let has_no_place =
            row.is_sidechain.is_true() || (row.r#type.name() != "user" && !row.parent_uuid.is_present());
        let is_work = row.r#type.name() == "assistant" || row.has_block("tool_result");
        if is_work {
            out.heard_at(row.timestamp);
        }
        self.branches.add(
            row.uuid,
            row.parent_uuid,
            is_work || has_no_place || row.is_compact_summary.is_true(),
            out,
        );
        Ok(())
    }

    fn finish(&mut self, out: &mut Recorder) {
        self.branches.mark_taken_back(out);
    }
}

fn describe_session(row: &ClaudeRow, out: &mut Recorder) {
    out.keep_line(LeadingLine::Header);
    let session = &mut out.session;
    session.folder = row.cwd.string();
    session.branch = row.git_branch.string();
    if row.is_sidechain.is_true() {
        session.id = row.agent_id.or(row.uuid).name().to_owned();
        session.parent = Some(row.session_id.name().to_owned());
        session.started_by = StartedBy::Agent;
    } else {
        session.id = row.session_id.name().to_owned();
        if row.entrypoint.name().starts_with("sdk") {
            session.started_by = StartedBy::Script;
        }
    }
}

/// Answers carry a model's plain name even when it was reached through a profile, and a review has
/// to go through the same profile.
fn note_profile(model: &str, out: &mut Recorder) {
    out.keep_line(LeadingLine::Settings);
    let had_profile = out.session.model.as_ref().is_some_and(|known| known.starts_with(PROFILE));
    if model.starts_with(PROFILE) || had_profile {
        out.session.model = Some(model.to_owned());
    }
}

/// `claude -p` is always a script's. People also talk to the SDK through front ends of their own,
/// which shows when the conversation goes on.
fn is_from_person(row: &ClaudeRow, is_first: bool) -> bool {
    match row.entrypoint.name() {
        "" | "sdk-cli" => false,
        entrypoint if entrypoint.starts_with("sdk") => !is_first || row.origin.get("kind").name() == "human",
        _ => true,
    }
}

fn is_sent_by_program(origin: Json) -> bool {
    !matches!(origin.get("kind").name(), "" | "human")
}

/// Our plugin turns a typed `/NAME words` into a prompt, and sends no other.
fn is_skill_command(origin: Json) -> bool {
    origin.get("name").name() == crate::setup::NAME && origin.get("asUser").is_true()
}

impl ClaudeReader {
    fn user(&mut self, row: &ClaudeRow, out: &mut Recorder) {
        for block in row.message.blocks.iter().filter(|block| block.r#type.name() == "tool_result") {
            self.result(row, block, out);
            self.move_queued(row.cwd, out);
        }
        if row.is_compact_summary.is_true() {
            return;
        }
        let text = row.text();
        let text = text.trim();
        if text.starts_with("[Request interrupted by user") {
            out.end(Ending::Aborted);
        } else if text.starts_with("<task-notification>") {
            self.task_ended(text, out);
        } else if text.starts_with("<bash-") {
            self.user_shell(row, text, out);
        } else if !row.is_meta.is_true() {
            self.prompt(row, text, out);
        } else if let Some(rest) = text.strip_prefix("Base directory for this skill: ") {
            out.skill_invoked(path::file_name(rest.lines().next().unwrap_or_default()));
        }
    }

    fn prompt(&mut self, row: &ClaudeRow, text: &str, out: &mut Recorder) {
        let request = if text.starts_with("<command-message>") {
            // The host's own commands, such as /clear, begin with their name instead and ask for nothing.
            let name = element(text, "command-name").unwrap_or_default();
            let arguments = element(text, "command-args").unwrap_or_default();
            format!("{name} {arguments}")
        } else if let Some(typed) = typed::typed(text) {
            typed.request()
        } else if row.has_block("image") {
            String::new()
        } else {
            return;
        };
        let is_subagents = row.is_sidechain.is_true() && out.session.started_by != StartedBy::Agent;
        let is_machine_made = is_sent_by_program(row.origin) || row.prompt_source.name() == "system";
        if is_subagents || is_machine_made && !is_skill_command(row.origin) {
            return;
        }
        if row.uuid.is_present() && !self.seen_prompts.insert(row.uuid.name().to_owned()) {
            return;
        }
        if is_from_person(row, out.prompts == 0) {
            out.hear_person();
        }
        let written = if request.is_empty() { text } else { &request };
        out.prompt(row.id(), written, Some(request.trim().to_owned()));
    }

    /// What is typed or announced while the agent works gets no user row.
    fn attachment(&mut self, row: &ClaudeRow, out: &mut Recorder) {
        let attachment = row.attachment;
        if !attachment.raw().contains("\"queued_command\"")
            || attachment.get("type").name() != "queued_command"
        {
            return;
        }
        let text = attachment.get("prompt").text();
        let is_prompt = matches!(attachment.get("commandMode").name(), "" | "prompt");
        if text.starts_with("<task-notification>") {
            self.task_ended(&text, out);
        } else if is_prompt
            && !is_sent_by_program(attachment.get("origin"))
            && let Some(typed) = typed::typed(&text)
        {
            out.prompt(row.id(), &text, Some(typed.request()));
        }
    }

    fn user_shell(&mut self, row: &ClaudeRow, text: &str, out: &mut Recorder) {
        if let Some(script) = element(text, "bash-input") {
            let shell =
                Shell { script: script.trim().to_owned(), folder: row.cwd.string(), ..Shell::default() };
            self.user_command = Some(out.user_call(row.id(), || Action::Shell(shell)));
        }
        if let Some(stdout) = element(text, "bash-stdout")
            && let Some(call) = self.user_command.take().filter(|call| out.is_open(*call))
        {
            let stderr = element(text, "bash-stderr").unwrap_or_default();
            out.result(call, Status::Unreported, || format!("{stdout}\n{stderr}").into());
        }
    }

    fn assistant(&mut self, row: &ClaudeRow, out: &mut Recorder) {
        if row.is_api_error_message.is_true() {
            out.end(Ending::ProviderError);
            return;
        }
        let message = &row.message;
        let model = message.model.name();
        if model == "<synthetic>" {
            return;
        }
        // A gateway may take only its own alias, and answer under the model's real name.
        let model = if row.requested_model.is_present() { row.requested_model.name() } else { model };
        let known = out.session.model.as_deref().unwrap_or_default();
        if !model.is_empty() && known != model && !known.starts_with(PROFILE) {
            out.session.model = Some(model.to_owned());
        }
        out.said(|| message.text.text());
        for block in &message.blocks {
            match block.r#type.name() {
                "text" => out.said(|| block.text.text()),
                "tool_use" => {
                    let action = || tools::action(block.name.name(), block.input, row.cwd);
                    self.queued.push(out.call(row.id(), block.id.name(), action));
                    if block.name.name() == "ExitPlanMode" {
                        out.plan_proposed();
                    }
                }
                _ => {}
            }
        }
        // Older versions write no stop reason; there a call that follows opens the exchange again.
        let ends_in_text = message.blocks.last().is_none_or(|block| block.r#type.name() == "text");
        let stop_reason = message.stop_reason.name();
        if stop_reason == "end_turn" || (ends_in_text && stop_reason != "tool_use") {
            out.end(Ending::Finished);
        }
    }

    fn result(&mut self, row: &ClaudeRow, block: &ClaudeBlock, out: &mut Recorder) {
        let Some(call) = out.find(block.tool_use_id.name()) else { return };
        let start = tools::start_of(block.content);
        let is_shell = matches!(out.at(call).action, Action::Shell(_));
        let status = if block.is_error.is_true() {
            tools::error_status(start, row.tool_denial_kind)
        } else if is_shell && tools::is_backgrounded(start) {
            Status::Detached
        } else {
            Status::Ok
        };
        out.result(call, status, || tools::printed(&block.content.text()).to_owned().into());
        if status == Status::Detached
            && let Some(task) = tools::background_task(start)
        {
            self.background.insert(task.to_owned(), call);
        } else if start.starts_with("\"File created") {
            out.mark_created(call);
        } else if start.starts_with("\"<retrieval_status>") && !self.background.is_empty() {
            self.task_polled(&block.content.text(), out);
        }
    }

    fn move_queued(&mut self, cwd: Json, out: &mut Recorder) {
        let exchange = out.session.exchanges.len().saturating_sub(1);
        self.queued.retain(|call| call.exchange == exchange && out.at(*call).status == Status::Pending);
        for call in &self.queued {
            if cwd.is_present()
                && let Action::Shell(shell) = &mut out.at(*call).action
            {
                shell.folder = cwd.string();
            }
        }
    }

    fn background_call(&self, task: Option<&str>, out: &Recorder) -> Option<CallRef> {
        self.background.get(task?).copied().filter(|call| out.is_open(*call))
    }

    /// The notice has none of the output, so the call gets no report.
    fn task_ended(&self, notice: &str, out: &mut Recorder) {
        let Some(call) = self.background_call(element(notice, "task-id"), out) else { return };
        match element(notice, "status") {
            Some("completed") => out.at(call).status = Status::Ok,
            Some("failed") => out.at(call).status = Status::Failed,
            _ => {}
        }
    }

    fn task_polled(&self, answer: &str, out: &mut Recorder) {
        let Some(call) = self.background_call(element(answer, "task_id"), out) else { return };
        let status = match element(answer, "exit_code") {
            Some("0") => Status::Ok,
            Some(_) if element(answer, "status") != Some("killed") => Status::Failed,
            _ => return,
        };
        out.result(call, status, || element(answer, "output").unwrap_or_default().into());
    }
}
