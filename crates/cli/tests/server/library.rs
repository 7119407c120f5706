//! Skills, proposals and recall through the API.

use serde_json::{Value, json};

use crate::fixture::*;

#[test]
fn a_skill_can_be_written_changed_and_taken_back() {
    let fixture = Fixture::start();
    let client = fixture.account("one");
    let change = |change: Value| client.ok("POST /v1/skills/release/changes", change);
    new_skill(&client, "release", "First.");
    client.ok("PUT /v1/skills/release", json!({"file": file("release", "Second."), "revision": 1}));

    let refusals = [
        ("PUT /v1/skills/release", json!({"file": file("release", "Late."), "revision": 1}), 409),
        ("PUT /v1/skills/release", json!({"file": "no frontmatter"}), 400),
        ("POST /v1/skills", json!({"name": "release", "file": file("release", "Again.")}), 409),
        ("POST /v1/skills", json!({"name": "../up", "file": file("up", "Up.")}), 400),
        ("POST /v1/skills/release/changes", json!({"action": "revert", "to": 9}), 400),
        ("POST /v1/skills/release/changes", json!({"action": "explode"}), 400),
        ("POST /v1/skills?project=", json!({"name": "x", "file": file("x", "X.")}), 400),
        ("GET /v1/skills/re%00lease", json!({}), 404),
    ];
    for (route, body, status) in refusals {
        assert_eq!(client.send(route, &body).status, status, "{route} {body}");
    }
    assert_eq!(client.get("/v1/skills/release")["body"], "Second.\n");

    assert_eq!(change(json!({"action": "undo"}))["body"], "First.\n");
    assert_eq!(change(json!({"action": "revert", "to": 2}))["body"], "Second.\n");
    assert_eq!(client.ok("DELETE /v1/skills/release", "")["state"], "archived");
    assert_eq!(client.send("GET /v1/skills/release", "").status, 404);
    assert_eq!(names(&client.get("/v1/skills?all=true")), ["release"]);
    assert_eq!(change(json!({"action": "restore"}))["state"], "active");
    assert_eq!(client.get("/v1/skills?project=other"), json!([]));
    change(json!({"action": "promote", "scope": "personal"}));
    assert_eq!(names(&client.get("/v1/skills?project=other")), ["release"]);
    assert_eq!(client.get("/v1/skills/release/history").as_array().unwrap().len(), 7);
    assert_eq!(client.get("/v1/account")["projects"], json!(["default"]));
}

#[test]
fn recall_sends_each_thing_once_and_sees_changes_at_once() {
    let fixture = Fixture::start();
    let client = fixture.account("one");
    let scenes = "---\ndescription: Edit scenes.\ntriggers: [\"*.tscn\"]\nengine: godot\n---\nKeep the ids.";
    client.ok("POST /v1/skills", json!({"name": "scenes", "file": scenes}));
    let recall = |fields: Value| {
        client.ok(
            "POST /v1/recall",
            with(json!({"prompt": "Tidy this up", "file": "main.tscn", "stack": "godot 4.2"}), fields),
        )
    };

    let first = recall(json!({}));
    assert_eq!(first["triggered"], json!(["scenes"]));
    assert!(
        text(&first["text"]).contains("Keep the ids.")
            && text(&first["text"]).contains("<wellworn-catalogue>")
    );
    assert_eq!(recall(json!({"state": first["state"]}))["text"], "");
    assert_eq!(recall(json!({"stack": "rust"}))["text"], "");
    assert_eq!(recall(json!({"file": "main.rs"}))["triggered"], json!([]));

    client.ok("POST /v1/skills/scenes/changes", json!({"action": "manual"}));
    assert_eq!(recall(json!({}))["text"], "");
    assert_eq!(client.get("/v1/skills/scenes")["body"].as_str().map(str::trim), Some("Keep the ids."));
}

#[test]
fn recall_sends_whole_bodies_or_pointers() {
    let fixture = Fixture::start();
    let client = fixture.account("one");
    client.ok(
        "POST /v1/skills",
        json!({"name": "style", "file": "---\ndescription: Style.\nalways_on: true\n---\nBe brief."}),
    );
    new_skill(&client, "long", &"Step. ".repeat(3000));
    let recall =
        |max_bytes: usize| client.ok("POST /v1/recall", json!({"prompt": "/long", "max_bytes": max_bytes}));
    let small = recall(5000);
    let large = recall(50_000);
    assert_eq!((&small["triggered"], &small["suggested"]), (&json!(["style"]), &json!(["long"])));
    assert!(text(&small["text"]).contains("Be brief.") && text(&small["text"]).len() <= 5000);
    assert_eq!(text(&large["text"]).matches("Step.").count(), 3000);
}

#[test]
fn an_agents_proposal_waits_for_a_decision() {
    let fixture = Fixture::start();
    let client = fixture.account("one");
    client.ok(
        "POST /v1/proposals",
        json!({"name": "lint-first", "description": "Lint before a commit.", "body": "Run `make lint`."}),
    );
    assert_eq!(
        (names(&client.get("/v1/proposals")), client.get("/v1/skills")),
        (vec!["lint-first".into()], json!([]))
    );
    assert_eq!(client.ok("POST /v1/proposals/lint-first/reject", "")["status"], "rejected");
    assert_eq!(client.send("POST /v1/proposals/lint-first/approve", "").status, 404);
    client.ok("POST /v1/proposals/lint-first/reopen", "");
    assert_eq!(client.ok("POST /v1/proposals/lint-first/approve", "")["owner"], "agent");
}

