//! Finds secrets by their prefix or by the place in which they stand.
//!
//! One pass over the text looks for keywords. A pattern is compiled and run only when its keyword
//! is there, and every pattern runs in linear time.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use aho_corasick::AhoCorasick;
use regex::bytes::{Regex, RegexBuilder};

use super::looks_random;
use super::token_formats::PREFIXES;
use crate::text::among;

pub const REDACTED: &str = "[REDACTED]";

/// How much the place alone says that a value is secret.
#[derive(Clone, Copy)]
enum Place {
    /// Only a secret stands here.
    Certain,
    /// Any value counts, short of a placeholder.
    Password,
    /// Code and prose stand here too, so the value must not read as a name or a word.
    Likely,
    /// Only a random-looking value counts.
    Possible,
}

/// A pattern whose last matching group is the secret, and the lower-case keywords that wake it.
struct Rule {
    keywords: &'static str,
    pattern: &'static str,
    place: Place,
}

/// Stands for `VALUE` in a pattern: a quoted string or a bare word.
const VALUE: &str = r#"(?:\\?"([^"\\\n]+)|'([^'\n]+)|([^\s"'`\\,;&|)\]}]+))"#;
const SECRET_NAMES: &str = "pass pwd secret token key credential auth";

const RULES: &[Rule] = &[
    Rule {
        keywords: "-----begin",
        pattern: r#"-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----(?:\s|\\[nr])*((?:[\w-]+: [^\n]*\s+)*[A-Za-z0-9+/=]{16,}(?:(?:\s|\\[nr])+[A-Za-z0-9+/=]{16,})*(?:(?:\s|\\[nr])+[A-Za-z0-9+/=\s]*(?:\\[nr])*-----END [A-Z0-9 ]*-----)?)"#,
        place: Place::Certain,
    },
    Rule {
        keywords: "private-lines",
        pattern: r"Private-Lines: \d+\s+((?:[A-Za-z0-9+/=]{8,}\s+)+)",
        place: Place::Certain,
    },
    Rule { keywords: "eyj", pattern: r"(eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,})", place: Place::Certain },
    Rule { keywords: "ls0tls1crudjt", pattern: r"(LS0tLS1CRUdJT[A-Za-z0-9+/=]{40,})", place: Place::Certain },
    Rule { keywords: ":aa", pattern: r"(\d{8,10}:AA[\w-]{30,})", place: Place::Certain },
    Rule { keywords: "://", pattern: r#"://[^\s/:@"'`]*:([^\s/"'`]+)@"#, place: Place::Password },
    Rule { keywords: "://", pattern: r"://([\w-]{16,})(?::[\w-]*)?@", place: Place::Possible },
    Rule {
        keywords: "hook",
        pattern: r"(?:hooks\.slack\.com/\w+|/api/webhooks|webhook\.office\.com/\w+|hooks\.zapier\.com/hooks/catch)/([\w/@-]{20,})",
        place: Place::Password,
    },
    Rule {
        keywords: "authorization",
        pattern: r#"(?i)authorization\\?["']?\s*[:=]\s*\\?["']?(?:\w+ )?([\w.~+/=:-]{8,})"#,
        place: Place::Likely,
    },
    Rule { keywords: "bearer", pattern: r"(?i)bearer ([\w.~+/=-]{12,})", place: Place::Likely },
    Rule {
        keywords: "cookie",
        pattern: r#"(?i)(?:cookie:|--cookie)\s*["']?([\w.-]+=[^\n"'`]{8,})"#,
        place: Place::Possible,
    },
    Rule {
        keywords: SECRET_NAMES,
        pattern: r"\b[A-Z0-9_]*(?:PASSWORD|PASSWD|PASSPHRASE|_PASS|_PWD|SSHPASS|SECRET|SECRET_KEY|TOKEN|API_?KEY|ACCESS_KEY)=VALUE",
        place: Place::Password,
    },
    Rule {
        keywords: SECRET_NAMES,
        pattern: r#"(?i)(?:password|passwd|passphrase|[_.-]pass|pwd|secret|token|credentials?|[_"]auth|(?:api|access|secret|private|account|master|signing|encryption|license|app|subscription)[_-]?key(?:[_-]?(?:base|data))?)\\?["'\]]*[ \t]*(?:=>|:=|[:=])[ \t]*VALUE"#,
        place: Place::Likely,
    },
    Rule {
        keywords: "key sig session salt secret token pat= dsn code=",
        pattern: r#"(?i)(?:key|sig|signature|session_?id|salt|_pat|[?&]code|(?:secret|token|key)[_-]\w+)\\?["']?[ \t]*[:=][ \t]*["']?([\w+/=%.~-]{20,})"#,
        place: Place::Possible,
    },
    Rule {
        keywords: "pass",
        pattern: r"(?:^|\s)--?(?:[a-z]+-)*(?:password|passwd|passphrase|storepass|keypass)[ =]VALUE",
        place: Place::Password,
    },
    Rule {
        keywords: SECRET_NAMES,
        pattern: r"(?:^|\s)--?(?:[a-z]+-)*(?:pass|token|secret|api-?key|access-key|auth)[ =]VALUE",
        place: Place::Likely,
    },
    Rule {
        keywords: "password",
        pattern: r#"(?i)password\\?["']?\s?[:=]\s?\\?["']([^\s"'\\]{8,})\\?["']"#,
        place: Place::Password,
    },
    Rule {
        keywords: "pass:",
        pattern: r"-(?:k|pass|passin|passout|password) pass:VALUE",
        place: Place::Password,
    },
    Rule {
        keywords: "mysql mariadb",
        pattern: r"\b(?:mysql|mariadb)[\w-]* (?:[^\n|;&]* )?-pVALUE",
        place: Place::Password,
    },
    Rule {
        keywords: "sshpass login mongo redis-cli sqlcmd",
        pattern: r"\b(?:(?:sshpass|login|mongo\w*) (?:[^\n|;&]* )?-p|redis-cli (?:[^\n|;&]* )?-a|sqlcmd (?:[^\n|;&]* )?-P) ?VALUE",
        place: Place::Password,
    },
    Rule {
        keywords: "curl http wget",
        pattern: r#"\b(?:curl|https?|wget) (?:(?:[^\n|;&]|\\\n)*\s)?(?:-u|-a|--user|--auth|--proxy-user)[ =]?["']?[^\s:"']+:([^\s"']+)"#,
        place: Place::Password,
    },
    Rule {
        keywords: "-stdin with-token",
        pattern: r"(?:echo|printf) (?:-n )?VALUE\S* *\|[^\n|]*--(?:password-stdin|with-token)",
        place: Place::Password,
    },
    Rule {
        keywords: "secret securestring",
        pattern: r"(?:secrets? (?:set|create|put)|create secret|-secret(?:-value)?|SecureString) (?:[^\n|;&]* )?(?:--from-literal[= ][\w.-]+=|(?:--body|-b|--value|--secret-string)[ =])VALUE",
        place: Place::Password,
    },
    Rule { keywords: "--from-literal", pattern: r"--from-literal[= ][\w.-]+=VALUE", place: Place::Likely },
    Rule {
        keywords: "twine nuget unzip zip ldap smbclient",
        pattern: r"\b(?:twine (?:[^\n|;&]* )?-p |nuget (?:[^\n|;&]* )?-k |(?:un)?zip (?:[^\n|;&]* )?-P |ldap\w+ (?:[^\n|;&]* )?-w |smbclient (?:[^\n|;&]* )?-U \S+%)VALUE",
        place: Place::Password,
    },
    Rule {
        keywords: "login htpasswd rabbitmqctl",
        pattern: r"\b(?:(?:cargo|vault) login|htpasswd -\w*b\w* \S+ \S+|rabbitmqctl (?:add_user|change_password) \S+) VALUE",
        place: Place::Likely,
    },
    Rule { keywords: "://", pattern: r"https://(\w*[A-Z]\w*)@git", place: Place::Likely },
    Rule {
        keywords: SECRET_NAMES,
        pattern: r"(?i)(?:password|passphrase|secret|token|api[ _-]?key)(?:\*\*:|:\*\*|:\r?\n)[ \t]*`?VALUE",
        place: Place::Likely,
    },
    Rule {
        keywords: SECRET_NAMES,
        pattern: r"(?im)^\|[\w *]*(?:password|passphrase|secret|token|api[ _-]?key)[ *]*\|[ \t]*`?VALUE",
        place: Place::Likely,
    },
    Rule {
        keywords: "identified password",
        pattern: r"(?i)(?:identified by|(?:with|login|encrypted) password) '([^'\n]+)'",
        place: Place::Password,
    },
    Rule {
        keywords: SECRET_NAMES,
        pattern: r"(?i)<[\w-]*(?:password|secret|token|api-?key)>([^<\n]+)</",
        place: Place::Likely,
    },
    Rule {
        keywords: SECRET_NAMES,
        pattern: r#"(?i)(?:password|passphrase|secret|token|api[ _-]?key|access[ _]key)(?: for [\w.-]+(?: [\w.-]+)?)?(?: is:?| was| to)? +["'`]?([^\s"'`]{7,}[^\s"'`.,;:)])"#,
        place: Place::Likely,
    },
];

/// `text` with each secret replaced by [`REDACTED`].
pub fn redact(text: &str) -> Cow<'_, str> {
    let mut spans = find(text);
    if spans.is_empty() {
        return Cow::Borrowed(text);
    }
    spans.sort_by_key(|span| span.start);
    let mut redacted = String::with_capacity(text.len());
    let mut copied = 0;
    for span in spans {
        if span.start >= copied {
            redacted.push_str(&text[copied..span.start]);
            redacted.push_str(REDACTED);
        }
        copied = copied.max(span.end);
    }
    Cow::Owned(redacted + &text[copied..])
}

