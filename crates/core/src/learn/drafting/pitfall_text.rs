//! The skill for a command that fails unless it is run in a certain way.

use std::collections::{BTreeSet, HashSet};

use super::phrases::{self, command, done, numbered, quoted, task_words};
use super::{Outline, SkillText, launcher_of, pitfall};
use crate::evidence::Cause;
use crate::guard;
use crate::learn::topics::{Cure, Difference, Pitfall, Quote, Topic, TopicKind};
use crate::shell::Purpose;
use crate::text::{self, code, count};
use crate::words::terms;

const MOST_ERRORS_SHOWN: usize = 3;

pub(super) fn write(outline: &Outline) -> SkillText {
    let first = pitfall(outline.main);
    let mut heads = Vec::new();
    let mut tasks = HashSet::new();
    for failing in outline.pitfalls.iter().map(|topic| &pitfall(topic).failing) {
        if tasks.insert(&failing.task) {
            heads.push(failing.head.clone());
        }
    }
    let head = phrases::code_list(&heads, "or");
    let shared_launcher = launcher_of(outline.main)
        .filter(|launcher| outline.pitfalls.iter().all(|topic| launcher_of(topic) == Some(launcher)));
    let sandbox = if first.sandbox_of.is_some() { " in the sandbox" } else { "" };
    let title = match (&outline.pitfalls[..], &first.cure) {
        ([_] | [_, _], Some(cure)) if outline.main.kind == TopicKind::Failure && is_one_lesson(outline) => {
            title(first, cure)
        }
        _ => match shared_launcher {
            Some(launcher) if heads.len() > 1 => format!("Run tools through {}", task_words(launcher)),
            _ => format!("Get {} to pass", task_words(&first.failing.task)),
        },
    };
    let mut body = match (&outline.pitfalls[..], &first.cure) {
        ([only], Some(cure)) if only.kind == TopicKind::Failure && !needs_judgement(cure) => {
            format!(
                "{}\n## Avoid\n\n{}\n{}",
                numbered(&steps(cure)),
                what_fails(first, cure),
                explanation(only, "\n")
            )
        }
        (pitfalls, _) => {
            format!("What has made {head} fail here, and what got past it:\n\n{}", list(pitfalls))
        }
    };
    let working = first.cure.as_ref().map(|cure| &cure.working);
    let routine_steps = outline.routines.iter().flat_map(|routine| &routine.steps);
    let forms = routine_steps.filter(|step| step.task == first.failing.task).flat_map(|step| &step.forms);
    let is_safe = |text: &str| match first.cure.as_ref().map(|cure| &cure.difference) {
        Some(Difference::Flag(words) | Difference::Variable(words) | Difference::Launcher(words)) => {
            text.contains(words)
        }
        Some(Difference::WithoutFlag(flag)) => !text.split(' ').any(|word| word == flag),
        Some(Difference::Folder(_)) => false,
        _ => true,
    };
    let others: Vec<String> = forms
        .filter(|form| is_safe(&form.text) && working.is_none_or(|working| working.text != form.text))
        .map(|form| format!("- {}\n", command(form)))
        .collect();
    if !others.is_empty() {
        body += &format!("\n## Other forms that work\n\n{}", others.concat());
    }
    let errors = outline.pitfalls.iter().filter_map(|topic| pitfall(topic).errors.first());
    let mut errors: Vec<String> = errors.map(|error| phrases::error(&error.line)).collect();
    errors.dedup();
    let with_errors = match &errors[..errors.len().min(MOST_ERRORS_SHOWN)] {
        [] => String::new(),
        errors => format!(" with {}", text::list(errors, "or")),
    };
    let failed_in = outline.pitfalls.iter().map(|topic| pitfall(topic).failed_in).max().unwrap_or_default();
    let calls_spent = outline.pitfalls.iter().map(|topic| pitfall(topic).calls_spent).sum();
    SkillText {
        description: if outline
            .pitfalls
            .iter()
            .filter_map(|topic| pitfall(topic).cure.as_ref())
            .all(needs_judgement)
        {
            format!("{title}: use when {head} fails{with_errors}.")
        } else {
            format!("{title}: use when running {head}{sandbox}, or when it fails{with_errors}.")
        },
        reason: format!(
            "It failed this way in {}, and finding the fix again took at least {}.",
            count(failed_in, "session"),
            count(calls_spent, "tool call")
        ),
        triggers: triggers(first),
        commands: outline.pitfalls.iter().flat_map(|topic| evidence(pitfall(topic))).collect(),
        title,
        body,
    }
}

