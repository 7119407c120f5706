//! Connection parameters, as libpq reads them: from a URL or from `name=value` pairs, then from `PG*`
//! variables, then from files in the home folder.

use std::collections::BTreeMap;
use std::path::Path;

use percent_encoding::percent_decode_str;

use crate::files;

/// Each parameter that a variable can stand in for.
pub const POSTGRES_VARIABLES: &[(&str, &str)] = &[
    ("host", "PGHOST"),
    ("hostaddr", "PGHOSTADDR"),
    ("port", "PGPORT"),
    ("dbname", "PGDATABASE"),
    ("user", "PGUSER"),
    ("password", "PGPASSWORD"),
    ("passfile", "PGPASSFILE"),
    ("options", "PGOPTIONS"),
    ("application_name", "PGAPPNAME"),
    ("connect_timeout", "PGCONNECT_TIMEOUT"),
    ("channel_binding", "PGCHANNELBINDING"),
    ("target_session_attrs", "PGTARGETSESSIONATTRS"),
    ("sslmode", "PGSSLMODE"),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("sslcert", "PGSSLCERT"),
    ("sslkey", "PGSSLKEY"),
];

/// Each parameter that a file in the home folder stands in for, if it is there.
const USUAL_FILES: &[(&str, &str)] = &[
    ("passfile", ".pgpass"),
    ("sslrootcert", ".postgresql/root.crt"),
    ("sslcert", ".postgresql/postgresql.crt"),
    ("sslkey", ".postgresql/postgresql.key"),
];

/// Not `Debug`, because it holds a password.
#[derive(Default)]
pub(super) struct ConnectionParameters(BTreeMap<String, String>);

/// `address`, with all that it leaves to the environment filled in. One that cannot be read stays as it
/// is, and connecting says what is wrong.
pub fn with_postgres_defaults(
    address: &str,
    home: &Path,
    variable: &dyn Fn(&str) -> Option<String>,
) -> String {
    let Ok(mut parameters) = ConnectionParameters::parse(address) else { return address.to_owned() };
    for (name, variable_name) in POSTGRES_VARIABLES {
        if let Some(value) = variable(variable_name) {
            parameters.set_default(name, &value);
        }
    }
    for (name, file) in USUAL_FILES {
        if home.join(file).exists() {
            parameters.set_default(name, &home.join(file).to_string_lossy());
        }
    }
    if let Some(user) = variable("USER") {
        parameters.set_default("user", &user);
    }
    // Whoever named roots for `require` wants the certificate checked, which libpq would not do.
    let has_own_roots = variable("SSL_CERT_FILE").is_some() && parameters.get("sslrootcert").is_none();
    if has_own_roots && parameters.get("sslmode") == Some("require") {
        parameters.set("sslmode", "verify-full");
    }
    parameters.to_text()
}

