//! Connects Wellworn to a host, and takes it out again without a trace.
//!
//! A host lists the [`Entry`]s that it wants. What was really added is recorded, with no copy of the
//! user's files, since those hold logins.

mod json;
mod toml;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use wellworn_core::{Error, Result, digest, files};

use crate::{Environment, Host};

/// The name under which hosts know the MCP server and the shims.
pub const NAME: &str = "wellworn";

/// What a host needs to know in order to call Wellworn.
pub struct Setup<'a> {
    pub env: &'a Environment,
    pub binary: PathBuf,
    pub data: &'a Path,
    /// Arguments that every call needs, after its own.
    pub options: Vec<String>,
    /// The commands that approve or change something.
    pub guarded: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub file: PathBuf,
    keys: Vec<String>,
    change: Change,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Change {
    /// The whole file is ours.
    Write(String),
    Set(Value),
    /// Adds to a list.
    Append(Value),
    /// Adds to a text that lists paths.
    Join(String),
}

/// What setup did to one file.
#[derive(Default, Serialize, Deserialize)]
struct Touched {
    /// Each entry, and how many of its keys were there before.
    entries: Vec<(Entry, usize)>,
    /// The outermost file or folder that had to be created.
    created: Option<PathBuf>,
    /// The digest of the original without its white space, and where that was.
    layout: (String, Vec<(usize, String)>),
}

/// One host's connection, as it is recorded.
pub struct Connection {
    record: PathBuf,
    touched: BTreeMap<PathBuf, Touched>,
}

impl Setup<'_> {
    /// The program and arguments of one of Wellworn's commands.
    pub fn call(&self, words: &[&str]) -> Vec<String> {
        let words = words.iter().map(|word| word.to_string());
        [self.binary.to_string_lossy().into_owned()]
            .into_iter()
            .chain(words)
            .chain(self.options.clone())
            .collect()
    }

    /// Entries in the `hooks` object of a JSON file, for each event with its tool matcher.
    pub(crate) fn hooks(
        &self,
        host: &dyn Host,
        file: &Path,
        timeout: u32,
        events: &[(&str, &str)],
    ) -> Vec<Entry> {
        let command = shell_line(&self.call(&["hook", host.name()]));
        let entry = |(event, matcher): &(&str, &str)| {
            let mut group = json!({"hooks": [{"type": "command", "command": command, "timeout": timeout}]});
            if !matcher.is_empty() {
                group["matcher"] = json!(matcher);
            }
            Entry::append(file, &["hooks", event], group)
        };
        events.iter().map(entry).collect()
    }

    pub(crate) fn mcp_server(&self, host: &dyn Host) -> Value {
        let call = self.call(&["mcp", "--host", host.name()]);
        json!({"command": call[0], "args": call[1..]})
    }

    /// A shim's source, with what it is told about this installation.
    pub(crate) fn shim(&self, source: &str) -> String {
        let installation = json!({"binary": self.binary, "options": self.options, "guarded": self.guarded});
        source.replace(
            "declare const WELLWORN: Installation;",
            &format!("const WELLWORN: Installation = {installation};"),
        )
    }
}

/// Whether a host's entry for our MCP server is the user's own work, which `setup` leaves alone.
pub(crate) fn is_users_server(entry: Option<impl ToString>) -> bool {
    entry.is_some_and(|entry| !entry.to_string().contains("--host"))
}

fn shell_line(words: &[String]) -> String {
    let quoted = |word: &String| match cfg!(windows) {
        true => format!("\"{word}\""),
        false => shlex::try_quote(word).unwrap_or_default().into_owned(),
    };
    words.iter().map(quoted).collect::<Vec<_>>().join(" ")
}

impl Entry {
    fn new(file: &Path, keys: &[&str], change: Change) -> Entry {
        Entry { file: file.to_owned(), keys: keys.iter().map(|key| key.to_string()).collect(), change }
    }

    pub(crate) fn write(file: &Path, content: impl Into<String>) -> Entry {
        Entry::new(file, &[], Change::Write(content.into()))
    }

    pub(crate) fn set(file: &Path, keys: &[&str], value: Value) -> Entry {
        Entry::new(file, keys, Change::Set(value))
    }

