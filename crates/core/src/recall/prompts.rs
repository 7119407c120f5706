//! What is sent with a prompt: the skills that it names or triggers, and pointers to those that rank best.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashSet;

use super::select::{POINTER_BYTES, Ranked, SUGGESTIONS, Wanted};
use super::{Catalogue, Conversation, Delivered, Message, PromptSelection, Recall, Sent};
use crate::search::Card;
use crate::search::query::Query;
use crate::search::segment::hash;

/// The confidence that a suggestion needs. docs/benchmarks.md has what it lets through.
pub const THRESHOLD: f32 = 2.9;
const RANKED: usize = 10;
/// More triggers than this matching one prompt is noise, and more than a message could hold.
const MAX_TRIGGERED: usize = 24;
const MAX_CANDIDATES: usize = 4 * MAX_TRIGGERED;

impl Recall<'_, '_> {
    /// All that goes with a prompt, in the order in which it gets the room: what the prompt calls for, the
    /// catalogue if that is due, and pointers to skills that are newer than the catalogue.
    pub fn for_turn(
        &self,
        prompt: &str,
        file: Option<&str>,
        catalogue: Catalogue,
        conversation: &mut Conversation,
        message: &mut Message,
    ) -> PromptSelection {
        let selection = self.for_prompt(prompt, file, conversation, message);
        let comes_with_a_prompt = match catalogue {
            Catalogue::AtStart => conversation.entries.contains(&Sent::Compacted),
            Catalogue::WithFirstPrompt | Catalogue::ListedByHost { .. } => true,
        };
        if comes_with_a_prompt && conversation.started().is_none() {
            self.start(catalogue, conversation, message);
        }
        self.announce_new(conversation, message);
        selection
    }

    /// Sends the bodies that a prompt calls for, and pointers to the skills that rank best.
    pub fn for_prompt(
        &self,
        prompt: &str,
        file: Option<&str>,
        conversation: &mut Conversation,
        message: &mut Message,
    ) -> PromptSelection {
        let query = Query::new(prompt, file.map(|file| self.audience.within_project(file)));
        let scores = self.index.scores(&query);
        let mut wanted = self.named(&query);
        wanted.extend(self.always_on());
        wanted.extend(self.due_at_files(file.as_slice(), conversation));
        wanted.extend(self.triggered(&query, &scores));

        let mut selection = PromptSelection::default();
        let keep_free =
            if self.settings.recall_suggest { POINTER_BYTES * SUGGESTIONS } else { POINTER_BYTES };
        let too_large = self.send_bodies(wanted, keep_free, conversation, message, &mut selection);
        let suggestions = self.rank(&query, &scores, &too_large, &mut selection);
        let pointers = too_large.into_iter().take(SUGGESTIONS).chain(suggestions).collect();
        self.send_pointers(pointers, conversation, message, &mut selection);
        selection
    }

    /// The skills that have a trigger in the prompt, the best scoring first.
    fn triggered(&self, query: &Query, scores: &[f32]) -> Vec<Wanted> {
        let mut candidates = self.index.maybe_triggered(query);
        candidates.sort_by(|a, b| scores[*b].total_cmp(&scores[*a]));
        let mut triggered = Vec::new();
        for position in candidates.into_iter().take(MAX_CANDIDATES) {
            let Some(card) = self.index.card(position) else { continue };
            // A commonplace trigger counts only for a skill that also scores well.
            let counts = |phrase: &str| scores[position] >= THRESHOLD || !self.index.is_commonplace(phrase);
            if let Some(why) = query.trigger(&card.traits.triggers, &counts) {
                triggered.push(Wanted::new(card, why));
            }
            if triggered.len() == MAX_TRIGGERED {
                break;
            }
        }
        triggered
    }

    /// Fills in the ranking, and returns the skills to suggest.
    fn rank(
        &self,
        query: &Query,
        scores: &[f32],
        too_large: &[Wanted],
        selection: &mut PromptSelection,
    ) -> Vec<Wanted> {
        // Scores are positive, so their bits are in their order. A heap finds the best few without sorting all.
        let mut scoring = Vec::with_capacity(scores.len());
        for (position, score) in scores.iter().enumerate() {
            if *score > 0.0 {
                scoring.push((score.to_bits(), Reverse(position)));
            }
        }
        let mut best_first = BinaryHeap::from(scoring);
        selection.ranked.reserve(RANKED);
        selection.explanation.reserve(RANKED);
        let mut suggestions = Vec::new();
        while selection.ranked.len() < RANKED
            && let Some((bits, Reverse(position))) = best_first.pop()
        {
            let Some(card) = self.index.card(position) else { continue };
            let score = f32::from_bits(bits);
            let withheld = self.audience.withheld(&card);
            if withheld.is_none() {
                let description = card.description.clone();
                selection.ranked.push(Ranked {
                    name: card.name.clone(),
                    score,
                    scope: card.scope,
                    description,
                });
            }
            let is_explained = selection.explanation.iter().any(|explained| explained.name == card.name);
            if is_explained || too_large.iter().any(|wanted| wanted.card.name == card.name) {
                continue;
            }
            // One that was suggested earlier keeps its place, so that no worse one moves up.
            let held_back = withheld.or_else(|| self.never_pushed(&card));
            match self.reason_to_suggest(&card, score, query, suggestions.len()) {
                Ok(why) if held_back.is_none() => suggestions.push(Wanted::new(card, why)),
                Ok(why) | Err(why) => selection.explain(&card, Delivered::Nothing, held_back.unwrap_or(why)),
            }
        }
        suggestions
    }

    /// Why a skill is suggested, or else why it is not.
    fn reason_to_suggest(
        &self,
        card: &Card,
        score: f32,
        query: &Query,
        better_ones: usize,
    ) -> Result<String, String> {
        if !self.settings.recall_suggest {
            return Err("`recall.suggest` is off".into());
        }
        let why = if score >= THRESHOLD {
            format!("its score {score:.1} is among the best, and over {THRESHOLD}")
        } else if let Some(trigger) = card.traits.triggers.iter().find(|trigger| query.nearly_has(trigger)) {
            format!("the prompt nearly has its trigger {trigger:?}")
        } else {
            return Err(format!("its score {score:.1} is under {THRESHOLD}, which a suggestion needs"));
        };
        if better_ones == SUGGESTIONS {
            return Err(format!("{SUGGESTIONS} others score higher than its {score:.1}"));
        }
        Ok(why)
    }

    fn named(&self, query: &Query) -> Vec<Wanted> {
        let names: FxHashSet<u64> = query.names.iter().map(|name| hash(name)).collect();
        let mut named = Vec::new();
        if names.is_empty() {
            return named;
        }
        for (position, _) in self.index.all().filter(|(_, row)| names.contains(&row.name)).take(MAX_TRIGGERED)
        {
            if let Some(card) = self.index.card(position) {
                let wanted = Wanted::new(card, "the prompt names it".into());
                named.push(Wanted { is_named: true, repeats_pointer: true, ..wanted });
            }
        }
        named
    }
}
