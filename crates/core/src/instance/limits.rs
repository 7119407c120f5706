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
        let mut shown = Vec::new();
        for (key, _) in limits() {
            shown.push((key.to_owned(), settings.get(key)?));
        }
        for (name, provider) in &settings.providers {
            for (field, value) in serde_json::json!(provider).as_object().into_iter().flatten() {
                if !value.is_null() {
                    shown.push((format!("providers.{name}.{field}"), value.clone()));
                }
            }
        }
        Ok(shown)
    }

    /// Sets limits and `providers.NAME.FIELD`, all or none. `None` goes back to the default. A provider that
    /// is changed must be left with an address, or with no field at all.
    pub fn change_settings(self, changes: &[(String, Option<String>)]) -> Result<()> {
        self.store.write(INSTANCE, || {
            self.save_settings(changes)?;
            let settings = self.settings()?;
            for (key, _) in changes {
                if let Some(problem) = lacking_address(&settings, key) {
                    return Err(Error::Invalid(problem));
                }
            }
            Ok(())
        })
    }

    /// Sets one key, from a shell, which takes a field at a time. There a new provider's `api` may come before its
    /// address: it alone sends nothing anywhere. The step that is left is returned.
    pub fn change_setting(self, key: &str, value: Option<String>) -> Result<Option<String>> {
        self.store.write(INSTANCE, || {
            let name = provider_name(key).unwrap_or_default();
            let was_usable =
                self.settings()?.providers.get(name).is_some_and(|known| known.has_address(name));
            let is_removal = value.is_none();
            self.save_settings(&[(key.to_owned(), value)])?;
            let Some(problem) = lacking_address(&self.settings()?, key) else { return Ok(None) };
            if was_usable {
                return Err(Error::Invalid(format!("{problem}, or unset its other fields first")));
            }
            if is_removal || key.ends_with(".api") {
                return Ok(Some(problem));
            }
            Err(Error::Invalid(format!("{problem} first")))
        })
    }

    fn save_settings(self, changes: &[(String, Option<String>)]) -> Result<()> {
        self.store.write(INSTANCE, || {
            let mut toml = self.notes().get(Note::Settings)?.unwrap_or_default();
            for (key, value) in changes {
                check_key(key)?;
                toml = settings::changed(&toml, None, key, value.as_deref())?;
            }
            self.notes().set(Note::Settings, &toml)?;
            self.schedule().add_all_due(&self.settings()?)?;
            Accounts::of(self.store).count_change(INSTANCE)
        })
    }
}

/// The NAME of `providers.NAME.FIELD`.
fn provider_name(key: &str) -> Option<&str> {
    let (name, _) = key.strip_prefix("providers.")?.rsplit_once('.')?;
    Some(name)
}

/// If `key` is of a provider that has no address, says so.
fn lacking_address(settings: &Settings, key: &str) -> Option<String> {
    let name = provider_name(key)?;
    if settings.providers.get(name)?.has_address(name) {
        return None;
    }
    Some(format!("the provider {name} cannot be used without an address: set `providers.{name}.base_url`"))
}

fn check_key(key: &str) -> Result<()> {
    if let Some(name) = provider_name(key)
        && !crate::skill::is_valid_name(name)
    {
        let rule = "use lower-case letters, digits and hyphens";
        return Err(Error::Invalid(format!("{name:?} cannot name a provider: {rule}")));
    }
    if text::among(key, NOT_LIMITS) {
        return Err(Error::Invalid(format!("`{key}` is not an administrator's to set")));
    }
    Ok(())
}
