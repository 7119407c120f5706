//! Lessons and rules that turn up in two projects.

use serde_json::{Value, json};
use wellworn_testkit::{Home, Transcript};

use crate::{field, home, lesson};

/// Mines two sessions of the project in `folder`, and returns the personal skills that wait there.
fn mine(home: &Home, folder: &str, session: impl Fn(i64, &str) -> Transcript) -> Vec<Value> {
    home.repository(folder);
    let first_day = folder.bytes().map(i64::from).sum::<i64>();
    for day in [first_day, first_day + 3] {
        home.write(&format!("history-{folder}/{day}.jsonl"), session(day, &home.arg(folder)).claude_code());
    }
    let project = home.arg(folder);
    home.ok(&["learn", &home.arg(&format!("history-{folder}")), "--project", &project, "--reviewer", "none"]);
    let mut pending = home.json(&["pending", "--project", &project]).as_array().unwrap().clone();
    pending.retain(|proposal| proposal["source"] == "across-projects");
    pending
}

fn no_docker(script: &'static str) -> impl Fn(i64, &str) -> Transcript {
    move |day, folder| {
        Transcript::new(day, folder)
            .prompt("Build the image.")
            .fail(
                &format!("docker build -t {script} ."),
                "Cannot connect to the Docker daemon. Is the docker daemon running?",
            )
            .ok("colima start")
            .ok(&format!("docker build -t {script} ."))
            .answer("Built.")
    }
}

fn told(rule: &'static str) -> impl Fn(i64, &str) -> Transcript {
    move |day, folder| {
        let start = Transcript::new(day, folder).prompt(&format!("Fix bug {day}.")).ok("git commit -m fix");
        start.answer("Done.").prompt(rule).ok("git commit --amend").answer("Done.")
    }
}

#[test]
fn a_lesson_about_the_machine_waits_as_a_personal_skill_with_nothing_of_either_project() {
    let home = home();
    assert!(mine(&home, "blog", no_docker("postings")).is_empty());
    home.ok(&["approve-all", "--project", "../blog"]);
    let waiting = mine(&home, "shop", no_docker("invoices"));
    assert_eq!(waiting.len(), 1, "{}", home.ok(&["pending"]));
    let shown = waiting[0].to_string();
    assert!(shown.contains("Run `colima start` before `docker`"), "{shown}");
    assert!(!["postings", "invoices", "blog", "shop"].iter().any(|word| shown.contains(word)), "{shown}");
    assert!(mine(&home, "wiki", no_docker("pages")).is_empty(), "it was proposed twice");

    let name = waiting[0]["name"].as_str().unwrap();
    home.ok(&["approve", name]);
    assert_eq!([field(&home, name, "scope"), field(&home, name, "owner")], ["personal", "agent"]);
    home.repository("fresh");
    home.ok(&["list", "--project", "../fresh"]);
    let failure = json!({"hook_event_name": "PostToolUseFailure", "cwd": home.arg("fresh"), "tool_name": "Bash",
        "tool_input": {"command": "docker run db"},
        "error": "Exit code 1\nCannot connect to the Docker daemon. Is the docker daemon running?"});
    assert!(home.run_with_input(&["hook", "claude-code"], failure.to_string()).out.contains("colima start"));
}

#[test]
fn a_rule_is_personal_only_in_the_words_that_both_projects_heard() {
    let home = home();
    mine(&home, "blog", told("Never add a co-author trailer to commits for Initech."));
    assert!(mine(&home, "wiki", told("Always add a co-author trailer to commits.")).is_empty());
    let waiting = mine(&home, "shop", told("Never add a co-author trailer to commits."));
    assert_eq!(waiting.len(), 1, "{}", home.ok(&["pending"]));
    let shown = waiting[0].to_string();
    assert!(shown.contains("Never add a co-author trailer") && !shown.contains("Initech"), "{shown}");

    for folder in ["forum", "mail"] {
        assert!(mine(&home, folder, told("Do not push the release branch for now.")).is_empty());
    }
}

#[test]
fn a_projects_own_task_a_clone_and_an_excluded_or_forgotten_project_make_nothing_personal() {
    let home = home();
    mine(&home, "blog", lesson);
    assert!(mine(&home, "shop", lesson).is_empty());

    for folder in ["first", "second"] {
        home.repository(folder);
        home.git(folder, &["remote", "add", "origin", "git@example.com:acme/tool.git"]);
        assert!(mine(&home, folder, no_docker("tool")).is_empty());
    }
    home.ok(&["config", "set", "exclude", "[\"first\"]"]);
    home.ok(&["forget", "../second", "--yes"]);
    assert!(mine(&home, "third", no_docker("tool")).is_empty());
}
