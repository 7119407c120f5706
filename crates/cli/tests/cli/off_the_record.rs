//! Keeping one conversation out of learning.

use serde_json::json;
use wellworn_testkit::{Home, Transcript};

use crate::hooks::hook;
use crate::lesson;
use crate::reviewer::{add, home, prompts};

fn notice(home: &Home, host: &str, session: &Transcript, prompt: &str) -> String {
    let answer = hook(home, host, "UserPromptSubmit", json!({"session_id": session.id(), "prompt": prompt}));
    answer["systemMessage"].as_str().unwrap_or_default().to_owned()
}

#[track_caller]
fn assert_nothing_is_learned(home: &Home) {
    home.ok(&["learn", "--yes"]);
    assert_eq!(prompts(home), [""; 0]);
    assert_eq!(home.sql("SELECT id FROM exchanges WHERE turn IS NOT NULL"), [""; 0]);
    let evidence = home.sql("SELECT evidence FROM transcripts WHERE evidence IS NOT NULL");
    assert!(!evidence.concat().contains("codegen"), "{evidence:?}");
}

#[test]
fn the_hook_confirms_the_phrase_in_one_line() {
    let home = home();
    let session = lesson(1, &home.arg("shop"));
    assert_eq!(notice(&home, "pi", &session, "Strip the flag off the record."), "");
    assert_eq!(
        notice(&home, "pi", &session, "Off the record: get the tests passing."),
        "Wellworn: this conversation is off the record, and nothing will be learned from it."
    );
    add(&home, &session);
    assert_nothing_is_learned(&home);
}

#[test]
fn the_phrase_needs_no_hook_and_takes_back_what_was_queued() {
    let home = home();
    let session = lesson(1, &home.arg("shop"));
    add(&home, &session);
    assert!(home.ok(&["review", "--dry-run"]).contains("Expect 1 call"));
    add(&home, &session.prompt("That was off topic. Off the record, please.").answer("Noted."));
    assert_nothing_is_learned(&home);
}

#[test]
fn the_variable_never_excludes_a_conversation_in_silence() {
    let mut home = home();
    home.set("WELLWORN_LEARNING", "off");
    for day in 1..=2 {
        let session = lesson(day, &home.arg("shop"));
        hook(&home, "codex", "SessionStart", json!({"session_id": session.id()}));
        let line = notice(&home, "codex", &session, "Hello.");
        assert!(line.contains("WELLWORN_LEARNING is off") && line.contains("daemon restart"), "{line}");
        assert_eq!(notice(&home, "codex", &session, "Hello again."), "");
    }
}
