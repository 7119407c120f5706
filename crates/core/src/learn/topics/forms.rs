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
use std::sync::Arc;

use super::count::{Chances, group, is_spread_out, last_time, sessions};
use super::cues::CUES;
use super::habits::FEWEST_SESSIONS;
use super::history::Attempt;
use super::particulars::{convention, is_own_flag, is_particular, is_setting, own_values};
use super::tokens::{self, ProgramForm, Token, is_private, without_ids};
use super::{CheckoutFacts, CommandForm, TaskStep, intents};
use crate::evidence::CommandRun;
use crate::guard;
use crate::shell::words::{assigned_name, unquote, variables_read};
use crate::shell::{Purpose, Role};

const MOST_FORMS: usize = 4;
/// A word is kept, and a further form is shown for it, if one in this many of the sessions use it.
const SHARE: usize = 8;
/// Only the latest runs are read, which also keeps a form current.
const MOST_RUNS: usize = 2000;

/// The runs that are alike but for their slots.
struct Family<'h> {
    runs: Vec<&'h Attempt>,
    /// For each run, what was written at each position of `pattern`.
    values: Vec<Vec<Token>>,
    pattern: Vec<String>,
}

/// The usual form of `runs`, which must not be empty. The words of `kept` never become slots.
pub(super) fn usual(runs: &[&Attempt], kept: &str, checkout: &CheckoutFacts) -> CommandForm {
    families(runs, kept, ProgramForm::AsWritten, checkout)[0].form()
}

/// The usual form of a repair, whose operands are the point of it.
pub(super) fn of_step(runs: &[&Attempt], checkout: &CheckoutFacts) -> CommandForm {
    let operands = runs[0].spelling.command.arguments().join(" ");
    usual(runs, if sessions(runs) == 1 { &operands } else { "" }, checkout)
}

/// The forms in which `runs` of one task worked and are still used. `None` if no two sessions agree.
pub(super) fn step(runs: &[&Attempt], checkout: &CheckoutFacts) -> Option<TaskStep> {
    step_with(runs, ProgramForm::AsWritten, checkout)
}

/// As [`step`], for runs that may each have another name for their program.
pub(super) fn step_with(
    runs: &[&Attempt],
    program: ProgramForm,
    checkout: &CheckoutFacts,
) -> Option<TaskStep> {
    let total = sessions(runs);
    let chances = Chances::of(runs);
    let mut families = families(runs, "", program, checkout);
    // Of a check, the run of the whole project comes first if it is not rare.
    let usual_in = sessions(&families.first()?.runs);
    let is_whole = |family: &Family| {
        family.pattern.iter().all(|word| !word.contains('<')) && sessions(&family.runs) * 2 >= usual_in.max(4)
    };
    if let Some(whole) = families.iter().position(is_whole).filter(|_| runs[0].spelling.is_check()) {
        families[..=whole].rotate_right(1);
    }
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
        if forms.len() == MOST_FORMS || forms.iter().any(|form| form.operation.is_some()) {
            break;
        }
        if family.is_hollow()
            || !family.is_known_to_work()
            || !family.marks().all(|word| current.contains_key(word))
        {
            continue;
        }
        // A further form must show something that many sessions use, and that is not yet shown.
        let is_news = |word: &str| {
            !word.is_empty()
                && !shown.contains(word)
                && current[word] >= total.div_ceil(3).min(3)
                && (current[word] * SHARE >= total || is_setting(word))
        };
        if forms.is_empty() || family.marks().any(is_news) {
            let form = family.form();
            let is_check = form.purpose.is_check();
            if forms.is_empty() || form.is_particular && (!is_check || adds_to_check(&form, family, &forms)) {
                shown.extend(family.marks());
                forms.push(form);
            }
        }
    }
    if forms.is_empty() {
        // The usual form may always be piped, while the one run that is known to have worked has a word of its own.
        let is_near_usual = |family: &&Family| {
            let rare = family.marks().filter(|word| !current.contains_key(word)).count();
            family.is_known_to_work() && !family.is_hollow() && rare * 4 <= family.marks().count()
        };
        forms.extend(families.iter().find(is_near_usual).map(Family::form));
    }
    if forms.is_empty() {
        return None;
    }
    Some(TaskStep { serves: serves(runs), ..TaskStep::of(forms, total) })
}

