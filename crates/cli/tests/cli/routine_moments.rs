//! A routine holds a command only where it may change something, and only at moments that its history bears out.

use serde_json::{Value, json};
use wellworn_testkit::{Home, Transcript};

use crate::home;
use crate::hooks::{add, hook};
use crate::rule_moments::is_sent_at_script;

/// The one draft that is learned from `sessions`, which are a few days apart.
fn learned(home: &Home, sessions: i64, work: impl Fn(i64, Transcript) -> Transcript) -> Value {
    for number in 1..=sessions {
        let session = Transcript::new(3 * number, "/srv/shop").prompt(&format!("Issue {number}."));
        home.write(&format!("history/{number}.jsonl"), work(number, session).answer("Done.").pi());
    }
    home.ok(&["learn", "../history", "--project", ".", "--reviewer", "none"]);
    let drafts = home.json(&["pending"]);
    assert_eq!(drafts.as_array().unwrap().len(), 1, "{drafts}");
    drafts[0].clone()
}

#[test]
fn a_skill_for_what_follows_a_command_comes_with_its_result() {
    let home = home();
    add(&home, "client", "before: what follows make client", "Commit what it wrote.");
    assert!(!is_sent_at_script(&home, "one", "PreToolUse", "make client"));
    assert!(is_sent_at_script(&home, "one", "PostToolUse", "make client"));
    assert!(!is_sent_at_script(&home, "one", "PostToolUse", "make client"));
    assert!(home.ok(&["log"]).contains("sent client: it is to be read after `make client`"));
}

fn with_checks(last_check: &str) -> Home {
    let home = home();
    let draft = learned(&home, 5, |number, session| {
        let checked = session.edit(&format!("src/part{number}.ts")).ok("npm run lint");
        checked.ok("npm run test:unit -- --runInBand").ok(last_check).ok("git commit -am x")
    });
    let card = home.ok(&["pending", draft["name"].as_str().unwrap()]);
    assert!(card.lines().any(|line| line.contains("Sent after") && line.contains("lint")), "{card}");
    home.ok(&["approve-all"]);
    home
}

#[test]
fn a_check_is_held_only_if_there_is_something_to_get_wrong() {
    let home = with_checks("npm run typecheck");
    assert!(!is_sent_at_script(&home, "one", "PreToolUse", "npm run lint"));
    assert!(is_sent_at_script(&home, "one", "PostToolUse", "npm run lint"));
    assert!(is_sent_at_script(&home, "two", "PreToolUse", "npm run test:unit"));
}

#[test]
fn the_checks_wait_for_a_commit_that_they_could_find_fault_with() {
    let commit_of_prose = "git add README.md && git commit -m x";
    let home = with_checks("npm run typecheck");
    assert!(!is_sent_at_script(&home, "one", "PreToolUse", commit_of_prose));
    assert!(!is_sent_at_script(&home, "one", "PostToolUse", commit_of_prose));
    let edit = json!({"session_id": "one", "tool_name": "Edit", "tool_input": {"file_path": "cart.ts"}});
    hook(&home, "claude-code", "PostToolUse", edit);
    assert!(is_sent_at_script(&home, "one", "PreToolUse", commit_of_prose));

    let home = with_checks("npx markdownlint-cli2 README.md");
    assert!(is_sent_at_script(&home, "one", "PreToolUse", commit_of_prose));
}

#[test]
fn a_commit_is_a_routines_moment_only_if_the_history_bears_that_out() {
    let before = |commits_without_it: i64| {
        let draft = learned(&home(), 12 + commits_without_it, |number, session| {
            if number > 12 {
                session.edit(&format!("api/route{number}.ts")).ok("git commit -am x")
            } else if number % 3 == 0 {
                session.edit(&format!("api/route{number}.ts")).ok("npm run generate:client")
            } else {
                session.edit(&format!("part{number}/page.css")).ok("git commit -am x")
            }
        });
        draft["before"].to_string()
    };
    assert!(before(0).contains("git commit after api/"), "{}", before(0));
    assert_eq!(before(3), r#"["what follows npm generate:client"]"#);
}

#[test]
fn a_command_that_follows_the_projects_custom_is_left_alone() {
    let home = home();
    learned(&home, 6, |number, session| {
        session.edit(&format!("part{number}/page.css")).ok(&format!("git commit --signoff -m 'Fix {number}'"))
    });
    home.ok(&["approve-all"]);
    assert!(!is_sent_at_script(&home, "one", "PreToolUse", "git commit --signoff -m x"));
    assert!(is_sent_at_script(&home, "one", "PreToolUse", "git commit -m x"));
}

#[test]
fn a_request_comes_before_the_command_by_which_it_is_due() {
    let draft = learned(&home(), 8, |number, session| {
        let worked = session.edit(&format!("part{number}/page.css"));
        if number % 2 == 1 {
            return worked;
        }
        let asked = worked.answer("Done.").prompt("bump the version before push");
        asked.edit("package.json").ok("git push")
    });
    assert!(draft["before"].as_array().unwrap().contains(&json!("git push")), "{draft}");
}

#[test]
fn work_on_another_machine_comes_with_the_way_there_and_shows_no_risky_sample() {
    let home = home();
    let draft = learned(&home, 6, |number, session| match number {
        5 => session.ok("ssh -o StrictHostKeyChecking=no shop-box 'nginx -t'"),
        6 => session.ok("ssh shop-box 'sudo systemctl restart shop'"),
        _ => session.ok(&format!("ssh shop-box 'shopctl task{number}'")),
    });
    let body = draft["body"].as_str().unwrap();
    assert!(body.contains("shopctl") && !body.contains("sudo") && !body.contains("Strict"), "{body}");
    home.ok(&["approve-all"]);
    assert!(!is_sent_at_script(&home, "one", "PreToolUse", "shopctl task1"));
    assert!(is_sent_at_script(&home, "one", "PreToolUse", "ssh shop-box 'uptime'"));
}

#[test]
fn a_skill_can_come_before_a_launcher() {
    let home = home();
    add(&home, "containers", "before: docker exec", "Pass --user.");
    assert!(!is_sent_at_script(&home, "one", "PreToolUse", "docker ps"));
    assert!(is_sent_at_script(&home, "one", "PreToolUse", "docker exec db psql -c 'select 1'"));
}

#[test]
fn a_trial_comes_with_the_scratch_build() {
    let home = home();
    learned(&home, 3, |number, session| {
        let built = session.ok(&format!("go build -o /tmp/try{number} ./cmd/shop"));
        built.ok(&format!("/tmp/try{number} render --plain"))
    });
    home.ok(&["approve-all"]);
    assert!(!is_sent_at_script(&home, "one", "PostToolUse", "go build ./..."));
    assert!(is_sent_at_script(&home, "one", "PostToolUse", "go build -o /tmp/shop ./cmd/shop"));
}
