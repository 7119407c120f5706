//! A project's evidence in memory, with each distinct command parsed once.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use crate::evidence::{Cause, Sandbox, signature};
use crate::evidence::{Evidence, StepKind};
use crate::guard::{self, Clean};
use crate::library::{Library, Support};
use crate::shell::{Command, Outcome, Purpose, Role};
use crate::time::{self, Millis};
use crate::{Result, text};

#[derive(Default)]
pub(crate) struct History {
    /// One for each transcript, oldest first.
    pub(super) threads: Vec<Vec<Step>>,
}

#[derive(Clone)]
pub(super) struct Step {
    /// Shared by a session's forks, resumes and child agents, which therefore count as one.
    pub session: usize,
    pub host: Rc<str>,
    pub key: u64,
    pub at: Millis,
    pub call: u32,
    pub act: Act,
}

#[derive(Clone)]
pub(super) enum Act {
    Ran(Run),
    Edited(Rc<str>),
}

#[derive(Clone)]
pub(super) struct Run {
    pub command: Rc<Command>,
    pub folder: Rc<str>,
    pub outcome: Outcome,
    pub error: Option<Rc<ErrorLine>>,
    pub sandbox: Sandbox,
    pub redirection: Rc<str>,
    /// Its outcome is unknown, but nothing in its output speaks against it.
    pub seems_fine: bool,
}

pub(super) struct ErrorLine {
    pub line: Clean,
    pub cause: Cause,
    pub signature: String,
}

/// A step that is known to be a command.
#[derive(Clone, Copy)]
pub(super) struct Seen<'h> {
    pub step: &'h Step,
    pub run: &'h Run,
}

#[derive(Default)]
pub(crate) struct Builder {
    threads: Vec<Vec<Step>>,
    commands: HashMap<(Clean, Vec<Clean>), Rc<Command>>,
    errors: HashMap<Clean, Rc<ErrorLine>>,
    strings: HashSet<Rc<str>>,
    /// The first thread that had each marker, and each thread's link towards the head of its family.
    first_with: HashMap<u64, usize>,
    links: Vec<usize>,
}

impl History {
    pub fn load(library: &Library) -> Result<History> {
        let mut builder = Builder::default();
        library.each_evidence(|evidence| builder.add(evidence))?;
        Ok(builder.finish())
    }

    pub(super) fn runs(&self) -> impl Iterator<Item = Seen<'_>> {
        self.threads.iter().flatten().filter_map(Step::seen)
    }
}

impl Builder {
    pub fn add(&mut self, evidence: Evidence) {
        let thread = self.threads.len();
        self.links.push(thread);
        for marker in evidence.family.iter().copied().chain(evidence.steps().map(|step| step.key)) {
            let first = *self.first_with.entry(marker).or_insert(thread);
            let (ours, theirs) = (self.head(thread), self.head(first));
            self.links[ours.max(theirs)] = ours.min(theirs);
        }
        let host = self.string(&evidence.host);
        let mut steps = Vec::new();
        let mut first_call = 0;
        for exchange in evidence.exchanges {
            let calls = exchange.steps.last().map_or(0, |step| step.call + 1);
            for step in exchange.steps {
                if let Some(act) = self.act(step.kind) {
                    let call = first_call + step.call;
                    steps.push(Step {
                        session: thread,
                        host: host.clone(),
                        key: step.key,
                        at: step.at,
                        call,
                        act,
                    });
                }
            }
            first_call += calls;
        }
        self.threads.push(steps);
    }

    pub fn finish(mut self) -> History {
        for thread in 0..self.threads.len() {
            let session = self.head(thread);
            self.threads[thread].iter_mut().for_each(|step| step.session = session);
        }
        self.threads.retain(|steps| !steps.is_empty());
        self.threads.sort_by_key(|steps| (steps[0].at, steps[0].key, steps.len()));
        History { threads: self.threads }
    }

    fn head(&self, mut thread: usize) -> usize {
        while self.links[thread] != thread {
            thread = self.links[thread];
        }
        thread
    }

