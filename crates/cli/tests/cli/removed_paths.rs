//! What a history itself shows to be deleted or moved is not taught, even with no checkout to look at.

use serde_json::json;
use wellworn_testkit::{Home, Transcript};

use crate::reviewer::{add, answer, create, home, prompts};

const FIX: &str = "dotnet build tools/importer/importer.csproj";
const ERROR: &str = "error: could not find importer.dll";

fn session(home: &Home, day: i64) -> Transcript {
    Transcript::new(day, &home.arg("shop")).prompt(&format!("Fix ticket {day}."))
}

/// Forty sessions that need the importer built first, and then one session for each of `later`.
fn history_ending_in(later: &[&str]) -> Home {
    let home = home();
    for day in 1..=40 {
        let lesson = session(&home, day).fail("make assets", ERROR).ok(FIX).ok("make assets");
        add(&home, &lesson.answer("Done."));
    }
    for (day, script) in (41..).zip(later) {
        add(&home, &session(&home, day).ok(script).answer("Done."));
    }
    home
}

#[test]
fn a_draft_is_left_out_only_if_its_path_is_gone_for_good() {
    for (later, is_taught) in [
        (&["git rm -r tools/importer"][..], false),
        (&["git mv tools/importer src/importer && git add tools/importer"], false),
        (&["mv tools/importer/main.cs src/ && rm -rf tools/importer"], false),
        (&["git rm -r tools/importer", FIX], true),
        (&["git rm -r tools/importer && git checkout HEAD -- tools/importer"], true),
        (&["git rm -r --cached tools/importer"], true),
        (&["git rm -r tools/import"], true),
        // Nothing shows that it was more than a build's output.
        (&["rm -rf tools/importer"], true),
    ] {
        let home = history_ending_in(later);
        home.ok(&["learn", "--reviewer", "none"]);
        assert_eq!(home.json(&["pending"]).to_string().contains(FIX), is_taught, "{later:?}");
    }
}

#[test]
fn the_reviewer_is_told_and_a_line_that_needs_the_path_is_marked() {
    let home = history_ending_in(&["git mv tools/importer src/importer"]);
    let relying = "Keep `tools/importer/config.xml` up to date.";
    let body = format!("{relying}\n\nDo not use `tools/importer/run.sh`.\n\n`tools/importer` was moved.");
    let quote = "Fix ticket 41.";
    answer(&home, &[create(json!({"body": body, "reason": quote, "evidence": [quote]}))]);
    home.ok(&["learn"]);
    let notice = "tools/importer was moved to src/importer on 2026-02-11";
    assert!(prompts(&home)[0].contains(notice), "{}", prompts(&home)[0]);
    let marks = &home.json(&["pending", "generate-client"])[0]["marks"];
    assert_eq!(*marks, json!([{"line": relying, "why": format!("it is out of date: {notice}")}]));
}
