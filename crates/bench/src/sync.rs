//! `sync` with the real skills loaded, against a bare repository on the same disk.

use std::cell::Cell;

use anyhow::Result;

use crate::{Bench, library, timing};

pub fn run(bench: &Bench) -> Result<()> {
    let home = bench.home();
    let skills = library::write_skills(bench, &home, 1)?;
    home.ok(&["import", "../skills", "--scope", "personal"]);
    home.git("remote.git", &["init", "-q", "--bare"]);
    let remote = home.arg("remote.git");

    // Some real skills seem to hold a secret, and that makes the first sync exit 1.
    let start = std::time::Instant::now();
    let first = home.run(&["sync", &remote, "--yes", "--json"]);
    let elapsed = start.elapsed().as_secs_f64() * 1000.0;
    let report: serde_json::Value = serde_json::from_str(&first.out)?;
    let results = report["skills"].as_array().into_iter().flatten();
    let sent = results.filter(|skill| skill["result"] == "sent").count();
    println!("{elapsed:9.1} ms  first sync, which sent {sent} of {} skills", skills.len());

    let second = bench.home();
    let arrival = timing::milliseconds(&mut second.command(&["sync", &remote, "--yes"]))?;
    println!("{arrival:9.1} ms  first sync of a second machine");

    let round = Cell::new(0);
    let after_a_change = || {
        round.set(round.get() + 1);
        let file = home.write("input.md", "---\ndescription: A skill.\n---\nOne.\n");
        home.ok(&["new", &format!("bench-{}", round.get()), "--scope", "personal", "--file", &file]);
        home.command(&["sync"])
    };
    timing::medians(
        21,
        &[
            ("sync with one new skill", Box::new(after_a_change)),
            ("sync with nothing new", Box::new(|| home.command(&["sync"]))),
        ],
    )?;
    Ok(())
}
