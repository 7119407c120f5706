//! Accounts, their credentials and their quota, and the administrator's provider accounts.

use serde_json::json;

use crate::fixture::*;

#[test]
fn a_confirmation_left_open_spares_a_newer_account_of_that_name() {
    let fixture = Fixture::start();
    let browser = fixture.browser("admin");
    fixture.token("ana");
    let delete = fixture.account_page("ana") + "/delete";
    let form = hidden_fields(&browser, &delete, &delete);
    fixture.admin.ok("DELETE /v1/admin/accounts/ana", "");
    let newer = fixture.account("ana");
    let reply = browser.send(&format!("POST {delete}"), form);
    assert!(reply.status == 404 && reply.text.contains("has been deleted"));
    assert_eq!(newer.get("/v1/account")["name"], "ana");
}

#[test]
fn the_last_administrator_who_can_sign_in_stays() {
    let fixture = Fixture::start();
    fixture.browser("admin");
    fixture.admin.ok("POST /v1/admin/accounts", json!({"name": "deputy", "is_admin": true}));
    let removals = [
        ("DELETE", json!({})),
        ("PATCH", json!({"is_admin": false})),
        ("PATCH", json!({"is_disabled": true})),
    ];
    let all_are_refused = || {
        for (method, body) in &removals {
            let reply = fixture.admin.send(&format!("{method} /v1/admin/accounts/admin"), body);
            assert!(
                reply.status == 400 && reply.text.contains("only administrator"),
                "{body}: {}",
                reply.text
            );
        }
    };
    all_are_refused();
    assert!(fixture.home.fails(&["admin", "delete-account", "admin", "--yes"]).contains("who can sign in"));

    fixture.browser("deputy");
    fixture.home.ok(&["admin", "change-account", "deputy", "--disabled", "true"]);
    all_are_refused();
    fixture.home.ok(&["admin", "change-account", "deputy", "--disabled", "false"]);
    fixture.admin.ok("PATCH /v1/admin/accounts/admin", json!({"is_admin": false}));
    assert_eq!(fixture.admin.send("GET /v1/admin/accounts", "").status, 403);
}

#[test]
fn a_disabled_account_or_a_revoked_token_is_refused_at_once_by_every_replica() {
    let fixture = Fixture::start();
    let second = serve(&fixture.home);
    let agent = second.client().with_token(&fixture.token("ana"));
    let browser = fixture.browser("ana");
    new_skill(&agent, "release", "Kept.");
    let recall = || agent.send("POST /v1/recall", json!({"prompt": "/release"}));
    assert_eq!(recall().status, 200);

    fixture.admin.ok("PATCH /v1/admin/accounts/ana", json!({"is_disabled": true}));
    assert_eq!((recall().status, browser.send("GET /", "").status), (401, 303));
    let sign_in = second.client().send("POST /sign-in", format!("name=ana&password={PASSWORD}"));
    assert!(sign_in.status == 403 && sign_in.text.contains("disabled"));
    assert_eq!(fixture.admin.send("POST /v1/admin/accounts/ana/invitation", "").status, 400);

    fixture.admin.ok("PATCH /v1/admin/accounts/ana", json!({"is_disabled": false}));
    assert!(recall().text.contains("Kept."));
    fixture.home.ok(&["admin", "revoke", "ana", &text(&agent.get("/v1/account/tokens")[0]["id"])]);
    assert_eq!(recall().status, 401);
}

