//! Skills at the moment of action: before a command, after a failure, and in a subagent.

use serde_json::{Value, json};
use wellworn_testkit::{Home, Transcript};

use crate::home;
use crate::hooks::{add, hook};

const ERROR: &str = "Error: the pricing client has not been generated";

/// Why the call is held, or nothing.
#[track_caller]
fn held(home: &Home, session: &str, script: &str) -> String {
    let call = json!({"session_id": session, "tool_name": "Bash", "tool_input": {"command": script}});
    let answer = hook(home, "claude-code", "PreToolUse", call);
    if answer.is_null() {
        return String::new();
    }
    assert_eq!(answer["hookSpecificOutput"]["permissionDecision"], "deny");
    answer["hookSpecificOutput"]["permissionDecisionReason"].as_str().unwrap().to_owned()
}

#[track_caller]
fn fail(home: &Home, session: &str, script: &str) -> Value {
    let call = json!({"session_id": session, "tool_name": "Bash", "tool_input": {"command": script}, "error": ERROR});
    hook(home, "claude-code", "PostToolUseFailure", call)
}

#[track_caller]
fn succeed(home: &Home, session: &str, script: &str) -> Value {
    let call = json!({"session_id": session, "tool_name": "Bash", "tool_input": {"command": script}});
    hook(home, "claude-code", "PostToolUse", call)
}

fn context(answer: &Value) -> &str {
    answer["hookSpecificOutput"]["additionalContext"].as_str().unwrap_or_default()
}

fn with_commit_rule() -> Home {
    let home = home();
    add(&home, "sign-off", "metadata:\n  before: \"git commit, gh pr create\"", "Pass `--signoff`.");
    home
}

/// A home that has learned and approved one lesson, and that lesson's name.
fn with_lesson() -> (Home, String) {
    let home = home();
    for day in 1..=2 {
        let session = Transcript::new(day, "/srv/shop")
            .prompt("Test.")
            .fail("npm test", ERROR)
            .ok("npm run codegen")
            .ok("npm test")
            .answer("Done.");
        home.write(&format!("history/{day}.jsonl"), session.pi());
    }
    home.ok(&["learn", "../history", "--project", ".", "--reviewer", "none"]);
    let name = home.names(&["pending"]).remove(0);
    home.ok(&["approve", &name]);
    (home, name)
}

#[test]
fn a_command_is_held_once_a_context() {
    let home = with_commit_rule();
    assert_eq!(held(&home, "one", "git status && echo git commit"), "");
    let reason = held(&home, "one", "git add -A && git commit -m x");
    assert!(reason.starts_with("[wellworn hold]") && reason.contains("Pass `--signoff`."), "{reason}");
    assert_eq!(held(&home, "one", "git add -A && git commit -m x"), "");
    assert_eq!(held(&home, "one", "gh pr create"), "");
    assert!(home.ok(&["log"]).contains("held sign-off: it is to be read before `git commit` (claude-code)"));

    hook(&home, "claude-code", "SessionStart", json!({"source": "compact"}));
    assert_ne!(held(&home, "one", "ssh box 'cd app && git commit'"), "");
}

#[test]
fn a_hold_can_wait_for_an_edit() {
    let home = home();
    add(&home, "client", "before: git commit after api/**/*.ts", "Run `make client`.");
    let touch = |tool: &str| {
        let input = json!({"file_path": home.arg("shop/api/orders/list.ts")});
        hook(&home, "claude-code", "PostToolUse", json!({"tool_name": tool, "tool_input": input}));
    };
    touch("Read");
    assert_eq!(held(&home, "one", "git commit"), "");
    touch("Edit");
    assert!(held(&home, "one", "git commit").contains("make client"));
}

