//! Forgotten means forgotten.

use std::fs;

use serde_json::json;
use wellworn_testkit::Home;

use crate::hooks::hook;
use crate::reviewer::{add, answer, create};
use crate::traces::*;
use crate::{BINARY, field, new_skill, skill};

#[test]
fn no_byte_of_a_conversation_stays_in_the_data_folder() {
    let home = learning_home();
    new_skill(&home, "ship", &skill("ship", "Tag it."));
    // With another connection open, SQLite keeps its log when a command ends.
    let other_connection = rusqlite::Connection::open(home.path("data/wellworn.db")).unwrap();
    other_connection.query_row("SELECT count(*) FROM sqlite_master", [], |_| Ok(())).unwrap();

    let reason = format!("Get the {PRIVATE} tests passing.");
    let waiting =
        json!({"name": "think-first", "body": format!("Think about {PRIVATE} first."), "reason": reason});
    answer(&home, &[create(waiting)]);
    finish(&home, &talk(&home, 1, "shop", PRIVATE));
    assert!(home.names(&["pending"]).contains(&"think-first".to_owned()), "{}", home.ok(&["log"]));
    hold_reviews(&home);
    for number in 2..=4 {
        let rule = format!("From now on, always ask {PRIVATE} before you deploy.");
        finish(&home, &talk(&home, number, "shop", PRIVATE).prompt(&rule).answer("I will."));
    }
    let file = home.arg(&format!("shop/{PRIVATE}.rs"));
    hook(&home, "pi", "PostToolUse", json!({"tool_name": "read", "tool_input": {"path": file}}));
    assert!(is_queued(&home, PRIVATE));

    home.ok(&["forget", "--yes"]);
    assert!(!is_stored(&home, PRIVATE), "{:?}", files_with(&home.path("data"), PRIVATE));
    assert_eq!(field(&home, "ship", "state"), "active");
}

#[test]
fn text_that_was_rewritten_or_has_expired_leaves_no_byte_either() {
    let home = learning_home();
    home.repository("blog");
    hold_reviews(&home);
    let mut sessions = Vec::new();
    for number in 0..24 {
        let (folder, word) = if number % 3 == 0 { ("shop", PRIVATE) } else { ("blog", PUBLIC) };
        sessions.push((talk(&home, number, folder, word), word));
    }
    // The two projects' rows share pages, and grow with each round.
    for round in 0..4 {
        let mut longer = Vec::new();
        for (session, word) in sessions {
            add(&home, &session);
            longer.push((with_turn(session, word), word));
        }
        sessions = longer;
        home.ok(&["worker"]);
        if round == 1 {
            home.set_time(home.now() + 15 * 24 * 3_600_000);
        }
    }
    assert!(home.ok(&["log"]).contains("expired"));
    assert!(is_stored(&home, PRIVATE));
    home.ok(&["forget", "--yes"]);
    assert!(is_stored(&home, PUBLIC) && !is_stored(&home, PRIVATE));
}

#[test]
fn the_next_turn_brings_nothing_back_and_a_typed_learn_does() {
    let home = learning_home();
    home.repository("blog");
    hold_reviews(&home);
    let session = talk(&home, 1, "shop", PRIVATE);
    finish(&home, &session);
    home.ok(&["forget", "--yes"]);
    add(&home, &talk(&home, 2, "blog", "bluebell"));
    home.ok(&["worker", "--project", "../blog"]);
    finish(&home, &with_turn(session, PUBLIC));
    assert!(is_stored(&home, PUBLIC) && !is_stored(&home, PRIVATE));
    home.ok(&["learn", "--reviewer", "none"]);
    assert!(is_stored(&home, PRIVATE));
}

#[test]
fn a_conversation_that_began_in_another_folder_is_forgotten_there_too() {
    let home = learning_home();
    home.repository("shop");
    hold_reviews(&home);
    let session = talk(&home, 1, "", PRIVATE).prompt("Build it.").ok("cd shop && make").answer("Done.");
    finish(&home, &session);
    finish(&home, &talk(&home, 2, "", PUBLIC));
    home.ok(&["forget", "--yes"]);
    assert!(is_stored(&home, PUBLIC) && !is_stored(&home, PRIVATE));
    // The conversation's times are ahead of the clock, so its first exchange alone is from before.
    finish(&home, &session.prompt("Thanks.").answer("You are welcome."));
    assert!(!is_stored(&home, PRIVATE));
}

#[test]
fn linking_a_folder_does_not_undo_its_forgetting() {
    let home = learning_home();
    home.repository("blog");
    home.ok(&["worker", "--project", "../blog"]);
    let session = talk(&home, 1, "shop", PRIVATE);
    finish(&home, &session);
    home.ok(&["forget", "--yes"]);
    home.ok(&["link", "../blog"]);
    finish(&home, &with_turn(session, PUBLIC));
    assert!(is_stored(&home, PUBLIC) && !is_stored(&home, PRIVATE));
}

#[test]
fn a_deleted_project_is_forgotten_by_its_folder_or_its_name() {
    for name in ["../client", "client"] {
        let home = learning_home();
        home.repository("shop");
        // A folder here of the same name is not what is meant.
        home.write("shop/client/index.html", "");
        home.repository("client");
        finish(&home, &talk(&home, 1, "client", PRIVATE));
        finish(&home, &talk(&home, 2, "shop", PUBLIC));
        fs::remove_dir_all(home.path("client")).unwrap();
        assert!(is_stored(&home, PRIVATE));
        home.ok(&["forget", name, "--yes"]);
        assert!(is_stored(&home, PUBLIC) && !is_stored(&home, PRIVATE), "{name}");
    }
}

#[test]
fn forgetting_everything_covers_work_that_was_not_read_yet() {
    let home = learning_home();
    home.repository("blog");
    finish(&home, &talk(&home, 1, "shop", PRIVATE));
    add(&home, &talk(&home, 2, "blog", PRIVATE));
    assert_eq!(home.run(&["forget", "--all"]).code, Some(2));
    assert!(home.fails(&["forget", "nowhere", "--yes"]).contains("knows no project"));
    assert!(is_stored(&home, PRIVATE));
    home.ok(&["forget", "--all", "--yes"]);
    home.ok(&["worker"]);
    assert!(!is_stored(&home, PRIVATE));
}

#[test]
fn backups_and_damaged_copies_go_too() {
    let home = Home::on_sqlite(BINARY);
    with_first_format(&home);
    home.ok(&["list"]);
    let evidence = "src/products.ts";
    home.write("data/damaged-1/wellworn.db", evidence);
    assert!(files_with(&home.path("data"), evidence).len() >= 3);
    let forgotten = home.json(&["forget", "--yes"]);
    assert_eq!(forgotten["deleted_copies"].as_array().unwrap().len(), 2);
    assert!(!is_stored(&home, evidence));
    assert_eq!(field(&home, "ship", "state"), "active");
}

#[test]
fn a_rejection_outlives_its_evidence() {
    let home = crate::home_with_draft();
    home.ok(&["reject", crate::LESSON]);
    home.ok(&["forget", "--yes"]);
    crate::mine(&home);
    assert!(!home.names(&["pending"]).contains(&crate::LESSON.to_owned()));
}
