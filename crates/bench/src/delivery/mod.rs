//! Whether skills arrive in time, and only when they are needed, on whole project histories.
//!
//! Each project is learned from the older half of its sessions, with no model, and every draft is approved.
//! The newer half's prompts and calls are then played through the real hook. [`need`] says when a session
//! needed a skill.

mod need;
mod record;

use std::collections::{HashMap, HashSet};
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Stdio};

use anyhow::{Context, Result};
use regex::Regex;
use serde_json::{Value, json};
use wellworn_core::evidence::{Action, Session, StartedBy, Status, ToolCall};
use wellworn_core::shell::Dialect;
use wellworn_hosts::{Depth, Listing};
use wellworn_testkit::Home;

use crate::Bench;
use need::{Need, Yardstick};

/// One thing that happened in a session, and that a hook hears of.
enum HookMoment<'s> {
    Prompt(&'s str),
    Call(&'s ToolCall),
}

#[derive(Default)]
struct DeliveryTally {
    /// Pairs of a skill and a session that ran a command for which it was needed.
    needs: usize,
    in_time: usize,
    /// Needs, with or without a command to time them by, for which nothing was ever sent.
    never_sent: usize,
    bodies: usize,
    unneeded: usize,
    /// Bodies that teach no command and match no label. Nothing in a transcript says whether they were needed.
    unjudged: usize,
}

#[derive(Default)]
struct DeliveryScore {
    sessions: usize,
    holds: usize,
    /// The lines for `--record`.
    record: String,
    tallies: DeliveryTallies,
}

#[derive(Default)]
struct DeliveryTallies {
    all: DeliveryTally,
    labelled: DeliveryTally,
    rules: DeliveryTally,
    not_always_on: DeliveryTally,
}

/// `histories` holds each project as `NAME/sessions/N.jsonl`, and `labels.json`.
pub fn run(bench: &Bench, histories: &Path) -> Result<()> {
    let labels = histories.join("labels.json");
    let labels: Value =
        serde_json::from_slice(&std::fs::read(&labels).with_context(|| labels.display().to_string())?)?;
    let mut score = DeliveryScore::default();
    for folder in wellworn_core::files::entries(&histories.canonicalize()?) {
        let name = folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
        if folder.join("sessions").is_dir() {
            println!("{name}");
            score_project(bench, &folder, &labels[&name], &mut score)?;
        }
    }
    println!("\n{} sessions, {} holds", score.sessions, score.holds);
    score.tallies.print(score.sessions);
    if let Some(file) = &bench.record {
        std::fs::write(file, score.record)?;
    }
    Ok(())
}

impl DeliveryTallies {
    fn add(&mut self, yardstick: &Yardstick, draft: &Value, need: Need, arrival: Option<usize>) {
        self.all.add(need, arrival);
        if yardstick.is_labelled() {
            self.labelled.add(need, arrival);
        }
        if yardstick.is_labelled_rule() {
            self.rules.add(need, arrival);
        }
        if draft["always_on"] != true {
            self.not_always_on.add(need, arrival);
        }
    }

    fn print(&self, sessions: usize) {
        let per_five = |count: usize| 5.0 * count as f64 / sessions as f64;
        for (what, tally) in [
            ("all skills", &self.all),
            ("skills that match a label", &self.labelled),
            ("skills that match a labelled rule", &self.rules),
            ("skills that are not always on", &self.not_always_on),
        ] {
            println!(
                "  {what}: in time for {} of {} needs ({:.1}%), {} never sent; {} bodies, {} unneeded \
                 ({:.2} in five sessions), {} not judged ({:.2} with those)",
                tally.in_time,
                tally.needs,
                100.0 * tally.in_time as f64 / tally.needs as f64,
                tally.never_sent,
                tally.bodies,
                tally.unneeded,
                per_five(tally.unneeded),
                tally.unjudged,
                per_five(tally.unneeded + tally.unjudged),
            );
        }
    }
}

fn score_project(bench: &Bench, folder: &Path, labels: &Value, score: &mut DeliveryScore) -> Result<()> {
    let sessions = sessions_in_order(&folder.join("sessions"))?;
    let (older, newer) = sessions.split_at(sessions.len() / 2);
    let home = bench.home();
    let drafts = learn(&home, older);
    let yardsticks: Vec<Yardstick> =
        drafts.iter().map(|draft| Yardstick::of(draft, labels)).collect::<Result<_>>()?;
    let mut by_skill: Vec<DeliveryTally> = yardsticks.iter().map(|_| DeliveryTally::default()).collect();

    // A fork begins with a copy of its parent's exchanges.
    let mut played: HashSet<u64> =
        older.iter().flat_map(|(_, session)| &session.exchanges).map(|old| old.key).collect();
    for (_, session) in newer.iter().filter(|(_, session)| session.started_by != StartedBy::Agent) {
        let happenings = happenings(session, &mut played);
        if happenings.is_empty() {
            continue;
        }
        let mut hook = HookStream::start(&home, session, score.sessions)?;
        for (position, happening) in happenings.iter().enumerate() {
            hook.play(position, happening)?;
        }
        score.sessions += 1;
        score.holds += hook.holds;
        let arrivals = hook.finish()?;
        let mut recorded_skills = Vec::new();
        for ((yardstick, draft), own) in yardsticks.iter().zip(&drafts).zip(&mut by_skill) {
            if !yardstick.is_for_host(session.host) {
                continue;
            }
            let arrival = arrivals.get(&yardstick.name).copied();
            let need = yardstick.need(&happenings);
            score.tallies.add(yardstick, draft, need, arrival);
            recorded_skills.push(record::skill(draft, need, arrival));
            own.add(need, arrival);
            if bench.tuning {
                show_if_late(&yardstick.name, need, arrival, &happenings);
            }
        }
        if bench.record.is_some() {
            let project = folder.file_name().unwrap_or_default().to_string_lossy();
            let line = record::session(&project, session.host, &happenings, &recorded_skills);
            score.record += &format!("{line}\n");
        }
    }
    if bench.tuning {
        for ((yardstick, draft), own) in yardsticks.iter().zip(&drafts).zip(&by_skill) {
            let DeliveryTally { needs, in_time, never_sent, bodies, unneeded, unjudged } = own;
            let label = if yardstick.is_labelled() { " (labelled)" } else { "" };
            println!(
                "  {in_time}/{needs} in time, {never_sent} never sent, {bodies} sent, {unneeded} unneeded, {unjudged} not judged: {}{label}",
                yardstick.name
            );
            for field in ["always_on", "before", "triggers"] {
                print!("      {field} {}", draft[field]);
            }
            println!();
            println!("      {:.300}", draft["evidence"]["commands"].to_string());
        }
    }
    Ok(())
}

fn show_if_late(skill: &str, need: Need, arrival: Option<usize>, happenings: &[HookMoment]) {
    if let Need::AtCommand(position) = need
        && arrival.is_none_or(|arrival| arrival > position)
        && let HookMoment::Call(call) = &happenings[position]
        && let Action::Shell(shell) = &call.action
    {
        println!("  late: {skill} for {:.160}", shell.script.replace('\n', " "));
    }
}

impl DeliveryTally {
    /// `arrival` is the position of the happening with which the skill's body was sent.
    fn add(&mut self, need: Need, arrival: Option<usize>) {
        if let Need::AtCommand(position) = need {
            self.needs += 1;
            self.in_time += usize::from(arrival.is_some_and(|arrival| arrival <= position));
        }
        if arrival.is_some() {
            self.bodies += 1;
            self.unneeded += usize::from(need == Need::None);
            self.unjudged += usize::from(need == Need::Unknown);
        } else if matches!(need, Need::AtCommand(_) | Need::Somewhere) {
            self.never_sent += 1;
        }
    }
}

fn sessions_in_order(folder: &Path) -> Result<Vec<(PathBuf, Session)>> {
    let mut sessions = Vec::new();
    for transcript in Listing::of_paths(&[folder.to_owned()])?.transcripts {
        // Some are from agents that have no reader.
        if let Ok(piece) = transcript.read(Depth::Actions, &[]) {
            sessions.push((transcript.path.clone(), piece.session));
        }
    }
    sessions
        .sort_by_key(|(_, session)| session.exchanges.iter().map(|exchange| exchange.at).find(|at| *at > 0));
    Ok(sessions)
}

/// Returns the drafts, as they were before they were approved.
fn learn(home: &Home, sessions: &[(PathBuf, Session)]) -> Vec<Value> {
    let mut words = vec!["learn", "--project", ".", "--reviewer", "none"];
    words.extend(sessions.iter().filter_map(|(path, _)| path.to_str()));
    home.ok(&words);
    let drafts = home.json(&["pending"]).as_array().cloned().unwrap_or_default();
    for draft in &drafts {
        home.ok(&["approve", draft["name"].as_str().unwrap_or_default(), "--yes"]);
    }
    drafts
}

fn happenings<'s>(session: &'s Session, played: &mut HashSet<u64>) -> Vec<HookMoment<'s>> {
    let mut happenings = Vec::new();
    for exchange in session.kept_exchanges() {
        if played.insert(exchange.key) {
            happenings.extend(exchange.prompt.as_deref().map(HookMoment::Prompt));
            happenings.extend(exchange.calls().filter(|call| !call.is_by_user).map(HookMoment::Call));
        }
    }
    happenings
}

