//! Finds the task in a command line: the program behind any wrappers, and its subcommands.

use super::path::file_name;
use crate::text::among;

/// Tools that run what the project defines.
const SCRIPT_RUNNERS: &str =
    "npm pnpm yarn bun make gmake just task mise rake nx turbo composer deno invoke tox nox";
/// Those tools' own verbs, which no project defines.
const BUILT_IN_VERBS: &str = "install i ci add remove rm uninstall update upgrade outdated audit ls list why view info \
    init create link publish pack version require trust use cache config rebuild dedupe prune";
/// Tools with one level of subcommands.
const ONE_LEVEL: &str = "git go cargo dotnet pip pip3 uv poetry bundle gem mix mvn mvnw gradle gradlew swift flutter dart \
    terraform tofu cmake godot kubectl helm brew apt apt-get ruff biome golangci-lint rustup bazel zig conda nvm pre-commit docker-compose";
/// After `pnpm TOOL`, these are the tool's verbs and not a script's operands.
const TOOLS_VERBS: &str = "version publish generate migrate deploy push seed install build";
/// Any other is a plugin, with verbs of its own.
const CARGO_VERBS: &str = "build b check c test t run r fmt clippy doc bench clean tree search new fix";
/// Tools that take several goals at once.
const CHAIN_GOALS: &str = "gradle gradlew mvn mvnw";
/// Tools with none.
pub(super) const UTILITIES: &str = "ls cat grep rg find fd sed awk head tail wc nl echo printf cd rm cp mv mkdir touch chmod ln \
    which type test sort uniq cut tr jq yq diff tee xargs curl wget kill pkill killall sleep export unset source . man pytest \
    mypy gofmt eslint prettier tsc black ssh psql mysql sqlite3 tar unzip stat file du tree pgrep printenv";
pub(super) const INTERPRETERS: &str =
    "python python2 python3 py node ruby perl php sh bash zsh pwsh tsx ts-node";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Task {
    /// The program and its subcommands, joined by spaces.
    pub name: String,
    pub program_index: usize,
    /// The positions of the remaining words.
    pub arguments: Vec<usize>,
    pub is_defined_by_project: bool,
}

impl Task {
    pub fn of(words: &[String]) -> Task {
        let mut program_index = 0;
        while let Some(length) =
            wrapper_length(&words[program_index..]).filter(|it| program_index + it < words.len())
        {
            program_index += length;
        }
        let (program, is_script) =
            program_name(words.get(program_index).map_or("", String::as_str), program_index > 0);
        let runs_scripts = among(&program, SCRIPT_RUNNERS);
        let mut task = Task {
            name: program.clone(),
            program_index,
            arguments: Vec::new(),
            is_defined_by_project: is_script,
        };
        let mut levels = match &*program {
            _ if among(&program, UTILITIES) || among(&program, INTERPRETERS) => 0,
            _ if runs_scripts || is_script || among(&program, ONE_LEVEL) => 1,
            _ => 2,
        };
        let mut index = program_index + 1;
        while let Some(word) = words.get(index) {
            let is_first = task.name == program;
            if levels > 0 && runs_scripts && among(word, "run run-script task") && index + 1 < words.len() {
                task.is_defined_by_project = true;
            } else if levels > 0 && word == "clean" && among(&program, CHAIN_GOALS) && index + 1 < words.len()
            {
                task.arguments.push(index);
            } else if levels > 0 && is_subcommand(word, &program, is_first) {
                let verb = if word == "g" && is_first { "generate" } else { without_module(word) };
                task.name = format!("{} {verb}", task.name);
                task.is_defined_by_project |= runs_scripts && !among(word, BUILT_IN_VERBS);
                let is_group = is_first && has_own_verbs(&program, word, words.get(index + 1));
                let names_a_new_thing = word.contains(':') || among(word, "create new add");
                levels = if is_group {
                    1
                } else if names_a_new_thing {
                    0
                } else {
                    levels - 1
                };
            } else {
                task.arguments.push(index);
                let is_known = runs_scripts || among(&program, ONE_LEVEL) || among(&program, "docker gh");
                let takes_value = among(
                    word,
                    "-C -c -f -F -R -n -p --filter --prefix --dir --cwd --workspace --project --file --profile --repo",
                );
                if levels > 0 && is_known && takes_value && index + 1 < words.len() {
                    index += 1;
                    task.arguments.push(index);
                } else if !is_known || word == "--" || !word.starts_with(['-', '+']) {
                    levels = 0;
                }
            }
            index += 1;
        }
        task
    }

    pub fn program(&self) -> &str {
        self.name.split(' ').next().unwrap_or_default()
    }

    /// The subcommands, joined by spaces.
    pub fn verbs(&self) -> &str {
        self.name.split_once(' ').map_or("", |(_, verbs)| verbs)
    }
}

pub fn is_known_program(word: &str) -> bool {
    [SCRIPT_RUNNERS, ONE_LEVEL, UTILITIES, INTERPRETERS, "npx bunx uvx docker gh sudo"]
        .iter()
        .any(|table| among(word, table))
}

