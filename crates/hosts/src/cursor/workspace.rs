//! Finds the folder in which a Cursor session ran, which its transcript does not name.
//!
//! The transcripts of `/home/ana/my_shop` are kept under `home-ana-my-shop`. That name cannot be decoded, so the
//! disk is searched from its top for a folder that would be given it. If two would, such as `my_shop` and
//! `my/shop`, the session belongs to neither.

use std::path::{Path, PathBuf};

use wellworn_core::files;

use super::TRANSCRIPTS;

pub(super) fn folder_of(transcript: &Path) -> Option<String> {
    let project = transcript.ancestors().find(|folder| folder.ends_with(TRANSCRIPTS))?.parent()?;
    let name = project.file_name()?.to_str()?;
    let mut words = words_of(name);
    let top = if cfg!(windows) && !words.is_empty() {
        PathBuf::from(format!("{}:\\", words.remove(0).to_uppercase()))
    } else {
        PathBuf::from("/")
    };
    let mut found = Vec::new();
    search(&top, &words, &mut found);
    match &found[..] {
        [only] if !words.is_empty() => only.to_str().map(str::to_owned),
        _ => None,
    }
}

fn search(folder: &Path, words: &[&str], found: &mut Vec<PathBuf>) {
    if words.is_empty() {
        found.push(folder.to_owned());
        return;
    }
    for entry in files::entries(folder) {
        let name = entry.file_name().unwrap_or_default().to_string_lossy();
        let own_words = words_of(&name);
        if !own_words.is_empty() && words.starts_with(&own_words) && entry.is_dir() {
            search(&entry, &words[own_words.len()..], found);
        }
    }
}

fn words_of(name: &str) -> Vec<&str> {
    name.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect()
}
