//! A browser tab, as far as pages without script need one: it follows links and sends forms.

use wellworn_testkit::HttpClient;

use crate::fixture::{attributes, url_encoded};

/// A page that stays as it was loaded, whatever happens elsewhere. Each action gives the next page.
pub struct Tab {
    browser: HttpClient,
    pub status: u16,
    pub html: String,
}

/// What a person reads of some markup.
fn words_of(html: &str) -> String {
    let pieces = html.split('<').map(|piece| piece.split_once('>').map_or(piece, |(_, text)| text));
    unescaped(&pieces.collect::<String>())
}

fn unescaped(text: &str) -> String {
    text.replace("&quot;", "\"").replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
}

/// The opening tag of the first element of this kind whose text or `aria-label` is `label`.
fn opening_tag<'h>(html: &'h str, kind: &str, label: &str) -> Option<&'h str> {
    for element in html.split(&format!("<{kind} ")).skip(1) {
        let (tag, rest) = element.split_once('>')?;
        let text = words_of(rest.split(&format!("</{kind}>")).next()?);
        if text == label || attribute(tag, "aria-label").is_some_and(|value| value == label) {
            return Some(tag);
        }
    }
    None
}

fn attribute(tag: &str, name: &str) -> Option<String> {
    attributes(tag, &format!("{name}=\"")).first().map(|value| unescaped(value))
}

impl Tab {
    pub fn open(browser: &HttpClient, address: &str) -> Tab {
        Tab::load(browser, &format!("GET {}", address.split('#').next().unwrap()), String::new())
    }

    fn load(browser: &HttpClient, route: &str, body: String) -> Tab {
        let reply = browser.send(route, body);
        if reply.status == 303 {
            return Tab::open(browser, reply.header("location"));
        }
        // Buttons without attributes are found like the others.
        Tab {
            browser: browser.clone(),
            status: reply.status,
            html: reply.text.replace("<button>", "<button >"),
        }
    }

    fn main(&self) -> &str {
        self.html.split_once("<main").unwrap().1
    }

    #[track_caller]
    pub fn says(&self, words: &str) -> &Tab {
        assert!(words_of(self.main()).contains(words), "{words:?} is not in: {}", words_of(self.main()));
        self
    }

    #[track_caller]
    pub fn omits(&self, words: &str) -> &Tab {
        assert!(!words_of(self.main()).contains(words), "{words:?} is in: {}", words_of(self.main()));
        self
    }

    pub fn has_button(&self, label: &str) -> bool {
        opening_tag(self.main(), "button", label).is_some()
    }

    #[track_caller]
    pub fn follow(&self, label: &str) -> Tab {
        let Some(link) = opening_tag(self.main(), "a", label) else {
            panic!("no link {label}: {}", self.main())
        };
        Tab::open(&self.browser, &attribute(link, "href").unwrap())
    }

    #[track_caller]
    pub fn press(&self, button: &str) -> Tab {
        self.fill_and_press(&[], button)
    }

    /// Sends the form that has this button. The other fields keep what the page put into them.
    #[track_caller]
    pub fn fill_and_press(&self, typed: &[(&str, &str)], button: &str) -> Tab {
        let mut forms = self.main().split("<form ").skip(1).map(|rest| rest.split("</form>").next().unwrap());
        let Some(form) = forms.find(|form| opening_tag(form, "button", button).is_some()) else {
            panic!("no button {button}: {}", self.main())
        };
        let mut tags: Vec<&str> =
            form.split("<input ").skip(1).map(|rest| rest.split('>').next().unwrap()).collect();
        tags.extend(opening_tag(form, "button", button));
        let mut fields = Vec::new();
        for tag in tags {
            if let Some(name) = attribute(tag, "name") {
                fields.push((name, attribute(tag, "value").unwrap_or_default()));
            }
        }
        if let Some((_, rest)) = form.split_once("<textarea") {
            let text = rest.split_once('>').unwrap().1.split("</textarea>").next().unwrap();
            fields.push(("file".to_owned(), unescaped(text)));
        }
        for (name, value) in typed {
            fields.retain(|(known, _)| known != name);
            fields.push((name.to_string(), value.to_string()));
        }
        let mut body = Vec::new();
        for (name, value) in fields {
            let with_crlf = value.replace("\r\n", "\n").replace('\n', "\r\n");
            body.push(format!("{name}={}", url_encoded(&with_crlf)));
        }
        Tab::load(&self.browser, &format!("POST {}", attribute(form, "action").unwrap()), body.join("&"))
    }

    /// In an editor.
    #[track_caller]
    pub fn save(&self, file: &str) -> Tab {
        self.fill_and_press(&[("file", file)], "Save")
    }
}
