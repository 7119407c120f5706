//! The CPU time of the worker's round after one new turn. The sessions are made up. Linux only.

use std::fs;
use std::io::Write;

use anyhow::{Context, Result, ensure};
use serde_json::json;
use wellworn_testkit::{Home, Transcript};

use crate::Bench;

const SESSIONS: i64 = 5000;
const LIVE_BYTES: u64 = 200_000_000;
const ROUNDS: i64 = 20;
/// Days from the start of 2026. The worker keeps only what happens after set-up.
const FIRST_DAY: i64 = 20_000;
const LIVE: &str = "home/.claude/projects/shop/live.jsonl";

pub fn run(bench: &Bench) -> Result<()> {
    println!("{SESSIONS} sessions and one of {} MB; CPU time, mean of {ROUNDS}", LIVE_BYTES / 1_000_000);
    measure(bench, "none", "no reviewer")?;
    measure(bench, "command:true", "every turn waiting for review")
}

fn measure(bench: &Bench, reviewer: &str, title: &str) -> Result<()> {
    let home = bench.home();
    home.ok(&["setup", "claude-code", "--yes"]);
    home.ok(&["config", "set", "reviewer", reviewer]);
    home.ok(&["config", "set", "every_tool_calls", "1000000"]);
    for day in FIRST_DAY..FIRST_DAY + SESSIONS {
        home.write(&format!("home/.claude/projects/shop/{day}.jsonl"), turn(&home, day, 1));
    }
    home.write(LIVE, "");
    let mut day = FIRST_DAY + SESSIONS;
    while home.path(LIVE).metadata()?.len() < LIVE_BYTES {
        add_turn(&home, day)?;
        day += 1;
    }
    let first = cpu_of(|| home.ok(&["worker"]))?;

    let mut total = 0.0;
    for day in day..day + ROUNDS {
        add_turn(&home, day)?;
        leave_visit(&home)?;
        total += cpu_of(|| home.ok(&["worker", "--detached"]))?;
    }
    let pieces = home.sql("SELECT marker FROM settled_evidence").len();
    ensure!(pieces == 1 + ROUNDS as usize, "the rounds did not each read their turn");
    let sweep = cpu_of(|| home.ok(&["worker"]))?;
    home.sql("DELETE FROM notes WHERE name = 'mined-at'");
    let mining = cpu_of(|| home.ok(&["worker"]))?;
    println!("{:9.1} ms  a round after one new turn, {title}", total / ROUNDS as f64);
    println!("{sweep:9.0} ms    a round that also lists all history");
    println!("{mining:9.0} ms    a round that also mines it");
    println!("{first:9.0} ms    the first round, which reads all of it");
    Ok(())
}

/// One exchange, with 10 KB of output for each command.
fn turn(home: &Home, day: i64, commands: usize) -> String {
    let output = "compiling the cart and the checkout: ok\n".repeat(250);
    let mut turn = Transcript::new(day, &home.arg("shop")).prompt("Add the next field to the cart.");
    for part in 0..commands {
        turn = turn.edit(&format!("src/part_{part}.rs")).shell(
            &format!("cargo test part_{part} 2>&1 | tail -250"),
            0,
            &output,
        );
    }
    turn.answer("It is added, and the tests pass.").claude_code()
}

fn add_turn(home: &Home, day: i64) -> Result<()> {
    let mut file = fs::OpenOptions::new().append(true).open(home.path(LIVE))?;
    Ok(file.write_all(turn(home, day, 20).as_bytes())?)
}

/// With the lock taken, the hook leaves its visit and starts no worker of its own.
fn leave_visit(home: &Home) -> Result<()> {
    let lock = fs::File::open(home.path("data/spool/worker/lock"))?;
    lock.lock()?;
    let stop = json!({"hook_event_name": "Stop", "session_id": "live", "cwd": home.arg("shop"), "transcript_path": home.arg(LIVE)});
    home.run_with_input(&["hook", "claude-code"], stop.to_string());
    Ok(())
}

/// The milliseconds spent by the processes that `work` runs. They are counted in steps of ten, which evens
/// out over many rounds.
fn cpu_of<T>(work: impl FnOnce() -> T) -> Result<f64> {
    let before = cpu_of_children()?;
    work();
    Ok(cpu_of_children()? - before)
}

fn cpu_of_children() -> Result<f64> {
    let stat = fs::read_to_string("/proc/self/stat")?;
    let (_, fields) = stat.rsplit_once(") ").context("/proc/self/stat has no name")?;
    let user_and_system = fields.split(' ').skip(13).take(2);
    Ok(10.0 * user_and_system.filter_map(|ticks| ticks.parse::<f64>().ok()).sum::<f64>())
}
