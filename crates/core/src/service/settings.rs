//! Reading and changing the local user's settings.

use super::{ACCOUNT, Installation, Machine, Privacy, Workspace};
use crate::evidence::Transcripts;
use crate::learn::Switches;
use crate::learn::review::ReviewQueue;
use crate::project::Project;
use crate::settings::{self, Settings, SwitchedOff};
use crate::time::Millis;
use crate::{Error, Result, files};

impl Installation {
    /// The text of `config.toml`; empty if there is none.
    pub fn config_text(&self) -> Result<String> {
        match files::read_text(&self.config) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(String::new()),
            text => text.map_err(Error::file(&self.config)),
        }
    }

    /// A project's settings as the file has them. With an empty id, those for all projects.
    pub fn saved_settings(&self, project: &str) -> Result<Settings> {
        Settings::parse(&self.config_text()?, project).map_err(|problem| self.in_config(problem))
    }

    fn in_config(&self, problem: Error) -> Error {
        Error::Invalid(format!("{}: {problem}", self.config.display()))
    }

    fn save_config(&self, text: &str) -> Result<()> {
        files::replace_durably(&self.config, text.as_bytes()).map_err(Error::file(&self.config))
    }
}

impl Machine {
    /// A project's settings, with learning off if it is off in a folder above or in another clone.
    pub(super) fn settings_of(&self, project: &Project) -> Result<Settings> {
        let mut settings = self.installation.saved_settings(&project.id)?;
        if settings.learning && self.privacy_under(&settings)?.is_off_limits(&project.root) {
            settings.learning = false;
        }
        Ok(settings)
    }

    pub fn privacy(&self) -> Result<Privacy> {
        self.privacy_under(&self.installation.saved_settings("")?)
    }

    fn privacy_under(&self, settings: &Settings) -> Result<Privacy> {
        let mut switches = settings.switched_off.clone();
        if !switches.is_empty() {
            // The database knows where a project has moved, its worktrees, and the folders linked to it.
            for known in self.projects()?.known()? {
                let id = known.linked_to.as_ref().unwrap_or(&known.project.id);
                if settings.switched_off.iter().any(|switch| switch.project == *id) {
                    let switch_for = |folder: &std::path::PathBuf| SwitchedOff {
                        project: id.clone(),
                        folder: Some(folder.clone()),
                        remotes: known.remotes.clone(),
                    };
                    switches.extend(known.folders().map(switch_for));
                }
            }
        }
        Privacy::new(&self.installation.home, &settings.exclude, switches)
    }

    /// Saves or removes a setting, for all projects or only for the workspace's.
    pub fn change_setting(
        &self,
        workspace: &Workspace,
        key: &str,
        value: Option<&str>,
        only_here: bool,
    ) -> Result<()> {
        let installation = &self.installation;
        let project = workspace.project();
        // The store's lock keeps two commands from losing each other's change.
        self.store()?.write(ACCOUNT, || {
            let mut text = installation.config_text()?;
            if only_here && key == "learning" && value != Some("false") {
                text = self.without_switches_for(workspace, text)?;
            }
            let text = settings::changed(&text, only_here.then_some(&project.id), key, value)
                .map_err(|problem| installation.in_config(problem))?;
            installation.save_config(&text)?;
            self.describe_switches()?;
            self.record_switches(key)
        })
    }

    /// Switching a project on also removes the switches that it has under older ids. One that belongs to
    /// another folder has to be removed there.
    fn without_switches_for(&self, workspace: &Workspace, mut text: String) -> Result<String> {
        let project = workspace.project();
        let privacy = self.privacy()?;
        for switch in privacy.switches_covering(&project.root).filter(|switch| switch.project != project.id) {
            if let Some(folder) =
                switch.folder.as_ref().filter(|folder| **folder != project.root && folder.exists())
            {
                return Err(Error::Invalid(format!(
                    "learning is switched off for {}, which covers this project; switch it on there",
                    folder.display()
                )));
            }
            text = settings::changed(&text, Some(&switch.project), "learning", None)?;
        }
        Ok(text)
    }

    /// Writes each switched-off project's folder and remotes beside its switch, so that the switch still
    /// holds after the data folder is deleted.
    pub(super) fn describe_switches(&self) -> Result<()> {
        let before = self.installation.config_text()?;
        let mut text = before.clone();
        for saved in self.installation.saved_settings("")?.switched_off {
            let Some(known) = self.projects()?.with_id(&saved.project)? else { continue };
            let checkout = self.installation.checkout(&known.project.root);
            let mut switch = SwitchedOff { folder: known.folders().next().cloned(), ..saved.clone() };
            for remote in checkout.map_or(known.remotes, |checkout| checkout.remotes()) {
                if !switch.remotes.contains(&remote) {
                    switch.remotes.push(remote);
                }
            }
            if switch != saved {
                text = settings::with_switch_described(&text, &switch)?;
            }
        }
        if text == before { Ok(()) } else { self.installation.save_config(&text) }
    }

    /// Notes the time of a switch in every project, and erases what waits where nothing will review it now.
    fn record_switches(&self, changed_key: &str) -> Result<()> {
        if !matches!(changed_key, "learning" | "reviewer" | "max_changes" | "exclude") {
            return Ok(());
        }
        for project in self.projects()?.all()? {
            let partition = self.partition(&project.id)?;
            let was_reviewing = Switches(partition).reviewing_since()?.is_some();
            Switches(partition).record(&self.settings_of(&project)?)?;
            if was_reviewing && Switches(partition).reviewing_since()?.is_none() {
                ReviewQueue(partition).discard_queued_before(Millis::MAX, "reviews were switched off")?;
                Transcripts(partition).mark_turns_unqueued()?;
            }
        }
        Ok(())
    }
}
