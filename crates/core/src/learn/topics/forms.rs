//! Writes one command for many runs of it.
//!
//! A form is always one real run, with slots in place of some of its words. Given these three,
//!
//! ```text
//! gh pr edit 12 --add-label reviewed
//! gh pr edit 31 --add-label reviewed
//! gh pr edit 31 --title 'Fix the cart'
//! ```
//!
//! each word that other sessions do not use becomes a slot. The first two then have the same shape,
//! `gh pr edit <number> --add-label reviewed`, which is the usual form because most sessions have it.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::count::{Chances, commonest, group, last_time, sessions};
use super::cues::CUES;
use super::history::Attempt;
use super::spelling::{Spelling, is_scratch};
use super::{CheckoutFacts, CommandForm, TaskStep};
use crate::evidence::CommandRun;
use crate::guard::{self, Clean, REDACTED};
use crate::shell::words::{self, CUT, assigned_name, unquote};
use crate::shell::{self, Purpose, Role, is_known_program};
use crate::text::{self, looks_random};

const MOST_FORMS: usize = 5;
/// A word, or a further form, must be in one in this many of the sessions.
const WORD_SHARE: usize = 8;
const FORM_SHARE: usize = 8;
/// Only the latest runs are read, which is also what keeps a form current.
const MOST_RUNS: usize = 2000;

/// One word of a command line.
#[derive(Clone)]
struct Token {
    written: String,
    /// With its numbers and ids as slots.
    general: String,
    /// What it is compared by: `general` without its quotes and layout.
    key: String,
    /// What stands for it if sessions differ. `None` for a program, a subcommand or a flag.
    slot: Option<String>,
    is_export: bool,
}

/// The runs that are alike but for their slots.
struct Family<'h> {
    runs: Vec<&'h Attempt>,
    /// For each run, what was written at each position of `pattern`.
    values: Vec<Rc<Vec<Token>>>,
    pattern: Vec<String>,
}

/// The usual form of `runs`, which must not be empty. The words of `kept` never become slots.
pub(super) fn usual(runs: &[&Attempt], kept: &str, checkout: &CheckoutFacts) -> CommandForm {
    families(runs, kept, checkout)[0].form()
}

/// The usual form of a repair, whose operands are the point of it.
pub(super) fn of_step(runs: &[&Attempt], checkout: &CheckoutFacts) -> CommandForm {
    let operands = runs[0].spelling.command.arguments().join(" ");
    usual(runs, if sessions(runs) == 1 { &operands } else { "" }, checkout)
}

/// The forms in which `runs` of one task worked and are still used. `None` if no two sessions agree.
pub(super) fn step(runs: &[&Attempt], checkout: &CheckoutFacts) -> Option<TaskStep> {
    let total = sessions(runs);
    let chances = Chances::of(runs);
    let families = families(runs, "", checkout);
    let mut users = HashMap::<&str, Vec<&Attempt>>::new();
    for family in &families {
        for word in family.marks() {
            users.entry(word).or_default().extend(&family.runs);
        }
    }
    // For each word that is still in use, the number of sessions that used it.
    let mut current = HashMap::new();
    for (word, users) in users {
        let used_in = sessions(&users);
        if used_in > 1 && !chances.have_dropped(used_in, last_time(&users)) {
            current.insert(word, used_in);
        }
    }
    let mut forms: Vec<CommandForm> = Vec::new();
    let mut shown = HashSet::new();
    for family in &families {
        if forms.len() == MOST_FORMS {
            break;
        }
        if family.is_hollow()
            || !family.is_known_to_work()
            || !family.marks().all(|word| current.contains_key(word))
        {
            continue;
        }
        // A further form must show something that many sessions use, and that is not yet shown.
        let is_news =
            |word: &str| !shown.contains(word) && current[word] >= 3 && current[word] * FORM_SHARE >= total;
        if forms.is_empty() || family.marks().any(is_news) {
            let form = family.form();
            if forms.is_empty() || form.is_particular {
                shown.extend(family.marks());
                forms.push(form);
            }
        }
    }
    let first = forms.first()?;
    Some(TaskStep {
        task: first.task.clone(),
        purpose: first.purpose,
        sessions: total,
        after_changing: Vec::new(),
        forms,
    })
}

