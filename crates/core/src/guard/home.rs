//! Takes the user's name out of paths.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

use crate::literals::{LetterCase, LiteralFinder};

/// Where systems keep home folders, with any drive or mount in front.
const HOMES: &str = concat!(
    r"(?:/var|/usr|/export|/data|/mnt|\\\\wsl[\w.$]*\\[\w.-]+)?(?:\\*/|\\+)home",
    r"|(?:[A-Za-z]:|(?:/mnt|/cygdrive|/host_mnt)?/[a-z]|(?:/System)?/Volumes/[\w.-]+)?(?:\\*/|\\+)Users",
    r"|[A-Za-z]:[\\/]+(?:users|USERS|Documents and Settings)",
);
/// On Windows a name may have a space in it, if the path goes on.
const NAME: &str = r#"[^\\/\s"'`:;,)]+(?: [A-Z][^\\/\s"'`:;,)]*(\\))?"#;
/// What may stand before a path: not a part of a longer one, but a flag such as `-I` or an escape such as `\n`.
const BEFORE_PATH: &str = r"^|[^A-Za-z0-9_.~/\\-]|://|\s-[A-Za-z]|\\[nt]";

/// `/home/ana/shop` becomes `~/shop`.
static PATH: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = format!(r"({BEFORE_PATH})(?:(?:{HOMES})[\\/]+{NAME}|/root(?-u:\b))");
    Regex::new(&pattern).expect("valid pattern")
});

/// Agents name folders after a whole path: `-Users-ana-lee-shop`, `C--Users-ana-shop`, `%2Fhome%2Fana`.
/// Nothing shows where the name ends in those, so all of it goes.
static FLATTENED_PATH: LazyLock<Regex> = LazyLock::new(|| {
    let in_any_place = r"(^|[^A-Za-z0-9_-])(?:[A-Za-z]-|-mnt-[a-z]|-)?-Users-";
    // Elsewhere this could be a flag such as `--home-dir`.
    let in_a_path = r"([/\\]|(?m:^))(?:-|-var)?-home-";
    let alone = r#"([\s"'])-home-\w+-"#;
    let encoded = r"%2[Ff](?:Users|home)%2[Ff]|%5[Cc]Users%5[Cc]";
    let pattern = format!(r#"(?:{in_any_place}|{in_a_path}|{alone}|{encoded}|pytest-of-)[^\\/\s"'`:;,)&|]+"#);
    Regex::new(&pattern).expect("valid pattern")
});

/// A text that either pattern matches has one of its hints.
const PATH_HINTS: [&str; 8] =
    ["/home", r"\home", "Users", r"\users", ":/users", "USERS", "and Settings", "/root"];
const FLATTENED_HINTS: [&str; 5] = ["-Users-", "-home-", "Users%", "home%", "pytest-of-"];

static HINTS: LazyLock<LiteralFinder> =
    LazyLock::new(|| LiteralFinder::new(PATH_HINTS.into_iter().chain(FLATTENED_HINTS), LetterCase::Exact));

pub fn mask(text: &str) -> Cow<'_, str> {
    let mut may_have_path = false;
    let mut may_have_flattened_path = false;
    for hit in HINTS.all(text) {
        if hit.literal < PATH_HINTS.len() {
            may_have_path = true;
        } else {
            may_have_flattened_path = true;
        }
    }
    let mut masked = Cow::Borrowed(text);
    if may_have_path {
        masked = PATH.replace_all(text, "$1~$2");
    }
    if may_have_flattened_path {
        masked = FLATTENED_PATH.replace_all(&masked, "$1$2$3[FOLDER]").into_owned().into();
    }
    masked
}

#[cfg(test)]
mod tests {
    use super::mask;

    #[test]
    fn home_folders_lose_their_names() {
        for (text, expected) in [
            ("cat /home/ana/.npmrc", "cat ~/.npmrc"),
            ("X=/Users/zoë/go", "X=~/go"),
            (r"dir C:\Users\ana\app", r"dir ~\app"),
            (r"dir c:\users\Ana Lee\app", r"dir ~\app"),
            (r"cd \\wsl$\Ubuntu\home\ana\app", r"cd ~\app"),
            ("ls /mnt/c/Users/ana /System/Volumes/Data/Users/ana/x", "ls ~ ~/x"),
            ("cc -I/home/ana/include", "cc -I~/include"),
            (r#""a\n\/home\/ana\/app""#, r#""a\n~\/app""#),
            ("ls /root/.cache", "ls ~/.cache"),
            (
                "ls /Users/ana/.claude/projects/-Users-ana-lee-shop/memory",
                "ls ~/.claude/projects/[FOLDER]/memory",
            ),
            (r"dir projects\C--Users-ana-shop\x", r"dir projects\[FOLDER]\x"),
            ("ls sessions/--home-ana-shop--/a /tmp/-home-ana", "ls sessions/[FOLDER]/a /tmp/[FOLDER]"),
            ("du -home-ana-shop /tmp/pytest-of-ana/x", "du [FOLDER] /tmp/[FOLDER]/x"),
            ("open?path=%2FUsers%2Fana%2Fshop&line=1", "open?path=[FOLDER]&line=1"),
        ] {
            assert_eq!(mask(text), expected);
        }
    }

    #[test]
    fn other_paths_and_flags_stay() {
        for text in [
            "vi src/pages/home/index.ts",
            r"type src\home\index.ts src\Users\List.cs",
            "gradle --home-dir x",
            "git switch fix-home-page list-Users-api",
            "curl localhost/users/1",
        ] {
            assert_eq!(mask(text), text);
        }
    }
}
