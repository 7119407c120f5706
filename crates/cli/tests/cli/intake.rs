//! The worker reads only what is new, and keeps the same as if it had read everything.

use serde_json::{Value, json};
use wellworn_testkit::{Home, Transcript};

use crate::hooks::hook;
use crate::reviewer::{configure, home};

const LIVE: &str = "home/.claude/projects/shop/live.jsonl";

/// Learning is on, and no review is ever due, so all that is queued stays to be looked at.
fn learning(settings: &str) -> Home {
    let home = home();
    home.set_day(-1);
    configure(&home, &format!("learning = true\nevery_tool_calls = 100000\n{settings}"));
    hook(&home, "claude-code", "SessionStart", json!({}));
    home.ok(&["worker"]);
    home.set_day(1);
    home
}

fn session(home: &Home, day: i64, targets: &[&str]) -> Transcript {
    let mut session = Transcript::new(day, &home.arg("shop"));
    for target in targets {
        session = session.prompt(&format!("Build {target}.")).ok(&format!("make {target}")).answer("Done.");
    }
    session
}

/// Ends a turn of the live session, and does the round that its hook asks for.
fn end_turn(home: &Home, transcript: String) {
    let path = home.write(LIVE, transcript);
    // With the lock taken, the hook leaves its visit and starts no worker of its own.
    let lock = std::fs::File::open(home.path("data/spool/worker/lock")).unwrap();
    lock.lock().unwrap();
    hook(home, "claude-code", "Stop", json!({"transcript_path": path}));
    drop(lock);
    home.ok(&["worker", "--detached"]);
}

/// The targets of the `make` commands in some rows.
fn targets_in(rows: Vec<String>) -> Vec<String> {
    let text = rows.concat();
    let after_make = text.split("\"make ").skip(1);
    let mut targets: Vec<String> =
        after_make.map(|rest| rest.split('"').next().unwrap().to_owned()).collect();
    targets.sort();
    targets
}

#[track_caller]
fn assert_kept(home: &Home, targets: &[&str]) {
    let evidence = "SELECT evidence FROM settled_evidence UNION ALL SELECT evidence FROM transcripts WHERE evidence IS NOT NULL";
    assert_eq!(targets_in(home.sql(evidence)), targets, "evidence");
    assert_eq!(targets_in(home.sql("SELECT turn FROM exchanges WHERE turn IS NOT NULL")), targets, "queue");
}

/// More history than the worker lists in every round.
fn add_long_history(home: &Home) {
    for number in 0..101 {
        home.write(&format!("home/.claude/projects/old/agent-{number}.jsonl"), "");
    }
}

fn with_fields(transcript: String, fields: Value) -> String {
    let mut text = String::new();
    for line in transcript.lines() {
        let mut row: Value = serde_json::from_str(line).unwrap();
        row.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        text += &format!("{row}\n");
    }
    text
}

#[test]
fn a_new_turn_rewrites_nothing_that_is_settled() {
    let home = learning("");
    let targets = ["a", "b", "c", "d", "e", "f"];
    end_turn(&home, session(&home, 0, &targets[..4]).claude_code());
    home.sql("UPDATE exchanges SET promise = 99");
    end_turn(&home, session(&home, 0, &targets[..5]).claude_code());
    end_turn(&home, session(&home, 0, &targets).claude_code());
    assert_kept(&home, &targets);
    let untouched = home.sql("SELECT turn FROM exchanges WHERE promise = 99");
    assert_eq!(targets_in(untouched), ["a", "b", "c"]);
    assert_eq!(targets_in(home.sql("SELECT turn FROM exchanges WHERE position = 5")), ["f"]);
    assert_eq!(home.sql("SELECT marker FROM settled_evidence").len(), 3);

    end_turn(&home, session(&home, 1, &["x", "y"]).claude_code());
    assert_kept(&home, &["x", "y"]);
}

