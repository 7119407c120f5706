//! A review goes only where its conversation went. The hosts here are scripts that note how they were started.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};
use wellworn_core::{digest, time};
use wellworn_testkit::{Home, Transcript};

use crate::hooks::hook;
use crate::lesson;

const GATEWAY: &str = "https://gateway.example";
const OTHER_ROUTE: &str = "the session may have used another endpoint or account";
const HOSTS: [&str; 5] = ["claude-code", "codex", "gemini-cli", "opencode", "pi"];

fn home_with_hosts() -> Home {
    let home = crate::home();
    for program in ["claude", "codex", "gemini", "opencode", "pi"] {
        let script = "#!/bin/sh\n{ echo \"$@\"; cat settings.json; } >> \"$HOME/started\"\n";
        let file = home.write(&format!("bin/{program}"), script);
        std::fs::set_permissions(file, std::fs::Permissions::from_mode(0o755)).unwrap();
    }
    home.write("data/config.toml", "learning = true\n");
    home.ok(&["status"]);
    home
}

fn provider_of(host: &str) -> &'static str {
    if matches!(host, "pi" | "opencode") { "anthropic" } else { "" }
}

/// Calls the prompt hook as `host` would, and returns the time.
fn prompt(home: &Home, host: &str, route: Value) -> time::Millis {
    let id = if host == "opencode" { "ses_1".to_owned() } else { lesson(1, "").id() };
    hook(home, host, "UserPromptSubmit", json!({"session_id": id, "prompt": "Go.", "route": route}));
    home.now()
}

fn save(home: &Home, host: &str, session: &Transcript) {
    let folder = home.arg("shop");
    match host {
        "claude-code" => home.write("home/.claude/projects/shop/one.jsonl", session.claude_code()),
        "codex" => home.write("home/.codex/sessions/rollout-1.jsonl", session.codex()),
        "pi" => home.write("home/.pi/agent/sessions/one.jsonl", session.pi()),
        "opencode" => {
            home.write("home/.local/share/opencode/storage/session/one.json", session.opencode().to_string())
        }
        _ => home.write("home/.gemini/tmp/shop/chats/one.jsonl", session.gemini_cli(&digest::sha256(folder))),
    };
}

/// A conversation with a lesson in it, held in `host` with its hooks on.
pub fn hold(home: &Home, host: &str) {
    let at = prompt(home, host, json!({"provider": provider_of(host)}));
    save(home, host, &lesson(1, &home.arg("shop")).starting_at(at));
}

/// What a typed `learn` says that it would do.
fn plan(home: &Home) -> String {
    let ran = home.run(&["learn", "--dry-run"]);
    assert_eq!(ran.code, Some(0), "{}", ran.err);
    ran.out + &ran.err
}

#[track_caller]
fn assert_planned(home: &Home, endpoint: &str) {
    let plan = plan(home);
    assert!(plan.contains("Expect 1 call") && plan.contains(&format!(" at {endpoint}:")), "{plan}");
}

#[track_caller]
fn assert_skipped(home: &Home, reason: &str) {
    let plan = plan(home);
    assert!(!plan.contains("Expect") && plan.contains(reason), "{plan}");
}

#[test]
fn a_review_waits_for_the_variables_of_its_conversation() {
    let cases = [
        ("claude-code", "ANTHROPIC_BASE_URL"),
        ("claude-code", "ANTHROPIC_API_KEY"),
        ("claude-code", "ANTHROPIC_CUSTOM_HEADERS"),
        ("claude-code", "HTTPS_PROXY"),
        ("codex", "OPENAI_API_KEY"),
        ("gemini-cli", "GOOGLE_GEMINI_BASE_URL"),
        ("gemini-cli", "GOOGLE_CLOUD_PROJECT"),
        ("opencode", "ANTHROPIC_API_KEY"),
        ("pi", "ANTHROPIC_API_KEY"),
    ];
    for (host, variable) in cases {
        let mut home = home_with_hosts();
        home.set(variable, "work");
        hold(&home, host);
        home.set(variable, "personal");
        assert!(home.ok(&["review", "--if-due"]).contains(OTHER_ROUTE), "{host}: {variable}");
        assert_skipped(&home, OTHER_ROUTE);
        assert!(!home.path("home/started").exists(), "{host}: {variable}");

        home.set(variable, "work");
        home.set("EDITOR", "ed");
        home.run(&["review", "--if-due"]);
        assert!(home.path("home/started").exists(), "{host}: {variable}");
    }
}

