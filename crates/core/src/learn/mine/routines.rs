//! Work other than checks that recurs in one order: generating, migrating, releasing, and the
//! questions that lead up to writing one file.

use std::collections::{BTreeMap, HashSet};

use super::RECURRENCE;
use super::history::{Act, History, Seen, Step, clusters, group, sessions};
use super::workflow::{Habits, Kind, Workflow};
use crate::shell::{Purpose, Role};

/// Steps further apart than this belong to different pieces of work.
const NEAR: usize = 8;
const MAX_STEPS: usize = 8;
/// A step past this share of a routine's sessions is part of it.
const MOST: (usize, usize) = (2, 3);

/// One session's pass through a routine: its thread, and where the routine's own steps lie.
struct Pass<'h> {
    thread: &'h [Step],
    first: usize,
    last: usize,
}

pub(super) fn find<'h>(history: &'h History, habits: &Habits<'h>) -> Vec<Workflow<'h>> {
    // Each thread's own steps of any routine: their position, and their habit.
    let own_steps = |thread: &'h Vec<Step>| {
        let steps = thread
            .iter()
            .enumerate()
            .filter_map(|(index, step)| Some((index, step.seen().filter(|it| can_lead(*it))?)));
        steps.filter_map(|(index, seen)| Some((index, habits.position(seen)?))).collect::<Vec<_>>()
    };
    let marks: Vec<Vec<(usize, usize)>> = history.threads.iter().map(own_steps).collect();
    let mut follows = BTreeMap::<(usize, usize), HashSet<usize>>::new();
    for (thread, marks) in history.threads.iter().zip(&marks) {
        for (index, (at, habit)) in marks.iter().enumerate() {
            for (_, next) in marks[index + 1..]
                .iter()
                .take_while(|(next_at, _)| next_at - at <= NEAR)
                .filter(|(_, next)| next != habit)
            {
                follows.entry((*habit, *next)).or_default().insert(thread[0].session);
            }
        }
    }
    let role = |habit: usize| habits.all[habit].sample().command.role;
    let is_link = |((a, b), shown_in): &(&(usize, usize), &HashSet<usize>)| {
        let rarer = habits.all[*a].sessions.len().min(habits.all[*b].sessions.len());
        shown_in.len() > 1 && shown_in.len() * 2 >= rarer && role(*a) == role(*b)
    };
    let groups = clusters(habits.all.len(), follows.iter().filter(is_link).map(|(pair, _)| *pair));
    // Two routines that sometimes meet are still two.
    let is_firm = |link: &(&(usize, usize), &HashSet<usize>)| {
        let ((a, b), shown_in) = link;
        is_link(link)
            && is_most(shown_in.len(), habits.all[*a].sessions.len().min(habits.all[*b].sessions.len()))
    };
    let firm = clusters(habits.all.len(), follows.iter().filter(is_firm).map(|(pair, _)| *pair));
    let split = |group: Vec<usize>| {
        let parts: Vec<Vec<usize>> = firm.iter().filter(|part| group.contains(&part[0])).cloned().collect();
        if parts.iter().filter(|part| part.len() > 1).count() > 1 { parts } else { vec![group] }
    };
    let led = groups.into_iter().flat_map(split).filter(|core| {
        can_lead(
            habits.all[core[0]]
                .runs
                .iter()
                .copied()
                .find(|it| !it.failed())
                .unwrap_or(habits.all[core[0]].sample()),
        )
    });
    led.filter_map(|core| routine(&core, &passes(history, &marks, &core), habits)).collect()
}

fn can_lead(seen: Seen) -> bool {
    let command = &seen.command;
    !seen.failed()
        && (command.role == Role::Query
            || command.role == Role::Work && !command.purpose.is_check() && command.purpose != Purpose::Fix)
}

fn is_most(part: usize, whole: usize) -> bool {
    part * MOST.1 >= whole * MOST.0
}

