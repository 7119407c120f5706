//! Claude Code's rows. Parallel calls fork its tree, so rows are taken in file order and results
//! are paired by id.

use std::collections::HashSet;

use serde::Deserialize;
use wellworn_core::evidence::{Action, Ending, FileChange, Sandbox, Shell, StartedBy, Status};
use wellworn_core::shell::path;
use wellworn_core::text::among;

use crate::reading::{CallRef, Content, Json, Origin, Reader, Recorder, nullable, without_tags};

const BOOKKEEPING: &str = "system progress summary file-history-snapshot file-history-delta last-prompt queue-operation \
    permission-mode mode ai-title custom-title agent-name agent-color agent-setting tag pr-link cost-state call-started \
    declined-call tools-used atis-latch worktree-state attribution-snapshot content-replacement api-request \
    api-request-shape api-request-blob api-request-route";
const WRAPPERS: &[&str] = &[
    "system-reminder",
    "system_instruction",
    "ide_opened_file",
    "ide_selection",
    "ide_diagnostics",
    "task-notification",
    "teammate-message",
    "user-prompt-submit-hook",
];
const NOTICES: &[&str] =
    &["<command-name>", "<local-command-", "<bash-", "Stop hook feedback:", "Operation stopped by hook"];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Row<'a> {
    r#type: Json<'a>,
    uuid: Json<'a>,
    session_id: Json<'a>,
    agent_id: Json<'a>,
    timestamp: Json<'a>,
    cwd: Json<'a>,
    is_meta: Json<'a>,
    is_sidechain: Json<'a>,
    is_compact_summary: Json<'a>,
    is_api_error_message: Json<'a>,
    tool_denial_kind: Json<'a>,
    origin: Json<'a>,
    attachment: Json<'a>,
    #[serde(deserialize_with = "nullable")]
    message: Message<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Message<'a> {
    model: Json<'a>,
    stop_reason: Json<'a>,
    #[serde(deserialize_with = "nullable")]
    content: Content<Block<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Block<'a> {
    r#type: Json<'a>,
    text: Json<'a>,
    id: Json<'a>,
    name: Json<'a>,
    input: Json<'a>,
    tool_use_id: Json<'a>,
    content: Json<'a>,
    is_error: Json<'a>,
}

#[derive(Default)]
pub(super) struct Rows {
    seen_prompts: HashSet<String>,
    /// Calls with no result yet. They run in turn, each where the one before left the shell.
    queued: Vec<CallRef>,
}

impl Reader for Rows {
    fn record(&mut self, record: &str, out: &mut Recorder) -> serde_json::Result<()> {
        let row: Row = serde_json::from_str(record)?;
        if out.session.folder.is_none() && row.cwd.is_present() {
            out.session.folder = row.cwd.string();
            out.session.id = row.session_id.name().to_owned();
            if row.is_sidechain.is_true() {
                out.session.started_by = StartedBy::Agent;
                out.session.parent =
                    Some(std::mem::replace(&mut out.session.id, row.agent_id.or(row.uuid).name().to_owned()));
            }
        }
        let origin = Origin { id: row.uuid.name(), time: row.timestamp, time_is_kept: true };
        match row.r#type.name() {
            "user" => self.user(&row, origin, out),
            "assistant" => self.queued.extend(assistant(&row, origin, out)),
            "attachment" => typed_mid_run(row.attachment, origin, out),
            kind if among(kind, BOOKKEEPING) => {}
            _ => return Err(Recorder::unknown()),
        }
        Ok(())
    }
}

impl Rows {
    fn move_queued(&mut self, cwd: Json, out: &mut Recorder) {
        let exchange = out.session.exchanges.len().saturating_sub(1);
        self.queued.retain(|call| call.0 == exchange && out.at(*call).status == Status::Pending);
        for call in &self.queued {
            if let Action::Shell(shell) = &mut out.at(*call).action {
                shell.folder = cwd.string().or(shell.folder.take());
            }
        }
    }

    fn user(&mut self, row: &Row, origin: Origin, out: &mut Recorder) {
        let mut texts = vec![row.message.content.text.as_str().into()];
        let mut has_image = false;
        for block in &row.message.content.blocks {
            match block.r#type.name() {
                "tool_result" => {
                    result(row, block, out);
                    self.move_queued(row.cwd, out);
                }
                "text" => texts.push(block.text.text()),
                kind => has_image |= kind == "image",
            }
        }
        let text = texts.join("\n");
        let text = text.trim();
        if text.is_empty() && !has_image || row.is_compact_summary.is_true() {
            return;
        }
        if text.starts_with("[Request interrupted by user") {
            return out.end(Ending::Aborted);
        }
        if row.is_meta.is_true() {
            if let Some(rest) = text.strip_prefix("Base directory for this skill: ") {
                out.skill_invoked(path::file_name(rest.lines().next().unwrap_or_default()));
            }
            return;
        }
        let words = without_tags(text, WRAPPERS);
        let words = words.trim();
        let is_scaffolding =
            (words.is_empty() && !has_image) || NOTICES.iter().any(|notice| words.starts_with(notice));
        let is_repeat = row.uuid.is_present() && !self.seen_prompts.insert(row.uuid.name().to_owned());
        if is_scaffolding
            || is_repeat
            || !is_human(row.origin)
            || row.is_sidechain.is_true() && out.session.started_by != StartedBy::Agent
        {
            return;
        }
        match words.starts_with("<command-message>") {
            true => out.prompt(
                origin,
                Some(&format!("{} {}", element(words, "command-name"), element(words, "command-args"))),
            ),
            false => out.prompt(origin, Some(words)),
        }
    }
}

