//! Keeps one person's skills in step on several machines, through a branch of any git remote.
//!
//! Git carries files and refuses a push that would overwrite someone else's. All else is decided here, a skill
//! at a time. Each version of a skill has a *lineage*: a random mark for every change that went into it.
//! Follow `ship` on a laptop and a desktop that both have `{a}`:
//!
//! 1. The laptop edits it. Its next sync sees the new revision, and stores the lineage `{a, b}` before it
//!    pushes anything. The remote has only `{a}`, so the laptop's version is the later one, and is sent.
//! 2. The desktop fetches `{a, b}`. That holds all of its own `{a}`, so the text becomes an ordinary revision.
//! 3. Had the desktop edited too, it would have `{a, c}`, and neither would hold the other. That is a conflict:
//!    both texts go into its history, and nothing is sent until the user chooses. The choice gets `{a, b, c, d}`.
//!
//! No machine needs to know whether its push arrived, so a kill at any point, a lost answer or a remote that
//! was reset does no harm: the next sync compares again. The usual three-way merge has to remember what both
//! sides last agreed on, and after a push that landed unnoticed it takes a machine's own change for a rival's.
//!
//! The branch is plain files, which the user may also edit by hand:
//!
//! ```text
//! personal/NAME/SKILL.md                 with the package's other files
//! personal/NAME/.wellworn-sync.json      its owner, state and lineage; all that is left of a deleted skill
//! projects/FOLDER/project.json           the remotes by which other machines know the project
//! projects/FOLDER/skills/NAME/...
//! ```

mod branch;
mod git;
mod matching;
mod parcel;
mod shelf;
mod states;

pub(crate) use branch::{RemoteProject, SyncBranch, shelf_path};
pub use git::RunGit;
pub(crate) use git::{Commit, Mirror};
pub(crate) use matching::{LocalProject, Match, NO_FOLDER, match_project, new_folder};
pub(crate) use shelf::ShelfSync;
pub use shelf::{Side, SyncResult, SyncedSkill};
pub(crate) use states::SyncStates;
