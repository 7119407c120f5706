//! What a project has stopped doing is not taught.

use wellworn_testkit::Transcript;

use crate::topics::{bodies, learned, only_body, session};

fn work(day: i64) -> Transcript {
    session(day).prompt("Go on.").edit(&format!("src/{day}.rs"))
}

fn checked(day: i64, checks: &[&str]) -> Transcript {
    checks.iter().fold(work(day), |session, check| session.ok(check)).ok("git commit -am x")
}

#[test]
fn a_check_that_the_latest_sessions_replaced_gives_way_to_its_successor() {
    let before = || (1..=10).map(|day| checked(day, &["make lint", "make test"]));
    let moved_on = |day| checked(day, &["make lint-all", "make test"]);

    let body = only_body(&learned(before().chain([moved_on(11), moved_on(12)])));
    assert!(body.contains("`make lint-all`") && !body.contains("`make lint`"), "{body}");
    let after_one = only_body(&learned(before().chain([moved_on(11)])));
    assert!(after_one.contains("`make lint`"), "{after_one}");
}

#[test]
fn a_task_with_another_job_is_no_successor() {
    for (file, task) in [
        ("src/a.rs", "make deploy-latest"),
        ("src/a.rs", "make reset-test-db"),
        ("docs/a.md", "make test-docs"),
    ] {
        let before = (1..=10).map(|day| checked(day, &["make lint", "make test"]));
        let since = [11, 12].map(|day| session(day).prompt("Go on.").edit(file).ok("make lint").ok(task));
        let body = only_body(&learned(before.chain(since)));
        assert!(body.contains("`make test`") && !body.contains(task), "{body}");
    }
}

#[test]
fn a_check_that_all_sessions_ran_and_then_none_did_is_left_out() {
    let body = only_body(&learned((1..=12).map(|day| {
        let checks = ["make build", "make test", "make lint"];
        checked(day, if day <= 6 { &checks } else { &checks[..2] })
    })));
    assert!(body.contains("make test") && !body.contains("make lint"), "{body}");
}

#[test]
fn a_task_that_broke_and_was_never_run_again_is_left_out() {
    let deploy = "fly deploy --config staging.toml";
    let history = |last_try: Transcript| {
        let deployed = (1..=5).map(|day| work(day).ok(deploy));
        bodies(&learned(
            deployed.chain([last_try]).chain((7..=14).map(|day| work(day).ok("git commit -am x"))),
        ))
    };
    assert_eq!(history(work(6).ok(deploy)).len(), 1);
    assert_eq!(history(work(6).fail(deploy, "Error: connection timed out")).len(), 1);
    assert_eq!(history(work(6).fail(deploy, "Error: app staging has been removed")), [""; 0]);
}

#[test]
fn a_changelog_that_is_no_longer_kept_is_left_out() {
    let kept = || (1..=6).map(|day| work(day).edit("CHANGELOG.md"));
    assert_eq!(learned(kept()).names(&["pending"]), ["keep-changelog-md-up-to-date"]);
    assert_eq!(bodies(&learned(kept().chain((7..=12).map(work)))), [""; 0]);
}

#[test]
fn notes_on_changes_take_the_place_of_editing_the_changelog() {
    let home = learned((1..=9).map(|day| match day {
        // An agent may slip back into the old way.
        1..=5 | 9 => work(day).edit("CHANGELOG.md"),
        _ => work(day).create(&format!("changelog.d/{day}.md")),
    }));
    assert!(only_body(&home).contains("add a file such as `changelog.d/*.md`"));
    assert_eq!(home.json(&["pending"])[0]["before"][0], "git commit unless only docs");
}

#[test]
fn a_changelog_that_is_edited_beside_the_notes_is_still_kept() {
    let home =
        learned((1..=7).map(|day| work(day).edit("CHANGELOG.md").create(&format!(".changeset/{day}.md"))));
    assert!(home.names(&["pending"]).iter().any(|name| name == "keep-changelog-md-up-to-date"));
}
