//! The library with the real skills loaded, and with ten times as many.

use std::cell::Cell;

use anyhow::Result;
use wellworn_core::skill::SkillFile;
use wellworn_testkit::Home;

use crate::Bench;
use crate::timing;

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
        let home = bench.home();
        let skills = write_skills(bench, &home, copies)?;
        let import = timing::milliseconds(&mut home.command(&["import", "../skills"]))?;
        let listed = home
            .json(&["list"])
            .as_array()
            .into_iter()
            .flatten()
            .filter(|entry| entry["scope"] == "project")
            .count();
        println!("{import:9.1} ms  import of {} skills, of which {listed} load", skills.len());
        if copies == 1 {
            home.ok(&["export", "../exported"]);
            let body = |text: &str| SkillFile::parse(text).ok().map(|file| file.body);
            let exported = |name: &str| {
                std::fs::read_to_string(
                    home.path(&format!("exported/{}/SKILL.md", wellworn_core::text::slug(name))),
                )
                .ok()
            };
            println!(
                "{} exported bodies are unchanged",
                skills
                    .iter()
                    .filter(|(name, text)| exported(name).is_some_and(|copy| body(&copy) == body(text)))
                    .count()
            );
        }
        let round = Cell::new(0);
        let name = || format!("bench-{}", round.get());
        let file = |body: &str| {
            home.write("input.md", format!("---\nname: {}\ndescription: A skill.\n---\n{body}\n", name()))
        };
        let new = || {
            round.set(round.get() + 1);
            home.command(&["new", &name(), "--file", &file("One.")])
        };
        timing::medians(
            21,
            &[
                ("list --json", Box::new(|| home.command(&["list", "--json"]))),
                ("list", Box::new(|| home.command(&["list"]))),
                ("new", Box::new(new)),
                ("read", Box::new(|| home.command(&["read", &name()]))),
                ("edit", Box::new(|| home.command(&["edit", &name(), "--file", &file("Two.")]))),
                ("undo", Box::new(|| home.command(&["undo", &name(), "--yes"]))),
                ("set", Box::new(|| home.command(&["set", &name(), "--manual"]))),
                ("promote", Box::new(|| home.command(&["promote", &name(), "--scope", "personal"]))),
                ("delete", Box::new(|| home.command(&["delete", &name(), "--yes"]))),
                ("restore", Box::new(|| home.command(&["restore", &name()]))),
            ],
        )?;
    }
    Ok(())
}
