//! A project keeps its own skills.

use std::fs;

use serde_json::{Value, json};
use wellworn_testkit::{Home, Transcript};

use crate::hooks::hook;
use crate::reviewer::add;
use crate::{BINARY, LESSON, home, lesson, skill};

fn give_skill(home: &Home, folder: &str, name: &str) {
    let file = home.write("input.md", skill(name, "Tag it."));
    home.ok(&["new", name, "--file", &file, "--project", &home.arg(folder)]);
}

/// The project's own skills.
fn skills_in(home: &Home, folder: &str) -> Vec<String> {
    let listed = home.json(&["list", "--project", &home.arg(folder)]);
    let own = listed.as_array().unwrap().iter().filter(|skill| skill["scope"] == "project");
    own.map(|skill| skill["name"].as_str().unwrap().to_owned()).collect()
}

fn is_sent(home: &Home, folder: &str, name: &str) -> bool {
    let event = json!({"cwd": home.arg(folder), "session_id": "", "prompt": format!("${name}")});
    hook(home, "codex", "UserPromptSubmit", event).to_string().contains("Tag it.")
}

fn orphans(home: &Home) -> Vec<Value> {
    let mut projects = home.json(&["projects"]).as_array().unwrap().clone();
    projects.retain(|project| project["is_orphan"] == true && project["skills"] != 0);
    projects
}

fn clone_starter(home: &Home, folder: &str) {
    if !home.path("starter").exists() {
        home.repository("starter");
    }
    home.git("", &["clone", "-q", "starter", folder]);
}

#[test]
fn a_bare_repository_its_top_folder_and_its_worktrees_are_one_project() {
    let home = home();
    home.repository("starter");
    home.git("", &["clone", "-q", "--bare", "starter", "site/.bare"]);
    home.write("site/.git", "gitdir: ./.bare\n");
    home.git("site", &["worktree", "add", "-q", "one"]);
    home.git("site", &["worktree", "add", "-q", "two"]);
    give_skill(&home, "site/one", "ship");
    for folder in ["site", "site/two", "site/one"] {
        assert_eq!(skills_in(&home, folder), ["ship"], "{folder}");
    }
}

#[test]
fn nothing_takes_over_a_project_whose_drive_is_away() {
    // The drive is mounted above the project, or right at its folder.
    for mount_point in ["drive", "drive/site"] {
        let home = home();
        clone_starter(&home, "drive/site");
        give_skill(&home, "drive/site", "ship");
        assert!(home.program("cp").args(["-Rp", "../drive/site", "../copy"]).status().unwrap().success());
        fs::rename(home.path(mount_point), home.path("away")).unwrap();
        fs::create_dir(home.path(mount_point)).unwrap();
        clone_starter(&home, "scratch");
        assert!(
            skills_in(&home, "scratch").is_empty() && skills_in(&home, "copy").is_empty(),
            "{mount_point}"
        );
        fs::rename(home.path("away"), home.path(mount_point)).unwrap();
        assert_eq!(skills_in(&home, "drive/site"), ["ship"]);
    }
}

#[test]
fn a_move_to_another_disk_keeps_the_skills() {
    let home = home();
    clone_starter(&home, "site");
    give_skill(&home, "site", "ship");
    assert!(home.program("cp").args(["-Rp", "../site", "../moved"]).status().unwrap().success());
    fs::remove_dir_all(home.path("site")).unwrap();
    assert_eq!(skills_in(&home, "moved"), ["ship"]);
}

#[test]
fn a_new_clone_gets_neither_the_skills_nor_the_history_of_the_last_until_it_is_linked() {
    let home = home();
    clone_starter(&home, "site");
    give_skill(&home, "site", "ship");
    for day in 1..=2 {
        add(&home, &lesson(day, &home.arg("site")));
    }
    fs::remove_dir_all(home.path("site")).unwrap();
    clone_starter(&home, "site");

    let hint = || home.run(&["list", "--project", "../site"]).err;
    assert!(hint().contains("wellworn link site-") && !hint().contains("wellworn link"));
    home.run(&["learn", "--reviewer", "none", "--project", "../site"]);
    assert!(home.names(&["pending", "--project", "../site"]).is_empty());
    assert!(skills_in(&home, "site").is_empty() && !is_sent(&home, "site", "ship"));

    home.ok(&["link", orphans(&home)[0]["id"].as_str().unwrap(), "--project", "../site"]);
    assert!(is_sent(&home, "site", "ship") && orphans(&home).is_empty());
    home.ok(&["learn", "--reviewer", "none", "--project", "../site"]);
    assert_eq!(home.names(&["pending", "--project", "../site"]), [LESSON]);
}

