//! Instance skills have the members' editor, history and outcomes.

use serde_json::{Value, json};

use crate::fixture::*;
use crate::tab::Tab;

fn with_instance_skill(body: &str) -> Fixture {
    let fixture = Fixture::start();
    fixture.admin.ok("PUT /v1/admin/skills/style", json!({"file": file("style", body)}));
    fixture
}

#[test]
fn the_second_of_two_editors_is_told_and_loses_nothing() {
    let fixture = with_instance_skill("Be brief.");
    let browser = fixture.browser("admin");
    let first = Tab::open(&browser, "/admin/skills").follow("style").follow("Edit");
    let second = Tab::open(&browser, "/admin/skill?name=style");
    first.save(&file("style", "The first edit.")).says("Saved style.");

    let refused = second.save(&file("style", "The second edit."));
    assert_eq!(refused.status, 409);
    refused.says("-The first edit.").says("+The second edit.");
    assert_eq!(fixture.admin.get("/v1/skills/style")["body"], "The first edit.\n");
    refused.press("Save").follow("History").says("The first edit.").says("The second edit.");

    let late = json!({"file": file("style", "Late."), "revision": 1});
    assert_eq!(fixture.admin.send("PUT /v1/admin/skills/style", late).status, 409);
}

#[test]
fn a_rename_leaves_no_old_skill_and_a_deletion_can_be_taken_back() {
    let fixture = with_instance_skill("Be brief.");
    let member = fixture.account("one");
    let browser = fixture.browser("admin");
    let editor = Tab::open(&browser, "/admin/skills/style/edit");
    let renamed = editor.fill_and_press(&[("name", "house-style")], "Save");
    assert_eq!(names(&member.get("/v1/skills")), ["house-style"]);

    renamed.press("Delete").says("Deleted house-style.");
    assert_eq!(member.get("/v1/skills"), json!([]));
    Tab::open(&browser, "/admin/skills").follow("house-style").press("Restore");
    assert_eq!(member.get("/v1/skills/house-style")["scope"], "instance");

    let changes = "POST /v1/admin/skills/house-style/changes";
    assert_eq!(fixture.admin.send(changes, json!({"action": "promote"})).status, 400);
    assert_eq!(fixture.admin.ok(changes, json!({"action": "undo"}))["state"], "archived");
    assert_eq!(fixture.admin.get("/v1/admin/skills/house-style/history").as_array().unwrap().len(), 5);
}

#[test]
fn outcomes_add_up_over_accounts_and_tell_nothing_of_them() {
    let fixture = with_instance_skill("1. Run `npm run codegen`.");
    let [one, two, three] = ["one", "two", "three"].map(|name| fixture.account(name));
    new_skill(&three, "style", "1. Run `npm run codegen`.");
    for client in [&one, &one, &two, &three] {
        client.ok("POST /v1/exchanges", with(routine("1", 1), json!({"triggered": ["style"]})));
    }
    let counts =
        |health: &Value| [&health["successes"], &health["invocations"]].map(|count| count.as_u64().unwrap());
    assert_eq!(counts(&fixture.admin.get("/v1/admin/skills/style/health")), [2, 2]);

    let answer =
        one.ok("POST /v1/skills/style/outcomes", json!({"succeeded": false, "why": "a private matter"}));
    assert_eq!((counts(&answer), answer["outcomes"].as_array().unwrap().len()), ([1, 2], 1));
    assert_eq!(two.get("/v1/skills/style/health")["outcomes"][0]["succeeded"], true);
    Tab::open(&fixture.browser("admin"), "/admin/skills/style")
        .says("1 of 2 with this text")
        .omits("private");
}
