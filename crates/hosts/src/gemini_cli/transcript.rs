//! Gemini CLI's change log, and its older single document. A repeated id updates the earlier
//! message. Rewinds and patches are ignored: they change what the model sees, not what happened.

use std::collections::HashSet;

use serde::Deserialize;
use wellworn_core::evidence::{Action, Ending, FileChange, Shell, StartedBy, Status};

use crate::reading::{Json, Origin, Reader, Recorder, without_tags};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Line<'a> {
    session_id: Json<'a>,
    kind: Json<'a>,
    id: Json<'a>,
    r#type: Json<'a>,
    timestamp: Json<'a>,
    model: Json<'a>,
    content: Json<'a>,
    display_content: Json<'a>,
    tool_calls: Option<Vec<Call<'a>>>,
    #[serde(rename = "$set", alias = "$rewindTo")]
    update: Json<'a>,
    #[serde(rename = "$patch")]
    patch: Json<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Call<'a> {
    id: Json<'a>,
    name: Json<'a>,
    args: Json<'a>,
    status: Json<'a>,
    result: Json<'a>,
}

pub(super) struct Log {
    folder: Option<String>,
    parent: Option<String>,
    seen: HashSet<String>,
    prompts: HashSet<String>,
    /// Between a summary and its patch, recent turns are copied under new ids.
    is_compacting: bool,
}

impl Log {
    pub fn new(folder: Option<String>, parent: Option<String>) -> Log {
        Log { folder, parent, seen: HashSet::new(), prompts: HashSet::new(), is_compacting: false }
    }

    fn user(&mut self, line: &Line, origin: Origin, out: &mut Recorder) {
        let text = line.display_content.or(line.content).text();
        self.is_compacting |= text.starts_with("<state_snapshot>");
        let words = without_tags(&text, &["session_context", "hook_context", "state_snapshot"]);
        let words = words.trim();
        if words.is_empty() || words == "System: Please continue." || words == "System: Please continue" {
            return;
        }
        let is_new = self.prompts.insert(words.to_owned());
        self.is_compacting &= !is_new;
        if !self.is_compacting {
            out.prompt(origin, Some(words));
        }
    }

    fn model(&mut self, line: &Line, origin: Origin, is_new: bool, out: &mut Recorder) {
        // Copies and canned notices name no model.
        let calls = line.tool_calls.as_deref().unwrap_or_default();
        if !line.model.is_present() && calls.is_empty() && line.content.raw().starts_with('[') {
            return;
        }
        if is_new {
            out.session.model = line.model.string().or(out.session.model.take());
            out.said(|| match line.content.items() {
                parts if parts.is_empty() => line.content.text(),
                parts => parts
                    .iter()
                    .filter(|part| !part.get("thought").is_true())
                    .map(|part| part.get("text").text().into_owned())
                    .collect(),
            });
            out.end(Ending::Finished);
        }
        for call in calls {
            let position = out.call(origin, call.id.name(), || action(call.name.name(), call.args));
            let response = call
                .result
                .items()
                .first()
                .copied()
                .unwrap_or_default()
                .get("functionResponse")
                .get("response");
            let is_shell = call.name.name() == "run_shell_command";
            let output = if is_shell { response.get("output").text() } else { "".into() };
            let (output, exit_code) = shell_output(&output);
            let status = match call.status.name() {
                "success" if output.starts_with("Command was automatically cancelled") => Status::TimedOut,
                "success" if exit_code.is_some_and(|code| code != 0) => Status::Failed,
                "success" if call.args.get("is_background").is_true() => Status::Detached,
                "success" => Status::Ok,
                "cancelled" if response.get("error").text().contains("denied") => Status::Refused,
                "error" if response.get("error").text().contains("denied") => Status::Denied,
                "error" => Status::Failed,
                "cancelled" => Status::Aborted,
                _ => Status::Pending,
            };
            out.result(position, status, || output.into());
        }
    }
}

impl Reader for Log {
    fn record(&mut self, record: &str, out: &mut Recorder) -> serde_json::Result<()> {
        let line: Line = serde_json::from_str(record)?;
        out.session.folder = out.session.folder.take().or(self.folder.take());
        if line.session_id.is_present() {
            out.session.id = line.session_id.name().to_owned();
            if line.kind.name() == "subagent" {
                out.session.started_by = StartedBy::Agent;
            }
            out.session.parent = self.parent.take().filter(|_| out.session.started_by == StartedBy::Agent);
            return Ok(());
        }
        self.is_compacting &= !line.patch.is_present();
        let origin = Origin { id: line.id.name(), time: line.timestamp, time_is_kept: false };
        let is_new = self.seen.insert(line.id.name().to_owned());
        match line.r#type.name() {
            "user" if is_new => self.user(&line, origin, out),
            "gemini" => self.model(&line, origin, is_new, out),
            "info" if line.content.text() == "Request cancelled." => out.end(Ending::Aborted),
            "error" => out.end(Ending::ProviderError),
            "user" | "info" | "warning" => {}
            _ if line.update.or(line.patch).is_present() => {}
            _ => return Err(Recorder::unknown()),
        }
        Ok(())
    }
}

pub(super) fn action(tool: &str, args: Json) -> Action {
    let file = || args.get("file_path").or(args.get("absolute_path")).string();
    match tool {
        "run_shell_command" => Action::Shell(Shell {
            script: args.get("command").text().into_owned(),
            folder: args.get("dir_path").or(args.get("directory")).string(),
            ..Shell::default()
        }),
        "read_file" => Action::Read(file().unwrap_or_default()),
        "write_file" | "replace" => Action::Edit(file().into_iter().map(FileChange::edited).collect()),
        "activate_skill" => Action::LoadSkill(args.get("name").text().into_owned()),
        tool if tool.ends_with(crate::LOAD_TOOL) => Action::LoadSkill(args.get("name").text().into_owned()),
        _ => Action::default(),
    }
}

/// Separates what the command printed from the labels around it.
pub(super) fn shell_output(result: &str) -> (&str, Option<i64>) {
    let printed = ["Output: ", "Stdout: "]
        .iter()
        .find_map(|label| result.split_once(label))
        .map_or(result, |(_, rest)| rest);
    match printed.rsplit_once("\nExit Code: ") {
        Some((output, rest)) => (output, rest.split_whitespace().next().and_then(|code| code.parse().ok())),
        None => (printed.rsplit_once("\nProcess Group PGID").map_or(printed, |(output, _)| output), None),
    }
}
