//! Writes what was taken from a transcript to the projects that it belongs to.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use super::extract::{Extract, Keep, ProjectShare, ReadSpan};
use super::{Intake, PendingRead, Tally, TranscriptSource, Unreadable, stamp_of};
use crate::evidence::{Evidence, ExchangeRecord, ReadingRecord, Transcripts};
use crate::learn::file_edits;
use crate::learn::review::ReviewQueue;
use crate::project::Project;
use crate::service::Workspace;
use crate::store::{Note, Notes, Partition};
use crate::time::Millis;
use crate::upkeep::{self, WorkPeriods};
use crate::{Error, Result};

pub(super) struct ExtractStorer<'a> {
    pub intake: &'a Intake<'a>,
    pub tally: &'a mut Tally,
    /// The projects that work in other checkouts belongs to, by their roots.
    pub others: HashMap<PathBuf, (Project, Keep)>,
}

impl ExtractStorer<'_> {
    /// Stores each project's in one write, and then looks at the edits to skills that they show.
    pub fn store_batch<T: TranscriptSource>(
        &mut self,
        batch: &[PendingRead<T>],
        extracts: Vec<Result<Extract, Unreadable>>,
    ) -> Result<()> {
        let mut extracts = extracts.into_iter();
        for reads in batch.chunk_by(|left, right| left.transcript.project.id == right.transcript.project.id) {
            let workspace = self.intake.machine.open_project(reads[0].transcript.project.clone())?;
            let mut writes = Vec::new();
            workspace.library.write(|| {
                for (read, extract) in reads.iter().zip(&mut extracts) {
                    match extract {
                        Ok(mut extract) => {
                            writes.append(&mut extract.activity.writes);
                            self.store(&workspace, read, extract)?;
                        }
                        Err(unreadable) => self.store_unreadable(&workspace, read, unreadable)?,
                    }
                }
                Ok(())
            })?;
            let mut seen = HashSet::new();
            for write in writes.iter().filter(|write| seen.insert((&write.path, write.between))) {
                workspace.announce(file_edits::check_write(&workspace.library, write)?)?;
            }
        }
        Ok(())
    }

    /// `workspace` is the project in which the transcript started.
    fn store<T: TranscriptSource>(
        &mut self,
        workspace: &Workspace,
        read: &PendingRead<T>,
        extract: Extract,
    ) -> Result<()> {
        let PendingRead { transcript, keep, .. } = read;
        let machine = self.intake.machine;
        let home = workspace.project();
        let partition = workspace.library.partition();
        let marker = &transcript.marker;
        upkeep::record_activity(&workspace.library, &extract.activity)?;
        WorkPeriods(partition).add(&extract.work_periods)?;
        self.withdraw(partition, marker, &extract)?;

        let mut record = keep.record(stamp_of(&transcript.source));
        record.bookmark = extract.span.next.clone().map(|next| self.intake.stored_bookmark(next));
        if transcript.is_off_limits {
            record = ReadingRecord { evidence_from: None, turns_from: None, ..record };
        }
        match extract.own {
            Some(share) => store_share(partition, marker, share, &extract.span, keep, &record)?,
            None => Transcripts(partition).record(marker, &record, None)?,
        }
        for (root, share) in extract.elsewhere {
            if !self.others.contains_key(&root) {
                let other = machine.open(&root)?;
                self.others.insert(root.clone(), (other.project().clone(), self.intake.keep_for(&other)?));
            }
            let (project, keep) = &self.others[&root];
            if project.id != home.id {
                let record = keep.record(record.stamp.clone());
                store_share(machine.partition(&project.id)?, marker, share, &extract.span, keep, &record)?;
                self.tally.changed_projects.insert(project.id.clone(), project.clone());
            }
        }
        self.tally.read += 1;
        self.tally.warnings.extend(extract.warning);
        self.tally.changed_projects.insert(home.id.clone(), home.clone());
        Ok(())
    }

    fn store_unreadable<T: TranscriptSource>(
        &mut self,
        workspace: &Workspace,
        read: &PendingRead<T>,
        unreadable: Unreadable,
    ) -> Result<()> {
        let PendingRead { transcript, keep, .. } = read;
        if transcript.source.is_named() {
            return Err(Error::Invalid(unreadable.message));
        }
        if !unreadable.is_other_file {
            self.tally.warnings.push(unreadable.message);
            return Ok(());
        }
        let record = ReadingRecord { is_transcript: false, ..keep.record(stamp_of(&transcript.source)) };
        Transcripts(workspace.library.partition()).record(&transcript.marker, &record, None)
    }

    /// Removes what earlier readings kept of exchanges that are now private or taken back.
    fn withdraw(&mut self, partition: Partition, marker: &str, extract: &Extract) -> Result<()> {
        let keys = [&extract.private_keys[..], &extract.span.taken_back].concat();
        ReviewQueue(partition).withdraw(&keys)?;
        if extract.is_private {
            Transcripts(partition).erase_evidence_of(marker)?;
        } else if !keys.is_empty() {
            Transcripts(partition).erase_elsewhere(marker, &keys)?;
        }
        if let Some(since) = extract.newly_kept_out_since {
            let earliest = |other: Option<Millis>| other.map_or(since, |other| other.min(since));
            self.tally.kept_out_since = Some(earliest(self.tally.kept_out_since));
            // Its relatives may not be among these transcripts, so the worker is told to look for them.
            let notes = Notes(self.intake.machine.partition("")?);
            notes.set(Note::RereadSince, earliest(notes.time(Note::RereadSince)?))?;
        }
        Ok(())
    }
}

