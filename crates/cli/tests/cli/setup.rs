//! `setup` against hosts' files. The end-to-end tests show that real hosts obey them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use wellworn_core::files;
use wellworn_testkit::Home;

use crate::home;

const ALL: [&str; 7] = ["setup", "--yes", "pi", "claude-code", "codex", "opencode", "gemini-cli"];

fn tree(folder: &Path) -> BTreeMap<PathBuf, String> {
    files::entries(folder)
        .into_iter()
        .flat_map(|path| {
            tree(&path)
                .into_iter()
                .chain([(path.clone(), std::fs::read_to_string(&path).unwrap_or_default())])
        })
        .collect()
}

fn learning(home: &Home) -> bool {
    home.json(&["config", "get", "learning"]) == true
}

#[test]
fn it_can_be_run_twice_and_removal_restores_every_byte() {
    let saved: [fn(&str) -> String; 3] =
        [str::to_owned, |text| text.replace('\n', "\r\n"), |text| format!("\u{feff}{text}")];
    for save in saved {
        let home = home();
        home.write("home/.claude/settings.json", save("{\"hooks\":{\"Stop\":[{\"hooks\":[]}]},\n\"env\":{\"CLAUDE_CODE_PLUGIN_DIRS\":\"/mine\"},\"permissions\":{\"ask\":[]}}"));
        home.write(
            "home/.gemini/settings.json",
            save("// Mine.\n{\n\t\"model\": \"a  b\", /* why */\n\t\"mcpServers\": {}\n}\n"),
        );
        home.write(
            "home/.codex/config.toml",
            save("# Mine.\nmodel = 'x'\n\n[mcp_servers.other] # why\ncommand = 'y'\n"),
        );
        let before = tree(&home.path("home"));
        assert_eq!(home.run(&["setup", "pi"]).code, Some(2), "it must ask");
        assert!(tree(&home.path("home")) == before && !learning(&home));
        home.ok(&ALL);
        let once = tree(&home.path("home"));
        assert!(
            learning(&home)
                && home.read("home/.gemini/settings.json").contains("/* why */")
                && home.read("home/.claude/settings.json").contains("/mine:")
        );
        assert!(home.ok(&ALL).contains("codex: nothing to change"));
        assert_eq!(tree(&home.path("home")), once);
        home.ok(&["setup", "--remove", "--yes"]);
        assert_eq!(tree(&home.path("home")), before);
        assert!(!learning(&home) && tree(&home.path("shop")).is_empty());
    }
}

#[test]
fn later_changes_survive_removal_and_doctor_notices_what_is_lost() {
    let home = home();
    home.ok(&["setup", "--yes", "claude-code"]);
    let file = "home/.claude/settings.json";
    home.write(
        file,
        home.read(file)
            .replacen('{', "{\"theme\": \"dark\",", 1)
            .replace("\"Stop\"", "\"Mine\": [], \"Stop\""),
    );
    home.ok(&["setup", "--remove", "--yes"]);
    assert_eq!(
        serde_json::from_str::<serde_json::Value>(&home.read(file)).unwrap(),
        serde_json::json!({"theme": "dark", "hooks": {"Mine": []}})
    );
    home.ok(&["setup", "--yes", "claude-code"]);
    home.write(file, "{}");
    assert!(home.run(&["doctor"]).out.contains("settings.json lacks Wellworn's entries"));
}

#[test]
fn a_file_that_does_not_parse_stops_it_before_any_change() {
    let home = home();
    home.write("home/.gemini/settings.json", "{\"a\": ");
    let before = tree(&home.path("home"));
    assert!(home.fails(&ALL).contains("settings.json was left as it is: it is not valid JSON"));
    assert_eq!(tree(&home.path("home")), before);
}

#[test]
fn a_users_own_server_entry_stays_and_removal_needs_no_record() {
    let home = crate::Home::on_sqlite(crate::BINARY);
    home.write("home/.gemini/settings.json", r#"{"mcpServers":{"wellworn":{"command":"/my/wrapper"}}}"#);
    home.write("home/.codex/config.toml", "[mcp_servers.wellworn]\ncommand = '/my/wrapper'\n");
    home.ok(&ALL);
    std::fs::remove_dir_all(home.path("data")).unwrap();
    home.ok(&["setup", "--remove", "--yes"]);
    let left: String = tree(&home.path("home")).into_values().collect();
    assert_eq!((left.matches("/my/wrapper").count(), left.matches("wellworn").count()), (2, 2), "{left}");
}

#[test]
fn two_logins_are_set_up_side_by_side_and_removed_together() {
    let mut home = home();
    home.ok(&["setup", "claude-code", "--yes"]);
    home.set("CLAUDE_CONFIG_DIR", &home.arg("home/work"));
    home.ok(&["setup", "claude-code", "--yes"]);
    assert!(
        [".claude", "work"]
            .iter()
            .all(|folder| home.read(&format!("home/{folder}/settings.json")).contains(" hook "))
    );
    home.ok(&["setup", "--remove", "--yes"]);
    assert!(tree(&home.path("home")).is_empty());
}

#[cfg(unix)]
#[test]
fn hooks_are_known_by_their_command_and_edited_through_a_link() {
    let home = home();
    let old = r#"{"hooks": {"AfterAgent": [{"hooks": [{"command": "/old/wellworn hook gemini-cli"}, {"command": "~/wellworn/hook.sh mine gemini-cli"}]}]}}"#;
    let real = home.write("dotfiles/settings.json", old);
    home.write("home/.gemini/other", "");
    std::os::unix::fs::symlink(&real, home.path("home/.gemini/settings.json")).unwrap();
    home.ok(&["setup", "gemini-cli", "--yes"]);
    let text = home.read("dotfiles/settings.json");
    assert!(!text.contains("/old/"), "{text}");
    home.write("dotfiles/settings.json", text.replace("\"timeout\": ", "\"timeout\": 9"));
    home.ok(&["setup", "--remove", "--yes"]);
    let text = home.read("home/.gemini/settings.json");
    assert!(text.contains("mine") && !text.contains("hook gemini-cli"), "{text}");
}
