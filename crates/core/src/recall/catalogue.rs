//! What is sent when a conversation starts: the always-on skills, and the list of the others.

use std::ops::Range;

use super::index::Position;
use super::message::line;
use super::select::{CATALOGUE_BYTES, SUGGESTIONS, Wanted};
use super::{Conversation, Message, PromptSelection, Recall, SearchIndex, Sent};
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

/// An index's skills in the catalogue's order. Their lines are made when first needed, and lie one after another,
/// so that a server copies them from one place.
pub(super) struct CatalogueLines {
    skills: Vec<CatalogueSkill>,
    text: String,
}

struct CatalogueSkill {
    position: Position,
    /// Most skills have no flag, and are listed for everyone without a look at their cards.
    has_flags: bool,
    line: Option<CatalogueLine>,
}

struct CatalogueLine {
    /// Within the text of all. Empty for another tool's skill, which is in its host's own list.
    bytes: Range<usize>,
    has_angle_brackets: bool,
}

impl CatalogueLines {
    pub fn of(index: &SearchIndex) -> CatalogueLines {
        let order = index.by_usefulness();
        let mut skills = Vec::with_capacity(order.len());
        for position in order {
            let flags = index.row(position).flags;
            if flags & HIDDEN == 0 {
                skills.push(CatalogueSkill { position, has_flags: flags != 0, line: None });
            }
        }
        CatalogueLines { skills, text: String::new() }
    }
}

impl CatalogueLine {
    fn append(index: &SearchIndex, position: Position, text: &mut String) -> CatalogueLine {
        let start = text.len();
        let mut has_angle_brackets = false;
        if let Some(card) = index.read_card(position)
            && card.scope != Scope::External
        {
            text.push_str(&line(&card, None));
            has_angle_brackets = card.description.contains(['<', '>']);
        }
        CatalogueLine { bytes: start..text.len(), has_angle_brackets }
    }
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
        let mut lines = self.index.catalogue_lines();
        let CatalogueLines { skills, text } = &mut *lines;
        message.reserve_for_catalogue(text.len());
        let mut left_out = 0;
        for CatalogueSkill { position, has_flags, line } in skills {
            if *has_flags && !self.is_listed(*position, conversation) {
                continue;
            }
            // The list ends at the first line that does not fit.
            if left_out == 0 {
                let line = line.get_or_insert_with(|| CatalogueLine::append(self.index, *position, text));
                if message.add_entry(&text[line.bytes.clone()], line.has_angle_brackets) {
                    continue;
                }
            }
            left_out += 1;
        }
        message.note_left_out(left_out);
    }

    fn is_listed(&self, position: Position, conversation: &Conversation) -> bool {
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
