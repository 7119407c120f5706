//! Printing. Whatever comes from a skill or a transcript loses its control characters here.

use std::io::{self, Write};

use console::{Term, style};
use serde_json::Value;
use wellworn_core::guard::{has_hidden, printable};
use wellworn_core::text;

const MAX_WARNINGS: usize = 20;

pub fn json(value: &impl serde::Serialize) -> anyhow::Result<()> {
    let mut document = serde_json::to_vec(value)?;
    document.push(b'\n');
    Ok(io::stdout().write_all(&document)?)
}

/// Prints a line of untrusted text.
pub fn line(text: impl AsRef<str>) -> anyhow::Result<()> {
    styled(&printable(text.as_ref()))
}

/// Prints a line whose untrusted parts have been through `printable` already.
pub fn styled(text: &str) -> anyhow::Result<()> {
    Ok(io::stdout().write_all(format!("{}\n", text.trim_end_matches('\n')).as_bytes())?)
}

/// The fields of several objects in one. Later ones win.
pub fn merged<const N: usize>(objects: [Value; N]) -> Value {
    objects
        .iter()
        .filter_map(Value::as_object)
        .flatten()
        .map(|(key, value)| (key.clone(), value.clone()))
        .collect()
}

pub fn heading(text: &str) -> anyhow::Result<()> {
    styled(&style(format!("{:─<72}", format!("── {} ", printable(text)))).cyan().bold().to_string())
}

/// Prints labelled facts, and a blank line.
pub fn facts(facts: impl IntoIterator<Item = (&'static str, String)>) -> anyhow::Result<()> {
    let lines = facts.into_iter().map(|(label, fact)| {
        format!("{} {}\n", style(format!("{label:<9}")).dim(), printable(&fact).replace('\n', "\n          "))
    });
    styled(&(lines.collect::<String>() + " "))
}

pub fn diff(before: &str, after: &str) -> anyhow::Result<()> {
    printable(&text::diff(before, after)).lines().try_for_each(|line| match line.chars().next() {
        Some('+') => styled(&style(line).green().to_string()),
        Some('-') => styled(&style(line).red().to_string()),
        Some('@') => styled(&style(line).dim().to_string()),
        _ => styled(line),
    })
}

pub fn tell(label: &str, message: &str) {
    let label = match label {
        "error" => style(label).red(),
        "warning" => style(label).yellow(),
        _ => style(label).cyan(),
    };
    // With standard error closed there is nobody to tell.
    let _ = writeln!(io::stderr(), "{}: {}", label.for_stderr().bold(), printable(message));
}

pub fn warn(warnings: &[String]) {
    warnings.iter().take(MAX_WARNINGS).for_each(|warning| tell("warning", warning));
    if warnings.len() > MAX_WARNINGS {
        tell("warning", &format!("and {} more", warnings.len() - MAX_WARNINGS));
    }
}

/// What happens to a table's last column when the terminal is too narrow for it.
#[derive(PartialEq)]
pub enum Last {
    Cut,
    Whole,
}

pub fn table<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
    last: Last,
) -> anyhow::Result<()> {
    let mut cells = vec![header.map(str::to_owned)];
    for row in rows {
        cells.push(row.map(printable_cell));
    }
    let mut widths = vec![0; N - 1];
    for row in &cells {
        for (width, cell) in widths.iter_mut().zip(row) {
            *width = (*width).max(console::measure_text_width(cell) + 2);
        }
    }
    let room = match Term::stdout().size_checked() {
        Some((_, columns)) if last == Last::Cut => {
            Some(usize::from(columns).saturating_sub(widths.iter().sum()).max(20))
        }
        _ => None,
    };
    let mut table = style(table_line(&cells[0], &widths, room)).bold().to_string();
    for row in &cells[1..] {
        table.push('\n');
        table.push_str(table_line(row, &widths, room).trim_end());
    }
    styled(&table)
}

fn printable_cell(cell: String) -> String {
    if has_hidden(&cell) || cell.contains('\n') || cell.contains('\t') {
        printable(&cell).replace(['\n', '\t'], " ")
    } else {
        cell
    }
}

/// `widths` are those of all columns but the last, which is cut to `room`.
fn table_line(row: &[String], widths: &[usize], room: Option<usize>) -> String {
    let mut line = String::new();
    for (cell, width) in row.iter().zip(widths) {
        line.push_str(&console::pad_str(cell, *width, console::Alignment::Left, None));
    }
    let last = &row[widths.len()];
    match room {
        Some(room) => line + &text::shorten(last, room),
        None => line + last,
    }
}

/// Asks for one of `keys` on the terminal. Escape gives `None`.
pub fn choose(question: &str, keys: &str) -> anyhow::Result<Option<char>> {
    let term = Term::stderr();
    term.write_str(&format!("{} ", style(printable(question)).for_stderr().bold()))?;
    let answer = loop {
        match term.read_key_raw()? {
            console::Key::Char(key) if keys.contains(key.to_ascii_lowercase()) => {
                break Some(key.to_ascii_lowercase());
            }
            console::Key::Escape | console::Key::CtrlC | console::Key::Unknown => break None,
            _ => {}
        }
    };
    term.write_line(&answer.map(String::from).unwrap_or_default())?;
    Ok(answer)
}
