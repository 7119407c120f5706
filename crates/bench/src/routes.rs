//! Every API route, each page and the forms, one request at a time, on a usual account and on a large one.

use std::collections::BTreeMap;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use wellworn_testkit::{HttpClient, HttpReply, Served};

use crate::Bench;
use crate::forms::Visitor;
use crate::timing::percentile;

const ROUNDS: usize = 15;
const PAGES: &str = "/ /skills /skills?q=deploy /new-skill /skills/{name} /skills/{name}/history /skills/{name}/edit \
    /topics /effects /proposals /account /admin /admin/accounts /admin/skills /admin/reviews /healthz /metrics /openapi.json";

#[derive(Default)]
pub struct Times(BTreeMap<String, Vec<f64>>);

impl Times {
    /// Sends `request`, such as `GET /skills/ship`, and keeps its time under `route`.
    pub fn send(&mut self, client: &HttpClient, route: &str, request: &str, body: &str) -> Result<HttpReply> {
        let started = Instant::now();
        let reply = client.send(request, body);
        self.0.entry(route.to_owned()).or_default().push(started.elapsed().as_secs_f64() * 1000.0);
        ensure!(reply.status < 400, "{request}: {}", reply.text);
        Ok(reply)
    }

    /// `value` goes into the route's slot, if it has one.
    fn call(&mut self, client: &HttpClient, route: &str, value: &str, body: Value) -> Result<Value> {
        let slot = route.split('/').find(|part| part.starts_with('{'));
        let filled = slot.map_or(route.to_owned(), |slot| route.replace(slot, value));
        let body = if body.is_null() { String::new() } else { body.to_string() };
        let reply = self.send(client, route, &filled, &body)?;
        ensure!(reply.status == 200, "{filled}: {}", reply.text);
        Ok(serde_json::from_str(&reply.text).unwrap_or_default())
    }
}

pub fn run(bench: &Bench) -> Result<()> {
    let real = bench.json_lines("recall/skills.jsonl")?;
    let [usual, large] = [50, 500].map(|count| measure(bench, &real[..count]));
    println!("Median ms with 50 and with 500 skills");
    for ((route, mut usual), mut large) in usual?.0.into_iter().zip(large?.0.into_values()) {
        [&mut usual, &mut large].into_iter().for_each(|times| times.sort_by(f64::total_cmp));
        println!("{:7.1} {:7.1}  {route}", percentile(&usual, 50), percentile(&large, 50));
    }
    Ok(())
}

fn measure(bench: &Bench, skills: &[Value]) -> Result<Times> {
    let home = bench.home();
    let server = Served::start(home.command(&["serve", "--listen", "127.0.0.1:0"]));
    let api = server.client().with_token(&home.ok(&["admin", "token", "admin"]));
    api.ok("PATCH /v1/admin/settings", json!({"daily.reviews": 100, "daily.tokens": 10_000_000}));
    for skill in skills {
        // A few of the real files do not load.
        api.send("POST /v1/skills", json!({"name": skill["id"], "file": skill["text"]}));
    }
    let mut times = Times::default();
    let mut visitor = Visitor::new(&server, &api);
    for round in 0..ROUNDS {
        let name = format!("bench-{round:03}");
        call_each_route(&mut times, &api, &name)?;
        visitor.send_each_form(&mut times, &format!("{name}-form"))?;
        for page in PAGES.split_whitespace() {
            times.call(&visitor.browser, &format!("GET {page}"), &name, Value::Null)?;
        }
    }
    for (path, methods) in api.get("/openapi.json")["paths"].as_object().into_iter().flatten() {
        for method in methods.as_object().into_iter().flat_map(|methods| methods.keys()) {
            let route = format!("{} {path}", method.to_uppercase());
            ensure!(times.0.contains_key(&route), "{route} is not timed");
        }
    }
    Ok(times)
}

