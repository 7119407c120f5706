//! How one use of a skill went.
//!
//! A wrong "failed" puts a good skill to sleep, and a wrong "succeeded" keeps a bad one, so a use counts only
//! if the transcript shows both that the skill was followed and how that ended. Take a skill that says to run
//! `npm run codegen` before `npm test`, which otherwise fails with "Cannot find module":
//!
//! | After the skill arrived | Judgement |
//! |---|---|
//! | `npm test` fails with "Cannot find module", and the agent gives up | Not followed |
//! | `npm run codegen`, then `npm test` passes | Succeeded |
//! | `npm run codegen`, then `npm test` finds a bug | Succeeded: the skill got the tests to run |
//! | `npm run codegen`, then "Cannot find module" | Failed |
//! | `npm run codegen`, then the user interrupts with "also fix the docs" | Counts for nothing |

use std::collections::HashSet;

use super::teaching::{MCP_PREFIX, TaughtStep, Teaching};
use crate::evidence::signs::{admits_fault, finds_fault};
use crate::evidence::{Action, Cause, CommandRun, Ending, Event, Exchange, StepKind};
use crate::search::Symptom;
use crate::shell::{Command, Outcome, Place, simple_commands};
use crate::time::Millis;

/// With this many tasks a skill is a routine, and running any of them is following it.
const TASKS_OF_A_ROUTINE: usize = 3;

/// How a skill reached the agent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arrival {
    /// The user named it, or the agent loaded it.
    Chosen,
    /// A hook sent it unasked.
    Sent,
}

/// What happened in one exchange.
pub struct SkillTurn {
    /// When each of the agent's calls was made.
    call_times: Vec<Millis>,
    /// When the agent last did anything but read a skill, and when it last called an MCP tool.
    last_work_at: Option<Millis>,
    last_mcp_call_at: Option<Millis>,
    /// The user started a skill by name.
    starts_a_skill: bool,
    runs: Vec<TimedRun>,
    /// The commands that the user did not allow.
    refused: Vec<(Millis, Command)>,
    ending: Ending,
    is_taken_back: bool,
    is_corrected: bool,
}

struct TimedRun {
    at: Millis,
    command: Command,
    run: CommandRun,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Judgement {
    #[strum(to_string = "it was followed, and the turn ended well")]
    Succeeded,
    #[strum(to_string = "its failure came back")]
    FailureCameBack,
    #[strum(to_string = "one of its commands no longer runs")]
    CommandBroken,
    #[strum(to_string = "the user refused one of its commands")]
    Refused,
    #[strum(to_string = "the user corrected it")]
    Corrected,
    #[strum(to_string = "the agent did not follow it")]
    NotFollowed,
    #[strum(to_string = "nothing shows whether the agent followed it")]
    FollowingUnknown,
    #[strum(to_string = "one of its commands failed for another reason")]
    OtherFailure,
    #[strum(to_string = "the turn did not reach an answer")]
    Unfinished,
    #[strum(to_string = "the user rewound the turn")]
    TakenBack,
}

/// What a skill's uses are judged by.
pub struct Rubric {
    teaching: Teaching,
    symptoms: Vec<Symptom>,
}

impl SkillTurn {
    pub fn of(exchange: &Exchange, next: Option<&Exchange>, place: &Place) -> SkillTurn {
        let mut turn = SkillTurn {
            call_times: Vec::new(),
            last_work_at: None,
            last_mcp_call_at: None,
            starts_a_skill: exchange.events.iter().any(|event| matches!(event, Event::SkillInvoked(_))),
            runs: Vec::new(),
            refused: Vec::new(),
            ending: exchange.ending,
            is_taken_back: exchange.is_taken_back,
            is_corrected: next.is_some_and(is_complaint),
        };
        for call in exchange.calls().filter(|call| !call.is_by_user) {
            turn.call_times.push(call.at);
            if call.skills_read().is_empty() {
                turn.last_work_at = Some(call.at);
            }
            if matches!(&call.action, Action::Tool(name) if name.starts_with(MCP_PREFIX)) {
                turn.last_mcp_call_at = Some(call.at);
            }
            for step in call.steps(place) {
                match step {
                    StepKind::Ran(run) => {
                        turn.runs.push(TimedRun { at: call.at, command: run.command(), run })
                    }
                    StepKind::Refused(script) => {
                        for command in simple_commands(&script).unwrap_or_default() {
                            turn.refused.push((call.at, command));
                        }
                    }
                    _ => {}
                }
            }
        }
        turn
    }

    pub(super) fn last_call_at(&self) -> Option<Millis> {
        self.call_times.iter().copied().max()
    }
}

/// Users complain in countless ways, and agents own up in a few. So the answer is heard as well as the message.
fn is_complaint(exchange: &Exchange) -> bool {
    let Some(prompt) = &exchange.prompt else { return false };
    let first_words = exchange.events.iter().find_map(|event| match event {
        Event::Said(words) => Some(words.as_str()),
        _ => None,
    });
    finds_fault(prompt) || first_words.is_some_and(admits_fault)
}

impl Judgement {
    /// `None` if it counts for nothing.
    pub fn succeeded(self) -> Option<bool> {
        match self {
            Judgement::Succeeded => Some(true),
            Judgement::FailureCameBack | Judgement::CommandBroken => Some(false),
            Judgement::Refused | Judgement::Corrected => Some(false),
            Judgement::NotFollowed | Judgement::FollowingUnknown | Judgement::OtherFailure => None,
            Judgement::Unfinished | Judgement::TakenBack => None,
        }
    }

