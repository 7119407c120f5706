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

use super::pointers::Pointers;
use super::teaching::{Medium, TaughtStep, Teaching};
use super::turn::{SkillTurn, TimedRun};
use super::wish::Wish;
use crate::evidence::{Cause, Ending, signature};
use crate::search::Symptom;
use crate::shell::{Command, Outcome, api};
use crate::time::Millis;

/// With this many tasks a skill is a routine, and running any of them is following it.
const TASKS_OF_A_ROUTINE: usize = 3;
const MANY_SKILLS: usize = 3;

/// How a skill reached the agent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arrival {
    /// The user named it, or the agent loaded it.
    Chosen,
    /// A hook sent it unasked.
    Sent,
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
    pointers: Pointers,
    wish: Wish,
    /// The commands that its title names. The others only lead up to those, or follow them.
    main_commands: Vec<Command>,
    symptoms: Vec<Symptom>,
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
        let teaching = Teaching::of(body);
        let pointers = if teaching.steps.is_empty() { Pointers::of(body) } else { Pointers::default() };
        let wish = Wish::of(&teaching.title);
        // "Fix cargo clippy errors" names what failed, and not what to do about it.
        let has_failed =
            |command: &Command| symptoms.iter().any(|symptom| symptom.command.task == command.task());
        let commands = teaching.steps.iter().map(|step| &step.command);
        let main_commands =
            commands.filter(|command| wish.names(command) && !has_failed(command)).cloned().collect();
        Rubric { teaching, pointers, wish, main_commands, symptoms }
    }

    /// Judges what was done in `turn` from the time `since` on, at which the skill arrived.
    pub fn judge(&self, turn: &SkillTurn, arrival: Arrival, since: Millis) -> Judgement {
        let runs: Vec<&TimedRun> = turn.runs.iter().filter(|run| run.at >= since).collect();
        let was_refused = turn.refused.iter().any(|(at, command)| *at >= since && self.is_following(command));
        let is_seen_to_follow = was_refused
            || runs.iter().any(|run| self.is_following(&run.command))
            || turn.outside_paths.iter().any(|(at, path)| *at >= since && self.pointers.has_path_in(path))
            || arrival == Arrival::Sent && self.is_wish_kept(turn, &runs, since);
        if !is_seen_to_follow {
            match arrival {
                Arrival::Chosen
                    if self.teaching.medium != Medium::Commands && self.main_commands.is_empty() =>
                {
                    // Of several skills that left no trace, none can be blamed for a correction.
                    let may_be_anothers_fault = turn.is_corrected && turn.skills_loaded >= MANY_SKILLS;
                    if may_be_anothers_fault || !self.has_gone_on_to_its_work(turn, since) {
                        return Judgement::FollowingUnknown;
                    }
                }
                Arrival::Sent if self.teaching.steps.is_empty() && self.pointers.is_empty() => {
                    return Judgement::FollowingUnknown;
                }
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

    fn is_wish_kept(&self, turn: &SkillTurn, runs: &[&TimedRun], since: Millis) -> bool {
        let is_carried_out =
            |(at, call): &(Millis, String)| *at >= since && self.wish.is_carried_out_in(call);
        self.teaching.steps.is_empty()
            && (turn.written_calls.iter().any(is_carried_out)
                || runs.iter().any(|run| self.wish.is_respected_by(&run.command, &turn.prompt)))
    }

    /// For a skill that was loaded on purpose, and none of whose commands ran. Nothing shows that it was heeded,
    /// so the most that can be asked is that the agent went on to the kind of work that it teaches.
    fn has_gone_on_to_its_work(&self, turn: &SkillTurn, since: Millis) -> bool {
        let came_after = |last: Option<Millis>| last.is_some_and(|at| at >= since);
        match self.teaching.medium {
            Medium::Commands => false,
            Medium::McpTools => came_after(turn.last_mcp_call_at),
            Medium::SourceCode => {
                turn.edited_files.iter().any(|(at, file)| *at >= since && self.wish.is_subject_of(file))
            }
            // An agent that plans reads ahead, in the skills that it will need to carry the plan out.
            Medium::Prose if turn.proposes_plan && self.teaching.has_work_to_run() => {
                came_after(turn.last_edit_at)
            }
            // It may ask for no more than an answer.
            Medium::Prose => came_after(turn.last_work_at) || turn.ending == Ending::Finished,
        }
    }

    /// In "run this fix, then the failing command again", running only the second is not following.
    fn is_following(&self, command: &Command) -> bool {
        let Some(step) = self.teaching.step_followed_by(command) else {
            return self.pointers.has_program_of(command);
        };
        let is_it =
            |main: &Command| main.task() == command.task() && api::target(main) == api::target(command);
        if !self.main_commands.is_empty() && !self.main_commands.iter().any(is_it) {
            return false;
        }
        let mut earlier_steps =
            self.teaching.steps.iter().take_while(|earlier| earlier.command != step.command);
        let comes_after_a_fix = earlier_steps.any(|earlier| self.is_fix(earlier));
        self.is_fix(step) || !comes_after_a_fix || self.is_routine()
    }

    fn is_routine(&self) -> bool {
        let tasks: HashSet<&str> = self.teaching.steps.iter().map(|step| step.command.task()).collect();
        tasks.len() >= TASKS_OF_A_ROUTINE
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
            let lacks_program = run.command.launcher() == step.command.launcher() && is_program_missing(run);
            if lacks_program || is_as_taught && matches!(cause, Cause::Usage | Cause::NotFound) {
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

/// Whether the shell said that there is no such program, whatever its arguments were.
fn is_program_missing(run: &TimedRun) -> bool {
    let missing = signature(&format!("{}: command not found", run.command.program()));
    run.run.errors.iter().any(|line| signature(line) == missing)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::evidence::{Action, Event, Exchange, FileChange, Report, Shell, Status, ToolCall};
    use crate::shell::Place;

    fn call(action: Action) -> Event {
        Event::Call(ToolCall { action, status: Status::Ok, ..ToolCall::default() })
    }

    fn shell(script: &str, status: Status, output: &str) -> Event {
        let action = Action::Shell(Shell { script: script.into(), ..Shell::default() });
        Event::Call(ToolCall { action, status, report: Report::read(output, status), ..ToolCall::default() })
    }

    fn ran(script: &str) -> Exchange {
        finished(shell(script, Status::Ok, ""))
    }

    fn finished(event: Event) -> Exchange {
        Exchange { events: vec![event], ending: Ending::Finished, ..Exchange::default() }
    }

    fn judge(body: &str, arrival: Arrival, exchange: &Exchange, next_message: Option<&str>) -> Judgement {
        let next = Exchange { prompt: next_message.map(str::to_owned), ..Exchange::default() };
        let turn = SkillTurn::of(exchange, Some(&next), &Place::new("/srv/shop", "/srv/shop"));
        Rubric::new(body, Vec::new()).judge(&turn, arrival, 0)
    }

    #[test]
    fn a_loaded_skill_is_followed_by_the_kind_of_work_that_it_teaches() {
        let reference = "# Signals\nMake one so:\n```rust\nlet count = signal(0);\ncount.set(1);\n```";
        let notes = "Keep notes with `mcp__notes__add`.";
        let audit =
            "Reread the diff.\nCompare it with the spec.\nList the gaps.\nMend them.\nRun `cargo test`.";
        let advice = "Ask one question at a time.";
        let edited =
            |file| finished(call(Action::Edit(vec![FileChange::edited(format!("/srv/shop/{file}"))])));
        let planned = || Exchange { proposes_plan: true, ..ran("ls") };
        for (body, exchange, expected) in [
            (reference, edited("src/signals/cart.rs"), Judgement::Succeeded),
            (reference, edited("src/cart.rs"), Judgement::FollowingUnknown),
            (reference, edited("docs/signals.md"), Judgement::FollowingUnknown),
            (reference, ran("ls"), Judgement::FollowingUnknown),
            (notes, finished(call(Action::Tool("mcp__notes__add".into()))), Judgement::Succeeded),
            (notes, finished(Event::SkillInvoked("notes".into())), Judgement::FollowingUnknown),
            (audit, ran("ls"), Judgement::Succeeded),
            (audit, planned(), Judgement::FollowingUnknown),
            (advice, planned(), Judgement::Succeeded),
            (advice, finished(Event::Said("Who is it for?".into())), Judgement::Succeeded),
        ] {
            assert_eq!(judge(body, Arrival::Chosen, &exchange, None), expected, "{body}: {exchange:?}");
        }
    }

    #[test]
    fn a_sent_skill_with_no_commands_is_followed_by_using_what_it_points_to() {
        let checkout = "The client is in `~/src/client`. Never touch `~/src/vault`.";
        let program =
            "The program is `python3`.\n\n## Avoid\n\n`python` fails with `command not found: python`.";
        let read = finished(call(Action::Read("/home/ada/src/client/api.ts".into())));
        for (body, exchange, expected) in [
            (checkout, read, Judgement::Succeeded),
            (checkout, ran("git -C ../client log"), Judgement::Succeeded),
            (checkout, ran("ls ~/src/client-docs ~/src/vault"), Judgement::NotFollowed),
            (checkout, ran("ls web/src/client /srv/shop/src/client"), Judgement::NotFollowed),
            ("The wiki is in `../docs`.", ran("cat /srv/shop/docs/a.md"), Judgement::NotFollowed),
            ("The wiki is in `../docs`.", ran("cat /srv/docs/a.md"), Judgement::Succeeded),
            (program, ran("python3 tools/seed.py"), Judgement::Succeeded),
            (program, ran("python tools/seed.py"), Judgement::NotFollowed),
            ("Keep the `git` history tidy.", ran("git commit"), Judgement::FollowingUnknown),
        ] {
            assert_eq!(judge(body, Arrival::Sent, &exchange, None), expected, "{body}: {exchange:?}");
        }
    }

    #[test]
    fn a_rule_with_no_commands_is_kept_if_a_call_shows_it() {
        let co_author = "# Name yourself as co-author\n\nThe user made this a rule.";
        let template = "# Use the PR template\n\nThe user made this a rule.";
        let no_drafts = "# Never make draft PRs\n\nThe user made this a rule.";
        let wait = "# Never commit unless I ask\n\nThe user made this a rule.";
        let not_to_main = "# Never commit to main\n\nThe user made this a rule.";
        for (body, prompt, script, is_kept) in [
            (
                co_author,
                "Go on.",
                "git commit -m 'Fix the cart' -m 'Co-authored-by: A <a@example.com>'",
                true,
            ),
            (co_author, "Go on.", "git commit -m 'Show the author of a post'", false),
            (template, "Go on.", "cat .github/PULL_REQUEST_TEMPLATE.md", true),
            (no_drafts, "Go on.", "gh pr create --title 'Save a draft order'", true),
            (no_drafts, "Go on.", "gh pr create --draft --fill", false),
            (no_drafts, "Go on.", "gh pr view 7", false),
            (wait, "Looks good, commit it.", "git commit -am 'Fix the cart'", true),
            (wait, "Fix the cart.", "git commit -am 'Fix the cart'", false),
            (no_drafts, "Go on.", "gh pr create -d --fill", false),
            ("# Never create PRs\n\nA rule.", "Go on.", "gh pr create --fill", false),
            (wait, "Fix the cart, but don't commit yet.", "git commit -am 'Fix the cart'", false),
            ("# Ask before git push\n\nA rule.", "Fix the cart.", "git push origin main", false),
            ("# Ask before git push\n\nA rule.", "Push it.", "git push origin main", true),
            ("# Use pnpm instead of npm install\n\nA rule.", "Go on.", "npm install left-pad", false),
            ("# Use git rebase\n\nA rule.", "Go on.", "git rebase", true),
            (not_to_main, "Commit it.", "git commit -am 'Fix the cart'", false),
        ] {
            let exchange = Exchange { prompt: Some(prompt.into()), ..ran(script) };
            let expected = if is_kept { Judgement::Succeeded } else { Judgement::FollowingUnknown };
            assert_eq!(judge(body, Arrival::Sent, &exchange, None), expected, "{body}: {script}");
        }
    }

    #[test]
    fn the_command_that_a_title_names_must_be_run() {
        let body = "# Using git worktrees\n\nRun `git worktree add <path>`, and then run `make test` in it.";
        assert_eq!(judge(body, Arrival::Chosen, &ran("make test"), None), Judgement::NotFollowed);
        assert_eq!(judge(body, Arrival::Chosen, &ran("git worktree add ../a"), None), Judgement::Succeeded);
    }

    #[test]
    fn a_title_may_name_the_command_that_failed() {
        let body = "# Run cargo clippy\n\nRun `make proto`, and then run `cargo clippy`.";
        let failure = crate::search::Failure {
            command: crate::guard::clean("cargo clippy"),
            error: crate::guard::clean("error: cannot read the generated module cart"),
        };
        let rubric = Rubric::new(body, vec![Symptom::of(&failure).unwrap()]);
        let turn =
            SkillTurn::of(&ran("make proto && cargo clippy"), None, &Place::new("/srv/shop", "/srv/shop"));
        assert_eq!(rubric.judge(&turn, Arrival::Sent, 0), Judgement::Succeeded);
    }

    #[test]
    fn a_correction_is_not_blamed_on_one_of_many_skills_that_left_no_trace() {
        let loading = |names: &[&str]| {
            let mut exchange = ran("ls");
            exchange.events.extend(names.iter().map(|name| Event::SkillInvoked((*name).into())));
            judge("Ask one question at a time.", Arrival::Chosen, &exchange, Some("That's wrong."))
        };
        assert_eq!(loading(&["ask"]), Judgement::Corrected);
        assert_eq!(loading(&["ask", "plan", "style"]), Judgement::FollowingUnknown);
    }

    #[test]
    fn a_command_is_broken_only_by_an_error_of_its_own() {
        let startup = "/home/ada/.claude/shell-snapshots/snapshot-bash-1.sh: line 9: alias: --: not found";
        let piped = finished(shell("yarn test 2>&1 | tail -5", Status::Ok, startup));
        assert_eq!(judge("Run `yarn test`.", Arrival::Sent, &piped, None), Judgement::Succeeded);

        let output = format!("{startup}\n/bin/bash: line 1: seek: command not found");
        let missing = finished(shell("seek --deep 'the cart' src", Status::Failed, &output));
        assert_eq!(
            judge("Run `seek --deep <words>`.", Arrival::Sent, &missing, None),
            Judgement::CommandBroken
        );
    }

    #[test]
    fn a_no_that_answers_a_question_is_no_rejection() {
        for (answer, message, expected) in [
            ("Is there a staging server?", "No, there is none.", Judgement::Succeeded),
            ("Open it? (That needs a browser.)", "no i don't think so", Judgement::Succeeded),
            ("Shall I commit?", "No, you forgot the docs.", Judgement::Corrected),
            ("It is on the staging server.", "No, there is none.", Judgement::Corrected),
        ] {
            let mut exchange = ran("make seed");
            exchange.events.push(Event::Said(answer.into()));
            assert_eq!(
                judge("Run `make seed`.", Arrival::Sent, &exchange, Some(message)),
                expected,
                "{answer}"
            );
        }
    }
}
