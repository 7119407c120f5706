//! Hooks as whole processes, from standard input to exit.

use std::cell::Cell;
use std::fs::File;
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use wellworn_testkit::Home;

use crate::timing::{self, TimedCommand};
use crate::{Bench, library};

pub fn run(bench: &Bench) -> Result<()> {
    let queries = bench.json_lines("recall/queries.jsonl")?;
    let prompts: Vec<&str> = queries.iter().filter_map(|query| query["query"].as_str()).collect();
    for copies in [0, 1, 10] {
        let homes = bench.homes();
        let mut skills = 0;
        for home in &homes {
            skills = fill_library(bench, home, copies)?;
        }
        timing::flush_disks()?;
        println!("{skills} skills");
        show(200, homes.iter().map(|home| contenders(home, &prompts)).collect())?;
        if copies == 1 {
            println!("{skills} skills, during an import of ten times as many");
            during_an_import(bench, &homes[0], &prompts)?;
        }
    }
    Ok(())
}

/// Returns how many real skills it has.
fn fill_library(bench: &Bench, home: &Home, copies: usize) -> Result<usize> {
    let skills = library::write_skills(bench, home, copies)?;
    home.ok(if copies > 0 { &["import", "../skills"] } else { &["list"] });
    let moments = [
        ("commit-style", "git commit"),
        ("open-a-pr", "git push, gh pr create"),
        ("test-style", "working on tests or *.snap"),
    ];
    for (name, before) in moments {
        let text = format!("---\nname: {name}\ndescription: Rules.\nbefore: {before}\n---\nFollow them.\n");
        home.ok(&["new", name, "--file", &home.write("input.md", text)]);
    }
    Ok(skills.len())
}

fn during_an_import(bench: &Bench, home: &Home, prompts: &[&str]) -> Result<()> {
    library::write_skills(bench, home, 10)?;
    let mut import =
        home.command(&["import", "../skills"]).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    let mut python_and_prompt = contenders(home, prompts);
    python_and_prompt.truncate(2);
    show(200, vec![python_and_prompt])?;
    ensure!(import.try_wait()?.is_none(), "the import ended before the measurement did");
    import.wait()?;
    Ok(())
}

/// Python comes first.
fn contenders<'a>(home: &'a Home, prompts: &'a [&str]) -> Vec<TimedCommand<'a>> {
    let python = move || {
        let mut command = home.program("/usr/bin/python3");
        command.args(["-c", "0"]);
        command
    };
    let round = Cell::new(0);
    let next_prompt = move || {
        round.set(round.get() + 1);
        // The step spreads a run's rounds over all the prompts.
        let prompt = prompts[round.get() * 7 % prompts.len()];
        hook(home, "UserPromptSubmit", json!({"prompt": prompt}))
    };
    let mut contenders: Vec<TimedCommand> =
        vec![("python3 -c 0", Box::new(python)), ("prompt", Box::new(next_prompt))];

    let long: String = prompts.join(" ").chars().take(20_000).collect();
    let shell = |script: &str| json!({"tool_name": "Bash", "tool_input": {"command": script}});
    let mut failure = shell("npm test");
    failure["error"] = "Exit code 1\nError: Cannot find module 'x'".into();
    let on_file = |tool: &str, file: &str| json!({"tool_name": tool, "tool_input": {"file_path": home.arg(&format!("shop/{file}"))}});
    let events = [
        ("20 KB prompt", "UserPromptSubmit", json!({"prompt": long})),
        ("before a command", "PreToolUse", shell("cd web && git status --short && npm test 2>&1 | tail -5")),
        ("before a command that is held", "PreToolUse", shell("git add -A && git commit -m 'Fix it'")),
        ("after a read", "PostToolUse", on_file("Read", "src/cart.py")),
        ("after an edit", "PostToolUse", on_file("Edit", "src/cart.py")),
        ("after a read that brings a skill", "PostToolUse", on_file("Read", "tests/cart.py")),
        ("start", "SessionStart", json!({"source": "startup"})),
        ("failed command", "PostToolUseFailure", failure),
        ("end of a run", "Stop", json!({})),
    ];
    for (name, event, payload) in events {
        contenders.push((name, Box::new(move || hook(home, event, payload.clone()))));
    }
    contenders
}

/// Each event comes in a new conversation, which has been sent nothing yet.
fn hook(home: &Home, event: &str, mut payload: Value) -> Command {
    payload["hook_event_name"] = event.into();
    payload["session_id"] = wellworn_core::digest::random_id(8).into();
    payload["cwd"] = home.arg("shop").into();
    let mut command = home.command(&["hook", "claude-code"]);
    command.stdin(File::open(home.write("payload.json", payload.to_string())).expect("it was just written"));
    command
}

fn show(rounds: usize, binaries: Vec<Vec<TimedCommand>>) -> Result<()> {
    let results = timing::race_binaries(rounds, binaries)?;
    let (_, python_times) = &results[0];
    let python = timing::percentile(&python_times[0], 50);
    for (name, times) in &results {
        let medians: Vec<f64> = times.iter().map(|times| timing::percentile(times, 50)).collect();
        println!(
            "{}, p99 {:5.1}, {:.3} of Python  {name}",
            timing::side_by_side(&medians),
            timing::percentile(&times[0], 99),
            medians[0] / python
        );
    }
    Ok(())
}
