//! A scripted model on loopback. It answers in the format of whichever API it is asked in.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::Value;

use crate::model_formats;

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

    pub fn is_review(&self) -> bool {
        self.text.contains("[wellworn review packet]")
    }
}

impl Model {
    pub fn start(script: impl Fn(&ModelRequest) -> Answer + Send + Sync + 'static) -> Model {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let model =
            Model { url: format!("http://{}", listener.local_addr().unwrap()), requests: Arc::default() };
        let (script, requests) = (Arc::new(script), model.requests.clone());
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let (script, requests) = (script.clone(), requests.clone());
                std::thread::spawn(move || {
                    let request = read(&mut stream)?;
                    let is_for_model =
                        ["/messages", "/responses", "/completions", "enerateContent", "/invoke"]
                            .iter()
                            .any(|end| request.path.split('?').next().unwrap().ends_with(end));
                    let answer = if is_for_model { script(&request) } else { Answer::Status(404) };
                    let mut requests = requests.lock().unwrap();
                    requests.extend(is_for_model.then(|| request.clone()));
                    let number = requests.len();
                    drop(requests);
                    stream.write_all(&response(&request, &answer, number)).ok()
                });
            }
        });
        model
    }

    pub fn requests(&self) -> Vec<ModelRequest> {
        self.requests.lock().unwrap().clone()
    }
}

fn read(stream: &mut TcpStream) -> Option<ModelRequest> {
    let (mut bytes, mut chunk) = (Vec::new(), [0; 65536]);
    loop {
        let count = stream.read(&mut chunk).ok().filter(|count| *count > 0)?;
        bytes.extend(&chunk[..count]);
        let mut headers = [httparse::EMPTY_HEADER; 64];
        let mut head = httparse::Request::new(&mut headers);
        let httparse::Status::Complete(start) = head.parse(&bytes).ok()? else { continue };
        let headers = head
            .headers
            .iter()
            .map(|it| (it.name.to_owned(), String::from_utf8_lossy(it.value).into_owned()))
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
    let (status, body, missing) = match answer {
        Answer::After(delay, answer) => {
            std::thread::sleep(*delay);
            return response(request, answer, number);
        }
        Answer::Status(status) => (*status, r#"{"error":{"message":"scripted failure"}}"#.to_owned(), 0),
        Answer::CutOff => (200, r#"{"choices":[{"mess"#.to_owned(), 100),
        answer => (200, model_formats::body(request, answer, number), 0),
    };
    let kind = if body.starts_with('{') { "application/json" } else { "text/event-stream" };
    format!("HTTP/1.1 {status} Scripted\r\ncontent-type: {kind}\r\ncontent-length: {}\r\nconnection: close\r\n\r\n{body}", body.len() + missing).into()
}
