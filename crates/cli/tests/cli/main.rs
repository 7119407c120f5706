//! The real binary, in a scratch home.

mod admission;
mod apis;
mod background;
mod copilot;
mod corrections;
mod cursor;
mod discovery;
mod doctor;
mod durability;
mod file_edits;
mod forgetting;
mod forms;
mod history_review;
mod hooks;
mod idle_rounds;
mod intake;
mod learn;
mod library;
#[cfg(unix)]
mod manual;
mod mcp;
mod mining;
mod moment;
mod off_the_record;
mod outcomes;
mod outdated;
mod overview;
mod packages;
mod personal;
mod projects;
mod proxy;
mod released;
mod removed_paths;
mod review;
mod reviewer;
mod routes;
mod routine_moments;
mod rule_moments;
mod schedule;
mod sessions;
mod settings;
mod setup;
mod setup_safety;
mod stacks;
mod switched_off;
mod sync;
mod tasks;
mod team;
mod topics;
mod traces;
mod transfer;
mod unasked;
mod upkeep;
mod wording;

use wellworn_testkit::{Home, Transcript};

const BINARY: &str = env!("CARGO_BIN_EXE_wellworn");
const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/history");

fn home() -> Home {
    Home::new(BINARY)
}

/// A session in which the tests fail until the client is generated.
fn lesson(day: i64, folder: &str) -> Transcript {
    let start = Transcript::new(day, folder).prompt("Get the tests passing.");
    start
        .fail("npm test", "Error: Cannot find module './gen/client'")
        .ok("npm run codegen")
        .ok("npm test")
        .answer("They pass.")
}

const LESSON: &str = "run-npm-codegen-before-npm-test";

/// Mines the `history` folder for the current project.
fn mine(home: &Home) -> String {
    home.ok(&["learn", &home.arg("history"), "--project", ".", "--reviewer", "none"])
}

/// A home in which `LESSON` is waiting.
fn home_with_draft() -> Home {
    let home = home();
    draft_lesson(&home);
    home
}

/// Mines `LESSON` from sessions of days 1 and 2.
fn draft_lesson(home: &Home) {
    for day in 1..=2 {
        home.write(&format!("history/{day}.jsonl"), lesson(day, "/srv/shop").claude_code());
    }
    mine(home);
}

fn skill(name: &str, body: &str) -> String {
    format!("---\nname: {name}\ndescription: Use for {name}.\n---\n{body}\n")
}

#[track_caller]
fn new_skill(home: &Home, name: &str, text: &str) {
    home.ok(&["new", name, "--file", &home.write("input.md", text)]);
}

/// A field of the skill as `read` shows it.
#[track_caller]
fn field(home: &Home, name: &str, key: &str) -> String {
    let value = home.json(&["read", name])[key].take();
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
