//! Finds what an agent would take for a command in a skill's text.

use std::sync::LazyLock;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};
use regex::Regex;

use crate::shell::tools::List;
use crate::shell::{Command, commands_with_slots, is_known_program};
use crate::text::{self, among};

const WARNING_TITLES: &str = "avoid pitfall pitfalls don never prevents";

/// A piece of a skill that may be run.
#[derive(Debug)]
pub struct Mention {
    pub script: String,
    /// The line that a person is shown.
    pub line: String,
    /// The skill says to run it, rather than merely naming it.
    pub is_instruction: bool,
    /// It is named as what fails or is to be avoided.
    pub is_warning: bool,
    /// Stronger: the words just before it say not to run it.
    pub is_forbidden: bool,
}

pub fn mentions(markdown: &str) -> Vec<Mention> {
    let mut mentions = Vec::new();
    let mut is_in_warnings = false;
    let mut block = None;
    for (event, range) in Parser::new(markdown).into_offset_iter() {
        // Most events are plain prose, for which their line is never needed.
        let line_start = || markdown[..range.start].rfind('\n').map_or(0, |newline| newline + 1);
        let line = || markdown[line_start()..].lines().next().unwrap_or_default().trim();
        match event {
            Event::Start(Tag::Heading { .. }) => is_in_warnings = has_word(line(), WARNING_TITLES),
            // A line such as "Avoid:" is a heading in all but form.
            Event::Start(Tag::Paragraph) if line().ends_with(':') && text::words(line()).count() == 1 => {
                is_in_warnings = has_word(line(), WARNING_TITLES);
            }
            Event::Start(Tag::CodeBlock(kind)) => {
                let language = if let CodeBlockKind::Fenced(info) = &kind {
                    info.split([' ', ',']).next().unwrap_or_default()
                } else {
                    ""
                };
                let lead_in = markdown[..line_start()].trim_end().lines().next_back().unwrap_or_default();
                block =
                    Some((!language.is_empty() && !List::ShellLanguages.has(language), warns(lead_in, "")));
            }
            Event::End(TagEnd::CodeBlock) => block = None,
            Event::Text(code) if let Some((is_data, is_warning)) = block => {
                let joined = code.replace("\\\n", " ");
                let lines = joined
                    .lines()
                    .map(|line| line.trim().trim_start_matches("$ "))
                    .filter(|line| !line.is_empty() && !line.starts_with('#'));
                let commands = lines.filter(|line| {
                    !is_data
                        || line.split(' ').next().is_some_and(is_program)
                            && line.split(' ').nth(1) != Some("=")
                });
                mentions.extend(commands.map(|line| Mention {
                    script: line.into(),
                    line: line.into(),
                    is_instruction: true,
                    is_forbidden: false,
                    is_warning,
                }));
            }
            Event::Code(code) => {
                let before = &markdown[line_start()..range.start];
                let is_instruction = ends_with_word(before, "run execute rerun invoke call");
                if is_instruction && !code.starts_with('-') || looks_like_command(&code) {
                    let is_warning = forbids(before)
                        || warns(before, &markdown[range.end..])
                        || is_in_warnings && !is_instruction && !ends_with_word(before, "use");
                    mentions.push(Mention {
                        script: code.trim().trim_start_matches("$ ").into(),
                        line: line().into(),
                        is_instruction,
                        is_forbidden: forbids(before),
                        is_warning,
                    });
                }
            }
            Event::Text(prose) | Event::Html(prose) | Event::InlineHtml(prose) => {
                mentions.extend(bare_commands(&prose).map(|script| Mention {
                    script,
                    line: line().into(),
                    is_instruction: false,
                    is_warning: false,
                    is_forbidden: false,
                }));
            }
            _ => {}
        }
    }
    mentions
}

fn is_program(word: &str) -> bool {
    is_known_program(word) && !List::EnglishPrograms.has(word)
        || word.starts_with("./") && !word.ends_with('/')
        || word.ends_with(".sh")
}

