//! Seeded properties of the readers.

use wellworn_core::evidence::Evidence;
use wellworn_core::evidence::Session;
use wellworn_core::learn::review::Turns;
use wellworn_hosts::{Depth, Listing};
use wellworn_testkit::{Random, Transcript};

const PIECES: &[&str] = &[
    "make",
    " ",
    "test",
    " && ",
    "|",
    "\"",
    "'",
    "\\",
    "\n",
    "é",
    "日本",
    "$(",
    "{",
    "<",
    "\u{1b}[0m",
    "error: ",
];

fn read(bytes: &[u8]) -> Option<Session> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    Some(
        Listing::of_paths(&[file.path().into()]).ok()?.transcripts[0]
            .read(Depth::Conversation, &[])
            .ok()?
            .session,
    )
}

#[test]
fn every_format_gives_the_same_counts_and_damage_never_crashes_a_reader() {
    let rounds: u64 = std::env::var("WELLWORN_FUZZ_ROUNDS").map_or(1500, |rounds| rounds.parse().unwrap());
    for seed in 0..rounds / 15 {
        let mut random = Random(seed);
        let mut transcript = Transcript::new(1, "/srv/shop");
        let mut counts = (0, 0, 0);
        for _ in 0..=random.below(3) {
            transcript = transcript.prompt(&format!("Do {}", random.text(PIECES, 5)));
            for _ in 0..random.below(4) {
                let exit = random.below(2);
                transcript = transcript.shell(
                    &format!("make {}", random.text(PIECES, 5)),
                    2 * exit as i32,
                    &random.text(PIECES, 8),
                );
                counts = (counts.0, counts.1 + 1, counts.2 + exit);
            }
            (transcript, counts.0) = (transcript.answer("Done."), counts.0 + 1);
        }
        for text in [
            transcript.claude_code(),
            transcript.codex(),
            transcript.pi(),
            transcript.gemini_cli("hash"),
            transcript.opencode().to_string(),
            transcript.copilot_cli(),
            transcript.cursor(),
        ] {
            let session = read(text.as_bytes()).unwrap();
            assert_eq!(
                (session.user_turns(), session.tool_calls(), session.failed_tool_calls()),
                (counts.0, counts.1, if session.host == "cursor" { 0 } else { counts.2 }),
                "seed {seed}, {}",
                session.host
            );
            let mut damaged = text.into_bytes();
            let wounds = 1 + random.below(4);
            for _ in 0..wounds {
                let at = random.below(damaged.len());
                damaged.splice(
                    at..(at + random.below(12)).min(damaged.len()),
                    random.text(PIECES, 2).bytes().chain([random.below(256) as u8]),
                );
            }
            if let Some(session) = read(&damaged) {
                // A damaged id can make two calls of one.
                assert!(session.tool_calls() <= counts.1 + wounds, "seed {seed}");
                drop((Evidence::of(&session, "/srv/shop"), Turns::of(&session, "/srv/shop", None, 0)));
            }
        }
    }
}
