//! One made-up session, written in any host's format.

use serde_json::{Value, json};

#[derive(Clone)]
enum ScriptedEvent {
    Prompt(String),
    Shell { script: String, exit: i32, output: String, is_lifted: bool },
    Edit(String),
    Answer(String),
}

#[derive(Clone)]
pub struct Transcript {
    day: i64,
    start: i64,
    folder: String,
    events: Vec<ScriptedEvent>,
    created_files: Vec<String>,
}

/// Ten in the morning, UTC, `day` days after the start of 2026.
pub(crate) fn start_of_session(day: i64) -> i64 {
    1_767_261_600_000 + day * 86_400_000
}

impl Transcript {
    /// `day` dates the session, counting from the start of 2026, and also gives it its ids.
    pub fn new(day: i64, folder: &str) -> Transcript {
        Transcript {
            day,
            start: start_of_session(day),
            folder: folder.to_owned(),
            events: Vec::new(),
            created_files: Vec::new(),
        }
    }

    /// Its first prompt is typed at this time, in milliseconds.
    pub fn starting_at(self, start: i64) -> Transcript {
        Transcript { start, ..self }
    }

    pub fn prompt(self, text: &str) -> Transcript {
        self.with(ScriptedEvent::Prompt(text.to_owned()))
    }

    pub fn ok(self, script: &str) -> Transcript {
        self.shell(script, 0, "")
    }

    pub fn fail(self, script: &str, output: &str) -> Transcript {
        self.shell(script, 1, output)
    }

    pub fn shell(self, script: &str, exit: i32, output: &str) -> Transcript {
        self.with(ScriptedEvent::Shell {
            script: script.to_owned(),
            exit,
            output: output.to_owned(),
            is_lifted: false,
        })
    }

    /// A command that succeeds outside the sandbox.
    pub fn lifted(self, script: &str) -> Transcript {
        self.with(ScriptedEvent::Shell {
            script: script.to_owned(),
            exit: 0,
            output: String::new(),
            is_lifted: true,
        })
    }

    pub fn edit(self, file: &str) -> Transcript {
        self.with(ScriptedEvent::Edit(file.to_owned()))
    }

    /// Only Claude Code's format tells this from an edit.
    pub fn create(mut self, file: &str) -> Transcript {
        self.created_files.push(file.to_owned());
        self.edit(file)
    }

    pub fn answer(self, text: &str) -> Transcript {
        self.with(ScriptedEvent::Answer(text.to_owned()))
    }

    fn with(mut self, event: ScriptedEvent) -> Transcript {
        self.events.push(event);
        self
    }

    pub fn id(&self) -> String {
        format!("00000000-0000-4000-8000-{:012}", self.day)
    }

    fn millis(&self, index: usize) -> i64 {
        self.start + index as i64 * 5000
    }

    fn time(&self, index: usize) -> String {
        jiff::Timestamp::from_millisecond(self.millis(index)).unwrap().to_string()
    }

    /// Each event with an id and its position.
    fn each(&self, rows: impl Fn(&ScriptedEvent, &str, usize) -> Vec<Value>) -> Vec<Value> {
        self.events
            .iter()
            .enumerate()
            .flat_map(|(index, event)| rows(event, &format!("e{}x{index:04}", self.day), index))
            .collect()
    }

    pub fn claude_code(&self) -> String {
        lines(self.each(|event, id, index| {
            let row = |role: &str, content: Value, stop: Value| {
                let message = json!({"role": role, "model": "claude-sonnet-4-5", "content": content, "stop_reason": stop});
                json!({"type": role, "uuid": format!("{id}-{role}"), "sessionId": self.id(), "cwd": self.folder, "timestamp": self.time(index), "message": message})
            };
            let call = |name: &str, input: Value, output: String, is_error: bool| {
                vec![
                    row("assistant", json!([{"type": "tool_use", "id": id, "name": name, "input": input}]), json!("tool_use")),
                    row("user", json!([{"type": "tool_result", "tool_use_id": id, "content": output, "is_error": is_error}]), Value::Null),
                ]
            };
            match event {
                ScriptedEvent::Prompt(text) => vec![row("user", json!(text), Value::Null)],
                ScriptedEvent::Answer(text) => vec![row("assistant", json!([{"type": "text", "text": text}]), json!("end_turn"))],
                ScriptedEvent::Edit(file) if self.created_files.contains(file) => call("Write", json!({"file_path": format!("{}/{file}", self.folder)}), "File created successfully".into(), false),
                ScriptedEvent::Edit(file) => call("Edit", json!({"file_path": format!("{}/{file}", self.folder)}), "Updated.".into(), false),
                ScriptedEvent::Shell { script, exit: 0, output, .. } => call("Bash", json!({"command": script}), output.clone(), false),
                ScriptedEvent::Shell { script, exit, output, .. } => call("Bash", json!({"command": script}), format!("Exit code {exit}\n{output}"), true),
            }
        }))
    }

