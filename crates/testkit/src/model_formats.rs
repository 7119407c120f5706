//! A scripted answer in each API's format. Every reply reports 1,200 tokens in, 800 of them
//! cached, and 50 out.

use serde_json::{Value, json};

use crate::model::{Answer, ModelRequest};

const OLLAMA_DEFAULT_CONTEXT: u64 = 4096;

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
    let text = match answer {
        Answer::Say(text) => text,
        Answer::TooLong => r#"{"changes": [{"act"#,
        _ => "",
    };
    // Each API has its own words for a proper end, the output limit and a refusal.
    let ending = |[finished, too_long, declined]: [&'static str; 3]| match answer {
        Answer::TooLong => too_long,
        Answer::Declined => declined,
        _ => finished,
    };
    match &request.path {
        path if path.contains("/messages") || path.ends_with("/invoke") => anthropic(
            request,
            text,
            call((if request.text.contains(r#""name":"Bash""#) { "Bash" } else { "bash" }, "command")),
            &id,
            ending(["end_turn", "max_tokens", "refusal"]),
        ),
        path if path == "/api/chat" => ollama(request, text, ending(["stop", "length", "stop"])),
        path if path.contains("/responses") => responses(
            text,
            call(("exec_command", "cmd")),
            &id,
            ending(["", "max_output_tokens", "content_filter"]),
        ),
        path if path.contains("/completions") => {
            chat(request, text, call(("bash", "command")), &id, ending(["stop", "length", "content_filter"]))
        }
        _ => gemini(
            request,
            text,
            call(("run_shell_command", "command")),
            ending(["STOP", "MAX_TOKENS", "SAFETY"]),
        ),
    }
}

fn events(events: &[Value]) -> String {
    let name =
        |event: &Value| event["type"].as_str().map(|name| format!("event: {name}\n")).unwrap_or_default();
    events.iter().map(|event| format!("{}data: {event}\n\n", name(event))).collect()
}

fn anthropic(
    request: &ModelRequest,
    text: &str,
    call: Option<(String, Value)>,
    id: &str,
    ending: &str,
) -> String {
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
        None => (json!({"type": "text", "text": ""}), json!({"type": "text_delta", "text": text}), ending),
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

fn responses(text: &str, call: Option<(String, Value)>, id: &str, ending: &str) -> String {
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
    let end = match ending {
        "" => json!({"type": "response.completed", "response": {"id": id, "usage": usage}}),
        reason => {
            json!({"type": "response.incomplete", "response": {"id": id, "incomplete_details": {"reason": reason}, "usage": usage}})
        }
    };
    events(&[
        json!({"type": "response.created", "response": {"id": id}}),
        json!({"type": "response.output_item.added", "item": item}),
        json!({"type": "response.output_item.done", "item": item}),
        end,
    ])
}

fn chat(request: &ModelRequest, text: &str, call: Option<(String, Value)>, id: &str, ending: &str) -> String {
    let (message, finish) = match call {
        Some((name, arguments)) => (
            json!({"role": "assistant", "tool_calls": [{"index": 0, "id": id, "type": "function", "function": {"name": name, "arguments": arguments.to_string()}}]}),
            "tool_calls",
        ),
        None => (json!({"role": "assistant", "content": text}), ending),
    };
    let key = if request.body["stream"] == true { "delta" } else { "message" };
    let prompt_tokens = tokens_read(request, OLLAMA_DEFAULT_CONTEXT);
    let usage = json!({"prompt_tokens": prompt_tokens, "prompt_tokens_details": {"cached_tokens": 800}, "completion_tokens": 50});
    let reply = json!({"id": id, "model": request.body["model"], "choices": [{"index": 0, key: message, "finish_reason": finish}], "usage": usage});
    if key == "delta" { events(&[reply]) + "data: [DONE]\n\n" } else { reply.to_string() }
}

fn gemini(request: &ModelRequest, text: &str, call: Option<(String, Value)>, ending: &str) -> String {
    let part = call
        .map_or(json!({"text": text}), |(name, args)| json!({"functionCall": {"name": name, "args": args}}));
    let usage = json!({"promptTokenCount": 1200, "cachedContentTokenCount": 800, "candidatesTokenCount": 50, "totalTokenCount": 1250});
    // A model that spent all its tokens on thinking has no parts.
    let content =
        if ending == "STOP" { json!({"role": "model", "parts": [part]}) } else { json!({"role": "model"}) };
    let reply = json!({"candidates": [{"content": content, "finishReason": ending}], "usageMetadata": usage, "modelVersion": request.model()});
    if request.path.contains("stream") { events(&[reply]) } else { reply.to_string() }
}

/// A model such as `local:8192` is Ollama's, and was trained for a context of that size.
fn trained_context(request: &ModelRequest) -> Option<u64> {
    request.model().strip_prefix("local:")?.parse().ok()
}

/// Ollama reads only as much as the context holds, and before `truncate` existed never said so.
fn tokens_read(request: &ModelRequest, context: u64) -> u64 {
    match trained_context(request) {
        Some(trained) => (request.text.len() as u64 / 4).min(context).min(trained),
        None => 1200,
    }
}

fn ollama(request: &ModelRequest, text: &str, ending: &str) -> String {
    let context = request.body["options"]["num_ctx"].as_u64().unwrap_or(OLLAMA_DEFAULT_CONTEXT);
    let message = json!({"role": "assistant", "content": text});
    let read = tokens_read(request, context);
    json!({"model": request.model(), "message": message, "done": true, "done_reason": ending, "prompt_eval_count": read, "eval_count": 50}).to_string()
}

pub(crate) fn ollama_model(request: &ModelRequest) -> String {
    let context = trained_context(request).unwrap_or(131_072);
    json!({"model_info": {"general.architecture": "llama", "llama.context_length": context}}).to_string()
}
