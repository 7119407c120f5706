//! Decides what is sent: at the start of a conversation, for a prompt, and after a failure.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::path::PathBuf;

use rustc_hash::{FxHashMap, FxHashSet};
use schemars::JsonSchema;
use serde::Serialize;

use super::index::Position;
use super::{Audience, Conversation, Message, SearchIndex, Sent};
use crate::library::Scope;
use crate::search::Card;
use crate::search::query::Query;
use crate::search::segment::{ALWAYS_ON, HIDDEN, hash};
use crate::settings::Settings;
use crate::shell::{Command, Role};
use crate::skill::SkillFile;
use crate::time::Millis;

/// The confidence that a suggestion needs. docs/benchmarks.md has what it lets through.
pub const THRESHOLD: f32 = 2.9;
const SUGGESTIONS: usize = 3;
const RANKED: usize = 10;
/// Room that bodies leave for pointers, and for a catalogue.
const POINTER_BYTES: usize = 500;
const CATALOGUE_BYTES: usize = 2000;
/// More triggers than this matching one prompt is noise, and more than a message could hold.
const MAX_TRIGGERED: usize = 24;
const MAX_CANDIDATES: usize = 4 * MAX_TRIGGERED;
const SENT_EARLIER: &str = "it was sent earlier in this conversation";

/// A skill's path, if it has one, and its text as it is now.
type Opened = (Option<PathBuf>, SkillFile);

pub struct Recall<'a, 'w> {
    pub index: &'a SearchIndex,
    pub audience: &'a Audience<'w>,
    pub settings: &'a Settings,
    pub open: &'a dyn Fn(&Card) -> Option<Opened>,
    pub now: Millis,
}

/// How a conversation gets the list of skills.
#[derive(Clone, Copy)]
pub enum Catalogue {
    /// When its host says that it has started, and with the first prompt after a compaction.
    AtStart,
    /// With its first prompt, since nothing tells of a start.
    WithFirstPrompt,
    /// Its host listed them itself at this time, all but `left_out`.
    ListedByHost { at: Millis, left_out: usize },
}

/// How much of a skill was sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Delivered {
    Body,
    Pointer,
    Nothing,
}

