//! Which reviews a typed command makes, by whom, and what they will cost.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::Serialize;

use super::{Dialogue, Goal};
use crate::Result;
use crate::learn::admit::Verdict;
use crate::learn::review::{
    self, Batch, CHANGES_PER_HISTORY, CHARS_PER_HISTORY, Ended, HistoryBatch, Job, Mode, Origin,
    ReviewReport, Reviewer, RouteHistory, Seen, Usage,
};
use crate::service::Workspace;
use crate::service::reviews::{self, Reviewers};
use crate::time::Millis;

/// A history of no more exchanges than this shows little by counting, and is cheap to read whole.
const SHORT_HISTORY: usize = 36;
/// With less room than this for topics, a call would be mostly its fixed part.
const LEAST_TOPIC_CHARS: usize = 2000;
/// What a route is allowed for the fixed part of its packet, before the rest is shared out.
const FIXED_CHARS: usize = 25_000;

#[derive(Default, Serialize)]
pub struct Estimate {
    pub calls: usize,
    #[serde(flatten)]
    pub usage: Usage,
    /// Each with its endpoint, where its name does not say that.
    pub reviewers: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub prompts: Vec<String>,
    /// Why some evidence has no reviewer.
    #[serde(skip)]
    pub obstacles: BTreeSet<String>,
}

/// The reviews to make, in order.
pub(super) struct Plan<'w> {
    reviewers: &'w dyn Reviewers,
    mode: Mode,
    reviews: Vec<PlannedReview<'w>>,
    obstacles: BTreeSet<String>,
    /// The changes that all of one project's reviews may make together.
    most_changes: Option<u64>,
}

struct PlannedReview<'w> {
    workspace: &'w Workspace<'w>,
    batch: Batch,
    reviewer: Box<dyn Reviewer>,
}

/// The conversations that one reviewer may read together.
#[derive(Default)]
struct Readership {
    origins: BTreeSet<Origin>,
    exchanges: usize,
    /// The origin that was used last, which decides the model.
    latest: (Millis, Origin),
}

/// Whether a history review sends exchanges as well as topics.
pub(super) fn sends_exchanges(workspaces: &[Workspace], max_reviews: Option<usize>) -> Result<bool> {
    if max_reviews.is_some() {
        return Ok(true);
    }
    let mut exchanges = 0;
    for workspace in workspaces {
        exchanges += review::origins(workspace.library.partition())?
            .values()
            .map(|held| held.exchanges)
            .sum::<usize>();
    }
    Ok(exchanges <= SHORT_HISTORY * workspaces.len())
}

