//! The `.env` files from which some hosts take variables.

use std::collections::HashMap;
use std::path::Path;

use wellworn_core::files;

/// The variables that a file defines, or `None` if there is no such file.
pub(crate) fn read(file: &Path) -> Option<HashMap<String, String>> {
    let mut variables = HashMap::new();
    for line in files::read_text(file).ok()?.lines() {
        if let Some((name, value)) = line.split_once('=') {
            let name = name.trim().trim_start_matches("export ").trim();
            variables.insert(name.to_owned(), unquoted(value.trim()).to_owned());
        }
    }
    Some(variables)
}

fn unquoted(value: &str) -> &str {
    for quote in ['"', '\'', '`'] {
        if let Some(rest) = value.strip_prefix(quote) {
            return rest.split(quote).next().unwrap_or_default();
        }
    }
    value.split('#').next().unwrap_or_default().trim_end()
}
