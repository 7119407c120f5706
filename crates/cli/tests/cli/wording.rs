//! What the main commands print, so that a change of wording shows in review.
//! `INSTA_UPDATE=always cargo test --test cli -- wording manual` renews the snapshots, and the manual's examples.

use wellworn_testkit::Home;

use crate::{BINARY, LESSON, draft_lesson, hooks, lesson, new_skill, skill};

/// A mined draft and a skill of the user's with two revisions, on a fixed day. It is on SQLite, as
/// `doctor` names the database.
fn furnished() -> Home {
    let home = Home::on_sqlite(BINARY);
    home.set_day(2);
    draft_lesson(&home);
    new_skill(&home, "ship", &skill("ship", "Tag it."));
    let second = "---\nname: ship\ndescription: Use to release.\ntriggers: [cut a release]\n---\nSign it.\n";
    home.ok(&["edit", "ship", "--file", &home.write("input.md", second)]);
    home.ok(&["feedback", "ship", "good"]);
    home
}

/// Each command line with its output and exit code, without what differs from run to run.
fn run_all(home: &Home, lines: &[&str]) -> String {
    let mut text = String::new();
    for line in lines {
        let ran = home.run(&line.split(' ').collect::<Vec<_>>());
        text.push_str(&format!("$ wellworn {line}\n{}{}", ran.out, ran.err));
        text.push_str(&format!("[exit {}]\n\n", ran.code.unwrap()));
    }
    text = text.replace(&home.arg(""), "/");
    for (pattern, stand_in) in
        [(r"T\d\d:\d\d:\d\dZ", "T12:00:00Z"), (r"shop-[0-9a-f]{8}", "shop-ID"), (r"(?m) +$", "")]
    {
        text = regex::Regex::new(pattern).unwrap().replace_all(&text, stand_in).into_owned();
    }
    text
}

#[test]
fn list_read_and_history() {
    let lines = ["list", "read ship", "history ship", "read missing"];
    insta::assert_snapshot!(run_all(&furnished(), &lines));
}

#[test]
fn pending_approve_and_why() {
    let lines = ["pending", "approve-all", "pending", &format!("why {LESSON}"), "why ship"];
    insta::assert_snapshot!(run_all(&furnished(), &lines));
}

#[test]
fn status_stats_and_log() {
    let home = furnished();
    home.ok(&["approve-all"]);
    for _ in 0..5 {
        home.ok(&["feedback", LESSON, "bad"]);
    }
    insta::assert_snapshot!(run_all(&home, &["status", "stats", "log"]));
}

#[test]
fn learn_with_no_model() {
    let home = Home::on_sqlite(BINARY);
    home.set_day(2);
    for day in 1..=2 {
        home.write(&format!("history/{day}.jsonl"), lesson(day, "/srv/shop").claude_code());
    }
    let line = "learn ../history --project . --reviewer none";
    insta::assert_snapshot!(run_all(&home, &[line, line]));
}

#[test]
fn help() {
    insta::assert_snapshot!(run_all(&Home::on_sqlite(BINARY), &["--help"]));
}

#[test]
fn doctor() {
    insta::assert_snapshot!(run_all(&furnished(), &["doctor"]));
}

#[test]
fn config() {
    let lines = ["config set daily.reviews 3", "config set daily.reviews many", "config"];
    insta::assert_snapshot!(run_all(&Home::on_sqlite(BINARY), &lines));
}

#[test]
fn recall() {
    let home = Home::on_sqlite(BINARY);
    hooks::add(&home, "rotate-keys", "triggers: [rotate]", "Turn them.");
    insta::assert_snapshot!(run_all(&home, &["recall rotate", "recall zebra"]));
}
