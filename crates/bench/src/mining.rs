//! Scores the miner's drafts against `procedures.json`, by the commands that they share.

use std::collections::BTreeSet;

use anyhow::Result;
use serde_json::Value;
use wellworn_testkit::Home;

use crate::Bench;

const RECURRING: u64 = 3;

pub fn run(bench: &Bench) -> Result<()> {
    let labels: Value = serde_json::from_slice(&std::fs::read(bench.transcripts().join("procedures.json"))?)?;
    let labels = labels["procedures"].as_array().cloned().unwrap_or_default();
    let (mut found, mut drafts, mut junk, mut with_notes) = (Vec::new(), 0, 0, [0, 0]);
    for project in labels.iter().filter_map(|label| label["project"].as_str()).collect::<BTreeSet<_>>() {
        let skills: Vec<&Value> = labels
            .iter()
            .filter(|label| label["project"] == project && label["verdict"] == "skill")
            .collect();
        let pending = learn(bench, &bench.home(), project);
        let matches = pair(&skills, &pending);
        for (index, draft) in pending.iter().enumerate() {
            let names: Vec<String> = matches
                .iter()
                .filter(|(_, draft)| *draft == index)
                .map(|(label, _)| label["name"].to_string())
                .collect();
            let is_junk = !skills.iter().any(|label| share(label, draft) >= 0.5);
            junk += usize::from(is_junk);
            println!(
                "{project}: {} = {}",
                text(&draft["name"]),
                if is_junk { "JUNK".into() } else { names.join(", ") }
            );
        }
        drafts += pending.len();
        found.extend(matches.into_iter().map(|(label, _)| label.clone()));

        // Agent notes that name the labelled workflows' commands, as most projects' do.
        let home = bench.home();
        let workflows = skills.iter().filter(|label| label["kind"] == "workflow");
        home.write(
            "shop/AGENTS.md",
            workflows.flat_map(|label| keys(label)).map(|key| format!("- `{key}`\n")).collect::<String>(),
        );
        learn(bench, &home, project).iter().for_each(|draft| with_notes[usize::from(is_lesson(draft))] += 1);
    }
    let is_target =
        |label: &&Value| label["verdict"] == "skill" && label["sessions"].as_u64() >= Some(RECURRING);
    labels
        .iter()
        .filter(is_target)
        .filter(|label| !found.contains(label))
        .for_each(|label| println!("missed: {}", label["name"]));
    let count = |labels: &[Value], kind: &str| {
        labels.iter().filter(is_target).filter(|label| text(&label["kind"]).contains(kind)).count()
    };
    println!(
        "\nfound {} of {} recurring skills, {} of {} lessons",
        count(&found, ""),
        count(&labels, ""),
        count(&found, "lesson"),
        count(&labels, "lesson")
    );
    println!("{junk} of {drafts} drafts match no labelled skill");
    println!(
        "with an AGENTS.md that names the workflows' commands: {} workflows and {} lessons remain",
        with_notes[0], with_notes[1]
    );
    Ok(())
}

fn learn(bench: &Bench, home: &Home, project: &str) -> Vec<Value> {
    let hosts = std::fs::read_dir(bench.transcripts()).into_iter().flatten().flatten();
    let folders: Vec<String> = hosts
        .map(|host| host.path().join(project))
        .filter(|path| path.is_dir())
        .map(|path| path.display().to_string())
        .collect();
    let folders: Vec<&str> = folders.iter().map(String::as_str).collect();
    home.ok(&[&["learn", "--project", ".", "--reviewer", "none"], &folders[..]].concat());
    home.json(&["pending"]).as_array().cloned().unwrap_or_default()
}

/// Each label's best draft of the same kind. A lesson draft stands for one label only.
fn pair<'l>(labels: &[&'l Value], drafts: &[Value]) -> Vec<(&'l Value, usize)> {
    let mut scored: Vec<_> = labels
        .iter()
        .flat_map(|label| {
            drafts.iter().enumerate().map(move |(index, draft)| (share(label, draft), *label, index))
        })
        .collect();
    scored.retain(|(share, label, index)| {
        *share >= 0.5 && (label["kind"] == "lesson") == is_lesson(&drafts[*index])
    });
    // A recurring label with more to match goes first, and among equals the draft that more sessions show.
    let weight = |(share, label, index): &(f64, &Value, usize)| {
        share * share * label["sessions"].as_f64().unwrap_or_default().min(3.0) * keys(label).len() as f64
            + drafts[*index]["evidence"]["sessions"].as_f64().unwrap_or_default() / 100.0
    };
    scored.sort_by(|a, b| weight(b).total_cmp(&weight(a)));
    let mut pairs: Vec<(&Value, usize)> = Vec::new();
    for (_, label, index) in scored {
        if !pairs.iter().any(|(taken, draft)| *taken == label || *draft == index && is_lesson(&drafts[index]))
        {
            pairs.push((label, index));
        }
    }
    pairs
}

/// The share of a label's key commands whose fixed words all stand in one line of the draft.
fn share(label: &Value, draft: &Value) -> f64 {
    let words = |text: &str| {
        text.split([' ', '`']).map(|word| word.trim_matches(['/', '"']).to_owned()).collect::<Vec<_>>()
    };
    let lines: Vec<Vec<String>> = text(&draft["body"]).lines().map(words).collect();
    let is_fixed = |word: &String| {
        !word.contains(['<', '>']) && !["env", "run", "cd", "&&", "-v"].contains(&word.as_str())
    };
    let is_there = |key: &&String| {
        lines.iter().any(|line| words(key).into_iter().filter(is_fixed).all(|word| line.contains(&word)))
    };
    keys(label).iter().filter(is_there).count() as f64 / keys(label).len() as f64
}

fn keys(label: &Value) -> Vec<String> {
    let keys = label["key_commands"].as_array().into_iter().flatten();
    keys.map(|key| text(key).to_owned()).collect::<BTreeSet<_>>().into_iter().collect()
}

fn is_lesson(draft: &Value) -> bool {
    draft["evidence"]["failures"].as_array().is_some_and(|failures| !failures.is_empty())
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
