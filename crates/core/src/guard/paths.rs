//! Paths that no reviewer may see.

use crate::text::among;

const NAMES: &str = ".ssh .aws .gnupg .kube .netrc .npmrc .pypirc .pgpass .git-credentials .envrc id_rsa id_ed25519 \
    id_ecdsa credentials.json auth.json secrets.json secrets.yaml secrets.yml secrets.toml .secrets";
const EXTENSIONS: [&str; 7] = [".pem", ".key", ".p12", ".pfx", ".keystore", ".tfvars", ".tfstate"];
const TEMPLATE_EXTENSIONS: [&str; 4] = [".example", ".sample", ".template", ".dist"];

/// Whether a path, or a word that ends in one, names a place where credentials are kept.
pub fn is_sensitive_path(path: &str) -> bool {
    let path = path.to_lowercase();
    // Without a slash these two are as likely a subcommand.
    let is_secret_folder = |name: &str| path.contains('/') && among(name, "secrets credentials");
    path.split(['/', '\\', '=']).any(|name| is_secret_folder(name) || holds_credentials(name))
}

fn holds_credentials(name: &str) -> bool {
    let ends_with_any = |extensions: &[&str]| extensions.iter().any(|extension| name.ends_with(extension));
    let is_env_file = name == ".env" || name.starts_with(".env.");
    among(name, NAMES) || ends_with_any(&EXTENSIONS) || (is_env_file && !ends_with_any(&TEMPLATE_EXTENSIONS))
}
