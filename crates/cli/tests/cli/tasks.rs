//! Tasks that are more than a few commands run together: reviews, files, other repositories and machines.

use serde_json::json;
use wellworn_testkit::Transcript;

use crate::hooks::hook;
use crate::topics::{bodies, learned, only_body, session};

#[test]
fn the_steps_of_answering_a_review_make_one_draft() {
    let asking = ["see the review comments", "any comments from the bot?", "fix those comments"];
    let mut sessions = Vec::new();
    for (day, words) in (1..).zip(asking) {
        let resolve = format!(
            "gh api graphql -f query='mutation {{ resolveReviewThread(input: {{threadId: \"PRRT_kwDO{day}x8Qm4A5zT2\"}}) {{ thread {{ id }} }} }}'"
        );
        let other_work = session(day).prompt(&format!("Fix ticket {day}.")).ok("git push").answer("Done.");
        let fetched = other_work.prompt(words).ok("gh api repos/acme/shop/pulls/7/comments --paginate");
        sessions.push(fetched.edit(&format!("src/{day}.ts")).ok(&resolve).answer("Done."));
    }
    let home = learned(sessions);
    assert_eq!(home.names(&["pending"]), ["address-review-comments"]);
    let body = only_body(&home);
    let position = |part: &str| body.find(part).unwrap_or_else(|| panic!("{part} is not in\n{body}"));
    // The sessions agree on the pull request's number, which is no reason to teach it.
    assert!(position("pulls/<number>/comments") < position("fix what it is right about"));
    assert!(position("fix what it is right about") < position("resolveReviewThread"));
    assert!(position("resolveReviewThread") < position("fix those comments"));
}

fn change(day: i64, files: &[&str]) -> Transcript {
    let mut made = session(day).prompt("Go on.");
    for file in files {
        made = made.edit(file);
    }
    made.answer("Done.")
}

#[test]
fn two_files_that_never_change_apart_are_a_task() {
    let with = |pair: [&'static str; 2]| {
        let sessions =
            (1..=4).map(|day| change(day, &[&format!("src/{day}.ts"), "src/app.ts", pair[0], pair[1]]));
        learned(sessions.chain([change(5, &["src/app.ts"])]))
    };
    let body = only_body(&with(["text/strings.json", "text/en.json"]));
    assert!(body.contains("`text/en.json` and `text/strings.json`"), "{body}");
    assert_eq!(bodies(&with(["src/cart.ts", "src/price.ts"])), [""; 0], "the compiler sees to these");
}

#[test]
fn a_source_file_that_few_sessions_edit_may_have_its_own_document() {
    let home = learned((1..=8).map(|day| match day % 2 {
        0 => change(day, &["src/metrics.ts", "docs/metrics.md"]),
        _ => change(day, &[&format!("src/{day}.ts")]),
    }));
    assert_eq!(home.names(&["pending"]), ["keep-metrics-md-and-metrics-ts-in-step"]);
}

#[test]
fn a_document_that_changes_with_all_sorts_of_code_is_kept_up_to_date() {
    let changelog = learned((1..=5).map(|day| change(day, &[&format!("src/{day}.ts"), "CHANGELOG.md"])));
    assert_eq!(changelog.names(&["pending"]), ["keep-changelog-md-up-to-date"]);
    assert_eq!(changelog.json(&["pending"])[0]["before"], json!(["git commit"]));

    let one_feature = learned((1..=5).map(|day| change(day, &["src/cart.ts", "docs/cart.md"])));
    assert_eq!(bodies(&one_feature), [""; 0]);
    let readme = learned((1..=5).map(|day| change(day, &[&format!("src/{day}.ts"), "README.md"])));
    assert_eq!(bodies(&readme), [""; 0]);
}

#[test]
fn another_repository_is_named_but_not_a_copy_of_this_one() {
    let visiting = |file_in: fn(i64) -> String| {
        learned((1..=3).map(|day| {
            let start = session(day).prompt("Go on.").edit(&format!("src/{day}.ts"));
            start
                .ok(&format!("git -C ~/code/other add {}", file_in(day)))
                .ok("git -C ~/code/other commit -m x")
        }))
    };
    let body = only_body(&visiting(|day| format!("pages/{day}.md")));
    assert!(body.contains("`~/code/other`, mostly `pages/`. Work here has called for commits"), "{body}");
    assert_eq!(bodies(&visiting(|day| format!("src/{day}.ts"))), [""; 0]);
}

#[test]
fn a_missing_program_is_one_lesson_whatever_it_was_to_run() {
    const ERROR: &str = "zsh:1: command not found: python";
    let home = learned((1..=2).map(|day| {
        let script = format!("~/tools/job{day}.py --all");
        session(day)
            .prompt("Go on.")
            .shell(&format!("python {script}"), 127, ERROR)
            .ok(&format!("python3 {script}"))
    }));
    assert_eq!(home.names(&["pending"]), ["use-python3-instead-of-python"]);
    assert!(!only_body(&home).contains("job"));

    home.ok(&["approve-all", "--yes"]);
    let call = json!({"session_id": "new", "tool_name": "Bash", "tool_input": {"command": "python other.py"}, "error": ERROR});
    let answer = hook(&home, "claude-code", "PostToolUseFailure", call);
    assert!(answer.to_string().contains("python3"), "{answer}");
}

