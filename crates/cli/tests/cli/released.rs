//! What 0.1.0 stored opens whole, on either database. `scripts/record-stored-data` had that binary make
//! the files in `released-0.1.0`, which are never edited.

use serde_json::{Value, json};
use wellworn_testkit::{Home, Served};

use crate::hooks::hook;
use crate::{LESSON, field, home, reviewer};

const TABLES: &str = concat!(
    "CREATE TABLE migrations (version BIGINT PRIMARY KEY, applied_at BIGINT NOT NULL);",
    include_str!("../../../core/src/store/migrations/001.sql")
);
const ROWS: &str = include_str!("released-0.1.0/rows.sql");
const FILES: &str = include_str!("released-0.1.0/files.json");
const SHOWN: &str = include_str!("released-0.1.0/shown.json");

fn in_home(home: &Home, fixture: &str) -> String {
    fixture.replace("{ROOT}", home.arg("").trim_end_matches('/'))
}

/// A home as 0.1.0 left it a minute ago, and what 0.1.0 showed of it.
fn released_home() -> (Home, Value) {
    let home = home();
    let files: Value = serde_json::from_str(&in_home(&home, FILES)).unwrap();
    for (path, text) in files.as_object().unwrap() {
        home.write(path, text.as_str().unwrap());
    }
    std::fs::create_dir(home.path("private")).unwrap();
    home.load_sql(&format!("{TABLES}{}", in_home(&home, ROWS)));
    let shown: Value = serde_json::from_str(&in_home(&home, SHOWN)).unwrap();
    home.set_time(shown["at"].as_i64().unwrap() + 60_000);
    (home, shown)
}

/// An object may have gained fields since, but all that it had must be the same.
#[track_caller]
fn assert_still_holds(old: &Value, new: &Value, place: &str) {
    match (old, new) {
        (Value::Object(fields), Value::Object(_)) => {
            for (key, value) in fields {
                assert_still_holds(value, &new[key], &format!("{place}/{key}"));
            }
        }
        (Value::Array(old_items), Value::Array(new_items)) if old_items.len() == new_items.len() => {
            for (index, item) in old_items.iter().enumerate() {
                assert_still_holds(item, &new_items[index], &format!("{place}/{index}"));
            }
        }
        _ => assert_eq!(old, new, "{place}"),
    }
}

/// Bundled skills change with each release, and so does the size of the catalogue that lists them.
fn without_bundled(mut output: Value) -> Value {
    if let Some(rows) = output.as_array_mut() {
        rows.retain(|row| row["scope"] != "bundled");
    }
    if let Some(fields) = output.as_object_mut() {
        fields.remove("catalogue_tokens");
    }
    output
}

#[test]
fn commands_show_all_that_the_release_showed() {
    let (home, shown) = released_home();
    for (command, old) in shown["commands"].as_object().unwrap() {
        if command == "stats old" {
            // 0.1.0 showed no figures of an archived skill.
            continue;
        }
        let new = home.json(&command.split(' ').collect::<Vec<_>>());
        assert_still_holds(&without_bundled(old.clone()), &without_bundled(new), command);
    }
    let status = home.json(&["status"]);
    let totals = json!({"learning": true, "reviews": 2, "saved": 2, "rejected": 1, "failures": 1});
    assert_still_holds(&totals, &status, "status");
    assert_eq!(home.ok(&["config", "get", "daily.reviews"]).trim(), "3");
    assert_eq!(home.json(&["status", "--project", "../private"])["learning"], false);
    assert_eq!(home.json(&["read", "diary", "--project", "../private"])["body"], "Write it down.\n");
}

#[test]
fn skills_and_proposals_can_still_be_changed() {
    let (home, _) = released_home();
    home.ok(&["revert", "ship", "1", "--yes"]);
    assert_eq!(field(&home, "ship", "body"), "Tag it.\n");
    home.ok(&["restore", "old"]);
    home.ok(&["approve-all"]);
    assert_eq!(field(&home, "run-cargo-build-with-features-vendored", "owner"), "agent");
    home.ok(&["delete", "seed", "--yes"]);
    home.ok(&["restore", "seed"]);
    let script = field(&home, "seed", "path").replace("SKILL.md", "scripts/seed.sh");
    assert_eq!(std::fs::read_to_string(script).unwrap(), "#!/bin/sh\necho seeded\n");
}

#[test]
fn evidence_outlives_its_transcripts_and_a_rejection_holds() {
    let (home, _) = released_home();
    // With the proposals for it gone, only the stored evidence can bring the lesson back.
    home.sql("DELETE FROM proposals WHERE status = 'open' AND account_id = 'local'");
    home.ok(&["learn", "--reviewer", "none"]);
    let drafts = home.json(&["pending"]).to_string();
    assert!(drafts.contains("--features vendored"), "{drafts}");
    assert!(!drafts.contains("TZ=UTC") && !drafts.contains("codegen"), "{drafts}");
}

#[test]
fn exchanges_that_waited_are_reviewed() {
    let (home, _) = released_home();
    // A review needs its transcripts to exist. They are empty, so that only what was stored can be sent.
    for number in [11, 12] {
        home.write(&format!("home/.claude/projects/shop/{number}.jsonl"), "");
    }
    let script = home.write("reviewer.sh", format!("cd '{}'; cat >> prompts; cat answer", home.arg("")));
    reviewer::answer(&home, &[]);
    // The exchange of the review that failed is still a batch of its own.
    for _ in 0..2 {
        home.ok(&["review", "--reviewer", &format!("command:sh {script}")]);
    }
    let prompts = home.read("prompts");
    for prompt in ["Publish the manual again.", "Remember how to rotate the logs."] {
        assert!(prompts.contains(prompt), "{prompt} is not in:\n{prompts}");
    }
}

#[test]
fn hooks_answer_once_the_worker_has_run() {
    let (home, _) = released_home();
    hook(&home, "claude-code", "SessionStart", json!({}));
    home.ok(&["worker"]);
    let sent = hook(&home, "claude-code", "UserPromptSubmit", json!({"prompt": "Please cut a release."}));
    assert!(sent.to_string().contains("Then push the tag."), "{sent}");
    let error = "Exit code 1\nError: Cannot find module './gen/client'";
    let failure = json!({"tool_name": "Bash", "tool_input": {"command": "npm test"}, "error": error});
    let sent = hook(&home, "claude-code", "PostToolUseFailure", failure);
    assert!(sent.to_string().contains(LESSON), "{sent}");
}

#[test]
fn a_server_keeps_its_accounts_tokens_passwords_and_claims() {
    let (home, shown) = released_home();
    let server = Served::start(home.command(&["serve", "--listen", "127.0.0.1:0"]));
    let client_of = |answer: &Value| server.client().with_token(answer["token"].as_str().unwrap());
    let answers = shown["api"].as_array().unwrap();
    for answer in answers {
        let path = answer["path"].as_str().unwrap();
        assert_still_holds(&answer["shown"], &client_of(answer).get(path), path);
    }
    let administrator = client_of(answers.last().unwrap());
    assert_eq!(administrator.get("/v1/admin/settings")["max_changes"], 2);

    let signed_in = server.client().send("POST /sign-in", "name=member&password=a-made-up-password");
    assert!(!signed_in.header("set-cookie").is_empty(), "{}", signed_in.text);

    let route = format!("POST /v1/reviews/{}/answer", shown["ticket"].as_str().unwrap());
    let report = client_of(&answers[0]).ok(&route, json!({"text": "{\"changes\": []}"}));
    assert_eq!(report["outcome"], "no-change");
}
