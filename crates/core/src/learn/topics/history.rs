//! A project's evidence laid out for counting, with each distinct command and error read once.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::count::{Happening, Sets, group};
use super::neighbours::Outing;
use super::own_skills::OpenedSkill;
use super::spelling::{Spelling, Spellings};
use super::{Occurrence, surroundings};
use crate::evidence::{
    Cause, ChangeKind, CommandRun, Evidence, ExchangeRecord, Sandbox, StartedBy, StepKind, ToolRun, signature,
};
use crate::guard::Clean;
use crate::shell::{Outcome, Role};
use crate::time::Millis;

/// Sessions that open with the same words this close together were started by one hand, as a team.
const TEAM_START: Millis = 20_000;
const OPENING_LETTERS: usize = 80;

/// Each list holds one transcript after another, in the order in which things happened in it.
#[derive(Default)]
pub struct History {
    pub(super) threads: Vec<Thread>,
    pub(super) exchanges: Vec<ExchangeSpan>,
    pub(super) attempts: Vec<Attempt>,
    pub(super) edits: Vec<EditMade>,
    pub(super) remarks: Vec<Remark>,
    pub(super) outings: Vec<Outing>,
    pub(super) opened_skills: Vec<OpenedSkill>,
    /// As `wellworn sessions` counts them.
    pub(super) failed_calls: usize,
}

/// One transcript.
pub(super) struct Thread {
    pub marker: u64,
    pub host: String,
}

/// When something happened. The numbers are positions in the history's lists.
#[derive(Clone, Copy, Debug)]
pub(super) struct Moment {
    /// The same for all transcripts that count as one session.
    pub session: usize,
    pub thread: usize,
    pub exchange: usize,
    pub at: Millis,
}

pub(super) struct ExchangeSpan {
    pub moment: Moment,
    pub key: u64,
    /// What a person typed, unless it is a brief or a pasted document.
    pub message: Option<Clean>,
    /// The name of the note that the agent made of it.
    pub noted_as: Option<Clean>,
    /// The agent had already done something in this conversation.
    pub follows_work: bool,
    /// The user had just stopped the agent, or refused it something.
    pub follows_setback: bool,
    pub attempts: Range<usize>,
    pub edits: Range<usize>,
}

/// One run of a command, or one call of an MCP tool.
pub(super) struct Attempt {
    pub moment: Moment,
    pub index: usize,
    pub key: u64,
    /// Its call's position in the transcript.
    pub call: usize,
    pub spelling: Arc<Spelling>,
    pub outcome: Outcome,
    pub seems_fine: bool,
    pub ran_no_tests: bool,
    /// A local address answered straight after it.
    pub is_followed_by_probe: bool,
    /// The most telling first.
    pub errors: Vec<Arc<ErrorLine>>,
    pub sandbox: Sandbox,
    pub intent: Clean,
    /// How many of the history's edits come before it.
    pub edits_before: usize,
}

pub(super) struct ErrorLine {
    pub text: Clean,
    pub cause: Cause,
    pub signature: String,
}

pub(super) struct EditMade {
    pub moment: Moment,
    /// Empty if a command changed files that it does not name.
    pub path: Clean,
    pub is_new: bool,
    pub is_deletion: bool,
}

/// What the agent said after a failure.
pub(super) struct Remark {
    pub moment: Moment,
    pub text: Clean,
    pub attempts_before: usize,
}

impl History {
    pub fn of(evidence: impl IntoIterator<Item = Evidence>) -> History {
        let mut builder = HistoryBuilder::default();
        for evidence in evidence {
            builder.add(evidence);
        }
        builder.finish()
    }

    /// The later attempts of the same transcript.
    pub(super) fn after(&self, attempt: &Attempt) -> impl Iterator<Item = &Attempt> {
        let thread = attempt.moment.thread;
        self.attempts[attempt.index + 1..].iter().take_while(move |later| later.moment.thread == thread)
    }

    /// What the agent said from `first` until just after `last`.
    pub(super) fn remarks_between(&self, first: &Attempt, last: &Attempt) -> impl Iterator<Item = &Remark> {
        let start = self.remarks.partition_point(|remark| remark.attempts_before <= first.index);
        let end = self.remarks.partition_point(|remark| remark.attempts_before <= last.index + 1);
        let thread = first.moment.thread;
        self.remarks[start..end].iter().filter(move |remark| remark.moment.thread == thread)
    }

    /// The attempts at each task, oldest first.
    pub(super) fn by_task(&self) -> BTreeMap<&str, Vec<&Attempt>> {
        let mut tasks = group(&self.attempts, |attempt| attempt.task());
        for attempts in tasks.values_mut() {
            attempts.sort_by_key(|attempt| attempt.moment.at);
        }
        tasks
    }

