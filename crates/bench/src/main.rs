//! Measures the release binary as whole processes, beside its peers. See docs/benchmarks.md.

mod commands;
mod delivery;
mod error_lines;
mod forms;
mod hooks;
mod library;
mod limits;
mod mining;
mod outcomes;
mod pi;
mod reading;
mod recall;
mod reviewing;
mod routes;
mod rule_weights;
mod server;
mod sync;
mod timing;
mod topics;
mod uses;
mod worker;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum};
use wellworn_testkit::Home;

#[derive(Parser)]
pub struct Bench {
    /// The folder that holds `transcripts/public` and `recall`
    data: PathBuf,
    /// What to measure [default: everything]
    #[arg(value_enum)]
    suites: Vec<Suite>,
    /// A folder in which `scripts/install-peers` has installed the peers
    #[arg(long)]
    peers: Option<PathBuf>,
    /// Another `wellworn`, such as the last release, to time in turn with this one in `library`, `hooks`, `commands` and `limits`
    #[arg(long, value_name = "BINARY")]
    beside: Option<PathBuf>,
    /// Time `reading` and `scale` on the Claude Code transcripts in this folder [default: DATA's]
    #[arg(long)]
    history: Option<PathBuf>,
    /// A folder with the archives of `transcripts/history` unpacked, for the suites that use whole histories
    #[arg(long)]
    histories: Option<PathBuf>,
    /// Score only the tuning half of the labels, and show what is missed; in `delivery`, show each skill
    #[arg(long)]
    tuning: bool,
    /// Write each session that `delivery` plays to this file, with the skills and when they came
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
    /// How many accounts `server` has. It sends 30 recalls and 15 exchanges for each
    #[arg(long, default_value_t = 1000)]
    accounts: usize,
    /// Print the table that is shipped as `word_counts.txt`, and measure nothing
    #[arg(long)]
    word_counts: bool,
    /// Print the table that is shipped as `rule_weights.txt`, and measure nothing
    #[arg(long, requires = "histories")]
    rule_weights: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Suite {
    /// The miner's drafts against labelled procedures
    Mining,
    /// Drafts and the backtest on whole histories, against their labels
    Topics,
    /// The CPU time of `learn` with ten times the sessions
    Growth,
    /// `sessions` and `learn` on 150 MB, beside the peers
    Reading,
    /// `learn` on up to 2 GB
    Scale,
    /// The worker's round after one new turn, with a long transcript and a long history
    Worker,
    /// Inputs at the stated limits, and past them
    Limits,
    /// What a reviewer is sent
    Packets,
    /// Redaction: false alarms, and time on hostile input
    Secrets,
    /// Importing, listing and changing real skills
    Library,
    /// `sync` with the real skills and a local remote
    Sync,
    /// Ranking and the threshold, in large and small libraries
    Recall,
    /// Hooks as whole processes
    Hooks,
    /// The other commands, and the MCP tools
    Commands,
    /// CPU time for each turn in Pi
    Pi,
    /// Recall on failure, on real history
    Backtest,
    /// The judgement of real uses of skills, against labels
    Outcomes,
    /// Error lines and hidden failures against labelled calls
    ErrorLines,
    /// Whether skills arrive in time, and only when needed, on whole histories
    Delivery,
    /// The server under load, with 1,000 accounts of 50 skills
    Server,
    /// Each route, page and form of the server
    Routes,
}

impl Bench {
    pub fn binary(&self) -> PathBuf {
        std::env::current_exe().expect("a running program has a path").with_file_name("wellworn")
    }

    pub fn home(&self) -> Home {
        Home::new(self.binary())
    }

    /// A home for this binary, and then one for the binary that it is timed beside. Each has a new copy, as
    /// after installing, since how a file lies in the page cache moves the time of its start by a fifth.
    pub fn homes(&self) -> Vec<Home> {
        let mut homes = Vec::new();
        for binary in [Some(self.binary()), self.beside.clone()].into_iter().flatten() {
            homes.push(Home::new(binary).with_own_copy());
        }
        homes
    }

    pub fn json_lines(&self, file: &str) -> Result<Vec<serde_json::Value>> {
        Ok(std::fs::read_to_string(self.data.join(file))?
            .lines()
            .map(serde_json::from_str)
            .collect::<Result<_, _>>()?)
    }

    pub fn transcripts(&self) -> PathBuf {
        self.data.join("transcripts/public")
    }
}

fn main() -> Result<()> {
    let mut bench = Bench::parse();
    bench.data = bench.data.canonicalize()?;
    bench.peers = bench.peers.map(|peers| peers.canonicalize()).transpose()?;
    if bench.word_counts {
        print!("{}", wellworn_core::search::word_counts(&recall::skills(&bench)?));
        return Ok(());
    }
    if let Some(histories) = bench.histories.as_ref().filter(|_| bench.rule_weights) {
        print!("{}", rule_weights::table(histories)?);
        return Ok(());
    }
    ensure!(bench.binary().exists(), "build the binary first: cargo build --release");
    for suite in
        Suite::value_variants().iter().filter(|suite| bench.suites.is_empty() || bench.suites.contains(suite))
    {
        println!(
            "\n## {}\n",
            suite.to_possible_value().and_then(|value| value.get_help().cloned()).unwrap_or_default()
        );
        match suite {
            Suite::Mining => mining::run(&bench)?,
            Suite::Topics => match &bench.histories {
                Some(histories) => {
                    topics::found(&bench, histories)?;
                    topics::shown(&bench, histories)?;
                }
                None => println!("Skipped: this needs --histories."),
            },
            Suite::Growth => topics::growth(&bench)?,
            Suite::Reading => reading::beside_peers(&bench)?,
            Suite::Packets => reviewing::packets(&bench)?,
            Suite::Secrets => reviewing::secrets(&bench)?,
            Suite::Library => library::run(&bench)?,
            Suite::Sync => sync::run(&bench)?,
            Suite::Recall => recall::quality(&bench)?,
            Suite::Hooks => hooks::run(&bench)?,
            Suite::Commands => commands::run(&bench)?,
            Suite::Pi => pi::run(&bench)?,
            Suite::Backtest => outcomes::backtest(&bench)?,
            Suite::Outcomes => match &bench.histories {
                Some(histories) => uses::run(histories, bench.tuning)?,
                None => println!("Skipped: this needs --histories."),
            },
            Suite::ErrorLines => match &bench.histories {
                Some(histories) => error_lines::run(histories, bench.tuning)?,
                None => println!("Skipped: this needs --histories."),
            },
            Suite::Delivery => match &bench.histories {
                Some(histories) => delivery::run(&bench, histories)?,
                None => println!("Skipped: this needs --histories."),
            },
            Suite::Server => server::run(&bench)?,
            Suite::Routes => routes::run(&bench)?,
            Suite::Limits => limits::run(&bench)?,
            Suite::Worker => worker::run(&bench)?,
            Suite::Scale => reading::at_scale(&bench)?,
        }
    }
    Ok(())
}
