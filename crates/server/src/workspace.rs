//! Whose skills a request is about.

use std::sync::Arc;

use wellworn_core::Result;
use wellworn_core::instance::{Account, Credential, Instance};
use wellworn_core::library::Library;
use wellworn_core::project::Project;
use wellworn_core::settings::Settings;

use crate::http::{self, Problem};
use crate::indexes::Shared;
use crate::server::Server;

/// For a host that has no projects.
pub(crate) const DEFAULT_PROJECT: &str = "default";

/// One account's libraries. A project is named by its root.
pub trait Workspace {
    fn projects(&self) -> Result<Vec<Project>>;

    /// With no `project`, the one to start in.
    fn library(&self, project: Option<&str>) -> Result<Library<'_>>;

    fn settings(&self, project: &Project) -> Result<Settings>;

    fn set_learning(&self, project: &Project, is_on: bool) -> Result<()>;
}

/// An account on a server, for the length of one request.
pub(crate) struct Member<'a> {
    pub server: &'a Server,
    pub instance: Instance<'a>,
    pub account: Account,
    /// Only a request that may change something creates the project that it names.
    pub is_writing: bool,
}

impl Member<'_> {
    pub fn shared(&self) -> Result<Arc<Shared>> {
        self.server.indexes.shared(self.instance, &self.account)
    }

    pub fn own_settings(&self) -> Result<Settings> {
        Ok(self.account.settings(&self.shared()?.limits))
    }

    /// Without the administrator's skills and the plugins' names, which cost queries.
    pub fn own_library(&self, project: Option<&str>) -> Result<Library<'_>> {
        Ok(Library::new(self.instance.store, &self.account.id, self.project(project)?, None))
    }

    fn project(&self, name: Option<&str>) -> Result<Project> {
        self.instance.project(&self.account, name.unwrap_or(DEFAULT_PROJECT), self.is_writing)
    }

    pub fn check_is_admin(&self) -> http::Result<()> {
        if self.account.is_admin { Ok(()) } else { Err(Problem::forbidden("this is for administrators")) }
    }

    /// Any account, for an administrator.
    pub fn account_named(&self, name: &str) -> http::Result<Account> {
        self.instance
            .account_named(name)?
            .ok_or_else(|| Problem::not_found(format!("there is no account named {name}")))
    }

    pub fn revoke(&self, token: &str) -> http::Result<()> {
        if self.instance.revoke(&self.account, token)? {
            Ok(())
        } else {
            Err(Problem::not_found("there is no such token"))
        }
    }

    /// A link at which `account`'s owner chooses a password.
    pub fn invite(&self, account: &Account) -> Result<String> {
        let (_, secret) = self.instance.issue(account, Credential::Invitation, "")?;
        Ok(crate::pages::invitation_link(&self.server.url, &secret))
    }
}

impl Workspace for Member<'_> {
    fn projects(&self) -> Result<Vec<Project>> {
        self.instance.projects(&self.account).all()
    }

    fn library(&self, project: Option<&str>) -> Result<Library<'_>> {
        self.instance.library(&self.account, self.project(project)?)
    }

    fn settings(&self, _: &Project) -> Result<Settings> {
        self.own_settings()
    }

    fn set_learning(&self, _: &Project, is_on: bool) -> Result<()> {
        self.instance.set_learning(&self.account, is_on)
    }
}
