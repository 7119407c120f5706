//! Ollama's own API. Through its OpenAI-like one, nobody can ask for a larger context than the server's
//! default, which is often 4,096 tokens, and a longer prompt is cut without a word.

use serde_json::Value;

const LOCAL_HOST: &str = "127.0.0.1";
const PORT: u16 = 11434;
const SMALLEST_CONTEXT: u64 = 8192;
/// Unless the user allows more, since a context takes memory.
pub(crate) const LARGEST_CONTEXT: u64 = 32_768;

/// The server that `OLLAMA_HOST` names. As for Ollama's own client, it may lack a scheme, a host or a port.
pub(crate) fn address(variable: &str) -> String {
    let variable = variable.trim().trim_matches(['"', '\'']);
    if variable.contains("://") {
        return variable.to_owned();
    }
    let (authority, path) = variable.split_at(variable.find('/').unwrap_or(variable.len()));
    let authority = match authority.rsplit_once(':') {
        None if authority.is_empty() => format!("{LOCAL_HOST}:{PORT}"),
        _ if authority.parse::<std::net::Ipv6Addr>().is_ok() => format!("[{authority}]:{PORT}"),
        Some(("", port)) => format!("{LOCAL_HOST}:{port}"),
        Some((_, port)) if port.parse::<u16>().is_ok() => authority.to_owned(),
        _ => format!("{authority}:{PORT}"),
    };
    format!("http://{authority}{path}")
}

/// The context that a model was trained for, from the reply of `/api/show`. Ollama gives it no more.
pub(crate) fn trained_context(shown: &Value) -> Option<u64> {
    let facts = &shown["model_info"];
    facts[format!("{}.context_length", facts["general.architecture"].as_str()?)].as_u64()
}

/// Each new size makes Ollama load the model again, so there are few sizes.
pub(crate) fn context_to_ask_for(needed: u64, largest: Option<u64>) -> u64 {
    needed.next_multiple_of(SMALLEST_CONTEXT).min(largest.unwrap_or(u64::MAX))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_variable_may_leave_parts_out() {
        for (variable, address) in [
            ("", "http://127.0.0.1:11434"),
            (":8080", "http://127.0.0.1:8080"),
            ("0.0.0.0", "http://0.0.0.0:11434"),
            ("gpu.example:8080/ollama", "http://gpu.example:8080/ollama"),
            ("::1", "http://[::1]:11434"),
            ("[::1]", "http://[::1]:11434"),
            ("https://gpu.example", "https://gpu.example"),
        ] {
            assert_eq!(super::address(variable), address);
        }
    }
}
