//! Makes the [`Evidence`] of a [`Session`], and gives each piece of work to the checkout that it was done in.

use std::collections::HashMap;

use super::record::{Evidence, ExchangeRecord, Step, StepKind, ToolRun, UserWords};
use super::{Action, Cause, ChangeKind, CommandRun, Event, Exchange, Session, Shell, Status, ToolCall};
use crate::guard::{self, Clean};
use crate::shell::{CheckoutLocation, Outcome, Place, Role};
use crate::{digest, text};

/// Of a longer prompt, half of this is kept from each end.
const PROMPT_CHARS: usize = 600;
/// How many of the agent's remarks after a failure are kept, how much of each, and how many an exchange.
const REMARKS_A_FAILURE: usize = 3;
const REMARK_CHARS: usize = 400;
const REMARKS_AN_EXCHANGE: usize = 8;
const DESCRIPTION_CHARS: usize = 100;
const SUBJECT_CHARS: usize = 200;
/// A note that comes later is about the work, and not about the message that began it.
const CALLS_TO_MAKE_A_NOTE: usize = 5;
/// How far above `memory` the agent's own hidden folder may be. Further up, it may only hold a working tree.
const FOLDERS_ABOVE_MEMORY: usize = 3;

impl Evidence {
    /// All of a session's evidence, without a look at the disk. `root` is the working tree that the
    /// session ran in, as the transcript spells it.
    pub fn of(session: &Session, root: &str) -> Evidence {
        let place = Place::new(root, session.folder.as_deref().unwrap_or(root));
        Evidence::by_project(session, &place, (), |_| Some(())).swap_remove(0).1
    }

    /// A session's evidence for `home`, the project of its own checkout, and then for each other project
    /// in which it did work. Merely looking at another project is no work.
    ///
    /// `project_of` is asked once about the root of each other checkout, and about each folder that is
    /// in no checkout. If it answers `None`, what was done there is left out.
    pub fn by_project<P: PartialEq>(
        session: &Session,
        place: &Place,
        home: P,
        mut project_of: impl FnMut(&str) -> Option<P>,
    ) -> Vec<(P, Evidence)> {
        let mut projects = vec![(home, without_exchanges(session))];
        // Each folder's position in `projects`.
        let mut positions: HashMap<String, Option<usize>> = HashMap::new();
        for exchange in session.kept_exchanges() {
            let heading = without_steps(exchange);
            let failed_calls = exchange.calls().filter(|call| call.is_models_failure()).count();
            projects[0].1.exchanges.push(ExchangeRecord { failed_calls, ..heading.clone() });
            for (site, step) in steps_of_exchange(exchange, place) {
                let position = match site {
                    StepSite::Own => Some(0),
                    StepSite::Elsewhere(folder) => *positions.entry(folder).or_insert_with_key(|folder| {
                        let project = project_of(folder)?;
                        projects.iter().position(|(known, _)| *known == project).or_else(|| {
                            projects.push((project, without_exchanges(session)));
                            Some(projects.len() - 1)
                        })
                    }),
                };
                if let Some(position) = position {
                    add_step(&mut projects[position].1, &heading, step);
                }
            }
        }
        for (_, evidence) in &mut projects {
            evidence.note_setbacks();
        }
        projects
    }
}

impl ToolCall {
    /// What it did in the session's own checkout, in the form in which that is kept.
    pub fn steps(&self, place: &Place) -> Vec<StepKind> {
        let own = steps_of_call(self, place).into_iter().filter(|(site, _)| *site == StepSite::Own);
        own.map(|(_, kind)| kind).collect()
    }
}

/// Where a step was done.
#[derive(Clone, PartialEq)]
enum StepSite {
    /// In the session's checkout, in one of its worktrees, or nowhere that can be told.
    Own,
    /// The root of another checkout, or a folder that is in none.
    Elsewhere(String),
}

impl StepSite {
    fn of(location: &CheckoutLocation, place: &Place) -> StepSite {
        if place.is_own(location) { StepSite::Own } else { StepSite::Elsewhere(location.repository.clone()) }
    }
}

fn without_exchanges(session: &Session) -> Evidence {
    let ids = [Some(&session.id), session.parent.as_ref()].into_iter().flatten().filter(|id| !id.is_empty());
    Evidence {
        held_by: None,
        host: session.host.to_owned(),
        origin: session.started_by,
        family: ids.map(|id| digest::key(&[session.host, id])).chain(session.script_key).collect(),
        ..Evidence::default()
    }
}

fn without_steps(exchange: &Exchange) -> ExchangeRecord {
    ExchangeRecord {
        key: exchange.key,
        at: exchange.at,
        ending: exchange.ending,
        prompt: exchange
            .prompt
            .as_deref()
            .map(|prompt| UserWords { noted_as: note_made_in(exchange), ..user_words(prompt) }),
        ..ExchangeRecord::default()
    }
}

