//! A program on a real terminal, through tmux.

use std::process::Command;
use std::time::{Duration, Instant};

use wellworn_testkit::Home;

use crate::hosts::succeed;

pub struct TmuxWindow<'a> {
    home: &'a Home,
}

/// A call to the scratch home's own tmux server.
pub fn tmux(home: &Home, arguments: &[&str]) -> Command {
    let tmux = std::env::var_os("WELLWORN_TEST_TMUX").expect("scripts/end-to-end sets WELLWORN_TEST_TMUX");
    let mut command = home.program(tmux);
    command.env("LANG", "C.UTF-8").args(["-S", &home.arg("tmux")]).args(arguments);
    command
}

impl<'a> TmuxWindow<'a> {
    pub fn start(home: &'a Home, program: &[&str]) -> TmuxWindow<'a> {
        succeed(tmux(home, &["new-session", "-d", "-x", "140", "-y", "70"]).args(program));
        TmuxWindow { home }
    }

    /// Waits until the screen has `text`, and returns the screen.
    #[track_caller]
    pub fn wait_for(&self, text: &str) -> String {
        let deadline = Instant::now() + Duration::from_secs(120);
        loop {
            let screen = succeed(&mut tmux(self.home, &["capture-pane", "-p", "-J"])).out;
            if screen.contains(text) {
                return screen;
            }
            assert!(Instant::now() < deadline, "{text:?} is not in:\n{screen}");
            std::thread::sleep(Duration::from_millis(200));
        }
    }

    /// `key` is as tmux names it.
    pub fn press(&self, key: &str) {
        // Hosts take keys that come too fast for a paste, in which Enter submits nothing.
        std::thread::sleep(Duration::from_secs(1));
        succeed(&mut tmux(self.home, &["send-keys", key]));
    }

    /// Types a line and submits it. The space after it closes any menu of completions.
    #[track_caller]
    pub fn submit(&self, line: &str) {
        succeed(&mut tmux(self.home, &["send-keys", "-l", &format!("{line} ")]));
        self.wait_for(line);
        self.press("Enter");
    }
}

impl Drop for TmuxWindow<'_> {
    fn drop(&mut self) {
        let _ = tmux(self.home, &["kill-server"]).output();
    }
}