fn store_share(
    partition: Partition,
    marker: &str,
    share: ProjectShare,
    span: &ReadSpan,
    keep: &Keep,
    record: &ReadingRecord,
) -> Result<()> {
    let transcripts = Transcripts(partition);
    let mut newest = None;
    if let Some(from) = keep.evidence_from {
        let evidence = if keep.is_strict { share.evidence.without_words() } else { share.evidence };
        newest = Some(store_settled(partition, marker, evidence, span, from)?);
    }
    transcripts.record(marker, record, newest.as_ref())?;

    let (Some(mut turns), Some(from)) = (share.turns, keep.turns_from) else { return Ok(()) };
    turns.queued.retain(|queued| queued.turn.at >= from);
    if let Some(script_key) = share.script_key
        && (turns.queued.is_empty() || !transcripts.claim_script(marker, script_key)?)
    {
        return Ok(());
    }
    ReviewQueue(partition).enqueue(&turns)
}

/// Merges a reading's evidence from `from` on with what is stored. Stores the part that the next reading
/// will not cover, and returns the rest.
fn store_settled(
    partition: Partition,
    marker: &str,
    mut evidence: Evidence,
    span: &ReadSpan,
    from: Millis,
) -> Result<Evidence> {
    let transcripts = Transcripts(partition);
    let stored = if span.is_piece {
        transcripts.newest_evidence_of(marker)?
    } else if from == Millis::MIN {
        // A typed command replaces all of it.
        None
    } else {
        transcripts.evidence_of(marker)?
    };
    if !span.is_piece {
        transcripts.erase_settled(marker)?;
    }
    let mut exchanges: Vec<ExchangeRecord> = Vec::new();
    if let Some(stored) = stored {
        let mut deleted = Vec::new();
        for exchange in stored.exchanges {
            let was_read = span.keys.contains(&exchange.key);
            // A typed `learn` may have kept the exchanges from before `from`.
            if (exchange.at < from && !span.taken_back.contains(&exchange.key))
                || (span.is_piece && !was_read)
            {
                evidence.is_migrated |= stored.is_migrated;
                exchanges.push(exchange);
            } else if !was_read {
                deleted.push(exchange.key);
            }
        }
        // OpenCode deletes what the user undid.
        ReviewQueue(partition).withdraw(&deleted)?;
    }
    exchanges.extend(evidence.exchanges.drain(..).filter(|exchange| exchange.at >= from));

    if span.next.is_some() {
        let is_settled = |exchange: &mut ExchangeRecord| !span.unsettled.contains(&exchange.key);
        let settled: Vec<ExchangeRecord> = exchanges.extract_if(.., is_settled).collect();
        if !settled.is_empty() {
            transcripts.settle(marker, &Evidence { exchanges: settled, ..evidence.clone() })?;
        }
    }
    Ok(Evidence { exchanges, ..evidence })
}
