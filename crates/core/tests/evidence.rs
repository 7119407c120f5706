//! What is kept of a session, and that it stays readable.

use wellworn_core::evidence::{
    Action, ChangeKind, Ending, Event, Evidence, Exchange, FileChange, Report, Session, Setback, Shell,
    Status, StepKind, ToolCall,
};
use wellworn_core::shell::Place;

fn call(action: Action, status: Status, output: &str) -> Event {
    Event::Call(ToolCall { action, status, report: Report::read(output, status), ..ToolCall::default() })
}

fn run(script: &str, status: Status, output: &str) -> Event {
    call(Action::Shell(Shell { script: script.to_owned(), ..Shell::default() }), status, output)
}

fn said(text: &str) -> Event {
    Event::Said(text.to_owned())
}

fn exchange(key: u64, prompt: &str, events: Vec<Event>) -> Exchange {
    Exchange { key, prompt: Some(prompt.to_owned()), events, ending: Ending::Finished, ..Exchange::default() }
}

fn session(folder: &str, exchanges: Vec<Exchange>) -> Session {
    Session { host: "codex", id: "one".into(), folder: Some(folder.into()), exchanges, ..Session::default() }
}

fn summary(evidence: &Evidence) -> Vec<String> {
    let lines = evidence.steps().map(|step| match &step.kind {
        StepKind::Ran(run) => {
            let error = run.errors.first().map_or("", |line| line);
            format!("{}$ {} {:?} {error}", run.folder, run.line(), run.outcome).trim().to_owned()
        }
        other => serde_json::to_string(other).unwrap(),
    });
    lines.collect()
}

fn stored_and_loaded(evidence: &Evidence) -> Evidence {
    serde_json::from_str(&serde_json::to_string(evidence).unwrap()).unwrap()
}

fn busy_session() -> Session {
    let created = FileChange { path: "/srv/shop/web/new.ts".into(), kind: ChangeKind::Created };
    let mut by_user = run("make db", Status::Ok, "");
    if let Event::Call(call) = &mut by_user {
        call.is_by_user = true;
    }
    let first = vec![
        said("I will run the tests."),
        Event::SkillInvoked("plugin:run-tests".into()),
        run("cd web && npm test", Status::Failed, "Error: DATABASE_URL is not set"),
        said("The tests need a database."),
        by_user,
        call(
            Action::Edit(vec![created, FileChange::edited("a.ts"), FileChange::edited("/etc/hosts")]),
            Status::Ok,
            "",
        ),
        call(Action::Tool("mcp__db__query".into()), Status::Failed, "error: connection refused"),
        run("git push --force", Status::Refused, ""),
    ];
    let taken_back =
        Exchange { is_taken_back: true, ..exchange(3, "Oops", vec![run("make oops", Status::Ok, "")]) };
    let second = exchange(2, "No, never force. TOKEN=ghp_Zk3vQ9xLp2WmT7rYb4NcH8dJf5GsA1eUo6Ki", Vec::new());
    session("/srv/shop", vec![exchange(1, "Run the tests", first), second, taken_back])
}

#[test]
fn everything_is_kept_in_order() {
    let evidence = Evidence::of(&busy_session(), "/srv/shop");
    assert_eq!(
        summary(&evidence),
        [
            r#"{"skill":"run-tests"}"#,
            "web$ npm test Failed Error: DATABASE_URL is not set",
            r#"{"said":"The tests need a database."}"#,
            r#"{"user_ran":{"text":"make db","outcome":"succeeded"}}"#,
            r#"{"created":"web/new.ts"}"#,
            r#"{"edited":"a.ts"}"#,
            r#"{"tool":{"name":"mcp__db__query","outcome":"failed","errors":["error: connection refused"]}}"#,
            r#"{"refused":"git push --force"}"#,
        ]
    );
    let [_, second] = &evidence.exchanges[..] else { panic!("{evidence:?}") };
    assert_eq!(&*second.prompt.as_ref().unwrap().text, "No, never force. TOKEN=[REDACTED]");
    assert_eq!(second.follows, Some(Setback::Refusal));
    assert_eq!(evidence.failed_tool_calls(), busy_session().failed_tool_calls());
    assert_eq!(stored_and_loaded(&evidence), evidence);
}

#[test]
fn strict_evidence_has_nobodys_words() {
    let stored = serde_json::to_string(&Evidence::of(&busy_session(), "/srv/shop").without_words()).unwrap();
    assert!(stored.contains("npm test"));
    for words in ["Run the tests", "never force", "need a database", "digest"] {
        assert!(!stored.contains(words), "{stored}");
    }
}

#[test]
fn a_files_text_is_not_kept_as_an_error() {
    let events = vec![run("cat phrase.txt && make", Status::Failed, "correct horse battery staple")];
    let evidence = Evidence::of(&session("/srv/shop", vec![exchange(1, "Build", events)]), "/srv/shop");
    assert_eq!(summary(&evidence), ["$ cat phrase.txt Unknown", "$ make Unknown"]);
}