/// Whether all its failures end in the same command.
fn is_one_lesson(outline: &Outline) -> bool {
    let working = |topic: &Topic| {
        pitfall(topic).cure.as_ref().map(|cure| (cure.working.text.clone(), cure.steps.len()))
    };
    outline.pitfalls.iter().all(|topic| working(topic) == working(outline.main))
}

/// Whether the cure is only for when the failure has happened. It is then no command that could simply be
/// run, or one such as `cp .env.example .env` that could do harm at other times.
fn needs_judgement(cure: &Cure) -> bool {
    let moves_files = cure.steps.iter().any(|step| step.is_chore && !step.prepares_shell);
    moves_files || has_risky_step(cure) || matches!(cure.difference, Difference::Edit(_) | Difference::Retry)
}

/// Clearing a build's folder is marked for the user too, but an agent need not ask each time.
fn has_risky_step(cure: &Cure) -> bool {
    let is_risky = |text: &str, is_chore: bool| {
        if is_chore { guard::destroys_data(text) } else { guard::risk(text).is_some() }
    };
    cure.steps.iter().any(|step| is_risky(&step.text, step.is_chore))
}

fn title(pitfall: &Pitfall, cure: &Cure) -> String {
    let is_call = pitfall.failing.task.starts_with(&*pitfall.failing.head);
    let task = if is_call { &pitfall.failing.head } else { &pitfall.failing.task };
    let program = task.split(' ').next().unwrap_or_default();
    match &cure.difference {
        _ if needs_judgement(cure) => format!("Get {} to pass", task_words(task)),
        Difference::Unsandboxed => format!("Run {task} outside the sandbox"),
        Difference::Instead(other) if task.starts_with("mcp__") => {
            format!("Use {other} instead of the {} MCP tools", task_words(task))
        }
        Difference::Program(other) | Difference::Instead(other) => format!("Use {other} instead of {task}"),
        Difference::Launcher(launcher) if launcher.is_empty() => {
            format!("Run {program} without {}", pitfall.failing.head.split(' ').next().unwrap_or_default())
        }
        Difference::Launcher(launcher) => {
            let is_shown = |word: &&str| !word.starts_with('-') && !word.contains(program);
            let words: Vec<&str> = launcher.split(' ').filter(is_shown).take(2).collect();
            if words.is_empty() {
                format!("Run {task} as {launcher}")
            } else {
                format!("Run {task} with {}", words.join(" "))
            }
        }
        Difference::Variable(variable) => format!("Set {} for {task}", variable_name(variable)),
        Difference::Folder(folder) if folder.is_empty() => format!("Run {task} from the repository root"),
        Difference::Folder(folder) => format!("Run {task} from {folder}"),
        Difference::Flag(flag) => format!("Run {task} with {flag}"),
        Difference::WithoutFlag(flag) => format!("Run {task} without {flag}"),
        Difference::Step(_) if cure.steps.len() > 1 && cure.steps[0].prepares_shell => {
            format!("Run {} before {task}", cure.steps[cure.steps.len() - 1].text)
        }
        Difference::Step(step) => format!("Run {} before {task}", step.replace("/<id>", "")),
        Difference::Edit(_) | Difference::Retry => format!("Get {} to pass", task_words(task)),
    }
}

fn variable_name(variable: &str) -> &str {
    variable.split('=').next().unwrap_or_default()
}

