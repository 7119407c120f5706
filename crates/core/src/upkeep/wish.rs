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
/// What follows one of these is the thing to avoid.
const CONTRASTS: [&str; 3] = [" instead of ", " rather than ", " over "];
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
            (false, _) if has_word(title, "ask") => WishKind::BanUnlessAsked,
            (false, _) => WishKind::Order,
            (true, false) => WishKind::Ban,
            (true, true) => WishKind::BanUnlessAsked,
        };
        let contrast = CONTRASTS.iter().find_map(|contrast| title.find(contrast));
        let mut terms = terms_in_order(&title[..contrast.unwrap_or(title.len())]);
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
        // Stemming every word of every script is slow, and a stem starts as its word does, but for "verifi" and the like.
        let lowered = call.to_lowercase();
        let may_be_there = |term: &String| lowered.contains(term.trim_end_matches('i'));
        if !self.terms.iter().any(may_be_there) {
            return false;
        }
        let in_call = terms_in_order(call);
        in_call.windows(in_call.len().clamp(1, REACH)).any(|near| {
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
            WishKind::BanUnlessAsked => {
                let mut clauses = prompt.split(['.', ',', ';', '\n']);
                clauses
                    .any(|clause| terms_in_order(clause).contains(&subject) && !has_word(clause, NEGATIONS))
            }
            WishKind::Ban => command.task().ends_with(OPENS_PULL_REQUEST) && self.is_avoided_by(command),
        }
    }

    /// Whether the ban is on one way of running `command`, and none of its arguments chooses that way.
    fn is_avoided_by(&self, command: &Command) -> bool {
        let own = terms_in_order(command.task());
        let ways: Vec<&String> = self.terms.iter().filter(|term| !own.contains(term)).collect();
        let is_banned = |word: &String| match word.strip_prefix('-') {
            Some(letter) if letter.len() == 1 => ways.iter().any(|way| way.starts_with(letter)),
            _ => term_of(word.trim_start_matches('-')).is_some_and(|term| ways.contains(&&term)),
        };
        !ways.is_empty() && !command.arguments().iter().filter(|word| !word.contains(' ')).any(is_banned)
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