#[test]
fn a_better_reader_reads_everything_again() {
    let home = learning("");
    end_turn(&home, session(&home, 0, &["a", "b", "c", "d"]).claude_code());
    home.sql("DELETE FROM settled_evidence");
    home.sql("UPDATE transcripts SET stamp = stamp || '0', bookmark = replace(bookmark, '\"version\":', '\"version\":10')");
    home.ok(&["worker"]);
    assert_kept(&home, &["a", "b", "c", "d"]);
}

#[test]
fn a_long_history_is_listed_only_now_and_then() {
    let home = learning("");
    add_long_history(&home);
    home.ok(&["worker"]);
    home.write("home/.claude/projects/shop/missed.jsonl", session(&home, 1, &["missed"]).claude_code());
    end_turn(&home, session(&home, 0, &["a"]).claude_code());
    assert_kept(&home, &["a"]);

    home.sql("UPDATE notes SET value = '0' WHERE name = 'swept-at'");
    end_turn(&home, session(&home, 0, &["a", "b"]).claude_code());
    assert_kept(&home, &["a", "b", "missed"]);
}

#[test]
fn what_is_rewound_leaves_the_evidence_and_the_queue() {
    let home = learning("");
    let four = session(&home, 0, &["a", "b", "c", "d"]).codex();
    end_turn(&home, four.clone());
    let rollback = json!({"type": "event_msg", "payload": {"type": "thread_rolled_back", "num_turns": 1}});
    end_turn(&home, format!("{four}{rollback}\n"));
    assert_kept(&home, &["a", "b", "c"]);
    end_turn(&home, format!("{four}{rollback}\n{rollback}\n{rollback}\n"));
    assert_kept(&home, &["a"]);
}

#[test]
fn a_late_reason_for_privacy_erases_the_whole_conversation_and_its_relatives() {
    for is_by_phrase in [true, false] {
        let home = learning("exclude = [\"payroll\"]");
        add_long_history(&home);
        let early = session(&home, 0, &["a", "b", "c", "d"]);
        let in_child = json!({"isSidechain": true, "sessionId": early.id(), "agentId": "child"});
        let relatives = [
            with_fields(session(&home, 1, &["child"]).claude_code(), in_child),
            with_fields(early.claude_code(), json!({"sessionId": "fork"})),
        ];
        for (number, text) in relatives.iter().enumerate() {
            let path = home.write(&format!("home/.claude/projects/shop/{number}.jsonl"), text);
            // The sessions are dated in the future, and so must their files be.
            let later = std::time::SystemTime::now() + std::time::Duration::from_secs(200 * 365 * 86_400);
            std::fs::File::open(path).unwrap().set_modified(later).unwrap();
        }
        end_turn(&home, early.claude_code());
        assert!(home.sql("SELECT turn FROM exchanges").concat().contains("make child"));

        let mut late = if is_by_phrase {
            early.prompt("Off the record, please.").answer("Noted.")
        } else {
            early.prompt("Look.").ok(&format!("cat {}", home.write("payroll/june.csv", ""))).answer("Seen.")
        };
        end_turn(&home, late.claude_code());
        assert_kept(&home, &[]);
        for target in ["e", "f", "g"] {
            late = late.prompt("Go on.").ok(&format!("make {target}")).answer("Done.");
            home.write(LIVE, late.claude_code());
            home.ok(&["worker"]);
        }
        assert_kept(&home, &[]);
    }
}

#[test]
fn only_the_first_run_of_a_scripted_prompt_is_queued() {
    let home = learning("");
    for (day, entrypoint) in [(0, "sdk-cli"), (1, "sdk-cli"), (2, "sdk-cli"), (3, "cli")] {
        let run =
            session(&home, day, &[]).prompt("Check the feeds.").ok(&format!("make run{day}")).answer("Done.");
        let text = with_fields(run.claude_code(), json!({"entrypoint": entrypoint}));
        home.write(&format!("home/.claude/projects/shop/{day}.jsonl"), text);
        home.ok(&["worker"]);
    }
    assert_eq!(targets_in(home.sql("SELECT turn FROM exchanges")), ["run0", "run3"]);
}
