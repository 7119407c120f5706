//! Gathers sightings of the same fix into lessons, and keeps those that the history bears out.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::LeftOut;
use super::fix::{Fix, flags, is_rerun};
use super::history::{History, Seen, clusters, group, sessions};
use super::sightings::{self, Sighting, is_named_by_error, repair_key};
use crate::evidence::{Cause, Sandbox};
use crate::shell::{Purpose, Role};
use crate::time;

pub(super) struct Lesson<'h> {
    /// The clearest sighting first.
    pub sightings: Vec<Sighting<'h>>,
    /// Every failure of this kind, fixed or not.
    pub failures: Vec<Seen<'h>>,
    /// Runs that used the fix with no failure before them.
    pub uses: Vec<Seen<'h>>,
    pub keys: Vec<String>,
}

type ByTask<'h> = HashMap<&'h str, Vec<Seen<'h>>>;

pub(super) fn find<'h>(history: &'h History, left_out: &mut Vec<LeftOut>) -> Vec<Lesson<'h>> {
    let mut by_task = ByTask::new();
    history.runs().for_each(|seen| by_task.entry(seen.task()).or_default().push(seen));
    let mut lessons = Vec::new();
    for sightings in gather(history, &by_task) {
        let lesson = Lesson::new(sightings, &by_task);
        let contradiction = lesson.contradiction(history, &by_task);
        let is_contradicted = contradiction.is_some();
        match lesson.weakness(&by_task).map(str::to_owned).or(contradiction) {
            Some(reason) => left_out.push(LeftOut {
                keys: lesson.keys.clone(),
                is_contradicted,
                ..LeftOut::new(&lesson.summary(), reason)
            }),
            None => lessons.push(lesson),
        }
    }
    // Of several fixes for one failure, the reader needs the one that sessions settled on.
    lessons.sort_by_key(|lesson| std::cmp::Reverse(lesson.confirmed_in()));
    let mut kept: Vec<Lesson> = Vec::new();
    for lesson in lessons {
        match kept.iter().find(|better| better.answers(lesson.best().failure)) {
            Some(better) => left_out
                .push(LeftOut::new(&lesson.summary(), format!("more sessions used {}", better.summary()))),
            None => kept.push(lesson),
        }
    }
    kept
}

/// The sightings, each counted once, in groups that share a key.
fn gather<'h>(history: &'h History, by_task: &ByTask<'h>) -> Vec<Vec<Sighting<'h>>> {
    let mut counted = HashSet::new();
    let failed = group(
        by_task.values().flatten().copied().filter(|it| it.failed() && it.cause() < Cause::Generic),
        |it| (it.task(), it.signature()),
    );
    // A variable that was already set when this error came up before is not what cured it.
    let is_coincidence = |it: &Sighting| {
        let mut alike = failed.get(&(it.failure.task(), it.failure.signature())).into_iter().flatten();
        matches!(it.fix, Fix::Environment(_))
            && alike.any(|earlier| earlier.step.at <= it.attempt.step.at && it.fix.is_in(*earlier))
    };
    let all = history
        .threads
        .iter()
        .flat_map(|thread| sightings::in_thread(thread))
        .filter(|it| !is_coincidence(it));
    let by_keys = group(all.filter(|it| counted.insert((it.failure.step.key, it.fix.clone()))), keys);
    let mut first_with = HashMap::new();
    let links: Vec<_> = by_keys
        .keys()
        .enumerate()
        .flat_map(|(index, keys)| keys.iter().map(move |key| (key, index)))
        .map(|(key, index)| (*first_with.entry(key).or_insert(index), index))
        .collect();
    let mut groups: Vec<_> = by_keys.into_values().collect();
    clusters(groups.len(), links)
        .into_iter()
        .map(|members| members.into_iter().flat_map(|index| std::mem::take(&mut groups[index])).collect())
        .collect()
}