#[test]
fn gemini_is_held_in_its_own_words_and_told_of_its_escaping() {
    let home = with_commit_rule();
    let call = json!({"tool_name": "run_shell_command", "tool_input": {"command": "git commit"}});
    let answer = hook(&home, "gemini-cli", "BeforeTool", call);
    assert_eq!(answer["decision"], "deny");
    assert!(answer["reason"].as_str().unwrap().contains("--signoff"));

    add(&home, "quiet", "triggers: [zebra]", "Run `make 2>&1`.");
    let sent = |host, event| hook(&home, host, event, json!({"session_id": host, "prompt": "Zebras."}));
    assert!(context(&sent("gemini-cli", "BeforeAgent")).contains("&gt; for the greater-than sign"));
    let elsewhere = sent("codex", "UserPromptSubmit");
    assert!(context(&elsewhere).contains("2>&1") && !context(&elsewhere).contains("greater-than"));
}

#[test]
fn a_skill_that_has_reached_the_context_holds_nothing() {
    let home = with_commit_rule();
    let named =
        hook(&home, "claude-code", "UserPromptSubmit", json!({"session_id": "a", "prompt": "Use $sign-off"}));
    assert_eq!(named["systemMessage"], "Wellworn: sent sign-off: the prompt names it");
    succeed(&home, "b", "wellworn read sign-off");
    let read =
        json!({"session_id": "c", "tool_name": "Read", "tool_input": {"file_path": "/x/sign-off/SKILL.md"}});
    hook(&home, "claude-code", "PostToolUse", read);
    for session in ["a", "b", "c"] {
        assert_eq!(held(&home, session, "git commit"), "", "{session}");
    }
    assert!(home.ok(&["log"]).contains("sent sign-off: the prompt names it"));
}

#[test]
fn a_body_that_is_too_large_holds_once_with_a_pointer() {
    let home = home();
    add(&home, "long", "before: git push", &"A step.\n".repeat(2000));
    assert!(held(&home, "one", "git push").contains("- long: Use for long."));
    assert_eq!(held(&home, "one", "git push"), "");
}

#[test]
fn nothing_is_held_if_the_hold_cannot_be_remembered() {
    let home = with_commit_rule();
    assert_eq!(held(&home, "", "git commit"), "");
    home.write("data/conversations", "A file where the folder belongs.");
    assert_eq!(held(&home, "one", "git commit"), "");
}

#[test]
fn with_holds_off_the_skill_comes_with_the_result() {
    let home = with_commit_rule();
    home.ok(&["config", "set", "recall.hold", "false"]);
    assert_eq!(held(&home, "one", "git commit"), "");
    assert!(context(&succeed(&home, "one", "git commit")).contains("--signoff"));
}

#[test]
fn a_lesson_fires_wherever_its_file_goes() {
    let (home, name) = with_lesson();
    let fires = |home: &Home, session| {
        context(&fail(home, session, "docker exec web sh -c 'npm test'")).contains("codegen")
    };
    assert!(home.ok(&["read", &name]).contains(&format!("npm test without npm run codegen => {ERROR}")));
    assert!(fires(&home, "approved"));
    home.ok(&["export", "../out"]);
    home.ok(&["forget", "--yes"]);
    assert!(fires(&home, "forgotten"));
    home.ok(&["promote", &name, "--scope", "personal", "--yes"]);
    assert!(fires(&home, "promoted"));

    let other = crate::home();
    other.ok(&["import", &home.arg("out"), "--yes"]);
    assert!(fires(&other, "imported"));
}

#[test]
fn a_lesson_is_not_sent_to_a_command_that_has_its_fix() {
    let (home, _) = with_lesson();
    assert_eq!(fail(&home, "one", "npm run codegen && npm test"), Value::Null);

    let written = crate::home();
    add(
        &written,
        "by-hand",
        "",
        &format!("If `make check` fails with `{ERROR}`, run `OFFLINE=1 make check`."),
    );
    assert_eq!(fail(&written, "one", "OFFLINE=1 make check"), Value::Null);
    assert_eq!(fail(&written, "one", "npm test"), Value::Null);
    assert!(context(&fail(&written, "one", "make check")).contains("OFFLINE=1"));
}

