//! The manual agrees with the binary.

use std::path::Path;

use clap::CommandFactory;
use clap::error::ErrorKind;
use wellworn_core::{files, settings};

fn pages() -> Vec<(std::path::PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let pages = files::entries(&root.join("docs"))
        .into_iter()
        .chain([root.join("README.md")])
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
fn every_setting_is_documented_and_every_link_leads_somewhere() {
    let pages = pages();
    settings::KEYS.iter().for_each(|(key, _)| {
        assert!(pages.iter().any(|(_, text)| text.contains(&format!("`{key}`"))), "{key}")
    });
    for (path, text) in &pages {
        let targets = text
            .split("](")
            .skip(1)
            .filter_map(|rest| rest.split([')', '#']).next())
            .filter(|target| !target.contains("://"));
        targets.for_each(|target| {
            assert!(path.parent().unwrap().join(target).exists(), "{}: {target}", path.display())
        });
    }
}
