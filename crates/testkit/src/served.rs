//! The binary as a server on loopback, and a client for it.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use serde_json::Value;
use ureq::http::HeaderMap;

pub struct Served {
    pub child: Child,
    /// What it printed once it was ready.
    pub announced: Value,
    pub url: String,
    log: tempfile::TempPath,
}

#[derive(Clone)]
pub struct HttpClient {
    agent: ureq::Agent,
    url: String,
    headers: Vec<(String, String)>,
}

#[derive(Debug)]
pub struct HttpReply {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

impl Served {
    /// `command` is `serve` or `ui`, from a [`crate::Home`]. It is killed when this is dropped.
    pub fn start(mut command: Command) -> Served {
        let (file, log) = tempfile::NamedTempFile::new().unwrap().into_parts();
        let mut child = command.arg("--json").stdout(Stdio::piped()).stderr(file).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut line).unwrap();
        let announced: Value = serde_json::from_str(&line).unwrap_or_default();
        let url = announced["url"].as_str().map(|url| url.split('/').take(3).collect::<Vec<_>>().join("/"));
        let served = Served { child, url: url.unwrap_or_default(), announced, log };
        assert!(!served.url.is_empty(), "the server did not start: {}", served.log());
        served
    }

    /// What it has written to standard error.
    pub fn log(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap()
    }

    pub fn client(&self) -> HttpClient {
        let config = ureq::Agent::config_builder().http_status_as_error(false).max_redirects(0).proxy(None);
        HttpClient { agent: config.build().into(), url: self.url.clone(), headers: Vec::new() }
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        // It may have stopped already.
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

impl HttpClient {
    /// The same connections, with one more header on each request.
    pub fn with(&self, name: &str, value: &str) -> HttpClient {
        let mut client = self.clone();
        client.headers.push((name.to_owned(), value.to_owned()));
        client
    }

    pub fn with_token(&self, token: &str) -> HttpClient {
        self.with("authorization", &format!("Bearer {}", token.trim()))
    }

    /// `route` is a method and a path, such as `GET /healthz`. `None` if there was no answer.
    pub fn try_send(&self, route: &str, body: &str) -> Option<HttpReply> {
        let (method, path) = route.split_once(' ').unwrap();
        let request = ureq::http::Request::builder().method(method).uri(format!("{}{path}", self.url));
        let request = self.headers.iter().fold(request, |request, (name, value)| request.header(name, value));
        let (head, mut body) = self.agent.run(request.body(body).unwrap()).ok()?.into_parts();
        Some(HttpReply {
            status: head.status.as_u16(),
            headers: head.headers,
            text: body.read_to_string().ok()?,
        })
    }

    #[track_caller]
    pub fn send(&self, route: &str, body: impl ToString) -> HttpReply {
        self.try_send(route, &body.to_string()).expect("the server answers")
    }

    /// A call that must succeed, and its JSON.
    #[track_caller]
    pub fn ok(&self, route: &str, body: impl ToString) -> Value {
        let reply = self.send(route, body);
        assert_eq!(reply.status, 200, "{route}: {}", reply.text);
        serde_json::from_str(&reply.text).unwrap()
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.ok(&format!("GET {path}"), "")
    }
}

impl HttpReply {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }
}
