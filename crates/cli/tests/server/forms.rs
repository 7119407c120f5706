//! What holds for every form: it acts once, fails as a page, and survives the end of its session.

use wellworn_testkit::{HttpClient, HttpReply, Served};

use crate::fixture::*;

const TYPED: &str = "---\r\ndescription: Use for releases.\r\n---\r\nAn hour of typing.";

/// Sends one form to each client at the same moment.
fn at_once(clients: [&HttpClient; 2], route: &str, form: &str) -> [HttpReply; 2] {
    std::thread::scope(|scope| {
        let clicks = clients.map(|client| scope.spawn(move || client.send(route, form)));
        clicks.map(|click| click.join().unwrap())
    })
}

/// One session of the administrator's, at each of two replicas.
fn browsers(fixture: &Fixture, second: &Served) -> [HttpClient; 2] {
    fixture.browser("admin");
    let reply = second.client().send("POST /sign-in", format!("name=admin&password={PASSWORD}"));
    [signed_in(&fixture.server, &reply), signed_in(second, &reply)]
}

#[test]
fn a_token_is_made_once_and_shown_to_each_repeat_at_any_replica() {
    let fixture = Fixture::start();
    let second = serve(&fixture.home);
    let [here, there] = browsers(&fixture, &second);
    let form = hidden_fields(&here, "/account", "/account/tokens") + "&label=agent";
    let [first, repeat] = at_once([&here, &there], "POST /account/tokens", &form);
    let token = secret_on(&first.text);
    assert_eq!(secret_on(&repeat.text), token);
    assert_eq!(secret_on(&there.send("POST /account/tokens", &form).text), token);
    assert_eq!(fixture.count("credentials WHERE label = 'agent'"), 1);

    let as_hex =
        if fixture.home.database_url.is_some() { "encode(answer, 'hex')" } else { "lower(hex(answer))" };
    let stored = fixture.home.sql(&format!("SELECT {as_hex} FROM submissions")).concat();
    assert!(!stored.is_empty() && !stored.contains(&url_encoded(&token).replace('%', "").to_lowercase()));

    // The same label in a form that was shown anew is another token.
    let fresh = hidden_fields(&here, "/account", "/account/tokens") + "&label=agent";
    assert_ne!(secret_on(&here.send("POST /account/tokens", &fresh).text), token);

    fixture.home.sql("UPDATE submissions SET sent_at = sent_at - 2 * 3600000");
    let late = here.send("POST /account/tokens", &form);
    assert!(late.status == 409 && late.text.contains("has been sent before") && !late.text.contains(&token));
    assert_eq!(fixture.count("credentials WHERE label = 'agent'"), 2);

    here.send("POST /sign-out", csrf(&here));
    fixture.home.sql("UPDATE submissions SET sent_at = sent_at + 2 * 3600000");
    assert_eq!(here.send("POST /account/tokens", &form).status, 303);
}

