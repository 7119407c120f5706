//! The worker, and when it may not review.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;
use wellworn_testkit::{Home, Transcript};

use crate::hooks::hook;
use crate::lesson;
use crate::reviewer::{add, answer, configure, create, home, prompts};

fn finish(home: &Home, session: &Transcript) {
    add(home, session);
    hook(home, "pi", "Stop", json!({"session_id": session.id()}));
    home.ok(&["worker"]);
}

fn notice(home: &Home) -> String {
    hook(home, "codex", "UserPromptSubmit", json!({"prompt": "Hello."}))["systemMessage"]
        .as_str()
        .unwrap_or_default()
        .to_owned()
}

/// Learning was switched on, and Pi and Codex connected, on day 0. It is now day 2.
fn learning() -> Home {
    let home = home();
    home.set_day(0);
    configure(&home, "learning = true");
    home.ok(&["status"]);
    for host in ["pi", "codex"] {
        hook(&home, host, "UserPromptSubmit", json!({"session_id": "first", "prompt": "Hello."}));
    }
    home.set_day(2);
    home
}

#[test]
fn the_end_of_a_run_leads_to_a_skill_that_the_user_hears_of_once() {
    let home = learning();
    answer(&home, &[create(json!({}))]);
    add(&home, &lesson(1, &home.arg("shop")));
    home.write(
        "home/.claude/projects/shop/one.jsonl",
        lesson(2, &home.arg("shop")).prompt("Unconnected.").answer("Yes.").claude_code(),
    );
    hook(&home, "pi", "Stop", json!({"session_id": "another"}));
    let heard = (0..150)
        .map(|_| (std::thread::sleep(std::time::Duration::from_millis(100)), notice(&home)).1)
        .find(|found| !found.is_empty());
    assert!(
        heard.unwrap_or_default().contains("learned generate-client"),
        "{}{}",
        home.ok(&["log"]),
        home.run(&["doctor"]).out
    );
    assert!(!prompts(&home).concat().contains("Unconnected."));
    assert_eq!((notice(&home), prompts(&home).len()), (String::new(), 1));
    assert!(
        home.ok(&["status"])
            .starts_with("1 review, 1 skill saved, 0 rejected, 0 failures, 0 timeouts; last: ")
    );
}

#[test]
fn nothing_is_kept_where_learning_is_off() {
    let stored = |home: &Home| home.sql("SELECT id FROM exchanges").len() + prompts(home).len();
    let mut run = learning();
    run.set("WELLWORN_LEARNING", "off");
    finish(&run, &lesson(1, &run.arg("shop")));
    let project = learning();
    project.ok(&["config", "set", "learning", "false", "--here"]);
    finish(&project, &lesson(1, &project.arg("shop")));
    assert_eq!((stored(&run), stored(&project)), (0, 0));
    assert!(project.sql("SELECT marker FROM transcripts WHERE evidence IS NOT NULL").is_empty());
}

