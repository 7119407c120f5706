//! `doctor` fails whenever learning is on and cannot happen, and `setup` goes on where it can.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;
use wellworn_core::time::{Clock, DAY};
use wellworn_testkit::{Answer, Home, Model};

use crate::hooks::hook;
use crate::{lesson, reviewer, routes};

const VERSION_ONLY: &str = "[ \"$1\" != --version ] || { echo \"$VERSION (Claude Code)\"; exit; }";

fn install(home: &Home, program: &str, script: &str) {
    let file = home.write(&format!("bin/{program}"), format!("#!/bin/sh\n{script}\n"));
    std::fs::set_permissions(file, Permissions::from_mode(0o755)).unwrap();
}

fn home_with_claude_code() -> Home {
    let mut home = crate::home();
    home.set("VERSION", "2.1.169");
    install(
        &home,
        "claude",
        &format!("{VERSION_ONLY}\necho \"error: unknown option '--safe-mode'\" >&2; exit 1"),
    );
    let plan = home.ok(&["setup", "--yes"]);
    assert!(plan.contains("`effort` xhigh") && plan.contains("stops a call at $2.00"), "{plan}");
    home.ok(&["doctor"]);
    home
}

#[track_caller]
fn assert_fault(home: &Home, remedy: &str) {
    let doctor = home.run(&["doctor"]);
    assert!(doctor.code == Some(1) && doctor.out.contains(remedy), "{}", doctor.out);
}

#[test]
fn an_agent_that_is_too_old_is_named_with_the_version_to_get() {
    let mut home = home_with_claude_code();
    home.set("VERSION", "2.1.160");
    let remedy = "claude-code 2.1.160 is too old: upgrade it to 2.1.169";
    assert_fault(&home, remedy);
    assert!(home.run(&["setup", "--yes"]).err.contains(remedy));
    routes::hold(&home, "claude-code");
    assert!(home.fails(&["review"]).contains(remedy));
}

#[test]
fn a_setting_that_lets_no_review_run_is_a_fault() {
    let home = home_with_claude_code();
    for key in ["max_changes", "daily.reviews", "daily.tokens", "daily.usd"] {
        home.ok(&["config", "set", key, "0"]);
        assert_fault(&home, &format!("wellworn config unset {key}"));
        home.ok(&["config", "unset", key]);
    }
    home.ok(&["setup", "--remove", "--yes"]);
    home.ok(&["config", "set", "learning", "true"]);
    assert_fault(&home, "no agent is set up");
}

#[test]
fn a_login_with_no_usage_figure_needs_the_daily_caps_alone() {
    let mut home = home_with_claude_code();
    home.write("home/.claude/.credentials.json", "{}");
    hook(&home, "claude-code", "Usage", json!({}));
    assert_fault(&home, "daily.alone true");
    home.set("ANTHROPIC_AUTH_TOKEN", "dummy");
    home.ok(&["doctor"]);

    home.set("ANTHROPIC_AUTH_TOKEN", "");
    home.ok(&["config", "set", "daily.alone", "true"]);
    home.ok(&["doctor"]);
    routes::hold(&home, "claude-code");
    assert!(home.run(&["review", "--if-due"]).out.contains("unknown option"), "it was not asked");
    assert_fault(&home, "the last review failed");
}

#[test]
fn a_token_that_hooks_do_not_get_is_a_fault() {
    let mut home = home_with_claude_code();
    home.ok(&["config", "set", "daily.alone", "true"]);
    home.set("CLAUDE_CODE_OAUTH_TOKEN", "dummy");
    assert_fault(&home, "move it to `env`");
}

#[test]
fn a_shim_that_reports_no_route_is_a_fault() {
    let home = crate::home();
    install(&home, "pi", "echo 1.0.0");
    home.ok(&["setup", "--yes"]);
    home.write(
        "home/.pi/agent/extensions/wellworn.ts",
        "// Written by `wellworn setup`.\nexport default () => {};\n",
    );
    assert_fault(&home, "run `wellworn setup`");
    // The record of the set-up may be lost too.
    std::fs::remove_dir_all(home.path("data/setup")).unwrap();
    assert_fault(&home, "wellworn.ts was written by another version");
    home.ok(&["setup", "--yes"]);
    home.ok(&["doctor"]);
}

