//! What goes with something: the commands and files that turn up in most of its exchanges, and far more
//! often there than elsewhere. `git commit` follows every request, so it is the company of none.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::count::{group, is_spread_out, sessions};
use super::cues::CUES;
use super::habits::{FEWEST_SESSIONS, is_teachable};
use super::history::{Attempt, History, Moment};
use super::{CheckoutFacts, TaskStep, forms, routines, sentences};
use crate::guard::{self, Clean};

/// How many times as often as elsewhere something must turn up.
const LIFT: f64 = 2.5;
const MOST_STEPS: usize = 6;
const MOST_FILES: usize = 3;
const LATEST_EDITS: usize = 8;
/// An exchange that edits more than this says little about what goes with what.
pub(super) const MOST_FILES_AN_EXCHANGE: usize = 40;

pub(super) struct Company<'h> {
    history: &'h History,
    checkout: &'h CheckoutFacts,
    /// For each exchange, the kinds of file that it edited.
    kinds: Vec<BTreeSet<String>>,
    /// The number of exchanges that have each task, and each kind of file.
    task_counts: HashMap<&'h str, usize>,
    kind_counts: HashMap<String, usize>,
    working_exchanges: usize,
    editing_exchanges: usize,
}

/// A path, and the patterns that it belongs to: `a/b/c.md`, `a/b/*.md` and `a/**/*.md`.
pub(super) fn file_kinds(path: &str) -> Vec<String> {
    if path.is_empty() {
        return Vec::new();
    }
    let mut kinds = vec![path.to_owned()];
    if let Some((folder, name)) = path.rsplit_once('/')
        && let Some((_, extension)) = name.rsplit_once('.')
    {
        kinds.push(format!("{folder}/*.{extension}"));
        for (end, _) in path.match_indices('/') {
            kinds.push(format!("{}/**/*.{extension}", &path[..end]));
        }
    }
    kinds
}

