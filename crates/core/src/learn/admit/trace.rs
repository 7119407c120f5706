//! Traces each command and address in a skill to a success in the evidence or to a manifest.

use std::sync::LazyLock;

use regex::Regex;

use crate::learn::review::{Fact, FactKind, Packet};
use crate::library::Mark;
use crate::shell::{Command, Outcome, Role, plain_commands};
use crate::skill::SkillFile;
use crate::skill::mentions::{Mention, advised_commands, mentions};

const UNTRACED: &str = "the evidence does not show this command succeeding";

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
) -> Result<Traced, String> {
    let text = format!("{}\n\n{}\n\n{}", file.description, file.traits.triggers.join("\n\n"), file.body);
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
        let why = match proof.judge(&mention) {
            Trace::Proven => continue,
            Trace::AfterRefusal => "it ran only beside an action that was refused",
            Trace::Risky => "its script is risky",
            Trace::OnlyFailed if mention.is_warning => {
                traced.warned_against.push(mention.script);
                continue;
            }
            Trace::OnlyFailed if mention.is_instruction => {
                return Err(format!("it says to run {:?}, which only failed", mention.script));
            }
            // Naming what the reader was about to run tells them when the skill applies.
            Trace::OnlyFailed if file.description.contains(&mention.line) => continue,
            Trace::OnlyFailed | Trace::Unknown => UNTRACED,
        };
        traced.marks.push(Mark { line: mention.line, why: why.to_owned() });
    }
    Ok(traced)
}

/// Whether a command that succeeded had `word` among its arguments.
pub(super) fn has_used(packet: &Packet, word: &str) -> bool {
    let mut succeeded = packet.facts().filter(|fact| fact.is_command() && fact.outcome == Outcome::Succeeded);
    succeeded.any(|fact| fact.subject.split([' ', '"', '\'', '=']).any(|used| used == word))
}

/// Whether the project's notes give all of a skill's commands already. One alone proves little: it
/// may only be the last step's check.
pub(super) fn repeats_notes(file: &SkillFile, packet: &Packet) -> bool {
    let advised = |text: &str| advised_commands(&with_plain_slots(text));
    let (noted, mut ours) = (advised(&packet.conventions.beliefs), advised(&file.body));
    ours.retain(|command| command.role == Role::Work);
    ours.iter().any(|command| *command != ours[0])
        && ours.iter().all(|command| noted.iter().any(|noted| fits(noted, command)))
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Trace {
    Proven,
    /// It may be the way round what was refused.
    AfterRefusal,
    Risky,
    Unknown,
    OnlyFailed,
}

struct Proof<'p> {
    ran: Vec<(&'p Fact, Command)>,
    /// What the manifests declare, and whether each one's script is risky.
    declared: Vec<(Command, bool)>,
    packet: &'p Packet,
}

impl<'p> Proof<'p> {
    fn of(packet: &'p Packet, advised: &[Command]) -> Proof<'p> {
        let mut ran: Vec<_> = packet
            .facts()
            .filter(|fact| fact.is_command())
            .filter_map(|fact| Some((fact, Command::parse(&fact.subject)?)))
            .collect();
        // A variable that a skill exports on a line of its own stands before the command in a fact.
        let exports = || advised.iter().filter(|it| it.program() == "export");
        for (fact, mut command) in ran.clone() {
            let given = command.env.clone();
            for export in exports().filter(|it| it.words[1..].iter().all(|word| given.contains(word))) {
                command.env.retain(|assignment| !export.words.contains(assignment));
                ran.extend(Command::parse(&export.words.join(" ")).map(|export| (fact, export)));
            }
            ran.extend((command.env != given).then_some((fact, command)));
        }
        let manifests = packet.conventions.manifests.iter();
        let declared = manifests.flat_map(|it| {
            it.tasks.iter().filter_map(|task| {
                Some((Command::parse(&format!("{} {task}", it.runner))?, it.risky.contains(task)))
            })
        });
        Proof { ran, declared: declared.collect(), packet }
    }

    fn judge(&self, mention: &Mention) -> Trace {
        // An error message or a file's name in backticks can look like a command.
        let is_quoted =
            |fact: &Fact| fact.error.as_ref().is_some_and(|error| error.contains(&mention.script));
        let commands = plain_commands(&with_plain_slots(&mention.script));
        let trace = commands
            .as_ref()
            .and_then(|all| all.iter().map(|command| self.trace(command, mention)).max())
            .unwrap_or(Trace::Unknown);
        let is_tool = mention.script.split(' ').next().is_some_and(crate::shell::is_known_program);
        if trace == Trace::Unknown
            && !mention.is_instruction
            && !is_tool
            && self.packet.facts().any(is_quoted)
        {
            Trace::Proven
        } else {
            trace
        }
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
        let ran_as = |outcome: Outcome, fits: &dyn Fn(&Command) -> bool| {
            self.ran.iter().any(|(fact, ran)| fact.outcome == outcome && fits(ran))
        };
        let stays_inside = || {
            command
                .arguments()
                .iter()
                .all(|folder| !crate::shell::path::is_absolute(folder) && !folder.contains(".."))
        };
        let is_bare_name =
            command.env.is_empty() && command.arguments().is_empty() && !mention.is_instruction;
        let declared = self.declared.iter().find(|(declared, _)| fits(command, declared));
        if declared.is_some_and(|(_, is_risky)| *is_risky) {
            Trace::Risky
        } else if declared.is_none() && self.ran_only_beside_refusal(command) {
            Trace::AfterRefusal
        } else if ran_as(Outcome::Succeeded, &|ran| fits(command, ran))
            || command.program() == "cd" && stays_inside()
        {
            Trace::Proven
        } else if ran_as(Outcome::Failed, &|ran| fits(command, ran))
            && !(is_bare_name
                && !mention.is_warning
                && ran_as(Outcome::Succeeded, &|ran| ran.task() == command.task()))
        {
            Trace::OnlyFailed
        } else if declared.is_some()
            || is_bare_name && ran_as(Outcome::Succeeded, &|ran| ran.task() == command.task())
        {
            Trace::Proven
        } else {
            Trace::Unknown
        }
    }
}

const SLOT: &str = "__slot__";

/// To a shell, `<file>` is two redirections.
fn with_plain_slots(script: &str) -> String {
    static SLOTS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"<[\w][\w .:/-]{0,39}>").expect("valid pattern"));
    SLOTS.replace_all(script, SLOT).into_owned()
}

