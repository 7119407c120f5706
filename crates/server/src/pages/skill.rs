//! One skill: whether agents get it, its text, how it has done, and what can be done to it.

use axum::response::Response;
use maud::{Markup, html};
use serde::{Deserialize, Serialize};
use wellworn_core::library::{OpenSkill, Owner, Scope, Skill, State};
use wellworn_core::service::inspection::{self, Availability, Inspection};
use wellworn_core::service::skills::{self, ChangeRequest, SkillAction};
use wellworn_core::upkeep::{SkillStats, Use};

use super::place::SkillPlace;
use super::{PageVisit, effects, widgets};
use crate::http::Result;

const OUTCOMES: usize = 60;
/// A larger file of a package is not shown.
const MAX_SHOWN_BYTES: usize = 256 << 10;

/// What has just been done to the skill. The address only picks one, so a link cannot put words on a page.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SkillNotice {
    Saved,
    Deleted,
    Restored,
    Reverted,
    Promoted,
    Moved,
    Revived,
    HandedBack,
}

#[derive(Serialize, Deserialize)]
struct NoticeQuery {
    after: SkillNotice,
    /// The notice is shown only while the skill is at this revision.
    revision: i64,
}

/// Goes to the skill's page, which then says what was done.
pub fn redirect_to(place: &SkillPlace, skill: &OpenSkill, after: SkillNotice) -> Response {
    let revision = skill.stored.as_ref().map_or(0, |stored| stored.version.generation);
    let query = serde_urlencoded::to_string(NoticeQuery { after, revision }).expect("its fields are plain");
    place.visit.redirect(&format!("{}&{query}", place.skill_path(&skill.entry, "", &[])))
}

fn notice(place: &SkillPlace, skill: &Skill) -> Option<String> {
    let query: NoticeQuery = serde_urlencoded::from_str(place.visit.request.uri.query()?).ok()?;
    if query.revision != skill.version.generation {
        return None;
    }
    let name = &skill.name;
    Some(match query.after {
        SkillNotice::Saved => format!("Saved {name}."),
        SkillNotice::Deleted => format!("Deleted {name}."),
        SkillNotice::Restored => format!("Restored {name}."),
        SkillNotice::Reverted => format!("Reverted {name}. Its history has the text from before."),
        SkillNotice::Promoted => format!("{name} is a curated skill now, and the learner leaves it alone."),
        SkillNotice::Moved if skill.shelf.scope == Scope::Personal => {
            format!("All your projects have {name} now.")
        }
        SkillNotice::Moved => format!("Only {} has {name} now.", place.workspace().project().name),
        SkillNotice::Revived => format!("Revived {name}, with a fresh record."),
        SkillNotice::HandedBack => format!("The learner may patch and retire {name} now."),
    })
}

/// A form for a change to this skill as it is now.
pub fn change_form(place: &SkillPlace, skill: &Skill, fields: Markup) -> Markup {
    let fields = html! { input type="hidden" name="revision" value=(skill.version.generation); (fields) };
    place.visit.form(&place.skill_path(skill, "", &[]), fields)
}

pub fn change(visit: &PageVisit) -> Result<Response> {
    let place = SkillPlace::of(visit)?;
    let request: ChangeRequest = visit.request.form()?;
    let (before, _) = skills::open_own(place.workspace(), place.key(), None)?;
    let notice = match request.action {
        SkillAction::Delete => SkillNotice::Deleted,
        SkillAction::Restore => SkillNotice::Restored,
        SkillAction::Undo | SkillAction::Revert => SkillNotice::Reverted,
        SkillAction::Promote if before.shelf.scope == request.scope.into() => SkillNotice::Promoted,
        SkillAction::Promote => SkillNotice::Moved,
        SkillAction::Revive => SkillNotice::Revived,
        SkillAction::Auto | SkillAction::Manual => SkillNotice::Saved,
        SkillAction::HandBack => SkillNotice::HandedBack,
    };
    let changed = skills::change(place.workspace(), place.key(), request)?;
    Ok(redirect_to(&place, &changed, notice))
}

pub fn show(visit: &PageVisit) -> Result<Response> {
    let place = SkillPlace::of(visit)?;
    let inspection = inspection::inspect(place.workspace(), place.key())?;
    let OpenSkill { entry, content, stored } = &inspection.skill;
    let notice = stored.as_ref().and_then(|skill| notice(&place, skill));
    let is_broken = matches!(inspection.availability, Availability::Broken(_));
    let page = html! {
        @if let Some(notice) = notice { p.notice role="status" { (notice) } }
        div.title {
            h1 { (entry.name) }
            @if let Some(skill) = stored { (actions(&place, skill)) }
        }
        (tags(&place, &inspection))
        p { (widgets::prose(&entry.description)) }
        (availability(&place, &inspection))
        @if !is_broken { (widgets::findings("Checking its file finds:", &inspection.findings)) }
        @if let Some(stats) = &inspection.stats { (figures(stats)) }
        h2 { "Text" }
        (widgets::file(&content.text()))
        (other_files(&place, &inspection.skill))
        @if stored.is_some() {
            (evidence(&inspection))
            (outcomes(&place, &inspection.uses))
        }
    };
    place.page(&entry.name, None, page)
}