/// The description of these calls whose words most sessions used. A description is of a whole script, so
/// it must have a word of the command in it.
fn intent(runs: &[&Attempt], command: &str) -> Option<Clean> {
    let described = || runs.iter().filter(|run| !run.intent.is_empty());
    let mut users = HashMap::<String, HashSet<usize>>::new();
    for run in described() {
        for word in text::words(&run.intent.to_lowercase()) {
            users.entry(word.to_owned()).or_default().insert(run.moment.session);
        }
    }
    let total = sessions(described()) as i64;
    let command = command.to_lowercase();
    let typicality = |intent: &str| {
        let intent = intent.to_lowercase();
        let counts: Vec<i64> = text::words(&intent).map(|word| users[word].len() as i64).collect();
        let is_shared = counts.len() > 1 && counts.iter().all(|count| *count > 1 && count * 5 >= total);
        let is_about_it = text::words(&intent).any(|word| word.len() > 2 && command.contains(word));
        let is_list = intent.contains([',', '+'])
            || text::words(&intent).any(|word| word == "and" || word.parse::<u32>().is_ok());
        (is_shared && is_about_it && !is_list)
            .then(|| counts.iter().map(|count| 3 * count - total).sum::<i64>())
    };
    let scored = described().filter_map(|run| Some((typicality(&run.intent)?, &run.intent)));
    scored.max().map(|(_, intent)| intent.clone())
}

/// The families of `runs`, the most usual first.
fn families<'h>(runs: &[&'h Attempt], kept: &str, checkout: &CheckoutFacts) -> Vec<Family<'h>> {
    let mut runs = runs.to_vec();
    runs.sort_by_key(|run| Reverse((run.moment.at, run.key, run.index)));
    runs.truncate(MOST_RUNS);
    let total = sessions(&runs);
    let mut tokens_of = HashMap::<*const Spelling, Vec<Token>>::new();
    let mut users = HashMap::<String, HashSet<usize>>::new();
    for run in &runs {
        let tokens =
            tokens_of.entry(Rc::as_ptr(&run.spelling)).or_insert_with(|| tokens(&run.spelling, kept));
        for token in tokens {
            users.entry(token.key.clone()).or_default().insert(run.moment.session);
        }
    }
    let is_shared = |token: &Token| {
        let count = users[&token.key].len();
        let is_plain_word =
            token.slot.as_deref().is_some_and(|slot| slot.ends_with("<name>") || slot.ends_with("<value>"));
        (count > 1 && count * WORD_SHARE >= total || total == 1 && is_plain_word)
            && !checkout.lacks_file(&unquote(&token.written))
    };
    let mut families: Vec<Family> = Vec::new();
    let mut positions = HashMap::new();
    for run in runs {
        let (pattern, values) = pattern_of(&tokens_of[&Rc::as_ptr(&run.spelling)], is_shared);
        let written = &run.spelling.run;
        let files: Vec<&str> = written.lasting_redirections().map(|redirection| redirection.file).collect();
        let key = (
            pattern.clone(),
            &written.folder,
            &written.through,
            &written.remote_folder,
            &written.piped_from,
            files,
        );
        let position = *positions.entry(key).or_insert(families.len());
        if position == families.len() {
            families.push(Family { runs: Vec::new(), values: Vec::new(), pattern });
        }
        families[position].runs.push(run);
        families[position].values.push(Rc::new(values));
    }
    // A word that most sessions use speaks for a form, and a rare one against it.
    let typicality = |family: &Family| {
        let counts = family.values[0].iter().map(|token| users[&token.key].len() as i64);
        counts.map(|count| 2 * count - total as i64).sum::<i64>()
    };
    families.sort_by_cached_key(|family| {
        let has_succeeded = family.runs.iter().any(|run| run.succeeded());
        Reverse((sessions(&family.runs), has_succeeded, typicality(family), last_time(&family.runs)))
    });
    families
}

