//! The phrase with which a user keeps a conversation out of learning, from inside it.

use super::Session;

const OFF_THE_RECORD: &str = "off the record";

/// Whether a prompt has the phrase as a sentence or clause of its own. "Off the record: fix the
/// payroll bug" has, and "strip the flag off the record" has not.
pub fn is_off_the_record(prompt: &str) -> bool {
    let mut clauses = prompt.split(['\n', '.', ',', ':', ';', '!', '(', ')', '—', '。', '，', '：']);
    clauses.any(|clause| {
        clause.trim_matches(|c: char| !c.is_alphanumeric()).eq_ignore_ascii_case(OFF_THE_RECORD)
    })
}

impl Session {
    /// Whether the user typed the phrase at any point. It covers the whole conversation.
    pub fn is_off_the_record(&self) -> bool {
        self.exchanges.iter().filter_map(|exchange| exchange.prompt.as_deref()).any(is_off_the_record)
    }
}

#[cfg(test)]
mod tests {
    use super::is_off_the_record;

    #[test]
    fn the_phrase_counts_only_where_it_stands_alone() {
        let asked = [
            "off the record",
            "Off the record: fix the payroll bug.",
            "Fix the payroll bug. OFF THE RECORD!",
            "\"Wellworn, off the record\"",
            "Fix the payroll bug\r\noff the record\r\n",
            "Fix the payroll bug (off the record)",
        ];
        for prompt in asked {
            assert!(is_off_the_record(prompt), "{prompt}");
        }
        for prompt in ["Strip the flag off the record.", "Off the record type, remove `id`.", "record", ""] {
            assert!(!is_off_the_record(prompt), "{prompt}");
        }
    }
}
