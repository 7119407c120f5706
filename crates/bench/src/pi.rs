//! The CPU time that Wellworn adds to a turn in the real Pi. Linux only.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use serde_json::json;
use wellworn_testkit::{Answer, Home, Model};

use crate::{Bench, library};

const WARM_UP: usize = 10;
const TURNS: usize = 80;

pub fn run(bench: &Bench) -> Result<()> {
    let Some(peers) = &bench.peers else {
        println!("skipped: it needs --peers");
        return Ok(());
    };
    ensure!(
        std::fs::read_to_string("/proc/net/route")?.lines().count() <= 1,
        "run this in a network namespace that has only loopback"
    );
    let model = Model::start(|_| Answer::Say("Done.".into()));
    let queries = bench.json_lines("recall/queries.jsonl")?;
    let prompts: Vec<&str> = queries
        .iter()
        .filter(|query| query["relevant"] == json!([]))
        .filter_map(|query| query["query"].as_str())
        .collect();
    for skills in [0, 100, 1000] {
        let home = bench.home();
        for program in ["pi", "node"] {
            std::fs::copy(peers.join(format!("{program}.sh")), home.path("bin").join(program))
                .context("run scripts/install-peers")?;
        }
        let provider = json!({"baseUrl": model.url, "api": "anthropic-messages", "apiKey": "dummy", "models": [{"id": "m"}]});
        home.write("home/.pi/agent/models.json", json!({"providers": {"mock": provider}}).to_string());
        if skills > 0 {
            library::write_skills(bench, &home, 1)?[skills..]
                .iter()
                .try_for_each(|(name, _)| std::fs::remove_dir_all(home.path("skills").join(name)))?;
            home.ok(&["import", "../skills"]);
            home.ok(&["setup", "pi", "--yes"]);
        }
        let mut runs = (0..3).map(|_| cpu_for_each_turn(&home, &prompts)).collect::<Result<Vec<_>>>()?;
        runs.sort_by(f64::total_cmp);
        println!(
            "{:9.1} ms  {}",
            runs[1],
            if skills == 0 { "Pi alone".into() } else { format!("Pi with Wellworn and {skills} skills") }
        );
    }
    Ok(())
}

fn cpu_for_each_turn(home: &Home, prompts: &[&str]) -> Result<f64> {
    let mut command = home.program(home.path("bin/pi"));
    let mut pi = command
        .args(["--mode", "rpc", "--offline", "--model", "mock/m"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()?;
    let (mut input, mut events) =
        (pi.stdin.take().context("no pipe")?, BufReader::new(pi.stdout.take().context("no pipe")?).lines());
    let mut readings = Vec::new();
    for prompt in &prompts[..WARM_UP + TURNS] {
        writeln!(input, "{}", json!({"type": "prompt", "message": prompt}))?;
        events
            .find(|line| line.as_ref().is_ok_and(|line| line.contains("\"type\":\"agent_settled\"")))
            .context("Pi stopped")??;
        readings.push(cpu_of_family(&pi.id().to_string())?);
    }
    drop(input);
    pi.wait()?;
    Ok((readings[WARM_UP + TURNS - 1] - readings[WARM_UP - 1]) / TURNS as f64)
}

/// Milliseconds spent by a process and all that it has started, the worker included.
fn cpu_of_family(process: &str) -> Result<f64> {
    let read = |file: &str| std::fs::read_to_string(format!("/proc/{process}/{file}"));
    let stat = read("stat")?;
    let ticks = stat.rsplit(") ").next().unwrap_or_default().split(' ').skip(11).take(4);
    let children = read(&format!("task/{process}/children"))?;
    Ok(10.0 * ticks.filter_map(|ticks| ticks.parse::<f64>().ok()).sum::<f64>()
        + children.split_whitespace().filter_map(|child| cpu_of_family(child).ok()).sum::<f64>())
}
