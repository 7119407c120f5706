//! A skill's page says what is so, and its editor loses nothing.

use serde_json::json;
use wellworn_testkit::{Home, Transcript};

use crate::fixture::*;
use crate::tab::Tab;

const SWITCH: &str = "Show to agent automatically";

/// Makes a skill, and returns the path of its published file.
fn publish(home: &Home, name: &str, content: &str) -> String {
    text(&home.json(&["new", name, "--file", &home.write("input.md", content)])["path"])
}

#[test]
fn a_broken_skill_is_shown_as_broken_and_can_be_mended() {
    let home = home();
    std::fs::write(publish(&home, "ship", &file("ship", "Tag it.")), "No frontmatter.\n").unwrap();
    let (_ui, browser) = open_ui(&home);
    let page = Tab::open(&browser, "/skills").follow("ship");
    page.says("broken").says("its file does not load").omits("active");
    assert!(!page.has_button(SWITCH));
    assert!(page.follow("Edit").save(&file("ship", "Mended.")).says("active").has_button(SWITCH));
}

#[test]
fn a_dormant_skill_shows_its_rate_and_no_switch() {
    let fixture = Fixture::start();
    let client = learning(fixture.admin.clone());
    client.ok("POST /v1/exchanges", lesson("1"));
    reviewed(&client, 1);
    for succeeded in [true, false, false, false, false] {
        client.ok(&format!("POST /v1/skills/{LEARNED}/outcomes"), json!({"succeeded": succeeded}));
    }
    let page = Tab::open(&fixture.browser("admin"), &format!("/skills/{LEARNED}"));
    page.says("It is dormant, because only 1 of its 5").says("20%Success rate").says(" UTC");
    assert!(!page.has_button(SWITCH));
    assert!(page.press("Revive").has_button(SWITCH));
}

#[test]
fn a_stale_skill_says_what_is_gone() {
    let home = home();
    let script = home.write("shop/scripts/ship.sh", "");
    publish(&home, "ship", &file("ship", "Run `./scripts/ship.sh`."));
    let (_ui, browser) = open_ui(&home);
    Tab::open(&browser, "/skills/ship").omits("stale");
    std::fs::remove_file(script).unwrap();
    Tab::open(&browser, "/skills/ship").says("It may be stale: ");
}

#[test]
fn the_editor_shows_new_findings_before_it_stores_anything() {
    let fixture = Fixture::start();
    let browser = fixture.browser("admin");
    let token = format!("ghp_{}", "a1B2c3D4e5F6".repeat(3));
    let typed = [("name", "ship"), ("file", &*file("ship", &format!("Use {token}.")))];
    let held = Tab::open(&browser, "/new-skill").fill_and_press(&typed, "Save");
    held.says("it seems to hold a secret").says(&token);
    assert_eq!((held.status, fixture.count("revisions")), (422, 0));

    let cut = |body: &str| format!("---\nname: ship\ndescription: Ship issue #7.\n---\n{body}\n");
    let held = held.save(&cut("Tag it."));
    held.says("Not saved yet").says("cuts its description").omits("secret");
    let saved = held.press("Save anyway");
    saved.says("Saved ship.").says("cuts its description");

    // A finding that was accepted once is shown, and stops no later edit.
    saved.follow("Edit").says("cuts its description").save(&cut("Push it.")).says("Saved ship.");
}

#[test]
fn an_added_line_leaves_the_rest_of_a_crlf_file_alone() {
    let home = home();
    let crlf = |body: &str| file("ship", body).replace('\n', "\r\n");
    let path = publish(&home, "ship", &crlf("Tag it."));
    let (_ui, browser) = open_ui(&home);
    Tab::open(&browser, "/skills/ship/edit").press("Save");
    assert_eq!(home.json(&["history", "ship"]).as_array().unwrap().len(), 1);
    Tab::open(&browser, "/skills/ship/edit").save(&file("ship", "Tag it.\nPush it."));
    assert_eq!(std::fs::read_to_string(path).unwrap(), crlf("Tag it.\nPush it."));
}

#[test]
fn a_packages_other_files_are_listed_and_a_revert_names_them_first() {
    let home = home();
    let path = publish(&home, "ship", &file("ship", "Tag it."));
    let script = std::path::Path::new(&path).with_file_name("tag.sh");
    std::fs::write(&script, "git tag -s\n").unwrap();
    let (_ui, browser) = open_ui(&home);
    let page = Tab::open(&browser, "/skills/ship");
    page.follow("tag.sh").says("git tag -s");

    let question = page.follow("History").says("added tag.sh").follow("Revert to revision 1");
    question.says("removed tag.sh");
    assert!(script.exists());
    question.press("Revert").says("Reverted ship.").omits("tag.sh");
    assert!(!script.exists());

    assert!(home.ok(&["revert", "ship", "2"]).contains("tag.sh is added"));
    assert!(script.exists());
}

#[test]
fn a_form_from_before_a_change_does_nothing_and_shows_the_skill() {
    let fixture = Fixture::start();
    new_skill(&fixture.admin, "ship", "First.");
    let page = Tab::open(&fixture.browser("admin"), "/skills/ship");
    fixture.admin.ok("PUT /v1/skills/ship", json!({"file": file("ship", "Second.")}));
    let refused = page.press("Delete");
    assert_eq!(refused.status, 409);
    refused.says("ship has changed in the meantime").says("Second.").says("active");
}

#[test]
fn the_picture_of_before_and_after_has_the_counts_that_stats_gives() {
    let home = home();
    let learn = |days: std::ops::RangeInclusive<i64>, failing: &[i64]| {
        for day in days {
            let mut session = Transcript::new(day, "/srv/shop").prompt(&format!("Look into problem {day}."));
            if failing.contains(&day) {
                session = session
                    .fail("npm test", "Error: Cannot find module './gen/client'")
                    .ok("npm run codegen");
            }
            home.write(&format!("history/{day}.jsonl"), session.ok("npm test").answer("Done.").claude_code());
        }
        home.ok(&["learn", &home.arg("history"), "--project", ".", "--reviewer", "none"]);
    };
    home.set_day(5);
    learn(1..=4, &[1, 2, 3]);
    home.ok(&["approve-all"]);
    home.set_day(20);
    learn(6..=10, &[7]);

    let (_ui, browser) = open_ui(&home);
    let all = Tab::open(&browser, "/skills").follow("Before and after");
    for page in [&all.follow("run-npm-codegen-before-npm-test"), &all] {
        page.says("Before75% 3 of 4 sessions").says("Since20% 1 of 5 sessions").omits("too early");
        assert_eq!(attributes(&page.html, r#"class="affected" width=""#), ["75.0%", "20.0%"]);
    }
}