/// Whether a further form of a check is one that no agent would get by varying those `shown`. A setting or
/// a package is. Another folder or operand must be usual in its own right, and other options never are.
fn adds_to_check(form: &CommandForm, family: &Family, shown: &[CommandForm]) -> bool {
    let is_new = |word: &str| shown.iter().all(|other| !other.text.contains(word));
    let has_new_setting = form.text.split(' ').any(|word| is_setting(word) && is_new(word));
    let mut packages = family.runs[0].spelling.command.packages();
    let has_new_package = packages.any(|name| form.text.contains(name) && is_new(name));
    let is_usual = form.sessions >= FEWEST_SESSIONS && form.sessions * 3 >= shown[0].sessions;
    let has_new_place = shown.iter().all(|other| other.folder != form.folder);
    // With a slot after it, a new word may be a subcommand that checks nothing.
    let is_mode = |value: &str| form.text.contains(&format!(" {value} --")) || !form.text.contains('<');
    let has_new_operand = form.own_values.iter().any(|value| is_new(value) && is_mode(value));
    has_new_setting || has_new_package || is_usual && (has_new_place || has_new_operand)
}

/// Whether these are runs of a server, or of the call that asks whether it is up.
fn serves(runs: &[&Attempt]) -> bool {
    let spelling = &runs[0].spelling;
    let is_mostly_probed = sessions(runs.iter().filter(|run| run.is_followed_by_probe)) * 2 >= sessions(runs);
    let is_local_work = spelling.command.role == Role::Work && spelling.server().is_none();
    match spelling.command.purpose {
        _ if spelling.is_probe => !is_local_work,
        Purpose::Serve => is_local_work && (spelling.command.is_project_task() || is_mostly_probed),
        Purpose::Other => is_local_work && is_mostly_probed,
        _ => false,
    }
}

/// The families of `runs`, the most usual first.
fn families<'h>(
    runs: &[&'h Attempt],
    kept: &str,
    program: ProgramForm,
    checkout: &CheckoutFacts,
) -> Vec<Family<'h>> {
    let mut runs = runs.to_vec();
    runs.sort_by_key(|run| Reverse((run.moment.at, run.key, run.index)));
    runs.truncate(MOST_RUNS);
    let total = sessions(&runs);
    let tokens: Vec<Vec<Token>> = tokens_of(&runs, kept, program);
    let mut users = HashMap::<&str, Vec<&Attempt>>::new();
    for (run, tokens) in runs.iter().zip(&tokens) {
        for token in tokens {
            users.entry(&token.key).or_default().push(run);
        }
    }
    let counts: HashMap<&str, usize> = users.iter().map(|(key, users)| (*key, sessions(users))).collect();
    let is_common = |key: &&str| {
        counts[key] > 1 && counts[key] * SHARE >= total || counts[key] >= FEWEST_SESSIONS && is_setting(key)
    };
    let shared: HashSet<&str> = users
        .keys()
        .copied()
        .filter(is_common)
        .filter(|key| counts[key] == total || is_spread_out(&users[key]))
        .collect();
    let picks_files = runs[0].spelling.picks_part();
    let is_kept = |token: &Token| {
        let slot = token.slot.as_deref().unwrap_or_default();
        // With one session there is nothing to compare, and a plain word is likely to be needed.
        let is_plain_word = total == 1 && (slot.ends_with("<name>") || slot.ends_with("<value>"));
        // Two sessions may well work on the same tests, or the same file.
        let count = counts[&*token.key];
        let is_chance = slot.ends_with("<pattern>") && count < 3
            || picks_files && slot == "<file>" && count * 4 < total * 3;
        (shared.contains(&*token.key) && !is_chance || is_plain_word)
            && !checkout.lacks_file(&unquote(&token.written))
    };

    let mut families: Vec<Family> = Vec::new();
    let mut positions = HashMap::new();
    for (run, tokens) in runs.iter().zip(&tokens) {
        let (pattern, values) = pattern_of(tokens, is_kept);
        let written = &run.spelling.run;
        let files: Vec<&str> = written.lasting_redirections().map(|redirection| redirection.file).collect();
        let setting = (&written.folder, &written.through, &written.remote_folder, &written.piped_from, files);
        let position = *positions.entry((pattern.clone(), setting)).or_insert(families.len());
        if position == families.len() {
            families.push(Family { runs: Vec::new(), values: Vec::new(), pattern });
        }
        families[position].runs.push(run);
        families[position].values.push(values);
    }
    // A word that most sessions use speaks for a form, and a rare one against it.
    let typicality = |family: &Family| {
        family.values[0].iter().map(|token| 2 * counts[&*token.key] as i64 - total as i64).sum::<i64>()
    };
    families.sort_by_cached_key(|family| {
        let has_succeeded = family.runs.iter().any(|run| run.succeeded());
        Reverse((sessions(&family.runs), has_succeeded, typicality(family), last_time(&family.runs)))
    });
    families
}

