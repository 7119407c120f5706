//! An account's own tokens, password and session.

use axum::response::Response;
use maud::{Markup, html};
use serde::Deserialize;
use wellworn_core::instance::Credential;

use super::layout::Section;
use super::{PageVisit, SessionCookie, sign_in, widgets};
use crate::http::Result;
use crate::passwords;

#[derive(Deserialize)]
struct NewTokenForm {
    label: String,
}

#[derive(Deserialize)]
struct NewPassword {
    current: String,
    password: String,
}

pub fn show(visit: &PageVisit) -> Result<Response> {
    page(visit, html! {})
}

fn page(visit: &PageVisit, news: Markup) -> Result<Response> {
    let member = visit.member()?;
    let rows = html! {
        @for token in member.instance.credentials().tokens(&member.account)? {
            tr {
                td.wide { (token.label) }
                td { (widgets::when(token.created_at)) }
                td { (visit.form(&format!("/account/tokens/{}/revoke", token.id), html! { button.danger aria-label={ "Revoke " (token.label) } { "Revoke" } })) }
            }
        }
    };
    let content = html! {
        div.title { h1 { (member.account.name) } (visit.form("/sign-out", html! { button { "Sign out" } })) }
        (news)
        h2 { "API tokens" }
        (widgets::table(&["Label", "Made (UTC)", "Action"], rows, "An agent needs a token to use this account."))
        section.card { (visit.form("/account/tokens", html! { label { "Label" input name="label" required; } button.primary { "Make a token" } })) }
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

pub fn issue_token(visit: &PageVisit) -> Result<Response> {
    let member = visit.member()?;
    let (_, token) = member.instance.credentials().issue(
        &member.account,
        Credential::Token,
        &visit.request.form::<NewTokenForm>()?.label,
    )?;
    page(visit, widgets::secret("Copy the token now. It is not shown again.", &token))
}

pub fn revoke_token(visit: &PageVisit) -> Result<Response> {
    visit.member()?.revoke(visit.request.segment("id"))?;
    Ok(visit.redirect("/account?done=deleted"))
}

pub fn change_password(visit: &PageVisit) -> Result<Response> {
    let (member, NewPassword { current, password }) = (visit.member()?, visit.request.form()?);
    let account = passwords::check(member.instance, &member.account.name, &current)?;
    member.instance.credentials().set_password_hash(&account, &passwords::hash(&password)?)?;
    sign_in::start_session(member.server, member.instance, &account)
}

pub fn sign_out(visit: &PageVisit) -> Result<Response> {
    let member = visit.member()?;
    member.instance.credentials().spend(visit.session)?;
    Ok(SessionCookie::of(member.server).start(""))
}
