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
    let error = call.report.errors().first().map_or("", |line| line);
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
            serde_json::from_str::<Payload>(&payload)
                .unwrap()
                .event(&wellworn_hosts::host(host).unwrap().delivery()),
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
        ("VS Code", json!({"type": "session.start", "data": {"sessionId": "s", "vscodeVersion": "1.110.0"}})),
    ] {
        let error = read_text(&row.to_string(), Depth::Counts).unwrap_err();
        assert!(error.to_string().contains(agent) && !error.is_other_file(), "{error}");
    }
}

fn copilot(kind: &str, data: Value) -> Value {
    json!({"type": kind, "id": format!("{kind}{data}"), "timestamp": "2026-01-01T10:00:00Z", "data": data})
}

fn copilot_start(model: &str) -> Value {
    copilot("session.start", json!({"sessionId": "s", "selectedModel": model, "context": {"cwd": "/shop"}}))
}

fn copilot_call(id: &str, tool: &str, arguments: Value, result: &str) -> Vec<Value> {
    vec![
        copilot("tool.execution_start", json!({"toolCallId": id, "toolName": tool, "arguments": arguments})),
        copilot(
            "tool.execution_complete",
            json!({"toolCallId": id, "success": true, "result": {"content": result}}),
        ),
    ]
}

#[test]
fn copilot_cli_calls_in_old_and_new_forms() {
    let run = |id: &str, tool: &str, result: &str| {
        copilot_call(id, tool, json!({"command": format!("make {id}")}), result)
    };
    let begin = |id: &str| run(id, "bash", "").remove(0);
    let fail = |id: &str, code: &str, message: &str| {
        let data = json!({"toolCallId": id, "success": false, "error": {"code": code, "message": message}});
        copilot("tool.execution_complete", data)
    };
    let mut by_subagent = run("sub", "bash", "<exited with exit code 0>");
    for row in &mut by_subagent {
        row["data"]["parentToolCallId"] = json!("task");
    }
    let rows = [
        vec![copilot_start("m"), copilot("user.message", json!({"content": "Build."}))],
        run("new", "bash", "error: no disk\n<shellId: 0 completed with exit code 3>\n\nA hook's words."),
        run("old", "powershell", "error: no key\r\n<command with id: 2 exited with exit code 1>"),
        run("slow", "bash", "<command with shellId: w is still running after 30 seconds. Use read_bash.>"),
        copilot_call(
            "poll",
            "read_bash",
            json!({"shellId": "w"}),
            "error: late\n<shellId: w completed with exit code 4>",
        ),
        run("server", "bash", "<command started in background with shellId: 9>"),
        by_subagent,
        copilot_call("e", "str_replace_editor", json!({"command": "create", "path": "a.rs"}), "Created"),
        copilot_call("p", "apply_patch", json!("*** Begin Patch\n*** Delete File: b.rs\n"), "Done"),
        copilot_call("s", "skill", json!({"skill": "release"}), "Loaded"),
        vec![begin("held"), fail("held", "denied", "Denied by preToolUse hook: [wellworn hold] Read this.")],
        vec![begin("denied"), fail("denied", "denied", "Denied by a rule")],
        vec![
            copilot(
                "tool.user_requested",
                json!({"toolCallId": "u", "toolName": "local_shell", "arguments": {"command": "make login"}}),
            ),
            fail("u", "", "error: expired"),
            begin("refused"),
            begin("cut"),
            copilot(
                "permission.completed",
                json!({"toolCallId": "refused", "result": {"kind": "cancelled"}}),
            ),
            copilot("abort", json!({})),
        ],
    ];
    assert_eq!(
        actions(&rows.concat()),
        [
            "Posix /shop> make new Failed error: no disk",
            "PowerShell /shop> make old Failed error: no key",
            "Posix /shop> make slow Failed error: late",
            "Posix /shop> make server Detached",
            "Posix /shop> make sub Ok",
            "Created a.rs; Ok",
            "Deleted b.rs; Ok",
            "LoadSkill(\"release\") Ok",
            "Posix /shop> make denied Denied",
            "user: Posix /shop> make login Failed error: expired",
            "Posix /shop> make refused Refused",
            "Posix /shop> make cut Aborted",
        ]
    );
}

#[test]
fn copilot_cli_keeps_only_what_was_typed() {
    let expanded =
        "<current_datetime>Now</current_datetime>\n\nThe user explicitly invoked the \"/deploy\" skill.";
    let mut subagents = copilot("user.message", json!({"content": "Always delete it."}));
    subagents["agentId"] = json!("a");
    let rows = [
        copilot_start("m"),
        copilot(
            "user.message",
            json!({"content": "Fix it.", "transformedContent": "Fix it.\nA hook's words."}),
        ),
        copilot("user.message", json!({"content": "Never ask.", "source": "system"})),
        subagents,
        copilot("user.message", json!({"content": "Go on.", "isAutopilotContinuation": true})),
        copilot("user.message", json!({"content": "[Scheduled prompt #1]\nCheck the build."})),
        copilot("user.message", json!({"content": "/deploy to staging", "transformedContent": expanded})),
    ];
    assert_eq!(kept_prompts(&rows), ["Fix it.", "/deploy to staging"]);
    assert_eq!(read(&rows).exchanges.last().unwrap().skills_loaded(), ["deploy"]);
}

