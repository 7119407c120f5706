//! Reading and changing the local user's settings.

use std::path::Path;

use super::{ACCOUNT, Installation, Machine, Privacy, Workspace};
use crate::evidence::Transcripts;
use crate::learn::Switches;
use crate::learn::review::ReviewQueue;
use crate::project::Project;
use crate::settings::{self, Settings, SwitchedOff};
use crate::store::{Note, Notes};
use crate::{Error, Result, digest, files};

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
        let privacy =
            Privacy::new(&self.installation.home, &settings.exclude, settings.switched_off.clone())?;
        if settings.switched_off.is_empty() {
            return Ok(privacy);
        }
        Ok(privacy.knowing(self.projects()?.known()?))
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
        let is_a_switch = matches!(key, "learning" | "reviewer" | "max_changes" | "exclude");
        // The store's lock keeps two commands from losing each other's change.
        self.store()?.write(ACCOUNT, || {
            // A project that has no record yet must not seem to have been on all along.
            if is_a_switch && installation.saved_settings("").is_ok() {
                self.record_switches()?;
            }
            let before = installation.config_text()?;
            let mut text = before.clone();
            if only_here && key == "learning" && value != Some("false") {
                text = self.without_switches_for(workspace, text)?;
            }
            let text = settings::changed(&text, only_here.then_some(&project.id), key, value)
                .map_err(|problem| installation.in_config(problem))?;
            if text != before {
                installation.save_config(&text)?;
            }
            self.describe_switches()?;
            if is_a_switch {
                self.record_switches()?;
            }
            Ok(())
        })?;
        self.store()?.scrub()
    }

    /// Catches up with a settings file that was edited by hand, or written by an earlier version.
    pub(super) fn follow_settings(&self) -> Result<()> {
        // A file that cannot be written still holds while the database knows its projects.
        let _ = self.describe_switches();
        let notes = Notes(self.partition("")?);
        let digest = digest::sha256(&self.installation.config_text()?);
        if notes.get(Note::SettingsFollowed)?.as_ref() == Some(&digest) {
            return Ok(());
        }
        self.store()?.write(ACCOUNT, || {
            self.record_switches()?;
            notes.set(Note::SettingsFollowed, digest)
        })?;
        self.store()?.scrub()
    }

    /// Switching a project on also removes the switches that it has under older ids. One that belongs to
    /// another folder has to be removed there.
    fn without_switches_for(&self, workspace: &Workspace, mut text: String) -> Result<String> {
        let project = workspace.project();
        let privacy = self.privacy()?;
        let mut switches = privacy.switches_covering(&project.root);
        switches.retain(|switch| switch.project != project.id);
        for switch in switches {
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
    fn describe_switches(&self) -> Result<()> {
        let before = self.installation.config_text()?;
        let mut text = before.clone();
        for saved in self.installation.saved_settings("")?.switched_off {
            let Some(known) = self.projects()?.with_id(&saved.project)? else { continue };
            let home = &self.installation.home;
            let root = known.checkout(home).map(|checkout| checkout.root);
            let folder = root.or(known.folders().next().cloned()).or(saved.folder.clone());
            let mut switch = SwitchedOff { folder, ..saved.clone() };
            for remote in known.all_remotes(home) {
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

    /// Notes in every project where its switches stand.
    fn record_switches(&self) -> Result<()> {
        let projects = self.projects()?.all()?;
        for project in &projects {
            Switches(self.partition(&project.id)?).record(&self.settings_of(project)?)?;
        }
        let settings = self.installation.saved_settings("")?;
        let off_projects = settings.switched_off.iter().map(|switch| &switch.project);
        let limits: Vec<String> =
            settings.exclude.iter().chain(off_projects).map(|limit| digest::marker(&[limit])).collect();
        let notes = Notes(self.partition("")?);
        // Limits that are found at an upgrade are not new, and a new version reads all transcripts again anyway.
        if let Some(earlier_limits) = notes.get(Note::Limits)?
            && limits.iter().any(|limit| !earlier_limits.contains(limit))
        {
            self.take_back_readings(&projects)?;
        }
        notes.set(Note::Limits, limits.join(" "))
    }

    /// A conversation of any project may have touched a folder that has just been put off limits. So none
    /// stays in a queue, and each is judged again when it is next read.
    fn take_back_readings(&self, projects: &[Project]) -> Result<()> {
        for project in projects {
            let queue = ReviewQueue(self.partition(&project.id)?);
            queue.discard_all(
                "a folder was taken out of learning, so the other conversations will be read again",
            )?;
        }
        let transcripts = Transcripts(self.partition("")?);
        let privacy = self.privacy()?;
        for (marker, start) in transcripts.starts(&[])? {
            // An excluded session is never read again.
            if privacy.excludes(Path::new(&start.folder)) {
                transcripts.erase_evidence_of(&marker)?;
            }
        }
        transcripts.mark_all_unread()
    }
}
