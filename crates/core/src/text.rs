//! Small helpers for prose and names.

/// What the guard leaves in place of a secret.
pub const REDACTED: &str = "[REDACTED]";
/// As long as a commit's short hash.
const SHORTEST_ID: usize = 7;

/// `text` cut to at most `limit` characters, with an ellipsis where it was cut.
pub fn shorten(text: &str, limit: usize) -> String {
    if text.chars().nth(limit).is_none() {
        return text.to_owned();
    }
    let kept: String = text.chars().take(limit.saturating_sub(1)).collect();
    format!("{}…", kept.trim_end())
}

/// `text` with one space for each run of white space, and none at its ends.
pub fn one_line(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for word in text.split_whitespace() {
        if !line.is_empty() {
            line.push(' ');
        }
        line.push_str(word);
    }
    line
}

/// Runs of letters and digits.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}

/// `text` as a skill name: lower case, hyphens between whole words, at most 64 characters.
pub fn slug(text: &str) -> String {
    let mut slug = String::new();
    for word in words(&text.to_lowercase()) {
        if !slug.is_empty() {
            if slug.chars().count() + word.chars().count() >= 64 {
                break;
            }
            slug.push('-');
        }
        slug.extend(word.chars().take(64));
    }
    slug
}

/// "1 session", "2 sessions".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// "a", "a and b", "a, b and c".
pub fn list(items: &[String], conjunction: &str) -> String {
    match items {
        [] => String::new(),
        [only] => only.clone(),
        [rest @ .., last] => format!("{} {conjunction} {last}", rest.join(", ")),
    }
}

/// `text` as a Markdown code span that it cannot close.
pub fn code(text: &str) -> String {
    format!("`{}`", text.replace('`', "'"))
}

/// Whether `word` is one of the space-separated entries of `table`.
pub fn among(word: &str, table: &str) -> bool {
    // Most words are not there, and searching is much faster than splitting the table.
    table.contains(word) && table.split_ascii_whitespace().any(|entry| entry == word)
}

/// The bytes of a file as text, without its byte-order mark.
pub fn decode(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// A unified diff, without file headers.
pub fn diff(before: &str, after: &str) -> String {
    let mut config = similar::TextDiff::configure();
    config
        .timeout(std::time::Duration::from_secs(1))
        .diff_lines(before, after)
        .unified_diff()
        .missing_newline_hint(false)
        .to_string()
}

/// Whether `token` reads as a hash, id or key rather than as words.
pub fn looks_random(token: &str) -> bool {
    token.len() >= SHORTEST_ID && (is_hexadecimal_id(token) || token.split(['-', '_']).any(is_random_run))
}

fn is_hexadecimal_id(token: &str) -> bool {
    let is_hexadecimal = token.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
    let digits = token.bytes().filter(u8::is_ascii_digit).count();
    let may_be_a_date = token.matches('-').count() == 2;
    is_hexadecimal && digits >= 2 && !may_be_a_date
}

fn is_random_run(run: &str) -> bool {
    if !run.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'+') {
        return false;
    }
    let digits = run.bytes().filter(u8::is_ascii_digit).count();
    let capitals = run.bytes().filter(u8::is_ascii_uppercase).count();
    // Between digits, capitals and small letters, CamelCase switches about twice in six letters, and
    // random text at every other one.
    let kind = |byte: u8| (byte.is_ascii_digit(), byte.is_ascii_uppercase());
    let switches = run.as_bytes().windows(2).filter(|pair| kind(pair[0]) != kind(pair[1])).count();

    let is_long_number = digits >= 8;
    let mixes_in_digits = run.len() >= 10 && digits > 0 && switches * 3 >= run.len() + 2;
    let mixes_cases = run.len() >= 16 && switches * 3 >= run.len() && capitals * 3 > run.len();
    is_long_number || mixes_in_digits || mixes_cases
}
