//! Off means off: `learning`, `exclude`, and what is kept while nothing will use it.

use std::fs;

use wellworn_core::time::DAY;
use wellworn_testkit::{Home, Transcript};

use crate::reviewer::{add, configure, prompts};
use crate::traces::*;

const REMOTE: &str = "git@example.com:Acme/shop.git";
const OFF_HERE: &[&str] = &["config", "set", "learning", "false", "--here"];

fn clone_with_remote(home: &Home, folder: &str, remote: &str) {
    home.repository(folder);
    home.git(folder, &["remote", "add", "origin", remote]);
}

/// `shop` is a repository in which learning is off.
fn with_shop_off() -> Home {
    let home = learning_home();
    clone_with_remote(&home, "shop", REMOTE);
    home.ok(OFF_HERE);
    home
}

/// Neither the worker nor `learn --all`, typed in another project, keeps or sends the private word.
#[track_caller]
fn assert_kept_out(home: &Home) {
    home.repository("blog");
    add(home, &talk(home, 99, "blog", PUBLIC));
    home.ok(&["learn", "--all", "--yes", "--project", "../blog"]);
    home.ok(&["worker", "--project", "../blog"]);
    assert!(was_sent(home, PUBLIC), "the other project is still learned from");
    assert!(!was_sent(home, PRIVATE), "{}", prompts(home).concat());
    assert!(!is_stored(home, PRIVATE));
}

#[test]
fn a_switch_holds_below_its_folder_and_in_every_clone() {
    let home = with_shop_off();
    home.write("shop/web/index.html", "");
    // A submodule's git folder lies inside its parent's.
    home.write("shop/.git/modules/.keep", "");
    home.git("shop/vendor", &["init", "-q", "--separate-git-dir", "../.git/modules/vendor"]);
    home.git("shop", &["worktree", "add", "-q", "../tree"]);
    home.git("", &["clone", "-q", "shop", "local-clone"]);
    clone_with_remote(&home, "second", "https://ana@example.com/acme/shop/");
    clone_with_remote(&home, "aliased", "work:acme/shop");
    let folders = ["shop", "shop/web", "shop/vendor", "tree", "local-clone", "second", "aliased"];
    for (number, folder) in (1..).zip(folders) {
        finish(&home, &talk(&home, number, folder, PRIVATE));
        assert_eq!(
            home.json(&["config", "get", "learning", "--project", &home.arg(folder)]),
            false,
            "{folder}"
        );
    }
    assert_kept_out(&home);
}

#[test]
fn a_switch_outside_git_holds_in_a_subfolder() {
    let home = learning_home();
    home.ok(OFF_HERE);
    home.write("shop/notes/todo.txt", "");
    finish(&home, &talk(&home, 1, "shop/notes", PRIVATE));
    assert_kept_out(&home);
}

#[test]
fn a_switch_holds_for_a_new_clone_in_the_same_folder() {
    let home = with_shop_off();
    fs::remove_dir_all(home.path("shop")).unwrap();
    clone_with_remote(&home, "shop", "https://example.com/acme/shop");
    finish(&home, &talk(&home, 1, "shop", PRIVATE));
    assert_kept_out(&home);
}

#[test]
fn a_switch_follows_a_move_or_a_copy_that_has_no_remote() {
    let home = learning_home();
    home.repository("client");
    home.write("notes/todo.txt", "");
    for folder in ["../client", "../notes"] {
        home.ok(&[OFF_HERE, &["--project", folder]].concat());
    }
    assert!(home.program("cp").args(["-R", "../client", "../copy"]).status().unwrap().success());
    fs::rename(home.path("client"), home.path("moved")).unwrap();
    fs::rename(home.path("notes"), home.path("moved-notes")).unwrap();
    for (number, folder) in (1..).zip(["copy", "moved", "moved-notes"]) {
        add(&home, &talk(&home, number, folder, PRIVATE));
    }
    assert_kept_out(&home);
}

#[test]
fn a_switch_outlives_the_data_folder() {
    let mut home = crate::reviewer::home();
    home.database_url = None;
    clone_with_remote(&home, "shop", REMOTE);
    home.ok(OFF_HERE);
    let settings = home.read("data/config.toml");
    fs::remove_dir_all(home.path("data")).unwrap();
    home.write("data/config.toml", settings);
    home.ok(&["setup", "pi", "--yes"]);
    clone_with_remote(&home, "second", "https://example.com/acme/shop");
    finish(&home, &talk(&home, 1, "shop", PRIVATE));
    finish(&home, &talk(&home, 2, "second", PRIVATE));
    assert_kept_out(&home);

    assert!(
        home.fails(&["config", "unset", "learning", "--here", "--project", "../second"]).contains("there")
    );
    assert_eq!(home.json(&["config", "unset", "learning", "--here"])["value"], true);
}

