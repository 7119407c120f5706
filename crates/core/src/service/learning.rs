//! `learn` and `review`: reading history because the user asked, and getting their consent to review it.

use std::collections::{BTreeSet, HashSet};

use serde::Serialize;

use super::intake::{self, Intake, Purpose, Selection, Tally, TranscriptSource};
use super::proposals::{self, ProposalCard};
use super::reviews::{self, Reviewers};
use super::{ACCOUNT, Privacy, Workspace, outcomes};
use crate::learn::review::{Batch, Ended, Job, Mode, ReviewReport, ReviewRunner, Reviewer, Usage};
use crate::learn::{self, Mined};
use crate::project::Project;
use crate::{Result, text};

pub struct LearnRequest<'a, T> {
    pub transcripts: Vec<T>,
    pub selection: Selection,
    /// `None` leaves it to the miner.
    pub reviewers: Option<&'a dyn Reviewers>,
    pub goal: Goal,
    pub consent: Consent,
}

#[derive(Clone, Copy)]
pub enum Goal {
    /// Review the most promising evidence first, and mine.
    History {
        max_reviews: Option<usize>,
        /// Mine even if no evidence is new.
        mines_again: bool,
    },
    /// Review this project's oldest unreviewed work.
    Oldest { retries_parked: bool },
    /// Review as the worker does: only if one is due, learning is on and the daily caps allow.
    IfDue,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Consent {
    Given,
    /// Show the plan, and ask.
    Ask,
    /// There is nobody to ask, so nothing is sent.
    Absent,
    /// Show the plan, send nothing and keep nothing.
    DryRun {
        shows_prompts: bool,
    },
}

impl Consent {
    /// With nobody to ask, naming a reviewer is the consent.
    pub fn of(has_said_yes: bool, can_ask: bool, has_named_reviewer: bool) -> Consent {
        if has_said_yes || has_named_reviewer && !can_ask {
            Consent::Given
        } else if can_ask {
            Consent::Ask
        } else {
            Consent::Absent
        }
    }
}

/// How a front end follows a run, and answers its one question.
pub trait Dialogue: Sync {
    /// One more of `total` transcripts has been read.
    fn reading(&self, total: usize);

    /// An error stops the run.
    fn has_read(&self, tally: &Tally) -> Result<()>;

    fn note(&self, note: &str);

    fn show_plan(&self, estimate: &Estimate);

    fn agrees(&self) -> bool;

    /// `number` counts from 1.
    fn reviewing(&self, number: usize, total: usize);

