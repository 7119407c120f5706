//! From a reported exchange to a skill.

use serde_json::{Value, json};
use wellworn_testkit::Answer;

use crate::fixture::*;

const KEPT: &str = "exchanges WHERE turn IS NOT NULL OR replay IS NOT NULL";

#[test]
fn nothing_is_kept_until_the_owner_switches_learning_on() {
    let fixture = Fixture::start();
    let client = fixture.account("one");
    assert_eq!(client.ok("POST /v1/exchanges", lesson("1"))["result"], "not-kept");
    assert_eq!((fixture.count("exchanges"), &client.get("/v1/status")["learning"]), (0, &json!(false)));
    assert_eq!(learning(client).ok("POST /v1/exchanges", routine("1", 1))["result"], "queued");
}

#[test]
fn a_review_uses_the_conversations_model_and_is_charged_to_its_account() {
    let fixture = Fixture::start();
    let client = fixture.learner("one");
    let other = fixture.learner("two");
    let secret = format!("ghp_{}", "a1B2c3".repeat(6));
    client.ok("POST /v1/exchanges", with(lesson("1"), json!({"prompt": format!("{QUOTE} Use {secret}.")})));
    assert!(reviewed(&client, 1).starts_with("saved"));

    let request = &fixture.model.requests()[0];
    assert_eq!((&request.body["model"], request.header("x-api-key")), (&json!("large-1"), Some("dummy-key")));
    assert!(!request.text.contains(&secret));
    assert_eq!(names(&client.get("/v1/skills")), [LEARNED]);
    assert_eq!(
        client.get("/v1/status")["usage"],
        json!({"input": 1200, "cached": 800, "output": 50, "usd": null})
    );
    assert_eq!(other.get("/v1/status")["usage"]["input"], 0);
    assert_eq!(fixture.home.json(&["admin", "accounts"])[1]["usage"]["cached"], 800);
    assert_eq!(fixture.count(KEPT), 0);
    assert_eq!(client.ok("POST /v1/exchanges", lesson("1"))["result"], "duplicate");

    eventually("the review is announced", || {
        fixture.server.log().contains("review account=one outcome=saved input=1200 cached=800")
    });
    assert_eq!(fixture.server.log().lines().count(), 1);
    let log = fixture.admin.get("/v1/admin/reviews");
    assert!(log[0]["outcome"] == "saved" && !log.to_string().contains(LEARNED));
}

#[test]
fn only_finished_work_counts_and_a_repeat_counts_once() {
    let fixture = Fixture::start();
    fixture.set(json!({"min_tool_calls": 2, "every_tool_calls": 6}));
    let client = fixture.learner("one");
    let until_due =
        |exchange: Value| client.ok("POST /v1/exchanges", exchange)["calls_until_due"].as_u64().unwrap();
    assert_eq!(until_due(routine("1", 3)), 3);
    assert_eq!(until_due(routine("1", 3)), 3);
    assert_eq!(until_due(routine("small", 1)), 3);
    assert_eq!(until_due(with(routine("aborted", 5), json!({"ending": "aborted"}))), 3);
    assert_eq!((&client.get("/v1/status")["counted_calls"], fixture.calls()), (&json!(3), 0));
    assert_eq!(until_due(routine("2", 3)), 0);
    reviewed(&client, 1);
    assert_eq!(client.get("/v1/status")["calls_until_due"], 6);
}

#[test]
fn a_correction_is_reviewed_early_unless_it_opens_its_conversation() {
    let fixture = Fixture::start();
    let client = fixture.learner("one");
    let is_due = |id: &str| {
        client.ok(
            "POST /v1/exchanges",
            with(routine(id, 1), json!({"prompt": "No, don't use npm. Use pnpm instead."})),
        )["is_due"]
            == true
    };
    assert_eq!([is_due("1"), is_due("2")], [false, true]);
}