pub fn has_secret(text: &str) -> bool {
    !find(text).is_empty()
}

fn find(text: &str) -> Vec<Range<usize>> {
    static KEYWORDS: LazyLock<(AhoCorasick, Vec<usize>)> = LazyLock::new(|| {
        let entries = RULES
            .iter()
            .enumerate()
            .flat_map(|(rule, it)| it.keywords.split(' ').map(move |word| (word, rule)));
        let (words, rules): (Vec<_>, _) = entries.unzip();
        (AhoCorasick::builder().ascii_case_insensitive(true).build(words).expect("valid keywords"), rules)
    });
    static COMPILED: [OnceLock<Regex>; RULES.len()] = [const { OnceLock::new() }; RULES.len()];

    let mut awake = [false; RULES.len()];
    for hit in KEYWORDS.0.find_overlapping_iter(text) {
        awake[KEYWORDS.1[hit.pattern()]] = true;
    }
    let mut spans = prefixed_tokens(text);
    spans.extend(awake.contains(&true).then(|| table_cells(text)).into_iter().flatten());
    for (index, rule) in RULES.iter().enumerate().filter(|(index, _)| awake[*index]) {
        let regex = COMPILED[index].get_or_init(|| {
            RegexBuilder::new(&rule.pattern.replace("VALUE", VALUE))
                .unicode(false)
                .build()
                .expect("valid pattern")
        });
        for captures in regex.captures_iter(text.as_bytes()) {
            let found = captures.iter().flatten().last().expect("a match has a group");
            let span = text.floor_char_boundary(found.start())..text.ceil_char_boundary(found.end());
            if rule.place.holds_secret(&text[span.clone()]) {
                spans.push(span);
            }
        }
    }
    spans
}