fn is_human(origin: Json) -> bool {
    matches!(origin.get("kind").name(), "" | "human")
}

fn element<'t>(text: &'t str, tag: &str) -> &'t str {
    let inner =
        text.split_once(&format!("<{tag}>")).and_then(|(_, rest)| rest.split_once(&format!("</{tag}>")));
    inner.map_or("", |(inner, _)| inner)
}

fn typed_mid_run(attachment: Json, origin: Origin, out: &mut Recorder) {
    let is_queued =
        attachment.raw().contains("\"queued_command\"") && attachment.get("type").name() == "queued_command";
    if is_queued
        && matches!(attachment.get("commandMode").name(), "" | "prompt")
        && is_human(attachment.get("origin"))
    {
        out.prompt(origin, Some(&without_tags(&attachment.get("prompt").text(), WRAPPERS)));
    }
}

/// Returns the calls that the row makes.
fn assistant(row: &Row, origin: Origin, out: &mut Recorder) -> Vec<CallRef> {
    let mut calls = Vec::new();
    if row.is_api_error_message.is_true() {
        out.end(Ending::ProviderError);
        return calls;
    }
    match row.message.model.name() {
        "<synthetic>" => return calls,
        model if !model.is_empty() && out.session.model.as_deref() != Some(model) => {
            out.session.model = Some(model.to_owned())
        }
        _ => {}
    }
    out.said(|| row.message.content.text.as_str().into());
    let mut is_answer = row.message.content.blocks.is_empty();
    for block in &row.message.content.blocks {
        is_answer = block.r#type.name() == "text";
        match block.r#type.name() {
            "text" => out.said(|| block.text.text()),
            "tool_use" => calls
                .push(out.call(origin, block.id.name(), || action(block.name.name(), block.input, row.cwd))),
            _ => {}
        }
    }
    // Older versions write no stop reason; there a call that follows opens the exchange again.
    if row.message.stop_reason.name() == "end_turn"
        || is_answer && row.message.stop_reason.name() != "tool_use"
    {
        out.end(Ending::Finished);
    }
    calls
}

pub(super) fn action(tool: &str, input: Json, cwd: Json) -> Action {
    match tool {
        "Bash" | "PowerShell" => Action::Shell(Shell {
            script: input.get("command").text().into_owned(),
            folder: cwd.string(),
            sandbox: if input.get("dangerouslyDisableSandbox").is_true() {
                Sandbox::Lifted
            } else {
                Sandbox::None
            },
            ..Shell::default()
        }),
        "Read" => Action::Read(input.get("file_path").text().into_owned()),
        "Edit" | "MultiEdit" | "Write" => {
            Action::Edit(input.get("file_path").string().into_iter().map(FileChange::edited).collect())
        }
        "NotebookEdit" => {
            Action::Edit(input.get("notebook_path").string().into_iter().map(FileChange::edited).collect())
        }
        "Skill" => Action::LoadSkill(input.get("skill").or(input.get("command")).text().into_owned()),
        tool if tool.ends_with(crate::LOAD_TOOL) => Action::LoadSkill(input.get("name").text().into_owned()),
        _ => Action::default(),
    }
}

fn result(row: &Row, block: &Block, out: &mut Recorder) {
    const DENIALS: &[&str] = &[
        "Permission to use",
        "This command requires approval",
        "Claude requested permissions",
        "This Bash command contains multiple",
        "Permission for this",
        "PreToolUse:",
    ];
    const CANCELLATIONS: &[&str] =
        &["<tool_use_error>Sibling", "<tool_use_error>Cancelled", "[Request interrupted"];
    let Some(call) = out.find(block.tool_use_id.name()) else { return };
    let raw = block.content.raw();
    let start = &raw[..raw.floor_char_boundary(160)];
    let mentions = |phrases: &[&str]| phrases.iter().any(|phrase| start.contains(phrase));
    let status = match block.is_error.is_true() {
        false
            if mentions(&[
                "running in background",
                "was manually backgrounded",
                "moved to the background",
            ]) =>
        {
            Status::Detached
        }
        false => Status::Ok,
        true if mentions(&["Command timed out"]) => Status::TimedOut,
        true if mentions(CANCELLATIONS) => Status::Aborted,
        true if row.tool_denial_kind.name() == "user-rejected" || mentions(&["The user doesn't want to"]) => {
            Status::Refused
        }
        true if row.tool_denial_kind.is_present() => Status::Denied,
        true if !start.contains("Exit code")
            && (mentions(DENIALS) || mentions(&["was blocked. For security"])) =>
        {
            Status::Denied
        }
        true => Status::Failed,
    };
    out.result(call, status, || {
        let output = block.content.text();
        match output.split_once('\n') {
            Some((first, rest)) if first.starts_with("Exit code ") => rest.to_owned().into(),
            _ => output,
        }
    });
}
