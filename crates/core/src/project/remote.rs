//! A remote's address, however it is spelt.

/// `git@example.com:Acme/shop.git` and `https://ana:pw@example.com:443/acme/shop/` are both
/// `example.com/acme/shop`. A remote that is a folder keeps its path.
pub fn normalised_remote(address: &str) -> String {
    let address = address.trim().trim_matches('"');
    let address = address.strip_prefix("file://").unwrap_or(address);
    if crate::shell::path::is_absolute(address) || address.starts_with('.') {
        return without_git_suffix(address).to_owned();
    }
    let (server, path) = match address.split_once("://") {
        Some((_scheme, rest)) => rest.split_once('/').unwrap_or((rest, "")),
        None => address.split_once(':').unwrap_or((address, "")),
    };
    let without_user = server.rsplit('@').next().unwrap_or_default();
    let host = without_user.split(':').next().unwrap_or_default();
    format!("{host}/{}", without_git_suffix(path.trim_start_matches('/'))).to_lowercase()
}

fn without_git_suffix(path: &str) -> &str {
    path.trim_end_matches('/').trim_end_matches(".git").trim_end_matches('/')
}

/// Whether two normalised remotes may be one repository. An ssh alias or a mirror hides the host, so
/// the same `owner/name` is enough. That is too weak to join projects, and right for keeping one private.
pub fn is_same_repository_path(first: &str, second: &str) -> bool {
    fn owner_and_name(remote: &str) -> Option<(&str, &str)> {
        // Azure DevOps spells one repository `org/project/_git/name` and `v3/org/project/name`.
        let mut parts = remote.split_once('/')?.1.rsplit('/').filter(|part| *part != "_git");
        Some((parts.next()?, parts.next()?))
    }
    first == second || owner_and_name(first).is_some_and(|path| Some(path) == owner_and_name(second))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_remote_agree() {
        for address in [
            "git@example.com:Acme/shop.git",
            "ssh://git@example.com:22/acme/shop",
            "https://ana:hunter2@example.com/acme/shop.git/",
            "git://EXAMPLE.com/acme/shop",
        ] {
            assert_eq!(normalised_remote(address), "example.com/acme/shop", "{address}");
        }
        assert_eq!(normalised_remote("file:///srv/Shop.git"), "/srv/Shop");
    }

    #[test]
    fn an_alias_for_the_host_is_the_same_path() {
        assert!(is_same_repository_path("work/acme/shop", "example.com/acme/shop"));
        assert!(!is_same_repository_path("example.com/acme/shop", "example.com/other/shop"));
        assert!(!is_same_repository_path("one.example/shop", "two.example/shop"));
    }
}
