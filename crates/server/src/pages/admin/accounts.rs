use axum::response::Response;
use maud::{Markup, html};
use serde::Deserialize;
use wellworn_core::instance::{Account, Charged};

use super::{ACCOUNTS, page};
use crate::http::{Problem, Result};
use crate::pages::visit::encoded;
use crate::pages::{PageVisit, widgets};

#[derive(Deserialize)]
struct NewAccountForm {
    name: String,
    #[serde(default)]
    is_admin: bool,
}

fn path(account: &Account, action: &str) -> String {
    format!("{}/{}/{action}", ACCOUNTS.path, encoded(&account.name))
}

fn named(visit: &PageVisit) -> Result<Account> {
    visit.member()?.account_named(visit.request.segment("account"))
}

pub fn list(visit: &PageVisit) -> Result<Response> {
    listed(visit, html! {}, None)
}

fn listed(visit: &PageVisit, news: Markup, problem: Option<&Problem>) -> Result<Response> {
    let rows = html! {
        @for Charged { account, usage } in visit.member()?.instance.accounts_with_usage()? {
            tr {
                td.wide { (account.name) @if account.is_admin { " " span.tag { "administrator" } } }
                td { @if account.learning { span.tag.good { "on" } } @else { span.tag { "off" } } }
                td { (usage.total()) }
                td { (usage.cached) }
                td { @if let Some(usd) = usage.usd { (format!("${usd:.2}")) } }
                td { div.actions {
                    (visit.form(&path(&account, "invite"), html! { button aria-label={ "Invite " (account.name) } { "Invite" } }))
                    a.button.danger href=(visit.link(&path(&account, "delete"))) aria-label={ "Delete " (account.name) } { "Delete" }
                } }
            }
        }
    };
    let content = html! {
        (news)
        section.card {
            (visit.form(ACCOUNTS.path, html! {
                label { "Name" input name="name" autocapitalize="none" required; }
                label.check { input type="checkbox" name="is_admin" value="true"; "Administrator" }
                button.primary { "Add account" }
            }))
        }
        (widgets::table(&["Account", "Learning", "Tokens, 30 days", "Cached", "Cost", "Actions"], rows, ""))
    };
    page(visit, ACCOUNTS, problem, content)
}

pub fn add(visit: &PageVisit) -> Result<Response> {
    let NewAccountForm { name, is_admin } = visit.request.form()?;
    match visit.member()?.instance.members().add(name.trim(), is_admin) {
        Ok(account) => invited(visit, &account),
        Err(error) => listed(visit, html! {}, Some(&error.into())),
    }
}

pub fn invite(visit: &PageVisit) -> Result<Response> {
    invited(visit, &named(visit)?)
}

fn invited(visit: &PageVisit, account: &Account) -> Result<Response> {
    let explanation = format!(
        "Send this link to {}, who chooses a password there. It works once, for 24 hours.",
        account.name
    );
    listed(visit, widgets::secret(&explanation, &visit.member()?.invite(account)?), None)
}

pub fn confirm_deletion(visit: &PageVisit) -> Result<Response> {
    let account = named(visit)?;
    let content = html! {
        section.card {
            h2 { "Delete " (account.name) "?" }
            p { "Its skills, history, conversations and tokens are erased. This cannot be undone." }
            div.actions {
                (visit.form(&path(&account, "delete"), html! { button.danger { "Delete the account" } }))
                a.button href=(visit.link(ACCOUNTS.path)) { "Cancel" }
            }
        }
    };
    page(visit, ACCOUNTS, None, content)
}

pub fn delete(visit: &PageVisit) -> Result<Response> {
    visit.member()?.instance.members().delete(&named(visit)?)?;
    Ok(visit.redirect("/admin/accounts?done=deleted"))
}
