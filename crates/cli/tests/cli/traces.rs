//! For tests of what is kept and sent: conversations with a telltale word, and a search for it.

use std::path::{Path, PathBuf};

use wellworn_core::files;
use wellworn_testkit::{Home, Transcript};

use crate::reviewer::{self, add, prompts};

pub const PRIVATE: &str = "zebrafish";
pub const PUBLIC: &str = "marigold";

/// A home in which Pi is set up, learning is on, and the reviewer is scripted.
pub fn learning_home() -> Home {
    let home = reviewer::home();
    home.ok(&["setup", "pi", "--yes"]);
    home
}

/// A conversation that starts now and makes a review due. `word` is in its prompt, an error and its answer.
pub fn talk(home: &Home, number: i64, folder: &str, word: &str) -> Transcript {
    let start = Transcript::new(number, &home.arg(folder)).starting_at(home.now());
    with_turn(start, word)
}

pub fn with_turn(session: Transcript, word: &str) -> Transcript {
    session
        .prompt(&format!("Get the {word} tests passing."))
        .fail("npm test", &format!("Error: Cannot find module './{word}/client'"))
        .ok("npm run codegen")
        .ok("npm test")
        .answer(&format!("The {word} tests pass."))
}

/// Adds the conversation, and runs a round of the worker.
pub fn finish(home: &Home, session: &Transcript) {
    add(home, session);
    home.ok(&["worker"]);
}

/// Holds automatic reviews back, so that conversations stay in the queue.
pub fn hold_reviews(home: &Home) {
    home.ok(&["config", "set", "daily.reviews", "0"]);
}

pub fn was_sent(home: &Home, word: &str) -> bool {
    prompts(home).concat().contains(word)
}

pub fn is_queued(home: &Home, word: &str) -> bool {
    home.sql("SELECT turn FROM exchanges WHERE turn IS NOT NULL").concat().contains(word)
}

/// Whether any byte of the data folder, or any row of a PostgreSQL database, has the word.
pub fn is_stored(home: &Home, word: &str) -> bool {
    if home.database_url.is_some() {
        let schema = "SELECT CAST(table_name AS TEXT) FROM information_schema.tables WHERE table_schema = current_schema()";
        for table in home.sql(schema) {
            if home.sql(&format!("SELECT CAST(t AS TEXT) FROM {table} t")).concat().contains(word) {
                return true;
            }
        }
    }
    !files_with(&home.path("data"), word).is_empty()
}

pub fn files_with(folder: &Path, word: &str) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for path in files::entries(folder) {
        if path.is_dir() {
            found.extend(files_with(&path, word));
        } else if String::from_utf8_lossy(&std::fs::read(&path).unwrap_or_default()).contains(word) {
            found.push(path);
        }
    }
    found
}

/// Makes `shop` the project of a database that the first release wrote. Its id is [`OLD_ID`].
pub fn with_first_format(home: &Home) {
    home.write("data/wellworn.db", "");
    let database = rusqlite::Connection::open(home.path("data/wellworn.db")).unwrap();
    database.execute_batch(&format!("PRAGMA foreign_keys = OFF; {}", include_str!("format-1.sql"))).unwrap();
    database.execute("UPDATE projects SET root = ?1", [home.arg("shop")]).unwrap();
}

pub const OLD_ID: &str = "shop-6b342bc6";