    /// `None` if another review held the evidence.
    fn has_reviewed(&self, number: usize, total: usize, report: Option<&ReviewReport>);
}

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

#[derive(Default)]
pub struct Learned {
    pub read: usize,
    pub unchanged: usize,
    pub estimate: Option<Estimate>,
    pub reports: Vec<ReviewReport>,
    pub projects: Vec<LearnedInProject>,
    /// Why there was no review, for a goal that is one review.
    pub no_review: Option<String>,
}

pub struct LearnedInProject {
    pub project: Project,
    pub mined: Mined,
    /// Those that this run opened.
    pub new_proposals: Vec<ProposalCard>,
}

pub fn learn<T: TranscriptSource>(
    here: &Workspace,
    request: LearnRequest<T>,
    dialogue: &dyn Dialogue,
) -> Result<Learned> {
    let machine = here.machine()?;
    let LearnRequest { transcripts, selection, reviewers, goal, consent } = request;
    let mode = if matches!(goal, Goal::IfDue) { Mode::Automatic } else { Mode::Typed };
    here.reviewing_since()?;
    if !matches!(goal, Goal::History { .. })
        && let Some(why) = here.runner(mode).why_off()?
    {
        return Ok(Learned { no_review: Some(why.into()), ..Learned::default() });
    }
    intake::expire_waiting(machine)?;
    let privacy = privacy_for(here, selection, mode)?;
    let assigned = intake::assign(here, &privacy, transcripts, selection)?;
    let run = Run { here, privacy: &privacy, assigned: &assigned, selection, goal, mode, dialogue };

    let mut learned = Learned::default();
    let mut is_agreed = consent == Consent::Given;
    let is_dry_run = matches!(consent, Consent::DryRun { .. });
    let is_rehearsed = is_dry_run || reviewers.is_some() && !is_agreed;
    if is_rehearsed {
        // Until the user agrees, no prompt is stored.
        machine.store()?.rehearse(ACCOUNT, || {
            let workspaces = run.read(run.purpose(reviewers.is_some()), Some(&mut learned))?;
            if let Some(reviewers) = reviewers {
                let plan = run.plan(&workspaces, reviewers)?;
                learned.estimate = Some(plan.estimate(consent == Consent::DryRun { shows_prompts: true })?);
            }
            Ok(())
        })?;
        is_agreed = run.show_plan_and_ask(learned.estimate.as_ref(), consent);
    }
    if is_dry_run {
        return Ok(learned);
    }

    let reviewers = reviewers.filter(|_| is_agreed);
    let workspaces = run.read(run.purpose(reviewers.is_some()), (!is_rehearsed).then_some(&mut learned))?;
    let mut known_proposals = HashSet::new();
    for workspace in &workspaces {
        known_proposals
            .extend(workspace.library.proposals().pending()?.into_iter().map(|proposal| proposal.id));
    }
    if let Some(reviewers) = reviewers {
        run.review(&workspaces, reviewers, &mut learned)?;
    }
    let has_reviewed = learned.reports.iter().any(|report| report.outcome != Ended::Skipped);
    for workspace in &workspaces {
        let mined = match goal {
            Goal::History { mines_again, .. } => learn::propose_mined(&workspace.library, mines_again)?,
            // The miner stands in for a review that cannot be had.
            _ if reviewers.is_none() || !has_reviewed && run.has_unreviewed()? => {
                learn::propose_mined(&workspace.library, false)?
            }
            _ => Mined::default(),
        };
        let mut new_proposals = proposals::pending(workspace)?;
        new_proposals.retain(|card| !known_proposals.contains(&card.id));
        learned.projects.push(LearnedInProject {
            project: workspace.project().clone(),
            mined,
            new_proposals,
        });
    }
    if learned.reports.is_empty() && !matches!(goal, Goal::History { .. }) {
        learned.no_review = Some(run.why_no_review(reviewers.is_some(), &learned)?);
    }
    Ok(learned)
}

/// Only a command that is typed for one project overrides that project's switch.
pub fn privacy_for(here: &Workspace, selection: Selection, mode: Mode) -> Result<Privacy> {
    let privacy = here.machine()?.privacy()?;
    let is_typed_for_here = mode == Mode::Typed && selection != Selection::Everywhere;
    Ok(if is_typed_for_here { privacy.typed_for(&here.project().root) } else { privacy })
}

struct Run<'a, T> {
    here: &'a Workspace<'a>,
    privacy: &'a Privacy,
    assigned: &'a [intake::Assigned<T>],
    selection: Selection,
    goal: Goal,
    mode: Mode,
    dialogue: &'a dyn Dialogue,
}

/// The batches to review, in order, each with who would review it.
struct Plan<'w> {
    runners: Vec<(&'w Workspace<'w>, ReviewRunner<'w>)>,
    reviews: Vec<PlannedReview>,
    obstacles: BTreeSet<String>,
}

struct PlannedReview {
    /// Its position in [`Plan::runners`].
    runner: usize,
    batch: Batch,
    reviewer: Box<dyn Reviewer>,
}

impl<'a, T: TranscriptSource> Run<'a, T> {
    fn purpose(&self, will_review: bool) -> Purpose {
        match self.mode {
            Mode::Automatic => Purpose::Background,
            Mode::Typed if will_review => Purpose::Reviewing,
            Mode::Typed => Purpose::Mining,
        }
    }

