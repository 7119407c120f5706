//! Files as a skill's `before` names them: by a pattern such as `api/**/*.ts`, or by a kind such as `tests`.

use crate::text;

const CODE_ENDINGS: &str = "astro bash c cc cjs clj cpp cs css cxx dart elm erl ex exs fs gd go groovy h hpp hs html \
    ipynb java jl js jsx kt kts lua m mjs ml mm mts nim nix php pl proto ps1 py r rb rs scala scss sh sql svelte \
    swift tf ts tsx vb vue zig zsh";
const DOCS_ENDINGS: &str = "adoc md mdx org rst tex";
/// A file of code is a test if its name or one of its folders has such a word.
const TEST_WORDS: &str = "test tests spec specs e2e conftest";

/// Whether `path` fits `pattern`, from any folder on. A `*` may span folders, and case does not count.
pub(crate) fn is_among(path: &str, pattern: &str) -> bool {
    let ending = path.rsplit_once('.').map(|(_, ending)| ending.to_lowercase()).unwrap_or_default();
    match pattern {
        "code" => text::among(&ending, CODE_ENDINGS),
        "docs" => text::among(&ending, DOCS_ENDINGS),
        "tests" => text::among(&ending, CODE_ENDINGS) && names_a_test(path),
        _ => {
            let path = format!("/{}", path.replace('\\', "/")).to_lowercase();
            let pattern = format!("*/{}", pattern.replace("**/", "")).to_lowercase();
            super::pattern::fits(&path, &pattern, "*")
        }
    }
}

fn names_a_test(path: &str) -> bool {
    let mut words = path.split(|character: char| !character.is_alphanumeric());
    // Some languages join the words, as in `CartTest.java`.
    words.any(|word| text::among(word, TEST_WORDS) || word.ends_with("Test") || word.ends_with("Tests"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_file_is_known_by_its_kind_or_by_a_pattern() {
        for (path, pattern, expected) in [
            ("src/cart.py", "code", true),
            ("README.md", "code", false),
            ("README.md", "docs", true),
            ("cart/total_test.go", "tests", true),
            (r"Shop\CartTests.cs", "tests", true),
            ("src/latest.rs", "tests", false),
            ("docs/spec.md", "tests", false),
            ("web/CHANGELOG.md", "changelog*", true),
            ("docs/plans/cart.md", "docs/plans*", true),
            ("mydocs/plans/cart.md", "docs/plans*", false),
        ] {
            assert_eq!(super::is_among(path, pattern), expected, "{path} among {pattern}");
        }
    }
}
