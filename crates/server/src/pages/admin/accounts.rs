//! The server's accounts. An address holds an account's id, so that a page which was left open cannot act
//! on a newer account of the same name.

use axum::response::Response;
use maud::{Markup, html};
use wellworn_core::instance::{Account, AccountChange, Charged};

use super::{ACCOUNTS, page};
use crate::http::{Problem, Result};
use crate::pages::account::storage_meter;
use crate::pages::{PageVisit, widgets};

fn path(account: &Account) -> String {
    format!("{}/{}", ACCOUNTS.path, account.id)
}

/// The `{account}` in the path.
fn addressed(visit: &PageVisit) -> Result<Account> {
    let found = visit.member()?.instance.members().find(visit.request.segment("account"))?;
    found.ok_or_else(|| {
        Problem::not_found(
            "That account has been deleted. Nothing was done to any newer account of its name.",
        )
    })
}

fn tags(account: &Account) -> Markup {
    html! {
        @if account.is_admin { " " span.tag { "administrator" } }
        @if account.is_disabled { " " span.tag.bad { "disabled" } }
        @if account.password_hash.is_none() { " " span.tag { "no password" } }
    }
}

fn invite_and_delete(visit: &PageVisit, account: &Account) -> Markup {
    let path = path(account);
    html! {
        @if !account.is_disabled {
            (visit.form(&format!("{path}/invite"), html! { button aria-label={ "Invite " (account.name) } { "Invite" } }))
        }
        a.button.danger href=(visit.link(&format!("{path}/delete"))) aria-label={ "Delete " (account.name) } { "Delete" }
    }
}

pub fn list(visit: &PageVisit) -> Result<Response> {
    let rows = html! {
        @for Charged { account, usage, storage } in visit.member()?.instance.accounts_with_usage()? {
            tr {
                td.wide { a href=(visit.link(&path(&account))) { (account.name) } (tags(&account)) }
                td { @if account.learning { span.tag.good { "on" } } @else { span.tag { "off" } } }
                td.bad[storage.is_nearly_full()] { (storage) }
                td { (usage.total()) @if usage.cached > 0 { " " small { "(" (usage.cached) " cached)" } } }
                td { @if let Some(usd) = usage.usd { (format!("${usd:.2}")) } }
                td { div.actions { (invite_and_delete(visit, &account)) } }
            }
        }
    };
    let content = html! {
        section.card {
            (visit.form(ACCOUNTS.path, html! {
                label { "Name" input name="name" value=[visit.typed("name")] autocapitalize="none" required; }
                label.check { input type="checkbox" name="is_admin" value="true" checked[visit.typed("is_admin").is_some()]; "Administrator" }
                button.primary { "Add account" }
            }))
        }
        (widgets::table(&["Account", "Learning", "Storage", "Tokens, 30 days", "Cost", "Actions"], rows, ""))
    };
    page(visit, ACCOUNTS, None, content)
}

pub fn show(visit: &PageVisit) -> Result<Response> {
    account_page(visit, &addressed(visit)?, html! {})
}

fn account_page(visit: &PageVisit, account: &Account, news: Markup) -> Result<Response> {
    let switch = |label: &str, is_on: bool, field: &str| {
        visit.form(&path(account), widgets::switch(label, is_on, field, &(!is_on).to_string()))
    };
    let content = html! {
        (news)
        div.title { h2 { (account.name) (tags(account)) } div.actions { (invite_and_delete(visit, account)) } }
        section.card { "Storage: " (storage_meter(visit.member()?.storage(account)?)) }
        section.card {
            (switch("Administrator", account.is_admin, "is_admin"))
            p.muted { "An administrator sets the limits, and manages accounts and instance skills." }
        }
        section.card {
            (switch("Disabled", account.is_disabled, "is_disabled"))
            p.muted { "A disabled account keeps all that it has, but cannot sign in, and its tokens are refused." }
        }
    };
    page(visit, ACCOUNTS, None, content)
}

pub fn add(visit: &PageVisit) -> Result<Response> {
    let name = visit.request.field("name").unwrap_or_default().trim();
    let is_admin = visit.request.field("is_admin") == Some("true");
    let account = visit.member()?.instance.members().add(name, is_admin)?;
    show_new_invitation(visit, &account)
}

pub fn change(visit: &PageVisit) -> Result<Response> {
    let member = visit.member()?;
    let switched = |field| visit.request.field(field).map(|value| value == "true");
    let change = AccountChange { is_admin: switched("is_admin"), is_disabled: switched("is_disabled") };
    let account = member.instance.members().change(&addressed(visit)?, change)?;
    let has_stepped_down = account.id == member.account.id && !account.is_admin;
    let next_page = if has_stepped_down { "/account".to_owned() } else { path(&account) };
    Ok(visit.redirect(&format!("{next_page}?done=saved")))
}

pub fn invite(visit: &PageVisit) -> Result<Response> {
    show_new_invitation(visit, &addressed(visit)?)
}

fn show_new_invitation(visit: &PageVisit, account: &Account) -> Result<Response> {
    let explanation = format!(
        "Send this link to {}, who chooses a password there. It works once, for 24 hours, and ends any earlier link.",
        account.name
    );
    let link = visit.member()?.invite(account)?;
    account_page(visit, account, widgets::secret(&explanation, &link))
}

pub fn confirm_deletion(visit: &PageVisit) -> Result<Response> {
    let account = addressed(visit)?;
    let content = html! {
        section.card {
            h2 { "Delete " (account.name) "?" }
            p { "Its skills, history, conversations and tokens are erased. This cannot be undone." }
            div.actions {
                (visit.form(&format!("{}/delete", path(&account)), html! { button.danger { "Delete the account" } }))
                a.button href=(visit.link(ACCOUNTS.path)) { "Cancel" }
            }
        }
    };
    page(visit, ACCOUNTS, None, content)
}

pub fn delete(visit: &PageVisit) -> Result<Response> {
    visit.member()?.instance.members().delete(&addressed(visit)?)?;
    Ok(visit.redirect("/admin/accounts?done=deleted"))
}
