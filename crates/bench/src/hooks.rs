//! Hooks as whole processes, from standard input to exit.

use std::cell::Cell;
use std::fs::File;
use std::process::Stdio;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::timing::{self, TimedCommand};
use crate::{Bench, library};

pub fn run(bench: &Bench) -> Result<()> {
    let queries = bench.json_lines("recall/queries.jsonl")?;
    let prompts: Vec<&str> = queries.iter().filter_map(|query| query["query"].as_str()).collect();
    let long: String = prompts.join(" ").chars().take(20_000).collect();
    for copies in [0, 1, 10] {
        let home = bench.home();
        let skills = library::write_skills(bench, &home, copies)?;
        home.ok(if copies > 0 { &["import", "../skills"] } else { &["list"] });
        for (name, before) in [("commit-style", "git commit"), ("open-a-pr", "git push, gh pr create")] {
            let text =
                format!("---\nname: {name}\ndescription: Rules.\nbefore: {before}\n---\nFollow them.\n");
            home.ok(&["new", name, "--file", &home.write("input.md", text)]);
        }
        // Writing back the files just made would be timed too.
        std::process::Command::new("sync").status()?;
        let round = Cell::new(0);
        let hook = |event: &str, mut payload: Value| {
            round.set(round.get() + 1);
            payload["hook_event_name"] = event.into();
            payload["session_id"] = round.get().to_string().into();
            payload["cwd"] = home.arg("shop").into();
            let mut command = home.command(&["hook", "claude-code"]);
            command.stdin(
                File::open(home.write("payload.json", payload.to_string())).expect("it was just written"),
            );
            command
        };
        let python = || {
            let mut command = home.program("/usr/bin/python3");
            command.args(["-c", "0"]);
            command
        };
        let failure = json!({"tool_name": "Bash", "tool_input": {"command": "npm test"}, "error": "Exit code 1\nError: Cannot find module 'x'"});
        let before = |script: &str| {
            hook("PreToolUse", json!({"tool_name": "Bash", "tool_input": {"command": script}}))
        };
        let contenders: [TimedCommand; 8] = [
            ("python3 -c 0", Box::new(python)),
            (
                "prompt",
                Box::new(|| {
                    hook("UserPromptSubmit", json!({"prompt": prompts[round.get() % prompts.len()]}))
                }),
            ),
            ("20 KB prompt", Box::new(|| hook("UserPromptSubmit", json!({"prompt": long})))),
            (
                "before a command",
                Box::new(|| before("cd web && git status --short && npm test 2>&1 | tail -5")),
            ),
            ("before a command that is held", Box::new(|| before("git add -A && git commit -m 'Fix it'"))),
            ("start", Box::new(|| hook("SessionStart", json!({"source": "startup"})))),
            ("failed command", Box::new(|| hook("PostToolUseFailure", failure.clone()))),
            ("end of a run", Box::new(|| hook("Stop", json!({})))),
        ];
        let show = |label: &str, rounds: usize, contenders: &[TimedCommand]| -> Result<()> {
            println!("{} skills{label}", skills.len());
            for ((name, _), times) in contenders.iter().zip(timing::race(rounds, contenders)?) {
                println!(
                    "{:9.1} ms, p99 {:5.1}  {name}",
                    timing::percentile(&times, 50),
                    timing::percentile(&times, 99)
                );
            }
            Ok(())
        };
        show("", 200, &contenders)?;
        if copies == 1 {
            library::write_skills(bench, &home, 10)?;
            let mut import =
                home.command(&["import", "../skills"]).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
            show(", during an import of ten times as many", 300, &contenders[..2])?;
            ensure!(import.try_wait()?.is_none(), "the import ended before the measurement did");
            import.wait()?;
        }
    }
    Ok(())
}
