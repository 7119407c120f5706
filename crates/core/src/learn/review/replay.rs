//! Which provider requests a review may be appended to.

/// Whether a request's list of tools has one that the provider runs itself.
pub fn has_hosted_tool(tools: &serde_json::Value) -> bool {
    let mut kinds = tools.as_array().into_iter().flatten().filter_map(|tool| tool["type"].as_str());
    kinds.any(|kind| !matches!(kind, "function" | "custom"))
}

/// Why a provider request may not be replayed, if there is a reason.
pub fn replay_obstacle(request: &serde_json::Value) -> Option<&'static str> {
    if !request["previous_response_id"].is_null() || !request["conversation"].is_null() {
        Some("the conversation is chained on the provider's side")
    } else if has_hosted_tool(&request["tools"]) || !request["mcp_servers"].is_null() {
        Some("the conversation has tools that the provider runs")
    } else {
        None
    }
}
