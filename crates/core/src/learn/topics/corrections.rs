//! Gathers the corrections that have no cue and no phrase in common.
//!
//! "Why is there an unwrap in library code?" and "unwrap again" share one word, as thousands of sentences do.
//! But both are short answers to the agent's work, both [sound like a rule](super::rule_score), and the user has
//! hardly said "unwrap" in any other way. Together that makes them one rule. One sentence is enough if
//! the agent at once made a note of it in its own memory.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::count::{is_spread_out, moments, sessions};
use super::cues::{CUES, has_negation};
use super::history::History;
use super::rules::MOST_WORDINGS;
use super::sentences::{self, Sentence, Tone};
use super::themes::Theme;
use super::{Doubt, Quote, Topic, TopicKind, titles};
use crate::guard::{self, Clean};
use crate::time::Millis;
use crate::words::is_unspaced;

/// A longer message sets a task.
const LONGEST_MESSAGE_CHARS: usize = 300;
const MOST_WORDS: usize = 30;
/// The scores that each wording needs, that the best of several needs, and that one alone needs.
const POSSIBLE: f32 = -1.0;
const LIKELY: f32 = 1.0;
const SURE: f32 = 2.0;

/// Adds to `topics` the corrections that they lack. A sound one takes the place of the doubted topics that have no
/// other messages. `rule_terms` are those by which each sound rule among them was gathered.
pub(super) fn add(
    topics: &mut Vec<Topic>,
    rule_terms: &[Vec<String>],
    sentences: &[Sentence],
    history: &History,
) {
    let in_any: HashSet<u64> = topics.iter().flat_map(exchanges).collect();
    let in_sound: HashSet<u64> =
        topics.iter().filter(|topic| topic.doubt.is_none()).flat_map(exchanges).collect();
    // Such a sentence is another wording of that rule, or the one that the rule has overturned.
    let has_a_rules_terms = |sentence: &&Sentence| {
        rule_terms.iter().any(|terms| terms.iter().all(|term| sentence.terms.contains(term)))
    };
    let mut added = Vec::new();
    let mut keys = HashSet::new();
    for mut theme in themes(sentences, history) {
        if theme.sentences.iter().any(has_a_rules_terms) {
            continue;
        }
        theme.keep_latest_stance();
        let topic = topic(theme, sentences, history);
        let known = if topic.doubt.is_none() { &in_sound } else { &in_any };
        if exchanges(&topic).all(|exchange| !known.contains(&exchange)) && keys.insert(topic.key.clone()) {
            added.push(topic);
        }
    }
    let covered: HashSet<u64> = added.iter().flat_map(exchanges).collect();
    topics.retain(|topic| exchanges(topic).any(|exchange| !covered.contains(&exchange)));
    topics.extend(added);
}

fn exchanges(topic: &Topic) -> impl Iterator<Item = u64> {
    topic.occurrences.iter().map(|occurrence| occurrence.exchange)
}

/// The surest first. No message is in two, and a lone one comes last.
fn themes<'s>(sentences: &'s [Sentence], history: &History) -> Vec<Theme<'s>> {
    let possible: Vec<&Sentence> =
        sentences.iter().filter(|sentence| may_correct(sentence, history)).collect();
    let mut with_key = BTreeMap::<&[String], Vec<&Sentence>>::new();
    for sentence in &possible {
        for key in keys(sentence).filter(|key| is_telling(key)).collect::<BTreeSet<_>>() {
            with_key.entry(key).or_default().push(sentence);
        }
    }
    with_key.retain(|_, own| sessions(&*own) > 1 && own.iter().any(|sentence| sentence.rule_score >= LIKELY));
    let mut all_with_key = BTreeMap::<&[String], Vec<&Sentence>>::new();
    for sentence in sentences {
        for key in keys(sentence).filter(|key| with_key.contains_key(key)) {
            all_with_key.entry(key).or_default().push(sentence);
        }
    }
    let mut themes = Vec::new();
    for (key, own) in with_key {
        // "Tests" and "commit" are in all sorts of messages, so two corrections share them by chance.
        if message_count(&own) * 3 >= message_count(&all_with_key[key]) * 2 {
            themes.push(Theme { terms: key.to_vec(), sentences: own });
        }
    }
    let is_likely =
        |sentence: &Sentence| sentence.rule_score >= LIKELY || noted_title(sentence, history).is_some();
    let likely = possible.iter().filter(|sentence| is_likely(sentence));
    themes.extend(likely.filter_map(|sentence| Theme::of_one(sentence)));
    let weight =
        |theme: &Theme| theme.sentences.iter().map(|sentence| sentence.rule_score - POSSIBLE).sum::<f32>();
    themes.sort_by(|a, b| {
        let is_alone = |theme: &Theme| theme.sentences.len() == 1;
        is_alone(a).cmp(&is_alone(b)).then(weight(b).total_cmp(&weight(a)))
    });
    let mut taken = HashSet::new();
    themes.retain(|theme| {
        let exchanges = || theme.sentences.iter().map(|sentence| sentence.moment.exchange);
        let is_new = exchanges().all(|exchange| !taken.contains(&exchange));
        if is_new {
            taken.extend(exchanges());
        }
        is_new
    });
    themes
}