fn tags(place: &SkillPlace, inspection: &Inspection) -> Markup {
    let entry = &inspection.skill.entry;
    let state = match inspection.availability {
        Availability::Automatic | Availability::Manual => "active",
        Availability::Deleted => "deleted",
        Availability::Broken(_) => "broken",
        Availability::Untrusted => "not trusted",
        Availability::HiddenBy(_) => "hidden",
        Availability::Misfit(_) => "does not apply here",
        Availability::Dormant => "dormant",
    };
    let is_active = matches!(inspection.availability, Availability::Automatic | Availability::Manual);
    html! {
        p.tags {
            span.tag.good[is_active].bad[!is_active] { (state) }
            span.tag { @if entry.owner == Owner::Agent { "learned" } @else { "curated" } }
            span.tag {
                (place.scope_of(entry))
                @if entry.scope == Scope::Project { " " (place.workspace().project().name) }
            }
            @if let Some(stats) = &inspection.stats {
                @if stats.is_failing && entry.state == State::Active { span.tag.bad { "failing" } }
                @if stats.is_idle { span.tag.bad { "idle for " (stats.idle_sessions) " sessions" } }
                @if !stats.stale.is_empty() { span.tag.bad { "stale" } }
            }
        }
    }
}

/// Why agents do not get the skill, or else the switch for how they get it.
fn availability(place: &SkillPlace, inspection: &Inspection) -> Markup {
    let OpenSkill { entry, stored, .. } = &inspection.skill;
    let project = &place.workspace().project().name;
    let obstacle = match &inspection.availability {
        Availability::Automatic | Availability::Manual => None,
        Availability::Deleted => Some("No agent gets this skill. Restore brings it back.".to_owned()),
        Availability::Broken(problem) => {
            Some(format!("No agent gets this skill, because its file does not load: {problem}."))
        }
        Availability::Untrusted => Some(
            "No agent gets this skill: its file in the repository is not as you trusted it. `wellworn trust` shows why."
                .to_owned(),
        ),
        Availability::HiddenBy(scope) => {
            Some(format!("In {project}, agents get the {scope} skill of the same name in place of this one."))
        }
        Availability::Misfit(why) => Some(format!("Agents are not shown this skill in {project}: {why}.")),
        Availability::Dormant => {
            let why = entry.reason.as_deref().unwrap_or("it kept failing");
            Some(format!("It is dormant, because {why}. It starts only by name until you revive it."))
        }
    };
    let is_automatic = inspection.availability == Availability::Automatic;
    html! {
        @if let Some(obstacle) = obstacle {
            p.notice.warning #obstacle { (widgets::prose(&obstacle)) }
        } @else if let Some(skill) = stored {
            section.card {
                @let action = if is_automatic { "manual" } else { "auto" };
                (change_form(place, skill, widgets::switch("Show to agent automatically", is_automatic, "action", action)))
                p.muted {
                    "When this is off, the agent gets the skill only if you name it."
                    @if skill.owner == Owner::Agent { " Changing a learned skill makes it a curated one." }
                }
            }
        }
        @if stored.is_none() { p.muted { "This skill is kept by someone else, and cannot be changed here." } }
        @for gone in inspection.stats.iter().flat_map(|stats| &stats.stale) {
            p.notice.warning { "It may be stale: " (widgets::prose(gone)) "." }
        }
    }
}

