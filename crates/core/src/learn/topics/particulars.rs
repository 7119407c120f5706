//! What in a command an agent would not write without knowing the project.

use super::cues::CUES;
use super::spelling::{Spelling, is_scratch};
use super::tokens::Token;
use crate::guard::{self, Clean};
use crate::shell::words::unquote;
use crate::shell::{Purpose, Role, is_known_program};

/// The names and values in a form that an agent would not think of.
pub(super) fn own_values(tokens: &[Token], words: &[String]) -> Vec<Clean> {
    let mut values = Vec::new();
    let mut before = "";
    for (token, word) in tokens.iter().zip(words) {
        let value = unquote(word.rsplit('=').next().unwrap_or_default());
        let is_own = token.slot.is_some() && value.contains(char::is_alphabetic) && !value.contains('<');
        if is_own
            && !CUES.plain_values.contains(&value)
            && !CUES.output_flags.contains(before)
            && !is_scratch(&value)
        {
            values.push(guard::clean(&value));
        }
        before = word;
    }
    values
}

pub(super) fn is_own_flag(word: &str) -> bool {
    word.starts_with('-') && !CUES.plain_flags.contains(word.split('=').next().unwrap_or_default())
}

pub(super) fn convention(spelling: &Spelling, words: &[String]) -> Option<Clean> {
    let mut flags = words.iter().filter_map(|word| word.split('=').next());
    flags.find(|flag| CUES.conventions.contains(&format!("{} {flag}", spelling.task))).map(guard::clean)
}

/// Whether an agent would not write this form without knowing the project.
pub(super) fn is_particular(spelling: &Spelling, words: &[String], own_values: &[Clean]) -> bool {
    let command = &spelling.command;
    let own_flags = words.iter().filter(|word| is_own_flag(word)).count();
    let is_unknown = command.is_project_task() || !is_known_program(command.program());
    match command.role {
        _ if spelling.is_tool() || CUES.plain_tasks.contains(command.task()) => false,
        _ if spelling.operation.is_some() => true,
        _ if CUES.api_clients.contains(command.task()) => {
            own_values.iter().any(|value| value.contains(['-', '{']) && !value.contains('/'))
        }
        Role::Work if command.purpose == Purpose::Dependencies => false,
        _ if spelling.server().is_some() => true,
        Role::Work => is_unknown || !own_values.is_empty() || own_flags > 0,
        Role::StockGit if command.program() == "git" => own_values.iter().any(|value| value.contains('.')),
        Role::StockGit => !own_values.is_empty() || own_flags > 0,
        Role::Look | Role::Query | Role::Chore | Role::Edit | Role::Plumbing => false,
    }
}

/// As `PLATFORM=web` and `-p:Platform=web` are. No agent would guess one, so it is worth showing though it is rare.
pub(super) fn is_setting(word: &str) -> bool {
    word.split_once('=')
        .is_some_and(|(name, value)| name.contains(char::is_uppercase) && !value.contains('<'))
}

/// Whether a command has a flag of its own that takes no slot, as `--auto` in `gh pr merge <number> --auto`.
pub(super) fn has_own_switch(command: &str) -> bool {
    let words: Vec<&str> = command.split(' ').collect();
    (0..words.len()).any(|position| {
        let takes_slot = words[position..].iter().take(2).any(|word| word.contains('<'));
        is_own_flag(words[position]) && !takes_slot
    })
}
