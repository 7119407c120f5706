//! Which uses of a skill count, what keeps its record, and whether its trouble has become rarer.

use serde_json::{Value, json};
use wellworn_testkit::{Home, Transcript};

use crate::upkeep::{learned, session, stats, using};
use crate::{LESSON, field, hooks, lesson, mine};

const MISSING: &str = "Error: Cannot find module './gen/client'";

/// A session whose first prompt gets `LESSON` from the hook.
fn sent(home: &Home, day: i64, rest: fn(Transcript) -> Transcript) {
    home.set_day(day);
    let start = Transcript::new(day, "/srv/shop").starting_at(home.now()).prompt("Run the tests.");
    let fields = json!({"session_id": start.id(), "prompt": "Run the tests."});
    let answer = hooks::hook(home, "claude-code", "UserPromptSubmit", fields);
    assert!(answer.to_string().contains("npm run codegen"), "{answer}");
    home.write(&format!("history/{day}.jsonl"), rest(start).claude_code());
}

fn outcomes(home: &Home) -> Vec<(Value, String)> {
    mine(home);
    let uses = home.json(&["why", LESSON])["uses"].take();
    let outcome = |used: &Value| (used["succeeded"].clone(), used["why"].as_str().unwrap().to_owned());
    uses.as_array().unwrap().iter().map(outcome).collect()
}

#[test]
fn a_use_fails_only_by_its_own_failure_or_the_users_rejection() {
    type Turn = fn(Transcript) -> Transcript;
    let cases: [(Turn, Option<bool>, &str); 9] = [
        (
            |turn| turn.fail("npm test", "AssertionError: expected 3 to equal 4").answer("A bug."),
            Some(true),
            "ended well",
        ),
        (|turn| turn.fail("npm test", MISSING).answer("No luck."), Some(false), "came back"),
        (|turn| turn.shell("npm test | tail -5", 0, MISSING).answer("No luck."), Some(false), "came back"),
        (
            |turn| turn.fail("npm test", "1 failed").ok("npm test | tail -5").answer("Done."),
            Some(true),
            "ended well",
        ),
        (|turn| turn.ok("npm test").answer("Done.").prompt("No, that's wrong."), Some(false), "corrected"),
        (
            |turn| turn.answer("Done.").prompt("And the cart?").answer("You're right, I missed it."),
            Some(false),
            "corrected",
        ),
        (|turn| turn.ok("npm test").prompt("Also fix the docs.").answer("Done."), None, "did not reach"),
        (
            |turn| turn.fail("npm run codegen", "error: no space left").answer("Stuck."),
            None,
            "another reason",
        ),
        (
            |turn| turn.fail("npm run codegen", "npm error Missing script: \"codegen\"").answer("Gone."),
            Some(false),
            "no longer runs",
        ),
    ];
    let home = learned();
    for (day, (rest, ..)) in (1..).zip(cases) {
        using(&home, day, |turn| rest(turn.ok("npm run codegen")));
    }
    let outcomes = outcomes(&home);
    assert_eq!(outcomes.len(), cases.len());
    for ((succeeded, why), (_, expected, reason)) in outcomes.into_iter().zip(cases) {
        assert!(succeeded == json!(expected) && why.contains(reason), "{reason}: {succeeded} because {why}");
    }
}

#[test]
fn a_skill_that_is_sent_and_ignored_has_no_score_and_goes_idle() {
    let home = learned();
    home.ok(&["config", "set", "idle_sessions", "3"]);
    sent(&home, 10, |turn| turn.ok("ls").answer("Done."));
    sent(&home, 11, |turn| turn.fail("npm test", MISSING).answer("No luck.").prompt("No, that's wrong."));
    sent(&home, 12, |turn| turn.ok("npm test").answer("Done."));
    mine(&home);
    let stats = stats(&home);
    assert_eq!([&stats["uses"], &stats["ignored"], &stats["invocations"]], [0, 3, 0]);
    assert_eq!(home.json(&["pending"])[0]["action"], "archive");
    assert!(home.ok(&["log"]).contains(&format!("waiting {LESSON}: archive")));
}

#[test]
fn a_skill_that_was_sent_is_judged_once_in_the_turn_that_follows_it() {
    let home = learned();
    sent(&home, 10, |turn| {
        let first =
            turn.answer("Which ones?").prompt("All.").ok("npm run codegen").ok("npm test").answer("Done.");
        first.prompt("Again.").ok("npm run codegen").answer("Done.")
    });
    let judged: Vec<Value> = outcomes(&home).into_iter().map(|(succeeded, _)| succeeded).collect();
    assert_eq!(judged, [Value::Null, json!(true)]);
}

#[test]
fn what_was_run_before_a_skill_was_loaded_did_not_follow_it() {
    let home = learned();
    let read = format!("cat {}", field(&home, LESSON, "path"));
    session(&home, 101, |turn| turn.ok("npm run codegen").ok(&read).answer("Done."));
    assert_eq!(outcomes(&home)[0].0, Value::Null);
}