impl<'h> Company<'h> {
    pub fn of(history: &'h History, checkout: &'h CheckoutFacts) -> Company<'h> {
        let mut company = Company {
            history,
            checkout,
            kinds: Vec::new(),
            task_counts: HashMap::new(),
            kind_counts: HashMap::new(),
            working_exchanges: 0,
            editing_exchanges: 0,
        };
        for exchange in &history.exchanges {
            let tasks: HashSet<&str> =
                history.attempts[exchange.attempts.clone()].iter().map(Attempt::task).collect();
            let paths: HashSet<&str> =
                history.edits[exchange.edits.clone()].iter().map(|edit| &*edit.path).collect();
            let mut kinds = BTreeSet::new();
            if paths.len() <= MOST_FILES_AN_EXCHANGE {
                kinds.extend(paths.into_iter().flat_map(file_kinds));
            }
            company.working_exchanges += usize::from(!tasks.is_empty() || !kinds.is_empty());
            company.editing_exchanges += usize::from(!kinds.is_empty());
            for task in tasks {
                *company.task_counts.entry(task).or_default() += 1;
            }
            for kind in &kinds {
                *company.kind_counts.entry(kind.clone()).or_default() += 1;
            }
            company.kinds.push(kinds);
        }
        company
    }

    /// What agents ran in the exchanges of these moments. A task that `is_named` need not stand out.
    pub fn steps(&self, moments: &[Moment], is_named: impl Fn(&str) -> bool) -> Vec<TaskStep> {
        let exchanges = exchanges_of(moments);
        let mut runs = Vec::new();
        let mut working = Vec::new();
        for moment in &exchanges {
            let attempts = &self.history.attempts[self.history.exchanges[moment.exchange].attempts.clone()];
            runs.extend(attempts.iter().filter(|attempt| {
                is_teachable(attempt) && self.checkout.gone_from(&attempt.spelling).is_none()
            }));
            if !attempts.is_empty() {
                working.push(*moment);
            }
        }
        let total = sessions(&working);
        let mut usual = Vec::new();
        for (task, runs) in group(runs, |run| run.task()) {
            let used_in = sessions(&runs);
            let here = exchanges_of(&super::count::moments(&runs)).len();
            let stands_out = stands_out(here, working.len(), self.task_counts[task], self.working_exchanges);
            let is_wanted = is_named(task) || stands_out && !runs[0].spelling.is_check();
            if used_in > 1 && used_in * 3 >= total && is_wanted {
                usual.push(runs);
            }
        }
        usual.sort_by_cached_key(|runs| Reverse(sessions(runs)));
        let mut steps = Vec::new();
        let mut runs_of_steps = Vec::new();
        for runs in &usual {
            if steps.len() < MOST_STEPS
                && let Some(step) = forms::step(runs, self.checkout).filter(says_something)
            {
                steps.push(step);
                runs_of_steps.push(runs.as_slice());
            }
        }
        routines::order_of(&runs_of_steps).into_iter().map(|position| steps[position].clone()).collect()
    }

    /// The files that agents edited in the exchanges of these moments.
    pub fn files(&self, moments: &[Moment]) -> Vec<Clean> {
        let exchanges = exchanges_of(moments);
        self.usual_files(
            exchanges.into_iter().map(|moment| (moment, self.kinds[moment.exchange].clone())).collect(),
        )
    }

    /// The files that agents had just edited when they made these runs, or that they ran them on.
    pub fn files_before(&self, runs: &[&Attempt]) -> Vec<Clean> {
        let mut occasions = Vec::new();
        for runs in group(runs, |run| run.moment.exchange).into_values() {
            let run = runs[0];
            let start = self.history.exchanges[run.moment.exchange]
                .edits
                .start
                .max(run.edits_before.saturating_sub(LATEST_EDITS));
            let edits = self.history.edits[start..run.edits_before].iter().map(|edit| &*edit.path);
            let operands = run
                .spelling
                .targets
                .iter()
                .map(String::as_str)
                .filter(|_| run.spelling.run.folder.is_empty());
            occasions.push((run.moment, edits.chain(operands).flat_map(file_kinds).collect()));
        }
        self.usual_files(occasions)
    }

    /// Whether `kind` has the file ending that is edited most, and so stands for the project's code at large.
    pub fn is_main_language(&self, kind: &str) -> bool {
        let commonest = self.kind_counts.iter().max_by_key(|(kind, count)| (**count, *kind));
        commonest.is_some_and(|(commonest, _)| commonest.rsplit('.').next() == kind.rsplit('.').next())
    }

    /// The kinds of file that most sessions of these occasions have, as narrowly as they can be named.
    fn usual_files(&self, occasions: Vec<(Moment, BTreeSet<String>)>) -> Vec<Clean> {
        let total = sessions(occasions.iter().map(|(moment, _)| moment));
        let editing = occasions.iter().filter(|(_, kinds)| !kinds.is_empty()).count();
        let mut users = BTreeMap::<&str, Vec<Moment>>::new();
        for (moment, kinds) in &occasions {
            for kind in kinds {
                users.entry(kind).or_default().push(*moment);
            }
        }
        let mut usual: Vec<&str> = Vec::new();
        for (kind, users) in &users {
            let used_in = sessions(users);
            let Some(everywhere) = self.kind_counts.get(*kind).copied() else { continue };
            let is_usual = used_in >= FEWEST_SESSIONS && used_in * 2 > total && is_spread_out(users);
            if is_usual
                && stands_out(users.len(), editing, everywhere, self.editing_exchanges)
                && !self.checkout.lacks_file(kind)
            {
                usual.push(kind);
            }
        }
        // `src/*.ts` is too narrow if many more sessions edited `src/**/*.ts`.
        let count = |kind: &str| sessions(&users[kind]);
        let wider_kinds = |kind: &str| file_kinds(&kind.replace("**/", ""));
        let all_usual = usual.clone();
        usual.retain(|kind| {
            let mut wider = wider_kinds(kind).into_iter().filter(|wider| all_usual.contains(&wider.as_str()));
            wider.all(|wider| count(&wider) * 4 <= count(kind) * 5)
        });
        usual.sort_by_key(|kind| (kind.matches('*').count(), Reverse(kind.matches('/').count())));
        let mut files: Vec<&str> = Vec::new();
        for kind in usual {
            if !files.iter().any(|file| wider_kinds(file).iter().any(|wider| wider == kind)) {
                files.push(kind);
            }
        }
        files.into_iter().take(MOST_FILES).map(guard::clean).collect()
    }
}

/// Whether it is more than what any agent runs anywhere.
fn says_something(step: &TaskStep) -> bool {
    let form = &step.forms[0];
    let is_plain = CUES.plain_tasks.contains(&step.task) || is_commonplace(&step.task);
    form.is_particular || !is_plain || form.has_own_flag && !form.only_looks
}

/// As `gh pr create` is: all of its words but the program are asked for in every project.
fn is_commonplace(task: &str) -> bool {
    let verbs = task.split_once(' ').map_or("", |(_, verbs)| verbs);
    !verbs.is_empty() && sentences::terms(verbs).iter().all(|term| CUES.commonplace.contains(term))
}

/// Whether `here` of `exchanges` is a far greater share than the rest of `everywhere` has of the rest of `all`.
fn stands_out(here: usize, exchanges: usize, everywhere: usize, all: usize) -> bool {
    let share = here as f64 / exchanges as f64;
    let share_elsewhere = everywhere.saturating_sub(here) as f64 / (all.saturating_sub(exchanges) + 1) as f64;
    share >= LIFT * share_elsewhere
}

/// One moment for each exchange.
fn exchanges_of(moments: &[Moment]) -> Vec<Moment> {
    let mut exchanges = moments.to_vec();
    exchanges.sort_by_key(|moment| moment.exchange);
    exchanges.dedup_by_key(|moment| moment.exchange);
    exchanges
}
