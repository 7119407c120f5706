//! How the user asks for a routine, found from the routine's side.
//!
//! "See the review", "what does the bot say?" and "fix those comments" share too few words to be one
//! theme. But if the agent mostly fetches a pull request's comments on hearing "comments", and seldom
//! otherwise, then sentences with that word are how this user asks for it, in whatever language.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet};

use super::Quote;
use super::habits::FEWEST_SESSIONS;
use super::history::{Attempt, History};
use super::sentences::Sentence;
use crate::guard;

/// What an agent runs later than this in an exchange, it thought of by itself.
const FIRST_ATTEMPTS: usize = 6;
const MOST_WORDS: usize = 20;
const MOST_WORDINGS: usize = 3;
/// How many times as often as otherwise the routine must follow a word.
const LIFT: usize = 3;

pub(super) struct Requests<'a> {
    history: &'a History,
    /// Only those that the agent answered by running something.
    sentences: Vec<&'a Sentence>,
    exchanges_with: HashMap<&'a str, HashSet<usize>>,
    exchange_count: usize,
}

impl<'a> Requests<'a> {
    pub fn of(all: &'a [Sentence], history: &'a History) -> Requests<'a> {
        let mut sentences = Vec::new();
        let mut exchanges = HashSet::new();
        let mut exchanges_with = HashMap::<&str, HashSet<usize>>::new();
        for sentence in all {
            let exchange = sentence.moment.exchange;
            if history.exchanges[exchange].attempts.is_empty() {
                continue;
            }
            sentences.push(sentence);
            exchanges.insert(exchange);
            for term in &sentence.terms {
                exchanges_with.entry(term).or_default().insert(exchange);
            }
        }
        Requests { history, sentences, exchanges_with, exchange_count: exchanges.len() }
    }

    /// The sentences that led to these runs, each from another session, the most telling first.
    pub fn leading_to(&self, runs: &[&Attempt]) -> Vec<Quote> {
        let mut answered = HashSet::new();
        for run in runs {
            if run.index - self.history.exchanges[run.moment.exchange].attempts.start < FIRST_ATTEMPTS {
                answered.insert(run.moment.exchange);
            }
        }
        let mut asking = self.sentences.clone();
        asking.retain(|sentence| answered.contains(&sentence.moment.exchange));
        let weights = self.telling_terms(&asking);
        let weight_of = |sentence: &Sentence| -> usize {
            let terms: BTreeSet<&str> = sentence.terms.iter().map(String::as_str).collect();
            terms.iter().filter_map(|term| weights.get(term)).sum()
        };
        asking.retain(|sentence| {
            weight_of(sentence) > 0 && !sentence.is_dated && sentence.text.split(' ').count() <= MOST_WORDS
        });
        let clarity = |sentence: &Sentence| 100 * weight_of(sentence) / (sentence.terms.len() + 4);
        asking.sort_by_cached_key(|sentence| Reverse((clarity(sentence), sentence.moment.at)));
        let best = asking.first().map_or(0, |sentence| clarity(sentence));
        // One that merely has such a word is about something else.
        asking.retain(|sentence| clarity(sentence) * 3 >= best * 2);
        let mut quoted_sessions = HashSet::new();
        let mut quoted_terms = HashSet::new();
        let mut wordings = Vec::new();
        for sentence in asking {
            if !quoted_terms.contains(&sentence.terms) && quoted_sessions.insert(sentence.moment.session) {
                quoted_terms.insert(&sentence.terms);
                let occurrence = self.history.occurrence(sentence.moment);
                wordings.push(Quote { text: guard::clean(&sentence.text), occurrence });
            }
        }
        wordings.truncate(MOST_WORDINGS);
        wordings
    }

    /// The terms of `asking` that seldom lead anywhere else, each with the number of sessions that used it so.
    fn telling_terms(&self, asking: &[&'a Sentence]) -> HashMap<&'a str, usize> {
        let mut users = HashMap::<&str, Vec<&Sentence>>::new();
        for sentence in asking {
            for term in &sentence.terms {
                users.entry(term).or_default().push(sentence);
            }
        }
        let answered = exchange_count(asking);
        let mut weights = HashMap::new();
        for (term, users) in users {
            let heeded = exchange_count(&users);
            let said = self.exchanges_with[term].len();
            let is_mostly_heeded = heeded * 3 >= said;
            // The share of its exchanges that ran the routine, against that share of all others.
            let stands_out = heeded * (self.exchange_count - said) >= LIFT * (answered - heeded) * said;
            let said_in = super::count::sessions(users);
            if said_in >= FEWEST_SESSIONS && is_mostly_heeded && stands_out {
                weights.insert(term, said_in);
            }
        }
        weights
    }
}

fn exchange_count(sentences: &[&Sentence]) -> usize {
    sentences.iter().map(|sentence| sentence.moment.exchange).collect::<HashSet<_>>().len()
}