/// Its sentences have little in common, so it is named after the best one alone.
fn topic(mut theme: Theme, all: &[Sentence], history: &History) -> Topic {
    // An order says it more plainly than a complaint does, and that than a question. So does a short sentence.
    let form = |sentence: &Sentence| {
        (!sentence.is_question, sentence.tone() >= Tone::Order && sentence.rule_score >= 0.0)
    };
    let merit = |sentence: &Sentence| sentence.rule_score - sentence.text.split(' ').count() as f32 / 12.0;
    theme.sentences.sort_by(|a, b| form(b).cmp(&form(a)).then(merit(b).total_cmp(&merit(a))));
    let sentences = &theme.sentences;
    let best = sentences[0];
    let key = format!("corrected:{}", theme.terms.join("+"));
    let agents_title = noted_title(best, history);
    let is_sure = agents_title.is_some() || is_enough_alone(best);
    let title = agents_title.unwrap_or_else(|| titles::of_correction(best));
    let mut topic = Topic::new(TopicKind::Rule, key, &title, &moments(sentences), history);
    topic.other_keys.extend(theme.key_of_first_sentence());
    topic.is_loosely_worded = true;
    topic.occasions = theme.occasions();
    // A doubtful wording helps to show that the rule recurs, but may be about something else.
    let others = sentences[1..].iter().copied().filter(|sentence| sentence.rule_score >= 0.0);
    for sentence in [best].into_iter().chain(others).take(MOST_WORDINGS) {
        let text = wording(sentence, all, history);
        if topic.wordings.iter().all(|quote| quote.text != text) {
            topic.wordings.push(Quote { text, occurrence: history.occurrence(sentence.moment) });
        }
    }
    if topic.sessions == 1 && !is_sure {
        topic.doubt = Some(Doubt::TooFewSessions);
    } else if topic.sessions > 1 && !is_spread_out(sentences) {
        topic.doubt = Some(Doubt::OneOff);
    } else if let Some(at) = taken_back_at(best, &theme.terms, all) {
        topic.doubt = Some(Doubt::Reversed(at));
    }
    topic.ranked()
}

/// The words to quote for `sentence`. Its whole message is quoted if the agent made a note of that, or if it is only a
/// complaint: "a commit again" reads as its own opposite without the order that goes with it. But a message with
/// words for one task, such as "for now", is never quoted whole.
fn wording(sentence: &Sentence, all: &[Sentence], history: &History) -> Clean {
    let exchange = sentence.moment.exchange;
    let needs_its_message = noted_title(sentence, history).is_some() || !is_order(sentence);
    if needs_its_message
        && let Some(message) = &history.exchanges[exchange].message
        && !all.iter().any(|other| other.moment.exchange == exchange && other.is_dated)
    {
        return message.clone();
    }
    guard::clean(&sentence.text)
}

