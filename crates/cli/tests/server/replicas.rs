//! Two servers on one database. On PostgreSQL they share no disk.

use std::collections::HashSet;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;
use wellworn_testkit::Served;

use crate::fixture::*;

fn replica(fixture: &Fixture) -> Served {
    let mut command = fixture.home.command(&["serve", "--listen", "127.0.0.1:0"]);
    if fixture.home.database_url.is_some() {
        command.env("WELLWORN_HOME", fixture.home.path("elsewhere"));
    }
    Served::start(command)
}

#[test]
fn a_change_at_one_replica_is_seen_by_the_next_recall_at_another() {
    let fixture = Fixture::start();
    let second = replica(&fixture);
    let token = fixture.token("one");
    let here = fixture.server.client().with_token(&token);
    let there = second.client().with_token(&token);
    let recalled = || text(&there.ok("POST /v1/recall", json!({"prompt": "/release"}))["text"]);
    new_skill(&here, "release", "First.");
    assert!(recalled().contains("First."));
    here.ok("PUT /v1/skills/release", json!({"file": file("release", "Second.")}));
    assert!(recalled().contains("Second."));
    assert!(!fixture.home.path("elsewhere").exists());
}

#[test]
fn a_replica_killed_in_mid_review_loses_nothing_and_repeats_nothing() {
    let mut fixture = Fixture::start();
    let token = fixture.token("one");
    let doomed = learning(fixture.server.client().with_token(&token));
    fixture.start_review(&doomed);
    let second = replica(&fixture);
    let survivor = second.client().with_token(&token);

    // The kill also lands in a stream of reports, each of which is sent again if it got no answer.
    let exchanges = 60;
    let sent = AtomicUsize::new(0);
    let exchange = |number: usize| routine(&number.to_string(), 1).to_string();
    let acknowledged: HashSet<usize> = std::thread::scope(|scope| {
        let stream = scope.spawn(|| {
            let is_acknowledged = |number: &usize| {
                sent.fetch_add(1, Ordering::SeqCst);
                doomed
                    .try_send("POST /v1/exchanges", &exchange(*number))
                    .is_some_and(|reply| reply.status == 200)
            };
            (0..exchanges).filter(is_acknowledged).collect()
        });
        eventually("some are acknowledged", || sent.load(Ordering::SeqCst) > 10);
        fixture.server.child.kill().unwrap();
        stream.join().unwrap()
    });
    assert!(acknowledged.len() >= 10);
    for number in 0..exchanges {
        let result = survivor.ok("POST /v1/exchanges", exchange(number))["result"].take();
        assert!(result == "duplicate" || !acknowledged.contains(&number), "{number} was lost");
    }

    // Nothing hurries it: the dead replica's lease has to run out.
    fixture.hold_model(false);
    assert!(reviewed(&survivor, 1).starts_with("saved"));
    eventually("the schedule is empty", || fixture.count("due_reviews") == 0);
    assert_eq!((fixture.calls(), fixture.count("revisions"), fixture.count("proposals")), (2, 1, 1));
    assert_eq!(
        (&survivor.get("/v1/status")["counted_calls"], fixture.count("exchanges")),
        (&json!(exchanges), exchanges + 1)
    );
}

#[test]
fn a_stalled_replicas_late_answer_is_discarded() {
    let fixture = Fixture::start();
    let client = fixture.learner("one");
    fixture.start_review(&client);
    let _second = replica(&fixture);
    eventually("the review is taken over", || {
        fixture.home.sql("UPDATE claims SET lease_until = 0 WHERE generation = 1");
        fixture.home.sql("UPDATE due_reviews SET held_until = 0, not_before = 0 WHERE EXISTS (SELECT id FROM claims WHERE generation = 1)");
        fixture.calls() == 2
    });
    fixture.hold_model(false);
    let mut outcomes = [1, 2].map(|number| reviewed(&client, number).split(':').next().unwrap().to_owned());
    outcomes.sort();
    assert_eq!((outcomes, fixture.count("revisions")), (["discarded".into(), "saved".into()], 1));
}
