//! What the readers make of each kind of call, and of who said what.

use serde_json::{Value, json};
use wellworn_core::evidence::{Action, Session, StartedBy, ToolCall};
use wellworn_hosts::hook::{HookEvent, Payload};
use wellworn_hosts::{Depth, Listing, ReadError, TranscriptPiece};
use wellworn_testkit::Transcript;

fn read_text(text: &str, depth: Depth) -> Result<TranscriptPiece, ReadError> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    Listing::of_paths(&[file.path().into()]).unwrap().transcripts[0].read(depth, &[])
}

fn read(rows: &[Value]) -> Session {
    let text: String = rows.iter().map(|row| format!("{row}\n")).collect();
    let piece = read_text(&text, Depth::Conversation).unwrap();
    assert_eq!(piece.warning, None);
    piece.session
}

/// A line for each call that does something of its own.
fn actions(rows: &[Value]) -> Vec<String> {
    read(rows).calls().filter_map(describe).collect()
}

fn describe(call: &ToolCall) -> Option<String> {
    let what = match &call.action {
        Action::Shell(shell) => {
            format!("{:?} {}> {}", shell.dialect, shell.folder.as_deref().unwrap_or_default(), shell.script)
        }
        Action::Edit(files) => files.iter().map(|file| format!("{:?} {};", file.kind, file.path)).collect(),
        Action::Tool(name) if name.is_empty() => return None,
        other => format!("{other:?}"),
    };
    let who = if call.is_by_user { "user: " } else { "" };
    let error = call.report.errors.first().map_or("", |line| line);
    Some(format!("{who}{what} {:?} {error}", call.status).trim().to_owned())
}

fn kept_prompts(rows: &[Value]) -> Vec<String> {
    read(rows).kept_exchanges().filter_map(|exchange| exchange.prompt.clone()).collect()
}

fn claude(kind: &str, content: Value) -> Value {
    json!({"type": kind, "sessionId": "s", "cwd": "/shop", "message": {"content": content}})
}

fn claude_call(id: &str, tool: &str, input: Value, result: &str, is_error: bool) -> [Value; 2] {
    [
        claude("assistant", json!([{"type": "tool_use", "id": id, "name": tool, "input": input}])),
        claude(
            "user",
            json!([{"type": "tool_result", "tool_use_id": id, "content": result, "is_error": is_error}]),
        ),
    ]
}

#[test]
fn claude_code_calls() {
    let backgrounded =
        |task: &str| format!("Command running in background with ID: {task}. Output is elsewhere.");
    let polled = "<retrieval_status>success</retrieval_status><task_id>b2</task_id><exit_code>1</exit_code><output>error: no disk</output>";
    let rows = [
        claude_call("a", "PowerShell", json!({"command": "Get-Date"}), "", false),
        claude_call(
            "b",
            "Write",
            json!({"file_path": "new.rs"}),
            "File created successfully at: new.rs",
            false,
        ),
        claude_call("c", "Write", json!({"file_path": "old.rs"}), "The file old.rs has been updated.", false),
        claude_call("d", "mcp__tracker__close", json!({}), "error: not signed in", true),
        claude_call("e", "Bash", json!({"command": "make e2e"}), &backgrounded("b1"), false),
        claude_call("f", "Bash", json!({"command": "make image"}), &backgrounded("b2"), false),
        claude_call("g", "TaskOutput", json!({"task_id": "b2"}), polled, false),
        [
            claude(
                "user",
                json!("<task-notification><task-id>b1</task-id><status>failed</status></task-notification>"),
            ),
            json!({"type": "some-future-marker", "sessionId": "s"}),
        ],
        [
            claude("user", json!("<bash-input>make login</bash-input>")),
            claude("user", json!("<bash-stdout></bash-stdout>")),
        ],
    ];
    let expected = [
        "PowerShell /shop> Get-Date Ok",
        "Created new.rs; Ok",
        "Edited old.rs; Ok",
        "Tool(\"mcp__tracker__close\") Failed error: not signed in",
        "Posix /shop> make e2e Failed",
        "Posix /shop> make image Failed error: no disk",
        "Tool(\"TaskOutput\") Ok",
        "user: Posix /shop> make login Unreported",
    ];
    assert_eq!(actions(&rows.concat()), expected);
}

