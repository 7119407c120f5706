//! What an agent did, in the same terms for every host.
//!
//! A [`Session`] holds raw transcript text and lives only in memory. What is kept of it passes
//! through [`crate::guard`] first.

use super::{Report, outcome};
use crate::shell::{Ran, path};
use crate::time::Millis;

#[derive(Debug, Default)]
pub struct Session {
    pub host: &'static str,
    pub id: String,
    /// The session that this one was forked or spawned from.
    pub parent: Option<String>,
    /// A child agent's prompts were written by a model.
    pub is_child: bool,
    /// Where the session started, on the machine that ran it.
    pub folder: Option<String>,
    pub model: Option<String>,
    pub provider: Option<String>,
    pub exchanges: Vec<Exchange>,
}

/// One prompt and all that the agent did until it stopped.
#[derive(Debug, Default)]
pub struct Exchange {
    /// The same in every copy of this exchange.
    pub key: u64,
    pub at: Millis,
    /// The user's own words; `None` when something else set the agent going.
    pub prompt: Option<String>,
    pub events: Vec<Event>,
    pub ending: Ending,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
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
    /// What a shell command's output says, where that adds to its status.
    pub report: Report,
}

#[derive(Debug, Default)]
pub enum Action {
    Shell(Shell),
    Read(String),
    Edit(Vec<String>),
    LoadSkill(String),
    #[default]
    Other,
}

#[derive(Debug, Default)]
pub struct Shell {
    pub script: String,
    /// Absolute, or relative to the session's folder.
    pub folder: Option<String>,
    pub sandbox: Sandbox,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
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
    pub fn calls(&self) -> impl Iterator<Item = &ToolCall> {
        self.exchanges.iter().flat_map(Exchange::calls)
    }

    pub fn user_turns(&self) -> usize {
        self.exchanges.iter().filter(|exchange| exchange.prompt.is_some()).count()
    }

    pub fn tool_calls(&self) -> usize {
        self.calls().filter(|call| !call.is_nested).count()
    }

    pub fn failed_tool_calls(&self) -> usize {
        let failed = [Status::Failed, Status::Refused, Status::Denied, Status::Aborted, Status::TimedOut];
        self.calls().filter(|call| !call.is_nested && failed.contains(&call.status)).count()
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

    fn skills_read(&self) -> Vec<String> {
        match &self.action {
            Action::LoadSkill(name) => vec![name.clone()],
            Action::Read(file) => path::skill_name(file).into_iter().collect(),
            Action::Shell(shell) if shell.script.contains("wellworn read") => {
                let commands = self.commands(&path::Place::default());
                commands
                    .iter()
                    .filter_map(|ran| {
                        ran.command
                            .words
                            .windows(2)
                            .find(|pair| pair[0] == "read" && ran.command.program() == "wellworn")
                            .map(|pair| pair[1].clone())
                    })
                    .collect()
            }
            Action::Shell(shell)
                if shell.script.contains("SKILL.md") || shell.script.contains("/skills/") =>
            {
                let commands = self.commands(&path::Place::default());
                let printers = commands
                    .iter()
                    .filter(|ran| crate::text::among(ran.command.program(), "cat sed head nl bat"));
                printers
                    .flat_map(|ran| ran.command.arguments())
                    .filter_map(|word| path::skill_name(&word))
                    .collect()
            }
            _ => Vec::new(),
        }
    }
}
