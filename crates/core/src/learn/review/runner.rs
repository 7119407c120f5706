//! Runs one review from claim to settlement.

use std::cell::OnceCell;
use std::rc::Rc;
use std::sync::mpsc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::job::PROMPT_VERSION;
use super::queue::{Claim, LEASE, MAX_ATTEMPTS};
use super::report::ReviewEnding;
use super::{
    Batch, CallError, Consultation, Conventions, Ended, Job, Packet, Proposed, Receipt, Receipts, Reply,
    ReviewObstacle, ReviewQueue, ReviewReport, Reviewer, Seen, Snapshot, Usage, consult, limits, packet,
};
use crate::guard::{self, Clean};
use crate::learn::Histories;
use crate::learn::admit::{self, Admission, Verdict};
use crate::library::Library;
use crate::settings::Settings;
use crate::store::{LogKind, Versioned};
use crate::time::Millis;
use crate::{Result, digest, text};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// The user asked, so the switch, the caps and any back-off do not apply.
    Typed,
    Automatic,
}

/// What can change while a model thinks, and so is read afresh each time.
pub trait Circumstances {
    fn current_settings(&self) -> Result<Settings>;

    /// On a server, a name can be taken by an administrator or a plugin meanwhile.
    fn current_library(&self) -> Result<Library<'_>>;

    /// What the user does to have a parked review tried again.
    fn how_to_retry(&self) -> &'static str;
}

pub struct ReviewRunner<'a> {
    library: &'a Library<'a>,
    circumstances: &'a dyn Circumstances,
    pub mode: Mode,
    /// The reviewer already has the conversation, so packets leave its messages out.
    pub is_replay: bool,
    /// Where packets get the topics of other sessions.
    pub histories: Rc<Histories>,
    conventions: OnceCell<Conventions>,
}

/// A review whose batch is claimed and whose question is fixed.
#[derive(Serialize, Deserialize)]
pub struct StartedReview {
    pub job: Job,
    receipt: Receipt,
    /// The topics that a valid answer settles.
    #[serde(skip)]
    seen: Option<Seen>,
}

impl Versioned for StartedReview {
    // Version 1 was a list of the same two values, which reads as it is.
    const VERSION: u64 = 2;
}

/// Each way in which an attempt to start a review can end.
pub enum Start<T> {
    Started(T),
    /// It was skipped, or settled or parked with no call.
    EndedWithoutCall(ReviewReport),
    /// Another review holds the batch.
    Busy,
}