/// Gradle's `:app:test` is the task `test`.
pub(super) fn without_module(word: &str) -> &str {
    word.strip_prefix(':').and_then(|path| path.rsplit(':').next()).unwrap_or(word)
}

/// Whether `word`, a program's first subcommand, takes another, as `go mod` takes `tidy`.
fn has_own_verbs(program: &str, word: &str, next: Option<&String>) -> bool {
    match program {
        _ if among(program, SCRIPT_RUNNERS) => next.is_some_and(|next| among(next, TOOLS_VERBS)),
        "cargo" if !among(word, BUILT_IN_VERBS) && !among(word, CARGO_VERBS) => true,
        // What follows is a key.
        "git" if word == "config" => false,
        _ => among(word, "mod compose submodule lfs stash pip ef pub tool state config"),
    }
}

fn is_subcommand(word: &str, program: &str, is_first: bool) -> bool {
    let marks = match program {
        "cmake" => return among(word, "--build --install"),
        "godot" => return among(word, "--import --build-solutions") || word.starts_with("--export-"),
        "mix" => ":_-.",
        "make" => ":_-/",
        _ if is_first => ":_-",
        _ => ":-",
    };
    word.starts_with(|c: char| c.is_ascii_lowercase() || c == ':')
        && word.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c))
        && !crate::guard::looks_random(word)
}

/// A program's name without its install path, scope or version; a project's script keeps its path.
fn program_name(word: &str, is_wrapped: bool) -> (String, bool) {
    let is_installed = super::path::is_absolute(word)
        || word.starts_with('@')
        || word.contains("/bin/")
        || word.contains("/.bin/");
    let is_file = word.contains('/')
        || (is_wrapped && word.contains('.') && !word.contains('@'))
        || word.ends_with(".sh");
    if is_file && !is_installed || word.starts_with("./bin/") {
        let path = word.trim_start_matches("./").replace(' ', "_");
        let is_script = !among(&path, ONE_LEVEL);
        return (path, is_script);
    }
    let name = file_name(word).split('@').next().unwrap_or_default().trim_end_matches(".exe");
    (if name.starts_with("python3.") { "python3" } else { name }.replace(' ', "_"), false)
}

/// How many leading words only launch the command that follows them.
fn wrapper_length(words: &[String]) -> Option<usize> {
    let word = |index: usize| words.get(index).map_or("", String::as_str);
    let past_flags = |mut index: usize| {
        while word(index).starts_with('-') || word(index).contains('=') {
            let takes_value = "-u -e -n -p -w -f -F -C --filter --dir --prefix --workspace --with --extra --group --python --project --directory --package --env --user --name";
            index += if among(word(index), takes_value) { 2 } else { 1 };
        }
        index
    };
    let (program, is_script) = program_name(word(0), false);
    let pair = format!("{program}_{}", word(1));
    if among(&program, INTERPRETERS) {
        let first = (1..words.len()).find(|index| !among(word(*index), "-u -B -x -eu"))?;
        return match word(first) {
            "-m" => Some(first + 1),
            file => {
                (!file.starts_with('-') && (file.contains(['.', '/']) || program == "php")).then_some(first)
            }
        };
    }
    if among(&program, "sudo env npx bunx pnpx uvx xvfb-run corepack cross-env") {
        return Some(past_flags(1));
    }
    if among(
        &pair,
        "uv_run poetry_run pipenv_run pdm_run hatch_run conda_run pixi_run pipx_run pnpm_exec pnpm_dlx yarn_exec yarn_dlx npm_exec bundle_exec asdf_exec",
    ) {
        return Some(past_flags(2));
    }
    if among(&program, "pnpm yarn npm") && word(1).starts_with('-') {
        let verb = past_flags(1);
        return among(word(verb), "exec dlx").then(|| past_flags(verb + 1));
    }
    if program == "godot" {
        return words.iter().position(|word| among(word, "-s --script")).map(|index| index + 1);
    }
    if among(&pair, "direnv_exec rustup_run") {
        return Some(3);
    }
    if among(&program, "docker docker-compose podman") {
        let verb = past_flags(if word(1) == "compose" { 2 } else { 1 });
        let is_compose = program == "docker-compose" || word(1) == "compose";
        return (word(verb) == "exec" || is_compose && word(verb) == "run").then(|| past_flags(verb + 1) + 1);
    }
    if among(&pair, "mise_exec mise_x nix_develop nix_shell doppler_run op_run devbox_run")
        || program == "dotenv"
    {
        return words.iter().position(|word| among(word, "-- -c --command")).map(|index| index + 1);
    }
    // A tool that we do not know, in front of one that we do, is a wrapper.
    let is_tool = |name: &str| {
        among(name, ONE_LEVEL) || among(name, "npm pnpm yarn bun npx gh docker ls cat grep rg pytest tsc")
    };
    if is_script
        || is_tool(&program)
        || [SCRIPT_RUNNERS, UTILITIES, "command"].iter().any(|table| among(&program, table))
    {
        return None;
    }
    let names_a_package = among(word(1), BUILT_IN_VERBS)
        || among(word(1), "help which search show get")
        || word(1).starts_with('-');
    (1..=2).find(|index| is_tool(word(*index)) && (*index == 1 || !names_a_package && words.len() > 3))
}
