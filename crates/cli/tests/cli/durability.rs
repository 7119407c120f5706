//! Kills, races and damage lose nothing that was acknowledged.

use std::collections::BTreeMap;
use std::process::Stdio;
use std::time::Instant;

use serde_json::json;
use wellworn_testkit::{Home, Random};

use crate::{BINARY, field, home, hooks, lesson, new_skill, reviewer, skill};

#[track_caller]
fn assert_files_agree(home: &Home) {
    let listed = home.json(&["list"]);
    let stored = home.sql("SELECT name FROM skills WHERE published_generation <> generation");
    assert_eq!(stored, Vec::<String>::new(), "these are not published");
    for entry in listed.as_array().unwrap().iter().filter(|entry| entry["scope"] == "project") {
        let file = std::fs::read_to_string(entry["path"].as_str().unwrap()).unwrap();
        assert!(file.contains(entry["description"].as_str().unwrap().split('`').next().unwrap()), "{entry}");
    }
    assert_eq!(
        home.sql("SELECT action FROM revisions WHERE action = 'hand-edit'"),
        Vec::<String>::new(),
        "a cut-short write passed for a person's edit"
    );
}

#[test]
fn five_hundred_kills_lose_no_acknowledged_change() {
    let mut random = Random(7);
    let mut kills = 0;
    let mut durations = BTreeMap::new();
    while kills < 500 {
        let home = reviewer::home();
        let mut acknowledged = BTreeMap::new();
        reviewer::answer(&home, &[reviewer::create(json!({}))]);
        for round in 0..30 {
            let name = format!("s{}", round / 6);
            let body = format!("Version {round}.");
            let file = home.write(&format!("in/{name}/SKILL.md"), skill(&name, &body));
            reviewer::add(&home, &lesson(round % 2 + 1, &home.arg("shop")));
            // The first round also creates the database.
            let arguments: &[&str] = match round % 6 {
                0 => &["new", &name, "--file", &file],
                1 => &["import", &file],
                2 => &["learn", "--reviewer", "none"],
                3 => &["approve-all"],
                4 => &["review"],
                _ => &["edit", &name, "--file", &file],
            };
            let start = Instant::now();
            let mut child =
                home.command(arguments).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
            if let Some(usual) = durations.get(&round) {
                std::thread::sleep(*usual * random.below(110) as u32 / 100);
                child.kill().unwrap();
            }
            let status = child.wait().unwrap();
            // It ended before the kill, so the machine may be less busy than when it was timed.
            if let Some(usual) = durations.get_mut(&round).filter(|_| status.code().is_some()) {
                *usual = *usual * 3 / 4;
            }
            durations.entry(round).or_insert(start.elapsed());
            kills += usize::from(status.code().is_none());
            let versions: &mut Vec<String> = acknowledged.entry(name.clone()).or_default();
            if status.success() && matches!(round % 6, 0 | 5) {
                versions.push(body);
            }
            assert_files_agree(&home);
        }
        for (name, versions) in acknowledged.iter().filter(|(_, versions)| !versions.is_empty()) {
            let history = home.json(&["history", name]).to_string();
            assert!(
                versions.iter().all(|version| history.contains(version)),
                "{name} lost one of {versions:?}"
            );
        }
    }
}

