//! Lets the sessions vote on what cured each failure, and checks the winner against all of history.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

use super::count::{Chances, commonest, group, last_time, moments, sessions};
use super::difference::{self, Difference, is_named_by_error, step_name};
use super::history::{Attempt, History};
use super::recovery::{Recovery, is_retry, is_worth_following};
use super::{CheckoutFacts, CommandForm, Doubt, Topic, TopicKind, pitfall};
use crate::evidence::{Cause, Sandbox};
use crate::shell::{Purpose, Role};
use crate::time::Millis;

/// The recoveries that one difference explains.
pub(super) struct Case<'r, 'h> {
    pub difference: &'r Difference,
    /// The clearest first.
    pub recoveries: Vec<&'r Recovery<'h>>,
    /// Every failure with one of their errors, whether or not it was cured.
    pub failures: Vec<&'h Attempt>,
}

/// A task, and the signature of its error.
pub(super) type ErrorKey<'h> = (&'h str, &'h str);

pub(super) fn error_key(failure: &Attempt) -> ErrorKey<'_> {
    (failure.task(), failure.signature())
}

pub(super) fn find(history: &History, recoveries: &[Recovery], checkout: &CheckoutFacts) -> Vec<Topic> {
    let by_task = history.by_task();
    let telling =
        history.attempts.iter().filter(|attempt| is_worth_following(attempt) && attempt.error().is_some());
    let by_error = group(telling, |failure| error_key(failure));
    let recovered: HashSet<usize> = recoveries.iter().map(|recovery| recovery.failure.index).collect();
    let recoveries_by_error = group(recoveries, |recovery| error_key(recovery.failure));
    let mut topics = Vec::new();
    let mut answered: HashSet<ErrorKey> = HashSet::new();
    for (key, difference, recoveries) in vote(recoveries) {
        let beaten = recoveries.iter().filter(|recovery| answered.contains(&error_key(recovery.failure)));
        let is_beaten = beaten.count() * 2 > recoveries.len();
        let mut case = Case { difference, recoveries, failures: Vec::new() };
        let doubt = if is_beaten { Some(Doubt::BetterCure) } else { case.weakness(&by_task) };
        // Most of these are chance, and there are many. A long search among them is an episode.
        if doubt.is_some() && sessions(&case.recoveries) < 2 && !case.is_self_evident() {
            continue;
        }
        let errors = group(&case.recoveries, |recovery| error_key(recovery.failure));
        let mut failures: Vec<&Attempt> = case.recoveries.iter().map(|recovery| recovery.failure).collect();
        failures.extend(errors.keys().filter_map(|error| by_error.get(error)).flatten());
        failures.sort_by_key(|failure| failure.index);
        failures.dedup_by_key(|failure| failure.index);
        let mut own_errors = Vec::new();
        for (error @ (_, signature), cured) in errors {
            if !signature.is_empty() && cured.len() * 3 >= recoveries_by_error[&error].len() {
                own_errors.push(error);
            }
        }
        case.failures = failures;
        let doubt = doubt.or_else(|| case.contradiction(history, &by_task)).or_else(|| case.gone(checkout));
        if doubt.as_ref().is_none_or(Doubt::is_stale) {
            answered.extend(own_errors);
        }
        let title = case.best().failure.spelling.command.head();
        let topic = Topic::new(
            TopicKind::Failure,
            format!("failure:{key}"),
            &title,
            &moments(&case.failures),
            history,
        );
        let pitfall =
            pitfall::cured(&case, &by_task[case.best().failure.task()], &recovered, history, checkout);
        let topic = Topic {
            other_keys: case.earlier_keys(&key),
            explanations: pitfall::explanations(
                &case.recoveries.iter().map(|recovery| recovery.failure).collect::<Vec<_>>(),
                history,
            ),
            pitfall: Some(pitfall),
            wordings: pitfall::words_before_retry(&case, history),
            doubt,
            ..topic
        };
        topics.push(topic.ranked());
    }
    for (error, failures) in by_error {
        if !answered.contains(&error) && sessions(&failures) > 1 {
            topics.push(uncured(error, &failures, history, checkout));
        }
    }
    topics
}

