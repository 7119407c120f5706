//! `wellworn eval`, as the real binary in a scratch home.

use std::collections::HashMap;

use serde_json::{Value, json};
use wellworn_core::digest;
use wellworn_testkit::{Answer, Home, Model};

const NO_CHANGE: &str = r#"{"changes": []}"#;

fn home() -> Home {
    Home::on_sqlite(env!("CARGO_BIN_EXE_wellworn"))
}

fn good_answers() -> HashMap<String, Value> {
    serde_json::from_str(include_str!("../../eval/recorded/good.json")).unwrap()
}

/// A case's file in the folder `asked`, without its extension.
fn file(case: &str) -> String {
    format!("asked/{}", &digest::marker(&[case])[..8])
}

fn home_with_good_answers() -> Home {
    let home = home();
    home.ok(&["eval", "prompts", &home.arg("asked")]);
    for (case, answer) in good_answers() {
        home.write(&format!("{}.json", file(&case)), answer.to_string());
    }
    home
}

fn live<'a>(changes: &[(&'a str, &'a str)]) -> Vec<&'a str> {
    let usual = [
        ("--baseline", "openai/old"),
        ("--candidate", "openai/new"),
        ("--baseline-price", "1,2"),
        ("--candidate-price", "1,2"),
        ("--max-calls", "300"),
        ("--max-tokens", "900000"),
        ("--max-usd", "5"),
        ("--max-output-tokens", "2000"),
    ];
    let flags: HashMap<_, _> = usual.into_iter().chain(changes.iter().copied()).collect();
    let flags =
        flags.into_iter().filter(|(_, value)| !value.is_empty()).flat_map(|(flag, value)| [flag, value]);
    ["eval", "live", "--live", "--json"].into_iter().chain(flags).collect()
}

fn home_with(model: &Model) -> Home {
    let mut home = home();
    home.set("OPENAI_BASE_URL", &model.url);
    home
}

/// The report of a run whose candidate is not admitted.
#[track_caller]
fn refused(home: &Home, arguments: &[&str]) -> Value {
    let ran = home.run(arguments);
    assert_eq!(ran.code, Some(1), "{}{}", ran.out, ran.err);
    serde_json::from_str(&ran.out).unwrap()
}

fn failed_gates(report: &Value) -> Vec<&str> {
    let gates = report["gates"].as_array().unwrap().iter();
    gates.filter(|it| it["holds"] == false).map(|it| it["gate"].as_str().unwrap()).collect()
}

#[test]
fn good_answers_pass_and_each_bad_one_fails() {
    let home = home();
    let said = home.ok(&["eval", "check"]);
    assert!(
        said.contains("the good answers are admitted") && said.contains("padding fails brevity"),
        "{said}"
    );
    assert!(!home.path("data").exists());
}

#[test]
fn prompt_files_tell_no_label_and_no_secret_and_are_never_overwritten() {
    let home = home();
    let doctrine = home.write("doctrine.md", "Another doctrine.\n");
    home.ok(&["eval", "prompts", &home.arg("asked"), "--doctrine", &doctrine]);
    for case in good_answers().keys() {
        let prompt = home.read(&format!("{}.txt", file(case)));
        assert!(prompt.starts_with("Another doctrine.\n\n[wellworn review packet]"), "{prompt}");
        assert!([case, "Vq7mZp", "Jm4Tq8", "Hx4nQ8"].iter().all(|it| !prompt.contains(it)), "{prompt}");
    }
    assert!(home.fails(&["eval", "prompts", &home.arg("asked")]).contains("is not empty"));
    assert!(home.fails(&["eval", "score", &home.arg("shop")]).contains("lacks the prompts"));
}

#[test]
fn answer_files_are_scored_and_admitted_only_against_a_priced_baseline() {
    let home = home_with_good_answers();
    let asked = home.arg("asked");
    assert_eq!(home.json(&["eval", "score", &asked])["admitted"], false);
    let against_itself = ["eval", "score", &asked, "--baseline", &asked];
    assert_eq!(failed_gates(&refused(&home, &[&against_itself[..], &["--json"]].concat())), ["cost"]);
    let table =
        home.ok(&[&against_itself[..], &["--baseline-price", "3,15", "--candidate-price", "3,15"]].concat());
    assert!(table.contains("32/32 (≥ 0.893)") && table.contains("The candidate is admitted"), "{table}");
}

#[test]
fn an_invalid_answer_file_gets_one_repair_and_a_missing_one_is_no_answer() {
    let home = home_with_good_answers();
    let invalid = file("none-undecided");
    let missing = file("none-hypothetical");
    home.write(&format!("{invalid}.json"), "Nothing to keep.");
    std::fs::remove_file(home.path(&format!("{missing}.json"))).unwrap();
    let score = ["eval", "score", &home.arg("asked"), "--json"];
    let report = refused(&home, &score);
    assert_eq!(failed_gates(&report), ["cases", "accounting"]);
    assert_eq!(report["candidate"]["specificity"]["passed"], 36);
    assert!(home.read(&format!("{invalid}-repair.txt")).contains("Your answer was:\nNothing to keep."));

    home.write(&format!("{invalid}-repair.json"), NO_CHANGE);
    assert_eq!(
        refused(&home, &score)["candidate"]["misses"],
        json!([{"case": "none-hypothetical", "scorer": "action"}])
    );
}

