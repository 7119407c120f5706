//! The tokens that have lately been used for recall, so that a recall need not look its token up.
//!
//! Nothing is taken on trust. Revoking a token, disabling an account and changing a skill or a limit each raise a
//! count in the database. Every recall has those counts read after it arrived, so it sees whatever was acknowledged
//! before it was sent, by any replica. What makes that cheap is that all the recalls which are waiting share one
//! query: the busier the server, the fewer queries for each.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use tokio::sync::{mpsc, oneshot};
use wellworn_core::digest;
use wellworn_core::instance::Account;

use crate::server::{Server, lock};

/// A token that is deleted from the database by hand raises no count, so none is remembered for longer.
const LIFE: Duration = Duration::from_secs(60);
const MOST_IN_ONE_QUERY: usize = 32;

pub struct KnownTokens {
    /// By the token's digest.
    known: Mutex<HashMap<String, KnownToken>>,
    checks: mpsc::UnboundedSender<WaitingCheck>,
}

struct KnownToken {
    account: Arc<Account>,
    since: Instant,
}

struct WaitingCheck {
    account: Arc<Account>,
    is_unchanged: oneshot::Sender<bool>,
}

impl KnownTokens {
    /// Starts the thread that makes the queries. It ends with the server.
    pub fn start(server: Weak<Server>) -> KnownTokens {
        let (checks, waiting) = mpsc::unbounded_channel();
        std::thread::spawn(move || answer_checks(&server, waiting));
        KnownTokens { known: Mutex::default(), checks }
    }

    /// `account` is as the database has just given it for `token`.
    pub fn remember(&self, token: &str, account: &Account) {
        let known = KnownToken { account: Arc::new(account.clone()), since: Instant::now() };
        lock(&self.known).insert(digest::sha256(token), known);
    }

    /// The token's account, if the token is known and nothing that a recall depends on has changed.
    pub async fn unchanged_account(&self, token: &str) -> Option<Arc<Account>> {
        let token_digest = digest::sha256(token);
        let account = lock(&self.known)
            .get(&token_digest)
            .filter(|known| known.since.elapsed() < LIFE)?
            .account
            .clone();
        let (is_unchanged, answer) = oneshot::channel();
        self.checks.send(WaitingCheck { account: account.clone(), is_unchanged }).ok()?;
        if answer.await.ok()? { Some(account) } else { None }
    }

    pub fn trim(&self) {
        lock(&self.known).retain(|_, known| known.since.elapsed() < LIFE);
    }
}

fn answer_checks(server: &Weak<Server>, mut waiting: mpsc::UnboundedReceiver<WaitingCheck>) {
    let mut checks = Vec::new();
    while waiting.blocking_recv_many(&mut checks, MOST_IN_ONE_QUERY) > 0 {
        let Some(server) = server.upgrade() else { return };
        let accounts: Vec<&Account> = checks.iter().map(|check| &*check.account).collect();
        let verdicts = server.with_instance(|instance| Ok(instance.members().are_unchanged(&accounts)?));
        // After a failure there are none. Those recalls then ask the database themselves, and report the error.
        let mut verdicts = verdicts.unwrap_or_default().into_iter();
        for check in checks.drain(..) {
            // The client may have hung up.
            let _ = check.is_unchanged.send(verdicts.next().unwrap_or(false));
        }
    }
}