impl ConnectionParameters {
    /// An error never quotes the address.
    pub fn parse(address: &str) -> Result<ConnectionParameters, &'static str> {
        match address.strip_prefix("postgres://").or(address.strip_prefix("postgresql://")) {
            Some(rest) => ConnectionParameters::from_url(rest).ok_or("a parameter of the URL has no value"),
            None => ConnectionParameters::from_pairs(address)
                .ok_or("its address must be a postgres:// URL, or NAME=VALUE pairs"),
        }
    }

    /// Reads `user:password@one:5432,two/database?sslmode=require`, of which any part may be missing.
    fn from_url(rest: &str) -> Option<ConnectionParameters> {
        let mut parameters = ConnectionParameters::default();
        let mut set = |name: &str, encoded: &str| {
            parameters.set(name, &percent_decode_str(encoded).decode_utf8_lossy())
        };
        // A password may have a bare `/` or `?` in it, and a parameter a bare `@`.
        let has_login = |login: &str| !login.contains('?') || !login.contains('=');
        let (login, rest) = rest.split_once('@').filter(|(login, _)| has_login(login)).unwrap_or(("", rest));
        let (user, password) = login.split_once(':').unwrap_or((login, ""));
        set("user", user);
        set("password", password);

        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (servers, database) = rest.split_once('/').unwrap_or((rest, ""));
        set("dbname", database);
        let mut hosts = Vec::new();
        let mut ports = Vec::new();
        for server in servers.split(',') {
            let (host, port) =
                server.rsplit_once(':').filter(|_| !server.ends_with(']')).unwrap_or((server, ""));
            hosts.push(host.trim_matches(['[', ']']));
            ports.push(port);
        }
        set("host", &hosts.join(","));
        if ports.iter().any(|port| !port.is_empty()) {
            set("port", &ports.join(","));
        }
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let (name, value) = pair.split_once('=')?;
            set(name, value);
        }
        Some(parameters)
    }

    /// Reads `host=db password='it\'s secret'`.
    fn from_pairs(text: &str) -> Option<ConnectionParameters> {
        let mut parameters = ConnectionParameters::default();
        let mut rest = text.trim();
        while !rest.is_empty() {
            let (name, after) = rest.split_once('=')?;
            let name = name.trim();
            if !name.chars().all(|c| c.is_ascii_lowercase() || c == '_') {
                return None;
            }
            let after = after.trim_start();
            let (value, after) = match after.strip_prefix('\'') {
                Some(quoted) => unescape_until(quoted, |c| c == '\''),
                None => unescape_until(after, char::is_whitespace),
            };
            parameters.set(name, &value);
            rest = after.trim_start();
        }
        Some(parameters)
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    pub fn take(&mut self, name: &str) -> Option<String> {
        self.0.remove(name)
    }

    /// An empty value is the same as none.
    pub fn set(&mut self, name: &str, value: &str) {
        if !value.is_empty() {
            self.0.insert(name.to_owned(), value.to_owned());
        }
    }

    pub fn set_default(&mut self, name: &str, value: &str) {
        if self.get(name).is_none() {
            self.set(name, value);
        }
    }

    /// The password in the first line of `host:port:database:user:password` that fits.
    pub fn password_in(&self, file: &Path) -> Option<String> {
        #[cfg(unix)]
        if std::os::unix::fs::MetadataExt::mode(&file.metadata().ok()?) & 0o077 != 0 {
            // libpq too passes over a file that others can read.
            return None;
        }
        let first_of = |name: &str| self.get(name).and_then(|list| list.split(',').next());
        let user = self.get("user").unwrap_or_default();
        let host = first_of("host").filter(|host| !host.starts_with('/')).unwrap_or("localhost");
        let wanted = [host, first_of("port").unwrap_or("5432"), self.get("dbname").unwrap_or(user), user];
        'lines: for line in files::read_text(file).ok()?.lines() {
            let mut rest = line;
            for wanted_field in wanted {
                let (field, after) = unescape_until(rest, |c| c == ':');
                if field != "*" && field != wanted_field {
                    continue 'lines;
                }
                rest = after;
            }
            return Some(unescape_until(rest, |c| c == ':').0);
        }
        None
    }

    pub fn to_text(&self) -> String {
        let mut text = String::new();
        for (name, value) in &self.0 {
            text += &format!("{name}='{}' ", value.replace('\\', "\\\\").replace('\'', "\\'"));
        }
        text
    }
}

/// The text up to the first end that has no backslash before it, and what follows that end.
fn unescape_until(text: &str, is_end: impl Fn(char) -> bool) -> (String, &str) {
    let mut value = String::new();
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' => value.extend(characters.next()),
            _ if is_end(character) => break,
            _ => value.push(character),
        }
    }
    (value, characters.as_str())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_address_wins_over_the_variables() {
        let variable = |name: &str| match name {
            "PGPASSWORD" => Some("it's".to_owned()),
            "PGSSLMODE" => Some("require".to_owned()),
            _ => None,
        };
        let cases = [
            (
                "postgres://ana@db/shop",
                r"dbname='shop' host='db' password='it\'s' sslmode='require' user='ana' ",
            ),
            (
                "postgresql://ana:a%40b@[::1]:6432,db?sslmode=allow",
                "host='::1,db' password='a@b' port='6432,' sslmode='allow' user='ana' ",
            ),
            (
                "postgres:///?host=%2Frun&user=a@b",
                r"host='/run' password='it\'s' sslmode='require' user='a@b' ",
            ),
            (r"host = db password='a \' b'", r"host='db' password='a \' b' sslmode='require' "),
        ];
        for (address, whole) in cases {
            assert_eq!(with_postgres_defaults(address, Path::new("/nowhere"), &variable), whole);
        }
    }
}