/// When the user later took the other side on one of `terms`. "You put emojis in again" does not forbid them
/// either, so only an order counts, or a sentence that says that the user has changed their mind.
fn taken_back_at(rule: &Sentence, terms: &[String], all: &[Sentence]) -> Option<Millis> {
    let is_opposed = |later: &Sentence| {
        let mut own_terms = terms.iter().filter(|term| !CUES.commonplace.contains(term));
        own_terms.any(|term| {
            later.terms.contains(term) && later.forbids(term) == stance(rule, term).map(|bans| !bans)
        })
    };
    let is_meant = |later: &Sentence| {
        later.tone() >= Tone::Order && later.rule_score >= POSSIBLE
            || later.tone() == Tone::Henceforth
            || CUES.retractions.is_among(&sentences::words(&later.text))
    };
    let mut later = all.iter().filter(|other| other.moment.at > rule.moment.at && !other.is_question);
    later.find(|later| !later.is_dated && is_opposed(later) && is_meant(later)).map(|later| later.moment.at)
}

/// Whether `sentence` is against `term`. A question turns it round: "why is there an unwrap?" is against one,
/// while "why didn't you add a test?" and "why is the test missing?" are for one.
fn stance(sentence: &Sentence, term: &str) -> Option<bool> {
    if !sentence.is_question {
        return sentence.forbids(term);
    }
    let is_missed =
        has_negation(&sentence.text) || CUES.omissions.is_among(&sentences::words(&sentence.text));
    Some(!is_missed)
}

/// Whether this sentence needs no second session: it is an order, and nearly all like it are rules.
fn is_enough_alone(sentence: &Sentence) -> bool {
    let is_sure = sentence.rule_score >= SURE && is_order(sentence) && sentence.terms.len() > 1;
    let says_it_lasts = sentence.rule_score >= LIKELY && sentence.tone() >= Tone::Lasting;
    (is_sure || says_it_lasts) && !sentence.is_question
}

fn is_order(sentence: &Sentence) -> bool {
    sentence.tone() >= Tone::Obligation || sentence.clauses.iter().any(|clause| clause.is_direct)
}

/// The agent's own name for this sentence, if it at once made a note of it for later sessions. It understood the
/// sentence better than any score does. A word in common shows that the note is about this, and not the day's work.
fn noted_title(sentence: &Sentence, history: &History) -> Option<String> {
    let exchange = &history.exchanges[sentence.moment.exchange];
    // After a question, the note holds the agent's answer.
    if exchange.message.as_ref()?.contains(['?', '？']) {
        return None;
    }
    let mut words = sentences::words(exchange.noted_as.as_ref()?);
    let kind = words.first()?;
    let is_on_conduct = CUES.notes_on_conduct.contains(kind);
    let may_be_rule =
        is_on_conduct || (!CUES.notes_on_facts.contains(kind) && sentence.rule_score >= POSSIBLE);
    if is_on_conduct {
        words.remove(0);
    }
    let is_about_it =
        words.iter().filter_map(|word| sentences::term(word)).any(|term| sentence.terms.contains(&term));
    if may_be_rule && is_about_it { Some(words.join(" ")) } else { None }
}

fn may_correct(sentence: &Sentence, history: &History) -> bool {
    let exchange = &history.exchanges[sentence.moment.exchange];
    // A program that types for the user signs its message, as with `[AUTO_CONTINUE]`.
    let is_remark =
        |message: &str| message.chars().count() <= LONGEST_MESSAGE_CHARS && !message.ends_with(']');
    (sentence.rule_score >= POSSIBLE || noted_title(sentence, history).is_some())
        && !sentence.is_dated
        && exchange.follows_work
        && exchange.message.as_deref().is_some_and(is_remark)
        && sentence.text.split(' ').count() <= MOST_WORDS
}

/// Each term, and each two in a row.
fn keys(sentence: &Sentence) -> impl Iterator<Item = &[String]> {
    sentence.terms.windows(1).chain(sentence.terms.windows(2))
}

/// In a script without spaces a term is one character, which is no word yet.
fn is_telling(key: &[String]) -> bool {
    let is_word = key.len() > 1 || !key[0].starts_with(is_unspaced);
    is_word && key.iter().all(|term| !CUES.complaining.contains(term))
}

fn message_count(sentences: &[&Sentence]) -> usize {
    sentences.iter().map(|sentence| sentence.moment.exchange).collect::<HashSet<_>>().len()
}