    pub(super) fn occurrence(&self, moment: Moment) -> Occurrence {
        let thread = &self.threads[moment.thread];
        Occurrence {
            session: thread.marker,
            host: thread.host.clone(),
            exchange: self.exchanges[moment.exchange].key,
            at: moment.at,
        }
    }

    pub(super) fn host_of(&self, attempt: &Attempt) -> &str {
        &self.threads[attempt.moment.thread].host
    }
}

impl ErrorLine {
    fn of(text: &Clean) -> ErrorLine {
        let cause = Cause::of(text);
        // What is missing matters by its name. Which test or symbol is at fault does not.
        let is_name = |word: &&str| cause == Cause::Code && word.starts_with(['\'', '"', '`']);
        let words: Vec<&str> = text.split(' ').filter(|word| !is_name(word)).collect();
        ErrorLine { cause, signature: signature(&words.join(" ")), text: text.clone() }
    }
}

impl Attempt {
    pub fn task(&self) -> &str {
        &self.spelling.task
    }

    pub fn failed(&self) -> bool {
        self.outcome == Outcome::Failed
    }

    pub fn succeeded(&self) -> bool {
        self.outcome == Outcome::Succeeded
    }

    /// Weaker than [`Attempt::succeeded`], so it counts only where it recurs.
    pub fn went_through(&self) -> bool {
        self.succeeded() || self.seems_fine
    }

    /// The first error line that says more than that something failed.
    pub fn error(&self) -> Option<&ErrorLine> {
        let is_telling = |error: &&ErrorLine| error.cause < Cause::Generic && !error.signature.is_empty();
        self.errors.iter().map(|error| &**error).find(is_telling)
    }

    pub fn cause(&self) -> Cause {
        self.error().map_or(Cause::Generic, |error| error.cause)
    }

    /// Its first word, if it failed because this machine has no program of that name that it may run.
    pub fn missing_program(&self) -> Option<&str> {
        let program = self.spelling.command.words.first()?;
        let error = self.error()?;
        let is_named = error.text.split([' ', ':']).any(|word| word == program);
        let is_missing = matches!(error.cause, Cause::NotFound | Cause::Blocked) && is_named;
        if is_missing && !program.contains(['/', '\\']) { Some(program) } else { None }
    }

    pub fn signature(&self) -> &str {
        self.error().map_or("", |error| &error.signature)
    }
}

impl Happening for Attempt {
    fn moment(&self) -> Moment {
        self.moment
    }
}

impl Happening for EditMade {
    fn moment(&self) -> Moment {
        self.moment
    }
}

/// Takes evidence a transcript at a time, so that it need not all be in memory.
#[derive(Default)]
pub struct HistoryBuilder {
    history: History,
    spellings: Spellings,
    errors: FxHashMap<Clean, Arc<ErrorLine>>,
    /// Threads that count as one session.
    families: Sets,
    /// The first thread that had each family marker, and each call.
    first_with: FxHashMap<u64, usize>,
    /// The letters of each thread's first prompt, its time and the thread.
    openings: Vec<(String, Millis, usize)>,
}

impl HistoryBuilder {
    pub fn add(&mut self, evidence: Evidence) {
        let thread = self.families.add();
        for marker in &evidence.family {
            self.is_copy(*marker, thread);
        }
        if let Some(first) = evidence.exchanges.first()
            && let Some(prompt) = &first.prompt
            && first.at > 0
        {
            let letters = prompt.text.chars().filter(|character| character.is_alphabetic());
            self.openings.push((letters.take(OPENING_LETTERS).collect(), first.at, thread));
        }
        self.history.failed_calls += evidence.failed_tool_calls();
        let marker = evidence.family.first().copied().unwrap_or_default();
        self.history.threads.push(Thread { marker, host: evidence.host });
        let mut calls = 0;
        for mut exchange in evidence.exchanges {
            if evidence.origin != StartedBy::Person {
                exchange.prompt = None;
            }
            let own_calls = exchange.steps.last().map_or(0, |step| step.call as usize + 1);
            self.add_exchange(exchange, thread, calls);
            calls += own_calls;
        }
    }

    pub fn finish(mut self) -> History {
        self.openings.sort();
        for pair in self.openings.windows(2) {
            let (words, at, thread) = &pair[0];
            let (next_words, next_at, next_thread) = &pair[1];
            if words == next_words && next_at - at <= TEAM_START {
                self.families.join(*thread, *next_thread);
            }
        }
        let history = &mut self.history;
        let moments = (history.exchanges.iter_mut().map(|exchange| &mut exchange.moment))
            .chain(history.attempts.iter_mut().map(|attempt| &mut attempt.moment))
            .chain(history.edits.iter_mut().map(|edit| &mut edit.moment))
            .chain(history.remarks.iter_mut().map(|remark| &mut remark.moment))
            .chain(history.outings.iter_mut().map(|outing| &mut outing.moment))
            .chain(history.opened_skills.iter_mut().map(|load| &mut load.moment));
        for moment in moments {
            moment.session = self.families.lowest(moment.thread);
        }
        surroundings::drop_stray_errors(&mut history.attempts);
        surroundings::mark_launches(&mut history.attempts);
        self.history
    }

