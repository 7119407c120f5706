//! Runs a reviewer's process against a deadline.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use wellworn_core::learn::review::CallError;

/// Set for every reviewer, so that Wellworn's own hooks inside it do nothing.
pub const REVIEWER_VARIABLE: &str = "WELLWORN_REVIEWING";
const MAX_OUTPUT_BYTES: u64 = 32 << 20;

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
    let (mut stdin, stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?, tempfile::tempfile()?);
    stdin.write_all(input.as_bytes())?;
    stdin.rewind()?;
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    let mut child = command
        .env(REVIEWER_VARIABLE, "1")
        .stdin(stdin)
        .stdout(stdout.try_clone()?)
        .stderr(stderr.try_clone()?)
        .spawn()?;
    let start = Instant::now();
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(Finished { status, out: text(stdout)?, err: text(stderr)? });
        }
        let is_runaway = stdout.metadata()?.len() + stderr.metadata()?.len() > MAX_OUTPUT_BYTES;
        if is_runaway || start.elapsed() > deadline {
            kill(&mut child)?;
            return Err(if is_runaway {
                io::Error::other("it printed more than 32 MB")
            } else {
                io::ErrorKind::TimedOut.into()
            });
        }
        std::thread::sleep((start.elapsed() / 10).clamp(Duration::from_millis(1), Duration::from_millis(50)));
    }
}

fn kill(child: &mut Child) -> io::Result<()> {
    #[cfg(unix)]
    rustix::process::kill_process_group(
        rustix::process::Pid::from_child(child),
        rustix::process::Signal::KILL,
    )?;
    #[cfg(not(unix))]
    child.kill()?;
    child.wait()?;
    Ok(())
}

fn text(mut file: File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes)?;
    Ok(wellworn_core::text::decode(&bytes).into_owned())
}

/// A command line of the user's own, for the system's shell.
pub fn shell(line: &str) -> Command {
    let (shell, flag) = if cfg!(windows) { ("cmd", "/C") } else { ("/bin/sh", "-c") };
    let mut command = Command::new(shell);
    command.args([flag, line]);
    command
}
