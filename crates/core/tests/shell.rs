//! Commands are kept as written, and labelled by what `tools.toml` knows.

use wellworn_core::evidence::{Action, CommandRun, Report, Shell, Status, StepKind, ToolCall};
use wellworn_core::shell::{Command, Dialect, Outcome, Place, Purpose, Role, plain_commands};
use wellworn_testkit::Random;

const SHOP: &str = "/home/ana/shop";

fn runs_in(root: &str, dialect: Dialect, script: &str) -> Vec<CommandRun> {
    let shell = Shell { script: script.to_owned(), dialect, ..Shell::default() };
    let report = Report::default();
    let call = ToolCall { action: Action::Shell(shell), status: Status::Ok, report, ..ToolCall::default() };
    call.steps(&Place::new(root, root)).iter().filter_map(StepKind::command_run).cloned().collect()
}

fn runs(script: &str) -> Vec<CommandRun> {
    runs_in(SHOP, Dialect::Posix, script)
}

/// Each command as `folder$ line`.
fn lines(runs: &[CommandRun]) -> Vec<String> {
    runs.iter().map(|run| format!("{}$ {}", run.folder, run.line())).collect()
}

fn command(text: &str) -> Command {
    Command::parse(text).unwrap()
}

#[test]
fn work_is_kept_word_for_word() {
    for text in [
        "cargo test --color never",
        "dotnet test -v minimal",
        "psql -v X=1 -f seed.sql",
        "~/tools/ship.sh staging",
        "/opt/tools/ship.sh",
        "ssh deploy@10.0.0.5 systemctl restart shop",
        "flutter pub get",
        "conda env update",
        "cargo install ripgrep --version 1.2",
        "node --test",
        "ruby -Itest test/cart_test.rb",
        "bin/rails db:migrate RAILS_ENV=test",
        "docker run -v /srv/data:/data shop",
        "frobnicate list --all",
        "test-all --fast",
    ] {
        let [run] = &runs(text)[..] else { panic!("not one command: {text}") };
        assert_eq!((&*run.text, run.line(), run.outcome), (text, text.to_owned(), Outcome::Succeeded));
        assert_eq!(run.command().role, Role::Work, "{text}");
        assert_eq!(run.command().text(), text);
    }
}

#[test]
fn normal_forms_have_slots() {
    for (text, task, normal) in [
        ("uv run pytest tests/a.py tests/b.py -v", "pytest", "uv run pytest <file>"),
        ("npm run test -- --grep 'cart total'", "npm test", "npm run test -- --grep <pattern>"),
        ("go get example.com/x/net@v0.5.0", "go get", "go get <package>@<version>"),
        ("git -C web commit -m 'Fix it'", "git commit", "git -C web commit -m <message>"),
        ("git tag release/1.4.0", "git tag", "git tag release/<version>"),
        ("bash ./scripts/ship.sh 3f9a21c SHOP-142", "scripts/ship.sh", "bash ./scripts/ship.sh <id>"),
        (
            "python3 manage.py migrate --database=main",
            "manage.py migrate",
            "python3 manage.py migrate --database=main",
        ),
        ("docker compose down -v", "docker compose down", "docker compose down -v"),
        ("docker push r.example/api:1.2.0", "docker push", "docker push r.example/api:<version>"),
        ("gem push pkg/x-1.2.0.gem", "gem push", "gem push pkg/x-<version>.gem"),
        ("cmake --build build", "cmake --build", "cmake --build build"),
        ("mix ecto.gen.migration add_carts", "mix ecto.gen.migration", "mix ecto.gen.migration add_carts"),
        ("goose create carts sql", "goose create", "goose create carts sql"),
        ("brew install git", "brew install", "brew install git"),
        ("cargo test --color never", "cargo test", "cargo test --color never"),
        ("dotnet test -v minimal", "dotnet test", "dotnet test -v minimal"),
        ("ssh deploy@10.0.0.5", "ssh", "ssh deploy@10.0.0.5"),
    ] {
        assert_eq!((command(text).task(), command(text).normal_form().as_str()), (task, normal));
        assert_eq!(command(text).text(), text);
    }
}

