//! Whose skills a request is about.

use std::sync::Arc;

use wellworn_core::Result;
use wellworn_core::instance::{Account, Instance, NewToken, StorageUse, TokenMaker};
use wellworn_core::project::Project;
use wellworn_core::service::Workspace;

use crate::http::{self, Problem};
use crate::indexes::Shared;
use crate::server::Server;

/// For a host that has no projects.
pub(crate) const DEFAULT_PROJECT: &str = "default";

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

    pub fn workspace(&self, project: Option<&str>) -> Result<Workspace<'_>> {
        Workspace::on_server(self.instance, &self.account, self.project(project)?, &self.shared()?.limits)
    }

    /// Without the administrator's skills and the plugins' names, which cost queries.
    pub fn workspace_alone(&self, project: Option<&str>) -> Result<Workspace<'_>> {
        Ok(Workspace::on_server_alone(
            self.instance,
            &self.account,
            self.project(project)?,
            &self.shared()?.limits,
        ))
    }

    pub fn project(&self, name: Option<&str>) -> Result<Project> {
        self.instance.project(&self.account, name.unwrap_or(DEFAULT_PROJECT), self.is_writing)
    }

    pub fn check_is_admin(&self) -> http::Result<()> {
        if self.account.is_admin { Ok(()) } else { Err(Problem::forbidden("this is for administrators")) }
    }

    /// Any account, for an administrator.
    pub fn account_named(&self, name: &str) -> http::Result<Account> {
        self.instance
            .members()
            .named(name)?
            .ok_or_else(|| Problem::not_found(format!("there is no account named {name}")))
    }

    pub fn storage(&self, account: &Account) -> Result<StorageUse> {
        self.instance.storage(account, &self.shared()?.limits)
    }

    pub fn make_token(&self, owner: &Account, label: &str) -> Result<NewToken> {
        self.instance.credentials().make_token(owner, label, TokenMaker::Account(&self.account))
    }

    pub fn revoke(&self, token: &str) -> http::Result<()> {
        if self.instance.credentials().revoke(&self.account, token)? {
            Ok(())
        } else {
            Err(Problem::not_found("there is no such token"))
        }
    }

    /// A link at which `account`'s owner chooses a password.
    pub fn invite(&self, account: &Account) -> Result<String> {
        let secret = self.instance.credentials().invite(account)?;
        Ok(crate::pages::invitation_link(&self.server.url, &secret))
    }
}
