//! A scripted answer in each API's format. Every reply reports 1,200 tokens in, 800 of them
//! cached, and 50 out.

use serde_json::{Value, json};

use crate::model::{Answer, ModelRequest};

pub(crate) fn body(request: &ModelRequest, answer: &Answer, number: usize) -> String {
    let id = format!("call_{}_{number}", std::process::id());
    let call = |shell: (&str, &str)| match answer {
        Answer::Run(command) if shell.0 == "bash" && !request.path.contains("/completions") => {
            Some(("bash".to_owned(), json!({"command": command})))
        }
        Answer::Run(command) if shell.0 == "exec_command" => {
            Some((shell.0.to_owned(), json!({shell.1: command})))
        }
        Answer::Run(command) => {
            Some((shell.0.to_owned(), json!({shell.1: command, "description": "Run it"})))
        }
        Answer::Call(name, arguments) => Some((name.clone(), arguments.clone())),
        _ => None,
    };
    let text = if let Answer::Say(text) = answer { text.as_str() } else { "" };
    match &request.path {
        path if path.contains("/messages") || path.ends_with("/invoke") => anthropic(
            request,
            text,
            call((if request.text.contains(r#""name":"Bash""#) { "Bash" } else { "bash" }, "command")),
            &id,
        ),
        path if path.contains("/responses") => responses(text, call(("exec_command", "cmd")), &id),
        path if path.contains("/completions") => chat(request, text, call(("bash", "command")), &id),
        _ => gemini(request, text, call(("run_shell_command", "command"))),
    }
}

fn events(events: &[Value]) -> String {
    let name =
        |event: &Value| event["type"].as_str().map(|name| format!("event: {name}\n")).unwrap_or_default();
    events.iter().map(|event| format!("{}data: {event}\n\n", name(event))).collect()
}

fn anthropic(request: &ModelRequest, text: &str, call: Option<(String, Value)>, id: &str) -> String {
    let usage = json!({"input_tokens": 400, "cache_read_input_tokens": 800, "output_tokens": 50});
    let whole_block = match &call {
        Some((name, input)) => json!({"type": "tool_use", "id": id, "name": name, "input": input}),
        None => json!({"type": "text", "text": text}),
    };
    let (block, delta, stop) = match call {
        Some((name, input)) => (
            json!({"type": "tool_use", "id": id, "name": name, "input": {}}),
            json!({"type": "input_json_delta", "partial_json": input.to_string()}),
            "tool_use",
        ),
        None => {
            (json!({"type": "text", "text": ""}), json!({"type": "text_delta", "text": text}), "end_turn")
        }
    };
    // Bedrock has the model in the path, and answers with its plain name.
    let model = request.body["model"].as_str().unwrap_or("claude-sonnet-4-5");
    let message = |content: Value, stop: Value| json!({"id": format!("msg_{id}"), "type": "message", "role": "assistant", "model": model, "content": content, "stop_reason": stop, "usage": usage});
    if request.body["stream"] != true {
        return message(json!([whole_block]), json!(stop)).to_string();
    }
    events(&[
        json!({"type": "message_start", "message": message(json!([]), Value::Null)}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage}),
        json!({"type": "message_stop"}),
    ])
}

fn responses(text: &str, call: Option<(String, Value)>, id: &str) -> String {
    let item = match call {
        // A tool in a namespace, such as `collaboration.spawn_agent`, is called directly and not from a script.
        Some((name, arguments)) if name.contains('.') => {
            let (namespace, name) = name.split_once('.').unwrap();
            json!({"type": "function_call", "call_id": id, "namespace": namespace, "name": name, "arguments": arguments.to_string()})
        }
        Some((name, arguments)) => {
            json!({"type": "custom_tool_call", "call_id": id, "name": "exec", "input": format!("text(await tools.{name}({arguments}));")})
        }
        None => {
            json!({"type": "message", "id": format!("msg_{id}"), "role": "assistant", "content": [{"type": "output_text", "text": text}]})
        }
    };
    let usage = json!({"input_tokens": 1200, "input_tokens_details": {"cached_tokens": 800}, "output_tokens": 50, "total_tokens": 1250});
    events(&[
        json!({"type": "response.created", "response": {"id": id}}),
        json!({"type": "response.output_item.added", "item": item}),
        json!({"type": "response.output_item.done", "item": item}),
        json!({"type": "response.completed", "response": {"id": id, "usage": usage}}),
    ])
}

fn chat(request: &ModelRequest, text: &str, call: Option<(String, Value)>, id: &str) -> String {
    let (message, finish) = match call {
        Some((name, arguments)) => (
            json!({"role": "assistant", "tool_calls": [{"index": 0, "id": id, "type": "function", "function": {"name": name, "arguments": arguments.to_string()}}]}),
            "tool_calls",
        ),
        None => (json!({"role": "assistant", "content": text}), "stop"),
    };
    let key = if request.body["stream"] == true { "delta" } else { "message" };
    let usage = json!({"prompt_tokens": 1200, "prompt_tokens_details": {"cached_tokens": 800}, "completion_tokens": 50});
    let reply = json!({"id": id, "model": request.body["model"], "choices": [{"index": 0, key: message, "finish_reason": finish}], "usage": usage});
    if key == "delta" { events(&[reply]) + "data: [DONE]\n\n" } else { reply.to_string() }
}

fn gemini(request: &ModelRequest, text: &str, call: Option<(String, Value)>) -> String {
    let part = call
        .map_or(json!({"text": text}), |(name, args)| json!({"functionCall": {"name": name, "args": args}}));
    let usage = json!({"promptTokenCount": 1200, "cachedContentTokenCount": 800, "candidatesTokenCount": 50, "totalTokenCount": 1250});
    let reply = json!({"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}], "usageMetadata": usage, "modelVersion": "gemini-2.5-pro"});
    if request.path.contains("stream") { events(&[reply]) } else { reply.to_string() }
}
