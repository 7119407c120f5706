//! What hosts tell a hook, and how it answers. Their payloads are dialects of one format, which the
//! shims speak too. A host that strays far from it has a [`HookDialect`].

mod answer;
mod call;

use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;
use wellworn_core::evidence::{Shell, Status};
use wellworn_core::shell::Dialect;
use wellworn_core::time::Millis;

use crate::reading::{Typed, usual_dialect};
use crate::user_command::{CommandEntry, InAgentCommand};

pub use answer::HookAnswer;
pub(crate) use answer::decision;
pub use call::{HookCall, HookDialect};

/// How much of a transcript's end is ever searched by a hook.
const SEARCHED_BYTES: u64 = 4 << 20;

/// How skills reach a host.
#[derive(Clone, Copy)]
pub struct Delivery {
    /// The bytes that one hook may send.
    pub limit: usize,
    pub listing: SkillListing,
    /// Its hooks say when a command has failed. Otherwise every result has to be searched.
    pub reports_failure: bool,
    /// Holds the project's folder, where the payload's follows the agent's `cd`.
    pub folder_variable: Option<&'static str>,
    /// What a compaction leaves in the transcript, where no hook tells of it.
    pub compaction_mark: Option<&'static str>,
    pub subagents: SubagentDelivery,
    /// It turns each `<` and `>` that a hook adds to the context into `&lt;` and `&gt;`.
    pub escapes_context: bool,
    /// Its tool for commands is named for the shell that runs them. Otherwise that is the system's own.
    pub names_shell: bool,
    /// It has no rule by which to ask before the agent changes a skill, so the hook has it ask.
    pub asks_through_hook: bool,
    /// Other programs run its hooks too, and send their own payloads.
    pub lends_hooks: bool,
    /// Its transcripts do not say what came of a command, so the hook notes that.
    pub transcript_lacks_results: bool,
    /// Finds the user's own words in a prompt, by the rule that the host's reader follows.
    pub typed: fn(&str) -> Option<Typed<'_>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum SkillListing {
    Catalogue,
    /// It lists the skills in a folder that its shim names.
    Native {
        honours_manual: bool,
    },
}

/// How skills reach a subagent. In a host whose subagents are sessions like any other, neither comes up.
#[derive(Clone, Copy, PartialEq)]
pub enum SubagentDelivery {
    /// An event of its own takes them, and its later events carry its id.
    AtItsStart,
    /// They are added to its task, and its events look like its parent's.
    InItsTask,
}

