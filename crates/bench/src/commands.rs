//! The commands and MCP tools that no other suite times, on a usual library and on large ones.

use std::cell::Cell;
use std::fs::File;
use std::rc::Rc;
use std::time::Instant;

use anyhow::Result;
use serde_json::{Value, json};
use wellworn_testkit::Home;

use crate::timing::{self, TimedCommand};
use crate::{Bench, library};

const COMMANDS: &[&str] = &[
    "recall deploy-to-staging --json",
    "status",
    "stats",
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

const ROUNDS: usize = 9;

pub fn run(bench: &Bench) -> Result<()> {
    for wanted in [30, 300, usize::MAX] {
        let homes = bench.homes();
        let mut skills = Vec::new();
        for home in &homes {
            skills = library::write_skills(bench, home, 1)?;
            for (name, _) in skills.iter().skip(wanted) {
                std::fs::remove_dir_all(home.path("skills").join(name))?;
            }
            home.ok(&["import", "../skills"]);
            home.ok(&["config", "set", "reviewer", "none"]);
        }
        println!("{} skills", skills.len().min(wanted));
        timing::flush_disks()?;
        let (a_skill, _) = &skills[0];
        timing::compare(ROUNDS, homes.iter().map(|home| commands_and_tools(home, a_skill)).collect())?;
        timing::compare(ROUNDS, homes.iter().map(deciding).collect())?;
        println!("{}  check", timing::side_by_side(&check_medians(&homes)?));
    }
    Ok(())
}

fn commands_and_tools<'a>(home: &'a Home, a_skill: &str) -> Vec<TimedCommand<'a>> {
    let mut contenders: Vec<TimedCommand> = Vec::new();
    for line in COMMANDS {
        contenders.push((line, Box::new(move || home.command(&line.split(' ').collect::<Vec<_>>()))));
    }
    let tools = [
        ("search_skills", json!({"query": "deploy to staging"})),
        ("list_skills", json!({})),
        ("load_skill", json!({"name": a_skill})),
        ("report_outcome", json!({"name": a_skill, "succeeded": true})),
        ("propose_skill", json!({"name": "seed", "description": "Use to seed.", "body": "Run `make seed`."})),
    ];
    for (tool, arguments) in tools {
        let request = home.write(tool, tool_call(tool, &arguments));
        let call = move || {
            let mut server = home.command(&["mcp"]);
            server.stdin(File::open(&request).expect("it was just written"));
            server
        };
        contenders.push((tool, Box::new(call)));
    }
    contenders
}

fn tool_call(tool: &str, arguments: &Value) -> String {
    json!({"id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}).to_string()
}

/// Commands that need something new to act on each time. `revert` takes the skill that `approve` has just made.
fn deciding(home: &Home) -> Vec<TimedCommand<'_>> {
    let number = Rc::new(Cell::new(100));
    let decide = |verb: &'static str| -> TimedCommand {
        let number = number.clone();
        let command = move || {
            number.set(number.get() + 1);
            let name = format!("step-{}", number.get());
            let offer =
                json!({"name": name, "description": "Use to seed.", "body": format!("Run `make {name}`.")});
            home.run_with_input(&["mcp"], tool_call("propose_skill", &offer));
            home.command(&[verb, &name])
        };
        (verb, Box::new(command))
    };
    let mut contenders = vec![decide("reject"), decide("approve")];
    let revert = move || {
        let name = format!("step-{}", number.get());
        home.ok(&["set", &name, "--manual"]);
        home.command(&["revert", &name, "1", "--yes"])
    };
    contenders.push(("revert", Box::new(revert)));
    contenders
}

/// `check` rightly fails on real skills, so it cannot be in a race.
fn check_medians(homes: &[Home]) -> Result<Vec<f64>> {
    let mut times = vec![Vec::new(); homes.len()];
    for _ in 0..ROUNDS {
        for (home, times) in homes.iter().zip(&mut times) {
            let start = Instant::now();
            home.command(&["check"]).output()?;
            times.push(start.elapsed().as_secs_f64() * 1000.0);
        }
    }
    let mut medians = Vec::new();
    for mut times in times {
        times.sort_by(f64::total_cmp);
        medians.push(timing::percentile(&times, 50));
    }
    Ok(medians)
}
