//! Data folders that are read-only, full, or on another machine.

use wellworn_testkit::{Home, RunOutput};

use crate::{BINARY, add_skill, is_root, succeed};

const READING: &str =
    r#"cd ../new-project; "$0" list; cd ../shop; "$0" read deploy; "$0" export ../exported"#;

fn home_with_skill() -> Home {
    let home = Home::on_sqlite(BINARY);
    home.write("new-project/README.md", "");
    add_skill(&home, "deploy");
    home
}

/// Runs a script in which mounts are its own, and `$0` is the binary.
fn with_own_mounts(home: &Home, script: &str) -> RunOutput {
    let mut command = home.program("/usr/bin/unshare");
    if !is_root() {
        command.args(["--user", "--map-root-user"]);
    }
    succeed(command.args(["--mount", "sh", "-ec", script, BINARY]))
}

#[track_caller]
fn assert_readable_after(home: &Home, mounting: &str) {
    let output = with_own_mounts(home, &format!("{mounting}; {READING}"));
    assert!(output.out.contains("make deploy") && output.err.contains("read-only or full"), "{}", output.err);
    assert!(home.read("exported/deploy/SKILL.md").contains("make deploy"));
}

#[test]
fn skills_can_be_read_from_a_read_only_folder() {
    assert_readable_after(&home_with_skill(), "/bin/mount --bind -o ro ../data ../data");
}

#[test]
fn what_is_still_in_the_write_ahead_log_is_read_too() {
    let home = Home::on_sqlite(BINARY);
    home.write("new-project/README.md", "");
    home.ok(&["list"]);
    let holder = rusqlite::Connection::open(home.path("data/wellworn.db")).unwrap();
    holder.query_row("SELECT count(*) FROM skills", [], |_| Ok(())).unwrap();
    add_skill(&home, "deploy");
    assert!(home.path("data/wellworn.db-wal").metadata().unwrap().len() > 0);
    assert_readable_after(&home, "/bin/mount --bind -o ro ../data ../data");
}

#[test]
fn skills_can_be_read_from_a_full_disk() {
    let filling =
        "cp -r ../data ../copy; /bin/mount -t tmpfs -o size=8m full ../data; cp -r ../copy/. ../data
        cat /dev/zero > ../data/filler || true";
    assert_readable_after(&home_with_skill(), filling);
}

#[test]
fn a_folder_that_may_be_shared_gets_no_write_ahead_log() {
    let home = home_with_skill();
    // The nineteenth byte of a database is 2 with a write-ahead log, and 1 without.
    let format = || std::fs::read(home.path("data/wellworn.db")).unwrap()[18];
    assert_eq!(format(), 2);
    let script = r#"mkdir ../share; /usr/bin/bindfs --no-allow-other ../data ../share; trap '/bin/umount ../share' EXIT
        "$0" --home ../share new second --file ../input2.md; "$0" --home ../share list"#;
    home.write("input2.md", "---\nname: second\ndescription: Use second.\n---\nRun `make`.\n");
    let listed = with_own_mounts(&home, script).out;
    assert!(listed.contains("deploy") && listed.contains("second"), "{listed}");
    assert_eq!(format(), 1);
}
