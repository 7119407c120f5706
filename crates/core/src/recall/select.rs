//! The last step of every choice: which of the wanted skills can be sent, and why not the others.

use std::path::PathBuf;
use std::sync::Arc;

use rustc_hash::FxHashSet;
use schemars::JsonSchema;
use serde::Serialize;

use super::{Audience, Conversation, Message, SearchIndex, Sent};
use crate::search::Card;
use crate::settings::Settings;
use crate::skill::{Scope, SkillFile};
use crate::time::Millis;

pub(super) const SUGGESTIONS: usize = 3;
/// Room that bodies leave for pointers, and for a catalogue.
pub(super) const POINTER_BYTES: usize = 500;
pub(super) const CATALOGUE_BYTES: usize = 2000;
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
pub struct PromptSelection {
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
    #[serde(skip)]
    pub is_always_on: bool,
}

/// A skill that is called for.
pub(super) struct Wanted {
    pub card: Arc<Card>,
    pub why: String,
    /// The user asked for it by name, which overrides what would hold it back.
    pub is_named: bool,
    /// Its pointer is sent even if the conversation has had one.
    pub repeats_pointer: bool,
}

impl Wanted {
    pub fn new(card: Arc<Card>, why: String) -> Wanted {
        Wanted { card, why, is_named: false, repeats_pointer: false }
    }
}

impl Recall<'_, '_> {
    /// Sends each body, or a pointer where it does not fit.
    pub(super) fn send(
        &self,
        wanted: Vec<Wanted>,
        keep_free: usize,
        conversation: &mut Conversation,
        message: &mut Message,
    ) -> PromptSelection {
        let mut selection = PromptSelection::default();
        let too_large = self.send_bodies(wanted, keep_free, conversation, message, &mut selection);
        self.send_pointers(too_large, conversation, message, &mut selection);
        selection
    }

    /// Returns those that did not fit.
    pub(super) fn send_bodies(
        &self,
        wanted: Vec<Wanted>,
        keep_free: usize,
        conversation: &mut Conversation,
        message: &mut Message,
        selection: &mut PromptSelection,
    ) -> Vec<Wanted> {
        let mut too_large = Vec::new();
        let mut seen = FxHashSet::default();
        for mut skill in wanted {
            if !seen.insert(skill.card.name.clone()) {
                continue;
            }
            let card = &skill.card;
            let (path, file) = match self.open_for_sending(card, skill.is_named, conversation) {
                Ok(opened) => opened,
                Err(refusal) => {
                    selection.explain(card, Delivered::Nothing, format!("{}, but {refusal}", skill.why));
                    continue;
                }
            };
            let body = self.audience.with_warnings(card, &file.body);
            if message.add_body(card, path.as_deref(), &body, keep_free) {
                conversation.note_body(card, skill.is_named, self.now);
                selection.triggered.push(card.name.clone());
                selection.explain(card, Delivered::Body, skill.why);
            } else {
                skill.why.push_str(", but its body is past the host's size limit");
                too_large.push(skill);
            }
        }
        too_large
    }

    pub(super) fn send_pointers(
        &self,
        wanted: Vec<Wanted>,
        conversation: &mut Conversation,
        message: &mut Message,
        selection: &mut PromptSelection,
    ) {
        for Wanted { card, why, repeats_pointer, .. } in wanted {
            if !repeats_pointer && conversation.has_pointer(&card.name) {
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
                let why = format!("{why}, but there is no room or its file has changed");
                selection.explain(&card, Delivered::Nothing, why);
            }
        }
    }

    /// Why a skill is never sent unasked, if it is not.
    pub(super) fn never_pushed(&self, card: &Card) -> Option<String> {
        if let Some(why) = card.why_left_to_others(self.audience.host) {
            Some(why)
        } else if !self.settings.recall_push {
            Some("`recall.push` is off".into())
        } else {
            None
        }
    }

    /// The skill's file, or why its body is not sent.
    fn open_for_sending(
        &self,
        card: &Card,
        is_named: bool,
        conversation: &Conversation,
    ) -> Result<Opened, String> {
        self.check_allowed(card, is_named)?;
        if conversation.has_body(&card.name) {
            return Err(SENT_EARLIER.into());
        }
        let (path, file) = (self.open)(card).ok_or("its file is gone or broken")?;
        // The file is the last word: it may have been edited since it was indexed.
        self.check_allowed(&Card { traits: file.traits.clone(), ..card.clone() }, is_named)?;
        Ok((path, file))
    }

    fn check_allowed(&self, card: &Card, is_named: bool) -> Result<(), String> {
        if is_named && card.why_left_to_others(self.audience.host).is_none() {
            return Ok(());
        }
        match self.audience.withheld(card).or_else(|| self.never_pushed(card)) {
            Some(refusal) => Err(refusal),
            None => Ok(()),
        }
    }
}

impl PromptSelection {
    pub(super) fn explain(&mut self, card: &Card, sent: Delivered, why: String) {
        let is_always_on = card.traits.always_on;
        self.explanation.push(Explanation { name: card.name.clone(), sent, why, is_always_on });
    }
}