impl<'w> Plan<'w> {
    pub fn of(
        workspaces: &'w [Workspace<'w>],
        reviewers: &'w dyn Reviewers,
        goal: Goal,
        mode: Mode,
    ) -> Result<Plan<'w>> {
        let mut plan =
            Plan { reviewers, mode, reviews: Vec::new(), obstacles: BTreeSet::new(), most_changes: None };
        let Goal::History { max_reviews, .. } = goal else {
            for workspace in workspaces {
                if mode == Mode::Typed || reviews::cadence(workspace, None)?.is_due {
                    let waiting = plan.waiting_exchanges(workspace)?;
                    plan.reviews.extend(waiting);
                }
            }
            // What takes no call is cleared on the way to the oldest evidence that does.
            if let Some(first_call) = plan.reviews.iter().position(|review| review.batch.needs_call()) {
                plan.reviews.truncate(first_call + 1);
            }
            return Ok(plan);
        };
        let sends_exchanges = sends_exchanges(workspaces, max_reviews)?;
        for workspace in workspaces {
            plan.add_history(workspace, max_reviews, sends_exchanges)?;
        }
        match max_reviews {
            Some(limit) => {
                plan.reviews.sort_by_key(|review| {
                    (!review.batch.needs_call(), review.batch.turns() > 0, -review.batch.promise)
                });
                plan.reviews.truncate(limit);
            }
            None => plan.most_changes = Some(CHANGES_PER_HISTORY),
        }
        Ok(plan)
    }

    fn reviewer_for(&mut self, origin: &Origin, workspace: &Workspace) -> Option<Box<dyn Reviewer>> {
        match self.reviewers.reviewer(origin, self.mode, &workspace.project().root) {
            Ok(reviewer) => Some(reviewer),
            Err(why) => {
                self.obstacles.insert(why);
                None
            }
        }
    }

    fn waiting_exchanges(&mut self, workspace: &'w Workspace<'w>) -> Result<Vec<PlannedReview<'w>>> {
        let mut waiting = Vec::new();
        for batch in reviews::waiting(workspace, self.mode, None)? {
            if let Some(reviewer) = self.reviewer_for(&batch.origin, workspace) {
                waiting.push(PlannedReview { workspace, batch, reviewer });
            }
        }
        Ok(waiting)
    }

    /// The same for conversations that may be read together. A reviewer that the user named reads everything.
    fn route_of(&self, origin: &Origin, reviewer: &dyn Reviewer) -> String {
        if !self.reviewers.follows_routes() {
            return String::new();
        }
        let Origin { host, provider, account, folder, .. } = origin;
        format!("{:?}", (host, provider, account, folder, reviewer.endpoint()))
    }

    /// By route, the largest first.
    fn readerships(&mut self, workspace: &Workspace) -> Result<Vec<(String, Readership)>> {
        let mut by_route = BTreeMap::<String, Readership>::new();
        for (origin, held) in review::origins(workspace.library.partition())? {
            let Some(reviewer) = self.reviewer_for(&origin, workspace) else { continue };
            let readership = by_route.entry(self.route_of(&origin, &*reviewer)).or_default();
            readership.exchanges += held.exchanges;
            if readership.origins.is_empty() || held.last_used > readership.latest.0 {
                readership.latest = (held.last_used, origin.clone());
            }
            readership.origins.insert(origin);
        }
        let mut readerships: Vec<_> = by_route.into_iter().collect();
        readerships.sort_by_key(|(_, readership)| std::cmp::Reverse(readership.exchanges));
        Ok(readerships)
    }

    /// Plans one project. By default its routes share one allowance of characters and of changes.
    fn add_history(
        &mut self,
        workspace: &'w Workspace<'w>,
        max_reviews: Option<usize>,
        sends_exchanges: bool,
    ) -> Result<()> {
        let mut exchanges = if sends_exchanges { self.waiting_exchanges(workspace)? } else { Vec::new() };
        exchanges.sort_by_key(|review| (!review.batch.needs_call(), -review.batch.promise));
        let mut seen = Seen::load(workspace.library.partition())?;
        let mut chars_left = if max_reviews.is_some() { usize::MAX } else { CHARS_PER_HISTORY };
        let mut readerships = self.readerships(workspace)?;
        if max_reviews.is_none() {
            readerships.truncate(CHARS_PER_HISTORY / FIXED_CHARS);
        }
        let all_exchanges: usize = readerships.iter().map(|(_, readership)| readership.exchanges).sum();
        let is_short = all_exchanges <= SHORT_HISTORY;
        let shared_chars = CHARS_PER_HISTORY.saturating_sub(FIXED_CHARS * readerships.len());

        for (route, readership) in &readerships {
            let history =
                RouteHistory::load(&workspace.library, |origin| readership.origins.contains(origin))?;
            let share = |whole: usize| whole * readership.exchanges / all_exchanges;
            for _ in 0..max_reviews.unwrap_or(1) {
                let is_own = |review: &PlannedReview| {
                    review.batch.needs_call()
                        && self.route_of(&review.batch.origin, &*review.reviewer) == *route
                };
                // A short history's topics go with its best exchanges, in one call.
                let mut review = match exchanges.iter().position(is_own).filter(|_| is_short) {
                    Some(best) => exchanges.remove(best),
                    None => {
                        let origin = readership.latest.1.clone();
                        let Some(reviewer) = self.reviewer_for(&origin, workspace) else { break };
                        PlannedReview { workspace, batch: Batch::of_topics(origin), reviewer }
                    }
                };
                let mut chars = FIXED_CHARS + share(shared_chars);
                review.batch.max_changes = Some(share(CHANGES_PER_HISTORY as usize).max(1) as u64);
                if max_reviews.is_some() {
                    seen.go_deeper();
                    (chars, review.batch.max_changes) = (CHARS_PER_HISTORY, Some(CHANGES_PER_HISTORY));
                }
                let size = review.fill(&history, route, &seen, chars.min(chars_left))?;
                if !review.batch.needs_call() {
                    break;
                }
                seen.add(
                    &review.batch.history.as_ref().map(|history| history.seen.clone()).unwrap_or_default(),
                );
                chars_left = chars_left.saturating_sub(size);
                self.reviews.push(review);
            }
        }

        for review in exchanges.into_iter().take(max_reviews.unwrap_or(usize::MAX)) {
            let size = if review.batch.needs_call() { review.job(self.mode)?.size() } else { 0 };
            if size <= chars_left {
                chars_left -= size;
                self.reviews.push(review);
            }
        }
        Ok(())
    }

    pub fn estimate(&self, with_prompts: bool) -> Result<Estimate> {
        let mut estimate = Estimate { obstacles: self.obstacles.clone(), ..Estimate::default() };
        for review in self.reviews.iter().filter(|review| review.batch.needs_call()) {
            let job = review.job(self.mode)?;
            let usage = job.estimate();
            estimate.calls += 1;
            estimate.usage = estimate.usage + Usage { usd: review.reviewer.price(&usage), ..usage };
            let name = match review.reviewer.endpoint() {
                Some(endpoint) => format!("{} at {endpoint}", review.reviewer.profile()),
                None => review.reviewer.profile(),
            };
            if !estimate.reviewers.contains(&name) {
                estimate.reviewers.push(name);
            }
            if with_prompts {
                estimate.prompts.push(job.prompt().whole());
            }
        }
        Ok(estimate)
    }

    /// Stops if a reviewer cannot be reached.
    pub fn run(self, dialogue: &dyn Dialogue) -> Result<Vec<ReviewReport>> {
        let total = self.reviews.len();
        let mut changes_by_project = HashMap::<String, u64>::new();
        let mut reports = Vec::new();
        for (number, PlannedReview { workspace, mut batch, reviewer }) in (1..).zip(self.reviews) {
            let made = changes_by_project.entry(workspace.project().id.clone()).or_default();
            if let Some(most) = self.most_changes.filter(|_| batch.needs_call()) {
                if *made >= most {
                    continue;
                }
                batch.max_changes =
                    Some(batch.max_changes.unwrap_or(workspace.settings()?.max_changes).min(most - *made));
            }
            dialogue.reviewing(number, total);
            let report = reviews::run(workspace, &workspace.runner(self.mode), &batch, &*reviewer)?;
            dialogue.has_reviewed(number, total, report.as_ref());
            let Some(report) = report else { continue };
            *made += report.changes.iter().filter(|change| change.verdict < Verdict::Merged).count() as u64;
            let must_stop = report.is_unreachable() || report.outcome == Ended::Skipped;
            reports.push(report);
            if must_stop {
                break;
            }
        }
        Ok(reports)
    }
}

impl PlannedReview<'_> {
    fn job(&self, mode: Mode) -> Result<Job> {
        Ok(Job::new(self.workspace.runner(mode).packet(&self.batch)?))
    }

    /// Gives the batch the best new topics that keep its whole prompt within `chars`, and returns its size.
    fn fill(&mut self, history: &RouteHistory, route: &str, seen: &Seen, chars: usize) -> Result<usize> {
        let chars = chars.min(self.reviewer.prompt_room().unwrap_or(usize::MAX));
        let is_strict = self.workspace.settings()?.strict;
        // Which skills are shown depends on the topics, so the fixed part is known only afterwards.
        let mut topic_chars = chars;
        loop {
            let topics = match topic_chars {
                ..LEAST_TOPIC_CHARS => HistoryBatch::default(),
                _ => history.best(route, seen, topic_chars, self.workspace.library.checkout(), is_strict),
            };
            let used = topics.sheet.size();
            self.batch.history = Some(topics);
            let size = self.job(Mode::Typed)?.size();
            if size <= chars || used == 0 {
                return Ok(size);
            }
            topic_chars = used.saturating_sub(size - chars);
        }
    }
}