#[test]
fn sixteen_processes_lose_no_update_and_meet_no_lock_error() {
    let home = home();
    (0..1000)
        .for_each(|n| drop(home.write(&format!("many/s{n}/SKILL.md"), skill(&format!("s{n}"), "Start."))));
    home.ok(&["import", "../many"]);
    (1..=2).for_each(|day| {
        drop(home.write(&format!("history/{day}.jsonl"), lesson(day, "/srv/shop").claude_code()))
    });
    let hand_edited = field(&home, "s1", "path");
    let work = |process: usize| {
        for round in 0..5 {
            let body = format!("Edit {process}-{round}.");
            match process {
                0 => drop(crate::mine(&home)),
                1 => drop(home.ok(&["approve-all"])),
                2 => wellworn_core::files::replace(hand_edited.as_ref(), skill("s1", &body).as_bytes())
                    .unwrap(),
                3..8 => assert!(
                    hooks::hook(
                        &home,
                        "codex",
                        "UserPromptSubmit",
                        json!({"session_id": body, "prompt": "$s999"})
                    )
                    .to_string()
                    .contains("Start.")
                ),
                _ => drop(home.ok(&[
                    "edit",
                    &format!("s{}", 10 + process),
                    "--file",
                    &home.write(&body, skill(&format!("s{}", 10 + process), &body)),
                ])),
            }
        }
    };
    std::thread::scope(|scope| (0..16).for_each(|process| drop(scope.spawn(move || work(process)))));
    (18..26).for_each(|n| assert_eq!(home.json(&["history", &format!("s{n}")]).as_array().unwrap().len(), 6));
    assert!(field(&home, "s1", "body").contains("Edit 2-4."));
}

#[test]
fn repair_sets_a_damaged_database_aside_and_keeps_every_published_skill() {
    let home = Home::on_sqlite(BINARY);
    new_skill(&home, "ship", &skill("ship", "Tag it."));
    new_skill(&home, "seed", &skill("seed", "Seed it."));
    ["seed", "godot"].iter().for_each(|name| drop(home.ok(&["delete", name, "--yes"])));
    let edited = home.read("data/bundled/skills/unity/SKILL.md") + "Mine.\n";
    home.write("data/bundled/skills/unity/SKILL.md", &edited);
    let before = home.names(&["list"]);
    assert!(home.run(&["doctor", "--repair"]).err.contains("left as it is"));
    let mut bytes = std::fs::read(home.path("data/wellworn.db")).unwrap();
    bytes[4096..].fill(0xa5);
    home.write("data/wellworn.db", &bytes);
    let error = home.fails(&["list"]);
    assert!(error.contains("wellworn.db is damaged") && error.contains("doctor --repair"), "{error}");
    home.ok(&["doctor", "--repair"]);
    assert_eq!((home.names(&["list"]), field(&home, "ship", "body").trim()), (before, "Tag it."));
    assert_eq!(home.read("data/bundled/skills/unity/SKILL.md"), edited);
    home.ok(&["restore", "seed"]);
    let aside = wellworn_core::files::entries(&home.path("data"))
        .into_iter()
        .find(|path| path.to_string_lossy().contains("damaged-"))
        .unwrap();
    assert_eq!(std::fs::read(aside.join("wellworn.db")).unwrap(), bytes);
    home.write("data/wellworn.db", "");
    assert!(home.fails(&["list"]).contains("empty or missing"));
    home.ok(&["doctor", "--repair"]);
    assert_eq!(field(&home, "ship", "state"), "active");
}

#[test]
fn the_library_behaves_like_a_map_of_names_to_bodies() {
    let home = home();
    let mut random = Random(11);
    let mut live = BTreeMap::new();
    let mut archived = BTreeMap::new();
    for step in 0..150 {
        let name = format!("s{}", random.below(4));
        let body = format!("Body {step}.");
        let file = home.write("input.md", skill(&name, &body));
        let is_done = |arguments: &[&str]| home.run(arguments).code == Some(0);
        let was_live = live.contains_key(&name);
        match random.below(4) {
            0 if !archived.contains_key(&name) => {
                assert_eq!(is_done(&["new", &name, "--file", &file]), !was_live);
                live.entry(name).or_insert(body);
            }
            1 => {
                assert_eq!(is_done(&["edit", &name, "--file", &file]), was_live);
                live.entry(name).and_modify(|old| *old = body);
            }
            2 => {
                assert_eq!(is_done(&["delete", &name, "--yes"]), was_live);
                archived.extend(live.remove_entry(&name));
            }
            _ => {
                assert_eq!(is_done(&["restore", &name]), archived.contains_key(&name));
                live.extend(archived.remove_entry(&name));
            }
        }
        let sent = hooks::hook(
            &home,
            "codex",
            "UserPromptSubmit",
            json!({"session_id": step.to_string(), "prompt": "$s0 $s1 $s2 $s3"}),
        )
        .to_string();
        assert!(
            sent.matches("Body ").count() == live.len() && live.values().all(|body| sent.contains(body)),
            "step {step}: {sent}"
        );
    }
}