#[test]
fn a_repeated_success_is_no_error_and_keeps_the_invitation() {
    let fixture = Fixture::start();
    let browser = fixture.browser("admin");
    let form = hidden_fields(&browser, "/admin/accounts", "/admin/accounts") + "&name=ana";
    let [first, repeat] = at_once([&browser, &browser], "POST /admin/accounts", &form);
    let link = secret_on(&first.text);
    assert_eq!(secret_on(&repeat.text), link);

    let stranger = fixture.server.client();
    let welcome = path_of(&link);
    let once = attributes(&stranger.send(&format!("GET {welcome}"), "").text, r#"name="once" value=""#);
    let form = format!("once={}&password={PASSWORD}", once[0]);
    for reply in at_once([&stranger, &stranger], &format!("POST {welcome}"), &form) {
        assert_eq!(signed_in(&fixture.server, &reply).send("GET /account", "").status, 200);
    }

    let delete = fixture.account_page("ana") + "/delete";
    let form = hidden_fields(&browser, &delete, &delete);
    for reply in at_once([&browser, &browser], &format!("POST {delete}"), &form) {
        assert_eq!(reply.header("location"), "/admin/accounts?done=deleted");
    }
}

#[test]
fn a_double_click_on_a_new_password_leaves_its_owner_signed_in() {
    let fixture = Fixture::start();
    let browser = fixture.browser("admin");
    let form = hidden_fields(&browser, "/account", "/account/password")
        + &format!("&current={PASSWORD}&password=another-long-password");
    browser.send("POST /account/password", &form);
    let repeat = browser.send("POST /account/password", &form);
    assert_eq!(signed_in(&fixture.server, &repeat).send("GET /account", "").status, 200);
}

#[test]
fn a_failed_form_comes_back_on_its_page_and_can_be_sent_again() {
    let fixture = Fixture::start();
    fixture.token("ana");
    let browser = fixture.browser("admin");
    let action = "/admin/accounts?project=shop";
    let form = hidden_fields(&browser, action, action) + "&name=ana&is_admin=true";
    let refused = browser.send(&format!("POST {action}"), &form);
    assert_eq!(refused.status, 400);
    for part in
        ["already exists", r#"name="name" value="ana""#, r#"value="true" checked"#, "/skills?project=shop"]
    {
        assert!(refused.text.contains(part), "{part}: {}", refused.text);
    }
    fixture.admin.ok("DELETE /v1/admin/accounts/ana", "");
    assert_eq!(browser.send(&format!("POST {action}"), &form).status, 200);

    let wrong = browser.send("POST /account/password", csrf(&browser) + "&current=wrong-guess&password=x");
    assert!(wrong.text.contains("is wrong") && wrong.text.contains("Change password"));
    assert!(!wrong.text.contains("wrong-guess"));

    let gone =
        browser.send("POST /skills/gone/edit", format!("{}&file={}", csrf(&browser), url_encoded(TYPED)));
    assert!(gone.status == 404 && gone.text.contains("An hour of typing.</textarea>"), "{}", gone.text);
}

#[test]
fn every_failure_is_a_page_unless_a_program_asked() {
    let fixture = Fixture::start();
    fixture.token("ana");
    let browser = fixture.browser("ana");
    let stranger = fixture.server.client();
    for (client, route, status, has_menu) in [
        (&browser, "GET /nothing", 404, true),
        (&browser, "GET /skills/nothing", 404, true),
        (&browser, "GET /admin", 403, true),
        (&browser, "PUT /skills", 405, false),
        (&browser, "GET /skills/%FF", 400, false),
        (&browser, "POST /account/tokens", 403, false),
        (&browser.with("origin", "https://other.example.com"), "POST /learning", 403, false),
        (&browser.with("host", "other.example.com"), "GET /", 421, false),
        (&stranger, "GET /nothing", 404, false),
    ] {
        let page = client.send(&format!("{route}?project=shop"), "");
        assert_eq!(
            (page.status, page.header("content-type")),
            (status, "text/html; charset=utf-8"),
            "{route}"
        );
        assert!(page.text.contains(r#"role="alert""#) && page.text.contains("/?project=shop"), "{route}");
        assert_eq!(page.text.contains("<nav"), has_menu, "{route}");
    }
    for (route, status) in [("GET /v1/nothing", 404), ("PUT /v1/recall", 405), ("GET /v1/skills", 401)] {
        let answer = stranger.send(route, "");
        assert_eq!((answer.status, answer.header("content-type")), (status, "application/json"), "{route}");
    }
    let forms_address = browser.send("GET /account/tokens?project=shop", "");
    assert_eq!(forms_address.header("location"), "/account?project=shop");
}

#[test]
fn signing_in_returns_to_the_page_asked_for_and_never_to_another_site() {
    let fixture = Fixture::start();
    fixture.browser("admin");
    let stranger = fixture.server.client();
    let credentials = format!("name=admin&password={PASSWORD}");
    let sign_in = stranger.send("GET /skills?q=a%26b&project=shop", "").header("location").to_owned();
    let refused = stranger.send(&format!("POST {sign_in}"), "name=admin&password=wrong");
    let form = hidden_fields_on(&refused.text, &sign_in) + "&" + &credentials;
    assert_eq!(
        stranger.send(&format!("POST {sign_in}"), form).header("location"),
        "/skills?q=a%26b&project=shop"
    );

    for next in ["https://example.com", "//example.com", "/\\example.com", "/\t/example.com", "/\r\nx: y", ""]
    {
        let reply = stranger.send(&format!("POST /sign-in?next={}", url_encoded(next)), &credentials);
        assert_eq!(reply.header("location"), "/", "{next:?}");
    }
}

/// Presses Save on a page that offers the typed text again.
#[track_caller]
fn save_again(browser: &HttpClient, page: &HttpReply, action: &str) -> HttpReply {
    assert!(page.text.contains("An hour of typing.</textarea>"), "{}", page.text);
    let form = format!("{}&file={}", hidden_fields_on(&page.text, action), url_encoded(TYPED));
    browser.send(&format!("POST {action}"), form)
}

fn editors_form(browser: &HttpClient, action: &str) -> String {
    format!("{}&name=release&file={}", hidden_fields(browser, action, action), url_encoded(TYPED))
}

#[test]
fn an_editors_text_outlives_a_sign_out() {
    let fixture = Fixture::start();
    let browser = fixture.browser("admin");
    let action = "/new-skill?project=shop";
    let form = editors_form(&browser, action);
    browser.send("POST /sign-out", csrf(&browser));

    let asked = browser.send(&format!("POST {action}"), form);
    assert!(asked.status == 401 && asked.text.contains("An hour of typing.</textarea>"));
    let sign_in = &attributes(&asked.text, r#"method="post" action=""#)[0];
    let credentials = format!("{}&name=admin&password={PASSWORD}", hidden_fields_on(&asked.text, sign_in));
    let offered = browser.send(&format!("POST {sign_in}"), credentials);
    assert_eq!(fixture.count("skills"), 0);
    let browser =
        fixture.server.client().with("cookie", offered.header("set-cookie").split(';').next().unwrap());
    assert_eq!(save_again(&browser, &offered, action).status, 303);
    assert!(
        text(&fixture.admin.get("/v1/skills/release?project=shop")["body"]).contains("An hour of typing.")
    );
}

#[test]
fn an_editors_text_outlives_a_restart_of_the_local_pages() {
    let home = home();
    let (first_run, browser) = open_ui(&home);
    let form = editors_form(&browser, "/new-skill");
    drop(first_run);

    let (second_run, browser) = open_ui(&home);
    let locked = second_run.client().send("POST /new-skill", form);
    assert_eq!(locked.status, 401);
    let offered = save_again(&browser, &locked, "/new-skill");
    assert_eq!(offered.status, 403);
    assert_eq!(save_again(&browser, &offered, "/new-skill").status, 303);
    assert!(home.ok(&["read", "release"]).contains("An hour of typing."));
}