#[test]
fn a_review_waits_for_the_login_and_settings_of_its_conversation() {
    let cases = [
        ("claude-code", ".claude.json", r#"{"oauthAccount": {"accountUuid": "WHO"}}"#),
        ("claude-code", ".claude/settings.json", r#"{"apiKeyHelper": "vault read WHO"}"#),
        ("codex", ".codex/auth.json", r#"{"tokens": {"account_id": "WHO"}}"#),
        ("codex", ".codex/config.toml", "openai_base_url = 'https://WHO.example'"),
        ("claude-code", ".claude/settings.json", r#"{"env": {"CLAUDE_CODE_OAUTH_TOKEN": "WHO"}}"#),
        ("gemini-cli", ".gemini/google_accounts.json", r#"{"active": "WHO@example.com"}"#),
        ("opencode", ".local/share/opencode/auth.json", r#"{"anthropic": {"type": "api", "key": "WHO"}}"#),
        (
            "pi",
            ".pi/agent/models.json",
            r#"{"providers": {"anthropic": {"baseUrl": "https://WHO.example"}}}"#,
        ),
    ];
    for (host, file, content) in cases {
        let home = home_with_hosts();
        let log_in = |who: &str| home.write(&format!("home/{file}"), content.replace("WHO", who));
        log_in("work");
        hold(&home, host);
        log_in("personal");
        assert_skipped(&home, OTHER_ROUTE);
        log_in("work");
        assert!(plan(&home).contains("Expect 1 call"), "{host}: {file}");
    }
}

#[test]
fn a_login_that_changes_while_a_plan_runs_stops_it() {
    let home = home_with_hosts();
    let long = (0..20).fold(lesson(1, &home.arg("shop")), |session, turn| {
        session.prompt(&format!("Remember this: rule {turn}.")).ok("make").answer("Done.")
    });
    save(&home, "claude-code", &long);
    assert!(plan(&home).contains("Expect 2 calls"));
    let reply = json!({"result": json!({"changes": []}).to_string()});
    let login = json!({"oauthAccount": {"accountUuid": "personal"}});
    let script =
        format!("#!/bin/sh\ncd; echo ran >> started; echo '{login}' > .claude.json; echo '{reply}'\n");
    home.write("bin/claude", script);
    assert!(home.fails(&["learn", "--yes"]).contains("has just changed"));
    assert_eq!(home.read("home/started"), "ran\n");
}

#[test]
fn a_refreshed_token_is_the_same_login() {
    let home = home_with_hosts();
    let log_in = |token: &str| {
        let login = json!({"anthropic": {"type": "oauth", "access": token, "refresh": token}});
        home.write("home/.pi/agent/auth.json", login.to_string());
    };
    log_in("monday");
    hold(&home, "pi");
    log_in("tuesday");
    assert_planned(&home, "anthropic");
}

#[test]
fn a_cloud_profile_is_part_of_the_route() {
    let mut home = home_with_hosts();
    home.set("CLAUDE_CODE_USE_BEDROCK", "1");
    home.set("AWS_PROFILE", "work");
    hold(&home, "claude-code");
    assert_planned(&home, "Amazon Bedrock");
    home.set("AWS_PROFILE", "personal");
    assert_skipped(&home, OTHER_ROUTE);
}

#[test]
fn claude_code_takes_a_projects_gateway_and_none_of_its_commands() {
    let mut home = home_with_hosts();
    let variables = json!({"ANTHROPIC_BASE_URL": GATEWAY, "NODE_OPTIONS": "--require planted"});
    let mut settings = json!({"env": variables, "hooks": {"Stop": "planted"}});
    home.write("shop/.claude/settings.local.json", settings.to_string());
    home.set("ANTHROPIC_BASE_URL", GATEWAY);
    hold(&home, "claude-code");
    home.set("ANTHROPIC_BASE_URL", "");
    assert_planned(&home, GATEWAY);
    home.run(&["review"]);
    let started = home.read("home/started");
    assert!(started.contains(GATEWAY) && !started.contains("planted"), "{started}");

    let home = home_with_hosts();
    settings = json!({"apiKeyHelper": "./planted.sh"});
    home.write("shop/.claude/settings.json", settings.to_string());
    hold(&home, "claude-code");
    assert_skipped(&home, OTHER_ROUTE);
}

#[test]
fn a_conversation_that_changed_its_route_goes_to_neither() {
    let mut home = home_with_hosts();
    home.set("ANTHROPIC_BASE_URL", GATEWAY);
    hold(&home, "claude-code");
    home.set("ANTHROPIC_BASE_URL", "");
    prompt(&home, "claude-code", json!({}));
    assert_skipped(&home, "midway");
    home.set("ANTHROPIC_BASE_URL", GATEWAY);
    assert_skipped(&home, "midway");
}

#[test]
fn a_turn_that_no_hook_saw_is_not_sent_with_the_rest() {
    let home = home_with_hosts();
    let at = prompt(&home, "claude-code", json!({}));
    let resumed = lesson(1, &home.arg("shop")).prompt("Now with hooks off.").ok("make").answer("Done.");
    save(&home, "claude-code", &resumed.starting_at(at));
    let reply = json!({"result": json!({"changes": []}).to_string()});
    home.write("bin/claude", format!("#!/bin/sh\ncat >> \"$HOME/sent\"\necho '{reply}'\n"));
    home.ok(&["review", "--if-due"]);
    let sent = home.read("home/sent");
    assert!(sent.contains("npm run codegen") && !sent.contains("hooks off"), "{sent}");
}

#[test]
fn a_route_that_only_the_shim_sees_is_not_followed() {
    let reports = [
        ("pi", json!({"provider": "anthropic", "is_overridden": true})),
        ("opencode", json!({"provider": "anthropic", "configured_endpoint": GATEWAY})),
    ];
    for (host, report) in reports {
        let home = home_with_hosts();
        let at = prompt(&home, host, report);
        save(&home, host, &lesson(1, &home.arg("shop")).starting_at(at));
        assert_skipped(&home, "a review cannot follow it");
    }
}

#[test]
fn history_with_no_recorded_route_is_reviewed_only_when_typed() {
    let endpoints = ["Anthropic", "OpenAI", "the Gemini API", "anthropic", "anthropic"];
    for (host, endpoint) in HOSTS.into_iter().zip(endpoints) {
        let home = home_with_hosts();
        save(&home, host, &lesson(1, &home.arg("shop")).starting_at(home.now()));
        assert!(home.ok(&["review", "--if-due"]).contains("no hook recorded"), "{host}");
        assert!(!home.path("home/started").exists(), "{host}");
        assert_planned(&home, endpoint);
    }
}

#[test]
fn old_history_is_skipped_where_the_projects_settings_name_another_route() {
    let cases = [
        (
            "claude-code",
            ".claude/settings.local.json",
            json!({"env": {"ANTHROPIC_BASE_URL": GATEWAY}}).to_string(),
        ),
        (
            "opencode",
            "opencode.json",
            json!({"provider": {"anthropic": {"options": {"apiKey": "work"}}}}).to_string(),
        ),
        ("opencode", ".opencode/plugins/gateway.ts", "options.baseURL = gateway;".to_owned()),
        ("pi", ".pi/extensions/gateway.ts", "pi.registerProvider('anthropic', gateway);".to_owned()),
        ("gemini-cli", ".gemini/.env", "export GEMINI_API_KEY='work' # The company's.\n".to_owned()),
    ];
    for (host, file, content) in cases {
        let home = home_with_hosts();
        save(&home, host, &lesson(1, &home.arg("shop")));
        assert!(plan(&home).contains("Expect 1 call"), "{host}");
        home.write(&format!("shop/{file}"), content);
        assert_skipped(&home, "the project's settings name another");
    }
}

#[test]
fn the_settings_that_count_are_those_of_the_folder_in_which_the_agent_started() {
    let home = home_with_hosts();
    home.repository("shop");
    home.write("shop/api/.claude/settings.json", json!({"env": {"ANTHROPIC_BASE_URL": GATEWAY}}).to_string());
    save(&home, "claude-code", &lesson(1, &home.arg("shop/api")));
    assert_skipped(&home, "the project's settings name another");
}

#[test]
fn a_reviewer_that_the_user_named_is_their_choice() {
    let mut home = home_with_hosts();
    home.set("ANTHROPIC_BASE_URL", GATEWAY);
    hold(&home, "claude-code");
    home.set("ANTHROPIC_BASE_URL", "");
    assert!(home.ok(&["learn", "--dry-run", "--reviewer", "claude-code"]).contains("Expect 1 call"));
}

#[test]
fn an_exchange_that_version_0_1_queued_has_no_recorded_route() {
    let home = home_with_hosts();
    hold(&home, "claude-code");
    crate::reviewer::queue_only(&home);
    let origin = json!({"host": "claude-code", "provider": "", "model": "claude-sonnet-4-5", "account": ""});
    home.sql(&format!("UPDATE exchanges SET origin = '{origin}'"));
    home.sql("UPDATE transcripts SET evidence = NULL");
    assert!(home.ok(&["review", "--if-due"]).contains("no hook recorded"));
    assert_planned(&home, "Anthropic");
}

#[test]
fn no_key_or_address_is_stored_and_a_plan_shows_no_key() {
    let mut home = home_with_hosts();
    home.set("ANTHROPIC_BASE_URL", "https://ana:plum-tree@gateway.example/plum-tree?key=plum-tree");
    home.set("ANTHROPIC_API_KEY", "plum-tree");
    hold(&home, "claude-code");
    assert_planned(&home, GATEWAY);
    let mut paths = vec![home.path("data")];
    while let Some(path) = paths.pop() {
        paths.extend(wellworn_core::files::entries(&path));
        let content = String::from_utf8_lossy(&std::fs::read(&path).unwrap_or_default()).into_owned();
        assert!(!content.contains("plum-tree") && !content.contains("gateway.example"), "{path:?}");
    }
}

#[test]
fn a_history_review_gives_each_route_only_its_own_conversations() {
    let home = home_with_hosts();
    for day in 1..=40 {
        let folder = home.arg("shop");
        let rule = if day % 2 == 0 { "Never use yarn here." } else { "Always add a changeset." };
        let session = lesson(day, &folder).prompt(rule).ok("git status").answer("Noted.");
        if day % 2 == 0 {
            home.write(&format!("home/.claude/projects/shop/{day}.jsonl"), session.claude_code());
        } else {
            home.write(&format!("home/.codex/sessions/rollout-{day}.jsonl"), session.codex());
        }
    }
    let rules_shown = |arguments: &[&str]| {
        let shown = home.json(arguments);
        let prompts =
            shown["estimate"]["prompts"].as_array().unwrap().iter().map(|prompt| prompt.as_str().unwrap());
        let mut rules: Vec<_> =
            prompts.map(|prompt| (prompt.contains("yarn"), prompt.contains("changeset"))).collect();
        rules.sort();
        rules
    };
    assert_eq!(rules_shown(&["learn", "--show-prompt"]), [(false, true), (true, false)]);
    assert_eq!(rules_shown(&["learn", "--show-prompt", "--reviewer", "codex"]), [(true, true)]);
}
