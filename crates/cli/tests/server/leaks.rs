//! What members and the administrator must not learn of each other.

use serde_json::json;
use wellworn_testkit::Answer;

use crate::fixture::{Fixture, lesson, reviewed};

#[test]
fn a_providers_words_reach_the_member_and_not_the_administrator() {
    let fixture = Fixture::start();
    // A provider's error may quote the request.
    *fixture.script.answer.lock().unwrap() = Answer::Status(400);
    let member = fixture.learner("one");
    member.ok("POST /v1/exchanges", lesson("1"));
    assert!(reviewed(&member, 1).contains("scripted failure"));

    let reviews = fixture.admin.get("/v1/admin/reviews").to_string();
    assert!(reviews.contains("status 400"), "{reviews}");
    let page = fixture.browser("admin").send("GET /admin", "");
    assert_eq!(page.status, 200);
    for seen in [reviews, page.text, fixture.server.log()] {
        assert!(!seen.contains("scripted failure"), "{seen}");
    }
}

#[test]
fn a_key_pasted_as_a_variables_name_reaches_no_member() {
    let fixture = Fixture::start();
    let key = "sk-ant-api03-Zx81kQp7Lm2Vb9Rt4Yw6Hs3Jd5Fg0Nc";
    let refusal = fixture.admin.send("PATCH /v1/admin/settings", json!({"providers.team.api_key_env": key}));
    assert!(refusal.status == 400 && !refusal.text.contains(key), "{}", refusal.text);

    // A gateway's key can be any word. With no key to send, nothing connects to this address.
    let address = fixture.model.url.replace("http:", "https:");
    fixture.set(json!({"providers.team.base_url": address, "providers.team.api_key_env": "opensesame"}));
    let member = fixture.learner("one");
    let answer = member.send("POST /v1/exchanges", lesson("1")).text;
    assert!(answer.contains("has no key") && !answer.contains("opensesame"), "{answer}");
}