#[test]
fn a_lesson_about_one_tasks_arguments_is_not_sent_for_anothers() {
    let home = home();
    add(
        &home,
        "docs",
        "on_failure: \"cargo doc => error: unexpected argument <name> found\"",
        "Name no file.",
    );
    let is_sent_for = |script: &str| {
        let error = "Exit code 1\nerror: unexpected argument 'cart' found";
        let call = json!({"tool_name": "Bash", "tool_input": {"command": script}, "error": error});
        hook(&home, "claude-code", "PostToolUseFailure", call).to_string().contains("Name no file.")
    };
    assert!(!is_sent_for("cargo test total cart"));
    assert!(is_sent_for("cargo doc cart"));
}

#[test]
fn an_archived_skill_is_offered_back_once_when_its_failure_returns() {
    let (home, name) = with_lesson();
    home.ok(&["delete", &name, "--yes"]);
    let answer = fail(&home, "one", "npm test");
    assert_eq!(context(&answer), "");
    assert!(answer["systemMessage"].as_str().unwrap().contains(&format!("`wellworn restore {name}`")));
    assert_eq!(fail(&home, "two", "npm test"), Value::Null);
    assert!(home.ok(&["log"]).contains(&format!("offered {name}")));
    assert!(!home.ok(&["recall", "npm test codegen"]).contains(&name));

    home.ok(&["restore", &name]);
    let answer = fail(&home, "three", "npm test");
    assert!(context(&answer).contains("codegen") && !answer.to_string().contains("wellworn restore"));
}

#[test]
fn a_routine_s_card_shows_what_it_will_hold() {
    let home = home();
    for day in 1..=4 {
        let session = Transcript::new(day, "/srv/shop")
            .prompt(&format!("Fix bug {day}. From now on, never commit without a ticket number."))
            .ok("git commit -m x")
            .answer("Done.");
        home.write(&format!("history/{day}.jsonl"), session.pi());
    }
    home.ok(&["learn", "../history", "--project", ".", "--reviewer", "none"]);
    let draft = &home.json(&["pending"])[0];
    assert_eq!(draft["before"], json!(["git commit"]));
    let name = draft["name"].as_str().unwrap();
    assert!(home.ok(&["pending", name]).contains("git commit (once a conversation"));
    assert_eq!(held(&home, "one", "git commit"), "");
    home.ok(&["approve", name]);
    assert!(held(&home, "one", "git commit").contains("ticket number"));
}

#[test]
fn a_routine_is_held_at_its_own_steps_and_not_at_everyday_ones() {
    let home = home();
    for day in 1..=4 {
        let session = Transcript::new(day, "/srv/shop")
            .prompt(&format!("Ship fix {day}."))
            .ok("git push")
            .ok(&format!("gh pr create --title 'Fix {day}'"))
            .ok(&format!("gh pr merge {day}0 --auto --squash"))
            .answer("Done.");
        home.write(&format!("history/{day}.jsonl"), session.pi());
    }
    home.ok(&["learn", "../history", "--project", ".", "--reviewer", "none"]);
    home.ok(&["approve-all", "--yes"]);
    assert_eq!(held(&home, "one", "git commit -m x && git push && gh pr view"), "");
    assert!(held(&home, "one", "gh pr create --fill").contains("--auto --squash"));
    assert!(held(&home, "two", "git push -u origin fix").contains("--auto --squash"));
}

