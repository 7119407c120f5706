//! A scripted model on loopback. It answers in the format of whichever API it is asked in.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::{Value, json};

use crate::{Authority, model_formats, model_refusals};

#[derive(Clone, Debug)]
pub struct ModelRequest {
    pub path: String,
    pub headers: Vec<(String, String)>,
    pub text: String,
    pub body: Value,
}

#[derive(Clone, Debug)]
pub enum Answer {
    Say(String),
    /// Calls the host's shell tool.
    Run(String),
    /// Calls a tool by name.
    Call(String, Value),
    Status(u16),
    /// A status with a `Retry-After` of so many seconds.
    Busy(u16, u64),
    /// Half an answer, stopped at the output limit.
    TooLong,
    /// No answer, because the model refuses.
    Declined,
    /// Answers under another model's name than was asked for, as a gateway does.
    AsModel(String, Box<Answer>),
    /// Closes the connection in the middle of a reply.
    CutOff,
    After(Duration, Box<Answer>),
}

pub struct Model {
    pub url: String,
    requests: Arc<Mutex<Vec<ModelRequest>>>,
}

impl ModelRequest {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers
            .iter()
            .find(|(known, _)| known.eq_ignore_ascii_case(name))
            .map(|(_, value)| value.as_str())
    }

    /// The model that is asked for. Gemini has it in the path.
    pub fn model(&self) -> &str {
        let in_path = self.path.split_once("/models/").and_then(|(_, rest)| rest.split(':').next());
        self.body["model"].as_str().or(in_path).unwrap_or_default()
    }

    /// The tools that the model may call.
    pub fn callable_tools(&self) -> Vec<Value> {
        if self.body["toolConfig"]["functionCallingConfig"]["mode"] == "NONE" {
            return Vec::new();
        }
        let mut tools = self.body["tools"].as_array().cloned().unwrap_or_default();
        for item in self.body["input"].as_array().into_iter().flatten() {
            tools.extend(item["tools"].as_array().cloned().unwrap_or_default());
        }
        tools
    }

    pub fn is_review(&self) -> bool {
        self.text.contains("[wellworn review packet]")
    }
}

impl Model {
    pub fn start(script: impl Fn(&ModelRequest) -> Answer + Send + Sync + 'static) -> Model {
        Model::serve(script, None)
    }

    /// Over TLS, with the certificate that `authority` has made for `localhost`.
    pub fn start_with_tls(
        authority: &Authority,
        script: impl Fn(&ModelRequest) -> Answer + Send + Sync + 'static,
    ) -> Model {
        Model::serve(script, Some(Arc::new(authority.server_config())))
    }

    fn serve(
        script: impl Fn(&ModelRequest) -> Answer + Send + Sync + 'static,
        tls: Option<Arc<ServerConfig>>,
    ) -> Model {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let origin = if tls.is_some() { "https://localhost" } else { "http://127.0.0.1" };
        let url = format!("{origin}:{}", listener.local_addr().unwrap().port());
        let model = Model { url, requests: Arc::default() };
        let script = Arc::new(script);
        let requests = model.requests.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let script = script.clone();
                let requests = requests.clone();
                let tls = tls.clone();
                std::thread::spawn(move || match tls {
                    Some(config) => {
                        let stream = StreamOwned::new(ServerConnection::new(config).unwrap(), stream);
                        answer_one(stream, &*script, &requests)
                    }
                    None => answer_one(stream, &*script, &requests),
                });
            }
        });
        model
    }

    pub fn requests(&self) -> Vec<ModelRequest> {
        self.requests.lock().unwrap().clone()
    }
}

fn answer_one(
    mut stream: impl Read + Write,
    script: &dyn Fn(&ModelRequest) -> Answer,
    requests: &Mutex<Vec<ModelRequest>>,
) -> Option<()> {
    let request = read(&mut stream)?;
    let path = request.path.split('?').next()?;
    let model_paths = ["/messages", "/responses", "/completions", "enerateContent", "/invoke", "/api/chat"];
    let reply = if model_paths.iter().any(|end| path.ends_with(end)) {
        let refusal = model_refusals::bad_request(&request);
        let answer = script(&request);
        let mut requests = requests.lock().unwrap();
        requests.push(request.clone());
        let number = requests.len();
        drop(requests);
        match refusal {
            Some(message) => {
                http(400, "", &json!({"error": {"code": 400, "message": message}}).to_string(), 0)
            }
            None => response(&request, &answer, number),
        }
    } else if path == "/api/show" {
        http(200, "", &model_formats::ollama_model(&request), 0)
    } else {
        response(&request, &Answer::Status(404), 0)
    };
    stream.write_all(&reply).ok()?;
    stream.flush().ok()
}

fn read(stream: &mut impl Read) -> Option<ModelRequest> {
    let mut bytes = Vec::new();
    let mut chunk = [0; 65536];
    loop {
        let count = stream.read(&mut chunk).ok().filter(|count| *count > 0)?;
        bytes.extend(&chunk[..count]);
        let mut headers = [httparse::EMPTY_HEADER; 64];
        let mut head = httparse::Request::new(&mut headers);
        let httparse::Status::Complete(start) = head.parse(&bytes).ok()? else { continue };
        let headers = head
            .headers
            .iter()
            .map(|header| (header.name.to_owned(), String::from_utf8_lossy(header.value).into_owned()))
            .collect();
        let text = String::from_utf8_lossy(&bytes[start..]).into_owned();
        let request = ModelRequest {
            path: head.path?.to_owned(),
            headers,
            body: serde_json::from_str(&text).unwrap_or_default(),
            text,
        };
        if bytes.len() - start >= request.header("content-length").map_or(0, |length| length.parse().unwrap())
        {
            return Some(request);
        }
    }
}

fn response(request: &ModelRequest, answer: &Answer, number: usize) -> Vec<u8> {
    match answer {
        Answer::After(delay, answer) => {
            std::thread::sleep(*delay);
            response(request, answer, number)
        }
        Answer::AsModel(model, answer) => {
            let mut renamed = request.clone();
            renamed.body["model"] = json!(model);
            response(&renamed, answer, number)
        }
        Answer::Status(status) => http(*status, "", &model_refusals::error(request, *status), 0),
        Answer::Busy(status, seconds) => {
            http(*status, &format!("retry-after: {seconds}\r\n"), &model_refusals::error(request, *status), 0)
        }
        Answer::CutOff => http(200, "", r#"{"choices":[{"mess"#, 100),
        answer => http(200, "", &model_formats::body(request, answer, number), 0),
    }
}

/// `missing` bytes are promised and never sent.
fn http(status: u16, headers: &str, body: &str, missing: usize) -> Vec<u8> {
    let kind = if body.starts_with('{') { "application/json" } else { "text/event-stream" };
    let length = body.len() + missing;
    format!("HTTP/1.1 {status} Scripted\r\n{headers}content-type: {kind}\r\ncontent-length: {length}\r\nconnection: close\r\n\r\n{body}").into()
}