    /// A legacy rollout, in a sandbox.
    pub fn codex(&self) -> String {
        let row = |index, kind: &str, payload: Value| json!({"timestamp": self.time(index), "type": kind, "payload": payload});
        let header = [
            row(
                0,
                "session_meta",
                json!({"id": self.id(), "cwd": self.folder, "source": "cli", "model_provider": "openai"}),
            ),
            row(
                0,
                "turn_context",
                json!({"cwd": self.folder, "model": "gpt-5", "sandbox_policy": {"type": "workspace-write"}}),
            ),
        ];
        let rows = self.each(|event, id, index| {
            let call = |name: &str, arguments: Value, exit: i32, output: &str| {
                let output = format!("Chunk ID: 1\nProcess exited with code {exit}\nOutput:\n{output}");
                vec![
                    row(index, "response_item", json!({"type": "function_call", "call_id": id, "name": name, "arguments": arguments.to_string()})),
                    row(index, "response_item", json!({"type": "function_call_output", "call_id": id, "output": output})),
                ]
            };
            match event {
                ScriptedEvent::Prompt(text) => vec![row(index, "event_msg", json!({"type": "user_message", "message": text}))],
                ScriptedEvent::Answer(text) => vec![
                    row(index, "response_item", json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]})),
                    row(index, "event_msg", json!({"type": "task_complete"})),
                ],
                ScriptedEvent::Edit(file) => call("apply_patch", json!({"input": format!("*** Begin Patch\n*** Update File: {file}\n")}), 0, ""),
                ScriptedEvent::Shell { script, exit, output, is_lifted } => {
                    let permissions = if *is_lifted { "require_escalated" } else { "use_default" };
                    call("exec_command", json!({"cmd": script, "sandbox_permissions": permissions}), *exit, output)
                }
            }
        });
        lines(header.into_iter().chain(rows))
    }

    pub fn pi(&self) -> String {
        let header = json!({"type": "session", "version": 3, "id": self.id(), "cwd": self.folder, "timestamp": self.time(0)});
        let rows = self.each(|event, id, index| {
            let row = |message: Value| json!({"type": "message", "id": format!("{id}-{}", message["role"].as_str().unwrap()), "timestamp": self.time(index), "message": message});
            let assistant = |block: Value, stop: &str| row(json!({"role": "assistant", "provider": "anthropic", "model": "claude-sonnet-4-5", "content": [block], "stopReason": stop}));
            let call = |name: &str, arguments: Value, output: String, is_error: bool| {
                vec![
                    assistant(json!({"type": "toolCall", "id": id, "name": name, "arguments": arguments}), "toolUse"),
                    row(json!({"role": "toolResult", "toolCallId": id, "toolName": name, "content": [{"type": "text", "text": output}], "isError": is_error})),
                ]
            };
            match event {
                ScriptedEvent::Prompt(text) => vec![row(json!({"role": "user", "content": [{"type": "text", "text": text}]}))],
                ScriptedEvent::Answer(text) => vec![assistant(json!({"type": "text", "text": text}), "stop")],
                ScriptedEvent::Edit(file) => call("edit", json!({"path": file}), "Updated.".into(), false),
                ScriptedEvent::Shell { script, exit: 0, output, .. } => call("bash", json!({"command": script}), output.clone(), false),
                ScriptedEvent::Shell { script, exit, output, .. } => call("bash", json!({"command": script}), format!("{output}\n\nCommand exited with code {exit}"), true),
            }
        });
        lines([header].into_iter().chain(rows))
    }

    /// Gemini CLI's change log. `hash` is the SHA-256 of the folder.
    pub fn gemini_cli(&self, hash: &str) -> String {
        let header =
            json!({"sessionId": self.id(), "projectHash": hash, "startTime": self.time(0), "kind": "main"});
        let rows = self.each(|event, id, index| {
            let row = |kind: &str, content: Value, calls: Value| json!({"id": id, "timestamp": self.time(index), "type": kind, "content": content, "model": "gemini-2.5-pro", "toolCalls": calls});
            let call = |name: &str, args: Value, output: String| {
                let result = json!([{"functionResponse": {"response": {"output": output}}}]);
                let states = [json!({"id": id, "name": name, "args": args, "status": "scheduled"}), json!({"id": id, "name": name, "args": args, "status": "success", "result": result})];
                states.map(|state| row("gemini", json!(""), json!([state]))).to_vec()
            };
            match event {
                ScriptedEvent::Prompt(text) => vec![row("user", json!([{"text": text}]), Value::Null)],
                ScriptedEvent::Answer(text) => vec![row("gemini", json!(text), Value::Null)],
                ScriptedEvent::Edit(file) => call("replace", json!({"file_path": file}), "Updated.".into()),
                ScriptedEvent::Shell { script, exit: 0, output, .. } => call("run_shell_command", json!({"command": script}), format!("Output: {output}")),
                ScriptedEvent::Shell { script, exit, output, .. } => call("run_shell_command", json!({"command": script}), format!("Output: {output}\nExit Code: {exit}")),
            }
        });
        lines([header].into_iter().chain(rows))
    }

    /// Copilot CLI's events, from a session that GitHub served.
    pub fn copilot_cli(&self) -> String {
        let start = json!({"sessionId": self.id(), "context": {"cwd": self.folder}});
        let header =
            json!({"type": "session.start", "id": self.id(), "timestamp": self.time(0), "data": start});
        let rows = self.each(|event, id, index| {
            let row = |kind: &str, data: Value| json!({"type": kind, "id": format!("{id}-{kind}"), "timestamp": self.time(index), "data": data});
            let request = row("session.usage_record", json!({"usage": {"model": "gpt-5", "isByok": false}}));
            let call = |tool: &str, arguments: Value, output: String| {
                vec![
                    request.clone(),
                    row("tool.execution_start", json!({"toolCallId": id, "toolName": tool, "arguments": arguments})),
                    row("tool.execution_complete", json!({"toolCallId": id, "success": true, "result": {"content": output}})),
                ]
            };
            match event {
                ScriptedEvent::Prompt(text) => vec![row("user.message", json!({"content": text}))],
                ScriptedEvent::Answer(text) => vec![request.clone(), row("assistant.message", json!({"model": "gpt-5", "content": text}))],
                ScriptedEvent::Edit(file) => call("edit", json!({"path": format!("{}/{file}", self.folder)}), "Updated.".into()),
                ScriptedEvent::Shell { script, exit, output, .. } => {
                    call("bash", json!({"command": script}), format!("{output}\n<shellId: {index} completed with exit code {exit}>"))
                }
            }
        });
        lines([header].into_iter().chain(rows))
    }

    /// Cursor's transcript, which has no results, times or folder.
    pub fn cursor(&self) -> String {
        lines(self.each(|event, _, _| {
            let row = |role: &str, block: Value| vec![json!({"role": role, "message": {"content": [block]}})];
            let call = |tool: &str, input: Value| {
                row("assistant", json!({"type": "tool_use", "name": tool, "input": input}))
            };
            match event {
                ScriptedEvent::Prompt(text) => row(
                    "user",
                    json!({"type": "text", "text": format!("<user_query>\n{text}\n</user_query>")}),
                ),
                ScriptedEvent::Answer(text) => row("assistant", json!({"type": "text", "text": text})),
                ScriptedEvent::Edit(file) => {
                    call("StrReplace", json!({"path": format!("{}/{file}", self.folder)}))
                }
                ScriptedEvent::Shell { script, .. } => call("Shell", json!({"command": script})),
            }
        }))
    }

    /// What `opencode export` prints.
    pub fn opencode(&self) -> Value {
        let messages = self.each(|event, id, index| {
            let message = |role: &str, finish: &str, part: Value| {
                let info = json!({"id": format!("msg_{id}"), "role": role, "time": {"created": self.millis(index)}, "finish": finish, "providerID": "anthropic", "modelID": "claude-sonnet-4-5"});
                vec![json!({"info": info, "parts": [part]})]
            };
            let call = |tool: &str, input: Value, output: &str, metadata: Value| {
                let state = json!({"status": "completed", "input": input, "output": output, "metadata": metadata});
                message("assistant", "tool-calls", json!({"type": "tool", "tool": tool, "callID": id, "state": state}))
            };
            match event {
                ScriptedEvent::Prompt(text) => message("user", "", json!({"type": "text", "text": text})),
                ScriptedEvent::Answer(text) => message("assistant", "stop", json!({"type": "text", "text": text})),
                ScriptedEvent::Edit(file) => call("edit", json!({"filePath": file}), "Updated.", json!({})),
                ScriptedEvent::Shell { script, exit, output, .. } => call("bash", json!({"command": script}), output, json!({"exit": exit})),
            }
        });
        let info = json!({"id": format!("ses_{}", self.day), "projectID": "global", "directory": self.folder, "time": {"created": self.millis(0)}});
        json!({"info": info, "messages": messages})
    }
}

fn lines(rows: impl IntoIterator<Item = Value>) -> String {
    rows.into_iter().map(|row| format!("{row}\n")).collect()
}
