//! The skill for commands that are run together, or for files that change together.

use super::phrases::{self, capitalised, code_list, numbered, quoted, task_words};
use super::{Outline, SkillText, pitfall_text};
use crate::guard::{self, Clean};
use crate::learn::topics::{CommandForm, Quote, TaskStep, Topic, TopicKind};
use crate::shell::Purpose;
use crate::shell::tools::List;
use crate::text::{self, code, count};

const MOST_TITLE_WORDS: usize = 6;
const MOST_WORDS_OF_A_REQUEST: usize = 12;

pub(super) fn write(outline: &Outline) -> SkillText {
    let topic = outline.main;
    let mut body = String::new();
    // What a request leads to may include looking things up, which no routine has.
    let asked_steps = outline.requests.iter().map(|request| &request.steps);
    let has_all =
        |steps: &&Vec<TaskStep>| topic.steps.iter().all(|own| steps.iter().any(|step| step.task == own.task));
    let may_lack_steps = topic.files.is_empty() && !is_local_run(topic);
    let fullest = asked_steps.filter(has_all).find(|_| may_lack_steps).unwrap_or(&topic.steps);
    let is_needed =
        |step: &&TaskStep| step.forms[0].is_particular || topic.steps.iter().any(|own| own.task == step.task);
    let mut steps: Vec<String> =
        fullest.iter().filter(is_needed).map(|step| step_of(step, fullest)).collect();
    if let [created, others @ ..] = &topic.files[..]
        && topic.steps.is_empty()
    {
        steps.push(format!("Create the file as {}, like those beside it.", code(created)));
        if !others.is_empty() {
            steps.push(format!("Update {} in the same change.", code_list(others, "and")));
        }
    } else if !topic.files.is_empty() {
        body += &format!("This goes with changes to {}.\n\n", code_list(&topic.files, "or"));
    }
    if let Some(launcher) = machine(topic) {
        body += "These have worked there. Take the one that fits, or follow their form.";
        // WSL is on the user's own machine, so it needs no such care.
        if launcher != "wsl" {
            body += " Change or restart nothing there unless the user has asked for that.";
        }
        body += "\n\n";
        for form in topic.steps.iter().flat_map(|step| &step.forms) {
            body += &format!("- {}\n", phrases::command(form));
        }
    } else if topic.kind == TopicKind::Checks {
        body = checks(&topic.steps);
    } else {
        body += &numbered(&steps);
    }
    finish(outline, title(outline), &when(outline), body)
}

pub(super) fn release(outline: &Outline, version_files: &[Clean]) -> SkillText {
    let mut steps = Vec::new();
    if !version_files.is_empty() {
        steps.push(format!("Update {} for the new version.", code_list(version_files, "and")));
    }
    steps.extend(outline.main.steps.iter().map(phrases::step));
    finish(outline, "Cut a release".to_owned(), "when the user asks for a release", numbered(&steps))
}

/// A build, and then the ways in which sessions tried what it made.
pub(super) fn trial(outline: &Outline) -> SkillText {
    let (build, uses) = outline.main.steps.split_first().expect("a trial starts with a build");
    let mut steps = vec![format!("Build to a scratch path: {}.", phrases::command(&build.forms[0]))];
    let mut trying =
        "Run it, and check that its output shows the change. These forms have worked:".to_owned();
    for form in uses.iter().flat_map(|step| &step.forms) {
        trying += &format!("\n   - {}", code(&form.text));
    }
    steps.push(trying);
    let when = "when a change or a bug must be seen in the program's real output, and not only in tests";
    finish(outline, "Try a change in a scratch build".to_owned(), when, numbered(&steps))
}

/// Adds to a routine's steps how the user asks for it, and its pitfalls. `when` completes "use ...".
pub(super) fn finish(outline: &Outline, title: String, when: &str, mut body: String) -> SkillText {
    let topic = outline.main;
    let wordings = wordings(outline);
    if !wordings.is_empty() {
        body += "\n## How the user asks for it\n\n";
        for wording in wordings {
            body += &format!("- {}\n", quoted(wording));
        }
    }
    let mut pitfalls = outline.pitfalls.clone();
    pitfalls.retain(|failure| topic.kind != TopicKind::Checks || !is_cured_by_itself(failure));
    if !pitfalls.is_empty() {
        body += &format!("\n## Pitfalls\n\n{}", pitfall_text::list(&pitfalls));
    }
    SkillText {
        description: format!("{title}: use {when}.").replace(".”.", ".”"),
        reason: format!("Agents did this in {}.", count(topic.sessions, "session")),
        triggers: outline.requests.iter().map(|request| request.title.to_string()).collect(),
        commands: topic.steps.iter().map(|step| step.forms[0].text.to_string()).collect(),
        title,
        body,
    }
}

