//! Whether the agent kept a rule that teaches no command, going by the rule's title.
//!
//! | The rule | Is seen to be kept by |
//! |---|---|
//! | "Name yourself as co-author" | A call with two of its words side by side, as `git commit -m '… Co-authored-by: …'` has |
//! | "Never commit unless I ask" | A commit in a turn whose prompt asks for one |
//! | "Never make draft PRs" | `gh pr create` with none of its other words as an argument |
//!
//! A rule on how code is written leaves no such trace, since what an agent writes is not looked at.

use crate::shell::{Command, Role, api, spaced};
use crate::skill::mentions::has_word;
use crate::words::{each_word, is_everyday, stem, terms};

const NEGATIONS: &str = "never not don no avoid stop";
const EXCEPTIONS: &str = "unless without until";
/// Two words count as side by side with one between them, as in `rebase origin/main`.
const REACH: usize = 3;
/// All that is chosen about a pull request shows in its command. The branch of a commit does not.
const OPENS_PULL_REQUEST: &str = "create";

#[derive(Default)]
pub(super) struct Wish {
    /// The title's terms that not every piece of work has.
    terms: Vec<String>,
    kind: WishKind,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum WishKind {
    #[default]
    Order,
    Ban,
    /// A ban that the user can lift by asking.
    BanUnlessAsked,
}

impl Wish {
    pub fn of(title: &str) -> Wish {
        let kind = match (has_word(title, NEGATIONS), has_word(title, EXCEPTIONS)) {
            (false, _) => WishKind::Order,
            (true, false) => WishKind::Ban,
            (true, true) => WishKind::BanUnlessAsked,
        };
        let mut terms = terms_in_order(title);
        terms.retain(|term| !is_everyday(term));
        Wish { terms, kind }
    }

    /// Whether the title says what `command` does, as "Using git worktrees" does of `git worktree add`.
    pub fn names(&self, command: &Command) -> bool {
        let operation = api::target(command).unwrap_or_default();
        let own = terms(&spaced(&format!("{} {operation}", command.task())));
        self.terms.len() > 1 && self.terms.iter().all(|term| own.contains(term))
    }

    /// Whether `path` is a file of code that is named after the title's subject, as `web/svelte/cart.ts` and
    /// `cart.svelte` are for "Svelte reference". With no title, any is.
    pub fn is_subject_of(&self, path: &str) -> bool {
        let is_named = || terms(path).iter().any(|term| self.terms.contains(term));
        crate::search::is_among(path, "code") && (self.terms.is_empty() || is_named())
    }

    /// `call` is a script, or the path of a file that was read.
    pub fn is_carried_out_in(&self, call: &str) -> bool {
        if self.kind != WishKind::Order || self.terms.len() < 2 {
            return false;
        }
        // Stemming every word of every script is slow, and a stem starts as its word does.
        let lowered = call.to_lowercase();
        let may_be_there = |term: &String| lowered.contains(term.trim_end_matches('i'));
        if !self.terms.iter().any(may_be_there) {
            return false;
        }
        terms_in_order(call).windows(REACH).any(|near| {
            let mut present = self.terms.iter().filter(|term| near.contains(term));
            present.next().is_some_and(|first| present.any(|second| second != first))
        })
    }

    /// Whether `command` is what a ban is about, and stays within it. `prompt` began the turn.
    pub fn is_respected_by(&self, command: &Command, prompt: &str) -> bool {
        let verbs = command.task().split(' ').skip(1);
        let Some(subject) = verbs.filter_map(term_of).find(|verb| self.terms.contains(verb)) else {
            return false;
        };
        match self.kind {
            _ if command.role != Role::StockGit => false,
            WishKind::Order => false,
            WishKind::BanUnlessAsked => terms_in_order(prompt).contains(&subject),
            WishKind::Ban => {
                let mut choices = command.arguments().into_iter().filter(|word| !word.contains(' '));
                let is_banned = |word: String| {
                    term_of(word.trim_start_matches('-')).is_some_and(|term| self.terms.contains(&term))
                };
                command.task().ends_with(OPENS_PULL_REQUEST) && !choices.any(is_banned)
            }
        }
    }
}

fn terms_in_order(text: &str) -> Vec<String> {
    let mut terms = Vec::new();
    let text = text.to_lowercase().replace("pull request", "pr").replace("pull_request", "pr");
    each_word(&text, |word| terms.extend(term_of(word)));
    terms
}

/// The stemmer leaves the plural of a word with no vowel.
fn term_of(word: &str) -> Option<String> {
    stem(if word == "prs" { "pr" } else { word })
}
