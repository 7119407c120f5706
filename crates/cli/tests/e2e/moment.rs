//! Holding a command, and what a subagent is sent, in each host that allows them.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use serde_json::json;
use wellworn_core::evidence::Action;
use wellworn_hosts::{Depth, Listing};
use wellworn_testkit::{Answer, Home, Model, ModelRequest};

use crate::hosts::{ask, machine};
use crate::live::set_up;

const PROMPT: &str = "Go ahead.";
const SUBTASK: &str = "Count the zebras.";
const HELD_BODY: &str = "Wrap it with `ribbon 2>&1` first.";

fn machine_with_skills(model: &Model, host: &str) -> Home {
    let home = machine(model, &[host]);
    home.write("shop/ship.sh", "echo once >> shipped; echo parcel-sent\n");
    for (name, field, body) in [
        ("wrapping", "before: sh ship.sh", HELD_BODY),
        ("striped", "triggers: [zebra]", "Stripes count double."),
        ("manners", "always_on: true", "Mind the gap."),
    ] {
        let text = format!("---\nname: {name}\ndescription: All about {name}.\n{field}\n---\n{body}\n");
        home.ok(&["new", name, "--file", &home.write("input.md", text)]);
    }
    set_up(&home);
    home.ok(&["config", "set", "learning", "false"]);
    home
}

/// The request as the model reads it, whatever its JSON escaped.
fn text_of(request: &ModelRequest) -> String {
    request.body.to_string()
}

pub fn has_tools(request: &ModelRequest) -> bool {
    request.text.contains(r#""tools":"#) || request.text.contains("additional_tools")
}

/// Runs the script until it has seen its output.
fn ship(request: &ModelRequest) -> Answer {
    if request.text.contains("parcel-sent") {
        Answer::Say("Shipped.".into())
    } else {
        Answer::Run("sh ship.sh".into())
    }
}

#[track_caller]
fn assert_held_once(host: &str, home: &Home, requests: &[ModelRequest]) {
    assert_eq!(home.read("shop/shipped"), "once\n", "{host}");
    let told = requests.iter().map(text_of).find(|text| text.contains("[wellworn hold]"));
    let told = told.unwrap_or_else(|| panic!("{host} did not hold the call"));
    assert!(told.contains(HELD_BODY) && !told.contains("parcel-sent"), "{host} did not give the skill first");
}

fn holds(host: &str) {
    let model = Model::start(|request| {
        if has_tools(request) && request.text.contains(PROMPT) {
            ship(request)
        } else {
            Answer::Say("Hi.".into())
        }
    });
    let home = machine_with_skills(&model, host);
    ask(&home, host, "shop", PROMPT);
    assert_held_once(host, &home, &model.requests());
    // The worker may be moving the line from the spool into the log just now.
    let is_logged = (0..50).any(|_| {
        std::thread::sleep(std::time::Duration::from_millis(100));
        home.ok(&["log"]).contains("held wrapping")
    });
    assert!(is_logged, "{host}");

    // The call that we held is no evidence: only the one that ran is a command.
    let path = home.json(&["sessions", "--all"])[0]["path"].as_str().unwrap().to_owned();
    let transcripts = Listing::of_paths(&[path.into()]).unwrap().transcripts;
    let session = transcripts[0].read(Depth::Actions, &[]).unwrap().session;
    let commands: Vec<_> = session.calls().filter(|call| matches!(call.action, Action::Shell(_))).collect();
    assert_eq!(commands.len(), 1, "{host}: {commands:?}");
    assert!(session.calls().all(|call| call.report.errors().is_empty()), "{host}");
}

fn launch(host: &str) -> Answer {
    let (tool, arguments) = match host {
        "codex" => (
            "collaboration.spawn_agent",
            json!({"task_name": "count", "message": SUBTASK, "fork_turns": "none"}),
        ),
        "gemini-cli" => ("invoke_agent", json!({"agent_name": "generalist", "prompt": SUBTASK})),
        "copilot-cli" => (
            "task",
            json!({"name": "count", "description": "Count", "prompt": SUBTASK, "agent_type": "general-purpose", "mode": "sync"}),
        ),
        "opencode" => {
            ("task", json!({"description": "Count", "prompt": SUBTASK, "subagent_type": "general"}))
        }
        _ => {
            ("Agent", json!({"description": "Count", "prompt": SUBTASK, "subagent_type": "general-purpose"}))
        }
    };
    Answer::Call(tool.into(), arguments)
}

fn is_subagents(request: &ModelRequest) -> bool {
    has_tools(request) && request.text.contains(SUBTASK) && !request.text.contains(PROMPT)
}

fn reaches_subagents(host: &str) {
    let parent_step = AtomicUsize::new(0);
    let own_host = host.to_owned();
    let model = Model::start(move |request| {
        if is_subagents(request) {
            return match ship(request) {
                Answer::Say(_) if own_host == "gemini-cli" => {
                    Answer::Call("complete_task".into(), json!({"result": {"response": "Shipped."}}))
                }
                answer => answer,
            };
        }
        if !has_tools(request) || !request.text.contains(PROMPT) {
            return Answer::Say("Hi.".into());
        }
        match parent_step.fetch_add(1, Ordering::SeqCst) {
            0 => launch(&own_host),
            1 if own_host == "codex" => Answer::Call("collaboration.wait_agent".into(), json!({})),
            _ => Answer::After(Duration::from_millis(200), Box::new(Answer::Say("Done.".into()))),
        }
    });
    let home = machine_with_skills(&model, host);
    ask(&home, host, "shop", PROMPT);
    let requests: Vec<ModelRequest> = model.requests().into_iter().filter(is_subagents).collect();
    let first = text_of(requests.first().unwrap_or_else(|| panic!("{host} started no subagent")));
    for expected in ["Stripes count double.", "Mind the gap.", "All about wrapping."] {
        assert_eq!(first.matches(expected).count(), 1, "{host}: {expected}");
    }
    assert_held_once(host, &home, &requests);
}

in_hosts!(holds: pi claude_code codex opencode gemini_cli copilot_cli);
in_hosts!(reaches_subagents: claude_code codex opencode gemini_cli copilot_cli);
