//! Codex's tool calls. A command's end can arrive in its result, in a later poll, in an event or
//! as an item, and newer models wrap their commands in JavaScript.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;
use wellworn_core::evidence::{Action, FileChange, Sandbox, Shell, Status};

use super::rollout::Payload;
use crate::reading::{CallRef, Depth, Json, Origin, Recorder, patched_files};

/// How much of a long-running command's output is kept between polls.
const KEPT_OUTPUT_BYTES: usize = 64 << 10;
const HOST_ERRORS: &[&str] = &[
    "apply_patch verification failed",
    "Script failed",
    "failed to parse function",
    "write_stdin failed",
    "exec_command failed",
    "collab spawn failed",
    "unsupported call",
];

#[derive(Default)]
pub(super) struct Calls {
    pub sandbox: Sandbox,
    pub folder: Option<String>,
    /// Running processes by Codex's number: the call that started each, and its output so far.
    processes: HashMap<i64, (CallRef, String)>,
    polls: HashMap<CallRef, i64>,
    /// The script that is running, and each script's commands that have not ended.
    script: Option<CallRef>,
    unfinished: Vec<Nested>,
    unnamed_calls: usize,
}

struct Nested {
    script: CallRef,
    call: CallRef,
    command: String,
}

impl Calls {
    pub fn response_item(&mut self, item: &Payload, origin: Origin, out: &mut Recorder) {
        let kind = item.r#type.name();
        if kind.ends_with("_output") {
            return self.output(item, out);
        }
        if !kind.ends_with("_call") {
            return;
        }
        let id = item.call_id.or(item.id).string().unwrap_or_else(|| {
            self.unnamed_calls += 1;
            self.unnamed_calls.to_string()
        });
        let call = out.call(origin, &id, || self.action(item));
        match item.name.name() {
            "write_stdin" => self.polls.extend(
                Json::new(&item.arguments.text()).get("session_id").int().map(|process| (call, process)),
            ),
            "exec" => self.start_script(call, &id, &item.input.text(), origin, out),
            _ if kind == "web_search_call" => out.at(call).status = Status::Ok,
            _ => {}
        }
    }

    fn action(&self, item: &Payload) -> Action {
        let arguments = item.arguments.text();
        let arguments = item.action.or(Json::new(&arguments));
        match item.name.or(item.r#type).name() {
            "exec_command" | "shell_command" | "shell" | "container.exec" | "local_shell_call" => {
                let command = arguments.get("cmd").or(arguments.get("command"));
                let is_lifted = arguments.get("sandbox_permissions").name() == "require_escalated"
                    || arguments.get("with_escalated_permissions").is_true();
                self.shell(
                    script(command),
                    arguments.get("workdir").or(arguments.get("working_directory")).string(),
                    is_lifted,
                )
            }
            "apply_patch" => Action::Edit(patched_files(&item.input.or(arguments.get("input")).text())),
            tool if tool.ends_with(crate::LOAD_TOOL) => {
                Action::LoadSkill(arguments.get("name").text().into_owned())
            }
            _ => Action::default(),
        }
    }

    fn shell(&self, script: String, folder: Option<String>, is_lifted: bool) -> Action {
        if script.starts_with("apply_patch") {
            return Action::Edit(patched_files(&script));
        }
        let sandbox = if is_lifted { Sandbox::Lifted } else { self.sandbox };
        Action::Shell(Shell {
            script,
            folder: folder.or_else(|| self.folder.clone()),
            sandbox,
            ..Shell::default()
        })
    }

