//! Wall time and peak memory of whole processes.

use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use wellworn_testkit::Home;

pub type TimedCommand<'a> = (&'a str, Box<dyn Fn() -> Command + 'a>);

/// A command's name, and its sorted times with each binary.
pub type RaceResult<'a> = (&'a str, Vec<Vec<f64>>);

pub fn milliseconds(command: &mut Command) -> Result<f64> {
    command.stdout(Stdio::null()).stderr(Stdio::null());
    let start = Instant::now();
    let status = command.status()?;
    let elapsed = start.elapsed().as_secs_f64() * 1000.0;
    ensure!(status.success(), "{command:?} failed");
    Ok(elapsed)
}

/// Runs the contenders in turn, after one round to warm the cache, so that drift hits all alike.
/// Returns each one's times, sorted.
pub fn race(rounds: usize, contenders: &[TimedCommand]) -> Result<Vec<Vec<f64>>> {
    let mut times = vec![Vec::new(); contenders.len()];
    for round in 0..=rounds {
        for ((_, make), times) in contenders.iter().zip(&mut times) {
            times.extend(Some(milliseconds(&mut make())?).filter(|_| round > 0));
        }
    }
    times.iter_mut().for_each(|times| times.sort_by(f64::total_cmp));
    Ok(times)
}

pub fn percentile(sorted: &[f64], percent: usize) -> f64 {
    sorted[(sorted.len() - 1) * percent / 100]
}

/// Prints and returns each contender's median.
pub fn medians(rounds: usize, contenders: &[TimedCommand]) -> Result<Vec<f64>> {
    let medians: Vec<f64> = race(rounds, contenders)?.iter().map(|times| percentile(times, 50)).collect();
    contenders.iter().zip(&medians).for_each(|((name, _), median)| println!("{median:9.1} ms  {name}"));
    Ok(medians)
}

/// Races the same list of commands for each binary.
pub fn race_binaries(rounds: usize, binaries: Vec<Vec<TimedCommand<'_>>>) -> Result<Vec<RaceResult<'_>>> {
    let mut results: Vec<RaceResult> = Vec::new();
    for (name, _) in &binaries[0] {
        results.push((name, Vec::new()));
    }
    let contenders: Vec<TimedCommand> = binaries.into_iter().flatten().collect();
    let commands = results.len();
    for (index, times) in race(rounds, &contenders)?.into_iter().enumerate() {
        results[index % commands].1.push(times);
    }
    Ok(results)
}

/// Prints each command's median for each binary.
pub fn compare(rounds: usize, binaries: Vec<Vec<TimedCommand>>) -> Result<()> {
    for (name, times) in race_binaries(rounds, binaries)? {
        let medians: Vec<f64> = times.iter().map(|times| percentile(times, 50)).collect();
        println!("{}  {name}", side_by_side(&medians));
    }
    Ok(())
}

/// This binary's time, and if there is another, its time and the ratio of the two.
pub fn side_by_side(times: &[f64]) -> String {
    match times {
        [own, other] => format!("{own:9.1} ms, beside {other:8.1} ({:5.2})", own / other),
        _ => format!("{:9.1} ms", times[0]),
    }
}

/// Writes back the files just made, which would otherwise be timed too.
pub fn flush_disks() -> Result<()> {
    Command::new("sync").status()?;
    Ok(())
}

/// `command` under GNU time, for [`peak_megabytes`].
pub fn metered(home: &Home, command: &Command) -> Command {
    let mut timed = home.program("/usr/bin/time");
    timed
        .args(["-q", "-f", "%M", "-o", &home.arg("memory")])
        .arg(command.get_program())
        .args(command.get_args());
    timed
}

pub fn peak_megabytes(home: &Home) -> Result<f64> {
    Ok(home.read("memory").trim().parse::<f64>()? / 1024.0)
}

/// Wall milliseconds and peak resident megabytes.
pub fn with_memory(home: &Home, command: &Command) -> Result<(f64, f64)> {
    let wall = milliseconds(&mut metered(home, command)).context("measuring memory needs GNU time")?;
    Ok((wall, peak_megabytes(home)?))
}
