//! An exchange as a reviewer may see it: the user's words, the agent's words and action facts.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::facts::{Fact, FactKind, Ground};
use crate::evidence::{Cause, Ending, Event, Exchange, Status, StepKind};
use crate::guard::{self, Clean};
use crate::search::Symptom;
use crate::shell::{Command, Outcome};
use crate::store::Versioned;
use crate::time::Millis;

const PROMPT_CHARS: usize = 6000;
const ANSWER_CHARS: usize = 2000;
/// For all that the agent says along the way, before its answer.
const REMARK_CHARS: usize = 1000;
/// With the above, one turn always fits a packet.
const FACT_CHARS: usize = 12_000;
const FILES_READ: usize = 4;
const LOOKS: usize = 40;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Turn {
    pub host: String,
    pub session: String,
    pub at: Millis,
    pub prompt: Option<Clean>,
    pub items: Vec<Item>,
    /// How it ended, if not with an answer.
    pub trouble: Option<Trouble>,
    pub skills_loaded: Vec<Clean>,
}

impl Versioned for Turn {
    const VERSION: u64 = 1;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
pub enum Trouble {
    #[serde(rename = "the user interrupted")]
    #[strum(to_string = "the user interrupted")]
    Interrupted,
    #[serde(rename = "a provider error")]
    #[strum(to_string = "a provider error")]
    ProviderError,
    #[serde(rename = "an action was refused")]
    #[strum(to_string = "an action was refused")]
    Refusal,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Item {
    Said(Clean),
    Did(Fact),
}

/// A reason to review early.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Sign {
    Correction,
    Lesson,
    Remember,
}

impl Turn {
    /// `steps` has a list for each of the exchange's calls.
    pub(super) fn of(
        exchange: &Exchange,
        steps: Vec<Vec<StepKind>>,
        host: &str,
        session: &str,
        ground: &Ground,
    ) -> Turn {
        let mut steps = steps.into_iter();
        let answer = exchange.events.iter().rposition(|event| matches!(event, Event::Said(_)));
        let mut items = Vec::new();
        for (index, event) in exchange.events.iter().enumerate() {
            match event {
                Event::Said(text) => items.push(Item::Said(both_ends(
                    text,
                    if Some(index) == answer { ANSWER_CHARS } else { REMARK_CHARS / 2 },
                ))),
                Event::Call(_) => {
                    let facts = ground.facts(steps.next().unwrap_or_default());
                    items.extend(facts.into_iter().map(Item::Did));
                }
                Event::SkillInvoked(_) => {}
            }
        }
        show_named_looks(&mut items);
        let trouble = match exchange.ending {
            Ending::Aborted => Some(Trouble::Interrupted),
            Ending::ProviderError => Some(Trouble::ProviderError),
            _ if exchange.calls().any(|call| matches!(call.status, Status::Refused | Status::Denied)) => {
                Some(Trouble::Refusal)
            }
            _ => None,
        };
        Turn {
            host: host.to_owned(),
            session: session.to_owned(),
            at: exchange.at,
            prompt: exchange.prompt.as_deref().map(|prompt| both_ends(prompt, PROMPT_CHARS)),
            items: bounded(items),
            trouble,
            skills_loaded: exchange
                .skills_loaded()
                .iter()
                .take(20)
                .map(|name| guard::error_line(name))
                .collect(),
        }
    }

    pub fn facts(&self) -> impl Iterator<Item = &Fact> {
        self.items.iter().filter_map(|item| if let Item::Did(fact) = item { Some(fact) } else { None })
    }

    /// Whether it has failures, and each is one of these or comes from the code that was being written.
    pub(super) fn is_answered_by(&self, symptoms: &[Symptom]) -> bool {
        let mut has_known_failure = false;
        for fact in self.facts().filter(|fact| fact.outcome == Outcome::Failed) {
            let (Some(command), Some(error)) = (Command::parse(&fact.subject), &fact.error) else { continue };
            if symptoms.iter().any(|symptom| symptom.matches(&command, error)) {
                has_known_failure = true;
            } else if Cause::of(error).is_environmental() {
                return false;
            }
        }
        has_known_failure
    }

