//! What is sent when a conversation starts: the always-on skills, and the list of the others.

use super::index::Position;
use super::select::{CATALOGUE_BYTES, SUGGESTIONS, Wanted};
use super::{Conversation, Message, PromptSelection, Recall, Sent};
use crate::search::segment::{ALWAYS_ON, HIDDEN};
use crate::skill::Scope;
use crate::time::Millis;

/// So many of the lately changed skills are looked at for new ones.
const MAX_RECENT: usize = 24;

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

impl Recall<'_, '_> {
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
        let mut offered = self.index.by_usefulness();
        offered.retain(|position| self.is_listed(*position, conversation));
        let mut listed = 0;
        for position in &offered {
            if self.index.catalogue_entry(*position).is_some_and(|entry| !message.add_entry(&entry)) {
                break;
            }
            listed += 1;
        }
        message.note_left_out(offered.len() - listed);
    }

    fn is_listed(&self, position: Position, conversation: &Conversation) -> bool {
        let flags = self.index.row(position).flags;
        // Most skills have no flag, and their cards need not be read.
        if flags == 0 || flags & HIDDEN != 0 {
            return flags == 0;
        }
        let Some(card) = self.index.card(position) else { return false };
        let is_sent_whole = card.traits.always_on && conversation.has_body(&card.name);
        self.audience.misfit(&card).is_none() && !is_sent_whole
    }

    /// Points to skills that have come since the conversation got its catalogue.
    pub(super) fn announce_new(&self, conversation: &mut Conversation, message: &mut Message) {
        let Some(started) = conversation.started() else { return };
        let mut new = Vec::new();
        for (position, _) in self.index.all().filter(|(_, row)| row.touched > started).take(MAX_RECENT) {
            let Some(card) = self.index.card(position) else { continue };
            let is_new = card.generation <= 1 && card.scope != Scope::External;
            if is_new && self.audience.withheld(&card).is_none() && new.len() < SUGGESTIONS {
                new.push(Wanted::new(card, "it is new".into()));
            }
        }
        self.send_pointers(new, conversation, message, &mut PromptSelection::default());
    }

    pub(super) fn always_on(&self) -> Vec<Wanted> {
        let flagged = self.index.all().filter(|(_, row)| row.flags & ALWAYS_ON != 0);
        let cards = flagged.filter_map(|(position, _)| self.index.card(position));
        cards.map(|card| Wanted::new(card, "it is always on".into())).collect()
    }
}