#[test]
fn a_skipped_review_keeps_its_count_and_runs_once_the_limit_is_raised() {
    let fixture = Fixture::start();
    fixture.home.ok(&["admin", "set", "daily.reviews", "0"]);
    let client = fixture.learner("one");
    client.ok("POST /v1/exchanges", lesson("1"));
    assert_eq!(reviewed(&client, 1), "skipped: the cap `daily.reviews` is reached");
    assert_eq!((&client.get("/v1/status")["counted_calls"], fixture.calls()), (&json!(2), 0));

    fixture.home.ok(&["admin", "unset", "daily.reviews"]);
    assert!(reviewed(&client, 2).starts_with("saved"));
}

#[test]
fn limits_apply_to_a_review_that_is_under_way() {
    for (limits, outcome) in
        [(json!({"max_changes": 0}), "discarded"), (json!({"approval.create": "ask"}), "proposed")]
    {
        let fixture = Fixture::start();
        let client = fixture.learner("one");
        fixture.start_review(&client);
        fixture.set(limits);
        fixture.hold_model(false);
        assert!(reviewed(&client, 1).starts_with(outcome));
        new_skill(&client, "by-hand", "Manual tools still work.");
        assert_eq!(names(&client.get("/v1/skills")), ["by-hand"]);
    }
}

#[test]
fn bad_limits_change_nothing() {
    let fixture = Fixture::start();
    let before = fixture.admin.get("/v1/admin/settings");
    for bad in [
        json!({"max_changes": -1}),
        json!({"learning": true}),
        json!({"reviewer": "command:true"}),
        json!({"providers.a b.api": "openai"}),
        json!({"nope": 1}),
    ] {
        assert_eq!(
            fixture.admin.send("PATCH /v1/admin/settings", with(json!({"every_tool_calls": 7}), bad)).status,
            400
        );
    }
    assert_eq!(fixture.home.json(&["admin", "limits"]), before);
}

#[test]
fn a_failed_review_keeps_its_evidence() {
    let fixture = Fixture::start();
    *fixture.script.answer.lock().unwrap() = Answer::Status(500);
    let client = fixture.learner("one");
    client.ok("POST /v1/exchanges", lesson("1"));
    assert!(reviewed(&client, 1).starts_with("failed"));
    assert!(text(&fixture.admin.get("/v1/admin/reviews")[0]["cause"]).contains("answered with status 500"));
    assert_eq!(fixture.count(KEPT), 1);
}

#[test]
fn reviews_wait_for_capacity() {
    let fixture = Fixture::start();
    fixture.set(json!({"server.review_capacity": 1}));
    let first = fixture.learner("one");
    let second = fixture.learner("two");
    fixture.start_review(&first);
    second.ok("POST /v1/exchanges", lesson("1"));
    std::thread::sleep(std::time::Duration::from_millis(1500));
    let metrics = fixture.server.client().send("GET /metrics", "").text;
    assert!(
        metrics.contains("wellworn_reviews_due 2") && metrics.contains("wellworn_reviews_running 1"),
        "{metrics}"
    );
    assert_eq!(fixture.calls(), 1);
    fixture.hold_model(false);
    assert!(reviewed(&second, 1).starts_with("saved"));
}

#[test]
fn a_request_can_name_only_the_administrators_providers() {
    let fixture = Fixture::start();
    let client = fixture.learner("one");
    let url = &fixture.model.url;
    for fields in [
        json!({"provider": "other"}),
        json!({"provider": url}),
        json!({"base_url": url}),
        json!({"model": "../x"}),
        json!({"model": null}),
        json!({"id": ""}),
    ] {
        assert_eq!(
            client.send("POST /v1/exchanges", with(lesson("1"), fields.clone())).status,
            400,
            "{fields}"
        );
    }
    assert_eq!((fixture.count("exchanges"), fixture.calls()), (0, 0));
}

