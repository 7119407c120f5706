//! `setup` never breaks an agent: not by an upgrade, a missing binary, or what it does to its neighbours.
#![cfg(unix)]

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::symlink;

use serde_json::{Value, json};
use wellworn_core::digest;
use wellworn_testkit::Home;

use crate::{BINARY, home};

const SET_UP: [&str; 5] = ["setup", "--yes", "claude-code", "codex", "gemini-cli"];
const REMOVE: [&str; 3] = ["setup", "--remove", "--yes"];
const CLAUDE: &str = "home/.claude/settings.json";
const GEMINI: &str = "home/.gemini/settings.json";
const CODEX_HOOKS: &str = "home/.codex/hooks.json";
const CODEX_CONFIG: &str = "home/.codex/config.toml";

fn parsed(home: &Home, file: &str) -> Value {
    serde_json::from_str(home.read(file).trim_start_matches("// Mine.")).unwrap()
}

fn edit(home: &Home, file: &str, change: impl FnOnce(&mut Value)) {
    let mut value = parsed(home, file);
    change(&mut value);
    home.write(file, format!("{value:#}"));
}

fn hook_commands(home: &Home) -> Vec<String> {
    let mut commands = Vec::new();
    for file in [CLAUDE, CODEX_HOOKS, GEMINI] {
        for groups in parsed(home, file)["hooks"].as_object().unwrap().values() {
            for group in groups.as_array().unwrap() {
                commands.push(group["hooks"][0]["command"].as_str().unwrap().to_owned());
            }
        }
    }
    commands
}

/// Puts the binary at a path in the scratch folder.
fn install(home: &Home, path: &str) {
    fs::create_dir_all(home.path(path).parent().unwrap()).unwrap();
    // A process of its own, since a file that this one had open for writing could not be run at once.
    assert!(home.program("cp").arg(BINARY).arg(home.path(path)).status().unwrap().success());
}

fn set_up_with(home: &Home, program: &str) {
    let output = home.program(home.path(program)).args(SET_UP).output().unwrap();
    assert!(output.status.success(), "{output:?}");
}

#[test]
fn with_the_binary_gone_every_hook_succeeds_in_silence() {
    let home = home();
    install(&home, "it's here/wellworn");
    set_up_with(&home, "it's here/wellworn");
    fs::remove_file(home.path("it's here/wellworn")).unwrap();
    let commands = hook_commands(&home);
    assert!(commands.len() >= 13);
    for command in commands {
        let output = home.program("sh").args(["-c", &command]).output().unwrap();
        assert!(
            output.status.success() && output.stdout.is_empty() && output.stderr.is_empty(),
            "{output:?}"
        );
    }
}

#[test]
fn it_records_the_link_that_an_upgrade_keeps() {
    // The link, where it leads, how the program is started, and what is recorded.
    for (link, target, started_as, recorded) in [
        ("bin/wellworn", "versions/1/wellworn", "versions/1/wellworn", "bin/wellworn"),
        ("profile", "versions/1", "profile/wellworn", "profile/wellworn"),
        ("versions/latest", "versions/1", "versions/1/wellworn", "versions/latest/wellworn"),
        ("bin/wellworn", "bin/cat", "versions/1/wellworn", "versions/1/wellworn"),
    ] {
        let home = home();
        install(&home, "versions/1/wellworn");
        symlink(home.path(target), home.path(link)).unwrap();
        set_up_with(&home, started_as);
        let recorded = home.arg(recorded);
        assert!(hook_commands(&home).iter().all(|command| command.starts_with(&recorded)), "{recorded}");
        assert_eq!(parsed(&home, GEMINI)["mcpServers"]["wellworn"]["command"], recorded);
    }
}

/// The files as version 0.1.0's `setup` left them, with its shim cut to one line.
fn set_up_by_0_1_0() -> Home {
    let home = home();
    let files: BTreeMap<String, String> = serde_json::from_str(include_str!("setup-0.1.0.json")).unwrap();
    for (mut file, content) in files {
        for (host, folder) in
            [("{claude-code}", ".claude"), ("{codex}", ".codex"), ("{gemini-cli}", ".gemini")]
        {
            file = file.replace(host, &digest::marker(&[&home.arg(&format!("home/{folder}"))]));
        }
        home.write(&file, content.replace("{root}/", &home.arg("")));
    }
    home
}

#[test]
fn what_the_released_setup_wrote_is_upgraded_and_removed() {
    for is_upgraded in [false, true] {
        let home = set_up_by_0_1_0();
        if is_upgraded {
            home.ok(&SET_UP);
            assert!(hook_commands(&home).iter().all(|command| command.ends_with("|| true")));
            for file in [CLAUDE, GEMINI, CODEX_HOOKS, CODEX_CONFIG, "home/.claude.json"] {
                assert!(!home.read(file).contains("old/wellworn"), "{file}");
            }
            for (file, event) in [
                (CLAUDE, "PreToolUse"),
                (CLAUDE, "PostToolUse"),
                (CLAUDE, "SubagentStart"),
                (CODEX_HOOKS, "PreToolUse"),
                (CODEX_HOOKS, "SubagentStart"),
            ] {
                assert_eq!(parsed(&home, file)["hooks"][event].as_array().map(Vec::len), Some(1), "{event}");
            }
            assert_eq!(home.read(GEMINI).matches("invoke_agent").count(), 2);
        }
        home.ok(&REMOVE);
        assert_eq!(home.read(CLAUDE), "{\n  \"theme\": \"dark\"\n}\n");
        assert_eq!(home.read(GEMINI), "// Mine.\n{\n  \"theme\": \"dark\"\n}\n");
        assert_eq!(home.read(CODEX_CONFIG), "# Mine.\nmodel = \"x\"\n");
        assert!(!home.path(CODEX_HOOKS).exists() && !home.path("home/.claude.json").exists());
    }
}

