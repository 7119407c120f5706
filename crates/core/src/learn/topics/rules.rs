//! Groups what the user keeps saying, and tells a rule from a request and from talk about the work itself.
//!
//! Sentences belong together if they share two terms that stand close, as "table" and "driven" do, or
//! the name of a command. Users also repeat themselves about the feature of the week, so a group is a
//! rule only if it is about the means of working and the user insisted. Insisting shows in the words,
//! but also in any language: the user stopped the agent to say it, or the agent then changed course.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::company::Company;
use super::count::{moments, sessions};
use super::cues::CUES;
use super::history::History;
use super::sentences::{self, Clause, Sentence, Tone};
use super::spelling::Spelling;
use super::{Doubt, Quote, Topic, TopicKind};
use crate::guard;
use crate::shell::Role;
use crate::time::Millis;
use crate::words::is_unspaced;

/// How many terms apart the two of a pair may stand.
const PAIR_REACH: usize = 2;
/// What is said only within this time belongs to one piece of work, unless very many sessions say it.
const ONE_SITTING: Millis = 20 * 60 * 60 * 1000;
const MANY_SESSIONS: usize = 8;
const MOST_WORDINGS: usize = 6;
const MOST_TITLE_WORDS: usize = 7;

/// Sentences that say the same thing.
struct Theme<'s> {
    /// The one or two terms that they were gathered by.
    terms: Vec<String>,
    sentences: Vec<&'s Sentence>,
}

/// What the agent did, in the terms in which a user would speak of it.
struct Deeds<'h> {
    history: &'h History,
    /// For each exchange, the terms of the tasks that it ran.
    ran: Vec<HashSet<String>>,
    /// Those of all exchanges that are not commonplace.
    names: HashSet<String>,
}

/// Something that the user told agents to keep away from.
pub(super) struct Ban {
    term: String,
    pub at: Millis,
}

impl Ban {
    /// "Mutation tests" are `cargo mutants`, so long terms are compared by how they start.
    pub fn covers(&self, task: &str) -> bool {
        let is_alike = |term: &String| {
            *term == self.term || term.len() > 5 && term.get(..4) == self.term.get(..4) && self.term.len() > 4
        };
        sentences::terms(task).iter().any(is_alike)
    }
}

pub(super) fn find(history: &History, company: &Company) -> (Vec<Topic>, Vec<Ban>) {
    let sentences = sentences::all(history);
    let deeds = Deeds::of(history);
    let mut topics = Vec::new();
    let mut bans = Vec::new();
    for mut theme in themes(&sentences, &deeds) {
        let topic = theme.topic(&deeds, company);
        if topic.kind == TopicKind::Rule && topic.doubt.is_none() {
            let banned =
                theme.terms.iter().filter(|term| !CUES.commonplace.contains(term) && !theme.allows(term));
            bans.extend(banned.map(|term| Ban { term: term.clone(), at: topic.last_seen }));
        }
        topics.push(topic);
    }
    (topics, bans)
}

