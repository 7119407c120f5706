//! Reading a growing transcript in pieces gives what reading it whole gives.

use std::path::Path;

use serde_json::{Value, json};
use wellworn_hosts::{Cursor, Depth, Listing, TranscriptPiece};
use wellworn_testkit::{Random, Transcript};

/// Keeps a transcript's exchanges as the store does, and checks them after every read.
#[derive(Default)]
struct Follower {
    cursor: Option<Cursor>,
    exchanges: Vec<String>,
    pieces: usize,
}

impl Follower {
    fn catch_up(&mut self, path: &Path, case: &str) {
        let transcript = Listing::of_paths(&[path.into()]).unwrap().transcripts.remove(0);
        let whole = transcript.read(Depth::Conversation, &[]).unwrap();
        let piece = transcript.read_from(self.cursor.as_ref(), Depth::Conversation, &[]).unwrap();
        self.exchanges.truncate(piece.exchanges_before);
        self.exchanges.extend(exchanges(&piece));
        assert_eq!(self.exchanges, exchanges(&whole), "{case}");
        assert_eq!(header(&piece), header(&whole), "{case}");
        if whole.session.host == "copilot-cli" {
            assert_eq!(piece.session.provider, whole.session.provider, "{case}");
        }
        assert_eq!(piece.cursor, whole.cursor, "{case}");
        if piece.exchanges_before > 0 {
            self.pieces += 1;
        }
        self.cursor = piece.cursor;
    }
}

fn exchanges(piece: &TranscriptPiece) -> Vec<String> {
    piece.session.exchanges.iter().map(|exchange| format!("{exchange:?}")).collect()
}

fn header(piece: &TranscriptPiece) -> String {
    let session = &piece.session;
    format!("{:?}", (&session.id, &session.folder, &session.parent, session.started_by, session.script_key))
}

/// Made-up rows, each with its own id and a later time than the one before.
struct RandomRows {
    random: Random,
    rows: Vec<Value>,
}

type AddRow = fn(&mut RandomRows);

impl RandomRows {
    fn id(&self) -> String {
        format!("r{}", self.rows.len())
    }

    /// Mostly the last row, sometimes one a little or far before it.
    fn earlier_id(&mut self) -> String {
        let back = [1, 1, 1, 2, 3, 5, 8, 30][self.random.below(8)];
        format!("r{}", self.rows.len().saturating_sub(back))
    }

    fn push(&mut self, mut row: Value) {
        row["timestamp"] = json!(1_800_000_000_000 + self.rows.len() as i64 * 1000);
        self.rows.push(row);
    }

    fn claude_code(&mut self) {
        let id = self.id();
        let earlier = self.earlier_id();
        let mut parent = format!("r{}", self.rows.len().saturating_sub(1));
        let result = |text: String| json!([{"type": "tool_result", "tool_use_id": earlier, "content": text}]);
        let (kind, content) = match self.random.below(14) {
            0..=2 => ("user", json!(format!("Do {id}"))),
            3 => {
                parent = earlier;
                ("user", json!("Do it another way"))
            }
            4 | 5 => (
                "assistant",
                json!([{"type": "tool_use", "id": id, "name": "Bash", "input": {"command": "make"}}]),
            ),
            6 | 7 => ("user", result("done".into())),
            8 => ("user", result("Command running in background with ID: b1.".into())),
            9 => (
                "user",
                json!("<task-notification><task-id>b1</task-id><status>failed</status></task-notification>"),
            ),
            10 => (
                "user",
                json!(
                    ["<bash-input>make</bash-input>", "<bash-stdout>x</bash-stdout>"][self.random.below(2)]
                ),
            ),
            11 => ("system", json!("")),
            _ => ("assistant", json!([{"type": "text", "text": "Done."}])),
        };
        self.push(
            json!({"type": kind, "uuid": id, "parentUuid": parent, "sessionId": "s", "cwd": "/srv/shop",
            "entrypoint": "sdk-ts", "message": {"content": content}}),
        );
    }

