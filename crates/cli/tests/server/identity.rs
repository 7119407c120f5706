//! Several skills can have one name. A page, or a call with an id, stays with the one that it was about.

use serde_json::json;

use crate::fixture::*;
use crate::tab::Tab;

#[test]
fn a_deleted_skill_is_not_taken_for_the_bundled_one_of_its_name() {
    let home = home();
    let (_ui, browser) = open_ui(&home);
    let typed = [("name", "godot"), ("file", &*file("godot", "My own way."))];
    let deleted = Tab::open(&browser, "/new-skill").fill_and_press(&typed, "Save").press("Delete");
    deleted.says("Deleted godot.").says("My own way.");
    assert!(!deleted.has_button("Delete"));
    assert_eq!(home.json(&["read", "godot"])["scope"], "bundled");

    deleted.follow("History").says("My own way.");
    deleted.press("Restore").says("Restored godot.").says("My own way.");
    assert_eq!(home.json(&["read", "godot"])["scope"], "project");
}

#[test]
fn a_personal_skill_is_not_taken_for_the_projects() {
    let fixture = Fixture::start();
    let browser = fixture.browser("admin");
    new_skill(&fixture.admin, "release", "The project's.");
    let typed = [("name", "release"), ("scope", "personal"), ("file", &*file("release", "Personal."))];
    let saved = Tab::open(&browser, "/new-skill").fill_and_press(&typed, "Save");
    saved.says("Saved release.").says("Personal.").says("agents get the project skill of the same name");
    Tab::open(&browser, "/skills").says("hidden by another of its name");
    Tab::open(&browser, "/skills/release").says("The project's.");
}

#[test]
fn an_open_editor_saves_into_its_own_skill() {
    let fixture = Fixture::start();
    let client = &fixture.admin;
    let browser = fixture.browser("admin");
    let personal = client.ok(
        "POST /v1/skills",
        json!({"name": "release", "scope": "personal", "file": file("release", "Old.")}),
    );
    let editor = Tab::open(&browser, "/skills/release/edit");
    new_skill(client, "release", "The project's.");

    editor.save(&file("release", "New.")).says("Saved release.").says("New.");
    assert_eq!(client.get("/v1/skills/release")["body"], "The project's.\n");
    assert_eq!(client.get(&format!("/v1/skills/release?id={}", text(&personal["id"])))["body"], "New.\n");
}

#[test]
fn an_id_outlasts_a_rename_and_reaches_no_other_account_or_project() {
    let fixture = Fixture::start();
    let client = fixture.account("one");
    let id = text(&new_skill(&client, "release", "First.")["id"]);
    let renamed =
        client.ok("PUT /v1/skills/release", json!({"name": "ship", "file": file("release", "Second.")}));
    assert_eq!(
        (&renamed["revision"], &renamed["file"]),
        (&json!(2), &json!("---\nname: ship\ndescription: Use for release.\n---\nSecond.\n"))
    );
    new_skill(&client, "release", "Another.");

    let by_id = format!("/v1/skills/release?id={id}");
    assert_eq!(fixture.admin.send(&format!("DELETE {by_id}"), "").status, 404);
    assert_eq!(client.send(&format!("DELETE {by_id}&project=other"), "").status, 404);
    assert_eq!(client.ok(&format!("DELETE {by_id}"), "")["name"], "ship");
    assert_eq!(names(&client.get("/v1/skills")), ["release"]);
}

#[test]
fn a_skill_moves_to_all_projects_and_back_with_its_evidence() {
    let fixture = Fixture::start();
    let client = learning(fixture.admin.clone());
    let browser = fixture.browser("admin");
    client.ok("POST /v1/exchanges", lesson("1"));
    reviewed(&client, 1);

    let moved = Tab::open(&browser, &format!("/skills/{LEARNED}")).press("Use in all projects");
    moved.says(&format!("All your projects have {LEARNED} now.")).says(QUOTE);
    Tab::open(&browser, &format!("/skills/{LEARNED}?project=other")).says(QUOTE);

    moved.press("Use only in default").says(&format!("Only default has {LEARNED} now.")).says(QUOTE);
    assert_eq!(client.get("/v1/skills?project=other"), json!([]));
}

#[test]
fn a_deleted_skill_makes_way_and_can_still_be_restored() {
    let home = home();
    let write = |scope: &str, body: &str| {
        home.ok(&["new", "ship", "--scope", scope, "--file", &home.write("ship.md", file("ship", body))]);
    };
    write("personal", "Deleted long ago.");
    home.ok(&["delete", "ship", "--yes"]);
    write("project", "In use.");

    home.ok(&["promote", "ship", "--scope", "personal"]);
    assert_eq!(home.json(&["read", "ship"])["scope"], "personal");
    home.ok(&["undo", "--yes"]);
    assert_eq!(home.json(&["read", "ship"])["scope"], "project");

    home.ok(&["restore", "ship-deleted"]);
    for (name, body) in [("ship", "In use."), ("ship-deleted", "Deleted long ago.")] {
        let path = text(&home.json(&["read", name])["path"]);
        assert_eq!(
            std::fs::read_to_string(path).unwrap(),
            file(name, body).replace("for ship-deleted", "for ship")
        );
    }

    home.ok(&["delete", "ship-deleted", "--yes"]);
    home.ok(&["rename", "ship", "ship-deleted"]);
    assert_eq!(home.json(&["read", "ship-deleted"])["body"], "In use.\n");
}