pub(super) fn keys(sighting: &Sighting) -> Vec<String> {
    let (task, program) = (sighting.failure.task(), sighting.failure.command.program());
    match &sighting.fix {
        Fix::Unsandboxed => vec![format!("unsandboxed:{}:{task}", sighting.failure.step.host)],
        Fix::Launcher { from, to } if to.is_empty() => vec![format!("without:{}:{program}", from.join(" "))],
        Fix::Launcher { to, .. } => vec![format!("through:{}", to.join(" "))],
        Fix::Folder(folder) => vec![format!("folder:{program}:{folder}")],
        Fix::Environment(names) => names.iter().map(|name| format!("variable:{name}")).collect(),
        Fix::Flags { added, removed } if added.is_empty() => {
            removed.iter().map(|flag| format!("without:{flag}:{task}")).collect()
        }
        Fix::Flags { added, .. } => {
            // Each session picks its own number.
            let named = added.iter().map(|flag| flag.trim_end_matches(|c: char| c.is_ascii_digit()));
            named.map(|flag| format!("with:{flag}:{task}")).collect()
        }
        Fix::Substitute(other) => vec![format!("instead:{task}:{other}")],
        Fix::Repair(_) if sighting.repairs.iter().all(|it| it.command.purpose == Purpose::Fix) => {
            vec![format!("autofix:{task}")]
        }
        Fix::Repair(repairs) => repairs.iter().map(|repair| format!("repair:{repair}")).collect(),
    }
}

