//! What reviews send, and how often the guard flags harmless skills.

use std::collections::HashSet;
use std::time::Instant;

use anyhow::Result;
use wellworn_core::guard;
use wellworn_core::shell::Role;
use wellworn_core::shell::path::Place;
use wellworn_hosts::{Depth, Listing};

use crate::Bench;

pub fn packets(bench: &Bench) -> Result<()> {
    let (home, history) = (bench.home(), bench.transcripts().join("pi/pi-mono"));
    let reviewer = r#"command:cat >> sent; echo ===== >> sent; echo '{"changes": []}'"#;
    home.ok(&[
        "learn",
        &history.to_string_lossy(),
        "--project",
        ".",
        "--reviewer",
        reviewer,
        "--max-reviews",
        "100",
    ]);
    let sent = home.read("shop/sent");
    let (prompts, encoding) =
        (sent.split_terminator("=====\n").collect::<Vec<_>>(), tiktoken_rs::o200k_base()?);
    let tokens = |text: &str| encoding.encode_ordinary(text).len();
    let fixed = tokens(prompts[0].split("[wellworn review packet]").next().unwrap_or_default());
    println!(
        "{} reviews, {} input tokens by o200k, of which {fixed} a review are fixed",
        prompts.len(),
        prompts.iter().map(|prompt| tokens(prompt)).sum::<usize>()
    );

    let mut commands = HashSet::new();
    for transcript in Listing::of_paths(&[history])?.transcripts {
        let session = transcript.read(Depth::Actions, &[])?.session;
        let folder = session.folder.clone().unwrap_or_default();
        let ran = session.calls().flat_map(|call| call.commands(&Place::new(&folder, &folder)));
        commands.extend(
            ran.filter(|ran| !matches!(ran.command.role, Role::Look | Role::Plumbing))
                .map(|ran| ran.command.text()),
        );
    }
    let facts: Vec<&str> = sent
        .lines()
        .filter_map(|line| {
            line.split_once(": ").filter(|(label, _)| label.contains(" check") || label.contains(" mutating"))
        })
        .map(|(_, fact)| fact)
        .collect();
    let is_whole = |command: &&String| facts.contains(&&*guard::clean(command));
    let is_in_part = |command: &&String| {
        facts.iter().any(|fact| fact.split_once('…').is_some_and(|(start, _)| command.starts_with(start)))
    };
    let shown = commands.iter().filter(|command| is_whole(command) || is_in_part(command)).count();
    println!(
        "{shown} of {} distinct commands that are not looking around are facts, {} with no word withheld",
        commands.len(),
        commands.iter().filter(is_whole).count()
    );
    Ok(())
}

pub fn secrets(bench: &Bench) -> Result<()> {
    let skills = bench.json_lines("recall/skills.jsonl")?;
    let flagged =
        skills.iter().filter(|skill| guard::has_secret(skill["text"].as_str().unwrap_or_default())).count();
    println!(
        "{flagged} of {} real skills are flagged ({:.1}%)",
        skills.len(),
        flagged as f64 * 100.0 / skills.len() as f64
    );
    for piece in [
        "password=",
        "sk-",
        "://a:",
        "mysql -x ",
        "curl -u ",
        "-----BEGIN PRIVATE KEY-----\n",
        "eyJa",
        "echo a |",
    ] {
        let time = |megabytes: usize| {
            let (text, start) = (piece.repeat((megabytes << 20) / piece.len()), Instant::now());
            std::hint::black_box(guard::redact(&text));
            start.elapsed().as_secs_f64() * 1000.0
        };
        println!("{piece:?} repeated: {:.0} ms for 1 MB, {:.0} ms for 8 MB", time(1), time(8));
    }
    Ok(())
}
