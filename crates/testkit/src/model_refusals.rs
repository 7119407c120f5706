//! What the real services refuse, so that no test passes on a request that they would not take.

use serde_json::json;

use crate::model::ModelRequest;

/// Why the service would answer 400, if it would.
pub(crate) fn bad_request(request: &ModelRequest) -> Option<&'static str> {
    let body = &request.body;
    let tools = body["tools"].as_array().cloned().unwrap_or_default();
    if tools.iter().any(|tool| tool["functionDeclarations"] == json!([])) {
        return Some("tools[0].tool_type: required one_of 'tool_type' must have one initialized field");
    }
    let wants_json = body["generationConfig"]["responseMimeType"] == "application/json";
    if wants_json && !tools.is_empty() && request.model().starts_with("gemini-2") {
        return Some("Function calling with a response mime type: 'application/json' is unsupported");
    }
    let stops_at_high = ["gpt-5", "gpt-5-codex", "gpt-5.1", "o3"].contains(&request.model());
    if stops_at_high && matches!(body["reasoning"]["effort"].as_str(), Some("xhigh" | "max")) {
        return Some(
            "Unsupported value: 'reasoning.effort' takes 'low', 'medium' and 'high' with this model",
        );
    }
    None
}

pub(crate) fn error(request: &ModelRequest, status: u16) -> String {
    let (kind, message) = match status {
        404 => ("not_found_error", format!("model: {} is not found", request.model())),
        429 => ("rate_limit_error", "scripted failure".to_owned()),
        529 => ("overloaded_error", "scripted failure".to_owned()),
        _ => ("api_error", "scripted failure".to_owned()),
    };
    json!({"type": "error", "error": {"type": kind, "code": status, "message": message}}).to_string()
}
