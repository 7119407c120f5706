//! What a replica keeps for recall never outlives a change. Each prompt is sent twice, so that the repeat is
//! answered from memory.

use serde_json::json;
use wellworn_testkit::HttpClient;

use crate::fixture::*;

fn catalogue(agent: &HttpClient) -> String {
    recalled(agent, "What now?")
}

/// The text, or the status of a refusal. It asks twice, and both answers must agree.
fn recalled(agent: &HttpClient, prompt: &str) -> String {
    let [first, second] = [(); 2].map(|()| {
        let reply = agent.send("POST /v1/recall", json!({"prompt": prompt}));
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
    let here = fixture.server.client().with_token(&token);
    let there = second.client().with_token(&token);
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
fn a_body_that_a_replica_has_sent_is_not_sent_again_after_a_change() {
    let fixture = Fixture::start();
    let second = serve(&fixture.home);
    let token = fixture.token("ana");
    let here = fixture.server.client().with_token(&token);
    let there = second.client().with_token(&token);
    let body = || {
        // With the index in memory, the body is all that is left to read.
        catalogue(&there);
        recalled(&there, "/release").lines().nth(1).unwrap_or_default().to_owned()
    };
    for text in ["For all.", "For all, changed."] {
        fixture.admin.ok("PUT /v1/admin/skills/release", json!({"file": file("release", text)}));
        assert_eq!(body(), text);
    }
    new_skill(&here, "release", "First.");
    assert_eq!(body(), "First.");
    here.ok("PUT /v1/skills/release", json!({"file": file("release", "Second.")}));
    assert_eq!(body(), "Second.");
    here.ok("DELETE /v1/skills/release", "");
    assert_eq!(body(), "For all, changed.");

    // One that is too large to keep is read each time.
    let large = "word ".repeat(20_000);
    new_skill(&here, "release", &large);
    for _ in 0..3 {
        let answer = there.ok("POST /v1/recall", json!({"prompt": "/release", "max_bytes": 200_000}));
        assert!(text(&answer["text"]).contains(large.trim()));
    }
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

    // Only a skill that came from a proposal can have evidence in its part.
    agent.ok(
        "POST /v1/proposals",
        json!({"name": "seed", "description": "Seeds.", "body": "Run `make seed`."}),
    );
    agent.ok("POST /v1/proposals/seed/approve", "");
    let before = catalogue(&agent);
    agent.ok("DELETE /v1/evidence", "");
    let kept = fixture.home.sql("SELECT name FROM skills JOIN index_parts ON skill_id = id ORDER BY name");
    assert_eq!(kept, ["deploy", "lint", "release"]);
    assert_eq!(catalogue(&agent), before);
}
