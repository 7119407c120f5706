//! What a draft's commands keep, leave out and make a slot of, so that a reader can run them.

use wellworn_testkit::Transcript;

use crate::mine;
use crate::topics::{add, bodies, explained, learned, only_body, session};

#[track_caller]
fn assert_says(body: &str, parts: &[&str]) {
    let mut rest = body;
    for part in parts {
        rest = rest.split_once(part).unwrap_or_else(|| panic!("{part} is not next in\n{body}")).1;
    }
}

fn working(day: i64) -> Transcript {
    session(day).prompt("Go on.")
}

#[test]
fn a_json_argument_keeps_its_fields_and_a_limit_its_value() {
    let home = learned((1..=4).map(|day| {
        let input = format!(r#"'{{"to":"desk-{day}","tries":{day}}}'"#);
        working(day).ok(&format!("timeout {day}0 relay send --input {input} --confirm"))
    }));
    let command = r#"`timeout 40 relay send --input '{"to":"<to>","tries":<tries>}' --confirm`"#;
    assert_says(&only_body(&home), &[command]);
}

fn threads(fields: &str) -> String {
    let query = format!(
        "query($owner: String!, $name: String!) {{ repository(owner: $owner, name: $name) {{ pullRequest(number: 7) \
         {{ reviewThreads(first: 50) {{ nodes {{ {fields} }} }} }} }} }}"
    );
    format!("gh api graphql -f owner=acme -f name=shop -f query='{query}'")
}

fn resolving(count: usize) -> String {
    let one = "resolveReviewThread(input: {threadId: \"PRRT_kwDO1x8Qm4A5zT2\"}) { thread { id } }";
    let calls: Vec<String> = (1..=count).map(|number| format!("t{number}: {one}")).collect();
    format!("gh api graphql -f query='mutation {{ {} }}'", calls.join(" "))
}

fn answering_review(day: i64, first: &str) -> Transcript {
    // Only the first session asks for the threads' own ids, and resolves a single one.
    let fields = if day == 1 { "id comments { nodes { body } }" } else { "comments { nodes { id body } }" };
    let fetch = format!("gh api repos/acme/shop/pulls/{day}/comments --jq '.[] | .field{day}'");
    let fetched = session(day).prompt("See the review.").ok(first).ok(&fetch).ok(&threads(fields));
    fetched.edit("src/cart.ts").ok("git push").ok(&resolving(if day == 1 { 1 } else { 3 }))
}

#[test]
fn a_review_is_fetched_with_the_ids_that_resolving_needs() {
    let body = only_body(&learned((1..=4).map(|day| answering_review(day, "git status"))));
    let lookup = ["-f owner=acme -f name=shop", "number: <number>", "(first: 50) { nodes { id comments"];
    assert_says(&body, &lookup);
    assert_says(&body, &["pulls/<number>/comments`", "fix what", "fixes are pushed", "resolveReviewThread"]);
    assert_eq!(body.matches("resolveReviewThread").count(), 1, "{body}");
}

#[test]
fn what_agents_do_with_a_skill_gets_no_second_one() {
    let loading = "cat .agents/skills/answer-review/SKILL.md";
    let home = learned((1..=4).map(|day| answering_review(day, loading)));
    assert_eq!(bodies(&home), [""; 0]);
    assert_says(&explained(&home), &["agents use the skill answer-review for it"]);
}

#[test]
fn a_scratch_build_is_tried_under_one_name() {
    let trying = |build: fn(i64) -> String| {
        learned((1..=3).map(|day| {
            let run = format!("/tmp/try{day} render --theme themes/{day}.json --plain");
            working(day).ok(&build(day)).ok(&run)
        }))
    };
    let home = trying(|day| format!("go build -o /tmp/try{day} ./cmd/shop"));
    let steps =
        ["`go build -o <binary> ./cmd/shop`", "`<binary> render --theme themes/<number>.json --plain`"];
    assert_says(&only_body(&home), &steps);
    assert_eq!(bodies(&trying(|_| "go build -o /tmp/other ./cmd/shop".to_owned())), [""; 0]);
}

#[test]
fn each_server_of_a_workspace_is_a_step() {
    let home = learned((1..=3).map(|day| {
        working(day).ok("pnpm --filter api dev > /tmp/api.log &").ok("pnpm --filter web dev > /tmp/web.log &")
    }));
    assert_says(&only_body(&home), &["1. Run `pnpm --filter api dev`", "2. Run `pnpm --filter web dev`"]);
    let alone = learned((1..=4).map(|day| working(day).ok("pnpm --filter web dev > /tmp/web.log &")));
    assert_eq!(bodies(&alone), [""; 0]);
}

#[test]
fn a_check_shows_its_settings_but_not_each_way_of_narrowing_it() {
    let home = learned((1..=4).map(|day| {
        let whole = working(day).ok("make lint").ok("go test ./...");
        whole.ok("go test ./... -failfast").ok("STORE=disk go test ./...")
    }));
    let body = only_body(&home);
    assert!(body.contains("`STORE=disk go test ./...`") && !body.contains("-failfast"), "{body}");
}

#[test]
fn a_check_that_came_to_fail_is_given_with_its_cure_and_not_narrowed() {
    let early = (1..=6).map(|day| {
        let whole = working(day).ok("make lint").ok("go test ./...");
        if day > 4 { whole.ok("STORE=disk go test ./cart") } else { whole }
    });
    let late = (7..=9).map(|day| {
        let failed = working(day).ok("make lint").fail("go test ./...", "error: DATA_DIR is not set");
        failed.ok("DATA_DIR=data go test ./...").ok("STORE=disk go test ./cart")
    });
    let bodies = bodies(&learned(early.chain(late)));
    let checks = bodies.iter().find(|body| body.contains("make lint")).unwrap();
    assert_says(checks, &["Run `DATA_DIR=data go test ./...`", "Also used: `STORE=disk go test ./cart`"]);
}

#[test]
fn a_checks_folder_is_a_pitfall_of_the_checks() {
    let home = learned((1..=3).map(|day| {
        let lost = working(day)
            .ok("make lint")
            .fail("cd web && npm run types", "npm error Missing script: \"types\"");
        lost.ok("cd /srv/shop && npm run types")
    }));
    assert_eq!(home.names(&["pending"]), ["verify-changes"]);
    assert_says(&only_body(&home), &["## Pitfalls", "Run `npm run types` in the repository root."]);
}

#[test]
fn a_retry_that_needed_the_user_says_so() {
    let home = learned((1..=3).map(|day| {
        let stuck = working(day).fail("git commit -m x", "error: keyring: failed to sign the data");
        stuck.answer("I cannot sign.").prompt("it is unlocked").ok("git commit -m x")
    }));
    assert_says(&only_body(&home), &["stop and ask the user", "in 3 sessions", "“it is unlocked”"]);
}

#[test]
fn a_cure_that_rewrites_snapshots_is_not_taught() {
    let home = learned((1..=3).map(|day| {
        let error = "error: invalid value 'cargo' for '--test-runner <RUNNER>'";
        let wrong = working(day).fail("cargo insta test --accept --test-runner cargo", error);
        wrong.ok("cargo insta test --accept --test-runner cargo-test")
    }));
    assert_eq!(bodies(&home), [""; 0]);
}

fn building_old_app(day: i64) -> Transcript {
    let build = "dotnet build Old/Old.csproj";
    let failed = working(day).fail(build, "error MSB3073: Fonts.dll: No such file or directory");
    failed.ok("dotnet build Fonts/Fonts.csproj").ok(build)
}

#[test]
fn the_failure_of_a_project_that_is_no_longer_built_is_not_taught() {
    let home = learned((1..=3).map(building_old_app));
    assert_says(&bodies(&home).concat(), &["Fonts/Fonts.csproj", "Old/Old.csproj"]);
    add(&home, (4..=9).map(|day| working(day).ok("dotnet build New/New.csproj")));
    assert_says(&explained(&home), &["later sessions did it another way"]);
    assert!(!bodies(&home).concat().contains("Old.csproj"));
}

#[test]
fn the_failure_of_a_project_file_that_is_gone_is_not_taught() {
    let home = crate::home();
    home.write("shop/Fonts/Fonts.csproj", "");
    add(&home, (1..=3).map(building_old_app));
    assert_says(&explained(&home), &["Old/Old.csproj is no longer in the checkout"]);
    assert!(!bodies(&home).concat().contains("Old.csproj"));
}

#[test]
fn a_note_need_not_spell_out_the_stock_steps_of_a_routine() {
    let sessions = || {
        (1..=4).map(|day| {
            let opened = working(day).ok(&format!("gh pr create --title 'Fix ticket {day}' --fill"));
            opened.ok(&format!("gh pr edit {day} --add-label needs-design"))
        })
    };
    assert_says(&only_body(&learned(sessions())), &["gh pr create", "needs-design"]);
    let home = crate::home();
    home.write("shop/AGENTS.md", "Give each pull request the label needs-design.");
    add(&home, sessions());
    assert_says(&explained(&home), &["open-a-pull-request: AGENTS.md says it already"]);
}

#[test]
fn a_hosts_folder_of_rules_counts_as_notes() {
    for file in [".claude/rules/go/checks.md", ".cursor/rules/checks.mdc", ".github/copilot-instructions.md"]
    {
        let home = crate::home();
        home.write(&format!("shop/{file}"), "Run `make lint` before you commit.");
        add(&home, (1..=3).map(|day| working(day).ok("make lint").ok("make e2e")));
        assert_says(&explained(&home), &[&format!("verify-changes: {file} says it already")]);
    }
}

#[test]
fn a_note_that_tells_how_to_answer_a_request_outranks_the_history() {
    let sessions = || {
        let asking =
            ["bump the version before you push", "please bump the version", "bump version, then docs"];
        let asked = (1..).zip(asking).map(|(day, words)| session(day).prompt(words).edit("package.json"));
        let others = (4..=6).map(|day| working(day).edit(&format!("src/{day}.ts")));
        asked.chain(others)
    };
    assert_says(&only_body(&learned(sessions())), &["package.json"]);
    let home = crate::home();
    home.write("shop/AGENTS.md", "On each version bump, run `make stamp`.");
    add(&home, sessions());
    assert_says(&explained(&home), &["AGENTS.md says it already"]);
    assert_eq!(bodies(&home), [""; 0]);
}

#[test]
fn a_repair_in_a_scratch_folder_keeps_its_program() {
    let home = learned((1..=3).map(|day| {
        let failed =
            working(day).fail("npm run build", "Error: ENOENT: no such file or directory, stat 'hash.pack'");
        failed.ok("rm -rf node_modules/.cache").ok("npm run build")
    }));
    assert_says(&only_body(&home), &["`rm -rf node_modules/.cache`"]);
}

#[test]
fn a_file_after_a_switch_is_no_sample() {
    let files = ["ada", "bob", "cyd", "dee"];
    let home = learned((1..).zip(files).map(|(day, name)| {
        working(day).ok(&format!("ledger export --rounding bankers --strict --json customers/{name}.csv"))
    }));
    assert_says(&only_body(&home), &["--json <file>`"]);
}

#[test]
fn no_sentence_stays_in_a_query() {
    for sentence in [r#""He said \"the deal is off\" today""#, r#""""a "deal" b""""#, r#""deal取引は中止""#]
    {
        let home = learned((1..=4).map(|day| {
            let reply = format!(
                "addPullRequestReviewThreadReply(input: {{thread: {day}, body: {sentence}}}) {{ comment {{ id }} }}"
            );
            let fetched = working(day).ok(&format!("gh api repos/acme/shop/pulls/{day}/comments"));
            fetched.ok(&format!("gh api graphql -f query='mutation {{ {reply} }}'"))
        }));
        assert_says(&only_body(&home), &[r#"body: "<text>"}"#]);
    }
}

#[test]
fn a_retry_after_a_bare_go_on_did_not_need_the_user() {
    let home = learned((1..=3).map(|day| {
        let stuck = working(day).fail("git commit -m x", "error: keyring: failed to sign the data");
        stuck.answer("I cannot sign.").prompt("try again").ok("git commit -m x")
    }));
    assert!(!only_body(&home).contains("ask the user"));
}

#[test]
fn a_skill_that_ends_in_one_check_does_not_cover_the_checks() {
    let home = crate::home();
    let skill = "---\nname: seed\ndescription: Seed the database\n---\nSeed it, and then run `make lint`.\n";
    home.write("shop/.claude/skills/seed/SKILL.md", skill);
    add(&home, (1..=3).map(|day| working(day).ok("make lint").ok("make e2e")));
    mine(&home);
    assert_eq!(home.names(&["pending"]), ["verify-changes"]);
}
