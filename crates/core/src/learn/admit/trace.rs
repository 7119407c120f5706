//! Traces each command and address in a skill to a success in the evidence or to a manifest.
//!
//! The user reads the marks to decide, so a false one costs as much as a missing one. Only what an agent
//! would run is traced: not source code, and not a command that is named as the thing to avoid.

use super::fits::{Fit, fit, fits};
use crate::learn::review::{Fact, FactKind, Packet, Proposed};
use crate::library::Mark;
use crate::shell::{Command, Outcome, Role, is_known_program, path, plain_commands, simple_commands};
use crate::skill::mentions::{Mention, advised_commands, ends_with_word, mentions};
use crate::skill::{SkillFile, slots};

#[derive(Default)]
pub(super) struct Traced {
    pub marks: Vec<Mark>,
    /// The failed commands that the skill names as the thing to avoid.
    pub warned_against: Vec<String>,
}

/// Traces the commands that `file` adds. If it says to run what only failed, that is why it is dropped.
pub(super) fn commands(
    file: &SkillFile,
    before: Option<&SkillFile>,
    packet: &Packet,
    answer: &[Proposed],
) -> Result<Traced, String> {
    let mut triggers = file.traits.triggers.clone();
    // A trigger is what a user might type. "run the tests" is no advice.
    triggers.retain(|trigger| trigger.contains('`'));
    let text = format!("{}\n\n{}\n\n{}", file.description, triggers.join("\n\n"), file.body);
    let old_body = before.map_or("", |before| &before.body);
    let old_advice: Vec<String> = mentions(old_body)
        .into_iter()
        .filter(|mention| !mention.is_warning)
        .map(|mention| mention.script)
        .collect();
    let is_old = |mention: &Mention| {
        old_advice.contains(&mention.script)
            || old_body.lines().any(|line| line.trim() == mention.line.trim())
    };
    let proof = Proof::of(packet, &advised_commands(&file.body));
    let mut traced = Traced::default();
    for mention in mentions(&text).into_iter().filter(|mention| !is_old(mention)) {
        if mention.script != file.name && names_a_skill(&mention.script, packet, answer) {
            continue;
        }
        // Naming what the reader was about to run tells them when the skill applies.
        let is_occasion = file.description.contains(&mention.line) && !mention.is_instruction;
        let why = match proof.judge(&mention) {
            Trace::Proven => continue,
            Trace::OnlyFailed if mention.is_warning => {
                traced.warned_against.push(mention.script);
                continue;
            }
            _ if mention.is_forbidden || mention.is_warning && !mention.is_instruction => continue,
            Trace::AfterRefusal => {
                "it ran only next to an action that was refused, and may be a way round that".into()
            }
            Trace::Risky => "its script is risky".into(),
            Trace::OutOfDate(why) => format!("it may be out of date: {why}"),
            Trace::OnlyFailed if mention.is_instruction => {
                return Err(format!("it says to run {:?}, which only failed", mention.script));
            }
            Trace::OnlyFailed if is_occasion || is_source_of_error(&mention, packet) => continue,
            Trace::Unknown if packet.conventions.beliefs.contains(&mention.script) => {
                "only the project's notes give this command".into()
            }
            Trace::OnlyFailed | Trace::Unknown => "the evidence does not show this command succeeding".into(),
        };
        traced.marks.push(Mark { line: mention.line, why });
    }
    Ok(traced)
}

/// As "Then run `verify-changes`" does. The skills of one answer may name each other.
fn names_a_skill(script: &str, packet: &Packet, answer: &[Proposed]) -> bool {
    let is_listed = packet.library.skills.iter().any(|skill| skill.name == script);
    let is_waiting = packet.library.waiting_named(script).is_some();
    let is_proposed = answer.iter().any(|change| change.name == script);
    script.contains('-') && !is_known_program(script) && (is_listed || is_waiting || is_proposed)
}

/// Whether a failed command is named as where an error came from, and not as advice: "`ERROR` from `npm test`"
/// or "If `npm test` prints `ERROR`".
fn is_source_of_error(mention: &Mention, packet: &Packet) -> bool {
    let Some((before, _)) = mention.line.split_once(&format!("`{}`", mention.script)) else { return false };
    let is_quoted = |error: &str| mention.line.contains(&format!("`{error}`"));
    ends_with_word(before, "from if when")
        && packet.facts().any(|fact| fact.error.as_deref().is_some_and(is_quoted))
}