    pub(crate) fn append(file: &Path, keys: &[&str], value: Value) -> Entry {
        Entry::new(file, keys, Change::Append(value))
    }

    pub(crate) fn join(file: &Path, keys: &[&str], path: &Path) -> Entry {
        Entry::new(file, keys, Change::Join(path.to_string_lossy().into_owned()))
    }

    /// Where in its file it goes.
    pub fn place(&self) -> &str {
        self.keys.first().map_or("a file of Wellworn's own", |key| key)
    }

    /// Whether it records a host's trust in other entries.
    pub fn is_trust(&self) -> bool {
        self.keys.last().is_some_and(|key| key == "trusted_hash")
    }

    fn is_toml(&self) -> bool {
        self.file.extension().is_some_and(|it| it == "toml")
    }

    /// `text` with this entry, and how many of its keys were there.
    fn added_to(&self, text: &str) -> Result<(String, usize), String> {
        match &self.change {
            Change::Write(content) => Ok((content.clone(), 0)),
            Change::Set(value) if self.is_toml() => toml::set(text, &self.keys, value),
            change => json::add(text, &self.keys, change),
        }
    }

    fn taken_from(&self, text: &str, existing: usize) -> Result<String, String> {
        match &self.change {
            Change::Write(_) => Ok(String::new()),
            _ if self.is_toml() => toml::remove(text, &self.keys, existing),
            change => json::remove(text, &self.keys, change, existing),
        }
    }
}

impl Connection {
    /// For the login that the host uses in this environment.
    pub fn open(data: &Path, host: &dyn Host, env: &Environment) -> Result<Connection> {
        Connection::at(data.join("setup").join(format!("{}-{}.json", host.name(), crate::account(host, env))))
    }

    /// For each of its logins that was set up.
    pub fn all(data: &Path, host: &dyn Host) -> Result<Vec<Connection>> {
        let is_own = |record: &PathBuf| {
            let name = record.file_name().unwrap_or_default().to_string_lossy();
            name.starts_with(&format!("{}-", host.name())) && name.ends_with(".json")
        };
        files::entries(&data.join("setup")).into_iter().filter(is_own).map(Connection::at).collect()
    }

    fn at(record: PathBuf) -> Result<Connection> {
        let touched = read(&record)?
            .map(|text| serde_json::from_str(&text))
            .transpose()
            .map_err(|error| invalid(&record, error.to_string()))?;
        Ok(Connection { record, touched: touched.unwrap_or_default() })
    }

    pub fn entries(&self) -> Vec<Entry> {
        self.touched.values().flat_map(|it| &it.entries).map(|(entry, _)| entry.clone()).collect()
    }

    /// Takes those of `wanted` that are in their files for ours, when the record of them is lost.
    pub fn adopt(&mut self, wanted: &[Entry]) -> Result<()> {
        for entry in wanted {
            let text = read(&entry.file)?.unwrap_or_default();
            if text.trim().is_empty() || entry.taken_from(&text, usize::MAX).is_ok_and(|after| after == text)
            {
                continue;
            }
            let touched = self.touched.entry(entry.file.clone()).or_default();
            touched.created = Some(entry.file.clone());
            touched.entries.push((entry.clone(), 0));
        }
        Ok(())
    }

    /// Those of `wanted` that are not in their files. It fails if a file could not take them.
    pub fn missing(wanted: &[Entry]) -> Result<Vec<&Entry>> {
        let mut missing = Vec::new();
        for entry in wanted {
            let text = read(&entry.file)?.unwrap_or_default();
            let (after, _) = entry.added_to(&text).map_err(|problem| invalid(&entry.file, problem))?;
            missing.extend((after != text).then_some(entry));
        }
        Ok(missing)
    }

