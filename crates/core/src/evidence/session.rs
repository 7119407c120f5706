//! What an agent did, in the same terms for every host.
//!
//! A [`Session`] holds raw transcript text and lives only in memory. What is kept of it passes
//! through [`crate::guard`] first.

use serde::{Deserialize, Serialize};

use super::{Report, outcome};
use crate::shell::{Dialect, Ran, commands_within, path};
use crate::time::Millis;

#[derive(Debug, Default)]
pub struct Session {
    pub host: &'static str,
    pub id: String,
    /// The session that this one was forked or spawned from.
    pub parent: Option<String>,
    pub started_by: StartedBy,
    /// The same for every run of one scripted prompt, so that they can be counted once.
    pub script_key: Option<u64>,
    /// Where the session started, on the machine that ran it.
    pub folder: Option<String>,
    /// The repository's address and branch at the start, where the host records them.
    pub remote: Option<String>,
    pub branch: Option<String>,
    pub model: Option<String>,
    pub provider: Option<String>,
    pub exchanges: Vec<Exchange>,
}

/// Who wrote a session's prompts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum StartedBy {
    #[default]
    Person,
    /// A run that nobody watches, such as a nightly job.
    Script,
    /// A parent agent. Its prompts are a model's, so the exchanges have none.
    Agent,
}

