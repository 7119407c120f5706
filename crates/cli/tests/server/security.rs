//! Signing in, tokens, and the checks on every request.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;

use serde_json::json;
use wellworn_testkit::Served;

use crate::fixture::*;

#[test]
fn the_first_run_leads_to_an_administrator_with_no_default_password() {
    let home = home();
    let server = serve(&home);
    let client = server.client();
    let welcome = format!("POST {}", path_of(&text(&server.announced["invitation"])));
    for password in ["", "admin"] {
        assert_eq!(client.send("POST /sign-in", format!("name=admin&password={password}")).status, 401);
    }
    assert_eq!(client.send("POST /welcome?token=guess", format!("password={PASSWORD}")).status, 404);
    assert_eq!(client.send(&welcome, "password=short").status, 400);

    let reply = client.send(&welcome, format!("password={PASSWORD}"));
    assert!(reply.header("set-cookie").contains("HttpOnly; SameSite=Lax"));
    assert_eq!(signed_in(&server, &reply).send("GET /admin", "").status, 200);
    assert_eq!(client.send(&welcome, "password=another-long-password").status, 404);
    assert!(serve(&home).announced["invitation"].is_null());
    assert!(home.sql("SELECT password FROM members")[0].starts_with("$argon2id$"));
}

#[test]
fn guessing_a_password_is_limited_across_replicas() {
    let fixture = Fixture::start();
    fixture.browser("admin");
    let second = serve(&fixture.home);
    let sign_in = |server: &Served, password: &str| {
        server.client().send("POST /sign-in", format!("name=admin&password={password}")).status
    };
    assert_eq!([(); 5].map(|()| sign_in(&fixture.server, "wrong")), [401; 5]);
    assert_eq!(sign_in(&second, PASSWORD), 429);
    fixture.home.sql("UPDATE sign_ins SET since = since - 16 * 60000");
    assert_eq!(sign_in(&second, PASSWORD), 303);
}

#[test]
fn a_session_ends_on_signing_out_a_new_password_or_expiry() {
    let fixture = Fixture::start();
    let is_in = |browser: &wellworn_testkit::HttpClient| browser.send("GET /", "").status == 200;
    let first = fixture.browser("admin");
    let changed = first.send(
        "POST /account/password",
        format!("{}&current={PASSWORD}&password=another-long-password", csrf(&first)),
    );
    let second = signed_in(&fixture.server, &changed);
    assert!(!is_in(&first) && is_in(&second));
    second.send("POST /sign-out", csrf(&second));
    assert!(!is_in(&second));
    let third = fixture.browser("admin");
    fixture.home.sql("UPDATE credentials SET expires_at = created_at - 1 WHERE kind = 'session'");
    assert!(!is_in(&third));
}

#[test]
fn tokens_are_hashed_and_can_be_revoked() {
    let fixture = Fixture::start();
    let made = fixture.home.json(&["admin", "token", "admin", "--label", "agent"]);
    let token = text(&made["token"]);
    let id = text(&made["id"]);
    assert!(
        !fixture.home.sql("SELECT digest || id || label FROM credentials").concat().contains(&token[3..])
    );
    let client = fixture.server.client();
    assert_eq!(client.with_token(&token).get("/v1/account/tokens")[1]["label"], "agent");
    assert_eq!(client.with("cookie", &format!("wellworn={token}")).send("GET /", "").status, 303);
    fixture.home.ok(&["admin", "revoke", "admin", &id]);
    assert_eq!(client.with_token(&token).send("GET /v1/account", "").status, 401);
}

#[test]
fn other_hosts_and_origins_are_refused() {
    let home = home();
    let server = Served::start(home.command(&[
        "serve",
        "--listen",
        "127.0.0.1:0",
        "--public-url",
        "https://skills.example.com",
    ]));
    let client = server.client();
    for (host, status) in [
        ("skills.example.com", 200),
        ("localhost:1", 200),
        ("[::1]:1", 200),
        ("other.example.com", 421),
        ("localhost.example.com", 421),
    ] {
        assert_eq!(client.with("host", host).send("GET /healthz", "").status, status, "{host}");
    }
    let link = text(&server.announced["invitation"]);
    assert!(link.starts_with("https://skills.example.com/welcome"));
    let welcome = |origin: &str| {
        client
            .with("origin", origin)
            .send(&format!("POST {}", path_of(&link)), format!("password={PASSWORD}"))
    };
    assert_eq!([welcome("https://other.example.com").status, welcome("null").status], [403, 403]);
    let reply = welcome("https://skills.example.com");
    assert!(
        reply.header("set-cookie").starts_with("__Host-") && reply.header("set-cookie").contains("Secure")
    );
    assert!(
        client.send("GET /nothing", "").header("content-security-policy").starts_with("default-src 'none'")
    );
}

#[test]
fn an_oversized_body_is_refused_before_it_is_sent() {
    let home = home();
    let server = serve(&home);
    let mut stream = TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
    stream
        .write_all(b"POST /v1/exchanges HTTP/1.1\r\nhost: localhost\r\ncontent-length: 9000000\r\n\r\n")
        .unwrap();
    assert!(BufReader::new(stream).lines().next().unwrap().unwrap().contains("413"));
}

#[test]
fn skill_text_stays_text_on_every_page() {
    let fixture = Fixture::start();
    let markup = "</textarea></pre><img src=x onerror=alert(1)>";
    let skill = json!({"file": format!("---\ndescription: a {markup}\n---\n{markup}\u{202e}")});
    fixture.admin.ok("POST /v1/skills", with(skill.clone(), json!({"name": "odd"})));
    fixture.admin.ok("PUT /v1/admin/skills/shared", skill);
    fixture.admin.ok("POST /v1/proposals", json!({"name": "waiting", "description": "Lint first.", "body": "Run `make lint`.", "reason": markup}));
    let browser = fixture.browser("admin");
    let pages = "/skills /skills/odd /skills/odd/edit /skills/odd/history /skills/shared /proposals /admin/skills /admin/skill?name=shared /skills?q=%22%3E%3Cimg%20src%3Dx /?project=%3Cimg%20src%3Dx";
    for path in pages.split(' ') {
        let page = browser.send(&format!("GET {path}"), "").text;
        assert!(page.contains("&lt;img src=x") && !page.contains("<img src=x"), "{path}");
    }
    assert!(browser.send("GET /skills/odd", "").text.contains("<mark>U+202E</mark>"));
}
