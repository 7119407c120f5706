//! Every route, tried by the wrong account. Routes are discovered, so a new one is covered at once.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use wellworn_testkit::HttpClient;

use crate::fixture::*;

/// In all of the owner's text, and in none that the other account sends.
const PRIVATE: &str = "zanzibar";
const SKILL: &str = "release";

/// An administrator with a skill, a proposal, a claimed review and a token. Returns the ticket.
fn furnish(fixture: &Fixture) -> String {
    let owner = learning(fixture.admin.clone());
    new_skill(&owner, SKILL, PRIVATE);
    owner.ok(&format!("PUT /v1/skills/{SKILL}"), json!({"file": file(SKILL, &PRIVATE.repeat(2))}));
    owner.ok(
        "POST /v1/proposals",
        json!({"name": "waiting", "description": PRIVATE, "body": "Run `make lint`."}),
    );
    owner.ok("POST /v1/account/tokens", json!({"label": PRIVATE}));
    owner.ok("PUT /v1/admin/skills/shared", json!({"file": file("shared", "For everyone.")}));
    owner.ok("POST /v1/exchanges", with(lesson("1"), json!({"provider": null, "prompt": PRIVATE})));
    text(&owner.ok("POST /v1/reviews/claim", "")["review"]["ticket"])
}

fn belongings(fixture: &Fixture) -> (Vec<Value>, usize) {
    let paths = "skills?all=true skills/release/history skills/release/health proposals status log account account/tokens admin/settings admin/skills";
    let waiting = fixture
        .count("exchanges JOIN claims ON claims.id = claim_id WHERE turn IS NOT NULL AND job IS NOT NULL");
    (paths.split(' ').map(|path| fixture.admin.get(&format!("/v1/{path}"))).collect(), waiting)
}

/// A body that the route accepts, so that it is the account that decides the answer.
fn body(schema: &str) -> Value {
    match schema.rsplit('/').next().unwrap() {
        "" | "TokenRequest" => json!({}),
        "PromptRecall" => json!({"prompt": format!("/{SKILL}")}),
        "FailureRecall" => json!({"command": "npm test", "output": "Error"}),
        "ReportedExchange" => with(lesson("1"), json!({"provider": null, "triggered": [SKILL]})),
        "NewSkill" => json!({"name": "own", "file": file("own", "Own.")}),
        "SkillEdit" | "ProposalEdit" | "InstanceSkillFile" => json!({"file": file(SKILL, "Overwritten.")}),
        "ChangeRequest" => json!({"action": "undo"}),
        "ReportedOutcome" => json!({"succeeded": false}),
        "Offer" => json!({"name": "offered", "description": "Offered.", "body": "Run `make`."}),
        "ModelAnswer" => json!({"text": answer(LEARNED)}),
        "LearningSwitch" => json!({"on": false}),
        "PluginNames" => json!({"names": ["plugin"]}),
        "SettingValues" => json!({"max_changes": 0}),
        "AccountChange" => json!({"is_disabled": true}),
        "NewAccount" => json!({"name": "third", "is_admin": true}),
        other => panic!("add a body for {other}"),
    }
}

#[test]
fn no_api_route_reaches_another_account() {
    let fixture = Fixture::start();
    let ticket = furnish(&fixture);
    let other = fixture.account("other");
    let browser = fixture.browser("admin");
    let before = belongings(&fixture);
    let proposal = text(&fixture.admin.get("/v1/proposals")[0]["id"]);
    let token = text(&fixture.admin.get("/v1/account/tokens")[1]["id"]);
    let document = other.get("/openapi.json");
    for (template, operations) in document["paths"].as_object().unwrap() {
        let name = if template.contains("proposals") { &proposal } else { SKILL };
        let values = [
            ("{name}", name),
            ("{ticket}", &ticket),
            ("{id}", &token),
            ("{account}", "admin"),
            ("{host}", "chat"),
        ];
        let path = values.iter().fold(template.clone(), |path, (slot, value)| path.replace(slot, value));
        for (method, operation) in operations.as_object().unwrap() {
            let route = format!("{} {path}", method.to_uppercase());
            let body = body(
                operation["requestBody"]["content"]["application/json"]["schema"]["$ref"]
                    .as_str()
                    .unwrap_or_default(),
            );
            for stranger in
                [&fixture.server.client(), &fixture.server.client().with_token("ww_wrong"), &browser]
            {
                assert_eq!(stranger.send(&route, &body).status, 401, "{route}");
            }
            let expected = match template {
                _ if template.starts_with("/v1/admin/") => 403,
                _ if template.contains('{') && !template.contains("{host}") => 404,
                _ => 200,
            };
            let reply = other.send(&route, &body);
            assert_eq!(reply.status, expected, "{route}: {}", reply.text);
            assert!(!reply.text.contains(PRIVATE), "{route}");
        }
    }
    assert_eq!(belongings(&fixture), before);
}

/// Every page that links lead to from the first, and the forms on them.
fn crawl(browser: &HttpClient) -> BTreeSet<String> {
    let mut routes = BTreeSet::new();
    let mut unseen = vec!["/".to_owned()];
    while let Some(path) = unseen.pop() {
        if path.starts_with('/') && routes.insert(format!("GET {path}")) {
            let page = browser.send(&format!("GET {path}"), "");
            assert_eq!(page.status, 200, "{path}");
            unseen.extend(
                attributes(&page.text, " href=\"")
                    .into_iter()
                    .filter(|path| !path.ends_with(".css") && !path.ends_with(".svg")),
            );
            routes.extend(
                attributes(&page.text, "method=\"post\" action=\"")
                    .iter()
                    .map(|action| format!("POST {action}")),
            );
        }
    }
    routes
}

#[test]
fn no_page_reaches_another_account_and_no_form_works_without_its_token() {
    let fixture = Fixture::start();
    furnish(&fixture);
    fixture.token("other");
    let owner = fixture.browser("admin");
    let other = fixture.browser("other");
    let before = belongings(&fixture);
    let mut routes = crawl(&owner);
    assert!(routes.len() >= 32, "{routes:#?}");
    let fields = "on=false&action=delete&name=own&label=x&current=x&password=x&file=---%0Adescription:%20Mine.%0A---%0AMine.";
    let signed = format!("{}&{fields}", csrf(&other));
    assert!(routes.remove("POST /sign-out"));
    for route in routes.iter().map(String::as_str).chain(["POST /sign-out"]) {
        let stranger = fixture.server.client().send(route, &signed);
        assert!(stranger.status == 401 || stranger.header("location").starts_with("/sign-in"), "{route}");
        if route.starts_with("POST") {
            assert_eq!(
                [owner.send(route, fields).status, owner.send(route, &signed).status],
                [403, 403],
                "{route}"
            );
        }
        let reply = other.send(route, &signed);
        assert!(!reply.text.contains(PRIVATE), "{route}");
        assert_eq!(reply.status == 403, route.contains(" /admin"), "{route}");
    }
    assert_eq!(belongings(&fixture), before);
}