/// The tokens of each run. Many runs are spelt alike, and those are taken apart once.
fn tokens_of(runs: &[&Attempt], kept: &str, program: ProgramForm) -> Vec<Vec<Token>> {
    let mut known = HashMap::new();
    let mut all = Vec::new();
    for run in runs {
        all.push(
            known
                .entry(Arc::as_ptr(&run.spelling))
                .or_insert_with(|| tokens::of(&run.spelling, kept, program))
                .clone(),
        );
    }
    all
}

/// What stands for each token, and the tokens. `a.rs b.rs` and `-f a.rs -f b.rs` have one slot for both files.
fn pattern_of(tokens: &[Token], is_kept: impl Fn(&Token) -> bool) -> (Vec<String>, Vec<Token>) {
    let is_file = |word: &str| word == "<file>" || word == "<path>";
    let mut pattern: Vec<String> = Vec::new();
    let mut values: Vec<Token> = Vec::new();
    for token in tokens {
        let word = token.slot.as_ref().filter(|_| !is_kept(token)).unwrap_or(&token.key);
        pattern.push(word.clone());
        values.push(token.clone());
        let repeated = match &pattern[..] {
            [.., file, next] if is_file(file) && is_file(next) => 1,
            [.., flag, file, next_flag, next] if flag == next_flag && is_file(file) && is_file(next) => 2,
            _ => 0,
        };
        let slot = pattern.len() - 1 - repeated;
        pattern.truncate(slot + 1);
        for token in values.split_off(slot + 1) {
            values[slot].written += &format!(" {}", token.written);
        }
    }
    (pattern, values)
}

/// The line of `run`, with `words` in place of its `tokens`.
fn written(run: &CommandRun, tokens: &[Token], words: &[String]) -> String {
    let exports = tokens.iter().take_while(|token| token.is_export).count();
    let text = guard::clean(&words[exports..].join(" "));
    let mut needed = Vec::new();
    for export in &words[..exports] {
        // `OUT=<path>` says nothing once a slot stands where it was read.
        let name = assigned_name(export).unwrap_or_default();
        let is_read_in = |line: &str| variables_read(line).any(|read| read == name);
        let was_read = tokens.iter().any(|token| is_read_in(&token.written));
        if !export.contains('<') || !was_read || words.iter().any(|word| is_read_in(word)) {
            needed.push(guard::clean(export));
        }
    }
    CommandRun { text, exports: needed, ..run.clone() }.line()
}

