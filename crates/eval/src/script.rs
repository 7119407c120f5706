//! Reads a transcript as the corpus writes it: an entry a line, `kind: text`, continued on lines
//! that are indented. Below a command, those lines are its output.

use anyhow::{Context, Result, bail};
use wellworn_core::digest;
use wellworn_core::evidence::{
    Action, Ending, Event, Exchange, FileChange, Report, Session, Shell, Status, ToolCall,
};

/// The start of 2026. Fixed times keep the prompts the same from run to run.
const EPOCH: i64 = 1_767_225_600_000;
const DAY: i64 = 86_400_000;

/// `day` dates the session and tells it from the case's others.
pub fn session(script: &str, folder: &str, day: usize) -> Result<Session> {
    let id = day.to_string();
    let mut exchanges: Vec<Exchange> = Vec::new();
    for (index, entry) in entries(script).iter().enumerate() {
        let (kind, text) = entry.split_once(": ").unwrap_or((entry, ""));
        let key = digest::key(&[&id, &index.to_string()]);
        let at = EPOCH + day as i64 * DAY + index as i64 * 5000;
        if kind == "user" {
            let prompt = Some(text.to_owned());
            exchanges.push(Exchange { key, at, prompt, ending: Ending::Finished, ..Exchange::default() });
            continue;
        }
        let exchange = exchanges.last_mut().context("a session starts with `user:`")?;
        let call = |action, status, report| {
            Event::Call(ToolCall { key, at, action, status, report, ..ToolCall::default() })
        };
        let run = |status| {
            let (script, output) = text.split_once('\n').unwrap_or((text, ""));
            let shell = Shell { script: script.to_owned(), ..Shell::default() };
            let report = if Report::is_needed(&shell, status) {
                Report::read(output, status)
            } else {
                Report::default()
            };
            call(Action::Shell(shell), status, report)
        };
        let tool = |action| call(action, Status::Ok, Report::default());
        exchange.events.push(match kind {
            "agent" => Event::Said(text.to_owned()),
            "ok" => run(Status::Ok),
            "fail" => run(Status::Failed),
            "denied" => run(Status::Denied),
            "detached" => run(Status::Detached),
            "read" => tool(Action::Read(text.to_owned())),
            "edit" => tool(Action::Edit(text.split(' ').map(FileChange::edited).collect())),
            "skill" => tool(Action::LoadSkill(text.to_owned())),
            "interrupted" => {
                exchange.ending = Ending::Aborted;
                continue;
            }
            _ => bail!("{entry:?} is not an entry of a transcript"),
        });
    }
    Ok(Session { host: "corpus", id, folder: Some(folder.to_owned()), exchanges, ..Session::default() })
}

fn entries(script: &str) -> Vec<String> {
    let mut entries: Vec<String> = Vec::new();
    for line in script.lines().filter(|line| !line.is_empty()) {
        match (line.strip_prefix("  "), entries.last_mut()) {
            (Some(more), Some(entry)) => *entry += &format!("\n{more}"),
            _ => entries.push(line.to_owned()),
        }
    }
    entries
}
