//! Error lines and hidden failures, against model-labelled calls from real histories.
//!
//! A label in `labels/` names a call by its archive, file and id. It holds no text of the histories:
//! the lines that tell a failure's cause are given by their digests.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::Value;
use wellworn_core::evidence::{CommandRun, Evidence};
use wellworn_core::shell::Outcome;
use wellworn_core::{digest, guard};
use wellworn_hosts::{Depth, Listing};

const TUNING: &str = include_str!("../labels/outcomes.tune.tsv");
const HELD_OUT: &str = include_str!("../labels/outcomes.test.tsv");
/// So much of a kept line must be found in a line of the cause.
const COMPARED_CHARS: usize = 80;
const RECORDS_BEFORE_POLL: usize = 150;

#[derive(Clone, Copy, PartialEq)]
enum CallVerdict {
    /// The host reported a failure.
    Failed,
    /// A check failed, but a pipe or a later command hid its exit code.
    Hidden,
    /// Such a check passed.
    Passed,
}

struct Label<'l> {
    call: &'l str,
    verdict: CallVerdict,
    cause_digests: Vec<&'l str>,
}

#[derive(Default)]
struct ErrorLineScore {
    /// Calls in the transcripts of a host that has no reader.
    unread: usize,
    failures: usize,
    cause_kept: usize,
    cause_first: usize,
    hidden: usize,
    hidden_blamed: usize,
    /// Seen, but with several suspects.
    hidden_suspected: usize,
    hidden_called_success: usize,
    passes: usize,
    passes_called_failures: usize,
    passes_confirmed: usize,
}

/// `histories` holds each archive unpacked, as `ARCHIVE/sessions/N.jsonl`.
pub fn run(histories: &Path, is_tuning: bool) -> Result<()> {
    print("tuning half", &score(histories, TUNING, is_tuning)?);
    if !is_tuning {
        print("held-out half", &score(histories, HELD_OUT, false)?);
    }
    Ok(())
}

fn print(half: &str, score: &ErrorLineScore) {
    println!("{half}, without {} calls of hosts that are not read:", score.unread);
    for (what, count, total) in [
        ("failures whose cause is among the kept lines", score.cause_kept, score.failures),
        ("failures whose cause is the first of them", score.cause_first, score.failures),
        ("hidden failures seen and put down to one command", score.hidden_blamed, score.hidden),
        ("hidden failures seen, with several suspects", score.hidden_suspected, score.hidden),
        ("hidden failures with every check called a success", score.hidden_called_success, score.hidden),
        ("passes called failures, or suspected", score.passes_called_failures, score.passes),
        ("passes with every check called a success", score.passes_confirmed, score.passes),
    ] {
        println!("  {count} of {total} ({:.1}%) {what}", 100.0 * count as f64 / total as f64);
    }
}

fn score(histories: &Path, labels: &str, shows_misses: bool) -> Result<ErrorLineScore> {
    let mut score = ErrorLineScore::default();
    for (file, labels) in by_file(labels)? {
        let path = histories.join(&file);
        let transcript = std::fs::read_to_string(&path).with_context(|| path.display().to_string())?;
        for label in labels {
            let records: Vec<&str> =
                transcript.lines().filter(|record| record.contains(label.call)).collect();
            let Some(runs) = commands_of_call(&transcript, label.call)? else {
                score.unread += 1;
                continue;
            };
            let is_right = score.add(&label, &records, &runs);
            if shows_misses && !is_right {
                println!("missed {file} {}", label.call);
                for run in &runs {
                    println!("  {:?} {:.60} {:?}", run.outcome, &*run.text, run.errors);
                }
            }
        }
    }
    Ok(score)
}

fn by_file(labels: &str) -> Result<BTreeMap<String, Vec<Label<'_>>>> {
    let mut files = BTreeMap::<String, Vec<Label>>::new();
    for row in labels.lines().skip(1) {
        let [archive, file, call, verdict, causes] = row.split('\t').collect::<Vec<_>>()[..] else {
            anyhow::bail!("not a label: {row}");
        };
        let verdict = match verdict {
            "failed" => CallVerdict::Failed,
            "hidden" => CallVerdict::Hidden,
            "passed" => CallVerdict::Passed,
            other => anyhow::bail!("not a verdict: {other}"),
        };
        let label = Label { call, verdict, cause_digests: causes.split(',').collect() };
        files.entry(format!("{archive}/{file}")).or_default().push(label);
    }
    Ok(files)
}

