//! Pieces that several pages show.

use maud::{Markup, html};
use wellworn_core::service::proposals::ProposalCard;
use wellworn_core::time::{self, Millis};
use wellworn_core::{guard, text};

/// Submits its form with `name` set to `value`.
pub fn switch(label: &str, is_on: bool, name: &str, value: &str) -> Markup {
    html! { button.switch role="switch" aria-checked=(is_on) name=(name) value=(value) { span { (label) } span.track aria-hidden="true" {} } }
}

/// Text as it is, except that a character which would hide or reorder others is spelled out.
fn spelled_out(text: &str) -> Markup {
    let is_hidden = |c: char| c != '\r' && guard::is_hidden(c);
    html! {
        @for piece in text.split_inclusive(is_hidden) {
            (piece.trim_end_matches(is_hidden))
            @if let Some(hidden) = piece.chars().next_back().filter(|c| is_hidden(*c)) { mark { (format!("U+{:04X}", hidden as u32)) } }
        }
    }
}

pub fn file(text: &str) -> Markup {
    html! { pre { (spelled_out(text.trim_end())) } }
}

pub fn diff(before: &str, after: &str) -> Markup {
    html! {
        pre.diff {
            @for line in text::diff(before, after).lines() {
                @match line.chars().next() {
                    Some('+') => ins { (spelled_out(line)) },
                    Some('-') => del { (spelled_out(line)) },
                    Some('@') => span.muted { (line) },
                    _ => span { (spelled_out(line)) },
                }
            }
        }
    }
}

/// Why a proposal was made, and from what.
pub fn evidence(proposal: &ProposalCard) -> Markup {
    html! { dl { @for (label, fact) in proposal.facts() { dt { (label) } dd { (fact) } } } }
}

/// Outcomes, oldest first. A failure differs in height as well as in colour.
pub fn trend(outcomes: &[bool]) -> Markup {
    let label =
        format!("{} of the last {} went well", outcomes.iter().filter(|it| **it).count(), outcomes.len());
    html! { @if !outcomes.is_empty() { span.trend role="img" aria-label=(label) title=(label) { @for went_well in outcomes { i.bad[!went_well] {} } } } }
}

pub fn when(at: Millis) -> Markup {
    let iso = time::iso(at);
    html! { time datetime=(iso) title=(iso) { (iso.get(..16).unwrap_or_default().replace('T', " ")) } }
}

/// A review's outcome, or the kind of another line of the log.
pub fn outcome(word: &str) -> Markup {
    html! { span.tag.good[text::among(word, "saved proposed")].bad[text::among(word, "failed timed-out parked")] { (word) } }
}

/// A table that scrolls by itself on a narrow screen, or `empty` if it has no rows.
pub fn table(columns: &[&str], rows: Markup, empty: &str) -> Markup {
    html! {
        @if rows.0.is_empty() { p.empty { (empty) } } @else {
            div.table tabindex="0" { table { thead { tr { @for column in columns { th scope="col" { (column) } } } } tbody { (rows) } } }
        }
    }
}

/// A secret that is shown this once.
pub fn secret(explanation: &str, secret: &str) -> Markup {
    html! { div.notice role="status" { p { (explanation) } code.secret { (secret) } } }
}
