//! The judgement of a skill's use, against model-labelled turns from real histories.
//!
//! A row of `labels/uses.*.tsv` names a transcript, the time at which a skill arrived in it, and that skill's
//! line in `labels/used-skills.jsonl`. Neither holds any text of the histories. In a skill, `{{7:1200:30}}`
//! stands for the 30 bytes at offset 1200 of its archive's `sessions/7.jsonl`, which are part of a JSON string.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Context, Result, bail};
use regex::Regex;
use serde_json::Value;
use wellworn_core::evidence::{Action, ToolCall};
use wellworn_core::guard;
use wellworn_core::search::{Failure, Symptom};
use wellworn_core::shell::Place;
use wellworn_core::upkeep::{Arrival, Judgement, Rubric, SkillTurn};
use wellworn_hosts::{Depth, Listing};

const TUNING: &str = include_str!("../labels/uses.tune.tsv");
const TEST_SET: &str = include_str!("../labels/uses.test.tsv");
const SKILLS: &str = include_str!("../labels/used-skills.jsonl");

static POINTER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{\{(\w+):(\d+):(\d+)\}\}").expect("valid pattern"));

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum UseVerdict {
    Worked,
    Failed,
    Ignored,
    Unknown,
}

struct LabelledUse<'l> {
    file: &'l str,
    arrived_at: i64,
    skill: Value,
    arrival: Arrival,
    verdict: UseVerdict,
}

/// How many uses have each label and each judgement.
type UseCounts = BTreeMap<(UseVerdict, UseVerdict), usize>;

/// `histories` holds each archive unpacked, as `ARCHIVE/sessions/N.jsonl`.
pub fn run(histories: &Path, is_tuning: bool) -> Result<()> {
    print("tuning set", &score(histories, TUNING, is_tuning)?);
    if !is_tuning {
        print("test set", &score(histories, TEST_SET, false)?);
    }
    Ok(())
}

fn score(histories: &Path, labels: &str, shows_misses: bool) -> Result<UseCounts> {
    let mut counts = UseCounts::new();
    for row in labels.lines().skip(1) {
        let used = LabelledUse::parse(row)?;
        let judgement = used.judge(histories).with_context(|| row.to_owned())?;
        let judged = UseVerdict::of(judgement);
        *counts.entry((used.verdict, judged)).or_default() += 1;
        if shows_misses && judged != used.verdict {
            println!("{judgement:?} for {} {row}", used.skill["archive"]);
        }
    }
    Ok(counts)
}

impl LabelledUse<'_> {
    fn parse(row: &str) -> Result<LabelledUse<'_>> {
        let [file, arrived_at, skill, arrival, verdict] = row.split('\t').collect::<Vec<_>>()[..] else {
            bail!("not a label: {row}");
        };
        let skill = SKILLS.lines().nth(skill.parse::<usize>()? - 1).context("no such skill")?;
        let verdict = match verdict {
            "worked" => UseVerdict::Worked,
            "failed" => UseVerdict::Failed,
            "ignored" => UseVerdict::Ignored,
            "unknown" => UseVerdict::Unknown,
            other => bail!("not a verdict: {other}"),
        };
        Ok(LabelledUse {
            file,
            arrived_at: arrived_at.parse()?,
            skill: serde_json::from_str(skill)?,
            arrival: if arrival == "sent" { Arrival::Sent } else { Arrival::Chosen },
            verdict,
        })
    }

    fn judge(&self, histories: &Path) -> Result<Judgement> {
        let archive = histories.join(self.skill["archive"].as_str().context("no archive")?);
        let listing = Listing::of_paths(&[archive.join(self.file)])?;
        let transcript = listing.transcripts.first().context("no transcript")?;
        let session = transcript.read(Depth::Conversation, &[])?.session;
        let exchanges = &session.exchanges;
        let index =
            exchanges.iter().rposition(|exchange| exchange.at <= self.arrived_at).context("no turn")?;
        // A glance at the top of a skill's file is no load, so it would never come to be judged.
        let arrivals: Vec<&ToolCall> =
            exchanges[index].calls().filter(|call| call.at == self.arrived_at).collect();
        let loads_nothing =
            |call: &&ToolCall| matches!(&call.action, Action::Shell(shell) if shell.skills_read().is_empty());
        if self.arrival == Arrival::Chosen && !arrivals.is_empty() && arrivals.iter().all(loads_nothing) {
            return Ok(Judgement::FollowingUnknown);
        }
        let folder = session.folder.as_deref().unwrap_or("/");
        let turn = SkillTurn::of(&exchanges[index], exchanges.get(index + 1), &Place::new(folder, folder));

        let mut symptoms = Vec::new();
        for failure in self.skill["failures"].as_array().context("no failures")? {
            let command = guard::clean(&filled_in(&failure["command"], &archive)?);
            let error = guard::clean(&filled_in(&failure["error"], &archive)?);
            symptoms.extend(Symptom::of(&Failure { command, error }));
        }
        let rubric = Rubric::new(&filled_in(&self.skill["body"], &archive)?, symptoms);
        Ok(rubric.judge(&turn, self.arrival, self.arrived_at))
    }
}

/// `template` with the archive's text in place of each pointer.
fn filled_in(template: &Value, archive: &Path) -> Result<String> {
    let template = template.as_str().context("not text")?;
    let mut text = String::new();
    let mut copied = 0;
    for pointer in POINTER.captures_iter(template) {
        let mut file = File::open(archive.join(format!("sessions/{}.jsonl", &pointer[1])))?;
        file.seek(SeekFrom::Start(pointer[2].parse()?))?;
        let mut escaped = String::new();
        file.take(pointer[3].parse()?).read_to_string(&mut escaped)?;
        let whole = pointer.get(0).context("it has matched")?;
        text += &template[copied..whole.start()];
        text += &serde_json::from_str::<String>(&format!("\"{escaped}\""))?;
        copied = whole.end();
    }
    Ok(text + &template[copied..])
}

impl UseVerdict {
    fn of(judgement: Judgement) -> UseVerdict {
        match judgement.succeeded() {
            Some(true) => UseVerdict::Worked,
            Some(false) => UseVerdict::Failed,
            None if judgement == Judgement::NotFollowed => UseVerdict::Ignored,
            None => UseVerdict::Unknown,
        }
    }

    fn is_counted(self) -> bool {
        matches!(self, UseVerdict::Worked | UseVerdict::Failed)
    }
}

fn print(part: &str, counts: &UseCounts) {
    let mut wrongly_counted = 0;
    let mut wrongly_left_out = 0;
    println!("{part}, {} uses:", counts.values().sum::<usize>());
    for ((labelled, judged), count) in counts {
        println!("  {count:3} labelled {labelled:?}, judged {judged:?}");
        if labelled != judged && judged.is_counted() {
            wrongly_counted += count;
        } else if labelled != judged && labelled.is_counted() {
            wrongly_left_out += count;
        }
    }
    println!(
        "  {wrongly_counted} counted with the wrong outcome, {wrongly_left_out} not counted that should be"
    );
}
