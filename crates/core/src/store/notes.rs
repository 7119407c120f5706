//! The `notes` table: small named values of a project or an account.

use super::{Partition, params};
use crate::Result;
use crate::time::Millis;

/// Every note that there is, with the name under which it is stored.
#[derive(Clone, Copy, Debug, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum Note {
    /// The installed version of each bundled skill, as JSON.
    BundledVersions,
    /// Since when learning has been on, or `off`.
    LearningSince,
    /// Since when learning has had a reviewer, or `off`.
    ReviewingSince,
    /// When the user last ran `forget`.
    ForgottenAt,
    /// Present while no evidence is newer than the drafts. It holds how many drafts were held back.
    Mined,
    /// When the worker last ran the miner.
    MinedAt,
    /// How many exchanges have expired without a review, as JSON.
    Expired,
    /// When parked reviews were last put back in the queue.
    RetriedAt,
    /// How many automatic reviews in a row have failed or been skipped.
    Setbacks,
    /// The topics that history reviews have dealt with, as JSON.
    SeenTopics,
    /// When the worker last looked through all of the hosts' history, if there is much of it.
    SweptAt,
    /// The stamp of the marks on kept-out conversations at that time.
    SweptExclusions,
    /// A conversation that began then has been kept out, and its relatives have yet to be read again.
    RereadSince,
    /// Present while `strict` is on, so that words which were stored earlier are not loaded.
    Strict,
    /// Present once a new clone has been compared with the other projects.
    LinkConsidered,
    /// A digest of the settings file as it was when the switches were last recorded.
    SettingsFollowed,
    /// A marker of each `exclude` pattern and each project's off switch that has been applied to what is stored.
    Limits,
    /// A marker for each text of the repository's skills that the user has been told of.
    AnnouncedRepositorySkills,
    /// The lessons and rules that might hold in other projects too, as JSON.
    PortableTopics,
    /// The git remote that the user has agreed to sync with.
    SyncRemote,
    /// The project's folder on that remote.
    SyncFolder,
    /// When the worker last tried to sync, and how many changes the account had had by then.
    SyncTriedAt,
    SyncTriedWith,
    /// What the worker's last sync left for the user.
    SyncWaiting,
    /// A server's settings, as TOML.
    Settings,
}

const PLUGIN_NAMES: &str = "plugin-names:";

#[derive(Clone, Copy)]
pub(crate) struct Notes<'a>(pub Partition<'a>);

impl Notes<'_> {
    pub fn get(self, note: Note) -> Result<Option<String>> {
        let Partition { store, account, project } = self.0;
        let sql = "SELECT value FROM notes WHERE account_id = $1 AND project_id = $2 AND name = $3";
        store.first(sql, params![account, project, <&str>::from(note)], |row| row.text())
    }

    pub fn time(self, note: Note) -> Result<Option<Millis>> {
        Ok(self.get(note)?.and_then(|value| value.parse().ok()))
    }

    pub fn set(self, note: Note, value: impl ToString) -> Result<()> {
        self.set_named(note.into(), &value.to_string())
    }

    pub fn remove(self, note: Note) -> Result<()> {
        let Partition { store, account, project } = self.0;
        let sql = "DELETE FROM notes WHERE account_id = $1 AND project_id = $2 AND name = $3";
        store.execute(sql, params![account, project, <&str>::from(note)])
    }

    /// Some evidence may have been erased, so what mining noted of it goes.
    pub fn mark_unmined(self) -> Result<()> {
        self.remove(Note::PortableTopics)?;
        self.remove(Note::Mined)
    }

    /// The skill names that the plugins of all hosts hold.
    pub fn plugin_names(self) -> Result<Vec<String>> {
        let Partition { store, account, project } = self.0;
        let sql = "SELECT value FROM notes WHERE account_id = $1 AND project_id = $2 AND name LIKE $3";
        let lists: Vec<Vec<String>> =
            store.all(sql, params![account, project, format!("{PLUGIN_NAMES}%")], |row| row.json())?;
        Ok(lists.concat())
    }

    pub fn set_plugin_names(self, host: &str, names: &[String]) -> Result<()> {
        self.set_named(&format!("{PLUGIN_NAMES}{host}"), &serde_json::json!(names).to_string())
    }

    fn set_named(self, name: &str, value: &str) -> Result<()> {
        let Partition { store, account, project } = self.0;
        let sql = "INSERT INTO notes (account_id, project_id, name, value) VALUES ($1, $2, $3, $4)
                   ON CONFLICT (account_id, project_id, name) DO UPDATE SET value = $4";
        store.execute(sql, params![account, project, name, value])
    }
}
