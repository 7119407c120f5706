//! Finding, deciding and taking back proposals on the pages, and the topics behind them.

use serde_json::json;
use wellworn_testkit::{HttpClient, Transcript};

use crate::fixture::*;
use crate::tab::Tab;

fn offer(client: &HttpClient, project: &str, name: &str) {
    let offer = json!({"name": name, "description": format!("Use for {name}."), "body": format!("Run `make {name}`.")});
    client.ok(&format!("POST /v1/proposals?project={project}"), offer);
}

#[test]
fn the_pages_open_on_all_projects() {
    let fixture = Fixture::start();
    let client = &fixture.admin;
    let browser = fixture.browser("admin");
    for (project, name) in [("shop", "lint"), ("shop", "seed"), ("blog", "publish")] {
        offer(client, project, name);
    }
    let first = Tab::open(&browser, "/");
    first.says("3Waiting for you").says("blog0 skills1 waiting").says("shop0 skills2 waiting");
    first.press("Skill learning").says("2Projects");
    first.follow("2 waiting").says("make lint").omits("make publish");

    let approved = Tab::open(&browser, "/proposals").says("make lint").press("Approve publish");
    approved.says("Approved publish.").says("2 waiting in your other projects");
    assert_eq!(names(&client.get("/v1/skills?project=blog")), ["publish"]);
    Tab::open(&browser, "/skills").follow("publish").says("project blog");
}

#[test]
fn a_decision_from_a_second_window_changes_nothing_and_says_what_is_so() {
    let fixture = Fixture::start();
    let client = &fixture.admin;
    let browser = fixture.browser("admin");
    offer(client, "default", "lint");
    offer(client, "default", "seed");
    let [first, second] = [(); 2].map(|()| Tab::open(&browser, "/proposals"));
    for page in [first.press("Approve lint"), first.press("Approve lint"), second.press("Reject lint")] {
        page.says("Approved lint.").follow("Open the skill").says("make lint");
    }
    assert_eq!(names(&client.get("/v1/proposals")), ["seed"]);
}

#[test]
fn a_stale_patch_offers_no_approval_and_dismissing_it_is_no_rejection() {
    let fixture = Fixture::start();
    let client = &fixture.admin;
    let browser = fixture.browser("admin");
    offer(client, "default", "lint");
    client.ok("POST /v1/proposals/lint/approve", "");
    let patch = json!({"name": "lint", "description": "Use for lint.", "body": "Run `make lint FIX=1`."});
    client.ok("POST /v1/proposals", patch);
    assert!(Tab::open(&browser, "/proposals").has_button("Approve lint"));

    client.ok("PUT /v1/skills/lint", json!({"file": file("lint", "My own way.")}));
    assert_eq!(
        client.get("/v1/proposals")[0]["stale_because"],
        "its skill has changed since it was proposed"
    );
    let page = Tab::open(&browser, "/proposals");
    assert!(!page.says("can no longer be approved").has_button("Approve lint"));
    page.press("Dismiss lint").says("was stale, and is closed").says("Nothing is waiting");
    assert_eq!(client.get("/v1/rejections"), json!([]));
}

#[test]
fn a_rejection_is_listed_and_can_be_taken_back() {
    let fixture = Fixture::start();
    let client = &fixture.admin;
    let browser = fixture.browser("admin");
    offer(client, "default", "lint");
    Tab::open(&browser, "/proposals").press("Reject lint").says("Rejected lint.");
    assert_eq!(names(&client.get("/v1/rejections")), ["lint"]);
    Tab::open(&browser, "/proposals").press("Take back the rejection of lint").says("lint is waiting");
    assert_eq!(names(&client.get("/v1/proposals")), ["lint"]);
}

#[test]
fn the_second_of_two_edits_to_a_proposal_is_told() {
    let fixture = Fixture::start();
    let browser = fixture.browser("admin");
    offer(&fixture.admin, "default", "lint");
    let [first, second] = [(); 2].map(|()| Tab::open(&browser, "/proposals").follow("Edit lint"));
    first.save(&file("lint", "The first edit.")).says("lint is waiting");
    let refused = second.save(&file("lint", "The second edit."));
    assert_eq!(refused.says("-The first edit.").status, 409);
    refused.press("Save").says("The second edit.").omits("The first edit.");
}

#[test]
fn topics_show_what_became_of_them_and_one_that_was_left_out_can_be_drafted() {
    const SEEN_TWICE: &str = "run-npm-codegen-before-npm-test";
    let home = home();
    for day in 1..=2 {
        let session = Transcript::new(day, "/srv/shop").prompt("Get the tests passing.");
        let session =
            session.fail("npm test", "Error: Cannot find module './gen/client'").ok("npm run codegen");
        home.write(&format!("history/{day}.jsonl"), session.ok("npm test").answer("Done.").claude_code());
    }
    home.ok(&["learn", &home.arg("history"), "--project", ".", "--reviewer", "none"]);
    home.ok(&["reject", SEEN_TWICE]);

    let (_ui, browser) = open_ui(&home);
    let topics = Tab::open(&browser, "/topics");
    topics.says("2 sessions").says("Left out: too few sessions show it");
    topics.follow(&format!("{SEEN_TWICE}: rejected")).says(&format!("Rejected {SEEN_TWICE}."));
    assert_eq!(home.json(&["pending"]), json!([]));

    let left_out = attributes(&topics.html, r#"aria-label="Draft "#).remove(0);
    topics.press(&format!("Draft {left_out}")).says("is waiting for your decision");
    assert_eq!(home.names(&["pending"]), [left_out.as_str()]);
    assert!(!Tab::open(&browser, "/topics").has_button(&format!("Draft {left_out}")));

    let rejected = home.json(&["pending", "--rejected"]);
    assert_eq!(names(&rejected), [SEEN_TWICE]);
    home.ok(&["restore", &text(&rejected[0]["id"])]);
    assert!(home.ok(&["pending", "--rejected"]).contains("Nothing is rejected."));
}