/// Whether a command that succeeded had `word` among its arguments.
pub(super) fn has_used(packet: &Packet, word: &str) -> bool {
    let succeeded = packet.facts().filter(|fact| fact.is_command() && fact.outcome == Outcome::Succeeded);
    let mut lines =
        succeeded.map(|fact| &*fact.subject).chain(packet.sheet.worked.iter().map(String::as_str));
    lines.any(|line| line.split([' ', '"', '\'', '=']).any(|used| used == word))
}

/// Whether the project's notes give all of a skill's commands already. One alone proves little: it
/// may only be the last step's check.
pub(super) fn repeats_notes(file: &SkillFile, packet: &Packet) -> bool {
    let noted = advised_commands(&slots::blank(&packet.conventions.beliefs));
    let mut ours = advised_commands(&slots::blank(&file.body));
    ours.retain(|command| command.role == Role::Work);
    ours.iter().any(|command| *command != ours[0])
        && ours.iter().all(|command| noted.iter().any(|noted| fits(noted, command)))
}

/// From best to worst.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Trace {
    Proven,
    /// It may be the way round what was refused.
    AfterRefusal,
    Risky,
    OutOfDate(String),
    Unknown,
    OnlyFailed,
}

struct Proof<'p> {
    packet: &'p Packet,
    succeeded: Vec<Command>,
    failed: Vec<Command>,
    /// What worked in the history, but was not shown.
    worked_unseen: Vec<Command>,
    /// The commands of topics that are out of date, each with the reason.
    stale: Vec<(Command, &'p str)>,
    /// What the manifests declare, and whether each one's script is risky.
    declared: Vec<(Command, bool)>,
}

