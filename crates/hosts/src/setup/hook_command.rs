//! Writes a hook's command line, and knows one again.
//!
//! Hosts take a hook that fails, or that complains on standard error, for a warning or a refusal. The
//! binary does neither, but the shell would do both once the binary is gone. So each line has an ending
//! that prevents it.
//!
//! On Windows most hosts run the line in PowerShell, which may be version 5. Claude Code uses Git Bash
//! if there is one, and other agents run Claude Code's hooks too. So the line means the same in both:
//!
//! ```text
//! C:/Users/Ann' 'Lee/bin/wellworn.exe hook codex; exit 0; trap { continue }
//! ```
//!
//! PowerShell takes a line that starts with a quote for mere text, and its `&` is an error in Bash. Hence
//! the quotes inside the path. A `trap` holds for the whole line wherever it stands, and silences
//! PowerShell's "not found". Bash has left by then.

use std::path::Path;

use super::NAME;

const UNIX_ENDING: &str = " 2>/dev/null || true";
const WINDOWS_ENDING: &str = "; exit 0; trap { continue }";
/// PowerShell 5 cannot parse this one. It is only recognised, so that it can be replaced.
const FORMER_WINDOWS_ENDING: &str = " || exit 0";

/// `words` starts with the binary's absolute path.
pub(super) fn that_never_fails(words: &[String]) -> String {
    if cfg!(windows) { for_windows(words) } else { for_unix(words) }
}

fn for_unix(words: &[String]) -> String {
    shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default() + UNIX_ENDING
}

fn for_windows(words: &[String]) -> String {
    let quoted: Vec<String> = words.iter().map(|word| quote_inside(&word.replace('\\', "/"))).collect();
    quoted.join(" ") + WINDOWS_ENDING
}

/// Quotes only the runs of characters that need it. The two shells share no escape, so an apostrophe
/// goes in double quotes.
fn quote_inside(word: &str) -> String {
    let quote_for = |c: &char| match c {
        // PowerShell takes the curly ones for apostrophes too.
        '\'' | '\u{2018}'..='\u{201b}' => "\"",
        '/' | ':' | '.' | '-' | '_' => "",
        _ if c.is_alphanumeric() => "",
        _ => "'",
    };
    let characters: Vec<char> = word.chars().collect();
    let mut quoted = String::new();
    for run in characters.chunk_by(|one, next| quote_for(one) == quote_for(next)) {
        let quote = quote_for(&run[0]);
        quoted += &format!("{quote}{}{quote}", String::from_iter(run));
    }
    quoted
}

/// The host named by a line that is `wellworn hook HOST` and no more, wherever the binary then was.
/// Version 0.1.0 wrote it with no ending, and on Windows with each word in double quotes.
pub(super) fn hooked_host(command: &str) -> Option<String> {
    let endings = [UNIX_ENDING, WINDOWS_ENDING, FORMER_WINDOWS_ENDING];
    let call = endings.iter().find_map(|ending| command.strip_suffix(ending)).unwrap_or(command);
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

#[cfg(test)]
mod tests {
    use super::{for_windows, hooked_host};

    #[test]
    fn a_windows_line_quotes_inside_its_words_and_is_known_again() {
        let words = [r"C:\Users\Zoë O'Neil\wellworn.exe", "hook", "codex", "--home", r"D:\$a (b)"];
        let line = for_windows(&words.map(str::to_owned));
        let call = r#"C:/Users/Zoë' 'O"'"Neil/wellworn.exe hook codex --home D:/'$'a' ('b')'"#;
        assert_eq!(line, format!("{call}; exit 0; trap {{ continue }}"));
        assert_eq!(hooked_host(&line).as_deref(), Some("codex"));
        assert_eq!(hooked_host(&format!("{call}; echo mine")), None);
    }
}
