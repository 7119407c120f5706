//! Starting and stopping processes on Windows.

// The standard library has no job objects, and cannot yet keep a child from inheriting handles.
#![allow(unsafe_code)]

use std::ffi::OsStr;
use std::io;
use std::os::windows::ffi::OsStrExt;
use std::os::windows::io::{AsRawHandle, HandleOrNull, OwnedHandle};
use std::os::windows::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::ptr::null;

use windows_sys::Win32::Foundation::{CloseHandle, FALSE};
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, TerminateJobObject,
};
use windows_sys::Win32::System::Threading::{
    BELOW_NORMAL_PRIORITY_CLASS, CREATE_BREAKAWAY_FROM_JOB, CREATE_NEW_PROCESS_GROUP, CREATE_NO_WINDOW,
    CREATE_UNICODE_ENVIRONMENT, CreateProcessW, PROCESS_INFORMATION, STARTF_USESTDHANDLES, STARTUPINFOW,
};

use super::ProcessTree;

impl ProcessTree {
    pub fn spawn(command: &mut Command) -> io::Result<ProcessTree> {
        // SAFETY: both arguments may be null, and the result is null or a handle that nothing else owns.
        let job = unsafe { HandleOrNull::from_raw_handle(CreateJobObjectW(null(), null())) };
        let job = OwnedHandle::try_from(job).map_err(|_| io::Error::last_os_error())?;
        let root = command.spawn()?;
        // This fails if the process has ended already, and then there is nothing to kill.
        // SAFETY: both handles are open.
        unsafe { AssignProcessToJobObject(job.as_raw_handle(), root.as_raw_handle()) };
        Ok(ProcessTree { root, job })
    }

    pub fn kill(&mut self) -> io::Result<()> {
        // SAFETY: the handle is open.
        succeeded(unsafe { TerminateJobObject(self.job.as_raw_handle(), 1) })?;
        self.root.kill()
    }
}

/// A command line of the user's own, for the system's shell.
pub fn shell(line: &str) -> Command {
    // With `/s`, cmd drops the outer quotes and reads the rest as if it were typed.
    let mut command = Command::new("cmd");
    command.args(["/d", "/s", "/c"]).raw_arg(format!("\"{line}\""));
    command
}

/// Starts this program again in `folder`, without the `hidden` variables. It outlives this process, and
/// holds none of its pipes.
///
/// `Command` would hand it every handle that this process inherited. A hook's include the agent's pipes,
/// and the agent waits until those are closed.
pub fn start_detached(arguments: &[String], folder: &Path, hidden: &[&str]) -> io::Result<()> {
    let program = wide(std::env::current_exe()?);
    let folder = wide(folder);
    let mut line = "wellworn".to_owned();
    for argument in arguments {
        // No Windows path holds a quote. Backslashes are doubled only before the closing one.
        let last_backslashes = &argument[argument.trim_end_matches('\\').len()..];
        line += &format!(" \"{argument}{last_backslashes}\"");
    }
    let mut variables = Vec::new();
    for (name, value) in std::env::vars_os() {
        if !hidden.iter().any(|hidden| name.eq_ignore_ascii_case(hidden)) {
            variables.extend(wide([name, value].join(OsStr::new("="))));
        }
    }
    variables.extend([0, 0]);

    let start = |flags: u32| {
        let mut line = wide(&line);
        // The standard handles are given as null, or else this process's could be copied.
        let startup = STARTUPINFOW {
            cb: size_of::<STARTUPINFOW>() as u32,
            dwFlags: STARTF_USESTDHANDLES,
            ..Default::default()
        };
        let mut started = PROCESS_INFORMATION::default();
        // SAFETY: each text ends in a zero and outlives the call. On success both handles are ours to close.
        unsafe {
            succeeded(CreateProcessW(
                program.as_ptr(),
                line.as_mut_ptr(),
                null(),
                null(),
                FALSE,
                flags,
                variables.as_ptr().cast(),
                folder.as_ptr(),
                &startup,
                &mut started,
            ))?;
            CloseHandle(started.hThread);
            CloseHandle(started.hProcess);
        }
        Ok(())
    };
    // It gets a hidden console. With none, each program that it starts would open a window.
    let flags = CREATE_NO_WINDOW
        | CREATE_NEW_PROCESS_GROUP
        | BELOW_NORMAL_PRIORITY_CLASS
        | CREATE_UNICODE_ENVIRONMENT;
    // An agent may end its hook's whole job. Not every job lets a process leave it.
    start(flags | CREATE_BREAKAWAY_FROM_JOB).or_else(|_: io::Error| start(flags))
}

/// Text as Windows takes it: UTF-16, with a zero at the end.
fn wide(text: impl AsRef<OsStr>) -> Vec<u16> {
    text.as_ref().encode_wide().chain([0]).collect()
}

fn succeeded(result: i32) -> io::Result<()> {
    if result == FALSE { Err(io::Error::last_os_error()) } else { Ok(()) }
}
