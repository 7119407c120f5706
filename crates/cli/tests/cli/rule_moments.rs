//! A rule arrives at the command, the file or the prompt that it is about.

use serde_json::{Value, json};
use wellworn_testkit::{Home, Transcript};

use crate::home;
use crate::hooks::{add, hook};

const BODY: &str = "<wellworn-skill name=";

/// A home that has a draft of this rule.
fn with_draft(rule: &str) -> Home {
    let home = home();
    for day in 1..=4 {
        let session = Transcript::new(day, "/srv/shop").prompt(&format!("Fix bug {day}. {rule}"));
        home.write(&format!("history/{day}.jsonl"), session.ok("ls").answer("Done.").pi());
    }
    home.ok(&["learn", "../history", "--project", ".", "--reviewer", "none"]);
    home
}

fn with_rule(rule: &str) -> Home {
    let home = with_draft(rule);
    home.ok(&["approve-all"]);
    let start = hook(&home, "claude-code", "SessionStart", json!({"source": "startup"}));
    assert!(!has_body(&start), "{rule}");
    home
}

fn has_body(answer: &Value) -> bool {
    let answer = answer.to_string();
    // Wellworn's own skill is always on.
    answer.split(BODY).skip(1).any(|rest| !rest.starts_with(r#"\"wellworn\""#))
}

fn is_sent_with_file(home: &Home, session: &str, tool: &str, file: &str) -> bool {
    let input = json!({"file_path": home.arg(&format!("shop/{file}"))});
    let call = json!({"session_id": session, "tool_name": tool, "tool_input": input});
    has_body(&hook(home, "claude-code", "PostToolUse", call))
}

pub fn is_sent_at_script(home: &Home, session: &str, event: &str, script: &str) -> bool {
    let call = json!({"session_id": session, "tool_name": "Bash", "tool_input": {"command": script}});
    has_body(&hook(home, "claude-code", event, call))
}

#[test]
fn a_skill_for_some_files_is_sent_once_with_the_first_of_them() {
    let home = home();
    add(&home, "tables", "metadata:\n  before: \"working on tests or *.snap\"", "Use tables.");
    assert!(!is_sent_with_file(&home, "one", "Read", "cart.go"));
    assert!(is_sent_with_file(&home, "one", "Read", "cart_test.go"));
    assert!(!is_sent_with_file(&home, "one", "Edit", "cart_test.go"));
    assert!(is_sent_with_file(&home, "two", "Write", "cart.snap"));
    assert!(!is_sent_at_script(&home, "three", "PreToolUse", "cat cart_test.go"));
    assert!(is_sent_at_script(&home, "three", "PostToolUse", "sed -n '1,80p' cart_test.go"));
    assert_eq!(
        home.json(&["recall", "Go on.", "--file", "cart_test.go"])["triggered"],
        json!(["wellworn", "tables"])
    );
    assert!(home.ok(&["log"]).contains("sent tables: it is to be read before working on `tests`"));
}

#[test]
fn no_word_of_a_script_is_quoted_as_the_reason() {
    let home = home();
    add(&home, "schema", "metadata:\n  before: \"working on *migrat*\"", "Never edit an old one.");
    assert!(!is_sent_at_script(&home, "one", "PostToolUse", "psql postgres://admin:swordfish@db-migrations"));
    assert!(is_sent_at_script(&home, "one", "PostToolUse", "sync-db admin:swordfish@migrations.test"));
    let log = home.ok(&["log"]);
    assert!(log.contains("sent schema") && !log.contains("swordfish"), "{log}");
}

#[test]
fn a_rule_about_tests_waits_for_a_test() {
    let rule = "From now on, never use mocks in tests.";
    let waiting = with_draft(rule);
    let card = waiting.ok(&["pending", &waiting.names(&["pending"])[0]]);
    assert!(card.contains("tests (the first such file") && !card.contains("Holds"), "{card}");
    let home = with_rule(rule);
    assert!(!is_sent_with_file(&home, "one", "Edit", "cart.py"));
    assert!(is_sent_with_file(&home, "one", "Read", "tests/cart.py"));
}

#[test]
fn a_rule_that_asks_for_tests_comes_with_the_code() {
    let home = with_rule("From now on, always write regression tests.");
    assert!(!is_sent_with_file(&home, "one", "Read", "README.md"));
    assert!(is_sent_with_file(&home, "one", "Read", "cart.py"));
}

#[test]
fn a_rule_that_keeps_a_folder_out_of_git_comes_with_that_folder() {
    let home = with_rule("From now on, never commit docs/drafts.");
    assert!(!is_sent_at_script(&home, "one", "PreToolUse", "git commit -m x"));
    assert!(is_sent_with_file(&home, "one", "Write", "docs/drafts/cart.md"));
}

#[test]
fn a_branch_is_not_taken_for_a_folder() {
    let home = with_rule("From now on, never push to release/next.");
    assert!(is_sent_at_script(&home, "one", "PreToolUse", "git push"));
}

#[test]
fn a_prompt_about_its_subject_brings_a_rule() {
    let home = with_rule("From now on, never edit old migrations.");
    let prompt = json!({"prompt": "Give the orders a migration."});
    assert!(has_body(&hook(&home, "claude-code", "UserPromptSubmit", prompt)));
}

#[test]
fn a_rule_about_what_a_commit_says_does_not_wait_for_the_pull_request() {
    let home = with_rule("From now on, always name me as co-author in PRs.");
    assert!(is_sent_at_script(&home, "one", "PreToolUse", "git commit -m x"));
}

#[test]
fn a_rule_about_planning_does_not_wait_for_the_command_that_ends_the_work() {
    let home =
        with_draft("From now on, never plan deeply, just write the simplest thing that works and open a PR.");
    let draft = &home.json(&["pending"])[0];
    assert_eq!(draft["always_on"], true, "{draft}");
}

#[test]
fn a_rule_that_has_a_command_is_not_brought_by_a_common_word() {
    let home = with_rule("From now on, always request review on PRs.");
    let prompt = json!({"prompt": "Review this function for me."});
    assert!(!has_body(&hook(&home, "claude-code", "UserPromptSubmit", prompt)));
    assert!(is_sent_at_script(&home, "one", "PreToolUse", "gh pr create --fill"));
}

#[test]
fn a_rule_about_a_type_comes_with_code_and_keeps_its_capitals() {
    let rule = "Always use `Decimal` for money.";
    assert!(
        with_draft(rule).json(&["pending"])[0]["body"].as_str().unwrap().contains("# Always use Decimal")
    );
    assert!(is_sent_with_file(&with_rule(rule), "one", "Read", "src/cart.py"));
}
