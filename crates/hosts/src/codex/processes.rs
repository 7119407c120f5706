//! Commands that outlive their call. Codex gives each a number, and the agent polls it until it ends.

use rustc_hash::FxHashMap;
use wellworn_core::evidence::Status;

use super::output::ProcessState;
use crate::reading::{CallRef, Depth, Recorder};

/// How much of a long-running command's output is kept between polls.
const KEPT_OUTPUT_BYTES: usize = 64 << 10;

#[derive(Default)]
pub(super) struct Processes {
    running: FxHashMap<i64, RunningProcess>,
}

struct RunningProcess {
    started_by: CallRef,
    output: String,
}

impl Processes {
    /// Takes the result of the call that ran a command.
    pub fn started(
        &mut self,
        call: CallRef,
        state: ProcessState,
        printed: impl FnOnce() -> String,
        out: &mut Recorder,
    ) {
        // An event may have told of its end already.
        if out.at(call).status != Status::Pending {
            return;
        }
        if let ProcessState::Running(number) = state {
            let output = if out.depth >= Depth::Actions { printed() } else { String::new() };
            self.running.insert(number, RunningProcess { started_by: call, output });
            out.at(call).status = Status::Detached;
        } else {
            out.result(call, state.status(), || printed().into());
        }
    }

    /// Takes the result of a poll, and gives the end to the call that ran the command.
    pub fn polled(
        &mut self,
        number: i64,
        state: ProcessState,
        printed: impl FnOnce() -> String,
        out: &mut Recorder,
    ) {
        let Some(RunningProcess { started_by, output }) = self.running.get_mut(&number) else { return };
        if out.depth >= Depth::Actions {
            output.drain(..output.floor_char_boundary(output.len().saturating_sub(KEPT_OUTPUT_BYTES)));
            output.push_str(&printed());
        }
        if matches!(out.at(*started_by).status, Status::Detached | Status::Unreported) {
            out.result(*started_by, state.status(), || output.as_str().into());
        }
        if let ProcessState::Exited(_) = state {
            self.running.remove(&number);
        }
    }
}