    /// Whether a rule, a hook or the user said no to something in it.
    pub fn had_refusal(&self) -> bool {
        self.trouble == Some(Trouble::Refusal)
    }

    /// The words of the user and of the agent.
    pub fn spans(&self) -> impl Iterator<Item = &Clean> {
        self.prompt.iter().chain(
            self.items.iter().filter_map(|item| if let Item::Said(text) = item { Some(text) } else { None }),
        )
    }

    /// The characters that it takes up in a packet.
    pub(super) fn size(&self) -> usize {
        self.prompt.as_ref().map_or(0, |prompt| prompt.chars().count())
            + self.items.iter().map(Item::size).sum::<usize>()
            + 60
    }
}

impl Item {
    fn size(&self) -> usize {
        match self {
            Item::Said(text) => text.chars().count() + 12,
            Item::Did(fact) if fact.kind == FactKind::Look => 0,
            Item::Did(fact) => fact.line().chars().count() + 15,
        }
    }
}

/// `text` guarded, and cut in the middle if it is too long. Guarding comes first, since half a
/// secret is not recognised.
fn both_ends(text: &str, limit: usize) -> Clean {
    let clean = guard::clean(text);
    let length = clean.chars().count();
    if length <= limit {
        return clean;
    }
    let (start, end): (String, String) =
        (clean.chars().take(limit / 2).collect(), clean.chars().skip(length - limit / 2).collect());
    guard::clean(&format!("{start}\n[… cut …]\n{end}"))
}

/// A look that the agent reports by name is how it checked its work, so a skill may need it.
fn show_named_looks(items: &mut [Item]) {
    let said: String = items
        .iter()
        .filter_map(|item| if let Item::Said(text) = item { Some(&**text) } else { None })
        .collect();
    for item in items {
        if let Item::Did(fact) = item
            && (fact.kind, fact.outcome) == (FactKind::Look, Outcome::Succeeded)
            && said.contains(&format!("`{}`", fact.subject))
        {
            fact.kind = FactKind::Check;
        }
    }
}

/// Drops repeats and, from the middle outwards, whatever is past the turn's limits.
fn bounded(items: Vec<Item>) -> Vec<Item> {
    let mut kept: Vec<Item> = Vec::new();
    let mut files = HashSet::new();
    let mut looks = HashSet::new();
    let mut reads = HashSet::new();
    let mut is_after_failure = false;
    let mut explanations = HashSet::new();
    for item in items {
        let is_new = match &item {
            Item::Did(fact) if fact.kind == FactKind::Look => {
                fact.outcome == Outcome::Succeeded
                    && looks.len() < LOOKS
                    && looks.insert(fact.subject.clone())
            }
            Item::Did(fact) if fact.kind == FactKind::Read => {
                reads.len() < FILES_READ && reads.insert(fact.subject.clone())
            }
            Item::Did(fact) if fact.kind == FactKind::Edit => files.insert(fact.line()),
            Item::Did(fact) => {
                is_after_failure = fact.outcome == Outcome::Failed;
                // An edit between a failure and a success must show, even of a file seen before.
                files.retain(|_| !is_after_failure);
                kept.last() != Some(&item)
            }
            Item::Said(text) => {
                if is_after_failure {
                    explanations.insert(text.clone());
                }
                is_after_failure = false;
                true
            }
        };
        if is_new {
            kept.push(item);
        }
    }
    let answer = kept.iter().rposition(|item| matches!(item, Item::Said(_)));
    let mut remark_room = REMARK_CHARS;
    let mut fact_room = FACT_CHARS;
    let mut order: Vec<usize> = (0..kept.len()).collect();
    let explains = |index: usize| matches!(&kept[index], Item::Said(text) if explanations.contains(text));
    order.sort_by_key(|index| (!explains(*index), (*index).min(kept.len() - index)));
    let fits = |index: &usize| {
        let room = if matches!(kept[*index], Item::Said(_)) { &mut remark_room } else { &mut fact_room };
        Some(*index) == answer || room.checked_sub(kept[*index].size()).map(|left| *room = left).is_some()
    };
    let chosen: HashSet<usize> = order.into_iter().filter(fits).collect();
    kept.into_iter().enumerate().filter(|(index, _)| chosen.contains(index)).map(|(_, item)| item).collect()
}
