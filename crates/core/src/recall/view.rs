//! What a host with skill discovery of its own is shown: strict copies of the skills that fit it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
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

/// A skill that belongs in the view.
struct ViewedSkill {
    card: Arc<Card>,
    file: PathBuf,
    is_manual: bool,
    /// Changes with all that goes into its copy.
    version: u64,
}

/// Brings the view at `folder` up to date, and returns how many skills were left out for room.
/// Skills that start only by name are in it only if the host `honours_manual`.
pub fn refresh_view(
    folder: &Path,
    index: &SearchIndex,
    audience: &Audience,
    honours_manual: bool,
) -> io::Result<usize> {
    let mut wanted = BTreeMap::new();
    let mut room = LISTED_BYTES;
    let mut left_out = 0;
    for position in index.by_usefulness() {
        if room == 0 || wanted.len() == MAX_SKILLS {
            left_out += 1;
            continue;
        }
        let Some(card) = index.card(position) else { continue };
        if audience.misfit(&card).is_some() || card.traits.always_on || card.external.is_some() {
            continue;
        }
        let is_manual = card.traits.is_manual || card.state == State::Dormant;
        if is_manual && !honours_manual {
            continue;
        }
        let Some((file, stamp)) = index.file(position, &card) else { continue };
        if !is_manual {
            room = room.saturating_sub(card.name.len() + card.description.len().min(MAX_DESCRIPTION_CHARS));
        }
        let version = hash(&format!("{file:?}{stamp}{is_manual}"));
        wanted.insert(text::slug(&card.name), ViewedSkill { card, file, is_manual, version });
    }
    write_view(folder, &wanted, audience)?;
    Ok(left_out)
}

/// Writes only what differs from the view that is there. `wanted` is by the name of each skill's folder.
fn write_view(folder: &Path, wanted: &BTreeMap<String, ViewedSkill>, audience: &Audience) -> io::Result<()> {
    let contents = files::read_text(&folder.join(CONTENTS)).unwrap_or_default();
    let written: BTreeMap<String, u64> = serde_json::from_str(&contents).unwrap_or_default();
    for entry in files::entries(folder) {
        let Some(name) = entry.file_name().and_then(|name| name.to_str()) else { continue };
        if !name.starts_with('.') && !wanted.contains_key(name) {
            fs::remove_dir_all(&entry)?;
        }
    }
    let mut versions = BTreeMap::new();
    for (name, skill) in wanted {
        versions.insert(name.clone(), skill.version);
        if written.get(name) == Some(&skill.version) {
            continue;
        }
        let path = folder.join(name).join("SKILL.md");
        files::replace(&path, strict_copy(name, skill, audience).unwrap_or_default().as_bytes())?;
        // An edit here would be lost, so it had better fail.
        let mut permissions = path.metadata()?.permissions();
        permissions.set_readonly(cfg!(unix));
        fs::set_permissions(&path, permissions)?;
    }
    if written != versions {
        files::replace(&folder.join(CONTENTS), serde_json::json!(versions).to_string().as_bytes())?;
    }
    Ok(())
}

fn strict_copy(name: &str, skill: &ViewedSkill, audience: &Audience) -> Option<String> {
    let file = crate::library::read_skill(&skill.file)?;
    let mut body = audience.with_warnings(&skill.card, &file.body);
    if skill.file.ends_with("SKILL.md")
        && let Some(package) = skill.file.parent()
        && files::entries(package).len() > 1
    {
        body += &format!("\n\nThis skill's other files are in {}.", package.display());
    }
    let description = text::shorten(&crate::guard::printable(&file.description), MAX_DESCRIPTION_CHARS);
    let text = SkillFile { name: name.to_owned(), description, traits: Traits::default(), body }.render();
    if skill.is_manual { edit::with_hosts_manual_switch(&text).ok() } else { Some(text) }
}
