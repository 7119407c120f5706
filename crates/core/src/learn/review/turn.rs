//! An exchange as a reviewer may see it: the user's words, the agent's words and action facts.

use std::collections::HashMap;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::facts::{Fact, FactKind, Ground};
use super::{Origin, RecordedRoute};
use crate::evidence::Evidence;
use crate::evidence::signs;
use crate::evidence::{Ending, Event, Exchange, Session, Status};
use crate::guard::{self, Clean};
use crate::learn::topics;
use crate::shell::Outcome;
use crate::shell::path::Place;
use crate::time::Millis;
use crate::{digest, time};

const PROMPT_CHARS: usize = 6000;
const ANSWER_CHARS: usize = 2000;
/// For all that the agent says along the way, before its answer.
const REMARK_CHARS: usize = 1000;
/// With the above, one turn always fits a packet.
const FACT_CHARS: usize = 12_000;
const FILES_READ: usize = 4;
const LOOKS: usize = 40;
const REFUSED: &str = "an action was refused";
/// An unfinished exchange that has been quiet this long will not go on.
const ABANDONED_AFTER: Millis = 3_600_000;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Turn {
    pub host: String,
    pub session: String,
    pub at: Millis,
    pub prompt: Option<Clean>,
    pub items: Vec<Item>,
    /// How it ended, if not with an answer.
    pub trouble: Option<String>,
    pub skills_loaded: Vec<Clean>,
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

/// One session's turns, ready for the queue.
pub struct Turns {
    pub(super) origin: Origin,
    /// The transcript's path, or empty if there is no file.
    pub(super) source: String,
    pub(super) queued: Vec<Queued>,
    /// By the exchange's key.
    pub(super) routes: HashMap<u64, RecordedRoute>,
    /// The keys of exchanges that must not wait in the queue.
    pub(super) withdrawn: Vec<u64>,
}

pub(super) struct Queued {
    pub key: u64,
    pub turn: Turn,
    /// Its successful calls if it finished, else `None`.
    pub calls: Option<usize>,
    pub sign: Option<Sign>,
}

impl Turns {
    /// `root` is as for [`Evidence::of`]; `checkout` is the project on this machine, if it is here.
    pub fn of(session: &Session, root: &str, checkout: Option<&Path>, source: &str) -> Turns {
        let ground = Ground { place: Place::new(root, session.folder.as_deref().unwrap_or(root)), checkout };
        let fixed = topics::fixed_calls(Evidence::of(session, root));
        let marker = digest::marker(&[session.host, &session.id]);
        let mut queued = Vec::new();
        for (index, exchange) in session.exchanges.iter().enumerate() {
            let last_heard = exchange.calls().map(|call| call.at).max().unwrap_or(exchange.at);
            if exchange.ending == Ending::Open
                && index + 1 == session.exchanges.len()
                && time::now() - last_heard < ABANDONED_AFTER
            {
                break;
            }
            let succeeded =
                exchange.calls().filter(|call| call.status == Status::Ok && !call.is_nested).count();
            let calls = (exchange.ending == Ending::Finished).then_some(succeeded);
            let prompt = exchange.prompt.as_deref().unwrap_or_default();
            let sign = if signs::asks_to_remember(prompt) {
                Some(Sign::Remember)
            } else if exchange.calls().any(|call| fixed.contains(&call.key)) {
                Some(Sign::Lesson)
            } else {
                (index > 0 && calls > Some(0) && signs::is_correction(prompt)).then_some(Sign::Correction)
            };
            queued.push(Queued {
                key: exchange.key,
                turn: Turn::of(exchange, session.host, &marker, &ground),
                calls,
                sign,
            });
        }
        let model = |name: &Option<String>| guard::clean(name.as_deref().unwrap_or_default()).to_string();
        let origin = Origin {
            host: session.host.to_owned(),
            provider: model(&session.provider),
            model: model(&session.model),
            ..Origin::default()
        };
        Turns { origin, source: source.to_owned(), queued, routes: HashMap::new(), withdrawn: Vec::new() }
    }

    pub fn held_by(mut self, account: &str) -> Turns {
        account.clone_into(&mut self.origin.account);
        self
    }

    /// `folder` is as in [`Origin`].
    pub fn on_routes(mut self, routes: HashMap<u64, RecordedRoute>, folder: Option<PathBuf>) -> Turns {
        self.routes = routes;
        self.origin.folder = folder;
        self
    }

    /// Takes back what was queued of `private` before the user kept it out.
    pub fn withdrawing(mut self, private: &Session) -> Turns {
        self.withdrawn = private.exchanges.iter().map(|exchange| exchange.key).collect();
        self
    }

    pub fn into_turns(self) -> Vec<Turn> {
        self.queued.into_iter().map(|queued| queued.turn).collect()
    }
}

impl Turn {
    fn of(exchange: &Exchange, host: &str, session: &str, ground: &Ground) -> Turn {
        let answer = exchange.events.iter().rposition(|event| matches!(event, Event::Said(_)));
        let mut items = Vec::new();
        for (index, event) in exchange.events.iter().enumerate() {
            match event {
                Event::Said(text) => items.push(Item::Said(both_ends(
                    text,
                    if Some(index) == answer { ANSWER_CHARS } else { REMARK_CHARS / 2 },
                ))),
                Event::Call(call) => items.extend(ground.facts(call).into_iter().map(Item::Did)),
                Event::SkillInvoked(_) => {}
            }
        }
        show_named_looks(&mut items);
        let trouble = match exchange.ending {
            Ending::Aborted => Some("the user interrupted"),
            Ending::ProviderError => Some("a provider error"),
            _ if exchange.calls().any(|call| matches!(call.status, Status::Refused | Status::Denied)) => {
                Some(REFUSED)
            }
            _ => None,
        };
        Turn {
            host: host.to_owned(),
            session: session.to_owned(),
            at: exchange.at,
            prompt: exchange.prompt.as_deref().map(|prompt| both_ends(prompt, PROMPT_CHARS)),
            items: bounded(items),
            trouble: trouble.map(str::to_owned),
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

    /// Whether a rule, a hook or the user said no to something in it.
    pub fn had_refusal(&self) -> bool {
        self.trouble.as_deref() == Some(REFUSED)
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
    let (mut files, mut looks) = (HashSet::new(), HashSet::new());
    let (mut reads, mut is_after_failure) = (HashSet::new(), false);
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
                explanations.extend(std::mem::take(&mut is_after_failure).then(|| text.clone()));
                true
            }
        };
        kept.extend(is_new.then_some(item));
    }
    let answer = kept.iter().rposition(|item| matches!(item, Item::Said(_)));
    let (mut remark_room, mut fact_room) = (REMARK_CHARS, FACT_CHARS);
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