/// Gives each recovery to the one of its differences that most sessions share.
fn vote<'r, 'h>(recoveries: &'r [Recovery<'h>]) -> Vec<(String, &'r Difference, Vec<&'r Recovery<'h>>)> {
    let mut votes = BTreeMap::<String, (&Difference, Vec<&Recovery>)>::new();
    let recurring = recurring_steps(recoveries);
    for recovery in recoveries {
        let recurs = |step: &Difference| recurring.contains(&(error_key(recovery.failure), step));
        let has_usual_cure = recovery.differences.iter().any(recurs);
        for difference in &recovery.differences {
            // A step that cures many errors is also run, now and then, in the middle of curing another.
            let is_bystander =
                has_usual_cure && matches!(difference, Difference::Step(_)) && !recurs(difference);
            if is_bystander {
                continue;
            }
            votes
                .entry(difference.key(recovery.failure))
                .or_insert((difference, Vec::new()))
                .1
                .push(recovery);
        }
    }
    let mut votes: Vec<_> = votes.into_iter().collect();
    votes.sort_by_cached_key(|(key, (difference, voters))| {
        let is_named = voters.iter().any(|recovery| is_asked_for(difference, recovery));
        // An edit or a retry explains only what nothing else does, and a file says more than a pattern.
        let is_last_resort = matches!(difference, Difference::Edit(_) | Difference::Retry);
        let vagueness = (key.matches('*').count(), Reverse(key.matches('/').count()));
        (
            is_last_resort,
            Reverse(sessions(voters)),
            !is_named,
            is_last_resort.then_some(vagueness),
            *difference,
        )
    });
    let mut taken = HashSet::new();
    let mut cases = Vec::new();
    for (key, (difference, mut voters)) in votes {
        voters.retain(|recovery| taken.insert(recovery.failure.index));
        let Some((task, _)) = commonest(&voters, |recovery| recovery.failure.task()) else { continue };
        voters.sort_by_key(|recovery| {
            let doubts = (
                !recovery.success.succeeded(),
                !recovery.failure.cause().is_environmental(),
                !recovery.is_isolated,
                recovery.differences.len(),
            );
            (recovery.failure.task() != task, doubts, Reverse(recovery.failure.moment.at))
        });
        cases.push((key, difference, voters));
    }
    cases
}

/// Each error and step such that more than one session took that step for that error.
fn recurring_steps<'r>(recoveries: &'r [Recovery]) -> HashSet<(ErrorKey<'r>, &'r Difference)> {
    let mut first_sessions = HashMap::new();
    let mut recurring = HashSet::new();
    for recovery in recoveries {
        let session = recovery.failure.moment.session;
        for step in recovery.differences.iter().filter(|difference| matches!(difference, Difference::Step(_)))
        {
            let key = (error_key(recovery.failure), step);
            if *first_sessions.entry(key).or_insert(session) != session {
                recurring.insert(key);
            }
        }
    }
    recurring
}

/// Whether two signatures start and end alike, and differ in no more than a name.
fn are_alike(signature: &str, other: &str) -> bool {
    let words: Vec<&str> = signature.split(' ').collect();
    let others: Vec<&str> = other.split(' ').collect();
    let shared = words.iter().filter(|word| others.contains(word)).count();
    !signature.is_empty()
        && words.first() == others.first()
        && words.last() == others.last()
        && shared * 3 >= words.len().max(others.len()) * 2
}

/// Whether the error itself names the fix.
fn is_asked_for(difference: &Difference, recovery: &Recovery) -> bool {
    match difference {
        Difference::Variable(variable) => {
            is_named_by_error(recovery.failure, variable.split('=').next().unwrap_or_default())
        }
        Difference::Flag(flag) => {
            flag.starts_with("--") && recovery.failure.errors.iter().any(|error| error.text.contains(flag))
        }
        Difference::Step(name) => recovery.steps.iter().any(|step| {
            step_name(step) == *name
                && step.spelling.command.role == Role::Work
                && is_named_by_error(recovery.failure, step.task())
        }),
        _ => false,
    }
}

