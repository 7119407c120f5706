//! Writes one command for many runs of it: what they agree on stays, the rest becomes a slot.

use std::collections::{BTreeMap, HashSet};

use super::fix::variable_name;
use super::history::{Seen, group, sessions};
use crate::evidence::Cause;
use crate::guard::{self, REDACTED};
use crate::shell::{Purpose, Word, is_test_filter};
use crate::text::{self, code};

const MAX_ERROR_CHARS: usize = 90;

/// The runs of each normal form, the most typical form first.
pub(super) fn forms<'h>(runs: &[Seen<'h>]) -> Vec<Vec<Seen<'h>>> {
    let by_text = group(runs.iter().copied(), |it| std::rc::Rc::as_ptr(&it.command));
    let mut by_form = BTreeMap::<String, Vec<Seen>>::new();
    by_text
        .into_values()
        .for_each(|same| by_form.entry(same[0].command.normal_form()).or_default().extend(same));
    let by_form = merge_differing_names(by_form);
    let mut users = BTreeMap::<&str, HashSet<usize>>::new();
    for (form, runs) in &by_form {
        form.split(' ')
            .for_each(|word| users.entry(word).or_default().extend(runs.iter().map(|it| it.step.session)));
    }
    // A word that most sessions use speaks for a form, and a rare one against it.
    let total = sessions(runs.iter().copied()) as i64;
    let typicality = |form: &str| {
        form.split(' ')
            .collect::<HashSet<_>>()
            .iter()
            .map(|word| 2 * users[word].len() as i64 - total)
            .sum::<i64>()
    };
    let mut forms: Vec<_> = by_form
        .iter()
        .map(|(form, runs)| ((sessions(runs.iter().copied()), typicality(form)), runs.clone()))
        .collect();
    forms.sort_by_key(|((sessions, typicality), _)| std::cmp::Reverse((*sessions, *typicality)));
    forms
        .into_iter()
        .map(|(_, mut runs)| {
            runs.sort_by_key(|it| (it.step.at, it.step.key));
            runs
        })
        .collect()
}

/// Forms that no two sessions share are one form if they differ only in the names that they give.
fn merge_differing_names<'h>(by_form: BTreeMap<String, Vec<Seen<'h>>>) -> BTreeMap<String, Vec<Seen<'h>>> {
    let shape = |(_, runs): &(String, Vec<Seen>)| {
        let (command, is_shared) = (&runs[0].command, sessions(runs.iter().copied()) > 1);
        let arguments = command.arguments();
        let is_name = |word: &str| {
            !is_shared
                && !word.starts_with('-')
                && arguments.iter().any(|it| it == word)
                && word.chars().all(|c| c.is_alphanumeric() || "_-".contains(c))
        };
        let words = command.normal_words();
        let shape: Vec<&str> =
            words.iter().map(|word| if is_name(&word.normal) { "<name>" } else { &word.normal }).collect();
        shape.join(" ")
    };
    let merged = group(by_form, shape).into_iter().flat_map(|(shape, forms)| {
        let runs: Vec<Seen> = forms.iter().flat_map(|(_, runs)| runs).copied().collect();
        if forms.len() > 1 && sessions(runs.iter().copied()) > 1 { vec![(shape, runs)] } else { forms }
    });
    merged.collect()
}