/// What stands in a Markdown table under a heading such as "Password".
fn table_cells(text: &str) -> Vec<Range<usize>> {
    let is_heading = |cell: &str| {
        let name = cell.trim_matches([' ', '*', '`']).to_lowercase().replace([' ', '-'], "_");
        among(&name, "password passphrase secret token api_key")
    };
    let (mut spans, mut column) = (Vec::new(), None);
    for line in text.lines() {
        let mut cells = line.trim_start().strip_prefix('|').into_iter().flat_map(|row| row.split('|'));
        match column {
            None => column = cells.position(is_heading),
            Some(index) => match cells.nth(index).map(|cell| cell.trim_matches([' ', '`'])) {
                Some(cell) if Place::Likely.holds_secret(cell) => {
                    let start = cell.as_ptr().addr() - text.as_ptr().addr();
                    spans.push(start..start + cell.len());
                }
                Some(_) => {}
                None => column = None,
            },
        }
    }
    spans
}

fn prefixed_tokens(text: &str) -> Vec<Range<usize>> {
    static PREFIX: LazyLock<(AhoCorasick, Vec<usize>)> = LazyLock::new(|| {
        let entries =
            PREFIXES.iter().flat_map(|(group, least)| group.split(' ').map(move |prefix| (prefix, *least)));
        let (prefixes, lengths): (Vec<_>, _) = entries.unzip();
        (AhoCorasick::new(prefixes).expect("valid prefixes"), lengths)
    });
    let bytes = text.as_bytes();
    let mut spans = Vec::new();
    let mut scanned = 0;
    for hit in PREFIX.0.find_iter(text) {
        let after_escape = text[..hit.start()].ends_with("\\n");
        let in_word = hit.start() > 0 && bytes[hit.start() - 1].is_ascii_alphanumeric() && !after_escape;
        if hit.start() < scanned || in_word {
            continue;
        }
        let is_token_byte = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_-.+=".contains(byte);
        scanned = hit.end() + bytes[hit.end()..].iter().take_while(is_token_byte).count();
        let tail = text[hit.end()..scanned].trim_end_matches('.');
        if tail.len() >= PREFIX.1[hit.pattern()] && is_generated(tail) {
            spans.push(hit.start()..hit.end() + tail.len());
        }
    }
    spans
}

