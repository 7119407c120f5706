//! The provider accounts, on the page of the limits. Their forms are saved in the same way.

use axum::response::Response;
use maud::{Markup, html};
use wellworn_core::settings::{Provider, Settings};

use super::limits::{earlier_field, save_changed, stored_text};
use crate::http::Result;
use crate::pages::{PageVisit, widgets};

const PATH: &str = "/admin/providers";

/// Each field's name, label and help.
const FIELDS: [(&str, &str, &str); 7] = [
    ("api", "Format", "anthropic, openai, openai-compatible, gemini or ollama."),
    (
        "base_url",
        "Address",
        "May be empty only for a provider named anthropic, openai, gemini, openrouter or ollama.",
    ),
    ("api_key_env", "Key variable", "The environment variable that holds the key on each replica."),
    (
        "input_price",
        "Input price",
        "US dollars for a million tokens. Give both prices, or list prices are used.",
    ),
    ("output_price", "Output price", "US dollars for a million tokens."),
    ("max_output_tokens", "Output limit", "In tokens. Optional."),
    ("context_tokens", "Context size", "In tokens. Optional."),
];

fn key(provider: &str, field: &str) -> String {
    format!("providers.{provider}.{field}")
}

pub fn section(visit: &PageVisit, settings: &Settings) -> Markup {
    let rows = html! {
        @for (name, provider) in &settings.providers {
            @let remove = html! { button.danger aria-label={ "Remove " (name) } { "Remove" } };
            tr {
                td { (name) }
                td { (provider.api.as_deref().unwrap_or("default")) }
                td.wide {
                    @if provider.has_address(name) { (provider.base_url.as_deref().unwrap_or("default")) }
                    @else { span.bad { "None, so it cannot be used" } }
                }
                td { (provider.api_key_env.as_deref().unwrap_or("default")) }
                td { (prices(provider)) }
                td { (visit.form(&format!("{PATH}/{name}/delete"), remove)) }
            }
        }
    };
    let columns = ["Name", "Format", "Address", "Key variable", "A million tokens", "Action"];
    html! {
        h2 { "Provider accounts" }
        (widgets::table(&columns, rows, "With none, hosts must claim reviews and ask the model themselves."))
        @for name in settings.providers.keys() { (form(visit, settings, Some(name))) }
        (form(visit, settings, None))
    }
}

fn prices(provider: &Provider) -> String {
    match (provider.input_price, provider.output_price) {
        (Some(input), Some(output)) => format!("${input} in, ${output} out"),
        _ => "list prices".to_owned(),
    }
}

/// The form that changes the provider `existing`, or that adds one.
fn form(visit: &PageVisit, settings: &Settings, existing: Option<&str>) -> Markup {
    // The page has several of these forms, and what was typed belongs in only one.
    let has_failed = visit.typed(&earlier_field("name")) == Some(existing.unwrap_or_default());
    let typed = |field: &str| visit.typed(field).filter(|_| has_failed);
    let fields = html! {
        input type="hidden" name=(earlier_field("name")) value=(existing.unwrap_or_default());
        div.fields {
            @match existing {
                Some(name) => input type="hidden" name="name" value=(name);,
                None => label {
                    "Name" small { "What an exchange gives as its provider." }
                    input name="name" value=[typed("name")] autocapitalize="none" required;
                },
            }
            @for (field, label, help) in FIELDS {
                @let stored = existing.map(|name| stored_text(settings, &key(name, field))).unwrap_or_default();
                input type="hidden" name=(earlier_field(field)) value=(typed(&earlier_field(field)).unwrap_or(&stored));
                label {
                    (label) small { (help) }
                    input name=(field) value=(typed(field).unwrap_or(&stored)) required[field == "api" && existing.is_none()];
                }
            }
        }
        button.primary { @match existing { Some(name) => { "Save " (name) }, None => "Save provider" } }
    };
    html! {
        details.card open[has_failed] {
            summary { @match existing { Some(name) => { "Change " (name) }, None => "Add a provider account" } }
            (visit.form(PATH, fields))
        }
    }
}

pub fn save(visit: &PageVisit) -> Result<Response> {
    let name = visit.request.field("name").unwrap_or_default().trim();
    save_changed(visit, FIELDS.iter().map(|(field, ..)| (*field, key(name, field))).collect())
}

pub fn delete(visit: &PageVisit) -> Result<Response> {
    let removals = FIELDS.map(|(field, ..)| (key(visit.name(), field), None));
    visit.member()?.instance.change_settings(&removals)?;
    Ok(visit.redirect("/admin?done=deleted"))
}