#[test]
fn words_are_bounded() {
    let prompt = format!("Start. {} Always lint.", "More. ".repeat(500));
    let mut events = Vec::new();
    for _ in 0..50 {
        events.extend([run("make", Status::Failed, "error: no"), said(&"It broke. ".repeat(500))]);
    }
    let evidence = Evidence::of(&session("/srv/shop", vec![exchange(1, &prompt, events)]), "/srv/shop");
    let words = evidence.exchanges[0].prompt.as_ref().unwrap();
    assert!(words.is_cut && words.text.starts_with("Start.") && words.text.ends_with("Always lint."));
    assert!(words.text.len() < 620);
    let remarks = evidence.steps().filter_map(|step| match &step.kind {
        StepKind::Said(text) => Some(text.len()),
        _ => None,
    });
    assert!((3000..=3600).contains(&remarks.sum::<usize>()));
}

#[test]
fn pieces_join_to_the_whole() {
    let exchanges = || {
        let stopped =
            Exchange { ending: Ending::Aborted, ..exchange(1, "Test", vec![run("make a", Status::Ok, "")]) };
        vec![stopped, exchange(2, "Not that", vec![run("make b", Status::Ok, "")])]
    };
    let piece = |exchanges| stored_and_loaded(&Evidence::of(&session("/srv/shop", exchanges), "/srv/shop"));
    let mut joined = piece(vec![exchanges().remove(0), exchange(2, "Not that", Vec::new())]);
    joined.append(piece(exchanges().split_off(1)));
    assert_eq!(joined, piece(exchanges()));
    assert_eq!(joined.exchanges[1].follows, Some(Setback::Interruption));
}

#[test]
fn evidence_of_the_first_release_is_migrated() {
    let released = r#"{"host":"claude-code","family":[17],"steps":[
        {"key":5,"at":1000,"call":0,"deed":{"ran":{"command":"npm test","folder":"web","outcome":"failed",
            "error":"Error: no table","sandbox":"inside"}}},
        {"key":6,"at":2000,"call":2,"deed":{"edited":"a.ts"}},
        {"key":7,"at":3000,"call":3,"deed":{"ran":{"command":"CI=1 make schema","outcome":"unknown",
            "redirection":" > schema.json","seems_fine":true}}}]}"#;
    let evidence: Evidence = serde_json::from_str(released).unwrap();
    assert_eq!(
        summary(&evidence),
        [
            "web$ npm test Failed Error: no table",
            r#"{"edited":"a.ts"}"#,
            "$ CI=1 make schema > schema.json Unknown"
        ]
    );
    assert_eq!(
        (&*evidence.host, &evidence.family[..], evidence.is_migrated),
        ("claude-code", &[17][..], true)
    );
    let places: Vec<_> = evidence.steps().map(|step| (step.key, step.at, step.call)).collect();
    assert_eq!(places, [(5, 1000, 0), (6, 2000, 2), (7, 3000, 3)]);
    assert_eq!(stored_and_loaded(&evidence), evidence);
}

#[test]
fn evidence_of_a_newer_version_is_refused_and_not_misread() {
    let error = serde_json::from_str::<Evidence>(r#"{"version":999,"host":"pi","family":[]}"#).unwrap_err();
    assert!(error.to_string().contains("newer Wellworn"));
}

#[cfg(unix)]
#[test]
fn work_goes_to_the_checkout_in_which_it_was_done() {
    let scratch = tempfile::tempdir().unwrap();
    let top = scratch.path().canonicalize().unwrap();
    for name in ["shop", "blog", "private", "library"] {
        std::fs::create_dir_all(top.join(name).join(".git")).unwrap();
        std::fs::write(top.join(name).join(".git/HEAD"), "").unwrap();
    }
    std::os::unix::fs::symlink(top.join("shop"), top.join("link")).unwrap();
    let script = "cd ../link/web && make a && cd ../../blog/docs && make b && cd ../../private && make c \
        && cd ../library && ls && cd ../gone/api && make d";
    let exchanges =
        vec![exchange(1, "Build", vec![run(script, Status::Ok, "")]), exchange(2, "Thanks", Vec::new())];
    let shop = top.join("shop").display().to_string();
    let place = Place::new(&shop, &shop).on_disk().with_checkouts([top.join("gone").display().to_string()]);
    let projects = Evidence::by_project(&session(&shop, exchanges), &place, "shop", |root| {
        match root.rsplit('/').next().unwrap() {
            "blog" => Some("blog"),
            "gone" => Some("shop"),
            "private" => None,
            other => panic!("asked about {other}"),
        }
    });
    let [("shop", in_shop), ("blog", in_blog)] = &projects[..] else { panic!("{projects:?}") };
    assert_eq!(summary(in_shop), ["web$ make a Succeeded", "api$ make d Succeeded"]);
    assert_eq!(summary(in_blog), ["docs$ make b Succeeded"]);
    assert_eq!((in_shop.exchanges.len(), in_blog.exchanges.len()), (2, 1));
}
