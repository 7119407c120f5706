//! Managing skills, by command and by hand.

use std::fs;
use std::path::PathBuf;

use serde_json::json;
use wellworn_testkit::Home;

use crate::{LESSON, field, home, home_with_draft, new_skill, skill};

fn learned() -> Home {
    let home = home_with_draft();
    home.ok(&["approve", LESSON]);
    home
}

fn path(home: &Home, name: &str) -> PathBuf {
    field(home, name, "path").into()
}

fn bodies(home: &Home, name: &str) -> Vec<String> {
    home.json(&["history", name])
        .as_array()
        .unwrap()
        .iter()
        .map(|revision| revision["body"].as_str().unwrap().trim().to_owned())
        .collect()
}

#[test]
fn undo_walks_back_and_revert_goes_anywhere() {
    let home = home();
    new_skill(&home, "ship", &skill("ship", "one").replace("name: ship", "name: other"));
    assert_eq!(home.ok(&["read", "ship"]), skill("ship", "one"));
    ["two", "three"].iter().for_each(|body| {
        drop(home.ok(&["edit", "ship", "--file", &home.write("input.md", skill("ship", body))]))
    });
    let refused = home.run(&["undo", "ship"]);
    assert!(refused.code == Some(2) && refused.out.contains("-three\n+two") && refused.err.contains("--yes"));
    (0..3).for_each(|_| drop(home.ok(&["undo", "--yes"])));
    assert_eq!(field(&home, "ship", "state"), "archived");
    assert!(home.fails(&["undo", "ship", "--yes"]).contains("nothing left"));
    home.ok(&["revert", "ship", "3"]);
    assert_eq!(bodies(&home, "ship"), ["one", "two", "three", "two", "one", "one", "three"]);
    assert_eq!(fs::read_to_string(path(&home, "ship")).unwrap(), skill("ship", "three"));
    assert!(home.fails(&["revert", "ship", "99"]).contains("revisions 1 to 7"));
}

#[test]
fn delete_leaves_discovery_and_restore_brings_everything_back() {
    let home = home();
    new_skill(&home, "ship", &skill("ship", "one"));
    let file = path(&home, "ship");
    fs::write(file.with_file_name("notes.txt"), "beside").unwrap();
    assert_eq!(home.run(&["delete", "ship"]).code, Some(2));
    home.ok(&["delete", "ship", "--yes"]);
    assert!(
        !home.names(&["list"]).contains(&"ship".into())
            && home.names(&["list", "--all"]).contains(&"ship".into())
    );
    assert!(
        path(&home, "ship").exists()
            && fs::read_dir(file.ancestors().nth(2).unwrap()).unwrap().next().is_none()
    );
    home.ok(&["restore", "ship"]);
    assert_eq!(fs::read_to_string(file.with_file_name("notes.txt")).unwrap(), "beside");
}

#[test]
fn any_change_by_a_person_makes_a_skill_theirs_until_they_hand_it_back() {
    let changes: [&dyn Fn(&Home); 5] = [
        &|home| drop(home.ok(&["edit", LESSON, "--file", &home.write("input.md", skill(LESSON, "Mine."))])),
        &|home| fs::write(path(home, LESSON), skill(LESSON, "Mine.")).unwrap(),
        &|home| drop(home.ok(&["set", LESSON, "--manual"])),
        &|home| drop(home.ok(&["promote", LESSON])),
        &|home| drop(home.ok(&["delete", LESSON, "--yes"])),
    ];
    for change in changes {
        let home = learned();
        change(&home);
        home.ok(&["revert", LESSON, "1"]);
        assert_eq!(field(&home, LESSON, "owner"), "user");
        home.ok(&["set", LESSON, "--hand-back"]);
        assert_eq!(field(&home, LESSON, "owner"), "agent");
    }
}

#[test]
fn a_promoted_skill_is_in_every_project_and_a_project_skill_wins() {
    let home = learned();
    home.repository("blog");
    let scope_in_blog = || {
        home.run(&["read", LESSON, "--json", "--project", "../blog"])
            .out
            .split("\"scope\":")
            .nth(1)
            .map(|rest| rest[1..9].to_owned())
    };
    assert_eq!(scope_in_blog(), None);
    home.ok(&["promote", LESSON, "--scope", "personal"]);
    assert_eq!(scope_in_blog().as_deref(), Some("personal"));
    home.ok(&["undo", LESSON, "--yes"]);
    assert_eq!(scope_in_blog(), None);
    home.ok(&["promote", LESSON, "--scope", "personal"]);
    new_skill(&home, LESSON, &skill(LESSON, "Here."));
    assert_eq!(
        (field(&home, LESSON, "scope"), home.names(&["list"]).iter().filter(|name| *name == LESSON).count()),
        ("project".into(), 1)
    );
}

#[test]
fn a_rejection_can_be_taken_back() {
    let home = home_with_draft();
    home.ok(&["reject", LESSON]);
    home.ok(&["restore", LESSON]);
    assert_eq!(home.names(&["pending"]), [LESSON]);
}

#[test]
fn approve_all_goes_on_past_a_stale_proposal() {
    let home = home();
    home.ok(&["learn", crate::EXAMPLES, "--reviewer", "none"]);
    new_skill(&home, "migrate-the-database", &skill("migrate-the-database", "Mine."));
    let results: serde_json::Value = serde_json::from_str(&home.run(&["approve-all", "--json"]).out).unwrap();
    assert_eq!(
        [&results[1]["result"], &results[2]["result"], &results[3]["result"]],
        ["approved", "stale", "approved"]
    );
    assert_eq!(field(&home, "migrate-the-database", "body"), "Mine.\n");
}

