//! A scripted `command:` reviewer, and builders for its answers.

use std::fs;

use serde_json::{Value, json};
use wellworn_testkit::{Home, Transcript};

pub const QUOTE: &str = "Get the tests passing.";
pub const BODY: &str =
    "1. Run `npm run codegen`. Done when it exits 0.\n2. Run `npm test`. Done when it passes.";

/// A home whose reviewer keeps each prompt, runs `during` if that file exists, and prints `answer`.
pub fn home() -> Home {
    let home = crate::home();
    let root = home.arg("");
    home.write(
        "reviewer.sh",
        format!(
            "cd '{root}'; cat >> prompts; echo '=====' >> prompts; [ ! -f during ] || . ./during; cat answer"
        ),
    );
    configure(&home, "");
    answer(&home, &[]);
    home
}

pub fn configure(home: &Home, settings: &str) {
    home.write(
        "data/config.toml",
        format!("reviewer = \"command:sh {}\"\n{settings}", home.arg("reviewer.sh")),
    );
}

pub fn answer(home: &Home, changes: &[Value]) {
    home.write("answer", json!({"changes": changes}).to_string());
}

pub fn prompts(home: &Home) -> Vec<String> {
    fs::read_to_string(home.path("prompts"))
        .unwrap_or_default()
        .split_terminator("=====\n")
        .map(str::to_owned)
        .collect()
}

/// Puts a session of the current project into Pi's history.
pub fn add(home: &Home, session: &Transcript) -> String {
    home.write(&format!("home/.pi/agent/sessions/{}.jsonl", session.id()), session.pi())
}

/// Reads the history into the queue, and reviews none of it.
pub fn queue_only(home: &Home) {
    home.ok(&["learn", "--max-reviews", "0", "--yes"]);
}

pub fn create(fields: Value) -> Value {
    let mut change = json!({"action": "create", "name": "generate-client", "description": "Generate the client before testing.", "body": BODY, "reason": QUOTE, "evidence": ["npm run codegen"]});
    change.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    change
}

/// Reviews one more session with this answer, and returns what became of its change.
#[track_caller]
pub fn propose(home: &Home, change: Value) -> (String, String) {
    add(home, &crate::lesson(prompts(home).len() as i64 + 1, &home.arg("shop")));
    decide(home, change)
}

#[track_caller]
pub fn decide(home: &Home, change: Value) -> (String, String) {
    answer(home, &[change]);
    let result = &home.json(&["review"])["reviews"][0]["changes"][0];
    (result["verdict"].as_str().unwrap().to_owned(), result["why"].as_str().unwrap().to_owned())
}
