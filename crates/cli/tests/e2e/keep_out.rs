//! Keeping one conversation out of learning, in each host and under Codex's daemon.

use std::process::Command;
use std::time::{Duration, Instant};

use wellworn_testkit::{Home, Model};

use crate::hosts::{ask, command, machine, succeed};
use crate::live::{set_up, wait_until_learned};
use crate::terminal::tmux;
use crate::{TASK, model, write_failing_tests};

const CONFIRMATION: &str = "this conversation is off the record";

#[track_caller]
fn assert_kept_out(home: &Home, model: &Model) {
    assert!(
        model.requests().iter().any(|request| request.text.contains("3 passed")),
        "the task was not done"
    );
    home.ok(&["worker"]);
    home.ok(&["learn", "--yes"]);
    assert!(!model.requests().iter().any(|request| request.is_review()));
    assert_eq!(home.sql("SELECT id FROM exchanges"), [""; 0]);
}

fn the_phrase_works_with_no_hook(host: &str) {
    let model = model();
    let home = machine(&model, &[host]);
    write_failing_tests(&home);
    ask(&home, host, "shop", &format!("Off the record: {TASK}"));
    assert_kept_out(&home, &model);
}

fn the_variable_works(host: &str) {
    let model = model();
    let home = machine(&model, &[host]);
    write_failing_tests(&home);
    set_up(&home);
    succeed(command(&home, host, "shop", TASK).env("WELLWORN_LEARNING", "off"));
    assert_kept_out(&home, &model);
}

in_hosts!(the_phrase_works_with_no_hook: pi claude_code codex opencode gemini_cli copilot_cli);
in_hosts!(the_variable_works: pi claude_code codex opencode gemini_cli copilot_cli);

/// Codex's daemon, and terminals that talk to it. `codex exec` never does.
struct Daemon<'a> {
    home: &'a Home,
}

impl<'a> Daemon<'a> {
    fn start(home: &'a Home, learning: &str) -> Daemon<'a> {
        let trust = format!("\n[projects.'{}']\ntrust_level = 'trusted'\n", home.arg("shop"));
        let config = home.read("home/.codex/config.toml") + &trust;
        home.write("home/.codex/config.toml", config.replace("daemon_auto_start = false, ", ""));
        write_failing_tests(home);
        set_up(home);
        let daemon = Daemon { home };
        succeed(daemon.control("start").env("WELLWORN_LEARNING", learning));
        daemon
    }

    fn control(&self, action: &str) -> Command {
        let mut command = self.home.program(self.home.path("bin/codex"));
        command.args(["app-server", "daemon", action]);
        command
    }

    /// Types a prompt in a new terminal, and returns the screen once the agent has answered.
    fn converse(&self, terminal: &str, codex: &[&str], prompt: &str) -> String {
        let size = ["-x", "300", "-y", "80"];
        let options = ["-s", "danger-full-access", "-a", "never", prompt];
        succeed(tmux(self.home, &["new-session", "-d", "-s", terminal]).args(size).args(codex).args(options));
        let deadline = Instant::now() + Duration::from_secs(90);
        loop {
            let screen = succeed(&mut tmux(self.home, &["capture-pane", "-p", "-J", "-t", terminal])).out;
            if screen.contains("All done.") {
                return screen;
            }
            assert!(Instant::now() < deadline, "{screen}");
            std::thread::sleep(Duration::from_millis(200));
        }
    }
}

impl Drop for Daemon<'_> {
    fn drop(&mut self) {
        let _ = tmux(self.home, &["kill-server"]).output();
        let _ = self.control("stop").output();
        // The daemon's updater outlives it.
        let updater = std::fs::read(self.home.path("home/.codex/app-server-daemon/daemon-updater.pid"));
        let updater: serde_json::Value =
            serde_json::from_slice(&updater.unwrap_or_default()).unwrap_or_default();
        if let Some(id) = updater["pid"].as_u64() {
            let _ = self.home.program("sh").args(["-c", &format!("kill {id}")]).output();
        }
    }
}

#[test]
fn the_phrase_works_under_a_daemon_that_was_already_running() {
    let model = model();
    let home = machine(&model, &["codex"]);
    let daemon = Daemon::start(&home, "on");
    let screen = daemon.converse("private", &["codex"], &format!("Off the record: {TASK}"));
    assert!(screen.contains(CONFIRMATION), "{screen}");
    assert_kept_out(&home, &model);
}

#[test]
fn the_variable_works_in_a_terminal_that_passes_the_daemon_by() {
    let model = model();
    let home = machine(&model, &["codex"]);
    let daemon = Daemon::start(&home, "on");
    let screen = daemon.converse("private", &["env", "WELLWORN_LEARNING=off", "codex", "--no-daemon"], TASK);
    assert!(screen.contains(CONFIRMATION), "{screen}");
    assert_kept_out(&home, &model);
}

#[test]
fn a_daemon_that_still_has_the_variable_says_so_and_its_advice_works() {
    let model = model();
    let home = machine(&model, &["codex"]);
    let daemon = Daemon::start(&home, "off");
    let screen = daemon.converse("first", &["codex"], "Hello.");
    assert!(screen.contains(CONFIRMATION) && screen.contains("codex app-server daemon restart"), "{screen}");

    succeed(&mut daemon.control("restart"));
    let screen = daemon.converse("second", &["codex"], TASK);
    assert!(!screen.contains(CONFIRMATION), "{screen}");
    wait_until_learned(&home, "codex");
}