#[test]
fn a_member_named_admin_neither_stops_the_first_start_nor_is_promoted() {
    let home = home();
    home.ok(&["admin", "add-account", "admin"]);
    let server = serve(&home);
    let welcome =
        server.client().send(&format!("GET {}", path_of(&text(&server.announced["invitation"]))), "");
    assert!(welcome.text.contains(r#"value="admin-2""#));
    assert_eq!(home.sql("SELECT name FROM members WHERE is_admin = 1"), ["admin-2"]);
}

#[test]
fn a_new_invitation_ends_the_old_link() {
    let fixture = Fixture::start();
    fixture.token("ana");
    let links = [(); 2].map(|()| fixture.home.ok(&["admin", "invite", "ana"]));
    let statuses =
        links.map(|link| fixture.server.client().send(&format!("GET {}", path_of(link.trim())), "").status);
    assert_eq!(statuses, [404, 200]);
}

#[test]
fn a_member_hears_of_an_administrators_token_even_if_it_is_gone() {
    let fixture = Fixture::start();
    let given = fixture.account("ana");
    let browser = fixture.browser("ana");
    let own = fixture.server.client().with_token(&text(&given.ok("POST /v1/account/tokens", "")["token"]));
    let tokens = own.get("/v1/account/tokens");
    let made_by_admin = tokens.as_array().unwrap().iter().find(|token| token["made_by"] == "admin").unwrap();
    let id = text(&made_by_admin["id"]);
    assert!(browser.send("GET /skills", "").text.contains("was made by <b>admin</b>"));

    given.ok(&format!("DELETE /v1/account/tokens/{id}"), "");
    assert!(browser.send("GET /", "").text.contains("It has been revoked since."));
    assert_eq!(own.get("/v1/account")["unseen_tokens"], json!([made_by_admin]));

    let seen = format!("/account/tokens/{id}/seen");
    browser.send(&format!("POST {seen}"), hidden_fields(&browser, "/account", &seen));
    assert!(!browser.send("GET /", "").text.contains("was made by"));
}

#[test]
fn a_provider_keeps_and_shows_its_prices_and_is_removed_whole() {
    let fixture = Fixture::start();
    fixture.set(json!({"providers.team.input_price": 3, "providers.team.output_price": 15.5, "providers.team.context_tokens": 9000}));
    let browser = fixture.browser("admin");
    assert!(browser.send("GET /admin", "").text.contains("$3 in, $15.5 out"));

    // The form for a new provider, with the old name and no prices.
    let again = "name=team&was.api=&api=openai&was.input_price=&input_price=&was.base_url=&base_url=";
    assert_eq!(browser.send("POST /admin/providers", format!("{}&{again}", csrf(&browser))).status, 303);
    let settings = fixture.admin.get("/v1/admin/settings");
    assert_eq!(
        (&settings["providers.team.api"], &settings["providers.team.input_price"]),
        (&json!("openai"), &json!(3.0))
    );

    assert_eq!(browser.send("POST /admin/providers/team/delete", csrf(&browser)).status, 303);
    assert!(!fixture.admin.get("/v1/admin/settings").to_string().contains("providers."));
}

#[test]
fn settings_with_which_no_review_could_work_are_refused() {
    let fixture = Fixture::start();
    let before = fixture.admin.get("/v1/admin/settings");
    for (settings, reason) in [
        (json!({"providers.own.api": "openai"}), "without an address"),
        (json!({"providers.team.base_url": null}), "without an address"),
        (json!({"providers.team.base_url": "https://"}), "must name a host"),
        (json!({"providers.team.max_output_tokens": 0}), "1 or more"),
        (json!({"deadline_seconds": 0}), "1 or more"),
    ] {
        let reply = fixture.admin.send("PATCH /v1/admin/settings", &settings);
        assert!(reply.status == 400 && reply.text.contains(reason), "{settings}: {}", reply.text);
    }
    assert_eq!(fixture.admin.get("/v1/admin/settings"), before);
    assert!(fixture.home.fails(&["config", "set", "deadline_seconds", "0"]).contains("1 or more"));

    // A slip in a provider's name must not pass for a change of its key.
    let refusal = fixture.home.fails(&["admin", "set", "providers.taem.api_key_env", "NEW_KEY"]);
    assert!(refusal.contains("without an address"), "{refusal}");
    assert_eq!(fixture.admin.get("/v1/admin/settings"), before);

    // A shell sets one field at a time, so there the format may come first. Until the address, nothing is taken.
    let first_field =
        fixture.home.command(&["admin", "set", "providers.own.api", "openai"]).output().unwrap();
    assert!(first_field.status.success());
    assert!(String::from_utf8_lossy(&first_field.stderr).contains("without an address"));
    let exchange = json!({"conversation": "a", "id": "1", "provider": "own", "model": "large", "events": []});
    let refusal = fixture.admin.send("POST /v1/exchanges", exchange);
    assert!(refusal.status == 400 && refusal.text.contains("providers.own.base_url"), "{}", refusal.text);
    fixture.home.ok(&["admin", "set", "providers.own.base_url", "https://models.example.com"]);
    let refusal = fixture.home.fails(&["admin", "unset", "providers.own.base_url"]);
    assert!(refusal.contains("without an address"), "{refusal}");
    assert_eq!(
        fixture.admin.get("/v1/admin/settings")["providers.own.base_url"],
        "https://models.example.com"
    );
    for field in ["api", "base_url"] {
        fixture.home.ok(&["admin", "unset", &format!("providers.own.{field}")]);
    }
    assert_eq!(fixture.admin.get("/v1/admin/settings"), before);
    fixture.set(json!({"providers.openai.api": "openai"}));
}

#[test]
fn a_full_account_refuses_more_and_keeps_what_it_has() {
    let fixture = Fixture::start();
    fixture.set(json!({"server.quota_mb": 1}));
    let agent = fixture.learner("ana");
    let storage = || agent.get("/v1/account")["storage"].take();
    assert_eq!(storage(), json!({"used_bytes": 0, "quota_bytes": 1_000_000}));

    // Five revisions of 200,000 bytes fill it exactly.
    let large = |number: usize| {
        let start = file("large", &format!("Version {number}."));
        let padding = ".".repeat(200_000 - start.len());
        start + &padding
    };
    agent.ok("POST /v1/skills", json!({"name": "large", "file": large(1)}));
    for number in 2..=5 {
        agent.ok("PUT /v1/skills/large", json!({"file": large(number)}));
    }
    assert_eq!(storage()["used_bytes"], 1_000_000);
    for (route, body) in [
        ("PUT /v1/skills/large", json!({"file": large(6)})),
        ("POST /v1/skills/large/changes", json!({"action": "undo"})),
        (
            "POST /v1/proposals",
            json!({"name": "lint", "description": "Lint first.", "body": "Run `make lint`."}),
        ),
        ("POST /v1/exchanges", routine("1", 1)),
    ] {
        let reply = agent.send(route, body);
        assert!(reply.status == 507 && reply.text.contains("server.quota_mb"), "{route}: {}", reply.text);
    }
    assert_eq!(text(&agent.get("/v1/skills/large")["file"]), large(5));
    assert_eq!(fixture.admin.get("/v1/admin/accounts")[1]["storage"], storage());
    new_skill(&fixture.account("other"), "small", "Another account has its own room.");

    let browser = fixture.browser("ana");
    assert!(browser.send("GET /account", "").text.contains("1.0 of 1 MB"));
    let typed = url_encoded(&file("small", "Typed."));
    let refused = browser.send("POST /new-skill", format!("{}&name=small&file={typed}", csrf(&browser)));
    assert!(refused.status == 507 && refused.text.contains("Typed.\n</textarea>"), "{}", refused.text);

    assert_eq!(agent.send("DELETE /v1/skills/large/history", "").status, 400);
    agent.ok("DELETE /v1/skills/large", "");
    fixture.set(json!({"server.quota_mb": 2}));
    assert_eq!(agent.ok("POST /v1/exchanges", routine("1", 1))["result"], "queued");

    fixture.set(json!({"server.quota_mb": 1}));
    assert_eq!(agent.send("POST /v1/exchanges", routine("2", 1)).status, 507);
    agent.ok("DELETE /v1/skills/large/history", "");
    assert_eq!(agent.ok("POST /v1/exchanges", routine("2", 1))["result"], "queued");
}

#[test]
fn erasing_a_deleted_skill_gives_back_all_its_room() {
    let fixture = Fixture::start();
    let agent = fixture.account("ana");
    let browser = fixture.browser("ana");
    agent.ok(
        "POST /v1/proposals",
        json!({"name": "lint", "description": "Lints.", "body": "Run `make lint`."}),
    );
    agent.ok("POST /v1/proposals/lint/approve", "");
    agent.ok(
        "POST /v1/proposals",
        json!({"name": "lint", "description": "Lints.", "body": "Run `make fix`."}),
    );
    let id = text(&agent.ok("DELETE /v1/skills/lint", "")["id"]);
    let erase = format!("/skills/lint/erase?id={id}");
    assert!(browser.send("GET /skills/lint", "").text.contains(&erase));

    // A confirmation that was left open spares a skill that has changed since.
    let outdated = hidden_fields(&browser, &erase, &erase);
    agent.ok("POST /v1/skills/lint/changes", json!({"action": "restore"}));
    agent.ok("DELETE /v1/skills/lint", "");
    assert_eq!(browser.send(&format!("POST {erase}"), outdated).status, 409);

    assert_eq!(browser.send(&format!("POST {erase}"), hidden_fields(&browser, &erase, &erase)).status, 303);
    assert_eq!(agent.get("/v1/account")["storage"]["used_bytes"], 0);
    assert_eq!(agent.send("GET /v1/skills/lint/history", "").status, 404);
    assert_eq!(new_skill(&agent, "lint", "Anew.")["revision"], 1);
}

#[test]
fn a_full_account_fails_none_of_the_exchanges_that_arrive_with_its_own() {
    let fixture = Fixture::start();
    let full = fixture.learner("full");
    let others = ["ana", "ben", "cat"].map(|name| fixture.learner(name));
    for number in 0..5 {
        new_skill(&full, &format!("large-{number}"), &".".repeat(200_000));
    }
    fixture.set(json!({"server.quota_mb": 1}));
    std::thread::scope(|scope| {
        for (agent, status) in others.iter().map(|agent| (agent, 200)).chain([(&full, 507)]) {
            scope.spawn(move || {
                for number in 0..20 {
                    assert_eq!(
                        agent.send("POST /v1/exchanges", routine(&number.to_string(), 1)).status,
                        status
                    );
                }
            });
        }
    });
    assert_eq!(fixture.count("exchanges"), 60);
    assert_eq!(fixture.count("sessions"), 3);
}