/// After a known prefix little more proof is needed: only names and stand-ins pass.
fn is_generated(tail: &str) -> bool {
    let is_name = |part: &str| part.len() < 16 && !looks_random(part);
    let lower = tail.to_ascii_lowercase();
    !tail.split(['-', '_', '.', '=']).all(is_name)
        && !["xxxx", "your", "....", "placeholder"].iter().any(|it| lower.contains(it))
        || looks_random(tail)
}

impl Place {
    fn holds_secret(self, value: &str) -> bool {
        let has_random_part =
            || value.split(|c: char| !c.is_ascii_alphanumeric() && c != '-').any(looks_random);
        match self {
            Place::Certain => true,
            _ if is_placeholder(value) => false,
            Place::Password => value.len() >= 4,
            Place::Likely => value.len() >= 6 && !is_code(value) && (has_random_part() || mixes_kinds(value)),
            Place::Possible => has_random_part(),
        }
    }
}

/// Letters with digits or symbols, as in a password that a person made up.
fn mixes_kinds(value: &str) -> bool {
    let value = value.trim_end_matches('.');
    let is_identifier = value.split(['_', '-', '.', '/', ':']).count() > 2
        || value.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_');
    value.is_ascii()
        && !value.contains(' ')
        && !is_identifier
        && value.bytes().filter(u8::is_ascii_alphabetic).count() >= 4
        && value.bytes().any(|byte| byte.is_ascii_digit() || b"!@#%^".contains(&byte))
}

fn is_code(value: &str) -> bool {
    value.contains(['(', '[', '<', '{']) || value.contains("://") || value.starts_with(['/', '.', '~'])
}

fn is_placeholder(value: &str) -> bool {
    const STAND_INS: &str = "your my example sample dummy fake test testing dev demo changeme change placeholder \
        redacted secret secrets password passwd pass pwd token key api access auth value here user username admin root \
        postgres guest none null true false string env local new old the real actual secure strong super db app xxx \
        mypassword mysecret mysecretpassword mytoken supersecret yourpassword abc foo bar baz 123 1234 12345 123456 456";
    let lower = value.to_ascii_lowercase();
    let is_reference = value.starts_with(['<', '{', '[', '%', '(', '`', '*', '-', '…'])
        || value
            .strip_prefix('$')
            .is_some_and(|rest| !rest.starts_with(|c: char| c.is_ascii_digit()) || rest.len() == 1)
        || value.contains("${")
        || value.contains("$(");
    is_reference
        || ["...", "xxxx", "****", "your_", "your-", "_here", "-here"].iter().any(|mark| lower.contains(mark))
        || lower
            .split(|c: char| !c.is_ascii_alphanumeric())
            .all(|word| word.is_empty() || among(word, STAND_INS))
            && value.is_ascii()
}