/// Each sentence goes to the strongest theme that it fits.
fn themes<'s>(sentences: &'s [Sentence], deeds: &Deeds) -> Vec<Theme<'s>> {
    let mut with_term = HashMap::<&str, Vec<usize>>::new();
    let mut with_key = BTreeMap::<Vec<&str>, Vec<usize>>::new();
    for (index, sentence) in sentences.iter().enumerate() {
        for term in sentence.terms.iter().collect::<BTreeSet<_>>() {
            with_term.entry(term).or_default().push(index);
        }
        for key in keys(sentence, deeds) {
            with_key.entry(key).or_default().push(index);
        }
    }
    let sessions_of = |indices: &[usize]| sessions(indices.iter().map(|index| &sentences[*index]));
    let mut keys: Vec<(f64, Vec<&str>, Vec<usize>)> = Vec::new();
    for (key, members) in with_key {
        let said_in = sessions_of(&members);
        if said_in > 1 {
            // Terms that seldom come without each other are a phrase. A lone name is a last resort.
            let spread: f64 = key.iter().map(|term| with_term[term].len() as f64).product();
            let cohesion = if key.len() == 1 { 0.1 } else { members.len() as f64 / spread.sqrt() };
            keys.push((said_in as f64 * cohesion, key, members));
        }
    }
    keys.sort_by(|a, b| b.0.total_cmp(&a.0));

    let mut is_taken = vec![false; sentences.len()];
    let mut themes = Vec::new();
    for (_, key, mut members) in keys {
        let all = members.len();
        members.retain(|index| !is_taken[*index]);
        if members.len() * 2 <= all && key.len() > 1 || sessions_of(&members) < 2 {
            continue;
        }
        // Other wordings have the same terms further apart, or only the name among them.
        let rarest = key.iter().copied().min_by_key(|term| with_term[term].len()).unwrap_or_default();
        let as_name =
            with_term[rarest].iter().filter(|index| sentences[**index].names.contains(rarest)).count();
        let is_name = deeds.names.contains(rarest) || as_name * 3 >= with_term[rarest].len();
        let stands_alone =
            is_name && !CUES.commonplace.contains(rarest) && with_term[rarest].len() <= 3 * members.len();
        let fits = |index: &usize| {
            stands_alone || key.iter().all(|term| sentences[*index].terms.iter().any(|own| own == term))
        };
        let members: Vec<usize> =
            with_term[rarest].iter().copied().filter(|index| !is_taken[*index] && fits(index)).collect();
        for index in &members {
            is_taken[*index] = true;
        }
        let terms = key.into_iter().map(str::to_owned).collect();
        themes.push(Theme { terms, sentences: members.into_iter().map(|index| &sentences[index]).collect() });
    }
    for (sentence, is_taken) in sentences.iter().zip(is_taken) {
        let clause = sentence.clauses.iter().rev().max_by_key(|clause| clause.tone);
        if let Some(clause) = clause.filter(|clause| clause.tone >= Tone::Reproach || deeds.is_swap(sentence))
            && !is_taken
        {
            let terms: Vec<String> =
                clause.words.iter().filter_map(|word| sentences::term(word)).take(3).collect();
            if !terms.is_empty() {
                themes.push(Theme { terms, sentences: vec![sentence] });
            }
        }
    }
    themes
}

/// The pairs of terms, and the names of commands, by which a sentence can be found again.
fn keys<'s>(sentence: &'s Sentence, deeds: &Deeds) -> BTreeSet<Vec<&'s str>> {
    let mut keys = BTreeSet::new();
    for (position, term) in sentence.terms.iter().enumerate() {
        if deeds.names.contains(term) {
            keys.insert(vec![term.as_str()]);
        }
        for other in sentence.terms[position + 1..].iter().take(PAIR_REACH) {
            if other != term && !(CUES.commonplace.contains(term) && CUES.commonplace.contains(other)) {
                keys.insert(vec![term.min(other).as_str(), term.max(other).as_str()]);
            }
        }
    }
    keys
}

impl<'h> Deeds<'h> {
    fn of(history: &'h History) -> Deeds<'h> {
        let mut terms_of = HashMap::<&str, Vec<String>>::new();
        let mut ran = Vec::new();
        for exchange in &history.exchanges {
            let mut terms = HashSet::new();
            for attempt in &history.attempts[exchange.attempts.clone()] {
                terms.extend(
                    terms_of
                        .entry(attempt.task())
                        .or_insert_with(|| names_in(&attempt.spelling))
                        .iter()
                        .cloned(),
                );
            }
            ran.push(terms);
        }
        Deeds { history, ran, names: terms_of.into_values().flatten().collect() }
    }

    /// Whether the sentence names a command that the agent ran only in the exchange before it (`true`),
    /// or only in answer to it (`false`).
    fn names_one_run_only(&self, sentence: &Sentence, before: bool) -> bool {
        let exchange = sentence.moment.exchange;
        if !self.history.exchanges[exchange].follows_work {
            return false;
        }
        sentence.terms.iter().any(|term| {
            self.names.contains(term)
                && self.ran[exchange - 1].contains(term) == before
                && self.ran[exchange].contains(term) != before
        })
    }

    /// As in "pnpm, not npm": the agent dropped one command that is named, and took up another.
    fn is_swap(&self, sentence: &Sentence) -> bool {
        sentence.terms.len() <= 6
            && self.names_one_run_only(sentence, true)
            && self.names_one_run_only(sentence, false)
    }
}

/// The words by which a user would name a command: its program, and the project's own name for the task.
/// Other subcommands, and the words in a script's file name, are everyday words too.
fn names_in(spelling: &Spelling) -> Vec<String> {
    let command = &spelling.command;
    if !matches!(command.role, Role::Work | Role::StockGit)
        || spelling.is_tool()
        || command.program().contains(['/', '.'])
    {
        return Vec::new();
    }
    let mut names = sentences::terms(command.task());
    names.retain(|term| {
        let is_own = command.is_project_task() || sentences::term(command.program()).as_ref() == Some(term);
        !CUES.commonplace.contains(term) && (is_own || CUES.about_work.contains(term))
    });
    names
}

impl<'s> Theme<'s> {
    fn topic(&mut self, deeds: &Deeds, company: &Company) -> Topic {
        let key = format!("said:{}", self.terms.join("+"));
        let is_reversal = self.keep_latest_stance().is_some();
        self.sort_by_clarity();
        let moments = moments(&self.sentences);
        let kind = if is_reversal || self.is_rule(deeds) { TopicKind::Rule } else { TopicKind::Request };
        let mut topic = Topic::new(kind, key, &self.title(), &moments, deeds.history);
        let mut quoted = HashSet::new();
        for sentence in &self.sentences {
            let is_on_theme =
                self.terms.iter().all(|term| sentence.terms.contains(term)) || self.insists(sentence, deeds);
            let is_wanted = topic.wordings.is_empty()
                || topic.wordings.len() < MOST_WORDINGS && is_on_theme && !sentence.is_dated;
            if is_wanted && quoted.insert(&sentence.terms[..sentence.terms.len().min(8)]) {
                let occurrence = deeds.history.occurrence(sentence.moment);
                topic.wordings.push(Quote { text: guard::clean(&sentence.text), occurrence });
            }
        }
        let first = self.sentences.iter().min_by_key(|sentence| sentence.moment.at);
        topic.other_keys.extend(first.map(|sentence| format!("said:{}", sentence.terms.join("+"))));
        topic.subjects = self.subjects(deeds);
        if topic.sessions > 1 {
            let is_named = |task: &str| {
                let mut terms = sentences::terms(task).into_iter();
                terms.any(|term| {
                    self.terms.contains(&term) && deeds.names.contains(&term) && self.allows(&term)
                })
            };
            topic.steps = company.steps(&moments, is_named);
            topic.files = company.files(&moments);
        }
        topic.doubt = self.doubt(&topic, deeds);
        topic.ranked()
    }