/// Each session's fullest pass through the `core` habits.
fn passes<'h>(history: &'h History, marks: &[Vec<(usize, usize)>], core: &[usize]) -> Vec<Pass<'h>> {
    let mut fullest = BTreeMap::<usize, (usize, Pass)>::new();
    for (thread, marks) in history.threads.iter().zip(marks) {
        let own: Vec<_> = marks.iter().filter(|(_, habit)| core.contains(habit)).collect();
        for run in own.chunk_by(|a, b| b.0 - a.0 <= NEAR) {
            let distinct = run.iter().map(|(_, habit)| habit).collect::<HashSet<_>>().len();
            if distinct >= core.len().min(2)
                && fullest.get(&thread[0].session).is_none_or(|(best, _)| distinct > *best)
            {
                fullest.insert(
                    thread[0].session,
                    (distinct, Pass { thread, first: run[0].0, last: run[run.len() - 1].0 }),
                );
            }
        }
    }
    fullest.into_values().map(|(_, pass)| pass).collect()
}

fn routine<'h>(core: &[usize], passes: &[Pass<'h>], habits: &Habits<'h>) -> Option<Workflow<'h>> {
    let lead = habits.all[core[0]].sample();
    let is_release = core.iter().any(|habit| habits.all[*habit].sample().command.purpose == Purpose::Release);
    let mut steps = common_steps(core, passes, habits, is_release);
    steps.truncate(MAX_STEPS);
    let own: Vec<Seen> = steps.iter().map(|runs| runs[0]).filter(|it| can_lead(*it)).collect();
    // A long exact sequence is no accident even the second time.
    let is_habitual =
        own.len() == 2 && core.iter().any(|habit| habits.all[*habit].sessions.len() >= RECURRENCE);
    let is_recurring = passes.len() >= RECURRENCE
        || passes.len() == 2 && steps.len() >= 3 && (own.len() >= 3 || is_release || is_habitual);
    let kind = match lead.command.role {
        Role::Query => Kind::Research {
            file: common_file(passes, |pass| pass.thread[pass.last..].iter().take(NEAR).collect())?,
        },
        _ => Kind::Routine {
            after: common_place(passes, |pass| {
                pass.thread[..pass.first].iter().rev().take(2 * NEAR).collect()
            }),
        },
    };
    let is_worth_saying = match (&own[..], &kind) {
        ([], _) => false,
        ([only], Kind::Research { .. }) => only.task() != "git describe",
        ([only], Kind::Routine { after }) => stands_alone(*only, &steps, after.is_some()),
        // Any two commands that we cannot place may only be a way of looking around.
        ([_, _], Kind::Routine { after: None }) => {
            own.iter().any(|it| it.command.purpose != Purpose::Other || it.command.is_project_task())
        }
        _ => true,
    };
    let between = |pair: &[Vec<Seen<'h>>]| {
        common_place(passes, |pass| {
            let is_of = |step: &Step, runs: &[Seen]| runs.iter().any(|it| std::ptr::eq(it.step, step));
            let after = pass.thread.iter().skip_while(|step| !is_of(step, &pair[0]));
            let inside: Vec<&Step> = after.take(NEAR + 1).collect();
            inside
                .iter()
                .position(|step| is_of(step, &pair[1]))
                .map_or(Vec::new(), |end| inside[..end].to_vec())
        })
    };
    let edits = steps
        .windows(2)
        .enumerate()
        .filter_map(|(position, pair)| Some((position, between(pair)?)))
        .collect();
    let evidence: Vec<Seen> = steps.concat();
    (is_recurring && is_worth_saying && sessions(evidence.iter().copied()) > 1).then_some(Workflow {
        kind,
        steps,
        edits,
        evidence,
    })
}

/// Whether one command, with any checks after it, tells an agent something that it would not guess.
fn stands_alone(only: Seen, steps: &[Vec<Seen>], follows_edits: bool) -> bool {
    let has_checks = steps.len() > 1;
    let runs = steps.iter().find(|runs| runs[0].task() == only.task()).map_or(&[][..], Vec::as_slice);
    let is_one_form =
        is_most(sessions(super::template::forms(runs)[0].iter().copied()), sessions(runs.iter().copied()));
    match only.command.purpose {
        Purpose::Generate | Purpose::Migrate | Purpose::Release => true,
        Purpose::Serve => has_checks && !only.command.is_project_task(),
        Purpose::Dependencies => false,
        _ => {
            is_one_form
                && only.command.is_project_task()
                && (has_checks || follows_edits || !only.folder.is_empty() || !only.command.env.is_empty())
        }
    }
}

