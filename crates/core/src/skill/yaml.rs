//! Frontmatter as a tree of strings. Scalars keep their spelling, so `no` and `1.10` stay as written.

use granit_parser::{Event, Parser};

const MAX_DEPTH: usize = 32;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Node {
    Text(String),
    List(Vec<Node>),
    /// Keys and values in turn.
    Map(Vec<Node>),
}

/// The keys of the map at `key` in a YAML document.
pub(crate) fn keys_under(yaml: &str, key: &str) -> Vec<String> {
    let Ok(document) = Node::parse(yaml) else { return Vec::new() };
    let Some(map) = document.get(key) else { return Vec::new() };
    map.entries().map(|(key, _)| key.to_owned()).collect()
}

impl Node {
    pub fn parse(yaml: &str) -> Result<Node, String> {
        let mut open = vec![Vec::new()];
        for event in Parser::new_from_str(yaml) {
            // The frontmatter starts on the file's second line.
            let (event, span) =
                event.map_err(|error| format!("{} on line {}", error.kind(), error.marker().line() + 1))?;
            let node = match event {
                Event::Scalar { .. } if span.is_empty() => Node::Text(String::new()),
                Event::Scalar { value, .. } => Node::Text(value.into_owned()),
                // Never expanded: none of our fields needs one, and they can be made to explode.
                Event::Alias { .. } => Node::Text(String::new()),
                Event::SequenceStart { .. } | Event::MappingStart { .. } if open.len() > MAX_DEPTH => {
                    return Err(format!("it is nested more than {MAX_DEPTH} levels deep"));
                }
                Event::SequenceStart { .. } | Event::MappingStart { .. } => {
                    open.push(Vec::new());
                    continue;
                }
                Event::SequenceEnd { .. } => Node::List(open.pop().unwrap_or_default()),
                Event::MappingEnd { .. } => Node::Map(open.pop().unwrap_or_default()),
                _ => continue,
            };
            open.last_mut().ok_or("it is not balanced")?.push(node);
        }
        Ok(open.into_iter().flatten().next().unwrap_or(Node::Map(Vec::new())))
    }

    pub fn text(&self) -> Option<&str> {
        match self {
            Node::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn entries(&self) -> impl Iterator<Item = (&str, &Node)> {
        let items = if let Node::Map(items) = self { &items[..] } else { &[] };
        items.chunks_exact(2).filter_map(|pair| Some((pair[0].text()?, &pair[1])))
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.entries().filter(|(name, _)| *name == key).last().map(|(_, value)| value)
    }

    /// The items of a list, of a comma-separated string, or of a map's `keywords`.
    pub fn list(&self) -> Vec<String> {
        let items: Vec<String> = match self {
            Node::Text(text) => {
                serde_json::from_str(text).unwrap_or_else(|_| text.split(',').map(str::to_owned).collect())
            }
            Node::List(items) => items.iter().filter_map(Node::text).map(str::to_owned).collect(),
            Node::Map(_) => self.get("keywords").map(Node::list).unwrap_or_default(),
        };
        items.iter().map(|item| item.trim().to_owned()).filter(|item| !item.is_empty()).collect()
    }
}

/// `text` in double quotes. Some readers end the frontmatter at any `---`, so that is escaped too.
pub(super) fn quoted(text: &str) -> String {
    let json = serde_json::to_string(text).expect("a string serialises").replace("---", "--\\x2D");
    json.chars().map(|c| if is_escaped(c) { format!("\\u{:04x}", c as u32) } else { c.to_string() }).collect()
}

/// Several lines as a block under `indent`, which is easier to read, if none needs an escape. Else quoted.
pub(super) fn lines_or_quoted(text: &str, indent: &str) -> String {
    let lines: Vec<&str> = text.split('\n').collect();
    let is_plain = |line: &&str| {
        let needs_escape = line.contains("---") || line.contains(is_escaped);
        !line.is_empty() && line.trim() == *line && !needs_escape
    };
    if lines.len() == 1 || !lines.iter().all(is_plain) {
        return quoted(text);
    }
    let mut block = String::from("|-");
    for line in lines {
        block.push_str(&format!("\n{indent}{line}"));
    }
    block
}

fn is_escaped(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

/// `text` bare if every YAML reader takes it for that string, else quoted.
pub(super) fn scalar(text: &str) -> String {
    let is_plain = text.starts_with(char::is_alphabetic)
        && super::is_valid_name(text)
        && !crate::text::among(text, "true false yes no on off null y n");
    if is_plain { text.to_owned() } else { quoted(text) }
}