    fn is_rule(&self, deeds: &Deeds) -> bool {
        let insisted_in = sessions(self.sentences.iter().filter(|sentence| self.insists(sentence, deeds)));
        match sessions(&self.sentences) {
            1 => true,
            // Sentences that share only a name may say quite different things of it.
            said_in if self.terms.len() == 1 => {
                let is_heeded = |sentence: &&&Sentence| {
                    sentence.terms.len() <= 4
                        && deeds.ran[sentence.moment.exchange].contains(&self.terms[0])
                            == self.allows(&self.terms[0])
                };
                insisted_in > 1
                    && insisted_in * 3 >= said_in * 2
                    && sessions(self.sentences.iter().filter(is_heeded)) * 2 >= said_in
            }
            said_in => insisted_in > 1 && insisted_in * 3 >= said_in,
        }
    }

    /// The sessions in which the user said it as something to do, and did not merely mention it.
    fn asked_in(&self) -> usize {
        sessions(self.sentences.iter().filter(|sentence| {
            let clause = sentence.clause_about(&self.terms);
            clause.is_direct && self.terms.iter().all(|term| clause.position_of(term).is_some())
        }))
    }

    fn doubt(&self, topic: &Topic, deeds: &Deeds) -> Option<Doubt> {
        let is_about_work = self.is_about_work(deeds);
        let is_brief = topic.last_seen - topic.first_seen < ONE_SITTING && topic.sessions < MANY_SESSIONS;
        if self.sentences.iter().all(|sentence| sentence.is_dated)
            || topic.sessions > 1 && is_brief && !self.stands_alone(deeds)
        {
            return Some(Doubt::OneOff);
        }
        let is_sound = match topic.kind {
            TopicKind::Rule if topic.sessions == 1 => is_about_work && self.stands_alone(deeds),
            TopicKind::Rule => is_about_work,
            _ => {
                // A request is worth keeping for what it leads to, or because it is so regular that it is a rule.
                let leads_somewhere = !topic.files.is_empty()
                    || topic
                        .steps
                        .iter()
                        .any(|step| step.forms[0].is_particular || step.task.contains(" api "));
                let asked_in = self.asked_in();
                let names_means =
                    self.has_instrument() || self.terms.iter().any(|term| CUES.about_work.contains(term));
                let is_regular = asked_in >= 3
                    && asked_in * 5 >= topic.sessions * 2
                    && self.terms.len() > 1
                    && names_means;
                let is_done_so = leads_somewhere
                    && asked_in > 1
                    && (is_about_work || asked_in > 2)
                    && self.terms.len() > 1;
                topic.sessions >= 3 && (is_regular || is_done_so)
            }
        };
        match is_sound {
            true => None,
            false if is_about_work => Some(Doubt::TooFewSessions),
            false => Some(Doubt::OneOff),
        }
    }

