//! Writes skills from topics, with no model.
//!
//! A developer wants one skill for one task, so topics are first put together: a failure goes into the
//! routine that it happens in, and the failures of one command make one skill. Nothing is written that
//! the topics do not show. Rules are quoted, and commands are [`CommandForm`](super::topics::CommandForm)s.

mod file_text;
mod gist;
pub(super) mod moments;
mod phrases;
mod pitfall_text;
mod review_text;
mod rule_text;
mod subjects;
mod task_text;

use std::collections::{BTreeSet, HashSet};

use super::topics::{Difference, Doubt, History, Pitfall, TaskShape, TaskStep, Topic, TopicKind};
use crate::guard::{self, Clean};
use crate::library::{Failure, Support};
use crate::skill::{SkillFile, Traits};
use crate::{text, time};
pub(super) use gist::Gist;

const MOST_FAILURES_KEPT: usize = 12;
/// Trying a draft's moments takes a pass over the history. Those that rank lower wait for a later run anyway.
const MOST_DRAFTS_TRIED: usize = 45;

/// A skill that could be proposed.
pub(super) struct SkillDraft {
    pub kind: TopicKind,
    pub file: SkillFile,
    pub reason: String,
    pub support: Support,
    /// Its main topic's key comes first.
    pub keys: Vec<String>,
    /// Those among them that are failures.
    pub failure_keys: Vec<String>,
    /// The folders in which its commands run.
    pub folders: Vec<String>,
    pub gist: Gist,
    /// Why it is drafted only if the user asks for it.
    pub objection: Option<Objection>,
}

#[derive(Clone, Debug, thiserror::Error)]
pub(super) enum Objection {
    #[error("{0}")]
    Doubted(Doubt),
    #[error("{0} covers it")]
    Covered(String),
}

/// The topics that make one skill.
struct Outline<'t> {
    main: &'t Topic,
    /// Failures, the main topic among them if it is one.
    pitfalls: Vec<&'t Topic>,
    /// Other ways in which the user asked for it.
    requests: Vec<&'t Topic>,
    /// Routines of which it has every command.
    routines: Vec<&'t Topic>,
    /// The tasks that other skills teach.
    taught_elsewhere: HashSet<&'t str>,
}

/// The parts of a skill that differ with its kind.
struct SkillText {
    title: String,
    description: String,
    body: String,
    triggers: Vec<String>,
    reason: String,
    /// The commands to show as evidence.
    commands: Vec<String>,
}

/// A draft for each of `topics`, which are in order of rank. Those without an objection come first.
pub(super) fn write(topics: &[Topic], history: &History) -> Vec<SkillDraft> {
    let (sound, doubted): (Vec<&Topic>, Vec<&Topic>) = topics.iter().partition(|topic| topic.doubt.is_none());
    let mut drafts = Vec::new();
    let mut left_out = Vec::new();
    for outline in outlines(&sound) {
        let mut draft = outline.draft();
        if drafts.len() < MOST_DRAFTS_TRIED {
            let own_topics: Vec<&Topic> = outline.topics().collect();
            moments::drop_misleading(&mut draft.file.traits.before, &own_topics, history);
        }
        for part in outline.routines.iter().chain(&outline.requests) {
            let objection = Some(Objection::Covered(draft.file.name.clone()));
            left_out.push(SkillDraft { objection, ..Outline::of(part).draft() });
        }
        drafts.push(draft);
    }
    for topic in doubted {
        let objection = topic.doubt.clone().map(Objection::Doubted);
        left_out.push(SkillDraft { objection, ..Outline::of(topic).draft() });
    }
    drafts.extend(left_out);
    // The user picks a draft by its name.
    let mut names = HashSet::new();
    for draft in &mut drafts {
        draft.file.name = free_name(&draft.file.name, &mut names);
    }
    drafts
}

/// `name`, with a number if it is among `taken`. It is then taken too.
pub(super) fn free_name(name: &str, taken: &mut HashSet<String>) -> String {
    let base = text::slug(&text::shorten(name, 60));
    let mut name = base.clone();
    let mut number = 1;
    while !taken.insert(name.clone()) {
        number += 1;
        name = format!("{base}-{number}");
    }
    name
}

