//! What a rule is about, and so when it is due.
//!
//! | The rule | Is due |
//! |---|---|
//! | "Never commit to main" | Before `git commit` |
//! | "Use table-driven tests" | When the agent opens a test |
//! | "Always add a test" | When it opens any code, since an agent that forgets the rule opens no test |
//! | "Never commit docs/plans" | When it touches `docs`. Other commits cannot break the rule |
//! | "Name me as co-author in PRs" | Before `gh pr create`, and before `git commit`, where that is written |
//! | "Ask before you delete anything" | In any session |
//!
//! A rule that never arrives is worse than one that arrives needlessly, so in doubt it has the wider moment.

use crate::learn::topics::Topic;
use crate::learn::topics::cues::{CUES, has_negation};
use crate::search::CommandPattern;
use crate::skill::mentions::{code_spans, has_word};
use crate::text;
use crate::words::stem;

const MOST_WORDS_BEFORE_A_VERB: usize = 3;
const CODE: &str = "code";
/// A rule with one of these words is about how the agent goes about things, which no file or prompt foretells.
const CONDUCT: &str = "ask asking plan planning worktree worktrees subagent subagents parallel delegate \
    run running answer reply tell explain";
/// These are settled as the work begins, long before any command that the same sentence names.
const SETTING_OUT: &str = "plan planning subagent subagents delegate";
/// These are written into a commit, though the user may speak of them with the pull request.
const TRAILERS: &str = "author coauthor trailer trailers signoff";
/// A rule with one of these may be broken by leaving its subject alone.
const UPKEEP: &str = "add adding write writing update updating create forget missing without first";

struct Subject {
    /// By which a rule speaks of it.
    words: &'static str,
    /// As [`CommandPattern`] names them.
    files: &'static [&'static str],
    commands: &'static [&'static str],
    triggers: &'static [&'static str],
}

const NOTHING: Subject = Subject { words: "", files: &[], commands: &[], triggers: &[] };
const SUBJECTS: [Subject; 9] = [
    Subject {
        words: "type types import imports naming function functions variable variables class classes comments \
            docstring docstrings",
        files: &[CODE],
        ..NOTHING
    },
    Subject {
        words: "test tests mock mocks fixture fixtures assertion assertions",
        files: &["tests"],
        ..NOTHING
    },
    Subject {
        words: "snapshot snapshots",
        files: &["*snapshot*", "*.snap"],
        commands: &["cargo insta accept", "cargo insta test --accept", "jest -u", "vitest -u"],
        triggers: &["snapshot"],
    },
    Subject { words: "migration migrations", files: &["*migrat*"], triggers: &["migration"], ..NOTHING },
    Subject { words: "doc docs documentation readme", files: &["docs"], ..NOTHING },
    Subject { words: "spec specs", files: &["spec/*", "specs/*", "*spec.*"], triggers: &["spec"], ..NOTHING },
    Subject {
        words: "changelog changeset changesets",
        files: &["changelog*", ".changeset/*"],
        commands: &["git commit"],
        ..NOTHING
    },
    Subject {
        words: "review reviews",
        commands: &["gh pr create", "gh pr comment", "gh pr review"],
        triggers: &["review"],
        ..NOTHING
    },
    Subject {
        words: "rebase rebasing",
        commands: &["git rebase", "git push"],
        triggers: &["rebase"],
        ..NOTHING
    },
];

/// When a rule is due. If all is empty, it bears on any session.
#[derive(Default)]
pub(super) struct RuleMoments {
    pub commands: Vec<String>,
    pub files: Vec<String>,
    pub triggers: Vec<String>,
}

impl RuleMoments {
    pub fn of(rule: &Topic) -> RuleMoments {
        let mut moments = RuleMoments { commands: commands_spoken_of(rule), ..RuleMoments::default() };
        let has_a_command = !moments.commands.is_empty();
        if rule.forbidden.is_some() || !has_a_command && speaks_of(rule, CONDUCT) {
            return moments;
        }
        if has_word(&rule.title, SETTING_OUT) && commands_named_in(&rule.title).is_empty() {
            return RuleMoments::default();
        }
        if has_a_command && speaks_of(rule, TRAILERS) {
            moments.commands.push("git commit".to_owned());
        }
        let Some(clearest) = rule.wordings.first() else { return moments };
        let asks_for_upkeep = speaks_of(rule, UPKEEP);
        let paths = paths_named_in(&clearest.text);
        let keeps_paths_out = has_a_command && has_negation(&clearest.text) && !asks_for_upkeep;
        let in_known_folder = paths.iter().find(|path| is_in_folder_of_a_subject(path));
        if keeps_paths_out && let Some((folder, _)) = in_known_folder.and_then(|path| path.split_once('/')) {
            // The next such files may go into a folder beside the one that was named.
            return RuleMoments { files: vec![format!("{folder}/*")], ..RuleMoments::default() };
        }

        // In "never commit, so that I can review it", the review is only the reason.
        let is_about = |subject: &&Subject| {
            if has_a_command { has_word(&rule.title, subject.words) } else { speaks_of(rule, subject.words) }
        };
        for subject in SUBJECTS.iter().filter(is_about) {
            moments.commands.extend(subject.commands.iter().map(ToString::to_string));
            moments.triggers.extend(subject.triggers.iter().map(ToString::to_string));
            moments.files.extend(subject.files.iter().map(ToString::to_string));
        }
        if moments.files.is_empty() && names_a_type(&clearest.text) {
            moments.files.push(CODE.to_owned());
        }
        if has_a_command {
            // The comments of a pull request and the type of a commit are not code.
            moments.files.retain(|files| files != CODE);
            // A word such as "review" is in many prompts that never lead to the command.
            moments.triggers.clear();
        } else if asks_for_upkeep
            && !moments.files.is_empty()
            && !moments.files.iter().any(|files| files == CODE)
        {
            moments.files.push(CODE.to_owned());
        }
        // A path alone is no moment: "put notes in `notes/today.md`" is broken by writing elsewhere.
        if !moments.is_any_session() {
            moments.files.extend(paths);
        }
        moments
    }