#[test]
fn a_subscription_is_spared_and_repeated_skips_are_announced() {
    let home = learning();
    home.ok(&["config", "set", "reviewer", "auto"]);
    let host = home.write(
        "bin/claude",
        "#!/bin/sh\necho >> \"$HOME/asked\"; echo '{\"result\": \"{\\\"changes\\\": []}\"}'\n",
    );
    std::fs::set_permissions(host, std::fs::Permissions::from_mode(0o755)).unwrap();
    home.write("home/.claude.json", r#"{"oauthAccount": {}}"#);
    crate::routes::hold(&home, "claude-code");
    let attempt = |usage: Option<serde_json::Value>| {
        usage.map(|usage| hook(&home, "claude-code", "Usage", usage));
        home.ok(&["review", "--if-due"])
    };
    assert!(attempt(None).contains("cannot report"));
    assert!(attempt(Some(json!({}))).contains("cannot report") && notice(&home).is_empty());
    assert!(attempt(Some(json!({"weekly_percent": 90}))).contains("90% of the subscription's week"));
    assert!(notice(&home).contains("the last 3 reviews did not run") && !home.path("home/asked").exists());
    let nearly_spent = json!({"weekly_percent": 10, "five_hour_percent": 98});
    assert!(attempt(Some(nearly_spent)).contains("98% of the subscription's five-hour window"));
    assert!(attempt(Some(json!({"weekly_percent": 89}))).contains("no-change"));
}

#[test]
fn a_replay_is_handed_out_once_and_refused_where_tools_could_run() {
    let home = learning();
    assert!(home.run(&["config", "set", "review_mode", "replay"]).err.contains("nothing removed"));
    let session = lesson(1, &home.arg("shop"));
    home.write(&format!("home/.claude/projects/shop/{}.jsonl", session.id()), session.claude_code());
    let begin =
        |request: &str| home.json(&["replay", "begin", "claude-code", &session.id(), "--request", request]);
    assert!(begin(r#"{"previous_response_id": "r"}"#).to_string().contains("chained"));
    assert!(
        begin(r#"{"tools": [{"type": "web_search"}]}"#).to_string().contains("tools that the provider runs")
    );
    let other = lesson(2, &home.arg("shop"));
    home.write("home/.codex/sessions/rollout-1.jsonl", other.codex());
    hook(&home, "codex", "Stop", json!({"session_id": other.id()}));
    home.ok(&["worker"]);
    assert!(home.ok(&["log"]).contains("skipped: Codex locks an open session"));
    let ticket = begin("{}")["ticket"].take();
    let finish = || {
        home.run_with_input(
            &["replay", "finish", ticket.as_str().unwrap()],
            json!({"text": "{\"changes\": []}"}).to_string(),
        )
    };
    assert!(
        begin("{}")["ticket"].is_null() && finish().out.contains("no-change") && finish().code == Some(1)
    );
}

#[test]
fn a_removed_worktree_keeps_its_projects_switch() {
    let home = learning();
    home.repository("shop");
    home.git("shop", &["worktree", "add", "-q", "../tree"]);
    home.ok(&["config", "set", "learning", "false", "--here"]);
    finish(&home, &lesson(1, &home.arg("tree")));
    home.git("shop", &["worktree", "remove", "../tree"]);
    finish(&home, &lesson(2, &home.arg("never-seen")));
    assert_eq!((prompts(&home).len(), home.json(&["sessions"]).as_array().unwrap().len()), (0, 1));
}

#[test]
fn a_fork_of_an_excluded_conversation_leaves_its_turns_out() {
    let mut home = learning();
    let session = lesson(1, &home.arg("shop"));
    home.set("WELLWORN_LEARNING", "off");
    hook(&home, "pi", "UserPromptSubmit", json!({"session_id": session.id(), "prompt": "Hello."}));
    home.set("WELLWORN_LEARNING", "on");
    add(&home, &session);
    home.write("home/.pi/agent/sessions/0.jsonl", session.pi().replace(&session.id(), "fork"));
    home.ok(&["worker"]);
    assert!(prompts(&home).is_empty());
}

#[test]
fn a_conversation_is_reviewed_only_under_its_own_login() {
    let mut home = learning();
    home.write("data/config.toml", "learning = true\n");
    let stub = home
        .write("bin/pi", format!("#!/bin/sh\necho \"$PI_CODING_AGENT_DIR\" >> '{}'\n", home.arg("logins")));
    std::fs::set_permissions(stub, std::fs::Permissions::from_mode(0o755)).unwrap();
    let work = home.arg("home/work");
    home.set("PI_CODING_AGENT_DIR", &work);
    let session = lesson(1, &home.arg("shop"));
    let event = json!({"session_id": session.id(), "prompt": "Go.", "route": {"provider": "anthropic"}});
    hook(&home, "pi", "UserPromptSubmit", event);
    home.write("home/work/sessions/one.jsonl", session.starting_at(home.now()).pi());
    crate::reviewer::queue_only(&home);
    home.set("PI_CODING_AGENT_DIR", "");
    home.ok(&["worker"]);
    assert!(home.ok(&["log"]).contains("another login") && !home.path("logins").exists());
    home.set("PI_CODING_AGENT_DIR", &work);
    home.ok(&["worker"]);
    assert_eq!(home.read("logins").trim(), work);
}

#[test]
fn a_removed_host_stays_removed_while_its_window_is_open() {
    let home = learning();
    home.ok(&["setup", "pi", "codex", "--yes"]);
    home.ok(&["setup", "pi", "--remove", "--yes"]);
    finish(&home, &lesson(1, &home.arg("shop")));
    assert!(prompts(&home).is_empty());
}

#[test]
fn a_file_that_pi_attaches_is_not_the_users_words() {
    let home = learning();
    let start = Transcript::new(1, &home.arg("shop"));
    finish(
        &home,
        &start.prompt("<file name=\"/a\">\nINTERNAL\n</file>\nRemember this.").ok("make").answer("Done."),
    );
    assert!(prompts(&home)[0].contains("Remember this.") && !prompts(&home)[0].contains("INTERNAL"));
}