impl<'p> Proof<'p> {
    fn of(packet: &'p Packet, advised: &[Command]) -> Proof<'p> {
        let read = |line: &str| forms_of(line, advised);
        let with_outcome = |outcome: Outcome| -> Vec<Command> {
            let facts = packet.facts().filter(|fact| fact.is_command() && fact.outcome == outcome);
            facts.flat_map(|fact| read(&fact.subject)).collect()
        };
        let mut stale = Vec::new();
        for topic in &packet.sheet.topics {
            let Some(why) = &topic.stale else { continue };
            for fact in topic.facts().filter(|fact| fact.outcome == Outcome::Succeeded) {
                stale.extend(read(&fact.subject).into_iter().map(|command| (command, &**why)));
            }
        }
        let mut declared = Vec::new();
        for manifest in &packet.conventions.manifests {
            for task in &manifest.tasks {
                if let Some(command) = Command::parse(&format!("{} {task}", manifest.runner)) {
                    declared.push((command, manifest.risky.contains(task)));
                }
            }
        }
        Proof {
            packet,
            succeeded: with_outcome(Outcome::Succeeded),
            failed: with_outcome(Outcome::Failed),
            worked_unseen: packet.sheet.worked.iter().flat_map(|line| read(line)).collect(),
            stale,
            declared,
        }
    }

    fn judge(&self, mention: &Mention) -> Trace {
        if self.names_a_script_that_worked(&mention.script) {
            return Trace::Proven;
        }
        let commands = plain_commands(&slots::blank(&mention.script)).unwrap_or_default();
        let trace =
            commands.iter().map(|command| self.trace(command, mention)).max().unwrap_or(Trace::Unknown);
        if trace == Trace::Unknown && !mention.is_instruction && !self.could_be_run(&mention.script) {
            return Trace::Proven;
        }
        trace
    }

    /// "Run `checks.py` with `python3`" only names the script: with no folder, no shell would find it.
    fn names_a_script_that_worked(&self, script: &str) -> bool {
        let is_it = |word: &String| word.contains('/') && path::file_name(word) == script;
        let mut worked = self.succeeded.iter().chain(&self.worked_unseen);
        script.contains('.')
            && worked.any(|ran| ran.role == Role::Work && ran.words.iter().take(2).any(is_it))
    }

    /// Source code, an error message or a file's name in backticks can look like a command.
    fn could_be_run(&self, script: &str) -> bool {
        let is_quoted = |fact: &Fact| fact.error.as_ref().is_some_and(|error| error.contains(script));
        let words: Vec<&str> = script.split_whitespace().skip_while(|word| word.contains('=')).collect();
        let [program, arguments @ ..] = &words[..] else { return false };
        let is_program = is_known_program(program)
            || program.starts_with("./")
            || self.succeeded.iter().any(|ran| ran.program() == *program)
            || arguments.iter().any(|word| word.starts_with("--"));
        is_program && !self.packet.facts().any(is_quoted)
    }

    fn ran_only_beside_refusal(&self, command: &Command) -> bool {
        let is_it = |fact: &Fact| {
            (fact.kind, fact.outcome) == (FactKind::Mutating, Outcome::Succeeded)
                && Command::parse(&fact.subject).is_some_and(|ran| fits(command, &ran))
        };
        let has_it = |had_refusal: bool| {
            self.packet.turns.iter().any(|turn| turn.had_refusal() == had_refusal && turn.facts().any(is_it))
        };
        has_it(true) && !has_it(false)
    }

    fn trace(&self, command: &Command, mention: &Mention) -> Trace {
        let is_among = |commands: &[Command]| commands.iter().any(|ran| fits(command, ran));
        let declared = self.declared.iter().find(|(declared, _)| fits(command, declared));
        if declared.is_some_and(|(_, is_risky)| *is_risky) {
            return Trace::Risky;
        }
        if declared.is_none() && self.ran_only_beside_refusal(command) {
            return Trace::AfterRefusal;
        }
        let stays_inside = |folder: &String| !path::is_absolute(folder) && !folder.contains("..");
        if is_among(&self.succeeded)
            || command.program() == "cd" && command.arguments().iter().all(stays_inside)
        {
            return Trace::Proven;
        }
        if let Some((_, why)) = self.stale.iter().find(|(stale, _)| fits(command, stale)) {
            return Trace::OutOfDate((*why).to_owned());
        }
        let is_abridged = || {
            let mut worked = self.succeeded.iter().chain(&self.worked_unseen);
            worked.any(|ran| fit(command, ran) == Fit::Abridged)
        };
        let is_only_named = !mention.is_instruction && !mention.is_warning;
        let has_known_values = || {
            let has_used = |word: &String| {
                word.contains(slots::BLANK) || has_used(self.packet, word.trim_matches(['"', '\'']))
            };
            command.arguments().iter().filter(|word| !word.starts_with('-')).all(has_used)
        };
        let fills_slots =
            self.succeeded.iter().any(|ran| fit(command, ran) == Fit::Filled) && has_known_values();
        if fills_slots || is_among(&self.worked_unseen) || is_only_named && is_abridged() {
            return Trace::Proven;
        }
        if is_among(&self.failed) {
            return Trace::OnlyFailed;
        }
        // Leaving out `--dry-run` changes what a command does, unless it only checks or looks anyway.
        let changes_nothing = matches!(command.role, Role::Look | Role::Query) || command.purpose.is_check();
        if declared.is_some() || changes_nothing && is_abridged() { Trace::Proven } else { Trace::Unknown }
    }
}

/// The commands of a line that ran. A skill may set a variable on a line of its own, or in words if the
/// command only reads it as `$NAME`. So each command also counts without such variables.
fn forms_of(line: &str, advised: &[Command]) -> Vec<Command> {
    let mut forms = simple_commands(&slots::blank(line)).unwrap_or_default();
    let Some(command) = forms.pop() else { return forms };
    let mut bare = command.clone();
    bare.env.retain(|assignment| {
        !line.contains(&format!("${}", assignment.split('=').next().unwrap_or_default()))
    });
    for export in advised.iter().filter(|advised| advised.program() == "export") {
        if export.words[1..].iter().all(|word| command.env.contains(word)) {
            bare.env.retain(|assignment| !export.words.contains(assignment));
            forms.extend(Command::parse(&export.words.join(" ")));
        }
    }
    if bare.env != command.env {
        forms.push(bare);
    }
    forms.push(command);
    forms
}
