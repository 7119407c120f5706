//! Runs the examples in the README and the manual, and compares what they print.
//! `INSTA_UPDATE=always cargo test --test cli manual` writes the new output into the pages.
//!
//! Each page is one shell session. It starts in `~/shop`, a new repository, with the examples in
//! `~/wellworn/examples`. A page can hold three kinds of step:
//!
//! - In a `console` block, a line that starts with `$ ` is run, and the lines below it are its output.
//! - `<!-- $ COMMAND -->` is run, and a reader sees nothing of it.
//! - `<!-- The agent is sent: COMMAND -->` calls a hook. The next block is part of what the model then reads.
//!
//! A line of output that is only `…` stands for any number of lines.

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use regex::Regex;
use serde_json::Value;
use similar::{Algorithm, DiffOp};
use wellworn_testkit::{Home, RunOutput};

use crate::BINARY;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
const GAP: &str = "…";
/// 18 March 2026, the day after the last example transcript.
const DAY: i64 = 76;

struct PageStep {
    command: String,
    /// The lines of the page that show its output. A hidden step has none.
    shown: Option<Range<usize>>,
    is_hook: bool,
}

#[test]
fn the_pages_show_what_the_commands_print() {
    let renews = std::env::var("INSTA_UPDATE").is_ok_and(|value| value == "always");
    let mut pages = vec![Path::new(ROOT).join("README.md")];
    for entry in fs::read_dir(Path::new(ROOT).join("docs")).unwrap() {
        pages.push(entry.unwrap().path());
    }
    pages.retain(|path| path.extension().is_some_and(|extension| extension == "md"));

    let mut steps_run = 0;
    let mut differences = String::new();
    for path in pages {
        let text = fs::read_to_string(&path).unwrap();
        let lines: Vec<&str> = text.lines().collect();
        let steps = steps_in(&lines);
        if steps.is_empty() {
            continue;
        }
        steps_run += steps.len();
        let true_text = with_outputs(&lines, &steps, &run(&path, &steps));
        if true_text == text {
            continue;
        }
        if renews {
            fs::write(&path, true_text).unwrap();
        } else {
            differences += &format!("{}\n{}\n", path.display(), wellworn_core::text::diff(&text, &true_text));
        }
    }
    assert!(steps_run > 20, "found only {steps_run} commands");
    assert!(differences.is_empty(), "renew these pages with INSTA_UPDATE=always:\n{differences}");
}

fn steps_in(lines: &[&str]) -> Vec<PageStep> {
    let next_line = |from: usize, is_wanted: fn(&str) -> bool| {
        from + lines[from..].iter().position(|line| is_wanted(line)).unwrap()
    };
    let mut steps = Vec::new();
    let mut is_in_console = false;
    for (index, line) in lines.iter().enumerate() {
        let comment = line.strip_suffix(" -->").unwrap_or_default();
        if line.starts_with("```") {
            is_in_console = *line == "```console";
        } else if is_in_console && let Some(command) = line.strip_prefix("$ ") {
            let end = next_line(index + 1, |line| line.starts_with("$ ") || line == "```");
            steps.push(PageStep { command: command.to_owned(), shown: Some(index + 1..end), is_hook: false });
        } else if let Some(command) = comment.strip_prefix("<!-- $ ") {
            steps.push(PageStep { command: command.to_owned(), shown: None, is_hook: false });
        } else if let Some(command) = comment.strip_prefix("<!-- The agent is sent: ") {
            let start = next_line(index, |line| line.starts_with("```")) + 1;
            let end = next_line(start, |line| line == "```");
            steps.push(PageStep { command: command.to_owned(), shown: Some(start..end), is_hook: true });
        }
    }
    steps
}

/// What each step prints, without what differs from run to run. Every step must succeed.
fn run(page: &Path, steps: &[PageStep]) -> Vec<String> {
    let home = new_users_home();
    let mut script = "exec 2>&1\ncd ~/shop\n".to_owned();
    for step in steps {
        script += &format!("{}\necho \"[exit $?]\"\n", step.command);
    }
    let ran = RunOutput::from(home.program("sh").args(["-c", &script]).output().unwrap());

    let mut printed = ran.out.replace(&home.arg("home"), "~");
    for (pattern, stand_in) in [(r"T\d\d:\d\d:\d\dZ", "T12:00:00Z"), (r"shop-[0-9a-f]{8}", "shop-1a2b3c4d")] {
        printed = Regex::new(pattern).unwrap().replace_all(&printed, stand_in).into_owned();
    }
    let outputs: Vec<&str> = printed.split_terminator("[exit 0]\n").collect();
    let have_all_succeeded = outputs.len() == steps.len() && printed.ends_with("[exit 0]\n");
    assert!(have_all_succeeded, "a command in {} failed:\n{printed}", page.display());

    let mut texts = Vec::new();
    for (step, output) in steps.iter().zip(outputs) {
        texts.push(if step.is_hook { text_for_the_model(output) } else { output.to_owned() });
    }
    texts
}