/// Agents that have a memory of their own keep it as Markdown files in a folder of that name, beside an index, as in
/// `~/.claude/projects/shop/memory`. Only a new note counts, since an old one may be edited to take its rule back.
fn note_made_in(exchange: &Exchange) -> Option<Clean> {
    for call in exchange.calls().take(CALLS_TO_MAKE_A_NOTE).filter(|call| call.status == Status::Ok) {
        let Action::Edit(changes) = &call.action else { continue };
        for change in changes.iter().filter(|change| change.kind == ChangeKind::Created) {
            let mut parts = change.path.rsplit(['/', '\\']);
            let name =
                parts.next().and_then(|file| file.strip_suffix(".md")).filter(|name| *name != "MEMORY");
            let is_in_memory = parts.next() == Some("memory")
                && parts.take(FOLDERS_ABOVE_MEMORY).any(|folder| folder.starts_with('.'));
            if let Some(name) = name.filter(|_| is_in_memory) {
                return Some(short(name));
            }
        }
    }
    None
}

fn add_step(evidence: &mut Evidence, heading: &ExchangeRecord, step: Step) {
    match evidence.exchanges.last_mut() {
        Some(exchange) if exchange.key == heading.key => {
            let is_about_file = matches!(step.kind, StepKind::Edited(_) | StepKind::Read(_));
            if !is_about_file || exchange.steps.last().is_none_or(|last| last.kind != step.kind) {
                exchange.steps.push(step);
            }
        }
        _ => evidence.exchanges.push(ExchangeRecord { steps: vec![step], ..heading.clone() }),
    }
}

/// Masking comes before cutting, since half a secret is not recognised.
fn user_words(prompt: &str) -> UserWords {
    let whole = guard::clean(prompt.trim());
    let digest = digest::key(&[&whole]);
    let length = whole.chars().count();
    if length <= PROMPT_CHARS {
        return UserWords { text: whole, is_cut: false, digest, noted_as: None };
    }
    let start: String = whole.chars().take(PROMPT_CHARS / 2).collect();
    let end: String = whole.chars().skip(length - PROMPT_CHARS / 2).collect();
    UserWords { text: guard::clean(&format!("{start} … {end}")), is_cut: true, digest, noted_as: None }
}

/// The start of what the agent said, in whole sentences if they are short enough.
fn remark(said: &str) -> Clean {
    let start = text::shorten(&guard::clean(said.trim()), REMARK_CHARS);
    match start.rfind(". ").max(start.rfind(".\n")) {
        Some(end) if start.ends_with('…') && end > REMARK_CHARS / 2 => guard::clean(&start[..=end]),
        _ => guard::clean(&start),
    }
}

fn steps_of_exchange(exchange: &Exchange, place: &Place) -> Vec<(StepSite, Step)> {
    let mut steps = Vec::new();
    let mut at = exchange.at;
    let mut position = 0;
    // Remarks explain the last failure, so they go where it happened.
    let mut failure_site: Option<StepSite> = None;
    let mut remarks_wanted = 0;
    let mut remarks_left = REMARKS_AN_EXCHANGE;
    for (index, event) in exchange.events.iter().enumerate() {
        let between_calls = |kind| Step { key: exchange.key, at, call: position, kind };
        match event {
            Event::SkillInvoked(name) => steps.push((StepSite::Own, between_calls(skill(name)))),
            Event::Said(said) => {
                let is_answer = index + 1 == exchange.events.len();
                if let Some(site) = &failure_site
                    && (is_answer || remarks_wanted > 0 && remarks_left > 0)
                {
                    steps.push((site.clone(), between_calls(StepKind::Said(remark(said)))));
                    remarks_wanted = usize::saturating_sub(remarks_wanted, 1);
                    remarks_left = remarks_left.saturating_sub(1);
                }
            }
            Event::Call(call) => {
                at = call.at;
                for (site, kind) in steps_of_call(call, place) {
                    if needs_explaining(&kind) {
                        failure_site = Some(site.clone());
                        remarks_wanted = REMARKS_A_FAILURE;
                    }
                    steps.push((site, Step { key: call.key, at, call: position, kind }));
                }
                position += 1;
            }
        }
    }
    steps
}

/// A search that found nothing has failed too, but says nothing and needs no explaining.
fn needs_explaining(kind: &StepKind) -> bool {
    let is_empty_search = |run: &CommandRun| run.errors.is_empty() && run.command().role == Role::Look;
    kind.is_failure() && !kind.command_run().is_some_and(is_empty_search)
}

