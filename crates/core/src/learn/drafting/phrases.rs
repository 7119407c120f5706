//! Pieces of wording that all kinds of draft share.

use crate::evidence::Cause;
use crate::guard;
use crate::learn::topics::{CommandForm, Quote, TaskStep};
use crate::shell::Purpose;
use crate::text::{self, code};

const MOST_ERROR_CHARS: usize = 110;
const MOST_QUOTE_CHARS: usize = 320;

/// "`npm test`", or "`npm test` in `web/`". A command of several lines gets a block.
pub(super) fn command(form: &CommandForm) -> String {
    if form.text.contains('\n') {
        format!("this{}:\n\n```sh\n{}\n```\n", in_folder(&form.folder), form.text)
    } else {
        format!("{}{}", code(&form.text), in_folder(&form.folder))
    }
}

pub(super) fn in_folder(folder: &str) -> String {
    if folder.is_empty() { String::new() } else { format!(" in {}", code(&format!("{folder}/"))) }
}

/// A step's usual form, with its other forms below it.
pub(super) fn step(step: &TaskStep) -> String {
    step_to(step.forms[0].intent.as_deref(), step)
}

/// As [`step`], for a step that is known to be for `aim`.
pub(super) fn step_to(aim: Option<&str>, step: &TaskStep) -> String {
    let is_check = step.purpose.is_check() || step.purpose == Purpose::Fix;
    let usual = &step.forms[0];
    let mut text = match aim {
        _ if !step.after_changing.is_empty() => {
            format!("After changing {}, run {}", code_list(&step.after_changing, "or"), command(usual))
        }
        _ if guard::destroys_data(&usual.text) => {
            let aim = if usual.is_chore { "Only for a fresh start, and" } else { "Only" };
            format!("{aim} with the user's consent, since it cannot be undone: {}", command(usual))
        }
        _ if restored_file(usual).is_some() => {
            format!("If you did not mean to change the file, run {}", command(usual))
        }
        Some(intent) if usual.text.contains('\n') => {
            format!("{}. Run {}", capitalised(intent.trim_end_matches('.')), command(usual))
        }
        Some(intent) if !is_check && !intent.starts_with("Run ") => {
            format!("{}: {}", capitalised(intent.trim_end_matches('.')), command(usual))
        }
        _ if step.serves && usual.only_looks => format!("Check that it is up: {}", command(usual)),
        _ => format!("Run {}", command(usual)),
    };
    if !text.ends_with('\n') {
        text.push('.');
    }
    for form in &step.forms[1..] {
        let is_for_other_part = form.folder != usual.folder || form.packages != usual.packages;
        let label = if is_for_other_part { "For another part" } else { "Also used" };
        let purpose = form.intent.as_deref().filter(|_| !is_check).unwrap_or(label);
        text += &format!("\n   - {}: {}", capitalised(purpose.trim_end_matches('.')), command(form));
    }
    text
}

/// The file whose changes it throws away.
pub(super) fn restored_file(form: &CommandForm) -> Option<&str> {
    let is_restore = matches!(&*form.task, "git checkout" | "git restore");
    form.own_values.last().filter(|_| is_restore).map(|file| &**file)
}

pub(super) fn numbered(steps: &[String]) -> String {
    let mut text = String::new();
    for (index, step) in steps.iter().enumerate() {
        text += &format!("{}. {step}\n", index + 1);
    }
    text
}

/// What tells the reader that a step worked.
pub(super) fn done(purpose: Purpose) -> &'static str {
    match purpose {
        Purpose::Test => "Done when it exits 0 with no failed tests.",
        Purpose::Lint | Purpose::Types => "Done when it exits 0 with no errors.",
        Purpose::Serve => "Done when it is up.",
        _ => "Done when it exits 0.",
    }
}

/// Someone's words, on one line and in quotation marks.
pub(super) fn quoted(quote: &Quote) -> String {
    let one_line = text::one_line(&quote.text);
    format!("“{}”", text::shorten(one_line.trim_end_matches(':'), MOST_QUOTE_CHARS))
}

pub(super) fn capitalised(words: &str) -> String {
    let mut characters = words.chars();
    characters.next().into_iter().flat_map(char::to_uppercase).chain(characters).collect()
}

/// "`a`, `b` and `c`".
pub(super) fn code_list<T: std::ops::Deref<Target = str>>(items: &[T], conjunction: &str) -> String {
    text::list(&items.iter().map(|item| code(item)).collect::<Vec<_>>(), conjunction)
}

/// A task's words for use in a name, without folders and file endings.
pub(super) fn task_words(task: &str) -> String {
    let name = crate::shell::path::file_name(task.trim_start_matches("mcp__"));
    let words = text::words(name).filter(|word| !text::among(word, "sh py js mjs ts rb exe ps1"));
    words.collect::<Vec<_>>().join(" ")
}

/// The part of an error line that the next reader will see too, as a code span.
pub(super) fn error(line: &str) -> String {
    let is_position = |word: &&str| {
        let is_place = word.contains('.')
            && word.contains(':')
            && word.contains(|character: char| character.is_ascii_digit());
        is_place || !word.contains(char::is_alphanumeric)
    };
    // The shell puts itself in front, as in "/bin/bash: line 1: " and "zsh:1: ".
    let after_number = line.match_indices(": ").find(|(at, _)| line[..*at].ends_with(char::is_numeric));
    let message = match after_number.map(|(at, _)| (&line[..at], &line[at + 2..])) {
        Some((shell, message)) if Cause::of(message) == Cause::NotFound && shell.split(' ').count() <= 3 => {
            message
        }
        _ => line,
    };
    // A test runner's dots may stand in front.
    let message = if message.starts_with("....") { message.trim_start_matches('.') } else { message };
    let mut words = Vec::new();
    for word in message.split(' ').skip_while(is_position) {
        let is_own_path = word.contains('/') && (word.contains(['~', '<']) || word.matches('/').count() > 2);
        words.push(match word {
            _ if !is_own_path => word,
            _ if word.ends_with(':') => "<path>:",
            _ => "<path>",
        });
    }
    let message = words.join(" ");
    // A long line is cut down to the clauses around the one that tells the cause.
    let mut clauses: Vec<&str> = message.split_inclusive(": ").collect();
    let tells = |clause: &&str| Cause::of(clause) == Cause::of(line) && clause.split_whitespace().count() > 2;
    let mut telling = clauses.iter().position(tells).unwrap_or(clauses.len().saturating_sub(1));
    while clauses.len() > 1 && clauses.concat().chars().count() > MOST_ERROR_CHARS {
        if telling + 1 < clauses.len() {
            clauses.pop();
        } else {
            clauses.remove(0);
            telling -= 1;
        }
    }
    let message = clauses.concat();
    let message = match message.rsplit_once(" [") {
        Some((message, aside)) if aside.ends_with(']') => message,
        _ => &message,
    };
    code(&text::shorten(message.trim_end_matches([':', '.', ' ']), MOST_ERROR_CHARS))
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_error_loses_the_shells_name_and_line() {
        for line in ["zsh:1: ", "zsh:12: ", "/bin/bash: line 3: "] {
            assert_eq!(super::error(&format!("{line}command not found: hk")), "`command not found: hk`");
        }
    }
}
