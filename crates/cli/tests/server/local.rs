//! `wellworn ui`.

use crate::fixture::*;

#[test]
fn the_link_works_once_and_nothing_works_without_it() {
    let home = home();
    let (ui, browser) = open_ui(&home);
    assert!(ui.url.starts_with("http://127.0.0.1:"));
    for path in [&path_of(&text(&ui.announced["url"])), "/enter", "/enter?token=", "/", "/skills"] {
        assert_eq!(ui.client().send(&format!("GET {path}"), "").status, 401, "{path}");
    }
    assert_eq!(browser.send("GET /", "").status, 200);
    assert_eq!(browser.send("POST /learning", "on=true").status, 403);
    assert_eq!(browser.with("host", "other.example.com").send("GET /", "").status, 421);
    assert_eq!(browser.send(&format!("GET /?project={}", home.arg("home")), "").status, 400);
    for path in ["/admin", "/v1/skills"] {
        assert_eq!(browser.send(&format!("GET {path}"), "").status, 404);
    }
}

#[test]
fn pages_change_the_same_files_and_settings_as_commands() {
    let home = home();
    let skill = home.write("second/skill.md", file("release", "First."));
    home.ok(&["new", "release", "--file", &skill, "--project", &home.arg("second")]);
    let (_ui, browser) = open_ui(&home);
    let post = |path: &str, fields: &str| {
        browser.send(
            &format!("POST {path}?project={}", home.arg("second")),
            format!("{}&{fields}", csrf(&browser)),
        )
    };
    let published = || {
        std::fs::read_to_string(text(
            &home.json(&["read", "release", "--project", &home.arg("second")])["path"],
        ))
        .unwrap()
    };

    assert_eq!(post("/learning", "on=true").status, 303);
    let learning = |folder: &str| home.json(&["config", "get", "learning", "--project", &home.arg(folder)]);
    assert_eq!([learning("second"), learning("shop")], [true, false]);

    let edit = |body: &str| {
        post(
            "/skills/release/edit",
            &format!(
                "revision=1&file=---%0D%0Aname:+release%0D%0Adescription:+Release.%0D%0A---%0D%0A{body}"
            ),
        )
    };
    assert_eq!(edit("Second.").status, 303);
    let late = edit("Typed+too+late.");
    assert!(late.status == 409 && late.text.contains("Typed too late.</textarea>"));
    assert_eq!(published(), "---\nname: release\ndescription: Release.\n---\nSecond.");
}
