//! The server under load on loopback. It runs on PostgreSQL when `WELLWORN_TEST_DATABASE_URL` is set.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use wellworn_core::instance::{Instance, TokenMaker};
use wellworn_core::library::{Library, Scope, Surroundings};
use wellworn_core::store::Store;
use wellworn_testkit::{Home, HttpClient, Served};

use crate::Bench;
use crate::timing::percentile;

const SKILLS: usize = 50;
const CONNECTIONS: usize = 8;
const RECALLS_AN_ACCOUNT: usize = 30;
const EXCHANGES_AN_ACCOUNT: usize = 15;

struct SeededAccount {
    token: String,
    /// The name of one of its learned skills.
    skill: String,
}

pub fn run(bench: &Bench) -> Result<()> {
    let home = bench.home();
    println!(
        "On {}, {CONNECTIONS} connections",
        if home.database_url.is_some() { "PostgreSQL" } else { "SQLite" }
    );
    let accounts = seed(&home, &bench.json_lines("recall/skills.jsonl")?, bench.accounts)?;
    let queries = bench.json_lines("recall/queries.jsonl")?;
    let round = |number: usize| number / accounts.len();
    let prompt = |number: usize| &queries[(number + round(number)) % queries.len()]["query"];
    if home.database_url.is_none() {
        // Seeding takes so long that the system may have dropped the first accounts from its cache.
        std::io::copy(&mut std::fs::File::open(home.path("data/wellworn.db"))?, &mut std::io::sink())?;
    }
    let server = Served::start(home.command(&["serve", "--listen", "127.0.0.1:0"]));

    // With no `state`, each answer also carries the whole catalogue, which is the most that a recall does.
    let recall = |client: &HttpClient, number: usize| {
        let reply = client.send("POST /v1/recall", json!({"prompt": prompt(number), "file": "src/main.rs"}));
        reply.status == 200 && reply.text.contains("<wellworn-catalogue>")
    };
    load("first recall of each account", &server, &accounts, 1, recall)?;
    load("recalls", &server, &accounts, RECALLS_AN_ACCOUNT, recall)?;
    load("exchanges", &server, &accounts, EXCHANGES_AN_ACCOUNT, |client, number| {
        let skill = &accounts[number % accounts.len()].skill;
        let reply = client.send("POST /v1/exchanges", exchange(number, round(number), prompt(number), skill));
        reply.status == 200 && reply.text.contains("queued")
    })?;
    let sent = accounts.len() * EXCHANGES_AN_ACCOUNT;
    ensure!(
        home.sql("SELECT CAST(count(*) AS TEXT) FROM exchanges") == [sent.to_string()],
        "exchanges were lost"
    );
    let status = std::fs::read_to_string(format!("/proc/{}/status", server.child.id())).unwrap_or_default();
    if let Some(peak) = status.lines().find_map(|line| line.strip_prefix("VmHWM:")) {
        println!("peak memory {}", peak.trim());
    }
    Ok(())
}

/// Gives each account its own run of the real skills, half of them as learned ones, and switches its learning on.
fn seed(home: &Home, real_skills: &[Value], count: usize) -> Result<Vec<SeededAccount>> {
    home.ok(&["admin", "set", "providers.team.base_url", "http://127.0.0.1:9"]);
    let store = match &home.database_url {
        Some(url) => Store::open_url(url)?,
        None => Store::open_file(&home.path("data/wellworn.db"))?,
    };
    let instance = Instance::prepare(&store)?;
    let mut real_skills = real_skills.iter().cycle();
    let mut seeded = Vec::new();
    for number in 0..count {
        let account = instance.members().add(&format!("account-{number}"), false)?;
        instance.set_learning(&account, true)?;
        let project = instance.project(&account, "default", true)?;
        let library = Library::new(&store, &account.id, project, Surroundings::bare_server());
        let names = store.write(&account.id, || add_skills(&library, &mut real_skills))?;
        let skill = names.get(SKILLS - 1).context("too few skills load")?.clone();
        let token = instance.credentials().make_token(&account, "", TokenMaker::Account(&account))?.token;
        seeded.push(SeededAccount { token, skill });
    }
    Ok(seeded)
}