    /// The words, as first written, for the names and means of working that several sentences have.
    fn subjects(&self, deeds: &Deeds) -> Vec<String> {
        let clearest = self.sentences[0];
        let mut subjects = Vec::new();
        let mut seen = HashSet::new();
        for word in crate::text::words(&clearest.text) {
            let Some(term) = sentences::term(&word.to_lowercase()) else { continue };
            let is_subject = CUES.about_work.contains(&term)
                || deeds.names.contains(&term)
                || clearest.names.contains(&term);
            let users = self.sentences.iter().filter(|sentence| sentence.terms.contains(&term)).count();
            if is_subject && users * 2 > self.sentences.len() && seen.insert(term) {
                subjects.push(word.to_owned());
            }
        }
        subjects.truncate(4);
        subjects
    }

    fn tone(&self, sentence: &Sentence) -> Tone {
        sentence.clause_about(&self.terms).tone
    }

    fn insists(&self, sentence: &Sentence, deeds: &Deeds) -> bool {
        let exchange = &deeds.history.exchanges[sentence.moment.exchange];
        let is_short = sentence.terms.len() <= 8;
        let was_left_out = is_short && deeds.names_one_run_only(sentence, false);
        self.tone(sentence) >= Tone::Reproach
            || self.tone(sentence) == Tone::Obligation && exchange.follows_work
            || is_short && exchange.follows_setback
            || was_left_out && sentence.is_question
            || deeds.is_swap(sentence)
    }

    /// Whether one sentence is enough to make a rule.
    fn stands_alone(&self, deeds: &Deeds) -> bool {
        let sentence = self.sentences[0];
        let is_lasting = self.tone(sentence) == Tone::Lasting && !sentence.is_question;
        let is_heeded_swap =
            deeds.is_swap(sentence) && sentence.terms.iter().any(|term| sentence.forbids(term) == Some(true));
        !sentence.is_dated && (is_lasting || is_heeded_swap)
    }

    /// Whether its own terms, or a term in most of its sentences, name a means of working.
    fn is_about_work(&self, deeds: &Deeds) -> bool {
        let is_means = |term: &String| CUES.about_work.contains(term) || deeds.names.contains(term);
        let mut users = HashMap::<&String, HashSet<usize>>::new();
        for sentence in &self.sentences {
            for term in sentence.terms.iter().filter(|term| is_means(term)) {
                users.entry(term).or_default().insert(sentence.moment.session);
            }
        }
        let total = sessions(&self.sentences);
        let is_usual = total > 2 && users.values().any(|users| users.len() * 5 >= total * 3);
        self.terms.iter().any(is_means) || is_usual || self.has_instrument()
    }

    /// Whether most sessions ask for the work to be done with one of its terms.
    fn has_instrument(&self) -> bool {
        let names_instrument = |sentence: &&&Sentence| {
            let clause = sentence.clause_about(&self.terms);
            clause.is_direct && self.terms.iter().any(|term| clause.works_with(term))
        };
        let named_in = sessions(self.sentences.iter().filter(names_instrument));
        named_in >= 3 && named_in * 5 >= sessions(&self.sentences) * 2
    }

    fn allows(&self, term: &str) -> bool {
        self.sentences.iter().find_map(|sentence| sentence.forbids(term)) != Some(true)
    }

    /// If the latest order says the opposite of earlier ones, drops all that came before it, and gives its time.
    fn keep_latest_stance(&mut self) -> Option<Millis> {
        self.sentences.sort_by_key(|sentence| Reverse(sentence.moment.at));
        let orders: Vec<&Sentence> = self
            .sentences
            .iter()
            .copied()
            .filter(|sentence| {
                self.tone(sentence) >= Tone::Order && !sentence.is_dated && !sentence.is_question
            })
            .collect();
        let latest = orders.first()?;
        let opposes = |earlier: &&&Sentence| {
            self.terms.iter().any(|term| {
                latest.forbids(term).zip(earlier.forbids(term)).is_some_and(|(now, then)| now != then)
            })
        };
        let overruled_at = orders.iter().find(opposes)?.moment.at;
        let reversed_at = latest.moment.at;
        if overruled_at == reversed_at {
            return None;
        }
        self.sentences.retain(|sentence| sentence.moment.at > overruled_at);
        Some(reversed_at)
    }

