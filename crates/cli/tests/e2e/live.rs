//! From `setup` to a skill in the next request, with nothing typed in between.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use serde_json::{Value, json};
use wellworn_core::evidence::StartedBy;
use wellworn_hosts::{Depth, Listing};
use wellworn_testkit::{Answer, Home, Model, ModelRequest};

use crate::hosts::{HOSTS, ask, machine};
use crate::{SKILL, model, work_that_fails_and_is_fixed};

const SETTINGS: [&str; 6] = [
    ".copilot/mcp-config.json",
    ".claude/settings.json",
    ".codex/config.toml",
    ".gemini/settings.json",
    ".config/opencode/opencode.json",
    ".pi/agent/settings.json",
];
const DESCRIPTION: &str = "Schema generation: use before running the tests.";

#[track_caller]
pub fn set_up(home: &Home) {
    let ran = home.run(&["setup", "--yes"]);
    assert_eq!((ran.code, &*ran.err), (Some(0), ""));
}

/// Only watches: the worker has to outlive the host by itself.
#[track_caller]
pub fn wait_until_learned(home: &Home, host: &str) {
    let is_learned = (0..600).any(|_| {
        std::thread::sleep(Duration::from_millis(200));
        let status = home.json(&["status"]);
        assert_eq!(status["failures"], 0, "{host}: {}", home.ok(&["log"]));
        status["saved"] == 1
    });
    assert!(is_learned, "{host}: {}{}{}", home.ok(&["status"]), home.ok(&["log"]), home.run(&["doctor"]).out);
}

/// All that the model is sent for a prompt.
fn sent(model: &Model, home: &Home, host: &str, folder: &str, prompt: &str) -> String {
    let before = model.requests().len();
    ask(home, host, folder, prompt);
    let requests = model.requests().split_off(before);
    requests.into_iter().filter(|request| !request.is_review()).map(|request| request.text).collect()
}

fn learns_and_leaves_no_trace(host: &str) {
    let model = model();
    let home = machine(&model, &[host]);
    let settings = || SETTINGS.map(|file| home.read(&format!("home/{file}")));
    let before = settings();
    set_up(&home);
    work_that_fails_and_is_fixed(&home, host);
    wait_until_learned(&home, host);
    let next = sent(&model, &home, host, "shop", "Hello.");
    assert!(next.contains(DESCRIPTION) && !next.contains("sh gen.sh"), "{host} did not list it");
    assert!(!sent(&model, &home, host, "blog", "Update the schema.").contains(SKILL), "{host} leaked it");
    assert!(home.ok(&["doctor"]).contains("set up and trusted; last event"));
    home.ok(&["worker"]);
    assert_eq!(model.requests().iter().filter(|request| request.is_review()).count(), 1);

    home.ok(&["setup", "--remove", "--yes"]);
    // Codex notes in this file which folders it has trusted.
    let without_trust = |texts: [String; 6]| {
        texts.map(|text| text.split("\n[projects.").next().unwrap().trim_end().to_owned())
    };
    assert_eq!(without_trust(settings()), without_trust(before));
    assert!(!sent(&model, &home, host, "shop", "Update the schema.").contains(SKILL));
}

