//! Tells a rule from a request, and both from talk about the work itself.
//!
//! Users also repeat themselves about the feature of the week. So a theme is a rule only if it is about
//! the means of working, and the user insisted. Insisting shows in words such as "don't" and "why didn't
//! you", but also in any language: the user stopped the agent to say it, or the agent then changed course.

use std::collections::HashSet;

use super::command_names::CommandNames;
use super::company::Company;
use super::count::{is_spread_out, moments, sessions};
use super::cues::CUES;
use super::habits::FEWEST_SESSIONS;
use super::history::History;
use super::sentences::{self, Sentence, Tone};
use super::themes::{self, Theme};
use super::{Doubt, Quote, TaskStep, Topic, TopicKind, corrections, titles};
use crate::guard::Clean;
use crate::time::Millis;
use crate::{guard, text};

pub(super) const MOST_WORDINGS: usize = 6;
/// A sentence with more terms than this was not typed in haste to stop the agent.
const SHORT: usize = 8;
const FEW_WORDS: usize = 25;
/// Below this score, "never" is that of "never show a user's old reviews".
const PRODUCT_TALK: f32 = -2.0;

/// Something that the user told agents to keep away from.
pub(super) struct Ban {
    term: String,
    pub at: Millis,
}

impl Ban {
    /// "Mutation tests" are `cargo mutants`, so long terms are compared by how they start.
    pub fn covers(&self, task: &str) -> bool {
        let starts_alike =
            |term: &str| term.len().min(self.term.len()) > 4 && term.get(..4) == self.term.get(..4);
        sentences::terms(task).iter().any(|term| *term == self.term || starts_alike(term))
    }
}

/// A theme, with what is needed to judge it.
struct Judged<'a, 's> {
    theme: Theme<'s>,
    names: &'a CommandNames<'a>,
    history: &'a History,
    sessions: usize,
}

/// An order can be lost among many plain mentions of the same words: "never push tags by hand" among
/// twenty "push the tag". So the orders that no rule has taken up are gathered again by themselves, and
/// then each lasting one that is still left stands alone.
pub(super) fn find(sentences: &[Sentence], history: &History, company: &Company) -> (Vec<Topic>, Vec<Ban>) {
    let names = CommandNames::of(history);
    let mut found = Findings {
        history,
        company,
        names: &names,
        topics: Vec::new(),
        bans: Vec::new(),
        rule_terms: Vec::new(),
    };
    let all: Vec<&Sentence> = sentences.iter().collect();
    let lost_orders = found.judge(themes::find(&all, &names));
    let first_count = found.topics.len();
    let mut still_lost = found.judge(themes::find(&lost_orders, &names));
    still_lost.retain(|sentence| sentence.tone() >= Tone::Lasting);
    found.judge(still_lost.into_iter().filter_map(Theme::of_one).collect());

    // The later rounds add only rules. Their other topics would repeat those of the first.
    let later = found.topics.split_off(first_count);
    for topic in later.into_iter().filter(is_sound_rule) {
        if !found.topics.iter().any(|other| other.key == topic.key && other.doubt.is_none()) {
            found.topics.retain(|other| other.key != topic.key);
            found.topics.push(topic);
        }
    }
    corrections::add(&mut found.topics, &found.rule_terms, sentences, history);
    (found.topics, found.bans)
}

fn is_sound_rule(topic: &Topic) -> bool {
    topic.kind == TopicKind::Rule && topic.doubt.is_none()
}

struct Findings<'a> {
    history: &'a History,
    company: &'a Company<'a>,
    names: &'a CommandNames<'a>,
    topics: Vec<Topic>,
    bans: Vec<Ban>,
    /// Those by which each sound rule was gathered.
    rule_terms: Vec<Vec<String>>,
}

