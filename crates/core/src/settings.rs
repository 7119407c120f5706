//! The user's settings. Only what they set is saved, so a saved value survives any new default.

use std::collections::BTreeMap;

use toml_edit::{DocumentMut, Item, TableLike, Value};

use crate::{Error, Result, text};

/// Declares each setting once: its key, type, default and meaning.
macro_rules! settings {
    ($($key:literal $field:ident: $kind:ty = $default:expr, $meaning:literal;)*) => {
        #[derive(Clone, Debug, PartialEq)]
        pub struct Settings {
            $(#[doc = $meaning] pub $field: $kind,)*
            pub providers: BTreeMap<String, Provider>,
            /// `learning` before any project's own value is laid over it.
            pub learning_everywhere: bool,
        }

        impl Default for Settings {
            fn default() -> Settings {
                Settings { $($field: $default,)* providers: BTreeMap::new(), learning_everywhere: false }
            }
        }

        /// Each setting's key and meaning.
        pub const KEYS: &[(&str, &str)] = &[$(($key, $meaning)),*];

        impl Settings {
            pub fn get(&self, key: &str) -> Result<serde_json::Value> {
                match key {
                    $($key => Ok(serde_json::json!(self.$field)),)*
                    _ => self.provider_field(key).ok_or_else(|| unknown(key)),
                }
            }

            fn set_plain(&mut self, key: &str, value: &Value) -> Result<()> {
                match key {
                    $($key => self.$field = read(key, value)?,)*
                    _ => return Err(unknown(key)),
                }
                Ok(())
            }
        }
    };
}

settings! {
    "learning" learning: bool = false, "Review finished work automatically. A typed `learn` or `review` works either way.";
    "reviewer" reviewer: String = "auto".into(), "Who reviews: auto, none, an agent's name, PROVIDER/MODEL or command:CMD.";
    "min_tool_calls" min_tool_calls: u64 = 1, "Successful tool calls that a finished exchange needs in order to count.";
    "every_tool_calls" every_tool_calls: u64 = 100, "Counted tool calls after which a review is due.";
    "max_changes" max_changes: u64 = 1, "Changes that one review may make. 0 switches all learning off.";
    "strict" strict: bool = false, "Leave mutating commands and error lines out of what a reviewer sees.";
    "deadline_seconds" deadline_seconds: u64 = 600, "How long one call to a reviewer may take.";
    "daily.reviews" daily_reviews: u64 = 6, "Automatic reviews in any 24 hours.";
    "daily.tokens" daily_tokens: u64 = 150_000, "Tokens that automatic reviews may use in any 24 hours.";
    "daily.usd" daily_usd: f64 = 2.0, "US dollars that automatic reviews may cost in any 24 hours.";
    "engine" engine: String = String::new(), "The project's engines and languages, such as \"godot 4.2, rust\", in place of those detected.";
    "recall.push" recall_push: bool = true, "Send bodies and suggestions unasked. With false, only the catalogue and skills that you name are sent.";
    "recall.suggest" recall_suggest: bool = true, "Suggest up to three skills that may fit a prompt.";
    "review_mode" review_mode: ReviewMode = ReviewMode::Packet, "packet sends a small, guarded digest. replay appends the review to the whole conversation, with nothing removed, on the model and account that held it.";
    "daily.alone" daily_alone: bool = false, "Let the daily caps alone govern a subscription whose agent cannot report its weekly usage.";
    "weekly_percent" weekly_percent: u64 = 90, "Skip automatic reviews once this much of a subscription's week is used.";
    "dormant.below_percent" dormant_below_percent: u64 = 70, "A learned skill goes dormant under this success rate.";
    "dormant.after" dormant_after: u64 = 5, "Invocations that a success rate needs before it counts.";
    "idle_sessions" idle_sessions: u64 = 20, "Sessions without a use after which archiving a learned skill is proposed, and for which a rejection snoozes that. 0 is never.";
    "approval.create" approval_create: Approval = Approval::Auto, "auto applies a new skill that passes every check; ask makes it wait.";
    "approval.patch" approval_patch: Approval = Approval::Ask, "auto applies a small, checked patch to a skill that was just used; ask makes it wait.";
    "server.review_capacity" review_capacity: u64 = 4, "Reviews that a server runs at once, over all its replicas.";
    "server.keep_hours" keep_hours: u64 = 168, "Hours after which a server erases a conversation that has not been reviewed.";
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Approval {
    Auto,
    Ask,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ReviewMode {
    Packet,
    Replay,
}

/// A model API that the user has named under `[providers.NAME]`.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize)]
pub struct Provider {
    pub api: Option<String>,
    pub base_url: Option<String>,
    pub api_key_env: Option<String>,
    /// US dollars for a million tokens.
    pub input_price: Option<f64>,
    pub output_price: Option<f64>,
    pub max_output_tokens: Option<u64>,
}

trait Setting: Sized {
    const EXPECTED: &'static str;

    fn from_toml(value: &Value) -> Option<Self>;
}

macro_rules! setting_types {
    ($($kind:ty, $expected:literal, $read:expr;)*) => {$(
        impl Setting for $kind {
            const EXPECTED: &'static str = $expected;

            fn from_toml(value: &Value) -> Option<Self> {
                let read: fn(&Value) -> Option<Self> = $read;
                read(value)
            }
        }
    )*};
}

setting_types! {
    bool, "true or false", Value::as_bool;
    u64, "a whole number, 0 or more", |value| u32::try_from(value.as_integer()?).ok().map(u64::from);
    f64, "a number, 0 or more", |value| value.as_float().or(value.as_integer().map(|it| it as f64)).filter(|it| it.is_finite() && *it >= 0.0);
    String, "text in quotes", |value| value.as_str().map(str::to_owned);
    ReviewMode, "\"packet\" or \"replay\"", |value| [("packet", ReviewMode::Packet), ("replay", ReviewMode::Replay)].into_iter().find(|(name, _)| value.as_str() == Some(name)).map(|(_, it)| it);
    Approval, "\"auto\" or \"ask\"", |value| [("auto", Approval::Auto), ("ask", Approval::Ask)].into_iter().find(|(name, _)| value.as_str() == Some(name)).map(|(_, it)| it);
}

fn read<T: Setting>(key: &str, value: &Value) -> Result<T> {
    let shown = || crate::guard::clean(value.clone().decorated("", "").to_string().trim());
    T::from_toml(value)
        .ok_or_else(|| Error::Invalid(format!("`{key}` must be {}, not {}", T::EXPECTED, shown())))
}

fn unknown(key: &str) -> Error {
    let shared = |known: &str| {
        text::words(known)
            .filter(|word| {
                text::words(key).any(|it| it.chars().zip(word.chars()).take(4).all(|(a, b)| a == b))
            })
            .count()
    };
    let nearest = KEYS
        .iter()
        .map(|(known, _)| *known)
        .rev()
        .max_by_key(|known| shared(known))
        .filter(|known| shared(known) > 0);
    Error::Invalid(format!(
        "there is no setting `{key}`{}",
        nearest.map(|it| format!("; did you mean `{it}`?")).unwrap_or_default()
    ))
}

impl Settings {
    /// The settings in a `config.toml`, with those under `[projects.ID]` laid over them.
    pub fn parse(toml: &str, project: &str) -> Result<Settings> {
        let document = parse_document(toml)?;
        let mut settings = Settings::default();
        let (own, general): (Vec<_>, Vec<_>) =
            leaves(document.as_table(), "").into_iter().partition(|(key, _)| key.starts_with("projects."));
        general.iter().try_for_each(|(key, value)| settings.set(key, value))?;
        settings.learning_everywhere = settings.learning;
        for (key, value) in &own {
            let (id, key) = key["projects.".len()..].split_once('.').ok_or_else(|| unknown(key))?;
            if id == project { settings.set(key, value)? } else { Settings::default().set(key, value)? }
        }
        Ok(settings)
    }

    /// What can be read of settings that are in error, for a hook, which may not stop.
    pub fn salvage(toml: &str, project: &str) -> Settings {
        let Ok(document) = parse_document(toml) else {
            return Settings {
                recall_push: !toml.contains("push"),
                recall_suggest: !toml.contains("suggest"),
                ..Settings::default()
            };
        };
        let (mut settings, leaves, own) =
            (Settings::default(), leaves(document.as_table(), ""), format!("projects.{project}."));
        for prefix in ["", &own] {
            leaves
                .iter()
                .for_each(|(key, value)| drop(key.strip_prefix(prefix).map(|key| settings.set(key, value))));
        }
        settings
    }

    fn provider_field(&self, key: &str) -> Option<serde_json::Value> {
        let (name, field) = key.strip_prefix("providers.")?.rsplit_once('.')?;
        serde_json::json!(self.providers.get(name).cloned().unwrap_or_default()).get(field).cloned()
    }

    fn set(&mut self, key: &str, value: &Value) -> Result<()> {
        if key.ends_with("_percent") && value.as_integer().is_some_and(|percent| percent > 100) {
            return Err(Error::Invalid(format!("`{key}` must be at most 100")));
        }
        let Some((name, field)) = key.strip_prefix("providers.").and_then(|rest| rest.rsplit_once('.'))
        else {
            return self.set_plain(key, value);
        };
        let provider = self.providers.entry(name.to_owned()).or_default();
        let must_be = |what: &str| Err(Error::Invalid(format!("`{key}` must be {what}")));
        let text = value.as_str().unwrap_or_default();
        match field {
            "api" if !crate::text::among(text, "anthropic openai openai-compatible gemini") => {
                return must_be("anthropic, openai, openai-compatible or gemini");
            }
            "base_url" if !text.starts_with("http://") && !text.starts_with("https://") => {
                return must_be("an address that starts with https:// or http://");
            }
            "api" => provider.api = Some(read(key, value)?),
            "base_url" => provider.base_url = Some(read(key, value)?),
            "api_key_env" => provider.api_key_env = Some(read(key, value)?),
            "input_price" => provider.input_price = Some(read(key, value)?),
            "output_price" => provider.output_price = Some(read(key, value)?),
            "max_output_tokens" => provider.max_output_tokens = Some(read(key, value)?),
            _ => {
                return Err(Error::Invalid(format!(
                    "there is no setting `{key}`; a provider has api, base_url, api_key_env, input_price, output_price and max_output_tokens"
                )));
            }
        }
        Ok(())
    }
}

fn parse_document(toml: &str) -> Result<DocumentMut> {
    toml.parse().map_err(|error: toml_edit::TomlError| {
        let line = error
            .span()
            .map_or(1, |span| toml[..toml.floor_char_boundary(span.start)].matches('\n').count() + 1);
        Error::Invalid(format!("line {line} is not valid TOML: {}", error.message()))
    })
}

/// Every value in a table, by its dotted key.
fn leaves(table: &dyn TableLike, prefix: &str) -> Vec<(String, Value)> {
    let of_item = |(name, item): (&str, &Item)| match item.as_table_like() {
        Some(inner) => leaves(inner, &format!("{prefix}{name}.")),
        None => {
            item.clone().into_value().map(|value| (format!("{prefix}{name}"), value)).into_iter().collect()
        }
    };
    table.iter().flat_map(of_item).collect()
}

/// `toml` with `key` set to `value`, or removed, and all else as it was. With a `project`, only for that one.
pub fn changed(toml: &str, project: Option<&str>, key: &str, value: Option<&str>) -> Result<String> {
    let mut document = parse_document(toml)?;
    let value = value.map(|text| {
        let typed = text
            .parse::<Value>()
            .ok()
            .filter(|typed| {
                Settings::default().set(key, typed).is_ok()
                    || Settings::default().set(key, &text.into()).is_err()
            })
            .unwrap_or_else(|| text.into());
        Settings::default().set(key, &typed).map(|()| typed)
    });
    let value = value.transpose()?;
    let mut path: Vec<&str> =
        project.into_iter().flat_map(|id| ["projects", id]).chain(key.split('.')).collect();
    let name = path.pop().unwrap_or_default();
    let mut table: &mut dyn TableLike = document.as_table_mut();
    for part in path {
        let mut empty = toml_edit::Table::new();
        empty.set_implicit(true);
        table = table
            .entry(part)
            .or_insert(Item::Table(empty))
            .as_table_like_mut()
            .ok_or_else(|| unknown(key))?;
    }
    match (value, table.get_mut(name).and_then(Item::as_value_mut)) {
        (Some(mut value), Some(old)) => {
            *value.decor_mut() = old.decor().clone();
            *old = value;
        }
        (Some(value), None) => drop(table.insert(name, Item::Value(value))),
        (None, Some(_)) => drop(table.remove(name)),
        (None, None) => drop(Settings::default().get(key)?),
    }
    Ok(document.to_string())
}
