//! Plans the reviews of one project's whole history.
//!
//! Say that Claude Code held three quarters of the exchanges and Codex the rest. Each is a route, and may read
//! only its own conversations. So there are two reviews, each of its route's topics, and they share the project's
//! characters and changes three to one. Whole exchanges follow only if the history is short, or if the user asked
//! for a number of reviews.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::OpenProject;
use super::plan::{Plan, PlannedReview};
use crate::Result;
use crate::learn::RouteHistory;
use crate::learn::review::{
    Batch, CHANGES_PER_HISTORY, CHARS_PER_HISTORY, HistoryBatch, Origin, Reviewer, Seen,
};
use crate::time::Millis;

/// A history of no more exchanges than this shows little by counting, and is cheap to read whole.
const SHORT_HISTORY: usize = 36;
/// With less room than this for topics, a call would be mostly its fixed part.
const LEAST_TOPIC_CHARS: usize = 2000;
/// What a route is allowed for the fixed part of its packet, before the rest is shared out.
const FIXED_CHARS: usize = 25_000;

/// Whether a history review sends exchanges as well as topics.
pub(super) fn sends_exchanges(projects: &[Rc<OpenProject>], max_reviews: Option<usize>) -> Result<bool> {
    if max_reviews.is_some() {
        return Ok(true);
    }
    let mut exchanges = 0;
    for project in projects {
        for holding in project.whole_history()?.origins.values() {
            exchanges += holding.exchanges;
        }
    }
    Ok(exchanges <= SHORT_HISTORY * projects.len())
}

pub(super) struct HistoryPlanner<'p, 'a> {
    plan: &'p mut Plan<'a>,
    project: &'p Rc<OpenProject<'a>>,
    /// Set if the user asked for this many reviews, which lifts the project's limits.
    max_reviews: Option<usize>,
    /// The batches of exchanges that are not in the plan yet, the most promising first.
    exchanges: Vec<PlannedReview<'a>>,
    /// The topics that earlier reviews dealt with, and those in the plan so far.
    seen: Seen,
    chars_left: usize,
}

/// The conversations that one reviewer may read together.
#[derive(Default)]
struct Readership {
    route: String,
    origins: BTreeSet<Origin>,
    exchanges: usize,
    /// The origin that was used last, which decides the model.
    latest: Origin,
    last_used: Millis,
}

/// What one review of topics may send and change.
struct TopicBudget {
    chars: usize,
    changes: u64,
}

impl<'p, 'a> HistoryPlanner<'p, 'a> {
    pub fn new(
        plan: &'p mut Plan<'a>,
        project: &'p Rc<OpenProject<'a>>,
        mut exchanges: Vec<PlannedReview<'a>>,
        max_reviews: Option<usize>,
    ) -> Result<HistoryPlanner<'p, 'a>> {
        exchanges.sort_by_key(|review| (!review.batch.needs_call(), -review.batch.promise));
        let seen = Seen::load(project.workspace.library.partition())?;
        let chars_left = if max_reviews.is_some() { usize::MAX } else { CHARS_PER_HISTORY };
        Ok(HistoryPlanner { plan, project, max_reviews, exchanges, seen, chars_left })
    }

    pub fn add_reviews(mut self) -> Result<()> {
        let readerships = self.readerships()?;
        let all_exchanges: usize = readerships.iter().map(|readership| readership.exchanges).sum();
        for readership in &readerships {
            let budget = match self.max_reviews {
                Some(_) => TopicBudget { chars: CHARS_PER_HISTORY, changes: CHANGES_PER_HISTORY },
                None => TopicBudget::share(readership.exchanges, all_exchanges, readerships.len()),
            };
            self.add_topics(readership, &budget, all_exchanges <= SHORT_HISTORY)?;
        }
        self.add_exchanges()
    }

    /// One for each route, the largest first.
    fn readerships(&mut self) -> Result<Vec<Readership>> {
        let mut by_route = BTreeMap::<String, Readership>::new();
        for (origin, holding) in &self.project.whole_history()?.origins {
            let Some(reviewer) = self.plan.reviewer_for(self.project, origin) else { continue };
            let route = self.route_of(origin, &*reviewer);
            let readership = by_route.entry(route.clone()).or_default();
            readership.route = route;
            readership.exchanges += holding.exchanges;
            if readership.origins.is_empty() || holding.last_used > readership.last_used {
                readership.latest = origin.clone();
                readership.last_used = holding.last_used;
            }
            readership.origins.insert(origin.clone());
        }
        let mut readerships: Vec<Readership> = by_route.into_values().collect();
        readerships.sort_by_key(|readership| std::cmp::Reverse(readership.exchanges));
        if self.max_reviews.is_none() {
            readerships.truncate(CHARS_PER_HISTORY / FIXED_CHARS);
        }
        Ok(readerships)
    }

