//! Model APIs as they are in use: busy, cut off, behind a company's proxy, or short of context.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use serde_json::json;
use wellworn_core::time::{Clock, HOUR};
use wellworn_testkit::{Answer, Authority, Home, Model, Transcript};

use crate::lesson;
use crate::reviewer::{add, create};

const NO_CHANGE: &str = r#"{"changes": []}"#;

fn no_change() -> Answer {
    Answer::Say(NO_CHANGE.into())
}

/// A home that is learning, with one lesson due for a review by `ours/mystery` at `url`.
fn home_with(api: &str, url: &str) -> Home {
    let home = crate::home();
    let provider = format!("[providers.ours]\napi = '{api}'\nbase_url = '{url}'\n");
    home.write("data/config.toml", format!("learning = true\nreviewer = 'ours/mystery'\n{provider}"));
    home.ok(&["status"]);
    add_lesson(&home, 1);
    home
}

fn add_lesson(home: &Home, number: i64) {
    add(home, &lesson(number, &home.arg("shop")).starting_at(Clock::default().now()));
}

#[test]
fn a_refusal_or_a_cut_off_answer_is_named_booked_and_paid_for_once() {
    for api in ["anthropic", "openai", "openai-compatible", "gemini"] {
        for (answer, message) in [(Answer::TooLong, "output limit"), (Answer::Declined, "declined")] {
            let model = Model::start(move |_| answer.clone());
            let home = home_with(api, &model.url);
            let error = home.fails(&["review"]);
            assert!(error.contains(message), "{api}: {error}");
            let usage = &home.json(&["status"])["usage"];
            assert_eq!(
                (model.requests().len(), &usage["input"], &usage["output"]),
                (1, &json!(1200), &json!(50))
            );
        }
    }
}

#[test]
fn the_json_is_found_among_words_and_thinking() {
    let answer = json!({"changes": [create(json!({}))]}).to_string();
    let texts = [
        format!("Here is my answer, in the form {{\"changes\": [...]}}: {answer}"),
        format!("Perhaps {NO_CHANGE}, or {{ more.</think>\n{answer}"),
        format!("```sh\nnpm test\n```\nSo:\n```json\n{answer}\n```\nThat is {{all}}."),
    ];
    for text in texts {
        let model = Model::start(move |_| Answer::Say(text.clone()));
        let home = home_with("openai-compatible", &model.url);
        assert_eq!(home.json(&["review"])["reviews"][0]["changes"][0]["name"], "generate-client");
        assert_eq!(model.requests().len(), 1);
    }
}

#[test]
fn a_draft_never_stands_in_for_a_missing_or_broken_answer() {
    for text in
        [format!("<think>{NO_CHANGE}</think> No."), format!("Not {NO_CHANGE} but {{\"changes\": [{{\"act")]
    {
        let model = Model::start(move |_| Answer::Say(text.clone()));
        assert!(home_with("openai-compatible", &model.url).fails(&["review"]).contains("invalid answer"));
    }
}

#[test]
fn a_busy_provider_is_asked_again_when_it_says() {
    let calls = AtomicUsize::new(0);
    let model = Model::start(move |_| match calls.fetch_add(1, Ordering::SeqCst) {
        0 => Answer::Busy(429, 2),
        1 => Answer::Busy(529, 0),
        _ => no_change(),
    });
    let home = home_with("anthropic", &model.url);
    let start = Instant::now();
    assert!(home.ok(&["review"]).contains("no-change"));
    assert!(model.requests().len() == 3 && start.elapsed() >= Duration::from_secs(2));
}

#[test]
fn overloads_park_nothing_and_a_long_wait_is_kept() {
    let model = Model::start(|_| Answer::Busy(529, 3 * 3600));
    let mut home = home_with("anthropic", &model.url);
    for _ in 0..4 {
        assert!(home.fails(&["review"]).contains("the evidence is kept"));
    }
    assert_eq!((model.requests().len(), &home.json(&["status"])["parked"]), (4, &json!(0)));
    home.set("WELLWORN_CLOCK_AHEAD", &(2 * HOUR).to_string());
    assert!(home.ok(&["review", "--if-due"]).contains("backing off"));
    home.set("WELLWORN_CLOCK_AHEAD", &(4 * HOUR).to_string());
    home.run(&["review", "--if-due"]);
    assert_eq!(model.requests().len(), 5);
}

#[test]
fn a_model_of_unknown_price_is_bound_by_the_daily_cap() {
    let model = Model::start(|_| no_change());
    let home = home_with("openai-compatible", &model.url);
    home.ok(&["config", "set", "daily.usd", "0.01"]);
    assert!(home.ok(&["review", "--if-due"]).contains("no-change"));
    add_lesson(&home, 2);
    assert!(home.ok(&["review", "--if-due"]).contains("`daily.usd` is reached"));
}

