//! Which projects may be compared, to find what is about the user rather than about one project.

use super::Workspace;
use crate::project::is_same_repository_path;
use crate::{Result, learn};

/// Proposes what this project has in common with another as personal skills, and returns their names.
pub(super) fn propose(here: &Workspace) -> Result<Vec<String>> {
    let Ok(machine) = here.machine() else { return Ok(Vec::new()) };
    let privacy = machine.privacy()?;
    let known = machine.projects()?.known()?;
    let Some(own) = known.iter().find(|known| known.project.id == here.project().id) else {
        return Ok(Vec::new());
    };
    let mut others = Vec::new();
    for other in &known {
        // Two clones of one repository, or a folder within another, agree for the project's own reasons.
        let is_clone = other
            .remotes
            .iter()
            .any(|theirs| own.remotes.iter().any(|ours| is_same_repository_path(ours, theirs)));
        let theirs = &other.project.root;
        let ours = &own.project.root;
        let is_nested = theirs.starts_with(ours) || ours.starts_with(theirs);
        let is_private = privacy.is_off_limits(theirs) || privacy.is_off_limits(ours);
        if other.linked_to.is_none() && !is_clone && !is_nested && !is_private {
            others.push(other.project.id.clone());
        }
    }
    let all: Vec<String> = known.iter().map(|known| known.project.id.clone()).collect();
    learn::personal::propose_shared(&here.library, &others, &all)
}