/// The command for runs that share a normal form, with the variables that `keeps` names.
pub(super) fn command(runs: &[Seen], keeps: &dyn Fn(&str) -> bool) -> String {
    let total = sessions(runs.iter().copied());
    let distinct: Vec<Vec<Seen>> =
        group(runs.iter().copied(), |it| it.command.text()).into_values().collect();
    let spellings: Vec<Vec<Word>> = distinct.iter().map(|same| same[0].command.normal_words()).collect();
    let commonest = |value: &dyn Fn(usize) -> Option<String>| {
        let by_value =
            group((0..distinct.len()).filter_map(|index| Some((value(index)?, index))), |(value, _)| {
                value.clone()
            });
        let counted = by_value.into_iter().map(|(value, users)| {
            (sessions(users.iter().flat_map(|(_, index)| &distinct[*index]).copied()), value)
        });
        counted.max_by_key(|(count, value)| (*count, std::cmp::Reverse(value.len())))
    };
    let names: std::collections::BTreeSet<&str> = runs
        .iter()
        .flat_map(|it| &it.run.command.env)
        .map(|it| variable_name(it))
        .filter(|name| keeps(name))
        .collect();
    let env = names.into_iter().filter_map(|name| {
        let (_, assignment) = commonest(&|index| {
            distinct[index][0].command.env.iter().rfind(|it| variable_name(it) == name).cloned()
        })?;
        Some(if is_portable(&assignment) {
            assignment
        } else {
            format!("{name}=<{}>", if assignment.contains('~') { "path" } else { "value" })
        })
    });
    let words = spellings[0].iter().enumerate().map(|(position, word)| {
        let (count, original) =
            commonest(&|index| spellings[index].get(position).map(|word| word.original.clone()))
                .unwrap_or_default();
        // One session's choice of tests or files to format says nothing about the next's.
        let is_choice = matches!(runs[0].command.purpose, Purpose::Test | Purpose::Fix | Purpose::Lint)
            && !original.starts_with('-');
        let is_fixed = if is_choice { count > 1 && count == total } else { count * 2 > total };
        match word.is_specific {
            _ if word.normal == word.original && count == 1 && total > 1 => "<name>".to_owned(),
            _ if word.normal == word.original => without_home(&original),
            true if count > 1
                && count == total
                && word.normal.ends_with("<text>")
                && is_portable(&original) =>
            {
                original
            }
            false if is_fixed => original,
            true if is_fixed && !original.contains(['~', ' ', '$']) && word.normal.starts_with("<path") => {
                without_ids(&original)
            }
            _ => word.normal.clone(),
        }
    });
    let redirections = group(runs.iter().copied(), |it| it.redirection.clone()).into_iter();
    let usual =
        redirections.filter(|(_, runs)| sessions(runs.iter().copied()) * 2 > total).map(|(it, _)| it).next();
    env.chain(words).collect::<Vec<_>>().join(" ") + &usual.unwrap_or_default()
}

/// The command for the most typical of `runs`, with the variables that most sessions set.
pub(super) fn typical(runs: &[Seen]) -> String {
    command(&forms(runs)[0], &|name| is_usual(runs, name))
}

pub(super) fn is_usual(runs: &[Seen], variable: &str) -> bool {
    let sets = |it: &Seen| it.command.env.iter().any(|assignment| variable_name(assignment) == variable);
    sessions(runs.iter().copied().filter(|it| !sets(it))) * 3 < sessions(runs.iter().copied())
}

fn is_portable(assignment: &str) -> bool {
    !assignment.contains('~')
        && !assignment.contains(REDACTED)
        && !text::words(assignment).any(guard::looks_random)
}

/// A program under somebody's home folder is left to the reader's PATH.
fn without_home(word: &str) -> String {
    if word.starts_with('~') { crate::shell::path::file_name(word).to_owned() } else { word.to_owned() }
}

/// `path` with each part that holds an id replaced by a slot.
pub(super) fn without_ids(path: &str) -> String {
    path.split('/')
        .map(|part| if text::words(part).any(guard::looks_random) { "<name>" } else { part })
        .collect::<Vec<_>>()
        .join("/")
}

