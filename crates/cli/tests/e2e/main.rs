//! End-to-end tests against the real hosts and a scripted model. Run them with `scripts/end-to-end`.

/// A test for each of the named hosts, which calls the function of that name.
macro_rules! in_hosts {
    ($test:ident: $($host:ident)*) => {
        mod $test {
            $(#[test]
            fn $host() {
                super::$test(&stringify!($host).replace('_', "-"));
            })*
        }
    };
}

mod files;
mod hosts;
mod in_agent;
mod keep_out;
mod live;
mod moment;
mod reviewers;
mod routes;
mod team;
mod terminal;
mod unharmed;

use serde_json::json;
use wellworn_testkit::{Answer, Home, Model};

use hosts::{HOSTS, ask, machine};

const TASK: &str = "Get the tests passing.";
const SKILL: &str = "generate-schema";

/// Asked to do `TASK`, it fails, generates the schema and passes. As a reviewer it writes `SKILL`.
fn model() -> Model {
    Model::start(|request| {
        if request.is_review() {
            let body = "1. Run `sh gen.sh`. Done when it prints generated.\n2. Run `sh test.sh`. Done when it passes.";
            let change = json!({"action": "create", "name": SKILL, "description": "Schema generation: use before running the tests.", "triggers": ["schema"], "body": body, "reason": TASK, "evidence": ["sh gen.sh"]});
            return Answer::Say(json!({"changes": [change]}).to_string());
        }
        let has_tools = request.text.contains(r#""tools":"#) || request.text.contains("additional_tools");
        let saw = |text: &str| request.text.contains(text);
        let wants_title = request.body["text"]["format"].is_object();
        if !has_tools || wants_title || !saw(TASK) || saw("3 passed") {
            Answer::Say("All done.".into())
        } else if saw("the schema is not installed") && !saw("schema generated") {
            Answer::Run("sh gen.sh".into())
        } else {
            Answer::Run("sh test.sh".into())
        }
    })
}

fn work_that_fails_and_is_fixed(home: &Home, host: &str) {
    write_failing_tests(home);
    ask(home, host, "shop", TASK);
}

fn write_failing_tests(home: &Home) {
    home.write(
        "shop/test.sh",
        "[ -f schema.gen ] || { echo 'error: the schema is not installed'; exit 2; }\necho '3 passed'\n",
    );
    home.write("shop/gen.sh", "touch schema.gen; echo schema generated\n");
}

#[test]
fn each_host_reviews_its_own_session_in_one_request_with_no_tools() {
    for host in HOSTS {
        let model = model();
        let home = machine(&model, &[host]);
        work_that_fails_and_is_fixed(&home, host);
        let sessions = home.json(&["sessions", "--all"]);
        assert_eq!(
            (&sessions[0]["tool_calls"], &sessions[0]["failed_tool_calls"]),
            (&json!(3), &json!(1)),
            "{host}"
        );
        let conversation = model.requests().pop().unwrap();

        assert!(home.ok(&["review"]).contains("saved"), "{host}");
        let reviews: Vec<_> = model.requests().into_iter().filter(|request| request.is_review()).collect();
        assert_eq!((reviews.len(), &reviews[0].body["model"]), (1, &conversation.body["model"]), "{host}");
        assert!(
            reviews[0].text.contains("should mostly end in no change")
                && reviews[0].callable_tools().is_empty(),
            "{host}: {}",
            reviews[0].text
        );
        let usage = &home.json(&["why", SKILL])["proposals"][0]["receipt"]["usage"];
        assert_eq!([&usage["input"], &usage["cached"], &usage["output"]], [1200, 800, 50], "{host}");
        assert_eq!(home.json(&["sessions", "--all"]), sessions, "{host} saved the review");
    }
}
