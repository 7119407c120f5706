//! Finds what each skill is there to prevent, so that upkeep can count it.

use std::collections::HashSet;

use super::topics::{self, CheckoutFacts, HistoryBuilder, Topic, TopicKind};
use crate::Result;
use crate::evidence::Transcripts;
use crate::library::{Draft, Library, Skill};
use crate::search::{Card, Symptom};
use crate::skill::Traits;
use crate::time::Millis;
use crate::upkeep::{Effect, Timeline, symptoms_of};

/// What is known of why a skill exists.
struct Motive {
    symptoms: Vec<Symptom>,
    /// The approved drafts that quote the user.
    drafts_with_quotes: Vec<Draft>,
    traits: Traits,
    made_at: Millis,
}

/// The effect of each of `skills`; `None` for one that answers neither a failure nor a correction.
pub(crate) fn of(library: &Library, skills: &[Skill]) -> Result<Vec<Option<Effect>>> {
    let mut motives = Vec::new();
    // One skill is read sooner than an index.
    let cards = if skills.len() == 1 { vec![None] } else { library.indexer().indexed_cards(skills) };
    for (skill, card) in skills.iter().zip(cards) {
        motives.push(Motive::of(library, skill, card)?);
    }
    if motives.iter().all(Option::is_none) {
        return Ok(vec![None; skills.len()]);
    }
    // Only the miner can tell that two sentences state one rule. It is slow, so it runs only if needed.
    let needs_rules = motives.iter().flatten().any(|motive| motive.symptoms.is_empty());
    let mut timeline = Timeline::default();
    let mut history = HistoryBuilder::default();
    Transcripts(library.partition()).each_evidence(|evidence| {
        timeline.add(&evidence);
        if needs_rules {
            history.add(evidence);
        }
    })?;
    let mut rules = topics::find(&history.finish(), &CheckoutFacts::default());
    rules.retain(|topic| topic.kind == TopicKind::Rule);
    Ok(motives.iter().map(|motive| motive.as_ref()?.effect(&timeline, &rules)).collect())
}

impl Motive {
    fn of(library: &Library, skill: &Skill, indexed: Option<Card>) -> Result<Option<Motive>> {
        let proposals = library.proposals().behind(skill)?;
        let (symptoms, traits) = match indexed {
            Some(card) if proposals.is_empty() => (card.symptoms, card.traits),
            _ => {
                let Ok(file) = library.skills().content(skill)?.parse() else { return Ok(None) };
                (symptoms_of(library, skill, &file)?, file.traits)
            }
        };
        let mut drafts_with_quotes = Vec::new();
        for proposal in proposals {
            if !proposal.draft.support.quotes.is_empty() {
                drafts_with_quotes.push(proposal.draft);
            }
        }
        if symptoms.is_empty() && drafts_with_quotes.is_empty() {
            return Ok(None);
        }
        let history = library.skills().history(skill)?;
        let first = history.iter().find(|revision| revision.generation == skill.first_generation);
        let made_at = first.map_or(skill.updated_at, |revision| revision.at);
        Ok(Some(Motive { symptoms, drafts_with_quotes, traits, made_at }))
    }

    fn effect(&self, timeline: &Timeline, rules: &[Topic]) -> Option<Effect> {
        if !self.symptoms.is_empty() {
            return Some(timeline.effect_on_failures(&self.symptoms, &self.traits, self.made_at));
        }
        let mut exchanges = HashSet::new();
        for rule in rules {
            if self.drafts_with_quotes.iter().any(|draft| states(draft, rule)) {
                exchanges.extend(rule.occurrences.iter().map(|occurrence| occurrence.exchange));
            }
        }
        if exchanges.is_empty() {
            return None;
        }
        Some(timeline.effect_on_corrections(&exchanges, &self.traits, self.made_at))
    }
}

/// Whether a draft was made from this rule, or quotes one of its wordings.
fn states(draft: &Draft, rule: &Topic) -> bool {
    let has_its_key = draft.keys.iter().any(|key| *key == rule.key || rule.other_keys.contains(key));
    let is_quoted = |wording: &str| draft.support.quotes.iter().any(|quote| quote.contains(wording));
    has_its_key || rule.wordings.iter().any(|wording| is_quoted(&wording.text))
}