fn steps(cure: &Cure) -> Vec<String> {
    let mut steps = Vec::new();
    if cure.difference == Difference::Unsandboxed {
        steps.push("Ask for the user's approval to run the command outside the sandbox.".to_owned());
    }
    if let Difference::Program(program) = &cure.difference {
        return vec![format!(
            "On this machine the program is {}. Use that name, whatever it is to run.",
            code(program)
        )];
    }
    if let Difference::Instead(program) = &cure.difference
        && *program != *cure.working.task
    {
        return vec![format!("Do it with {}, as in {}.", code(program), command(&cure.working))];
    }
    // An agent's next command may get a new shell, so what prepares one goes on the same line.
    let mut line = String::new();
    for step in &cure.steps {
        if step.prepares_shell && step.folder == cure.working.folder {
            line += &format!("{} && ", step.text);
        } else {
            steps.push(format!("Run {}.", command(step)));
        }
    }
    let again = if steps.is_empty() || cure.steps.is_empty() { "" } else { " again" };
    let folder = match &cure.difference {
        Difference::Folder(folder) if folder.is_empty() => " in the repository root".to_owned(),
        _ => phrases::in_folder(&cure.working.folder),
    };
    let working = code(&(line + &cure.working.text));
    steps.push(format!("Run {working}{folder}{again}. {}", done(cure.working.purpose)));
    steps
}

/// " with `…`", for the commonest error.
fn with_error(pitfall: &Pitfall) -> String {
    pitfall.errors.first().map(|error| format!(" with {}", phrases::error(&error.line))).unwrap_or_default()
}

fn what_fails(pitfall: &Pitfall, cure: &Cure) -> String {
    let head = code(&pitfall.failing.head);
    let failing = code(&pitfall.failing.text);
    let fails = format!(
        "fails{}{}.",
        if pitfall.sandbox_of.is_some() { " in the sandbox" } else { "" },
        with_error(pitfall)
    );
    match &cure.difference {
        Difference::Unsandboxed => format!("{failing} {fails} Running it there again does not help."),
        Difference::Variable(variable) => {
            format!("Without {}, {head} {fails}", code(variable_name(variable)))
        }
        Difference::Flag(flag) => format!("Without {}, {head} {fails}", code(flag)),
        Difference::Step(_) => format!("Without that first, {head} {fails}"),
        Difference::Folder(_) if pitfall.failing.folder.is_empty() => {
            format!("In the repository root, {failing} {fails}")
        }
        Difference::Folder(_) => format!("{} {fails}", command(&pitfall.failing)),
        _ => format!("{failing} {fails}"),
    }
}

/// What an agent made of the failure, on a line of its own after `lead`.
fn explanation(topic: &Topic, lead: &str) -> String {
    // Straight after a failure an agent may be guessing, or speaking of anything. It must name the cure, or
    // the error where the cure has no words of its own.
    let pitfall = pitfall(topic);
    let subject = match pitfall.cure.as_ref().map(|cure| (&cure.difference, &cure.steps)) {
        Some((Difference::Flag(words) | Difference::Variable(words) | Difference::Launcher(words), _)) => {
            words.clone()
        }
        Some((Difference::Folder(folder), _)) => folder.clone(),
        Some((Difference::Step(_), steps)) => steps.iter().map(|step| format!("{} ", step.text)).collect(),
        _ => pitfall.errors.first().map(|error| error.line.to_string()).unwrap_or_default(),
    };
    let subject = &terms(&subject) - &terms(&format!("{} error failed", pitfall.failing.text));
    let is_about_it = |words: &str| {
        terms(words).iter().any(|term| term.len() > 2 && subject.iter().any(|own| own.starts_with(term)))
    };
    let Some(quote) = topic.explanations.iter().find(|quote| is_about_it(&quote.text)) else {
        return String::new();
    };
    // A short opening that does not name it is about the work in hand.
    let sentences = quote.text.split_inclusive(". ");
    let from_there: String = sentences.skip_while(|sentence| !is_about_it(sentence)).collect();
    let text = if from_there.len() * 2 > quote.text.len() { &from_there } else { &*quote.text };
    let quote = Quote { text: guard::clean(text), ..quote.clone() };
    format!("{lead}An agent that met it said: {}\n", quoted(&quote))
}