#[test]
fn outcomes_put_a_failing_skill_to_sleep() {
    let fixture = Fixture::start();
    let client = fixture.learner("one");
    client.ok("POST /v1/exchanges", lesson("1"));
    reviewed(&client, 1);
    let failure = json!({"command": "npm test", "output": "Error: Cannot find module './gen/client'"});
    assert_eq!(client.ok("POST /v1/recall/failure", &failure)["triggered"], json!([LEARNED]));

    let used = with(routine("2", 1), json!({"triggered": [LEARNED]}));
    (0..2).for_each(|_| drop(client.ok("POST /v1/exchanges", &used)));
    let health = client.get(&format!("/v1/skills/{LEARNED}/health"));
    assert_eq!(
        (&health["invocations"], &health["successes"], &health["evidence"][0]["reason"]),
        (&json!(1), &json!(1), &json!(QUOTE))
    );

    (0..5).for_each(|_| {
        drop(client.ok(&format!("POST /v1/skills/{LEARNED}/outcomes"), json!({"succeeded": false})))
    });
    assert_eq!(client.get("/v1/skills")[0]["state"], "dormant");
    assert_eq!(client.ok("POST /v1/recall/failure", &failure)["text"], "");
    assert_eq!(
        client.ok(&format!("POST /v1/skills/{LEARNED}/changes"), json!({"action": "revive"}))["state"],
        "active"
    );
}

#[test]
fn exchanges_that_end_in_failure_put_their_skill_to_sleep() {
    let fixture = Fixture::start();
    let client = fixture.learner("one");
    client.ok("POST /v1/exchanges", lesson("first"));
    reviewed(&client, 1);
    let events = json!([
        {"type": "skill", "name": LEARNED},
        {"type": "shell", "command": "npm run codegen", "status": "failed", "output": "npm error Missing script: \"codegen\""},
        {"type": "text", "text": "That script is gone."},
    ]);
    let states = ["1", "2", "3", "4", "5"].map(|id| {
        client.ok("POST /v1/exchanges", with(routine(id, 0), json!({"events": events})));
        text(&client.get("/v1/skills")[0]["state"])
    });
    assert_eq!(states, ["active", "active", "active", "active", "dormant"]);
}

#[test]
fn instance_skills_reach_everyone_and_only_an_administrator_changes_them() {
    let fixture = Fixture::start();
    let client = fixture.learner("one");
    let recalled =
        || text(&client.ok("POST /v1/recall", json!({"prompt": format!("Use /{LEARNED}")}))["text"]);
    assert_eq!(recalled(), "");
    fixture.home.ok(&[
        "admin",
        "put-skill",
        LEARNED,
        "--file",
        &fixture.home.write("skill.md", file(LEARNED, "The house way.")),
    ]);
    assert!(recalled().contains("The house way."));
    assert_eq!(client.get("/v1/skills")[0]["scope"], "instance");

    assert_eq!(client.send(&format!("DELETE /v1/skills/{LEARNED}"), "").status, 400);
    assert_eq!(
        client
            .send("POST /v1/proposals", json!({"name": LEARNED, "description": "Mine.", "body": "Mine."}))
            .status,
        400
    );
    client.ok("POST /v1/exchanges", lesson("1"));
    assert!(reviewed(&client, 1).contains("its name is taken"));
    assert!(fixture.model.requests()[0].text.contains("(read-only)"));

    new_skill(&client, LEARNED, "My own way.");
    assert!(recalled().contains("My own way.") && !recalled().contains("The house way."));
    fixture.admin.ok(&format!("DELETE /v1/admin/skills/{LEARNED}"), "");
    assert_eq!(fixture.home.json(&["admin", "skills"]), json!([]));
}

#[test]
fn no_new_skill_takes_a_plugins_name() {
    let fixture = Fixture::start();
    let client = fixture.learner("one");
    client.ok("PUT /v1/account/plugin-names/chat", json!({"names": [LEARNED]}));
    client.ok("POST /v1/exchanges", lesson("1"));
    assert!(reviewed(&client, 1).contains("its name is taken"));
    assert_eq!(
        client.send("POST /v1/skills", json!({"name": LEARNED, "file": file(LEARNED, "Mine.")})).status,
        409
    );
    assert_eq!(client.send(&format!("GET /v1/skills/{LEARNED}"), "").status, 404);

    client.ok("PUT /v1/account/plugin-names/chat", json!({"names": []}));
    new_skill(&client, LEARNED, "Mine.");
}

#[test]
fn the_openapi_file_defines_every_schema_that_it_names() {
    let document = Fixture::start().server.client().get("/openapi.json");
    let named = attributes(&document.to_string(), r##""$ref":"#"##);
    assert!(named.len() > 80);
    for pointer in named {
        assert!(document.pointer(&pointer).is_some(), "{pointer}");
    }
}

#[test]
fn each_operation_in_the_openapi_file_has_an_id_of_its_own() {
    let document = Fixture::start().server.client().get("/openapi.json");
    let mut ids = std::collections::BTreeSet::new();
    for operations in document["paths"].as_object().unwrap().values() {
        for operation in operations.as_object().unwrap().values() {
            assert!(ids.insert(text(&operation["operationId"])), "{operation}");
        }
    }
    assert!(ids.contains("recallForPrompt"));
}
