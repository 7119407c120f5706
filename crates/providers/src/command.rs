use std::time::Duration;

use wellworn_core::learn::review::{CallError, Prompt, Reply, Reviewer};

use crate::process;

/// `command:CMD`: gets the whole prompt on standard input, and prints the answer.
pub struct UserCommand(pub String);

impl Reviewer for UserCommand {
    fn profile(&self) -> String {
        format!("command:{}", self.0)
    }

    fn ask(&self, prompt: &Prompt, deadline: Duration) -> Result<Reply, CallError> {
        let finished = process::run(&mut process::shell(&self.0), &prompt.whole(), deadline)?;
        if finished.status.success() {
            Ok(Reply { text: finished.out, ..Reply::default() })
        } else {
            Err(finished.failure())
        }
    }
}