    /// Whether an earlier thread has this marker too. If so, the two are one session.
    fn is_copy(&mut self, marker: u64, thread: usize) -> bool {
        // An exchange with neither a prompt nor a call has no key.
        if marker == 0 {
            return false;
        }
        let first = *self.first_with.entry(marker).or_insert(thread);
        self.families.join(first, thread);
        first != thread
    }

    fn add_exchange(&mut self, exchange: ExchangeRecord, thread: usize, calls_before: usize) {
        let start =
            Moment { session: thread, thread, exchange: self.history.exchanges.len(), at: exchange.at };
        let first_attempt = self.history.attempts.len();
        let first_edit = self.history.edits.len();
        let is_copied = self.is_copy(exchange.key, thread);
        for step in exchange.steps {
            if self.is_copy(step.key, thread) {
                continue;
            }
            let moment = Moment { at: step.at, ..start };
            let call = calls_before + step.call as usize;
            match step.kind {
                StepKind::Ran(run) | StepKind::UserRan(run) => self.add_run(run, moment, step.key, call),
                StepKind::Tool(tool) => self.add_tool(tool, moment, step.key, call),
                StepKind::Created(path) => self.add_edit(moment, path, ChangeKind::Created),
                StepKind::Edited(path) => self.add_edit(moment, path, ChangeKind::Edited),
                StepKind::Deleted(path) => self.add_edit(moment, path, ChangeKind::Deleted),
                StepKind::Said(text) => {
                    let attempts_before = self.history.attempts.len();
                    self.history.remarks.push(Remark { moment, text, attempts_before });
                }
                StepKind::Skill(name) => self.history.opened_skills.push(OpenedSkill { moment, name }),
                StepKind::Read(_) | StepKind::Refused(_) | StepKind::Denied(_) => {}
            }
        }
        self.history.exchanges.push(ExchangeSpan {
            moment: start,
            key: exchange.key,
            noted_as: exchange.prompt.as_ref().and_then(|words| words.noted_as.clone()),
            message: exchange
                .prompt
                .filter(|words| {
                    !is_copied && (!words.is_cut || calls_before > 0 && !words.text.contains('#'))
                })
                .map(|words| words.text),
            follows_work: calls_before > 0,
            follows_setback: exchange.follows.is_some(),
            attempts: first_attempt..self.history.attempts.len(),
            edits: first_edit..self.history.edits.len(),
        });
    }

    /// Only a server's tools belong to the project's set-up. The host's own are the same everywhere.
    fn add_tool(&mut self, tool: ToolRun, moment: Moment, key: u64, call: usize) {
        if tool.name.starts_with(super::spelling::MCP_PREFIX) {
            let run = CommandRun {
                text: tool.name,
                outcome: tool.outcome,
                errors: tool.errors,
                ..CommandRun::default()
            };
            self.add_run(run, moment, key, call);
        }
    }

    fn add_run(&mut self, run: CommandRun, moment: Moment, key: u64, call: usize) {
        self.history.outings.extend(Outing::all_in(&run, moment));
        let Some(spelling) = self.spellings.of(&run) else { return };
        let changes_files = spelling.changes_files;
        if run.outcome == Outcome::Succeeded {
            spelling.note_success();
        }
        if spelling.command.role != Role::Edit || run.outcome == Outcome::Failed {
            let errors = run.errors.into_iter().map(|line| self.error_line(line)).collect();
            self.history.attempts.push(Attempt {
                moment,
                index: self.history.attempts.len(),
                key,
                call,
                spelling,
                outcome: run.outcome,
                seems_fine: run.seems_fine,
                ran_no_tests: run.ran_no_tests,
                is_followed_by_probe: false,
                errors,
                sandbox: run.sandbox,
                intent: run.description,
                edits_before: self.history.edits.len(),
            });
        }
        if changes_files {
            self.add_edit(moment, Clean::default(), ChangeKind::Edited);
        }
    }

    fn add_edit(&mut self, moment: Moment, path: Clean, kind: ChangeKind) {
        let is_new = kind == ChangeKind::Created;
        self.history.edits.push(EditMade { moment, path, is_new, is_deletion: kind == ChangeKind::Deleted });
    }

    fn error_line(&mut self, line: Clean) -> Arc<ErrorLine> {
        self.errors.entry(line).or_insert_with_key(|text| Arc::new(ErrorLine::of(text))).clone()
    }
}
