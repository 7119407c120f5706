//! Writes a hook's command line, and knows one again.

use std::path::Path;

use super::NAME;

/// Hosts take a hook that fails, or that complains on standard error, for a warning or a refusal. The
/// binary does neither, but the shell would do both once the binary is gone.
const NEVER_FAIL: &str = if cfg!(windows) { " || exit 0" } else { " 2>/dev/null || true" };

pub(super) fn that_never_fails(words: &[String]) -> String {
    let quoted: Vec<String> = words.iter().map(|word| quote(word)).collect();
    quoted.join(" ") + NEVER_FAIL
}

fn quote(word: &str) -> String {
    if cfg!(windows) {
        return format!("\"{word}\"");
    }
    shlex::try_quote(word).unwrap_or_default().into_owned()
}

/// The host named by a line that is `wellworn hook HOST` and no more, wherever the binary then was.
/// Version 0.1.0 wrote it without the ending that keeps it from failing.
pub(super) fn hooked_host(command: &str) -> Option<String> {
    let call = command.strip_suffix(NEVER_FAIL).unwrap_or(command);
    let call = if cfg!(windows) { call.replace('\\', "/") } else { call.to_owned() };
    let words = shlex::split(&call)?;
    let [program, verb, host, options @ ..] = &words[..] else { return None };
    let has_our_options = match options {
        [] => true,
        [option, _folder] => option == "--home",
        _ => false,
    };
    let is_ours = Path::new(program).file_stem()? == NAME && verb == "hook" && has_our_options;
    is_ours.then(|| host.clone())
}