impl<'a> ReviewRunner<'a> {
    pub fn new(
        library: &'a Library<'a>,
        circumstances: &'a dyn Circumstances,
        mode: Mode,
    ) -> ReviewRunner<'a> {
        ReviewRunner {
            library,
            circumstances,
            mode,
            is_replay: false,
            histories: Rc::default(),
            conventions: OnceCell::new(),
        }
    }

    fn queue(&self) -> ReviewQueue<'_> {
        ReviewQueue(self.library.partition())
    }

    fn receipts(&self) -> Receipts<'_> {
        Receipts(self.library.partition())
    }

    /// Why nothing may be learned now, if there is a reason.
    pub fn why_off(&self) -> Result<Option<&'static str>> {
        let settings = self.circumstances.current_settings()?;
        Ok(if settings.max_changes == 0 {
            Some("learning is off: `max_changes` is 0")
        } else if self.mode == Mode::Automatic && !settings.learning {
            Some("learning is switched off")
        } else {
            None
        })
    }

    /// The cap or the back-off that would keep an automatic review of `batch` from starting now.
    pub fn limit(&self, batch: &Batch) -> Result<Option<ReviewObstacle>> {
        if self.mode == Mode::Typed || !batch.needs_call() {
            return Ok(None);
        }
        self.limit_on(batch)
    }

    /// The same for a review of any size, which can be told without choosing its batch.
    pub fn limit_on_any(&self) -> Result<Option<ReviewObstacle>> {
        self.limit_on(&Batch::default())
    }

    fn limit_on(&self, batch: &Batch) -> Result<Option<ReviewObstacle>> {
        let settings = self.circumstances.current_settings()?;
        ReviewObstacle::limit(self.receipts(), &settings, Job::rough_estimate(batch).total())
    }

    pub fn packet(&self, batch: &Batch) -> Result<Packet> {
        let settings = self.circumstances.current_settings()?;
        let mut turns = self.queue().turns(batch)?;
        if settings.strict {
            turns.iter_mut().for_each(packet::make_strict);
        }
        let checkout = self.library.checkout();
        let mut recurrence = Vec::new();
        let (sheet, may_see_drafts) = match &batch.history {
            Some(history) => (history.sheet.clone(), history.is_whole_history),
            None => {
                let history =
                    self.histories.part(self.library, |origin| origin.has_route_of(&batch.origin))?;
                let commands = turns.iter().flat_map(|turn| turn.facts()).map(|fact| &*fact.subject);
                recurrence = history.recurrence().lines(commands);
                (history.related_to(&batch.exchange_keys(), checkout, settings.strict), history.is_whole())
            }
        };
        let conventions = match (checkout, &batch.history) {
            (None, _) => Conventions::default(),
            (Some(checkout), Some(history)) => Conventions::read(checkout, history.notes_chars),
            (Some(checkout), None) => self.conventions.get_or_init(|| Conventions::read(checkout, 0)).clone(),
        };
        self.library.sync_from_disk()?;
        Ok(Packet {
            library: Snapshot::take(self.library, &turns, &sheet, may_see_drafts && !settings.strict)?,
            turns,
            sheet,
            is_history: batch.history.is_some(),
            recurrence,
            conventions,
            max_changes: batch.max_changes.unwrap_or(settings.max_changes),
            is_replay: self.is_replay,
        })
    }

    /// Reviews a batch. `None` means that another review holds it.
    pub fn run(&self, batch: &Batch, reviewer: &dyn Reviewer) -> Result<Option<ReviewReport>> {
        let batch = &self.fitted(batch, reviewer)?;
        let review = match self.start(batch, &reviewer.profile(), LEASE)? {
            Start::Started(review) => review,
            Start::EndedWithoutCall(report) => return Ok(Some(report)),
            Start::Busy => return Ok(None),
        };
        let deadline = Duration::from_secs(self.circumstances.current_settings()?.deadline_seconds);
        let consultation = self.consult_under_lease(&review.job, reviewer, deadline);
        self.finish(*review, consultation).map(Some)
    }

    /// As many of a batch's exchanges as the reviewer has room for, and at least one. The rest stay in the queue.
    fn fitted(&self, batch: &Batch, reviewer: &dyn Reviewer) -> Result<Batch> {
        let mut fitted = batch.clone();
        if batch.needs_call()
            && batch.claim.is_none()
            && let Some(room) = reviewer.prompt_room()
        {
            while fitted.turns() > 1 && Job::new(self.packet(&fitted)?).size() > room {
                fitted.leave_out_last();
            }
        }
        Ok(fitted)
    }

    /// Asks the reviewer on another thread, and renews the lease on this one.
    fn consult_under_lease(&self, job: &Job, reviewer: &dyn Reviewer, deadline: Duration) -> Consultation {
        std::thread::scope(|scope| {
            let (sender, answer) = mpsc::channel();
            scope.spawn(move || sender.send(consult(job, reviewer, deadline)));
            loop {
                match answer.recv_timeout(Duration::from_millis(LEASE as u64 / 4)) {
                    Err(mpsc::RecvTimeoutError::Timeout) => {
                        // If renewing fails the lease runs out, and `finish` finds that it has.
                        let _ = self.queue().renew(&job.claim);
                    }
                    answer => break answer.expect("the scope passes on a reviewer's panic"),
                }
            }
        })
    }

    /// Starts a review that someone else will answer. Gives its ticket and its job.
    pub fn hand_out(&self, batch: &Batch, profile: &str) -> Result<Start<(String, Job)>> {
        let deadline = 1000 * self.circumstances.current_settings()?.deadline_seconds as Millis;
        Ok(match self.start(batch, profile, deadline + LEASE)? {
            Start::Started(review) => Start::Started((self.queue().keep_for_answer(&review)?, review.job)),
            Start::EndedWithoutCall(report) => Start::EndedWithoutCall(report),
            Start::Busy => Start::Busy,
        })
    }

    /// Finishes a review that was handed out. `None` if the ticket is not, or no longer, good.
    /// `reply` is told the profile that was asked for.
    pub fn hand_in(
        &self,
        ticket: &str,
        reply: impl FnOnce(&str) -> Result<Reply, CallError>,
    ) -> Result<Option<ReviewReport>> {
        self.library.write(|| {
            let Some(review) = self.queue().take_by_ticket(ticket)? else { return Ok(None) };
            let consultation = match reply(&review.receipt.profile) {
                Ok(reply) => Consultation::of_reply(&review.job, reply),
                Err(error) => {
                    Consultation { calls: 1, usage: Usage::default(), model: None, answer: Err(error) }
                }
            };
            self.finish(review, consultation).map(Some)
        })
    }

    /// Records that a due review did not run. Its evidence and its count stay. An obstacle is met again with
    /// every turn, so it is logged only the first time.
    pub fn skip(&self, obstacle: ReviewObstacle) -> Result<ReviewReport> {
        let ReviewObstacle { detail, summary } = obstacle;
        let ending = ReviewEnding { outcome: Ended::Skipped, detail, summary };
        let report = ending.report();
        // Under the lock, since a server and its client can meet the same obstacle at once.
        self.library.write(|| {
            if let Some(last) = self.library.log().last(LogKind::Review)?
                && last.subject.parse() == Ok(Ended::Skipped)
                && last.detail == *report.detail
            {
                return Ok(ReviewReport { is_repeat: true, ..report });
            }
            self.log(ending)
        })
    }

    /// Claims a batch and fixes its job.
    fn start(&self, batch: &Batch, profile: &str, lease: Millis) -> Result<Start<Box<StartedReview>>> {
        if let Some(why) = self.why_off()? {
            return Ok(Start::EndedWithoutCall(self.skip(ReviewObstacle::because(why))?));
        }
        let job = if batch.needs_call() { Some(Job::new(self.packet(batch)?)) } else { None };
        let estimate = job.as_ref().map(Job::estimate).unwrap_or_default();
        self.library.write(|| {
            if let Some(limit) = self.limit(batch)? {
                return Ok(Start::EndedWithoutCall(self.skip(limit)?));
            }
            let Some(claim) = self.queue().claim(batch, lease)? else { return Ok(Start::Busy) };
            let job = match job {
                Some(job) if claim.attempts <= MAX_ATTEMPTS => job.under(claim),
                _ => return Ok(Start::EndedWithoutCall(self.end_without_call(batch, &claim)?)),
            };
            let receipt = Receipt {
                id: digest::random_id(8),
                at: self.library.partition().store.now(),
                ended: Ended::Started,
                detail: Clean::default(),
                is_automatic: self.mode == Mode::Automatic,
                profile: guard::clean(profile),
                model: None,
                calls: 1,
                usage: estimate,
                prompt_version: PROMPT_VERSION,
                job: job.digest(),
                sessions: job.sessions(),
                operations: Vec::new(),
                dropped: 0,
                dropped_because: Vec::new(),
                not_before: None,
            };
            self.receipts().save(&receipt)?;
            let seen = batch.history.as_ref().map(|history| history.seen.clone());
            Ok(Start::Started(Box::new(StartedReview { job, receipt, seen })))
        })
    }

    fn end_without_call(&self, batch: &Batch, claim: &Claim) -> Result<ReviewReport> {
        if !batch.has_work {
            self.queue().settle(claim)?;
            let detail = format!(
                "{} with no finished work, settled without a call",
                text::count(batch.turns(), "turn")
            );
            return self.log(ReviewEnding { outcome: Ended::NoChange, detail, summary: String::new() });
        }
        let why = if batch.is_source_gone {
            "its transcript is gone"
        } else {
            "three reviews of it were cut short"
        };
        self.queue().park(claim, why)?;
        let detail = format!("{why}; {}", self.circumstances.how_to_retry());
        self.log(ReviewEnding { outcome: Ended::Parked, detail, summary: why.to_owned() })
    }

    /// Admits the answer and settles the claim in one transaction, or keeps the evidence.
    fn finish(&self, review: StartedReview, consultation: Consultation) -> Result<ReviewReport> {
        let StartedReview { job, receipt, seen } = review;
        let Consultation { calls, usage, model, answer } = consultation;
        self.library.write(|| {
            let (mut ending, changes) = self.conclude(&job, &receipt, &answer)?;
            if let Some(seen) = seen.filter(|_| ending.outcome.is_settled()) {
                seen.add_to_record(self.library.partition())?;
            }
            let dropped = || changes.iter().filter(|change| change.verdict == Verdict::Dropped);
            ending.detail = format!("{} ({}, {} tokens)", ending.detail, receipt.profile, usage.total());
            let report = self.log(ending)?;
            self.receipts().save(&Receipt {
                ended: report.outcome,
                detail: report.detail.clone(),
                model,
                calls,
                usage,
                operations: changes.iter().filter_map(|change| change.digest.clone()).collect(),
                dropped: dropped().count(),
                dropped_because: dropped().map(|change| guard::clean(&change.to_string())).collect(),
                not_before: limits::not_before(&answer, self.library.partition().store.now()),
                ..receipt
            })?;
            Ok(ReviewReport { changes, usage, answer: Some(answer), ..report })
        })
    }

    fn conclude(
        &self,
        job: &Job,
        receipt: &Receipt,
        answer: &Result<Vec<Proposed>, CallError>,
    ) -> Result<(ReviewEnding, Vec<Admission>)> {
        if !self.queue().renew(&job.claim)? {
            let why = "its claim had passed to another review, or was erased";
            return Ok((ReviewEnding::because(Ended::Discarded, why), Vec::new()));
        }
        let proposed = match answer {
            Ok(proposed) => proposed,
            Err(error) => return Ok((self.fail(&job.claim, error)?, Vec::new())),
        };
        if let Some(why) = self.why_off()? {
            self.queue().give_back(&job.claim)?;
            return Ok((ReviewEnding::because(Ended::Discarded, why), Vec::new()));
        }
        let library = self.circumstances.current_library()?;
        let settings = self.circumstances.current_settings()?;
        let changes = admit::answer(&library, job.packet(), proposed, &settings, &receipt.id)?;
        self.queue().settle(&job.claim)?;
        Ok((ReviewEnding::of_changes(&changes), changes))
    }

    fn fail(&self, claim: &Claim, error: &CallError) -> Result<ReviewEnding> {
        let outcome = if matches!(error, CallError::TimedOut) { Ended::TimedOut } else { Ended::Failed };
        let cause = guard::error_line(&error.to_string());
        let sequel = if matches!(error, CallError::Busy { .. }) {
            self.queue().give_back(claim)?;
            "the evidence is kept".to_owned()
        } else if claim.attempts < MAX_ATTEMPTS {
            self.queue().release(claim)?;
            "the evidence is kept".to_owned()
        } else {
            self.queue().park(claim, &format!("three reviews failed, the last with: {cause}"))?;
            format!("parked after three failures; {}", self.circumstances.how_to_retry())
        };
        Ok(ReviewEnding { outcome, detail: format!("{cause}; {sequel}"), summary: error.summary() })
    }

    fn log(&self, ending: ReviewEnding) -> Result<ReviewReport> {
        let report = ending.report();
        let subject = report.outcome.to_string();
        let summary = guard::clean(&ending.summary);
        self.library.log().add_with_summary(LogKind::Review, &subject, &report.detail, &summary)?;
        Ok(report)
    }
}
