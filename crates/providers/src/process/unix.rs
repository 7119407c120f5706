//! Starting and stopping processes on Linux and macOS.

use std::io;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use rustix::process::{Pid, Signal, kill_process_group};

use super::ProcessTree;

impl ProcessTree {
    pub fn spawn(command: &mut Command) -> io::Result<ProcessTree> {
        Ok(ProcessTree { root: command.process_group(0).spawn()? })
    }

    pub fn kill(&mut self) -> io::Result<()> {
        Ok(kill_process_group(Pid::from_child(&self.root), Signal::KILL)?)
    }
}

/// A command line of the user's own, for the system's shell.
pub fn shell(line: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", line]);
    command
}

/// Starts this program again in `folder`, without the `hidden` variables. It outlives this process, and
/// holds none of its pipes.
pub fn start_detached(arguments: &[String], folder: &Path, hidden: &[&str]) -> io::Result<()> {
    let mut command = Command::new(std::env::current_exe()?);
    command.args(arguments).current_dir(folder).process_group(0);
    for variable in hidden {
        command.env_remove(variable);
    }
    let mut child = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    // A caller that lives on would otherwise gather dead children.
    std::thread::Builder::new().spawn(move || child.wait())?;
    Ok(())
}
