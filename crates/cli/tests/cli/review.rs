//! When reviews run, what they are sent, and what happens when they fail.

use std::fs;
use std::time::Duration;

use serde_json::json;
use wellworn_testkit::{Answer, Home, Model, Transcript};

use crate::reviewer::{add, answer, configure, create, home, prompts};
use crate::{LESSON, lesson};

fn work(home: &Home, day: i64, calls: usize) -> Transcript {
    (0..calls)
        .fold(Transcript::new(day, &home.arg("shop")).prompt(&format!("Task of day {day}.")), |session, _| {
            session.ok("make")
        })
        .answer("Done.")
}

/// Switches learning on after the sessions of day 1, and lets the days up to 5 pass.
fn start_learning(home: &Home, settings: &str) {
    home.set_day(1);
    configure(home, &format!("learning = true\n{settings}"));
    home.ok(&["status"]);
    home.set_day(5);
}

fn if_due(home: &Home) -> String {
    home.run(&["review", "--if-due"]).out
}

#[test]
fn a_review_is_due_by_count_and_covers_only_work_since_it_was_switched_on() {
    let home = home();
    home.set_day(1);
    add(&home, &work(&home, 1, 50));
    assert!(if_due(&home).contains("switched off"));
    start_learning(&home, "every_tool_calls = 5\nmin_tool_calls = 2");
    add(&home, &work(&home, 2, 3));
    add(&home, &work(&home, 3, 1));
    add(
        &home,
        &work(&home, 4, 0).prompt("Unfinished.").ok("make").ok("make").prompt("Hello.").answer("Hello."),
    );
    assert!(if_due(&home).contains("another 2 tool calls"));
    add(&home, &work(&home, 5, 2));
    assert!(if_due(&home).contains("no-change"));
    assert!(prompts(&home)[0].contains("Task of day 2.") && !prompts(&home)[0].contains("Task of day 1."));
    assert!(if_due(&home).contains("another 5 tool calls"));
}

#[test]
fn a_strong_sign_makes_a_review_due_early() {
    let signs: [fn(Transcript) -> Transcript; 3] = [
        |turn| turn.prompt("Test.").fail("make test", "TZ is not set").ok("TZ=UTC make test"),
        |turn| turn.prompt("No, use ninja.").ok("ninja"),
        |turn| turn.prompt("Remember how we did that."),
    ];
    for sign in signs {
        let home = home();
        start_learning(&home, "");
        add(&home, &sign(work(&home, 2, 1)).answer("Done."));
        if_due(&home);
        assert_eq!(prompts(&home).len(), 1);
    }
}