#[test]
fn a_switch_of_the_first_release_holds_in_other_clones() {
    let mut home = crate::reviewer::home();
    home.database_url = None;
    clone_with_remote(&home, "shop", REMOTE);
    with_first_format(&home);
    configure(&home, &format!("learning = true\n[projects.{OLD_ID}]\nlearning = false\n"));
    clone_with_remote(&home, "second", "https://example.com/acme/shop");
    add(&home, &talk(&home, 1, "shop", PRIVATE));
    add(&home, &talk(&home, 2, "second", PRIVATE));
    assert_kept_out(&home);
    assert!(home.read("data/config.toml").contains("example.com/acme/shop"));
}

#[test]
fn a_conversation_that_touches_the_folder_is_kept_out_whole() {
    let home = with_shop_off();
    home.write("shop/Cargo.toml", "");
    let scripts = [
        "cd shop && make",
        "cat shop/Cargo.toml",
        "cat shop/since-removed.txt",
        "git -C shop log",
        "cargo test --manifest-path=shop/Cargo.toml",
        "make report > shop/report.txt",
    ];
    for (number, script) in (1..).zip(scripts) {
        finish(&home, &talk(&home, number, "", PRIVATE).prompt("One more thing.").ok(script).answer("Done."));
        assert!(!was_sent(&home, PRIVATE), "{script}");
    }
    finish(&home, &talk(&home, 20, "", PRIVATE).prompt("Fix it.").edit("shop/src/main.rs").answer("Done."));
    home.ok(&["learn", "--yes", "--project", ".."]);
    assert_kept_out(&home);
}

#[test]
fn a_new_limit_takes_back_what_was_read_before_it() {
    let limits = [OFF_HERE, &["config", "set", "exclude", "shop"]];
    for limit in limits {
        let home = learning_home();
        home.repository("shop");
        home.repository("blog");
        hold_reviews(&home);
        finish(&home, &talk(&home, 1, "shop", PRIVATE));
        finish(&home, &talk(&home, 2, "", PRIVATE).prompt("Build it.").ok("cd shop && make").answer("Done."));
        finish(&home, &talk(&home, 3, "blog", PUBLIC));
        assert!(is_queued(&home, PRIVATE));
        home.ok(limit);
        assert!(!is_queued(&home, PRIVATE));
        home.ok(&["config", "unset", "daily.reviews"]);
        home.ok(&["worker"]);
        assert!(was_sent(&home, PUBLIC), "another project loses nothing");
        home.ok(&["learn", "--all", "--yes", "--project", "../blog"]);
        assert!(!was_sent(&home, PRIVATE), "{limit:?}");
    }
}

