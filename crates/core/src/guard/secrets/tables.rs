//! What stands in a Markdown table below or beside a cell such as "Password".

use super::named::is_label;
use super::value::Suspicion;

pub(super) fn find(text: &str) -> Vec<&str> {
    let mut secrets = Vec::new();
    if !text.contains('|') {
        return secrets;
    }
    let mut labelled_column = None;
    for line in text.lines() {
        let Some(row) = line.trim_start().strip_prefix('|') else {
            labelled_column = None;
            continue;
        };
        let mut follows_label = false;
        for (column, cell) in row.split('|').enumerate() {
            let cell = cell.trim_matches([' ', '*', '`']);
            if (follows_label || labelled_column == Some(column)) && Suspicion::Likely.holds_secret(cell) {
                secrets.push(cell);
            }
            follows_label = is_label(cell);
            if follows_label && labelled_column.is_none() {
                labelled_column = Some(column);
            }
        }
    }
    secrets
}
