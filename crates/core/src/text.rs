//! Small helpers for prose and names.

/// `text` cut to at most `limit` characters, with an ellipsis where it was cut.
pub fn shorten(text: &str, limit: usize) -> String {
    if text.chars().nth(limit).is_none() {
        return text.to_owned();
    }
    let kept: String = text.chars().take(limit.saturating_sub(1)).collect();
    format!("{}…", kept.trim_end())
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
    !word.is_empty()
        && table.match_indices(word).any(|(start, _)| {
            let is_edge = |byte: Option<&u8>| byte.is_none_or(u8::is_ascii_whitespace);
            is_edge(table.as_bytes().get(start.wrapping_sub(1)))
                && is_edge(table.as_bytes().get(start + word.len()))
                && !word.contains(' ')
        })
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
