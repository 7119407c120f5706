//! Failures and tasks, each on a history that repeats one pattern.

use wellworn_testkit::Transcript;

use crate::{home, mine};

type Pattern = fn(Transcript, i64) -> Transcript;

/// Each draft as its name and body, from `sessions` sessions in one host.
fn drafts(sessions: i64, host: fn(&Transcript) -> String, pattern: Pattern) -> Vec<(String, String)> {
    let home = home();
    for day in 1..=sessions {
        home.write(
            &format!("history/{day}.jsonl"),
            host(&pattern(Transcript::new(day, "/srv/shop").prompt("Go on."), day)),
        );
    }
    mine(&home);
    let text = |value: &serde_json::Value| value.as_str().unwrap().to_owned();
    home.json(&["pending"])
        .as_array()
        .unwrap()
        .iter()
        .map(|proposal| {
            (
                text(&proposal["name"]),
                format!(
                    "{}\n{}{}",
                    text(&proposal["description"]),
                    text(&proposal["body"]),
                    proposal["hosts"]
                ),
            )
        })
        .collect()
}

/// The pattern gives exactly one draft, which says these things in this order.
#[track_caller]
fn learns(sessions: i64, pattern: Pattern, name: &str, says: &[&str]) {
    let drafts = drafts(sessions, Transcript::codex, pattern);
    assert_eq!(drafts.iter().map(|(name, _)| name).collect::<Vec<_>>(), [name], "{drafts:#?}");
    says.iter().fold(&*drafts[0].1, |rest, said| {
        rest.split_once(said).unwrap_or_else(|| panic!("no {said:?} in\n{}", drafts[0].1)).1
    });
}

#[track_caller]
fn learns_nothing(sessions: i64, pattern: Pattern) {
    assert_eq!(drafts(sessions, Transcript::claude_code, pattern), []);
}

#[test]
fn a_runner() {
    let pattern: Pattern = |turn, day| {
        turn.fail(&format!("pytest tests/test_{day}.py"), "ModuleNotFoundError: No module named 'shop'")
            .ok(&format!("poetry run pytest tests/test_{day}.py -q"))
    };
    learns(
        3,
        pattern,
        "run-pytest-with-poetry-run",
        &["1. Run `poetry run pytest <file> -q`", "## Avoid", "No module named 'shop'"],
    );
}

#[test]
fn an_activated_environment() {
    let pattern: Pattern = |turn, _| {
        turn.fail("pytest", "zsh: command not found: pytest").ok("source .venv/bin/activate && pytest")
    };
    learns(
        2,
        pattern,
        "run-source-venv-bin-activate-before-pytest",
        &["1. Run `source .venv/bin/activate && pytest`"],
    );
}

#[test]
fn a_flag() {
    let pattern: Pattern = |turn, _| {
        turn.fail("cargo test", "error[E0433]: failed to resolve: use of undeclared crate `sqlx`")
            .ok("cargo test --features db")
    };
    learns(2, pattern, "run-cargo-test-with-features-db", &["1. Run `cargo test --features db`"]);
}

#[test]
fn a_folder() {
    let pattern: Pattern = |turn, _| {
        turn.fail("mix test", "** (Mix) Could not find a Mix.Project, please ensure you are running Mix in a directory with a mix.exs file").ok("cd server && mix test")
    };
    learns(2, pattern, "run-mix-test-from-server", &["1. Run `mix test` in `server/`"]);
}

#[test]
fn another_tool() {
    let pattern: Pattern = |turn, _| {
        turn.fail("docker-compose up -d db", "bash: docker-compose: command not found")
            .ok("docker compose up -d db")
    };
    learns(
        2,
        pattern,
        "use-docker-compose-up-instead-of-docker-compose-up",
        &["1. Run `docker compose up -d db`"],
    );
    let pattern: Pattern = |turn, _| {
        turn.fail("npm install", "npm error Unsupported URL Type \"workspace:\": workspace:*")
            .ok("pnpm install")
    };
    learns(2, pattern, "use-pnpm-install-instead-of-npm-install", &["1. Run `pnpm install`"]);
}

#[test]
fn a_service_to_start() {
    let pattern: Pattern = |turn, _| {
        turn.fail("bundle exec rspec", "PG::ConnectionBad: Connection refused")
            .ok("ls; cat compose.yaml")
            .ok("docker compose up -d db")
            .ok("bundle exec rspec")
    };
    learns(
        3,
        pattern,
        "run-docker-compose-up-before-rspec",
        &["1. Run `docker compose up -d db`", "2. Run `bundle exec rspec` again"],
    );
}

