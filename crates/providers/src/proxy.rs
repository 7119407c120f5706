//! Which proxy a request takes, by the variables that curl reads.

use std::net::IpAddr;

use ureq::http::Uri;

/// The address of the proxy for `url`, unless the request goes straight there.
pub(crate) fn for_url(url: &str, variable: &dyn Fn(&str) -> Option<String>) -> Option<String> {
    let uri: Uri = url.parse().ok()?;
    let in_either_case = |name: &str| variable(name).or_else(|| variable(&name.to_uppercase()));
    let exceptions = in_either_case("no_proxy").unwrap_or_default();
    if is_on_this_machine(url) || exceptions.split([',', ' ']).any(|entry| is_exception(entry, &uri)) {
        return None;
    }
    // The other scheme's proxy comes last. Where a network has only that, going round it would be wrong.
    let names = match uri.scheme_str() {
        Some("https") => ["https_proxy", "all_proxy", "http_proxy"],
        _ => ["http_proxy", "all_proxy", "https_proxy"],
    };
    names.into_iter().find_map(in_either_case)
}

/// An entry of `NO_PROXY` is `*`, a domain with its subdomains and perhaps a port, an address, or a network.
fn is_exception(entry: &str, uri: &Uri) -> bool {
    let host = uri.host().unwrap_or_default().trim_matches(['[', ']', '.']).to_ascii_lowercase();
    let port = uri.port_u16().unwrap_or(if uri.scheme_str() == Some("https") { 443 } else { 80 });
    let entry = entry.to_ascii_lowercase();
    if let Some((network, bits)) = entry.split_once('/') {
        return is_in_network(&host, network, bits).unwrap_or(false);
    }
    if let Some(start) = entry.strip_suffix('*') {
        return host.starts_with(start);
    }
    let domain = entry.strip_suffix(&format!(":{port}")).unwrap_or(&entry).trim_matches(['*', '.', '[', ']']);
    !domain.is_empty() && (host == domain || host.ends_with(&format!(".{domain}")))
}

fn is_in_network(host: &str, network: &str, bits: &str) -> Option<bool> {
    let common_bits = match (host.parse().ok()?, network.parse().ok()?) {
        (IpAddr::V4(host), IpAddr::V4(network)) => (host.to_bits() ^ network.to_bits()).leading_zeros(),
        (IpAddr::V6(host), IpAddr::V6(network)) => (host.to_bits() ^ network.to_bits()).leading_zeros(),
        _ => return None,
    };
    Some(common_bits >= bits.parse().ok()?)
}

/// Whether a request to `url` stays on this machine. A proxy would take it off, often in clear text.
fn is_on_this_machine(url: &str) -> bool {
    let Ok(uri) = url.parse::<Uri>() else { return false };
    let host = uri.host().unwrap_or_default().trim_matches(['[', ']', '.']).to_ascii_lowercase();
    match host.parse::<IpAddr>() {
        // A server that listens on `0.0.0.0` is often named by that address.
        Ok(address) => address.to_canonical().is_loopback() || address.is_unspecified(),
        // The resolver also takes short forms such as `127.1`.
        Err(_) if host.starts_with("127.") => host.chars().all(|c| c.is_ascii_digit() || c == '.'),
        Err(_) => host == "localhost" || host.ends_with(".localhost"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn loopback_is_known_in_each_spelling() {
        for host in [
            "127.0.0.1",
            "127.8.0.2",
            "127.1",
            "LocalHost.",
            "llm.localhost",
            "[::1]",
            "[::ffff:127.0.0.1]",
            "0.0.0.0",
        ] {
            assert!(is_on_this_machine(&format!("http://{host}:11434/v1")), "{host}");
        }
        for host in ["example.com", "localhost.example.com", "127.0.0.1.example.com", "localhost@example.com"]
        {
            assert!(!is_on_this_machine(&format!("https://{host}/v1")), "{host}");
        }
    }

    #[test]
    fn no_proxy_names_domains_ports_and_networks() {
        let cases = [
            ("https://llm.corp.example/v1", "other.example, corp.example", true),
            ("https://corp.example/v1", ".corp.example", true),
            ("https://llm.corp.example/v1", "*.CORP.example", true),
            ("https://llm.corp.example:8443/v1", "corp.example:8443", true),
            ("https://llm.corp.example/v1", "corp.example:8443", false),
            ("https://notcorp.example/v1", "corp.example,", false),
            ("http://10.1.2.3:8000/v1", "10.0.0.0/8", true),
            ("http://11.1.2.3:8000/v1", "10.0.0.0/8", false),
            ("http://[fd00::7]/v1", "fd00::/8", true),
            ("https://any.example/v1", "*", true),
        ];
        for (url, exceptions, is_direct) in cases {
            let variable = |name: &str| match name {
                "NO_PROXY" => Some(exceptions.to_owned()),
                "all_proxy" => Some("socks5h://proxy.example".to_owned()),
                _ => None,
            };
            assert_eq!(for_url(url, &variable).is_none(), is_direct, "{url} with {exceptions}");
        }
    }

    #[test]
    fn a_schemes_own_proxy_comes_first() {
        let variable =
            |name: &str| if name == "no_proxy" { Some(String::new()) } else { Some(name.to_owned()) };
        assert_eq!(for_url("https://llm.example", &variable).unwrap(), "https_proxy");
        assert_eq!(for_url("http://llm.example", &variable).unwrap(), "http_proxy");
    }
}
