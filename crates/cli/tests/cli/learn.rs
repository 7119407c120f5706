use std::fs;
use std::path::Path;

use serde_json::json;
use wellworn_testkit::Transcript;

use crate::{EXAMPLES, LESSON, home, home_with_draft, lesson, mine};

#[test]
fn the_readme_example_gives_its_skills() {
    let home = home();
    // The README's command runs in Wellworn's own checkout, which has none of the examples' files.
    let checkout = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
    home.ok(&["learn", EXAMPLES, "--reviewer", "none", "--project", checkout]);
    assert_eq!(
        home.names(&["pending", "--project", checkout]),
        ["set-tz-for-npm-test", "never-commit-to-main", "migrate-the-database", "verify-changes"]
    );
}

#[test]
fn a_draft_waits_with_its_evidence_and_is_published_outside_the_repository() {
    let home = home_with_draft();
    let pending = home.json(&["pending"]);
    assert_eq!(pending[0]["action"], "create");
    assert_eq!(
        pending[0]["evidence"]["commands"],
        json!(["npm test (failed)", "npm run codegen", "npm test"])
    );
    assert_eq!(
        (&pending[0]["evidence"]["sessions"], &pending[0]["evidence"]["last_seen"]),
        (&json!(2), &json!("2026-01-03"))
    );
    assert!(!home.names(&["list"]).contains(&LESSON.into()));

    home.ok(&["approve", LESSON]);
    let skill = home.json(&["read", LESSON]);
    assert_eq!(
        (&skill["scope"], &skill["owner"], &skill["state"]),
        (&json!("project"), &json!("agent"), &json!("active"))
    );
    let path = Path::new(skill["path"].as_str().unwrap());
    assert!(path.starts_with(home.path("data")) && path.ends_with(format!("{LESSON}/SKILL.md")));
    assert_eq!(fs::read_to_string(path).unwrap(), home.ok(&["read", LESSON]));
    assert_eq!(fs::read_dir(home.path("shop")).unwrap().count(), 0);
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::PermissionsExt::mode(&home.path("data").metadata().unwrap().permissions()) & 0o777,
        0o700
    );
}

#[test]
fn a_rerun_reads_only_what_is_new_and_remembers_decisions() {
    for decision in ["approve", "reject"] {
        let home = home_with_draft();
        assert!(mine(&home).contains("Nothing new in 2 transcripts"));
        assert_eq!(home.names(&["pending"]), [LESSON]);
        home.ok(&[decision, LESSON]);
        home.write("history/3.jsonl", lesson(3, "/srv/shop").pi());
        assert!(mine(&home).contains("Read 1 new or changed transcript; 2 unchanged"));
        assert!(home.names(&["pending"]).is_empty());
    }
}

#[test]
fn evidence_outlives_its_transcript() {
    let home = home();
    let first = home.write("history/1.jsonl", lesson(1, "/srv/shop").claude_code());
    mine(&home);
    fs::remove_file(first).unwrap();
    home.write("history/2.jsonl", lesson(2, "/srv/shop").claude_code());
    mine(&home);
    assert_eq!(home.names(&["pending"]), [LESSON]);
}

