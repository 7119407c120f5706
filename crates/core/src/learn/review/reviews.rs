//! Runs one review from claim to settlement.

use std::cell::OnceCell;
use std::sync::mpsc;
use std::time::Duration;

use serde::Serialize;

use super::claims::{Claim, LEASE, MAX_ATTEMPTS};
use super::job::PROMPT_VERSION;
use super::{
    Batch, Cadence, CallError, Consultation, Conventions, Ended, Job, Packet, Receipt, Reply, Reviewer,
    Snapshot, Usage, consult, packet,
};
use crate::guard::{self, Clean};
use crate::learn::admit::{self, Admission, Verdict};
use crate::learn::topics::Recurrence;
use crate::library::Library;
use crate::settings::Settings;
use crate::{Result, digest, text, time};

/// What an estimate allows for the library and conventions, and for an answer with its reasoning.
const CONTEXT_TOKENS: u64 = 600;
const ANSWER_TOKENS: u64 = 1500;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// The user asked, so the switch, the caps and any back-off do not apply.
    Typed,
    Automatic,
}

pub struct Reviews<'a> {
    pub library: &'a Library<'a>,
    pub mode: Mode,
    /// The reviewer already has the conversation, so packets leave its messages out.
    pub is_replay: bool,
    /// Read afresh each time: a limit can change while a model thinks.
    settings: &'a dyn Fn() -> Result<Settings>,
    conventions: OnceCell<Conventions>,
    recurrence: OnceCell<Recurrence>,
}

#[derive(Debug, Serialize)]
pub struct Report {
    pub outcome: Ended,
    pub detail: Clean,
    pub changes: Vec<Admission>,
    pub usage: Usage,
    /// The reviewer itself failed, so the next batch would fare no better.
    #[serde(skip)]
    pub is_unreachable: bool,
}