impl<'r, 'h> Case<'r, 'h> {
    pub fn best(&self) -> &'r Recovery<'h> {
        self.recoveries[0]
    }

    /// Stored proposals may name a variable without its value, and a launcher without its task.
    fn earlier_keys(&self, key: &str) -> Vec<String> {
        match self.difference {
            Difference::Launcher(launcher) if !launcher.is_empty() => {
                vec![format!("through:{launcher}"), format!("failure:through:{launcher}")]
            }
            _ => vec![key.split('=').next().unwrap_or_default().to_owned()],
        }
    }

    /// Whether one sighting is enough: the error names the fix, or plainly lacks what the fix gave.
    fn is_self_evident(&self) -> bool {
        let best = self.best();
        let provides = match self.difference {
            Difference::Variable(_) | Difference::Launcher(_) => true,
            Difference::Step(_) => best.steps.iter().all(|step| {
                let command = &step.spelling.command;
                command.role == Role::Work
                    && matches!(command.purpose, Purpose::Generate | Purpose::Migrate | Purpose::Serve)
            }),
            _ => false,
        };
        let lacks = matches!(best.failure.cause(), Cause::Setup | Cause::NotFound);
        let is_only_change = best.is_isolated && best.differences.len() == 1;
        // What is installed stays, so only a second failure shows that it must be done again.
        let installs = best.steps.iter().any(|step| step.spelling.command.purpose == Purpose::Dependencies);
        best.is_in_own_session()
            && !installs
            && (is_asked_for(self.difference, best) || lacks && provides && is_only_change)
    }

    fn weakness(&self, by_task: &BTreeMap<&str, Vec<&Attempt>>) -> Option<Doubt> {
        let best = self.best();
        let is_beyond_edits =
            |recovery: &&Recovery| recovery.is_isolated || recovery.failure.cause().is_environmental();
        if self.difference.is_in_command_line() && !self.recoveries.iter().any(is_beyond_edits) {
            return Some(Doubt::EditInBetween);
        }
        // Agents ask for the network as soon as a sandbox denies it.
        if *self.difference == Difference::Unsandboxed && best.failure.cause() == Cause::Network {
            return Some(Doubt::Ordinary);
        }
        if self.recurs() {
            return None;
        }
        let command = &best.failure.spelling.command;
        let is_routine = command.purpose.is_check() || command.is_project_task();
        // Other sessions that set the variable from the start had met the failure too.
        let sets_it = |run: &&Attempt| {
            run.succeeded() && run.moment.session != best.failure.moment.session && self.difference.is_in(run)
        };
        let is_set_elsewhere = matches!(self.difference, Difference::Variable(_))
            && best.failure.cause().is_environmental()
            && best.is_in_own_session()
            && by_task[best.failure.task()].iter().any(sets_it);
        if !(is_routine && self.is_self_evident() || is_set_elsewhere) {
            Some(Doubt::RareCure)
        } else if !best.success.succeeded() {
            Some(Doubt::OutcomeHidden)
        } else {
            None
        }
    }

