//! What is known of one topic: all that a draft or a packet is written from.

use std::collections::HashSet;

use super::Difference;
use super::habits::FEWEST_SESSIONS;
use super::history::{History, Moment};
use crate::guard::{self, Clean};
use crate::shell::Purpose;
use crate::time::{self, Millis};

#[derive(Clone, Debug)]
pub struct Topic {
    /// Stays the same as the history grows, as in `failure:variable:TZ=UTC`.
    pub key: String,
    /// The keys under which it may have been known when there was less history.
    pub other_keys: Vec<String>,
    pub kind: TopicKind,
    pub shape: TaskShape,
    /// A few words: the command, or the heart of what the user said.
    pub title: Clean,
    /// Higher for what an agent could less easily find out alone.
    pub rank: f64,
    /// How many independent sessions show it.
    pub sessions: usize,
    pub first_seen: Millis,
    pub last_seen: Millis,
    /// One for each exchange, oldest first.
    pub occurrences: Vec<Occurrence>,
    /// A task's commands in order, or what the agent did when it was asked.
    pub steps: Vec<TaskStep>,
    /// The files that change with it, as paths or as patterns such as `db/migrate/*.rb`.
    pub files: Vec<Clean>,
    /// The task that usually comes next, if that is a commit or a push.
    pub comes_before: Option<Clean>,
    /// Set for a failure and for an episode.
    pub pitfall: Option<Pitfall>,
    /// What the user said, the clearest wording first. For a failure, what they said before it passed.
    pub wordings: Vec<Quote>,
    /// Its wordings share no phrase, so its title comes from one of them alone.
    pub is_loosely_worded: bool,
    /// The kinds of work that the wordings are about, as in "writing or running tests".
    pub occasions: Vec<String>,
    /// The command that the wordings forbid by name.
    pub forbidden: Option<Clean>,
    /// What the agent said about the failure, the most typical first.
    pub explanations: Vec<Quote>,
    /// Why it should not be taught on these counts alone.
    pub doubt: Option<Doubt>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum TopicKind {
    /// A way of working that the user asked for.
    Rule,
    /// An error, and what cured it if anything did.
    Failure,
    /// One session's long search for a fix.
    Episode,
    /// Something that the user asks for again and again, and what the agent then does.
    Request,
    /// Commands that are run together, or files that change together.
    Task,
    /// The usual tests, linters and builds.
    Checks,
}

/// What a task consists of. Topics of the other kinds have `Commands`.
#[derive(Clone, Debug)]
pub enum TaskShape {
    /// Its steps.
    Commands,
    /// Its steps fetch a review's comments, and may then answer them.
    ReviewReplies { is_mended: bool, is_pushed: bool },
    /// Its steps tag a new version, which is first written into these files.
    Release { version_files: Vec<Clean> },
    /// Its first step builds a program, and each of the others is a way to try it.
    Trial,
    /// The first of its files is created, and the others then change too.
    NewFile,
    /// A file of its one kind is created for each change, to say what has changed.
    ChangeNote,
    /// Its two files change together.
    Pair,
    /// Its one file is kept up to date with the code.
    Document { sessions_with_code: usize },
    /// Other repositories, the most used first.
    Neighbours(Vec<Neighbour>),
}

impl TaskShape {
    pub fn is_review_replies(&self) -> bool {
        matches!(self, TaskShape::ReviewReplies { .. })
    }
}

#[derive(Clone, Debug)]
pub struct Neighbour {
    pub folder: Clean,
    pub sessions: usize,
    /// The number of sessions that made a commit there.
    pub committed_in: usize,
    /// The files and folders at its top that are used most.
    pub parts: Vec<Clean>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Occurrence {
    /// The first of its transcript's family markers, which stands for that session.
    pub session: u64,
    pub host: String,
    pub exchange: u64,
    pub at: Millis,
}

#[derive(Clone, Debug)]
pub struct Quote {
    pub text: Clean,
    pub occurrence: Occurrence,
}

#[derive(Clone, Debug)]
pub struct TaskStep {
    /// As [`Command::task`](crate::shell::Command::task) names it.
    pub task: Clean,
    pub purpose: Purpose,
    pub sessions: usize,
    /// For a check that only some changes call for, the files that were edited just before it.
    pub after_changing: Vec<Clean>,
    /// It is a check that sessions mostly ran between their last edit and a commit or push.
    pub is_gate: bool,
    /// It starts something that keeps running, or asks whether that is up.
    pub serves: bool,
    /// The usual one first. There is at least one.
    pub forms: Vec<CommandForm>,
}

impl TaskStep {
    /// A step with no occasion of its own. `forms` must not be empty.
    pub(super) fn of(forms: Vec<CommandForm>, sessions: usize) -> TaskStep {
        TaskStep {
            task: forms[0].task.clone(),
            purpose: forms[0].purpose,
            sessions,
            after_changing: Vec::new(),
            is_gate: false,
            serves: false,
            forms,
        }
    }
}

/// One command that was run, with slots such as `<file>` where sessions differed.
#[derive(Clone, Debug)]
pub struct CommandForm {
    pub text: Clean,
    /// The command without its variables and arguments.
    pub head: Clean,
    pub task: Clean,
    pub purpose: Purpose,
    /// Empty for the project's root.
    pub folder: Clean,
    /// The parts of a workspace that it is limited to.
    pub packages: Vec<Clean>,
    pub sessions: usize,
    pub last_seen: Millis,
    /// What agents most often said that it was for.
    pub intent: Option<Clean>,
    /// The names and values in it that belong to this project.
    pub own_values: Vec<Clean>,
    /// It holds something that an agent would not write without knowing this project.
    pub is_particular: bool,
    /// It has a flag that an agent would not pass unaided.
    pub has_own_flag: bool,
    /// The flag by which it follows a custom of the project's, as in `git commit --signoff`.
    pub convention: Option<Clean>,
    /// What its GraphQL query does, as in `closeIssue`.
    pub operation: Option<Clean>,
    pub only_looks: bool,
    /// What took it to another machine, as in `ssh box`.
    pub launcher: Option<Clean>,
    /// It moves or removes files, or prepares the shell.
    pub is_chore: bool,
    /// It has effect only in the shell that runs it, as `source .env` has.
    pub prepares_shell: bool,
}

#[derive(Clone, Debug)]
pub struct Pitfall {
    /// The command that failed, or the name of the tool.
    pub failing: CommandForm,
    /// The commonest first.
    pub errors: Vec<KnownError>,
    pub cure: Option<Cure>,
    pub failed_in: usize,
    /// The tool calls that went into getting past it, in all sessions.
    pub calls_spent: usize,
    /// The one host whose sandbox is the cause, if that is so.
    pub sandbox_of: Option<String>,
}

#[derive(Clone, Debug)]
pub struct KnownError {
    /// The command that printed it, without its variables and arguments.
    pub command: Clean,
    /// The most telling line. `<name>` stands for a word that was different each time.
    pub line: Clean,
    /// The other lines of one such failure.
    pub other_lines: Vec<Clean>,
    pub sessions: usize,
    /// The cure is what usually ended this error, so it is worth offering when the error comes again.
    pub is_answered: bool,
}

#[derive(Clone, Debug)]
pub struct Cure {
    pub difference: Difference,
    /// What was run between the failure and the success.
    pub steps: Vec<CommandForm>,
    /// The command that then worked.
    pub working: CommandForm,
    pub sessions: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Doubt {
    #[error("too few sessions show it")]
    TooFewSessions,
    #[error("too few sessions cured it in the same way")]
    RareCure,
    #[error("agents answered it in no way that is particular to this project")]
    NoUsualAnswer,
    #[error("a pipe hid whether the fix worked")]
    OutcomeHidden,
    #[error("an edit in between may have been the real fix")]
    EditInBetween,
    #[error("nothing was seen to cure it")]
    NoCure,
    #[error("it failed about as often with the fix")]
    CameBack,
    #[error("more sessions cured it in another way")]
    BetterCure,
    #[error("any agent would do this unaided")]
    Ordinary,
    #[error("agents use the skill {0} for it")]
    HasSkill(Clean),
    #[error("it seems to be about one piece of work, not about how to work")]
    OneOff,
    #[error("the fix did not help in a later session, on {}", time::date(*.0))]
    StoppedWorking(Millis),
    #[error("the command worked without the fix in a later session, on {}", time::date(*.0))]
    NoLongerNeeded(Millis),
    #[error("later sessions did it another way; it was last seen on {}", time::date(*.0))]
    Replaced(Millis),
    #[error("the user said the opposite on {}", time::date(*.0))]
    Reversed(Millis),
    #[error("{0} is no longer in the checkout")]
    Gone(Clean),
}

impl Doubt {
    /// Whether the topic is known to be wrong today, and not merely unproven. No one should teach it.
    pub fn is_stale(&self) -> bool {
        matches!(
            self,
            Doubt::StoppedWorking(_)
                | Doubt::NoLongerNeeded(_)
                | Doubt::Replaced(_)
                | Doubt::Reversed(_)
                | Doubt::Gone(_)
        )
    }
}

impl Topic {
    /// A topic that happened at these moments, with nothing else known of it yet.
    pub(super) fn new(
        kind: TopicKind,
        key: String,
        title: &str,
        moments: &[Moment],
        history: &History,
    ) -> Topic {
        let mut moments = moments.to_vec();
        moments.sort_by_key(|moment| (moment.at, moment.exchange));
        let mut exchanges = HashSet::new();
        let mut occurrences = Vec::new();
        for moment in &moments {
            if exchanges.insert(moment.exchange) {
                occurrences.push(history.occurrence(*moment));
            }
        }
        Topic {
            key,
            other_keys: Vec::new(),
            kind,
            shape: TaskShape::Commands,
            title: guard::clean(title),
            rank: 0.0,
            sessions: super::count::sessions(&moments),
            first_seen: moments.iter().map(|moment| moment.at).find(|at| *at > 0).unwrap_or_default(),
            last_seen: moments.last().map(|moment| moment.at).unwrap_or_default(),
            occurrences,
            steps: Vec::new(),
            files: Vec::new(),
            comes_before: None,
            pitfall: None,
            wordings: Vec::new(),
            is_loosely_worded: false,
            occasions: Vec::new(),
            forbidden: None,
            explanations: Vec::new(),
            doubt: None,
        }
    }