fn trust_in(home: &Home, position: &str, hash: &str) -> String {
    format!("[hooks.state.\"{}:stop:{position}\"]\ntrusted_hash = \"{hash}\"\n", home.arg(CODEX_HOOKS))
}

#[test]
fn codex_hooks_after_ours_keep_their_trust() {
    let home = set_up_by_0_1_0();
    edit(&home, CODEX_HOOKS, |file| {
        file["hooks"]["Stop"][0]["hooks"].as_array_mut().unwrap().push(json!({"command": "in-our-group"}));
        for event in ["Stop", "SessionStart"] {
            file["hooks"][event].as_array_mut().unwrap().push(json!({"hooks": [{"command": "after"}]}));
        }
    });
    let trust = trust_in(&home, "0:1", "inside") + &trust_in(&home, "1:0", "after");
    home.write(CODEX_CONFIG, home.read(CODEX_CONFIG) + &trust);

    home.ok(&SET_UP);
    assert_eq!(parsed(&home, CODEX_HOOKS)["hooks"]["Stop"][0]["hooks"][1]["command"], "in-our-group");
    assert!(home.read(CODEX_CONFIG).contains(&trust));

    home.ok(&REMOVE);
    let after = json!({"hooks": [{"command": "after"}]});
    assert_eq!(
        parsed(&home, CODEX_HOOKS)["hooks"],
        json!({"Stop": [{"hooks": [{"command": "in-our-group"}]}, after], "SessionStart": [{"hooks": []}, after]})
    );
    let config = home.read(CODEX_CONFIG);
    assert!(
        config.contains(&(trust_in(&home, "0:0", "inside") + &trust_in(&home, "1:0", "after"))),
        "{config}"
    );
}

#[test]
fn a_codex_hook_that_took_our_position_keeps_its_trust() {
    let home = set_up_by_0_1_0();
    edit(&home, CODEX_HOOKS, |file| {
        file["hooks"]["Stop"].as_array_mut().unwrap().insert(0, json!({"hooks": [{"command": "first"}]}));
    });
    let trust = trust_in(&home, "0:0", "first");
    let config = home.read(CODEX_CONFIG);
    home.write(CODEX_CONFIG, config[..config.rfind("[hooks.state").unwrap()].to_owned() + &trust);
    for command in [&SET_UP[..], &REMOVE] {
        home.ok(command);
        assert!(home.read(CODEX_CONFIG).contains(&trust), "{command:?}");
    }
}

#[test]
fn comments_in_toml_stay_where_they_were() {
    let home = home();
    let original = "[mcp_servers.other]\ncommand = 'y'\n# args = []\n\n[tui]\n# theme = 'dark'\n";
    home.write(CODEX_CONFIG, original);
    home.ok(&SET_UP);
    assert!(home.read(CODEX_CONFIG).starts_with(original));
    home.write(CODEX_CONFIG, home.read(CODEX_CONFIG) + "startup_timeout_sec = 5\n\n# Later.\n[later]\n");
    home.ok(&REMOVE);
    let left = home.read(CODEX_CONFIG);
    let lines: Vec<&str> = left.lines().filter(|line| !line.is_empty()).collect();
    assert_eq!(lines.join("\n"), original.replace("\n\n", "\n") + "# Later.\n[later]");
}

#[test]
fn servers_in_an_inline_or_dotted_table_get_ours_beside_them() {
    for original in
        ["mcp_servers = { other = { command = 'y' } } # Why.\n", "mcp_servers.other.command = 'y'\n"]
    {
        let home = home();
        home.write(CODEX_CONFIG, original);
        home.ok(&SET_UP);
        assert!(home.read(CODEX_CONFIG).contains("--host"));
        home.ok(&REMOVE);
        assert_eq!(home.read(CODEX_CONFIG), original);
    }
}

#[test]
fn what_the_user_had_or_changed_keeps_its_meaning() {
    let mut home = home();
    let settings = json!({"env": {"CLAUDE_CODE_PLUGIN_DIRS": "/mine"}, "permissions": {"allow": ["mcp__wellworn", "Bash(make*)"]}});
    home.write(CLAUDE, settings.to_string());
    home.set("CLAUDE_CODE_PLUGIN_DIRS", "/mine");
    home.ok(&SET_UP);
    edit(&home, GEMINI, |file| file["mcpServers"]["wellworn"]["timeout"] = json!(5));
    home.ok(&SET_UP);
    assert_eq!(parsed(&home, GEMINI)["mcpServers"]["wellworn"]["timeout"], 5);

    home.write(CLAUDE, home.read(CLAUDE).replace("make*", "make *"));
    home.write(GEMINI, home.read(GEMINI).replace("\"AfterAgent\": [", "\"AfterAgent\": [\n// Soon.\n"));
    home.ok(&REMOVE);
    assert_eq!(parsed(&home, CLAUDE).to_string(), settings.to_string().replace("make*", "make *"));
    assert!(home.read(GEMINI).contains("// Soon."));
}