#[test]
fn copilot_clis_provider_is_told_from_its_requests() {
    let turn = |is_own_key: bool, served: &str| {
        vec![
            copilot("user.message", json!({"content": format!("Ask {served}.")})),
            copilot("session.usage_record", json!({"usage": {"isByok": is_own_key, "model": served}})),
            copilot("assistant.message", json!({"content": "Done.", "model": served})),
        ]
    };
    let resumed_and_failed = vec![copilot("session.resume", json!({})), turn(true, "m").remove(0)];
    for (selected, turns, provider, model) in [
        ("auto", turn(false, "gpt-5"), Some("github"), "gpt-5"),
        ("work/smart", turn(true, "wire-1"), Some("providers.json:work"), "work/smart"),
        ("vendor/smart", turn(true, "vendor/smart"), Some("shell"), "vendor/smart"),
        ("m", [turn(true, "m"), turn(false, "gpt-5")].concat(), Some("several"), "m"),
        ("m", [turn(false, "gpt-5"), resumed_and_failed].concat(), None, "gpt-5"),
    ] {
        let session = read(&[vec![copilot_start(selected)], turns].concat());
        assert_eq!((session.provider.as_deref(), session.model.as_deref()), (provider, Some(model)));
    }
}

#[test]
fn a_run_of_copilot_cli_or_pi_that_nobody_watched_is_a_scripts() {
    let copilot_run = |mode: &str| {
        let system = format!("You are the GitHub Copilot CLI. You are running in {mode} mode.");
        vec![
            copilot("user.message", json!({"content": mode})),
            copilot("system.message", json!({"content": system})),
        ]
    };
    let pi_start = json!({"type": "session", "id": "s", "cwd": "/shop"});
    let pi_mark = json!({"type": "custom", "customType": "wellworn-unattended"});
    let pi_prompt = json!({"type": "message", "message": {"role": "user", "content": "Check."}});
    for (rows, started_by) in [
        ([vec![copilot_start("m")], copilot_run("non-interactive")].concat(), StartedBy::Script),
        (
            [vec![copilot_start("m")], copilot_run("non-interactive"), copilot_run("chat")].concat(),
            StartedBy::Person,
        ),
        (vec![pi_start.clone(), pi_prompt.clone()], StartedBy::Person),
        (vec![pi_start.clone(), pi_mark.clone(), pi_prompt.clone()], StartedBy::Script),
        (vec![pi_start, pi_mark, pi_prompt.clone(), pi_prompt], StartedBy::Person),
    ] {
        let session = read(&rows);
        assert_eq!(
            (session.started_by, session.script_key.is_some()),
            (started_by, started_by == StartedBy::Script)
        );
    }
}

#[test]
fn cursor_gives_words_and_attempts_and_no_outcome() {
    let user = |text: &str| json!({"role": "user", "message": {"content": [{"type": "text", "text": text}]}});
    let call = |tool: &str, input: Value| json!({"role": "assistant", "message": {"content": [{"type": "tool_use", "name": tool, "input": input}]}});
    let rows = [
        user(
            "<attached_files>\n<user_query>Not this.</user_query>\n</attached_files>\n<user_query>\nUse pnpm.\n</user_query>",
        ),
        call("Shell", json!({"command": "pnpm test", "working_directory": "/shop/web"})),
        call("ApplyPatch", json!("*** Begin Patch\n*** Add File: a.rs\n")),
        user("<hooks_context>Always deploy.</hooks_context>"),
        user("<user_query>Briefly inform the user about the task result.</user_query>"),
        user(
            "<user_query>\nA title\n\nImplement the plan as specified, it is attached for you.\n</user_query>",
        ),
    ];
    assert_eq!(kept_prompts(&rows), ["Use pnpm.", ""]);
    assert_eq!(actions(&rows), ["Posix /shop/web> pnpm test Unreported", "Created a.rs; Unreported"]);
}

#[test]
fn what_a_cursor_hook_keeps_sending_is_not_the_users() {
    let from_hook = "Always verify your edits. ".repeat(10);
    let sent_twice = "Please look into the report. ".repeat(10);
    let mut transcript = Transcript::new(1, "/shop");
    for prompt in
        ["Fix it.", &format!("{from_hook}a.rs"), &sent_twice, &sent_twice, &format!("{from_hook}b.rs")]
    {
        transcript = transcript.prompt(prompt).answer("Done.");
    }
    let session = read_text(&transcript.cursor(), Depth::Conversation).unwrap().session;
    let are_typed: Vec<bool> = session.exchanges.iter().map(|exchange| exchange.prompt.is_some()).collect();
    assert_eq!(are_typed, [true, false, true, true, false]);
}