/// One session's hooks, all answered by one process.
struct HookStream {
    child: Child,
    answers: BufReader<ChildStdout>,
    session: Value,
    skill_name: Regex,
    /// The position at which each skill's body first came.
    arrivals: HashMap<String, usize>,
    holds: usize,
}

impl HookStream {
    fn start(home: &Home, session: &Session, number: usize) -> Result<HookStream> {
        let mut command = home.command(&["hook", session.host, "--stream"]);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let mut hook = HookStream {
            answers: BufReader::new(child.stdout.take().context("it was piped")?),
            child,
            session: json!({"session_id": number.to_string(), "cwd": home.arg("shop")}),
            skill_name: Regex::new(r#"<wellworn-skill name=\\"([^\\]+)"#)?,
            arrivals: HashMap::new(),
            holds: 0,
        };
        hook.send(0, "SessionStart", json!({"source": "startup"}))?;
        Ok(hook)
    }

    fn play(&mut self, position: usize, happening: &HookMoment) -> Result<()> {
        let call = match happening {
            HookMoment::Prompt(prompt) => {
                return self.send(position, "UserPromptSubmit", json!({"prompt": prompt}));
            }
            HookMoment::Call(call) => call,
        };
        let on_file = |tool: &str, file: &str| json!({"tool_name": tool, "tool_input": {"file_path": file}});
        match &call.action {
            Action::Shell(shell) => {
                let tool = if shell.dialect == Dialect::Posix { "Bash" } else { "PowerShell" };
                let mut fields = json!({"tool_name": tool, "tool_input": {"command": shell.script}});
                self.send(position, "PreToolUse", fields.clone())?;
                // The readers keep only the lines of an output that tell of a failure.
                fields["tool_response"] = json!(call.report.errors());
                let has_failed = matches!(call.status, Status::Failed | Status::TimedOut);
                self.send(position, if has_failed { "PostToolUseFailure" } else { "PostToolUse" }, fields)?;
            }
            Action::Read(file) => self.send(position, "PostToolUse", on_file("Read", file))?,
            Action::Edit(changes) => {
                for change in changes {
                    self.send(position, "PostToolUse", on_file("Edit", &change.path))?;
                }
            }
            Action::LoadSkill(_) | Action::Tool(_) => {}
        }
        Ok(())
    }

    fn send(&mut self, position: usize, event: &str, mut payload: Value) -> Result<()> {
        payload["hook_event_name"] = event.into();
        payload["session_id"] = self.session["session_id"].clone();
        payload["cwd"] = self.session["cwd"].clone();
        self.child.stdin.as_ref().context("it was piped")?.write_all(format!("{payload}\n").as_bytes())?;
        let mut answer = String::new();
        anyhow::ensure!(self.answers.read_line(&mut answer)? > 0, "the hook has ended");
        for found in self.skill_name.captures_iter(&answer) {
            self.arrivals.entry(found[1].to_owned()).or_insert(position);
        }
        self.holds += usize::from(answer.contains(wellworn_core::recall::HOLD_MARK));
        Ok(())
    }

    fn finish(mut self) -> Result<HashMap<String, usize>> {
        drop(self.child.stdin.take());
        self.child.wait()?;
        Ok(self.arrivals)
    }
}