    /// Reads what is new, and returns the projects to learn in. With `learned`, the user hears of it.
    fn read(&self, purpose: Purpose, learned: Option<&mut Learned>) -> Result<Vec<Workspace<'a>>> {
        let (machine, dialogue) = (self.here.machine()?, self.dialogue);
        let progress = |total| dialogue.reading(total);
        let intake = Intake {
            machine,
            privacy: self.privacy,
            purpose,
            selection: self.selection,
            progress: &progress,
        };
        let tally = intake.read_new(self.assigned)?;
        let is_heard = learned.is_some();
        if let Some(learned) = learned {
            dialogue.has_read(&tally)?;
            (learned.read, learned.unchanged) = (tally.read, tally.unchanged);
        }

        let mut projects: Vec<&Project> = Vec::new();
        if matches!(self.goal, Goal::History { .. }) {
            let allowed = self.assigned.iter().filter(|transcript| !transcript.is_off_limits);
            projects
                .extend(allowed.map(|transcript| &transcript.project).chain(tally.changed_projects.values()));
        }
        // The current project's transcripts may be gone while their evidence is not.
        if projects.is_empty() && !self.privacy.is_off_limits(&self.here.project().root)
            || !matches!(self.goal, Goal::History { .. })
        {
            projects.push(self.here.project());
        }
        let mut seen = HashSet::new();
        let mut workspaces = Vec::new();
        for project in projects.into_iter().filter(|project| seen.insert(&project.id)) {
            let is_here = project.id == self.here.project().id;
            let workspace = if is_here {
                machine.open(self.here.folder())?
            } else {
                machine.open_project(project.clone())?
            };
            if !machine.store()?.is_in_transaction() && tally.changed_projects.contains_key(&project.id) {
                outcomes::run_upkeep(&workspace)?.iter().for_each(|notice| dialogue.note(notice));
            }
            if workspace.settings()?.max_changes > 0 {
                workspaces.push(workspace);
            } else if is_heard {
                dialogue.note(&format!("learning is off for {}: `max_changes` is 0", project.name));
            }
        }
        Ok(workspaces)
    }

    fn plan<'w>(&self, workspaces: &'w [Workspace<'w>], reviewers: &dyn Reviewers) -> Result<Plan<'w>> {
        let mut plan = Plan { runners: Vec::new(), reviews: Vec::new(), obstacles: BTreeSet::new() };
        for workspace in workspaces {
            if self.mode == Mode::Automatic && !reviews::cadence(workspace, None)?.is_due {
                continue;
            }
            for batch in reviews::waiting(workspace, self.mode, None)? {
                match reviewers.reviewer(&batch.origin, self.mode, &workspace.project().root) {
                    Ok(reviewer) => {
                        plan.reviews.push(PlannedReview { runner: plan.runners.len(), batch, reviewer })
                    }
                    Err(why) => plan.obstacles.extend([why]),
                }
            }
            plan.runners.push((workspace, workspace.runner(self.mode)));
        }
        let limit = match self.goal {
            Goal::History { max_reviews, .. } => {
                plan.reviews.sort_by_key(|review| (!review.batch.needs_call(), -review.batch.promise));
                max_reviews
            }
            // What takes no call is cleared on the way to the oldest evidence that does.
            Goal::Oldest { .. } | Goal::IfDue => {
                plan.reviews.iter().position(|review| review.batch.needs_call()).map(|index| index + 1)
            }
        };
        plan.reviews.truncate(limit.unwrap_or(usize::MAX));
        Ok(plan)
    }

    fn show_plan_and_ask(&self, estimate: Option<&Estimate>, consent: Consent) -> bool {
        let Some(estimate) = estimate else { return false };
        self.dialogue.show_plan(estimate);
        if estimate.calls == 0 || matches!(consent, Consent::DryRun { .. }) {
            return false;
        }
        let is_agreed = consent == Consent::Ask && self.dialogue.agrees();
        if !is_agreed {
            self.dialogue.note("nothing was sent, and the built-in miner is used; pass --yes to go ahead");
        }
        is_agreed
    }

    /// Runs the reviews in order, and stops if a reviewer cannot be reached.
    fn review(
        &self,
        workspaces: &[Workspace],
        reviewers: &dyn Reviewers,
        learned: &mut Learned,
    ) -> Result<()> {
        match self.goal {
            Goal::IfDue => {
                learned.reports = reviews::run_due(self.here, reviewers)?;
                return Ok(());
            }
            Goal::Oldest { retries_parked: true } => reviews::retry(self.here)?,
            _ => {}
        }
        let plan = self.plan(workspaces, reviewers)?;
        if learned.estimate.is_none() {
            self.dialogue.show_plan(learned.estimate.insert(plan.estimate(false)?));
        }
        let total = plan.reviews.len();
        for (number, planned) in (1..).zip(&plan.reviews) {
            let (workspace, runner) = &plan.runners[planned.runner];
            self.dialogue.reviewing(number, total);
            let report = reviews::run(workspace, runner, &planned.batch, &*planned.reviewer)?;
            self.dialogue.has_reviewed(number, total, report.as_ref());
            let Some(report) = report else { continue };
            let must_stop = report.is_unreachable() || report.outcome == Ended::Skipped;
            learned.reports.push(report);
            if must_stop {
                break;
            }
        }
        Ok(())
    }

    fn has_unreviewed(&self) -> Result<bool> {
        Ok(match self.mode {
            Mode::Typed => !reviews::waiting(self.here, Mode::Typed, None)?.is_empty(),
            Mode::Automatic => reviews::cadence(self.here, None)?.is_due,
        })
    }

    fn why_no_review(&self, has_reviewers: bool, learned: &Learned) -> Result<String> {
        let parked = self.here.queue().count_parked()?;
        let has_obstacle = learned.estimate.as_ref().is_some_and(|estimate| !estimate.obstacles.is_empty());
        Ok(if !has_reviewers || has_obstacle {
            let drafts: usize = learned.projects.iter().map(|project| project.mined.proposed.len()).sum();
            format!(
                "there is no reviewer to hand, so the built-in miner was used, and made {}",
                text::count(drafts, "draft")
            )
        } else if self.mode == Mode::Automatic {
            let calls = reviews::cadence(self.here, None)?.calls_until_due;
            format!("none is due for another {}", text::count(calls as usize, "tool call"))
        } else if self.has_unreviewed()? {
            "another review is working on the evidence".into()
        } else if parked > 0 {
            format!("{} parked until `wellworn review --retry`", text::count(parked, "claim"))
        } else {
            "there is no new evidence".into()
        })
    }
}

impl Plan<'_> {
    fn estimate(&self, with_prompts: bool) -> Result<Estimate> {
        let mut estimate = Estimate { obstacles: self.obstacles.clone(), ..Estimate::default() };
        for PlannedReview { runner, batch, reviewer } in
            self.reviews.iter().filter(|review| review.batch.needs_call())
        {
            let usage = ReviewRunner::estimate(batch);
            estimate.calls += 1;
            estimate.usage = estimate.usage + Usage { usd: reviewer.price(&usage), ..usage };
            let name = match reviewer.endpoint() {
                Some(endpoint) => format!("{} at {endpoint}", reviewer.profile()),
                None => reviewer.profile(),
            };
            if !estimate.reviewers.contains(&name) {
                estimate.reviewers.push(name);
            }
            if with_prompts {
                estimate.prompts.push(Job::new(self.runners[*runner].1.packet(batch)?).prompt().whole());
            }
        }
        Ok(estimate)
    }
}
