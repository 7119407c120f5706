//! How often the worker reviews, what it takes first, and what the status says of it.

use serde_json::{Value, json};
use wellworn_testkit::{Home, Transcript};

use crate::reviewer::{add, answer, configure, create, home, prompts};
use crate::{LESSON, lesson};

const REQUEST: &str = "Remember this: always deploy with --canary";

/// Learning was switched on with these settings on day 0. It is now day 1.
fn learning(settings: &str) -> Home {
    let home = home();
    home.set_day(0);
    configure(&home, &format!("learning = true\n{settings}"));
    home.ok(&["status"]);
    home.set_day(1);
    home
}

/// A session of exchanges with one tool call each.
fn routine(home: &Home, day: i64, exchanges: usize) -> Transcript {
    let mut session = Transcript::new(day, &home.arg("shop"));
    for number in 1..=exchanges {
        session = session.prompt(&format!("Task {number} of day {day}.")).ok("make").answer("Done.");
    }
    session
}

/// Adds a session, and lets the worker's schedule run.
fn finish(home: &Home, session: &Transcript) -> String {
    add(home, session);
    home.run(&["review", "--if-due"]).out
}

fn status_line(home: &Home) -> String {
    home.ok(&["status"]).lines().next().unwrap().to_owned()
}

fn log_entries(home: &Home, field: &str, value: &str) -> Vec<Value> {
    let log = home.json(&["log", "-n", "5000"]);
    log.as_array().unwrap().iter().filter(|entry| entry[field] == value).cloned().collect()
}

#[test]
fn two_hundred_calls_make_two_reviews() {
    let home = learning("");
    finish(&home, &routine(&home, 1, 200));
    assert_eq!(prompts(&home).len(), 2);
    assert!(prompts(&home)[0].contains("Task 200 of day 1."));
    assert!(status_line(&home).ends_with("100 tool calls until the next"));
}

#[test]
fn a_request_to_remember_is_reviewed_at_once_with_what_came_before_it() {
    let home = learning("");
    finish(&home, &routine(&home, 1, 80));
    assert!(prompts(&home).is_empty());
    finish(&home, &routine(&home, 1, 80).prompt(REQUEST).answer("Noted."));
    let [prompt] = &prompts(&home)[..] else { panic!("{}", home.ok(&["log"])) };
    assert!(prompt.find("Task 80 of day 1.").unwrap() < prompt.find(REQUEST).unwrap());
}

#[test]
fn a_typed_review_takes_a_request_before_older_work() {
    let home = home();
    add(&home, &routine(&home, 1, 30).prompt(REQUEST).answer("Noted."));
    home.ok(&["review"]);
    assert!(prompts(&home)[0].contains(REQUEST));
}

#[test]
fn talking_and_looking_around_take_no_room() {
    let home = learning("every_tool_calls = 21");
    let mut session = routine(&home, 1, 1);
    for _ in 0..20 {
        session = session.prompt("Hello.").answer("Hello.").prompt("What is here?").ok("ls").answer("Files.");
    }
    finish(&home, &session);
    let [prompt] = &prompts(&home)[..] else { panic!("{}", home.ok(&["log"])) };
    assert!(prompt.contains("Task 1 of day 1."));
    assert!(!prompt.contains("Hello.") && !prompt.contains("What is here?"), "{prompt}");
    assert_eq!(home.json(&["status"])["waiting_exchanges"], 0);
}

#[test]
fn a_busy_project_never_falls_behind() {
    let home = learning("");
    for day in 1..=45 {
        home.set_day(day);
        // Each packet counts topics over all the evidence, which would make up most of this test's time.
        home.sql("UPDATE transcripts SET evidence = NULL");
        home.sql("DELETE FROM settled_evidence");
        let reviews_before = prompts(&home).len();
        finish(&home, &routine(&home, day, 120));
        for prompt in &prompts(&home)[reviews_before..] {
            let turns = prompt.split(" user\n").skip(1);
            let of_today =
                turns.filter(|turn| turn.lines().next().unwrap().ends_with(&format!("day {day}.")));
            assert_eq!(of_today.count(), 12, "day {day}: {prompt}");
        }
    }
    let status = home.json(&["status"]);
    assert_eq!(status["reviews"], 45 * 120 / 100);
    let waiting = status["waiting_exchanges"].as_u64().unwrap();
    let expired = status["expired_exchanges"].as_u64().unwrap();
    assert!(waiting <= 15 * 120, "{status}");
    assert_eq!(waiting + expired + 54 * 12, 45 * 120);
}

#[test]
fn expiry_is_told_and_the_topics_remain() {
    let home = learning("daily.reviews = 0");
    for day in 1..=2 {
        home.set_day(day);
        let transcript = add(&home, &lesson(day, &home.arg("shop")));
        home.ok(&["review", "--if-due"]);
        std::fs::remove_file(transcript).unwrap();
    }
    home.set_day(20);
    home.ok(&["worker"]);
    assert!(home.ok(&["status"]).contains("2 exchanges expired without a review"));
    assert!(
        home.ok(&["log"]).contains("expired 2 unreviewed exchanges: erased, since `keep_days` had passed")
    );

    home.sql("DELETE FROM proposals");
    home.ok(&["learn", "--explain", "--reviewer", "none"]);
    assert_eq!(home.names(&["pending"]), [LESSON]);
}

#[test]
fn the_cap_is_logged_once_and_named_in_the_status() {
    let home = learning("every_tool_calls = 1\ndaily.reviews = 1");
    for exchanges in 1..=5 {
        finish(&home, &routine(&home, 1, exchanges));
    }
    assert_eq!((prompts(&home).len(), log_entries(&home, "subject", "skipped").len()), (1, 1));
    assert!(status_line(&home).ends_with("the next is blocked: the cap `daily.reviews` is reached"));

    home.set_day(3);
    assert!(status_line(&home).ends_with("the next is due, and starts when an agent's turn ends"));
    home.ok(&["worker"]);
    assert_eq!(prompts(&home).len(), 2);
}

#[test]
fn a_patch_is_not_a_skill_saved() {
    let home = learning("");
    answer(&home, &[create(json!({}))]);
    finish(&home, &lesson(1, &home.arg("shop")));
    home.set_day(2);
    let edits = json!([{"old": "Done when it passes.", "new": "Done when all of it passes."}]);
    answer(&home, &[create(json!({"action": "patch", "body": null, "edits": edits}))]);
    add(&home, &lesson(2, &home.arg("shop")));
    home.ok(&["review"]);
    home.ok(&["approve", "generate-client"]);
    assert!(
        status_line(&home).starts_with("2 reviews, 1 skill saved, 1 patched, "),
        "{}",
        status_line(&home)
    );
}

#[test]
fn the_command_in_the_log_reviews_what_was_parked_before_older_work() {
    let home = learning("");
    home.set_day(2);
    add(&home, &routine(&home, 2, 1));
    home.write("during", "exit 3");
    for _ in 0..3 {
        home.fails(&["review"]);
    }
    std::fs::remove_file(home.path("during")).unwrap();
    assert!(home.ok(&["log"]).contains("`wellworn review --retry` tries again"));
    add(&home, &routine(&home, 1, 1));

    home.ok(&["review", "--retry"]);
    assert!(prompts(&home)[3].contains("user\nTask 1 of day 2."));
    assert_eq!(home.json(&["status"])["parked"], 0);
}