/// What stands for each token, and the tokens. Several files in a row are one slot.
fn pattern_of(tokens: &[Token], is_shared: impl Fn(&Token) -> bool) -> (Vec<String>, Vec<Token>) {
    let mut pattern: Vec<String> = Vec::new();
    let mut values: Vec<Token> = Vec::new();
    for token in tokens {
        let word = match &token.slot {
            Some(slot) if !is_shared(token) => slot,
            _ => &token.key,
        };
        match values.last_mut() {
            Some(last) if pattern.last() == Some(word) && (word == "<file>" || word == "<path>") => {
                last.written = format!("{} {}", last.written, token.written);
            }
            _ => {
                pattern.push(word.clone());
                values.push(token.clone());
            }
        }
    }
    (pattern, values)
}

/// The line of `run`, with `words` in place of its `tokens`.
fn written(run: &CommandRun, tokens: &[Token], words: &[String]) -> String {
    let exports = tokens.iter().take_while(|token| token.is_export).count();
    let text = guard::clean(&words[exports..].join(" "));
    let exports = words[..exports].iter().map(|export| guard::clean(export)).collect();
    CommandRun { text, exports, ..run.clone() }.line()
}

impl Family<'_> {
    /// What sets it apart from other forms: its folder, and its words but for slots, everyday flags and the
    /// part of the code that one session chose to check.
    fn marks(&self) -> impl Iterator<Item = &str> {
        let spelling = &self.runs[0].spelling;
        let picks_part = spelling.is_check() && spelling.command.purpose != Purpose::Build;
        let is_mark = move |word: &&str| {
            let is_part = picks_part && word.contains('/') && !word.contains('=');
            !word.starts_with('<')
                && !is_part
                && !CUES.plain_flags.contains(word.split('=').next().unwrap_or_default())
        };
        self.pattern.iter().map(String::as_str).filter(is_mark).chain([&*spelling.run.folder])
    }

    /// Without its program or its query, a form teaches nothing.
    fn is_hollow(&self) -> bool {
        self.pattern.iter().any(|word| word == "query=<value>") || is_private(self.runs[0].task())
    }

    /// Most runs are piped, so their outcome is unknown. They show a habit, but one must be seen to work.
    fn is_known_to_work(&self) -> bool {
        self.runs.iter().any(|run| run.succeeded())
            || sessions(self.runs.iter().filter(|run| run.seems_fine)) > 1
    }

    fn form(&self) -> CommandForm {
        let total = sessions(&self.runs);
        // Where nearly all sessions wrote the same, as with a port, there is no need for a slot.
        let is_check = self.runs[0].spelling.is_check();
        let mut agreed: Vec<Option<&str>> = Vec::new();
        for position in 0..self.pattern.len() {
            let by_value = group(0..self.runs.len(), |run| self.values[*run][position].written.as_str());
            let counted = by_value
                .into_iter()
                .map(|(value, runs)| (sessions(runs.iter().map(|run| self.runs[*run])), value));
            let usual = counted
                .max()
                .filter(|(count, _)| *count > 1 && count * 4 >= total * 3 && (*count > 2 || !is_check));
            let is_safe = |value: &&str| {
                !is_private(value) && !value.contains('$') && self.pattern[position] != "<message>"
            };
            agreed.push(
                usual
                    .map(|(_, value)| value)
                    .filter(is_safe)
                    .filter(|_| !self.pattern[position].ends_with("<file>")),
            );
        }
        let agreement = |run: &usize| {
            let same = self.values[*run]
                .iter()
                .zip(&agreed)
                .filter(|(token, usual)| Some(&*token.written) == **usual);
            (self.runs[*run].succeeded(), self.runs[*run].seems_fine, same.count(), Reverse(*run))
        };
        let example = (0..self.runs.len()).max_by_key(agreement).unwrap_or_default();
        let tokens = &self.values[example];
        let mut words = self.pattern.clone();
        for (position, token) in tokens.iter().enumerate() {
            if agreed[position] == Some(&token.written) {
                words[position] = token.written.clone();
            } else if words[position] == token.key {
                words[position] = token.general.clone();
            }
        }
        let spelling = &self.runs[example].spelling;
        let head = spelling.command.head();
        let own_values = own_values(tokens, &words);
        let text = guard::clean(&written(&spelling.run, tokens, &words));
        CommandForm {
            intent: intent(&self.runs, &text),
            text,
            head: guard::clean(&without_ids(&head)),
            task: guard::clean(&spelling.task),
            purpose: spelling.command.purpose,
            folder: guard::clean(&without_ids(&spelling.run.folder)),
            sessions: total,
            last_seen: last_time(&self.runs),
            is_particular: is_particular(spelling, &words, &own_values),
            own_values,
            prepares_shell: spelling.command.prepares_shell(),
        }
    }
}