/// The evidence of one call, through the host's own reader. `None` if the host has none.
fn commands_of_call(transcript: &str, call: &str) -> Result<Option<Vec<CommandRun>>> {
    let all: Vec<&str> = transcript.lines().collect();
    let header = all.first().context("an empty transcript")?;
    let own: Vec<&str> = all.iter().copied().filter(|record| record.contains(call)).collect();
    let runs = commands(header, &own)?;
    if runs.as_ref().is_none_or(|runs| !runs.is_empty()) {
        return Ok(runs);
    }
    // The call polled a command that an earlier one had started. Its evidence is what its records change.
    let end = all.iter().position(|record| record.contains(call)).context("no such call")?;
    let earlier = &all[end.saturating_sub(RECORDS_BEFORE_POLL).max(1)..end];
    let before = commands(header, earlier)?.unwrap_or_default();
    let mut after = commands(header, &[earlier, &own].concat())?.unwrap_or_default();
    for run in before {
        if let Some(position) = after.iter().position(|later| *later == run) {
            after.remove(position);
        }
    }
    Ok(Some(after))
}

fn commands(header: &str, records: &[&str]) -> Result<Option<Vec<CommandRun>>> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("call.jsonl");
    std::fs::write(&path, format!("{header}\n{}\n", records.join("\n")))?;
    let mut runs = Vec::new();
    for transcript in Listing::of_paths(&[path])?.transcripts {
        let Ok(piece) = transcript.read(Depth::Conversation, &[]) else { return Ok(None) };
        let session = piece.session;
        let evidence = Evidence::of(&session, session.folder.as_deref().unwrap_or_default());
        runs.extend(evidence.steps().filter_map(|step| step.kind.command_run()).cloned());
    }
    Ok(Some(runs))
}

impl ErrorLineScore {
    /// Returns whether the call was read rightly.
    fn add(&mut self, label: &Label, records: &[&str], runs: &[CommandRun]) -> bool {
        let is_blamed = runs.iter().any(|run| run.outcome == Outcome::Failed && !is_empty_search(run));
        let is_suspected = !is_blamed && runs.iter().any(|run| !run.errors.is_empty());
        let checks: Vec<&CommandRun> = runs.iter().filter(|run| run.command().purpose.is_check()).collect();
        let is_confirmed = !checks.is_empty() && checks.iter().all(|run| run.outcome == Outcome::Succeeded);
        match label.verdict {
            CallVerdict::Failed => {
                let causes = cause_lines(records, &label.cause_digests);
                let is_cause = |kept: &guard::Clean| causes.iter().any(|cause| is_kept_form_of(kept, cause));
                let is_kept = runs.iter().flat_map(|run| &run.errors).any(is_cause);
                self.failures += 1;
                self.cause_kept += usize::from(is_kept);
                self.cause_first +=
                    usize::from(runs.iter().filter_map(|run| run.errors.first()).any(is_cause));
                is_kept
            }
            CallVerdict::Hidden => {
                self.hidden += 1;
                self.hidden_blamed += usize::from(is_blamed);
                self.hidden_suspected += usize::from(is_suspected);
                self.hidden_called_success += usize::from(is_confirmed);
                is_blamed
            }
            CallVerdict::Passed => {
                self.passes += 1;
                self.passes_called_failures += usize::from(is_blamed || is_suspected);
                self.passes_confirmed += usize::from(is_confirmed);
                !is_blamed && !is_suspected
            }
        }
    }
}

/// As when the `grep` of `make test | grep FAIL` finds nothing.
fn is_empty_search(run: &CommandRun) -> bool {
    run.errors.is_empty() && !run.piped_from.is_empty()
}

/// The lines, in any text of a call's records, that have one of these digests.
fn cause_lines(records: &[&str], digests: &[&str]) -> Vec<String> {
    let mut lines = Vec::new();
    let mut values: Vec<Value> =
        records.iter().filter_map(|record| serde_json::from_str(record).ok()).collect();
    while let Some(value) = values.pop() {
        match value {
            Value::Array(items) => values.extend(items),
            Value::Object(fields) => values.extend(fields.into_iter().map(|(_, field)| field)),
            Value::String(text) => {
                let is_cause = |line: &&str| digests.contains(&&digest::sha256(line)[..8]);
                lines.extend(text.lines().map(str::trim).filter(is_cause).map(str::to_owned));
            }
            _ => {}
        }
    }
    lines
}

/// A kept line is masked, and may be cut at either end.
fn is_kept_form_of(kept: &str, line: &str) -> bool {
    let start: String = kept.trim_matches('…').chars().take(COMPARED_CHARS).collect();
    let printable = guard::printable(line);
    let masked_words: Vec<String> =
        printable.split_whitespace().map(|word| guard::error_line(word).to_string()).collect();
    let is_part = start.len() >= 12 && masked_words.join(" ").contains(start.trim_start_matches('/'));
    is_part || *guard::error_line(line) == *kept
}
