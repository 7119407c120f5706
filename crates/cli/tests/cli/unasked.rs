//! A repeat is no new skill, and only a person chooses `trust`.

use serde_json::{Value, json};
use wellworn_testkit::{Home, Transcript};

use crate::reviewer::{self, add, create, decide, prompts};

const REQUEST: &str = "Remember how we refresh the demo data here.";

/// What becomes of a skill that runs these targets.
fn verdict(home: &Home, name: &str, description: &str, targets: &[&str]) -> String {
    let mut session = Transcript::new(prompts(home).len() as i64 + 1, &home.arg("shop")).prompt(REQUEST);
    let mut body = String::new();
    for target in targets {
        session = session.ok(&format!("make {target}"));
        body += &format!("- Run `make {target}`.\n");
    }
    add(home, &session.answer("Done."));
    let fields: Value = json!({"name": name, "description": description, "body": body, "reason": REQUEST, "evidence": [REQUEST]});
    decide(home, create(fields)).0
}

#[test]
fn mostly_the_same_commands_make_no_new_skill() {
    for (approval, first, repeat) in [("trust", "applied", "dropped"), ("ask", "waiting", "merged")] {
        let home = reviewer::home();
        home.ok(&["config", "set", "approval.create", approval]);
        assert_eq!(
            verdict(&home, "refresh-demo", "Refresh the demo data.", &["schema", "seed", "verify"]),
            first
        );
        let repeats: [&[&str]; 3] =
            [&["schema", "seed", "verify"], &["schema", "seed"], &["db-up", "schema", "seed", "verify"]];
        for targets in repeats {
            assert_eq!(
                verdict(&home, "reload-rows", "Repopulate local tables.", targets),
                repeat,
                "{targets:?}"
            );
        }
        assert_eq!(verdict(&home, "build-manual", "Build the manual.", &["docs", "links", "verify"]), first);
    }
}

#[test]
fn yes_does_not_choose_trust() {
    let home = crate::home();
    home.ok(&["setup", "pi", "--yes"]);
    assert_eq!(home.json(&["config", "get", "approval.create"]), "auto");
}

/// util-linux's `script` gives `setup` a terminal.
#[cfg(target_os = "linux")]
#[test]
fn setup_offers_trust_and_says_what_it_risks() {
    use std::io::{Read, Write};
    use std::process::Stdio;

    for (answer, approval) in [("y\n", "trust"), ("n\n", "auto")] {
        let home = crate::home();
        let mut script = home.program("/usr/bin/script");
        script.args(["-qec", &format!("'{}' setup pi", crate::BINARY), "/dev/null"]);
        let mut terminal = script.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut keys = terminal.stdin.take().unwrap();
        let mut screen = terminal.stdout.take().unwrap();
        let mut shown = Vec::new();
        for (question, reply) in
            [("switch learning on? [y/n]", "y\n"), ("without seeing them? [y/n]", answer)]
        {
            while !shown.ends_with(question.as_bytes()) {
                let mut byte = [0];
                screen.read_exact(&mut byte).unwrap();
                shown.extend(byte);
            }
            keys.write_all(reply.as_bytes()).unwrap();
        }
        assert!(terminal.wait().unwrap().success());
        assert!(String::from_utf8_lossy(&shown).contains("a line planted in a file or an error"));
        assert_eq!(home.json(&["config", "get", "approval.create"]), approval);
    }
}
