//! What happens next in a project's reviews.
//!
//! The worker, a server's replicas, a client that claims its review and the status line all ask
//! [`Forecast::of`]. So when the status says that a review is due, whoever looks next does start one.

use super::Workspace;
use super::reviews::Reviewers;
use crate::Result;
use crate::learn::review::{Asker, Batch, Cadence, Mode, Origin, QueueSum, ReviewObstacle};
use crate::settings::{ReviewMode, Settings};

pub(super) struct Forecast {
    /// The count that decides it.
    pub cadence: Cadence,
    pub next: NextReview,
    /// While none is due, what would hold one up if it were. While one is, what holds up another that is due too.
    pub later_obstacle: Option<ReviewObstacle>,
}

pub(super) enum NextReview {
    /// Learning is off, or has no reviewer.
    Off,
    NotDue,
    /// One is under way, and no other is due.
    Running,
    /// One is due, and cannot start.
    Blocked(ReviewObstacle),
    Due(Box<Batch>),
}

impl Forecast {
    /// With no `reviewers`, every conversation is taken to have one. On a server, `asker` says whose turn it is.
    pub fn of(
        workspace: &Workspace,
        reviewers: Option<&dyn Reviewers>,
        asker: Option<Asker>,
    ) -> Result<Forecast> {
        Forecast::for_session(workspace, reviewers, asker, None)
    }

    /// The same for a replay, which can review only its own `session`.
    pub fn for_session(
        workspace: &Workspace,
        reviewers: Option<&dyn Reviewers>,
        asker: Option<Asker>,
        session: Option<&str>,
    ) -> Result<Forecast> {
        let settings = workspace.settings()?;
        let runner = workspace.runner(Mode::Automatic);
        let since = workspace.reviewing_since()?;
        let sums = sums(workspace, &settings, asker)?;
        let Some(since) = since.filter(|_| settings.is_learning()) else {
            let cadence = Cadence::of(&sums, &settings);
            return Ok(Forecast { cadence, next: NextReview::Off, later_obstacle: None });
        };

        let reach = ReviewerReach::of(workspace, reviewers, &settings, sums);
        let cadence = Cadence::of(&reach.within, &settings);
        let cadence_beyond = Cadence::of(&reach.beyond, &settings);
        // Work whose reviewer is out of reach holds up no other, and makes no other due.
        if let Some(obstacle) = reach.obstacle.clone()
            && !cadence.is_due
            && (cadence_beyond.is_due || reach.within.is_empty())
        {
            return Ok(Forecast::held_up(cadence_beyond, obstacle));
        }
        let is_running = reach.within.iter().any(QueueSum::is_being_reviewed);
        if is_running && !cadence.is_due {
            return Ok(Forecast { cadence, next: NextReview::Running, later_obstacle: None });
        }
        if asker == Some(Asker::Server) && settings.review_capacity == 0 {
            let why = "the server runs no reviews, since `server.review_capacity` is 0";
            return Ok(Forecast::held_up(cadence, ReviewObstacle::because(why)));
        }
        // A cap can hold for hours while the queue grows, so it is asked before the queue is read.
        if let Some(limit) = runner.limit_on_any()? {
            return Ok(Forecast::held_up(cadence, limit));
        }

        let mut next = NextReview::NotDue;
        let origins: Vec<&Origin> = reach.within.iter().map(|sum| &sum.origin).collect();
        if cadence.is_due
            && let Some(batch) = workspace.queue().due_batch(&settings, since, &origins, session)?
        {
            next = match runner.limit(&batch)? {
                Some(limit) => NextReview::Blocked(limit),
                None => NextReview::Due(Box::new(batch)),
            };
        }
        Ok(Forecast { cadence, next, later_obstacle: reach.obstacle.filter(|_| cadence_beyond.is_due) })
    }

    fn held_up(cadence: Cadence, obstacle: ReviewObstacle) -> Forecast {
        if cadence.is_due {
            Forecast { cadence, next: NextReview::Blocked(obstacle), later_obstacle: None }
        } else {
            Forecast { cadence, next: NextReview::NotDue, later_obstacle: Some(obstacle) }
        }
    }
}

/// The count alone, whatever may be in its way. It costs one query, so each turn can ask it.
pub(super) fn cadence(workspace: &Workspace, settings: &Settings, asker: Option<Asker>) -> Result<Cadence> {
    Ok(Cadence::of(&sums(workspace, settings, asker)?, settings))
}

/// Whether a server must come back to a project: a review is due, or one is under way that may yet fail.
pub(super) fn needs_server(workspace: &Workspace, settings: &Settings) -> Result<bool> {
    let sums = sums(workspace, settings, Some(Asker::Server))?;
    Ok(Cadence::of(&sums, settings).is_due || sums.iter().any(QueueSum::is_being_reviewed))
}

fn sums(workspace: &Workspace, settings: &Settings, asker: Option<Asker>) -> Result<Vec<QueueSum>> {
    let Some(since) = workspace.reviewing_since()? else { return Ok(Vec::new()) };
    let mut sums = workspace.queue().sums(settings, since)?;
    sums.retain(|sum| asker.is_none_or(|asker| Asker::of(&sum.origin) == asker));
    Ok(sums)
}

/// What waits, split by whether its reviewer may be asked.
#[derive(Default)]
struct ReviewerReach {
    within: Vec<QueueSum>,
    beyond: Vec<QueueSum>,
    /// Why some of it is beyond reach.
    obstacle: Option<ReviewObstacle>,
}

impl ReviewerReach {
    fn of(
        workspace: &Workspace,
        reviewers: Option<&dyn Reviewers>,
        settings: &Settings,
        sums: Vec<QueueSum>,
    ) -> ReviewerReach {
        let mut reach = ReviewerReach::default();
        for sum in sums {
            match reviewers
                .and_then(|reviewers| why_beyond_reach(workspace, reviewers, settings, &sum.origin))
            {
                Some(why) if !sum.is_being_reviewed() => {
                    let is_cause = Cadence::of(std::slice::from_ref(&sum), settings).is_due;
                    if is_cause || reach.obstacle.is_none() {
                        reach.obstacle = Some(ReviewObstacle::because(&why));
                    }
                    reach.beyond.push(sum);
                }
                _ => reach.within.push(sum),
            }
        }
        reach
    }
}

fn why_beyond_reach(
    workspace: &Workspace,
    reviewers: &dyn Reviewers,
    settings: &Settings,
    origin: &Origin,
) -> Option<String> {
    // On a user's machine, a replay needs no reviewer: the conversation's own host makes the call.
    if settings.review_mode == ReviewMode::Replay && workspace.machine().is_ok() {
        return reviewers.replay_obstacle(&origin.host).map(str::to_owned);
    }
    match reviewers.reviewer(origin, Mode::Automatic, &workspace.project().root) {
        Ok(_) => reviewers.allowance(origin).obstacle(settings),
        Err(why) => Some(why),
    }
}