/// Whether `written` is the command that `ran`, with slots in place of some of its arguments.
fn fits(written: &Command, ran: &Command) -> bool {
    let arguments = |command: &Command| command.significant_arguments().collect::<Vec<_>>();
    let variables = |command: &Command| {
        command
            .env
            .iter()
            .map(|it| it.replace(['"', '\''], ""))
            .collect::<std::collections::BTreeSet<_>>()
            .into_iter()
            .collect::<Vec<_>>()
    };
    let launcher =
        |command: &Command| command.launcher().iter().map(|word| word.replace("./", "")).collect::<Vec<_>>();
    // A slot may stand where the original's first operand read as a subcommand.
    let operands = ran
        .task()
        .strip_prefix(written.task())
        .filter(|rest| rest.is_empty() || rest.starts_with(' ') && written.task().contains([' ', '/', '.']));
    operands.is_some_and(|operands| {
        let actual: Vec<String> =
            operands.split_whitespace().map(str::to_owned).chain(arguments(ran)).collect();
        match_words(&launcher(written), &launcher(ran))
            && match_words(&variables(written), &variables(ran))
            && match_words(&arguments(written), &actual)
    })
}

/// A word with a slot in it matches what fits around the slot; a bare slot, one or more operands.
fn match_words(written: &[String], actual: &[String]) -> bool {
    let (Some((word, rest)), Some(first)) = (written.split_first(), actual.first()) else {
        return written.is_empty() && actual.is_empty();
    };
    if word == SLOT {
        let operands = actual.iter().take_while(|it| !it.starts_with('-')).count();
        // Only the last slot of a run takes the remainder, which keeps this linear.
        let taken = operands.saturating_sub(rest.iter().take_while(|it| !it.starts_with('-')).count());
        return taken > 0 && match_words(rest, &actual[taken..]);
    }
    let is_same = match (word.split_once(SLOT), word.rsplit_once(SLOT)) {
        (Some((start, _)), Some((_, end))) => {
            first.starts_with(start) && first.ends_with(end) || first == "…"
        }
        _ => word == first && !word.contains('…'),
    };
    is_same && match_words(rest, &actual[1..])
}
