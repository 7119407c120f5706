//! Starting, being watched, and stopping.

use crate::fixture::*;

#[test]
fn health_and_metrics_need_no_token_and_name_no_account() {
    let fixture = Fixture::start();
    let learner = fixture.learner("someone");
    learner.ok("POST /v1/exchanges", lesson("1"));
    let client = fixture.server.client();
    assert_eq!(client.get("/healthz")["status"], "ok");
    let metrics = || client.send("GET /metrics", "").text;
    eventually("the review is counted", || {
        metrics().contains(r#"wellworn_review_tokens_total{kind="cached"} 800"#)
    });
    assert!(metrics().contains(r#"wellworn_requests_total{route="/v1/exchanges",status="200"} 1"#));
    assert!(!metrics().contains("someone"));
}

#[test]
fn an_address_in_use_is_named() {
    let home = home();
    let server = serve(&home);
    assert!(
        home.fails(&["serve", "--listen", server.url.trim_start_matches("http://")])
            .contains("cannot listen on 127.0.0.1")
    );
}

#[cfg(unix)]
#[test]
fn after_a_stop_the_databases_file_has_everything() {
    use rustix::process::{Pid, Signal, kill_process};

    let home = wellworn_testkit::Home::on_sqlite(env!("CARGO_BIN_EXE_wellworn"));
    let mut server = serve(&home);
    let client = learning(server.client().with_token(&home.ok(&["admin", "token", "admin"])));
    client.ok("POST /v1/exchanges", with(lesson("1"), serde_json::json!({"provider": null})));
    kill_process(Pid::from_child(&server.child), Signal::TERM).unwrap();
    assert_eq!(server.child.wait().unwrap().code(), Some(0));
    let left_in_log = std::fs::metadata(home.path("data/wellworn.db-wal")).map_or(0, |log| log.len());
    assert_eq!(left_in_log, 0);
}

#[cfg(unix)]
#[test]
fn a_stop_lets_the_running_review_finish() {
    use rustix::process::{Pid, Signal, kill_process};

    let mut fixture = Fixture::start();
    fixture.start_review(&fixture.learner("one"));
    kill_process(Pid::from_child(&fixture.server.child), Signal::TERM).unwrap();
    eventually("it stops listening", || fixture.server.client().try_send("GET /healthz", "").is_none());
    fixture.hold_model(false);
    assert_eq!(fixture.server.child.wait().unwrap().code(), Some(0));
    assert_eq!(fixture.home.sql("SELECT name FROM skills"), [LEARNED]);
}
