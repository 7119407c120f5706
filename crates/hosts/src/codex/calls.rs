//! Pairs Codex's tool calls with their ends. An end can arrive in the call's output, in a later poll
//! or in an event, and whichever is written first may be any of them.

use rustc_hash::FxHashMap;
use wellworn_core::evidence::{Action, Status};

use super::output::{self, CallOutput, ProcessState};
use super::processes::Processes;
use super::rollout::CodexItem;
use super::script::CodeScript;
use super::tools::{self, GivenCommand, TurnSettings};
use crate::reading::{CallRef, Depth, Json, RecordId, Recorder, other_tool};

/// The calls since the last fresh start.
#[derive(Default)]
pub(super) struct OpenCalls {
    processes: Processes,
    scripts: Vec<CodeScript>,
    /// Calls that ask how something else is going.
    polls: FxHashMap<CallRef, Polled>,
}

enum Polled {
    Process(i64),
    /// A script, by its cell.
    Script(String),
}

/// What kind of call an event ends.
#[derive(Clone, Copy, PartialEq)]
enum EndedCall {
    Command,
    Patch,
    Mcp,
}

impl OpenCalls {
    pub fn call(
        &mut self,
        item: &CodexItem,
        id: &str,
        turn: &TurnSettings,
        record: RecordId,
        out: &mut Recorder,
    ) {
        let tool = item.name.or(item.r#type).name();
        let argument =
            |name: &str| Json::new(&item.arguments.text()).get(name).raw().trim_matches('"').to_owned();
        let call = out.call(record, id, || {
            let arguments = item.arguments.text();
            let arguments = item.action.or(item.input).or(Json::new(&arguments));
            match item.namespace.name() {
                server if server.starts_with("mcp__") => other_tool(
                    &format!("{}__{}", server.trim_end_matches('_'), tool.trim_start_matches('_')),
                    arguments,
                ),
                _ => turn.action(tool, arguments),
            }
        });
        match tool {
            "exec" => self.scripts.push(CodeScript::start(call, id, item.input, turn, record, out)),
            "wait" => {
                self.polls.insert(call, Polled::Script(argument("cell_id")));
            }
            "write_stdin" => {
                if let Ok(number) = argument("session_id").parse() {
                    self.polls.insert(call, Polled::Process(number));
                }
            }
            // These run at the provider, and have no output.
            "web_search_call" | "image_generation_call" => out.at(call).status = Status::Ok,
            _ => {}
        }
    }

    pub fn output(&mut self, item: &CodexItem, out: &mut Recorder) {
        let Some(call) = out.find(item.call_id.name()) else { return };
        let output = CallOutput(item.output);
        let header = output.header();
        let polled = self.polls.remove(&call);
        let is_its_script = |script: &CodeScript| match &polled {
            Some(Polled::Script(cell)) => script.cell.as_ref() == Some(cell),
            _ => script.call == call,
        };
        if let Some(script) =
            self.scripts.iter_mut().find(|script| !script.has_ended && is_its_script(script))
        {
            script_output(script, &header, output, &mut self.processes, out);
            if script.call != call {
                out.at(call).status = Status::Ok;
            }
            return;
        }
        match (output.process_state(&header), polled) {
            (Some(state), Some(Polled::Process(number))) => {
                out.at(call).status = Status::Ok;
                self.processes.polled(number, state, || output.printed(), out);
            }
            (Some(state), _) => self.processes.started(call, state, || output.printed(), out),
            (None, _) if out.at(call).status == Status::Pending => {
                out.result(call, output::status_in(&header), || output.printed().into());
            }
            (None, _) => {}
        }
    }

    pub fn event(&mut self, event: &CodexItem, turn: &TurnSettings, record: RecordId, out: &mut Recorder) {
        let ended = match event.r#type.name() {
            // The user's own command is read from the message that follows.
            "exec_command_end" | "CommandExecution" if event.source.name() != "user_shell" => {
                EndedCall::Command
            }
            "patch_apply_end" | "FileChange" => EndedCall::Patch,
            "mcp_tool_call_end" | "McpToolCall" => EndedCall::Mcp,
            _ => return,
        };
        let status = event_status(event);
        let id = event.call_id.or(event.id).name();
        let call = match out.find(id) {
            Some(call) => call,
            None => {
                let Some(call) = self.inner_call(ended, event_action(ended, event, turn), id, record, out)
                else {
                    return;
                };
                if let Some(script) = self.running_script().filter(|_| status != Status::Ok) {
                    out.at(script).status = status;
                }
                call
            }
        };
        out.result(call, status, || match ended {
            EndedCall::Command => event.aggregated_output.text(),
            EndedCall::Patch => event.stderr.text(),
            EndedCall::Mcp => {
                let result = event.result.get("Ok").or(event.result);
                event.result.get("Err").or(event.error.get("message")).or(result.get("content")).text()
            }
        });
    }

