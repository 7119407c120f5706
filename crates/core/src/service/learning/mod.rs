//! `learn` and `review`: reading history because the user asked, and getting their consent to review it.

mod history_plan;
mod loading;
mod plan;

use std::collections::HashSet;
use std::rc::Rc;

pub use plan::Estimate;
use plan::Plan;

use super::intake::{self, Intake, IntakePurpose, Selection, Tally, TranscriptSource};
use super::proposals::{self, ProposalCard};
use super::reviews::{self, Reviewers};
use super::schedule::{Forecast, NextReview};
use super::{ACCOUNT, Privacy, Workspace, outcomes};
use crate::learn::review::{Circumstances, Ended, Mode, ReviewReport, ReviewRunner};
use crate::learn::{self, Histories, Mined, RouteHistory};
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
    /// Draft what counting finds, and then have the best topics reviewed.
    History {
        max_reviews: Option<usize>,
        /// Mine even if no evidence is new.
        mines_again: bool,
    },
    /// Review this project's oldest unreviewed work, after any that the user asked to have remembered.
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
    /// Those that this run opened, and has not offered yet.
    pub new_proposals: Vec<ProposalCard>,
}

/// One run, in two steps, so that a front end can show what was free before the model is offered.
pub struct Learning<'a, T> {
    here: &'a Workspace<'a>,
    privacy: Privacy,
    assigned: Vec<intake::Assigned<T>>,
    selection: Selection,
    reviewers: Option<&'a dyn Reviewers>,
    goal: Goal,
    consent: Consent,
    mode: Mode,
    dialogue: &'a dyn Dialogue,
    projects: Vec<Rc<OpenProject<'a>>>,
    /// The plan that the user was shown. If they agree, it is the one that runs.
    shown_plan: Option<Plan<'a>>,
    pub learned: Learned,
}

/// One of the projects that a run learns in.
struct OpenProject<'a> {
    workspace: Workspace<'a>,
    histories: Rc<Histories>,
}

impl OpenProject<'_> {
    fn whole_history(&self) -> Result<Rc<RouteHistory>> {
        self.histories.whole(&self.workspace.library)
    }

    fn mine(&self, again: bool) -> Result<Mined> {
        learn::propose_mined(&self.workspace.library, &self.histories, again)
    }

    fn runner(&self) -> ReviewRunner<'_> {
        let mut runner = self.workspace.runner(Mode::Typed);
        runner.histories = self.histories.clone();
        runner
    }
}

/// Only a command that is typed for one project overrides that project's switch.
pub fn privacy_for(here: &Workspace, selection: Selection, mode: Mode) -> Result<Privacy> {
    let privacy = here.machine()?.privacy()?;
    let is_typed_for_here = mode == Mode::Typed && selection != Selection::Everywhere;
    Ok(if is_typed_for_here { privacy.typed_for(&here.project().root) } else { privacy })
}