#[test]
fn a_store_of_the_first_format_opens_whole() {
    let home = Home::on_sqlite(BINARY);
    home.write("data/wellworn.db", "");
    let database = rusqlite::Connection::open(home.path("data/wellworn.db")).unwrap();
    database.execute_batch(&format!("PRAGMA foreign_keys = OFF; {}", include_str!("format-1.sql"))).unwrap();
    database.execute("UPDATE projects SET root = ?1", [home.arg("shop")]).unwrap();
    let history = home.json(&["history", "ship"]);
    assert_eq!([0, 1].map(|index| history[index]["body"].as_str().unwrap().trim()), ["Tag it.", "Sign it."]);
    assert!(std::fs::read_to_string(field(&home, "ship", "path")).unwrap().contains("Sign it."));
    assert_eq!(
        (field(&home, "old", "state"), field(&home, "set-tz-for-npm-test", "owner")),
        ("archived".into(), "agent".into())
    );
    assert_eq!(home.json(&["stats", "ship"])["skills"][0]["trend"], json!([true]));
    assert_eq!(home.json(&["status"])["reviews"], 1);
    let error = "AssertionError: expected '2026-03-01' to equal '2026-03-02'";
    let failure = json!({"tool_name": "Bash", "tool_input": {"command": "npm test"}, "error": error});
    assert!(hooks::hook(&home, "claude-code", "PostToolUseFailure", failure).to_string().contains("TZ=UTC"));
    assert!(!home.names(&["pending"]).is_empty() && home.ok(&["approve-all"]).contains("Approved"));
    assert!(
        hooks::hook(&home, "codex", "UserPromptSubmit", json!({"prompt": "$ship"}))
            .to_string()
            .contains("Sign it.")
    );
}

#[cfg(unix)]
#[test]
fn no_link_blocks_the_library() {
    let home = home();
    new_skill(&home, "first", &skill("first", "One."));
    let folder =
        std::path::PathBuf::from(field(&home, "first", "path")).ancestors().nth(2).unwrap().to_owned();
    home.write("dotfiles/ship/SKILL.md", skill("ship", "Tag it."));
    std::os::unix::fs::symlink("../../../../dotfiles/ship", folder.join("ship")).unwrap();
    std::os::unix::fs::symlink("nowhere", folder.join("notes")).unwrap();
    home.ok(&["promote", "ship", "--scope", "personal"]);
    new_skill(&home, "notes", &skill("notes", "Two."));
    home.write("dotfiles/ship/SKILL.md", skill("ship", "Sign it."));
    assert_eq!([field(&home, "ship", "body"), field(&home, "notes", "body")], ["Sign it.\n", "Two.\n"]);
}

#[test]
fn a_skill_that_cannot_be_written_holds_up_no_other() {
    let home = home();
    new_skill(&home, "ship", &skill("ship", "Tag it."));
    let archive =
        std::path::PathBuf::from(field(&home, "ship", "path")).ancestors().nth(3).unwrap().join("archive");
    std::fs::write(&archive, "in the way").unwrap();
    assert!(home.fails(&["delete", "ship", "--yes"]).contains("archive"));
    new_skill(&home, "seed", &skill("seed", "Seed it."));
    assert!(home.run(&["list"]).err.contains("could not be written"));
    std::fs::remove_file(&archive).unwrap();
    assert!(home.run(&["list"]).err.is_empty() && archive.join("ship/SKILL.md").exists());
}