#[test]
fn caps_and_back_off_hold_automatic_reviews_only() {
    for (setting, first_answer, obstacle) in [
        ("daily.reviews = 1", r#"{"changes":[]}"#, "daily.reviews"),
        ("daily.tokens = 3200", r#"{"changes":[]}"#, "daily.tokens"),
        ("", "Sorry.", "backing off"),
    ] {
        let home = home();
        start_learning(&home, &format!("every_tool_calls = 1\n{setting}"));
        home.write("answer", first_answer);
        add(&home, &work(&home, 2, 1));
        if_due(&home);
        add(&home, &work(&home, 3, 1));
        assert!(if_due(&home).contains(obstacle), "{}", home.ok(&["log"]));
        answer(&home, &[]);
        assert!(home.ok(&["review"]).contains("no-change"));
    }
}

#[test]
fn limits_are_checked_again_at_the_moment_of_writing() {
    for (change, arguments) in [
        ("s/^max_changes.*/max_changes = 0/", &["review"][..]),
        ("s/^learning.*/learning = false/", &["review", "--if-due"]),
    ] {
        let home = home();
        start_learning(&home, "max_changes = 1");
        add(&home, &lesson(2, &home.arg("shop")));
        answer(&home, &[create(json!({}))]);
        home.write(
            "during",
            format!("sed '{change}' data/config.toml > next; cp next data/config.toml; rm during"),
        );
        assert!(home.ok(arguments).contains("discarded"));
        assert!(!home.names(&["list"]).contains(&"generate-client".into()));
        configure(&home, "");
        assert!(home.ok(&["review"]).contains("saved"));
    }
}

#[test]
fn max_changes_zero_switches_all_learning_off() {
    let home = home();
    configure(&home, "max_changes = 0");
    add(&home, &lesson(1, &home.arg("shop")));
    [&["review"][..], &["learn"], &["learn", "--reviewer", "none"]]
        .iter()
        .for_each(|arguments| drop(home.ok(arguments)));
    assert!(prompts(&home).is_empty() && home.names(&["pending"]).is_empty());
}

#[test]
fn failures_keep_the_exact_claim_then_park_it() {
    let home = home();
    add(&home, &work(&home, 1, 1));
    home.write("during", "echo overloaded >&2; exit 3");
    assert!(home.fails(&["review"]).contains("overloaded; the evidence is kept"));
    add(&home, &work(&home, 2, 1));
    home.fails(&["review"]);
    assert!(home.fails(&["review"]).contains("parked"));
    fs::remove_file(home.path("during")).unwrap();
    home.write("answer", "Here you are:\n```json\n{\"changes\": []}\n```");
    home.ok(&["review"]);
    assert!(home.ok(&["review"]).contains("1 review parked"));
    home.ok(&["review", "--retry"]);
    let days: Vec<_> = prompts(&home)
        .iter()
        .map(|packet| (packet.contains("user\nTask of day 1."), packet.contains("user\nTask of day 2.")))
        .collect();
    assert_eq!(days, [(true, false), (true, false), (true, false), (false, true), (true, false)]);
    assert!(home.sql("SELECT source || coalesce(turn, '') FROM exchanges").concat().is_empty());
}

#[test]
fn evidence_whose_source_is_gone_is_parked_and_chat_is_settled_without_a_call() {
    let home = home();
    let gone = add(&home, &work(&home, 1, 1));
    add(&home, &work(&home, 2, 0));
    crate::reviewer::queue_only(&home);
    fs::remove_file(gone).unwrap();
    let printed = home.ok(&["review"]);
    assert!(
        printed.contains("parked: its transcript is gone")
            && printed.contains("settled without a call")
            && prompts(&home).is_empty()
    );
    home.ok(&["review", "--retry"]);
    assert!(prompts(&home)[0].contains("day 1."));
}

#[test]
fn a_claim_is_held_by_one_review_and_a_late_answer_settles_nothing() {
    let home = home();
    add(&home, &lesson(1, &home.arg("shop")));
    answer(&home, &[create(json!({}))]);
    home.write("during", "rm during; touch started; while [ ! -f go ]; do sleep 0.05; done");
    std::thread::scope(|scope| {
        let first = scope.spawn(|| home.ok(&["review"]));
        while !home.path("started").exists() {
            std::thread::sleep(Duration::from_millis(10));
        }
        assert!(home.run(&["review"]).err.contains("another review"));
        while !home.run(&["review"]).out.contains("saved") {
            home.sql("UPDATE claims SET lease_until = 0");
        }
        home.write("go", "");
        assert!(first.join().unwrap().contains("discarded"));
    });
    assert_eq!(home.json(&["history", "generate-client"]).as_array().unwrap().len(), 1);
}

#[test]
fn an_invalid_counter_stops_the_review() {
    let home = home();
    add(&home, &work(&home, 1, 1));
    crate::reviewer::queue_only(&home);
    home.sql("UPDATE exchanges SET calls = -4");
    assert!(home.fails(&["review"]).contains("count of tool calls is not a valid number"));
}

#[test]
fn learn_shows_its_plan_and_sends_the_most_promising_first() {
    let home = home();
    add(
        &home,
        &(0..12).fold(work(&home, 1, 0), |session, _| session.prompt("Look.").ok("ls").answer("Seen.")),
    );
    home.write("home/.codex/sessions/2.jsonl", lesson(2, &home.arg("shop")).codex());
    assert!(home.ok(&["learn", "--dry-run"]).contains("Expect 3 calls"));
    let shown = home.json(&["learn", "--show-prompt"]);
    assert!(prompts(&home).is_empty());
    home.ok(&["learn", "--max-reviews", "1"]);
    assert_eq!(json!(prompts(&home)), json!([shown["estimate"]["prompts"][0]]));
    assert!(prompts(&home)[0].contains("npm run codegen"));
}

#[test]
fn the_packet_is_bounded_and_holds_nothing_private() {
    let home = home();
    let shop = home.arg("shop");
    home.write("shop/package.json", r#"{"scripts": {"test": "PRIVATE_SCRIPT"}}"#);
    home.write("shop/AGENTS.md", "We use npm.");
    #[cfg(unix)]
    std::os::unix::fs::symlink(home.path("home"), home.path("shop/link")).unwrap();
    let long = format!("START {} END, with password: hunter2hunter2", "filler ".repeat(20_000));
    let session = Transcript::new(1, &shop)
        .prompt(&long)
        .edit("src/a.ts")
        .edit(".env")
        .edit("../PRIVATE_SIBLING")
        .edit("link/PRIVATE_LINKED");
    let session = session
        .shell("cd web && CI=1 npm test | tail; echo $(whoami)", 0, "PRIVATE_OUTPUT")
        .fail("make db 'a|b' /etc/PRIVATE_PATH", "PRIVATE_OUTPUT\nerror: no table Zk3vQ9xLp2Wm");
    add(&home, &session.ok("cp ~/.ssh/PRIVATE_KEY .").answer("Done."));
    let prompt = home.ok(&["review", "--show-prompt"]);
    for shown in [
        "START",
        "END, with",
        "completed edit: src/a.ts",
        "unknown check in web/: CI=1 npm test\n",
        "failed mutating: make db … …\n  error: error: no table <id>",
        "npm run TASK\ntest",
        "(beliefs, not evidence)\nWe use npm.",
    ] {
        assert!(prompt.contains(shown), "no {shown:?} in\n{prompt}");
    }
    assert!(
        prompt.split("[wellworn review packet]").nth(1).unwrap().len() < 8000
            && !["PRIVATE", "hunter2", ".env", &shop].iter().any(|private| prompt.contains(private)),
        "{prompt}"
    );
    configure(&home, "strict = true");
    let strict = home.ok(&["review", "--show-prompt"]);
    assert!(strict.contains("npm test") && !strict.contains("make db") && !strict.contains("no table"));
}

#[test]
fn a_reviewers_own_run_is_never_learned_from() {
    let home = home();
    add(&home, &work(&home, 1, 1));
    home.ok(&["review"]);
    add(&home, &Transcript::new(2, &home.arg("shop")).prompt(&prompts(&home)[0]).ok("make").answer("{}"));
    assert!(home.ok(&["review"]).contains("no new evidence"));
}

#[test]
fn a_key_in_the_environment_is_not_consent() {
    let mut home = crate::home();
    let model = Model::start(|_| Answer::Status(500));
    home.set("ANTHROPIC_API_KEY", "dummy");
    home.set("ANTHROPIC_BASE_URL", &model.url);
    add(&home, &lesson(1, &home.arg("shop")));
    assert!(home.run(&["learn", "--yes"]).err.contains("drafted without"));
    assert_eq!((home.names(&["pending"]), model.requests().len()), (vec![LESSON.into()], 0));
}

#[test]
fn each_api_answers_and_each_fault_keeps_the_evidence() {
    let apis = [
        ("anthropic", "x-api-key", "/v1/messages"),
        ("openai", "authorization", "/chat/completions"),
        ("openai-compatible", "authorization", "/chat/completions"),
        ("gemini", "x-goog-api-key", ":generateContent"),
    ];
    let good = || Answer::Say(json!({"changes": [create(json!({}))]}).to_string());
    let faults = [
        (Answer::Status(401), "401"),
        (Answer::Status(500), "scripted failure"),
        (Answer::CutOff, "cannot reach"),
        (Answer::After(Duration::from_secs(30), Box::new(good())), "deadline"),
    ];
    for (api, key_header, path) in apis {
        let mut home = crate::home();
        home.set("OUR_KEY", "dummy");
        add(&home, &lesson(1, &home.arg("shop")));
        let review = |answer: Answer| {
            let deadline = if matches!(answer, Answer::After(..)) { 1 } else { 600 };
            let model = Model::start(move |_| answer.clone());
            let provider = format!(
                "api = '{api}'\nbase_url = '{}'\napi_key_env = 'OUR_KEY'\ninput_price = 1000\noutput_price = 0",
                model.url
            );
            home.write(
                "data/config.toml",
                format!("deadline_seconds = {deadline}\n[providers.ours]\n{provider}"),
            );
            (home.run(&["review", "--retry", "--reviewer", "ours/gemini-2.5-pro"]), model.requests())
        };
        for (fault, message) in faults.clone() {
            let (ran, requests) = review(fault);
            assert!(
                ran.code == Some(1) && ran.err.contains(message) && requests.len() <= 1,
                "{api}: {}",
                ran.err
            );
        }
        let (_, requests) = review(good());
        assert!(
            requests[0].path.ends_with(path)
                && requests[0].header(key_header).unwrap().ends_with("dummy")
                && requests[0].body["tools"].is_null()
        );
        let receipt = &home.json(&["why", "generate-client"])["proposals"][0]["receipt"];
        assert_eq!(
            (&receipt["usage"], &receipt["model"]),
            (&json!({"input": 1200, "cached": 800, "output": 50, "usd": 1.2}), &json!("gemini-2.5-pro"))
        );
    }
}
