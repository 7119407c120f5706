//! What is learned from the user's words, from time and from the checkout, and how drafts are offered.

use std::fs::File;
use std::time::SystemTime;

use serde_json::Value;
use wellworn_testkit::{Home, Random, Transcript};

use crate::{LESSON, home, lesson, mine};

pub fn session(day: i64) -> Transcript {
    Transcript::new(day, "/srv/shop")
}

/// A session in which the agent works, and the user then says something.
fn remark(day: i64, before: &str, words: &str, after: &str) -> Transcript {
    let start = session(day).prompt(&format!("Fix ticket {day}.")).edit(&format!("src/{day}.ts")).ok(before);
    start.answer("Done.").prompt(words).ok(after).answer("Done.")
}

pub fn add(home: &Home, sessions: impl IntoIterator<Item = Transcript>) {
    for session in sessions {
        home.write(&format!("history/{}.jsonl", session.id()), session.claude_code());
    }
}

pub fn learned(sessions: impl IntoIterator<Item = Transcript>) -> Home {
    let home = home();
    add(&home, sessions);
    mine(&home);
    home
}

pub fn bodies(home: &Home) -> Vec<String> {
    let body = |draft: &Value| draft["body"].as_str().unwrap().to_owned();
    home.json(&["pending"]).as_array().unwrap().iter().map(body).collect()
}

#[track_caller]
pub fn only_body(home: &Home) -> String {
    let mut bodies = bodies(home);
    assert_eq!(bodies.len(), 1, "{bodies:#?}");
    bodies.remove(0)
}

pub fn explained(home: &Home) -> String {
    home.ok(&["learn", &home.arg("history"), "--project", ".", "--reviewer", "none", "--explain"])
}

#[test]
fn a_rule_that_says_it_is_lasting_needs_one_session() {
    for (before, words, after, name) in [
        ("npm install", "use pnpm here, not npm", "pnpm install", "use-pnpm-here"),
        ("npm install", "stop using npm", "pnpm install", "stop-using-npm"),
        ("npm test", "please always run lint first", "npm run lint", "always-run-lint"),
        ("git status", "Nunca faça commit na main", "git switch -c fix", "nunca-faça-commit"),
    ] {
        let home = learned([remark(1, before, words, after)]);
        assert!(only_body(&home).contains(words), "{words}");
        assert!(home.names(&["pending"])[0].starts_with(name.trim_end_matches("-here")), "{words}");
    }
}

#[test]
fn the_wordings_of_one_rule_make_one_draft() {
    let wordings = ["why didn't you add a changeset?", "pls add a changeset too"];
    let home =
        learned((1..).zip(wordings).map(|(day, words)| remark(day, "npm test", words, "npx changeset")));
    let body = only_body(&home);
    assert!(wordings.iter().all(|words| body.contains(words)), "{body}");
    assert_eq!(home.names(&["pending"]), ["add-changeset"]);
}

#[test]
fn a_short_rule_is_no_duplicate_of_another() {
    let home = learned([remark(1, "ls", "Never commit on main", "ls")]);
    home.ok(&["approve-all"]);
    add(&home, [remark(2, "ls", "Always rebase", "ls")]);
    mine(&home);
    assert_eq!(home.names(&["pending"]), ["always-rebase"]);
}

#[test]
fn a_rule_is_found_in_a_language_that_no_list_knows() {
    let wordings = ["käytä pnpm, älä npm", "täällä pnpm eikä npm"];
    let home =
        learned((1..).zip(wordings).map(|(day, words)| remark(day, "npm install", words, "pnpm install")));
    let body = only_body(&home);
    assert!(wordings.iter().all(|words| body.contains(words)), "{body}");
}

#[test]
fn talk_about_a_feature_or_about_today_is_no_rule() {
    for wordings in [
        ["Make the red button bigger", "the red button should be round", "don't animate the red button"],
        ["Don't push yet", "do not push for now", "commit and push"],
    ] {
        let home = learned((1..).zip(wordings).map(|(day, words)| remark(day, "ls", words, "ls")));
        assert_eq!(bodies(&home), [""; 0]);
    }
}

#[test]
fn a_reversed_rule_gives_way_to_the_later_one() {
    let home = learned((1..=2).map(|day| remark(day, "npm install", "use pnpm, not npm", "pnpm install")));
    assert!(only_body(&home).contains("use pnpm, not npm"));
    add(&home, [remark(9, "pnpm install", "use npm, not pnpm", "npm install")]);
    mine(&home);
    let body = only_body(&home);
    assert!(body.contains("use npm, not pnpm") && !body.contains("use pnpm"), "{body}");
}