fn outlines<'t>(topics: &[&'t Topic]) -> Vec<Outline<'t>> {
    let of_kinds =
        |kinds: &'static [TopicKind]| topics.iter().copied().filter(move |topic| kinds.contains(&topic.kind));
    let routines: Vec<&Topic> = of_kinds(&[TopicKind::Task, TopicKind::Checks]).collect();
    let mut outlines: Vec<Outline> = Vec::new();
    let mut inner_pitfalls = Vec::new();
    for failure in of_kinds(&[TopicKind::Failure]) {
        let same_command = |outline: &&mut Outline| {
            let is_same_launcher =
                launcher_of(failure).is_some() && launcher_of(failure) == launcher_of(outline.main);
            (task_of(outline.main) == task_of(failure) || is_same_launcher)
                && pitfall(outline.main).sandbox_of == pitfall(failure).sandbox_of
        };
        if let Some(routine) = routines.iter().find(|routine| belongs_in(failure, routine)) {
            inner_pitfalls.push((&routine.key, failure));
        } else if let Some(outline) = outlines.iter_mut().find(same_command) {
            outline.pitfalls.push(failure);
        } else {
            outlines.push(Outline::of(failure));
        }
    }
    for routine in routines {
        let pitfalls: Vec<&Topic> = inner_pitfalls
            .iter()
            .filter(|(key, _)| **key == routine.key)
            .map(|(_, failure)| *failure)
            .collect();
        let covers =
            |outline: &&mut Outline| outline.main.kind == TopicKind::Failure && outline.runs_all_of(routine);
        match outlines.iter_mut().find(covers) {
            Some(outline) if pitfalls.is_empty() => outline.routines.push(routine),
            _ => outlines.push(Outline { pitfalls, ..Outline::of(routine) }),
        }
    }
    for said in of_kinds(&[TopicKind::Rule, TopicKind::Request]) {
        let mut outline = Outline::of(said);
        // A lone command with no occasion of its own makes more sense beside the words that call for it.
        let parts = outlines.extract_if(.., |other| other.is_bare_command() && other.is_run_on_hearing(said));
        outline.routines = parts.map(|part| part.main).collect();
        let is_answer = |other: &&mut Outline| {
            // To insist that a review be answered is only to ask for it again.
            let is_request = said.kind == TopicKind::Request || other.main.shape.is_review_replies();
            is_request && other.is_run_on_hearing(said)
        };
        match outlines.iter_mut().find(is_answer).filter(|_| outline.routines.is_empty()) {
            Some(answer) => answer.requests.push(said),
            None => {
                let is_said = |topic: &&Topic| matches!(topic.kind, TopicKind::Rule | TopicKind::Request);
                let routines = outlines.iter().flat_map(Outline::topics).filter(|topic| !is_said(topic));
                outline.taught_elsewhere =
                    routines.flat_map(|topic| &topic.steps).map(|step| &*step.task).collect();
                outlines.push(outline);
            }
        }
    }
    outlines.sort_by(|a, b| b.rank().total_cmp(&a.rank()));
    outlines
}

fn pitfall(topic: &Topic) -> &Pitfall {
    topic.pitfall.as_ref().expect("a failure has a pitfall")
}

/// The task that a failure's skill is about: the one that works.
fn task_of(failure: &Topic) -> &str {
    let pitfall = pitfall(failure);
    match &pitfall.cure {
        Some(cure) if matches!(cure.difference, Difference::Program(_)) => &pitfall.failing.task,
        Some(cure) if !pitfall.failing.task.starts_with("mcp__") => &cure.working.task,
        _ => &pitfall.failing.task,
    }
}

/// The program through which the failing command must be run, as `poetry` in `poetry run pytest`.
fn launcher_of(failure: &Topic) -> Option<&str> {
    match &pitfall(failure).cure.as_ref()?.difference {
        Difference::Launcher(launcher) => launcher.split(' ').next().filter(|program| !program.is_empty()),
        _ => None,
    }
}

