//! A server with a scripted model behind it, and what tests send to it.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
pub use wellworn_testkit::url_encoded;
use wellworn_testkit::{Answer, Home, HttpClient, HttpReply, Model, Served, forms_on};

pub const QUOTE: &str = "Get the tests passing.";
pub const PASSWORD: &str = "a-long-enough-password";
pub const LEARNED: &str = "generate-client";
const BODY: &str = "1. Run `npm run codegen`. Done when it exits 0.\n2. Run `npm test`. Done when it passes.";

pub struct Fixture {
    pub server: Served,
    pub home: Home,
    pub admin: HttpClient,
    pub model: Model,
    pub script: Arc<Script>,
}

pub struct Script {
    pub answer: Mutex<Answer>,
    /// While set, the model keeps its callers waiting.
    pub is_held: AtomicBool,
    pub calls: AtomicUsize,
}

pub fn home() -> Home {
    let mut home = Home::new(env!("CARGO_BIN_EXE_wellworn"));
    home.set("TEAM_KEY", "dummy-key");
    home
}

pub fn serve(home: &Home) -> Served {
    Served::start(home.command(&["serve", "--listen", "127.0.0.1:0"]))
}

impl Fixture {
    /// The provider account `team` leads to the model, which proposes [`LEARNED`].
    pub fn start() -> Fixture {
        let answer = Mutex::new(Answer::Say(answer(LEARNED)));
        let script = Arc::new(Script { answer, is_held: false.into(), calls: 0.into() });
        let playing = script.clone();
        let model = Model::start(move |_| {
            playing.calls.fetch_add(1, Ordering::SeqCst);
            eventually("the model is let go", || !playing.is_held.load(Ordering::SeqCst));
            playing.answer.lock().unwrap().clone()
        });
        let home = home();
        let server = serve(&home);
        let admin = server.client().with_token(&home.ok(&["admin", "token", "admin"]));
        let fixture = Fixture { server, home, admin, model, script };
        fixture.set(json!({"providers.team.api": "anthropic", "providers.team.base_url": fixture.model.url, "providers.team.api_key_env": "TEAM_KEY"}));
        fixture
    }

    pub fn set(&self, settings: Value) {
        self.admin.ok("PATCH /v1/admin/settings", settings);
    }

    /// Adds an account, and returns its token.
    pub fn token(&self, name: &str) -> String {
        self.admin.ok("POST /v1/admin/accounts", json!({"name": name}));
        text(&self.admin.ok(&format!("POST /v1/admin/accounts/{name}/tokens"), "")["token"])
    }

    pub fn account(&self, name: &str) -> HttpClient {
        self.server.client().with_token(&self.token(name))
    }

    pub fn learner(&self, name: &str) -> HttpClient {
        learning(self.account(name))
    }

    /// Takes up an invitation, and returns a client with the session's cookie.
    pub fn browser(&self, name: &str) -> HttpClient {
        let link = text(&self.admin.ok(&format!("POST /v1/admin/accounts/{name}/invitation"), "")["link"]);
        let reply =
            self.server.client().send(&format!("POST {}", path_of(&link)), format!("password={PASSWORD}"));
        signed_in(&self.server, &reply)
    }

    /// The path of an account's page for administrators.
    pub fn account_page(&self, name: &str) -> String {
        let ids = self.home.sql(&format!("SELECT account_id FROM members WHERE name = '{name}'"));
        format!("/admin/accounts/{}", ids[0])
    }

    pub fn hold_model(&self, is_held: bool) {
        self.script.is_held.store(is_held, Ordering::SeqCst);
    }

    pub fn calls(&self) -> usize {
        self.script.calls.load(Ordering::SeqCst)
    }

    /// Leaves the model thinking about one exchange of `client`'s.
    pub fn start_review(&self, client: &HttpClient) {
        let before = self.calls();
        self.hold_model(true);
        client.ok("POST /v1/exchanges", lesson("held"));
        eventually("the model is asked", || self.calls() > before);
    }

    /// The number of rows in `table`, which may be followed by a condition.
    pub fn count(&self, table: &str) -> usize {
        self.home.sql(&format!("SELECT CAST(count(*) AS TEXT) FROM {table}"))[0].parse().unwrap()
    }
}

pub fn learning(client: HttpClient) -> HttpClient {
    client.ok("PUT /v1/account/learning", json!({"on": true}));
    client
}

