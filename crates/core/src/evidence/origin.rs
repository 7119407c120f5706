//! Who held a conversation, and so where its review may go.

use std::collections::HashMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Evidence, ExchangeRecord, Session};
use crate::{guard, text};

/// For a provider or a model. The review queue has an index on origins, and PostgreSQL indexes only short values.
const NAME_CHARS: usize = 200;

/// Who held a conversation. Its evidence goes to the same host and model unless the user says otherwise.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Origin {
    pub host: String,
    pub provider: String,
    pub model: String,
    /// Tells one login to the host from another. Empty for a transcript that the user brought.
    #[serde(default)]
    pub account: String,
    #[serde(default, skip_serializing_if = "RecordedRoute::is_unrecorded")]
    pub route: RecordedRoute,
    /// Where it was held, if the settings there give the host a route of their own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub folder: Option<PathBuf>,
}

/// What hooks noted of a conversation's endpoint, provider and account.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RecordedRoute {
    /// No hook ran, as in history from before set-up.
    #[default]
    Unrecorded,
    Digest(String),
    /// The conversation took more than one route.
    Changed,
    /// A hook ran, but could not work the route out.
    Untraceable,
}

impl RecordedRoute {
    pub(super) fn is_unrecorded(&self) -> bool {
        *self == RecordedRoute::Unrecorded
    }
}

/// Who held a conversation, as far as its transcript does not say.
#[derive(Default)]
pub struct Custody {
    /// As [`Origin::account`].
    pub login: String,
    /// By the exchange's key.
    pub routes: HashMap<u64, RecordedRoute>,
    /// As [`Origin::folder`].
    pub folder: Option<PathBuf>,
}

impl Origin {
    /// What the transcript itself says.
    pub fn of(session: &Session) -> Origin {
        let guarded = |name: &Option<String>| {
            text::shorten(&guard::clean(name.as_deref().unwrap_or_default()), NAME_CHARS)
        };
        Origin {
            host: session.host.to_owned(),
            provider: guarded(&session.provider),
            model: guarded(&session.model),
            ..Origin::default()
        }
    }

    /// Whether both went to one endpoint and account. Their models may differ.
    pub fn has_route_of(&self, other: &Origin) -> bool {
        *self == Origin { model: self.model.clone(), ..other.clone() }
    }
}

impl Evidence {
    pub fn set_holder(&mut self, session: &Session, custody: &Custody) {
        self.held_by = Some(Origin {
            account: custody.login.clone(),
            folder: custody.folder.clone(),
            ..Origin::of(session)
        });
        for exchange in &mut self.exchanges {
            exchange.route = custody.routes.get(&exchange.key).cloned().unwrap_or_default();
        }
    }

    /// With no holder on record it names no host, so only a reviewer that the user named can take it.
    pub fn origin_of(&self, exchange: &ExchangeRecord) -> Origin {
        Origin { route: exchange.route.clone(), ..self.held_by.clone().unwrap_or_default() }
    }
}
