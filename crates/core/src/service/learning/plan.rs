//! Which reviews a typed command makes, by whom, and what they will cost.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use serde::Serialize;

use super::history_plan::{self, HistoryPlanner};
use super::{Dialogue, Goal, OpenProject};
use crate::Result;
use crate::learn::admit::Verdict;
use crate::learn::review::{
    Batch, CHANGES_PER_HISTORY, Ended, Job, Mode, Origin, ReviewReport, Reviewer, Usage,
};
use crate::service::reviews::{self, Reviewers};
use crate::service::schedule::{Forecast, NextReview};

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
pub(super) struct Plan<'a> {
    pub reviewers: &'a dyn Reviewers,
    pub reviews: Vec<PlannedReview<'a>>,
    obstacles: BTreeSet<String>,
    /// The changes that all of one project's reviews may make together.
    most_changes: Option<u64>,
}

pub(super) struct PlannedReview<'a> {
    pub project: Rc<OpenProject<'a>>,
    pub batch: Batch,
    pub reviewer: Box<dyn Reviewer>,
}

impl<'a> Plan<'a> {
    pub fn of(
        projects: &[Rc<OpenProject<'a>>],
        reviewers: &'a dyn Reviewers,
        goal: Goal,
    ) -> Result<Plan<'a>> {
        let mut plan =
            Plan { reviewers, reviews: Vec::new(), obstacles: BTreeSet::new(), most_changes: None };
        match goal {
            Goal::History { max_reviews, .. } => plan.add_histories(projects, max_reviews)?,
            Goal::Oldest { .. } => plan.add_oldest(projects)?,
            Goal::IfDue => plan.add_due(projects)?,
        }
        Ok(plan)
    }

    fn add_histories(&mut self, projects: &[Rc<OpenProject<'a>>], max_reviews: Option<usize>) -> Result<()> {
        let sends_exchanges = history_plan::sends_exchanges(projects, max_reviews)?;
        for project in projects {
            let exchanges = if sends_exchanges { self.waiting_exchanges(project)? } else { Vec::new() };
            HistoryPlanner::new(self, project, exchanges, max_reviews)?.add_reviews()?;
        }
        match max_reviews {
            Some(limit) => {
                // Calls come first, and among them topics before exchanges.
                self.reviews.sort_by_key(|review| {
                    (!review.batch.needs_call(), review.batch.turns() > 0, -review.batch.promise)
                });
                self.reviews.truncate(limit);
            }
            None => self.most_changes = Some(CHANGES_PER_HISTORY),
        }
        Ok(())
    }

    fn add_oldest(&mut self, projects: &[Rc<OpenProject<'a>>]) -> Result<()> {
        for project in projects {
            let waiting = self.waiting_exchanges(project)?;
            self.reviews.extend(waiting);
        }
        // What takes no call is cleared on the way to the first batch that does.
        if let Some(first_call) = self.reviews.iter().position(|review| review.batch.needs_call()) {
            self.reviews.truncate(first_call + 1);
        }
        Ok(())
    }

    /// What the worker would review now. This plan is only ever shown.
    fn add_due(&mut self, projects: &[Rc<OpenProject<'a>>]) -> Result<()> {
        for project in projects {
            match Forecast::of(&project.workspace, Some(self.reviewers), None)?.next {
                NextReview::Due(batch) => {
                    let review = self.review_of(project, *batch);
                    self.reviews.extend(review);
                }
                NextReview::Blocked(obstacle) => {
                    self.obstacles.insert(obstacle.detail);
                }
                NextReview::Off | NextReview::NotDue | NextReview::Running => {}
            }
        }
        Ok(())
    }

    /// The reviewer for an origin. If there is none, the plan notes why.
    pub fn reviewer_for(&mut self, project: &OpenProject, origin: &Origin) -> Option<Box<dyn Reviewer>> {
        match self.reviewers.reviewer(origin, Mode::Typed, &project.workspace.project().root) {
            Ok(reviewer) => Some(reviewer),
            Err(why) => {
                self.obstacles.insert(why);
                None
            }
        }
    }

    pub fn review_of(&mut self, project: &Rc<OpenProject<'a>>, batch: Batch) -> Option<PlannedReview<'a>> {
        let reviewer = self.reviewer_for(project, &batch.origin)?;
        Some(PlannedReview { project: project.clone(), batch, reviewer })
    }

    fn waiting_exchanges(&mut self, project: &Rc<OpenProject<'a>>) -> Result<Vec<PlannedReview<'a>>> {
        let workspace = &project.workspace;
        let mut waiting = Vec::new();
        for batch in workspace.queue().batches(&workspace.settings()?)? {
            waiting.extend(self.review_of(project, batch));
        }
        Ok(waiting)
    }

    pub fn estimate(&self, with_prompts: bool) -> Result<Estimate> {
        let mut estimate = Estimate { obstacles: self.obstacles.clone(), ..Estimate::default() };
        for review in self.reviews.iter().filter(|review| review.batch.needs_call()) {
            let job = review.job()?;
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
        for (number, PlannedReview { project, mut batch, reviewer }) in (1..).zip(self.reviews) {
            let workspace = &project.workspace;
            let made = changes_by_project.entry(workspace.project().id.clone()).or_default();
            if let Some(most) = self.most_changes.filter(|_| batch.needs_call()) {
                if *made >= most {
                    continue;
                }
                batch.max_changes =
                    Some(batch.max_changes.unwrap_or(workspace.settings()?.max_changes).min(most - *made));
            }
            dialogue.reviewing(number, total);
            let report = reviews::run(workspace, &project.runner(), &batch, &*reviewer)?;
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
    pub fn job(&self) -> Result<Job> {
        Ok(Job::new(self.project.runner().packet(&self.batch)?))
    }
}