impl<'a> Reviews<'a> {
    pub fn new(
        library: &'a Library<'a>,
        settings: &'a dyn Fn() -> Result<Settings>,
        mode: Mode,
    ) -> Reviews<'a> {
        Reviews {
            library,
            mode,
            is_replay: false,
            settings,
            conventions: OnceCell::new(),
            recurrence: OnceCell::new(),
        }
    }

    pub fn settings(&self) -> Result<Settings> {
        (self.settings)()
    }

    /// Why nothing may be learned now, if there is a reason.
    pub fn why_off(&self) -> Result<Option<&'static str>> {
        let settings = self.settings()?;
        Ok(match self.mode {
            _ if settings.max_changes == 0 => Some("learning is off: `max_changes` is 0"),
            Mode::Automatic if !settings.learning => Some("learning is switched off"),
            _ => None,
        })
    }

    /// What this mode may review, oldest first.
    pub fn batches(&self) -> Result<Vec<Batch>> {
        self.batches_of(None)
    }

    pub fn batches_of(&self, session: Option<&str>) -> Result<Vec<Batch>> {
        let settings = self.settings()?;
        let since = if self.mode == Mode::Typed {
            Some(time::Millis::MIN)
        } else {
            self.library.learning_since(&settings)?
        };
        since.map_or(Ok(Vec::new()), |since| self.library.batches(&settings, since, session))
    }

    /// A session's evidence, if a review is due. Other sessions cannot be replayed, so their calls
    /// count only until the next review.
    pub fn due_for_replay(&self, session: &str) -> Result<Option<Batch>> {
        let (settings, own) = (self.settings()?, self.batches_of(Some(session))?);
        let Some(since) = self.library.learning_since(&settings)? else { return Ok(None) };
        let last = self
            .library
            .receipts()?
            .iter()
            .filter(|it| it.ended.is_settled())
            .map(|it| it.at)
            .fold(since, i64::max);
        let is_due = Cadence::of(&own, &settings).is_due
            || Cadence::of(&self.library.batches(&settings, last, None)?, &settings).is_due;
        Ok(own.into_iter().find(|batch| is_due && batch.needs_call()))
    }

    /// What the user should hear when reviews keep not happening: at the third in a row, then seldom.
    pub fn repeated_setback(&self) -> Result<Option<String>> {
        let setbacks = [Ended::Skipped, Ended::Failed, Ended::TimedOut].map(|it| it.to_string());
        let entries = self.library.log_entries()?.into_iter().rev().filter(|entry| entry.kind == "review");
        let run: Vec<_> = entries.take_while(|entry| setbacks.contains(&entry.subject)).collect();
        Ok((run.len() % 50 == 3).then(|| {
            format!("the last {} reviews did not run: {}. See `wellworn log`.", run.len(), run[0].detail)
        }))
    }

    pub fn estimate(batch: &Batch) -> Usage {
        Usage {
            input: Job::fixed_tokens() + CONTEXT_TOKENS + batch.chars as u64 / 4,
            output: ANSWER_TOKENS,
            ..Usage::default()
        }
    }

    pub fn packet(&self, batch: &Batch) -> Result<Packet> {
        let (settings, mut turns) = (self.settings()?, self.library.turns(batch)?);
        if settings.strict {
            turns.iter_mut().for_each(packet::make_strict);
        }
        if self.recurrence.get().is_none() {
            let _ = self.recurrence.set(Recurrence::of(&crate::learn::drafts::history(self.library)?));
        }
        let recurrence = self
            .recurrence
            .get()
            .map(|it| it.lines(turns.iter().flat_map(|turn| turn.facts()).map(|fact| &*fact.subject)))
            .unwrap_or_default();
        let conventions = self
            .conventions
            .get_or_init(|| self.library.checkout.as_deref().map(Conventions::read).unwrap_or_default())
            .clone();
        Ok(Packet {
            library: Snapshot::take(self.library, &turns)?,
            turns,
            recurrence,
            conventions,
            max_changes: settings.max_changes,
            is_replay: self.is_replay,
        })
    }

    /// Reviews a batch. `None` means that another review holds it.
    pub fn run(&self, batch: &Batch, reviewer: &dyn Reviewer) -> Result<Option<Report>> {
        let (job, receipt) = match self.start(batch, &reviewer.profile(), LEASE)? {
            Ok(started) => started,
            Err(report) => return Ok(report),
        };
        let deadline = Duration::from_secs(self.settings()?.deadline_seconds);
        let consultation = std::thread::scope(|scope| {
            let (done, answer) = mpsc::channel();
            let job = &job;
            scope.spawn(move || done.send(consult(job, reviewer, deadline)));
            loop {
                match answer.recv_timeout(Duration::from_millis(LEASE as u64 / 4)) {
                    // If renewing fails the lease runs out, and `finish` finds that it has.
                    Err(mpsc::RecvTimeoutError::Timeout) => drop(self.library.renew(&job.claim)),
                    answer => break answer.expect("the scope passes on a reviewer's panic"),
                }
            }
        });
        self.finish(&job, receipt, consultation).map(Some)
    }

    /// Claims a batch and fixes its job, or else says what happened in place of a call.
    pub fn start(
        &self,
        batch: &Batch,
        profile: &str,
        lease: time::Millis,
    ) -> Result<Result<(Job, Receipt), Option<Report>>> {
        if let Some(why) = self.why_off()? {
            return self.skip(why).map(|report| Err(Some(report)));
        }
        let packet = batch.needs_call().then(|| self.packet(batch)).transpose()?;
        self.library.write(|| {
            let usage = Reviews::estimate(batch);
            let is_capped = self.mode == Mode::Automatic && batch.needs_call();
            if let Some(why) = is_capped
                .then(|| self.library.automatic_obstacle(&self.settings()?, usage.total()))
                .transpose()?
                .flatten()
            {
                return self.skip(&why).map(|report| Err(Some(report)));
            }
            let Some(claim) = self.library.claim(batch, lease)? else { return Ok(Err(None)) };
            let job = match packet {
                Some(packet) if claim.attempts <= MAX_ATTEMPTS => Job::claimed(packet, claim),
                _ => return self.without_call(batch, &claim).map(|report| Err(Some(report))),
            };
            let receipt = Receipt {
                id: digest::random_id(8),
                at: time::now(),
                ended: Ended::Started,
                detail: Clean::default(),
                is_automatic: self.mode == Mode::Automatic,
                profile: guard::clean(profile),
                model: None,
                calls: 1,
                usage,
                prompt_version: PROMPT_VERSION,
                job: job.digest(),
                sessions: job.sessions(),
                operations: Vec::new(),
                dropped: 0,
            };
            self.library.save_receipt(&receipt).map(|()| Ok((job, receipt)))
        })
    }

    /// Starts a review that someone else will answer. Returns its ticket and its job.
    pub fn hand_out(&self, batch: &Batch, profile: &str) -> Result<Result<(String, Job), Option<Report>>> {
        let lease = 1000 * self.settings()?.deadline_seconds as time::Millis + LEASE;
        match self.start(batch, profile, lease)? {
            Ok((job, receipt)) => self.library.keep_job(&job, &receipt).map(|ticket| Ok((ticket, job))),
            Err(report) => Ok(Err(report)),
        }
    }

    /// Finishes a review that was handed out. `None` if the ticket is not, or no longer, good.
    /// `reply` is told the profile that was asked for.
    pub fn hand_in(
        &self,
        ticket: &str,
        reply: impl FnOnce(&str) -> Result<Reply, CallError>,
    ) -> Result<Option<Report>> {
        self.library.write(|| {
            let Some((job, receipt)) = self.library.take_job(ticket)? else { return Ok(None) };
            let failed =
                |error| Consultation { calls: 1, usage: Usage::default(), model: None, answer: Err(error) };
            let reply = reply(&receipt.profile);
            self.finish(&job, receipt, reply.map_or_else(failed, |reply| Consultation::of_reply(&job, reply)))
                .map(Some)
        })
    }

    fn without_call(&self, batch: &Batch, claim: &Claim) -> Result<Report> {
        if !batch.has_work {
            self.library.settle(claim)?;
            return self.report(
                Ended::NoChange,
                &format!(
                    "{} with no finished work, settled without a call",
                    text::count(batch.turns(), "turn")
                ),
            );
        }
        let why = if batch.is_source_gone {
            "its transcript is gone"
        } else {
            "three reviews of it were cut short"
        };
        self.library.park(claim, why)?;
        self.report(Ended::Parked, why)
    }

    /// Records that a due review did not run. Its evidence and its count stay.
    pub fn skip(&self, why: &str) -> Result<Report> {
        self.report(Ended::Skipped, why)
    }

    fn report(&self, outcome: Ended, detail: &str) -> Result<Report> {
        let detail = guard::clean(&text::shorten(&guard::clean(detail), 600).replace('\n', " "));
        self.library.log("review", &guard::clean(&outcome.to_string()), &detail)?;
        Ok(Report { outcome, detail, changes: Vec::new(), usage: Usage::default(), is_unreachable: false })
    }

    /// Admits the answer and settles the claim in one transaction, or keeps the evidence.
    pub fn finish(&self, job: &Job, mut receipt: Receipt, consultation: Consultation) -> Result<Report> {
        let Consultation { calls, usage, model, answer } = consultation;
        (receipt.calls, receipt.usage, receipt.model) = (calls, usage, model);
        self.library.write(|| {
            let mut changes = Vec::new();
            let (outcome, detail) = match (&answer, self.why_off()?) {
                _ if !self.library.renew(&job.claim)? => {
                    (Ended::Discarded, "its claim had passed to another review, or was erased".to_owned())
                }
                (Err(error), _) => self.fail(&job.claim, error)?,
                (Ok(_), Some(why)) => {
                    self.library.release(&job.claim, false).map(|()| (Ended::Discarded, why.to_owned()))?
                }
                (Ok(proposed), None) => {
                    changes = admit::admit(
                        &self.library.with_current_provided()?,
                        job.packet(),
                        proposed,
                        &self.settings()?,
                        &receipt.id,
                    )?;
                    self.library.settle(&job.claim)?;
                    summarise(&changes)
                }
            };
            let cost = format!("{detail} ({}, {} tokens)", receipt.profile, usage.total());
            let report = Report {
                usage,
                is_unreachable: matches!(answer, Err(CallError::Failed(_) | CallError::TimedOut)),
                ..self.report(outcome, &cost)?
            };
            let operations = changes.iter().filter_map(|change| change.digest.clone()).collect();
            let dropped = changes.iter().filter(|change| change.verdict == Verdict::Dropped).count();
            self.library.save_receipt(&Receipt {
                ended: outcome,
                detail: report.detail.clone(),
                operations,
                dropped,
                ..receipt
            })?;
            Ok(Report { changes, ..report })
        })
    }

    fn fail(&self, claim: &Claim, error: &CallError) -> Result<(Ended, String)> {
        let outcome = if matches!(error, CallError::TimedOut) { Ended::TimedOut } else { Ended::Failed };
        let cause = guard::error_line(&error.to_string());
        if claim.attempts < MAX_ATTEMPTS {
            return self
                .library
                .release(claim, true)
                .map(|()| (outcome, format!("{cause}; the evidence is kept")));
        }
        self.library.park(claim, &format!("three reviews failed, the last with: {cause}"))?;
        Ok((outcome, format!("{cause}; parked after three failures, until `wellworn review --retry`")))
    }
}

fn summarise(changes: &[Admission]) -> (Ended, String) {
    let outcome = match changes.iter().map(|change| change.verdict).min() {
        None => return (Ended::NoChange, "nothing worth keeping".into()),
        Some(Verdict::Applied) => Ended::Saved,
        Some(Verdict::Waiting | Verdict::Merged) => Ended::Proposed,
        Some(Verdict::Dropped) => Ended::Dropped,
    };
    (outcome, changes.iter().map(Admission::to_string).collect::<Vec<_>>().join("; "))
}

impl Admission {
    /// What the user should hear of it.
    pub fn notice(&self) -> Option<String> {
        let Admission { action, name, .. } = self;
        match self.verdict {
            Verdict::Applied => Some(format!("learned {name}. `wellworn undo {name}` takes it back.")),
            Verdict::Waiting => Some(format!("a proposal to {action} {name} is waiting: `wellworn pending`")),
            Verdict::Merged | Verdict::Dropped => None,
        }
    }
}
