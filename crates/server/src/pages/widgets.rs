//! Pieces that several pages show.

use maud::{Markup, PreEscaped, html};
use wellworn_core::library::{Change, Source};
use wellworn_core::service::proposals::ProposalCard;
use wellworn_core::skill::{Finding, Level};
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

/// A sentence in which backticks mark code.
pub fn prose(text: &str) -> Markup {
    let has_pairs = text.matches('`').count().is_multiple_of(2);
    if !has_pairs {
        return spelled_out(text);
    }
    html! {
        @for (index, piece) in text.split('`').enumerate() {
            @if index % 2 == 1 { code { (spelled_out(piece)) } } @else { (spelled_out(piece)) }
        }
    }
}

/// What `check` finds, if anything.
pub fn findings(introduction: &str, findings: &[Finding]) -> Markup {
    let has_error = findings.iter().any(|finding| finding.level == Level::Error);
    html! {
        @if !findings.is_empty() {
            div.notice.findings.bad[has_error].warning[!has_error] {
                p { (introduction) }
                ul { @for finding in findings { li { (prose(&finding.message)) } } }
            }
        }
    }
}

/// What a proposal does.
pub fn change(change: Change) -> Markup {
    html! { span.tag.good[change == Change::Create].bad[change == Change::Archive] { (change) } }
}

/// Who made a proposal, and when.
pub fn origin(proposal: &ProposalCard) -> Markup {
    let source = match proposal.source {
        Source::Miner => "Found by counting",
        Source::AcrossProjects => "Found in several projects",
        Source::Reviewer => "From a review",
        Source::Agent => "Proposed by an agent",
        Source::AgentEdit => "An agent's edit to its file",
        Source::FileEdit => "An edit to its file while an agent worked",
        Source::Retention => "Proposed by upkeep",
        Source::User => "Edited by you",
    };
    html! { small { (source) ", " (when(proposal.created_at)) } }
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
    let label = format!(
        "{} of the last {} went well",
        outcomes.iter().filter(|went_well| **went_well).count(),
        outcomes.len()
    );
    html! { @if !outcomes.is_empty() { span.trend role="img" aria-label=(label) title=(label) { @for went_well in outcomes { i.bad[!went_well] {} } } } }
}

/// A time for people to read. It names its zone, since a page without script cannot know theirs.
pub fn when(at: Millis) -> Markup {
    html! { time datetime=(time::iso(at)) { (time::readable(at)) } }
}

/// A review's outcome, or the kind of another line of the log.
pub fn outcome(word: &str) -> Markup {
    html! { span.tag.good[text::among(word, "saved proposed")].bad[text::among(word, "failed timed-out parked")] { (word) } }
}

/// A table, or `empty` if it has no rows. On a narrow screen each row becomes a block of labelled lines.
pub fn table(columns: &[&str], rows: Markup, empty: &str) -> Markup {
    html! {
        @if rows.0.is_empty() { p.empty { (empty) } } @else {
            div.table tabindex="0" {
                table {
                    thead { tr { @for column in columns { th scope="col" { (column) } } } }
                    tbody { (labelled(columns, &rows)) }
                }
            }
        }
    }
}

/// Gives each cell its column's name, for the style sheet. All text is escaped, so `<td` only opens a cell.
fn labelled(columns: &[&str], rows: &Markup) -> Markup {
    let mut pieces = rows.0.split("<td");
    let mut labelled = pieces.next().unwrap_or_default().to_owned();
    for (rest_of_cell, column) in pieces.zip(columns.iter().cycle()) {
        let label = html! { (column) }.into_string();
        labelled.push_str(&format!("<td data-label=\"{label}\"{rest_of_cell}"));
    }
    PreEscaped(labelled)
}

/// A secret that is shown this once.
pub fn secret(explanation: &str, secret: &str) -> Markup {
    html! { div.notice role="status" { p { (explanation) } code.secret { (secret) } } }
}