/// The part of an error line that the next reader will see too.
pub(super) fn error(line: &str) -> String {
    let is_position = |word: &&str| {
        word.ends_with(':') && word.contains('.') && word.contains(|c: char| c.is_ascii_digit())
            || !word.contains(char::is_alphanumeric)
    };
    let words = line.split(' ').skip_while(is_position).map(|word| {
        match word.contains(['~', '<']) || word.matches('/').count() > 2 {
            true if word.contains('/') => format!("<path>{}", if word.ends_with(':') { ":" } else { "" }),
            _ => word.to_owned(),
        }
    });
    let message = words.collect::<Vec<_>>().join(" ");
    let mut clauses: Vec<&str> = message.split_inclusive(": ").collect();
    // A long line is cut down to the clauses around the one that tells the cause.
    let tells = |clause: &&str| Cause::of(clause) == Cause::of(line) && clause.split_whitespace().count() > 2;
    let mut telling = clauses.iter().position(tells).unwrap_or(clauses.len().saturating_sub(1));
    while clauses.len() > 1 && clauses.concat().chars().count() > MAX_ERROR_CHARS {
        if telling + 1 < clauses.len() {
            clauses.pop();
        } else {
            clauses.remove(0);
            telling -= 1;
        }
    }
    let message = clauses.concat();
    let message = message
        .rsplit_once(" [")
        .filter(|(_, aside)| aside.ends_with(']'))
        .map_or(&*message, |(message, _)| message);
    code(&text::shorten(message.trim_end_matches([':', '.', ' ']), MAX_ERROR_CHARS))
}

/// The command for a step, and the narrower forms of it that recur. A whole run is preferred.
pub(super) fn main_form(runs: &[Seen], keeps: &dyn Fn(&str) -> bool) -> (String, Vec<String>) {
    let mut forms = forms(runs);
    forms.sort_by_key(|form| form.iter().all(|it| it.failed()));
    let mut written: Vec<(String, Vec<Seen>)> = Vec::new();
    let gist = |text: &str| text.replace(" run ", " ").replace("<file>", "<path>");
    for form in forms.into_iter().take(8) {
        let text = command(&form, keeps);
        match written.iter_mut().find(|(known, _)| gist(known) == gist(&text)) {
            Some((_, runs)) => runs.extend(form),
            None => written.push((text, form)),
        }
    }
    let recurs = |runs: &[Seen]| sessions(runs.iter().copied()) > 1 && runs.iter().any(|it| !it.failed());
    let is_whole = |text: &str| !text.contains('<');
    let whole = written
        .iter()
        .position(|(text, runs)| runs[0].command.purpose.is_check() && recurs(runs) && is_whole(text));
    let (main, _) = written.remove(whole.unwrap_or_default());
    let only_narrows = |text: &str| {
        let mut flags =
            text.split(' ').filter(|word| word.starts_with('-') && !main.split(' ').any(|it| it == *word));
        text.contains('<')
            && flags.all(|flag| is_test_filter(variable_name(flag)) || text::among(flag, "-- -p"))
    };
    let narrower = written.into_iter().filter(|(text, runs)| recurs(runs) && only_narrows(text));
    let narrower = narrower.map(|(text, _)| text).take(2).collect();
    (main, narrower)
}

/// " in `web/`", or nothing at the project's root.
pub(super) fn in_folder(folder: &str) -> String {
    if folder.is_empty() {
        String::new()
    } else {
        format!(" in {}", code(&format!("{}/", without_ids(folder))))
    }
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

/// A task's words for use in a name, without the runner and file endings.
pub(super) fn name_words(seen: Seen) -> String {
    let task = seen.task();
    let own = task
        .split_once(' ')
        .filter(|(program, _)| seen.command.is_project_task() && !program.contains(['.', '/']))
        .map_or(task, |(_, verbs)| verbs);
    let words = text::words(crate::shell::path::file_name(own))
        .filter(|word| !text::among(word, "sh py js mjs ts rb"));
    words.collect::<Vec<_>>().join(" ")
}

pub(super) fn numbered(steps: &[String]) -> String {
    steps.iter().enumerate().map(|(index, step)| format!("{}. {step}\n", index + 1)).collect()
}
