//! The user's settings. Only what they set is saved, so a saved value survives any new default.

mod file;

use std::collections::BTreeMap;
use std::path::PathBuf;

use toml_edit::Value;

pub use file::{changed, is_saved, with_switch_described};
use file::{leaves, parse_document};

use crate::{Error, Result, text};

/// Declares each setting once: its key, type, default and meaning.
macro_rules! settings {
    ($($key:literal $field:ident: $kind:ty = $default:expr, $meaning:literal;)*) => {
        #[derive(Clone, Debug, PartialEq)]
        pub struct Settings {
            $(#[doc = $meaning] pub $field: $kind,)*
            pub providers: BTreeMap<String, Provider>,
            /// [`Settings::is_learning`] before any project's own values are laid over it.
            pub learning_everywhere: bool,
            /// The same for [`Settings::has_reviewer`].
            pub reviewer_everywhere: bool,
            /// Every project that has `learning = false` of its own.
            pub switched_off: Vec<SwitchedOff>,
        }

        impl Default for Settings {
            fn default() -> Settings {
                Settings { $($field: $default,)* providers: BTreeMap::new(), learning_everywhere: false, reviewer_everywhere: true, switched_off: Vec::new() }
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
    "exclude" exclude: Vec<String> = Vec::new(), "Patterns of folders whose conversations are never read, such as \"~/clients/*\".";
    "keep_days" keep_days: u64 = 14, "Days after which a conversation that has not been reviewed is erased.";
    "reviewer" reviewer: String = "auto".into(), "Who reviews: auto, none, an agent's name, PROVIDER/MODEL or command:CMD.";
    "min_tool_calls" min_tool_calls: u64 = 1, "An exchange (a prompt and the work for it) with fewer successful tool calls does not count towards a review.";
    "every_tool_calls" every_tool_calls: u64 = 100, "Successful tool calls in a project after which a review is due.";
    "max_changes" max_changes: u64 = 1, "Changes that one review may make. 0 switches all learning off.";
    "strict" strict: bool = false, "Show a reviewer no error lines and no commands that change things, and keep no messages as evidence.";
    "deadline_seconds" deadline_seconds: u64 = 600, "How long one call to a reviewer may take.";
    "effort" effort: Effort = Effort::XHigh, "How hard an agent thinks as the reviewer: low, medium, high, xhigh or max. A model without that level uses the nearest below.";
    "call_usd" call_usd: f64 = 2.0, "US dollars at which Claude Code, as the reviewer, stops a call.";
    "daily.reviews" daily_reviews: u64 = 6, "Automatic reviews in any 24 hours.";
    "daily.tokens" daily_tokens: u64 = 150_000, "Tokens that automatic reviews may use in any 24 hours.";
    "daily.usd" daily_usd: f64 = 2.0, "US dollars that automatic reviews may cost in any 24 hours.";
    "engine" engine: String = String::new(), "The project's engines and languages, such as \"godot 4.2, rust\", in place of those detected.";
    "recall.push" recall_push: bool = true, "Send bodies and suggestions unasked. With false, only the catalogue and skills that you name are sent.";
    "recall.suggest" recall_suggest: bool = true, "Suggest up to three skills that may fit a prompt.";
    "recall.hold" recall_hold: bool = true, "Hold a command once when a skill must be read before it. With false, the skill comes with the command's result.";
    "review_mode" review_mode: ReviewMode = ReviewMode::Packet, "packet sends a short extract of the work, with secrets masked. replay appends the review to the whole conversation, with nothing removed, on the model and account that held it.";
    "daily.alone" daily_alone: bool = false, "Review even when an agent cannot say how much of its subscription is left. The daily caps still apply.";
    "weekly_percent" weekly_percent: u64 = 90, "Skip automatic reviews once this much of a subscription's week, or of its five-hour window, is used.";
    "dormant.below_percent" dormant_below_percent: u64 = 70, "A learned skill goes dormant under this success rate.";
    "dormant.after" dormant_after: u64 = 5, "Judged uses that a skill needs before it can go dormant.";
    "idle_sessions" idle_sessions: u64 = 20, "Propose to archive a learned skill after this many sessions without a use. If you reject that, it is put off for as many again. 0 is never.";
    "approval.create" approval_create: Approval = Approval::Auto, "What happens to a new skill that passes every check. auto: it goes live if it has only proven commands and your own words. trust: it goes live. ask: it waits for you.";
    "approval.patch" approval_patch: Approval = Approval::Ask, "What happens to a small change to a skill that was just used: auto, trust or ask, as for a new skill.";
    "sync.auto" sync_auto: bool = false, "Let the worker sync by itself, once you have run `wellworn sync REMOTE`.";
    "server.review_capacity" review_capacity: u64 = 4, "Reviews that a server runs at once, over all its replicas.";
    "server.quota_mb" quota_mb: u64 = 500, "Megabytes that each account of a server may store: skills with their history, proposals, and conversations that wait for review.";
    "server.keep_hours" keep_hours: u64 = 168, "Hours after which a server erases a conversation that has not been reviewed.";
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, strum::EnumString)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Approval {
    /// Apply only what code can vouch for.
    Auto,
    /// Apply whatever passes the other checks.
    Trust,
    Ask,
}

/// A project in which the user has switched learning off. The folder and remotes stand in the settings
/// file too, so that the switch outlives the data folder.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SwitchedOff {
    pub project: String,
    pub folder: Option<PathBuf>,
    pub remotes: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, strum::EnumString)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum ReviewMode {
    Packet,
    Replay,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, strum::Display, strum::EnumString,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Effort {
    Low,
    Medium,
    High,
    XHigh,
    Max,
}

impl Effort {
    /// This level and those below it, highest first.
    pub fn and_lower(self) -> Vec<Effort> {
        let mut levels = vec![Effort::Max, Effort::XHigh, Effort::High, Effort::Medium, Effort::Low];
        levels.retain(|level| *level <= self);
        levels
    }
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
    pub context_tokens: Option<u64>,
}

impl Provider {
    /// The names whose address is known without a `base_url`.
    pub const BUILT_IN: [&str; 5] = ["anthropic", "openai", "gemini", "openrouter", "ollama"];

    pub fn has_address(&self, name: &str) -> bool {
        self.base_url.is_some() || Provider::BUILT_IN.contains(&name)
    }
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
    f64, "a number, 0 or more", |value| value.as_float().or(value.as_integer().map(|whole| whole as f64)).filter(|number| number.is_finite() && *number >= 0.0);
    String, "text in quotes", |value| value.as_str().map(str::to_owned);
    Vec<String>, "a list of texts in quotes", |value| value.as_array()?.iter().map(String::from_toml).collect();
    ReviewMode, "\"packet\" or \"replay\"", |value| value.as_str()?.parse().ok();
    Effort, "\"low\", \"medium\", \"high\", \"xhigh\" or \"max\"", |value| value.as_str()?.parse().ok();
    Approval, "\"auto\", \"trust\" or \"ask\"", |value| value.as_str()?.parse().ok();
}

fn read<T: Setting>(key: &str, value: &Value) -> Result<T> {
    let shown = || crate::guard::clean(value.clone().decorated("", "").to_string().trim());
    T::from_toml(value)
        .ok_or_else(|| Error::Invalid(format!("`{key}` must be {}, not {}", T::EXPECTED, shown())))
}

fn only_for_all_projects(key: &str) -> Error {
    Error::Invalid(format!("`{key}` holds for all projects, and cannot be set for one"))
}

fn unknown(key: &str) -> Error {
    let shared = |known: &str| {
        text::words(known)
            .filter(|word| {
                text::words(key).any(|part| part.chars().zip(word.chars()).take(4).all(|(a, b)| a == b))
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
        nearest.map(|key| format!("; did you mean `{key}`?")).unwrap_or_default()
    ))
}

impl Settings {
    /// The settings in a `config.toml`, with those under `[projects.ID]` laid over them.
    pub fn parse(toml: &str, project: &str) -> Result<Settings> {
        let document = parse_document(toml)?;
        let mut settings = Settings::default();
        let leaves = leaves(document.as_table(), "");
        for (key, value) in leaves.iter().filter(|(key, _)| !key.starts_with("projects.")) {
            settings.set(key, value)?;
        }
        settings.learning_everywhere = settings.is_learning();
        settings.reviewer_everywhere = settings.has_reviewer();
        let mut described = BTreeMap::<&str, SwitchedOff>::new();
        let mut switched_off = Vec::new();
        for (whole_key, value) in &leaves {
            let Some(rest) = whole_key.strip_prefix("projects.") else { continue };
            let (id, key) = rest.split_once('.').ok_or_else(|| unknown(whole_key))?;
            match key {
                "folder" => {
                    described.entry(id).or_default().folder = Some(read::<String>(key, value)?.into())
                }
                "remotes" => described.entry(id).or_default().remotes = read(key, value)?,
                "exclude" | "sync.auto" => return Err(only_for_all_projects(key)),
                _ if id == project => settings.set(key, value)?,
                // Another project's values are only checked.
                _ => Settings::default().set(key, value)?,
            }
            if key == "learning" && value.as_bool() == Some(false) {
                switched_off.push(id);
            }
        }
        for id in switched_off {
            let description = described.remove(id).unwrap_or_default();
            settings.switched_off.push(SwitchedOff { project: id.to_owned(), ..description });
        }
        Ok(settings)
    }

    /// What can be read of settings that are in error, for a hook, which may not stop.
    pub fn salvage(toml: &str, project: &str) -> Settings {
        let Ok(document) = parse_document(toml) else {
            return Settings {
                recall_push: !toml.contains("push"),
                recall_hold: !toml.contains("hold"),
                recall_suggest: !toml.contains("suggest"),
                ..Settings::default()
            };
        };
        let mut settings = Settings::default();
        let leaves = leaves(document.as_table(), "");
        for prefix in [String::new(), format!("projects.{project}.")] {
            for (key, value) in &leaves {
                if let Some(key) = key.strip_prefix(&prefix) {
                    // A value that is in error is left at its default.
                    let _ = settings.set(key, value);
                }
            }
        }
        settings
    }

    /// Whether the worker may learn: the switch is on, and a review may change something.
    pub fn is_learning(&self) -> bool {
        self.learning && self.max_changes > 0
    }

    pub fn quota_bytes(&self) -> u64 {
        self.quota_mb * 1_000_000
    }

    pub fn has_reviewer(&self) -> bool {
        self.reviewer != "none"
    }

    fn provider_field(&self, key: &str) -> Option<serde_json::Value> {
        let (name, field) = key.strip_prefix("providers.")?.rsplit_once('.')?;
        serde_json::json!(self.providers.get(name).cloned().unwrap_or_default()).get(field).cloned()
    }

    fn set(&mut self, key: &str, value: &Value) -> Result<()> {
        if key.ends_with("_percent") && value.as_integer().is_some_and(|percent| percent > 100) {
            return Err(Error::Invalid(format!("`{key}` must be at most 100")));
        }
        if key == "exclude" {
            for pattern in read::<Vec<String>>(key, value)? {
                // It would match nothing, while the user thinks that a folder is kept out.
                if pattern.is_empty() || pattern.split('/').any(|part| matches!(part, "." | ".." | "$HOME")) {
                    return Err(Error::Invalid(format!(
                        "`exclude` cannot use {pattern:?}: start with `/` or `~/`, or give a folder's name alone"
                    )));
                }
                globset::Glob::new(&pattern)
                    .map_err(|problem| Error::Invalid(format!("`exclude` has a bad pattern: {problem}")))?;
            }
        }
        let Some((name, field)) = key.strip_prefix("providers.").and_then(|rest| rest.rsplit_once('.'))
        else {
            return self.set_plain(key, value);
        };
        let provider = self.providers.entry(name.to_owned()).or_default();
        let must_be = |what: &str| Err(Error::Invalid(format!("`{key}` must be {what}")));
        let text = value.as_str().unwrap_or_default();
        match field {
            "api" if !crate::text::among(text, "anthropic openai openai-compatible gemini ollama") => {
                return must_be("anthropic, openai, openai-compatible, gemini or ollama");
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
            "context_tokens" => provider.context_tokens = Some(read(key, value)?),
            _ => {
                return Err(Error::Invalid(format!(
                    "there is no setting `{key}`; a provider has api, base_url, api_key_env, input_price, output_price, max_output_tokens and context_tokens"
                )));
            }
        }
        Ok(())
    }
}

/// Whether `text` reads as the name of an environment variable, and not as a key pasted in its place.
pub fn is_variable_name(text: &str) -> bool {
    let is_made_of_words = text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let reads_as_a_key = crate::guard::has_secret(text) || text::looks_random(text);
    !text.is_empty() && is_made_of_words && !reads_as_a_key
}
