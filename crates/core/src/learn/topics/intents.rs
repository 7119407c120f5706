//! What a command is for, in the words with which agents described their calls.

use std::collections::{HashMap, HashSet};

use super::count::sessions;
use super::habits::FEWEST_SESSIONS;
use super::history::Attempt;
use crate::guard::{self, Clean};
use crate::text;

/// The description whose words most sessions used. A description is of a whole script, so it must have a word
/// of `command` in it, unless many sessions agree on every word.
pub(super) fn usual(runs: &[&Attempt], command: &str) -> Option<Clean> {
    let described: Vec<&Attempt> = runs.iter().copied().filter(|run| !run.intent.is_empty()).collect();
    let total = sessions(&described);
    let mut users = HashMap::<String, HashSet<usize>>::new();
    for run in &described {
        for word in text::words(&run.intent.to_lowercase()) {
            users.entry(word.to_owned()).or_default().insert(run.moment.session);
        }
    }
    let command = command.to_lowercase();
    let mut candidates = Vec::new();
    for run in &described {
        let intent = without_tickets(&run.intent);
        let lower_case = intent.to_lowercase();
        let words: Vec<&str> = text::words(&lower_case).collect();
        let counts: Vec<usize> = words.iter().map(|word| users[*word].len()).collect();
        let rarest = counts.iter().copied().min().unwrap_or_default();
        let is_shared = words.len() > 1 && rarest > 1 && rarest * 5 >= total;
        let is_agreed = rarest >= FEWEST_SESSIONS && rarest * 3 >= total;
        let is_about_it = is_agreed || words.iter().any(|word| word.len() > 2 && command.contains(word));
        let is_list = lower_case.contains([',', '+'])
            || words.iter().any(|word| *word == "and" || word.parse::<u32>().is_ok());
        if is_shared && is_about_it && !is_list {
            // A word that a third of the sessions use adds to it, and a rarer one takes away.
            let typicality: i64 = counts.iter().map(|count| 3 * *count as i64 - total as i64).sum();
            candidates.push((typicality, intent));
        }
    }
    candidates.into_iter().max().map(|(_, intent)| guard::clean(&intent))
}

/// "Close issue" for "Close issue #12".
fn without_tickets(intent: &str) -> String {
    let is_ticket = |word: &&str| word.strip_prefix('#').is_some_and(|number| number.parse::<u32>().is_ok());
    intent.split(' ').filter(|word| !is_ticket(word)).collect::<Vec<_>>().join(" ")
}