fn actions(place: &SkillPlace, skill: &Skill) -> Markup {
    let button = |action: &str, label: &str, hint: &str| {
        change_form(place, skill, html! { button name="action" value=(action) title=(hint) { (label) } })
    };
    let promotion = |scope: Scope, label: &str, hint: &str| {
        let fields = html! {
            input type="hidden" name="scope" value=(scope);
            button name="action" value="promote" title=(hint) { (label) }
        };
        change_form(place, skill, fields)
    };
    let scope = skill.shelf.scope;
    let history = html! { a.button href=(place.skill_link(skill, "/history")) { "History" } };
    if skill.is_archived() {
        let restore = html! { button.primary name="action" value="restore" { "Restore" } };
        let has_quota = place.visit.member().is_ok() && !place.is_instance();
        return html! {
            div.actions {
                (history)
                (change_form(place, skill, restore))
                @if has_quota { a.button.danger href=(place.skill_link(skill, "/erase")) { "Erase" } }
            }
        };
    }
    let delete = html! { button.danger name="action" value="delete" title="It can be restored" { "Delete" } };
    html! {
        div.actions {
            a.button href=(place.skill_link(skill, "/edit")) { "Edit" }
            (history)
            @if skill.is_live() && !place.is_instance() {
                @if skill.state == State::Dormant && scope == Scope::Project {
                    (button("revive", "Revive", "Wake it, with a fresh record"))
                }
                @if skill.owner == Owner::Agent {
                    (promotion(scope, "Promote", "Make it a curated skill, which the learner leaves alone"))
                } @else if scope == Scope::Project {
                    (button("hand-back", "Hand to the learner", "Let the learner patch and retire it"))
                }
                @if scope == Scope::Project {
                    (promotion(Scope::Personal, "Use in all projects", "Move it to your personal skills"))
                } @else if scope == Scope::Personal {
                    @let label = format!("Use only in {}", place.workspace().project().name);
                    (promotion(Scope::Project, &label, "Move it to this project's skills"))
                }
            }
            (change_form(place, skill, delete))
        }
    }
}

fn figures(stats: &SkillStats) -> Markup {
    html! {
        @if stats.uses + stats.ignored > 0 || stats.invocations > 0 {
            div.figures #record {
                div.card {
                    @match stats.success_rate {
                        Some(rate) => { b { (format!("{:.0}%", rate * 100.0)) } "Success rate" },
                        None => { b { "–" } "Too few outcomes for a rate" },
                    }
                    small { (stats.successes) " of " (stats.invocations) " with this text went well" }
                }
                @if stats.uses > 0 { div.card { b { (stats.uses) } "Uses seen" } }
                @if stats.ignored > 0 { div.card { b { (stats.ignored) } "Sent and not followed" } }
            }
        }
        @if let Some(effect) = &stats.effect {
            h2 { "Before and after" }
            section.card { (effects::picture(effect)) }
        }
    }
}

fn other_files(place: &SkillPlace, skill: &OpenSkill) -> Markup {
    let names = skill.content.other_file_names();
    html! {
        @if !names.is_empty() {
            h2 { "Other files " span.count { (names.len()) } }
            ul.rows.files {
                @for name in &names {
                    li { a href=(place.link(&place.skill_path(&skill.entry, "/file", &[("path", name)]))) { code { (name) } } }
                }
            }
        }
    }
}

pub fn other_file(visit: &PageVisit) -> Result<Response> {
    let place = SkillPlace::of(visit)?;
    let skill = skills::open(place.workspace(), place.key())?;
    let path = visit.request.query("path").unwrap_or_default();
    let bytes = inspection::other_file(place.workspace(), &skill, path)?;
    let text =
        str::from_utf8(&bytes).ok().filter(|text| text.len() <= MAX_SHOWN_BYTES && !text.contains('\0'));
    let content = html! {
        h1 { (path) }
        @match text {
            Some(text) => (widgets::file(text)),
            None => p.empty { "This file has " (bytes.len()) " bytes. It is not text, or is too long to show." },
        }
    };
    place.page(path, Some(&skill.entry), content)
}

fn evidence(inspection: &Inspection) -> Markup {
    html! {
        @if !inspection.evidence.is_empty() { h2 { "Evidence" } }
        @for proposal in inspection.evidence.iter().rev() {
            section.card {
                p { (widgets::change(proposal.action)) " " (widgets::origin(proposal)) }
                (widgets::evidence(proposal))
            }
        }
    }
}

fn outcomes(place: &SkillPlace, uses: &[Use]) -> Markup {
    let recent = &uses[uses.len().saturating_sub(OUTCOMES)..];
    let judged: Vec<bool> = recent.iter().filter_map(|used| used.succeeded).collect();
    let rows = html! {
        @for used in recent.iter().rev() {
            tr {
                td { (widgets::when(used.at)) }
                td {
                    @match used.succeeded {
                        Some(true) => span.tag.good { "succeeded" },
                        Some(false) => span.tag.bad { "failed" },
                        None => span.tag { "not counted" },
                    }
                }
                td { (used.revision) }
                td.wide { (used.why) }
            }
        }
    };
    html! {
        h2 { "Outcomes " (widgets::trend(&judged)) }
        @if place.is_instance() { p.muted { "These are from every account. They do not say from which." } }
        (widgets::table(&["When", "Outcome", "Revision", "Why"], rows, "It has not been used yet."))
    }
}
