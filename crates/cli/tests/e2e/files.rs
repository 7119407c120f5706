//! A skill that is for some kind of file, in each host.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use serde_json::json;
use wellworn_testkit::{Answer, Model, ModelRequest};

use crate::hosts::{ask, machine};
use crate::live::set_up;
use crate::moment::has_tools;

const PROMPT: &str = "Go ahead.";
const FOR_TESTS: &str = "Put the cases in a table.";
const FOR_SNAPSHOTS: &str = "Keep snapshots short.";

fn read(host: &str, path: &str) -> Answer {
    let (tool, arguments) = match host {
        // It has no tool for reading.
        "codex" => return Answer::Run(format!("sed -n 1,80p {path}")),
        "pi" => ("read", json!({"path": path})),
        "opencode" => ("read", json!({"filePath": path})),
        "gemini-cli" => ("read_file", json!({"file_path": path})),
        "copilot-cli" => ("view", json!({"path": path})),
        _ => ("Read", json!({"file_path": path})),
    };
    Answer::Call(tool.into(), arguments)
}

fn write(host: &str, path: &str) -> Answer {
    let (tool, arguments) = match host {
        "codex" => {
            let patch = format!("*** Begin Patch\n*** Add File: {path}\n+total\n*** End Patch");
            ("apply_patch", json!(patch))
        }
        "pi" => ("write", json!({"path": path, "content": "total\n"})),
        "opencode" => ("write", json!({"filePath": path, "content": "total\n"})),
        "gemini-cli" => ("write_file", json!({"file_path": path, "content": "total\n"})),
        "copilot-cli" => ("create", json!({"path": path, "file_text": "total\n"})),
        _ => ("Write", json!({"file_path": path, "content": "total\n"})),
    };
    Answer::Call(tool.into(), arguments)
}

fn is_of_the_turn(request: &ModelRequest) -> bool {
    has_tools(request) && request.text.contains(PROMPT)
}

fn comes_with_its_file(host: &str) {
    // The calls name files in the home, which can be made only once the model has an address.
    let calls = Arc::new(OnceLock::<Vec<Answer>>::new());
    let step = AtomicUsize::new(0);
    let script = calls.clone();
    let model = Model::start(move |request| {
        if !is_of_the_turn(request) {
            return Answer::Say("Hi.".into());
        }
        let next = script.wait().get(step.fetch_add(1, Ordering::SeqCst));
        next.cloned().unwrap_or(Answer::Say("Done.".into()))
    });
    let home = machine(&model, &[host]);
    home.write("home/.claude/settings.json", json!({"permissions": {"allow": ["Write"]}}).to_string());
    for (name, files, body) in [("tables", "tests", FOR_TESTS), ("brevity", "*.snap", FOR_SNAPSHOTS)] {
        let text =
            format!("---\nname: {name}\ndescription: A rule.\nbefore: working on {files}\n---\n{body}\n");
        home.ok(&["new", name, "--file", &home.write("input.md", text)]);
    }
    set_up(&home);
    home.ok(&["config", "set", "learning", "false"]);
    let script = vec![
        read(host, &home.write("shop/cart.go", "package cart\n")),
        read(host, &home.write("shop/cart_test.go", "package cart\n")),
        write(host, &home.arg("shop/cart.snap")),
        read(host, &home.write("shop/total_test.go", "package cart\n")),
    ];
    calls.set(script).unwrap();
    ask(&home, host, "shop", PROMPT);

    // How often the model has each body in sight: at first, and then after each call.
    let mut in_sight = Vec::new();
    for request in model.requests().into_iter().filter(is_of_the_turn) {
        in_sight.push([FOR_TESTS, FOR_SNAPSHOTS].map(|body| request.text.matches(body).count()));
    }
    assert_eq!(home.read("shop/cart.snap"), "total\n", "{host}");
    assert_eq!(in_sight, [[0, 0], [0, 0], [1, 0], [1, 1], [1, 1]], "{host}");
}

in_hosts!(comes_with_its_file: pi claude_code codex opencode gemini_cli copilot_cli);
