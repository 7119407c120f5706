//! What a host's error means. Hosts pass on their provider's status and words as plain text.

use std::sync::LazyLock;

use regex::Regex;

static BUSY: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?i)(^|[ (])(429|503|529)\b|overloaded|(rate|usage)[ _]limit|hit your .{0,20}limit|resource.{1,10}exhausted";
    Regex::new(pattern).expect("the pattern is valid")
});

static UNKNOWN_MODEL: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?i)(^|[ (])404\b|entity was not found|(invalid|unknown) model|model.{0,100}(not[ _]found|not exist|not registered|not supported|no longer|deprecated|retired|is invalid)";
    Regex::new(pattern).expect("the pattern is valid")
});

static WRONG_USAGE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)(unknown|unexpected|invalid) (option|argument)|--help").expect("the pattern is valid")
});

pub(super) fn is_wrong_usage(message: &str) -> bool {
    WRONG_USAGE.is_match(message)
}

pub(super) fn is_busy(message: &str) -> bool {
    BUSY.is_match(message)
}

pub(super) fn is_unknown_model(message: &str) -> bool {
    UNKNOWN_MODEL.is_match(message)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_port_or_a_login_is_neither() {
        for message in
            ["cannot reach http://localhost:404/v1", "401 at http://gateway.example:529", "Not logged in"]
        {
            assert!(!is_busy(message) && !is_unknown_model(message), "{message}");
        }
        assert!(is_busy("API Error: 529 try again later") && is_busy("You've hit your usage limit."));
        assert!(is_unknown_model("The model `old-1` does not exist") && is_unknown_model("status 404"));
    }
}