    /// Whether enough sessions were cured by it. Whatever is run often comes between some failure and its
    /// rerun now and then, so they must have had the same error, or changed nothing else.
    fn recurs(&self) -> bool {
        let needed = match self.difference {
            // These are weak signs. A wrong flag is put right at once, so it must be a frequent slip.
            Difference::Edit(_) | Difference::Retry | Difference::WithoutFlag(_) => 3,
            _ if self.recoveries.iter().any(|recovery| recovery.is_in_own_session()) => 2,
            _ => 3,
        };
        let successes = self.recoveries.iter().map(|recovery| recovery.success);
        let cured_in = sessions(&self.recoveries).min(sessions(successes));
        let usual = commonest(&self.recoveries, |recovery| recovery.failure.signature());
        let usual_error = usual.map_or("", |(error, _)| error);
        let same_error =
            self.recoveries.iter().filter(|recovery| are_alike(usual_error, recovery.failure.signature()));
        let clear =
            self.recoveries.iter().filter(|recovery| recovery.is_isolated && recovery.differences.len() == 1);
        let is_setting = matches!(
            self.difference,
            Difference::Variable(_) | Difference::Launcher(_) | Difference::Unsandboxed
        );
        cured_in >= needed && (sessions(same_error) > 1 || is_setting && sessions(clear) > 1)
    }

    /// What the rest of history shows against it: that it does not help, or is no longer needed.
    fn contradiction(&self, history: &History, by_task: &BTreeMap<&str, Vec<&Attempt>>) -> Option<Doubt> {
        let best = self.best();
        let came_back: Vec<&Attempt> =
            self.failures.iter().copied().filter(|failure| self.was_in_place(failure, history)).collect();
        let last_cure = self
            .recoveries
            .iter()
            .map(|recovery| recovery.success)
            .max_by_key(|success| success.moment.at)?;
        let is_later = |run: &Attempt| {
            run.moment.at > last_cure.moment.at && run.moment.session != last_cure.moment.session
        };
        let runs = &by_task[best.failure.task()];
        let last_success = last_time(runs.iter().filter(|run| run.went_through()));
        if let Some(failure) =
            came_back.iter().find(|failure| is_later(failure) && failure.moment.at > last_success)
        {
            return Some(Doubt::StoppedWorking(failure.moment.at));
        }
        let cured: HashSet<usize> =
            self.recoveries.iter().map(|recovery| recovery.failure.moment.session).collect();
        let in_vain = came_back.iter().filter(|failure| !cured.contains(&failure.moment.session));
        if sessions(in_vain) * 2 > sessions(&self.recoveries) {
            return Some(Doubt::CameBack);
        }
        // A task that goes on working in most sessions needs no stand-in. Only its arguments were wrong.
        if matches!(self.difference, Difference::Instead(_)) && !best.failure.spelling.is_tool() {
            let first_failure = self.failures.iter().map(|failure| failure.moment.at).min()?;
            let working = runs.iter().filter(|run| run.succeeded() && run.moment.at > first_failure);
            if sessions(working) > sessions(&self.failures) {
                return Some(Doubt::Ordinary);
            }
        }
        if let Some(last_built) = self.dropped_target(runs) {
            return Some(Doubt::Replaced(last_built));
        }
        let last_failure = last_time(&self.failures);
        // What fails in one host's sandbox may well work in another host.
        let is_same_setting = |run: &Attempt| {
            let is_alike =
                history.host_of(run) == history.host_of(best.failure) && run.sandbox == best.failure.sandbox;
            is_alike || best.failure.sandbox != Sandbox::Inside
        };
        let needless = runs.iter().find(|run| {
            is_later(run)
                && run.moment.at > last_failure
                && run.succeeded()
                && is_same_setting(run)
                && is_retry(best.failure, run)
                && difference::in_command(best.failure, run).is_empty()
        });
        needless
            .filter(|_| self.difference.is_in_command_line())
            .map(|run| Doubt::NoLongerNeeded(run.moment.at))
    }

    /// When the one thing whose build failed was last built, if the many builds since were all of other things.
    fn dropped_target(&self, runs: &[&Attempt]) -> Option<Millis> {
        let failing = &self.best().failure.spelling;
        let target = failing.targets.first().filter(|_| failing.command.purpose == Purpose::Build)?;
        let has_target = |run: &&Attempt| run.spelling.targets.contains(target);
        let users: Vec<&Attempt> = runs.iter().copied().filter(has_target).collect();
        let last_built = last_time(&users);
        let is_dropped = Chances::of(runs).have_dropped(sessions(&users), last_built);
        let is_its_own = self.recoveries.iter().all(|recovery| has_target(&recovery.failure));
        if is_dropped && is_its_own { Some(last_built) } else { None }
    }

