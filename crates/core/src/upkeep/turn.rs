//! What of an exchange bears on the judgement of a skill: the agent's work, its ending and the user's next word.

use super::teaching::MCP_PREFIX;
use crate::evidence::signs::{admits_fault, finds_fault, without_bare_no};
use crate::evidence::{Action, CommandRun, Ending, Event, Exchange, StepKind};
use crate::shell::{Command, Place, Role, path, simple_commands};
use crate::time::Millis;

/// What happened in one exchange.
pub struct SkillTurn {
    pub(super) prompt: String,
    /// How many skills the agent or the user loaded.
    pub(super) skills_loaded: usize,
    /// Each script that it ran and each file that it read, as they were written.
    pub(super) written_calls: Vec<(Millis, String)>,
    /// When each of the agent's calls was made.
    call_times: Vec<Millis>,
    /// When the agent last did anything but read a skill.
    pub(super) last_work_at: Option<Millis>,
    pub(super) last_mcp_call_at: Option<Millis>,
    /// When it last changed a file of the project.
    pub(super) last_edit_at: Option<Millis>,
    /// The files of the project that it changed with a tool for that.
    pub(super) edited_files: Vec<(Millis, String)>,
    pub(super) proposes_plan: bool,
    pub(super) runs: Vec<TimedRun>,
    /// The paths outside the project that its calls named, as they were written.
    pub(super) outside_paths: Vec<(Millis, String)>,
    /// The commands that the user did not allow.
    pub(super) refused: Vec<(Millis, Command)>,
    pub(super) ending: Ending,
    pub(super) is_taken_back: bool,
    pub(super) is_corrected: bool,
}

pub(super) struct TimedRun {
    pub at: Millis,
    pub command: Command,
    pub run: CommandRun,
}

impl SkillTurn {
    pub fn of(exchange: &Exchange, next: Option<&Exchange>, place: &Place) -> SkillTurn {
        let mut turn = SkillTurn {
            prompt: exchange.prompt.clone().unwrap_or_default(),
            skills_loaded: exchange.skills_loaded().len(),
            written_calls: Vec::new(),
            call_times: Vec::new(),
            last_work_at: None,
            last_mcp_call_at: None,
            last_edit_at: None,
            edited_files: Vec::new(),
            proposes_plan: exchange.proposes_plan,
            runs: Vec::new(),
            outside_paths: Vec::new(),
            refused: Vec::new(),
            ending: exchange.ending,
            is_taken_back: exchange.is_taken_back,
            is_corrected: next.is_some_and(|next| is_complaint(next, exchange)),
        };
        for call in exchange.calls().filter(|call| !call.is_by_user) {
            turn.call_times.push(call.at);
            match &call.action {
                Action::Shell(shell) => turn.written_calls.push((call.at, shell.script.clone())),
                Action::Read(file) => turn.written_calls.push((call.at, file.clone())),
                _ => {}
            }
            if call.skills_read().is_empty() {
                turn.last_work_at = Some(call.at);
            }
            if matches!(&call.action, Action::Tool(name) if name.starts_with(MCP_PREFIX)) {
                turn.last_mcp_call_at = Some(call.at);
            }
            for word in possible_paths(&call.action) {
                let may_leave =
                    path::is_absolute(word) || word.starts_with(['~', '$']) || word.contains("..");
                if may_leave && place.relative(&place.absolute(word)).is_none() {
                    turn.outside_paths.push((call.at, word.to_owned()));
                }
            }
            for step in call.steps(place) {
                match step {
                    StepKind::Ran(run) => {
                        let command = run.command();
                        if command.role == Role::Edit {
                            turn.last_edit_at = Some(call.at);
                        }
                        turn.runs.push(TimedRun { at: call.at, command, run });
                    }
                    StepKind::Created(file) | StepKind::Edited(file) => {
                        turn.last_edit_at = Some(call.at);
                        turn.edited_files.push((call.at, file.to_string()));
                    }
                    StepKind::Refused(script) => {
                        for command in simple_commands(&script).unwrap_or_default() {
                            turn.refused.push((call.at, command));
                        }
                    }
                    _ => {}
                }
            }
        }
        turn
    }

    pub(super) fn last_call_at(&self) -> Option<Millis> {
        self.call_times.iter().copied().max()
    }
}

fn possible_paths(action: &Action) -> Vec<&str> {
    match action {
        Action::Shell(shell) => {
            let words = shell.script.split([' ', '\n', '"', '\'', '=']);
            words.chain(shell.folder.as_deref()).collect()
        }
        Action::Read(file) => vec![file],
        Action::Edit(changes) => changes.iter().map(|change| change.path.as_str()).collect(),
        Action::LoadSkill(_) | Action::Tool(_) => Vec::new(),
    }
}

/// Users complain in countless ways, and agents own up in a few. So the answer is heard as well as the message.
fn is_complaint(exchange: &Exchange, before: &Exchange) -> bool {
    let Some(prompt) = &exchange.prompt else { return false };
    let answers_a_question = words_of_agent(before).last().is_some_and(ends_in_question);
    let message = if answers_a_question { without_bare_no(prompt) } else { prompt };
    finds_fault(message) || words_of_agent(exchange).next().is_some_and(admits_fault)
}

/// An aside may follow it, as in "Want to try it? (It opens a browser.)"
fn ends_in_question(words: &str) -> bool {
    words.ends_with('?')
        || words.ends_with(')') && words.lines().last().is_some_and(|line| line.contains("? ("))
}

fn words_of_agent(exchange: &Exchange) -> impl Iterator<Item = &str> {
    exchange.events.iter().filter_map(|event| match event {
        Event::Said(words) => Some(words.as_str()),
        _ => None,
    })
}