    /// Records the commands that a script spells out. Items report most of them again, but not in
    /// legacy files and not when the sandbox refused them.
    fn start_script(&mut self, script: CallRef, id: &str, source: &str, origin: Origin, out: &mut Recorder) {
        static FIELD: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"\b(cmd|workdir)"?\s*:\s*("(?:[^"\\]|\\.)*"|'[^'\\]*'|`[^`\\$]*`)"#)
                .expect("valid pattern")
        });
        self.script = Some(script);
        for (index, arguments) in source
            .split("tools.exec_command(")
            .enumerate()
            .skip(1)
            .filter(|_| out.depth >= Depth::Actions)
            .collect::<Vec<_>>()
        {
            let field = |name: &str| {
                let literal =
                    FIELD.captures_iter(arguments).find(|found| &found[1] == name)?.get(2)?.as_str();
                Json::new(literal).string().or_else(|| Some(literal[1..literal.len() - 1].to_owned()))
            };
            let Some(command) = field("cmd") else { continue };
            let action =
                self.shell(command.clone(), field("workdir"), arguments.contains("require_escalated"));
            let call = out.call(origin, &format!("{id}/{index}"), || action);
            out.at(call).is_nested = true;
            self.unfinished.push(Nested { script, call, command });
        }
    }

    fn output(&mut self, item: &Payload, out: &mut Recorder) {
        let Some(call) = out.find(item.call_id.name()) else { return };
        let raw = item.output.raw();
        // The header is all that counting needs, and most outputs are long.
        let header = raw
            .find("Output:")
            .filter(|_| raw.starts_with('"') && !raw.starts_with("\"{"))
            .map(|end| format!("{}\"", &raw[..end]));
        let text = header.as_deref().map_or(item.output, Json::new).text();
        let wrapped = Json::new(&text);
        let printed = || match wrapped.get("output").string() {
            Some(output) => output,
            None => item
                .output
                .text()
                .split_once("Output:\n")
                .map_or_else(|| text.to_string(), |(_, output)| output.to_owned()),
        };
        let number_after = |label: &str| {
            header
                .as_ref()
                .and(text.lines().rev().find_map(|line| line.strip_prefix(label)?.trim().parse::<i64>().ok()))
        };
        let exit_code = number_after("Process exited with code")
            .or(number_after("Exit code:"))
            .or(wrapped.get("metadata").get("exit_code").int());
        let running = number_after("Process running with session ID");
        let status = match exit_code {
            Some(code) => exit_status(code),
            None if running.is_some() => Status::Detached,
            None if text.starts_with("aborted") => Status::Aborted,
            None if text.contains("rejected by user") => Status::Refused,
            None if text.starts_with("exec_command failed") && text.contains("Rejected(") => Status::Denied,
            None if HOST_ERRORS.iter().any(|start| text.starts_with(start)) => Status::Failed,
            None => Status::Ok,
        };
        let keeps_output = out.depth >= Depth::Actions;
        if let Some(process) = self.polls.remove(&call).filter(|_| exit_code.or(running).is_some()) {
            out.at(call).status = Status::Ok;
            let Some((started, output)) = self.processes.get_mut(&process) else { return };
            if keeps_output {
                output.drain(..output.floor_char_boundary(output.len().saturating_sub(KEPT_OUTPUT_BYTES)));
                output.push_str(&printed());
            }
            if exit_code.is_some() && out.at(*started).status == Status::Detached {
                out.result(*started, status, || output.as_str().into());
            }
            self.processes.retain(|number, _| *number != process || exit_code.is_none());
        } else if out.at(call).status == Status::Pending {
            self.processes.extend(
                running
                    .map(|process| (process, (call, if keeps_output { printed() } else { String::new() }))),
            );
            out.result(call, status, || printed().into());
        }
        if self.script.take_if(|script| *script == call).is_some() {
            self.end_script(call, item.output, status, out);
        }
    }

    /// A script that prints its commands' results tells how the unreported ones ended.
    fn end_script(&mut self, script: CallRef, output: Json, status: Status, out: &mut Recorder) {
        let texts: Vec<_> = output.items().into_iter().map(|part| part.get("text").text()).collect();
        let results: Vec<Json> =
            texts.iter().map(|text| Json::new(text)).filter(|it| it.get("exit_code").is_present()).collect();
        let waiting: Vec<CallRef> =
            self.unfinished.iter().filter(|it| it.script == script).map(|it| it.call).collect();
        if status == Status::Aborted {
            waiting.iter().for_each(|call| out.at(*call).status = status);
        } else if results.len() == waiting.len() {
            for (call, result) in waiting.into_iter().zip(&results) {
                out.result(call, exit_status(result.get("exit_code").int().unwrap_or(1)), || {
                    result.get("output").text()
                });
            }
        }
        if status == Status::Ok && results.iter().any(is_recorded_failure) {
            out.at(script).status = Status::Failed;
        }
    }

    pub fn event(&mut self, event: &Payload, origin: Origin, out: &mut Recorder) {
        let kind = event.r#type.name();
        let is_command = matches!(kind, "exec_command_end" | "CommandExecution");
        if kind == "McpToolCall"
            && event.tool.name() == crate::LOAD_TOOL
            && event.status.name() == "completed"
        {
            let call = out.call(origin, event.id.name(), || {
                Action::LoadSkill(event.arguments.get("name").text().into_owned())
            });
            (out.at(call).is_nested, out.at(call).status) = (self.script.is_some(), Status::Ok);
        }
        let is_patch = matches!(kind, "patch_apply_end" | "FileChange");
        let status = match (event.status.name(), event.exit_code.int()) {
            _ if !is_command && !is_patch && kind != "mcp_tool_call_end" => return,
            ("declined", _) => Status::Refused,
            (_, Some(code)) => exit_status(code),
            ("failed", _) => Status::Failed,
            _ if event.success.raw() == "false" || event.result.get("Err").is_present() => Status::Failed,
            _ => Status::Ok,
        };
        let id = event.call_id.or(event.id).name();
        let call = out.find(id).or_else(|| {
            let command = script(event.command);
            let spelled_out = self.unfinished.iter().rposition(|nested| nested.command == command);
            let call = spelled_out.map(|index| self.unfinished.remove(index).call).or_else(|| {
                // With no script running it is the user's own command, or one that ended late.
                self.script?;
                let folder =
                    percent_encoding::percent_decode_str(event.cwd.name().trim_start_matches("file://"))
                        .decode_utf8_lossy();
                let action = if is_patch {
                    Action::Edit(event.changes.keys().into_iter().map(FileChange::edited).collect())
                } else {
                    self.shell(command, Some(folder.into_owned()), false)
                };
                Some(out.call(origin, id, || action))
            })?;
            out.at(call).is_nested = true;
            if let Some(script) = self.script.filter(|_| status != Status::Ok) {
                out.at(script).status = status;
            }
            Some(call)
        });
        if let Some(call) = call {
            out.result(call, status, || event.aggregated_output.text());
        }
    }
}

/// Whether this is the host's own record of a command, and not something that a script put together.
fn is_recorded_failure(result: &Json) -> bool {
    result.get("wall_time_seconds").is_present() && result.get("exit_code").int() != Some(0)
}

fn exit_status(code: i64) -> Status {
    match code {
        0 => Status::Ok,
        124 => Status::TimedOut,
        // Killed at exit, interrupted.
        -1 | 130 => Status::Aborted,
        _ => Status::Failed,
    }
}

/// A command given as a script, or as a list of words.
fn script(command: Json) -> String {
    match command.parse::<Vec<String>>().as_deref() {
        Some([_shell, flag, script]) if matches!(&**flag, "-lc" | "-c" | "-Command") => script.clone(),
        Some(words) => shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default(),
        None => command.text().into_owned(),
    }
}
