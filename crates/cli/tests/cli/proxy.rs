//! A proxy is for the network. What is meant for this machine never goes to one.

use std::net::TcpListener;

use wellworn_testkit::{Answer, Model};

use crate::{home, lesson, reviewer};

#[test]
fn no_proxy_variable_carries_a_request_to_loopback() {
    let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
    proxy.set_nonblocking(true).unwrap();
    let proxy_url = format!("http://{}", proxy.local_addr().unwrap());
    for host in ["127.0.0.1", "localhost"] {
        let model = Model::start(|_| Answer::Say(r#"{"changes": []}"#.into()));
        let mut home = home();
        for variable in ["ALL_PROXY", "HTTPS_PROXY", "HTTP_PROXY"] {
            home.set(variable, &proxy_url);
            home.set(&variable.to_lowercase(), &proxy_url);
        }
        let url = model.url.replace("127.0.0.1", host);
        home.write(
            "data/config.toml",
            format!("reviewer = \"ollama/small\"\n[providers.ollama]\nbase_url = \"{url}/v1\"\n"),
        );
        reviewer::add(&home, &lesson(1, &home.arg("shop")));
        home.ok(&["review"]);
        assert_eq!(model.requests().len(), 1);
        assert!(proxy.accept().is_err(), "the proxy was called for {host}");
    }
}
