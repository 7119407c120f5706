//! Matching that ignores case and respects words.

use std::borrow::Cow;

use crate::text::{among, one_line};
use crate::words::{composed, is_unspaced};

/// A shorter word often becomes another with an ending, as `go` and `io` do.
const SHORTEST_WITH_PLURAL: usize = 3;

/// Whether `phrase` stands in `text` as whole words, with its last word in the plural or not. Both must be
/// [`folded`].
pub(crate) fn contains(text: &str, phrase: &str) -> bool {
    contains_exactly(text, phrase) || plural(phrase).is_some_and(|plural| contains_exactly(text, &plural))
}

/// `phrase` with the English plural of its last word. A path or a file ending has none.
fn plural(phrase: &str) -> Option<String> {
    let word = phrase.rsplit([' ', '-']).next()?;
    if word.len() < SHORTEST_WITH_PLURAL || !word.bytes().all(|byte| byte.is_ascii_lowercase()) {
        return None;
    }
    if let Some(stem) = phrase.strip_suffix('y')
        && !stem.ends_with(['a', 'e', 'o', 'u'])
    {
        return Some(format!("{stem}ies"));
    }
    let hisses = ["s", "x", "ch", "sh"].iter().any(|ending| word.ends_with(ending));
    Some(format!("{phrase}{}", if hisses { "es" } else { "s" }))
}

/// The words of which `word` may be the plural. Some of them are no words, which does no harm.
pub(crate) fn singulars(word: &str) -> impl Iterator<Item = Cow<'_, str>> {
    let without_s = word.strip_suffix('s').map(Cow::from);
    let without_es = word.strip_suffix("es").map(Cow::from);
    let with_y = word.strip_suffix("ies").map(|stem| Cow::from(format!("{stem}y")));
    [without_s, without_es, with_y].into_iter().flatten()
}

fn contains_exactly(text: &str, phrase: &str) -> bool {
    let is_word = |c: char| (c.is_alphanumeric() || c == '_') && !is_unspaced(c);
    // An edge that is no letter, as in `.gd` or `c++`, needs no boundary beside it.
    let joins =
        |edge: Option<char>, beside: Option<char>| edge.is_some_and(is_word) && beside.is_some_and(is_word);
    if phrase.is_empty() {
        return false;
    }
    text.match_indices(phrase).any(|(start, _)| {
        let after = &text[start + phrase.len()..];
        let is_other_language = phrase.len() == 1 && after.starts_with(['+', '#']);
        !joins(phrase.chars().next(), text[..start].chars().next_back())
            && !joins(phrase.chars().next_back(), after.chars().next())
            && !is_other_language
    })
}

/// Lower case, with single spaces and forward slashes.
pub(crate) fn folded(text: &str) -> String {
    one_line(&composed(text).to_lowercase().replace('\\', "/").replace('’', "'"))
}

/// A trigger as it is matched: `*.gd` and `src/**/*.gd` mean `.gd`.
pub(crate) fn phrase(trigger: &str) -> String {
    folded(trigger.trim_end_matches('*').rsplit('*').next().unwrap_or_default().trim_start_matches('/'))
}

/// The skill names that a prompt asks for: `/name`, `$name`, `/skill:name`, "the name skill", or a
/// name with hyphens, which is no ordinary word. Each is given as typed and in lower case.
pub(crate) fn names(prompt: &str) -> Vec<String> {
    let is_gap =
        |c: char| c.is_whitespace() || !c.is_ascii() && (is_unspaced(c) || "，。、？！：；".contains(c));
    let words: Vec<&str> = prompt.split(is_gap).filter(|word| !word.is_empty()).collect();
    let mut names = Vec::new();
    for (index, word) in words.iter().enumerate() {
        let before = if index == 0 { "" } else { bare(words[index - 1]) };
        let after = words.get(index + 1).map_or("", |next| bare(next));
        let is_marked = is_marked_as_name(word, before);
        let name = if is_marked { bare(word).rsplit(':').next().unwrap_or_default() } else { bare(word) };
        let is_called_a_skill = before.eq_ignore_ascii_case("skill") || after.eq_ignore_ascii_case("skill");
        if is_marked || name.contains('-') || is_called_a_skill {
            names.extend([name.to_owned(), name.to_lowercase()]);
        }
    }
    names
}

/// True of `$deploy` and `/deploy`, and false of `$PATH`, `/var/log` and `GET /deploy`.
fn is_marked_as_name(word: &str, word_before: &str) -> bool {
    const BEFORE_A_PATH: &str = "GET POST PUT PATCH DELETE in into to at from under cd";
    let word = word.trim_start_matches(['`', '"', '(']);
    if let Some(name) = word.strip_prefix('$') {
        return name.contains(char::is_lowercase);
    }
    word.strip_prefix('/').is_some_and(|name| !name.contains('/') && !among(word_before, BEFORE_A_PATH))
}

fn bare(word: &str) -> &str {
    word.trim_matches(|c: char| !c.is_alphanumeric())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_found_beside_text_without_spaces() {
        assert_eq!(
            names("用/deploy，然后用force-push技能"),
            ["deploy", "deploy", "force-push", "force-push"]
        );
    }

    #[test]
    fn paths_routes_and_variables_are_no_names() {
        assert!(names("look in /tmp, list /var/ and fix GET /deploy, print $DEPLOY").is_empty());
        assert_eq!(names("/Deploy now"), ["Deploy", "deploy"]);
    }

    #[test]
    fn triggers_respect_words() {
        for (text, trigger, expected) in [
            ("Our COMMUNITY page", "unity", false),
            ("add two migrations", "migration", true),
            ("list the release branches", "release branch", true),
            ("update dependencies", "dependency", true),
            ("close the window", "windows", false),
            ("it goes on", "go", false),
            ("in Unity?", "unity", true),
            ("cut  a\nRelease", "cut a release", true),
            ("fix player.gd", "*.gd", true),
            ("fix a.gdshader", ".gd", false),
            ("port to C++17", "c++", true),
            ("abc++", "c++", false),
            ("in C++", "c", false),
            ("请帮我发布新版本吧", "发布", true),
            ("用Unity做", "unity", true),
            ("ÉTÉ chaud", "été", true),
            ("e\u{301}te\u{301} chaud", "été", true),
            ("étéx", "été", false),
            ("배포해줘", "배포", true),
            ("don’t merge", "don't merge", true),
            ("src/a/b.rs", "src/**/*.rs", true),
        ] {
            assert_eq!(contains(&folded(text), &phrase(trigger)), expected, "{trigger} in {text}");
        }
    }
}
