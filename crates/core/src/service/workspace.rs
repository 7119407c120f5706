//! One account's work in one project.

use std::path::Path;

use super::Machine;
use crate::instance::{Account, INSTANCE, Instance};
use crate::learn::Switches;
use crate::learn::review::{Circumstances, Mode, ReviewQueue, ReviewRunner};
use crate::library::{Library, Surroundings};
use crate::project::{Checkout, Project};
use crate::settings::Settings;
use crate::time::Millis;
use crate::{Error, Result};

pub struct Workspace<'a> {
    pub(super) library: Library<'a>,
    pub(super) site: Site<'a>,
}

pub(super) enum Site<'a> {
    Machine {
        machine: &'a Machine,
        /// `None` for a project whose folder is not here.
        checkout: Option<Checkout>,
    },
    Server {
        instance: Instance<'a>,
        /// As they were when the request came in.
        settings: Box<Settings>,
    },
}

impl<'a> Workspace<'a> {
    /// A member's project on a server. `limits` are the administrator's settings.
    pub fn on_server(
        instance: Instance<'a>,
        account: &'a Account,
        project: Project,
        limits: &Settings,
    ) -> Result<Workspace<'a>> {
        let mut workspace = Workspace::on_server_alone(instance, account, project, limits);
        workspace.library = workspace.library.beside(instance.provided(&account.id)?);
        Ok(workspace)
    }

    /// The same without the administrator's skills and the plugins' names, which cost queries.
    pub fn on_server_alone(
        instance: Instance<'a>,
        account: &'a Account,
        project: Project,
        limits: &Settings,
    ) -> Workspace<'a> {
        Workspace {
            library: Library::new(instance.store, &account.id, project, Surroundings::bare_server())
                .with_quota(limits.quota_bytes()),
            site: Site::Server { instance, settings: Box::new(account.settings(limits)) },
        }
    }

    /// The instance skills, as their administrators work on them. Every account has them, so they are kept as
    /// the personal skills of an account that stands for the server.
    pub fn of_instance(instance: Instance<'a>) -> Result<Workspace<'a>> {
        let settings = Box::new(instance.settings()?);
        Ok(Workspace { library: instance.library(), site: Site::Server { instance, settings } })
    }

    pub fn is_of_instance(&self) -> bool {
        self.library.partition().account == INSTANCE
    }

    pub fn project(&self) -> &Project {
        &self.library.project
    }

    pub fn checkout(&self) -> Option<&Checkout> {
        match &self.site {
            Site::Machine { checkout, .. } => checkout.as_ref(),
            Site::Server { .. } => None,
        }
    }

    pub fn settings(&self) -> Result<Settings> {
        match &self.site {
            Site::Machine { machine, .. } => machine.settings_of(self.project()),
            Site::Server { settings, .. } => Ok((**settings).clone()),
        }
    }

    /// The folder in use, or else the project's root.
    pub(super) fn folder(&self) -> &Path {
        self.checkout().map_or(&self.project().root, |checkout| &checkout.folder)
    }

    pub(super) fn machine(&self) -> Result<&'a Machine> {
        match self.site {
            Site::Machine { machine, .. } => Ok(machine),
            Site::Server { .. } => Err(Error::Invalid("a server has no files or transcripts".into())),
        }
    }

    pub(super) fn now(&self) -> Millis {
        self.library.partition().store.now()
    }

    pub(super) fn queue(&self) -> ReviewQueue<'_> {
        ReviewQueue(self.library.partition())
    }

    pub(super) fn runner(&self, mode: Mode) -> ReviewRunner<'_> {
        ReviewRunner::new(&self.library, self, mode)
    }

    /// Notes the time of a switch that was thrown by hand in the settings file.
    pub(super) fn note_switches(&self) -> Result<()> {
        match self.site {
            Site::Machine { .. } => Switches(self.library.partition()).record(&self.settings()?),
            Site::Server { .. } => Ok(()),
        }
    }

    /// From when on work is reviewed automatically, if it is. A server keeps nothing from other times.
    pub(super) fn reviewing_since(&self) -> Result<Option<Millis>> {
        match self.site {
            Site::Machine { .. } => Switches(self.library.partition()).reviewing_since(),
            Site::Server { .. } => Ok(Some(Millis::MIN)),
        }
    }

    /// Leaves lines for the user to hear in their agent. On a server, the log is all there is.
    pub(super) fn announce(&self, notices: impl IntoIterator<Item = String>) -> Result<()> {
        let Site::Machine { machine, .. } = self.site else { return Ok(()) };
        let spool = machine.installation.spool();
        for notice in notices {
            spool.announce(&self.project().id, &notice).map_err(Error::file(spool.data))?;
        }
        Ok(())
    }
}

impl Circumstances for Workspace<'_> {
    fn current_settings(&self) -> Result<Settings> {
        match self.site {
            Site::Machine { .. } => self.settings(),
            Site::Server { instance, .. } => instance.current_settings(self.library.partition().account),
        }
    }

    fn current_library(&self) -> Result<Library<'_>> {
        match self.site {
            Site::Machine { .. } => Ok(self.library.clone()),
            Site::Server { instance, .. } => {
                Ok(self.library.beside(instance.provided(self.library.partition().account)?))
            }
        }
    }

    fn how_to_retry(&self) -> &'static str {
        match self.site {
            Site::Machine { .. } => "`wellworn review --retry` tries again",
            Site::Server { .. } => "press Try again on the Memory page, or call `POST /v1/reviews/retry`",
        }
    }
}