impl Family<'_> {
    /// What sets it apart from other forms: its folder, and its words but for slots, everyday flags and the
    /// part of the code that one session chose to check.
    fn marks(&self) -> impl Iterator<Item = &str> {
        let spelling = &self.runs[0].spelling;
        let is_mark = move |word: &&str| {
            let is_part = spelling.picks_part() && word.contains('/') && !word.contains('=');
            !word.starts_with('<')
                && !word.ends_with("=<value>")
                && !is_part
                && !CUES.plain_flags.contains(word.split('=').next().unwrap_or_default())
        };
        // Whether the repository is named, or how the answer is printed, makes no other form.
        let is_output =
            move |position: usize| position > 0 && CUES.output_flags.contains(&self.pattern[position - 1]);
        let words = self.pattern.iter().enumerate().filter(move |(position, _)| !is_output(*position));
        words.map(|(_, word)| word.as_str()).filter(is_mark).chain([&*spelling.run.folder])
    }

    /// Without its program, its address or its query, a form teaches nothing.
    fn is_hollow(&self) -> bool {
        let spelling = &self.runs[0].spelling;
        let is_query = spelling.operation.is_some();
        let is_api_call = CUES.api_clients.contains(spelling.command.task());
        let is_lost = |word: &String| {
            word == "query=<value>" || is_query && word == "<name>" || is_api_call && word == "<path>"
        };
        self.pattern.iter().any(is_lost) || is_private(self.runs[0].task())
    }

    /// Most runs are piped, so their outcome is unknown. They show a habit, but one must be seen to work:
    /// a script may print its complaint in words that we do not know. A server never ends, so for one it is
    /// enough that many sessions saw nothing wrong.
    fn is_known_to_work(&self) -> bool {
        let is_quiet_server =
            |run: &&&Attempt| run.spelling.command.purpose == Purpose::Serve && run.errors.is_empty();
        // A form that mostly runs no tests passes whatever the code does.
        let idle_in = sessions(self.runs.iter().filter(|run| run.ran_no_tests));
        if idle_in > sessions(self.runs.iter().filter(|run| run.succeeded())) {
            return false;
        }
        self.runs.iter().any(|run| run.spelling.has_succeeded() || run.is_followed_by_probe)
            || sessions(self.runs.iter().filter(is_quiet_server)) >= FEWEST_SESSIONS
    }

    /// What nearly all sessions wrote at a position, as with a port, so that it needs no slot.
    fn agreed_at(&self, position: usize) -> Option<&str> {
        let total = sessions(&self.runs);
        let by_value = group(0..self.runs.len(), |run| self.values[*run][position].written.as_str());
        let is_agreed = |same: &Vec<usize>| {
            let runs: Vec<&Attempt> = same.iter().map(|run| self.runs[*run]).collect();
            let needed = if runs[0].spelling.picks_part() { 3 } else { 2 };
            sessions(&runs) >= needed && sessions(&runs) * 4 >= total * 3 && is_spread_out(&runs)
        };
        let token = &self.values[by_value.into_values().find(is_agreed)?[0]][position];
        let command = &self.runs[0].spelling.command;
        // A build names its project by a file. Elsewhere a file, like a number in a forge's address, is
        // what a few sessions happened to work on.
        let is_file = self.pattern[position].ends_with("<file>") && command.purpose != Purpose::Build;
        let is_numbered = CUES.api_clients.contains(command.task()) && token.general.contains("/<number>");
        (token.can_be_shown() && !is_file && !is_numbered).then_some(&token.written)
    }

    fn form(&self) -> CommandForm {
        let total = sessions(&self.runs);
        let agreed: Vec<Option<&str>> =
            (0..self.pattern.len()).map(|position| self.agreed_at(position)).collect();
        // Of queries that do the same, a short one leaves things out and a long one has one day's needs in it.
        let mut lengths: Vec<usize> = self.runs.iter().map(|run| query_length(run)).collect();
        lengths.sort_unstable();
        let usual_length = lengths[(lengths.len() - 1) / 2];
        let merit = |run: &usize| {
            let same = self.values[*run]
                .iter()
                .zip(&agreed)
                .filter(|(token, usual)| Some(&*token.written) == **usual);
            let attempt = self.runs[*run];
            let oddness = query_length(attempt).abs_diff(usual_length);
            let has_succeeded = attempt.spelling.has_succeeded();
            (has_succeeded, attempt.went_through(), Reverse(oddness), same.count(), Reverse(*run))
        };
        let example = (0..self.runs.len()).max_by_key(merit).unwrap_or_default();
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
        let convention = convention(spelling, &words);
        CommandForm {
            intent: intents::usual(&self.runs, &text),
            text,
            head: guard::clean(&without_ids(&head)),
            task: guard::clean(&spelling.task),
            purpose: spelling.command.purpose,
            folder: guard::clean(&without_ids(&spelling.run.folder)),
            packages: spelling.command.packages().map(guard::clean).collect(),
            sessions: total,
            last_seen: last_time(&self.runs),
            is_particular: convention.is_some() || is_particular(spelling, &words, &own_values),
            has_own_flag: words.iter().any(|word| is_own_flag(word)),
            convention,
            operation: spelling.operation.as_deref().map(guard::clean),
            only_looks: spelling.command.role == Role::Look
                || spelling.operation.is_some() && !spelling.run.text.contains("mutation"),
            own_values,
            launcher: spelling.server().and(spelling.run.through.first()).cloned(),
            is_chore: spelling.command.role == Role::Chore,
            prepares_shell: spelling.command.prepares_shell(),
        }
    }
}

fn query_length(run: &Attempt) -> usize {
    if run.spelling.operation.is_some() { run.spelling.run.text.len() } else { 0 }
}
