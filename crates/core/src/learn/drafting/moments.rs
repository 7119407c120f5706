//! When a skill is to be sent: the `before` and `on_failure` of its file.
//!
//! A hold costs the agent one call and some room, in every conversation that reaches the command. So a
//! command is listed only if reaching it means that the skill is due.

use crate::learn::topics::cues::CUES;
use crate::learn::topics::{CommandForm, Difference, Pitfall, TaskStep, Topic, TopicKind};
use crate::search::CommandPattern;
use crate::shell::{Command, Role};
use crate::skill::OnFailure;
use crate::text;

const MOST_FAILURES: usize = 12;
const MOST_COMMANDS: usize = 6;

/// The errors that these topics' cures answer.
pub(in crate::learn) fn on_failure(topics: &[&Topic]) -> Vec<OnFailure> {
    let mut failures = Vec::new();
    for pitfall in topics.iter().filter_map(|topic| topic.pitfall.as_ref()) {
        let is_retry = pitfall.cure.as_ref().is_some_and(|cure| cure.difference == Difference::Retry);
        for error in pitfall.errors.iter().filter(|error| error.is_answered || is_retry) {
            let failure = OnFailure::new(&lacking_its_fix(&error.command, pitfall), &error.line);
            if !failures.contains(&failure) && failures.len() < MOST_FAILURES {
                failures.push(failure);
            }
        }
    }
    failures
}

/// The commands that a skill about `topic` must be read before.
pub(in crate::learn) fn before(topic: &Topic) -> Vec<String> {
    let mut commands = Vec::new();
    match topic.kind {
        TopicKind::Rule => commands.extend(commands_spoken_of(topic)),
        TopicKind::Task | TopicKind::Request => {
            commands.extend(topic.steps.iter().filter_map(telling_command));
            commands.extend(topic.comes_before.iter().map(ToString::to_string));
        }
        TopicKind::Checks => {
            commands.extend(topic.steps.iter().map(|step| step.task.to_string()));
            commands.push("git commit".to_owned());
        }
        TopicKind::Failure => commands.extend(topic.pitfall.as_ref().and_then(command_that_never_works)),
        TopicKind::Episode => {}
    }
    let mut distinct = Vec::new();
    for command in commands {
        if !distinct.contains(&command) && !command.starts_with("mcp__") {
            distinct.push(command);
        }
    }
    // The last is the commit or the push, which matters most.
    while distinct.len() > MOST_COMMANDS {
        distinct.remove(MOST_COMMANDS - 1);
    }
    distinct
}

/// `command`, and what it fails without, if the cure can be seen in a script.
fn lacking_its_fix(command: &str, pitfall: &Pitfall) -> String {
    let Some(cure) = &pitfall.cure else { return command.to_owned() };
    let fix: &str = match (&cure.difference, cure.steps.last()) {
        // A path is another on each machine.
        (Difference::Variable(variable), _) if variable.contains(['/', ' ', '$']) => {
            let name = variable.split('=').next().unwrap_or_default();
            return CommandPattern::text_without(command, &format!("{name}=<value>"));
        }
        (Difference::Variable(variable), _) => variable,
        (Difference::Flag(flag), _) if flag.starts_with('-') => flag,
        (Difference::Launcher(launcher), _) if !launcher.is_empty() => &cure.working.head,
        (Difference::Step(_), Some(step)) => &step.text,
        _ => return command.to_owned(),
    };
    CommandPattern::text_without(command, fix)
}

/// A command that needs another launcher or program fails every time. Most others fail only sometimes, and
/// their lesson is better sent when they do.
fn command_that_never_works(pitfall: &Pitfall) -> Option<String> {
    let task = &pitfall.failing.task;
    match &pitfall.cure.as_ref()?.difference {
        Difference::Launcher(launcher) if !launcher.is_empty() => Some(lacking_its_fix(task, pitfall)),
        Difference::Variable(_) => Some(lacking_its_fix(task, pitfall)),
        Difference::WithoutFlag(flag) => Some(format!("{task} {flag}")),
        _ => None,
    }
}

/// The commands that at least half of a rule's wordings speak of, as "never commit to main" does.
fn commands_spoken_of(topic: &Topic) -> Vec<String> {
    let mut commands = Vec::new();
    for occasion in CUES.spoken_commands.iter() {
        let Some((command, names)) = occasion.split_once(": ") else { continue };
        let names_it =
            |wording: &str| text::words(&wording.to_lowercase()).any(|word| text::among(word, names));
        let naming = topic.wordings.iter().filter(|wording| names_it(&wording.text)).count();
        if naming > 0 && naming * 2 >= topic.wordings.len() {
            commands.push(command.to_owned());
        }
    }
    commands.sort();
    commands
}

/// A step as a pattern, if running it means that the routine is under way.
fn telling_command(step: &TaskStep) -> Option<String> {
    let form = &step.forms[0];
    if !form.is_particular || CUES.api_clients.contains(&step.task) {
        return None;
    }
    let command = Command::parse(&form.head)?;
    let is_everyday = form.purpose.is_check() || command.role != Role::Work || !step.task.contains(' ');
    if command.is_project_task() || !is_everyday {
        return Some(step.task.to_string());
    }
    match own_argument(form) {
        Some(argument) => Some(format!("{} {argument}", step.task)),
        None if command.role == Role::Work && !form.purpose.is_check() => Some(step.task.to_string()),
        None => None,
    }
}

/// A word that tells this use of an everyday command from the others.
fn own_argument(form: &CommandForm) -> Option<&str> {
    let is_plain_word = |word: &&str| !word.contains(['<', '>', '\'', '"', '$', ',', ' ', '[']);
    let values = form.own_values.iter().map(|value| &**value);
    let flags =
        form.text.split(' ').filter(|word| word.starts_with("--") && !CUES.plain_flags.contains(word));
    values.chain(flags).find(is_plain_word)
}
