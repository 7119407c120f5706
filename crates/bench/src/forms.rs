//! The pages' forms, for the `routes` suite. Each is taken from its page and sent as a browser would send it.

use anyhow::{Context, Result};
use serde_json::json;
use wellworn_testkit::{HttpClient, HttpReply, Served, forms_on, url_encoded};

use crate::routes::Times;

const PASSWORD: &str = "a-long-enough-password";

/// The administrator at a browser.
pub struct Visitor {
    pub browser: HttpClient,
    without_session: HttpClient,
    api: HttpClient,
}

/// Whether `action` is an address of `route`, such as `/skills/ship?id=1` of `/skills/{name}`.
fn is_of_route(action: &str, route: &str) -> bool {
    let parts: Vec<&str> = action.split('?').next().unwrap_or_default().split('/').collect();
    let slots: Vec<&str> = route.split('/').collect();
    parts.len() == slots.len()
        && parts.iter().zip(slots).all(|(part, slot)| *part == slot || slot.starts_with('{'))
}

fn file_field(name: &str, body: &str) -> String {
    format!(
        "file={}",
        url_encoded(&format!("---\nname: {name}\ndescription: Use for {name}.\n---\n{body}\n"))
    )
}

impl Visitor {
    pub fn new(server: &Served, api: &HttpClient) -> Visitor {
        Visitor { browser: server.client(), without_session: server.client(), api: api.clone() }
    }

    /// Ends signed in. `name` is for the skills, accounts and providers that it makes.
    pub fn send_each_form(&mut self, times: &mut Times, name: &str) -> Result<()> {
        self.sign_in_each_way(times)?;
        self.change_skills(times, name)?;
        self.decide_proposals(times, name)?;
        self.administer(times, name)
    }

    /// Opens `page`, and sends the last form there that posts to `route` and holds the text `hint`.
    fn submit(
        &mut self,
        times: &mut Times,
        page: &str,
        route: &str,
        hint: &str,
        typed: &str,
    ) -> Result<HttpReply> {
        let mut forms = forms_on(&self.browser.send(&format!("GET {page}"), "").text);
        for form in &mut forms {
            if form.action.is_empty() {
                form.action = page.to_owned();
            }
        }
        forms.retain(|form| is_of_route(&form.action, route) && form.markup.contains(hint));
        let form = forms.pop().with_context(|| format!("{page} has no form for {route}"))?;
        let request = format!("POST {}", form.action);
        let body = format!("{}&{typed}", form.hidden);
        let reply = times.send(&self.browser, &format!("POST {route}"), &request, &body)?;
        times.send(&self.browser, "POST of any form, sent again", &request, &body)?;
        if let Some((cookie, _)) = reply.header("set-cookie").split_once(';') {
            self.browser = self.without_session.with("cookie", cookie);
        }
        Ok(reply)
    }

    fn sign_in_each_way(&mut self, times: &mut Times) -> Result<()> {
        let invitation = self.api.ok("POST /v1/admin/accounts/admin/invitation", "");
        let (_, query) =
            invitation["link"].as_str().and_then(|link| link.split_once('?')).context("no link")?;
        let password = format!("password={PASSWORD}");
        self.submit(times, &format!("/welcome?{query}"), "/welcome", "", &password)?;
        self.submit(times, "/account", "/account/password", "", &format!("current={PASSWORD}&{password}"))?;
        self.submit(times, "/account", "/sign-out", "", "")?;
        self.submit(times, "/sign-in", "/sign-in", "", &format!("name=admin&{password}"))?;
        self.submit(times, "/account", "/account/tokens", "", "label=short-lived")?;
        self.submit(times, "/account", "/account/tokens/{id}/revoke", "short-lived", "")?;
        Ok(())
    }

    fn change_skills(&mut self, times: &mut Times, name: &str) -> Result<()> {
        self.submit(times, "/?project=default", "/learning", "", "on=true")?;
        self.submit(
            times,
            "/new-skill",
            "/new-skill",
            "",
            &format!("name={name}&{}", file_field(name, "One.")),
        )?;
        let page = format!("/skills/{name}");
        self.submit(times, &format!("{page}/edit"), "/skills/{name}/edit", "", &file_field(name, "Two."))?;
        self.submit(times, &page, "/skills/{name}", r#"value="delete""#, "action=delete")?;
        Ok(())
    }

    fn decide_proposals(&mut self, times: &mut Times, name: &str) -> Result<()> {
        for decision in ["approve", "reject"] {
            let name = format!("{name}-{decision}");
            let body = format!("Run `make {name}`.");
            let offer = json!({"name": name, "description": format!("Use for {name}."), "body": body});
            let offered = self.api.ok("POST /v1/proposals", offer);
            let editor = format!("/proposals/{}/edit", offered["id"].as_str().context("no id")?);
            self.submit(
                times,
                &editor,
                "/proposals/{id}/edit",
                "",
                &file_field(&name, &format!("{body} Twice.")),
            )?;
            self.submit(times, "/proposals", &format!("/proposals/{{id}}/{decision}"), &name, "")?;
        }
        Ok(())
    }

    fn administer(&mut self, times: &mut Times, name: &str) -> Result<()> {
        self.submit(times, "/admin", "/admin", "", "server.keep_hours=100")?;
        self.submit(
            times,
            "/admin",
            "/admin/providers",
            "",
            &format!("name={name}&base_url=http://127.0.0.1:9"),
        )?;
        self.submit(times, "/admin", "/admin/providers/{name}/delete", name, "")?;
        self.submit(
            times,
            "/admin/skill",
            "/admin/skill",
            "",
            &format!("name={name}&{}", file_field(name, "Shared.")),
        )?;
        self.api.ok(&format!("DELETE /v1/admin/skills/{name}"), "");

        let added = self.submit(times, "/admin/accounts", "/admin/accounts", "", &format!("name={name}"))?;
        let route = "/admin/accounts/{account}";
        let switch = forms_on(&added.text).into_iter().find(|form| is_of_route(&form.action, route));
        let page = switch.context("the new account has no page")?.action;
        self.submit(times, &page, &format!("{route}/invite"), "", "")?;
        self.submit(times, &page, route, "", "is_disabled=true")?;
        self.submit(times, &format!("{page}/delete"), &format!("{route}/delete"), "", "")?;
        Ok(())
    }
}
