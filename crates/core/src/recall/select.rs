//! Decides what is sent: at the start of a conversation, for a prompt, and after a failure.

use std::collections::BinaryHeap;
use std::path::PathBuf;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use super::query::Query;
use super::segment::{ALWAYS_ON, HIDDEN, hash};
use super::{Audience, Card, Conversation, Message, Sent, Shelves};
use crate::library::Scope;
use crate::settings::Settings;
use crate::shell::{Command, Role};
use crate::skill::SkillFile;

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

/// A skill's path, if it has one, and its text as it is now.
type Opened = (Option<PathBuf>, SkillFile);

pub struct Recall<'a, 'w> {
    pub shelves: &'a Shelves,
    pub audience: &'a Audience<'w>,
    pub settings: &'a Settings,
    pub open: &'a dyn Fn(&Card) -> Option<Opened>,
}

#[derive(Debug, Default, Serialize)]
pub struct Selection {
    pub ranked: Vec<Ranked>,
    /// The bodies sent.
    pub triggered: Vec<String>,
    /// The pointers sent.
    pub suggested: Vec<String>,
    pub explanation: Vec<Explanation>,
}

#[derive(Debug, Serialize)]
pub struct Ranked {
    pub name: String,
    pub score: f32,
    pub scope: Scope,
    pub description: String,
}

#[derive(Debug, Serialize)]
pub struct Explanation {
    pub name: String,
    /// `body`, `pointer` or `nothing`.
    pub sent: &'static str,
    pub why: String,
}

/// A skill whose body is called for.
struct Wanted {
    card: Card,
    why: String,
    is_named: bool,
}

impl Recall<'_, '_> {
    /// Adds the always-on bodies and the catalogue. A host that lists skills itself is told only how
    /// many it was not shown.
    pub fn start(
        &self,
        conversation: &mut Conversation,
        message: &mut Message,
        unlisted_by_host: Option<usize>,
    ) {
        self.send(self.always_on(), CATALOGUE_BYTES, conversation, message);
        if conversation.started().is_some() {
            return;
        }
        conversation.entries.push(Sent::Catalogue(crate::time::now()));
        match unlisted_by_host {
            Some(left_out) => message.note_left_out(left_out),
            None => self.catalogue(conversation, message),
        }
    }

    pub fn catalogue(&self, conversation: &Conversation, message: &mut Message) {
        let is_offered = |found: &_| match self.shelves.row(*found).flags {
            0 => true,
            flags => {
                flags & HIDDEN == 0
                    && self.shelves.card(*found).is_some_and(|card| {
                        self.audience.misfit(&card).is_none()
                            && !(card.traits.always_on && conversation.has_body(&card.name))
                    })
            }
        };
        let offered: Vec<_> = self.shelves.by_usefulness().into_iter().filter(is_offered).collect();
        let listed = offered
            .iter()
            .take_while(|found| {
                self.shelves
                    .card(**found)
                    .filter(|card| card.scope != Scope::External)
                    .is_none_or(|card| message.add_entry(&card))
            })
            .count();
        message.note_left_out(offered.len() - listed);
    }

