//! `import` and `export`.

use std::fs;

use serde_json::json;
use wellworn_testkit::Home;

use crate::{field, home, new_skill, skill};

#[test]
fn a_folder_goes_in_and_comes_out_whole() {
    let home = home();
    let odd = "---\nname: odd\ndescription: Odd.\nx-team: [a, b]\nversion: 2\n---\n\n\nBody\r\n";
    home.write("in/odd/SKILL.md", odd);
    home.write("in/odd/scripts/run.bin", [0, 159, 146]);
    home.write(
        "in/Flat One.md",
        "---\nname: flat\ndescription: For AWS: ECS\ntriggers: [aws, c++]\nalways_on: true\n---\nBody\n",
    );
    home.write("in/broken.md", "No frontmatter.");
    let ran = home.run(&["import", "../in"]);
    assert!(
        ran.out.contains("Imported 2 skills, 1 refused")
            && ran.err.contains("broken.md: it does not start with frontmatter")
    );
    assert!(home.ok(&["import", "../in"]).contains("2 unchanged"));

    home.ok(&["export", "../out"]);
    assert_eq!(
        (home.read("out/odd/SKILL.md"), fs::read(home.path("out/odd/scripts/run.bin")).unwrap()),
        (odd.into(), vec![0, 159, 146])
    );
    let standard = "---\nname: flat-one\ndescription: \"For AWS: ECS\"\nmetadata:\n  triggers: \"aws, c++\"\n  always_on: \"true\"\n---\nBody\n";
    assert_eq!(home.read("out/flat-one/SKILL.md"), standard);
    home.ok(&["check", "--strict", "../out/flat-one"]);
}

#[test]
fn nothing_is_overwritten_silently() {
    let home = home();
    new_skill(&home, "ship", &skill("ship", "mine"));
    let theirs = home.write("shop/.agents/skills/ship/SKILL.md", skill("ship", "theirs"));
    assert!(
        home.fails(&["import", &theirs]).contains("--force")
            && home.fails(&["export", "--repo"]).contains("--force")
    );
    assert_eq!(
        (field(&home, "ship", "body"), fs::read_to_string(&theirs).unwrap()),
        ("mine\n".into(), skill("ship", "theirs"))
    );
    home.ok(&["import", &theirs, "--force"]);
    home.ok(&["undo", "ship", "--yes"]);
    home.ok(&["export", "--repo", "--force"]);
    assert_eq!(fs::read_to_string(&theirs).unwrap(), skill("ship", "mine"));
}

#[cfg(unix)]
#[test]
fn no_name_or_link_leads_out_of_a_folder() {
    let home = home();
    let link =
        |target: &str, name: &str| std::os::unix::fs::symlink(home.path(target), home.path(name)).unwrap();
    home.write("private/SKILL.md", skill("private", "secret"));
    home.write("in/ship/SKILL.md", skill("ship", "one"));
    link("private/SKILL.md", "in/ship/key");
    link("private", "in/linked");
    let error = home.run(&["import", "../in"]).err;
    assert!(error.contains("leads out of the folder") && error.contains("left out"), "{error}");
    assert_eq!(home.json(&["import", &home.write("up.md", skill("../../up", "two"))])[0]["name"], "up");

    home.write("out/other", "");
    link("private", "out/ship");
    assert!(home.fails(&["export", "../out", "--force"]).contains("a link is in its place"));
    assert_eq!(home.read("private/SKILL.md"), skill("private", "secret"));
}

#[test]
fn forge_keeps_versions_and_counts() {
    let home = home();
    home.write("forge/godot-tips.md", skill("godot-tips", "flat"));
    [1, 2, 10].iter().for_each(|version| {
        drop(home.write(&format!("forge/auto/jump/v{version}.md"), skill("jump", &format!("v{version}"))))
    });
    home.write("forge/auto/jump/stats.json", r#"{"invocations": 7, "successes": 6}"#);
    assert_eq!(home.names(&["import", "../forge", "--scope", "personal"]), ["godot-tips", "jump"]);
    let history = home.json(&["history", "jump"]);
    assert_eq!(
        json!([history[0]["body"], history[1]["body"], history[2]["body"]]),
        json!(["v1\n", "v2\n", "v10\n"])
    );
    assert_eq!(home.json(&["why", "jump"])["imported"], json!({"invocations": 7, "successes": 6}));
}

#[test]
fn no_forgetti_keeps_its_archive() {
    let home = home();
    home.write("old/MEMORY.md", "Notes.");
    home.write("old/skills/ship/SKILL.md", skill("ship", "live"));
    home.write("old/skills/.archive/seed-20260101/SKILL.md", skill("seed", "archived"));
    assert_eq!(home.names(&["import", "../old"]), ["seed", "ship"]);
    assert_eq!([field(&home, "ship", "state"), field(&home, "seed", "state")], ["active", "archived"]);
}

fn bodies(home: &Home, name: &str) -> Vec<String> {
    let history = home.json(&["history", name]);
    history
        .as_array()
        .unwrap()
        .iter()
        .map(|revision| revision["body"].as_str().unwrap().trim().to_owned())
        .collect()
}

#[test]
fn importing_again_adds_only_what_is_new() {
    let home = home();
    home.write("old/auto/jump/v1.md", skill("jump", "one"));
    home.write("old/skills/ship/SKILL.md", skill("ship", "live"));
    home.write("old/skills/.archive/ship-1/SKILL.md", skill("ship", "first"));
    home.write("old/skills/.archive/ship-2/SKILL.md", skill("ship", "second"));
    home.ok(&["import", "../old"]);
    home.write("old/auto/jump/v2.md", skill("jump", "two"));
    home.write("old/jump.md", skill("jump", "promoted"));
    home.ok(&["import", "../old", "--force"]);
    home.write("old/auto/jump/stats.json", r#"{"invocations": 2, "successes": 1}"#);
    assert!(home.ok(&["import", "../old"]).contains("4 unchanged"));
    assert_eq!(bodies(&home, "jump"), ["one", "two", "promoted"]);
    assert_eq!(bodies(&home, "ship"), ["first", "second", "live"]);
    assert_eq!(home.json(&["why", "jump"])["imported"]["invocations"], 2);
}

#[test]
fn a_file_named_like_a_version_hides_no_other() {
    let home = home();
    ["a", "v2"].iter().for_each(|name| drop(home.write(&format!("in/{name}.md"), skill(name, "Body."))));
    assert_eq!(home.names(&["import", "../in"]), ["a", "v2"]);
}

#[test]
fn a_manual_skill_is_exported_with_the_switch_that_hosts_read() {
    let home = home();
    new_skill(&home, "ship", &skill("ship", "Tag it."));
    home.ok(&["set", "ship", "--manual"]);
    home.ok(&["export", "../out"]);
    assert!(home.read("out/ship/SKILL.md").contains("\ndisable-model-invocation: true\n"));
}

#[test]
fn loosely_quoted_triggers_load_and_a_cut_description_is_pointed_out() {
    let home = home();
    new_skill(
        &home,
        "ship",
        "---\ndescription: Ship #12 now\ntriggers: \"cut release\", \"ship it\"\n---\nTag it.\n",
    );
    assert!(
        home.json(&["recall", "now cut release"])["triggered"].as_array().unwrap().contains(&json!("ship"))
    );
    assert!(home.ok(&["check", "ship"]).contains("takes ` #` for a comment"));
    assert!(home.fails(&["check", "shap"]).contains("neither a skill nor a file"));
}
