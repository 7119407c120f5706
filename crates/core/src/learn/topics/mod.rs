//! Gathers one failure, task, request or rule from all of a project's sessions, by counting.
//!
//! One session proves little. The agent tries five things and the sixth works, or the user says
//! something that holds for that afternoon only. What *independent* sessions have in common is the
//! project's own way of working. So every part of this module does the same thing: it breaks what
//! happened into small features, counts the sessions that show each, and keeps those that recur.
//!
//! Take three sessions in one project:
//!
//! ```text
//! Monday     npm test (fails: wrong date), npm ci, TZ=UTC npm test
//! Tuesday    npm test (fails: wrong date), TZ=UTC npm test -- cart
//!            user: "why didn't you add a changeset?", npx changeset
//! Thursday   npm test (fails: wrong date), TZ=UTC npm test
//!            user: "pls add a changeset too", npx changeset
//! ```
//!
//! 1. `history` lays the evidence out, and decides which transcripts are one session. Forks, child
//!    agents, a team's workers and the runs of one script all repeat each other, and count once.
//! 2. `recovery` lists *everything* that differed between each failure and the next success. On
//!    Monday that is the step `npm ci` and the variable `TZ=UTC`. It does not guess which mattered.
//! 3. `failures` lets the sessions vote. `TZ=UTC` has Monday and Thursday, and the error never came
//!    back with it, so it is the cure. `npm ci` has one vote and is dropped.
//! 4. `forms` writes the working command. It takes one run that worked and puts a slot wherever other
//!    sessions differed, so it can never invent a command.
//! 5. `habits` finds the commands that recur, and `routines` groups those that are run together.
//!    `company` adds the files and commands that turn up with something far more often than they do
//!    elsewhere. `changed_files` and `neighbours` find tasks that have no command: files that change
//!    together, and other repositories that the work leads to.
//! 6. `themes` groups the user's sentences by the uncommon words that they share, here "changeset".
//!    `rules` judges each group. Both came after the agent had worked, and both made it run something that it had left out, so they are
//!    a rule. None of that depends on the language; the lists in `cues.toml` only add evidence.
//!    `corrections` then gathers what is left by how much it sounds like a rule.
//!
//! The result is three [`Topic`]s. The rule ranks first, because no error message would ever have told
//! an agent of it. Then comes the failure, and last the task.
//!
//! We could instead write a detector for each kind of fix, judged within one session. That needs a
//! special case for each tool, and still takes luck for a cure. Counting needs a second session, and in
//! return knows nothing of any project.
//!
//! All of it is a pure function of the evidence and of [`CheckoutFacts`], in time that grows in step
//! with the history.

mod asking;
mod backtest;
mod changed_files;
mod checkout;
mod checks;
mod command_names;
mod company;
mod corrections;
mod count;
pub(super) mod cues;
mod difference;
mod episodes;
mod failures;
mod forms;
mod graphql;
mod habits;
mod history;
mod intents;
mod leftovers;
mod neighbours;
mod own_skills;
mod particulars;
mod pitfall;
mod reaching;
mod recovery;
mod recurrence;
mod removals;
mod review_replies;
mod routines;
mod rule_score;
mod rules;
mod sentences;
mod spelling;
mod successors;
mod surroundings;
mod themes;
mod titles;
mod tokens;
mod topic;
mod trials;

pub use backtest::Backtest;
pub use checkout::CheckoutFacts;
pub(super) use cues::{has_negation, is_for_now};
pub use difference::Difference;
pub use history::{History, HistoryBuilder};
pub(crate) use recurrence::{Recurrence, fixed_calls};
pub use removals::Removal;
pub use rule_score::features_by_sentence;
pub(super) use sentences::terms as meaningful_terms;
pub use topic::{
    CommandForm, Cure, Doubt, KnownError, Neighbour, Occurrence, Pitfall, Quote, TaskShape, TaskStep, Topic,
    TopicKind,
};

/// Every topic of a history, the most valuable first. Weak and stale ones have a [`Topic::doubt`].
pub fn find(history: &History, checkout: &CheckoutFacts) -> Vec<Topic> {
    let (sentences, company) =
        rayon::join(|| sentences::all(history), || company::Company::of(history, checkout));
    let (mut topics, said_and_done) = rayon::join(
        || failures_and_episodes(history, checkout),
        || rules_and_tasks(&sentences, &company, history, checkout),
    );
    topics.extend(said_and_done);
    own_skills::mark_covered(&mut topics, history);
    failures::replace_failing_forms(&mut topics);
    topics.sort_by(|a, b| b.rank.total_cmp(&a.rank).then_with(|| a.key.cmp(&b.key)));
    topics
}

fn failures_and_episodes(history: &History, checkout: &CheckoutFacts) -> Vec<Topic> {
    let recoveries = recovery::all(history);
    let mut topics = failures::find(history, &recoveries, checkout);
    topics.extend(episodes::find(history, &recoveries, checkout));
    topics
}

/// Rules come first, since one may ban a command that would otherwise be a task.
fn rules_and_tasks(
    sentences: &[sentences::Sentence],
    company: &company::Company,
    history: &History,
    checkout: &CheckoutFacts,
) -> Vec<Topic> {
    let (mut topics, bans) = rules::find(sentences, history, company);
    let mut habits = habits::find(history, checkout, sentences, &bans);
    let is_about_reviews =
        |habit: &mut habits::Habit| habit.doubt.is_none() && review_replies::is_step(habit);
    let review_steps: Vec<_> = habits.extract_if(.., is_about_reviews).collect();
    topics.extend(review_replies::topic(&review_steps, sentences, history, checkout));
    topics.extend(routines::find(habits, history, company, checkout));
    topics.extend(changed_files::find(&topics, history, company, checkout));
    topics.extend(neighbours::find(history));
    topics.extend(trials::find(history, checkout));
    topics
}
