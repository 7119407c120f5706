//! What all of an account's projects hold.

use super::Workspace;
use crate::Result;
use crate::project::Project;

pub struct ProjectCounts {
    pub project: Project,
    /// Its own skills, without the personal and bundled ones.
    pub skills: usize,
    pub waiting: usize,
}

/// The counts of each of `projects`, which are of the workspace's account, by name.
pub fn counts(workspace: &Workspace, projects: Vec<Project>) -> Result<Vec<ProjectCounts>> {
    let skills = workspace.library.skills().count_by_project()?;
    let waiting = workspace.library.proposals().count_by_project()?;
    let mut counts = Vec::new();
    for project in projects {
        counts.push(ProjectCounts {
            skills: skills.get(&project.id).copied().unwrap_or_default(),
            waiting: waiting.get(&project.id).copied().unwrap_or_default(),
            project,
        });
    }
    counts.sort_by_key(|counted| (counted.project.name.to_lowercase(), counted.project.root.clone()));
    Ok(counts)
}
