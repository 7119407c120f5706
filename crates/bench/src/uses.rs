//! The judgement of a skill's use, against model-labelled turns from real histories.
//!
//! `uses/uses-key.jsonl` in the data folder has each skill's text, and says in which turn and at what time it
//! arrived. `uses/uses-labels.jsonl` has the verdicts.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::Value;
use wellworn_core::search::{Failure, Symptom};
use wellworn_core::shell::Place;
use wellworn_core::upkeep::{Arrival, Judgement, Rubric, SkillTurn};
use wellworn_hosts::{Depth, Listing};

use crate::Bench;

pub fn run(bench: &Bench, histories: &Path) -> Result<()> {
    let uses = bench.json_lines("uses/uses-key.jsonl")?;
    let labels = bench.json_lines("uses/uses-labels.jsonl")?;
    let halves: &[&str] = if bench.tuning { &["tune"] } else { &["tune", "test"] };
    for half in halves {
        let mut counts = BTreeMap::<(&str, &str), usize>::new();
        for used in uses.iter().filter(|used| used["half"] == *half) {
            let label =
                labels.iter().find(|label| label["id"] == used["id"]).context("a use has no label")?;
            let labelled = label["verdict"].as_str().unwrap_or_default();
            let judgement = judge(used, histories).with_context(|| format!("use {}", used["id"]))?;
            *counts.entry((labelled, verdict(judgement))).or_default() += 1;
            if bench.tuning && labelled != verdict(judgement) {
                println!("{} {}: {judgement:?}, but {labelled}: {}", used["id"], used["skill"], label["why"]);
            }
        }
        print(half, &counts);
    }
    Ok(())
}

fn judge(used: &Value, histories: &Path) -> Result<Judgement> {
    let listing = Listing::of_paths(&[histories.join(used["transcript"].as_str().unwrap_or_default())])?;
    let session =
        listing.transcripts.first().context("no transcript")?.read(Depth::Conversation, &[])?.session;
    let arrived_at = used["at"].as_i64().context("no time")?;
    let index =
        session.exchanges.iter().rposition(|exchange| exchange.at <= arrived_at).context("no turn")?;
    let folder = session.folder.as_deref().unwrap_or("/");
    let turn = SkillTurn::of(
        &session.exchanges[index],
        session.exchanges.get(index + 1),
        &Place::new(folder, folder),
    );
    let failures: Vec<Failure> = serde_json::from_value(used["failures"].clone())?;
    let symptoms = failures.iter().filter_map(Symptom::of).collect();
    let arrival = if used["is_sent"] == true { Arrival::Sent } else { Arrival::Chosen };
    Ok(Rubric::new(used["body"].as_str().unwrap_or_default(), symptoms).judge(&turn, arrival, arrived_at))
}

/// In the labels' words.
fn verdict(judgement: Judgement) -> &'static str {
    match judgement.succeeded() {
        Some(true) => "worked",
        Some(false) => "failed",
        None if judgement == Judgement::NotFollowed => "ignored",
        None => "unknown",
    }
}

fn print(half: &str, counts: &BTreeMap<(&str, &str), usize>) {
    let is_counted = |verdict: &str| matches!(verdict, "worked" | "failed");
    let mut wrongly_counted = 0;
    let mut wrongly_left_out = 0;
    println!("{half} half, {} uses:", counts.values().sum::<usize>());
    for ((labelled, judged), count) in counts {
        println!("  {count:3} labelled {labelled}, judged {judged}");
        if labelled != judged && is_counted(judged) {
            wrongly_counted += count;
        } else if labelled != judged && is_counted(labelled) {
            wrongly_left_out += count;
        }
    }
    println!(
        "  {wrongly_counted} counted with the wrong outcome, {wrongly_left_out} not counted that should be"
    );
}
