//! Gathers the sentences in which the user says the same thing.
//!
//! Sentences belong together if they share two terms that stand close, as "table" and "driven" do, or
//! the name of a command. "Use table driven tests" and "can't the tests be table-driven?" are one theme.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::command_names::CommandNames;
use super::count::sessions;
use super::cues::CUES;
use super::sentences::{self, Clause, Sentence, Tone};

/// How many terms apart the two of a pair may stand.
const PAIR_REACH: usize = 2;

pub(super) struct Theme<'s> {
    /// The few terms that its sentences were gathered by.
    pub terms: Vec<String>,
    pub sentences: Vec<&'s Sentence>,
}

/// Each sentence goes to the strongest theme that it fits. An order that fits none is a theme by itself.
pub(super) fn find<'s>(sentences: &[&'s Sentence], names: &CommandNames) -> Vec<Theme<'s>> {
    let mut with_term = HashMap::<&str, Vec<usize>>::new();
    for (index, sentence) in sentences.iter().enumerate() {
        for term in sentence.terms.iter().collect::<BTreeSet<_>>() {
            with_term.entry(term).or_default().push(index);
        }
    }
    let mut is_taken = vec![false; sentences.len()];
    let mut themes = Vec::new();
    for (key, mut members) in strongest_keys(sentences, names, &with_term) {
        let all = members.len();
        members.retain(|index| !is_taken[*index]);
        let is_remnant = key.len() > 1 && members.len() * 2 <= all;
        if is_remnant || sessions(members.iter().map(|index| &sentences[*index])) < 2 {
            continue;
        }
        // Other wordings have the same terms further apart, or only the name among them.
        let rarest = key.iter().copied().min_by_key(|term| with_term[term].len()).unwrap_or_default();
        let users = &with_term[rarest];
        let as_name = users.iter().filter(|index| sentences[**index].names.contains(rarest)).count();
        let is_name =
            names.contains(rarest) || as_name * 3 >= users.len() && !CUES.commonplace.contains(rarest);
        let is_enough = is_name && users.len() <= 3 * members.len();
        let mut theme = Theme { terms: key.into_iter().map(str::to_owned).collect(), sentences: Vec::new() };
        for index in users {
            if !is_taken[*index] && (is_enough || theme.has_all_terms(sentences[*index])) {
                is_taken[*index] = true;
                theme.sentences.push(sentences[*index]);
            }
        }
        themes.push(theme);
    }
    for (sentence, is_taken) in sentences.iter().zip(is_taken) {
        if !is_taken && (sentence.tone() >= Tone::Reproach || names.is_swap(sentence)) {
            themes.extend(Theme::of_one(sentence));
        }
    }
    themes
}

/// The keys that two sessions share, each with the positions of its sentences.
fn strongest_keys<'s>(
    sentences: &[&'s Sentence],
    names: &CommandNames,
    with_term: &HashMap<&str, Vec<usize>>,
) -> Vec<(Vec<&'s str>, Vec<usize>)> {
    let mut with_key = BTreeMap::<Vec<&str>, Vec<usize>>::new();
    for (index, sentence) in sentences.iter().enumerate() {
        for key in keys(sentence, names) {
            with_key.entry(key).or_default().push(index);
        }
    }
    let mut keys = Vec::new();
    for (key, members) in with_key {
        let said_in = sessions(members.iter().map(|index| &sentences[*index]));
        let cohesion = if key.iter().all(|term| CUES.commonplace.contains(term)) {
            // "Commit and push" must not take the sentence that goes on to state a rule.
            0.000_001
        } else if let [one, other] = key[..] {
            // Terms that seldom come without each other are a phrase.
            members.len() as f64 / (with_term[one].len() as f64 * with_term[other].len() as f64).sqrt()
        } else {
            0.1
        };
        if said_in > 1 {
            keys.push((said_in as f64 * cohesion, key, members));
        }
    }
    keys.sort_by(|a, b| b.0.total_cmp(&a.0));
    keys.into_iter().map(|(_, key, members)| (key, members)).collect()
}

/// The pairs of terms, and the lone terms, by which a sentence can be found again.
fn keys<'s>(sentence: &'s Sentence, names: &CommandNames) -> BTreeSet<Vec<&'s str>> {
    let mut keys = BTreeSet::new();
    for (position, term) in sentence.terms.iter().enumerate() {
        if names.contains(term) || sentence.terms.len() == 1 {
            keys.insert(vec![term.as_str()]);
        }
        for other in sentence.terms[position + 1..].iter().take(PAIR_REACH).filter(|other| *other != term) {
            keys.insert(vec![term.min(other).as_str(), term.max(other).as_str()]);
        }
    }
    keys
}