    fn running_script(&self) -> Option<CallRef> {
        self.scripts.iter().rfind(|script| !script.has_ended).map(|script| script.call)
    }

    /// The call inside a script that an event tells of. Events do not name their scripts.
    fn inner_call(
        &mut self,
        ended: EndedCall,
        action: Action,
        id: &str,
        record: RecordId,
        out: &mut Recorder,
    ) -> Option<CallRef> {
        // First one that the source spelled out, then one whose command the script computed.
        for is_spelled_out in [true, false] {
            for script in self.scripts.iter_mut().rev() {
                for inner in script.inner.iter_mut().filter(|inner| !inner.is_reported) {
                    let call = out.at(inner.call);
                    let is_same = match (ended, &call.action, &action) {
                        (_, Action::Shell(spelled), Action::Shell(reported)) => {
                            spelled.script == reported.script
                        }
                        _ if script.has_ended => false,
                        (EndedCall::Command, Action::Tool(_), _) => {
                            !is_spelled_out && tools::runs_command(&inner.tool)
                        }
                        (EndedCall::Command, ..) => false,
                        (EndedCall::Patch, spelled, _) => matches!(spelled, Action::Edit(_)),
                        (EndedCall::Mcp, Action::Tool(spelled), Action::Tool(reported)) => {
                            is_same_tool(spelled, reported)
                        }
                        (EndedCall::Mcp, spelled, _) => {
                            matches!((spelled, &action), (Action::LoadSkill(_), Action::LoadSkill(_)))
                        }
                    };
                    if is_same {
                        inner.is_reported = true;
                        call.action = best_of(std::mem::take(&mut call.action), action);
                        return Some(inner.call);
                    }
                }
            }
        }
        // With no script running, it is a command that ended too late to be told from others.
        self.running_script()?;
        Some(out.nested_call(record, id, || action))
    }
}

fn script_output(
    script: &mut CodeScript,
    header: &str,
    output: CallOutput,
    processes: &mut Processes,
    out: &mut Recorder,
) {
    // Counting needs only the results that say that a command failed.
    if out.depth >= Depth::Actions || output.0.raw().contains("exit_code") {
        script.printed.extend(output.printed_parts());
    }
    let first_line = header.lines().next().unwrap_or_default();
    if let Some(cell) = first_line.strip_prefix("Script running with cell ID ") {
        script.cell = Some(cell.trim().to_owned());
        if out.at(script.call).status == Status::Pending {
            out.at(script.call).status = Status::Detached;
        }
    } else if first_line == "Script terminated" {
        script.end(Status::Aborted, processes, out);
    } else {
        script.end(output::status_in(header), processes, out);
    }
}

fn event_status(event: &CodexItem) -> Status {
    let result = event.result.get("Ok").or(event.result);
    if event.status.name() == "declined" {
        Status::Refused
    } else if let Some(code) = event.exit_code.int() {
        ProcessState::Exited(code).status()
    } else if event.status.name() == "failed"
        || event.success.raw() == "false"
        || event.result.get("Err").is_present()
        || result.get("isError").is_true()
    {
        Status::Failed
    } else {
        Status::Ok
    }
}

fn event_action(ended: EndedCall, event: &CodexItem, turn: &TurnSettings) -> Action {
    match ended {
        EndedCall::Command => {
            turn.command(GivenCommand::of(event.command), tools::event_folder(event.cwd), turn.sandbox)
        }
        EndedCall::Patch => Action::Edit(tools::changed_files(event.changes)),
        EndedCall::Mcp => {
            let field = |name: &str, own| event.invocation.get(name).or(own);
            let name = format!(
                "mcp__{}__{}",
                field("server", event.server).name(),
                field("tool", event.tool).name()
            );
            other_tool(&name, field("arguments", event.arguments))
        }
    }
}

/// An event knows where a command ran. Only the source says whether it left the sandbox.
fn best_of(spelled: Action, reported: Action) -> Action {
    match (spelled, reported) {
        (Action::Shell(spelled), Action::Shell(mut reported)) => {
            reported.sandbox = spelled.sandbox;
            Action::Shell(reported)
        }
        (spelled @ Action::Tool(_), Action::Tool(_)) => spelled,
        (_, reported) => reported,
    }
}

/// A script spells a tool's name as a JavaScript name, with its own punctuation.
fn is_same_tool(spelled: &str, reported: &str) -> bool {
    let letters = |name: &str| name.chars().filter(char::is_ascii_alphanumeric).collect::<String>();
    letters(spelled) == letters(reported)
}