#[track_caller]
pub fn signed_in(server: &Served, reply: &HttpReply) -> HttpClient {
    assert_eq!(reply.status, 303, "{}", reply.text);
    server.client().with("cookie", reply.header("set-cookie").split(';').next().unwrap())
}

pub fn path_of(link: &str) -> String {
    format!("/{}", link.splitn(4, '/').nth(3).unwrap())
}

/// The values of an attribute on a page. `start` runs up to the opening quote.
pub fn attributes(page: &str, start: &str) -> Vec<String> {
    page.split(start).skip(1).map(|rest| rest.split('"').next().unwrap().replace("&amp;", "&")).collect()
}

pub fn csrf(browser: &HttpClient) -> String {
    format!("csrf={}", attributes(&browser.send("GET /new-skill", "").text, r#"name="csrf" value=""#)[0])
}

/// The hidden fields of the form that the page at `path` posts to `action`, as a browser would send them.
#[track_caller]
pub fn hidden_fields(browser: &HttpClient, path: &str, action: &str) -> String {
    hidden_fields_on(&browser.send(&format!("GET {path}"), "").text, action)
}

#[track_caller]
pub fn hidden_fields_on(page: &str, action: &str) -> String {
    let form = forms_on(page).into_iter().find(|form| form.action == action);
    form.unwrap_or_else(|| panic!("no form posts to {action}: {page}")).hidden
}

/// The token or link that a page shows once.
#[track_caller]
pub fn secret_on(page: &str) -> String {
    let after = page.split_once(r#"class="secret">"#).unwrap_or_else(|| panic!("no secret: {page}")).1;
    after.split('<').next().unwrap().to_owned()
}

#[track_caller]
pub fn eventually(what: &str, is_so: impl Fn() -> bool) {
    let started = Instant::now();
    while !is_so() {
        assert!(started.elapsed() < Duration::from_secs(120), "it never happened that {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// Waits for `number` reviews in the account's log, and returns the outcome and detail of the last.
#[track_caller]
pub fn reviewed(client: &HttpClient, number: usize) -> String {
    let lines = || {
        let log = client.get("/v1/log");
        let reviews = log.as_array().unwrap().iter().filter(|entry| entry["kind"] == "review");
        reviews
            .map(|entry| format!("{}: {}", text(&entry["subject"]), text(&entry["detail"])))
            .collect::<Vec<_>>()
    };
    eventually("the review ends", || lines().len() >= number);
    lines().swap_remove(number - 1)
}

#[track_caller]
pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("{value} is not text")).to_owned()
}

pub fn names(rows: &Value) -> Vec<String> {
    rows.as_array().unwrap().iter().map(|row| text(&row["name"])).collect()
}

pub fn with(mut object: Value, fields: Value) -> Value {
    object.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    object
}

pub fn answer(name: &str) -> String {
    json!({"changes": [{"action": "create", "name": name, "description": "Generate the client before testing.", "body": BODY, "reason": QUOTE, "evidence": ["npm run codegen"]}]}).to_string()
}

pub fn file(name: &str, body: &str) -> String {
    format!("---\nname: {name}\ndescription: Use for {name}.\n---\n{body}\n")
}

pub fn new_skill(client: &HttpClient, name: &str, body: &str) -> Value {
    client.ok("POST /v1/skills", json!({"name": name, "file": file(name, body)}))
}

/// An exchange with `calls` tool calls and nothing that would have it reviewed early.
pub fn routine(id: &str, calls: usize) -> Value {
    let events = vec![json!({"type": "shell", "command": "npm run codegen", "status": "ok"}); calls];
    json!({"conversation": "chat", "id": id, "provider": "team", "model": "large-1", "prompt": QUOTE, "events": events})
}

/// An exchange in which a failure is fixed, which makes a review due at once.
pub fn lesson(id: &str) -> Value {
    let events = json!([
        {"type": "shell", "command": "npm test", "status": "failed", "output": "Error: Cannot find module './gen/client'"},
        {"type": "shell", "command": "npm run codegen", "status": "ok"},
        {"type": "shell", "command": "npm test", "status": "ok"},
        {"type": "text", "text": "They pass."},
    ]);
    with(routine(id, 0), json!({"events": events}))
}

/// Starts `wellworn ui`, and follows its link.
pub fn open_ui(home: &Home) -> (Served, HttpClient) {
    let ui = Served::start(home.command(&["ui"]));
    let browser =
        signed_in(&ui, &ui.client().send(&format!("GET {}", path_of(&text(&ui.announced["url"]))), ""));
    (ui, browser)
}