    /// First comes a direct order that holds what the others share, and little else.
    fn sort_by_clarity(&mut self) {
        let mut users = HashMap::<&String, HashSet<usize>>::new();
        for sentence in &self.sentences {
            for term in &sentence.terms {
                users.entry(term).or_default().insert(sentence.moment.session);
            }
        }
        let total = sessions(&self.sentences) as f64;
        let clarity = |sentence: &Sentence| {
            let clause = sentence.clause_about(&self.terms);
            let terms: BTreeSet<&String> = sentence.terms.iter().collect();
            let shared: f64 = terms.iter().map(|term| (users[*term].len() - 1) as f64 / total).sum();
            let mut clarity = shared / (terms.len() as f64 + 3.0);
            clarity += match clause.tone {
                Tone::Lasting => 0.3,
                Tone::Order => 0.2,
                Tone::Obligation => 0.1,
                Tone::Reproach | Tone::Plain => 0.0,
            };
            let has_all_terms = self.terms.iter().all(|term| clause.position_of(term).is_some());
            for (holds, weight) in [
                (clause.is_direct, 0.2),
                (has_all_terms, 0.3),
                (!sentence.is_question, 0.35),
                (!sentence.is_dated, 0.4),
            ] {
                if holds {
                    clarity += weight;
                }
            }
            (clarity * 1000.0) as i64
        };
        let mut sentences = self.sentences.clone();
        sentences.sort_by_cached_key(|sentence| Reverse((clarity(sentence), sentence.moment.at)));
        self.sentences = sentences;
    }

    /// The heart of what is said: of each sentence's words up to the theme's terms, those that the other
    /// sentences bear out best.
    fn title(&self) -> String {
        let total = sessions(&self.sentences);
        let mut users = HashMap::<&String, HashSet<usize>>::new();
        for sentence in &self.sentences {
            for term in &sentence.terms {
                users.entry(term).or_default().insert(sentence.moment.session);
            }
        }
        let is_shared = |word: &String| {
            let users = sentences::term(word).and_then(|term| users.get(&term));
            users.is_some_and(|users| total == 1 || users.len() > 1 && users.len() * 2 >= total)
        };
        let mut best: Option<(i64, Vec<&String>)> = None;
        for (position, sentence) in self.sentences.iter().take(MOST_WORDINGS * 2).enumerate() {
            let clause = sentence.clause_about(&self.terms);
            let words = heart(clause, &self.terms, is_shared);
            let strays = words
                .iter()
                .skip(1)
                .filter(|word| sentences::term(word).is_some() && !is_shared(word))
                .count();
            let missing = self.terms.iter().filter(|term| clause.position_of(term).is_none()).count();
            let is_order =
                clause.is_direct && words.first().is_some_and(|first| std::ptr::eq(*first, &clause.words[0]));
            let flaws =
                2 * strays + 8 * missing + 5 * usize::from(!is_order) + 2 * usize::from(sentence.is_question);
            let score = -10 * flaws as i64 - position as i64;
            if best.as_ref().is_none_or(|(best, _)| score > *best) {
                best = Some((score, words));
            }
        }
        let mut words: Vec<&str> =
            best.into_iter().flat_map(|(_, words)| words).map(String::as_str).collect();
        if let Some(first) = words.first_mut().filter(|first| matches!(**first, "not" | "dont")) {
            *first = "do not";
        }
        let is_unspaced = words.iter().any(|word| word.starts_with(is_unspaced));
        words.join(if is_unspaced { "" } else { " " })
    }
}

/// A clause's words as far as the last of `terms`, and on while they are shared, as in "table driven tests".
fn heart<'c>(clause: &'c Clause, terms: &[String], is_shared: impl Fn(&String) -> bool) -> Vec<&'c String> {
    let positions: Vec<usize> = terms.iter().filter_map(|term| clause.position_of(term)).collect();
    let first = positions.iter().copied().min().unwrap_or_default();
    let mut end = positions.iter().max().map_or(clause.words.len(), |last| last + 1);
    let is_shown = |word: &&String| !CUES.articles.contains(word);
    let length = |end: usize| clause.words[..end].iter().filter(is_shown).count();
    while let Some(step) = clause.words[end..].iter().take(3).position(&is_shared) {
        let skipped = &clause.words[end..end + step];
        if length(end + step + 1) > MOST_TITLE_WORDS
            || skipped.iter().any(|word| sentences::term(word).is_some())
        {
            break;
        }
        end += step + 1;
    }
    let is_unspaced = clause.words.iter().any(|word| word.starts_with(is_unspaced));
    let start = if is_unspaced || clause.is_direct && length(end) <= MOST_TITLE_WORDS { 0 } else { first };
    clause.words[start..end].iter().filter(is_shown).take(MOST_TITLE_WORDS * 2).collect()
}