    /// The same for conversations that may be read together. A reviewer that the user named reads everything.
    fn route_of(&self, origin: &Origin, reviewer: &dyn Reviewer) -> String {
        if !self.plan.reviewers.follows_routes() {
            return String::new();
        }
        let Origin { host, provider, account, folder, .. } = origin;
        format!("{:?}", (host, provider, account, folder, reviewer.endpoint()))
    }

    /// Adds one review of a route's topics, or as many as the user asked for while there are new ones.
    fn add_topics(&mut self, readership: &Readership, budget: &TopicBudget, is_short: bool) -> Result<()> {
        let library = &self.project.workspace.library;
        let history = self.project.histories.part(library, |origin| readership.origins.contains(origin))?;
        for _ in 0..self.max_reviews.unwrap_or(1) {
            let Some(mut review) = self.review_to_fill(readership, is_short) else { break };
            if self.max_reviews.is_some() {
                self.seen.go_deeper();
            }
            review.batch.max_changes = Some(budget.changes);
            let chars = budget.chars.min(self.chars_left);
            let size = self.fill(&mut review, &history, &readership.route, chars)?;
            if !review.batch.needs_call() {
                break;
            }
            if let Some(topics) = &review.batch.history {
                self.seen.add(&topics.seen);
            }
            self.chars_left = self.chars_left.saturating_sub(size);
            self.plan.reviews.push(review);
        }
        Ok(())
    }

    /// A short history's topics go with its best exchanges, in one call. Other topics go alone.
    fn review_to_fill(&mut self, readership: &Readership, is_short: bool) -> Option<PlannedReview<'a>> {
        let is_on_route = |review: &PlannedReview| {
            review.batch.needs_call()
                && self.route_of(&review.batch.origin, &*review.reviewer) == readership.route
        };
        if is_short && let Some(best) = self.exchanges.iter().position(is_on_route) {
            return Some(self.exchanges.remove(best));
        }
        self.plan.review_of(self.project, Batch::of_topics(readership.latest.clone()))
    }

    /// Gives a review the best new topics that keep its whole prompt within `chars`, and returns its size.
    fn fill(
        &self,
        review: &mut PlannedReview,
        history: &RouteHistory,
        route: &str,
        chars: usize,
    ) -> Result<usize> {
        let workspace = &self.project.workspace;
        let chars = chars.min(review.reviewer.prompt_room().unwrap_or(usize::MAX));
        let is_strict = workspace.settings()?.strict;
        // Which skills are shown depends on the topics, so the fixed part is known only afterwards.
        let mut topic_chars = chars;
        loop {
            let mut topics = match topic_chars {
                ..LEAST_TOPIC_CHARS => HistoryBatch::default(),
                _ => history.best(route, &self.seen, topic_chars, workspace.library.checkout(), is_strict),
            };
            let used = topics.sheet.size();
            // A reviewer that sees little of the notes repeats them, and teaches what they have replaced.
            topics.notes_chars = (2 * used).min(chars / 3);
            review.batch.history = Some(topics);
            let size = review.job()?.size();
            if size <= chars || used == 0 {
                return Ok(size);
            }
            topic_chars = used.saturating_sub(size - chars);
        }
    }

    /// Adds the remaining batches of exchanges that there are characters left for.
    fn add_exchanges(mut self) -> Result<()> {
        for review in self.exchanges.into_iter().take(self.max_reviews.unwrap_or(usize::MAX)) {
            let size = if review.batch.needs_call() { review.job()?.size() } else { 0 };
            if size <= self.chars_left {
                self.chars_left -= size;
                self.plan.reviews.push(review);
            }
        }
        Ok(())
    }
}

impl TopicBudget {
    /// For a route that held `exchanges` out of `all_exchanges`.
    fn share(exchanges: usize, all_exchanges: usize, routes: usize) -> TopicBudget {
        let shared_chars = CHARS_PER_HISTORY.saturating_sub(FIXED_CHARS * routes);
        let changes = CHANGES_PER_HISTORY as usize * exchanges / all_exchanges;
        TopicBudget {
            chars: FIXED_CHARS + shared_chars * exchanges / all_exchanges,
            changes: changes.max(1) as u64,
        }
    }
}
