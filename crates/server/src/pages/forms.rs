//! The hidden fields of every form, and a form whose text could not be saved.

use maud::{Markup, html};
use wellworn_core::digest;

use crate::http::Request;

/// Shows that the form was served to this session.
const SESSION_FIELD: &str = "csrf";
/// Tells this showing of the form from every other. See [`super::once`].
pub const ONCE_FIELD: &str = "once";

/// Only a page that was served to this session can know it.
fn session_token(session: &str) -> String {
    digest::marker(&["form", session])
}

/// Compares digests, so that the time taken tells nothing of the secret.
pub fn is_same_secret(a: &str, b: &str) -> bool {
    digest::sha256(a) == digest::sha256(b)
}

pub fn is_signed(request: &Request, session: &str) -> bool {
    is_same_secret(request.field(SESSION_FIELD).unwrap_or_default(), &session_token(session))
}

pub fn once_field() -> Markup {
    html! { input type="hidden" name=(ONCE_FIELD) value=(digest::random_id(16)); }
}

pub fn signed(action: &str, session: &str, fields: Markup) -> Markup {
    with_token(action, &session_token(session), fields)
}

fn with_token(action: &str, token: &str, fields: Markup) -> Markup {
    html! {
        form method="post" action=(action) {
            input type="hidden" name=(SESSION_FIELD) value=(token);
            (once_field())
            (fields)
        }
    }
}

/// `address` if it is a path on this server. Browsers read `//host` and `/\host` as another site, and skip tabs.
pub fn own_address(address: &str) -> Option<&str> {
    let is_plain = address.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\');
    let is_a_path = address.starts_with('/') && !address.starts_with("//");
    if is_plain && is_a_path { Some(address) } else { None }
}

/// A posted form with an editor's text in it. Whatever page says why it failed must offer it again.
pub struct UnsavedForm {
    action: String,
    token: String,
    fields: Vec<(String, String)>,
}

/// Only a text area sends a line break, so a password is never taken for one.
fn is_text(value: &str) -> bool {
    value.contains('\n')
}

impl UnsavedForm {
    pub fn of(request: &Request) -> Option<UnsavedForm> {
        UnsavedForm::new(request.address(), request.fields())
    }

    /// The reverse of [`UnsavedForm::encoded`].
    pub fn decode(action: &str, encoded: &str) -> Option<UnsavedForm> {
        let fields: Vec<(String, String)> = serde_urlencoded::from_str(encoded).ok()?;
        UnsavedForm::new(action, &fields)
    }

    fn new(action: &str, posted: &[(String, String)]) -> Option<UnsavedForm> {
        if !posted.iter().any(|(_, value)| is_text(value)) {
            return None;
        }
        let mut form =
            UnsavedForm { action: own_address(action)?.to_owned(), token: String::new(), fields: Vec::new() };
        for (name, value) in posted {
            match name.as_str() {
                SESSION_FIELD => form.token.clone_from(value),
                ONCE_FIELD => {}
                _ => form.fields.push((name.clone(), value.clone())),
            }
        }
        Some(form)
    }

    /// The same form for another session.
    pub fn signed_for(self, session: &str) -> UnsavedForm {
        UnsavedForm { token: session_token(session), ..self }
    }

    /// Its fields as one value, for another form to carry.
    pub fn encoded(&self) -> String {
        serde_urlencoded::to_string(&self.fields).expect("pairs of texts can be encoded")
    }

    /// Its text, to be read or copied.
    pub fn text(&self) -> Markup {
        html! {
            @for (_, value) in self.fields.iter().filter(|(_, value)| is_text(value)) {
                label { "Your text" textarea rows="8" readonly { "\n" (value) } }
            }
        }
    }

    /// The form, ready to be sent again.
    pub fn again(&self) -> Markup {
        let fields = html! {
            @for (name, value) in &self.fields {
                @if is_text(value) {
                    // Browsers drop a text area's first line break.
                    label { "Your text" textarea name=(name) rows="16" spellcheck="false" { "\n" (value) } }
                } @else {
                    input type="hidden" name=(name) value=(value);
                }
            }
            button.primary { "Save" }
        };
        with_token(&self.action, &self.token, fields)
    }
}
