//! Time and memory at the stated limits, and past them.

use std::fs::File;
use std::io::{BufWriter, Write};

use anyhow::Result;
use wellworn_testkit::{Home, Transcript};

use crate::{Bench, timing};

const MEGABYTE: usize = 1 << 20;
const LEARN: &[&str] = &["learn", "../input", "--project", ".", "--reviewer", "none"];

type Pieces = Box<dyn Iterator<Item = String>>;

pub fn run(bench: &Bench) -> Result<()> {
    // One session's exchanges, each with this much output.
    let transcript = |exchanges: usize, bytes: usize| {
        let output = "a line of a test's output\n".repeat(bytes / 27);
        (0..exchanges).map(move |day| {
            let exchange = Transcript::new(day as i64, "/srv/shop").prompt("Test it.");
            let id = exchange.id();
            let text = exchange.fail("make test", &output).ok("make deps").ok("make test").answer("Done.");
            text.claude_code().replace(&id, "one-session")
        })
    };
    let filler = |megabytes: usize| (0..megabytes).map(|_| "word ".repeat(MEGABYTE / 5));
    let after = |start: &str, megabytes| [start.to_owned()].into_iter().chain(filler(megabytes));
    let document = "{\n\"sessionId\": \"a\", \"projectHash\": \"b\", \"messages\": [{\"content\": \"";
    let cases = || -> [(&str, &[&str], Pieces); 7] {
        [
            ("a transcript of 1 GB", LEARN, Box::new(transcript(16_000, 64 << 10))),
            ("a line of 50 MB", LEARN, Box::new(transcript(1, 50 * MEGABYTE))),
            ("a line of 500 MB, past the limit", LEARN, Box::new(transcript(1, 500 * MEGABYTE))),
            ("a JSON document of 1.1 GB, past the limit", LEARN, Box::new(after(document, 1100))),
            ("a skill of 500 MB, past the limit", &["import", "../input"], Box::new(after("---\n", 500))),
            ("a prompt of 60 MB", &["recall", "-"], Box::new(filler(60))),
            ("a hook's payload of 500 MB, past the limit", &["hook", "codex"], Box::new(filler(500))),
        ]
    };
    for ((label, arguments, pieces), (_, _, same_pieces)) in cases().into_iter().zip(cases()) {
        let labelled = [(label.to_owned(), pieces), (format!("beside: {label}"), same_pieces)];
        for (home, (label, pieces)) in bench.homes().into_iter().zip(labelled) {
            write_input(&home, pieces)?;
            measure(&home, arguments, &label)?;
        }
    }
    Ok(())
}

fn measure(home: &Home, arguments: &[&str], label: &str) -> Result<()> {
    let mut command = timing::metered(home, &home.command(arguments));
    let started = std::time::Instant::now();
    let output = command.stdin(File::open(home.path("input"))?).output()?;
    let seconds = started.elapsed().as_secs_f64();
    let memory = timing::peak_megabytes(home)?;
    let said = String::from_utf8_lossy(&output.stderr);
    println!("{seconds:6.2} s, {memory:5.0} MB  {label}. {}", said.lines().next().unwrap_or_default());
    Ok(())
}

fn write_input(home: &Home, mut pieces: Pieces) -> std::io::Result<()> {
    let mut file = BufWriter::new(File::create(home.path("input"))?);
    pieces.try_for_each(|piece| file.write_all(piece.as_bytes()))?;
    file.flush()
}
