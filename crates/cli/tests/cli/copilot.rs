//! Copilot CLI where the real one cannot be run, which is under a GitHub login, and VS Code.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};
use wellworn_testkit::Home;

use crate::hooks::add;
use crate::{home, lesson};

const STATE: &str = "home/.copilot/config.json";

/// With a stand-in for `copilot`, which notes each review and the provider that it was given.
fn logged_in() -> Home {
    let mut home = home();
    home.set("COPILOT_CLI", "1");
    home.repository("shop");
    let answer = json!({"type": "assistant.message", "data": {"content": r#"{"changes": []}"#}});
    let script = format!(
        "#!/bin/sh\n[ \"$1\" = --version ] && exit\necho \"review$COPILOT_PROVIDER_BASE_URL\" >> {}\ncat <<'END'\n{answer}\nEND\n",
        home.arg("reviews")
    );
    std::fs::set_permissions(home.write("bin/copilot", script), PermissionsExt::from_mode(0o755)).unwrap();
    home.write("reviews", "");
    log_in(&home, "ana");
    home.ok(&["setup", "--yes", "copilot-cli"]);
    home
}

fn log_in(home: &Home, user: &str) {
    let state = json!({"lastLoggedInUser": {"host": "https://github.com", "login": user}});
    home.write(STATE, format!("// It is managed automatically.\n{state}"));
}

#[track_caller]
fn send(home: &Home, hook_of: &str, event: &str, mut payload: Value) -> Vec<Value> {
    payload["hook_event_name"] = json!(event);
    payload["timestamp"] = json!("2026-01-01T10:00:00Z");
    payload["cwd"] = json!(home.arg("shop"));
    let ran = home.run_with_input(&["hook", hook_of], payload.to_string());
    assert_eq!((ran.code, &*ran.err), (Some(0), ""));
    ran.out.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Holds a conversation whose route the hook records. `rewrite` changes its transcript.
fn converse(home: &Home, rewrite: impl Fn(String) -> String) {
    let session = lesson(1, &home.arg("shop")).starting_at(home.now());
    home.write(
        &format!("home/.copilot/session-state/{}/events.jsonl", session.id()),
        rewrite(session.copilot_cli()),
    );
    send(home, "copilot-cli", "UserPromptSubmit", json!({"session_id": session.id(), "prompt": "Go."}));
}

/// Where a typed review went, with these variables in the shell.
fn reviews(home: &Home, variables: &[(&str, &str)]) -> String {
    home.command(&["review"]).envs(variables.iter().copied()).output().unwrap();
    home.read("reviews")
}

#[test]
fn a_conversation_with_github_is_reviewed_there_only_if_the_user_says_so() {
    // A token that hooks never see may have held it, under another account than the stored login.
    let home = logged_in();
    converse(&home, |text| text);
    assert_eq!(reviews(&home, &[]), "");
    assert_eq!(reviews(&home, &[("GITHUB_TOKEN", "another")]), "");
    home.ok(&["config", "set", "reviewer", "copilot-cli"]);
    assert_eq!(reviews(&home, &[]), "review\n");
}

#[test]
fn a_conversation_whose_provider_is_not_known_to_be_github_does_not_go_there() {
    for replacement in [r#""isByok":true"#, r#""isUnknown":true"#] {
        let home = logged_in();
        converse(&home, |text| text.replace(r#""isByok":false"#, replacement));
        assert_eq!(reviews(&home, &[]), "", "{replacement}");
    }
}

#[test]
fn an_old_transcript_is_found_by_the_file_beside_it_and_copies_of_files_are_not_read() {
    let home = logged_in();
    let old = lesson(1, "").copilot_cli().replace(r#""cwd":"""#, "");
    home.write("home/.copilot/session-state/one/events.jsonl", &old);
    home.write(
        "home/.copilot/session-state/one/workspace.yaml",
        format!("id: one\ncwd: {}\n", home.arg("shop")),
    );
    home.write("home/.copilot/session-state/one/files/copy.jsonl", &old);
    home.write("home/.copilot/session-state/flat.jsonl", &old);
    assert_eq!(home.json(&["sessions"]).as_array().unwrap().len(), 1);
    assert_eq!(home.json(&["sessions", "--all"]).as_array().unwrap().len(), 2);
}

/// A session as the first versions stored it, in which `npm test` fails until it gets a time zone.
fn oldest_session(day: usize) -> Value {
    let bash = |command: &str, log: &str| {
        let arguments = json!({"command": command, "sessionId": "main"});
        json!({"type": "tool_call_completed", "name": "bash", "arguments": arguments, "result": {"type": "success", "log": log}})
    };
    let mut timeline = [
        json!({"type": "info", "text": "Logged in"}),
        json!({"type": "user", "text": "Test the cart."}),
        bash("npm test", "RangeError: Invalid time zone specified\n<exited with exit code 1>"),
        json!({"type": "tool_call_completed", "name": "bash", "arguments": {"command": "rm -r dist"}, "result": {"type": "rejected"}}),
        bash("TZ=UTC npm test", ""),
        json!({"type": "tool_call_completed", "name": "read_bash", "arguments": {"sessionId": "main"},
               "result": {"type": "success", "log": "4 passed\n<command with id: main exited with exit code 0>"}}),
        json!({"type": "copilot", "text": "It passes."}),
    ];
    for (index, entry) in timeline.iter_mut().enumerate() {
        entry["id"] = json!(format!("{day}-{index}"));
        entry["callId"] = json!(format!("call-{day}-{index}"));
        entry["timestamp"] = json!(format!("2026-01-0{day}T10:00:0{index}.000Z"));
    }
    json!({"sessionId": format!("day-{day}"), "startTime": timeline[0]["timestamp"], "chatMessages": [], "timeline": timeline})
}

#[test]
fn the_oldest_transcripts_name_no_project_and_are_learned_from_when_the_user_names_them() {
    let home = home();
    let folder = "home/.copilot/history-session-state";
    home.write(&format!("{folder}/session_1.json"), format!("{:#}", oldest_session(1)));
    home.write(&format!("{folder}/session_2.json"), format!("{:#}", oldest_session(2)));
    home.write(&format!("{folder}/session_3.json"), oldest_session(3).to_string());

    let sessions = home.json(&["sessions", &home.arg(folder)]);
    assert_eq!(sessions.as_array().unwrap().len(), 3);
    for session in sessions.as_array().unwrap() {
        assert_eq!(session["host"], "copilot-cli");
        assert_eq!((&session["tool_calls"], &session["failed_tool_calls"]), (&json!(4), &json!(2)));
    }
    let learned = home.ok(&["learn", &home.arg(folder), "--reviewer", "none"]);
    assert!(learned.contains("TZ=UTC npm test"), "{learned}");
}

#[test]
fn whoever_runs_a_hook_is_answered_once_and_in_their_own_form() {
    let mut home = home();
    home.set("COPILOT_CLI", "1");
    home.ok(&["setup", "--yes", "claude-code"]);
    add(&home, "striped", "triggers: [zebra]", "Stripes count double.");
    let vs_code = json!("/storage/GitHub.copilot-chat/transcripts/one.jsonl");
    let prompt = |hook_of: &str, session: &str, transcript: &Value| {
        let fields = json!({"session_id": session, "prompt": "A zebra.", "transcript_path": transcript});
        send(&home, hook_of, "UserPromptSubmit", fields)
    };
    let is_nested =
        |lines: Vec<Value>| lines.len() == 1 && lines[0]["hookSpecificOutput"].to_string().contains("double");
    let is_flat = |lines: Vec<Value>| {
        lines[0]["type"] == "progress" && lines[1]["additionalContext"].as_str().unwrap().contains("double")
    };

    assert!(is_nested(prompt("claude-code", "a", &vs_code)));
    assert!(is_flat(prompt("claude-code", "b", &Value::Null)));
    assert!(!home.path("data/spool/heard").exists());

    home.ok(&["setup", "--yes", "copilot-cli"]);
    assert!(
        prompt("claude-code", "c", &vs_code).is_empty()
            && prompt("claude-code", "d", &Value::Null).is_empty()
    );
    assert!(is_nested(prompt("copilot-cli", "c", &vs_code)));
    assert!(is_flat(prompt("copilot-cli", "d", &Value::Null)));
    // Claude Code itself, started from Copilot CLI's shell.
    assert!(is_nested(prompt("claude-code", "e", &json!("/home/ana/.claude/projects/-shop/e.jsonl"))));
}

#[test]
fn vs_code_is_held_but_runs_no_command_of_the_users_and_wakes_no_worker() {
    let home = home();
    home.ok(&["setup", "--yes", "copilot-cli"]);
    add(&home, "wrapping", "before: sh ship.sh", "Wrap it first.");
    let call =
        json!({"session_id": "a", "tool_name": "run_in_terminal", "tool_input": {"command": "sh ship.sh"}});
    assert_eq!(
        send(&home, "copilot-cli", "PreToolUse", call)[0]["hookSpecificOutput"]["permissionDecision"],
        "deny"
    );
    send(
        &home,
        "copilot-cli",
        "UserPromptSubmit",
        json!({"session_id": "a", "prompt": "$wellworn delete wrapping"}),
    );
    assert!(home.names(&["list"]).contains(&"wrapping".to_owned()));
    send(&home, "copilot-cli", "Stop", json!({"session_id": "a"}));
    assert!(!home.path("data/spool/routes").exists() && !home.path("data/spool/heard").exists());
}

#[test]
fn a_subagents_prompt_is_not_the_users() {
    let home = logged_in();
    add(&home, "wrapping", "", "Wrap it first.");
    let fields = json!({"session_id": "sub", "agent_id": "sub", "parent_agent_id": "a", "prompt": "$wellworn delete wrapping"});
    assert!(send(&home, "copilot-cli", "UserPromptSubmit", fields).is_empty());
    assert!(home.names(&["list"]).contains(&"wrapping".to_owned()));
}