#[test]
fn a_task_that_the_user_then_forbids_is_not_taught() {
    let run = |day| session(day).prompt("Go on.").ok("stryker run --concurrency 2 --incremental");
    let home = learned((1..=4).map(run));
    assert!(only_body(&home).contains("stryker run"));
    add(&home, [remark(9, "ls", "Never run stryker locally", "ls")]);
    mine(&home);
    assert_eq!(home.names(&["pending"]), ["never-run-stryker-locally"]);
}

#[test]
fn a_request_comes_with_what_was_then_done() {
    let wordings = ["ok, bump the version", "can you bump the version and push", "bump version please"];
    let bump = |(day, words)| {
        let start =
            session(day).prompt(&format!("Fix ticket {day}.")).edit(&format!("src/{day}.ts")).ok("ls");
        start.answer("Done.").prompt(words).edit("package.json").ok("npm run docs:api").answer("Done.")
    };
    let body = only_body(&learned((1..).zip(wordings).map(bump)));
    assert!(
        body.contains("`package.json`") && body.contains("`npm run docs:api`") && body.contains("bump"),
        "{body}"
    );
}

#[test]
fn a_team_that_starts_together_counts_once() {
    let worker = |number: i64, start: i64| {
        let started =
            session(number).starting_at(start).prompt(&format!("You are worker {number} of the team."));
        started.fail("cargo test", "error: it broke badly").ok("cargo test --features db")
    };
    let noon = 1_770_000_000_000;
    assert_eq!(bodies(&learned((1..=4).map(|number| worker(number, noon + number * 1000)))), [""; 0]);
    only_body(&learned((1..=4).map(|number| worker(number, noon + number * 86_400_000))));
}

#[test]
fn two_values_of_one_variable_are_two_fixes() {
    let pattern = |day| {
        let tests = session(day)
            .fail("pytest", "ModuleNotFoundError: No module named 'shop'")
            .ok("PYTHONPATH=src pytest");
        tests
            .fail("make docs", "Could not import extension: No module named 'ext'")
            .ok("PYTHONPATH=docs/ext make docs")
    };
    let home = learned((1..=2).map(pattern));
    let bodies = bodies(&home);
    assert_eq!(bodies.len(), 2, "{bodies:#?}");
    assert!(
        bodies
            .iter()
            .all(|body| body.contains("PYTHONPATH=src pytest")
                != body.contains("PYTHONPATH=docs/ext make docs"))
    );
}

#[test]
fn sessions_vote_out_what_only_came_along() {
    let failed = |day| session(day).fail("npm test", "AssertionError: expected '03-01' to equal '03-02'");
    let home = learned([failed(1).ok("npm ci").ok("TZ=UTC npm test"), failed(2).ok("TZ=UTC npm test")]);
    assert!(!only_body(&home).contains("npm ci"));
}

#[test]
fn a_cure_may_come_from_another_session() {
    let pattern = |day| match day % 2 {
        1 => session(day).fail("make test", "fatal: SHOP_DB is not set"),
        _ => session(day).ok("SHOP_DB=local make test"),
    };
    assert_eq!(learned((1..=6).map(pattern)).names(&["pending"]), ["set-shop-db-for-make-test"]);
}

#[test]
fn one_command_has_one_skill_and_a_later_failure_is_still_offered() {
    let needs_variable =
        |day| session(day).fail("npm test", "Error: API_URL is not set").ok("API_URL=mock npm test");
    let home =
        learned([lesson(1, "/srv/shop"), lesson(2, "/srv/shop"), needs_variable(3), needs_variable(4)]);
    let body = only_body(&home);
    assert!(body.contains("npm run codegen") && body.contains("API_URL=mock"), "{body}");
    assert_eq!(home.json(&["pending"])[0]["evidence"]["failures"].as_array().unwrap().len(), 2);

    let home = learned([lesson(1, "/srv/shop"), lesson(2, "/srv/shop")]);
    home.ok(&["approve", LESSON]);
    add(&home, [needs_variable(3), needs_variable(4)]);
    mine(&home);
    assert_eq!(home.names(&["pending"]), ["set-api-url-for-npm-test"]);
}

#[test]
fn a_renamed_task_is_taught_by_its_new_name() {
    let pattern = |day| session(day).ok(if day <= 4 { "npm run gen:client" } else { "npm run gen:api" });
    let home = learned((1..=8).map(pattern));
    assert!(only_body(&home).contains("npm run gen:api"));
    assert!(explained(&home).contains("regenerate-client: later sessions did it another way"));
}

