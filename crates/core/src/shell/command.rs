//! One simple command: its original words, and a normal form with slots for what varies.

use std::sync::LazyLock;

use regex::Regex;

use super::role::{Purpose, Role};
use super::task::{Task, without_module};
use crate::text::{among, looks_random};

/// A longer word is a message, a script or a list of files.
const MAX_WORD_BYTES: usize = 200;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Command {
    /// `NAME=value` words, as written.
    pub env: Vec<String>,
    /// The program and its arguments, as written, quotes included.
    pub words: Vec<String>,
    pub role: Role,
    pub purpose: Purpose,
    task: Task,
}

impl Command {
    pub(crate) fn new(mut env: Vec<String>, mut words: Vec<String>) -> Command {
        // Rake takes a variable on either side of the task.
        if words.iter().take(3).any(|word| among(super::path::file_name(word), "rails rake")) {
            env.extend(words.extract_if(1.., |word| {
                word.split_once('=').is_some_and(|(name, _)| name.ends_with("_ENV"))
            }));
        }
        let values: Vec<String> = words.iter().map(|word| unquote(word)).collect();
        let task = Task::of(&values);
        let arguments: Vec<&str> = task.arguments.iter().map(|index| values[*index].as_str()).collect();
        Command {
            role: Role::of(&task, &arguments),
            purpose: Purpose::of(&task, &arguments),
            env,
            words,
            task,
        }
    }

    /// Reads back what [`Command::text`] wrote.
    pub fn parse(text: &str) -> Option<Command> {
        super::script::simple_commands(text)?.into_iter().next()
    }

    /// The command as written, with its environment prefix and without redirections.
    pub fn text(&self) -> String {
        self.env.iter().chain(&self.words).map(String::as_str).collect::<Vec<_>>().join(" ")
    }

    /// What is being done, however it is launched: `uv run pytest -x` and `pytest` share a task.
    pub fn task(&self) -> &str {
        &self.task.name
    }

    pub fn program(&self) -> &str {
        self.task.program()
    }

    /// Whether the task is the project's own: a package script, a make target or a script file.
    pub fn is_project_task(&self) -> bool {
        self.task.is_defined_by_project
    }

    /// The words up to and including the program: wrappers, runners and its path.
    pub fn launcher(&self) -> &[String] {
        &self.words[..self.words.len().min(self.task.program_index + 1)]
    }

    /// The command without its environment and arguments.
    pub fn head(&self) -> String {
        let words = self.words.iter().enumerate().filter(|(index, _)| !self.task.arguments.contains(index));
        words.map(|(_, word)| word.as_str()).collect::<Vec<_>>().join(" ")
    }

    /// The words that are neither launcher nor task, unquoted.
    pub fn arguments(&self) -> Vec<String> {
        self.task.arguments.iter().map(|index| unquote(&self.words[*index])).collect()
    }

    /// The arguments that do more than change how much is printed, or on how many cores it runs.
    pub fn significant_arguments(&self) -> impl Iterator<Item = String> {
        self.arguments().into_iter().filter(|argument| !self.is_verbosity(argument))
    }

    /// Each word of the normal form beside its original. Flags that only change how much is printed
    /// are left out.
    pub fn normal_words(&self) -> Vec<Word> {
        let mut normal: Vec<Word> = Vec::new();
        for (index, original) in self.words.iter().enumerate() {
            let value = unquote(original);
            let mut word = Word { original: original.clone(), normal: original.clone(), is_specific: false };
            if self.task.arguments.contains(&index) {
                if self.is_verbosity(&value) {
                    continue;
                }
                let flag = index.checked_sub(1).map_or("", |before| self.words[before].as_str());
                let picks_tests = self.purpose == Purpose::Test
                    && !flag.starts_with('-')
                    && value != "clean"
                    && !value.contains(['-', '=', '.']);
                if let Some((slot, is_specific)) =
                    slot(&value, flag, self.purpose).or(picks_tests.then(|| ("<pattern>".into(), false)))
                {
                    (word.normal, word.is_specific) = (slot, is_specific);
                }
            } else if without_module(original) != original {
                word.normal = format!(":<module>:{}", without_module(original));
            }
            match normal.last_mut() {
                Some(last) if last.normal == word.normal && word.normal.starts_with('<') => {
                    last.original = format!("{} {}", last.original, word.original);
                    last.is_specific |= word.is_specific;
                }
                _ => normal.push(word),
            }
        }
        normal.pop_if(|last| last.original == "--");
        normal
    }

