//! A skill that one person's agent learned reaches their teammates' agents through the repository.

use wellworn_testkit::{Answer, Home, Model};

use crate::hosts::{ask, machine};
use crate::live::{set_up, wait_until_learned};
use crate::{SKILL, model, work_that_fails_and_is_fixed};

const STEP: &str = "Done when it prints generated";

/// A new home with `host`, whose `shop` is a clone of the author's.
fn teammate(author: &Home, model: &Model, host: &str) -> Home {
    let home = machine(model, &[host]);
    std::fs::remove_dir_all(home.path("shop")).unwrap();
    home.git(".", &["clone", "-q", &author.arg("shop"), "shop"]);
    home
}

#[test]
fn a_committed_skill_reaches_a_teammates_codex_on_its_failure_and_a_claude_code_without_wellworn() {
    let authors_model = model();
    let author = machine(&authors_model, &["claude-code"]);
    set_up(&author);
    work_that_fails_and_is_fixed(&author, "claude-code");
    wait_until_learned(&author, "claude-code");
    author.ok(&["export", "--repo"]);
    author.git("shop", &["add", ".agents", ".claude", "test.sh", "gen.sh"]);
    author.git("shop", &["commit", "-qm", "Share a skill"]);

    let failing = Model::start(|request| {
        let has_failed = request.text.contains("the schema is not installed");
        if has_failed { Answer::Say("Done.".into()) } else { Answer::Run("sh test.sh".into()) }
    });
    let with_codex = teammate(&author, &failing, "codex");
    set_up(&with_codex);
    with_codex.ok(&["config", "set", "learning", "false"]);
    let gets_the_step = || {
        let earlier = failing.requests().len();
        ask(&with_codex, "codex", "shop", "Go ahead.");
        let requests = failing.requests().split_off(earlier);
        requests.iter().map(|request| request.text.contains(STEP)).collect::<Vec<bool>>()
    };
    assert_eq!(gets_the_step(), [false, false], "it was sent before it was trusted");
    with_codex.ok(&["trust", "--yes"]);
    assert_eq!(gets_the_step(), [false, true], "it comes after the failure, and not before");

    let listening = Model::start(|_| Answer::Say("Done.".into()));
    let plain = teammate(&author, &listening, "claude-code");
    ask(&plain, "claude-code", "shop", "Hello.");
    assert!(listening.requests().iter().any(|request| request.text.contains(SKILL)));
    ask(&plain, "claude-code", "shop", &format!("/{SKILL}"));
    assert!(listening.requests().iter().any(|request| request.text.contains(STEP)));
    assert!(!plain.path("data").exists(), "Wellworn ran on that machine");
}