/// Whether `failure` is a side note to `routine`, and not the whole reason for running it.
fn belongs_in(failure: &Topic, routine: &Topic) -> bool {
    let pitfall = pitfall(failure);
    let cure_steps = pitfall.cure.iter().flat_map(|cure| &cure.steps);
    let own_tasks: Vec<&Clean> = cure_steps.map(|step| &step.task).chain([&pitfall.failing.task]).collect();
    let has = |task: &Clean| routine.steps.iter().any(|step| step.task == *task);
    let has_more = routine.steps.iter().any(|step| !own_tasks.contains(&&step.task));
    let is_much_commoner = routine.sessions > 2 * pitfall.failed_in;
    if pitfall.sandbox_of.is_some() || matches!(routine.shape, TaskShape::Trial) {
        false
    } else if routine.kind == TopicKind::Checks {
        // A check with a trap in it deserves its own skill. Running the formatter first does not, and nor
        // does a folder that the list of checks names anyway.
        let is_folder =
            pitfall.cure.as_ref().is_some_and(|cure| matches!(cure.difference, Difference::Folder(_)));
        (own_tasks.len() > 1 || is_folder) && own_tasks.iter().all(|task| has(task)) && has_more
    } else {
        own_tasks.iter().any(|task| has(task)) && (has_more || is_much_commoner && own_tasks.len() > 1)
    }
}

impl<'t> Outline<'t> {
    fn of(main: &'t Topic) -> Outline<'t> {
        let pitfalls = if main.pitfall.is_some() { vec![main] } else { Vec::new() };
        Outline {
            main,
            pitfalls,
            requests: Vec::new(),
            routines: Vec::new(),
            taught_elsewhere: HashSet::new(),
        }
    }

    fn topics(&self) -> impl Iterator<Item = &'t Topic> {
        let parts = self.pitfalls.iter().chain(&self.requests).chain(&self.routines).copied();
        std::iter::once(self.main).chain(parts.filter(|part| part.key != self.main.key))
    }

    fn rank(&self) -> f64 {
        self.topics().map(|topic| topic.rank).fold(0.0, f64::max)
    }

    /// Whether getting past its pitfalls runs every command of `routine`, in any host.
    fn runs_all_of(&self, routine: &Topic) -> bool {
        let mut tasks = HashSet::new();
        for pitfall in
            self.pitfalls.iter().map(|topic| pitfall(topic)).filter(|pitfall| pitfall.sandbox_of.is_none())
        {
            if let Some(cure) = &pitfall.cure {
                tasks.extend(cure.steps.iter().chain([&cure.working]).map(|form| &form.task));
            }
        }
        !routine.steps.is_empty() && routine.steps.iter().all(|step| tasks.contains(&step.task))
    }

    fn is_bare_command(&self) -> bool {
        let main = self.main;
        let has_occasion = !main.files.is_empty() || main.comes_before.is_some();
        let is_commands = main.kind == TopicKind::Task && matches!(main.shape, TaskShape::Commands);
        is_commands && main.steps.len() == 1 && !has_occasion && self.topics().count() == 1
    }

    /// Whether it is a routine that is mostly run, or whose files are edited, when the user says this.
    fn is_run_on_hearing(&self, said: &Topic) -> bool {
        let routine = self.main;
        let is_named = |word: &str| text::words(&said.title).any(|said| said.eq_ignore_ascii_case(word));
        let is_its_step = |step: &TaskStep| {
            let is_main_use =
                step.sessions * 2 >= routine.sessions || text::words(&step.task).skip(1).any(is_named);
            let mut own_forms = routine.steps.iter().flat_map(|own| &own.forms);
            let usual = &step.forms[0];
            if routine.shape.is_review_replies() {
                // One of its mutations may do the work of two.
                let has_operation = |name: &Clean| own_forms.any(|form| form.text.contains(&**name));
                return routine.steps.iter().any(|own| own.task == step.task)
                    || usual.operation.as_ref().is_some_and(has_operation);
            }
            is_main_use
                && own_forms.any(|form| {
                    form.text == usual.text || form.operation.is_some() && form.operation == usual.operation
                })
        };
        let has_its_files = matches!(routine.shape, TaskShape::NewFile)
            && said.files.iter().any(|file| routine.files.first() == Some(file));
        routine.kind == TopicKind::Task && (said.steps.iter().any(is_its_step) || has_its_files)
    }

