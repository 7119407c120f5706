//! Loads a project's evidence, and finds its topics.
//!
//! That is the costly part of learning, and one `learn` needs it for the drafts, for its plan and for each
//! packet. So they share one [`Histories`], which does the work once for each set of conversations.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::rc::Rc;

use super::topics::{self, CheckoutFacts, History, HistoryBuilder, Topic};
use crate::Result;
use crate::evidence::{Origin, StartedBy, Transcripts};
use crate::library::Library;
use crate::store::Partition;
use crate::time::Millis;

/// What has been loaded of one project. It does not notice new evidence, so keep it for one task only.
#[derive(Default)]
pub struct Histories {
    loaded: RefCell<Vec<Rc<RouteHistory>>>,
}

/// A project's history, or the part of it that one reviewer may see, with its topics.
pub struct RouteHistory {
    pub(super) history: History,
    pub(super) checkout: CheckoutFacts,
    pub(super) topics: Vec<Topic>,
    /// Of all the project's evidence, whether it was left out or not.
    pub origins: BTreeMap<Origin, Holding>,
    left_out: BTreeSet<Origin>,
}

/// How much of a project's evidence has one origin.
#[derive(Clone, Copy, Default)]
pub struct Holding {
    pub exchanges: usize,
    /// When a person last began one. A child agent's model is seldom the one that the user chose.
    pub last_used: Millis,
}

impl Histories {
    pub fn whole(&self, library: &Library) -> Result<Rc<RouteHistory>> {
        self.part(library, |_| true)
    }

    /// The history of the conversations whose origin passes `may_see`.
    pub fn part(&self, library: &Library, may_see: impl Fn(&Origin) -> bool) -> Result<Rc<RouteHistory>> {
        for loaded in self.loaded.borrow().iter() {
            if loaded.origins.keys().all(|origin| may_see(origin) != loaded.left_out.contains(origin)) {
                return Ok(loaded.clone());
            }
        }
        let history = Rc::new(RouteHistory::load(library.partition(), library.checkout(), may_see)?);
        self.loaded.borrow_mut().push(history.clone());
        Ok(history)
    }

    /// Takes a history that another thread has loaded.
    pub fn add(&self, history: RouteHistory) {
        self.loaded.borrow_mut().push(Rc::new(history));
    }

    /// Frees the memory.
    pub fn clear(&self) {
        self.loaded.borrow_mut().clear();
    }
}

impl RouteHistory {
    /// `root` is the project's checkout, if it is on this machine.
    pub(crate) fn load(
        partition: Partition,
        root: Option<&Path>,
        may_see: impl Fn(&Origin) -> bool,
    ) -> Result<RouteHistory> {
        let mut builder = HistoryBuilder::default();
        let mut origins = BTreeMap::<Origin, Holding>::new();
        let mut left_out = BTreeSet::new();
        Transcripts(partition).each_evidence(|mut evidence| {
            for exchange in std::mem::take(&mut evidence.exchanges) {
                let origin = evidence.origin_of(&exchange);
                let at = exchange.at;
                if may_see(&origin) {
                    evidence.exchanges.push(exchange);
                } else {
                    left_out.insert(origin.clone());
                }
                let holding = origins.entry(origin).or_default();
                holding.exchanges += 1;
                if evidence.origin == StartedBy::Person {
                    holding.last_used = holding.last_used.max(at);
                }
            }
            builder.add(evidence);
        })?;
        let history = builder.finish();
        let checkout = CheckoutFacts::of(root, &history);
        let topics = topics::find(&history, &checkout);
        Ok(RouteHistory { history, checkout, topics, origins, left_out })
    }

    /// Whether no conversation was left out. Only then may a reviewer see the drafts, which are made from all.
    pub fn is_whole(&self) -> bool {
        self.left_out.is_empty()
    }
}
