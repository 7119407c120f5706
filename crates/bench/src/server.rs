//! The server under load on loopback. It runs on PostgreSQL when `WELLWORN_TEST_DATABASE_URL` is set.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use wellworn_core::instance::{Instance, TokenMaker};
use wellworn_core::library::{Library, Scope, Skill, Surroundings};
use wellworn_core::store::Store;
use wellworn_testkit::{Home, HttpClient, Served};

use crate::Bench;
use crate::timing::percentile;

const ACCOUNTS: usize = 1000;
const SKILLS: usize = 50;
const CONNECTIONS: usize = 8;
const RECALLS: usize = 30_000;
const EXCHANGES: usize = 15_000;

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
    let accounts = seed(&home, &bench.json_lines("recall/skills.jsonl")?)?;
    let queries = bench.json_lines("recall/queries.jsonl")?;
    let prompt = |number: usize| &queries[(number + number / ACCOUNTS) % queries.len()]["query"];
    let server = Served::start(home.command(&["serve", "--listen", "127.0.0.1:0"]));

    // With no `state`, each answer also carries the whole catalogue, which is the most that a recall does.
    let recall = |client: &HttpClient, number: usize| {
        let reply = client.send("POST /v1/recall", json!({"prompt": prompt(number), "file": "src/main.rs"}));
        reply.status == 200 && reply.text.contains("<wellworn-catalogue>")
    };
    load("first recall of each account", &server, &accounts, ACCOUNTS, recall)?;
    load("recalls", &server, &accounts, RECALLS, recall)?;
    load("exchanges", &server, &accounts, EXCHANGES, |client, number| {
        let reply = client
            .send("POST /v1/exchanges", exchange(number, prompt(number), &accounts[number % ACCOUNTS].skill));
        reply.status == 200 && reply.text.contains("queued")
    })?;
    ensure!(
        home.sql("SELECT CAST(count(*) AS TEXT) FROM exchanges") == [EXCHANGES.to_string()],
        "exchanges were lost"
    );
    let status = std::fs::read_to_string(format!("/proc/{}/status", server.child.id())).unwrap_or_default();
    status
        .lines()
        .filter_map(|line| line.strip_prefix("VmHWM:"))
        .for_each(|peak| println!("peak memory {}", peak.trim()));
    Ok(())
}

/// Gives each account its own run of the real skills, half of them as learned ones, and switches its learning on.
fn seed(home: &Home, skills: &[Value]) -> Result<Vec<SeededAccount>> {
    home.ok(&["admin", "set", "providers.team.base_url", "http://127.0.0.1:9"]);
    let store = match &home.database_url {
        Some(url) => Store::open_url(url)?,
        None => Store::open_file(&home.path("data/wellworn.db"))?,
    };
    let instance = Instance::prepare(&store)?;
    let mut skills = skills
        .iter()
        .cycle()
        .filter_map(|it| Some((wellworn_core::text::slug(it["id"].as_str()?), it["text"].as_str()?)));
    let mut add = |number: usize| {
        let account = instance.members().add(&format!("account-{number}"), false)?;
        instance.set_learning(&account, true)?;
        let project = instance.project(&account, "default", true)?;
        let library = Library::new(&store, &account.id, project, Surroundings::bare_server());
        // A few of the real files do not load.
        let created = skills
            .by_ref()
            .take(10 * SKILLS)
            .filter_map(|(name, text)| library.create(&name, Scope::Project, text.as_bytes()).ok());
        let learned = |skill: Skill| library.hand_back(&skill);
        let all = store.write(&account.id, || {
            created
                .take(SKILLS)
                .enumerate()
                .map(|(index, skill)| if index % 2 == 1 { learned(skill) } else { Ok(skill) })
                .collect::<Result<Vec<_>, _>>()
        })?;
        let skill = all.get(SKILLS - 1).context("too few skills load")?.name.clone();
        Ok(SeededAccount {
            token: instance.credentials().make_token(&account, "", TokenMaker::Account(&account))?.token,
            skill,
        })
    };
    (0..ACCOUNTS).map(&mut add).collect()
}

/// Five tool calls, so that no account reaches a review. Every fourth round uses a skill.
fn exchange(number: usize, prompt: &Value, skill: &str) -> Value {
    let round = number / ACCOUNTS;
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

/// Sends `total` requests, to each account in turn. A connection sends its next once it has an answer.
fn load(
    what: &str,
    server: &Served,
    accounts: &[SeededAccount],
    total: usize,
    send: impl Fn(&HttpClient, usize) -> bool + Sync,
) -> Result<()> {
    let (next, started) = (AtomicUsize::new(0), Instant::now());
    let connection = || {
        let client = server.client();
        let numbers = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed))
            .take_while(|number| *number < total);
        let timed = |number: usize| {
            let sent = Instant::now();
            send(&client.with_token(&accounts[number % ACCOUNTS].token), number)
                .then(|| sent.elapsed().as_secs_f64() * 1000.0)
        };
        numbers.map(timed).collect::<Vec<_>>()
    };
    let times: Option<Vec<f64>> = std::thread::scope(|scope| {
        [(); CONNECTIONS]
            .map(|()| scope.spawn(connection))
            .into_iter()
            .flat_map(|it| it.join().expect("the server answers"))
            .collect()
    });
    let rate = total as f64 / started.elapsed().as_secs_f64();
    let mut times = times.with_context(|| format!("one of the {what} failed: {}", server.log()))?;
    times.sort_by(f64::total_cmp);
    println!(
        "{rate:7.0} a second, median {:5.1} ms, 99th percentile {:5.1} ms  {what}",
        percentile(&times, 50),
        percentile(&times, 99)
    );
    Ok(())
}