fn steps_of_call(call: &ToolCall, place: &Place) -> Vec<(StepSite, StepKind)> {
    let outcome = match call.status {
        Status::Ok => Outcome::Succeeded,
        Status::Failed | Status::TimedOut => Outcome::Failed,
        Status::Detached | Status::Unreported => Outcome::Unknown,
        Status::Refused => return vec![(StepSite::Own, StepKind::Refused(subject(call, place)))],
        Status::Denied => return vec![(StepSite::Own, StepKind::Denied(subject(call, place)))],
        // It may never have started.
        Status::Pending | Status::Aborted => return Vec::new(),
    };
    let tool = |name: &str| {
        let run = ToolRun { name: short(name), outcome, errors: call.report.errors().to_vec() };
        (StepSite::Own, StepKind::Tool(run))
    };
    let mut steps = Vec::new();
    match &call.action {
        Action::Shell(shell) => steps = commands(call, shell, place),
        Action::Edit(_) if outcome == Outcome::Failed => steps.push(tool("edit")),
        Action::Edit(changes) => {
            for change in changes {
                let kind = match change.kind {
                    ChangeKind::Created => StepKind::Created,
                    ChangeKind::Edited => StepKind::Edited,
                    ChangeKind::Deleted => StepKind::Deleted,
                };
                steps.extend(on_file(kind, &place.absolute(&change.path), place));
            }
        }
        Action::Read(file) if outcome == Outcome::Succeeded => {
            let step = on_file(StepKind::Read, &place.absolute(file), place);
            steps.extend(step.filter(|(site, _)| *site == StepSite::Own));
        }
        Action::Read(_) | Action::LoadSkill(_) => {}
        // It only carried other calls.
        Action::Tool(name) if name.is_empty() => {}
        Action::Tool(name) => steps.push(tool(name)),
    }
    if outcome == Outcome::Succeeded {
        steps.extend(call.skills_read().iter().map(|name| (StepSite::Own, skill(name))));
    }
    steps
}

fn commands(call: &ToolCall, shell: &Shell, place: &Place) -> Vec<(StepSite, StepKind)> {
    let mut steps = Vec::new();
    let commands = call.commands(place);
    let shows_file = commands.iter().any(|ran| ran.command.prints_files() && !ran.is_filter());
    let mut description = None;
    for ran in commands {
        let site = match &ran.location {
            Some(location) => StepSite::of(location, place),
            // A folder that a variable names is unknown.
            None if ran.absolute_folder.starts_with(['$', '%']) => StepSite::Own,
            None => StepSite::Elsewhere(ran.absolute_folder.clone()),
        };
        let has_failed = ran.outcome == Outcome::Failed;
        let is_passive = matches!(ran.command.role, Role::Look | Role::Plumbing);
        let written_files = if ran.through.is_empty() { ran.written_files(place) } else { Vec::new() };
        if is_passive && !has_failed {
            // As in `cat > notes.md`, which is an edit by other means.
            steps.extend(written_files.iter().filter_map(|file| on_file(StepKind::Edited, file, place)));
        }
        // What `cd`, `export` and a filter do is part of the commands around them.
        let is_told_elsewhere = ran.command.role == Role::Plumbing || ran.is_filter();
        let is_look_elsewhere = is_passive && site != StepSite::Own;
        if (is_told_elsewhere || is_look_elsewhere) && !has_failed {
            continue;
        }
        let mut run = CommandRun::of(&ran, &call.report, shell.sandbox);
        if shows_file {
            // A line with no telling word may then be that file's.
            run.errors.retain(|line| Cause::named_in(line).is_some());
        }
        if let Some(written) = &shell.description
            && !is_passive
        {
            run.description =
                description.get_or_insert_with(|| guard::clean(written).shortened(DESCRIPTION_CHARS)).clone();
        }
        steps.push((site, if call.is_by_user { StepKind::UserRan(run) } else { StepKind::Ran(run) }));
    }
    steps
}

/// `None` for a file that is in no checkout.
fn on_file(kind: fn(Clean) -> StepKind, absolute: &str, place: &Place) -> Option<(StepSite, StepKind)> {
    let location = place.locate(absolute)?;
    Some((StepSite::of(&location, place), kind(guard::clean(&location.path))))
}

fn skill(name: &str) -> StepKind {
    // Hosts put a plugin's name in front of its skills.
    StepKind::Skill(short(name.rsplit(':').next().unwrap_or_default()))
}

/// A few words for a call that was not allowed.
fn subject(call: &ToolCall, place: &Place) -> Clean {
    let file = |path: &str| short(&place.relative(&place.absolute(path)).unwrap_or_default());
    match &call.action {
        Action::Shell(shell) => short(guard::clean(shell.script.trim()).lines().next().unwrap_or_default()),
        Action::Edit(changes) => changes.first().map(|change| file(&change.path)).unwrap_or_default(),
        Action::Read(path) => file(path),
        Action::LoadSkill(name) | Action::Tool(name) => short(name),
    }
}

fn short(words: &str) -> Clean {
    guard::clean(words).shortened(SUBJECT_CHARS)
}
