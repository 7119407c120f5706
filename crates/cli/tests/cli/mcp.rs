use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::{Value, json};
use wellworn_testkit::Home;

use crate::{home, hooks};

/// Calls a tool. With an `answer`, the client can ask its user, who gives that one.
fn call(home: &Home, tool: &str, arguments: Value, answer: Option<Value>) -> (bool, String) {
    let mut server = home.command(&["mcp"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut input = server.stdin.take().unwrap();
    let output = BufReader::new(server.stdout.take().unwrap());
    let capabilities = if answer.is_some() { json!({"elicitation": {}}) } else { json!({}) };
    let start =
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"capabilities": capabilities}});
    writeln!(input, "{start}\nnot json\n{}", json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {"name": tool, "arguments": arguments}})).unwrap();
    let mut messages = output.lines().map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    let last = messages.find(|message| {
        if message["method"] == "elicitation/create" {
            assert!(message["params"]["message"].as_str().unwrap().contains("---\nname: "));
            writeln!(input, "{}", json!({"jsonrpc": "2.0", "id": message["id"], "result": answer})).unwrap();
        }
        message["id"] == 2
    });
    drop(input);
    assert!(server.wait().unwrap().success());
    let result = last.unwrap()["result"].take();
    (result["isError"] == false, result["content"][0]["text"].as_str().unwrap().to_owned())
}

fn offer(name: &str, body: &str) -> Value {
    json!({"name": name, "description": format!("Use when asked for {name}."), "body": body})
}

#[test]
fn an_agent_finds_and_loads_skills_but_is_not_shown_manual_ones() {
    let home = home();
    hooks::add(&home, "rotate-keys", "", "Turn them.");
    hooks::add(&home, "rotate-logs", "disable-model-invocation: true", "By hand.");
    for (tool, arguments) in [("search_skills", json!({"query": "rotate"})), ("list_skills", json!({}))] {
        let (_, text) = call(&home, tool, arguments, None);
        assert!(text.contains("rotate-keys") && !text.contains("rotate-logs"), "{text}");
    }
    assert!(call(&home, "load_skill", json!({"name": "rotate-keys"}), None).1.contains("Turn them."));
    assert!(call(&home, "report_outcome", json!({"name": "rotate-keys", "succeeded": false}), None).0);
    assert_eq!(home.json(&["stats", "rotate-keys"])["skills"][0]["trend"], json!([false]));
    assert!(
        !call(&home, "load_skill", json!({"name": "../wellworn.db"}), None).0
            && !call(&home, "load_skill", json!({}), None).0
    );
}

#[test]
fn only_the_users_own_choice_approves_a_proposal() {
    let home = home();
    let (_, card) = call(&home, "propose_skill", offer("seed", "Run `make seed`."), None);
    assert!(card.contains("Run `make seed`.") && card.contains("`wellworn approve seed`"), "{card}");
    call(
        &home,
        "propose_skill",
        offer("lint", "Check with `ruff check`."),
        Some(json!({"action": "accept", "content": {}})),
    );
    let approve = || Some(json!({"action": "accept", "content": {"decision": "Approve"}}));
    assert!(
        call(&home, "propose_skill", offer("docs", "Build by `mkdocs build`."), approve())
            .1
            .contains("approved")
    );
    call(&home, "propose_skill", json!({"name": "docs", "archive": true}), None);
    let mut waiting = home.names(&["pending"]);
    waiting.sort();
    assert_eq!(
        (waiting, crate::field(&home, "docs", "state")),
        (["docs", "lint", "seed"].map(String::from).to_vec(), "active".into())
    );
    hooks::add(&home, "mine", "", "Mine.");
    assert!(!call(&home, "propose_skill", offer("mine", "Theirs."), approve()).0);
    let token = format!("ghp_{}", "aB3dE5gH7jK9mN1pQ2sT4vW6yZ8cF0hL1nR3");
    assert!(!call(&home, "propose_skill", offer("leak", &format!("Log in with {token}.")), approve()).0);
}

/// Has an agent propose `seed` through a client of this name that has forms. Once a dialog is open, the client
/// sends `meanwhile` and a ping, and approves only after the ping's answer. Returns all that the server sent.
fn approve_late(home: &Home, client: &str, meanwhile: Value) -> Vec<Value> {
    let mut server = home.command(&["mcp"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut input = server.stdin.take().unwrap();
    let start = json!({"capabilities": {"elicitation": {}}, "clientInfo": {"name": client}});
    let call = json!({"name": "propose_skill", "arguments": offer("seed", "Run `make seed`.")});
    for message in [
        json!({"id": 1, "method": "initialize", "params": start}),
        json!({"id": 2, "method": "tools/call", "params": call}),
        meanwhile,
        json!({"id": 3, "method": "ping"}),
    ] {
        writeln!(input, "{message}").unwrap();
    }
    let lines = BufReader::new(server.stdout.take().unwrap()).lines();
    let mut messages = lines.map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    let mut sent: Vec<Value> = messages.by_ref().take_while(|message| message["id"] != 3).collect();
    if let Some(dialog) = sent.iter().find(|message| message["method"] == "elicitation/create") {
        let approval = json!({"action": "accept", "content": {"decision": "Approve"}});
        writeln!(input, "{}", json!({"id": dialog["id"], "result": approval})).unwrap();
    }
    drop(input);
    sent.extend(messages);
    assert!(server.wait().unwrap().success());
    sent
}

#[test]
fn an_open_dialog_holds_up_no_ping_and_no_cancellation_loses_its_answer() {
    for (cancelled, is_call_answered) in [(99, true), (2, false)] {
        let home = home();
        let cancel = json!({"method": "notifications/cancelled", "params": {"requestId": cancelled}});
        let sent = approve_late(&home, "editor", cancel);
        assert_eq!(sent.iter().any(|message| message["id"] == 2), is_call_answered);
        assert_eq!(crate::field(&home, "seed", "state"), "active");
    }
}

#[test]
fn a_client_that_would_hide_the_steps_is_not_asked() {
    let home = home();
    approve_late(&home, "claude-code", json!({"method": "notifications/initialized"}));
    assert_eq!(home.names(&["pending"]), ["seed"]);
}
