//! The commands and MCP tools that no other suite times, on a usual library and on large ones.

use std::cell::Cell;
use std::fs::File;

use anyhow::Result;
use serde_json::json;
use wellworn_testkit::Home;

use crate::timing::{self, TimedCommand};
use crate::{Bench, library};

const COMMANDS: &[&str] = &[
    "recall deploy-to-staging --json",
    "status",
    "stats",
    "check",
    "pending",
    "log",
    "why wellworn",
    "history wellworn",
    "feedback wellworn good",
    "config get learning",
    "doctor",
    "worker",
    "setup pi --yes",
    "completions bash",
    "man",
    "export ../exported",
    "admin accounts",
    "forget --yes",
];

pub fn run(bench: &Bench) -> Result<()> {
    for skills in [30, 300, usize::MAX] {
        let home = bench.home();
        let all = library::write_skills(bench, &home, 1)?;
        all.iter()
            .skip(skills)
            .try_for_each(|(name, _)| std::fs::remove_dir_all(home.path("skills").join(name)))?;
        home.ok(&["import", "../skills"]);
        home.ok(&["config", "set", "reviewer", "none"]);
        println!("{} skills", all.len().min(skills));
        let tools = [
            ("search_skills", json!({"query": "deploy to staging"})),
            ("list_skills", json!({})),
            ("load_skill", json!({"name": all[0].0})),
            ("report_outcome", json!({"name": all[0].0, "succeeded": true})),
            (
                "propose_skill",
                json!({"name": "seed", "description": "Use to seed.", "body": "Run `make seed`."}),
            ),
        ];
        let home = &home;
        let commands = COMMANDS.iter().map(|line| -> TimedCommand {
            (line, Box::new(move || home.command(&line.split(' ').collect::<Vec<_>>())))
        });
        let calls = tools.iter().map(|(tool, arguments)| -> TimedCommand {
            let request = home.write(
                tool,
                json!({"id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}})
                    .to_string(),
            );
            let call = move || {
                let mut server = home.command(&["mcp"]);
                server.stdin(File::open(&request).expect("it was just written"));
                server
            };
            (tool, Box::new(call))
        });
        // `check` rightly fails on real skills.
        let (checks, others): (Vec<_>, Vec<_>) =
            commands.chain(calls).partition(|(name, _)| *name == "check");
        timing::medians(5, &others)?;
        deciding(home)?;
        let start = std::time::Instant::now();
        checks[0].1().output()?;
        println!("{:9.1} ms  check", start.elapsed().as_secs_f64() * 1000.0);
    }
    Ok(())
}

/// Commands that need something new to act on each time.
fn deciding(home: &Home) -> Result<()> {
    let round = Cell::new(100);
    let propose = || {
        round.set(round.get() + 1);
        let name = format!("step-{}", round.get());
        let arguments =
            json!({"name": name, "description": "Use to seed.", "body": format!("Run `make {name}`.")});
        let request = json!({"id": 1, "method": "tools/call", "params": {"name": "propose_skill", "arguments": arguments}});
        home.run_with_input(&["mcp"], request.to_string());
        name
    };
    let revert = || {
        let name = format!("step-{}", round.get());
        home.ok(&["set", &name, "--manual"]);
        home.command(&["revert", &name, "1", "--yes"])
    };
    let contenders: [TimedCommand; 3] = [
        ("reject", Box::new(|| home.command(&["reject", &propose()]))),
        ("approve", Box::new(|| home.command(&["approve", &propose()]))),
        ("revert", Box::new(revert)),
    ];
    timing::medians(5, &contenders)?;
    Ok(())
}
