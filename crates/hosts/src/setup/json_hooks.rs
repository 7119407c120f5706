//! Edits one event's list of hooks, which has the same shape in most hosts:
//!
//! ```json
//! [{"matcher": "Bash", "hooks": [{"command": "wellworn hook codex"}, {"command": "the user's"}]}]
//! ```
//!
//! Cursor has no groups. Each of its hooks is taken for a group that holds only itself.

use jsonc_parser::cst::{CstArray, CstNode, CstObject};
use serde_json::Value;

use super::hook_command::hooked_host;
use super::json::{input, set};
use super::{SetupEntry, codex_trust};

/// The command of the one hook in a group that we wrote.
pub(super) fn command_of(group: &Value) -> Option<&str> {
    group["hooks"][0]["command"].as_str().or(group["command"].as_str())
}

pub(super) struct HookList<'a> {
    groups: CstArray,
    /// Our command as it is written now, and as it was last time.
    commands: Vec<&'a str>,
    /// Whether the host knows a group by its position.
    keeps_positions: bool,
}

/// One of our hooks in the list.
struct OwnHook {
    group: CstObject,
    hook: CstObject,
}

impl<'a> HookList<'a> {
    pub fn new(groups: CstArray, entry: &'a SetupEntry, old: Option<&'a SetupEntry>) -> HookList<'a> {
        let commands =
            [Some(entry), old].into_iter().flatten().filter_map(SetupEntry::hook_command).collect();
        HookList { groups, commands, keeps_positions: codex_trust::is_hooks_file(&entry.file) }
    }

    /// Makes `wanted` our only hook in the list. An earlier one is changed where it stands.
    pub fn put(&self, wanted: &Value) {
        let mut is_placed = false;
        for own in self.own_hooks() {
            let matcher = own.group.get("matcher").and_then(|matcher| matcher.to_serde_value());
            let has_matcher = matcher.unwrap_or_default() == wanted["matcher"];
            // A matcher that the user's hooks share is not ours to change.
            if is_placed || !(has_matcher || own.is_alone()) {
                self.remove(own);
                continue;
            }
            set(&own.hook, "command", &command_of(wanted).into());
            if let Some(matcher) = wanted.get("matcher") {
                set(&own.group, "matcher", matcher);
            } else if let Some(matcher) = own.group.get("matcher") {
                matcher.remove();
            }
            is_placed = true;
        }
        if !is_placed {
            self.groups.append(input(wanted));
        }
    }

    pub fn take_out(&self) {
        for own in self.own_hooks().into_iter().rev() {
            self.remove(own);
        }
    }

    fn remove(&self, own: OwnHook) {
        let last_group = self.groups.elements().pop();
        let is_last_group = last_group.is_some_and(|last| last.child_index() == own.group.child_index());
        if own.is_alone() && (is_last_group || !self.keeps_positions) {
            own.group.remove();
        } else {
            own.hook.remove();
        }
    }

    fn own_hooks(&self) -> Vec<OwnHook> {
        let mut own = Vec::new();
        for group in self.groups.elements().iter().filter_map(CstNode::as_object) {
            for hook in hooks_in(&group) {
                let written = hook.to_serde_value().unwrap_or_default();
                if written["command"].as_str().is_some_and(|command| self.is_ours(command)) {
                    own.push(OwnHook { group: group.clone(), hook });
                }
            }
        }
        own
    }

    fn is_ours(&self, command: &str) -> bool {
        let host = hooked_host(command);
        self.commands.iter().any(|ours| *ours == command || (host.is_some() && hooked_host(ours) == host))
    }
}

impl OwnHook {
    fn is_alone(&self) -> bool {
        self.group.array_value("hooks").is_none_or(|hooks| hooks.elements().len() == 1)
    }
}

fn hooks_in(group: &CstObject) -> Vec<CstObject> {
    match group.array_value("hooks") {
        Some(hooks) => hooks.elements().iter().filter_map(CstNode::as_object).collect(),
        None => vec![group.clone()],
    }
}
