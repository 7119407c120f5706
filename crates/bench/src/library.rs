//! The library with the real skills loaded, and with ten times as many.

use std::cell::Cell;

use anyhow::Result;
use wellworn_core::skill::SkillFile;
use wellworn_testkit::Home;

use crate::Bench;
use crate::timing::{self, TimedCommand};

/// Writes the real skills as packages in `skills/`, `copies` times over, and returns their names and texts.
pub fn write_skills(bench: &Bench, home: &Home, copies: usize) -> Result<Vec<(String, String)>> {
    let real = bench.json_lines("recall/skills.jsonl")?;
    let skills =
        (0..copies).flat_map(|copy| real.iter().map(move |skill| (copy, skill))).map(|(copy, skill)| {
            let (id, text) =
                (skill["id"].as_str().unwrap_or_default(), skill["text"].as_str().unwrap_or_default());
            let name = if copy == 0 { id.to_owned() } else { format!("c{copy}-{id}") };
            home.write(&format!("skills/{name}/SKILL.md"), text);
            (name, text.to_owned())
        });
    Ok(skills.collect())
}

pub fn run(bench: &Bench) -> Result<()> {
    for copies in [1, 10] {
        let homes = bench.homes();
        let mut skills = Vec::new();
        let mut imports = Vec::new();
        for home in &homes {
            skills = write_skills(bench, home, copies)?;
            timing::flush_disks()?;
            imports.push(timing::milliseconds(&mut home.command(&["import", "../skills"]))?);
        }
        let listing = homes[0].json(&["list"]);
        let loaded = listing.as_array().into_iter().flatten().filter(|entry| entry["scope"] == "project");
        println!(
            "{}  import of {} skills, of which {} load",
            timing::side_by_side(&imports),
            skills.len(),
            loaded.count()
        );
        if copies == 1 {
            println!("{} exported bodies are unchanged", count_unchanged_by_export(&homes[0], &skills));
        }
        timing::flush_disks()?;
        timing::compare(21, homes.iter().map(listing_and_changing).collect())?;
    }
    Ok(())
}

fn count_unchanged_by_export(home: &Home, skills: &[(String, String)]) -> usize {
    home.ok(&["export", "../exported"]);
    let body = |text: &str| SkillFile::parse(text).ok().map(|file| file.body);
    let mut unchanged = 0;
    for (name, text) in skills {
        let path = home.path(&format!("exported/{}/SKILL.md", wellworn_core::text::slug(name)));
        if std::fs::read_to_string(path).is_ok_and(|exported| body(&exported) == body(text)) {
            unchanged += 1;
        }
    }
    unchanged
}

/// Each round makes a new skill, and takes it through every change.
fn listing_and_changing(home: &Home) -> Vec<TimedCommand<'_>> {
    const LINES: [&str; 10] = [
        "list --json",
        "list",
        "new NAME --file ../new.md",
        "read NAME",
        "edit NAME --file ../edit.md",
        "undo NAME --yes",
        "set NAME --manual",
        "promote NAME --scope personal",
        "delete NAME --yes",
        "restore NAME",
    ];
    let mut contenders: Vec<TimedCommand> = Vec::new();
    for line in LINES {
        let round = Cell::new(0);
        let command = move || {
            round.set(round.get() + 1);
            let name = format!("bench-{}", round.get());
            for (file, body) in [("new.md", "One."), ("edit.md", "Two.")] {
                if line.ends_with(file) {
                    home.write(file, format!("---\nname: {name}\ndescription: A skill.\n---\n{body}\n"));
                }
            }
            home.command(&line.replace("NAME", &name).split(' ').collect::<Vec<_>>())
        };
        contenders.push((line, Box::new(command)));
    }
    contenders
}