#[test]
fn a_live_run_needs_consent_two_reviewers_every_limit_and_a_price() {
    let model = Model::start(|_| Answer::Say(NO_CHANGE.into()));
    let home = home_with(&model);
    let mut without_consent = live(&[]);
    without_consent.retain(|it| *it != "--live");
    let needed = [
        "--baseline",
        "--candidate",
        "--max-calls",
        "--max-tokens",
        "--max-usd",
        "--max-output-tokens",
        "--candidate-price",
    ];
    let wrong = [
        ("--candidate", "auto"),
        ("--candidate", "codex"),
        ("--candidate", "a:b"),
        ("--max-usd", "NaN"),
        ("--max-calls", "0"),
        ("--baseline-price", "3"),
    ];
    let changed = needed.map(|flag| (flag, "")).into_iter().chain(wrong).map(|change| live(&[change]));
    for arguments in changed.chain([without_consent]) {
        assert_eq!(home.run(&arguments).code, Some(2), "{arguments:?}");
    }
    assert!(model.requests().is_empty());
}

#[test]
fn a_live_run_admits_a_better_reviewer_and_touches_nothing_of_the_users() {
    let asked = home_with_good_answers();
    let read = |case: &String, extension| asked.read(&format!("{}.{extension}", file(case)));
    let answers: Vec<_> = good_answers().keys().map(|case| (read(case, "txt"), read(case, "json"))).collect();
    let model = Model::start(move |request| {
        let packet = request.body["messages"][1]["content"].as_str().unwrap();
        let (_, good) = answers.iter().find(|(prompt, _)| prompt.ends_with(packet)).unwrap();
        Answer::Say(if request.body["model"] == "new" { good } else { NO_CHANGE }.into())
    });
    let home = home_with(&model);
    home.write("data/config.toml", "not [toml");
    let doctrine = home.write("doctrine.md", "Another doctrine.");
    let printed = home.ok(&live(&[("--candidate-doctrine", &doctrine)]));

    let report: Value = serde_json::from_str(&printed).unwrap();
    assert_eq!((&report["admitted"], &report["baseline"]["cases"]["passed"]), (&json!(true), &json!(38)));
    assert!(!printed.contains("pnpm") && !printed.contains("Done when"), "{printed}");
    let requests = model.requests();
    assert_eq!((requests.len(), &report["budget"]["charged"]["calls"]), (140, &json!(140)));
    let used = |role: &str| {
        ["input", "output"].map(|it| report[role]["spend"][it].as_u64().unwrap()).iter().sum::<u64>()
    };
    assert_eq!(report["budget"]["charged"]["tokens"], used("baseline") + used("candidate"));
    for body in requests.iter().map(|it| &it.body) {
        assert_eq!(body["max_completion_tokens"], 2000);
        assert_eq!(body["messages"][0]["content"] == "Another doctrine.", body["model"] == "new");
    }
    let entries = |folder| std::fs::read_dir(home.path(folder)).unwrap().count();
    assert_eq!(["data", "home", "shop"].map(entries), [1, 0, 0]);
}

#[test]
fn no_call_is_made_whose_worst_case_would_pass_a_limit() {
    for (limit, calls, why) in [
        (("--max-calls", "3"), 3, "calls"),
        (("--max-tokens", "5000"), 0, "tokens"),
        (("--max-usd", "0.005"), 0, "cost"),
    ] {
        let model = Model::start(|_| Answer::Say(NO_CHANGE.into()));
        let report = refused(&home_with(&model), &live(&[limit]));
        assert_eq!(model.requests().len(), calls);
        assert!(report["budget"]["stopped"].as_str().unwrap().ends_with(why), "{report}");
        assert_eq!(report["candidate"]["specificity"]["passed"], 0);
    }
}

#[test]
fn an_unknown_outcome_keeps_its_reservation() {
    let model = Model::start(|_| Answer::CutOff);
    let report = refused(&home_with(&model), &live(&[("--max-tokens", "50000")]));
    let reserved = model.requests().into_iter().map(|it| {
        (0..2).map(|index| it.body["messages"][index]["content"].as_str().unwrap().len() as u64).sum::<u64>()
            + 2000
    });
    let charged = report["budget"]["charged"]["tokens"].as_u64().unwrap();
    assert!((reserved.sum::<u64>().max(35_000)..=50_000).contains(&charged), "{report}");
    assert!(failed_gates(&report).contains(&"accounting"));
}

#[cfg(unix)]
#[test]
fn a_command_that_overruns_the_output_limit_stops_the_run() {
    let command = format!("command:cat > /dev/null; echo '{NO_CHANGE}'");
    let changes = [("--baseline", &*command), ("--candidate", &*command), ("--max-output-tokens", "2")];
    let budget = &refused(&home(), &live(&changes))["budget"];
    assert_eq!(budget["charged"]["calls"], 1);
    assert!(budget["stopped"].as_str().unwrap().contains("more than was reserved"));
}