#[test]
fn a_task_is_found_behind_its_launchers() {
    for (text, task) in [
        ("docker compose exec -T web bin/rails test", "bin/rails test"),
        ("docker exec -it -u root -w /app web pytest -x", "pytest"),
        ("kubectl exec -n shop pod/web -- make seed", "make seed"),
        ("mise exec node@22 -- pnpm exec vitest run", "vitest run"),
        ("rtk cargo +nightly fmt", "cargo fmt"),
        ("rtk proxy go test ./...", "go test"),
        ("ssh -o BatchMode=yes -p 22 box sudo -u shop make deploy", "make deploy"),
        ("timeout -k 5 60 python3 -u -m pytest", "pytest"),
        ("bash build.sh -c fast", "build.sh"),
        ("pnpm --filter web exec tsc", "tsc"),
        ("pnpm --filter web vitest run", "vitest run"),
        ("pnpm with-env prisma migrate dev", "prisma migrate dev"),
        ("pnpm run prisma db push", "prisma db push"),
        ("pnpm add vitest", "pnpm add"),
    ] {
        assert_eq!(command(text).task(), task, "{text}");
    }
}

#[test]
fn roles() {
    for (text, role) in [
        ("sed -n 1,9p a.rs", Role::Look),
        ("sed -i s/a/b/ a.rs", Role::Edit),
        ("shim git status", Role::Look),
        ("rtk proxy cat -A a.rs", Role::Look),
        ("rtk read a.rs", Role::Look),
        ("git tag --sort=-creatordate", Role::Query),
        ("git tag backup", Role::StockGit),
        ("git tag -d v1.0.0", Role::StockGit),
        ("git tag -a v1.0.0 -m Release", Role::Work),
        ("git submodule update --init", Role::Work),
        ("git config user.name", Role::Look),
        ("git config user.name Ana", Role::StockGit),
        ("gh pr view 12", Role::Look),
        ("gh pr list", Role::Query),
        ("gh pr merge --auto", Role::StockGit),
        ("gh release create v1.0.0", Role::Work),
        ("python3 -c 'print(1)'", Role::Edit),
        ("cargo nextest --help", Role::Look),
        ("node --version", Role::Look),
        ("kubectl get pods", Role::Look),
        ("source .venv/bin/activate", Role::Chore),
        ("npm run docs", Role::Work),
        ("terraform state list", Role::Look),
        ("aws ec2 describe-instances", Role::Look),
        ("bin/rails routes", Role::Look),
        ("psql -c 'SELECT 1'", Role::Look),
        ("curl -X POST localhost:3000/seed", Role::Work),
        ("Get-ChildItem -Recurse", Role::Look),
    ] {
        assert_eq!(command(text).role, role, "{text}");
    }
}

#[test]
fn a_glance_at_a_skills_file_does_not_load_it() {
    for (script, is_loaded) in [
        ("cat skills/ship/SKILL.md", true),
        ("sed -n '1,220p' skills/ship/SKILL.md", true),
        ("head -n 300 skills/ship/SKILL.md", true),
        ("head -n -5 skills/ship/SKILL.md", true),
        ("nl -w 4 skills/ship/SKILL.md", true),
        ("head skills/ship/SKILL.md", false),
        ("head -20 skills/ship/SKILL.md", false),
        ("sed -n 1,12p skills/ship/SKILL.md", false),
    ] {
        let shell = wellworn_core::evidence::Shell { script: script.into(), ..Default::default() };
        assert_eq!(shell.skills_read() == ["ship"], is_loaded, "{script}");
    }
}

#[test]
fn purposes() {
    for (text, purpose) in [
        ("cargo fmt", Purpose::Fix),
        ("cargo fmt --check", Purpose::Lint),
        ("ruff check --fix", Purpose::Fix),
        ("yarn type-check", Purpose::Types),
        ("./gradlew :app:test", Purpose::Test),
        ("node --test", Purpose::Test),
        ("npm run build", Purpose::Build),
        ("npm run build:icons", Purpose::Generate),
        ("bundle install", Purpose::Dependencies),
        ("flutter pub get", Purpose::Dependencies),
        ("bin/rails db:migrate", Purpose::Migrate),
        ("bin/rails db:test:prepare", Purpose::Migrate),
        ("npx supabase test db", Purpose::Test),
        ("npx wrangler types", Purpose::Generate),
    ] {
        assert_eq!(command(text).purpose, purpose, "{text}");
    }
}

