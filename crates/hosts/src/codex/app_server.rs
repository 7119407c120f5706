//! A short-lived client of `codex app-server`.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use wellworn_core::learn::review::CallError;
use wellworn_providers::process::REVIEWER_VARIABLE;

use crate::Environment;
use crate::reviewer::find_program;

pub(super) struct AppServer {
    child: Child,
    messages: Receiver<Value>,
    deadline: Instant,
}

fn failed(error: impl ToString) -> CallError {
    CallError::Failed(error.to_string())
}

impl AppServer {
    pub fn start(env: &Environment, deadline: Duration) -> Result<AppServer, CallError> {
        let mut command = Command::new(
            find_program(&super::Codex, env).ok_or_else(|| failed("`codex` is not on the PATH"))?,
        );
        command.arg("app-server").env(REVIEWER_VARIABLE, "1").current_dir(&env.home);
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .map_err(failed)?;
        let ((sender, messages), out) = (mpsc::channel(), child.stdout.take().expect("it is piped"));
        std::thread::spawn(move || {
            BufReader::new(out)
                .lines()
                .map_while(Result::ok)
                .filter_map(|line| serde_json::from_str(&line).ok())
                .try_for_each(|message| sender.send(message))
        });
        let mut server = AppServer { child, messages, deadline: Instant::now() + deadline };
        let client = json!({"name": crate::setup::NAME, "version": env!("CARGO_PKG_VERSION")});
        server.call("initialize", json!({"clientInfo": client}))?;
        server.send(json!({"method": "initialized"})).map(|()| server)
    }

    fn send(&mut self, message: Value) -> Result<(), CallError> {
        writeln!(self.child.stdin.as_mut().expect("it is piped"), "{message}").map_err(failed)
    }

    pub fn call(&mut self, method: &str, params: Value) -> Result<Value, CallError> {
        self.send(json!({"id": method, "method": method, "params": params}))?;
        loop {
            match self.messages.recv_timeout(self.deadline.saturating_duration_since(Instant::now())) {
                Ok(message) if message["id"] != method => {}
                Ok(mut message) => {
                    return message["error"]["message"]
                        .as_str()
                        .map(failed)
                        .map_or_else(|| Ok(message["result"].take()), Err);
                }
                Err(mpsc::RecvTimeoutError::Timeout) => return Err(CallError::TimedOut),
                Err(mpsc::RecvTimeoutError::Disconnected) => {
                    return Err(failed("`codex app-server` stopped"));
                }
            }
        }
    }
}

impl Drop for AppServer {
    /// Closing its input also ends the program behind npm's launcher, which a kill would orphan.
    fn drop(&mut self) {
        drop(self.child.stdin.take());
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
