//! The manual agrees with the binary.

use std::path::Path;

use clap::CommandFactory;
use clap::error::ErrorKind;
use wellworn_core::{files, settings};

fn pages() -> Vec<(std::path::PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let pages = files::entries(&root.join("docs"))
        .into_iter()
        .chain([root.join("README.md"), root.join("CHANGELOG.md")])
        .filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    pages.map(|path| (path.clone(), files::read_text(&path).unwrap())).collect()
}

#[test]
fn every_command_and_option_in_the_docs_exists() {
    let mut checked = 0;
    for (path, text) in pages() {
        for line in text.lines().flat_map(|line| line.split('`')).filter(|code| code.starts_with("wellworn "))
        {
            let words = shlex::split(line)
                .unwrap_or_default()
                .into_iter()
                .take_while(|word| !["|", ">", "<", "&&", "&"].contains(&&**word));
            let error = crate::Cli::command().try_get_matches_from(words).err();
            let is_unknown = error.as_ref().is_some_and(|error| {
                matches!(error.kind(), ErrorKind::UnknownArgument | ErrorKind::InvalidSubcommand)
            });
            assert!(
                !is_unknown || line.contains("COMMAND"),
                "{}: {line}\n{}",
                path.display(),
                error.unwrap()
            );
            checked += 1;
        }
    }
    assert!(checked > 50);
}

#[test]
fn every_setting_is_documented() {
    let pages = pages();
    settings::KEYS.iter().for_each(|(key, _)| {
        assert!(pages.iter().any(|(_, text)| text.contains(&format!("`{key}`"))), "{key}")
    });
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let mut broken = Vec::new();
    for (path, text) in pages() {
        for after_label in text.split("](").skip(1) {
            let link = after_label.split(')').next().unwrap();
            if link.contains("://") {
                continue;
            }
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            if !target.exists() || !anchor.is_empty() && !has_heading(&target, anchor) {
                broken.push(format!("{}: {link}", path.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

/// GitHub's anchor for "## The repository's skills" is `the-repositorys-skills`.
fn has_heading(page: &Path, anchor: &str) -> bool {
    let text = files::read_text(page).unwrap();
    text.lines().filter(|line| line.starts_with('#')).any(|heading| {
        let mut title = heading.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-");
        title.retain(|character| character.is_alphanumeric() || "-_".contains(character));
        title == anchor
    })
}