/// The steps that most passes share, in their usual order, each with its runs in those passes.
fn common_steps<'h>(
    core: &[usize],
    passes: &[Pass<'h>],
    habits: &Habits<'h>,
    is_release: bool,
) -> Vec<Vec<Seen<'h>>> {
    let belongs = |seen: Seen, habit: usize| match seen.command.role {
        _ if core.contains(&habit) => true,
        Role::StockGit => is_release,
        Role::Work => {
            seen.command.purpose.is_check() && habits.all[core[0]].sample().command.role == Role::Work
        }
        _ => false,
    };
    let mut ranked = Vec::new();
    for pass in passes {
        let before = if is_release {
            pass.thread[..pass.first].iter().rev().take(4).take_while(|step| step.seen().is_some()).count()
        } else {
            0
        };
        let after = pass.thread[pass.last + 1..]
            .iter()
            .take(if is_release { 5 } else { 2 })
            .take_while(|step| step.seen().is_some())
            .count();
        let runs = pass.thread[pass.first - before..=pass.last + after]
            .iter()
            .filter_map(Step::seen)
            .filter(|it| !it.failed());
        let runs = runs
            .filter_map(|seen| Some((habits.position(seen)?, seen)))
            .filter(|(habit, seen)| belongs(*seen, *habit));
        // An earlier run of a step was for something else, or had to be repeated.
        let (mut taken, mut runs) = (HashSet::new(), runs.rev().collect::<Vec<_>>());
        runs.retain(|(habit, _)| taken.insert(*habit));
        ranked.extend(runs.into_iter().rev().enumerate().map(|(rank, (habit, seen))| (habit, rank, seen)));
    }
    let mut steps: Vec<_> = group(ranked, |(habit, ..)| *habit)
        .into_values()
        .filter(|runs| is_most(runs.len(), passes.len()))
        .collect();
    steps.sort_by_key(|runs| runs.iter().map(|(_, rank, _)| rank * 100).sum::<usize>() / runs.len());
    steps.into_iter().map(|runs| runs.into_iter().map(|(.., seen)| seen).collect()).collect()
}

/// The file that most passes edit among the steps that `near` picks.
fn common_file<'h>(passes: &[Pass<'h>], near: impl Fn(&Pass<'h>) -> Vec<&'h Step>) -> Option<String> {
    common_path(passes, |pass| edited(near(pass)).map(str::to_owned).collect())
}

/// The file, or else the deepest folder, that most passes edit among the steps that `near` picks.
fn common_place<'h>(passes: &[Pass<'h>], near: impl Fn(&Pass<'h>) -> Vec<&'h Step>) -> Option<String> {
    let folders = |file: &'h str| file.match_indices('/').map(move |(end, _)| file[..=end].to_owned());
    let is_shared_by_all = |file: &String| passes.iter().all(|pass| edited(near(pass)).any(|it| it == file));
    common_file(passes, &near)
        .filter(is_shared_by_all)
        .or_else(|| common_path(passes, |pass| edited(near(pass)).flat_map(folders).collect()))
}

fn common_path<'h>(passes: &[Pass<'h>], paths: impl Fn(&Pass<'h>) -> HashSet<String>) -> Option<String> {
    let counted =
        group(passes.iter().flat_map(paths), String::clone).into_iter().map(|(path, all)| (all.len(), path));
    counted
        .filter(|(count, _)| *count > 1 && is_most(*count, passes.len()))
        .max_by_key(|(count, path)| (*count, path.len()))
        .map(|(_, path)| path)
}

fn edited(steps: Vec<&Step>) -> impl Iterator<Item = &str> {
    steps.into_iter().filter_map(|step| match &step.act {
        Act::Edited(file) if !file.is_empty() => Some(&**file),
        _ => None,
    })
}