    fn codex(&mut self) {
        let id = self.id();
        let earlier = self.earlier_id();
        let call = |name: &str, arguments: Value| json!({"type": "function_call", "call_id": id, "name": name, "arguments": arguments.to_string()});
        let output = |text: &str| json!({"type": "function_call_output", "call_id": earlier, "output": text});
        let (kind, payload) = match self.random.below(16) {
            _ if self.rows.is_empty() => {
                ("session_meta", json!({"id": "s", "cwd": "/srv/shop", "source": "exec"}))
            }
            0..=3 => ("event_msg", json!({"type": "user_message", "message": format!("Do {id}")})),
            4 => ("turn_context", json!({"cwd": format!("/srv/shop/{id}")})),
            5 => ("response_item", call("exec_command", json!({"cmd": "make"}))),
            6 => ("response_item", call("write_stdin", json!({"session_id": 7}))),
            7 => ("response_item", output("Process running with session ID 7\nOutput:\n")),
            8 | 9 => ("response_item", output("Process exited with code 2\nOutput:\nerror: no")),
            10 => (
                "response_item",
                json!({"type": "custom_tool_call", "call_id": id, "name": "exec", "input": "tools.exec_command({cmd:'make'})"}),
            ),
            11 => ("response_item", output("Script completed\nOutput:\nfine")),
            12 => (
                "event_msg",
                json!({"type": "exec_command_end", "call_id": id, "command": "make", "exit_code": 1}),
            ),
            13 => ("event_msg", json!({"type": "thread_rolled_back", "num_turns": self.random.below(3)})),
            _ => ("event_msg", json!({"type": "task_complete"})),
        };
        self.push(json!({"type": kind, "payload": payload}));
    }

    fn pi(&mut self) {
        let id = self.id();
        let earlier = self.earlier_id();
        let mut parent = format!("r{}", self.rows.len().saturating_sub(1));
        let message = match self.random.below(8) {
            _ if self.rows.is_empty() => {
                return self.push(json!({"type": "session", "id": id, "cwd": "/srv/shop"}));
            }
            0 | 1 => json!({"role": "user", "content": format!("Do {id}")}),
            2 => return self.push(json!({"type": "branch_summary", "id": id, "parentId": earlier})),
            3 => {
                json!({"role": "assistant", "content": [{"type": "toolCall", "id": id, "name": "bash", "arguments": {"command": "make"}}]})
            }
            4 | 5 => {
                parent.clone_from(&earlier);
                json!({"role": "toolResult", "toolCallId": earlier, "content": "done"})
            }
            _ => json!({"role": "assistant", "stopReason": "stop", "content": "Done."}),
        };
        self.push(json!({"type": "message", "id": id, "parentId": parent, "message": message}));
    }

    fn copilot_cli(&mut self) {
        let id = self.id();
        let earlier = self.earlier_id();
        let call = |tool: &str, arguments: Value| json!({"toolCallId": id, "toolName": tool, "arguments": arguments});
        let result =
            |text: &str| json!({"toolCallId": earlier, "success": true, "result": {"content": text}});
        let (kind, data) = match self.random.below(22) {
            _ if self.rows.is_empty() => {
                ("session.start", json!({"sessionId": "s", "context": {"cwd": "/srv/shop"}}))
            }
            0..=4 => ("user.message", json!({"content": format!("Do {id}")})),
            5 | 6 => ("tool.execution_start", call("bash", json!({"command": "make"}))),
            7 => ("tool.execution_start", call("read_bash", json!({"shellId": "7"}))),
            8 => ("tool.execution_complete", result("<command started in background with shellId: 7>")),
            9..=11 => {
                ("tool.execution_complete", result("error: no\n<shellId: 7 completed with exit code 2>"))
            }
            12 => ("abort", json!({})),
            13 => ("system.notification", json!({})),
            14 => ("session.resume", json!({"context": {"cwd": format!("/srv/shop/{id}")}})),
            15 => ("session.usage_record", json!({"usage": {"isByok": self.random.below(12) == 0}})),
            16 => ("session.model_change", json!({"newModel": format!("own/{id}")})),
            17 => ("system.message", json!({"content": "You are running in non-interactive mode"})),
            _ => ("assistant.message", json!({"content": "Done."})),
        };
        let agent =
            if kind.starts_with("tool.") && self.random.below(5) == 0 { json!("a") } else { Value::Null };
        self.push(json!({"type": kind, "id": id, "agentId": agent, "data": data}));
    }

