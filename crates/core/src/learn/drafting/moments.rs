//! When a skill is to be sent: the `always_on`, `before` and `on_failure` of its file.
//!
//! A hold costs the agent one call and some room, in every conversation that reaches the command. So a
//! command is listed only if reaching it means that the skill is due, and held only if the skill may change
//! it or put something before it.

use std::cmp::Reverse;

use super::subjects::{RuleMoments, deadlines_in};
use super::task_text::machine;
use crate::evidence::Cause;
use crate::learn::topics::cues::CUES;
use crate::learn::topics::{
    CommandForm, Difference, History, Pitfall, TaskShape, TaskStep, Topic, TopicKind,
};
use crate::search::CommandPattern;
use crate::shell::{Command, Role};
use crate::skill::OnFailure;
use crate::text;

const MOST_FAILURES: usize = 12;
const MOST_COMMANDS: usize = 10;
/// Every conversation pays for an always-on skill, so it may take only a few hundred tokens.
const MOST_ALWAYS_ON_BYTES: usize = 1500;
const OPEN_PULL_REQUEST: [&str; 2] = ["gh pr create", "glab mr create"];
const PUSH_NEW_BRANCH: [&str; 2] = ["git push -u", "git push --set-upstream"];
const PULL_REQUEST_TEMPLATE: &str = "pull_request_template*";
const PUSH: &str = "git push";
const COMMIT: &str = "git commit";
/// An agent that lacks the routine reaches a review's comments in its own way, not by the routine's steps.
const TURNING_TO_A_REVIEW: [&str; 3] =
    ["gh pr view --comments", "gh api <repo>/pulls/<number>/comments", "gh api <text>reviewThreads<text>"];
const ASKING_TO_ANSWER_A_REVIEW: [&str; 5] =
    ["review comment", "review thread", "review feedback", "pr comment", "pr feedback"];
/// A shorter word of a query is in many other queries too.
const SHORTEST_TELLING_WORD: usize = 10;
/// A moment that fewer sessions came to has not shown what it is worth.
const FEWEST_SESSIONS_TO_JUDGE: usize = 2;
const DOCS: &str = "docs";

/// Whether a skill is there from the start of each conversation. That is for a short rule that bears on any
/// session, such as "ask before adding a dependency": no command, file or prompt would tell that it is due.
pub(in crate::learn) fn is_always_on(topic: &Topic, body: &str) -> bool {
    topic.kind == TopicKind::Rule
        && body.len() <= MOST_ALWAYS_ON_BYTES
        && RuleMoments::of(topic).is_any_session()
}

/// The words by which a prompt turns to a topic's subject.
pub(super) fn triggers(topic: &Topic) -> Vec<String> {
    if topic.kind == TopicKind::Rule {
        RuleMoments::of(topic).triggers
    } else if topic.shape.is_review_replies() {
        ASKING_TO_ANSWER_A_REVIEW.map(str::to_owned).to_vec()
    } else {
        machine(topic).map(str::to_owned).into_iter().collect()
    }
}

/// The errors that these topics' cures answer.
pub(in crate::learn) fn on_failure(topics: &[&Topic]) -> Vec<OnFailure> {
    let mut failures = Vec::new();
    for pitfall in topics.iter().filter_map(|topic| topic.pitfall.as_ref()) {
        let is_retry = pitfall.cure.as_ref().is_some_and(|cure| cure.difference == Difference::Retry);
        for error in pitfall.errors.iter().filter(|error| error.is_answered || is_retry) {
            let failure = OnFailure::new(&lacking_its_fix(&error.command, pitfall), &error.line).portable();
            if !failures.contains(&failure) && failures.len() < MOST_FAILURES {
                failures.push(failure);
            }
        }
    }
    failures
}