#[test]
fn an_agents_report_and_its_transcript_are_one_use() {
    let home = learned();
    sent(&home, 10, |turn| turn.ok("npm run codegen").answer("Done."));
    let arguments = json!({"name": LESSON, "succeeded": false});
    let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "report_outcome", "arguments": arguments}});
    home.run_with_input(&["mcp", "--host", "claude-code"], format!("{call}\n"));
    assert_eq!(outcomes(&home), [(json!(false), "the agent reported failure".to_owned())]);
    assert_eq!([&stats(&home)["uses"], &stats(&home)["invocations"]], [1, 1]);
}

#[test]
fn the_record_and_the_owner_outlast_changes_that_are_taken_back() {
    let home = learned();
    using(&home, 1, |turn| turn.ok("npm run codegen").answer("Done."));
    mine(&home);
    let standing = || json!([stats(&home)["owner"], stats(&home)["invocations"]]);

    home.ok(&["delete", LESSON, "--yes"]);
    home.ok(&["restore", LESSON]);
    assert_eq!(standing(), json!(["agent", 1]));

    std::fs::remove_file(field(&home, LESSON, "path")).unwrap();
    home.ok(&["restore", LESSON]);
    assert_eq!(standing(), json!(["agent", 1]));

    home.ok(&["edit", LESSON, "--file", &home.write("input.md", crate::skill(LESSON, "Mine now."))]);
    assert_eq!(standing(), json!(["user", 0]));
    home.ok(&["undo", LESSON, "--yes"]);
    assert_eq!(standing(), json!(["agent", 1]));

    home.ok(&["set", LESSON, "--manual"]);
    home.ok(&["set", LESSON, "--auto"]);
    assert_eq!(standing(), json!(["user", 1]));
}

#[test]
fn an_ignored_file_that_a_new_worktree_lacks_is_not_staleness() {
    let home = crate::home();
    home.repository("shop");
    home.write("shop/.gitignore", "*.local\n/config/private/\n");
    for file in ["api/.env.local", "config/private/keys.toml", "bin/seed.sh"] {
        home.write(&format!("shop/{file}"), "");
    }
    hooks::add(
        &home,
        "seed",
        "",
        "Read `api/.env.local` and `config/private/keys.toml`, then run `bin/seed.sh`.",
    );
    home.git("shop", &["add", ".gitignore"]);
    home.git("shop", &["commit", "-m", "Ignore local files"]);
    home.git("shop", &["worktree", "add", "../feature"]);
    let stats = home.json(&["stats", "seed", "--project", &home.arg("feature")]);
    assert_eq!(stats["skills"][0]["stale"], json!(["bin/seed.sh is gone from this checkout"]));
}

#[test]
fn a_failure_is_counted_before_its_skill_and_since() {
    let home = learned();
    let early =
        "its failure came up in 2 of 2 sessions (100%) before it; too early to tell, with 0 sessions since";
    assert!(home.ok(&["stats"]).contains(early), "{}", home.ok(&["stats"]));
    for day in 10..15 {
        session(&home, day, |turn| turn.ok("npm run codegen").ok("npm test").answer("Done."));
    }
    home.set_day(15);
    let relapse = lesson(15, "/srv/shop").claude_code();
    home.write("history/relapse.jsonl", &relapse);
    home.write("history/copy.jsonl", &relapse);
    mine(&home);
    let told = "2 of 2 sessions (100%) before it, and in 1 of 6 sessions (17%) since";
    assert!(home.ok(&["stats"]).contains(told) && home.ok(&["why", LESSON]).contains(told));
    assert_eq!(stats(&home)["effect"]["since"], json!({"sessions": 6, "affected": 1, "occurrences": 1}));
}

#[test]
fn a_correction_is_counted_in_any_of_its_wordings() {
    let home = crate::home();
    let corrected = |day: i64, task: &str, words: &str| {
        home.set_day(day);
        let work = Transcript::new(day, "/srv/shop").prompt(task).edit("src/cart.ts").answer("Done.");
        let transcript = work.prompt(words).ok("npx changeset").answer("Added.");
        home.write(&format!("history/{day}.jsonl"), transcript.claude_code());
    };
    corrected(1, "Fix the totals.", "You forgot the changeset. Always add a changeset.");
    corrected(2, "Round the tax.", "Why didn't you add a changeset?");
    corrected(3, "Rename the basket.", "Please add a changeset too.");
    mine(&home);
    let name = home.names(&["pending"]).into_iter().find(|name| name.contains("changeset")).unwrap();
    home.ok(&["approve", &name]);
    for day in 10..14 {
        session(&home, day, |turn| turn.edit("src/cart.ts").answer("Done."));
    }
    corrected(20, "Speed up search.", "You have to add a changeset for this.");
    mine(&home);
    let told = home.ok(&["why", &name]);
    let expected =
        "its correction came up in 3 of 3 sessions (100%) before it, and in 1 of 5 sessions (20%) since";
    assert!(told.contains(expected), "{told}");
}
