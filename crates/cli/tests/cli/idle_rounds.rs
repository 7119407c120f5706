//! A round of the worker that has nothing to store waits for no other writer, such as a long import.

use wellworn_testkit::Home;

use crate::reviewer::add;
use crate::traces::*;
use crate::{BINARY, LESSON, draft_lesson};

#[test]
fn a_round_with_nothing_new_needs_no_write_lock() {
    let home = Home::on_sqlite(BINARY);
    home.repository("shop");
    home.repository("blog");
    home.ok(&["config", "set", "reviewer", "none"]);
    home.ok(&["setup", "pi", "--yes"]);
    draft_lesson(&home);
    home.ok(&["approve", LESSON]);
    add(&home, &talk(&home, 1, "blog", PUBLIC));
    add(&home, &talk(&home, 2, "gone", PUBLIC));
    finish(&home, &talk(&home, 3, "shop", PUBLIC));
    assert!(is_stored(&home, PUBLIC));

    let other_writer = rusqlite::Connection::open(home.path("data/wellworn.db")).unwrap();
    other_writer.execute_batch("BEGIN IMMEDIATE").unwrap();
    // A round that asked for the lock would give up after a minute, and fail.
    home.ok(&["worker"]);
}
