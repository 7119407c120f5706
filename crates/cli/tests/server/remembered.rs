//! What a replica keeps for recall never outlives a change. These prompts send no body, so that a repeat of one
//! is answered from memory.

use serde_json::json;
use wellworn_testkit::HttpClient;

use crate::fixture::*;

/// The catalogue, or the status of a refusal. It asks twice, and both answers must agree.
fn catalogue(agent: &HttpClient) -> String {
    let [first, second] = [(); 2].map(|()| {
        let reply = agent.send("POST /v1/recall", json!({"prompt": "What now?"}));
        match serde_json::from_str::<serde_json::Value>(&reply.text).unwrap()["text"].as_str() {
            Some(text) => text.to_owned(),
            None => reply.status.to_string(),
        }
    });
    assert_eq!(first, second);
    first
}

#[test]
fn each_kind_of_change_at_one_replica_reaches_the_next_recall_at_another() {
    let fixture = Fixture::start();
    let second = serve(&fixture.home);
    let token = fixture.token("ana");
    let (here, there) = (fixture.server.client().with_token(&token), second.client().with_token(&token));
    assert_eq!(catalogue(&there), "");

    new_skill(&here, "release", "First.");
    assert!(catalogue(&there).contains("- release: Use for release."));
    here.ok("PUT /v1/skills/release", json!({"file": "---\ndescription: Changed.\n---\nSecond.\n"}));
    assert!(catalogue(&there).contains("- release: Changed."));
    fixture.admin.ok("PUT /v1/admin/skills/shared", json!({"file": file("shared", "For all.")}));
    assert!(catalogue(&there).contains("- release: Changed.\n- shared:"));
    here.ok("DELETE /v1/skills/release", "");
    assert!(!catalogue(&there).contains("release"));

    fixture.admin.ok("PATCH /v1/admin/accounts/ana", json!({"is_disabled": true}));
    assert_eq!(catalogue(&there), "401");
    fixture.admin.ok("PATCH /v1/admin/accounts/ana", json!({"is_disabled": false}));
    assert!(catalogue(&there).contains("shared"));

    let made = here.ok("POST /v1/account/tokens", "");
    let short_lived = second.client().with_token(&text(&made["token"]));
    assert!(catalogue(&short_lived).contains("shared"));
    here.ok(&format!("DELETE /v1/account/tokens/{}", text(&made["id"])), "");
    // The account's other token brings its index up to date first.
    assert!(catalogue(&there).contains("shared"));
    assert_eq!(catalogue(&short_lived), "401");

    fixture.admin.ok("DELETE /v1/admin/accounts/ana", "");
    assert_eq!(catalogue(&there), "401");
}

#[test]
fn recalls_that_wait_together_each_get_their_own_account() {
    let fixture = Fixture::start();
    let names = ["ana", "ben", "cat", "dov"];
    let agents = names.map(|name| fixture.account(name));
    std::thread::scope(|scope| {
        for (name, agent) in names.iter().zip(&agents) {
            scope.spawn(move || {
                for number in 1..=10 {
                    new_skill(agent, &format!("{name}-{number}"), "Own.");
                    let listed = catalogue(agent);
                    assert_eq!(listed.matches("\n- ").count(), number);
                    assert_eq!(listed.matches(&format!("\n- {name}-")).count(), number);
                }
            });
        }
    });
}

#[test]
fn stored_parts_of_the_index_are_made_again_if_missing_or_damaged() {
    let fixture = Fixture::start();
    let token = fixture.token("ana");
    let agent = fixture.server.client().with_token(&token);
    for name in ["deploy", "lint", "release"] {
        new_skill(&agent, name, "Run it.");
    }
    let before = catalogue(&agent);
    fixture.home.sql("DELETE FROM index_parts WHERE skill_id IN (SELECT id FROM skills WHERE name = 'lint')");
    fixture.home.sql("UPDATE index_parts SET part = substr(part, 1, 100)");

    let restarted = serve(&fixture.home);
    assert_eq!(catalogue(&restarted.client().with_token(&token)), before);
    assert_eq!(fixture.count("index_parts WHERE length(part) > 100"), 3);

    agent.ok("DELETE /v1/evidence", "");
    assert_eq!(fixture.count("index_parts"), 0);
    assert_eq!(catalogue(&agent), before);
}