#[test]
fn the_chore_before_a_launch_is_offered_and_not_ordered() {
    let home = learned((1..=3).map(|day| {
        session(day)
            .prompt("Try it.")
            .ok("rm -f shop.sqlite")
            .ok("npm run dev")
            .ok("curl localhost:3000/health")
    }));
    let body = only_body(&home);
    let step = "1. Only for a fresh start, and with the user's consent, since it cannot be undone: `rm -f shop.sqlite`.";
    assert!(body.contains(step), "{body}");
    assert!(home.json(&["pending"])[0]["marks"].to_string().contains("it destroys data"));
}

#[test]
fn a_command_in_a_folder_that_its_session_made_is_no_sample() {
    let scripts = ["go build ./...", "make lint", "mkdir -p ~/copy && cd ~/copy/web && npm run e2e"];
    let run = |(day, script)| session(day).prompt("Go on.").ok(&format!("wsl -e bash -lc '{script}'"));
    let body = only_body(&learned((1..).zip(scripts).map(run)));
    assert!(body.contains("make lint") && !body.contains("~/copy"), "{body}");
}

#[test]
fn a_tool_that_was_dropped_when_the_user_objected_is_not_taught() {
    let history = |remark: &'static str| {
        learned((1..=12).map(move |day| {
            let checked = session(day).prompt("Go on.").ok("npm run lint").ok("npm test");
            match day {
                1..=3 => checked.ok("proselint docs"),
                4 => checked.ok("proselint docs").answer("Done.").prompt(remark).answer("I see."),
                _ => checked,
            }
        }))
    };
    assert!(!only_body(&history("why are you still using proselint?")).contains("proselint"));
    assert!(only_body(&history("why didn't you run proselint earlier?")).contains("proselint"));
}

#[test]
fn a_form_that_mostly_runs_no_tests_is_not_taught() {
    let filtered = "pnpm --filter api test -- --coverage=false";
    let home = learned((1..=4).map(|day| {
        let output =
            if day == 1 { "Tests: 8 passed, 8 total" } else { "No tests found, exiting with code 0" };
        session(day).prompt("Go on.").ok("pnpm lint").shell(filtered, 0, output).ok("pnpm --filter web test")
    }));
    let body = only_body(&home);
    assert!(body.contains("pnpm --filter web test") && !body.contains("coverage"), "{body}");
}

#[test]
fn a_flag_that_the_user_asked_for_only_at_times_is_no_part_of_a_rule() {
    let wordings =
        ["use the PR template", "open the PR, use the PR template", "use the PR template, as a draft"];
    let home = learned((1..).zip(wordings).map(|(day, words)| {
        let worked = session(day).prompt("Go on.").edit(&format!("src/{day}.ts")).answer("Done.");
        worked.prompt(words).ok(&format!("gh pr create --draft --title 'Fix {day}'")).answer("Done.")
    }));
    let body = only_body(&home);
    assert!(body.contains("use the PR template") && !body.contains("--draft"), "{body}");
}

#[test]
fn the_way_to_another_machine_is_taught_though_each_session_ran_something_else() {
    let commands = ["go build ./...", "make lint", "npm run e2e"];
    let run = |(day, command)| session(day).prompt("Go on.").ok(&format!("wsl -e bash -lc '{command}'"));
    let body = only_body(&learned((1..).zip(commands).map(run)));
    assert!(body.contains("`wsl -e bash -lc 'npm run e2e'`"), "{body}");
}

#[test]
fn the_checks_before_a_commit_come_before_those_made_on_the_way() {
    let body = only_body(&learned((1..=3).map(|day| {
        let on_the_way = session(day).prompt("Go on.").ok("cargo build").edit(&format!("src/{day}.rs"));
        on_the_way.ok("cargo fmt").ok("cargo fmt --check").ok("cargo test").ok("git commit -m x")
    })));
    let (gate, others) = body.split_once("Also run").unwrap();
    assert!(gate.contains("1. Run `cargo fmt`.\n2. Run `cargo test`."), "{body}");
    assert!(others.contains("`cargo build`") && !body.contains("--check"), "{body}");
}

#[test]
fn accepting_snapshots_is_neither_a_check_nor_a_cure() {
    let home = learned((1..=3).map(|day| {
        let failed = session(day)
            .prompt("Go on.")
            .fail("cargo test", "snapshot assertion for 'cart' failed in line 7");
        failed.ok("cargo insta accept").ok("cargo test").ok("cargo clippy")
    }));
    assert!(!only_body(&home).contains("accept"), "{:?}", bodies(&home));
}

#[test]
fn a_command_that_is_all_slots_teaches_nothing() {
    let home = learned((1..=4).map(|day| {
        session(day).prompt("Go on.").ok(&format!("./scripts/land --task t{day}x --note n{day}x"))
    }));
    assert_eq!(bodies(&home), [""; 0]);
}

#[test]
fn a_tool_that_is_run_all_day_is_no_check() {
    let home = learned((1..=3).map(|day| {
        let mut made = session(day).prompt("Go on.");
        for _ in 0..8 {
            made = made.ok("crewctl poll");
        }
        made.ok("cargo test").ok("cargo clippy")
    }));
    let checks = bodies(&home).into_iter().find(|body| body.contains("cargo clippy")).unwrap();
    assert!(!checks.contains("crewctl"), "{checks}");
}

#[test]
fn a_scripts_own_variables_and_an_amendment_are_no_part_of_a_custom() {
    let names = ["msg", "file", "tmp"];
    let home = learned((1..).zip(names).map(|(day, name)| {
        let commit = format!("{name}=$(mktemp); git commit --signoff -F \"${name}\"");
        session(day).prompt("Commit.").ok(&commit).ok("git commit --amend --signoff --no-edit")
    }));
    let body = only_body(&home);
    assert!(body.contains("Run `git commit --signoff -F \"<") && !body.contains("--amend"), "{body}");
}