impl Findings<'_> {
    /// Adds a topic for each theme. Gives back the orders that were gathered with others and made no rule.
    fn judge<'s>(&mut self, themes: Vec<Theme<'s>>) -> Vec<&'s Sentence> {
        let mut lost_orders = Vec::new();
        for mut theme in themes {
            let is_reversal = theme.keep_latest_stance();
            theme.sort_by_clarity();
            let sessions = sessions(&theme.sentences);
            let judged = Judged { sessions, theme, names: self.names, history: self.history };
            let topic = judged.topic(self.company, is_reversal);
            let theme = judged.theme;
            if is_sound_rule(&topic) {
                self.rule_terms.push(theme.terms.clone());
                for term in &theme.terms {
                    if !CUES.commonplace.contains(term) && theme.forbids(term) {
                        self.bans.push(Ban { term: term.clone(), at: topic.last_seen });
                    }
                }
            } else if theme.sentences.len() > 1 {
                let is_order = |sentence: &&Sentence| sentence.tone() >= Tone::Order && !sentence.is_dated;
                lost_orders.extend(theme.sentences.into_iter().filter(is_order));
            }
            self.topics.push(topic);
        }
        lost_orders
    }
}

impl<'s> Judged<'_, 's> {
    fn topic(&self, company: &Company, is_reversal: bool) -> Topic {
        let theme = &self.theme;
        let moments = moments(&theme.sentences);
        let kind = if is_reversal || self.is_rule() || self.is_preference() {
            TopicKind::Rule
        } else {
            TopicKind::Request
        };
        let key = format!("said:{}", theme.terms.join("+"));
        let mut topic = Topic::new(kind, key, &titles::of(theme), &moments, self.history);
        topic.other_keys.extend(theme.key_of_first_sentence());
        topic.wordings = self.wordings();
        // The words of a command's name are no occasions: `db push` has nothing to do with git.
        match theme.sentences.iter().find_map(|sentence| self.names.forbidden_in(sentence)) {
            Some(command) => {
                topic.occasions = vec![format!("about to run {}", text::code(&command))];
                topic.forbidden = Some(guard::clean(&command));
            }
            None => topic.occasions = theme.occasions(),
        }
        if self.sessions > 1 {
            let is_wanted = |term: &String| {
                theme.terms.contains(term) && self.names.contains(term) && !theme.forbids(term)
            };
            topic.steps = company.steps(&moments, |task| sentences::terms(task).iter().any(is_wanted));
            topic.files = company.files(&moments);
        }
        topic.doubt = self.doubt(&topic, is_reversal);
        topic.files.retain(|file| self.is_news(file));
        topic.ranked()
    }

    fn wordings(&self) -> Vec<Quote> {
        let mut wordings = Vec::new();
        let mut quoted = HashSet::new();
        for sentence in &self.theme.sentences {
            let is_to_the_point = sentence.terms.len() <= SHORT || self.theme.is_asked_in(sentence);
            let is_on_theme = !sentence.is_dated
                && (self.theme.has_all_terms(sentence) && is_to_the_point || self.insists(sentence));
            let is_wanted = wordings.is_empty()
                || wordings.len() < MOST_WORDINGS && is_on_theme && !self.goes_against(sentence);
            let gist = (sentence.is_question, &sentence.terms[..sentence.terms.len().min(SHORT)]);
            if is_wanted && quoted.insert(gist) {
                let occurrence = self.history.occurrence(sentence.moment);
                // With no other wording to explain it, a sentence needs the one that follows.
                let text = match &sentence.sequel {
                    Some(sequel) if self.theme.sentences.len() == 1 => format!("{} {sequel}", sentence.text),
                    _ => sentence.text.clone(),
                };
                wordings.push(Quote { text: guard::clean(&text), occurrence });
            }
        }
        wordings
    }

    /// "Let's commit" is no wording of "never commit unless I ask".
    fn goes_against(&self, sentence: &Sentence) -> bool {
        let clearest = self.theme.sentences[0];
        let is_opposed =
            |term: &String| clearest.forbids(term) == Some(true) && sentence.forbids(term) == Some(false);
        sentence.tone() < Tone::Lasting && self.theme.terms.iter().any(is_opposed)
    }

    fn insists(&self, sentence: &'s Sentence) -> bool {
        let exchange = &self.history.exchanges[sentence.moment.exchange];
        let tone = self.theme.clause(sentence).tone;
        tone >= Tone::Reproach
            || tone == Tone::Obligation && exchange.follows_work
            || exchange.follows_setback && sentence.terms.len() <= SHORT
            || sentence.is_question && self.names.was_left_out(sentence)
            || self.names.is_swap(sentence)
    }

    fn is_rule(&self) -> bool {
        let theme = &self.theme;
        let insisted_in = theme.sessions_where(|sentence| self.insists(sentence));
        let [name] = &theme.terms[..] else {
            let pointed_in =
                theme.sessions_where(|sentence| self.insists(sentence) || self.names.was_left_out(sentence));
            return self.sessions == 1
                || insisted_in > 0 && pointed_in > 1 && insisted_in * 3 >= self.sessions;
        };
        // Sentences that share only a name may say quite different things of it, unless each had the same effect.
        let is_heeded = |sentence: &'s Sentence| {
            let is_pointed = self.insists(sentence) || self.names.was_left_out(sentence);
            is_pointed
                && sentence.terms.len() <= 4
                && self.names.ran_after(sentence, name) != theme.forbids(name)
        };
        let heeded_in = theme.sessions_where(is_heeded);
        self.sessions == 1 || insisted_in > 0 && heeded_in > 1 && heeded_in * 2 >= self.sessions
    }

    fn doubt(&self, topic: &Topic, is_reversal: bool) -> Option<Doubt> {
        let theme = &self.theme;
        let is_lasting = self.is_lasting(theme.sentences[0]);
        let is_commonplace = theme.terms.iter().all(|term| CUES.commonplace.contains(term));
        let is_drilled = topic.kind == TopicKind::Rule
            && theme.terms.len() > 1
            && theme.sessions_where(|sentence| theme.clause(sentence).tone >= Tone::Order) >= FEWEST_SESSIONS;
        if is_commonplace && !is_lasting && !is_drilled {
            return Some(Doubt::Ordinary);
        }
        let is_one_sitting = self.sessions > 1 && !is_spread_out(&theme.sentences) && !is_lasting;
        if is_one_sitting || theme.sentences.iter().all(|sentence| sentence.is_dated) {
            return Some(Doubt::OneOff);
        }
        let is_sound = match topic.kind {
            TopicKind::Rule if !is_lasting && self.says_nothing_plainly(topic) => false,
            TopicKind::Rule if is_lasting && theme.sentences[0].tone() == Tone::Henceforth => true,
            TopicKind::Rule if self.sessions == 1 => self.is_about_work() && (is_lasting || is_reversal),
            TopicKind::Rule => self.is_about_work() || self.is_insisted_on_throughout(topic),
            // "Fix the lint" is answered by the checks.
            _ if !topic.steps.is_empty() && topic.steps.iter().all(|step| step.purpose.is_check()) => false,
            _ => self.sessions >= FEWEST_SESSIONS && self.leads_somewhere(topic),
        };
        if is_sound {
            None
        } else if !self.is_about_work() {
            Some(Doubt::OneOff)
        } else if self.sessions >= FEWEST_SESSIONS {
            Some(Doubt::NoUsualAnswer)
        } else {
            Some(Doubt::TooFewSessions)
        }
    }

    /// Whether even its clearest sentence only mentions a name, or is a long word on one day's work that a
    /// second session happened to echo.
    fn says_nothing_plainly(&self, topic: &Topic) -> bool {
        let clearest = self.theme.sentences[0];
        let is_mere_name = sentences::words(&topic.title).len() == 1 && clearest.terms.len() > 2;
        let is_long = clearest.text.split(' ').count() > FEW_WORDS;
        is_mere_name || self.sessions == 2 && is_long && self.theme.clause(clearest).tone < Tone::Order
    }

    /// Whether this one sentence is enough to make a rule.
    fn is_lasting(&self, sentence: &'s Sentence) -> bool {
        // Deep in a long sentence, "always" is part of a design.
        let clause = self.theme.clause(sentence);
        let is_prominent =
            std::ptr::eq(clause, &sentence.clauses[0]) || sentence.text.split(' ').count() <= FEW_WORDS;
        let is_for_later = sentence.tone() == Tone::Henceforth;
        let is_about_product = sentence.rule_score < PRODUCT_TALK;
        let is_lasting_order = clause.tone >= Tone::Lasting && is_prominent && !is_about_product;
        let says_so = (is_lasting_order || is_for_later) && !sentence.is_question;
        let forbids = sentence.terms.iter().any(|term| sentence.forbids(term) == Some(true));
        !sentence.is_dated && (says_so || forbids && self.names.is_swap(sentence))
    }

    /// Whether its own terms, or a term that most of its sessions use, name a means of working.
    fn is_about_work(&self) -> bool {
        let is_means = |term: &str| CUES.is_about_work(term) || self.names.contains(term);
        let is_usual_means =
            |(term, count): (&str, usize)| is_means(term) && count >= 3 && count * 5 >= self.sessions * 3;
        self.theme.terms.iter().any(|term| is_means(term))
            || self.theme.term_counts().into_iter().any(is_usual_means)
            || self.has_instrument()
    }

    /// Whatever it is about, it is no feature if the user insists in session after session, on other files each time.
    fn is_insisted_on_throughout(&self, topic: &Topic) -> bool {
        let insisted_in = self.theme.sessions_where(|sentence| self.insists(sentence));
        insisted_in > FEWEST_SESSIONS && insisted_in * 4 >= self.sessions * 3 && topic.files.is_empty()
    }

    /// Whether many sessions ask for the work to be done with one of its terms.
    fn has_instrument(&self) -> bool {
        let named_in = self.theme.sessions_where(|sentence| {
            let clause = self.theme.clause(sentence);
            clause.is_direct && self.theme.terms.iter().any(|term| clause.works_with(term))
        });
        self.sessions > FEWEST_SESSIONS && named_in >= FEWEST_SESSIONS && named_in * 5 >= self.sessions * 2
    }

    /// To ask again and again for the same means, as in "review it with X", is as good as insisting.
    fn is_preference(&self) -> bool {
        self.theme.terms.len() > 1 && self.has_instrument()
    }

    /// "Update the changelog" needs no skill to say that it means `CHANGELOG.md`, and any work edits
    /// `src/*.ts`. It is news that "bump" means `package.json`, and where a new todo goes.
    fn is_news(&self, file: &str) -> bool {
        let is_named = sentences::terms(file).iter().any(|term| self.theme.terms.contains(term));
        is_named == file.contains('*')
    }

    /// Whether it is a request that agents answer in a way that is particular to the project.
    fn leads_somewhere(&self, topic: &Topic) -> bool {
        let theme = &self.theme;
        let is_telling = |step: &TaskStep| {
            let form = &step.forms[0];
            form.is_particular
                && !form.only_looks
                && !step.purpose.is_check()
                && step.sessions >= FEWEST_SESSIONS
        };
        // Commands that every agent knows are news as a sequence that the user calls for by a few words.
        let is_move = |step: &&TaskStep| !step.forms[0].only_looks && step.sessions >= FEWEST_SESSIONS;
        let is_shorthand = self.sessions > FEWEST_SESSIONS && topic.steps.iter().filter(is_move).count() > 1;
        // After "carry on", any file may happen to be edited.
        let is_its_file = |file: &Clean| self.is_news(file) && (file.contains('*') || self.is_about_work());
        let has_way =
            topic.files.iter().any(is_its_file) || topic.steps.iter().any(is_telling) || is_shorthand;
        let is_request = match theme.terms[..] {
            [_] => {
                theme.sessions_where(|sentence| sentence.terms.len() <= 2 && theme.is_asked_in(sentence)) * 2
                    > self.sessions
            }
            _ => {
                theme.sessions_where(|sentence| theme.is_asked_in(sentence))
                    > if self.is_about_work() { 1 } else { 2 }
            }
        };
        has_way && is_request
    }
}
