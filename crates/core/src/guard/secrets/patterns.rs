//! Secrets that are known by their place in a command or a format.
//!
//! A pattern is compiled and run only when one of its keywords is in the text.

use std::sync::{LazyLock, OnceLock};

use regex::bytes::{Regex, RegexBuilder};

use super::value::Suspicion;

/// A pattern whose last matching group is the secret, and the lower-case keywords that wake it.
struct SecretPattern {
    keywords: &'static str,
    pattern: &'static str,
    place: Suspicion,
}

/// Stands for `VALUE` in a pattern: a quoted string or a bare word.
const VALUE: &str = r#"(?:\\?"([^"\\\n]+)|'([^'\n]+)|([^\s"'`\\,;&|)\]}]+))"#;

const RULES: &[SecretPattern] = &[
    SecretPattern {
        keywords: "-----begin",
        pattern: r#"-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----(?:\s|\\[nr])*((?:[\w-]+: [^\n]*\s+)*[A-Za-z0-9+/=]{16,}(?:(?:\s|\\[nr])+[A-Za-z0-9+/=]{16,})*(?:(?:\s|\\[nr])+[A-Za-z0-9+/=\s]*(?:\\[nr])*-----END [A-Z0-9 ]*-----)?)"#,
        place: Suspicion::Certain,
    },
    SecretPattern {
        keywords: "private-lines",
        pattern: r"Private-Lines: \d+\s+((?:[A-Za-z0-9+/=]{8,}\s+)+)",
        place: Suspicion::Certain,
    },
    SecretPattern {
        keywords: "eyj",
        pattern: r"(eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,})",
        place: Suspicion::Certain,
    },
    SecretPattern {
        keywords: "ls0tls1crudjt",
        pattern: r"(LS0tLS1CRUdJT[A-Za-z0-9+/=]{40,})",
        place: Suspicion::Certain,
    },
    SecretPattern { keywords: ":aa", pattern: r"(\d{8,10}:AA[\w-]{30,})", place: Suspicion::Certain },
    SecretPattern {
        keywords: "://",
        pattern: r#"://[^\s/:@"'`]*:([^\s/"'`]+)@"#,
        place: Suspicion::Password,
    },
    SecretPattern { keywords: "://", pattern: r"://([\w-]{16,})(?::[\w-]*)?@", place: Suspicion::Possible },
    SecretPattern {
        keywords: "hook",
        pattern: r"(?:hooks\.slack\.com/\w+|/api/webhooks|webhook\.office\.com/\w+|hooks\.zapier\.com/hooks/catch)/([\w/@-]{20,})",
        place: Suspicion::Password,
    },
    SecretPattern {
        keywords: "authorization",
        pattern: r#"(?i)authorization\\?["']?\s*[:=]\s*\\?["']?(?:\w+ )?([\w.~+/=:-]{8,})"#,
        place: Suspicion::Likely,
    },
    SecretPattern { keywords: "bearer", pattern: r"(?i)bearer ([\w.~+/=-]{12,})", place: Suspicion::Likely },
    SecretPattern {
        keywords: "-pass storepass keypass",
        pattern: r"(?:^|\s)--?(?:[a-z]+-)*(?:password|passwd|passphrase|storepass|keypass)[ =]VALUE",
        place: Suspicion::Password,
    },
    SecretPattern {
        keywords: "-pass -pw -token -secret -apikey -key -auth",
        pattern: r"(?:^|\s)--?(?:[a-z]+-)*(?:pass|pwd?|token|secret|api-?key|access-key|auth)[ =]VALUE",
        place: Suspicion::Likely,
    },
    SecretPattern {
        keywords: "pass:",
        pattern: r"-(?:k|pass|passin|passout|password) pass:VALUE",
        place: Suspicion::Password,
    },
    SecretPattern {
        keywords: "mysql mariadb",
        pattern: r"\b(?:mysql|mariadb)[\w-]* (?:[^\n|;&]* )?-pVALUE",
        place: Suspicion::Password,
    },
    SecretPattern {
        keywords: "sshpass login mongo redis-cli sqlcmd",
        pattern: r"\b(?:(?:sshpass|login|mongo\w*) (?:[^\n|;&]* )?-p|redis-cli (?:[^\n|;&]* )?-a|sqlcmd (?:[^\n|;&]* )?-P) ?VALUE",
        place: Suspicion::Password,
    },
    SecretPattern {
        keywords: "curl http wget",
        pattern: r#"\b(?:curl|https?|wget) (?:(?:[^\n|;&]|\\\n)*\s)?(?:-u|-a|--user|--auth|--proxy-user)[ =]?["']?[^\s:"']+:([^\s"']+)"#,
        place: Suspicion::Password,
    },
    SecretPattern {
        keywords: "-stdin with-token",
        pattern: r"(?:echo|printf) (?:-n )?VALUE\S* *\|[^\n|]*--(?:password-stdin|with-token)",
        place: Suspicion::Password,
    },
    SecretPattern {
        keywords: "secret securestring",
        pattern: r"(?:secrets? (?:set|create|put)|create secret|-secret(?:-value)?|SecureString) (?:[^\n|;&]* )?(?:--from-literal[= ][\w.-]+=|(?:--body|-b|--value|--secret-string)[ =])VALUE",
        place: Suspicion::Password,
    },
    SecretPattern {
        keywords: "--from-literal",
        pattern: r"--from-literal[= ][\w.-]+=VALUE",
        place: Suspicion::Likely,
    },
    SecretPattern {
        keywords: "twine nuget unzip zip ldap smbclient",
        pattern: r"\b(?:twine (?:[^\n|;&]* )?-p |nuget (?:[^\n|;&]* )?-k |(?:un)?zip (?:[^\n|;&]* )?-P |ldap\w+ (?:[^\n|;&]* )?-w |smbclient (?:[^\n|;&]* )?-U \S+%)VALUE",
        place: Suspicion::Password,
    },
    SecretPattern {
        keywords: "login htpasswd rabbitmqctl",
        pattern: r"\b(?:(?:cargo|vault) login|htpasswd -\w*b\w* \S+ \S+|rabbitmqctl (?:add_user|change_password) \S+) VALUE",
        place: Suspicion::Likely,
    },
    SecretPattern { keywords: "://", pattern: r"https://(\w*[A-Z]\w*)@git", place: Suspicion::Likely },
    SecretPattern {
        keywords: "identified password",
        pattern: r"(?i)(?:identified by|(?:with|login|encrypted) password) '([^'\n]+)'",
        place: Suspicion::Password,
    },
    SecretPattern {
        keywords: "password> secret> token> key>",
        pattern: r"(?i)<[\w-]*(?:password|secret|token|api-?key)>([^<\n]+)</",
        place: Suspicion::Likely,
    },
    SecretPattern { keywords: "code=", pattern: r"[?&]code=([\w%.~-]{20,})", place: Suspicion::Possible },
    SecretPattern {
        keywords: "-keychain -password partition-list",
        pattern: r"\bsecurity (?:[\w-]+-keychain (?:[^\n|;&]* )?-p|add-\w+-password (?:[^\n|;&]* )?-w|set-key-partition-list (?:[^\n|;&]* )?-k) VALUE",
        place: Suspicion::Password,
    },
    SecretPattern {
        keywords: "alias host",
        pattern: r"\bmc (?:alias set|config host add) \S+ \S+ \S+ VALUE",
        place: Suspicion::Password,
    },
    SecretPattern {
        keywords: "user-secrets",
        pattern: r"\buser-secrets (?:-\S+ \S+ )*set (?:-\S+ \S+ )*\S+ VALUE",
        place: Suspicion::Password,
    },
    SecretPattern {
        keywords: "sqlplus sqlldr expdp impdp rman",
        pattern: r#"\b(?:sqlplus|sqlldr|expdp|impdp|rman) (?:-\w+ |target |userid=)*["']?[\w$#]+/\\?"?([^\s"'`\\@]+)"#,
        place: Suspicion::Password,
    },
    SecretPattern {
        keywords: "chpasswd",
        pattern: r#":([^\s"':|]+)["']? *\|[ \w]*chpasswd"#,
        place: Suspicion::Password,
    },
    SecretPattern { keywords: "sudo", pattern: r"\becho VALUE\S* *\| *sudo -S", place: Suspicion::Password },
    SecretPattern { keywords: "@tcp(", pattern: r#"\w:([^\s"'`]+)@tcp\("#, place: Suspicion::Password },
    SecretPattern {
        keywords: "-securestring",
        pattern: r"(?i)ConvertTo-SecureString (?:-String )?VALUE",
        place: Suspicion::Password,
    },
    SecretPattern {
        keywords: "ssh-keygen 7z wpa_passphrase redis-cli",
        pattern: r"\b(?:ssh-keygen (?:[^\n|;&]* )?-[NP] |7z\w? (?:[^\n|;&]* )?-p|wpa_passphrase \S+ |redis-cli (?:[^\n|;&]* )?(?i:auth) )VALUE",
        place: Suspicion::Password,
    },
    SecretPattern { keywords: "/add", pattern: r"\bnet user \S+ VALUE\S* /add", place: Suspicion::Password },
    SecretPattern {
        keywords: "auth: token: key: secret:",
        pattern: r#"(?:-H|--header) ?["'][\w-]*(?i:auth|token|api-?key|secret): ?([^\s"']+)["']"#,
        place: Suspicion::Password,
    },
    SecretPattern {
        keywords: "cookie curl",
        pattern: r#"(?i)(?:cookie:|--cookie| -b) [^\n|&]*?(?:sess|sid|auth|token)[\w.-]*=VALUE"#,
        place: Suspicion::Password,
    },
    // A setting whose name and value are fields of their own, as in Kubernetes and .NET.
    SecretPattern {
        keywords: "value",
        pattern: r#"(?i)(?:name|key)"?[:=] ?"?[\w.:-]*(?:password|_pass|_pwd?|secret|token|api_?key)"?,?\s+"?value"?[:=] ?VALUE"#,
        place: Suspicion::Likely,
    },
    // `user/…@host` and `user:…@host`, for any program. `owner/name@version` looks much the same.
    SecretPattern {
        keywords: "@",
        pattern: r#"(?:^|[\s"'`=:(])\w[\w.-]*[/:]([^\s"'`/:@]+)@(?://)?\w"#,
        place: Suspicion::Possible,
    },
    SecretPattern {
        keywords: "-u",
        pattern: r"\s(?:-[uU]|--user(?:name)?)[ =]\S+ -[pP] VALUE",
        place: Suspicion::Likely,
    },
    // Many programs take a password after one of these flags, and as many take something else.
    SecretPattern { keywords: "-p -w", pattern: r"\s-[pPw] VALUE", place: Suspicion::Possible },
];

/// Each keyword with the index of the rule that it wakes.
static KEYWORDS: LazyLock<Vec<(&str, usize)>> = LazyLock::new(|| {
    let mut keywords = Vec::new();
    for (index, rule) in RULES.iter().enumerate() {
        keywords.extend(rule.keywords.split(' ').map(|keyword| (keyword, index)));
    }
    keywords
});

pub(super) fn keywords() -> impl Iterator<Item = &'static str> {
    KEYWORDS.iter().map(|(keyword, _)| *keyword)
}