#[test]
fn the_folder_follows_every_spelling_of_cd() {
    for (script, expected) in [
        ("cd ~/shop && make", "$ make"),
        ("cd \"$HOME/shop/web\" && make", "web$ make"),
        ("cd web && cd \"$(git rev-parse --show-toplevel)\" && make", "$ make"),
        ("cd web; cd \"$(git rev-parse --show-toplevel)/api\" && make", "api$ make"),
        ("WEB=/home/ana/shop/web; cd \"$WEB\" && make", "web$ make"),
        ("cd web; cd ../api; cd -; make", "web$ make"),
        ("pushd web; popd; (cd api); make", "$ make"),
        (
            "cd .claude/worktrees/pay/web && pytest /home/ana/shop/.claude/worktrees/pay/a.py",
            "web$ pytest ../a.py",
        ),
        ("cd .worktrees/feat/pay && make", "$ make"),
        ("git worktree add -b pay ../shop-pay && cd ../shop-pay/web && make", "web$ make"),
        ("/home/ana/shop/ship", "$ ./ship"),
        ("docker run -v /home/ana/shop:/app shop", "$ docker run -v ~/shop:/app shop"),
    ] {
        assert_eq!(lines(&runs(script)).last().unwrap(), expected, "{script}");
    }
    assert_eq!(lines(&runs_in("/tmp/a/shop", Dialect::Posix, "cd ~/shop/web && make")), ["web$ make"]);
    assert_eq!(lines(&runs_in(r"D:\shop", Dialect::Posix, "cd /d/shop/web && make")), ["web$ make"]);
}

#[test]
fn a_line_has_all_that_its_command_needs() {
    for (script, expected) in [
        ("export CI=1; timeout 9 npm test 2>&1 | tail -5", "CI=1 timeout 9 npm test"),
        ("F=a.py; pytest $F > /tmp/out", "export F=a.py && pytest $F"),
        ("cat seed.sql | psql shop > schema.json", "cat seed.sql | psql shop > schema.json"),
        ("bash -lc 'make lint'", "make lint"),
        ("ssh box 'cd /srv/shop && make deploy'", "ssh box 'cd /srv/shop && make deploy'"),
        ("docker exec web sh -c \"pytest -k 'a b'\"", "docker exec web sh -c \"pytest -k 'a b'\""),
        ("A=1 wsl -e bash -lc 'export B=2; make'", "A=1 wsl -e bash -lc 'B=2 make'"),
    ] {
        let run = runs(script).pop().unwrap();
        assert_eq!(run.line(), expected);
        assert!(run.is_repeatable() && run.is_in_checkout(), "{script}");
    }
    assert!(!runs("reply() { gh api x; }; reply 1").pop().unwrap().is_repeatable());
    assert_eq!(runs("npm test 2>&1 | grep a | tail")[0].whole_line(), "npm test 2>&1 | grep a | tail");
    for script in ["psql <<E\ndrop\nE", "for f in a b; do pytest $f; done", "make ${(j:,:)a} )"] {
        assert!(!runs(script)[0].is_repeatable(), "{script}");
    }
}

#[test]
fn a_remote_script_is_seen_through_but_vouches_for_no_local_command() {
    let remote = runs("ssh box 'make build && make test'");
    let tasks: Vec<String> = remote.iter().map(|run| run.command().task().to_owned()).collect();
    assert_eq!(tasks, ["make build", "make test"]);
    assert_eq!(plain_commands("ssh box 'make test'").unwrap()[0].text(), "ssh box 'make test'");
}

#[test]
fn text_that_is_fed_to_a_command_is_not_kept() {
    let kept = format!(
        "{:?}",
        runs("echo opensesame | vault login -; echo opensesame > key; cat <<E\nopensesame\nE")
    );
    assert!(kept.contains("vault login") && !kept.contains("opensesame"), "{kept}");
    let commit = runs("git commit -m \"$(cat <<'E'\nLong story\nE\n)\" --no-edit").remove(0);
    assert_eq!((&*commit.text, commit.is_cut), ("git commit -m '<text>' --no-edit", true));
}

