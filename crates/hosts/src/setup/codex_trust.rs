//! Keeps Codex's trust in the user's own hooks.
//!
//! Codex runs a hook only if `config.toml` trusts it, under a key that holds its position in
//! `hooks.json`: `[hooks.state."FILE:user_prompt_submit:1:0"]` is the first hook of that event's second
//! group. So a hook that moves stops running, in silence.
//!
//! Groups never move, because ours stays behind empty when others follow it. A hook that the user put
//! into our own group does move up when ours goes, and this module moves its trust with it.

use std::path::Path;

use serde_json::Value;
use wellworn_core::{Error, Result, files};

use super::{invalid, json, read, toml};

/// Whether `file` is where Codex has its hooks. The other hosts have theirs in `settings.json`.
pub(super) fn is_hooks_file(file: &Path) -> bool {
    file.ends_with("hooks.json")
}

/// To be called when `file` has been changed from `before` to `after`.
pub(super) fn follow_moved_hooks(file: &Path, before: &str, after: &str) -> Result<()> {
    if !is_hooks_file(file) {
        return Ok(());
    }
    let config = file.with_file_name("config.toml");
    let Some(original) = read(&config)? else { return Ok(()) };
    // Codex may have resolved the links in its folder's path.
    let mut spellings = vec![file.to_owned()];
    if let Some(Ok(folder)) = file.parent().map(dunce::canonicalize) {
        spellings.push(folder.join("hooks.json"));
    }
    spellings.dedup();

    let mut text = original.clone();
    let mut unmatched = positions(after);
    for (old_position, event, hook) in positions(before) {
        let same =
            unmatched.iter().position(|(_, other_event, other)| *other_event == event && *other == hook);
        let Some(index) = same else { continue };
        let (new_position, ..) = unmatched.remove(index);
        if new_position == old_position {
            continue;
        }
        for spelling in &spellings {
            let key = |position: &str| format!("{}:{event}:{position}", spelling.display());
            text = toml::move_hook_state(&text, &key(&old_position), &key(&new_position))
                .map_err(|problem| invalid(&config, problem))?;
        }
    }
    if text != original {
        files::replace(&config, text.as_bytes()).map_err(Error::file(&config))?;
    }
    Ok(())
}

/// Each hook after its position and event as Codex writes them, such as `1:0` and `post_tool_use`.
fn positions(text: &str) -> Vec<(String, String, Value)> {
    let file = json::value(text);
    let mut positions = Vec::new();
    for (event, groups) in file["hooks"].as_object().into_iter().flatten() {
        for (group_index, group) in groups.as_array().into_iter().flatten().enumerate() {
            for (hook_index, hook) in group["hooks"].as_array().into_iter().flatten().enumerate() {
                positions.push((format!("{group_index}:{hook_index}"), snake_case(event), hook.clone()));
            }
        }
    }
    positions
}

fn snake_case(name: &str) -> String {
    let mut snake = String::new();
    for c in name.chars() {
        if c.is_ascii_uppercase() && !snake.is_empty() {
            snake.push('_');
        }
        snake.push(c.to_ascii_lowercase());
    }
    snake
}