    fn draft(&self) -> SkillDraft {
        let text = match self.main.kind {
            TopicKind::Failure | TopicKind::Episode => pitfall_text::write(self),
            TopicKind::Rule | TopicKind::Request => rule_text::write(self),
            TopicKind::Task | TopicKind::Checks => match &self.main.shape {
                TaskShape::ChangeNote => file_text::change_note(self.main),
                TaskShape::Pair => file_text::pair(self.main),
                TaskShape::Document { sessions_with_code } => {
                    file_text::document(self.main, *sessions_with_code)
                }
                TaskShape::Neighbours(neighbours) => file_text::neighbours(self.main, neighbours),
                TaskShape::ReviewReplies { is_mended, is_pushed } => {
                    review_text::write(self, *is_mended, *is_pushed)
                }
                TaskShape::Trial => task_text::trial(self),
                TaskShape::Release { version_files } => task_text::release(self, version_files),
                TaskShape::Commands | TaskShape::NewFile => task_text::write(self),
            },
        };
        let only_host = self.main.pitfall.as_ref().and_then(|pitfall| pitfall.sandbox_of.clone());
        let mut triggers = text.triggers;
        triggers.extend(moments::triggers(self.main));
        triggers
            .retain(|trigger| !crate::words::is_broad_trigger(trigger) && !trigger.contains([',', '~', '<']));
        triggers.dedup();
        let name = text::slug(&text.title);
        let file = SkillFile {
            name: if name.is_empty() { "unnamed".to_owned() } else { name },
            description: text.description,
            traits: Traits {
                hosts: only_host.into_iter().collect(),
                triggers,
                always_on: moments::is_always_on(self.main, &text.body),
                before: moments::before(
                    self.main,
                    &[&self.requests[..], &self.pitfalls].concat(),
                    &text.body,
                ),
                on_failure: moments::on_failure(&self.pitfalls),
                ..Traits::default()
            },
            body: format!("# {}\n\n{}", text.title, text.body),
        };
        let steps = self.topics().flat_map(|topic| &topic.steps).flat_map(|step| &step.forms);
        let cures = self.pitfalls.iter().filter_map(|topic| pitfall(topic).cure.as_ref());
        let folders: BTreeSet<String> =
            steps.chain(cures.map(|cure| &cure.working)).map(|form| form.folder.to_string()).collect();
        let mut keys = Vec::new();
        for topic in
            self.topics().filter(|topic| !self.routines.iter().any(|routine| routine.key == topic.key))
        {
            keys.push(topic.key.clone());
            // A failure's other key is shared by the cures that set one variable to different values.
            keys.extend(topic.other_keys.iter().filter(|_| topic.kind != TopicKind::Failure).cloned());
        }
        SkillDraft {
            file,
            reason: text.reason,
            support: self.support(&text.commands),
            kind: self.main.kind,
            keys,
            failure_keys: self.pitfalls.iter().map(|topic| topic.key.clone()).collect(),
            folders: folders.into_iter().collect(),
            gist: Gist::of(self.main, &self.pitfalls),
            objection: None,
        }
    }

    fn support(&self, commands: &[String]) -> Support {
        let mut failures = Vec::new();
        for pitfall in self.pitfalls.iter().map(|topic| pitfall(topic)) {
            let is_retry = pitfall.cure.as_ref().is_some_and(|cure| cure.difference == Difference::Retry);
            for error in pitfall.errors.iter().filter(|error| error.is_answered || is_retry) {
                failures.push(Failure { command: error.command.clone(), error: error.line.clone() });
            }
        }
        failures.truncate(MOST_FAILURES_KEPT);
        let hosts: BTreeSet<&String> =
            self.main.occurrences.iter().map(|occurrence| &occurrence.host).collect();
        let date = |at| if at > 0 { time::date(at) } else { String::new() };
        Support {
            commands: commands.iter().map(|command| guard::clean(command)).collect(),
            quotes: self
                .topics()
                .flat_map(|topic| topic.wordings.iter().take(2))
                .map(|quote| quote.text.clone())
                .collect(),
            failures,
            sessions: self.main.sessions,
            hosts: hosts.into_iter().cloned().collect(),
            first_seen: date(self.main.first_seen),
            last_seen: date(self.main.last_seen),
        }
    }
}
