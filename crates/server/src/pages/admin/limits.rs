//! The runtime limits.
//!
//! Each field is sent with the value that it had when the form was shown, and only those that differ are
//! saved. So a form overwrites nothing that another administrator has set since, and a value that was left
//! alone goes on following its default.

use axum::response::Response;
use maud::{Markup, html};
use serde_json::Value;
use wellworn_core::instance::limits;
use wellworn_core::settings::Settings;

use super::{LIMITS, page, providers};
use crate::http::Result;
use crate::pages::PageVisit;

/// Shown first, and by name. The others go by their keys.
const MAIN: [(&str, &str); 7] = [
    ("min_tool_calls", "Minimum tool calls for a review"),
    ("every_tool_calls", "Review every N tool calls"),
    ("max_changes", "Maximum changes an exchange"),
    ("server.review_capacity", "Review capacity"),
    ("approval.create", "Approval of new skills"),
    ("approval.patch", "Approval of patches"),
    ("server.quota_mb", "Storage for each account, in MB"),
];
const CHOICES: [&[&str]; 3] = [&["auto", "trust", "ask"], &["packet", "replay"], &["true", "false"]];

/// A setting as a field holds it.
pub(super) fn stored_text(settings: &Settings, key: &str) -> String {
    match settings.get(key).unwrap_or_default() {
        Value::Null => String::new(),
        Value::String(text) => text,
        other => other.to_string(),
    }
}

/// The name of the hidden field that holds what `field` was when the form was shown.
pub(super) fn earlier_field(field: &str) -> String {
    format!("was.{field}")
}

/// Saves the fields that were changed. Each comes with its setting's key. An empty one goes back to its default.
pub(super) fn save_changed(visit: &PageVisit, fields: Vec<(&str, String)>) -> Result<Response> {
    let mut changes = Vec::new();
    for (field, key) in fields {
        let Some(typed) = visit.request.field(field).map(str::trim) else { continue };
        if Some(typed) != visit.request.field(&earlier_field(field)) {
            changes.push((key, if typed.is_empty() { None } else { Some(typed.to_owned()) }));
        }
    }
    visit.member()?.instance.change_settings(&changes)?;
    Ok(visit.redirect("/admin?done=saved"))
}

pub fn show(visit: &PageVisit) -> Result<Response> {
    let settings = visit.member()?.instance.settings()?;
    let others = limits().filter(|(key, _)| MAIN.iter().all(|(main, _)| main != key));
    let has_failed = limits().any(|(key, _)| visit.typed(key).is_some());
    let fields = html! {
        div.fields { @for (key, label) in MAIN { (field(visit, &settings, key, label)) } }
        details open[has_failed] {
            summary { "More limits" }
            div.fields { @for (key, _) in others { (field(visit, &settings, key, key)) } }
        }
        button.primary { "Save limits" }
    };
    let content = html! {
        p.muted { "These hold for every account and replica at once, even for a review that is under way." }
        section.card { (visit.form("/admin", fields)) }
        (providers::section(visit, &settings))
    };
    page(visit, LIMITS, None, content)
}

fn field(visit: &PageVisit, settings: &Settings, key: &str, label: &str) -> Markup {
    let stored = stored_text(settings, key);
    let earlier = visit.typed(&earlier_field(key)).unwrap_or(&stored);
    let value = visit.typed(key).unwrap_or(&stored);
    let meaning = limits().find(|(limit, _)| *limit == key).map(|(_, meaning)| meaning);
    html! {
        input type="hidden" name=(earlier_field(key)) value=(earlier);
        label {
            (label)
            small { (meaning.unwrap_or_default()) }
            @match CHOICES.iter().find(|choices| choices.contains(&stored.as_str())) {
                Some(choices) => select name=(key) { @for choice in *choices { option selected[*choice == value] { (choice) } } },
                None => input name=(key) value=(value) inputmode="decimal";,
            }
        }
    }
}

pub fn save(visit: &PageVisit) -> Result<Response> {
    save_changed(visit, limits().map(|(key, _)| (key, key.to_owned())).collect())
}
