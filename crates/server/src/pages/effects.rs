//! How often a skill's trouble came up before the skill was made, and since, as a picture.

use axum::response::Response;
use maud::{Markup, html};
use wellworn_core::service::outcomes;
use wellworn_core::text;
use wellworn_core::upkeep::{Effect, Period, PreventedTrouble};

use super::PageVisit;
use super::place::SkillPlace;
use crate::http::Result;

pub fn list(visit: &PageVisit) -> Result<Response> {
    let place = SkillPlace::of(visit)?;
    let mut measured = Vec::new();
    for stats in outcomes::all_stats(place.workspace())? {
        if let Some(effect) = stats.effect {
            measured.push((stats.entry, effect));
        }
    }
    measured.sort_by_key(|(_, effect)| effect.is_too_early);
    let content = html! {
        h1 { "Before and after" }
        p.muted {
            "For each skill that answers a failure or a correction, the share of sessions in which that came up. "
            "It is a comparison, not a proof: a fix to the project itself lowers it too."
        }
        @if measured.is_empty() { p.empty { "No skill here answers a failure or a correction yet." } }
        @for (entry, effect) in &measured {
            section.card {
                h2 { a href=(place.skill_link(entry, "")) { (entry.name) } }
                (picture(effect))
            }
        }
    };
    place.page("Before and after", None, content)
}

/// Two bars on one scale, from no session to all of them. The labels say all that the bars show.
pub fn picture(effect: &Effect) -> Markup {
    let trouble = match effect.trouble {
        PreventedTrouble::Failure => "its failure came up",
        PreventedTrouble::Correction => "you had to say it",
    };
    html! {
        figure.effect {
            figcaption.muted {
                "Sessions in which " (trouble) ". "
                @if effect.is_too_early { span.tag { "too early to tell" } }
            }
            div.before { (bar("Before", effect.before)) }
            div.early[effect.is_too_early] { (bar("Since", effect.since)) }
        }
    }
}

/// The content security policy forbids a `style`, so the length is an attribute of the SVG.
fn bar(label: &str, period: Period) -> Markup {
    let percent = 100.0 * period.share_affected();
    html! {
        span { (label) }
        svg width="100%" height="22" aria-hidden="true" {
            rect.all width="100%" height="22" rx="4" {}
            @for tick in ["25%", "50%", "75%"] { line x1=(tick) x2=(tick) y1="0" y2="22" {} }
            rect.affected width=(format!("{percent:.1}%")) height="22" rx="4" {}
        }
        span {
            @if period.sessions == 0 {
                span.muted { "No sessions" }
            } @else {
                b { (format!("{percent:.0}%")) } " " small { (period.affected) " of " (text::count(period.sessions, "session")) }
            }
        }
    }
}