#[test]
fn copied_history_counts_once() {
    let home = home();
    let session = lesson(1, "/srv/shop");
    let fork = session.clone().prompt("And the docs?").answer("Done.").claude_code();
    home.write("history/parent.jsonl", session.claude_code());
    home.write("history/fork.jsonl", fork.replace(&session.id(), "fork"));
    let child = lesson(2, "/srv/shop");
    let as_child = format!(r#""sessionId":"{}","isSidechain":true,"agentId":"a1""#, session.id());
    home.write(
        "history/child.jsonl",
        child.claude_code().replace(&format!(r#""sessionId":"{}""#, child.id()), &as_child),
    );
    mine(&home);
    assert_eq!(home.json(&["pending"])[0]["evidence"]["sessions"], 1);
}

#[test]
fn at_most_fifteen_drafts_wait_and_the_rest_follow() {
    let home = home();
    for (day, names) in [(1, "abcdefghijklmnopq"), (2, "qponmlkjihgfedcba")] {
        let session = names.chars().fold(Transcript::new(day, "/srv/shop"), |session, name| {
            session
                .fail(&format!("make part-{name}"), &format!("KEY_{name} is not set"))
                .ok(&format!("MODE_{name}=local make part-{name}"))
                .edit("x.c")
        });
        home.write(&format!("history/{day}.jsonl"), session.pi());
    }
    assert!(mine(&home).contains("2 more will be offered"));
    mine(&home);
    assert_eq!(home.names(&["pending"]).len(), 15);
    home.ok(&["approve-all"]);
    mine(&home);
    assert_eq!(home.names(&["pending"]).len(), 2);
}

#[test]
fn a_waiting_lesson_is_withdrawn_when_later_sessions_contradict_it() {
    let home = home();
    let session = |day| Transcript::new(day, "/srv/shop");
    for day in 1..=2 {
        home.write(
            &format!("history/{day}.jsonl"),
            session(day)
                .fail("cargo test", "error: DB_URL is not set")
                .ok("DB_URL=sqlite::memory: cargo test")
                .pi(),
        );
    }
    mine(&home);
    assert_eq!(home.names(&["pending"]).len(), 1);
    home.write("history/3.jsonl", session(3).ok("cargo test").pi());
    mine(&home);
    assert!(home.names(&["pending"]).is_empty());
    assert!(
        home.ok(&["log"]).contains("withdrawn set-db-url-for-cargo-test: the command worked without the fix")
    );
}

#[test]
fn what_notes_or_skills_say_already_is_left_out() {
    let said = "Run `npm run codegen` before `npm test`, or it cannot find the module `./gen/client`.";
    let skill = format!("---\nname: testing\ndescription: Testing.\n---\n{said}");
    for files in [
        &[("shop/AGENTS.md", said)][..],
        &[("shop/CLAUDE.md", "@docs/dev.md"), ("shop/docs/dev.md", said)],
        &[("shop/.claude/skills/testing/SKILL.md", &skill)],
    ] {
        let home = home();
        files.iter().for_each(|(path, text)| drop(home.write(path, text)));
        (1..=2)
            .for_each(|day| drop(home.write(&format!("history/{day}.jsonl"), lesson(day, "/srv/shop").pi())));
        assert!(
            home.ok(&["learn", "../history", "--reviewer", "none", "--explain"]).contains("says it already")
        );
        assert!(home.names(&["pending"]).is_empty());
    }
}

#[test]
fn secrets_paths_and_ids_are_neither_stored_nor_shown() {
    let home = home();
    let token = ["ghp", "Zk3vQ9xLp2WmT7rYb4NcH8dJf5GsA1eUo6Ki"].join("_");
    let session = |day| {
        let failed = Transcript::new(day, "/home/ana/shop").prompt(&format!("Use {token}")).fail(
            "make fetch",
            &format!("error: REPO_TOKEN is not set in /home/ana/.env for {token}\nprivate output"),
        );
        failed.ok(&format!("REPO_TOKEN={token} make fetch"))
    };
    (1..=2).for_each(|day| drop(home.write(&format!("history/{day}.jsonl"), session(day).claude_code())));
    let shown = mine(&home) + &home.ok(&["pending", "--json"]);
    assert!(shown.contains("REPO_TOKEN=<value> make fetch"), "{shown}");
    let stored =
        home.sql("SELECT marker || evidence FROM transcripts UNION SELECT content FROM proposals").concat();
    for private in [&token, "/home/ana", "private output", &session(1).id(), "history/1.jsonl"] {
        assert!(!shown.contains(private) && !stored.contains(private), "{private}");
    }
}

#[test]
fn wrong_usage_and_unknown_names_say_what_to_do() {
    let home = home();
    assert_eq!(home.run(&["learn", "--no-such-flag"]).code, Some(2));
    assert!(home.fails(&["approve", "nothing"]).contains("`wellworn pending`"));
    assert!(home.fails(&["read", "../nothing"]).contains("`wellworn list`"));
    assert!(home.fails(&["list", "--project", "missing"]).contains("cannot use missing"));
}
