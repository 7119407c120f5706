//! Speed of reading history. The input is a folder of Claude Code transcripts, copied with new ids
//! so that each copy is an independent session.

use std::fs;

use anyhow::{Result, ensure};
use regex::{Captures, Regex};
use wellworn_hosts::{Depth, Listing};
use wellworn_testkit::Home;

use crate::Bench;
use crate::timing::{self, TimedCommand};

const HISTORY: &str = "home/.claude/projects";
const LEARN: &[&str] = &["learn", "--all", "--reviewer", "none"];

struct CopiedHistory {
    originals: Vec<(String, String)>,
    copies: usize,
    bytes: usize,
}

impl CopiedHistory {
    fn new(bench: &Bench) -> Result<CopiedHistory> {
        let folder = bench.history.clone().unwrap_or_else(|| bench.transcripts().join("claude-code"));
        let mut originals: Vec<(String, String)> = Vec::new();
        for transcript in Listing::of_paths(&[folder])?.transcripts {
            let header = transcript.read(Depth::Header, &[]);
            if header.is_ok_and(|header| header.session.host == "claude-code") {
                let mut name = transcript.path.file_name().unwrap_or_default().to_string_lossy().into_owned();
                if originals.iter().any(|(taken, _)| *taken == name) {
                    name = format!("{}-{name}", originals.len());
                }
                originals.push((name, fs::read_to_string(&transcript.path)?));
            }
        }
        ensure!(!originals.is_empty(), "found no transcript of Claude Code");
        Ok(CopiedHistory { originals, copies: 0, bytes: 0 })
    }

    fn files(&self) -> usize {
        self.copies * self.originals.len()
    }

    fn grow_until(&mut self, home: &Home, is_enough: impl Fn(&CopiedHistory) -> bool) -> Result<()> {
        let id = Regex::new(r#"(?-u)(\b[0-9a-f]{8}-[0-9a-f]{4}-|"toolu_|"msg_|"req_)\w{4}"#)?;
        while !is_enough(self) {
            for (name, text) in &self.originals {
                let renew = |text| {
                    id.replace_all(text, |found: &Captures| format!("{}{:04x}", &found[1], self.copies))
                };
                self.bytes += text.len();
                home.write(
                    &format!("{HISTORY}/copy-{}/{}", self.copies, renew(name)),
                    renew(text).as_bytes(),
                );
            }
            self.copies += 1;
        }
        Ok(())
    }
}

fn forgetting(home: &Home, arguments: &[&str]) -> std::process::Command {
    fs::remove_dir_all(home.path("data")).ok();
    home.command(arguments)
}

pub fn beside_peers(bench: &Bench) -> Result<()> {
    let (home, mut history) = (bench.home(), CopiedHistory::new(bench)?);
    history.grow_until(&home, |history| history.bytes >= 150_000_000)?;
    println!("{} files, {} MB; median of 9", history.files(), history.bytes / 1_000_000);
    let peer = |program: &str, arguments: &str| {
        let mut command = home.program(bench.peers.clone().unwrap_or_default().join(program));
        command.args(arguments.split(' '));
        command
    };
    let mut contenders: Vec<TimedCommand> = vec![
        ("sessions --all --json", Box::new(|| home.command(&["sessions", "--all", "--json"]))),
        ("first learn --all --reviewer none", Box::new(|| forgetting(&home, LEARN))),
    ];
    if bench.peers.is_some() {
        contenders
            .push(("ccusage, native binary", Box::new(|| peer("ccusage", "claude daily --offline --json"))));
        let harvest =
            "harvest --scope all --source claude --backend mock --lookback-hours 0 --max-sessions 1000";
        contenders.push(("skillopt-sleep harvest", Box::new(|| peer("python/bin/skillopt-sleep", harvest))));
    }
    if let [sessions, learn, ccusage, harvest] = timing::medians(9, &contenders)?[..] {
        println!("sessions / ccusage: {:.2}; learn / harvest: {:.2}", sessions / ccusage, learn / harvest);
    }
    history.grow_until(&home, |history| history.files() >= 1000)?;
    println!("{} files, nothing new", history.files());
    timing::medians(21, &[("learn --all --reviewer none", Box::new(|| home.command(LEARN)))])?;
    Ok(())
}

pub fn at_scale(bench: &Bench) -> Result<()> {
    let (home, mut history) = (bench.home(), CopiedHistory::new(bench)?);
    for megabytes in [500, 1000, 2000] {
        history.grow_until(&home, |history| history.bytes >= megabytes * 1_000_000)?;
        // One project holds it all, which is the miner's worst case.
        let arguments = ["learn", &home.arg(HISTORY), "--project", &home.arg("shop"), "--reviewer", "none"];
        let mut runs = (0..3)
            .map(|_| timing::with_memory(&home, &forgetting(&home, &arguments)))
            .collect::<Result<Vec<_>>>()?;
        runs.sort_by(|a, b| a.0.total_cmp(&b.0));
        println!(
            "{:5} MB in {:5} files: {:6.0} ms, {:4.0} MB resident",
            history.bytes / 1_000_000,
            history.files(),
            runs[1].0,
            runs[1].1
        );
    }
    Ok(())
}
