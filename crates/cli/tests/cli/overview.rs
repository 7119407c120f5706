//! What the user is shown of waiting work, in one project or in all, and renaming.

use std::path::Path;

use serde_json::json;

use crate::upkeep::{learned, using};
use crate::{LESSON, field, home, home_with_draft, hooks, mine, new_skill, skill};

#[test]
fn pending_status_and_stats_cover_every_project() {
    let home = home_with_draft();
    home.repository("blog");
    let blog = home.arg("blog");
    home.ok(&[
        "new",
        "publish",
        "--file",
        &home.write("input.md", skill("publish", "Post.")),
        "--project",
        &blog,
    ]);

    let pending = home.json(&["pending", "--all", "--project", &blog]);
    assert_eq!([&pending[0]["name"], &pending[0]["project"]], [LESSON, "shop"]);
    let status = home.json(&["status", "--all"]);
    let waiting = |index: usize| json!([status[index]["project"], status[index]["pending"]]);
    assert_eq!([waiting(0), waiting(1)], [json!(["blog", 0]), json!(["shop", 1])]);

    std::fs::remove_dir_all(&blog).unwrap();
    assert_eq!(home.json(&["stats", "--all"])[0]["skills"][0]["name"], "publish");
    for (command, expected) in [("pending", LESSON), ("status", "1 proposal waiting"), ("stats", "publish")] {
        assert!(home.ok(&[command, "--all"]).contains(expected), "{command}");
    }
}

#[test]
fn the_log_has_each_draft_that_waits() {
    assert!(home_with_draft().ok(&["log"]).contains(&format!("waiting {LESSON}: create")));
}

#[test]
fn the_log_has_what_the_user_decided() {
    let home = home_with_draft();
    home.ok(&["reject", LESSON]);
    let approving = home_with_draft();
    approving.ok(&["approve", LESSON]);
    assert!(home.ok(&["log"]).contains(&format!("rejected {LESSON}: create")));
    assert!(approving.ok(&["log"]).contains(&format!("approved {LESSON}: create")));

    home.ok(&["import", &home.write("elsewhere/ship/SKILL.md", skill("ship", "First way."))]);
    home.ok(&["export", "--repo"]);
    home.write("shop/.agents/skills/ship/SKILL.md", skill("ship", "Second way."));
    home.ok(&["trust", "--yes"]);
    home.ok(&["trust", "--detach", "ship"]);
    let log = home.ok(&["log"]);
    for line in ["imported ship: from", "exported ship: to", "trusted ship: as .agents", "detached ship"] {
        assert!(log.contains(line), "{log}");
    }
}

#[test]
fn status_says_what_blocks_the_next_review_and_how_much_waits() {
    let home = home();
    home.set_day(0);
    home.ok(&["config", "set", "learning", "true"]);
    home.ok(&["config", "set", "reviewer", "command:cat"]);
    home.ok(&["config", "set", "daily.reviews", "0"]);
    home.set_day(1);
    let work = crate::lesson(1, &home.arg("shop"));
    let transcript = home.write("home/.claude/projects/shop/one.jsonl", work.claude_code());
    hooks::hook(
        &home,
        "claude-code",
        "Stop",
        json!({"session_id": work.id(), "transcript_path": transcript}),
    );
    home.ok(&["worker"]);
    let status = home.ok(&["status"]);
    assert!(status.contains("1 exchange waiting for a review"), "{status}");
    assert!(status.contains("blocked: the cap `daily.reviews` is reached"), "{status}");

    home.ok(&["config", "set", "daily.reviews", "5"]);
    assert_eq!(home.json(&["status"])["blocked_by"], json!(null));
    home.ok(&["config", "set", "reviewer", "auto"]);
    let log_before = home.ok(&["log"]);
    assert!(home.json(&["status"])["blocked_by"].is_string());
    assert_eq!(home.ok(&["log"]), log_before);
}

