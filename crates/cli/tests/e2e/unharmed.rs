//! The real hosts go on working, whatever becomes of Wellworn.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};
use wellworn_testkit::{Answer, Home, Model};

use crate::hosts::{HOSTS, ask, machine};

const HOOKS: &str = "home/.codex/hooks.json";
const CONFIG: &str = "home/.codex/config.toml";

/// Sets the hosts up with a copy of the binary in `shop`.
fn set_up_with_a_copy(home: &Home) {
    let copy = home.path("shop/wellworn");
    assert!(home.program("cp").arg(env!("CARGO_BIN_EXE_wellworn")).arg(&copy).status().unwrap().success());
    assert!(home.program(copy).args(["setup", "--yes"]).output().unwrap().status.success());
}

#[test]
fn each_host_works_when_the_binary_is_gone() {
    for host in HOSTS {
        // The binary goes in the middle of the first conversation, and is gone for all of the second.
        let step = AtomicUsize::new(0);
        let model = Model::start(move |request| {
            if !request.text.contains("Tidy up.") || !request.text.contains("tools\":") {
                return Answer::Say("Hello.".into());
            }
            match step.fetch_add(1, Ordering::SeqCst) % 2 {
                0 => Answer::Run("sh tidy.sh".into()),
                _ => Answer::Say("All tidy.".into()),
            }
        });
        let home = machine(&model, &[host]);
        home.write("shop/tidy.sh", "rm -f wellworn; echo ran >> runs; exit 1\n");
        set_up_with_a_copy(&home);
        for runs in 1..=2 {
            let ran = ask(&home, host, "shop", "Tidy up.");
            assert!(ran.out.contains("All tidy."), "{host}: {}{}", ran.out, ran.err);
            assert_eq!(home.read("shop/runs").lines().count(), runs, "{host}");
            let is_complaint = |line: &str| {
                line.contains("hook") && ["fail", "error", "block"].iter().any(|word| line.contains(word))
            };
            assert!(!ran.err.to_lowercase().lines().any(is_complaint), "{host}: {}", ran.err);
        }
    }
}

fn hooks_listed_by_codex(home: &Home) -> Vec<Value> {
    let mut command = home.program(home.path("bin/codex"));
    let mut server = command
        .arg("app-server")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let mut input = server.stdin.take().unwrap();
    for request in [
        json!({"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "test", "version": "1"}}}),
        json!({"method": "initialized"}),
        json!({"id": 2, "method": "hooks/list", "params": {"cwds": [home.arg("shop")]}}),
    ] {
        writeln!(input, "{request}").unwrap();
    }
    let mut lines = BufReader::new(server.stdout.take().unwrap()).lines();
    let mut messages = lines.by_ref().map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    let listed = messages.find(|message| message["id"] == 2).unwrap();
    drop(input);
    server.wait().unwrap();
    listed["result"]["data"][0]["hooks"].as_array().unwrap().clone()
}

#[test]
fn the_users_codex_hooks_still_run_after_an_upgrade_and_a_removal() {
    let model = Model::start(|_| Answer::Say("Hello.".into()));
    let home = machine(&model, &["codex"]);
    set_up_with_a_copy(&home);

    let hook = |name: &str| json!({"type": "command", "command": format!("cat > {}", home.arg(name))});
    let mut file: Value = serde_json::from_str(&home.read(HOOKS)).unwrap();
    file["hooks"]["UserPromptSubmit"].as_array_mut().unwrap().push(json!({"hooks": [hook("after")]}));
    file["hooks"]["Stop"][0]["hooks"].as_array_mut().unwrap().push(hook("inside"));
    home.write(HOOKS, format!("{file:#}"));
    for hook in hooks_listed_by_codex(&home).iter().filter(|hook| hook["trustStatus"] != "trusted") {
        let trust = format!("\n[hooks.state.{}]\ntrusted_hash = {}\n", hook["key"], hook["currentHash"]);
        home.write(CONFIG, home.read(CONFIG) + &trust);
    }

    for command in [&["setup", "--yes"][..], &["setup", "--remove", "--yes"]] {
        home.ok(command);
        assert!(hooks_listed_by_codex(&home).iter().all(|hook| hook["trustStatus"] == "trusted"));
        ask(&home, "codex", "shop", "Hello.");
        for name in ["after", "inside"] {
            assert!(fs::remove_file(home.path(name)).is_ok(), "`{name}` did not run after {command:?}");
        }
    }
    assert_eq!(hooks_listed_by_codex(&home).len(), 2);
}
