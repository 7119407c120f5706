//! Learning with no model, on whole histories: how much it finds, and how its cost grows.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use regex::RegexBuilder;
use serde_json::Value;
use wellworn_testkit::{Home, Random, Transcript};

use crate::{Bench, timing};

/// `histories` has a `labels.json` and a folder for each project. A label is found if one draft's
/// description and body match all of its patterns. Projects that are not unpacked there are passed over.
pub fn found(bench: &Bench, histories: &Path) -> Result<()> {
    let labels = std::fs::read(histories.join("labels.json")).context("the histories need a labels.json")?;
    let projects: BTreeMap<String, Vec<Value>> = serde_json::from_slice(&labels)?;
    // By kind, the labels that were found and all labels.
    let mut kinds = BTreeMap::<String, (usize, usize)>::new();
    let mut draft_count = 0;
    let mut backtest = BTreeMap::<&str, u64>::new();
    for (project, labels) in projects.iter().filter(|(project, _)| histories.join(project).is_dir()) {
        let sessions = histories.join(project).canonicalize()?.join("sessions").display().to_string();
        let home = bench.home();
        let learned = home.json(&["learn", &sessions, "--project", ".", "--reviewer", "none"]);
        for count in ["failures", "answered", "confirmed"] {
            *backtest.entry(count).or_default() +=
                learned["projects"][0]["mined"]["backtest"][count].as_u64().unwrap_or_default();
        }
        let drafts = home.json(&["pending"]).as_array().cloned().unwrap_or_default();
        println!("{project}: {} drafts", drafts.len());
        draft_count += drafts.len();
        for label in labels {
            let draft = draft_for(label, &drafts)?;
            println!("  {:40}  {}", draft.unwrap_or("MISSED"), text(&label["name"]));
            let (found, all) = kinds.entry(text(&label["kind"]).to_owned()).or_default();
            *found += usize::from(draft.is_some());
            *all += 1;
        }
    }
    println!();
    for (kind, (found, all)) in &kinds {
        println!("{kind}: {found} of {all}");
    }
    let found: usize = kinds.values().map(|(found, _)| found).sum();
    let all: usize = kinds.values().map(|(_, all)| all).sum();
    println!("found {found} of {all} labels, with {draft_count} drafts");
    println!("backtest: {backtest:?}");
    Ok(())
}

/// A label is shown if the default packets match its other patterns within 750 bytes of its first.
pub fn shown(bench: &Bench, histories: &Path) -> Result<()> {
    let labels = std::fs::read(histories.join("labels.json")).context("the histories need a labels.json")?;
    let projects: BTreeMap<String, Vec<Value>> = serde_json::from_slice(&labels)?;
    let encoding = tiktoken_rs::o200k_base()?;
    let (mut shown, mut all, mut chars) = (0, 0, 0);
    for (project, labels) in projects.iter().filter(|(project, _)| histories.join(project).is_dir()) {
        let sessions = histories.join(project).canonicalize()?.join("sessions").display().to_string();
        let plan = bench.home().json(&[
            "learn",
            &sessions,
            "--project",
            ".",
            "--reviewer",
            "command:cat",
            "--show-prompt",
        ]);
        let sent: String = plan["estimate"]["prompts"].as_array().into_iter().flatten().map(text).collect();
        let (size, tokens) = (sent.chars().count(), encoding.encode_ordinary(&sent).len());
        println!(
            "{project}: {size} characters, {tokens} tokens by o200k, {} estimated",
            plan["estimate"]["input"]
        );
        chars += size;
        for label in labels {
            let patterns = patterns_of(label)?;
            let has_others_near = |found: regex::Match| {
                let start = sent.floor_char_boundary(found.start().saturating_sub(750));
                let near = &sent[start..sent.ceil_char_boundary(found.end() + 750)];
                patterns[1..].iter().all(|pattern| pattern.is_match(near))
            };
            shown += usize::from(patterns[0].find_iter(&sent).any(has_others_near));
            all += 1;
        }
    }
    println!("shown {shown} of {all} labels, in {chars} characters");
    Ok(())
}

fn patterns_of(label: &Value) -> Result<Vec<regex::Regex>> {
    let mut patterns = Vec::new();
    for pattern in label["must"].as_array().context("a label has a list `must`")? {
        patterns.push(RegexBuilder::new(text(pattern)).case_insensitive(true).build()?);
    }
    Ok(patterns)
}

/// The name of the first draft that matches the label.
fn draft_for<'d>(label: &Value, drafts: &'d [Value]) -> Result<Option<&'d str>> {
    let patterns = patterns_of(label)?;
    let matches = |draft: &&Value| {
        let skill = format!("{}\n{}", text(&draft["description"]), text(&draft["body"]));
        patterns.iter().all(|pattern| pattern.is_match(&skill))
    };
    Ok(drafts.iter().find(matches).map(|draft| text(&draft["name"])))
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The CPU time of a first `learn`, and of the next after one more session, at two sizes of one project.
pub fn growth(bench: &Bench) -> Result<()> {
    let mut times = Vec::new();
    for sessions in [500, 5000] {
        let home = bench.home();
        let mut random = Random(1);
        for day in 1..=sessions {
            home.write(&format!("history/{day}.jsonl"), session(day, &mut random).claude_code());
        }
        let first = cpu_of_learn(&home)?;
        home.write("history/next.jsonl", session(sessions + 1, &mut random).claude_code());
        let next = cpu_of_learn(&home)?;
        println!("{sessions:5} sessions: {first:.2} s of CPU for a first learn, {next:.2} s for the next");
        times.push((first, next));
    }
    let first = times[1].0 / times[0].0;
    let next = times[1].1 / times[0].1;
    println!(
        "ten times the sessions cost {first:.1} times the CPU for a first learn, and {next:.1} for the next"
    );
    Ok(())
}

fn cpu_of_learn(home: &Home) -> Result<f64> {
    let learn = home.command(&["learn", &home.arg("history"), "--project", ".", "--reviewer", "none"]);
    let mut timed = home.program("/usr/bin/time");
    timed.args(["-q", "-f", "%U %S", "-o", &home.arg("cpu")]).arg(learn.get_program()).args(learn.get_args());
    timing::milliseconds(&mut timed).context("measuring CPU time needs GNU time")?;
    let mut seconds = 0.0;
    for part in home.read("cpu").split_whitespace() {
        seconds += part.parse::<f64>()?;
    }
    Ok(seconds)
}

/// A made-up session. Part of it recurs in every session, and its names come from a stock that grows with
/// the history, as a project's files and tasks do.
fn session(day: i64, random: &mut Random) -> Transcript {
    let mut name = || {
        let mut number = random.below(20 + day as usize / 4);
        let mut name = String::from("x");
        while number > 0 {
            name.push(char::from(b'a' + (number % 26) as u8));
            number /= 26;
        }
        name
    };
    let mut session = Transcript::new(day, "/srv/shop");
    for _ in 0..3 {
        let part = name();
        session = session
            .prompt(&format!("Make the {part} page use the {} service, and always run lint first.", name()))
            .edit(&format!("src/{part}/{}.ts", name()))
            .fail(&format!("npm test -- {part}"), &format!("Error: Cannot find module './gen/{part}'"))
            .ok("npm run codegen")
            .ok(&format!("npm test -- {part}"))
            .fail(&format!("make {part}"), "error: REGION is not set")
            .ok(&format!("REGION={} make {part}", name()))
            .ok(&format!("npm run lint && git commit -am 'Change {part}'"))
            .answer("Done.");
    }
    session
}