#[test]
fn what_is_gone_from_the_checkout_is_not_taught() {
    let home = home();
    home.write(
        "shop/package.json",
        r#"{"scripts": {"test": "jest", "codegen": "gen", "gen:icons": "icons"}}"#,
    );
    add(&home, (1..=3).map(|day| lesson(day, "/srv/shop").ok("ls").prompt("Next.").ok("npm run gen:icons")));
    mine(&home);
    assert_eq!(home.names(&["pending"]), [LESSON, "regenerate-icons"]);
    home.write("shop/package.json", r#"{"scripts": {"test": "jest"}}"#);
    assert!(explained(&home).contains("npm codegen is no longer in the checkout"));
    assert_eq!(bodies(&home), [""; 0]);
}

#[test]
fn a_note_that_only_lists_the_fix_does_not_say_it_already() {
    let home = home();
    home.write("shop/AGENTS.md", "Commands: `npm run codegen`, `npm test`.");
    add(&home, (1..=2).map(|day| lesson(day, "/srv/shop")));
    mine(&home);
    assert_eq!(home.names(&["pending"]), [LESSON]);
}

#[test]
fn the_user_can_draft_what_was_left_out() {
    let home = learned([remark(1, "npm test", "why didn't you add a changeset?", "npx changeset")]);
    assert!(explained(&home).contains("Left out: add-changeset: too few sessions show it."));
    assert!(home.ok(&["learn", "--draft", "add-changeset"]).contains("why didn't you add a changeset?"));
    explained(&home);
    assert_eq!(home.names(&["pending"]), ["add-changeset"]);
    assert!(home.fails(&["learn", "--draft", "add-changeset"]).contains("waiting already"));
    assert!(home.fails(&["learn", "--draft", "nothing"]).contains("`wellworn learn --explain`"));
}

#[test]
fn learn_says_what_forgetting_has_cost() {
    let home = home();
    add(&home, (1..=3).map(|day| lesson(day, "/srv/shop")));
    add(&home, (4..=6).map(|day| remark(day, "ls", "never commit on main", "ls")));
    let printed = mine(&home);
    assert!(printed.contains("Agents spent 6 tool calls on 1 failure that kept coming back."), "{printed}");
    assert!(printed.contains("You had to repeat 1 rule, 2 times in all."), "{printed}");
}

/// Whether filling the slots of `taught` can give `command`.
fn fits(taught: &str, command: &str) -> bool {
    let Some((start, rest)) = taught.split_once('<') else { return taught == command };
    let Some((_, rest)) = rest.split_once('>') else { return false };
    command.strip_prefix(start).is_some_and(|left| (1..=left.len()).any(|filled| fits(rest, &left[filled..])))
}

/// The commands that a body tells the reader to run, as against those that it says fail.
fn taught(body: &str) -> Vec<&str> {
    let pieces: Vec<&str> = body.split('`').collect();
    let is_advice =
        |before: &str| ["Run ", "run ", "then ", "used: ", "\n- "].iter().any(|lead| before.ends_with(lead));
    let spans = pieces.windows(3).step_by(2);
    spans
        .filter(|around| is_advice(around[0]) && !around[2].starts_with(" fails"))
        .map(|around| around[1])
        .collect()
}

#[test]
fn any_command_that_a_draft_teaches_is_one_that_succeeded() {
    const VARIABLES: &[&str] = &["", "", "TZ=UTC ", "MODE=a ", "MODE=b ", "timeout 60 "];
    const TASKS: &[&str] =
        &["cargo test", "npm run gen:api", "make deploy", "dotnet build", "psql shop", "uv run pytest"];
    const ARGUMENTS: &[&str] = &[
        " --color never",
        " -v minimal",
        " -v X=1",
        " --features db",
        " a.rs",
        " src/b.rs",
        " 17",
        " v1.2.3",
        " -q",
        " 'two words'",
        " --jobs=4",
        " -f one.yml -f two.yml",
    ];
    const ERRORS: &[&str] = &["error: MODE is not set", "error: unknown flag: -q", "Error: it broke badly"];
    let mut taught_count = 0;
    for seed in 0..20 {
        let mut random = Random(seed);
        let mut succeeded = Vec::new();
        let mut sessions = Vec::new();
        for day in 1..=10 {
            let mut made = session(day).prompt("Go on.");
            for _ in 0..12 {
                let start =
                    VARIABLES[random.below(VARIABLES.len())].to_owned() + TASKS[random.below(TASKS.len())];
                let command = start + &random.text(ARGUMENTS, 3);
                made = match random.below(4) {
                    0 => made.fail(&command, ERRORS[random.below(ERRORS.len())]),
                    1 => made.shell(&format!("{command} | head -1"), 0, "starting"),
                    _ => {
                        succeeded.push(command.clone());
                        made.ok(&command)
                    }
                };
            }
            // Its complaint is in no words that we know, and the pipe hides its exit code.
            sessions.push(made.shell(
                "./scripts/sync-schema --to staging 2>&1 | tail -3",
                0,
                "Ziel unbekannt",
            ));
        }
        for body in bodies(&learned(sessions)) {
            for command in taught(&body) {
                assert!(
                    succeeded.iter().any(|real| fits(command, real)),
                    "seed {seed}: {command} in\n{body}"
                );
                taught_count += 1;
            }
        }
    }
    assert!(taught_count > 100, "{taught_count}");
}

#[test]
fn a_lasting_order_is_not_lost_among_mentions_of_its_words() {
    let mention = |day| remark(day, "ls", "The release notes have a typo", "ls");
    let home = learned((1..=4).map(mention).chain([remark(5, "ls", "never edit the release notes!", "ls")]));
    assert_eq!(home.names(&["pending"]), ["never-edit-release-notes"]);
}

#[test]
fn a_custom_or_a_word_about_later_work_is_a_rule() {
    for words in [
        "we never import inline.",
        "we don't commit generated docs",
        "From now on, tell me the risk first. Name the risk in one line.",
        "drop the notes from #1207 and don't put them in any future PRs",
    ] {
        assert!(only_body(&learned([remark(1, "ls", words, "ls")])).contains(words), "{words}");
    }
    for words in [
        "we don't need tests for that page",
        "Go on. [never stop the tests]",
        "fold those in, do not run the tests every time",
        "One idea, which we would have to try on a small part of the shop before we trust it, is to keep one \
         list of prices and always import it in the cart",
    ] {
        assert_eq!(bodies(&learned([remark(1, "ls", words, "ls")])), [""; 0], "{words}");
    }
}

#[test]
fn a_shorthand_is_a_skill_and_a_request_to_look_is_none() {
    let history = |words: &str, commands: [&str; 2]| {
        let ask = |day| remark(day, "ls", words, commands[0]).prompt("Next.").ok("make").answer("Done.");
        let both = |day| remark(day, "make", words, &commands.join(" && "));
        learned((1..=4).map(both).chain([ask(5)]))
    };
    let tidy = history("merged, tidy branches", ["git fetch --prune", "git worktree prune"]);
    assert!(only_body(&tidy).contains("`git fetch --prune`"));
    let look = history("read the review comments", ["gh pr view 7", "gh api repos/a/shop/pulls/7/comments"]);
    assert_eq!(bodies(&look), [""; 0]);
}

#[test]
fn a_rule_that_the_notes_have_is_drafted_only_if_it_had_to_be_said_again() {
    let said =
        |day| remark(day, "ls", "Always fill in the PR template, reviewers rely on its sections", "ls");
    for (written_at, drafts) in [(SystemTime::UNIX_EPOCH, 1), (SystemTime::now(), 0)] {
        let home = home();
        home.write("shop/AGENTS.md", "Be brief. Each PR must fill the template in `.github`.");
        let notes = File::options().write(true).open(home.path("shop/AGENTS.md")).unwrap();
        notes.set_modified(written_at).unwrap();
        add(&home, (1..=2).map(said));
        mine(&home);
        assert_eq!(bodies(&home).len(), drafts);
    }
}

#[test]
fn checks_are_not_drafted_if_the_notes_name_the_projects_own() {
    let home = home();
    home.write("shop/AGENTS.md", "Run `make lint` and `make e2e`.");
    add(&home, (1..=3).map(|day| session(day).ok("make lint").ok("cargo test").ok("make e2e")));
    assert!(explained(&home).contains("verify-changes: AGENTS.md says it already"));
}

#[test]
fn a_rule_against_a_command_holds_that_command() {
    let words = "Never use prisma db push here, write a migration";
    let home = learned([remark(1, "npx prisma db push --accept-data-loss", words, "npx prisma migrate dev")]);
    let draft = &home.json(&["pending"])[0];
    assert_eq!(draft["before"], serde_json::json!(["prisma db push"]), "{draft}");
    assert!(draft["description"].as_str().unwrap().contains("about to run `prisma db push`"));
}

#[test]
fn a_pasted_list_of_checks_is_no_rule() {
    let pasted = "pending checks\nDocker build / api\nRequired\nDocker build / worker has started...\nRequired\nLint\nRequired";
    let sessions = (1..=4).map(|day| remark(day, "git push", pasted, "docker build ."));
    let left_out = explained(&learned(sessions));
    assert!(!left_out.to_lowercase().contains("docker"), "{left_out}");
}