#[test]
fn the_cost_that_a_reply_reports_is_taken() {
    let reply = |usage| {
        let body = json!({"choices": [{"message": {"content": NO_CHANGE}}], "usage": usage});
        wellworn_providers::Wire::Compatible.reply(&body).unwrap().usage.unwrap().usd
    };
    assert_eq!(reply(json!({"prompt_tokens": 9, "cost": 0.25})), Some(0.25));
    let upstream = json!({"upstream_inference_cost": 1.0});
    assert_eq!(
        reply(json!({"prompt_tokens": 9, "cost": 0.25, "is_byok": true, "cost_details": upstream})),
        Some(1.25)
    );
}

/// A home with a packet of over 4,096 tokens, and Ollama at `model`.
fn home_with_long_packet(model: &Model) -> Home {
    let mut home = crate::home();
    home.set("OLLAMA_HOST", model.url.trim_start_matches("http://"));
    let mut session = Transcript::new(1, &home.arg("shop"));
    for number in 0..10 {
        let words = format!("Step {number} has to be done with care. ").repeat(40);
        session = session.prompt(&words).ok(&format!("make step{number}")).answer(&words);
    }
    add(&home, &session);
    home
}

#[test]
fn ollama_is_asked_for_the_context_that_the_packet_needs() {
    let model = Model::start(|_| no_change());
    let home = home_with_long_packet(&model);
    assert!(home.ok(&["review", "--reviewer", "ollama/local:131072"]).contains("no-change"));
    let request = &model.requests()[0];
    let tokens = request.text.len() as u64 / 4;
    let context = request.body["options"]["num_ctx"].as_u64().unwrap();
    assert!(tokens > 4096 && (tokens + 8192..=32_768).contains(&context), "{tokens} in {context}");
    assert_eq!(request.body["truncate"], false);
}

#[test]
fn a_small_model_gets_the_exchanges_in_packets_that_fit() {
    let model = Model::start(|_| no_change());
    let home = home_with_long_packet(&model);
    while home.ok(&["review", "--reviewer", "ollama/local:6000"]).contains("no-change") {}
    let requests = model.requests();
    assert!(requests.len() > 1 && requests.iter().all(|request| request.text.len() < 15_000));
    for number in 0..10 {
        assert!(
            requests.iter().any(|request| request.text.contains(&format!("Step {number} has"))),
            "{number}"
        );
    }
}

#[test]
fn a_prompt_that_the_server_cut_is_a_failure() {
    let model = Model::start(|_| no_change());
    let home = home_with_long_packet(&model);
    home.ok(&["config", "set", "providers.ollama.base_url", &format!("{}/v1", model.url)]);
    let error = home.fails(&["review", "--reviewer", "ollama/local:131072"]);
    assert!(
        error.contains("larger than the model's context") && error.contains("the evidence is kept"),
        "{error}"
    );
}

#[test]
fn a_gateways_token_is_sent_as_a_bearer() {
    let model = Model::start(|_| no_change());
    let mut home = home_with("anthropic", &model.url);
    home.set("ANTHROPIC_BASE_URL", &model.url);
    home.set("ANTHROPIC_AUTH_TOKEN", "dummy-token");
    home.set("ANTHROPIC_API_KEY", "dummy-key");
    home.ok(&["review", "--reviewer", "anthropic/alias"]);
    let request = &model.requests()[0];
    assert_eq!(
        (request.header("authorization"), request.header("x-api-key")),
        (Some("Bearer dummy-token"), None)
    );
}

#[test]
fn a_companys_root_certificate_is_trusted_once_it_is_named() {
    let authority = Authority::create();
    let model = Model::start_with_tls(&authority, |_| no_change());
    let mut home = home_with("anthropic", &model.url);
    assert!(home.fails(&["review"]).contains("certificate") && model.requests().is_empty());
    home.set("SSL_CERT_FILE", &authority.file("root.crt"));
    assert!(home.ok(&["review"]).contains("no-change"));
}

#[test]
fn a_socks_proxy_carries_the_request() {
    let model = Model::start(|_| no_change());
    let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut home = home_with("anthropic", "http://model.invalid");
    home.set("ALL_PROXY", &format!("socks5h://{}", proxy.local_addr().unwrap()));
    let behind = model.url.trim_start_matches("http://").to_owned();
    let asked_for = std::thread::spawn(move || relay(proxy.accept().unwrap().0, &behind));
    assert!(home.ok(&["review"]).contains("no-change"));
    assert_eq!(asked_for.join().unwrap(), b"model.invalid");
}

/// Plays a SOCKS 5 proxy that connects everything to `behind`. Returns the name that was asked for.
fn relay(mut client: TcpStream, behind: &str) -> Vec<u8> {
    let take = |mut stream: &TcpStream, count: usize| {
        let mut bytes = vec![0; count];
        stream.read_exact(&mut bytes).unwrap();
        bytes
    };
    let methods = take(&client, 2)[1];
    take(&client, methods.into());
    client.write_all(&[5, 0]).unwrap();
    let name_length = take(&client, 5)[4];
    let name = take(&client, name_length.into());
    let _port = take(&client, 2);
    client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]).unwrap();

    let server = TcpStream::connect(behind).unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| std::io::copy(&mut &client, &mut &server));
        std::io::copy(&mut &server, &mut &client).unwrap();
    });
    name
}
