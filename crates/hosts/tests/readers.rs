//! What each reader makes of the records that are particular to its host.

use serde_json::{Value, json};
use wellworn_core::evidence::{Action, Event};
use wellworn_core::shell::path::Place;
use wellworn_hosts::{Depth, Listing};

/// The session as one line for each prompt, event and ending.
fn read(rows: &[Value]) -> Vec<String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    let text: String = rows.iter().map(|row| format!("{row}\n")).collect();
    std::fs::write(&file, text.replace("HALF", r"\ud83d")).unwrap();
    let reading = Listing::of_paths(&[file.path().into()]).unwrap().transcripts[0]
        .read(Depth::Conversation, &[])
        .unwrap();
    assert_eq!(reading.warning, None);
    let mut lines = Vec::new();
    for exchange in &reading.session.exchanges {
        lines.push(format!("> {}", exchange.prompt.as_deref().unwrap_or("(nobody)")));
        lines.extend(exchange.events.iter().filter_map(|event| match event {
            Event::Said(text) => Some(format!("said {text}")),
            Event::Call(call) if matches!(call.action, Action::Shell(_)) => {
                let ran = call.commands(&Place::new("/srv/shop", "/srv/shop")).pop()?;
                let error = call.report.errors().first().map_or("", |line| line);
                Some(
                    format!("{}$ {} {:?} {error}", ran.location?.path, ran.command.text(), call.status)
                        .trim()
                        .to_owned(),
                )
            }
            _ => None,
        }));
        lines.extend(exchange.skills_loaded().iter().map(|name| format!("skill {name}")));
        if exchange.proposes_plan {
            lines.push("plan".to_owned());
        }
        lines.push(format!("{:?}", exchange.ending));
    }
    lines
}

fn with(mut row: Value, fields: Value) -> Value {
    row.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    row
}

#[test]
fn claude_code() {
    let row = |kind: &str, content: Value| json!({"type": kind, "sessionId": "s", "cwd": "/srv/shop", "message": {"content": content}});
    let user = |text: &str| row("user", json!(text));
    let call = |id: &str, command: &str| {
        row(
            "assistant",
            json!([{"type": "tool_use", "id": id, "name": "Bash", "input": {"command": command}}]),
        )
    };
    let result = |id: &str, text: &str, is_error: bool| {
        row(
            "user",
            json!([{"type": "tool_result", "tool_use_id": id, "content": text, "is_error": is_error}]),
        )
    };
    let rows = [
        json!({"type": "file-history-snapshot"}),
        user("<command-name>/clear</command-name>"),
        user("<system-reminder>Be brief.</system-reminder>Build it."),
        call("a", "cd web && make css"),
        call("b", "make lint"),
        with(result("a", "", false), json!({"cwd": "/srv/shop/web"})),
        result("b", "Exit code 2\nHALF\nmake: *** No rule to make target 'lint'", true),
        call("c", "make serve"),
        result("c", "Command running in background with ID: 1", false),
        call("d", "make ship"),
        with(result("d", "No.", true), json!({"toolDenialKind": "user-rejected"})),
        user("[Request interrupted by user for tool use]"),
        json!({"type": "attachment", "attachment": {"type": "queued_command", "prompt": "Wait.", "commandMode": "prompt"}}),
        with(row("assistant", json!("API Error")), json!({"isApiErrorMessage": true})),
        with(user("Summary"), json!({"isCompactSummary": true})),
        user(
            "<command-message>kit:ship</command-message><command-name>/kit:ship</command-name><command-args>now</command-args>",
        ),
        with(user("Base directory for this skill: /skills/ship\n\nSteps"), json!({"isMeta": true})),
        row("assistant", json!([{"type": "text", "text": "Shipped."}])),
    ];
    let expected = [
        "> Build it.",
        "web$ make css Ok",
        "web$ make lint Failed make: *** No rule to make target 'lint'",
        "$ make serve Detached",
        "$ make ship Refused",
        "Aborted",
        "> Wait.",
        "ProviderError",
        "> /kit:ship now",
        "said Shipped.",
        "skill ship",
        "Finished",
    ];
    assert_eq!(read(&rows), expected);
}

fn codex(kind: &str, payload: Value) -> Value {
    json!({"type": kind, "payload": payload})
}

