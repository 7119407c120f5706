//! Tells work from looking around, and what a piece of work is for.

use super::command::is_version;
use super::task::{INTERPRETERS, Task};
use crate::text::{among, words};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Shell housekeeping such as `cd` and `echo`.
    Plumbing,
    /// Reads and changes nothing.
    Look,
    /// Asks about releases and pull requests: read-only, but part of some routines.
    Query,
    /// Rewrites files in ways that the command line does not show: `sed -i`, an inline script.
    Edit,
    /// Moves, removes or links files, or prepares the shell: no task, but it can be a repair.
    Chore,
    /// Git and forge commands that every agent knows.
    StockGit,
    Work,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Purpose {
    Dependencies,
    Generate,
    Migrate,
    /// Formats or fixes the code in place.
    Fix,
    Build,
    Types,
    Test,
    Lint,
    Release,
    Serve,
    Other,
}

impl Role {
    pub(super) fn of(task: &Task, arguments: &[&str]) -> Role {
        const LOOKERS: &str = "ls cat grep egrep rg ag find fd sed awk head tail wc nl which whereis where type test [ sort \
            uniq cut tr jq yq diff cmp comm xargs stat file du df tree pwd ps pgrep lsof ss netstat less more bat xxd od hexdump \
            strings base64 date uname whoami id hostname env printenv man command basename dirname realpath readlink column \
            md5sum shasum sha256sum tac paste rev seq ping dig nslookup free uptime nproc open tee dir Get-Content \
            Get-ChildItem Select-String Select-Object Test-Path";
        const QUESTIONS: &str = "list ls show view info status version help doc docs env why outdated search get logs log \
            ps images inspect describe tree graph freeze metadata which whoami diff checks watch current routes top output";
        let program = task.program();
        let has = |flags: &str| arguments.iter().any(|argument| among(argument, flags));
        let edits_in_place =
            arguments.iter().any(|it| it.starts_with("-i") || it.starts_with("-pi") || *it == "--in-place");
        let last_verb = task.verbs().rsplit(' ').next().unwrap_or_default();
        match program {
            _ if has("--help --version --collect-only --markers")
                || matches!(arguments, ["-h" | "-V" | "-version"]) =>
            {
                Role::Look
            }
            "set" if has("-a") => Role::Chore,
            "" | "cd" | "pushd" | "popd" | "echo" | "printf" | "true" | "false" | ":" | "sleep" | "set"
            | "export" | "exit" | "wait" | "read" | "trap" | "break" | "continue" | "clear" => Role::Plumbing,
            "sed" | "perl" if edits_in_place => Role::Edit,
            "find" if has("-delete rm") => Role::Chore,
            "xargs" if has("rm kill") => Role::Chore,
            "xargs" if has("sed perl") => Role::Edit,
            "patch" | "apply_patch" | "ed" => Role::Edit,
            "curl" | "wget" if !has("-o -O -X -d --data --output -F -T") => Role::Look,
            "psql" | "mysql" | "sqlite3" if arguments.iter().any(|it| is_question_in_sql(it)) => Role::Look,
            "git" => git(task.verbs(), arguments),
            "gh" | "glab" => forge(task.verbs()),
            _ if among(program, LOOKERS) => Role::Look,
            _ if among(program, INTERPRETERS) => {
                if has("-v") {
                    Role::Look
                } else {
                    Role::Edit
                }
            }
            _ if among(
                program,
                "rm rmdir cp mv mkdir touch chmod chown ln kill pkill killall source . eval unset ulimit nvm",
            ) =>
            {
                Role::Chore
            }
            _ if among(&task.name.replace(' ', "_"), "conda_activate pyenv_shell fnm_use rbenv_shell") => {
                Role::Chore
            }
            _ if task.name.ends_with("rails routes") => Role::Look,
            _ if task.name == "go get" || task.is_defined_by_project => Role::Work,
            _ if among(last_verb, QUESTIONS)
                && (last_verb != "version"
                    || arguments.is_empty() && !among(program, "npm pnpm yarn changeset lerna")) =>
            {
                Role::Look
            }
            _ if among(task.verbs().split(' ').next().unwrap_or_default(), "get describe logs show")
                || last_verb
                    .split_once('-')
                    .is_some_and(|(verb, _)| among(verb, "get list describe current")) =>
            {
                Role::Look
            }
            _ => Role::Work,
        }
    }
}

fn is_question_in_sql(argument: &str) -> bool {
    let lower = argument.to_lowercase();
    ["select ", "show ", "describe ", ".schema", ".tables", "\\d"]
        .iter()
        .any(|start| lower.starts_with(start))
}

fn git(verbs: &str, arguments: &[&str]) -> Role {
    const READS: &str = "status diff log show branch blame grep ls-files ls-tree ls-remote rev-parse rev-list merge-base \
        remote shortlog reflog cat-file check-ignore for-each-ref show-ref name-rev version";
    let verb = verbs.split(' ').next().unwrap_or_default();
    let only_lists = arguments.iter().all(|it| it.starts_with('-'))
        || arguments.iter().any(|it| among(it, "-l --list --contains"));
    match verb {
        "describe" => Role::Query,
        "tag" if only_lists => Role::Query,
        // In many projects this is the release.
        "tag"
            if arguments.iter().any(|it| is_version(super::path::file_name(it)))
                && !arguments.contains(&"-d") =>
        {
            Role::Work
        }
        "config" if arguments.iter().filter(|it| !it.starts_with('-')).count() < 2 => Role::Look,
        "submodule" | "lfs" if !verbs.ends_with("status") => Role::Work,
        _ if verb.is_empty()
            || among(verb, READS)
            || among(verbs.trim_start_matches("stash "), "list show") =>
        {
            Role::Look
        }
        _ => Role::StockGit,
    }
}