/// The names and values in a form that an agent would not think of.
fn own_values(tokens: &[Token], words: &[String]) -> Vec<Clean> {
    let mut values = Vec::new();
    let mut before = "";
    for (token, word) in tokens.iter().zip(words) {
        let value = unquote(word.rsplit('=').next().unwrap_or_default());
        let is_own = token.slot.is_some() && value.contains(char::is_alphabetic) && !value.contains('<');
        if is_own
            && !CUES.plain_values.contains(&value)
            && !CUES.output_flags.contains(before)
            && !is_scratch(&value)
        {
            values.push(guard::clean(&value));
        }
        before = word;
    }
    values
}

/// Whether an agent would not write this form without knowing the project.
fn is_particular(spelling: &Spelling, words: &[String], own_values: &[Clean]) -> bool {
    let command = &spelling.command;
    let is_own_flag = |word: &&String| {
        word.starts_with('-') && !CUES.plain_flags.contains(word.split('=').next().unwrap_or_default())
    };
    let own_flags = words.iter().filter(is_own_flag).count();
    let is_unknown = command.is_project_task() || !is_known_program(command.program());
    match command.role {
        _ if spelling.is_tool() || CUES.plain_tasks.contains(command.task()) => false,
        _ if CUES.api_clients.contains(command.task()) => {
            own_values.iter().any(|value| value.contains(['-', '{']) && !value.contains('/'))
        }
        Role::Work if command.purpose == Purpose::Dependencies => false,
        Role::Work => is_unknown || !own_values.is_empty() || own_flags > 0,
        Role::StockGit if command.program() == "git" => own_values.iter().any(|value| value.contains('.')),
        Role::StockGit => !own_values.is_empty() || own_flags > 1,
        Role::Look | Role::Query => !spelling.run.through.is_empty(),
        Role::Chore | Role::Edit | Role::Plumbing => false,
    }
}