#[test]
fn a_removed_worktree_is_known_by_its_remote() {
    let home = with_shop_off();
    let header = format!(r#""git":{{"repository_url":"{REMOTE}","branch":"pay"}},"source":"cli""#);
    let rollout = talk(&home, 1, "gone/pay", PRIVATE).codex().replace(r#""source":"cli""#, &header);
    let path = home.write("home/.codex/sessions/rollout-1.jsonl", rollout);
    home.repository("other");
    home.run(&["learn", &path, "--yes", "--project", "../other"]);
    assert_kept_out(&home);
}

#[test]
fn only_a_learn_typed_for_that_project_overrides_its_switch() {
    let home = with_shop_off();
    add(&home, &talk(&home, 1, "shop", PRIVATE));
    home.run(&["learn", "--all", "--yes"]);
    assert!(!was_sent(&home, PRIVATE));
    home.ok(&["learn", "--yes"]);
    assert!(was_sent(&home, PRIVATE));
}

#[test]
fn nothing_overrides_an_exclusion() {
    let home = learning_home();
    home.write("disk/clients/alpha/src/main.rs", "");
    std::os::unix::fs::symlink(home.path("disk/clients"), home.path("home/clients")).unwrap();
    home.write("shop/payroll/export.py", "");
    home.ok(&["config", "set", "exclude", r#"["~/clients/*", "payroll"]"#]);
    for (number, folder) in (1..).zip(["home/clients/alpha", "disk/clients/alpha/src", "shop/payroll"]) {
        let path = add(&home, &talk(&home, number, folder, PRIVATE));
        home.run(&["learn", "--yes", "--project", &home.arg(folder)]);
        home.run(&["learn", &path, "--yes", "--project", "."]);
    }
    assert!(!home.run(&["sessions", "--all"]).out.contains("alpha"));
    assert_kept_out(&home);
}

#[test]
fn a_pattern_that_could_never_match_is_refused() {
    let home = crate::home();
    for pattern in ["./clients", "../clients", "$HOME/clients", "clients/[a"] {
        assert!(home.fails(&["config", "set", "exclude", pattern]).contains("`exclude`"), "{pattern}");
    }
}

#[test]
fn switching_on_does_not_reach_back() {
    for (key, off, scope) in
        [("learning", "false", None), ("learning", "false", Some("--here")), ("reviewer", "none", None)]
    {
        let home = learning_home();
        let on = home.ok(&["config", "get", key]);
        let set = |value: &str| home.ok(&[&["config", "set", key, value], scope.as_slice()].concat());
        set(off);
        let session = talk(&home, 1, "shop", PRIVATE);
        finish(&home, &session);
        assert!(!is_queued(&home, PRIVATE));
        set(on.trim());
        finish(&home, &with_turn(session, PUBLIC));
        assert!(was_sent(&home, PUBLIC), "{key} {scope:?}");
        assert!(!prompts(&home).concat().contains(&format!("The {PRIVATE} tests pass")), "{key} {scope:?}");
        assert!(key == "reviewer" || !is_stored(&home, PRIVATE) && !was_sent(&home, PRIVATE), "{scope:?}");
    }
}

#[test]
fn switching_off_erases_what_waits_even_when_done_in_the_file() {
    // Evidence has no reply but those that follow a failure.
    let reply = "It is a stale cache.";
    for is_by_hand in [false, true] {
        let home = learning_home();
        hold_reviews(&home);
        finish(&home, &talk(&home, 1, "shop", PRIVATE).prompt("Why?").ok("make").answer(reply));
        assert!(is_stored(&home, reply));
        if is_by_hand {
            home.write("data/config.toml", "learning = true\nreviewer = \"none\"\n");
            home.ok(&["worker"]);
        } else {
            home.ok(&["config", "set", "learning", "false"]);
        }
        assert!(!is_stored(&home, reply), "by hand: {is_by_hand}");
    }
}

#[test]
fn what_waits_expires_and_does_not_come_back() {
    let mut home = learning_home();
    hold_reviews(&home);
    home.ok(&["config", "set", "keep_days", "3"]);
    let session = talk(&home, 1, "shop", PRIVATE);
    finish(&home, &session);
    for (days, is_kept) in [(2, true), (4, false)] {
        home.set("WELLWORN_CLOCK_AHEAD", &(days * DAY).to_string());
        home.ok(&["worker"]);
        assert_eq!(is_queued(&home, PRIVATE), is_kept, "after {days} days");
    }
    finish(&home, &session.prompt("Thanks.").answer("You are welcome."));
    assert!(!is_queued(&home, PRIVATE));
}

#[test]
fn a_dry_run_keeps_and_sends_nothing() {
    let home = crate::reviewer::home();
    add(&home, &talk(&home, 1, "shop", PRIVATE));
    for command in ["learn", "review"] {
        home.ok(&[command, "--dry-run"]);
        assert!(home.ok(&[command, "--show-prompt"]).contains(PRIVATE));
    }
    assert!(!is_stored(&home, PRIVATE) && prompts(&home).is_empty());
}

#[test]
fn strict_keeps_actions_and_no_words() {
    let home = crate::reviewer::home();
    configure(&home, "strict = true");
    let session = Transcript::new(1, &home.arg("shop")).prompt(&format!("Always call it {PRIVATE}."));
    add(
        &home,
        &session
            .fail("make", "Error: no rule")
            .answer(&format!("{PRIVATE} lacks a rule."))
            .ok("make marigold"),
    );
    home.ok(&["learn", "--reviewer", "none"]);
    assert!(is_stored(&home, PUBLIC) && !is_stored(&home, PRIVATE));
}

#[test]
fn only_its_owner_can_read_the_data_folder() {
    use std::os::unix::fs::PermissionsExt;
    let home = crate::home();
    home.ok(&["list"]);
    assert_eq!(home.path("data").metadata().unwrap().permissions().mode() & 0o077, 0);
    assert_eq!(fs::read_dir(home.path("shop")).unwrap().count(), 0);
}