    /// Makes `wanted` all that Wellworn has in the host's files.
    pub fn make(&mut self, wanted: &[Entry]) -> Result<()> {
        for entry in wanted {
            self.touched.entry(entry.file.clone()).or_default();
        }
        let mut created: Vec<(PathBuf, PathBuf)> = Vec::new();
        for file in self.touched.keys().cloned().collect::<Vec<_>>() {
            let wanted: Vec<&Entry> = wanted.iter().filter(|entry| entry.file == file).collect();
            let (before, mut touched) = (read(&file)?, self.touched.remove(&file).unwrap_or_default());
            let text = touched
                .change(&file, before.as_deref(), &wanted)
                .map_err(|problem| invalid(&file, problem))?;
            let is_all_ours = text.trim().is_empty() || text.split_whitespace().collect::<String>() == "{}";
            let removable =
                touched.created.clone().filter(|_| wanted.is_empty() && is_all_ours && !file.is_symlink());
            if !wanted.is_empty() {
                self.touched.insert(file.clone(), touched);
                self.save()?;
            }
            match (removable, before) {
                (Some(outermost), before) => {
                    before.map(|_| std::fs::remove_file(&file)).transpose().map_err(Error::file(&file))?;
                    created.push((file, outermost));
                }
                (None, before) if before.as_deref().unwrap_or_default() == text => {}
                _ => files::replace(&file, text.as_bytes()).map_err(Error::file(&file))?,
            }
        }
        for (file, _) in &created {
            let was_created =
                |folder: &&Path| created.iter().any(|(_, outermost)| folder.starts_with(outermost));
            file.ancestors()
                .skip(1)
                .take_while(was_created)
                .for_each(|folder| drop(std::fs::remove_dir(folder)));
        }
        self.save()
    }

    fn save(&self) -> Result<()> {
        files::replace(&self.record, json!(self.touched).to_string().as_bytes())
            .map_err(Error::file(&self.record))
    }
}

impl Touched {
    /// The file's new text.
    fn change(&mut self, file: &Path, before: Option<&str>, wanted: &[&Entry]) -> Result<String, String> {
        let mut text = before.unwrap_or_default().to_owned();
        if self.entries.is_empty() {
            self.created = file.ancestors().take_while(|path| !path.exists()).last().map(Path::to_owned);
            self.layout = layout(&text);
        }
        // The last goes first, and leaves the lists that it shared to the entry that made them.
        for (entry, existing) in self.entries.iter().rev().filter(|(entry, _)| !wanted.contains(&entry)) {
            text = entry.taken_from(&text, *existing)?;
        }
        self.entries.retain(|(entry, _)| wanted.contains(&entry));
        for entry in wanted {
            let existing;
            (text, existing) = entry.added_to(&text)?;
            if !self.entries.iter().any(|(known, _)| known == *entry) {
                self.entries.push(((*entry).clone(), existing));
            }
        }
        Ok(if wanted.is_empty() && layout(&text).0 == self.layout.0 {
            laid_out(&text, &self.layout.1)
        } else {
            text
        })
    }
}

fn layout(text: &str) -> (String, Vec<(usize, String)>) {
    let (mut solid, mut gaps) = (String::new(), Vec::<(usize, String)>::new());
    for c in text.chars() {
        match gaps.last_mut() {
            _ if !c.is_ascii_whitespace() => solid.push(c),
            Some((offset, gap)) if *offset == solid.len() => gap.push(c),
            _ => gaps.push((solid.len(), c.into())),
        }
    }
    (digest::sha256(solid), gaps)
}

fn laid_out(text: &str, gaps: &[(usize, String)]) -> String {
    let solid: String = text.split_ascii_whitespace().collect();
    let (mut text, mut done) = (String::new(), 0);
    for (offset, gap) in gaps {
        text += &solid[std::mem::replace(&mut done, *offset)..*offset];
        text += gap;
    }
    text + &solid[done..]
}

/// Strictly, since the text is written back.
fn read(path: &Path) -> Result<Option<String>> {
    path.exists().then(|| std::fs::read_to_string(path).map_err(Error::file(path))).transpose()
}

/// A host's settings, which may have comments. `Null` if there are none to read.
pub(crate) fn read_json(path: &Path) -> Value {
    json::value(&files::read_text(path).unwrap_or_default())
}

fn invalid(file: &Path, problem: String) -> Error {
    Error::Invalid(format!("{} was left as it is: {problem}", file.display()))
}