fn tokens(spelling: &Spelling, kept: &str) -> Vec<Token> {
    let run = &spelling.run;
    let head = spelling.command.head();
    let head = words::split(&head, run.dialect);
    let exports = run.exports.iter().map(|export| (&**export, true));
    let words = words::split(&run.text, run.dialect).into_iter().map(|word| (word, false));
    let mut tokens = Vec::new();
    let mut before = "";
    for (word, is_export) in exports.chain(words) {
        let value = unquote(word);
        let name = |text: &str| text.split('=').next().unwrap_or_default().to_owned();
        let is_kept =
            kept.split(' ').any(|kept| kept == value || kept.contains('=') && name(kept) == name(&value));
        let is_flag = word.starts_with('-') && !word.contains(['=', ' ']);
        let slot = slot(word, before, spelling.command.purpose);
        let never_recurs = ["<message>", "<version>", "<date>"].iter().any(|kind| slot.contains(kind));
        let (general, slot) = if is_private(word) || never_recurs && !head.contains(&word) && !is_flag {
            (slot.clone(), Some(slot))
        } else if is_flag {
            (word.to_owned(), None)
        } else if is_kept || head.contains(&word) {
            (without_ids(word), None)
        } else {
            (without_numbers(word), Some(slot))
        };
        let key =
            general.replace(|character: char| character.is_whitespace() || "'\"".contains(character), "");
        tokens.push(Token { written: word.to_owned(), general, key, slot, is_export });
        before = word;
    }
    tokens
}

/// Whether the word cannot be shown as it is.
fn is_private(word: &str) -> bool {
    word.contains(REDACTED.trim_matches(['[', ']'])) || word.contains(CUT) || word.contains("```")
}

/// The slot for a word, named after its kind or after the flag in front of it.
fn slot(word: &str, before: &str, purpose: Purpose) -> String {
    if let Some(name) = assigned_name(word)
        .or(word.split_once('=').map(|(flag, _)| flag).filter(|flag| flag.starts_with('-')))
    {
        let is_path = word.contains(['/', '\\']) && !is_private(word) && !word.contains(' ');
        return format!("{name}={}", if is_path { "<path>" } else { "<value>" });
    }
    let by_kind = shell::slot(&unquote(word), before, purpose).filter(|slot| slot.contains('<'));
    let flag = before
        .strip_prefix("--")
        .filter(|flag| flag.len() > 1 && flag.chars().all(|letter| letter.is_ascii_lowercase()));
    match (by_kind, flag) {
        (Some(slot), Some(flag)) if slot == "<text>" || slot == "<name>" => format!("<{flag}>"),
        (Some(slot), _) => slot,
        (None, _) => "<name>".to_owned(),
    }
}

/// `text` with a slot for each hash or id in it.
pub(super) fn without_ids(text: &str) -> String {
    with_slots(text, |part| looks_random(part).then_some("<id>"))
}

/// `pulls/12/comments` as `pulls/<number>/comments`.
pub(super) fn without_numbers(word: &str) -> String {
    // A script's own variable, as in `pulls/$PR`, is of no use to the reader.
    let mut word = word.to_owned();
    if !word.contains('\'') {
        for name in
            words::variables_read(&word.clone()).filter(|name| !CUES.everyones_variables.contains(name))
        {
            let slot = format!("<{}>", name.to_lowercase());
            word = word.replace(&format!("${{{name}}}"), &slot).replace(&format!("${name}"), &slot);
        }
    }
    let word = word.as_str();
    if word.split('/').any(|part| part.parse::<std::net::Ipv4Addr>().is_ok()) {
        return word.to_owned();
    }
    with_slots(word, |part| {
        if part.bytes().all(|byte| byte.is_ascii_digit()) {
            Some("<number>")
        } else {
            looks_random(part).then_some("<id>")
        }
    })
}

fn with_slots(text: &str, slot_of: impl Fn(&str) -> Option<&'static str>) -> String {
    let is_boundary = |character: char| !character.is_alphanumeric() && character != '_' && character != '-';
    let mut result = String::new();
    for piece in text.split_inclusive(is_boundary) {
        let part = piece.trim_end_matches(is_boundary);
        result += slot_of(part).filter(|_| !part.is_empty()).unwrap_or(part);
        result += &piece[part.len()..];
    }
    result
}

/// The folder in which most sessions ran these.
pub(super) fn usual_folder<'h>(runs: &[&'h Attempt]) -> &'h str {
    commonest(runs.iter().copied(), |run| &*run.spelling.run.folder).map_or("", |(folder, _)| folder)
}