#[test]
fn an_approved_rule_that_names_no_stage_of_the_work_is_there_from_the_start() {
    for (rule, word) in [
        ("From now on, always ask before adding a dependency.", "adding a dependency"),
        ("From now on, never use prisma db push.", "prisma db push"),
    ] {
        let home = home();
        for day in 1..=4 {
            let session = Transcript::new(day, "/srv/shop").prompt(&format!("Fix bug {day}. {rule}"));
            home.write(&format!("history/{day}.jsonl"), session.ok("ls").answer("Done.").pi());
        }
        home.ok(&["learn", "../history", "--project", ".", "--reviewer", "none"]);
        let start = |session: &str| {
            let event = json!({"session_id": session, "source": "startup"});
            context(&hook(&home, "claude-code", "SessionStart", event)).to_owned()
        };
        assert!(!start("one").contains(word));
        assert!(home.ok(&["pending", &home.names(&["pending"])[0]]).contains("start of every conversation"));
        home.ok(&["approve-all"]);
        let sent = start("two");
        assert!(sent.contains("<wellworn-skill name=") && sent.contains(word), "{sent}");
        assert_eq!(held(&home, "two", "git push"), "");
    }
}

fn with_skills_for_subagents() -> Home {
    let home = with_commit_rule();
    add(&home, "stage", "triggers: [deploy]", "Run `make stage`.");
    add(&home, "style", "always_on: true", "Use tabs.");
    home
}

#[test]
fn a_subagent_gets_the_catalogue_and_what_fits_its_task() {
    let home = with_skills_for_subagents();
    hook(&home, "claude-code", "SessionStart", json!({}));
    assert_ne!(held(&home, "one", "git commit"), "");
    let launch = |task| json!({"tool_name": "Agent", "tool_input": {"prompt": task}});
    assert_eq!(hook(&home, "claude-code", "PreToolUse", launch("Deploy it.")), Value::Null);
    let first = hook(&home, "claude-code", "SubagentStart", json!({"agent_id": "a"}));
    for expected in ["make stage", "Use tabs.", "- sign-off: "] {
        assert!(context(&first).contains(expected), "{expected} in {first}");
    }
    hook(&home, "claude-code", "PreToolUse", launch("Read the code."));
    assert!(
        !context(&hook(&home, "claude-code", "SubagentStart", json!({"agent_id": "b"})))
            .contains("make stage")
    );

    let commit = json!({"agent_id": "a", "tool_name": "Bash", "tool_input": {"command": "git commit"}});
    assert!(hook(&home, "claude-code", "PreToolUse", commit).to_string().contains("--signoff"));
}

#[test]
fn a_subagent_is_not_sent_what_it_inherits() {
    let home = with_skills_for_subagents();
    hook(&home, "codex", "SessionStart", json!({}));
    for (fork_turns, is_sent_all) in [("all", false), ("none", true)] {
        let input = json!({"message": "Deploy it.", "fork_turns": fork_turns});
        hook(
            &home,
            "codex",
            "PreToolUse",
            json!({"tool_name": "collaborationspawn_agent", "tool_input": input}),
        );
        let answer = hook(&home, "codex", "SubagentStart", json!({"agent_id": fork_turns}));
        let sent = context(&answer);
        assert!(sent.contains("make stage"));
        assert_eq!([sent.contains("Use tabs."), sent.contains("- sign-off: ")], [is_sent_all; 2]);
    }
}

#[test]
fn what_a_gemini_subagent_was_sent_does_not_count_for_its_parent() {
    let home = with_skills_for_subagents();
    let launch = json!({"tool_name": "invoke_agent", "tool_input": {"agent_name": "generalist", "prompt": "Deploy it."}});
    let answer = hook(&home, "gemini-cli", "BeforeTool", launch.clone());
    let input = &answer["hookSpecificOutput"]["tool_input"];
    assert_eq!((&input["agent_name"], &answer["decision"]), (&json!("generalist"), &Value::Null));
    assert!(input["prompt"].as_str().unwrap().starts_with("Deploy it.\n\n<wellworn-skill"));

    let commit = || {
        let call = json!({"tool_name": "run_shell_command", "tool_input": {"command": "git commit"}});
        hook(&home, "gemini-cli", "BeforeTool", call)["decision"] == "deny"
    };
    assert_eq!([commit(), commit()], [true, false]);
    hook(&home, "gemini-cli", "AfterTool", launch);
    assert_eq!([commit(), commit()], [true, false]);
}