/// Tells `make test` and `./ship` from a path, a name, a setting or an error message.
pub(crate) fn looks_like_command(code: &str) -> bool {
    let code = code.trim_start_matches("$ ");
    let words: Vec<&str> = code
        .split_whitespace()
        .skip_while(|word| word.contains('=') && word.starts_with(|c: char| c.is_ascii_alphabetic()))
        .collect();
    match words[..] {
        [] => false,
        [only] => only.starts_with("./") && !only.ends_with('/') || List::BareCommands.has(only),
        [first, second, ..] => {
            let is_name =
                first.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "-_./~".contains(c))
                    && !first.starts_with('-');
            let is_statement = second.starts_with(['=', '{', '(']) || List::SourceKeywords.has(first);
            is_program(first)
                || is_name && !is_statement
                || second.starts_with('-') && !first.starts_with('-') && !first.ends_with(':')
        }
    }
}

/// Commands written without backticks: what follows "run", if it starts with a program or has a flag.
fn bare_commands(prose: &str) -> impl Iterator<Item = String> {
    // Splitting all prose into clauses would be most of the time that a skill takes to read.
    let lowered = prose.to_ascii_lowercase();
    let prose = if lowered.contains("run") || lowered.contains("execute") { prose } else { "" };
    prose.split(". ").flat_map(|sentence| sentence.split([',', ';'])).filter_map(|clause| {
        let mut words = clause.split_whitespace();
        words.find(|word| among(&word.to_lowercase(), "run execute run: execute:"))?;
        let command: Vec<&str> = words
            .take_while(|word| {
                !among(word, "and or then to before after from in first again with if when until")
            })
            .collect();
        let is_command = command.first().is_some_and(|first| is_program(first))
            || command.get(1).is_some_and(|second| second.starts_with('-'));
        is_command.then(|| command.join(" ").trim_end_matches(['.', ':']).to_owned())
    })
}

/// Whether the sentence around a command says that it fails or is not to be run.
pub(crate) fn warns(before: &str, after: &str) -> bool {
    let before = before.rsplit(". ").next().unwrap_or_default().rsplit([';', ',']).next().unwrap_or_default();
    let after =
        after.split(['\n', '`', ';']).next().unwrap_or_default().split(". ").next().unwrap_or_default();
    // "Do not skip `x`" and "Without `y`, …" still ask for it.
    let is_negated = has_word(before, "not never avoid don instead rather plain bare")
        && !has_word(before, "skip forget omit until before");
    is_negated
        || has_word(after, "fails fail failed hangs breaks errors")
            && !ends_with_word(before, "run execute rerun")
}

/// Whether `before` ends as in "never run", "instead of a plain" or "do not use `a` or".
pub(crate) fn forbids(before: &str) -> bool {
    static FORBIDS: LazyLock<Regex> = LazyLock::new(|| {
        let negation = "never|not|don't|avoid|no|instead of|rather than";
        let filler = "run|running|use|using|call|pass|add|try|do|reach for|bypass|skip hooks|it|them|hooks|with|a|an|the|plain|bare|just";
        let pattern = format!(r"(?i)(^|[^a-z])({negation})[ *]+(({filler}) )*(`[^`]+`(,| or| nor|, or) )*$");
        Regex::new(&pattern).expect("valid pattern")
    });
    FORBIDS.is_match(before)
}

pub(crate) fn has_word(text: &str, table: &str) -> bool {
    text::words(&text.to_lowercase()).any(|word| among(word, table))
}

/// The "run" of an earlier `tool run` is no word of the sentence.
pub(crate) fn ends_with_word(text: &str, table: &str) -> bool {
    let prose = text.rsplit('`').next().unwrap_or_default();
    text::words(&prose.to_lowercase()).last().is_some_and(|word| among(word, table))
        && !prose.trim_end().ends_with(['.', ','])
}

/// The commands that a skill says to run, with its slots read as plain words.
pub fn advised_commands(markdown: &str) -> Vec<Command> {
    let advised = mentions(markdown).into_iter().filter(|mention| !mention.is_warning).take(100);
    advised.flat_map(|mention| commands_with_slots(&mention.script)).collect()
}

/// All that is set as code.
pub fn code_spans(markdown: &str) -> Vec<String> {
    let mut is_in_block = false;
    let spans = Parser::new(markdown).filter_map(|event| {
        is_in_block = (is_in_block || matches!(event, Event::Start(Tag::CodeBlock(_))))
            && event != Event::End(TagEnd::CodeBlock);
        match event {
            Event::Code(code) => Some(code.into_string()),
            Event::Text(code) if is_in_block => Some(code.into_string()),
            _ => None,
        }
    });
    spans.collect()
}