    fn gemini_cli(&mut self) {
        let id = self.id();
        let earlier = self.earlier_id();
        let call =
            json!({"id": id, "name": "run_shell_command", "args": {"command": "make"}, "status": "success"});
        let row = match self.random.below(20) {
            _ if self.rows.is_empty() => json!({"sessionId": "s", "projectHash": "h"}),
            0..=6 => json!({"id": id, "type": "user", "content": format!("Do {}", self.random.below(9))}),
            7 => json!({"$rewindTo": earlier}),
            8 => {
                self.push(json!({"id": id, "type": "user", "content": "<state_snapshot>x</state_snapshot>"}));
                self.push(json!({"id": format!("copy-{id}"), "type": "user", "content": "Do 1"}));
                json!({"$patch": {}})
            }
            9..=13 => json!({"id": id, "type": "gemini", "model": "m", "content": "", "toolCalls": [call]}),
            _ => json!({"id": id, "type": "gemini", "model": "m", "content": "Done."}),
        };
        self.push(row);
    }
}

#[test]
fn a_log_that_grows_by_any_amount() {
    let hosts: [(&str, AddRow); 5] = [
        ("claude-code", RandomRows::claude_code),
        ("codex", RandomRows::codex),
        ("pi", RandomRows::pi),
        ("gemini-cli", RandomRows::gemini_cli),
        ("copilot-cli", RandomRows::copilot_cli),
    ];
    let file = tempfile::NamedTempFile::new().unwrap();
    for (host, add_row) in hosts {
        let mut pieces = 0;
        for seed in 0..60 {
            let mut made = RandomRows { random: Random(seed), rows: Vec::new() };
            while made.rows.len() < 80 {
                add_row(&mut made);
            }
            let text: String = made.rows.iter().map(|row| format!("{row}\n")).collect();
            let mut follower = Follower::default();
            let mut length = text.find('\n').unwrap();
            while length < text.len() {
                length = text.len().min(length + 1 + made.random.below(1200));
                std::fs::write(&file, &text[..length]).unwrap();
                follower.catch_up(file.path(), &format!("{host}, seed {seed}, {length} bytes"));
            }
            pieces += follower.pieces;
        }
        assert!(pieces > 100, "only {pieces} reads of {host} went on from a cursor");
    }
}

fn conversation(prompts: &[&str]) -> Transcript {
    let mut transcript = Transcript::new(1, "/srv/shop");
    for prompt in prompts {
        transcript = transcript.prompt(prompt).ok("make test").answer("Done.");
    }
    transcript
}

#[test]
fn a_file_that_was_rewritten_is_read_from_the_top() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut follower = Follower::default();
    for (prompts, pieces) in [
        (&["a", "b", "c", "d"][..], 0),
        (&["a", "b", "c", "d", "e"], 1),
        (&["x", "b", "c", "d", "e", "f"], 1),
        (&["x", "b", "c", "d", "y", "f"], 1),
        (&["x", "b"], 1),
    ] {
        std::fs::write(&file, conversation(prompts).claude_code()).unwrap();
        follower.catch_up(file.path(), &prompts.concat());
        assert_eq!(follower.pieces, pieces, "{prompts:?}");
    }
}

#[test]
fn an_opencode_database_that_grows_and_is_reverted() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let database = rusqlite::Connection::open(&file).unwrap();
    let tables = "CREATE TABLE session (id, directory, parent_id, revert, time_created, time_updated);
                  CREATE TABLE message (id, session_id, time_created, time_updated, data);
                  CREATE TABLE part (id, message_id, data);
                  INSERT INTO session VALUES ('s', '/srv/shop', NULL, NULL, 1, 1)";
    database.execute_batch(tables).unwrap();
    let export = conversation(&["a", "b", "c", "d", "e", "f"]).opencode();
    let messages = export["messages"].as_array().unwrap();
    let mut follower = Follower::default();
    for message in messages {
        let info = &message["info"];
        let id = info["id"].as_str();
        let row = (id, info["time"]["created"].as_i64(), info.to_string());
        database.execute("INSERT INTO message VALUES (?1, 's', ?2, ?2, ?3)", row).unwrap();
        database
            .execute("INSERT INTO part VALUES (?1, ?1, ?2)", (id, message["parts"][0].to_string()))
            .unwrap();
        follower.catch_up(file.path(), "growing");
    }
    assert!(follower.pieces > 5);

    let second_prompt = &messages[3]["info"]["id"];
    database
        .execute("UPDATE session SET revert = ?1", [json!({"messageID": second_prompt}).to_string()])
        .unwrap();
    follower.catch_up(file.path(), "reverted");
    assert_eq!(
        follower.exchanges.iter().filter(|exchange| exchange.contains("is_taken_back: true")).count(),
        5
    );

    database.execute("DELETE FROM message WHERE id >= ?1", [second_prompt.as_str()]).unwrap();
    follower.catch_up(file.path(), "deleted");
    assert_eq!(follower.exchanges.len(), 1);
}
