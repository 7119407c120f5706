//! The administrator's settings: the same TOML as a user's, kept in the database.

use super::{INSTANCE, Instance};
use crate::settings::{self, KEYS, Settings};
use crate::store::{Accounts, Note};
use crate::{Error, Result, text};

/// The switch is each owner's. The others name programs or subscriptions on a user's machine.
const NOT_LIMITS: &str =
    "learning exclude keep_days reviewer effort call_usd engine daily.alone weekly_percent";

/// The key and meaning of each setting that an administrator has.
pub fn limits() -> impl Iterator<Item = (&'static str, &'static str)> {
    KEYS.iter().copied().filter(|(key, _)| !text::among(key, NOT_LIMITS))
}

impl Instance<'_> {
    pub fn settings(self) -> Result<Settings> {
        Settings::parse(&self.notes().get(Note::Settings)?.unwrap_or_default(), "")
    }

    /// Every limit and each provider's fields, by dotted key.
    pub fn shown_settings(self) -> Result<Vec<(String, serde_json::Value)>> {
        let settings = self.settings()?;
        let mut shown =
            limits().map(|(key, _)| Ok((key.to_owned(), settings.get(key)?))).collect::<Result<Vec<_>>>()?;
        for (name, provider) in &settings.providers {
            let fields = serde_json::json!(provider).as_object().cloned().unwrap_or_default();
            let set = fields.into_iter().filter(|(_, value)| !value.is_null());
            shown.extend(set.map(|(field, value)| (format!("providers.{name}.{field}"), value)));
        }
        Ok(shown)
    }

    /// Sets limits and `providers.NAME.FIELD`, all or none. `None` goes back to the default.
    pub fn change_settings(self, changes: &[(String, Option<String>)]) -> Result<()> {
        self.store.write(INSTANCE, || {
            let mut toml = self.notes().get(Note::Settings)?.unwrap_or_default();
            for (key, value) in changes {
                check_key(key)?;
                toml = settings::changed(&toml, None, key, value.as_deref())?;
            }
            self.notes().set(Note::Settings, &toml)?;
            // What was put off under the old limits gets another look.
            self.schedule().bring_forward()?;
            Accounts::of(self.store).count_change(INSTANCE)
        })
    }
}

fn check_key(key: &str) -> Result<()> {
    match key.strip_prefix("providers.").and_then(|rest| rest.rsplit_once('.')) {
        Some((name, _)) if !crate::skill::is_valid_name(name) => Err(Error::Invalid(format!(
            "{name:?} cannot name a provider: use lower-case letters, digits and hyphens"
        ))),
        _ if text::among(key, NOT_LIMITS) => {
            Err(Error::Invalid(format!("`{key}` is not an administrator's to set")))
        }
        _ => Ok(()),
    }
}
