//! Starts other programs: a reviewer against a deadline, the user's shell, and the detached worker.
//!
//! A program that npm installed is a `.cmd` file on Windows, and no argument of one can hold a line
//! break. So long text goes on standard input or into a file.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use wellworn_core::learn::review::CallError;

pub use system::{shell, start_detached};

/// Set for every reviewer, so that Wellworn's own hooks inside it do nothing.
pub const REVIEWER_VARIABLE: &str = "WELLWORN_REVIEWING";
const MAX_OUTPUT_BYTES: u64 = 32 << 20;

/// A process, with all that it starts in turn. Killing only a launcher would leave the agent behind it running.
struct ProcessTree {
    root: Child,
    #[cfg(windows)]
    job: std::os::windows::io::OwnedHandle,
}

pub struct Finished {
    pub status: ExitStatus,
    pub out: String,
    pub err: String,
}

impl Finished {
    /// The error for a run that left no answer.
    pub fn failure(&self) -> CallError {
        // The last line of a stack trace or of printed JSON says nothing.
        let is_telling =
            |line: &&str| line.contains(char::is_alphabetic) && !line.trim_start().starts_with("at ");
        let last_line = self.err.lines().rfind(is_telling).map(|line| format!(": {}", line.trim()));
        CallError::Failed(format!("the reviewer ended with {}{}", self.status, last_line.unwrap_or_default()))
    }
}

pub fn run(command: &mut Command, input: &str, deadline: Duration) -> Result<Finished, CallError> {
    let program = command.get_program().display().to_string();
    try_run(command, input, deadline).map_err(|error| match error.kind() {
        io::ErrorKind::TimedOut => CallError::TimedOut,
        _ => CallError::Failed(format!("cannot run {program}: {error}")),
    })
}

/// Nameless files stand in for pipes: nothing can block on them, whatever the process leaves behind.
pub fn try_run(command: &mut Command, input: &str, deadline: Duration) -> io::Result<Finished> {
    let mut stdin = tempfile::tempfile()?;
    let stdout = tempfile::tempfile()?;
    let stderr = tempfile::tempfile()?;
    stdin.write_all(input.as_bytes())?;
    stdin.rewind()?;
    command.env(REVIEWER_VARIABLE, "1").stdin(stdin).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
    let mut tree = ProcessTree::spawn(command)?;
    let start = Instant::now();
    loop {
        if let Some(status) = tree.root.try_wait()? {
            return Ok(Finished { status, out: text(stdout)?, err: text(stderr)? });
        }
        let is_runaway = stdout.metadata()?.len() + stderr.metadata()?.len() > MAX_OUTPUT_BYTES;
        if is_runaway || start.elapsed() > deadline {
            tree.kill()?;
            tree.root.wait()?;
            return Err(if is_runaway {
                io::Error::other("it printed more than 32 MB")
            } else {
                io::ErrorKind::TimedOut.into()
            });
        }
        std::thread::sleep((start.elapsed() / 10).clamp(Duration::from_millis(1), Duration::from_millis(50)));
    }
}

fn text(mut file: File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes)?;
    Ok(wellworn_core::text::decode(&bytes).into_owned())
}