impl Delivery {
    pub const USUAL: Delivery = Delivery {
        limit: 10_000,
        listing: SkillListing::Catalogue,
        reports_failure: true,
        folder_variable: None,
        compaction_mark: None,
        subagents: SubagentDelivery::AtItsStart,
        escapes_context: false,
        names_shell: false,
        asks_through_hook: false,
        lends_hooks: false,
        transcript_lacks_results: false,
        typed: |text| Typed::of(text),
    };
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Payload {
    pub(crate) hook_event_name: String,
    pub session_id: String,
    pub transcript_path: Option<PathBuf>,
    pub cwd: Option<PathBuf>,
    pub(crate) source: Value,
    pub(crate) prompt: String,
    pub(crate) tool_name: String,
    pub(crate) tool_input: Value,
    pub(crate) tool_response: Value,
    pub(crate) error: Value,
    pub agent_id: Option<String>,
    /// How a call ended, where the event's name does not say.
    #[serde(skip)]
    pub(crate) status: Option<Status>,
    // The rest come from shims alone.
    pub active_file: Option<String>,
    /// When the host last listed the view, and how many skills were left out of it.
    pub listed: Option<(Millis, usize)>,
    pub is_headless: bool,
    pub provider: String,
    pub weekly_percent: Option<f64>,
    pub five_hour_percent: Option<f64>,
    pub route: crate::route::RouteReport,
}

#[derive(Debug, PartialEq)]
pub enum HookEvent<'p> {
    /// A host with native discovery asks for its folder.
    Discover,
    /// A shim asks which skills to offer as commands.
    SkillCommands,
    Start {
        is_after_compaction: bool,
    },
    Compacted,
    /// The user's words, and the skill that the host has expanded before them.
    Prompt(&'p str, Option<&'p str>),
    AboutToRun(Shell),
    Ran {
        shell: Shell,
        output: String,
        status: Status,
    },
    /// The agent is about to hand a task to a subagent.
    Launching {
        task: &'p str,
        inherits_history: bool,
    },
    SubagentStart,
    SubagentReturned,
    /// A file was read.
    Touched(&'p str),
    Edited(Vec<&'p str>),
    Loaded(&'p str),
    /// A shim reports a subscription's usage.
    Usage,
    Finished,
    Other,
}

impl Payload {
    pub fn event(&self, delivery: &Delivery) -> HookEvent<'_> {
        match &*self.hook_event_name {
            "Discover" => HookEvent::Discover,
            "SkillCommands" => HookEvent::SkillCommands,
            "SessionStart" => {
                HookEvent::Start { is_after_compaction: self.source == "compact" || self.source == "clear" }
            }
            "PostCompact" => HookEvent::Compacted,
            "UserPromptSubmit" | "BeforeAgent" => self.prompt(delivery),
            "PreToolUse" | "BeforeTool" => self.before_tool(delivery),
            "PostToolUseFailure" => self.after_tool(Status::Failed, delivery),
            "PostToolUse" | "AfterTool" if delivery.reports_failure => self.after_tool(Status::Ok, delivery),
            "PostToolUse" | "AfterTool" => self.after_tool(Status::Unreported, delivery),
            "SubagentStart" if self.agent_id.is_some() => HookEvent::SubagentStart,
            "Usage" => HookEvent::Usage,
            "Stop" | "StopFailure" | "Interrupt" | "AfterAgent" | "SessionEnd" => HookEvent::Finished,
            _ => HookEvent::Other,
        }
    }

    /// The command that the user typed, if that is what this tells of.
    fn user_command(&self, entry: CommandEntry) -> Option<InAgentCommand<'_>> {
        let is_typed = match entry {
            CommandEntry::Shim => self.hook_event_name == "UserCommand",
            CommandEntry::Prompt(_) => {
                matches!(&*self.hook_event_name, "UserPromptSubmit" | "BeforeAgent")
                    && self.agent_id.is_none()
            }
        };
        if is_typed { InAgentCommand::in_line(&self.prompt, entry) } else { None }
    }

    fn prompt(&self, delivery: &Delivery) -> HookEvent<'_> {
        match (delivery.typed)(&self.prompt) {
            Some(typed) => HookEvent::Prompt(typed.words, typed.skill),
            // A prompt with no text is an image.
            None if self.prompt.trim().is_empty() => HookEvent::Prompt("", None),
            None => HookEvent::Other,
        }
    }