fn call_each_route(times: &mut Times, api: &HttpClient, name: &str) -> Result<()> {
    let file = |body: &str| format!("---\nname: {name}\ndescription: A skill.\n---\n{body}\n");
    let exchange = json!({
        "conversation": name, "id": name, "prompt": "Remember how to seed the database.",
        "events": [{"type": "shell", "command": "make seed", "status": "ok"}, {"type": "text", "text": "Done."}],
    });
    let offered = format!("{name}-offer");
    let description = format!("Use for {offered}.");
    let offer =
        json!({"name": offered, "description": description, "body": format!("Run `make {offered}`.")});
    let mut call = |route: &str, value: &str, body: Value| times.call(api, route, value, body);
    call("PUT /v1/account/learning", "", json!({"on": true}))?;
    call("POST /v1/exchanges", "", exchange)?;
    let claimed = call("POST /v1/reviews/claim", "", Value::Null)?;
    let ticket = claimed["review"]["ticket"].as_str().context("no review was due")?;
    call("POST /v1/reviews/{ticket}/answer", ticket, json!({"text": "{\"changes\": []}"}))?;
    let token = call("POST /v1/account/tokens", "", json!({}))?;
    call("DELETE /v1/account/tokens/{id}", token["id"].as_str().unwrap_or_default(), Value::Null)?;
    call("POST /v1/proposals", "", offer)?;
    let edited = format!("---\ndescription: {description}\n---\nRun `make {offered}` twice.\n");
    call("PUT /v1/proposals/{name}", &offered, json!({"file": edited}))?;
    for decision in ["reject", "reopen", "approve"] {
        call(&format!("POST /v1/proposals/{{name}}/{decision}"), &offered, Value::Null)?;
    }
    let erased = format!("{name}-erased");
    call("POST /v1/skills", "", json!({"name": erased, "file": file("Soon gone.")}))?;
    call("DELETE /v1/skills/{name}", &erased, Value::Null)?;
    call("DELETE /v1/skills/{name}/history", &erased, Value::Null)?;
    for (route, body) in [
        ("POST /v1/skills", json!({"name": name, "file": file("One.")})),
        ("PUT /v1/skills/{name}", json!({"file": file("Two.")})),
        ("POST /v1/skills/{name}/outcomes", json!({"succeeded": true})),
        ("DELETE /v1/skills/{name}", Value::Null),
        ("POST /v1/skills/{name}/changes", json!({"action": "restore"})),
        ("PUT /v1/account/plugin-names/{host}", json!({"names": ["plugin"]})),
        ("PATCH /v1/admin/settings", json!({"max_changes": 1})),
        ("POST /v1/admin/accounts", json!({"name": name})),
        ("POST /v1/admin/accounts/{account}/tokens", json!({})),
        ("POST /v1/admin/accounts/{account}/invitation", Value::Null),
        ("PATCH /v1/admin/accounts/{account}", json!({"is_disabled": true})),
        ("DELETE /v1/admin/accounts/{account}", Value::Null),
        ("PUT /v1/admin/skills/{name}", json!({"file": file("Shared.")})),
        ("DELETE /v1/admin/skills/{name}", Value::Null),
        ("POST /v1/admin/skills/{name}/changes", json!({"action": "restore"})),
        ("POST /v1/reviews/retry", Value::Null),
        ("DELETE /v1/evidence", Value::Null),
        // The first recall after a change loads the account's index again.
        ("POST /v1/recall", json!({"prompt": "deploy to staging"})),
        ("POST /v1/recall/failure", json!({"command": "npm test", "output": "Error: no such module"})),
    ] {
        call(route, name, body)?;
    }
    let reads = "skills skills/{name} skills/{name}/history skills/{name}/health proposals status log account \
        account/tokens admin/settings admin/accounts admin/skills admin/reviews rejections \
        admin/skills/{name}/history admin/skills/{name}/health";
    for path in reads.split_whitespace() {
        call(&format!("GET /v1/{path}"), name, Value::Null)?;
    }
    Ok(())
}