/// The commands and files that a skill about `topic` must be read before. Of the steps of that and of its
/// `other_topics`, only those count that its `body` teaches.
pub(in crate::learn) fn before(topic: &Topic, other_topics: &[&Topic], body: &str) -> Vec<String> {
    if is_always_on(topic, body) {
        return Vec::new();
    }
    let is_taught =
        |step: &&TaskStep| step.forms[0].text.lines().next().is_some_and(|line| body.contains(line));
    let other_steps = other_topics.iter().flat_map(|other| &other.steps);
    let steps: Vec<&TaskStep> = topic.steps.iter().chain(other_steps).filter(is_taught).collect();
    // What is run on another machine is new each time. The way there is what such a skill teaches.
    let way_there = machine(topic).map(str::to_owned);
    if let Some(command) =
        way_there.or_else(|| scratch_build(topic)).or_else(|| lacking_its_custom(topic, &steps))
    {
        return vec![command];
    }
    // The most important come first, since the list is cut.
    let mut commands = Vec::new();
    match topic.kind {
        TopicKind::Rule => {
            let moments = RuleMoments::of(topic);
            commands.extend(moments.files_entry());
            commands.extend(moments.commands);
        }
        TopicKind::Task => commands.extend(closing_command(topic)),
        TopicKind::Checks => commands.push(commit_to_check(&steps)),
        TopicKind::Failure => commands.extend(topic.pitfall.as_ref().and_then(costly_command)),
        TopicKind::Request => commands.extend(deadlines_in(&topic.title)),
        TopicKind::Episode => {}
    }
    for step in &steps {
        match topic.kind {
            TopicKind::Checks => commands.push(step.task.to_string()),
            TopicKind::Rule | TopicKind::Task | TopicKind::Request => commands.extend(telling_command(step)),
            TopicKind::Failure | TopicKind::Episode => {}
        }
    }
    if topic.shape.is_review_replies() {
        commands.extend(TURNING_TO_A_REVIEW.map(str::to_owned));
    }
    if commands.is_empty() && matches!(topic.kind, TopicKind::Task | TopicKind::Request) {
        commands.extend(first_own_step(&steps));
    }
    // Opening a pull request starts with pushing its branch, and may go on through a tool that no hook holds.
    let opens_pull_request = commands.iter().any(|command| OPEN_PULL_REQUEST.contains(&command.as_str()));
    if opens_pull_request && !commands.iter().any(|command| command == PUSH) {
        commands.extend(PUSH_NEW_BRANCH.map(str::to_owned));
    }
    if opens_pull_request && body.contains("template") {
        commands.push(CommandPattern::text_working_on(&[PULL_REQUEST_TEMPLATE.to_owned()]));
    }
    let mut distinct = Vec::new();
    for mut command in commands {
        if goes_unheld(&command, topic, other_topics, &steps) {
            command = CommandPattern::text_with_result(&command);
        }
        if !distinct.contains(&command) && !command.starts_with("mcp__") && distinct.len() < MOST_COMMANDS {
            distinct.push(command);
        }
    }
    distinct
}

/// Takes out of a routine's `before` each moment at which, in the history that it was learned from, most sessions
/// did without the routine.
///
/// The main one of its `topics` comes first. What the user asked for keeps all its moments.
pub(super) fn drop_misleading(before: &mut Vec<String>, topics: &[&Topic], history: &History) {
    let is_users_wish = topics.iter().any(|topic| matches!(topic.kind, TopicKind::Rule | TopicKind::Request));
    // Every change is to have a note, and the commits that lacked one are the reason for the skill.
    if topics[0].kind != TopicKind::Task || is_users_wish || matches!(topics[0].shape, TaskShape::ChangeNote)
    {
        return;
    }
    before.retain(|entry| {
        let Some(moment) = CommandPattern::parse(entry) else { return true };
        // Such a command is the very one that the routine is to change.
        if moment.names_a_fix() {
            return true;
        }
        let reached = history.reached(&moment, topics);
        reached.sessions < FEWEST_SESSIONS_TO_JUDGE || reached.with_topic * 2 >= reached.sessions
    });
}

/// A build that names its product is about to be tried, and needs no help itself.
fn scratch_build(topic: &Topic) -> Option<String> {
    let build = topic.steps.first().filter(|_| matches!(topic.shape, TaskShape::Trial))?;
    let flag = build.forms[0].text.split(' ').find(|word| CUES.product_flags.contains(word))?;
    Some(CommandPattern::text_with_result(&format!("{} {flag}", build.task)))
}

/// A routine that is only a custom, as `git commit --signoff` is, has nothing to say to a command that follows it.
fn lacking_its_custom(topic: &Topic, steps: &[&TaskStep]) -> Option<String> {
    let [only_step] = steps else { return None };
    let flag = only_step.forms[0].convention.as_ref()?;
    if topic.kind == TopicKind::Task {
        Some(CommandPattern::text_without(&only_step.task, flag))
    } else {
        None
    }
}

/// A commit of prose alone calls for no checks, unless one of them is about prose.
fn commit_to_check(checks: &[&TaskStep]) -> String {
    let is_prose = |path: &str| crate::search::is_among(path, DOCS);
    let checks_prose = |check: &&TaskStep| {
        let mut words = check.forms.iter().flat_map(|form| form.text.split([' ', '"', '\'']));
        check.after_changing.iter().any(|files| is_prose(files)) || words.any(is_prose)
    };
    if checks.iter().any(checks_prose) {
        COMMIT.to_owned()
    } else {
        CommandPattern::text_unless_only(COMMIT, DOCS)
    }
}

/// Whether an agent that comes to `command` is already doing what the skill would tell it: the step can be
/// written in only one way, and nothing is to come before it.
fn goes_unheld(command: &str, topic: &Topic, other_topics: &[&Topic], steps: &[&TaskStep]) -> bool {
    let free_steps = match topic.kind {
        TopicKind::Checks => steps,
        TopicKind::Task if other_topics.is_empty() => &steps[..steps.len().min(1)],
        _ => return false,
    };
    let is_bare = |form: &CommandForm| {
        let Some(parsed) = Command::parse(&form.head) else { return false };
        let Some(arguments) = form.text.strip_prefix(&*form.head) else { return false };
        // `uv run pytest` has a launcher to forget, and `npm run lint` has not.
        let has_launcher = parsed.launcher() != [parsed.program()];
        let has_only_slots = arguments.split_whitespace().all(|word| word.starts_with('<'));
        !has_launcher && has_only_slots && form.folder.is_empty()
    };
    let is_this_step = |step: &&TaskStep| &*step.task == command && is_bare(&step.forms[0]);
    let mut pitfalls = other_topics.iter().filter_map(|other| other.pitfall.as_ref());
    let has_pitfall = pitfalls.any(|pitfall| &*pitfall.failing.task == command);
    !has_pitfall && free_steps.iter().any(is_this_step)
}

