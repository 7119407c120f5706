//! Tells who has called a hook, since that need not be the host for which the hook was written.
//!
//! Cursor runs the hooks in Claude Code's settings as well as its own. So `wellworn hook claude-code` may be
//! given Cursor's payload, and must then answer in Cursor's form. If Cursor has been set up too, its own hook
//! gets the same event, and this one says nothing.

use serde_json::Value;

use super::{HookAnswer, Payload};
use crate::user_command::InAgentCommand;
use crate::{Environment, HOSTS, Host, Spool};

/// A form of payload and answer other than the common one.
pub trait HookDialect: Sync {
    /// Takes only the fields that Wellworn needs.
    fn read(&self, sent: Value, env: &Environment) -> Payload;

    /// The lines to print.
    fn write(&self, answer: HookAnswer, payload: &Payload) -> Vec<Value>;

    /// Whether the caller is another program, which only runs this host's hooks.
    fn is_guest(&self) -> bool {
        false
    }
}

pub struct HookCall {
    /// The host that has called.
    pub host: &'static dyn Host,
    pub payload: Payload,
    dialect: Option<&'static dyn HookDialect>,
    /// It has run a hook that was written for another host.
    is_borrowed: bool,
}

impl HookCall {
    /// `named` is the host on the hook's command line. `None` if `text` is no payload.
    pub fn read(named: &'static dyn Host, text: &str, env: &Environment) -> Option<HookCall> {
        let sent = super::parse_object(text)?;
        let mut host = named;
        if named.delivery().lends_hooks
            && let Some(borrower) = HOSTS.iter().find(|other| other.has_sent(&sent))
        {
            host = *borrower;
        }
        let dialect = host.hook_dialect(&sent, env);
        let payload = match dialect {
            Some(dialect) => dialect.read(sent, env),
            None => serde_json::from_value(sent).ok()?,
        };
        Some(HookCall { host, payload, dialect, is_borrowed: host.name() != named.name() })
    }

    /// Whether the caller's own hook answers this event, or did until the user removed it.
    pub fn is_for_another_hook(&self, spool: Spool) -> bool {
        self.is_borrowed && spool.was_ever_connected(self.host.name())
    }

    /// Whether the user has not set this caller up. It is sent skills, and nothing is learned from it.
    pub fn is_from_guest(&self) -> bool {
        self.is_borrowed || self.dialect.is_some_and(|dialect| dialect.is_guest())
    }

    /// The command that the user typed, if that is what this tells of.
    pub fn user_command(&self) -> Option<InAgentCommand<'_>> {
        // A guest's prompt might have been written by a model.
        if self.is_from_guest() {
            return None;
        }
        self.payload.user_command(self.host.command_entry())
    }

    /// The lines to print.
    pub fn write(&self, answer: HookAnswer) -> Vec<Value> {
        match self.dialect {
            Some(dialect) => dialect.write(answer, &self.payload),
            None => answer.in_common_form(&self.payload).into_iter().collect(),
        }
    }
}