impl<'h> Lesson<'h> {
    fn new(mut sightings: Vec<Sighting<'h>>, by_task: &ByTask<'h>) -> Lesson<'h> {
        let fixes = group(sightings.iter().filter(|it| it.success.is_some()), |it| it.fix.clone());
        let shown_in: HashMap<Fix, usize> =
            fixes.into_iter().map(|(fix, all)| (fix, sessions(all.iter().map(|it| it.failure)))).collect();
        let mut run_in = HashMap::new();
        sightings.sort_by_cached_key(|it| {
            let run_in = *run_in
                .entry(it.failure.task())
                .or_insert_with(|| sessions(by_task[it.failure.task()].iter().copied()));
            let shown_in = shown_in.get(&it.fix).copied().unwrap_or_default();
            let size = it.attempt.command.env.len() + it.repairs.len();
            (
                it.success.is_none(),
                std::cmp::Reverse((shown_in, run_in)),
                !it.is_isolated,
                size,
                it.failure.cause(),
                std::cmp::Reverse(it.failure.step.at),
            )
        });
        let best = &sightings[0];
        let tasks: BTreeSet<&str> = sightings.iter().map(|it| it.failure.task()).collect();
        let runs = || tasks.iter().flat_map(|task| &by_task[task]).copied();
        let telling: HashSet<&str> = sightings
            .iter()
            .filter(|it| it.failure.cause() < Cause::Generic)
            .map(|it| it.failure.signature())
            .collect();
        let alike =
            runs().filter(|it| it.failed() && telling.contains(it.signature()) && !best.fix.is_in(*it));
        let mut counted = HashSet::new();
        let failures = sightings
            .iter()
            .map(|it| it.failure)
            .chain(alike)
            .filter(|it| counted.insert(it.step.key))
            .collect();
        let uses = runs()
            .filter(|it| matches!(best.fix, Fix::Environment(_)) && it.succeeded() && best.fix.is_in(*it))
            .collect();
        let keys = sightings.iter().flat_map(keys).collect::<BTreeSet<_>>().into_iter().collect();
        Lesson { sightings, failures, uses, keys }
    }

    pub fn best(&self) -> &Sighting<'h> {
        &self.sightings[0]
    }

    pub fn evidence(&self) -> Vec<Seen<'h>> {
        self.failures.iter().chain(&self.uses).copied().collect()
    }

    /// The one host whose sandbox is the cause, if that is so.
    pub fn host(&self) -> Option<&'h str> {
        let host = &*self.best().failure.step.host;
        let is_only_there =
            self.failures.iter().all(|it| it.sandbox == Sandbox::Inside && *it.step.host == *host);
        (self.best().fix == Fix::Unsandboxed
            || is_only_there && self.best().failure.cause() == Cause::Blocked)
            .then_some(host)
    }

    fn confirmed_in(&self) -> usize {
        sessions(self.sightings.iter().filter(|it| it.success.is_some()).map(|it| it.failure))
    }

    fn answers(&self, failure: Seen) -> bool {
        let is_alike = |it: &Sighting| {
            it.failure.task() == failure.task() && it.failure.signature() == failure.signature()
        };
        failure.cause() < Cause::Generic && self.sightings.iter().any(is_alike)
    }

    /// Whether following this lesson runs `step` in any host. With other flags, a repair is other work.
    pub fn runs(&self, step: Seen) -> bool {
        let best = self.best();
        let is_repair = |it: &Seen| it.task() == step.task() && flags(&it.command) == flags(&step.command);
        self.host().is_none()
            && (best.attempt.task() == step.task()
                || self.sightings.iter().flat_map(|it| &it.repairs).any(is_repair))
    }

    fn summary(&self) -> String {
        let best = self.best();
        let fix = if best.repairs.is_empty() { vec![best.attempt] } else { best.repairs.clone() };
        let fix: Vec<String> = fix.iter().map(|it| crate::text::shorten(&it.command.text(), 80)).collect();
        format!("{} after {} failed", fix.join(" and "), best.failure.command.head())
    }

    fn weakness(&self, by_task: &ByTask) -> Option<&'static str> {
        let best = self.best();
        if best.success.is_none() {
            return Some("the command never succeeded with this change");
        }
        let confirmed_in = self.confirmed_in();
        if confirmed_in < 2 && !best.success.is_some_and(Seen::succeeded) {
            return Some("a pipe hid whether the fix worked");
        }
        let is_asked_for = match &best.fix {
            Fix::Environment(words) | Fix::Flags { added: words, .. } => {
                words.iter().any(|word| is_named_by_error(best.failure, word))
            }
            Fix::Repair(_) => best
                .repairs
                .iter()
                .any(|step| step.command.role == Role::Work && is_named_by_error(best.failure, step.task())),
            _ => false,
        };
        if !self.sightings.iter().any(|it| it.is_isolated)
            && confirmed_in < 2
            && !is_asked_for
            && !matches!(best.failure.cause(), Cause::Usage | Cause::NotFound | Cause::Blocked)
        {
            return Some("an edit in between may have been the real fix");
        }
        let is_routine = best.failure.command.purpose.is_check()
            || best.failure.command.is_project_task()
            || sessions(by_task[best.failure.task()].iter().copied()) > 1;
        let is_plain = matches!(best.failure.cause(), Cause::Setup | Cause::NotFound)
            && best.is_isolated
            && matches!(best.fix, Fix::Environment(_) | Fix::Launcher { .. } | Fix::Repair(_))
            && best
                .repairs
                .iter()
                .all(|step| step.command.role == Role::Work && step.command.purpose != Purpose::Dependencies);
        let is_recurring = match best.fix {
            // A slip of the hand fails with the same message as a real obstacle.
            Fix::Flags { .. } | Fix::Folder(_) | Fix::Substitute(_) => {
                sessions(self.sightings.iter().map(|it| it.failure)) > 1
            }
            // Whatever ran between a failure and a lucky rerun looks like a repair, once.
            Fix::Repair(_) => confirmed_in > 1,
            _ => sessions(self.evidence()) > 1,
        };
        (!(is_recurring || is_routine && (is_asked_for || is_plain)))
            .then_some("it was seen in only one session")
    }

    /// What a later session shows against it: that the fix stopped working, or stopped being needed.
    fn contradiction(&self, history: &History, by_task: &ByTask) -> Option<String> {
        let best = self.best();
        let last = self.sightings.iter().filter_map(|it| it.success).max_by_key(|it| it.step.at)?.step;
        let is_later = |it: &Seen| {
            it.step.at > last.at
                && it.step.session != last.session
                && self.host().is_none_or(|host| *it.step.host == *host)
        };
        let mut later = by_task[best.attempt.task()].iter().copied().filter(is_later);
        let fails_alike = |it: Seen| {
            it.failed() && best.failure.cause() < Cause::Generic && it.signature() == best.failure.signature()
        };
        let tried_in_vain = match &best.fix {
            Fix::Repair(repairs) => history.threads.iter().find_map(|thread| {
                let mut runs = thread.iter().filter_map(|step| step.seen()).filter(is_later);
                runs.find(|it| it.succeeded() && Some(&repair_key(*it)) == repairs.last())?;
                let mut reruns = runs.filter(|it| it.task() == best.failure.task()).peekable();
                reruns.peek().copied().filter(|_| reruns.all(fails_alike))
            }),
            fix => later
                .rfind(|it| fix.is_in(*it) && (it.succeeded() || fails_alike(*it)))
                .filter(|it| it.failed()),
        };
        if let Some(run) = tried_in_vain {
            return Some(format!("the fix did not help in a later session, on {}", time::date(run.step.at)));
        }
        let last_failure = self.failures.iter().map(|it| it.step.at).max()?;
        let is_unfixed = |it: &Seen| {
            is_rerun(best.failure, *it) && (self.host().is_none() || it.sandbox == best.failure.sandbox)
        };
        let mut reruns = by_task[best.failure.task()]
            .iter()
            .copied()
            .filter(is_later)
            .filter(|it| it.step.at > last_failure && it.succeeded());
        let needless = reruns.find(is_unfixed).filter(|_| best.repairs.is_empty())?;
        Some(format!(
            "the command worked without the fix in a later session, on {}",
            time::date(needless.step.at)
        ))
    }
}