/// Where a routine with no telling step starts: at the first that not all work has.
fn first_own_step(steps: &[&TaskStep]) -> Option<String> {
    let is_everyday = |step: &TaskStep| {
        let form = &step.forms[0];
        let is_api_call = CUES.api_clients.iter().any(|client| step.task.starts_with(client));
        let is_plain = CUES.plain_tasks.contains(&step.task) || step.task.starts_with("git ");
        is_plain || is_api_call || form.only_looks || form.is_chore || form.purpose.is_check()
    };
    steps.iter().find(|step| !is_everyday(step)).map(|step| step.task.to_string())
}

/// The commit or the push by which a routine must have been done. One that goes with certain files is due
/// only when one of them has changed.
fn closing_command(routine: &Topic) -> Option<String> {
    let files: Vec<&str> = routine.files.iter().map(|file| &**file).collect();
    if files.is_empty() {
        return routine.comes_before.as_ref().map(ToString::to_string);
    }
    let causes = match &files[..] {
        all if !routine.steps.is_empty() => all,
        // The first file is created, and the others are to change with it.
        [_created, _, ..] if matches!(routine.shape, TaskShape::NewFile) => &files[..1],
        [_, _] => &files[..],
        [_] if matches!(routine.shape, TaskShape::ChangeNote) => {
            return Some(CommandPattern::text_unless_only(COMMIT, DOCS));
        }
        [_document] => return routine.comes_before.as_ref().map(ToString::to_string),
        _ => return None,
    };
    Some(CommandPattern::text_after(routine.comes_before.as_deref().unwrap_or(COMMIT), causes))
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

/// A quick failure costs no more than a hold does, and may not come at all, so most lessons wait for it.
/// Those are held whose command hangs, or has a flag that never works.
fn costly_command(pitfall: &Pitfall) -> Option<String> {
    let task = &pitfall.failing.task;
    if let Difference::WithoutFlag(flag) = &pitfall.cure.as_ref()?.difference {
        return Some(format!("{task} {flag}"));
    }
    let hangs = Cause::of(&pitfall.errors.first()?.line) == Cause::Hang;
    hangs.then(|| lacking_its_fix(task, pitfall))
}

/// A step as a pattern, if running it means that the routine is under way.
fn telling_command(step: &TaskStep) -> Option<String> {
    let form = &step.forms[0];
    if let Some(client) = CUES.api_clients.iter().find(|client| step.task.starts_with(client)) {
        return api_call(client, form);
    }
    if let Some(milestone) = milestone(form) {
        return Some(milestone);
    }
    if !form.is_particular {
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

/// A stock command that marks a stage of the work, as opening a pull request does. Any work has commits.
fn milestone(form: &CommandForm) -> Option<String> {
    let commands = CUES.spoken_commands.iter().filter_map(|entry| entry.split_once(": "));
    let mut milestones =
        commands.map(|(command, _)| command).filter(|command| !CUES.hook_runners.contains(command));
    milestones.find(|command| form.text.starts_with(command)).map(str::to_owned)
}

/// An API's client does everything, so a call is known by its path or by the longest word of its query.
fn api_call(client: &str, form: &CommandForm) -> Option<String> {
    let is_path = |word: &&str| word.matches('/').count() > 1 && !word.contains(['\'', '"', '$', ',', '?']);
    if let Some(path) = form.text.split(' ').find(is_path) {
        return Some(format!("{client} {path}"));
    }
    if let Some(operation) = form.operation.as_ref().filter(|name| name.len() >= SHORTEST_TELLING_WORD) {
        return Some(format!("{client} <text>{operation}<text>"));
    }
    let (_, query) = form.text.split_once('{')?;
    let longest = text::words(query).min_by_key(|word| Reverse(word.len()))?;
    (longest.len() >= SHORTEST_TELLING_WORD).then(|| format!("{client} <text>{longest}<text>"))
}

/// A word that tells this use of an everyday command from the others.
fn own_argument(form: &CommandForm) -> Option<&str> {
    let is_plain_word = |word: &&str| !word.contains(['<', '>', '\'', '"', '$', ',', ' ', '[']);
    let values = form.own_values.iter().map(|value| &**value);
    let flags =
        form.text.split(' ').filter(|word| word.starts_with("--") && !CUES.plain_flags.contains(word));
    values.chain(flags).find(is_plain_word)
}