#[test]
fn a_trial_review_sends_no_work_and_reports_what_the_provider_said() {
    let model = Model::start(|request| match request.model() {
        "good" => Answer::Say(r#"{"changes": []}"#.into()),
        _ => Answer::Status(401),
    });
    let home = home_with_claude_code();
    reviewer::add(&home, &lesson(1, &home.arg("shop")));
    home.ok(&["config", "set", "providers.ours.base_url", &model.url]);
    home.ok(&["config", "set", "reviewer", "ours/good"]);
    assert!(home.ok(&["doctor", "--review"]).contains("ours/good answered"));
    assert!(model.requests().len() == 1 && model.requests()[0].text.len() < 400);
    home.ok(&["config", "set", "reviewer", "ours/bad"]);
    let doctor = home.run(&["doctor", "--review"]);
    assert!(doctor.code == Some(1) && doctor.out.contains("answered 401"), "{}", doctor.out);
}

#[test]
fn read_only_settings_stop_nothing_else_and_are_left_to_the_user() {
    let home = crate::home();
    let original = r#"{"env": {"KEY": "the user's own"}}"#;
    let file = home.write("home/.claude/settings.json", original);
    std::fs::set_permissions(&file, Permissions::from_mode(0o444)).unwrap();
    let setup = home.run(&["setup", "claude-code", "pi", "--yes"]);
    assert!(setup.code == Some(0) && setup.err.contains("settings.json is read-only"), "{}", setup.err);
    assert!(home.path("home/.pi/agent/extensions/wellworn.ts").exists());
    assert!(home.read("home/.claude/settings.json") == original && !setup.out.contains("the user's own"));
    assert_fault(&home, "settings.json lacks Wellworn's entries");

    let by_hand = &setup.out[setup.out.find("\n{").unwrap()..setup.out.rfind("\n}").unwrap() + 2];
    std::fs::remove_file(&file).unwrap();
    home.write("home/.claude/settings.json", by_hand);
    std::fs::set_permissions(&file, Permissions::from_mode(0o444)).unwrap();
    assert_eq!(home.run(&["setup", "claude-code", "--yes"]).err, "");
    assert!(home.run(&["setup", "--remove", "--yes"]).err.contains("Take this out"));
    assert!(!home.path("home/.pi/agent/extensions/wellworn.ts").exists());
}

/// Learning was switched on by a clock that was a year ahead of the one that the home has now.
fn home_set_up_in_the_future() -> Home {
    let mut home = reviewer::home();
    home.set("WELLWORN_CLOCK_AHEAD", &(365 * DAY).to_string());
    home.ok(&["setup", "pi", "--yes"]);
    home.set("WELLWORN_CLOCK_AHEAD", "0");
    home
}

#[test]
fn a_set_up_under_a_clock_that_was_ahead_mends_itself() {
    let home = home_set_up_in_the_future();
    home.ok(&["worker"]);
    reviewer::add(&home, &lesson(1, &home.arg("shop")).starting_at(Clock::default().now()));
    home.ok(&["worker"]);
    assert_eq!(reviewer::prompts(&home).len(), 1);
    home.ok(&["doctor"]);
}

#[test]
fn a_clock_that_is_behind_does_not_reach_work_from_before_the_set_up() {
    let home = home_set_up_in_the_future();
    let earlier = Clock::default().now() + 100 * DAY;
    let file = reviewer::add(&home, &lesson(1, &home.arg("shop")).starting_at(earlier));
    let written = std::time::UNIX_EPOCH + std::time::Duration::from_millis(earlier.unsigned_abs());
    std::fs::File::open(file).unwrap().set_modified(written).unwrap();
    home.ok(&["worker"]);
    home.ok(&["worker"]);
    assert_eq!(reviewer::prompts(&home).len(), 0);
    assert_fault(&home, "Check the clock");
}
