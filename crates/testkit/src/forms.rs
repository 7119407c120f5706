//! Reads the forms on one of our pages, to send them as a browser would.

pub struct PageForm {
    pub action: String,
    /// Its hidden fields, encoded for a request's body.
    pub hidden: String,
    pub markup: String,
}

/// The forms that are posted, in their order.
pub fn forms_on(page: &str) -> Vec<PageForm> {
    let mut forms = Vec::new();
    for after_start in page.split(r#"<form method="post""#).skip(1) {
        let markup = after_start.split("</form>").next().unwrap();
        let mut hidden = Vec::new();
        for input in markup.split(r#"<input type="hidden""#).skip(1) {
            hidden.push(format!("{}={}", attribute(input, "name"), url_encoded(&attribute(input, "value"))));
        }
        forms.push(PageForm {
            action: attribute(markup, "action"),
            hidden: hidden.join("&"),
            markup: markup.into(),
        });
    }
    forms
}

/// Of the tag within which `markup` starts. Empty if it has none.
fn attribute(markup: &str, name: &str) -> String {
    let tag = markup.split('>').next().unwrap();
    let Some((_, after_quote)) = tag.split_once(&format!(r#" {name}=""#)) else { return String::new() };
    let escaped = after_quote.split('"').next().unwrap();
    escaped.replace("&quot;", "\"").replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
}

pub fn url_encoded(text: &str) -> String {
    text.bytes().map(|byte| format!("%{byte:02X}")).collect()
}