/// The data is where it would be by default, so that the pages show the usual paths.
fn new_users_home() -> Home {
    let mut home = Home::on_sqlite(BINARY);
    home.set("WELLWORN_HOME", &home.arg("home/.local/share/wellworn"));
    home.set_day(DAY);
    home.write("home/.gitconfig", "[user]\nname = Test\nemail = test@example.com\n");
    home.repository("home/shop");
    fs::create_dir(home.path("home/wellworn")).unwrap();
    let links = [
        ("bin/wellworn", PathBuf::from(BINARY)),
        ("home/wellworn/examples", Path::new(ROOT).join("examples")),
    ];
    for (link, target) in links {
        std::os::unix::fs::symlink(target, home.path(link)).unwrap();
    }
    home
}

fn text_for_the_model(hook_output: &str) -> String {
    let answer: Value = serde_json::from_str(hook_output).expect("the hook sent nothing");
    let fields = &answer["hookSpecificOutput"];
    let text = fields["additionalContext"].as_str().or(fields["permissionDecisionReason"].as_str());
    text.expect("the hook sent the model nothing").to_owned()
}

/// The page, with each output that it shows wrongly put right.
fn with_outputs(page: &[&str], steps: &[PageStep], outputs: &[String]) -> String {
    let mut lines = page.to_vec();
    // From the end, so that the earlier steps keep their line numbers.
    for (step, output) in steps.iter().zip(outputs).rev() {
        let Some(range) = step.shown.clone() else { continue };
        let printed: Vec<&str> = output.lines().map(str::trim_end).collect();
        let mut shown = page[range.clone()].to_vec();
        if step.is_hook {
            shown.insert(0, GAP);
            shown.push(GAP);
        }
        if !is_excerpt(&shown, &printed) {
            lines.splice(range, renewed(&shown, &printed));
        }
    }
    lines.join("\n") + "\n"
}

fn is_excerpt(shown: &[&str], printed: &[&str]) -> bool {
    match shown {
        [] => printed.is_empty(),
        [GAP, rest @ ..] => (0..=printed.len()).any(|skipped| is_excerpt(rest, &printed[skipped..])),
        [line, rest @ ..] => printed.first() == Some(line) && is_excerpt(rest, &printed[1..]),
    }
}

/// The printed lines, with a gap wherever the page had one. Beside a gap, a line that has been reworded
/// becomes the printed line that is most like it. If that gives no true excerpt, all lines are shown.
fn renewed<'t>(shown: &[&'t str], printed: &[&'t str]) -> Vec<&'t str> {
    let mut lines = Vec::new();
    for change in similar::capture_diff_slices(Algorithm::Myers, shown, printed) {
        let old_lines = &shown[change.old_range()];
        let new_lines = &printed[change.new_range()];
        if matches!(change, DiffOp::Equal { .. }) || !old_lines.contains(&GAP) {
            lines.extend(new_lines);
            continue;
        }
        for line in old_lines {
            if *line == GAP {
                lines.push(GAP);
            } else {
                lines.extend(similar::get_close_matches(*line, new_lines, 1, 0.4));
            }
        }
    }
    if is_excerpt(&lines, printed) { lines } else { printed.to_vec() }
}

#[test]
fn a_reworded_line_is_noticed_and_renewed_between_the_same_gaps() {
    let shown = ["Read 6 transcripts.", GAP, "4 proposals waiting.", GAP];
    let printed = ["Read 6 transcripts.", "A card", "4 proposals are waiting.", "A hint"];
    assert!(!is_excerpt(&shown, &printed));
    assert_eq!(renewed(&shown, &printed), ["Read 6 transcripts.", GAP, "4 proposals are waiting.", GAP]);
}