impl<'s> Theme<'s> {
    /// The theme of the most commanding clause of `sentence`.
    pub fn of_one(sentence: &'s Sentence) -> Option<Theme<'s>> {
        let clauses = sentence.clauses.iter().rev().filter(|clause| !clause.words.is_empty());
        let clause =
            clauses.max_by_key(|clause| (!CUES.conditions.contains(&clause.words[0]), clause.tone))?;
        let terms: Vec<String> =
            clause.words.iter().filter_map(|word| sentences::term(word)).take(3).collect();
        if terms.is_empty() { None } else { Some(Theme { terms, sentences: vec![sentence] }) }
    }

    /// More sentences may gather it by other terms, but its first sentence stays.
    pub fn key_of_first_sentence(&self) -> Option<String> {
        let first = self.sentences.iter().min_by_key(|sentence| sentence.moment.at)?;
        Some(format!("said:{}", first.terms.join("+")))
    }

    /// The part of `sentence` that is about this theme.
    pub fn clause(&self, sentence: &'s Sentence) -> &'s Clause {
        sentence.clause_about(&self.terms)
    }

    pub fn has_all_terms(&self, sentence: &Sentence) -> bool {
        self.terms.iter().all(|term| sentence.terms.contains(term))
    }

    /// Whether `sentence` says it as something to do, and does not merely mention it.
    pub fn is_asked_in(&self, sentence: &'s Sentence) -> bool {
        let clause = self.clause(sentence);
        clause.is_direct && self.terms.iter().all(|term| clause.position_of(term).is_some())
    }

    pub fn sessions_where(&self, holds: impl Fn(&'s Sentence) -> bool) -> usize {
        sessions(self.sentences.iter().filter(|sentence| holds(sentence)))
    }

    /// The kinds of work that most sessions mention with it, the most mentioned first.
    pub fn occasions(&self) -> Vec<String> {
        let mut occasions = Vec::new();
        for (occasion, terms) in &CUES.occasions {
            let mentioned_in =
                self.sessions_where(|sentence| sentence.terms.iter().any(|term| terms.contains(term)));
            if mentioned_in * 2 > sessions(&self.sentences) {
                occasions.push((mentioned_in, occasion));
            }
        }
        occasions.sort_by_key(|(mentioned_in, _)| Reverse(*mentioned_in));
        occasions.into_iter().map(|(_, occasion)| occasion.clone()).collect()
    }

    /// For each term of its sentences, the number of sessions that used it.
    pub fn term_counts(&self) -> HashMap<&'s str, usize> {
        let mut users = HashMap::<&str, HashSet<usize>>::new();
        for sentence in &self.sentences {
            for term in &sentence.terms {
                users.entry(term).or_default().insert(sentence.moment.session);
            }
        }
        users.into_iter().map(|(term, sessions)| (term, sessions.len())).collect()
    }

    /// Whether its clearest sentence that says either way tells the agent to keep away from `term`.
    pub fn forbids(&self, term: &str) -> bool {
        self.sentences.iter().find_map(|sentence| sentence.forbids(term)) == Some(true)
    }

    /// If the latest order says the opposite of an earlier one, drops that one and all before it.
    /// Tells whether it did.
    pub fn keep_latest_stance(&mut self) -> bool {
        self.sentences.sort_by_key(|sentence| Reverse(sentence.moment.at));
        let is_order =
            |sentence: &&&'s Sentence| self.clause(sentence).tone >= Tone::Order && !sentence.is_dated;
        let mut orders = self.sentences.iter().filter(is_order);
        let Some(latest) = orders.next() else { return false };
        let is_opposed = |earlier: &&&Sentence| {
            let mut own_terms = self.terms.iter().filter(|term| !CUES.commonplace.contains(term));
            own_terms.any(|term| matches!((latest.forbids(term), earlier.forbids(term)), (Some(now), Some(then)) if now != then))
        };
        let overruled = orders.find(is_opposed).filter(|earlier| earlier.moment.at < latest.moment.at);
        let Some(overruled_at) = overruled.map(|sentence| sentence.moment.at) else { return false };
        self.sentences.retain(|sentence| sentence.moment.at > overruled_at);
        true
    }

    /// First comes a direct order that holds what the others share, and little else.
    pub fn sort_by_clarity(&mut self) {
        let counts = self.term_counts();
        let total = sessions(&self.sentences);
        let clarity = |sentence: &'s Sentence| {
            let terms: BTreeSet<&str> = sentence.terms.iter().map(String::as_str).collect();
            let shared: usize = terms.iter().map(|term| (counts[term] - 1) * 100 / total).sum();
            let clause = self.clause(sentence);
            let tone = match clause.tone {
                Tone::Lasting | Tone::Henceforth => 30,
                Tone::Order => 20,
                Tone::Obligation => 10,
                Tone::Reproach | Tone::Plain => 0,
            };
            let merits = [
                (clause.is_direct, 20),
                (self.terms.iter().all(|term| clause.position_of(term).is_some()), 30),
                (!sentence.is_question, 35),
                (!sentence.is_dated, 40),
            ];
            let merit: usize = merits.iter().filter(|(holds, _)| *holds).map(|(_, weight)| weight).sum();
            shared / (terms.len() + 3) + tone + merit
        };
        let mut sentences = self.sentences.clone();
        sentences.sort_by_cached_key(|sentence| Reverse((clarity(sentence), sentence.moment.at)));
        self.sentences = sentences;
    }
}
