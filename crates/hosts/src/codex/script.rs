//! One script of Codex's code mode, and the calls inside it.
//!
//! Current rollouts report each inner call in an event. Legacy rollouts do not, and neither does a
//! sandbox that refuses a command. Then the source says what was called, and what the script printed
//! may say how it went.

use wellworn_core::evidence::{Action, Status};

use super::javascript;
use super::output::{self, ProcessResult};
use super::processes::Processes;
use super::tools::{self, TurnSettings};
use crate::reading::{CallRef, Depth, Json, RecordId, Recorder};

/// What Codex puts before the error that ended a script.
const SCRIPT_ERROR: &str = "Script error:\n";

pub(super) struct CodeScript {
    pub call: CallRef,
    /// Codex's name for it while it goes on beyond its call.
    pub cell: Option<String>,
    /// What it has printed so far.
    pub printed: Vec<String>,
    pub inner: Vec<InnerCall>,
    pub has_ended: bool,
    source: String,
}

pub(super) struct InnerCall {
    pub call: CallRef,
    pub tool: String,
    /// The process that it polls.
    polled: Option<i64>,
    /// An event has been taken for its end.
    pub is_reported: bool,
}

impl InnerCall {
    fn has_process(&self) -> bool {
        tools::runs_command(&self.tool) || self.tool == "write_stdin"
    }
}

impl CodeScript {
    /// Records the calls that `source` spells out.
    pub fn start(
        call: CallRef,
        id: &str,
        source: Json,
        turn: &TurnSettings,
        record: RecordId,
        out: &mut Recorder,
    ) -> CodeScript {
        let source = if out.depth >= Depth::Actions { source.text().into_owned() } else { String::new() };
        let mut inner = Vec::new();
        for (index, found) in javascript::tool_calls(&source).into_iter().enumerate() {
            let action = || turn.action(&found.tool, Json::new(&found.argument.to_string()));
            let call = out.nested_call(record, &format!("{id}/{}", index + 1), action);
            let polled = found.argument["session_id"].as_i64();
            inner.push(InnerCall { call, tool: found.tool, polled, is_reported: false });
        }
        CodeScript { call, cell: None, printed: Vec::new(), inner, has_ended: false, source }
    }

    /// `status` is the script's own: one that ran to its end is `Ok` whatever its commands did.
    pub fn end(&mut self, status: Status, processes: &mut Processes, out: &mut Recorder) {
        self.has_ended = true;
        let printed = std::mem::take(&mut self.printed);
        let mut whole_results = Vec::new();
        let mut has_failed_command = false;
        for part in &printed {
            let results = output::process_results(part);
            let has_failure = results.iter().any(|result| result.state.status() == Status::Failed);
            // Only the host's own record counts, and not something that the script put together.
            has_failed_command |= has_failure && part.contains("\"wall_time_seconds\"");
            whole_results.extend(results);
        }
        if matches!(out.at(self.call).status, Status::Pending | Status::Detached) {
            out.at(self.call).status =
                if status == Status::Ok && has_failed_command { Status::Failed } else { status };
        }

        let with_process: Vec<&InnerCall> = self.inner.iter().filter(|inner| inner.has_process()).collect();
        let results = self.results_in_order(&with_process, whole_results, &printed, status);
        for (inner, result) in with_process.into_iter().zip(results) {
            let ProcessResult { state, output } = result;
            if tools::runs_command(&inner.tool) {
                processes.started(inner.call, state, || output, out);
            } else if let Some(number) = inner.polled {
                processes.polled(number, state, || output, out);
            }
        }
        self.settle_the_rest(status, &printed, out);
    }

    /// A result for each of `calls`, or for as many of the first as can be told.
    fn results_in_order(
        &self,
        calls: &[&InnerCall],
        whole: Vec<ProcessResult>,
        printed: &[String],
        status: Status,
    ) -> Vec<ProcessResult> {
        let prints_each_in_turn =
            !self.source.contains("Promise.") && self.source.matches("text(").count() >= calls.len();
        let stopped_early = status != Status::Ok && whole.len() < calls.len() && prints_each_in_turn;
        if whole.len() == calls.len() || stopped_early {
            return whole;
        }
        if status != Status::Ok {
            return Vec::new();
        }
        match calls {
            [_] => vec![output::labelled_result(&printed.join("\n"), &self.source)],
            _ if printed.len() == self.inner.len() && calls.len() == self.inner.len() => {
                printed.iter().map(|part| output::labelled_result(part, &self.source)).collect()
            }
            _ => Vec::new(),
        }
    }

    /// Gives a status to the inner calls of which nothing was printed or reported.
    fn settle_the_rest(&self, status: Status, printed: &[String], out: &mut Recorder) {
        let error = printed.iter().find_map(|part| part.strip_prefix(SCRIPT_ERROR));
        let catches_errors = self.source.contains("catch") || self.source.contains("allSettled");
        for inner in &self.inner {
            let call = out.at(inner.call);
            if call.status != Status::Pending {
                continue;
            }
            // A command that fails returns its exit code. Any other tool that fails ends the script.
            let is_command = matches!(call.action, Action::Shell(_));
            match (status, error) {
                (Status::Ok, _) if is_command || catches_errors => call.status = Status::Unreported,
                (Status::Ok | Status::Aborted, _) => call.status = status,
                (_, Some(error)) if self.inner.len() == 1 => {
                    // Any other error may be the script's own, thrown before or after the call.
                    let failure = output::status_in(error);
                    if failure != Status::Ok {
                        out.result(inner.call, failure, || error.into());
                    }
                }
                _ => {}
            }
        }
    }
}
