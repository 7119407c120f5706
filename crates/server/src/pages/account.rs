//! An account's own tokens, storage, password and session.

use axum::response::{Redirect, Response};
use maud::{Markup, html};
use wellworn_core::instance::StorageUse;

use super::layout::Section;
use super::{PageVisit, SessionCookie, sign_in, widgets};
use crate::http::Result;
use crate::passwords;

pub fn show(visit: &PageVisit) -> Result<Response> {
    page(visit, html! {})
}

fn page(visit: &PageVisit, news: Markup) -> Result<Response> {
    let member = visit.member()?;
    let storage = member.storage(&member.account)?;
    let content = html! {
        div.title { h1 { (member.account.name) } (visit.form("/sign-out", html! { button { "Sign out" } })) }
        (news)
        h2 { "API tokens" }
        (tokens(visit)?)
        section.card {
            (visit.form("/account/tokens", html! {
                label { "Label" input name="label" value=[visit.typed("label")] required; }
                button.primary { "Make a token" }
            }))
        }
        h2 { "Storage" }
        section.card {
            p { (storage_meter(storage)) }
            p.muted {
                "Skills with their history, proposals, and conversations that wait for review count. "
                "When it is full, what you have keeps working, and new text is refused. "
                "To make room, delete a skill and then press Erase on its page, or ask an administrator to raise the quota."
            }
        }
        h2 { "Password" }
        section.card {
            (visit.form("/account/password", html! {
                label { "Current password" input type="password" name="current" autocomplete="current-password" required; }
                (sign_in::new_password_field())
                p.muted { "Changing it signs you out everywhere else." }
                button { "Change password" }
            }))
        }
    };
    visit.page(Section::Account, "Account", content)
}

pub fn storage_meter(storage: StorageUse) -> Markup {
    html! {
        meter value=(storage.used_bytes) max=(storage.quota_bytes) aria-hidden="true" {}
        " " span.bad[storage.is_nearly_full()] { (storage) }
    }
}

fn tokens(visit: &PageVisit) -> Result<Markup> {
    let member = visit.member()?;
    let rows = html! {
        @for token in member.instance.credentials().tokens(&member.account)? {
            @let revoke = html! { button.danger aria-label={ "Revoke " (token.label) } { "Revoke" } };
            tr {
                td.wide { (token.label) }
                td { (widgets::when(token.created_at)) }
                td { (token.made_by.as_deref().unwrap_or("you")) }
                td { (visit.form(&format!("/account/tokens/{}/revoke", token.id), revoke)) }
            }
        }
    };
    Ok(widgets::table(
        &["Label", "Made", "By", "Action"],
        rows,
        "An agent needs a token to use this account.",
    ))
}

/// Tells a member, on every page, of the tokens that someone else has made for their account.
pub fn unseen_tokens(visit: &PageVisit) -> Result<Markup> {
    let Ok(member) = visit.member() else { return Ok(html! {}) };
    let credentials = member.instance.credentials();
    let unseen = credentials.unseen_tokens(&member.account)?;
    if unseen.is_empty() {
        return Ok(html! {});
    }
    let live = credentials.tokens(&member.account)?;
    Ok(html! {
        @for token in unseen {
            @let is_live = live.iter().any(|live| live.id == token.id);
            @let path = format!("/account/tokens/{}", token.id);
            div.notice.warning {
                p {
                    "An API token for your account was made by " b { (token.made_by.unwrap_or_default()) } ", "
                    (widgets::when(token.created_at))
                    @if !token.label.is_empty() { ", with the label “" (token.label) "”" } ". "
                    @if is_live { "Whoever holds it can read and change your skills." } @else { "It has been revoked since." }
                }
                div.actions {
                    (visit.form(&format!("{path}/seen"), html! { button { "I have seen this" } }))
                    @if is_live { (visit.form(&format!("{path}/revoke"), html! { button.danger { "Revoke it" } })) }
                }
            }
        }
    })
}

pub fn issue_token(visit: &PageVisit) -> Result<Response> {
    let member = visit.member()?;
    let made = member.make_token(&member.account, visit.request.field("label").unwrap_or_default())?;
    page(visit, widgets::secret("Copy the token now. It is not shown again.", &made.token))
}

pub fn mark_token_seen(visit: &PageVisit) -> Result<Response> {
    let member = visit.member()?;
    member.instance.credentials().mark_seen(&member.account, visit.request.segment("id"))?;
    Ok(visit.redirect("/account"))
}

pub fn revoke_token(visit: &PageVisit) -> Result<Response> {
    let member = visit.member()?;
    let token_id = visit.request.segment("id");
    member.revoke(token_id)?;
    member.instance.credentials().mark_seen(&member.account, token_id)?;
    Ok(visit.redirect("/account?done=revoked"))
}

pub fn change_password(visit: &PageVisit) -> Result<Response> {
    let member = visit.member()?;
    let current = visit.request.field("current").unwrap_or_default();
    let account = passwords::check(member.instance, &member.account.name, current)?;
    let hash = passwords::hash(visit.request.field("password").unwrap_or_default())?;
    let credentials = member.instance.credentials();
    credentials.set_password_hash(&account, &hash)?;
    let session = credentials.start_session(&account)?;
    Ok(SessionCookie::of(member.server).set(&session, visit.redirect("/account?done=password-changed")))
}

pub fn sign_out(visit: &PageVisit) -> Result<Response> {
    let member = visit.member()?;
    member.instance.credentials().spend(visit.session)?;
    Ok(SessionCookie::of(member.server).set("", Redirect::to("/sign-in")))
}
