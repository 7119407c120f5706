//! Which folder of the branch a project's skills go to. A wrong guess would give one client's skills to
//! another, so only one clone with one origin is matched unasked.

use super::RemoteProject;
use crate::project::is_same_repository_path;
use crate::{digest, text};

/// Stands for the folder of a project that the user has said is to stay behind.
pub(crate) const NO_FOLDER: &str = "none";

pub(crate) struct LocalProject {
    pub id: String,
    /// Normalised, with `origin` first.
    pub remotes: Vec<String>,
    pub has_skills: bool,
    /// The folder that it was matched with before.
    pub folder: Option<String>,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Match {
    Folder(String),
    /// The user has to choose: one of these, or a new one.
    Ambiguous(Vec<String>),
    /// It has skills, and no remote by which another machine could know it.
    Unidentified,
    NothingToSync,
}

/// `all` are this machine's projects that may be synced.
pub(crate) fn match_project(
    project: &LocalProject,
    all: &[LocalProject],
    on_branch: &[RemoteProject],
) -> Match {
    match project.folder.as_deref() {
        Some(NO_FOLDER) => return Match::NothingToSync,
        Some(folder) => return Match::Folder(folder.to_owned()),
        None => {}
    }
    let Some(origin) = project.remotes.first() else {
        return if project.has_skills { Match::Unidentified } else { Match::NothingToSync };
    };
    let mut other_clones = all.iter().filter(|other| {
        other.id != project.id
            && other.remotes.first() == Some(origin)
            && other.folder.as_deref() != Some(NO_FOLDER)
    });
    // A fork has the other's remote as its upstream, and an ssh alias hides the host.
    let is_related = |there: &&RemoteProject| {
        there
            .remotes
            .iter()
            .any(|theirs| project.remotes.iter().any(|ours| is_same_repository_path(ours, theirs)))
    };
    let related: Vec<&RemoteProject> = on_branch.iter().filter(is_related).collect();
    if related.is_empty() {
        if !project.has_skills {
            return Match::NothingToSync;
        }
        if other_clones.any(|other| other.has_skills || other.folder.is_some()) {
            return Match::Ambiguous(Vec::new());
        }
        // Two machines that both sync a project for the first time come to the same name.
        let name = origin.rsplit(['/', '\\']).next().unwrap_or_default();
        return Match::Folder(folder_name(name, &digest::marker(&[origin])));
    }
    let with_origin: Vec<_> = related.iter().filter(|there| there.remotes.first() == Some(origin)).collect();
    match with_origin[..] {
        [only] if other_clones.next().is_none() => Match::Folder(only.folder.clone()),
        _ => Match::Ambiguous(related.iter().map(|there| there.folder.clone()).collect()),
    }
}

/// A folder that no other project has.
pub(crate) fn new_folder(project_name: &str) -> String {
    folder_name(project_name, &digest::random_id(4))
}

fn folder_name(name: &str, mark: &str) -> String {
    text::slug(&format!("{} {}", text::shorten(name, 40), &mark[..8]))
}