/// A step that many sessions did without says so, since the history does not show when it is due.
fn step_of(step: &TaskStep, all: &[TaskStep]) -> String {
    let most = all.iter().map(|step| step.sessions).max().unwrap_or_default();
    let form = &step.forms[0];
    // What a stock command or a query does, the other sessions may have done by other means.
    let is_own_work = form.is_particular && !form.only_looks && form.operation.is_none();
    let is_rare = is_own_work && step.purpose != Purpose::Release && step.sessions * 4 < most * 3;
    // `gen` does all that `gen:api` does.
    let whole = step.task.split_once(':').map(|(whole, _)| whole);
    if step.purpose == Purpose::Generate && all.iter().any(|other| Some(&*other.task) == whole) {
        return format!("To regenerate one part alone, {} is enough.", phrases::command(form));
    }
    if (form.is_chore || is_rare) && !guard::destroys_data(&form.text) {
        return format!("Optional. {}", phrases::step(step));
    }
    phrases::step(step)
}

/// As `cargo fmt --check` is by `cargo fmt`, which the list of checks has already.
pub(super) fn is_cured_by_itself(failure: &Topic) -> bool {
    let pitfall = super::pitfall(failure);
    let mut steps = pitfall.cure.iter().flat_map(|cure| &cure.steps);
    steps.any(|step| step.purpose == Purpose::Fix && step.task == pitfall.failing.task)
}

/// First the checks that a commit waits for, and then those that only some work needs.
fn checks(steps: &[TaskStep]) -> String {
    let mut gate = Vec::new();
    let mut others = Vec::new();
    for step in steps {
        let list = if step.is_gate { &mut gate } else { &mut others };
        list.push(phrases::step(step));
    }
    if gate.is_empty() {
        let lead = "These are the checks that are run here. Run those that cover what you changed, and fix what they report.";
        return format!("{lead}\n\n{}", numbered(&others));
    }
    let mut text =
        format!("Before you commit or push, run these and fix what they report:\n\n{}", numbered(&gate));
    if !others.is_empty() {
        text += &format!("\nAlso run those of these that cover what you changed:\n\n{}", numbered(&others));
    }
    text
}

/// How the user asks for it: by the requests that lead to it, or else by the words that came before it.
pub(super) fn wordings<'t>(outline: &Outline<'t>) -> Vec<&'t Quote> {
    let mut wordings = Vec::new();
    for request in &outline.requests {
        let is_brief = |wording: &&Quote| wording.text.split(' ').count() <= MOST_WORDS_OF_A_REQUEST;
        wordings.push(&request.wordings[0]);
        wordings.extend(request.wordings[1..].iter().filter(is_brief).take(2));
    }
    if wordings.is_empty() {
        wordings.extend(&outline.main.wordings);
    }
    wordings
}

/// The step that the topic is named after.
fn main_step(topic: &Topic) -> Option<&TaskStep> {
    topic.steps.iter().find(|step| step.task == topic.title)
}

/// The program that takes the main step to another machine.
pub(super) fn machine(topic: &Topic) -> Option<&str> {
    main_step(topic)?.forms[0].launcher.as_deref()?.split([' ', '.']).next()
}

fn is_local_run(topic: &Topic) -> bool {
    topic.steps.iter().any(|step| step.serves && !step.forms[0].only_looks)
}

