//! What a reviewer may use beside the topics: messages that no count could group, and commands and
//! files that recur but made no topic.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use super::count::{group, last_time, sessions};
use super::history::Attempt;
use super::spelling::Spelling;
use super::{CheckoutFacts, History, Quote};
use crate::evidence::{CommandRun, signs};
use crate::shell::Role;
use crate::time::Millis;

/// A longer message is mostly about the work in hand.
const SHORT_MESSAGE_CHARS: usize = 600;
const FEWEST_BYTES: usize = 12;

const FEWEST_SESSIONS_FOR_A_FILE: usize = 3;
/// How many attempts later a command may be corrected.
const REVISION_REACH: usize = 30;

/// A real command that stands for something that several sessions did.
pub struct Specimen<'h> {
    pub run: &'h CommandRun,
    /// The task, and what it is a specimen of: a variable, a flag, a launcher or an operand.
    pub task: &'h str,
    pub feature: String,
    pub sessions: usize,
    pub last_seen: Millis,
    /// When it ran, if only one session wrote it this way.
    pub only_at: Option<Millis>,
}

/// A file that many sessions changed. `**/NAME` stands for files of one name in several folders.
pub struct BusyFile {
    pub path: String,
    pub sessions: usize,
}

fn variable_names(spelling: &Spelling) -> impl Iterator<Item = String> {
    spelling.variables.iter().filter_map(|variable| variable.split('=').next()).map(str::to_owned)
}

fn features(spelling: &Spelling) -> Vec<String> {
    let variables = variable_names(spelling);
    let mut features = vec![String::new(), spelling.launcher()];
    features.extend(variables.chain(spelling.flags.iter().cloned()).chain(spelling.targets.iter().cloned()));
    features.sort();
    features.dedup();
    features
}

impl History {
    /// Few commands that between them show each feature that recurs, the commonest first.
    pub fn specimens(&self, checkout: &CheckoutFacts) -> Vec<Specimen<'_>> {
        let mut users = BTreeMap::<(&str, String), Vec<&Attempt>>::new();
        for attempt in self.attempts.iter().filter(|attempt| attempt.went_through()) {
            let spelling = &attempt.spelling;
            let is_stock_git = spelling.command.program() == "git" && spelling.variables.is_empty();
            if is_stock_git || spelling.command.role == Role::Edit || checkout.gone_from(spelling).is_some() {
                continue;
            }
            for feature in features(spelling) {
                users.entry((attempt.task(), feature)).or_default().push(attempt);
            }
            // A variable that is set for many tasks is one habit.
            for name in variable_names(spelling) {
                users.entry(("", name)).or_default().push(attempt);
            }
        }
        let mut recurring: Vec<_> =
            users.into_iter().map(|(key, users)| (sessions(&users), key, users)).collect();
        recurring.retain(|(sessions, ..)| *sessions > 1);
        recurring.sort_by_key(|(sessions, ..)| Reverse(*sessions));

