//! Paths as transcripts spell them. They may come from another machine or system, so they are
//! handled as text and never looked up.

/// Where a session ran: its project's root and its own starting folder.
#[derive(Debug, Default)]
pub struct Place {
    root: String,
    start: String,
}

impl Place {
    pub fn new(root: &str, start: &str) -> Place {
        Place { root: join("", root), start: join("", start) }
    }

    /// `path`, seen from the starting folder, made absolute.
    pub fn absolute(&self, path: &str) -> String {
        join(&self.start, path)
    }

    /// The absolute path of a folder of the project.
    pub fn at(&self, folder: &str) -> String {
        join(&self.root, folder)
    }

    /// An absolute path relative to the root ("" for the root itself), or `None` outside it.
    pub fn relative(&self, absolute: &str) -> Option<String> {
        if self.root.is_empty() {
            return (!is_absolute(absolute) && !absolute.starts_with("..")).then(|| absolute.to_owned());
        }
        match absolute.strip_prefix(&self.root)? {
            "" => Some(String::new()),
            rest => rest.strip_prefix('/').map(str::to_owned),
        }
    }

    /// `text` with absolute paths into the project rewritten as seen from `folder`.
    pub fn localise(&self, text: &str, folder: &str) -> String {
        if self.root.len() < 2 || !text.contains(&self.root) {
            return text.to_owned();
        }
        let up = "../".repeat(folder.split('/').filter(|part| !part.is_empty()).count());
        let mut localised = String::new();
        let mut pieces = text.split(&self.root);
        localised.extend(pieces.next());
        for piece in pieces {
            let continues_name = |c: char| c.is_alphanumeric() || "-_.".contains(c);
            if localised.ends_with(continues_name) || piece.starts_with(continues_name) {
                localised += &format!("{}{piece}", self.root);
            } else if let Some(inside) =
                piece.strip_prefix('/').filter(|rest| rest.starts_with(continues_name))
            {
                match inside.strip_prefix(folder).and_then(|rest| rest.strip_prefix('/')) {
                    Some(below) if !folder.is_empty() => localised += below,
                    _ => localised += &format!("{up}{inside}"),
                }
            } else {
                localised +=
                    &format!("{}{piece}", if up.is_empty() { "." } else { up.trim_end_matches('/') });
            }
        }
        localised
    }
}

pub fn is_absolute(path: &str) -> bool {
    path.starts_with(['/', '~', '$']) || path.get(1..3).is_some_and(|it| it == ":/" || it == ":\\")
}

/// `path` resolved against `base`, with forward slashes and without `.` and `..`.
pub fn join(base: &str, path: &str) -> String {
    let whole = if is_absolute(path) || base.is_empty() { path.to_owned() } else { format!("{base}/{path}") };
    let mut parts: Vec<&str> = Vec::new();
    for part in whole.split(['/', '\\']) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    format!("{}{}", if whole.starts_with('/') { "/" } else { "" }, parts.join("/"))
}

pub fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

/// The skill that `file` holds, if it is a `<name>/SKILL.md` or a `skills/<name>.md`.
pub fn skill_name(file: &str) -> Option<String> {
    if let Some(name) = file
        .rsplit_once("/skills/")
        .and_then(|(_, rest)| rest.strip_suffix(".md"))
        .filter(|name| !name.contains('/'))
    {
        return Some(name.to_owned());
    }
    let folder = file.strip_suffix("SKILL.md")?.strip_suffix(['/', '\\'])?;
    Some(file_name(folder).to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn project_paths_are_rewritten_from_the_commands_folder() {
        let place = Place::new("/srv/shop", "/srv/shop");
        assert_eq!(place.localise("--file=/srv/shop/web/a.ts", ""), "--file=web/a.ts");
        assert_eq!(place.localise("/srv/shop/web/a.ts /srv/shop/b", "web"), "a.ts ../b");
        assert_eq!(place.localise("/srv/shop /srv/shop-two", ""), ". /srv/shop-two");
    }

    #[test]
    fn windows_paths_resolve() {
        let place = Place::new(r"C:\code\shop", r"C:\code\shop\web");
        assert_eq!(place.relative(&place.absolute(r"src\a.ts")).as_deref(), Some("web/src/a.ts"));
        assert_eq!(place.relative(&place.absolute(r"..\..\other")), None);
    }
}