    fn is_verbosity(&self, flag: &str) -> bool {
        match flag {
            "-v" => !among(self.program(), "docker docker-compose podman"),
            _ if flag.strip_prefix("-j").is_some_and(|jobs| jobs.parse::<u8>().is_ok_and(|it| it > 1)) => {
                true
            }
            "-s" | "-x" => among(self.program(), "pytest make npm pnpm yarn go"),
            _ => {
                among(
                    flag,
                    "--stacktrace --info --scan -vv -vvv -q -xvs -sv --verbose --quiet --silent --nocapture --no-color --no-pager -count=1",
                ) || ["--tb=", "--color", "--reporter=", "--console="]
                    .iter()
                    .any(|start| flag.starts_with(start))
            }
        }
    }

    /// The parts of a workspace that it is limited to.
    pub fn packages(&self) -> impl Iterator<Item = &str> {
        let flags = if self.program() == "cargo" { "-p --package" } else { "--filter -F -pl" };
        let named = self.words.windows(2).filter(move |pair| among(&pair[0], flags)).map(|pair| &*pair[1]);
        named.chain(self.words.iter().filter_map(|word| Some(word.strip_prefix(':')?.rsplit_once(':')?.0)))
    }

    /// Whether all that it does is to prepare the shell in which it runs.
    pub fn prepares_shell(&self) -> bool {
        self.role == Role::Chore
            && among(self.program(), "source . eval set unset ulimit nvm conda pyenv fnm rbenv")
    }

    pub fn normal_form(&self) -> String {
        self.normal_words().into_iter().map(|word| word.normal).collect::<Vec<_>>().join(" ")
    }

    /// The command with slots in place of messages and scripts, quoted so that it still parses.
    pub fn brief_text(&self) -> String {
        let is_long = |word: &Word| {
            word.original.len() > MAX_WORD_BYTES || word.original.contains('\n') || word.normal == "<message>"
        };
        let words = self
            .normal_words()
            .into_iter()
            .map(|word| if is_long(&word) { format!("'{}'", slot_of(&word)) } else { word.original });
        self.env
            .iter()
            .filter(|it| it.len() <= MAX_WORD_BYTES)
            .cloned()
            .chain(words)
            .collect::<Vec<_>>()
            .join(" ")
    }
}

fn slot_of(word: &Word) -> &str {
    if word.normal == word.original { "<text>" } else { &word.normal }
}

#[derive(Clone, Debug)]
pub struct Word {
    pub original: String,
    /// The original, or a slot such as `<file>`.
    pub normal: String,
    /// The original belongs to one occasion or machine, and has no place in a skill.
    pub is_specific: bool,
}

pub(crate) fn unquote(word: &str) -> String {
    let is_windows_path = word.contains(":\\") || word.starts_with(".\\");
    match word.contains(['"', '\'', '\\']) && !is_windows_path {
        true => shlex::split(word).map_or_else(|| word.to_owned(), |parts| parts.join(" ")),
        false => word.trim_matches(['"', '\'']).to_owned(),
    }
}

pub(crate) fn is_test_filter(flag: &str) -> bool {
    among(
        flag,
        "-run -k -t -g -m --grep --filter --test --tests --testNamePattern --test-name-pattern --example",
    )
}