#[test]
fn files_dropped_edited_or_removed_take_effect_and_a_broken_one_is_named() {
    let home = learned();
    let folder = path(&home, LESSON).ancestors().nth(2).unwrap().to_owned();
    let flat = "\u{feff}---\r\nname: Other Name\r\ndescription: Build for AWS: ECS\r\ntriggers: aws, ecs\r\nengine_version: >=3\r\nversion: 1.10\r\n---\r\nBody\r\n";
    fs::write(folder.join("aws.md"), flat).unwrap();
    fs::write(folder.join("broken.md"), "---\ndescription: \"open\n---\n").unwrap();
    let listed = home.run(&["list"]);
    assert!(
        listed.out.contains("Build for AWS: ECS")
            && !listed.out.contains("broken")
            && listed.err.contains("broken.md is not loaded: its frontmatter is not valid YAML")
    );
    let aws = home.json(&["read", "aws"]);
    assert_eq!(
        [&aws["triggers"], &aws["engine_version"], &aws["version"]],
        [&json!(["aws", "ecs"]), &json!(">=3"), &json!("1.10")]
    );
    assert_eq!(fs::read_to_string(folder.join("aws.md")).unwrap(), flat);
    assert_eq!(home.run(&["check"]).code, Some(1));

    fs::write(folder.join("aws.md"), b"caf\xe9").unwrap();
    home.ok(&["undo", "aws", "--yes"]);
    assert_eq!(
        (fs::read_to_string(folder.join("aws.md")).unwrap(), bodies(&home, "aws").len()),
        (flat.into(), 3)
    );
    fs::remove_dir_all(folder.join(LESSON)).unwrap();
    assert!(!home.names(&["list"]).contains(&LESSON.into()));
    home.ok(&["restore", LESSON]);
    assert!(folder.join(LESSON).join("SKILL.md").exists());
}

#[test]
fn formatting_and_unknown_keys_survive_the_switch() {
    for header in
        ["# Mine.\nx-team:   [a, b]  # keep\n", "metadata:\n    author: ana\nz: 1\n", "metadata: {a: b}\n"]
    {
        let home = home();
        let text = format!("---\nname: ship\ndescription: >\n  Ships\n  things.\n{header}---\n\nBody  \n");
        new_skill(&home, "ship", &text);
        home.ok(&["set", "ship", "--manual"]);
        assert_eq!(field(&home, "ship", "is_manual"), "true");
        home.ok(&["set", "ship", "--auto"]);
        assert_eq!(field(&home, "ship", "text"), text);
    }
}

#[test]
fn an_invalid_edit_loses_no_typing() {
    let mut home = home();
    new_skill(&home, "ship", &skill("ship", "one"));
    home.set("EDITOR", &format!("cp {}", home.write("typed.md", "An hour's work.")));
    let error = home.fails(&["edit", "ship"]);
    let kept = error.split("kept in ").nth(1).unwrap().split(';').next().unwrap();
    assert_eq!(
        (fs::read_to_string(kept).unwrap(), field(&home, "ship", "body")),
        ("An hour's work.".into(), "one\n".into())
    );
    home.write("typed.md", skill("ship", "two"));
    home.ok(&["edit", "ship"]);
    assert_eq!(field(&home, "ship", "body"), "two\n");
}

#[test]
fn external_skills_are_listed_and_never_written() {
    let home = home();
    home.write("shop/.agents/skills/theirs/SKILL.md", skill("theirs", "one"));
    assert_eq!(field(&home, "theirs", "scope"), "external");
    for arguments in
        [&["delete", "theirs", "--yes"][..], &["set", "theirs", "--manual"], &["promote", "theirs"]]
    {
        assert!(home.fails(arguments).contains("another tool's"));
    }
}

#[test]
fn bad_names_and_control_characters_do_no_harm() {
    let home = home();
    let file = home.write("input.md", skill("ship", "\x1b]0;title\x07\x1b[2Jtext"));
    ["../up", "Ship", "a--b", ""].iter().for_each(|name| {
        assert!(home.fails(&["new", name, "--file", &file]).contains("cannot be a skill's name"))
    });
    home.ok(&["new", "ship", "--file", &file]);
    assert!(
        [&["read", "ship"][..], &["history", "ship", "--diff"]]
            .iter()
            .all(|arguments| !home.ok(arguments).contains(['\x1b', '\x07']))
    );
}

#[test]
fn forget_erases_evidence_and_keeps_skills() {
    let home = crate::reviewer::home();
    crate::reviewer::propose(&home, crate::reviewer::create(json!({})));
    crate::reviewer::add(&home, &crate::lesson(9, &home.arg("shop")));
    crate::reviewer::queue_only(&home);
    home.ok(&["forget", "--yes"]);
    let read = "SELECT evidence FROM transcripts WHERE evidence IS NOT NULL UNION SELECT turn FROM exchanges WHERE turn IS NOT NULL";
    assert!(home.sql(read).is_empty());
    // The error that the skill answers is part of its text, and stays.
    let quoted = home.sql("SELECT content FROM proposals UNION SELECT reason FROM revisions");
    assert!(!quoted.concat().contains("tests passing"));
    assert_eq!(field(&home, "generate-client", "state"), "active");
}