#[test]
fn codex_paginated() {
    let item = |item: Value| codex("event_msg", json!({"type": "item_completed", "item": item}));
    let script = |id: &str, source: &str| {
        codex(
            "response_item",
            json!({"type": "custom_tool_call", "call_id": id, "name": "exec", "input": source}),
        )
    };
    let output = |id: &str, text: &str| {
        codex(
            "response_item",
            json!({"type": "custom_tool_call_output", "call_id": id, "output": [{"text": "Script completed\nOutput:\n"}, {"text": text}]}),
        )
    };
    let rows = [
        codex("session_meta", json!({"id": "s", "cwd": "/srv/shop", "history_mode": "paginated"})),
        codex(
            "response_item",
            json!({"type": "message", "role": "user", "content": [{"text": "# AGENTS.md instructions"}]}),
        ),
        item(json!({"type": "UserMessage", "content": [{"text": "Use $ship."}]})),
        codex(
            "response_item",
            json!({"type": "message", "role": "user", "content": [{"text": "<skill>\n<name>ship</name></skill>"}]}),
        ),
        script("a", "for (const cmd of all) await tools.exec_command({cmd})"),
        item(
            json!({"type": "CommandExecution", "id": "x", "command": ["/bin/bash", "-lc", "make test"], "cwd": "file:///srv/shop/my%20app", "exit_code": 2, "aggregated_output": "no schema"}),
        ),
        output("a", "{}"),
        script("b", r#"text(await tools.exec_command({cmd:"make cache"}))"#),
        output("b", r#"{"exit_code":1,"wall_time_seconds":1,"output":"Read-only file system"}"#),
        script("c", r#"text(await tools.exec_command({cmd:"make ship"}))"#),
        item(
            json!({"type": "CommandExecution", "id": "y", "command": ["/bin/bash", "-lc", "make ship"], "status": "declined"}),
        ),
        codex("event_msg", json!({"type": "task_complete", "error": {"message": "overloaded"}})),
    ];
    let expected = [
        "> Use $ship.",
        "my app$ make test Failed no schema",
        "$ make cache Failed Read-only file system",
        "$ make ship Refused",
        "skill ship",
        "ProviderError",
    ];
    assert_eq!(read(&rows), expected);
}

#[test]
fn a_codex_turn_ends_with_its_final_answer() {
    let prompt = |text: &str| codex("event_msg", json!({"type": "user_message", "message": text}));
    let said = |phase: &str, text: &str| {
        codex(
            "response_item",
            json!({"type": "message", "role": "assistant", "phase": phase, "content": [{"text": text}]}),
        )
    };
    let rows = [
        codex("session_meta", json!({"id": "s", "cwd": "/srv/shop"})),
        codex("event_msg", json!({"type": "task_started"})),
        prompt("Add a cart."),
        said("commentary", "Looking."),
        // A child agent's report is neither the parent's words nor its answer.
        said("final_answer", r#"{"author":"/root/explorer","recipient":"/root","content":"Found it."}"#),
        prompt("Only plan it."),
        codex("event_msg", json!({"type": "item_completed", "item": {"type": "Plan", "text": "Steps."}})),
        said("final_answer", "Steps."),
    ];
    let expected =
        ["> Add a cart.", "said Looking.", "Open", "> Only plan it.", "said Steps.", "plan", "Finished"];
    assert_eq!(read(&rows), expected);
}

#[test]
fn claude_code_proposes_a_plan_with_a_tool() {
    let row = |role: &str, content: Value| json!({"type": role, "uuid": role, "sessionId": "s", "cwd": "/srv/shop", "message": {"role": role, "content": content}});
    let call = json!([{"type": "tool_use", "id": "a", "name": "ExitPlanMode", "input": {}}]);
    let rows = [row("user", json!("Plan a cart.")), row("assistant", call)];
    assert_eq!(read(&rows), ["> Plan a cart.", "plan", "Open"]);
}

#[test]
fn codex_legacy_charges_a_late_exit_to_the_command_that_started_it() {
    let call = |id: &str, name: &str, arguments: Value| {
        codex(
            "response_item",
            json!({"type": "function_call", "call_id": id, "name": name, "arguments": arguments.to_string()}),
        )
    };
    let output = |id: &str, text: &str| {
        codex("response_item", json!({"type": "function_call_output", "call_id": id, "output": text}))
    };
    let rows = [
        codex("session_meta", json!({"id": "s", "cwd": "/srv/shop"})),
        codex("response_item", json!({"type": "message", "role": "user", "content": [{"text": "Test it."}]})),
        codex("event_msg", json!({"type": "user_message", "message": "Test it."})),
        call("a", "exec_command", json!({"cmd": "make test", "workdir": "/srv/shop/api"})),
        output("a", "Process running with session ID 7\nOutput:\nerror: no database\n"),
        call("b", "write_stdin", json!({"session_id": 7})),
        output("b", "Process exited with code 2\nOutput:\nProcess exited with code 0"),
        call("c", "shell_command", json!({"command": "cat /skills/ship/SKILL.md"})),
        output("c", "Exit code: 0\nOutput:\nSteps"),
        codex("event_msg", json!({"type": "turn_aborted"})),
    ];
    assert_eq!(
        read(&rows),
        [
            "> Test it.",
            "api$ make test Failed error: no database",
            "$ cat /skills/ship/SKILL.md Ok",
            "skill ship",
            "Aborted"
        ]
    );
}

#[test]
fn codex_first_layout() {
    let message =
        |role: &str, text: &str| json!({"type": "message", "role": role, "content": [{"text": text}]});
    let rows = [
        json!({"id": "s", "timestamp": "2025-07-01T10:00:00Z", "instructions": null}),
        json!({"record_type": "state"}),
        message("user", "<environment_context><cwd>/srv/shop</cwd></environment_context>"),
        message("user", "Test it."),
        json!({"type": "function_call", "call_id": "a", "name": "shell", "arguments": r#"{"command":["make","test"]}"#}),
        json!({"type": "function_call_output", "call_id": "a", "output": r#"{"output":"no rule","metadata":{"exit_code":2}}"#}),
        message("assistant", "It fails."),
    ];
    assert_eq!(read(&rows), ["> Test it.", "$ make test Failed no rule", "said It fails.", "Finished"]);
}

#[test]
fn pi() {
    let row = |message: Value| json!({"type": "message", "message": message});
    let call = |id: &str, command: &str| {
        row(
            json!({"role": "assistant", "stopReason": "toolUse", "content": [{"type": "toolCall", "id": id, "name": "bash", "arguments": {"command": command}}]}),
        )
    };
    let error = |id: &str, text: &str| {
        row(
            json!({"role": "toolResult", "toolCallId": id, "toolName": "bash", "isError": true, "content": [{"type": "text", "text": text}]}),
        )
    };
    let rows = [
        json!({"type": "session", "id": "s", "cwd": "/srv/shop"}),
        row(json!({"role": "user", "content": "<skill name=\"ship\" location=\"/x\">Steps</skill>\n\nNow."})),
        row(json!({"role": "bashExecution", "command": "ls", "exitCode": 0})),
        call("a", "make ship"),
        error("a", "Not allowed here."),
        call("b", "make test"),
        error("b", "started\n\nCommand aborted"),
        row(json!({"role": "assistant", "stopReason": "aborted", "content": []})),
    ];
    assert_eq!(
        read(&rows),
        ["> /ship Now.", "$ ls Ok", "$ make ship Denied", "$ make test Aborted", "skill ship", "Aborted"]
    );
}

#[test]
fn gemini_cli_keeps_a_refused_call_and_skips_what_compaction_copies() {
    let user = |id: &str, text: &str| json!({"id": id, "type": "user", "content": [{"text": text}]});
    let denied = json!({"id": "c", "name": "run_shell_command", "args": {"command": "make ship"}, "status": "cancelled", "result": [{"functionResponse": {"response": {"error": "User denied execution."}}}]});
    let rows = [
        json!({"sessionId": "s", "projectHash": "h"}),
        user("1", "<session_context>Today</session_context>"),
        user("2", "<hook_context>Skills</hook_context>Ship it."),
        json!({"id": "3", "type": "gemini", "model": "m", "content": "", "toolCalls": [denied]}),
        json!({"id": "4", "type": "info", "content": "Request cancelled."}),
        json!({"$rewindTo": "3"}),
        user("5", "<state_snapshot>Summary</state_snapshot>"),
        user("6", "Ship it."),
        json!({"$patch": {"removeIds": ["2"]}}),
        user("7", "Ship it."),
        json!({"id": "8", "type": "gemini", "model": "m", "content": "No."}),
    ];
    assert_eq!(
        read(&rows),
        ["> Ship it.", "$ make ship Refused", "Aborted", "> Ship it.", "said No.", "Finished"]
    );
}

#[test]
fn opencode() {
    let message = |info: Value, part: Value| json!({"info": info, "parts": [part]});
    let bash = |id: &str, state: Value| json!({"type": "tool", "tool": "bash", "callID": id, "state": with(state, json!({"input": {"command": "make test", "workdir": "api"}}))});
    let messages = [
        message(
            json!({"role": "user"}),
            json!({"type": "text", "text": "Steps\nBase directory for this skill: /skills/ship\nPaths.\n\nNow."}),
        ),
        message(
            json!({"role": "assistant"}),
            bash("a", json!({"status": "error", "error": "The user rejected permission to use this."})),
        ),
        message(
            json!({"role": "assistant", "error": {"name": "MessageAbortedError"}}),
            bash("b", json!({"status": "completed", "metadata": {"exit": null}})),
        ),
        message(json!({"role": "user"}), json!({"type": "compaction"})),
        message(
            json!({"role": "assistant", "summary": true, "finish": "stop"}),
            json!({"type": "text", "text": "Summary"}),
        ),
        message(json!({"role": "user"}), json!({"type": "text", "text": "\"Go on.\""})),
        message(json!({"role": "assistant", "error": {"name": "APIError"}}), json!({"type": "step-start"})),
    ];
    let export = json!({"info": {"id": "ses_1", "directory": "/srv/shop"}, "messages": messages});
    assert_eq!(
        read(&[export]),
        [
            "> /ship Now.",
            "api$ make test Refused",
            "api$ make test Aborted",
            "skill ship",
            "Aborted",
            "> Go on.",
            "ProviderError"
        ]
    );
}