    fn act(&mut self, kind: StepKind) -> Option<Act> {
        let run = match kind {
            StepKind::Created(file) | StepKind::Edited(file) | StepKind::Deleted(file) => {
                return Some(Act::Edited(self.string(&file)));
            }
            StepKind::Ran(run) if run.is_in_checkout() && run.through.is_empty() => run,
            _ => return None,
        };
        let key = (run.text.clone(), run.exports.clone());
        let command = self.commands.entry(key).or_insert_with(|| Rc::new(run.command())).clone();
        let has_input = run.has_inline_input || !run.piped_from.is_empty();
        match command.role {
            Role::Plumbing | Role::Look => return None,
            Role::Edit => return Some(Act::Edited(self.string(""))),
            Role::Work | Role::Chore if has_input => return Some(Act::Edited(self.string(""))),
            _ => {}
        }
        let redirections = run.lasting_redirections().map(|to| format!(" {} {}", to.operator, to.file));
        let error = run.errors.first().cloned();
        Some(Act::Ran(Run {
            command,
            folder: self.string(&run.folder),
            error: error.map(|line| self.errors.entry(line).or_insert_with_key(ErrorLine::new).clone()),
            outcome: run.outcome,
            sandbox: run.sandbox,
            redirection: self.string(&redirections.collect::<String>()),
            seems_fine: run.seems_fine,
        }))
    }

    fn string(&mut self, text: &str) -> Rc<str> {
        self.strings.get(text).cloned().unwrap_or_else(|| {
            let text = Rc::<str>::from(text);
            self.strings.insert(text.clone());
            text
        })
    }
}

impl ErrorLine {
    fn new(line: &Clean) -> Rc<ErrorLine> {
        Rc::new(ErrorLine { cause: Cause::of(line), signature: signature(line), line: line.clone() })
    }
}

impl Step {
    pub fn seen(&self) -> Option<Seen<'_>> {
        match &self.act {
            Act::Ran(run) => Some(Seen { step: self, run }),
            Act::Edited(_) => None,
        }
    }

    /// Whether it changed the code in some way of its own, which might be the real fix.
    pub fn changes_code(&self) -> bool {
        const MOVES_TREE: &str =
            "checkout switch stash pull merge rebase reset restore revert apply cherry-pick mv rm";
        self.seen().is_none_or(|it| {
            it.redirection.contains('>')
                && it.command.purpose != Purpose::Generate
                && !it.command.purpose.is_check()
                || it.command.role == Role::StockGit
                    && it.command.task().split(' ').any(|verb| text::among(verb, MOVES_TREE))
        })
    }
}

impl std::ops::Deref for Seen<'_> {
    type Target = Run;

    fn deref(&self) -> &Run {
        self.run
    }
}

impl<'h> Seen<'h> {
    pub fn task(self) -> &'h str {
        self.run.command.task()
    }

    pub fn cause(self) -> Cause {
        self.error.as_ref().map_or(Cause::Generic, |error| error.cause)
    }

    pub fn signature(self) -> &'h str {
        self.run.error.as_ref().map_or("", |error| &error.signature)
    }

    pub fn succeeded(self) -> bool {
        self.outcome == Outcome::Succeeded
    }

    /// Weaker than [`Seen::succeeded`], so it counts only where it recurs.
    pub fn went_through(self) -> bool {
        self.succeeded() || self.seems_fine
    }

    pub fn failed(self) -> bool {
        self.outcome == Outcome::Failed
    }
}

/// The number of independent sessions among `runs`.
pub(super) fn sessions<'h>(runs: impl IntoIterator<Item = Seen<'h>>) -> usize {
    runs.into_iter().map(|seen| seen.step.session).collect::<HashSet<_>>().len()
}

pub(super) fn support(runs: &[Seen], commands: impl IntoIterator<Item = String>) -> Support {
    let times = || runs.iter().map(|seen| seen.step.at).filter(|at| *at > 0);
    Support {
        commands: commands.into_iter().map(|command| guard::clean(&command)).collect(),
        sessions: sessions(runs.iter().copied()),
        hosts: runs
            .iter()
            .map(|seen| seen.step.host.to_string())
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect(),
        first_seen: times().min().map(time::date).unwrap_or_default(),
        last_seen: times().max().map(time::date).unwrap_or_default(),
        ..Support::default()
    }
}

/// `items` by `key`, in the keys' order.
pub(super) fn group<K: Ord, T>(
    items: impl IntoIterator<Item = T>,
    key: impl Fn(&T) -> K,
) -> std::collections::BTreeMap<K, Vec<T>> {
    let mut groups = std::collections::BTreeMap::<K, Vec<T>>::new();
    items.into_iter().for_each(|item| groups.entry(key(&item)).or_default().push(item));
    groups
}

/// The connected sets among `0..count`, each in ascending order.
pub(super) fn clusters(count: usize, links: impl IntoIterator<Item = (usize, usize)>) -> Vec<Vec<usize>> {
    let mut cluster: Vec<usize> = (0..count).collect();
    for (a, b) in links {
        let (kept, merged) = (cluster[a].min(cluster[b]), cluster[a].max(cluster[b]));
        if kept != merged {
            cluster.iter_mut().filter(|it| **it == merged).for_each(|it| *it = kept);
        }
    }
    group(0..count, |index| cluster[*index]).into_values().collect()
}