/// One prompt and all that the agent did until it stopped.
#[derive(Debug, Default)]
pub struct Exchange {
    /// The same in every copy of this exchange.
    pub key: u64,
    pub at: Millis,
    /// When the last of it was written down; 0 if that is not known.
    pub ended_at: Millis,
    /// The user's own words; `None` when something else set the agent going.
    pub prompt: Option<String>,
    pub events: Vec<Event>,
    pub ending: Ending,
    /// The user rewound it, reverted it or left its branch. It is no evidence.
    pub is_taken_back: bool,
    /// The agent put up a plan for approval, in a mode that its host has for that.
    pub proposes_plan: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ending {
    /// Still running, or overtaken by the next prompt.
    #[default]
    Open,
    Finished,
    Aborted,
    ProviderError,
}

#[derive(Debug)]
pub enum Event {
    /// What the agent told the user.
    Said(String),
    Call(ToolCall),
    /// The user started the named skill.
    SkillInvoked(String),
}

#[derive(Debug, Default)]
pub struct ToolCall {
    /// The same in every copy of this call.
    pub key: u64,
    pub at: Millis,
    pub action: Action,
    pub status: Status,
    /// Made by a script inside another call, not by the model itself.
    pub is_nested: bool,
    /// The user ran it in the agent's terminal, as in `!make test`.
    pub is_by_user: bool,
    /// What the output says, for a call that failed or a shell call that may hide a failure.
    pub report: Report,
}

#[derive(Debug)]
pub enum Action {
    Shell(Shell),
    Read(String),
    Edit(Vec<FileChange>),
    LoadSkill(String),
    /// Any other tool, by name. An MCP tool is `mcp__SERVER__TOOL` where the host says that much.
    /// A call that only carries others, such as a script or a poll, has no name.
    Tool(String),
}

impl Default for Action {
    fn default() -> Action {
        Action::Tool(String::new())
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileChange {
    pub path: String,
    pub kind: ChangeKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ChangeKind {
    Created,
    Edited,
    Deleted,
}

impl FileChange {
    pub fn edited(path: impl Into<String>) -> FileChange {
        FileChange { path: path.into(), kind: ChangeKind::Edited }
    }
}

#[derive(Debug, Default, PartialEq)]
pub struct Shell {
    pub script: String,
    pub dialect: Dialect,
    /// What the agent said that the call is for, where the host asks it to.
    pub description: Option<String>,
    /// Absolute, or relative to the session's folder.
    pub folder: Option<String>,
    pub sandbox: Sandbox,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Sandbox {
    /// The host has none, or did not say.
    #[default]
    None,
    Inside,
    /// The agent asked to run this call outside it.
    Lifted,
}

/// What the host recorded about a call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Status {
    /// No result, or more than one.
    #[default]
    Pending,
    Ok,
    /// Went on in the background, so the result says nothing of how it ended.
    Detached,
    /// Ran to its end, but the host recorded no exit code. Only the output can tell.
    Unreported,
    Failed,
    /// The user said no.
    Refused,
    /// A rule or a hook said no.
    Denied,
    /// Interrupted or cancelled.
    Aborted,
    TimedOut,
}

impl Session {
    /// The exchanges that the user did not take back.
    pub fn kept_exchanges(&self) -> impl Iterator<Item = &Exchange> {
        self.exchanges.iter().filter(|exchange| !exchange.is_taken_back)
    }

    /// The calls of [`Session::kept_exchanges`].
    pub fn calls(&self) -> impl Iterator<Item = &ToolCall> {
        self.kept_exchanges().flat_map(Exchange::calls)
    }

    pub fn user_turns(&self) -> usize {
        self.exchanges.iter().filter(|exchange| exchange.prompt.is_some()).count()
    }

    pub fn tool_calls(&self) -> usize {
        self.calls_by_model().count()
    }

    pub fn failed_tool_calls(&self) -> usize {
        self.exchanges.iter().flat_map(Exchange::calls).filter(|call| call.is_models_failure()).count()
    }

    fn calls_by_model(&self) -> impl Iterator<Item = &ToolCall> {
        self.exchanges.iter().flat_map(Exchange::calls).filter(|call| call.is_by_model())
    }
}

impl Exchange {
    pub fn calls(&self) -> impl Iterator<Item = &ToolCall> {
        self.events.iter().filter_map(|event| match event {
            Event::Call(call) => Some(call),
            _ => None,
        })
    }

    /// The skills whose text reached the agent: by name, by a skill tool or by reading the file.
    pub fn skills_loaded(&self) -> Vec<String> {
        let names = self.events.iter().flat_map(|event| match event {
            Event::SkillInvoked(name) => vec![name.clone()],
            Event::Call(call) if call.status == Status::Ok => call.skills_read(),
            _ => Vec::new(),
        });
        // Hosts put a plugin's name in front of its skills.
        let mut names: Vec<_> =
            names.map(|name| name.rsplit(':').next().unwrap_or_default().to_owned()).collect();
        names.sort();
        names.dedup();
        names
    }
}

impl ToolCall {
    /// The simple commands of a shell call, each with its own outcome.
    pub fn commands(&self, place: &path::Place) -> Vec<Ran> {
        match &self.action {
            Action::Shell(shell) => outcome::run_through(shell, self.status, &self.report, place),
            _ => Vec::new(),
        }
    }

    fn is_by_model(&self) -> bool {
        !self.is_nested && !self.is_by_user
    }

    pub(super) fn is_models_failure(&self) -> bool {
        let failed = [Status::Failed, Status::Refused, Status::Denied, Status::Aborted, Status::TimedOut];
        self.is_by_model() && failed.contains(&self.status)
    }

    pub(crate) fn skills_read(&self) -> Vec<String> {
        match &self.action {
            Action::LoadSkill(name) => vec![name.clone()],
            Action::Read(file) => path::skill_name(file).into_iter().collect(),
            Action::Shell(shell) => shell.skills_read(),
            _ => Vec::new(),
        }
    }
}

impl Shell {
    /// The skills whose text the script prints.
    pub fn skills_read(&self) -> Vec<String> {
        let mut names = Vec::new();
        // Parsing is slow, and few scripts read a skill.
        if !["wellworn read", "SKILL.md", "/skills/"].iter().any(|hint| self.script.contains(hint)) {
            return names;
        }
        for command in commands_within(&self.script, self.dialect) {
            if command.prints_files() && !command.prints_only_a_start() {
                names.extend(command.arguments().iter().filter_map(|file| path::skill_name(file)));
            } else if command.program() == "wellworn" {
                names.extend(command.words.iter().skip_while(|word| *word != "read").nth(1).cloned());
            }
        }
        names
    }
}