fn codex(kind: &str, payload: Value) -> Value {
    json!({"type": kind, "payload": payload})
}

fn codex_header(folder: &str) -> Vec<Value> {
    vec![codex("session_meta", json!({"id": "s", "cwd": folder}))]
}

fn codex_output(id: &str, first_line: &str, printed: &[&str]) -> Value {
    let mut parts = vec![json!({"text": format!("{first_line}\nWall time 1.0 seconds\nOutput:\n")})];
    parts.extend(printed.iter().map(|text| json!({"text": text})));
    codex("response_item", json!({"type": "custom_tool_call_output", "call_id": id, "output": parts}))
}

fn codex_script(id: &str, source: &str, first_line: &str, printed: &[&str]) -> Vec<Value> {
    let call = json!({"type": "custom_tool_call", "call_id": id, "name": "exec", "input": source});
    vec![codex("response_item", call), codex_output(id, first_line, printed)]
}

#[test]
fn codex_scripts_without_events() {
    const DONE: &str = "Script completed";
    let wait =
        json!({"type": "function_call", "call_id": "w", "name": "wait", "arguments": r#"{"cell_id":"4"}"#});
    let rows = [
        codex_header("/shop"),
        codex_script(
            "a",
            "text(await tools.shell_command({command:'make a', workdir:'api'})); text(await tools.shell_command({command:'make b'})); text(await tools.shell_command({command:'make never'}))",
            "Script failed",
            &[
                "Exit code: 0\nWall time: 1 seconds\nOutput:\n",
                "Script error:\nExit code: 2\nWall time: 1 seconds\nOutput:\nerror: no b",
            ],
        ),
        codex_script(
            "b",
            "text(await tools.exec_command({cmd:'make slow'}))",
            DONE,
            &[r#"{"session_id":7,"output":"error: no database\n"}"#],
        ),
        codex_script(
            "c",
            "const r = await tools.write_stdin({session_id:7}); text(r.output); text('exit=' + r.exit_code)",
            DONE,
            &["", "exit=1"],
        ),
        codex_script(
            "d",
            "text(await tools.exec_command({cmd:'make long'}))",
            "Script running with cell ID 4",
            &[],
        ),
        vec![codex("response_item", wait), codex_output("w", DONE, &[r#"{"exit_code":0,"output":""}"#])],
        codex_script(
            "e",
            "const r = await tools.exec_command({cmd:'make quiet'}); text(r.output)",
            DONE,
            &["exit 3"],
        ),
        codex_script(
            "f",
            "const patch = '*** Add File: a.rs\\n*** Delete File: b.rs'; await tools.apply_patch(patch); await tools.mcp__tracker__close({id: 1})",
            DONE,
            &[],
        ),
        codex_script(
            "g",
            "text(await Promise.all(['make x', 'make y'].map(cmd => tools.exec_command({cmd}))))",
            DONE,
            &[r#"[{"exit_code":0,"output":""},{"exit_code":1,"output":"error: no y"}]"#],
        ),
    ];
    let expected = [
        "Posix /shop/api> make a Ok",
        "Posix /shop> make b Failed error: no b",
        "Posix /shop> make never Pending",
        "Posix /shop> make slow Failed error: no database",
        "Posix /shop> make long Ok",
        "Posix /shop> make quiet Unreported",
        "Created /shop/a.rs;Deleted /shop/b.rs; Ok",
        "Tool(\"mcp__tracker__close\") Ok",
        "Posix /shop> make x Ok",
        "Posix /shop> make y Failed error: no y",
    ];
    assert_eq!(actions(&rows.concat()), expected);
}

#[test]
fn codex_direct_calls_on_windows() {
    let call = |id: &str, name: &str, arguments: Value| {
        codex(
            "response_item",
            json!({"type": "function_call", "call_id": id, "name": name, "arguments": arguments.to_string()}),
        )
    };
    let output = |id: &str, text: &str| {
        codex("response_item", json!({"type": "function_call_output", "call_id": id, "output": text}))
    };
    let refusal = json!({"Ok": {"isError": true, "content": [{"text": "error: not signed in"}]}});
    let user_command = "<user_shell_command>\n<command>\nmake login\n</command>\n<result>\nExit code: 0\nOutput:\n</result>\n</user_shell_command>";
    let mut rows = codex_header(r"C:\shop");
    rows.extend([
        call("a", "shell_command", json!({"command": "Get-Date"})),
        output("a", "Command blocked by PreToolUse hook: not here"),
        call("b", "shell", json!({"command": ["cmd.exe", "/c", "dir"]})),
        output("b", "Exit code: 0\nOutput:\n"),
        codex(
            "response_item",
            json!({"type": "function_call", "call_id": "c", "namespace": "mcp__tracker", "name": "_close"}),
        ),
        codex("event_msg", json!({"type": "mcp_tool_call_end", "call_id": "c", "result": refusal})),
        output("c", "Wall time: 1 seconds\nOutput:\n"),
        codex("some_future_marker", json!({})),
        codex(
            "response_item",
            json!({"type": "message", "role": "user", "content": [{"text": user_command}]}),
        ),
    ]);
    let expected = [
        r"PowerShell C:\shop> Get-Date Denied",
        r"Cmd C:\shop> dir Ok",
        "Tool(\"mcp__tracker__close\") Failed error: not signed in",
        r"user: PowerShell C:\shop> make login Ok",
    ];
    assert_eq!(actions(&rows), expected);
}

#[test]
fn the_hook_and_the_reader_hear_the_same_words() {
    let editor = "# Context from my IDE setup:\n\n## Open tabs:\n- deploy.yml\n\n## My request for Codex:\nUse pnpm.\n";
    for (host, prompt, expected) in [
        ("codex", editor, Some("Use pnpm.")),
        ("codex", "PLEASE IMPLEMENT THIS PLAN:\n# Deploy", Some("")),
        ("codex", "<hook_prompt id=\"1\">Look again.</hook_prompt>", None),
        ("claude-code", "<ide_opened_file>deploy.yml</ide_opened_file>\nUse pnpm.", Some("Use pnpm.")),
        ("claude-code", "<task-notification>Done</task-notification>\nRead the file.", None),
        ("claude-code", "<ci-monitor-event>It failed.</ci-monitor-event>", None),
        ("pi", "<file name=\"a\">deploy</file>\nUse pnpm.", Some("Use pnpm.")),
        ("gemini-cli", "<hook_context>deploy</hook_context>\n\nUse pnpm.", Some("Use pnpm.")),
        ("opencode", "\"Use pnpm.\"", Some("Use pnpm.")),
    ] {
        let payload = json!({"hook_event_name": "UserPromptSubmit", "prompt": prompt}).to_string();
        let event = expected.map_or(HookEvent::Other, |words| HookEvent::Prompt(words, None));
        assert_eq!(
            Payload::parse(&payload).unwrap().event(&wellworn_hosts::host(host).unwrap().delivery()),
            event
        );

        let transcript = Transcript::new(1, "/shop").prompt(prompt).ok("make");
        let text = match host {
            "codex" => transcript.codex(),
            "claude-code" => transcript.claude_code(),
            "pi" => transcript.pi(),
            "gemini-cli" => transcript.gemini_cli("hash"),
            _ => transcript.opencode().to_string(),
        };
        let session = read_text(&text, Depth::Actions).unwrap().session;
        assert_eq!(session.exchanges[0].prompt.as_deref(), expected, "{prompt}");
    }
}

#[test]
fn runs_of_one_script_share_a_key() {
    let run = |entrypoint: &str, prompts: &[&str]| {
        let mut rows: Vec<Value> = prompts.iter().map(|prompt| claude("user", json!(prompt))).collect();
        for row in &mut rows {
            row["entrypoint"] = json!(entrypoint);
        }
        let session = read(&rows);
        (session.started_by, session.script_key)
    };
    let nightly = run("sdk-cli", &["Check build 812."]);
    assert!(matches!(nightly, (StartedBy::Script, Some(_))));
    assert_eq!(run("sdk-py", &["Check build 813."]), nightly);
    assert_ne!(run("sdk-cli", &["Tidy the logs."]), nightly);
    assert_eq!(run("cli", &["Check build 812."]), (StartedBy::Person, None));
    assert_eq!(run("sdk-ts", &["Check build 812.", "No, the other one."]), (StartedBy::Person, None));

    let codex_run = read(&[codex("session_meta", json!({"id": "s", "source": "exec"}))]);
    assert_eq!(codex_run.started_by, StartedBy::Script);
    let info = json!({"id": "ses_1", "directory": "/shop", "permission": [{"permission": "question", "action": "deny"}]});
    assert_eq!(read(&[json!({"info": info, "messages": []})]).started_by, StartedBy::Script);
}

#[test]
fn what_the_user_took_back_is_marked() {
    // Each row is a kind, an id and its parent. The second prompt is abandoned.
    let tree = [
        ("user", "a", None),
        ("assistant", "b", Some("a")),
        ("user", "c", Some("b")),
        ("assistant", "d", Some("c")),
        ("user", "e", Some("b")),
    ];
    let claude_rows = tree.map(|(kind, id, parent)| json!({"type": kind, "uuid": id, "parentUuid": parent, "message": {"content": id}}));
    assert_eq!(kept_prompts(&claude_rows), ["a", "e"]);
    let pi_rows = tree.map(|(role, id, parent)| json!({"type": "message", "id": id, "parentId": parent, "message": {"role": role, "content": id}}));
    assert_eq!(kept_prompts(&pi_rows), ["a", "e"]);

    let prompt = |text: &str| codex("event_msg", json!({"type": "user_message", "message": text}));
    let rollback = codex("event_msg", json!({"type": "thread_rolled_back", "num_turns": 1}));
    assert_eq!(kept_prompts(&[prompt("a"), prompt("c"), rollback, prompt("e")]), ["a", "e"]);

    let user = |id: &str| json!({"id": id, "timestamp": 1, "type": "user", "content": id});
    assert_eq!(kept_prompts(&[user("a"), user("c"), json!({"$rewindTo": "c"}), user("e")]), ["a", "e"]);
}

#[test]
fn counting_skips_only_what_it_does_not_need() {
    // The order of the keys is Claude Code's own.
    let text = r#"{"type":"user","message":{"role":"user","content":"Go."},"uuid":"1","cwd":"/shop"}
{"type":"progress","data":{"message":{"role":"user","content":"Of a subagent."}}}
{"uuid":"2","attachment":{"type":"queued_command","prompt":"Hurry."},"type":"attachment"}
{"type":"assistant","message":{"role":"assistant","content":[{"type":"text","text":"\"type\":\"tool_use\""}]}}
{"type":"assistant","message":{"role":"assistant","content":[{"type":"tool_use","id":"a","name":"Bash"}]}}
{"type":"user","message":{"role":"user","content":[{"tool_use_id":"a","type":"tool_result","content":"]},\"uuid\":\"","is_error":true}]},"uuid":"3","toolUseResult":{}}
"#;
    for depth in [Depth::Counts, Depth::Conversation] {
        let piece = read_text(text, depth).unwrap();
        let session = piece.session;
        assert_eq!((session.user_turns(), session.tool_calls(), session.failed_tool_calls()), (2, 1, 1));
        assert_eq!(piece.warning, None);
    }
}

#[test]
fn other_agents_are_named() {
    for (agent, row) in [
        (
            "Qwen Code",
            json!({"uuid": "1", "sessionId": "s", "type": "user", "message": {"role": "user", "parts": [{"text": "Go."}]}}),
        ),
        ("Copilot CLI", json!({"type": "session.start", "data": {"sessionId": "s"}})),
        ("Cursor", json!({"role": "user", "message": {"content": [{"type": "text", "text": "Go."}]}})),
    ] {
        let error = read_text(&row.to_string(), Depth::Counts).unwrap_err();
        assert!(error.to_string().contains(agent) && !error.is_other_file(), "{error}");
    }
}