#[test]
fn a_replay_goes_on_from_the_exact_request() {
    let prefix = r#"{"model":"large-1",  "tools": [{"name":"bash","z":1.0,"a":"\u00e9"}], "messages":[{"role":"user","content":"only in the replay"} "#;
    for api in ["anthropic", "openai"] {
        let fixture = Fixture::start();
        fixture.set(json!({"providers.team.api": api}));
        let client = fixture.learner("one");
        let report = |exchange: Value| {
            let replay = format!(r#"{{"request": {prefix}], "stream": true}}, "answer": "They pass."}}"#);
            client.ok(
                "POST /v1/exchanges",
                with(exchange, json!({"replay": "HERE"})).to_string().replace("\"HERE\"", &replay),
            )["replay_refused"]
                .take()
        };
        assert_eq!(report(routine("1", 1)), "`review_mode` is packet");
        assert_eq!(fixture.count("exchanges WHERE replay IS NOT NULL"), 0);

        fixture.set(json!({"review_mode": "replay"}));
        assert_eq!([report(routine("2", 1)), report(routine("3", 1))], [Value::Null, Value::Null]);
        assert_eq!(fixture.count("exchanges WHERE replay IS NOT NULL"), 1);
        report(lesson("4"));
        assert!(reviewed(&client, 1).starts_with("saved"));

        let sent = &fixture.model.requests()[0];
        assert!(sent.text.starts_with(prefix) && sent.is_review(), "{}", sent.text);
        assert_eq!(
            (&sent.body["messages"][1], &sent.body["stream"]),
            (&json!({"role": "assistant", "content": "They pass."}), &json!(false))
        );
        assert_eq!((&client.get("/v1/status")["usage"]["cached"], fixture.count(KEPT)), (&json!(800), 0));
    }
}

#[test]
fn a_host_with_its_own_keys_claims_the_review() {
    let fixture = Fixture::start();
    let client = fixture.learner("one");
    let claim = || client.ok("POST /v1/reviews/claim", "")["review"].take();
    assert_eq!(claim(), Value::Null);
    assert_eq!(client.ok("POST /v1/exchanges", with(lesson("1"), json!({"provider": null})))["is_due"], true);

    let review = claim();
    assert!(text(&review["prompt"]["user"]).contains("npm run codegen") && review["model"] == "large-1");
    assert_eq!(claim(), Value::Null);
    let route = format!("POST /v1/reviews/{}/answer", text(&review["ticket"]));
    let reply = json!({"text": answer(LEARNED), "usage": {"input": 900, "cached": 600, "output": 40}});
    assert_eq!(client.send(&route, "{}").status, 400);
    assert_eq!(client.ok(&route, &reply)["outcome"], "saved");
    assert_eq!(client.send(&route, &reply).status, 404);
    assert_eq!(
        (&client.get("/v1/status")["usage"]["cached"], fixture.calls(), fixture.count(KEPT)),
        (&json!(600), 0, 0)
    );
}

#[test]
fn switching_off_erases_what_waits_and_discards_its_review() {
    let fixture = Fixture::start();
    let client = fixture.learner("one");
    fixture.start_review(&client);
    client.ok("PUT /v1/account/learning", json!({"on": false}));
    assert_eq!(fixture.count(KEPT), 0);
    fixture.hold_model(false);
    assert!(reviewed(&client, 1).starts_with("discarded"));
    assert_eq!(client.get("/v1/skills"), json!([]));
}

#[test]
fn a_conversation_that_is_never_reviewed_expires() {
    let fixture = Fixture::start();
    let client = fixture.learner("one");
    client.ok("POST /v1/exchanges", routine("old", 1));
    fixture.home.sql("UPDATE exchanges SET at = at - 8 * 24 * 3600000");
    client.ok("POST /v1/exchanges", routine("new", 1));

    let _sweeps_when_it_starts = serve(&fixture.home);
    eventually("the old one is erased", || fixture.count(KEPT) == 1);
    assert_eq!(client.get("/v1/log")[0]["subject"], "1 unreviewed exchange");
    assert_eq!(client.ok("POST /v1/exchanges", routine("old", 1))["result"], "duplicate");
}

#[test]
fn deleting_an_account_in_mid_review_leaves_nothing() {
    let fixture = Fixture::start();
    let tables = "accounts members credentials projects skills revisions proposals exchanges claims receipts log uses sessions notes due_reviews";
    let counts = || tables.split(' ').map(|table| (table, fixture.count(table))).collect::<Vec<_>>();
    let before = counts();
    let client = fixture.learner("one");
    new_skill(&client, "release", "Tag it.");
    client.ok("POST /v1/skills/release/outcomes", json!({"succeeded": true}));
    fixture.start_review(&client);

    assert_eq!(fixture.home.run(&["admin", "delete-account", "one"]).code, Some(2));
    fixture.home.ok(&["admin", "delete-account", "one", "--yes"]);
    fixture.hold_model(false);
    eventually("the review gives up", || fixture.server.log().contains("outcome=abandoned"));
    assert_eq!(counts(), before);
    assert_eq!(client.send("GET /v1/skills", "").status, 401);
    assert_eq!(fixture.account("one").ok("POST /v1/recall", json!({"prompt": "/release"}))["text"], "");
    assert_eq!(fixture.admin.send("DELETE /v1/admin/accounts/admin", "").status, 400);
}

#[test]
fn an_erased_conversation_leaves_the_disk() {
    let home = wellworn_testkit::Home::on_sqlite(env!("CARGO_BIN_EXE_wellworn"));
    let server = serve(&home);
    let client = learning(server.client().with_token(&home.ok(&["admin", "token", "admin"])));
    let is_on_disk = || {
        let files = ["data/wellworn.db", "data/wellworn.db-wal"].map(|file| std::fs::read(home.path(file)));
        files.iter().flatten().any(|bytes| String::from_utf8_lossy(bytes).contains(QUOTE))
    };
    client.ok("POST /v1/exchanges", with(lesson("1"), json!({"provider": null})));
    eventually("it is stored", is_on_disk);
    client.ok("DELETE /v1/evidence", "");
    eventually("it is gone", || !is_on_disk());
}

#[test]
fn a_name_that_is_taken_during_a_review_stays_its_owners() {
    let fixture = Fixture::start();
    let client = fixture.learner("one");
    fixture.start_review(&client);
    client.ok("PUT /v1/account/plugin-names/chat", json!({"names": [LEARNED]}));
    fixture.hold_model(false);
    assert!(reviewed(&client, 1).contains("its name is taken"));
}

#[test]
fn a_removed_provider_holds_up_no_other() {
    let fixture = Fixture::start();
    let client = fixture.learner("one");
    fixture.set(json!({"providers.old.base_url": fixture.model.url}));
    client.ok("POST /v1/exchanges", with(routine("old", 1), json!({"provider": "old"})));
    fixture.set(json!({"providers.old.base_url": null}));
    client.ok("POST /v1/exchanges", lesson("new"));
    assert!(reviewed(&client, 1).starts_with("saved"));
}

#[test]
fn a_claimed_review_is_priced_by_its_conversations_model() {
    let fixture = Fixture::start();
    let client = fixture.learner("one");
    client.ok("POST /v1/exchanges", with(lesson("1"), json!({"provider": null, "model": "gpt-5"})));
    let ticket = text(&client.ok("POST /v1/reviews/claim", "")["review"]["ticket"]);
    let answer = json!({"text": answer(LEARNED), "usage": {"input": 10_000, "output": 1000}});
    assert!(
        client.ok(&format!("POST /v1/reviews/{ticket}/answer"), answer)["usage"]["usd"].as_f64() > Some(0.0)
    );
}

#[test]
fn an_administrators_form_overwrites_nothing_that_it_did_not_show() {
    let fixture = Fixture::start();
    let browser = fixture.browser("admin");
    let post = |route: &str, form: &str| browser.send(route, format!("{}&{form}", csrf(&browser))).status;
    assert!(browser.send("GET /admin", "").text.contains(r#"name="was.max_changes" value="1""#));
    fixture.set(json!({"max_changes": 0}));
    assert_eq!(post("POST /admin", "max_changes=1&was.max_changes=1"), 303);
    assert_eq!(fixture.admin.get("/v1/admin/settings")["max_changes"], 0);
    let skill = "name=shared&file=---%0Aname:+shared%0Adescription:+Shared.%0A---%0ABody.";
    assert_eq!(
        ["skill", "skill", "skills/shared/edit"].map(|path| post(&format!("POST /admin/{path}"), skill)),
        [303, 409, 303]
    );
    assert_eq!(fixture.admin.send("PATCH /v1/admin/settings", json!({"providers.z.api": "foo"})).status, 400);
}