    pub fn is_any_session(&self) -> bool {
        self.commands.is_empty() && self.files.is_empty() && self.triggers.is_empty()
    }

    /// Its files as an entry of `before`.
    pub fn files_entry(&self) -> Option<String> {
        if self.files.is_empty() { None } else { Some(CommandPattern::text_working_on(&self.files)) }
    }
}

/// The commands by which something is asked to be done, as `git push` is in "bump the version before you push".
pub(super) fn deadlines_in(request: &str) -> Vec<String> {
    match request.to_lowercase().split_once(" before ") {
        Some((_, deadline)) => commands_named_in(deadline),
        None => Vec::new(),
    }
}

fn commands_named_in(words: &str) -> Vec<String> {
    let mut commands = Vec::new();
    for (command, names) in CUES.spoken_commands.iter().filter_map(|entry| entry.split_once(": ")) {
        if names_command(words, command, names) {
            commands.push(command.to_owned());
        }
    }
    commands
}

/// Whether the title, or most of the wordings, have one of `words`.
fn speaks_of(rule: &Topic, words: &str) -> bool {
    let naming = rule.wordings.iter().filter(|wording| has_word(&wording.text, words)).count();
    has_word(&rule.title, words) || naming * 2 > rule.wordings.len()
}

/// Whether it sets a word such as `Duration` or `HashMap` as code.
pub(super) fn names_a_type(sentence: &str) -> bool {
    let is_type = |span: &String| {
        span.starts_with(char::is_uppercase)
            && span.contains(char::is_lowercase)
            && span.chars().all(char::is_alphanumeric)
    };
    code_spans(sentence).iter().any(is_type)
}

/// A pattern for each path in a sentence. `origin/main` and "commit/push" are none.
fn paths_named_in(sentence: &str) -> Vec<String> {
    let is_part_of_path = |character: char| character.is_alphanumeric() || "/._-:".contains(character);
    let mut paths = Vec::new();
    for word in sentence.split(|character| !is_part_of_path(character)) {
        let word = word.trim_end_matches(['.', ':']);
        let Some((_, name)) = word.rsplit_once('/') else { continue };
        let is_relative = !word.contains(':') && !word.starts_with('/');
        if is_relative && (name.contains('.') || is_in_folder_of_a_subject(word)) {
            paths.push(format!("{}*", word.trim_start_matches("./")));
        }
    }
    paths
}

/// True of `docs/plans`, and false of "docs/tests", which lists two subjects.
fn is_in_folder_of_a_subject(path: &str) -> bool {
    let is_subject = |word: &str| {
        SUBJECTS.iter().any(|subject| !subject.files.is_empty() && text::among(word, subject.words))
    };
    path.split_once('/').is_some_and(|(folder, rest)| is_subject(folder) && !is_subject(rest))
}

/// The commands that at least half of a rule's wordings speak of, as "never commit to main" does. If its title
/// names some of them, the others are only what the user asked for in the same breath.
fn commands_spoken_of(rule: &Topic) -> Vec<String> {
    if let Some(command) = &rule.forbidden {
        return vec![command.to_string()];
    }
    let mut in_wordings = Vec::new();
    let mut in_title = Vec::new();
    for occasion in CUES.spoken_commands.iter() {
        let Some((command, names)) = occasion.split_once(": ") else { continue };
        let naming =
            rule.wordings.iter().filter(|wording| names_command(&wording.text, command, names)).count();
        if naming == 0 || naming * 2 < rule.wordings.len() {
            continue;
        }
        in_wordings.push(command.to_owned());
        if names_command(&rule.title, command, names) {
            in_title.push(command.to_owned());
        }
    }
    // A lone sentence is the rule as a whole, and its title is only its first words.
    let mut commands = if in_title.is_empty() || rule.wordings.len() == 1 { in_wordings } else { in_title };
    commands.sort();
    commands
}

/// Whether `wording` has one of the `names` of `command`. The "push" of "never use prisma db push" is
/// another program's.
fn names_command(wording: &str, command: &str, names: &str) -> bool {
    let wording = wording.to_lowercase();
    let words: Vec<&str> = text::words(&wording).collect();
    for (position, word) in words.iter().enumerate().filter(|(_, word)| text::among(word, names)) {
        // The words before it, the nearest first, as far as they could belong to one command.
        let mut phrase = words[..position].iter().rev().take(MOST_WORDS_BEFORE_A_VERB);
        let mut is_another_programs = false;
        let mut length = 0;
        while let Some(earlier) = phrase.next().filter(|earlier| !text::among(earlier, command)) {
            is_another_programs |= length > 0 && text::among(earlier, "use using run running");
            if stem(earlier).is_none() {
                break;
            }
            length += 1;
        }
        if !(is_another_programs && text::among(word, command)) {
            return true;
        }
    }
    false
}