    pub fn was_followed(self) -> bool {
        !matches!(self, Judgement::NotFollowed | Judgement::FollowingUnknown)
    }
}

impl Rubric {
    /// `symptoms` are the failures that the skill answers.
    pub fn new(body: &str, symptoms: Vec<Symptom>) -> Rubric {
        Rubric { teaching: Teaching::of(body), symptoms }
    }

    /// Judges what was done in `turn` from the time `since` on, at which the skill arrived.
    pub fn judge(&self, turn: &SkillTurn, arrival: Arrival, since: Millis) -> Judgement {
        let runs: Vec<&TimedRun> = turn.runs.iter().filter(|run| run.at >= since).collect();
        let was_refused = turn.refused.iter().any(|(at, command)| *at >= since && self.is_following(command));
        if !was_refused && !runs.iter().any(|run| self.is_following(&run.command)) {
            match arrival {
                Arrival::Chosen if !self.teaching.is_mostly_commands => {
                    if !self.has_worked_from_prose(turn, since) {
                        return Judgement::FollowingUnknown;
                    }
                }
                Arrival::Sent if self.teaching.steps.is_empty() => return Judgement::FollowingUnknown,
                _ => return Judgement::NotFollowed,
            }
        }
        if turn.is_taken_back {
            Judgement::TakenBack
        } else if self.has_failure_come_back(&runs) {
            Judgement::FailureCameBack
        } else if was_refused {
            Judgement::Refused
        } else if turn.ending == Ending::ProviderError {
            Judgement::Unfinished
        } else if turn.is_corrected {
            Judgement::Corrected
        } else if turn.ending != Ending::Finished {
            Judgement::Unfinished
        } else {
            self.by_last_runs(&runs)
        }
    }

    /// Nothing shows that prose was heeded. The most that can be asked is that the agent went on to work, with the
    /// skill's tools if it names some. A skill that the user started may ask for no more than an answer.
    fn has_worked_from_prose(&self, turn: &SkillTurn, since: Millis) -> bool {
        let last_sign =
            if self.teaching.names_mcp_tools() { turn.last_mcp_call_at } else { turn.last_work_at };
        turn.starts_a_skill || last_sign.is_some_and(|at| at >= since)
    }

    /// In "run this fix, then the failing command again", running only the second is not following.
    fn is_following(&self, command: &Command) -> bool {
        let Some(step) = self.teaching.step_followed_by(command) else { return false };
        let tasks: HashSet<&str> = self.teaching.steps.iter().map(|step| step.command.task()).collect();
        let mut earlier_steps =
            self.teaching.steps.iter().take_while(|earlier| earlier.command != step.command);
        let comes_after_a_fix = earlier_steps.any(|earlier| self.is_fix(earlier));
        self.is_fix(step) || !comes_after_a_fix || tasks.len() >= TASKS_OF_A_ROUTINE
    }

    /// Whether a step is anything but the failing command as it always was.
    fn is_fix(&self, step: &TaughtStep) -> bool {
        step.has_point() || self.symptoms.iter().all(|symptom| symptom.command.task != step.command.task())
    }

    /// A skill may answer several failures, so one that a later fix of its own ended has not come back.
    fn has_failure_come_back(&self, runs: &[&TimedRun]) -> bool {
        let mut has_used_a_fix = false;
        let mut has_come_back = false;
        for run in runs {
            let step = self.teaching.step_followed_by(&run.command);
            if step.is_some_and(|step| self.is_fix(step)) {
                has_used_a_fix = true;
                has_come_back = self.shows_its_failure(run);
            } else if has_used_a_fix && step.is_some() {
                has_come_back |= self.shows_its_failure(run);
            }
        }
        has_come_back
    }

    fn shows_its_failure(&self, run: &TimedRun) -> bool {
        let shows = |symptom: &Symptom| run.run.errors.iter().any(|line| symptom.matches(&run.command, line));
        self.symptoms.iter().any(shows)
    }

    /// Looks at how each of the skill's tasks stood when the turn ended.
    fn by_last_runs(&self, runs: &[&TimedRun]) -> Judgement {
        let mut judgement = Judgement::Succeeded;
        let mut tasks_seen = HashSet::new();
        for run in runs.iter().rev() {
            let is_last = tasks_seen.insert(run.command.task());
            let Some(step) = self.teaching.step_followed_by(&run.command) else { continue };
            if !is_last || run.run.outcome != Outcome::Failed {
                continue;
            }
            let cause = run.run.errors.iter().map(|line| Cause::of(line)).min().unwrap_or(Cause::Generic);
            // The agent's own additions are not the skill's fault.
            let is_as_taught = run.command.normal_form() == step.command.normal_form();
            if is_as_taught && matches!(cause, Cause::Usage | Cause::NotFound) {
                return Judgement::CommandBroken;
            }
            // A check that finds a fault in the code has done its job.
            let has_found_a_fault = run.command.purpose.is_check() && !cause.is_environmental();
            if !has_found_a_fault || self.shows_its_failure(run) {
                judgement = Judgement::OtherFailure;
            }
        }
        judgement
    }
}
