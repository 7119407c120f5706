//! What a host with skill discovery of its own is shown: strict copies of the skills that fit it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::{Audience, SearchIndex};
use crate::library::State;
use crate::search::Card;
use crate::search::segment::hash;
use crate::skill::{SkillFile, Traits, edit};
use crate::{files, text};

/// These hosts list all that they find, so the limit on the catalogue has to be ours.
const LISTED_BYTES: usize = 16_000;
const MAX_SKILLS: usize = 200;
const MAX_DESCRIPTION_CHARS: usize = 1024;
const CONTENTS: &str = ".contents";

/// Brings the view at `folder` up to date, and returns how many skills were left out for room.
/// Skills that start only by name are in it only if the host `honours_manual`.
pub fn refresh_view(
    folder: &Path,
    index: &SearchIndex,
    audience: &Audience,
    honours_manual: bool,
) -> io::Result<usize> {
    let (mut wanted, mut room, mut left_out) = (BTreeMap::new(), LISTED_BYTES, 0);
    for found in index.by_usefulness() {
        if room == 0 || wanted.len() == MAX_SKILLS {
            left_out += 1;
            continue;
        }
        let Some(card) =
            index.card(found).filter(|card| audience.misfit(card).is_none() && !card.traits.always_on)
        else {
            continue;
        };
        if card.external.is_some() {
            continue;
        }
        let is_manual = card.traits.is_manual || card.state == State::Dormant;
        if let Some((file, stamp)) = index.file(found, &card).filter(|_| honours_manual || !is_manual) {
            room = room.saturating_sub(if is_manual {
                0
            } else {
                card.name.len() + card.description.len().min(MAX_DESCRIPTION_CHARS)
            });
            wanted.insert(
                text::slug(&card.name),
                (hash(&format!("{file:?}{stamp}{is_manual}")), file, card, is_manual),
            );
        }
    }
    let written: BTreeMap<String, u64> = files::read_text(&folder.join(CONTENTS))
        .ok()
        .and_then(|text| serde_json::from_str(&text).ok())
        .unwrap_or_default();
    let versions: BTreeMap<String, u64> =
        wanted.iter().map(|(name, (version, ..))| (name.clone(), *version)).collect();
    let is_unwanted = |entry: &PathBuf| {
        entry
            .file_name()
            .and_then(|name| name.to_str())
            .is_some_and(|name| !name.starts_with('.') && !versions.contains_key(name))
    };
    files::entries(folder).into_iter().filter(is_unwanted).try_for_each(fs::remove_dir_all)?;
    for (name, (_, file, card, is_manual)) in
        wanted.iter().filter(|(name, (version, ..))| written.get(*name) != Some(version))
    {
        let path = folder.join(name).join("SKILL.md");
        files::replace(&path, copy(name, file, card, *is_manual, audience).unwrap_or_default().as_bytes())?;
        // An edit here would be lost, so it had better fail.
        let mut permissions = path.metadata()?.permissions();
        permissions.set_readonly(cfg!(unix));
        fs::set_permissions(&path, permissions)?;
    }
    if written != versions {
        files::replace(&folder.join(CONTENTS), serde_json::json!(versions).to_string().as_bytes())?;
    }
    Ok(left_out)
}

fn copy(name: &str, path: &Path, card: &Card, is_manual: bool, audience: &Audience) -> Option<String> {
    let file = crate::library::read_skill(path)?;
    let package =
        path.parent().filter(|package| path.ends_with("SKILL.md") && files::entries(package).len() > 1);
    let trailer = package
        .map(|package| format!("\n\nThis skill's other files are in {}.", package.display()))
        .unwrap_or_default();
    let description = text::shorten(&crate::guard::printable(&file.description), MAX_DESCRIPTION_CHARS);
    let text = SkillFile {
        name: name.to_owned(),
        description,
        traits: Traits::default(),
        body: audience.with_warnings(card, &file.body) + &trailer,
    }
    .render();
    Some(if is_manual { edit::with_hosts_manual_switch(&text).ok()? } else { text })
}
