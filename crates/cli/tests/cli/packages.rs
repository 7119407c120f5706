//! Hooks that were set up from a package manager's folder. `scripts/check-install` uses the real installers.

use std::fs;

use wellworn_testkit::{Home, RunOutput};

const COPY: &str = "data/program/wellworn";

/// Puts the binary at `place`, and sets Claude Code up from there.
fn set_up_from(home: &Home, place: &str) {
    fs::create_dir_all(home.path(place).parent().unwrap()).unwrap();
    // Another test's child could hold a file open that this process wrote, and then it could not be run.
    assert!(home.program("cp").args([crate::BINARY, &home.arg(place)]).status().unwrap().success());
    let ran = home.program(home.path(place)).args(["setup", "claude-code", "--yes"]).output().unwrap();
    let ran = RunOutput::from(ran);
    assert_eq!(ran.code, Some(0), "{}", ran.err);
}

fn hooks_call(home: &Home, program: &str) -> bool {
    home.read("home/.claude/settings.json").contains(&format!("{} hook claude-code", home.arg(program)))
}

#[test]
fn hooks_call_a_copy_that_outlasts_the_cache_and_follows_upgrades() {
    let home = crate::home();
    set_up_from(&home, "cache/_npx/1/node_modules/wellworn-linux-x64/bin/wellworn");
    fs::remove_dir_all(home.path("cache")).unwrap();
    assert!(hooks_call(&home, COPY));
    assert!(home.program(home.path(COPY)).arg("list").output().unwrap().status.success());

    home.write(COPY, "another version");
    home.write("data/program/wellworn.version", "99.0.0");
    home.ok(&["list"]);
    assert_eq!(home.read(COPY), "another version", "an older program must leave a newer copy alone");
    home.write("data/program/wellworn.version", "0.0.9");
    assert!(home.run(&["list"]).err.contains("is now this version"));
    assert!(fs::read(home.path(COPY)).unwrap() == fs::read(crate::BINARY).unwrap());

    home.ok(&["setup", "--remove", "--yes"]);
    assert_eq!(fs::read_dir(home.path("data/program")).unwrap().count(), 0);
}

#[test]
fn a_python_environment_is_copied_from_unless_a_link_leads_into_it() {
    let home = crate::home();
    home.write("environment/pyvenv.cfg", "");
    set_up_from(&home, "environment/bin/wellworn");
    assert!(hooks_call(&home, COPY));

    std::os::unix::fs::symlink(home.path("environment/bin/wellworn"), home.path("bin/wellworn")).unwrap();
    set_up_from(&home, "environment/bin/wellworn");
    assert!(hooks_call(&home, "bin/wellworn") && !hooks_call(&home, COPY));
}