#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct Selection {
    pub ranked: Vec<Ranked>,
    /// The bodies sent.
    pub triggered: Vec<String>,
    /// The pointers sent.
    pub suggested: Vec<String>,
    pub explanation: Vec<Explanation>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Ranked {
    pub name: String,
    pub score: f32,
    pub scope: Scope,
    pub description: String,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Explanation {
    pub name: String,
    pub sent: Delivered,
    pub why: String,
}

/// A skill whose body is called for.
struct Wanted {
    card: Card,
    why: String,
    is_named: bool,
}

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
    ) -> Selection {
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

    /// Adds the always-on bodies and the catalogue. A host that lists skills itself is told only how
    /// many it was not shown.
    pub fn start(&self, catalogue: Catalogue, conversation: &mut Conversation, message: &mut Message) {
        self.send(self.always_on(), CATALOGUE_BYTES, conversation, message);
        let has_started = conversation.started().is_some();
        if let Catalogue::ListedByHost { at, left_out } = catalogue {
            conversation.entries.push(Sent::Catalogue(at));
            message.note_left_out(if has_started { 0 } else { left_out });
        } else if !has_started {
            conversation.entries.push(Sent::Catalogue(self.now));
            self.catalogue(conversation, message);
        }
    }

    pub fn catalogue(&self, conversation: &Conversation, message: &mut Message) {
        let is_offered = |found: &_| match self.index.row(*found).flags {
            0 => true,
            flags => {
                flags & HIDDEN == 0
                    && self.index.card(*found).is_some_and(|card| {
                        self.audience.misfit(&card).is_none()
                            && !(card.traits.always_on && conversation.has_body(&card.name))
                    })
            }
        };
        let offered: Vec<_> = self.index.by_usefulness().into_iter().filter(is_offered).collect();
        let listed = offered
            .iter()
            .take_while(|found| {
                self.index
                    .card(**found)
                    .filter(|card| card.scope != Scope::External)
                    .is_none_or(|card| message.add_entry(&card))
            })
            .count();
        message.note_left_out(offered.len() - listed);
    }

    /// Points to skills that have come since the conversation got its catalogue.
    fn announce_new(&self, conversation: &mut Conversation, message: &mut Message) {
        let Some(started) = conversation.started() else { return };
        let recent = self
            .index
            .all()
            .filter(|(_, row)| row.touched > started)
            .take(MAX_TRIGGERED)
            .filter_map(|(found, _)| self.index.card(found));
        let new = recent
            .filter(|card| {
                card.generation <= 1
                    && card.scope != Scope::External
                    && self.audience.withheld(card).is_none()
            })
            .take(SUGGESTIONS);
        self.send_pointers(
            new.map(|card| Wanted { card, why: String::new(), is_named: false }),
            conversation,
            message,
            &mut Selection::default(),
        );
    }

    /// Sends the bodies that a prompt calls for, and pointers to the skills that rank best.
    pub fn for_prompt(
        &self,
        prompt: &str,
        file: Option<&str>,
        conversation: &mut Conversation,
        message: &mut Message,
    ) -> Selection {
        let query = Query::new(prompt, file.map(|file| self.audience.within_project(file)));
        let scores = self.index.scores(&query);
        let mut wanted = self.named(&query);
        wanted.extend(self.always_on());
        wanted.extend(self.triggered(&query, &scores));

        let mut selection = Selection::default();
        let keep_free =
            if self.settings.recall_suggest { POINTER_BYTES * SUGGESTIONS } else { POINTER_BYTES };
        let too_large = self.send_bodies(wanted, keep_free, conversation, message, &mut selection);
        let suggestions = self.rank(scores, &too_large, &mut selection);
        self.send_pointers(
            too_large.into_iter().take(SUGGESTIONS).chain(suggestions),
            conversation,
            message,
            &mut selection,
        );
        selection
    }

    /// The skills that have a trigger in the prompt, the best scoring first.
    fn triggered(&self, query: &Query, scores: &[(f32, Position)]) -> Vec<Wanted> {
        let mut candidates: FxHashMap<Position, f32> = FxHashMap::default();
        let mut in_order = self.index.maybe_triggered(query);
        if !in_order.is_empty() {
            candidates.extend(in_order.iter().map(|position| (*position, 0.0)));
            for (score, position) in scores {
                candidates.entry(*position).and_modify(|own| *own = *score);
            }
        }
        in_order.sort_by(|a, b| candidates[b].total_cmp(&candidates[a]));
        let mut triggered = Vec::new();
        for position in in_order.into_iter().take(MAX_CANDIDATES) {
            let Some(card) = self.index.card(position) else { continue };
            // A commonplace trigger counts only for a skill that also scores well.
            let counts =
                |phrase: &str| candidates[&position] >= THRESHOLD || !self.index.is_commonplace(phrase);
            if let Some(why) = query.trigger(&card.traits.triggers, &counts) {
                triggered.push(Wanted { why, card, is_named: false });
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
        scores: Vec<(f32, Position)>,
        too_large: &[Wanted],
        selection: &mut Selection,
    ) -> Vec<Wanted> {
        // Scores are positive, so their bits are in their order. A heap finds the best few without sorting all.
        let mut best_first: BinaryHeap<_> =
            scores.into_iter().map(|(score, position)| (score.to_bits(), Reverse(position))).collect();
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
            match withheld
                .or_else(|| self.never_pushed(&card))
                .or_else(|| self.not_suggested(score, suggestions.len()))
            {
                Some(why) => selection.explain(&card, Delivered::Nothing, why),
                None => {
                    let why = format!("its score {score:.1} is among the best, and over {THRESHOLD}");
                    suggestions.push(Wanted { card, why, is_named: false });
                }
            }
        }
        suggestions
    }

    fn not_suggested(&self, score: f32, better_ones: usize) -> Option<String> {
        if !self.settings.recall_suggest {
            Some("`recall.suggest` is off".into())
        } else if score < THRESHOLD {
            Some(format!("its score {score:.1} is under {THRESHOLD}"))
        } else if better_ones == SUGGESTIONS {
            Some(format!("{SUGGESTIONS} others score higher than its {score:.1}"))
        } else {
            None
        }
    }

    /// Offers the skills that answer this failure.
    pub fn for_failure(
        &self,
        commands: &[Command],
        output: &str,
        conversation: &mut Conversation,
        message: &mut Message,
    ) -> Selection {
        let mut wanted = Vec::new();
        for command in commands.iter().filter(|command| matches!(command.role, Role::Work | Role::StockGit)) {
            let cards = self.index.answering(command.program()).filter_map(|found| self.index.card(found));
            let answers =
                cards.filter(|card| card.symptoms.iter().any(|symptom| symptom.matches(command, output)));
            wanted.extend(answers.map(|card| Wanted {
                card,
                why: "it answers this failure".into(),
                is_named: false,
            }));
        }
        self.send(wanted, POINTER_BYTES, conversation, message)
    }

    fn always_on(&self) -> Vec<Wanted> {
        let cards = self
            .index
            .all()
            .filter(|(_, row)| row.flags & ALWAYS_ON != 0)
            .filter_map(|(found, _)| self.index.card(found));
        cards.map(|card| Wanted { card, why: "it is always on".into(), is_named: false }).collect()
    }

    fn named(&self, query: &Query) -> Vec<Wanted> {
        let names: FxHashSet<u64> = query.names.iter().map(|name| hash(name)).collect();
        let named = self
            .index
            .all()
            .filter(|(_, row)| names.contains(&row.name))
            .filter_map(|(found, _)| self.index.card(found));
        named
            .take(if names.is_empty() { 0 } else { MAX_TRIGGERED })
            .map(|card| Wanted { card, why: "the prompt names it".into(), is_named: true })
            .collect()
    }

    fn never_pushed(&self, card: &Card) -> Option<String> {
        let why = if card.scope == Scope::External {
            "it is another tool's skill, which its host lists"
        } else {
            "`recall.push` is off"
        };
        (card.scope == Scope::External || !self.settings.recall_push).then(|| why.to_owned())
    }

    /// Sends a pointer for each body that does not fit.
    fn send(
        &self,
        wanted: Vec<Wanted>,
        keep_free: usize,
        conversation: &mut Conversation,
        message: &mut Message,
    ) -> Selection {
        let mut selection = Selection::default();
        let too_large = self.send_bodies(wanted, keep_free, conversation, message, &mut selection);
        self.send_pointers(too_large.into_iter(), conversation, message, &mut selection);
        selection
    }

    /// Returns those that did not fit.
    fn send_bodies(
        &self,
        wanted: Vec<Wanted>,
        keep_free: usize,
        conversation: &mut Conversation,
        message: &mut Message,
        selection: &mut Selection,
    ) -> Vec<Wanted> {
        let mut too_large = Vec::new();
        let mut seen = FxHashSet::default();
        for Wanted { card, why, is_named } in wanted {
            if !seen.insert(card.name.clone()) {
                continue;
            }
            let (path, file) = match self.open_for_sending(&card, is_named, conversation) {
                Ok(opened) => opened,
                Err(refusal) => {
                    selection.explain(&card, Delivered::Nothing, format!("{why}, but {refusal}"));
                    continue;
                }
            };
            if message.add_body(
                &card,
                path.as_deref(),
                &self.audience.with_warnings(&card, &file.body),
                keep_free,
            ) {
                conversation.note_body(&card, is_named, self.now);
                selection.triggered.push(card.name.clone());
                selection.explain(&card, Delivered::Body, why);
            } else {
                too_large.push(Wanted {
                    card,
                    why: format!("{why}, but its body is past the host's size limit"),
                    is_named,
                });
            }
        }
        too_large
    }

    /// The skill's file, or why its body is not sent.
    fn open_for_sending(
        &self,
        card: &Card,
        is_named: bool,
        conversation: &Conversation,
    ) -> Result<Opened, String> {
        let check = |card: &Card| {
            if is_named && card.scope != Scope::External {
                return Ok(());
            }
            self.audience.withheld(card).or_else(|| self.never_pushed(card)).map_or(Ok(()), Err)
        };
        check(card)?;
        if conversation.has_body(&card.name) {
            return Err(SENT_EARLIER.into());
        }
        let (path, file) = (self.open)(card).ok_or("its file is gone or broken")?;
        // The file is the last word: it may have been edited since it was indexed.
        check(&Card { traits: file.traits.clone(), ..card.clone() })?;
        Ok((path, file))
    }

    fn send_pointers(
        &self,
        wanted: impl Iterator<Item = Wanted>,
        conversation: &mut Conversation,
        message: &mut Message,
        selection: &mut Selection,
    ) {
        for Wanted { card, why, is_named } in wanted {
            if !is_named && conversation.has_pointer(&card.name) {
                selection.explain(&card, Delivered::Nothing, format!("{why}, but {SENT_EARLIER}"));
                continue;
            }
            let unchanged =
                (self.open)(&card).filter(|(_, file)| file.traits.is_manual == card.traits.is_manual);
            if unchanged.is_some_and(|(path, _)| message.add_pointer(&card, path.as_deref())) {
                conversation.entries.push(Sent::Pointer(card.name.clone()));
                selection.suggested.push(card.name.clone());
                selection.explain(&card, Delivered::Pointer, why);
            } else {
                selection.explain(
                    &card,
                    Delivered::Nothing,
                    format!("{why}, but there is no room or its file has changed"),
                );
            }
        }
    }
}

impl Selection {
    fn explain(&mut self, card: &Card, sent: Delivered, why: String) {
        self.explanation.push(Explanation { name: card.name.clone(), sent, why });
    }
}