/// `present` has the positions, among [`keywords`], of those that are in `text`.
pub(super) fn find<'t>(text: &'t str, present: &[usize]) -> Vec<&'t str> {
    let mut awake: Vec<usize> = present.iter().map(|keyword| KEYWORDS[*keyword].1).collect();
    awake.sort();
    awake.dedup();
    let mut secrets = Vec::new();
    // Nearly always nothing matches, and that is quicker to find out without the groups.
    for index in awake.into_iter().filter(|index| compiled(*index).is_match(text.as_bytes())) {
        for captures in compiled(index).captures_iter(text.as_bytes()) {
            let found = captures.iter().flatten().last().expect("a match has a group");
            let value = &text[text.floor_char_boundary(found.start())..text.ceil_char_boundary(found.end())];
            if RULES[index].place.holds_secret(value) {
                secrets.push(value);
            }
        }
    }
    secrets
}

fn compiled(index: usize) -> &'static Regex {
    static COMPILED: [OnceLock<Regex>; RULES.len()] = [const { OnceLock::new() }; RULES.len()];
    COMPILED[index].get_or_init(|| {
        let pattern = RULES[index].pattern.replace("VALUE", VALUE);
        RegexBuilder::new(&pattern).unicode(false).build().expect("valid pattern")
    })
}
