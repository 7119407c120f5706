//! Paths as transcripts spell them. They may come from another machine or system, so they are
//! handled as text.

pub use super::place::Place;

pub fn is_absolute(path: &str) -> bool {
    path.starts_with(['/', '~', '$', '%']) || has_drive(path)
}

pub(super) fn has_drive(path: &str) -> bool {
    matches!(path.as_bytes(), [letter, b':'] | [letter, b':', b'/' | b'\\', ..] if letter.is_ascii_alphabetic())
}

/// `path` resolved against `base`, with forward slashes and without `.` and `..`.
pub fn join(base: &str, path: &str) -> String {
    let whole = if is_absolute(path) || base.is_empty() { path.to_owned() } else { format!("{base}/{path}") };
    if is_tidy(&whole) {
        return whole;
    }
    let mut parts: Vec<&str> = Vec::new();
    for part in whole.split(['/', '\\']) {
        let can_go_up = parts.last().is_some_and(|last| *last != ".." && !is_absolute(last));
        match part {
            "" | "." => {}
            ".." if can_go_up => {
                parts.pop();
            }
            _ => parts.push(part),
        }
    }
    format!("{}{}", if whole.starts_with('/') { "/" } else { "" }, parts.join("/"))
}

/// Whether it surely has no backslash, and no part that is empty, `.` or `..`. Most paths have none.
fn is_tidy(path: &str) -> bool {
    let bytes = path.as_bytes();
    // With no early exit, the compiler checks many bytes at a time.
    let mut has_odd_part = false;
    for (byte, next) in bytes.iter().zip(bytes.get(1..).unwrap_or_default()) {
        has_odd_part |= (*byte == b'/') & matches!(next, b'/' | b'.');
    }
    !has_odd_part && !path.starts_with('.') && !path.ends_with('/') && memchr::memchr(b'\\', bytes).is_none()
}

/// `path` relative to `folder` ("" for the folder itself), if it lies there.
pub(crate) fn below<'p>(path: &'p str, folder: &str) -> Option<&'p str> {
    match path.strip_prefix(folder)? {
        "" => Some(""),
        rest => rest.strip_prefix('/'),
    }
}

pub fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

/// The skill that `file` holds, if it is a `<name>/SKILL.md` or a `skills/<name>.md`.
pub fn skill_name(file: &str) -> Option<String> {
    if let Some((_, rest)) = file.rsplit_once("/skills/")
        && let Some(name) = rest.strip_suffix(".md")
        && !name.contains('/')
    {
        return Some(name.to_owned());
    }
    let folder = file.strip_suffix("SKILL.md")?.strip_suffix(['/', '\\'])?;
    Some(file_name(folder).to_owned())
}