#[test]
fn powershell() {
    for (script, expected) in [
        ("$env:TZ='UTC'; npm test", &["$ $env:TZ='UTC'; npm test"][..]),
        (
            r"Set-Location D:\shop\web; $env:CI = 1; npm run build 2>&1 | Select-Object -Last 3",
            &["web$ $env:CI=1; npm run build"],
        ),
        (
            "Push-Location -Path web\r\n& .\\build.ps1 `\r\n  -Fast # now\r\nPop-Location; go vet",
            &[r"web$ & .\build.ps1 -Fast", "$ go vet"],
        ),
        (r"$out = dotnet test D:\shop\src\A.csproj; $out.Count; 'a; b'", &[r"$ dotnet test src\A.csproj"]),
        ("if ($LASTEXITCODE -eq 0) { git push } else { Write-Host 'no; }' }", &["$ git push"]),
        ("git commit -m @'\nIt's done; make x\n'@ && git push", &["$ git commit -m '<text>'", "$ git push"]),
    ] {
        assert_eq!(lines(&runs_in(r"d:\shop", Dialect::PowerShell, script)), expected, "{script}");
    }
    let run = runs_in(r"D:\shop", Dialect::PowerShell, r"$env:TZ='UTC'; .\scripts\test.ps1").remove(0);
    assert_eq!((run.command().task(), run.outcome), ("scripts/test.ps1", Outcome::Succeeded));
}

#[test]
fn cmd() {
    let script = "@echo off\r\ncd /d D:\\shop\\web & set \"CI=1\" && npm.cmd test 2>&1 >nul";
    let found = runs_in(r"D:\shop", Dialect::Cmd, script);
    assert_eq!(lines(&found), ["web$ set \"CI=1\" && npm.cmd test"]);
    assert_eq!(found[0].command().task(), "npm test");
    let nested = runs("cmd //c \"cd web && gradlew.bat build\"").remove(0);
    assert_eq!((&*nested.folder, &*nested.text, nested.dialect), ("web", "gradlew.bat build", Dialect::Cmd));
}

fn rounds() -> u64 {
    std::env::var("WELLWORN_FUZZ_ROUNDS").map_or(1500, |rounds| rounds.parse().unwrap())
}

#[test]
fn no_script_crashes_or_hangs_a_parser() {
    let pieces: Vec<&str> = "a§ § § §\n§\r§é§'§\"§`§\\§^§$(§(§)§{§}§@'§\n'@§<#§#>§#§;§|§&§&&§||§>§2>&1§<§=§$env:A§$a§if §cd §set §~§\
        ssh b §sh -c §pwsh -c §cmd /c §env §timeout §-§--§1.2.3§v§:§D:§/home/ana/shop§git worktree add §A=$(§echo "
        .split('§')
        .collect();
    for seed in 0..rounds() {
        let script = Random(seed).text(&pieces, 16);
        for dialect in [Dialect::Posix, Dialect::PowerShell, Dialect::Cmd] {
            for run in runs_in(SHOP, dialect, &script) {
                assert!(run.whole_line().len() >= run.text.len(), "{script:?}");
                run.command().normal_form();
                run.is_repeatable();
            }
        }
    }
}

#[test]
fn a_line_reads_back_as_the_command_that_it_came_from() {
    let arguments =
        [" -v", " --color", " never", " 'a; b'", " \"c | d\"", " X=1", " a/b.py", " --", " é", " -j4"];
    let settings = ["", "export A=1; ", "cd web && ", "B=2 ", "time ", "rtk ", "mise exec -- "];
    for seed in 0..rounds() / 3 {
        let mut random = Random(seed);
        let text = format!("frob{}", random.text(&arguments, 6));
        let script = format!("{}{text}{}", random.text(&settings, 2), random.text(&[" 2>&1", " | tail"], 2));
        let Some(run) = runs(&script).into_iter().find(|run| run.text.contains("frob")) else {
            panic!("{script}")
        };
        assert!(run.text.ends_with(&text), "{script}");
        let again = runs(&run.line()).pop().unwrap();
        assert_eq!(again.command(), run.command(), "{script}");
    }
}