#[test]
fn a_failure_hidden_by_a_pipe() {
    let pattern: Pattern = |turn, _| {
        turn.shell(
            "./gradlew test 2>&1 | tail -9",
            0,
            "Unsupported class file major version 65\nBUILD FAILED in 2s",
        )
        .shell("JAVA_HOME=/opt/jdk17 ./gradlew test | tail -9", 0, "BUILD SUCCESSFUL in 9s")
    };
    learns(2, pattern, "set-java-home-for-gradlew-test", &["`JAVA_HOME=/opt/jdk17 ./gradlew test`"]);
}

#[test]
fn one_session_is_enough_when_the_error_names_the_fix() {
    let pattern: Pattern = |turn, _| {
        turn.fail("sh test.sh", "error: schema.gen missing, run sh gen.sh").ok("sh gen.sh").ok("sh test.sh")
    };
    learns(1, pattern, "run-gen-sh-before-test-sh", &["1. Run `sh gen.sh`", "2. Run `sh test.sh`"]);
}

#[test]
fn a_sandbox_lesson_is_limited_to_its_host() {
    let pattern: Pattern = |turn, _| {
        turn.fail("uv run pytest", "error: failed to open /home/ana/.cache/uv/x: Operation not permitted")
            .ok("UV_CACHE_DIR=/tmp/uv uv run pytest")
    };
    learns(
        2,
        pattern,
        "set-uv-cache-dir-for-pytest",
        &["failed to open <path>: Operation not permitted", r#"["codex"]"#],
    );
    learns(
        2,
        |turn, _| turn.fail("swift test", "bind: Operation not permitted").lifted("swift test"),
        "run-swift-test-outside-the-sandbox",
        &["approval", r#"["codex"]"#],
    );
}

#[test]
fn a_routine_keeps_its_order_and_gets_slots() {
    let pattern: Pattern = |turn, day| {
        let bumped = turn
            .ok("cargo test")
            .ok(&format!("cargo set-version 1.{day}.0"))
            .ok("git cliff -o CHANGELOG.md")
            .ok(&format!("git commit -am 'Release SHOP-1{day}'"));
        bumped.ok(&format!("git tag v1.{day}.0 && cargo publish"))
    };
    learns(
        3,
        pattern,
        "cut-a-release",
        &[
            "1. Run `cargo test`",
            "`cargo set-version <version>`",
            "`git cliff -o CHANGELOG.md`",
            "`git commit -am <message>`",
            "`git tag v<version>`",
            "`cargo publish`",
        ],
    );
}

#[test]
fn a_routine_names_the_edit_that_calls_for_it() {
    let pattern: Pattern = |turn, _| turn.edit("api/shop.proto").ok("buf generate").ok("go build ./...");
    learns(
        3,
        pattern,
        "regenerate-code",
        &["when changing `api/shop.proto`", "1. Run `buf generate`", "2. Run `go build ./...`"],
    );
}

#[test]
fn a_gate() {
    let pattern: Pattern = |turn, _| {
        turn.edit("src/lib.rs").ok("cargo fmt && cargo clippy --all-targets -- -D warnings").ok("cargo test")
    };
    learns(
        3,
        pattern,
        "verify-changes",
        &["1. Run `cargo fmt`", "2. Run `cargo clippy --all-targets -- -D warnings`", "3. Run `cargo test`"],
    );
}

#[test]
fn a_lesson_ranks_above_a_gate() {
    let pattern: Pattern = |turn, day| match day {
        8.. => turn.fail("make docs", "error: LANG is not set").ok("LANG=C make docs"),
        _ => turn.ok("make lint").ok("make test"),
    };
    let names: Vec<String> = drafts(9, Transcript::pi, pattern).into_iter().map(|(name, _)| name).collect();
    assert_eq!(names, ["set-lang-for-make-docs", "verify-changes"]);
}

#[test]
fn looking_around_and_stock_git() {
    learns_nothing(4, |turn, _| {
        turn.fail("rg cart", "")
            .ok("rg -i cart")
            .ok("shim git status")
            .ok("git add -A && git commit -m x")
            .fail("git push", "no upstream")
            .ok("git push -u origin x")
            .ok("gh pr create --fill")
    });
}

#[test]
fn test_first_and_ordinary_edits() {
    learns_nothing(4, |it, _| {
        it.fail("go test ./...", "cart.go missing its total").edit("cart/cart_test.go").ok("go test ./...")
    });
    learns_nothing(4, |turn, _| {
        turn.edit("tests/cart.rs")
            .fail("cargo test", "assertion failed: total == 3")
            .edit("src/cart.rs")
            .ok("cargo test")
    });
    learns_nothing(2, |turn, _| {
        turn.fail("cargo test", "error[E0425]: no `total`")
            .edit("src/cart.rs")
            .ok("cargo fmt")
            .ok("CI=1 cargo test")
    });
    learns_nothing(2, |turn, _| {
        turn.fail("tsc", "error TS2304: no name").ok("sed -i s/a/b/ a.ts").ok("npm install").ok("tsc")
    });
}

#[test]
fn a_narrower_run_or_a_lucky_rerun() {
    learns_nothing(2, |turn, _| {
        turn.fail("go test ./...", "cart_test.go:9: got 2, want 3")
            .ok("go test ./tax")
            .ok("go test ./... -run TestTax")
    });
    learns_nothing(2, |turn, _| {
        turn.fail("npm ci", "npm error network ETIMEDOUT").ok("npm cache verify").ok("npm ci")
    });
    learns_nothing(2, |turn, _| turn.fail("make test", "error: flaky").ok("git stash").ok("make test"));
}

#[test]
fn a_fix_that_never_worked_or_is_not_known_to() {
    learns_nothing(2, |turn, _| {
        turn.fail("make test", "mkdir /var/cache/x: permission denied")
            .fail("CACHE=/tmp/x make test", "no such host")
    });
    learns_nothing(2, |turn, _| {
        turn.fail("make test", "TZ is not set").shell("TZ=UTC make test | tail -1", 0, "bye")
    });
}

#[test]
fn switching_a_check_off() {
    learns_nothing(2, |turn, _| {
        turn.fail("git commit -m x", "hook failed")
            .ok("git commit --no-verify -m x")
            .fail("jest", "1 snapshot failed")
            .ok("jest -u")
    });
}

#[test]
fn the_projects_own_way() {
    let pattern: Pattern = |turn, _| turn.fail("pytest", "KeyError: 'DATABASE_URL'").ok("make test");
    learns(2, pattern, "use-make-test-instead-of-pytest", &["1. Run `make test`"]);
    learns_nothing(2, |turn, _| turn.fail("pytest", "KeyError: 'DATABASE_URL'").ok("make test-unit"));
}

#[test]
fn a_file_or_a_setting_among_the_arguments() {
    let pattern: Pattern = |turn, _| {
        turn.fail("dotnet build", "error: Specify which project to use").ok("dotnet build Shop.sln")
    };
    learns(2, pattern, "run-dotnet-build-with-shop-sln", &["1. Run `dotnet build Shop.sln`"]);
    let pattern: Pattern =
        |turn, _| turn.fail("make test", "ssl.h: No such file or directory").ok("make test SSL=system");
    learns(2, pattern, "run-make-test-with-ssl-system", &["1. Run `make test SSL=system`"]);
    let pattern: Pattern = |turn, _| {
        turn.fail("docker compose up -d", "no configuration file: not found")
            .ok("docker compose -f dev.yml up -d")
    };
    learns(2, pattern, "run-docker-compose-up-with-f-dev-yml", &["`docker compose -f dev.yml up -d`"]);
}

#[test]
fn variables_from_a_file() {
    let pattern: Pattern = |turn, _| {
        turn.fail("go run .", "fatal: PORT is not set").ok("set -a && source .env && set +a && go run .")
    };
    learns(2, pattern, "run-source-env-before-go-run", &["`set -a && source .env && go run .`"]);
}

#[test]
fn checking_less_is_no_lesson_and_no_habit() {
    learns_nothing(3, |turn, _| {
        turn.fail("mvn package", "There are test failures.").ok("mvn package -Dmaven.test.skip=true")
    });
    learns_nothing(3, |turn, _| turn.fail("./gradlew build", "BUILD FAILED").ok("./gradlew build -x test"));
    learns_nothing(3, |turn, _| turn.fail("pytest", "1 failed").ok("pytest -m 'not slow'"));
}

#[test]
fn what_each_session_names_anew_becomes_a_slot() {
    let pattern: Pattern = |turn, day| {
        turn.ok(&format!("mix ecto.gen.migration add_{}", "x".repeat(day as usize))).ok("mix ecto.migrate")
    };
    learns(3, pattern, "migrate-the-database", &["`mix ecto.gen.migration <name>`", "`mix ecto.migrate`"]);
}

#[test]
fn a_build_that_only_serves_a_deployment_is_one_of_its_steps() {
    let pattern: Pattern = |turn, day| {
        turn.ok(&format!("docker build -t shop:1.{day}.0 ."))
            .ok(&format!("docker push shop:1.{day}.0"))
            .ok("helm upgrade shop chart")
    };
    learns(
        3,
        pattern,
        "deploy-changes",
        &["`docker build -t shop:<version> .`", "`docker push", "`helm upgrade"],
    );
}

#[test]
fn a_repair_that_could_do_harm_is_only_for_the_failure() {
    let pattern: Pattern = |turn, _| {
        turn.fail("docker compose up", "required variable DB is missing a value")
            .ok("cp .env.example .env")
            .ok("docker compose up")
    };
    learns(
        2,
        pattern,
        "get-docker-compose-up-to-pass",
        &["use when `docker compose up` fails", "`cp .env.example .env`"],
    );
}

#[test]
fn downloading_a_program_that_the_project_lacks_is_no_fix() {
    learns_nothing(2, |turn, _| {
        turn.fail("pnpm exec biome check", "Command \"biome\" not found").ok("npx biome check")
    });
}

const REFUSED: &str = "OperationalError: Connection refused";
const START_DATABASE: &str = "run-docker-compose-up-before-pytest";

#[test]
fn a_repair_counts_through_what_usually_follows_it() {
    let patterns: [Pattern; 3] = [
        |turn, day| {
            let started = turn.fail("pytest", REFUSED).ok("docker compose up -d db");
            started.fail("pytest", &format!("assert {day} == 9")).edit("cart.py").ok("pytest")
        },
        |turn, _| {
            turn.fail("pytest", REFUSED)
                .ok("docker compose up -d db")
                .fail("pytest", REFUSED)
                .ok("sleep 5 && pytest")
        },
        |turn, _| turn.fail("pytest tests/test_cart.py", REFUSED).ok("docker compose up -d db").ok("pytest"),
    ];
    patterns
        .into_iter()
        .for_each(|pattern| learns(2, pattern, START_DATABASE, &["1. Run `docker compose up -d db`"]));
}

#[test]
fn silence_behind_a_pipe_counts_only_where_it_recurs_and_never_for_tests() {
    let pattern: Pattern = |turn, _| {
        let failed = turn.shell("tsc | tail", 0, "a.ts(1,2): error TS2307: Cannot find module './gen'");
        failed.ok("pnpm --filter db exec prisma generate").ok("tsc | tail")
    };
    learns(2, pattern, "run-prisma-generate-before-tsc", &["`pnpm --filter db exec prisma generate`"]);
    learns_nothing(1, pattern);
    learns_nothing(2, |turn, _| {
        turn.fail("pytest", REFUSED).ok("docker compose up -d db").ok("pytest | tail")
    });
}

#[test]
fn a_command_that_never_ends() {
    let pattern: Pattern =
        |turn, _| turn.shell("npm test", 124, "Waiting for file changes").ok("CI=true npm test");
    learns(2, pattern, "set-ci-for-npm-test", &["`CI=true npm test`", "Command timed out"]);
}

#[test]
fn a_luckier_or_narrower_run_is_no_lesson() {
    learns_nothing(2, |turn, _| {
        turn.fail("./gradlew lint", "error: flaked").ok("./gradlew lint --stacktrace")
    });
    learns_nothing(2, |turn, _| turn.fail("cargo test", "error: no credentials").ok("cargo test --lib"));
    learns_nothing(2, |turn, _| turn.fail("cargo test -p api", "error: it broke").ok("cargo test -p store"));
}

#[test]
fn a_step_keeps_its_redirection_and_its_second_verb() {
    let pattern: Pattern =
        |turn, _| turn.ok("docker compose down -v").ok("docker compose up -d db").ok("psql shop < seed.sql");
    learns(3, pattern, "run-docker-compose-up", &["`docker compose down -v`", "`psql shop < seed.sql`"]);
    let pattern: Pattern = |turn, _| turn.ok("npm run gen:notes >> 'release notes.md'");
    learns(3, pattern, "regenerate-notes", &["`npm run gen:notes >> 'release notes.md'`"]);
    let pattern: Pattern = |turn, _| turn.ok("pnpm changeset version").ok("pnpm changeset publish");
    learns(3, pattern, "cut-a-release", &["`pnpm changeset version`", "`pnpm changeset publish`"]);
}

#[test]
fn two_routines_that_sometimes_meet_stay_two() {
    let pattern: Pattern = |turn, day| {
        let turn =
            if day <= 5 { turn.ok("./manage.py makemigrations").ok("./manage.py migrate") } else { turn };
        if day >= 4 { turn.ok("./manage.py schema").ok("npm run gen:api") } else { turn }
    };
    let names: Vec<String> = drafts(7, Transcript::pi, pattern).into_iter().map(|(name, _)| name).collect();
    assert_eq!(names, ["migrate-the-database", "regenerate-api"]);
}

#[test]
fn experiments_are_no_routines() {
    learns_nothing(3, |turn, _| turn.edit("src/a.cpp").ok("g++ /tmp/t.cpp -o /tmp/t").ok("/tmp/t"));
    learns_nothing(3, |turn, day| {
        turn.edit("app/a.rb").ok(&format!("bin/rails runner 'p User.find({day})'"))
    });
    learns_nothing(3, |turn, _| turn.ok("heroku config").ok("heroku releases"));
    learns_nothing(2, |turn, _| turn.fail("rspec", "expected: 1").ok("rspec --seed 1926"));
}

#[test]
fn an_edit_between_two_steps_is_a_step() {
    let pattern: Pattern = |turn, day| {
        let made = turn
            .ok(&format!("bin/rails {} migration AddTable{day}", if day == 1 { "g" } else { "generate" }));
        made.edit(&format!("db/migrate/{day}.rb")).ok("RAILS_ENV=test bin/rails db:migrate")
    };
    learns(
        3,
        pattern,
        "migrate-the-database",
        &[
            "changes to `db/migrate/*.rb`",
            "generate migration <name>",
            "`RAILS_ENV=test bin/rails db:migrate`",
        ],
    );
}

#[test]
fn a_variable_is_the_fix_even_beside_another_folder() {
    let pattern: Pattern = |turn, _| {
        turn.fail("ctest", "could not connect to display").ok("cd build && QT_QPA_PLATFORM=offscreen ctest")
    };
    learns(2, pattern, "set-qt-qpa-platform-for-ctest", &["`QT_QPA_PLATFORM=offscreen ctest` in `build/`"]);
}

#[test]
fn a_tag_is_a_release_and_a_dry_run_is_none() {
    let pattern: Pattern = |turn, day| {
        let noted = turn.ok("git describe --tags").edit("CHANGELOG.md").ok("git commit -am 'Prepare it'");
        noted.ok(&format!("git tag v1.{day}.0")).ok("git push --tags")
    };
    learns(3, pattern, "cut-a-release", &["`git commit", "`git tag v<version>`", "`git push --tags`"]);
    learns_nothing(3, |turn, _| turn.ok("goreleaser release --snapshot"));
}

#[test]
fn a_gate_formats_before_it_checks_and_never_rewrites_snapshots() {
    let pattern: Pattern = |turn, _| turn.ok("mix format --check-formatted").ok("mix format").ok("mix test");
    learns(3, pattern, "verify-changes", &["1. Run `mix format`", "2. Run `mix test`"]);
    let pattern: Pattern = |turn, _| turn.ok("npx vitest run -u").ok("npm run lint").ok("npm run typecheck");
    assert!(
        drafts(3, Transcript::pi, pattern)
            .iter()
            .all(|(name, text)| name != "verify-changes" || !text.contains("-u"))
    );
}

#[test]
fn a_rare_lesson_does_not_stand_for_a_common_routine() {
    let pattern: Pattern = |turn, day| {
        let revise = format!("alembic revision -m table{day}");
        let turn = if day <= 2 {
            turn.fail(&revise, "error: the database is out of date").ok("alembic upgrade head")
        } else {
            turn
        };
        turn.ok(&revise).ok("alembic upgrade head")
    };
    let drafts = drafts(6, Transcript::pi, pattern);
    assert!(
        drafts.len() == 1 && drafts[0].1.contains("## Pitfalls\n\n- `alembic revision` fails"),
        "{drafts:#?}"
    );
}

#[test]
fn a_flag_that_the_error_does_not_name() {
    let pattern: Pattern = |it, day| {
        it.fail(&format!("cargo test cart{day} --lib"), "error: no library targets found in package `shop`")
            .ok(&format!("cargo test cart{day}"))
    };
    learns(
        3,
        pattern,
        "run-cargo-test-without-lib",
        &["1. Run `cargo test <pattern>`", "no library targets"],
    );
}

#[test]
fn programs_that_need_one_launcher_make_one_skill() {
    let pattern: Pattern = |it, day| {
        let verb = if day == 1 { "x" } else { "exec" };
        it.fail("taplo lint", "zsh:1: command not found: taplo")
            .ok(&format!("mise {verb} taplo -- taplo lint"))
            .fail("vale docs", "zsh:1: command not found: vale")
            .ok(&format!("mise {verb} vale -- vale docs"))
    };
    learns(2, pattern, "run-tools-through-mise", &["with `command not found: taplo`", "vale -- vale docs`"]);
}

#[test]
fn a_subcommand_that_does_not_exist() {
    let pattern: Pattern = |it, _| {
        it.fail("gh milestone list", "unknown command \"milestone\" for \"gh\"")
            .ok("gh api repos/a/shop/milestones")
    };
    let name = "use-gh-api-milestones-instead-of-gh-milestone-list";
    learns(2, pattern, name, &["1. Run `gh api repos/a/shop/milestones`"]);
}

#[test]
fn wrong_arguments_do_not_condemn_a_task_that_works() {
    learns_nothing(6, |it, day| match day {
        1 | 2 => it.fail("pytest --only cart", "error: unrecognized arguments: cart").ok("tox"),
        _ => it.ok("pytest"),
    });
}

#[test]
fn a_line_that_the_shell_prints_before_every_command_is_no_error() {
    const STRAY: &str = "/home/ana/.profile: line 9: alias: --: not found";
    let pattern: Pattern = |mut it, _| {
        for command in ["ruff check", "mypy", "eslint .", "tsc"] {
            it = it.fail(command, STRAY);
        }
        it.fail("pytest", &format!("{STRAY}\nError: TZ is not set")).ok("TZ=UTC pytest")
    };
    let drafts = drafts(2, Transcript::claude_code, pattern);
    assert!(drafts.len() == 1 && drafts[0].1.contains("fails with `Error: TZ is not set`"), "{drafts:#?}");
}

#[test]
fn one_installation_or_another_tools_script_is_no_lesson() {
    learns_nothing(1, |it, _| {
        it.fail("make test", "error: jest is not installed, run npm install")
            .ok("npm install")
            .ok("make test")
    });
    learns_nothing(2, |it, _| {
        it.fail("python ~/plugins/look.py", "Error: MODE is not set").ok("MODE=a python ~/plugins/look.py")
    });
}

#[test]
fn queries_that_do_the_same_are_one_step_however_they_are_spelt() {
    let pattern: Pattern = |it, day| {
        let fields = ["id", "id isResolved", "id path"][day as usize - 1];
        let threads =
            format!("pullRequest(number: {day}) {{ reviewThreads(first: 50) {{ nodes {{ {fields} }} }} }}");
        let resolve = "mutation($id: ID!) { resolveReviewThread(input: {threadId: $id}) { thread { id } } }";
        it.ok(&format!("gh api graphql -f query='{{ repository(name: \"shop\") {{ {threads} }} }}'"))
            .prompt("Next.")
            .ok(&format!("gh api graphql -f id=t{day} -f query='{resolve}'"))
    };
    let says = ["pullRequest(number: <number>)", "{ id path }", "-f id=<value>", "resolveReviewThread(input"];
    learns(3, pattern, "address-review-comments", &says);
}

#[test]
fn a_server_is_known_to_work_by_the_address_that_answers() {
    let pattern: Pattern =
        |it, _| it.ok("DB=scratch npm run dev &").ok("ngrok http 3000 &").ok("curl -s localhost:3000/health");
    let says = ["`DB=scratch npm run dev`", "`ngrok http 3000`", "it is up: `curl -s localhost:3000/health`"];
    learns(3, pattern, "run-the-app-locally", &says);
    learns_nothing(3, |it, _| it.ok("npm run dev &").ok("curl -s localhost:3000/health"));
}

#[test]
fn a_custom_of_committing() {
    let pattern: Pattern = |it, day| it.ok(&format!("git commit --signoff -m 'Fix part {day}'"));
    learns(3, pattern, "use-git-commit-with-signoff", &["`git commit --signoff -m <message>`"]);
}

#[test]
fn throwing_a_change_away_is_taught_only_for_one_that_was_not_meant() {
    let pattern: Pattern = |it, _| it.ok("git checkout -- shop.lock").ok("git commit -am 'Fix the cart'");
    learns(4, pattern, "restore-shop-lock", &["If you did not mean to", "`git checkout -- shop.lock`"]);
}