#[test]
fn bundled_skills_are_listed_only_where_they_apply() {
    let home = home();
    assert!(!home.ok(&["list"]).contains("godot") && !home.ok(&["stats"]).contains("godot"));
    assert!(home.ok(&["list", "--all"]).contains("which this project does not use"));
    home.write("shop/project.godot", "config_version=5\nconfig/features=PackedStringArray(\"4.2\")\n");
    assert!(home.ok(&["list"]).contains("godot") && home.ok(&["stats"]).contains("godot"));
}

#[test]
fn a_renamed_skill_keeps_its_files_history_owner_and_record() {
    let home = learned();
    using(&home, 1, |turn| turn.ok("npm run codegen").answer("Done."));
    mine(&home);
    let old_file = field(&home, LESSON, "path");
    let old_text = std::fs::read_to_string(&old_file).unwrap();

    home.ok(&["rename", LESSON, "codegen"]);
    assert!(!Path::new(&old_file).parent().unwrap().exists());
    let text = std::fs::read_to_string(field(&home, "codegen", "path")).unwrap();
    assert_eq!(text, old_text.replacen(LESSON, "codegen", 1));
    let stats = &home.json(&["stats", "codegen"])["skills"][0];
    assert_eq!(json!([stats["owner"], stats["invocations"]]), json!(["agent", 1]));
    assert_eq!(home.json(&["why", "codegen"])["proposals"][0]["status"], "approved");
    assert_eq!(home.json(&["recall", "Run the tests."])["triggered"], json!(["wellworn", "codegen"]));
    mine(&home);
    assert!(
        home.names(&["pending"]).is_empty() && !home.names(&["list", "--all"]).contains(&LESSON.to_owned())
    );

    home.ok(&["undo", "codegen", "--yes"]);
    assert_eq!(std::fs::read_to_string(&old_file).unwrap(), old_text);
    assert!(home.fails(&["read", "codegen"]).contains("no skill"));
}

#[test]
fn a_package_is_renamed_whole_and_no_other_skill_is_overwritten() {
    let home = home();
    for name in ["seed", "ship"] {
        new_skill(&home, name, &skill(name, "Text."));
    }
    for (name, new_name, error) in [
        ("seed", "ship", "already exists"),
        ("seed", "godot", "already exists"),
        ("seed", "../out", "cannot be a skill's name"),
        ("godot", "engine", "bundled"),
        ("none", "some", "no skill"),
    ] {
        assert!(home.fails(&["rename", name, new_name]).contains(error), "{name} to {new_name}");
    }
    let script = |name: &str| Path::new(&field(&home, name, "path")).with_file_name("run.sh");
    std::fs::write(script("seed"), "true\n").unwrap();
    home.ok(&["rename", "seed", "fill"]);
    assert_eq!(std::fs::read_to_string(script("fill")).unwrap(), "true\n");
    home.ok(&["revert", "fill", "1"]);
    assert!(home.ok(&["read", "fill"]).contains("name: fill"));
}

#[test]
fn only_a_line_that_the_user_typed_is_taken_for_a_command() {
    let home = home_with_draft();
    let approve = format!("$wellworn approve {LESSON}");
    for (host, fields) in [
        ("codex", json!({"prompt": approve, "agent_id": "child"})),
        ("codex", json!({"prompt": format!("Please run {approve}")})),
        ("codex", json!({"prompt": "$wellworn should remember this"})),
        ("claude-code", json!({"prompt": format!("/wellworn approve {LESSON}")})),
        ("opencode", json!({"prompt": format!("/wellworn approve {LESSON}")})),
    ] {
        assert_eq!(hooks::hook(&home, host, "UserPromptSubmit", fields)["decision"], json!(null));
    }
    let refused = hooks::hook(&home, "pi", "UserCommand", json!({"prompt": "/wellworn forget --all"}));
    assert!(
        refused["ok"] == false && refused["reply"].as_str().unwrap().starts_with("Follow /wellworn with")
    );
    assert_eq!(home.names(&["pending"]), [LESSON]);

    let answer = hooks::hook(&home, "codex", "UserPromptSubmit", json!({"prompt": approve}));
    assert!(answer["decision"] == "block" && answer["reason"].as_str().unwrap().starts_with("Approved"));
}