    /// Sets the rank from all else that is known. Each doubling of the sessions adds the same amount.
    pub(super) fn ranked(mut self) -> Topic {
        let weight = match self.kind {
            TopicKind::Rule => 3.0,
            TopicKind::Failure => 2.5,
            TopicKind::Request => 2.0,
            TopicKind::Episode => 2.0,
            TopicKind::Task if self.steps.is_empty() => 1.0,
            TopicKind::Task => 1.5,
            TopicKind::Checks => 0.0,
        };
        let calls_spent = self.pitfall.as_ref().map_or(0, |pitfall| pitfall.calls_spent);
        // A user who says "never" once means it as much as one who has had to say it three times.
        let is_standing_rule = self.kind == TopicKind::Rule && self.doubt.is_none();
        let sessions = if is_standing_rule { self.sessions.max(FEWEST_SESSIONS) } else { self.sessions };
        self.rank = weight * (1.0 + sessions as f64).log2() + (1.0 + calls_spent as f64).log2() / 2.0;
        self.rank = match &self.doubt {
            None => 2.0 + self.rank,
            Some(doubt) if doubt.is_stale() => 0.0,
            Some(Doubt::Ordinary | Doubt::BetterCure | Doubt::CameBack) => self.rank / 8.0,
            Some(_) => self.rank / 2.0,
        };
        self
    }
}
