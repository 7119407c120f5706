//! Turns `src/shell/tools.toml` into static tables, so that a hook has nothing to parse.
//! Each key names a variant of an enum, so a misspelt key fails the build.

use std::collections::BTreeMap;
use std::error::Error;
use std::path::PathBuf;

use toml_edit::{DocumentMut, Item, Table};

const DATA: &str = "src/shell/tools.toml";

/// Rust expressions. Patterns have their program beside them, which they are sorted by.
#[derive(Default)]
struct Tables {
    words: Vec<String>,
    patterns: Vec<(String, String)>,
    /// By their kind.
    phrases: BTreeMap<String, Vec<String>>,
    causes: Vec<String>,
    manifests: Vec<String>,
}

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={DATA}");
    let document: DocumentMut = std::fs::read_to_string(DATA)?.parse()?;
    let mut tables = Tables::default();
    for (ecosystem, block) in document.iter() {
        for (section, item) in table(block).iter() {
            match section {
                "words" => tables.add_words(table(item)),
                "patterns" => tables.add_patterns(table(item)),
                "phrases" => tables.add_phrases(table(item)),
                "causes" => tables.add_causes(table(item)),
                "manifests" => {
                    for manifest in item.as_array_of_tables().ok_or("manifests are tables")? {
                        tables.add_manifest(manifest);
                    }
                }
                _ => return Err(format!("{DATA}: unknown section {ecosystem}.{section}").into()),
            }
        }
    }
    let phrase_arms =
        tables.phrases.iter().map(|(kind, phrases)| format!("Phrase::{kind} => &{phrases:?},\n"));
    let code = format!(
        "static WORDS: &[(&str, List)] = &[{}];\nstatic PATTERNS: &[Pattern] = &[{}];\n\
         impl Phrase {{ pub fn all(self) -> &'static [&'static str] {{ match self {{ {} }} }}\n\
         fn with_initial(self, initial: u8) -> &'static [&'static str] {{ match (self, initial) {{ {} _ => &[] }} }} }}\n\
         pub(crate) static MANIFESTS: &[ManifestKind] = &[{}];\n",
        tables.words.join(",\n"),
        sorted(tables.patterns),
        phrase_arms.collect::<String>(),
        arms_by_initial(&tables.phrases),
        tables.manifests.join(",\n"),
    );
    let folder = PathBuf::from(std::env::var("OUT_DIR")?);
    std::fs::write(folder.join("tools.rs"), code)?;
    std::fs::write(folder.join("causes.rs"), format!("&[{}]", tables.causes.join(",\n")))?;
    Ok(())
}

impl Tables {
    fn add_words(&mut self, lists: &Table) {
        for (key, list) in lists {
            for word in words(list) {
                self.words.push(format!("({word:?}, List::{})", variant(key)));
            }
        }
    }

    fn add_patterns(&mut self, rules: &Table) {
        for (key, patterns) in rules {
            for pattern in strings(patterns) {
                let mut parts = pattern.split_whitespace();
                let programs = parts.next().expect("a pattern starts with a program");
                let mut rest = String::new();
                for part in parts {
                    rest += &format!("&{:?},", part.split('|').collect::<Vec<_>>());
                }
                for program in programs.split('|') {
                    let rule = variant(key);
                    let code =
                        format!("Pattern {{ program: {program:?}, rule: Rule::{rule}, parts: &[{rest}] }}");
                    self.patterns.push((program.to_owned(), code));
                }
            }
        }
    }

    fn add_phrases(&mut self, kinds: &Table) {
        for (key, phrases) in kinds {
            self.phrases
                .entry(variant(key))
                .or_default()
                .extend(strings(phrases).into_iter().map(str::to_owned));
        }
    }

    fn add_causes(&mut self, causes: &Table) {
        for (key, phrases) in causes {
            for phrase in strings(phrases) {
                self.causes.push(format!("({phrase:?}, Cause::{})", variant(key)));
            }
        }
    }

    fn add_manifest(&mut self, manifest: &Table) {
        let mut fields = String::new();
        for (key, value) in manifest {
            fields += &match key {
                "format" => format!("format: ManifestFormat::{},", variant(words(value)[0])),
                "run" => format!("run: Some({:?}),", value.as_str().expect("`run` is text")),
                "run_beside" => {
                    let choices = value.as_inline_table().expect("`run_beside` is a table").iter();
                    let choices: Vec<_> =
                        choices.filter_map(|(file, run)| Some((file, run.as_str()?))).collect();
                    format!("run_beside: &{choices:?},")
                }
                "tasks" => format!("tasks: &{:?},", strings(value)),
                _ => format!("{key}: &{:?},", words(value)),
            };
        }
        self.manifests.push(format!("ManifestKind {{ {fields} ..ManifestKind::EMPTY }}"));
    }
}

/// A `match` arm for each kind of phrase and each first byte, in lower case, that one of its phrases has.
fn arms_by_initial(kinds: &BTreeMap<String, Vec<String>>) -> String {
    let mut arms = String::new();
    for (kind, phrases) in kinds {
        let mut by_initial = BTreeMap::<u8, Vec<&str>>::new();
        for phrase in phrases {
            by_initial.entry(phrase.as_bytes()[0].to_ascii_lowercase()).or_default().push(phrase);
        }
        for (initial, phrases) in by_initial {
            arms += &format!("(Phrase::{kind}, {initial}) => &{phrases:?},\n");
        }
    }
    arms
}

fn table(item: &Item) -> &Table {
    item.as_table().unwrap_or_else(|| panic!("{DATA}: expected a table, not {item}"))
}

fn words(item: &Item) -> Vec<&str> {
    item.as_str().unwrap_or_else(|| panic!("{DATA}: expected text, not {item}")).split_whitespace().collect()
}

fn strings(item: &Item) -> Vec<&str> {
    let array = item.as_array().unwrap_or_else(|| panic!("{DATA}: expected a list, not {item}"));
    array.iter().map(|value| value.as_str().expect("a list holds text")).collect()
}

/// `own_verbs` becomes `OwnVerbs`.
fn variant(key: &str) -> String {
    key.split('_').map(|word| word[..1].to_uppercase() + &word[1..]).collect()
}

fn sorted(mut rows: Vec<(String, String)>) -> String {
    rows.sort_by(|left, right| left.0.cmp(&right.0));
    rows.into_iter().map(|(_, code)| code).collect::<Vec<_>>().join(",\n")
}