#[test]
fn a_linked_clone_shares_the_skills_until_the_link_is_removed() {
    let home = home();
    clone_starter(&home, "first");
    clone_starter(&home, "second");
    give_skill(&home, "first", "ship");
    give_skill(&home, "second", "ship");
    let link = ["link", "first", "--project", "../second"];
    assert!(home.fails(&link).contains("both projects have a skill named ship"));
    home.ok(&["delete", "ship", "--yes", "--project", "../second"]);
    give_skill(&home, "second", "deploy");
    home.ok(&link);
    assert_eq!(skills_in(&home, "first"), ["deploy", "ship"]);
    assert!(is_sent(&home, "second", "ship"));
    assert_eq!(home.json(&["projects"])[0]["linked"], json!([home.arg("second")]));

    home.ok(&["link", "--remove", "--project", "../second"]);
    assert!(skills_in(&home, "second").is_empty() && !is_sent(&home, "second", "ship"));
    assert_eq!(skills_in(&home, "first"), ["deploy", "ship"]);
}

#[test]
fn a_link_leaves_no_proposal_behind() {
    let home = crate::reviewer::home();
    home.ok(&["config", "set", "approval.create", "ask"]);
    crate::reviewer::propose(&home, crate::reviewer::create(json!({})));
    home.repository("blog");
    give_skill(&home, "blog", "ship");
    assert!(home.fails(&["link", "blog"]).contains("wellworn pending"));
    home.ok(&["approve-all"]);
    home.ok(&["link", "blog"]);
    assert_eq!(skills_in(&home, "blog"), ["generate-client", "ship"]);
}

#[test]
fn a_repository_at_home_claims_no_folder_below_it() {
    let home = home();
    home.repository("home");
    home.write("home/clients/alpha/notes.txt", "");
    home.write("home/clients/beta/notes.txt", "");
    give_skill(&home, "home/clients/alpha", "ship");
    assert!(is_sent(&home, "home/clients/alpha", "ship") && !is_sent(&home, "home/clients/beta", "ship"));
    assert!(skills_in(&home, "home").is_empty());
}

#[test]
fn an_older_database_orphans_no_newer_project() {
    let home = Home::on_sqlite(BINARY);
    give_skill(&home, "shop", "deploy");
    let older = fs::read(home.path("data/wellworn.db")).unwrap();
    home.repository("blog");
    give_skill(&home, "blog", "ship");
    home.write("data/wellworn.db", older);
    assert_eq!(skills_in(&home, "blog"), ["ship"]);
    assert_eq!(skills_in(&home, "shop"), ["deploy"]);
}

#[test]
fn a_repair_keeps_orphans_and_gives_no_project_to_its_linked_folder() {
    let home = Home::on_sqlite(BINARY);
    clone_starter(&home, "site");
    give_skill(&home, "site", "deploy");
    fs::remove_dir_all(home.path("site")).unwrap();
    clone_starter(&home, "site");
    give_skill(&home, "site", "ship");
    for folder in ["second", "third", "fourth"] {
        clone_starter(&home, folder);
        home.ok(&["link", "../site", "--project", &home.arg(folder)]);
    }
    home.write("data/wellworn.db", "not a database");
    home.run(&["doctor", "--repair", "--yes"]);
    assert_eq!(skills_in(&home, "site"), ["ship"]);
    assert_eq!(orphans(&home).len(), 1);
}

#[test]
fn work_belongs_to_the_checkout_in_which_it_ran() {
    for learn in [["--all", "--project", ".."], ["--yes", "--project", "."]] {
        let home = home();
        home.repository("shop");
        for day in 1..=2 {
            let session = Transcript::new(day, &home.arg(""))
                .prompt("Get the tests passing.")
                .fail("cd shop && npm test", "Error: Cannot find module './gen/client'")
                .ok("cd shop && npm run codegen")
                .ok("cd shop && npm test")
                .answer("They pass.");
            add(&home, &session);
        }
        home.ok(&[&["learn", "--reviewer", "none"], &learn[..]].concat());
        assert_eq!(home.names(&["pending"]), [LESSON], "{learn:?}");
        assert!(home.names(&["pending", "--project", ".."]).is_empty());
    }
}

#[test]
fn the_history_of_a_removed_worktree_is_found_by_its_branch() {
    let home = home();
    let remote = "https://example.com/acme/shop.git";
    for folder in ["shop", "other-client"] {
        home.repository(folder);
        home.git(folder, &["remote", "add", "origin", remote]);
        home.ok(&["list", "--project", &home.arg(folder)]);
    }
    home.git("shop", &["worktree", "add", "-q", "-b", "pay", "../shop-pay"]);
    home.git("shop", &["worktree", "remove", "../shop-pay"]);
    let header = format!(r#""git":{{"repository_url":"{remote}","branch":"pay"}},"source":"cli""#);
    for day in 1..=2 {
        let rollout = lesson(day, &home.arg("shop-pay")).codex().replace(r#""source":"cli""#, &header);
        home.write(&format!("home/.codex/sessions/rollout-{day}.jsonl"), rollout);
    }
    home.ok(&["learn", "--all", "--reviewer", "none"]);
    assert_eq!(home.names(&["pending"]), [LESSON]);
    assert!(home.names(&["pending", "--project", "../other-client"]).is_empty());
}