    fn before_tool(&self, delivery: &Delivery) -> HookEvent<'_> {
        if let Some(shell) = self.shell(delivery) {
            return HookEvent::AboutToRun(shell);
        }
        match self.input(&["prompt", "message"]) {
            Some(task) if self.launches_subagent() => {
                HookEvent::Launching { task, inherits_history: self.forks_history() }
            }
            _ => HookEvent::Other,
        }
    }

    fn after_tool(&self, status: Status, delivery: &Delivery) -> HookEvent<'_> {
        let tool = self.tool_name.to_lowercase();
        if let Some(shell) = self.shell(delivery) {
            let output = texts(&self.error) + &texts(&self.tool_response);
            HookEvent::Ran { shell, output, status: self.status.unwrap_or(status) }
        } else if tool == "skill" || tool.ends_with(crate::LOAD_TOOL) {
            self.input(&["name", "skill"]).map_or(HookEvent::Other, HookEvent::Loaded)
        } else if tool == "apply_patch" {
            HookEvent::Edited(patched_files(self.input(&["command", "patchText"]).unwrap_or_default()))
        } else if self.launches_subagent() && delivery.subagents == SubagentDelivery::InItsTask {
            HookEvent::SubagentReturned
        } else if let Some(file) = self.input(&["file_path", "filePath", "path"]) {
            let is_edit = matches!(&*tool, "edit" | "write" | "write_file" | "replace");
            if is_edit { HookEvent::Edited(vec![file]) } else { HookEvent::Touched(file) }
        } else {
            HookEvent::Other
        }
    }

    fn shell(&self, delivery: &Delivery) -> Option<Shell> {
        let tool = self.tool_name.to_lowercase();
        if !matches!(&*tool, "bash" | "powershell" | "run_shell_command") {
            return None;
        }
        let dialect = match Dialect::of_shell(&tool) {
            Some(dialect) if delivery.names_shell => dialect,
            _ => usual_dialect(self.cwd.as_deref().and_then(Path::to_str)),
        };
        Some(Shell { script: self.input(&["command"])?.to_owned(), dialect, ..Shell::default() })
    }

    fn launches_subagent(&self) -> bool {
        matches!(&*self.tool_name, "Agent" | "Task" | "invoke_agent")
            || self.tool_name.ends_with("spawn_agent")
    }

    /// Codex's tool copies the history unless it is told not to. Its older tool, which has no prefix to
    /// its name, does so only when it is told to.
    fn forks_history(&self) -> bool {
        match &*self.tool_name {
            "spawn_agent" => {
                self.tool_input["fork_context"] == true || self.tool_input["fork_turns"] == "all"
            }
            tool => {
                tool.ends_with("spawn_agent")
                    && self.input(&["fork_turns"]).is_none_or(|turns| turns == "all")
            }
        }
    }

    /// The first of these arguments that the tool was given.
    fn input(&self, keys: &[&str]) -> Option<&str> {
        keys.iter().find_map(|key| self.tool_input[key].as_str())
    }
}

/// `None` rather than the parser's message, which would quote the input.
fn parse_object(text: &str) -> Option<Value> {
    // JavaScript writes half a surrogate pair when it cuts a text inside an emoji.
    let whole = || regex::Regex::new(r"\\u[dD][89a-fA-F]").expect("it is valid").replace_all(text, r"\uff");
    let parsed: Value = serde_json::from_str(text).or_else(|_| serde_json::from_str(&whole())).ok()?;
    if parsed.is_object() { Some(parsed) } else { None }
}

/// The first of these fields that holds any text.
pub(crate) fn first_text(payload: &Value, fields: &[&str]) -> Option<String> {
    let mut texts = fields.iter().filter_map(|field| payload[field].as_str());
    texts.find(|text| !text.is_empty()).map(str::to_owned)
}

fn patched_files(patch: &str) -> Vec<&str> {
    let files = patch
        .lines()
        .filter_map(|line| line.strip_prefix("*** Update File: ").or(line.strip_prefix("*** Add File: ")));
    files.collect()
}

fn texts(value: &Value) -> String {
    match value {
        Value::String(text) => format!("{text}\n"),
        Value::Array(items) => items.iter().map(texts).collect(),
        Value::Object(fields) => fields.values().map(texts).collect(),
        _ => String::new(),
    }
}

/// The end of a file from `offset` on, within a limit, and the file's length.
pub fn tail(path: &Path, offset: u64) -> std::io::Result<(Vec<u8>, u64)> {
    let mut file = std::fs::File::open(path)?;
    let mut bytes = Vec::new();
    let length = file.metadata()?.len();
    file.seek(SeekFrom::Start(offset.clamp(length.saturating_sub(SEARCHED_BYTES), length)))?;
    file.take(SEARCHED_BYTES).read_to_end(&mut bytes)?;
    Ok((bytes, length))
}

/// Whether a transcript has gained a host's mark of compaction since `offset`, and its length.
pub fn has_compacted(transcript: &Path, mark: &str, offset: u64) -> Option<(bool, u64)> {
    let (bytes, length) = tail(transcript, offset).ok()?;
    Some((memchr::memmem::find(&bytes, mark.as_bytes()).is_some(), length))
}