/// The slot for an argument that varies, and whether its value is specific to the occasion.
fn slot(value: &str, flag: &str, purpose: Purpose) -> Option<(String, bool)> {
    if let Some((name, inner)) = value.split_once('=').filter(|(name, _)| !name.contains([' ', '/', ':'])) {
        return slot(inner, name, purpose).map(|(slot, is_specific)| (format!("{name}={slot}"), is_specific));
    }
    // An image's tag, or a package's file.
    static TAGGED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?-u)^([\w./-]*[a-z][:-]v?)\d+\.\d+\.\d+((?:\.[a-z]+)*)$").expect("valid pattern")
    });
    let last = super::path::file_name(value);
    let (slot, is_specific) = if value.starts_with('-') && !value.contains(char::is_whitespace) {
        return None;
    } else if among(flag, "-am -qm --message")
        || flag == "-m" && purpose != Purpose::Test && value.parse::<u32>().is_err()
    {
        ("<message>", true)
    } else if value.starts_with('<') && value.ends_with('>') {
        (value, true)
    } else if value.contains(crate::guard::REDACTED) {
        ("<secret>", true)
    } else if purpose == Purpose::Test && is_test_filter(flag) {
        ("<pattern>", false)
    } else if let Some(start) = date_start(value).filter(|_| !value.contains(['/', ' '])) {
        let quote = if value.contains(['<', '>']) { "\"" } else { "" };
        return Some((format!("{quote}{}<date>{quote}", &value[..start]), true));
    } else if value.contains(char::is_whitespace) || value.contains(['$', '`', '|']) {
        (if flag == "-m" { "<message>" } else { "<text>" }, true)
    } else if value.contains("://") {
        ("<url>", value.contains(['?', '@']))
    } else if value
        .rsplit_once(['@', '='])
        .is_some_and(|(name, version)| !name.is_empty() && is_version(version))
    {
        ("<package>@<version>", true)
    } else if is_version(last) {
        return Some((
            format!(
                "{}{}<version>",
                &value[..value.len() - last.len()],
                if last.starts_with('v') { "v" } else { "" }
            ),
            true,
        ));
    } else if let Some(found) = TAGGED.captures(value) {
        return Some((format!("{}<version>{}", &found[1], &found[2]), true));
    } else if value.trim_start_matches('#').parse::<u64>().is_ok() {
        ("<number>", !flag.starts_with('-'))
    } else if among(value, ". ./ ./...") {
        return None;
    } else if value.contains('/') || value.contains('.') {
        (
            if last.trim_matches('.').contains('.') { "<file>" } else { "<path>" },
            value.starts_with('~') || has_id(value),
        )
    } else if has_id(value) {
        ("<id>", true)
    } else if among(flag, "--name --title -b") {
        ("<name>", false)
    } else {
        return None;
    };
    Some((slot.to_owned(), is_specific))
}

pub(crate) fn is_version(text: &str) -> bool {
    let digits = text.trim_start_matches(['v', '^', '~', '=']);
    digits.starts_with(|c: char| c.is_ascii_digit())
        && digits.split('.').nth(1).is_some_and(|minor| minor.starts_with(|c: char| c.is_ascii_digit()))
}

/// Whether `value` holds a hash or a ticket number such as `SHOP-142`.
fn has_id(value: &str) -> bool {
    let parts: Vec<&str> = crate::text::words(value).collect();
    let is_ticket = |pair: &[&str]| {
        pair[0].len() >= 2
            && pair[0].bytes().all(|byte| byte.is_ascii_uppercase())
            && pair[1].len() >= 2
            && pair[1].parse::<u32>().is_ok()
    };
    parts.iter().any(|part| looks_random(part)) || parts.windows(2).any(is_ticket)
}

fn date_start(value: &str) -> Option<usize> {
    let fits = |(byte, shape): (&u8, u8)| if shape == b'0' { byte.is_ascii_digit() } else { *byte == shape };
    value.as_bytes().windows(10).position(|window| window.iter().zip(*b"0000-00-00").all(fits))
}

#[cfg(test)]
mod tests {
    use super::*;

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
            (
                "docker compose exec -T web bin/rails test",
                "bin/rails test",
                "docker compose exec -T web bin/rails test",
            ),
            ("shim cargo +nightly fmt", "cargo fmt", "shim cargo +nightly fmt"),
            ("docker compose down -v", "docker compose down", "docker compose down -v"),
            ("docker push r.example/api:1.2.0", "docker push", "docker push r.example/api:<version>"),
            ("gem push pkg/x-1.2.0.gem", "gem push", "gem push pkg/x-<version>.gem"),
            ("cmake --build build", "cmake --build", "cmake --build build"),
            (
                "mix ecto.gen.migration add_carts",
                "mix ecto.gen.migration",
                "mix ecto.gen.migration add_carts",
            ),
            ("goose create carts sql", "goose create", "goose create carts sql"),
            ("brew install git", "brew install", "brew install git"),
        ] {
            let command = Command::parse(text).unwrap();
            assert_eq!((command.task(), command.normal_form().as_str()), (task, normal));
            assert_eq!(command.text(), text);
        }
    }
}
