//! How often a server reviews, what it takes first, and what the status says of it.

use serde_json::{Value, json};
use wellworn_testkit::{Answer, HttpClient};

use crate::fixture::*;

const NO_CHANGE: &str = r#"{"changes": []}"#;

fn start() -> (Fixture, HttpClient) {
    let fixture = Fixture::start();
    *fixture.script.answer.lock().unwrap() = Answer::Say(NO_CHANGE.into());
    let client = fixture.learner("one");
    (fixture, client)
}

fn report_routine(client: &HttpClient, exchanges: usize) {
    for number in 0..exchanges {
        client.ok("POST /v1/exchanges", routine(&number.to_string(), 1));
    }
}

fn wait_until_idle(fixture: &Fixture) {
    eventually("the schedule is empty", || fixture.count("due_reviews") == 0);
}

/// The last part of the status line.
fn what_is_next(client: &HttpClient) -> String {
    text(&client.get("/v1/status")["line"]).splitn(3, "; ").last().unwrap().to_owned()
}

fn for_the_client(exchange: Value) -> Value {
    with(exchange, json!({"provider": null}))
}

#[test]
fn two_hundred_calls_make_two_reviews() {
    let (fixture, client) = start();
    report_routine(&client, 200);
    wait_until_idle(&fixture);
    assert_eq!(fixture.calls(), 2);
    assert_eq!(what_is_next(&client), "100 tool calls until the next");
}

#[test]
fn a_request_to_remember_is_reviewed_at_once() {
    let (fixture, client) = start();
    report_routine(&client, 80);
    let request = "Remember this: always deploy with --canary";
    client.ok("POST /v1/exchanges", with(routine("request", 0), json!({"prompt": request})));
    wait_until_idle(&fixture);
    assert_eq!(fixture.calls(), 1);
    assert!(fixture.model.requests()[0].text.contains(request));
}

#[test]
fn the_cap_is_logged_once_and_named_in_the_status() {
    let (fixture, client) = start();
    fixture.set(json!({"daily.reviews": 0}));
    for number in 0..5 {
        client.ok("POST /v1/exchanges", lesson(&number.to_string()));
        client.ok("POST /v1/exchanges", for_the_client(lesson(&format!("own-{number}"))));
        assert_eq!(client.ok("POST /v1/reviews/claim", "")["why"], "the cap `daily.reviews` is reached");
    }
    assert_eq!(what_is_next(&client), "the next is blocked: the cap `daily.reviews` is reached");
    assert_eq!(client.get("/v1/log").as_array().unwrap().len(), 1);
    eventually("the skip is announced", || fixture.server.log().contains("outcome=skipped"));
    assert_eq!(fixture.server.log().matches("outcome=skipped").count(), 1);
}

#[test]
fn a_capacity_of_zero_is_named_in_the_status() {
    let (fixture, client) = start();
    fixture.set(json!({"server.review_capacity": 0}));
    client.ok("POST /v1/exchanges", lesson("1"));
    assert!(what_is_next(&client).ends_with("since `server.review_capacity` is 0"));
    fixture.set(json!({"server.review_capacity": 1}));
    assert!(reviewed(&client, 1).starts_with("no-change"));
}

#[test]
fn lowering_the_interval_starts_the_review_that_it_makes_due() {
    let (fixture, client) = start();
    report_routine(&client, 5);
    fixture.set(json!({"every_tool_calls": 5}));
    assert!(reviewed(&client, 1).starts_with("no-change"));
}

#[test]
fn counts_that_no_one_review_could_take_are_not_added_up() {
    let (fixture, client) = start();
    fixture.set(json!({"providers.old.base_url": fixture.model.url}));
    client.ok("POST /v1/exchanges", with(routine("old", 60), json!({"provider": "old"})));
    fixture.set(json!({"providers.old.base_url": null}));
    client.ok("POST /v1/exchanges", routine("ours", 60));
    client.ok("POST /v1/exchanges", for_the_client(routine("theirs", 50)));
    assert_eq!(what_is_next(&client), "40 tool calls until the next");

    client.ok("POST /v1/exchanges", for_the_client(routine("more", 50)));
    assert_eq!(what_is_next(&client), "the next is due, and waits for your agent to claim it");
    assert_eq!(fixture.calls(), 0);
}

#[test]
fn an_abandoned_claim_is_no_review_and_is_due_again() {
    let (fixture, client) = start();
    client.ok("POST /v1/exchanges", for_the_client(routine("1", 100)));
    assert!(client.ok("POST /v1/reviews/claim", "")["review"].is_object());
    assert_eq!(what_is_next(&client), "one is running");

    fixture.home.sql("UPDATE claims SET lease_until = 0");
    let status = client.get("/v1/status");
    assert_eq!([&status["reviews"], &status["usage"]["input"], &status["unanswered"]], [0, 0, 1]);
    fixture.home.set_time(fixture.home.now() + 3_600_000);
    assert_eq!(fixture.home.json(&["admin", "accounts"])[1]["usage"]["input"], 0);
    assert!(client.ok("POST /v1/reviews/claim", "")["review"].is_object());
}

#[test]
fn the_button_and_the_call_in_the_log_each_review_what_was_parked() {
    for uses_button in [true, false] {
        let (fixture, client) = start();
        *fixture.script.answer.lock().unwrap() = Answer::Status(400);
        client.ok("POST /v1/exchanges", routine("1", 100));
        for failures in 1..3 {
            assert!(reviewed(&client, failures).starts_with("failed"));
            // The pause after the failure passes.
            fixture.home.sql("DELETE FROM receipts");
            eventually("it is tried again", || {
                fixture.home.sql("UPDATE due_reviews SET not_before = 0");
                fixture.calls() > failures
            });
        }
        assert!(reviewed(&client, 3).contains("`POST /v1/reviews/retry`"));
        *fixture.script.answer.lock().unwrap() = Answer::Say(NO_CHANGE.into());

        if uses_button {
            let browser = fixture.browser("one");
            let page = browser.send("GET /?project=default", "").text;
            assert!(page.contains(r#"action="/retry?project=default""#), "{page}");
            assert_eq!(browser.send("POST /retry?project=default", csrf(&browser)).status, 303);
        } else {
            client.ok("POST /v1/reviews/retry", "");
        }
        assert!(reviewed(&client, 4).starts_with("no-change"));
        assert_eq!(client.get("/v1/status")["parked"], 0);
    }
}

#[test]
fn a_days_expiries_share_one_line() {
    let (fixture, client) = start();
    for expired in 1..=2 {
        client.ok("POST /v1/exchanges", routine(&expired.to_string(), 1));
        fixture.home.sql("UPDATE exchanges SET at = at - 8 * 24 * 3600000");
        // The clock is held at noon, so that both sweeps fall on one day.
        fixture.home.set_time(fixture.home.now() / 86_400_000 * 86_400_000 + 43_200_000);
        let _sweeps_when_it_starts = serve(&fixture.home);
        eventually("it expires", || client.get("/v1/status")["expired_exchanges"] == expired);
    }
    let log = client.get("/v1/log");
    assert_eq!((log.as_array().unwrap().len(), &log[0]["subject"]), (1, &json!("2 unreviewed exchanges")));
}