/// Returns their names. Every second one is a learned skill.
fn add_skills<'v>(
    library: &Library,
    real_skills: impl Iterator<Item = &'v Value>,
) -> wellworn_core::Result<Vec<String>> {
    let mut names = Vec::new();
    for real in real_skills.take(10 * SKILLS) {
        let name = wellworn_core::text::slug(real["id"].as_str().unwrap_or_default());
        let text = real["text"].as_str().unwrap_or_default();
        // A few of the real files do not load.
        let Ok(skill) = library.create(&name, Scope::Project, text.as_bytes()) else { continue };
        if names.len() % 2 == 1 {
            library.hand_back(&skill)?;
        }
        names.push(skill.name);
        if names.len() == SKILLS {
            break;
        }
    }
    Ok(names)
}

/// Five tool calls, so that no account reaches a review. Every fourth round uses a skill.
fn exchange(number: usize, round: usize, prompt: &Value, skill: &str) -> Value {
    json!({
        "conversation": format!("conversation-{}", round / 3), "id": number.to_string(), "provider": "team", "model": "large-1",
        "prompt": prompt, "triggered": if round.is_multiple_of(4) { vec![skill] } else { Vec::new() },
        "events": [
            {"type": "read", "path": "src/main.rs", "status": "ok"},
            {"type": "edit", "path": "src/main.rs", "status": "ok"},
            {"type": "shell", "command": "cargo fmt --all && cargo build", "status": "ok", "output": "   Compiling shop v0.1.0\n".repeat(40)},
            {"type": "shell", "command": "cargo test 2>&1 | tail -20", "status": "ok", "output": "test result: ok. 12 passed; 0 failed"},
            {"type": "tool", "status": "ok"},
            {"type": "text", "text": "The change is in, and the tests pass. ".repeat(10)},
        ],
    })
}

/// Goes through the accounts `rounds` times. A connection sends its next request once it has an answer.
fn load(
    what: &str,
    server: &Served,
    accounts: &[SeededAccount],
    rounds: usize,
    send: impl Fn(&HttpClient, usize) -> bool + Sync,
) -> Result<()> {
    let total = rounds * accounts.len();
    let next = AtomicUsize::new(0);
    let connection = || {
        let client = server.client();
        let mut times = Vec::new();
        loop {
            let number = next.fetch_add(1, Ordering::Relaxed);
            if number >= total {
                return Ok(times);
            }
            let sent = Instant::now();
            let is_right = send(&client.with_token(&accounts[number % accounts.len()].token), number);
            ensure!(is_right, "one of the {what} failed: {}", server.log());
            times.push(sent.elapsed().as_secs_f64() * 1000.0);
        }
    };

    let processes = [server.child.id(), std::process::id()];
    let cpu_before = processes.map(cpu_microseconds);
    let started = Instant::now();
    let outcomes = std::thread::scope(|scope| {
        let threads = [(); CONNECTIONS].map(|()| scope.spawn(connection));
        threads.map(|thread| thread.join().expect("the server answers"))
    });
    let rate = total as f64 / started.elapsed().as_secs_f64();
    let [server_cpu, own_cpu] =
        [0, 1].map(|index| (cpu_microseconds(processes[index]) - cpu_before[index]) / total);

    let mut times = Vec::new();
    for outcome in outcomes {
        times.extend(outcome?);
    }
    times.sort_by(f64::total_cmp);
    println!(
        "{rate:7.0} a second, median {:5.1} ms, 99th percentile {:5.1} ms, CPU {server_cpu:5} µs and {own_cpu:3} µs to ask  {what}",
        percentile(&times, 50),
        percentile(&times, 99)
    );
    Ok(())
}

/// A process's user and system time so far. 0 on a system other than Linux.
fn cpu_microseconds(process: u32) -> usize {
    const TICK_MICROSECONDS: usize = 10_000;
    let stat = std::fs::read_to_string(format!("/proc/{process}/stat")).unwrap_or_default();
    let after_name = stat.rsplit(')').next().unwrap_or_default();
    let ticks =
        after_name.split_whitespace().skip(11).take(2).filter_map(|field| field.parse::<usize>().ok());
    ticks.sum::<usize>() * TICK_MICROSECONDS
}
