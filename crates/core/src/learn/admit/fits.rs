//! Whether a command in a skill is one that ran. Slots must have been blanked in both.

use crate::shell::words::unquote;
use crate::shell::{Command, Dialect, commands_within};
use crate::skill::slots::BLANK;

/// Stands in a fact for a word that the reviewer was not shown.
const WITHHELD: char = '…';

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Fit {
    /// The same, but for slots in place of some arguments.
    Same,
    /// The same, but with values where what ran has slots.
    Filled,
    /// The same task, with some of what ran left out.
    Abridged,
    Different,
}

pub(super) fn fits(written: &Command, ran: &Command) -> bool {
    fit(written, ran) == Fit::Same
}

pub(super) fn fit(written: &Command, ran: &Command) -> Fit {
    if has_slot_for_script(written, ran) || has_slot_for_remote_command(written, ran) {
        return Fit::Same;
    }
    // A slot may stand where the original's first operand read as a subcommand.
    let task = written.task().split(BLANK).next().unwrap_or_default().trim_end();
    let Some(operands) =
        ran.task().strip_prefix(task).filter(|rest| rest.is_empty() || rest.starts_with(' '))
    else {
        return Fit::Different;
    };
    let words_after_task = |rest: &str, command: &Command| -> Vec<String> {
        rest.split_whitespace().map(str::to_owned).chain(command.significant_arguments()).collect()
    };
    let arguments = words_after_task(&written.task()[task.len()..], written);
    let actual_arguments = words_after_task(operands, ran);
    let parts = [
        (launcher(written), launcher(ran)),
        (variables(written), needed_variables(ran, written)),
        (arguments, actual_arguments),
    ];
    // `make <task>` would fit anything.
    let is_specific = operands.is_empty() || task.contains([' ', '/', '.']);
    if is_specific && parts.iter().all(|(written, actual)| are_same_words(written, actual)) {
        return Fit::Same;
    }
    let is_filled = |(written, actual): &(Vec<String>, Vec<String>)| {
        let fills = |(word, slot): (&String, &String)| {
            slot == BLANK && !word.starts_with('-') || is_same_word(word, slot)
        };
        written.len() == actual.len() && written.iter().zip(actual).all(fills)
    };
    if is_specific && parts.iter().all(is_filled) {
        return Fit::Filled;
    }
    let is_among = |word: &String, actual: &[String]| {
        word == BLANK || actual.iter().any(|other| is_same_word(word, other))
    };
    if parts.iter().all(|(written, actual)| written.iter().all(|word| is_among(word, actual))) {
        return Fit::Abridged;
    }
    Fit::Different
}

/// As in `python3 <path> --repo . --json`, where the script lies somewhere else on each machine, or
/// `zsh -n <script>`. Without a flag, such a command would fit any script that ran.
fn has_slot_for_script(written: &Command, ran: &Command) -> bool {
    let Some(slot) = written.words.iter().position(|word| word.contains(BLANK)) else { return false };
    let is_script = ran.words.get(slot).is_some_and(|word| word.contains(['/', '\\', WITHHELD]));
    let has_flag = written.words.iter().any(|word| word.starts_with('-'));
    is_script
        && has_flag
        && are_same_words(&written.words, &ran.words)
        && are_same_words(&variables(written), &needed_variables(ran, written))
}

/// As in `ssh box '<command>'`, which teaches only where commands are run.
fn has_slot_for_remote_command(written: &Command, ran: &Command) -> bool {
    let Some((last, launcher)) = written.words.split_last() else { return false };
    let hands_on_a_script = || {
        let script = format!("{} 'make test'", launcher.join(" "));
        commands_within(&script, Dialect::Posix).iter().any(|inner| inner.words == ["make", "test"])
    };
    unquote(last) == BLANK
        && written.env.is_empty()
        && ran.words.len() > launcher.len()
        && ran.words.starts_with(launcher)
        && hands_on_a_script()
}

fn launcher(command: &Command) -> Vec<String> {
    command.launcher().iter().map(|word| word.replace("./", "")).collect()
}

fn variables(command: &Command) -> Vec<String> {
    let mut variables: Vec<String> =
        command.env.iter().map(|assignment| assignment.replace(['"', '\''], "")).collect();
    variables.sort();
    variables.dedup();
    variables
}

/// A variable whose value nobody was shown may be left out, since a skill could not give it.
fn needed_variables(ran: &Command, written: &Command) -> Vec<String> {
    let mut needed = variables(ran);
    needed.retain(|assignment| {
        let (name, value) = assignment.split_once('=').unwrap_or_default();
        let is_written = written.env.iter().any(|own| own.split('=').next() == Some(name));
        is_written || value != BLANK && !value.contains(WITHHELD)
    });
    needed
}

/// A bare slot matches one or more operands.
fn are_same_words(written: &[String], actual: &[String]) -> bool {
    let (Some((word, rest)), Some(first)) = (written.split_first(), actual.first()) else {
        return written.is_empty() && actual.is_empty();
    };
    if word != BLANK {
        return is_same_word(word, first) && are_same_words(rest, &actual[1..]);
    }
    let operands = |words: &[String]| words.iter().take_while(|word| !word.starts_with('-')).count();
    // Only the first slot of a run takes the remainder, which keeps this linear.
    let taken = operands(actual).saturating_sub(operands(rest));
    taken > 0 && are_same_words(rest, &actual[taken..])
}

/// A word with a slot in it matches what fits around the slot.
fn is_same_word(written: &str, actual: &str) -> bool {
    match (written.split_once(BLANK), written.rsplit_once(BLANK)) {
        (Some((start, _)), Some((_, end))) => {
            actual.starts_with(start) && actual.ends_with(end) || actual.ends_with(WITHHELD)
        }
        _ => written == actual && !written.contains(WITHHELD),
    }
}