fn forge(verbs: &str) -> Role {
    match verbs.split_once(' ').unwrap_or((verbs, "")) {
        ("pr" | "mr" | "release" | "issue", "list") => Role::Query,
        ("api" | "search" | "auth", _) | (_, "view" | "list" | "status" | "diff" | "checks" | "watch") => {
            Role::Look
        }
        ("release" | "workflow", _) => Role::Work,
        _ => Role::StockGit,
    }
}

impl Purpose {
    pub(super) fn of(task: &Task, arguments: &[&str]) -> Purpose {
        // Gradle writes `testDebugUnitTest`.
        let spaced = |c: char| [c.is_uppercase().then_some(' '), Some(c.to_ascii_lowercase())];
        let name: String = super::path::file_name(&task.name).chars().flat_map(spaced).flatten().collect();
        let says = |table: &str| words(&name).any(|word| among(word, table));
        let has = |flags: &str| arguments.iter().any(|argument| among(argument, flags));
        let formats = says(
            "format fmt gofmt gofumpt goimports prettier black isort rustfmt spotless swiftformat gdformat",
        );
        let lints = says(
            "lint clippy vet eslint ruff flake8 pylint rubocop biome shellcheck stylelint staticcheck credo \
            analyze ktlint detekt swiftlint gdlint phpcs check verify validate",
        ) || task.program() == "pre-commit";
        let only_checks =
            has("--check -l -d --diff --dry-run --check-formatted --verify-no-changes") || says("check");
        if says("fix autofix")
            || (formats || lints) && has("--fix --write -w -a -A --autocorrect")
            || formats && !only_checks
        {
            Purpose::Fix
        } else if has("-update --update-snapshots --updateSnapshot --snapshot-update --update-goldens")
            || has("-u --update") && says("test jest vitest")
        {
            Purpose::Generate
        } else if says("tsc mypy pyright typecheck types ty phpstan dialyzer") && !says("gen generate")
            || says("type") && lints
        {
            Purpose::Types
        } else if says("migrate migration migrations makemigrations seed alembic db") {
            Purpose::Migrate
        } else if says(
            "test tests pytest jest vitest mocha rspec phpunit ctest nextest unittest spec e2e tox gut",
        ) && !says("install")
        {
            Purpose::Test
        } else if formats || lints {
            Purpose::Lint
        } else if says("assemble") {
            Purpose::Build
        } else if says(
            "gen generate codegen protoc regen regenerate mocks mockgen mockery proto protos flatc stubs",
        ) {
            Purpose::Generate
        } else if has("--snapshot --dry-run") && says("release publish") {
            Purpose::Other
        } else if task.name == "git tag"
            || says("release publish version deploy bump")
            || says("push upload") && among(task.program(), "docker podman gem twine pod helm dotnet butler")
            || among(&name.replace(' ', "_"), "helm_upgrade helm_install kubectl_apply")
        {
            Purpose::Release
        } else if among(task.verbs(), "build compile package")
            || among(&name, "make ninja")
            || says("cmake") && !says("install")
        {
            Purpose::Build
        } else if says("build compile bundle") && task.is_defined_by_project {
            Purpose::Generate
        } else if says("install i ci add get tidy sync update upgrade restore vendor lock download deps")
            && !task.is_defined_by_project
        {
            Purpose::Dependencies
        } else if says("dev serve server start up watch") {
            Purpose::Serve
        } else {
            Purpose::Other
        }
    }

    /// Whether the command only tells if the code is sound.
    pub fn is_check(self) -> bool {
        matches!(self, Purpose::Build | Purpose::Types | Purpose::Test | Purpose::Lint)
    }
}

#[cfg(test)]
mod tests {
    use super::{Purpose, Role};
    use crate::shell::Command;

    #[test]
    fn roles() {
        for (text, role) in [
            ("sed -n 1,9p a.rs", Role::Look),
            ("sed -i s/a/b/ a.rs", Role::Edit),
            ("shim git status", Role::Look),
            ("shim proxy cat -A a.rs", Role::Look),
            ("git tag --sort=-creatordate", Role::Query),
            ("git tag backup", Role::StockGit),
            ("git tag v1.0.0", Role::Work),
            ("git submodule update --init", Role::Work),
            ("python3 -c 'print(1)'", Role::Edit),
            ("cargo nextest --help", Role::Look),
            ("kubectl get pods", Role::Look),
            ("source .venv/bin/activate", Role::Chore),
            ("npm run docs", Role::Work),
            ("terraform state list", Role::Look),
            ("aws ec2 describe-instances", Role::Look),
            ("bin/rails routes", Role::Look),
            ("psql -c 'SELECT 1'", Role::Look),
            ("psql -f seed.sql", Role::Work),
        ] {
            assert_eq!(Command::parse(text).unwrap().role, role, "{text}");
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
            ("npm run build", Purpose::Build),
            ("npm run build:icons", Purpose::Generate),
            ("bundle install", Purpose::Dependencies),
            ("bin/rails db:migrate", Purpose::Migrate),
        ] {
            assert_eq!(Command::parse(text).unwrap().purpose, purpose, "{text}");
        }
    }
}