        let mut shown = HashSet::new();
        let mut shown_of_task = BTreeMap::<&str, usize>::new();
        let mut specimens = Vec::new();
        for (sessions, (task, feature), users) in recurring {
            if shown.contains(&(task, feature.clone())) {
                continue;
            }
            // The later half, since commands change; and of those the shortest, which has least of one day in it.
            let mut recent = users.clone();
            recent.sort_by_key(|user| Reverse(user.moment.at));
            recent.truncate(users.len().div_ceil(2));
            let flaws = |user: &&Attempt| (self.was_revised(user), user.spelling.run.text.len());
            let Some(best) = recent.into_iter().min_by_key(flaws) else { continue };
            let alike = users.iter().filter(|user| Arc::ptr_eq(&user.spelling, &best.spelling));
            let only_at = (super::count::sessions(alike) == 1).then_some(best.moment.at);
            for other in features(&best.spelling) {
                shown.insert(("", other.clone()));
                shown.insert((best.task(), other));
            }
            let earlier = shown_of_task.entry(best.task()).or_default();
            *earlier += 1;
            let specimen = Specimen {
                run: &best.spelling.run,
                task: best.task(),
                feature,
                sessions,
                last_seen: last_time(&users),
                only_at,
            };
            // The tenth form of one task is worth less than the first of another.
            specimens.push((Reverse(1000 * sessions / (*earlier + 1)), specimen));
        }
        specimens.sort_by_key(|(worth, _)| *worth);
        specimens.into_iter().map(|(_, specimen)| specimen).collect()
    }

    /// Whether the task's next run had another variable in place of one of its own. A program says nothing
    /// of a variable that it does not know, so such a run may have exited 0 and yet been wrong.
    fn was_revised(&self, run: &Attempt) -> bool {
        if run.spelling.variables.is_empty() {
            return false;
        }
        let next = self.after(run).take(REVISION_REACH).find(|later| later.task() == run.task());
        let Some(next) = next else { return false };
        let names = |run: &Attempt| variable_names(&run.spelling).collect::<HashSet<String>>();
        !names(run).is_subset(&names(next)) && !names(next).is_subset(&names(run))
    }

    /// The busiest first.
    pub fn busy_files(&self, checkout: &CheckoutFacts) -> Vec<BusyFile> {
        let edits =
            self.edits.iter().filter(|edit| !edit.path.is_empty() && !checkout.lacks_file(&edit.path));
        let mut files = Vec::new();
        for (name, edits) in group(edits, |edit| edit.path.rsplit('/').next().unwrap_or_default()) {
            let is_one_file = edits.iter().all(|edit| edit.path == edits[0].path);
            let path = if is_one_file { edits[0].path.to_string() } else { format!("**/{name}") };
            files.push(BusyFile { path, sessions: sessions(&edits) });
        }
        files.retain(|file| file.sessions >= FEWEST_SESSIONS_FOR_A_FILE);
        files.sort_by_key(|file| Reverse(file.sessions));
        files
    }

    /// The user's short messages, those that are most likely to be corrections first.
    pub fn short_messages(&self) -> Vec<Quote> {
        let mut seen = HashSet::new();
        let mut messages = Vec::new();
        for exchange in &self.exchanges {
            let Some(text) = &exchange.message else { continue };
            let length = text.chars().count();
            if text.len() < FEWEST_BYTES || length > SHORT_MESSAGE_CHARS || !seen.insert(text.to_lowercase())
            {
                continue;
            }
            let signs = [
                signs::asks_to_remember(text),
                signs::is_correction(text),
                exchange.follows_setback,
                exchange.follows_work,
            ];
            let promise = signs.into_iter().filter(|sign| *sign).count();
            let quote = Quote { text: text.clone(), occurrence: self.occurrence(exchange.moment) };
            messages.push((Reverse(promise), length, quote));
        }
        messages.sort_by_key(|(promise, length, quote)| (*promise, *length, quote.occurrence.exchange));
        messages.into_iter().map(|(_, _, quote)| quote).collect()
    }

    /// Each distinct command line that succeeded, or that seemed to in several sessions.
    pub fn commands_that_worked(&self) -> Vec<String> {
        let went_through = self.attempts.iter().filter(|attempt| attempt.went_through());
        let mut by_spelling = group(went_through, |attempt| Arc::as_ptr(&attempt.spelling));
        by_spelling.retain(|_, runs| runs.iter().any(|run| run.succeeded()) || sessions(&*runs) > 1);
        by_spelling.into_values().map(|runs| runs[0].spelling.run.line()).collect()
    }

    pub fn session_count(&self) -> usize {
        sessions(self.exchanges.iter().map(|exchange| exchange.moment).collect::<Vec<_>>())
    }

    /// When its first and its last exchange began.
    pub fn span(&self) -> Option<(Millis, Millis)> {
        let times = || self.exchanges.iter().map(|exchange| exchange.moment.at).filter(|at| *at > 0);
        times().min().zip(times().max())
    }
}