    /// Points to skills that have come since the conversation got its catalogue.
    pub fn announce_new(&self, conversation: &mut Conversation, message: &mut Message) {
        let Some(started) = conversation.started() else { return };
        let recent = self
            .shelves
            .all()
            .filter(|(_, row)| row.touched > started)
            .take(MAX_TRIGGERED)
            .filter_map(|(found, _)| self.shelves.card(found));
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

    pub fn for_prompt(
        &self,
        prompt: &str,
        file: Option<&str>,
        conversation: &mut Conversation,
        message: &mut Message,
    ) -> Selection {
        let query = Query::new(prompt, file.map(|file| self.audience.within_project(file)));
        let mut selection = Selection::default();
        let mut scores: BinaryHeap<_> = self
            .shelves
            .scores(&query)
            .into_iter()
            .map(|(score, found)| (score.to_bits(), std::cmp::Reverse(found)))
            .collect();
        let mut wanted = self.named(&query);
        wanted.extend(self.always_on());
        let mut maybe = self.shelves.maybe_triggered(&query);
        let candidates: FxHashSet<_> = maybe.iter().copied().collect();
        let scored =
            scores.iter().filter(|(_, found)| !candidates.is_empty() && candidates.contains(&found.0));
        let score_of: FxHashMap<_, _> = scored.map(|(score, found)| (found.0, *score)).collect();
        maybe.sort_by_key(|found| std::cmp::Reverse(score_of.get(found).copied()));
        let triggered = maybe.into_iter().take(MAX_CANDIDATES).filter_map(|found| {
            let (card, fits) = (
                self.shelves.card(found)?,
                score_of.get(&found).is_some_and(|score| f32::from_bits(*score) >= THRESHOLD),
            );
            let why = query
                .trigger(&card.traits.triggers, &|phrase| fits || !self.shelves.is_commonplace(phrase))?;
            Some(Wanted { why, card, is_named: false })
        });
        wanted.extend(triggered.take(MAX_TRIGGERED));
        let keep_free =
            if self.settings.recall_suggest { POINTER_BYTES * SUGGESTIONS } else { POINTER_BYTES };
        let too_large = self.send_bodies(wanted, keep_free, conversation, message, &mut selection);
        let mut places = SUGGESTIONS;
        let mut pointers = Vec::new();
        while selection.ranked.len() < RANKED
            && let Some((score, found)) = scores.pop()
        {
            let (Some(card), score) = (self.shelves.card(found.0), f32::from_bits(score)) else { continue };
            let withheld = self.audience.withheld(&card);
            let is_decided = selection.explanation.iter().any(|it| it.name == card.name)
                || too_large.iter().any(|it| it.card.name == card.name);
            if withheld.is_none() {
                selection.ranked.push(Ranked {
                    name: card.name.clone(),
                    score,
                    scope: card.scope,
                    description: card.description.clone(),
                });
            }
            let refusal = withheld.or_else(|| self.never_pushed(&card)).or_else(|| match () {
                _ if !self.settings.recall_suggest => Some("`recall.suggest` is off".into()),
                _ if score < THRESHOLD => Some(format!("its score {score:.1} is under {THRESHOLD}")),
                _ => (places == 0).then(|| format!("{SUGGESTIONS} others score higher than its {score:.1}")),
            });
            match refusal {
                _ if is_decided => {}
                Some(why) => selection.explain(&card, "nothing", why),
                None => {
                    // One that was suggested earlier keeps its place, so that no worse one moves up.
                    places -= 1;
                    pointers.push(Wanted {
                        card,
                        why: format!("its score {score:.1} is among the best, and over {THRESHOLD}"),
                        is_named: false,
                    });
                }
            }
        }
        self.send_pointers(
            too_large.into_iter().take(SUGGESTIONS).chain(pointers),
            conversation,
            message,
            &mut selection,
        );
        selection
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
            let cards =
                self.shelves.answering(command.program()).filter_map(|found| self.shelves.card(found));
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
            .shelves
            .all()
            .filter(|(_, row)| row.flags & ALWAYS_ON != 0)
            .filter_map(|(found, _)| self.shelves.card(found));
        cards.map(|card| Wanted { card, why: "it is always on".into(), is_named: false }).collect()
    }

    fn named(&self, query: &Query) -> Vec<Wanted> {
        let names: FxHashSet<u64> = query.names.iter().map(|name| hash(name)).collect();
        let named = self
            .shelves
            .all()
            .filter(|(_, row)| names.contains(&row.name))
            .filter_map(|(found, _)| self.shelves.card(found));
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
        let (mut too_large, mut seen) = (Vec::new(), FxHashSet::default());
        for Wanted { card, why, is_named } in
            wanted.into_iter().filter(|it| seen.insert(it.card.name.clone()))
        {
            let refusal = |card: &Card| match is_named && card.scope != Scope::External {
                true => None,
                false => self.audience.withheld(card).or_else(|| self.never_pushed(card)),
            };
            let sent_before = conversation
                .has_body(&card.name)
                .then(|| "it was sent earlier in this conversation".to_owned());
            let opened = refusal(&card).or(sent_before).map_or_else(
                || (self.open)(&card).ok_or_else(|| "its file is gone or broken".to_owned()),
                Err,
            );
            // The file is the last word: it may have been edited since it was indexed.
            match opened.and_then(|(path, file)| {
                refusal(&Card { traits: file.traits.clone(), ..card.clone() }).map_or(Ok((path, file)), Err)
            }) {
                Err(refusal) => selection.explain(&card, "nothing", format!("{why}, but {refusal}")),
                Ok((path, file))
                    if message.add_body(
                        &card,
                        path.as_deref(),
                        &self.audience.with_warnings(&card, &file.body),
                        keep_free,
                    ) =>
                {
                    conversation.note_body(&card, is_named);
                    selection.triggered.push(card.name.clone());
                    selection.explain(&card, "body", why);
                }
                Ok(_) => too_large.push(Wanted {
                    card,
                    why: format!("{why}, but its body is past the host's size limit"),
                    is_named,
                }),
            }
        }
        too_large
    }

    fn send_pointers(
        &self,
        wanted: impl Iterator<Item = Wanted>,
        conversation: &mut Conversation,
        message: &mut Message,
        selection: &mut Selection,
    ) {
        for Wanted { card, why, is_named } in wanted {
            let opened = (is_named || !conversation.has_pointer(&card.name)).then(|| (self.open)(&card));
            match opened {
                None => selection.explain(
                    &card,
                    "nothing",
                    format!("{why}, but it was sent earlier in this conversation"),
                ),
                Some(Some((path, file)))
                    if file.traits.is_manual == card.traits.is_manual
                        && message.add_pointer(&card, path.as_deref()) =>
                {
                    conversation.entries.push(Sent::Pointer(card.name.clone()));
                    selection.suggested.push(card.name.clone());
                    selection.explain(&card, "pointer", why);
                }
                Some(_) => selection.explain(
                    &card,
                    "nothing",
                    format!("{why}, but there is no room or its file has changed"),
                ),
            }
        }
    }
}

impl Selection {
    fn explain(&mut self, card: &Card, sent: &'static str, why: String) {
        self.explanation.push(Explanation { name: card.name.clone(), sent, why });
    }
}
