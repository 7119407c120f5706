//! Cursor, which cannot be run without an account. Its payloads here are made up from its documentation.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde_json::{Value, json};
use wellworn_core::files;
use wellworn_testkit::{Home, Transcript};

use crate::hooks::add;
use crate::{LESSON, home, lesson};

const ADDRESS: &str = "ana@example.com";
const HOOKS: &str = "home/.cursor/hooks.json";
const ERROR: &str = "Error: Cannot find module './gen/client'";

/// One conversation in `shop`.
struct Chat<'a> {
    home: &'a Home,
    id: String,
    /// The host on the command line of the hook that it runs.
    hook_of: &'a str,
}

impl<'a> Chat<'a> {
    fn new(home: &'a Home, id: &str) -> Chat<'a> {
        Chat { home, id: id.to_owned(), hook_of: "cursor" }
    }

    /// As on Windows, the payload starts with a byte order mark.
    #[track_caller]
    fn send(&self, event: &str, mut payload: Value) -> Value {
        payload["hook_event_name"] = json!(event);
        payload["conversation_id"] = json!(self.id);
        payload["cursor_version"] = json!("3.20.1");
        payload["workspace_roots"] = json!([self.home.arg("shop")]);
        payload["user_email"] = json!(ADDRESS);
        payload["cwd"] = json!("");
        payload["transcript_path"] = Value::Null;
        let ran = self.home.run_with_input(&["hook", self.hook_of], format!("\u{feff}{payload}"));
        assert_eq!((ran.code, &*ran.err), (Some(0), ""));
        if ran.out.is_empty() { Value::Null } else { serde_json::from_str(&ran.out).unwrap() }
    }

    fn prompt(&self, text: &str) -> Value {
        self.send("beforeSubmitPrompt", json!({"prompt": text}))
    }

    fn pass(&self, command: &str) -> Value {
        let output = json!({"output": "", "exitCode": 0}).to_string();
        self.send(
            "postToolUse",
            json!({"tool_name": "Shell", "tool_input": {"command": command}, "tool_output": output}),
        )
    }

    fn fail(&self, command: &str, error: &str) -> Value {
        let input = json!({"command": command});
        let fields = json!({"tool_name": "Shell", "tool_input": input, "failure_type": "error", "error_message": error});
        self.send("postToolUseFailure", fields)
    }

    fn save(&self, transcript: &Transcript) {
        let project = self.home.arg("shop").replace(|letter: char| !letter.is_ascii_alphanumeric(), "-");
        let folder = format!("home/.cursor/projects/{}/agent-transcripts", project.trim_start_matches('-'));
        self.home.write(&format!("{folder}/{0}/{0}.jsonl", self.id), transcript.cursor());
    }

    /// The events and the transcript of [`lesson`].
    fn work_through_the_lesson(&self) {
        self.prompt("Get the tests passing.");
        self.fail("npm test", &format!("Starting\n{ERROR}\nerror: bad password=hunter2hunter2"));
        self.pass("npm run codegen");
        self.pass("npm test");
        self.save(&lesson(1, ""));
    }
}

fn set_up() -> Home {
    let home = home();
    home.repository("shop");
    home.ok(&["setup", "--yes", "cursor"]);
    home
}

/// The text of every file below a folder.
fn all_text(folder: &Path) -> String {
    let mut text = String::new();
    for entry in files::entries(folder) {
        text += &if entry.is_dir() { all_text(&entry) } else { files::read_text(&entry).unwrap_or_default() };
    }
    text
}

fn notes(home: &Home) -> String {
    all_text(&home.path("data/spool/hook-notes"))
}

#[test]
fn outcomes_from_hooks_teach_a_lesson_that_comes_back_at_the_failure() {
    let home = set_up();
    Chat::new(&home, "first").work_through_the_lesson();
    Chat::new(&home, "second").work_through_the_lesson();
    assert_eq!(Chat::new(&home, "second").send("stop", json!({"status": "completed"})), Value::Null);
    home.ok(&["worker"]);
    assert_eq!(home.names(&["pending"]), [LESSON]);
    home.ok(&["approve", LESSON]);
    let answer = Chat::new(&home, "third").fail("npm test", ERROR);
    assert!(answer["additional_context"].as_str().unwrap().contains("npm run codegen"), "{answer}");

    let stored = all_text(&home.path("data"));
    assert!(!stored.contains(ADDRESS) && !stored.contains("hunter2"));
    assert!(!notes(&home).contains("npm") && !notes(&home).contains("Get the tests"));
    assert!(home.ok(&["doctor"]).contains("set up (experimental); last event"));
}

#[test]
fn a_transcript_alone_proves_no_command() {
    let home = set_up();
    for id in ["first", "second", "third"] {
        Chat::new(&home, id).save(&lesson(1, ""));
    }
    assert_eq!(home.json(&["sessions"]).as_array().unwrap().len(), 3);
    home.ok(&["learn", "--reviewer", "none"]);
    assert_eq!(home.names(&["pending"]), [""; 0]);
}

#[test]
fn a_result_that_could_be_either_runs_is_given_to_neither() {
    let home = set_up();
    for id in ["first", "second"] {
        let chat = Chat::new(&home, id);
        chat.work_through_the_lesson();
        // The transcript has a run before those that the hooks saw.
        let earlier = Transcript::new(1, "").prompt("Look around.").ok("npm test").answer("Done.");
        let whole =
            earlier.prompt("Get the tests passing.").ok("npm test").ok("npm run codegen").ok("npm test");
        chat.save(&whole.answer("They pass."));
    }
    home.ok(&["learn", "--reviewer", "none"]);
    assert!(!home.names(&["pending"]).contains(&LESSON.to_owned()));
}

#[test]
fn it_is_sent_skills_in_its_own_form_and_no_call_is_allowed() {
    let home = set_up();
    add(&home, "striped", "triggers: [zebra]", "Stripes count double.");
    add(&home, "wrapping", "before: sh ship.sh", "Wrap it first.");
    let chat = Chat::new(&home, "one");
    assert!(chat.send("sessionStart", json!({}))["additional_context"].as_str().unwrap().contains("striped"));
    let answer = chat.prompt("Count the zebra.");
    assert!(answer["continue"] == true && answer["additional_context"].as_str().unwrap().contains("double"));

    let before = |command: &str| chat.send("beforeShellExecution", json!({"command": command}));
    let held = before("sh ship.sh");
    assert!(
        held["permission"] == "deny" && held["agent_message"].as_str().unwrap().contains("Wrap it first.")
    );
    assert_eq!(before("sh ship.sh"), Value::Null);
    assert_eq!(before("cd web && npx wellworn approve x")["permission"], "ask");
    assert_eq!(before("wellworn read striped"), Value::Null);
}

#[test]
fn through_claude_codes_hook_each_event_is_answered_once() {
    let home = home();
    home.repository("shop");
    home.ok(&["setup", "--yes", "claude-code"]);
    add(&home, "striped", "triggers: [zebra]", "Stripes count double.");
    let borrowing = |id: &str| Chat { hook_of: "claude-code", ..Chat::new(&home, id) };
    assert!(borrowing("one").prompt("A zebra.")["additional_context"].as_str().unwrap().contains("double"));
    // The user has not set Cursor up, so nothing is kept of it.
    borrowing("one").work_through_the_lesson();
    borrowing("one").send("stop", json!({}));
    assert_eq!(notes(&home), "");
    assert_eq!(files::entries(&home.path("data/spool/connected")).len(), 1);
    assert!(!home.path("data/spool/heard").exists());

    home.ok(&["setup", "--yes", "cursor"]);
    assert_eq!(borrowing("two").prompt("A zebra."), Value::Null);
    assert!(Chat::new(&home, "two").prompt("A zebra.")["additional_context"].is_string());
    home.ok(&["setup", "--yes", "--remove", "cursor"]);
    assert_eq!(borrowing("three").prompt("A zebra."), Value::Null);
}

#[test]
fn notes_keep_to_every_way_of_keeping_work_out() {
    let home = set_up();
    let has_notes = |id: &str| {
        Chat::new(&home, id).fail("npm test", &format!("error: in {id}"));
        notes(&home).contains(&format!("in {id}"))
    };
    assert!(has_notes("private"));
    Chat::new(&home, "private").prompt("Off the record: why?");
    assert!(!has_notes("private"));

    assert!(has_notes("forgotten"));
    home.ok(&["forget", "--yes"]);
    assert_eq!(notes(&home), "");

    home.ok(&["config", "set", "exclude", r#"["shop"]"#]);
    assert!(!has_notes("excluded"));
    home.ok(&["config", "unset", "exclude"]);
    home.ok(&["config", "set", "learning", "false", "--here"]);
    assert!(!has_notes("off"));
}

#[test]
fn setup_leaves_the_users_hooks_and_version_and_removal_leaves_no_trace() {
    let home = set_up();
    let hooks: Value = serde_json::from_str(&home.read(HOOKS)).unwrap();
    assert_eq!(
        (&hooks["version"], &hooks["hooks"]["postToolUseFailure"][0]["matcher"]),
        (&json!(1), &json!("Shell"))
    );
    assert!(home.ok(&["setup", "--yes", "cursor"]).contains("nothing to change"));
    home.ok(&["setup", "--yes", "--remove"]);
    assert!(!home.path("home/.cursor").exists());

    let own = "{\n  \"version\": 1,\n  \"hooks\": {\n    \"stop\": [{\"command\": \"./mine.sh\"}]\n  }\n}\n";
    home.write(HOOKS, own.replace("}]", "}, {\"command\": \"/old/wellworn hook cursor\"}]"));
    home.ok(&["setup", "--yes", "cursor"]);
    assert!(!home.read(HOOKS).contains("/old/"));
    home.ok(&["setup", "--yes", "--remove"]);
    assert_eq!(home.read(HOOKS), own);
}

#[test]
fn a_version_that_setup_added_stays_for_a_hook_that_the_user_added_since() {
    let home = set_up();
    let mut hooks: Value = serde_json::from_str(&home.read(HOOKS)).unwrap();
    hooks["hooks"]["afterFileEdit"] = json!([{"command": "./mine.sh"}]);
    home.write(HOOKS, hooks.to_string());
    home.ok(&["setup", "--yes", "--remove"]);
    let left: Value = serde_json::from_str(&home.read(HOOKS)).unwrap();
    assert_eq!(left, json!({"version": 1, "hooks": {"afterFileEdit": [{"command": "./mine.sh"}]}}));
}

#[test]
fn it_is_never_the_reviewer_and_no_other_agent_reviews_for_it_unasked() {
    let home = set_up();
    home.fails(&["config", "set", "reviewer", "cursor"]);
    Chat::new(&home, "first").work_through_the_lesson();
    assert!(home.fails(&["review", "--reviewer", "cursor"]).contains("cannot be the reviewer"));
    let other_agent = home.write("bin/claude", format!("#!/bin/sh\ntouch {}\n", home.arg("asked")));
    std::fs::set_permissions(other_agent, PermissionsExt::from_mode(0o755)).unwrap();
    let ran = home.run(&["review"]);
    assert!(!home.path("asked").exists());
    assert!(format!("{}{}", ran.out, ran.err).contains("name a `reviewer`"), "{}{}", ran.out, ran.err);
}