    /// Whether the cure had been applied when `failure` happened.
    fn was_in_place(&self, failure: &Attempt, history: &History) -> bool {
        let Difference::Step(name) = self.difference else { return self.difference.is_in(failure) };
        let just_before = &history.attempts[failure.index.saturating_sub(2)..failure.index];
        just_before.iter().any(|step| {
            step.moment.thread == failure.moment.thread
                && step.edits_before == failure.edits_before
                && step.succeeded()
                && step_name(step) == *name
        })
    }

    fn gone(&self, checkout: &CheckoutFacts) -> Option<Doubt> {
        let best = self.best();
        if let Difference::Edit(file) = self.difference
            && checkout.lacks_file(file)
        {
            return Some(Doubt::Gone(crate::guard::clean(file)));
        }
        best.steps.iter().chain([&best.success]).find_map(|attempt| checkout.gone_from(&attempt.spelling))
    }

    /// The steps that at least half of its sessions took, each as all its runs, in the order of one session.
    pub fn usual_steps(&self) -> Vec<Vec<&'h Attempt>> {
        let mut runs = HashMap::<String, Vec<&Attempt>>::new();
        for step in self.recoveries.iter().flat_map(|recovery| &recovery.steps) {
            runs.entry(step_name(step)).or_default().push(step);
        }
        let total = sessions(&self.recoveries);
        let mut steps = Vec::new();
        for step in &self.best().steps {
            let name = step_name(step);
            let is_cure = matches!(self.difference, Difference::Step(cure) if *cure == name);
            steps
                .extend(runs.remove(&name).filter(|runs| is_cure || total > 1 && sessions(runs) * 2 > total));
        }
        steps
    }
}

/// Takes out of each step the forms that are known to fail, as long as one that works is left. Where the
/// cure only adds to such a form, the cured form takes its place: the next one may check far less.
pub(super) fn replace_failing_forms(topics: &mut [Topic]) {
    let place = |form: &CommandForm| (form.text.clone(), form.folder.clone());
    let mut cures = HashMap::new();
    for topic in topics.iter().filter(|topic| topic.kind == TopicKind::Failure && topic.doubt.is_none()) {
        if let Some(pitfall) = &topic.pitfall
            && let Some(cure) = pitfall.cure.as_ref().filter(|cure| cure.difference.is_in_command_line())
            && pitfall.sandbox_of.is_none()
        {
            cures.insert(place(&pitfall.failing), cure.working.clone());
        }
    }
    for step in topics.iter_mut().flat_map(|topic| &mut topic.steps) {
        let mut forms: Vec<CommandForm> = Vec::new();
        for form in &step.forms {
            let working = match cures.get(&place(form)) {
                None => form,
                Some(cured) if cured.text.contains(&*form.text) => cured,
                Some(_) => continue,
            };
            if forms.iter().all(|earlier| place(earlier) != place(working)) {
                forms.push(working.clone());
            }
        }
        if !forms.is_empty() {
            step.forms = forms;
        }
    }
}

/// An error that keeps coming back with no known cure. A model may still make sense of it.
fn uncured(error: ErrorKey, failures: &[&Attempt], history: &History, checkout: &CheckoutFacts) -> Topic {
    let (task, signature) = error;
    let title = failures[0].spelling.command.head();
    let key = format!("failure:uncured:{task}:{signature}");
    let is_ordinary = matches!(failures[0].cause(), Cause::Code | Cause::Network);
    let topic = Topic {
        pitfall: Some(pitfall::uncured(failures, checkout)),
        explanations: pitfall::explanations(failures, history),
        doubt: Some(if is_ordinary { Doubt::Ordinary } else { Doubt::NoCure }),
        ..Topic::new(TopicKind::Failure, key, &title, &moments(failures), history)
    };
    topic.ranked()
}