/// Triggers, forcing by name, the load tool with no permission prompt, and recall on failure.
fn delivers(host: &str) {
    let step = AtomicUsize::new(0);
    let tool = match host {
        "pi" => "load_skill",
        "opencode" => "wellworn_load_skill",
        "copilot-cli" => "wellworn-load_skill",
        "gemini-cli" => "mcp_wellworn_load_skill",
        _ => "mcp__wellworn__load_skill",
    };
    let model = Model::start(move |request| {
        match if request.text.contains("Go ahead.") {
            step.fetch_add(1, Ordering::SeqCst)
        } else {
            usize::MAX
        } {
            0 => Answer::Call(tool.into(), json!({"name": "plain"})),
            1 => Answer::Run("sh test.sh".into()),
            2 => Answer::Run("wellworn delete plain --yes".into()),
            _ => Answer::Say("Done.".into()),
        }
    });
    let home = machine(&model, &[host]);
    std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_wellworn"), home.path("bin/wellworn")).unwrap();
    let error = "error: the schema is not installed";
    home.write("shop/test.sh", format!("echo '{error}'; exit 2\n"));
    for day in 1..=2 {
        let session = wellworn_testkit::Transcript::new(day, "/srv/shop")
            .prompt("Test.")
            .fail("sh test.sh", error)
            .ok("npm run codegen")
            .ok("sh test.sh")
            .answer("Done.");
        home.write(&format!("history/{day}.jsonl"), session.pi());
    }
    home.ok(&["learn", "../history", "--project", ".", "--reviewer", "none"]);
    home.ok(&["approve-all"]);
    for (name, header) in
        [("plain", ""), ("triggered", "triggers: [zebra]\n"), ("by-hand", "disable-model-invocation: true\n")]
    {
        home.ok(&[
            "new",
            name,
            "--file",
            &home.write(
                "input.md",
                format!("---\nname: {name}\ndescription: About {name}.\n{header}---\nBody of {name}.\n"),
            ),
        ]);
    }
    set_up(&home);
    home.ok(&["config", "set", "learning", "false"]);
    let text = sent(&model, &home, host, "shop", "A zebra. Go ahead.");
    assert!(text.contains("Body of triggered.") && !text.contains("by-hand"), "{host}: triggers");
    assert!(text.contains("Body of plain."), "{host} could not load a skill");
    assert!(text.contains("Done when"), "{host} was not offered the fix");
    // With `--yolo` the user has told Gemini CLI never to ask.
    assert!(
        host == "gemini-cli" || home.names(&["list"]).contains(&"plain".to_owned()),
        "{host} let the agent delete a skill"
    );
    let forced =
        sent(&model, &home, host, "shop", if host == "pi" { "/skill:by-hand now" } else { "$by-hand now" });
    assert_eq!(forced.matches("Body of by-hand.").count(), 1, "{host}: forcing");
    home.ok(&["worker"]);
    assert_eq!(
        [1, 1],
        ["by-hand", "triggered"]
            .map(|name| home.json(&["stats", name])["skills"][0]["uses"].as_u64().unwrap()),
        "{host}: uses"
    );
}

fn replays(host: &str) {
    let model = model();
    let home = machine(&model, &[host]);
    set_up(&home);
    home.ok(&["config", "set", "review_mode", "replay"]);
    work_that_fails_and_is_fixed(&home, host);
    wait_until_learned(&home, host);
    let (reviews, conversation): (Vec<ModelRequest>, Vec<ModelRequest>) =
        model.requests().into_iter().partition(ModelRequest::is_review);
    let [last, replay] =
        [conversation.last().unwrap(), &reviews[0]].map(|request| without_cache_marks(&request.body));
    ["model", "system", "tools"].iter().for_each(|key| assert_eq!(last[key], replay[key], "{host}: {key}"));
    let [before, after] = [&last, &replay].map(|body| body["messages"].as_array().unwrap());
    assert_eq!(before[..], after[..before.len()], "{host}");
    assert!(
        reviews.len() == 1 && after[before.len()].to_string().contains("All done."),
        "{host} left out the final answer"
    );
}

fn without_cache_marks(value: &Value) -> Value {
    match value {
        Value::Object(fields) => fields
            .iter()
            .filter(|(key, _)| *key != "cache_control")
            .map(|(key, value)| (key.clone(), without_cache_marks(value)))
            .collect(),
        // A text becomes a block in order to carry the mark.
        Value::Array(items) if items.len() == 1 && items[0]["type"] == "text" => items[0]["text"].clone(),
        Value::Array(items) => items.iter().map(without_cache_marks).collect(),
        other => other.clone(),
    }
}

in_hosts!(learns_and_leaves_no_trace: pi claude_code codex opencode gemini_cli copilot_cli);
in_hosts!(delivers: pi claude_code codex opencode gemini_cli copilot_cli);
in_hosts!(replays: pi claude_code);

#[test]
fn what_one_host_learns_the_others_recall() {
    let model = model();
    let home = machine(&model, &HOSTS);
    set_up(&home);
    work_that_fails_and_is_fixed(&home, HOSTS[0]);
    wait_until_learned(&home, HOSTS[0]);
    HOSTS[1..].iter().for_each(|host| {
        assert!(sent(&model, &home, host, "shop", "Update the schema.").contains("sh gen.sh"), "{host}")
    });
}

fn a_headless_run_is_a_scripts(host: &str) {
    let model = Model::start(|_| Answer::Say("Done.".into()));
    let home = machine(&model, &[host]);
    set_up(&home);
    ask(&home, host, "shop", "Check the build.");
    let path = home.json(&["sessions", "--all"])[0]["path"].as_str().unwrap().to_owned();
    let transcripts = Listing::of_paths(&[path.into()]).unwrap().transcripts;
    assert_eq!(transcripts[0].read(Depth::Actions, &[]).unwrap().session.started_by, StartedBy::Script);
}

in_hosts!(a_headless_run_is_a_scripts: pi copilot_cli);