/// A list item for each failure: the error, and then the way past it.
pub(super) fn list(failures: &[&Topic]) -> String {
    let mut text = String::new();
    let mut last_failure = String::new();
    for topic in failures {
        let pitfall = pitfall(topic);
        // `cargo fmt --check` is cured by `cargo fmt`, and only their flags tell them apart.
        let mut steps = pitfall.cure.iter().flat_map(|cure| &cure.steps);
        let is_own_cure = steps.any(|step| step.task == pitfall.failing.task);
        let failing = if is_own_cure { &pitfall.failing.text } else { &pitfall.failing.head };
        let failure = format!("{} fails{}.", code(failing), with_error(pitfall));
        if failure == last_failure && pitfall.cure.is_some() {
            text += "  - If that does not help:";
        } else {
            text += &format!("- {failure}");
        }
        last_failure = failure;
        if let Some(cure) = &pitfall.cure {
            // A step that makes a failing test pass may only be rewriting what the test expects.
            let blames_code =
                pitfall.errors.first().is_some_and(|error| Cause::of(&error.line) == Cause::Code);
            if blames_code && matches!(cure.difference, Difference::Step(_)) {
                text += " First make sure that the code is right.";
            }
            if has_risky_step(cure) {
                text += " Get the user's consent first.";
            }
            text += &format!(" {}", way_past(cure));
            if cure.steps.iter().any(|step| text::among(&step.task, "cp mv")) {
                text += " Do not overwrite a file that is there.";
            }
            if !topic.wordings.is_empty() {
                let said: Vec<String> = topic.wordings.iter().take(2).map(quoted).collect();
                text += &format!(
                    " If one more try fails too, stop and ask the user, and do not work round it: in {} it passed \
                     once they had stepped in ({}).",
                    count(topic.wordings.len(), "session"),
                    said.join(", ")
                );
            }
        }
        text.push('\n');
        if pitfall.cure.as_ref().is_some_and(|cure| matches!(cure.difference, Difference::Edit(_))) {
            let other_lines = pitfall.errors.iter().take(1).flat_map(|error| &error.other_lines);
            for line in other_lines.map(|line| phrases::error(line)).collect::<BTreeSet<_>>() {
                text += &format!("  It also printed {line}.\n");
            }
        }
        text += &explanation(topic, "  ");
    }
    text
}

fn way_past(cure: &Cure) -> String {
    let working = command(&cure.working);
    let steps: Vec<String> = cure.steps.iter().map(command).collect();
    let first = if steps.is_empty() { String::new() } else { format!("{}, then ", steps.join(", then ")) };
    match &cure.difference {
        Difference::Unsandboxed => format!("Ask to run {working} outside the sandbox."),
        Difference::Flag(words) => format!("It needs {}: run {first}{working}.", code(words)),
        Difference::WithoutFlag(flag) => format!("Leave out {}: run {first}{working}.", code(flag)),
        Difference::Variable(variable) => {
            format!("It needs {}: run {first}{working}.", code(variable_name(variable)))
        }
        Difference::Step(_) => format!("Run {first}run it again."),
        Difference::Edit(file) => format!("It passed once {} was corrected.", code(file)),
        Difference::Retry => "The command was not at fault: it passed unchanged on a later try.".to_owned(),
        Difference::Program(program) => format!("Write {} in its place.", code(program)),
        Difference::Folder(folder) if folder.is_empty() => {
            format!("Run {first}{working} in the repository root.")
        }
        Difference::Folder(_) => format!("Run {first}{working}."),
        Difference::Instead(_) | Difference::Launcher(_) => {
            format!("Run {first}{working} instead.")
        }
    }
}

/// A prompt that asks for the failing command is the moment before the failure.
fn triggers(pitfall: &Pitfall) -> Vec<String> {
    let form = &pitfall.failing;
    let mut triggers = Vec::new();
    if !form.head.contains(&*form.task) {
        triggers.push(form.head.to_string());
    }
    triggers.push(form.task.to_string());
    if form.purpose == Purpose::Test && !form.task.contains([':', '-']) {
        triggers.extend(["run the tests".to_owned(), "run tests".to_owned()]);
    }
    triggers
}

fn evidence(pitfall: &Pitfall) -> Vec<String> {
    let mut commands = vec![format!("{} (failed)", pitfall.failing.text)];
    if let Some(cure) = &pitfall.cure {
        commands.extend(cure.steps.iter().chain([&cure.working]).map(|form| form.text.to_string()));
    }
    commands
}