impl<'a, T: TranscriptSource> Learning<'a, T> {
    pub fn start(
        here: &'a Workspace<'a>,
        request: LearnRequest<'a, T>,
        dialogue: &'a dyn Dialogue,
    ) -> Result<Learning<'a, T>> {
        let LearnRequest { transcripts, selection, reviewers, goal, consent } = request;
        let mode = if matches!(goal, Goal::IfDue) { Mode::Automatic } else { Mode::Typed };
        here.note_switches()?;
        here.machine()?.follow_settings()?;
        intake::expire_waiting(here.machine()?)?;
        let privacy = privacy_for(here, selection, mode)?;
        let assigned = intake::assign(here, &privacy, transcripts, selection)?;
        Ok(Learning {
            here,
            privacy,
            assigned,
            selection,
            reviewers,
            goal,
            consent,
            mode,
            dialogue,
            projects: Vec::new(),
            shown_plan: None,
            learned: Learned::default(),
        })
    }

    /// Reads the history and drafts from it. That is free, and stores no conversation.
    pub fn draft(&mut self) -> Result<()> {
        if matches!(self.consent, Consent::DryRun { .. }) { Ok(()) } else { self.read_and_draft() }
    }

    fn read_and_draft(&mut self) -> Result<()> {
        let Goal::History { mines_again, .. } = self.goal else { return Ok(()) };
        self.read(IntakePurpose::Mining, true)?;
        loading::with_histories(self.here.machine()?, &self.projects, mines_again, |open| {
            let workspace = &open.workspace;
            let mined = open.mine(mines_again)?;
            if self.reviewers.is_none() {
                open.histories.clear();
            }
            // Projects are compared in pairs, so one with nothing new is spared that.
            let was_mined = mined.cost.is_some();
            let personal = if was_mined { crate::service::personal::propose(workspace)? } else { Vec::new() };
            let mut new_proposals = proposals::pending(workspace)?;
            new_proposals.retain(|card| mined.proposed.contains(&card.name) || personal.contains(&card.name));
            self.learned.projects.push(LearnedInProject {
                project: workspace.project().clone(),
                mined,
                new_proposals,
            });
            Ok(())
        })
    }

    /// Shows the plan, asks if it must, and runs the reviews.
    pub fn review(mut self) -> Result<Learned> {
        let is_history = matches!(self.goal, Goal::History { .. });
        if !is_history && let Some(why) = self.here.runner(self.mode).why_off()? {
            return Ok(Learned { no_review: Some(why.into()), ..self.learned });
        }
        if let Consent::DryRun { shows_prompts } = self.consent {
            self.rehearse(shows_prompts)?;
            return Ok(self.learned);
        }
        if self.consent != Consent::Given && self.reviewers.is_some() && !self.offer()? {
            self.reviewers = None;
        }
        self.read_for_review()?;
        let mut known = HashSet::new();
        for open in &self.projects {
            let pending = open.workspace.library.proposals().pending()?;
            known.extend(pending.into_iter().map(|proposal| proposal.id));
        }
        self.run_reviews()?;
        if !is_history {
            self.draft_if_unreviewed()?;
        }
        for (open, project) in self.projects.iter().zip(&mut self.learned.projects) {
            let unoffered: HashSet<String> = project.new_proposals.drain(..).map(|card| card.id).collect();
            project.new_proposals = proposals::pending(&open.workspace)?;
            project.new_proposals.retain(|card| unoffered.contains(&card.id) || !known.contains(&card.id));
            let is_waiting = |name: &String| project.new_proposals.iter().any(|card| card.name == *name);
            if !unoffered.is_empty() {
                project.mined.proposed.retain(is_waiting);
            }
        }
        Ok(self.learned)
    }

    /// Shows what would be sent. Until the user agrees, no prompt is stored.
    fn rehearse(&mut self, shows_prompts: bool) -> Result<()> {
        self.here.machine()?.store()?.rehearse(ACCOUNT, || {
            if matches!(self.consent, Consent::DryRun { .. }) {
                // The packet shows the drafts, so they are made too, and then undone.
                self.read_and_draft()?;
                self.learned.projects.clear();
            }
            self.read_for_review()?;
            if let Some(reviewers) = self.reviewers {
                let plan = Plan::of(&self.projects, reviewers, self.goal)?;
                let estimate = plan.estimate(shows_prompts)?;
                self.shown_plan = Some(plan);
                self.dialogue.show_plan(&estimate);
                self.learned.estimate = Some(estimate);
            }
            Ok(())
        })
    }

    fn offer(&mut self) -> Result<bool> {
        self.rehearse(false)?;
        if self.learned.estimate.as_ref().is_none_or(|estimate| estimate.calls == 0) {
            return Ok(false);
        }
        let is_agreed = self.consent == Consent::Ask && self.dialogue.agrees();
        if !is_agreed {
            self.dialogue.note(
                "nothing was sent to a model, so the skills are drafted without one; pass --yes to send it",
            );
        }
        Ok(is_agreed)
    }

    /// Queues the exchanges, if any would be sent.
    fn read_for_review(&mut self) -> Result<()> {
        match self.goal {
            Goal::IfDue => self.read(IntakePurpose::Background, true),
            Goal::Oldest { retries_parked } => {
                if retries_parked {
                    reviews::retry(self.here)?;
                }
                let purpose =
                    if self.reviewers.is_some() { IntakePurpose::Reviewing } else { IntakePurpose::Mining };
                self.read(purpose, true)
            }
            Goal::History { max_reviews, .. } => {
                if self.reviewers.is_some() && history_plan::sends_exchanges(&self.projects, max_reviews)? {
                    self.read(IntakePurpose::Reviewing, false)?;
                }
                Ok(())
            }
        }
    }

    /// The miner stands in for a review that cannot be had.
    fn draft_if_unreviewed(&mut self) -> Result<()> {
        let has_reviewed = self.learned.reports.iter().any(|report| report.outcome != Ended::Skipped);
        let stands_in = self.reviewers.is_none() || !has_reviewed && self.has_unreviewed()?;
        for open in &self.projects {
            let mined = if stands_in { open.mine(false)? } else { Mined::default() };
            let project = open.workspace.project().clone();
            self.learned.projects.push(LearnedInProject { project, mined, new_proposals: Vec::new() });
        }
        if self.learned.reports.is_empty() {
            self.learned.no_review = Some(self.why_no_review(self.reviewers.is_some(), &self.learned)?);
        }
        Ok(())
    }

    /// Reads what is new. The first reading is the one that the user hears of, and finds the projects.
    fn read(&mut self, purpose: IntakePurpose, is_first: bool) -> Result<()> {
        let (machine, dialogue) = (self.here.machine()?, self.dialogue);
        let progress = |total| dialogue.reading(total);
        let intake = Intake {
            machine,
            privacy: &self.privacy,
            purpose,
            selection: self.selection,
            progress: &progress,
        };
        let tally = intake.read_new(&self.assigned)?;
        if !is_first {
            return Ok(());
        }
        dialogue.has_read(&tally)?;
        (self.learned.read, self.learned.unchanged) = (tally.read, tally.unchanged);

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
        let mut opened = Vec::new();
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
                opened.push(Rc::new(OpenProject { workspace, histories: Rc::default() }));
            } else {
                dialogue.note(&format!("learning is off for {}: `max_changes` is 0", project.name));
            }
        }
        self.projects = opened;
        Ok(())
    }

    /// Runs the reviews in order, and stops if a reviewer cannot be reached.
    fn run_reviews(&mut self) -> Result<()> {
        let Some(reviewers) = self.reviewers else { return Ok(()) };
        if matches!(self.goal, Goal::IfDue) {
            self.learned.reports = reviews::run_due(self.here, reviewers)?;
            return Ok(());
        }
        let plan = match self.shown_plan.take() {
            Some(plan) => plan,
            None => Plan::of(&self.projects, reviewers, self.goal)?,
        };
        if self.learned.estimate.is_none() {
            self.dialogue.show_plan(self.learned.estimate.insert(plan.estimate(false)?));
        }
        self.learned.reports = plan.run(self.dialogue)?;
        Ok(())
    }

    fn has_unreviewed(&self) -> Result<bool> {
        Ok(match self.mode {
            Mode::Typed => self.here.queue().count_waiting()? > 0,
            Mode::Automatic => Forecast::of(self.here, self.reviewers, None)?.cadence.is_due,
        })
    }

    fn why_no_review(&self, has_reviewers: bool, learned: &Learned) -> Result<String> {
        let parked = self.here.queue().count_parked()?;
        let has_obstacle = learned.estimate.as_ref().is_some_and(|estimate| !estimate.obstacles.is_empty());
        Ok(if !has_reviewers || has_obstacle {
            let drafts: usize = learned.projects.iter().map(|project| project.mined.proposed.len()).sum();
            format!(
                "no model is available to review. Without one, Wellworn made {}",
                text::count(drafts, "draft")
            )
        } else if self.mode == Mode::Automatic {
            let forecast = Forecast::of(self.here, self.reviewers, None)?;
            match forecast.next {
                NextReview::Blocked(obstacle) => obstacle.detail,
                NextReview::Running => "one is running already".into(),
                NextReview::Due(_) => "one is due, and a replay runs only inside its own agent".into(),
                NextReview::Off | NextReview::NotDue => {
                    let calls = text::count(forecast.cadence.calls_until_due as usize, "tool call");
                    format!("none is due for another {calls}")
                }
            }
        } else if self.has_unreviewed()? {
            "another review is working on the evidence".into()
        } else if parked > 0 {
            format!("{} parked; {}", text::count(parked, "review"), self.here.how_to_retry())
        } else {
            "there is no new evidence".into()
        })
    }
}
