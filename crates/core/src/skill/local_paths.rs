//! Paths that mean something only on one machine or in one run, such as `/tmp/pytest-3/out` and `D:\shop\src`.

use std::sync::LazyLock;

use regex::Regex;

/// An absolute path at the start of a word, or after a quotation mark, a bracket or an equals sign.
static ABSOLUTE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(^|['"`‘“(\[=,@]|file://)(…|~[/\\]|/[^/]|[A-Za-z]:[/\\]|\\\\[^\\])"#)
        .expect("valid pattern")
});

/// `line` with `slot` in place of each word that holds an absolute or temporary path.
pub fn without_local_paths(line: &str, slot: &str) -> String {
    let mut words = Vec::new();
    let mut follows_path = false;
    for word in line.split(' ') {
        // A folder's name may have a space in it, as `C:\Program Files\Go` has.
        if follows_path && word.contains(['/', '\\']) && !word.starts_with(['\'', '"']) {
            continue;
        }
        follows_path = word.contains(['/', '\\']) && (ABSOLUTE.is_match(word) || is_temporary(word));
        words.push(if follows_path { slot } else { word });
    }
    words.join(" ")
}

/// Whether a word of a command is a path that no other machine has. `/usr/bin/env` and `~/.cargo` are not.
pub(super) fn is_one_machines(word: &str) -> bool {
    let path = word.trim_matches(['"', '\'']);
    let has_drive = matches!(path.as_bytes(), [_, b':', b'/' | b'\\', ..]);
    has_drive || crate::shell::path::is_absolute(path) && is_temporary(path)
}

fn is_temporary(path: &str) -> bool {
    let mut folders = path.split(['/', '\\']).rev().skip(1);
    path.contains("/var/folders/")
        || folders.any(|folder| folder.starts_with(".tmp") || crate::text::among(folder, "tmp temp Temp"))
}
