use serde_json::{Value, json};
use wellworn_core::digest::sha256;

use crate::{home, lesson};

fn counts(rows: &Value) -> Vec<Value> {
    rows.as_array()
        .unwrap()
        .iter()
        .map(|row| json!([row["host"], row["user_turns"], row["tool_calls"], row["failed_tool_calls"]]))
        .collect()
}

#[test]
fn each_host_is_recognised_by_content() {
    let home = home();
    let session = lesson(1, "/srv/shop");
    home.write("history/a.txt", session.claude_code());
    home.write("history/b", zstd::encode_all(session.codex().as_bytes(), 0).unwrap());
    home.write("history/c.json", session.gemini_cli(&sha256("/srv/shop")));
    home.write("history/d.jsonl", format!("{:#}", session.opencode()));
    home.write("history/e.log", session.pi());
    home.write("history/notes.md", "# Not a transcript\n");
    let hosts = ["claude-code", "codex", "gemini-cli", "opencode", "pi"];
    assert_eq!(
        counts(&home.json(&["sessions", &home.arg("history")])),
        hosts.map(|host| json!([host, 1, 3, 1]))
    );
}

#[test]
fn files_as_people_save_them_count_the_same() {
    let home = home();
    let session = lesson(1, "/srv/shop");
    for clean in [session.pi(), format!("{:#}", session.opencode()), session.opencode().to_string()] {
        let utf16: Vec<u8> = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let saved = [
            format!("\u{feff}{clean}").into_bytes(),
            clean.replace('\n', "\r\n").into(),
            format!("\n{}", clean.trim_end()).into(),
            utf16,
        ];
        let expected = counts(&home.json(&["sessions", &home.write("clean", &clean)]));
        for content in saved {
            let ran = home.run(&["sessions", "--json", &home.write("mes journées/é 1.jsonl", content)]);
            assert_eq!((counts(&serde_json::from_str(&ran.out).unwrap()), &*ran.err), (expected.clone(), ""));
        }
    }
}

#[test]
fn damage_costs_only_the_damaged_part() {
    let home = home();
    let session = lesson(1, "/srv/shop");
    let log = session.claude_code();
    let document = format!("{:#}", session.opencode());
    let compressed = zstd::encode_all(session.codex().as_bytes(), 0).unwrap();
    let bad_byte: Vec<u8> = log.bytes().map(|byte| if byte == b'G' { 0xff } else { byte }).collect();
    for (content, warning) in [
        (log.as_bytes()[..log.len() - 30].to_vec(), "line 8 is cut off"),
        (
            format!("{log}{{\"type\":\"hologram\",\"uuid\":\"u\",\"message\":{{\"role\":\"user\"}}}}\n")
                .into(),
            "line 9 is not a known record",
        ),
        (format!("garbage\n{log}").into(), "line 1 is not a known record"),
        (bad_byte, "line 1 has bytes that are not UTF-8"),
        (document.as_bytes()[..document.len() - 30].to_vec(), "it is cut off or damaged after message 4"),
        ([&compressed[..], &compressed[..20]].concat(), "it breaks off"),
    ] {
        let ran = home.run(&["sessions", "--json", &home.write("torn.jsonl", content)]);
        let rows: Value = serde_json::from_str(&ran.out).unwrap();
        assert_eq!((&rows[0]["user_turns"], &rows[0]["tool_calls"]), (&json!(1), &json!(3)), "{warning}");
        assert!(ran.err.contains(&format!("torn.jsonl: {warning}")), "{}", ran.err);
    }
}

#[test]
fn what_is_no_transcript_is_an_error() {
    let home = home();
    for content in
        [&b"hello\n"[..], b"{\n\"name\": \"shop\"\n}", b"{\"a\":1}\n{\"a\":2}\n", b"\x89PNG\0\0", b""]
    {
        let file = home.write("other/file.jsonl", content);
        for command in ["sessions", "learn"] {
            assert!(home.fails(&[command, &file]).contains("file.jsonl is not a transcript"));
            assert!(home.fails(&[command, &home.arg("other")]).contains("found no transcript"));
        }
    }
    assert!(home.fails(&["sessions", "missing"]).contains("cannot read missing"));
}
