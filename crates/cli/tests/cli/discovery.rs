//! Finding each host's history, and telling projects apart.

use std::fs;

use wellworn_core::digest::sha256;
use wellworn_testkit::{Home, Transcript};

use crate::{LESSON, home, lesson};

const LEARN: &[&str] = &["learn", "--reviewer", "none"];

fn hosts(home: &Home, arguments: &[&str]) -> Vec<String> {
    home.json(arguments)
        .as_array()
        .unwrap()
        .iter()
        .map(|row| row["host"].as_str().unwrap().to_owned())
        .collect()
}

fn write_opencode_database(home: &Home, sessions: &[Transcript]) -> String {
    let path = home.write("home/.local/share/opencode/opencode.db", "");
    let database = rusqlite::Connection::open(&path).unwrap();
    let schema = "PRAGMA journal_mode = wal; CREATE TABLE session (id, parent_id, directory, time_created, time_updated);
        CREATE TABLE message (id, session_id, time_created, time_updated, data); CREATE TABLE part (id, message_id, data);";
    database.execute_batch(schema).unwrap();
    for session in sessions.iter().map(Transcript::opencode) {
        let id = session["info"]["id"].as_str();
        database
            .execute(
                "INSERT INTO session VALUES (?, NULL, ?, 1, 1)",
                (id, session["info"]["directory"].as_str()),
            )
            .unwrap();
        for message in session["messages"].as_array().unwrap() {
            let message_id = message["info"]["id"].as_str();
            database
                .execute(
                    "INSERT INTO message VALUES (?, ?, 1, 1, ?)",
                    (message_id, id, message["info"].to_string()),
                )
                .unwrap();
            database
                .execute(
                    "INSERT INTO part VALUES (?1, ?1, ?2)",
                    (message_id, message["parts"][0].to_string()),
                )
                .unwrap();
        }
    }
    path
}

#[test]
fn each_hosts_history_is_found_for_this_project_only() {
    let home = home();
    home.repository("shop");
    home.git("shop", &["worktree", "add", "-q", "../branch"]);
    home.write("shop/web/index.html", "");
    home.repository("blog");
    let shop = home.arg("shop");
    let blog = home.arg("blog");
    home.write("home/.claude/projects/a/1.jsonl", lesson(1, &home.arg("shop/web")).claude_code());
    home.write("home/.claude/projects/b/2.jsonl", lesson(2, &blog).claude_code());
    home.write("home/.codex/archived_sessions/rollout-3.jsonl", lesson(3, &home.arg("branch")).codex());
    home.write("home/.pi/agent/sessions/c/4.jsonl", lesson(4, &home.arg("shop/removed")).pi());
    home.write("home/.gemini/tmp/shop/.project_root", &shop);
    home.write("home/.gemini/tmp/shop/chats/session-5.jsonl", lesson(5, &shop).gemini_cli("unknown"));
    home.write("home/.gemini/tmp/old/chats/session-6.jsonl", lesson(6, &shop).gemini_cli(&sha256(&shop)));
    let database = write_opencode_database(&home, &[lesson(7, &shop), lesson(8, &blog)]);
    let before = fs::read(&database).unwrap();

    let here = ["claude-code", "codex", "pi", "opencode", "gemini-cli", "gemini-cli"];
    assert_eq!(hosts(&home, &["sessions"]), here);
    assert_eq!(hosts(&home, &["sessions", "--project", "../branch"]), here);
    assert_eq!(hosts(&home, &["sessions", "--project", &blog]), ["claude-code", "opencode"]);
    assert_eq!(hosts(&home, &["sessions", "--all"]).len(), 8);

    home.ok(LEARN);
    assert_eq!(home.json(&["pending"])[0]["evidence"]["sessions"], 6);
    assert!(home.names(&["pending", "--project", &blog]).is_empty());
    home.ok(&[LEARN, &["--all"]].concat());
    assert_eq!(
        home.json(&["pending", "--project", &blog])[0]["evidence"]["hosts"],
        serde_json::json!(["claude-code", "opencode"])
    );
    assert_eq!(fs::read(&database).unwrap(), before);
    assert_eq!(fs::read_dir(home.path("home/.local/share/opencode")).unwrap().count(), 1);
}

#[test]
fn variables_move_the_hosts_folders() {
    let mut home = home();
    let shop = home.arg("shop");
    home.set("CLAUDE_CONFIG_DIR", &home.arg("claude"));
    home.set("CODEX_HOME", &home.arg("codex"));
    home.set("PI_CODING_AGENT_SESSION_DIR", &home.arg("pi"));
    home.write("claude/projects/a/1.jsonl", lesson(1, &shop).claude_code());
    home.write("codex/sessions/2026/01/02/rollout-2.jsonl", lesson(2, &shop).codex());
    home.write("pi/3.jsonl", lesson(3, &shop).pi());
    assert_eq!(hosts(&home, &["sessions"]), ["claude-code", "codex", "pi"]);
}

#[test]
fn opencodes_old_files_are_read() {
    let home = home();
    let session = lesson(1, &home.arg("shop")).opencode();
    let storage = "home/.local/share/opencode/storage";
    home.write(&format!("{storage}/session/global/ses_1.json"), format!("{:#}", session["info"]));
    for message in session["messages"].as_array().unwrap() {
        let id = message["info"]["id"].as_str().unwrap();
        home.write(&format!("{storage}/message/ses_1/{id}.json"), format!("{:#}", message["info"]));
        home.write(&format!("{storage}/part/{id}/prt_1.json"), format!("{:#}", message["parts"][0]));
    }
    let rows = home.json(&["sessions"]);
    assert_eq!((rows.as_array().unwrap().len(), &rows[0]["tool_calls"]), (1, &3.into()));
}

#[test]
fn a_moved_repository_keeps_its_skills_and_a_copy_does_not_share_them() {
    let home = home();
    home.repository("old");
    for day in 1..=2 {
        home.write(&format!("home/.pi/agent/sessions/{day}.jsonl"), lesson(day, &home.arg("old")).pi());
    }
    home.ok(&[LEARN, &["--project", "../old"]].concat());
    home.ok(&["approve-all", "--project", "../old"]);
    let learned = |folder: &str| home.names(&["list", "--project", folder]).contains(&LESSON.to_owned());

    fs::rename(home.path("old"), home.path("new")).unwrap();
    home.git("old", &["init", "-q"]);
    assert!(!learned("../old") && learned("../new"));
    fs::remove_dir_all(home.path("old")).unwrap();
    assert_eq!(hosts(&home, &["sessions", "--project", "../new"]), ["pi", "pi"]);
    assert!(home.program("cp").args(["-R", "../new", "../copy"]).status().unwrap().success());
    assert!(!learned("../copy"));
    home.repository("old");
    assert!(!learned("../old") && learned("../new"));
}

#[test]
fn named_transcripts_of_other_projects_stay_there() {
    let home = home();
    home.repository("blog");
    for (day, folder) in
        [(1, home.arg("blog")), (2, home.arg("blog")), (3, "/gone".into()), (4, "/gone".into())]
    {
        home.write(&format!("history/{day}.jsonl"), lesson(day, &folder).pi());
    }
    home.ok(&[LEARN, &["../history"]].concat());
    assert!(home.names(&["pending"]).is_empty());
    assert_eq!(home.names(&["pending", "--project", "../blog"]), [LESSON]);
}
