//! What upkeep makes of real sessions: the backtest, and the turns that count as rejected.

use anyhow::Result;
use wellworn_core::{digest, files, text, upkeep};
use wellworn_hosts::{Depth, Listing};

use crate::Bench;

pub fn backtest(bench: &Bench) -> Result<()> {
    for project in files::entries(&bench.transcripts())
        .iter()
        .flat_map(|host| files::entries(host))
        .filter(|it| it.is_dir())
    {
        println!(
            "{}  {}",
            bench.home().json(&["backtest", &project.to_string_lossy()]),
            project.file_name().unwrap_or_default().display()
        );
    }
    Ok(())
}

/// Prints a fixed sample of turns with the rule's verdict, for a reader to check.
pub fn sample(bench: &Bench) -> Result<()> {
    let mut turns = Vec::new();
    for reading in Listing::of_paths(&[bench.transcripts()])?
        .transcripts
        .iter()
        .filter_map(|it| it.read(Depth::Conversation, &[]).ok())
    {
        let pairs = reading.session.exchanges.windows(2).filter(|pair| {
            reading.session.started_by != wellworn_core::evidence::StartedBy::Agent
                && pair[0].calls().next().is_some()
        });
        turns.extend(pairs.filter_map(|pair| {
            Some((
                upkeep::rejection(&pair[0], Some(&pair[1])),
                text::shorten(pair[1].prompt.as_ref()?, 150).replace('\n', " "),
            ))
        }));
    }
    turns.sort_by_cached_key(|(_, next)| digest::sha256(next));
    turns.dedup();
    let (rejected, accepted): (Vec<_>, Vec<_>) =
        turns.into_iter().partition(|(verdict, _)| verdict.is_some());
    println!(
        "{} turns count as rejected and {} as accepted. Each with the next message:",
        rejected.len(),
        accepted.len()
    );
    rejected
        .iter()
        .take(50)
        .chain(accepted.iter().take(70))
        .for_each(|(verdict, next)| println!("{}: {next}", verdict.unwrap_or("accepted")));
    Ok(())
}