fn title(outline: &Outline) -> String {
    let topic = outline.main;
    let has = |purpose| topic.steps.iter().any(|step| step.purpose == purpose);
    let mentions =
        |word| topic.steps.iter().flat_map(|step| text::words(&step.task)).any(|own| text::among(own, word));
    if topic.kind == TopicKind::Checks {
        return "Verify changes".to_owned();
    }
    let Some(main) = main_step(topic) else {
        let folder = topic.title.split("/*").next().unwrap_or_default();
        return format!("Add a file to {}", crate::shell::path::file_name(folder));
    };
    match machine(topic) {
        Some("ssh") => return "Work on the server".to_owned(),
        Some(launcher) => return format!("Run commands through {launcher}"),
        None => {}
    }
    if let Some(flag) = &main.forms[0].convention {
        return format!("Use {} with {flag}", main.task);
    }
    if is_local_run(topic) {
        return "Run the app locally".to_owned();
    }
    if has(Purpose::Release) {
        let is_deployment = mentions("deploy apply helm kubectl docker");
        return if is_deployment { "Deploy changes" } else { "Cut a release" }.to_owned();
    }
    if has(Purpose::Migrate) {
        return "Migrate the database".to_owned();
    }
    if topic.steps.iter().any(|step| step.task.ends_with("r create") && step.task != main.task) {
        return "Open a pull request".to_owned();
    }
    let changes =
        topic.steps.iter().filter(|step| step.forms[0].operation.is_some() && !step.forms[0].only_looks);
    if let Some(operation) =
        changes.max_by_key(|step| step.sessions).and_then(|step| step.forms[0].operation.as_ref())
    {
        return capitalised(&crate::shell::spaced(operation));
    }
    match &main.forms[0].intent {
        Some(intent) if text::words(intent).count() <= MOST_TITLE_WORDS => {
            capitalised(intent.trim_end_matches('.'))
        }
        _ if main.purpose == Purpose::Generate => {
            let mut products = Vec::new();
            for step in topic.steps.iter().filter(|step| step.purpose == Purpose::Generate) {
                let words: Vec<&str> =
                    text::words(&step.task).skip(1).filter(|word| !List::NamesGenerate.has(word)).collect();
                if !words.is_empty() {
                    products.push(words.join(" "));
                }
            }
            if products.is_empty() {
                "Regenerate code".to_owned()
            } else {
                format!("Regenerate {}", text::list(&products, "and"))
            }
        }
        _ => {
            let object = main.forms[0]
                .own_values
                .first()
                .filter(|value| value.contains('.'))
                .map(|value| task_words(value));
            if let Some(file) = phrases::restored_file(&main.forms[0]) {
                return format!("Restore {}", crate::shell::path::file_name(file));
            }
            let title = format!(
                "Run {} {}",
                task_words(&main.task).trim_end_matches(" run"),
                object.unwrap_or_default()
            );
            title.trim_end().to_owned()
        }
    }
}

/// `pnpm --filter web lint` is not `pnpm lint`, so a form is cut short only where its head stands whole in it.
fn short_name(form: &CommandForm) -> &str {
    match &form.operation {
        Some(operation) => operation,
        None if form.packages.is_empty() || form.text.contains(&*form.head) => &form.head,
        None => form.text.split(" <").next().unwrap_or_default(),
    }
}

/// Completes "use ...".
fn when(outline: &Outline) -> String {
    let topic = outline.main;
    let mut steps: Vec<&TaskStep> = topic.steps.iter().collect();
    steps.sort_by_key(|step| std::cmp::Reverse((step.is_gate, step.sessions)));
    let mut heads: Vec<&str> = Vec::new();
    for step in steps {
        let head = short_name(&step.forms[0]);
        if heads.len() < 4 && !heads.contains(&head) {
            heads.push(head);
        }
    }
    let mut occasions = Vec::new();
    if topic.kind == TopicKind::Checks {
        return format!(
            "before committing, pushing or calling a change done; runs {}",
            code_list(&heads, "and")
        );
    }
    match machine(topic) {
        Some("ssh") => return "when inspecting or changing what runs on the project's server".to_owned(),
        Some(launcher) => return format!("when something must be run or tested through {}", code(launcher)),
        None => {}
    }
    if is_local_run(topic) {
        return "when starting the app on this machine, or trying a change by hand".to_owned();
    }
    if topic.steps.iter().any(|step| step.task.ends_with("r create")) {
        return "when work is ready for a pull request".to_owned();
    }
    match &topic.files[..] {
        [] => {}
        [created, ..] if heads.is_empty() => {
            occasions.push(format!("when adding a file such as {}", code(created)))
        }
        files => occasions.push(format!("when changing {}", code_list(files, "or"))),
    }
    if let Some(next) = &topic.comes_before {
        occasions.push(format!("before {}", code(next)));
    }
    if let Some(wording) = wordings(outline).first() {
        occasions.push(format!("when the user says something like {}", quoted(wording)));
    }
    if let Some(error) = outline.pitfalls.iter().find_map(|topic| super::pitfall(topic).errors.first()) {
        occasions.push(format!("when {} fails with {}", code(&error.command), phrases::error(&error.line)));
    }
    if occasions.is_empty() && topic.steps.iter().any(|step| step.purpose == Purpose::Release) {
        let task = main_step(topic).map_or("", |main| short_name(&main.forms[0]));
        return format!("when the user asks for a release or a deployment; runs {}", code(task));
    }
    if occasions.is_empty() {
        occasions.push(format!(
            "when the work calls for {}, to get the form that works here",
            code_list(&heads, "or")
        ));
    }
    text::list(&occasions, "or")
}
