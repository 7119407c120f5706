//! The runtime limits and the provider accounts.

use std::collections::BTreeMap;

use axum::response::Response;
use maud::{Markup, html};
use serde_json::Value;
use wellworn_core::instance::limits;
use wellworn_core::settings::Settings;

use super::{LIMITS, page};
use crate::http::{Problem, Result};
use crate::pages::{PageVisit, widgets};

type TypedLimits = BTreeMap<String, String>;

/// Shown first, and by name. The others go by their keys.
const MAIN: [(&str, &str); 6] = [
    ("min_tool_calls", "Minimum tool calls for a review"),
    ("every_tool_calls", "Review every N tool calls"),
    ("max_changes", "Maximum changes an exchange"),
    ("server.review_capacity", "Review capacity"),
    ("approval.create", "Approval of new skills"),
    ("approval.patch", "Approval of patches"),
];
const CHOICES: [[&str; 2]; 3] = [["auto", "ask"], ["packet", "replay"], ["true", "false"]];
const PROVIDER_FIELDS: [(&str, &str, &str); 6] = [
    ("api", "Format", "anthropic, openai, openai-compatible or gemini."),
    (
        "base_url",
        "Address",
        "May be empty for a provider named anthropic, openai, gemini, openrouter or ollama.",
    ),
    ("api_key_env", "Key variable", "The environment variable that holds the key on each replica."),
    ("max_output_tokens", "Output limit", "In tokens. Optional."),
    ("input_price", "Input price", "US dollars for a million tokens. Optional."),
    ("output_price", "Output price", "US dollars for a million tokens. Optional."),
];

fn text(value: Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text,
        other => other.to_string(),
    }
}

/// A limit's value when the form was first shown. Somebody else may have changed it since.
fn shown(typed: &TypedLimits, settings: &Settings, key: &str) -> String {
    typed.get(&format!("was.{key}")).cloned().unwrap_or_else(|| text(settings.get(key).unwrap_or_default()))
}

pub fn show(visit: &PageVisit) -> Result<Response> {
    form(visit, &TypedLimits::new(), None)
}

fn form(visit: &PageVisit, typed: &TypedLimits, problem: Option<&Problem>) -> Result<Response> {
    let settings = visit.member()?.instance.settings()?;
    let field = |key: &str, label: &str| {
        let shown = shown(typed, &settings, key);
        let value = typed.get(key).cloned().unwrap_or(shown.clone());
        html! {
            input type="hidden" name={ "was." (key) } value=(shown);
            label {
                (label)
                small { @for (_, meaning) in limits().filter(|(it, _)| *it == key) { (meaning) } }
                @match CHOICES.iter().find(|choices| choices.contains(&&*value)) {
                    Some(choices) => select name=(key) { @for choice in choices { option selected[*choice == value] { (choice) } } },
                    None => input name=(key) value=(value) inputmode="decimal";,
                }
            }
        }
    };
    let fields = html! {
        div.fields { @for (key, label) in MAIN { (field(key, label)) } }
        details open[problem.is_some()] {
            summary { "More limits" }
            div.fields { @for (key, _) in limits().filter(|(key, _)| MAIN.iter().all(|(main, _)| main != key)) { (field(key, key)) } }
        }
        button.primary { "Save limits" }
    };
    let content = html! {
        p.muted { "These hold for every account and replica at once, even for a review that is under way." }
        section.card { (visit.form("/admin", fields)) }
        (providers(visit, &settings, typed))
    };
    page(visit, LIMITS, problem, content)
}

fn providers(visit: &PageVisit, settings: &Settings, typed: &TypedLimits) -> Markup {
    let rows = html! {
        @for (name, provider) in &settings.providers {
            tr {
                td { (name) }
                @for value in [&provider.api, &provider.base_url, &provider.api_key_env] { td { (value.as_deref().unwrap_or("default")) } }
                td { (visit.form(&format!("/admin/providers/{name}/delete"), html! { button.danger aria-label={ "Remove " (name) } { "Remove" } })) }
            }
        }
    };
    let fields = html! {
        div.fields {
            label { "Name" small { "What an exchange gives as its provider. Using a name again replaces it." } input name="name" value=[typed.get("name")] required; }
            @for (field, label, help) in PROVIDER_FIELDS { label { (label) small { (help) } input name=(field) value=[typed.get(field)] required[field == "api"]; } }
        }
        button.primary { "Save provider" }
    };
    html! {
        h2 { "Provider accounts" }
        (widgets::table(&["Name", "Format", "Address", "Key variable", "Action"], rows, "With none, hosts must claim reviews and ask the model themselves."))
        details.card open[typed.contains_key("name")] { summary { "Add a provider account" } (visit.form("/admin/providers", fields)) }
    }
}

pub fn save(visit: &PageVisit) -> Result<Response> {
    let (typed, current) = (visit.request.form::<TypedLimits>()?, visit.member()?.instance.settings()?);
    // A value that was left alone is not saved, so that it goes on following its default.
    let changed = limits().filter_map(|(key, _)| {
        Some((key, typed.get(key).filter(|it| **it != shown(&typed, &current, key))?))
    });
    change(visit, &typed, changed.map(|(key, value)| (key.to_owned(), Some(value))))
}

pub fn save_provider(visit: &PageVisit) -> Result<Response> {
    let typed: TypedLimits = visit.request.form()?;
    set_provider(visit, typed.get("name").map_or("", String::as_str), &typed)
}

pub fn delete_provider(visit: &PageVisit) -> Result<Response> {
    set_provider(visit, visit.name(), &TypedLimits::new())
}

fn set_provider(visit: &PageVisit, name: &str, typed: &TypedLimits) -> Result<Response> {
    change(
        visit,
        typed,
        PROVIDER_FIELDS.iter().map(|(field, ..)| (format!("providers.{name}.{field}"), typed.get(*field))),
    )
}

/// An empty field goes back to its default.
fn change<'t>(
    visit: &PageVisit,
    typed: &TypedLimits,
    values: impl Iterator<Item = (String, Option<&'t String>)>,
) -> Result<Response> {
    let changes: Vec<_> = values
        .map(|(key, value)| (key, value.map(|it| it.trim().to_owned()).filter(|it| !it.is_empty())))
        .collect();
    match visit.member()?.instance.change_settings(&changes) {
        Ok(()) => Ok(visit.redirect("/admin?done=saved")),
        Err(error) => form(visit, typed, Some(&error.into())),
    }
}
