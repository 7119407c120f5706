//! Keeps a proposal from repeating a skill, a waiting proposal or something the user turned down.

use std::collections::{BTreeSet, HashSet};

use super::Candidate;
use crate::library::{Change, Library, Proposal, ProposalStatus, Scope, Source};
use crate::shell::Role;
use crate::skill::SkillFile;
use crate::skill::mentions::advised_commands;
use crate::{Result, parallel, words};

/// Shares of words in common.
const SOME_WORDS: f64 = 0.25;
const MOST_WORDS: f64 = 0.6;
const NEARLY_ALL_WORDS: f64 = 0.85;

pub(super) enum Duplicate {
    Waiting(Box<Proposal>),
    Refused(String),
}

pub(super) fn find(library: &Library, candidate: &Candidate, file: &SkillFile) -> Result<Option<Duplicate>> {
    let Candidate { name, draft, .. } = candidate;
    let refused = |why: String| Ok(Some(Duplicate::Refused(why)));
    let mut gist = Gist::of(file);
    // Drafts that need no model share most of their words, so only their commands tell them apart.
    gist.is_told_by_words = !matches!(draft.source, Source::Miner | Source::AcrossProjects);
    // An edit to a file was in the library a moment ago, and only has to be decided on.
    let is_edit_to_a_file = matches!(draft.source, Source::AgentEdit | Source::FileEdit);
    let is_same = |other: &Proposal| !is_edit_to_a_file && repeats_proposal(candidate, file, &gist, other);

    let proposals = library.proposals().all()?;
    if let Some(rejected) =
        proposals.iter().find(|other| other.status == ProposalStatus::Rejected && is_same(other))
    {
        return refused(format!("the user rejected {}", rejected.name));
    }
    if draft.change == Change::Create
        && !is_edit_to_a_file
        && let Some(why) = existing_skill(library, name, draft.scope, &gist)?
    {
        return refused(why);
    }
    for waiting in proposals
        .into_iter()
        .filter(|other| other.status == ProposalStatus::Open && !candidate.supersedes(other))
    {
        if is_same(&waiting) {
            return Ok(Some(Duplicate::Waiting(Box::new(waiting))));
        }
        if waiting.name == *name {
            return refused(format!("a proposal to {} it is waiting", waiting.draft.change));
        }
    }
    Ok(None)
}

fn repeats_proposal(candidate: &Candidate, file: &SkillFile, gist: &Gist, other: &Proposal) -> bool {
    let draft = &candidate.draft;
    let has_same_name = other.name == candidate.name;
    // Drafts that need no model are worded alike, and have been told apart by their topics' keys.
    let are_both_mined = draft.source == Source::Miner && other.draft.source == Source::Miner;
    if draft.change != other.draft.change || draft.scope != other.draft.scope || are_both_mined {
        return false;
    }
    // Skills for different occasions share steps such as the tests, and a reviewer who wrote both knew that.
    if draft.review.is_some() && draft.review == other.draft.review && !has_same_name {
        return gist.shared_words(&other.file) >= MOST_WORDS;
    }
    if draft.change == Change::Create {
        let is_part_of_a_rejection =
            || other.status == ProposalStatus::Rejected && gist.is_part_of(&other.file);
        return has_same_name || gist.repeats(&other.file) || is_part_of_a_rejection();
    }
    let has_same_steps = || other.status == ProposalStatus::Open && steps(&other.file) == steps(file);
    has_same_name && other.draft.target == draft.target && (other.file == *file || has_same_steps())
}

/// Why the library has no room for a new skill of this name and gist, if it has none.
fn existing_skill(library: &Library, name: &str, scope: Scope, gist: &Gist) -> Result<Option<String>> {
    let mut existing = Vec::new();
    // One project's skill does nothing for the others.
    for skill in library.skills().visible()?.into_iter().filter(|skill| skill.shelf.scope >= scope) {
        existing.push((library.skills().content(&skill)?, skill.is_archived(), skill.name));
    }
    existing.extend(library.externals().into_iter().map(|external| (external.content, false, external.name)));
    let repeats =
        parallel::map(&existing, |(content, ..)| content.parse().is_ok_and(|file| gist.repeats(&file)));
    for ((_, is_archived, other), is_repeated) in existing.into_iter().zip(repeats) {
        if other != name && !is_repeated {
            continue;
        }
        return Ok(Some(if is_archived {
            format!("it brings back {other}, which was archived")
        } else if other == name {
            "its name is taken".into()
        } else {
            format!("it duplicates {other}")
        }));
    }
    Ok(None)
}

/// What a skill is about: its words and its commands.
struct Gist {
    terms: HashSet<String>,
    commands: BTreeSet<String>,
    is_told_by_words: bool,
}

impl Gist {
    fn of(file: &SkillFile) -> Gist {
        Gist {
            terms: words::terms(&format!("{} {}", file.description, file.body)),
            commands: commands(file),
            is_told_by_words: true,
        }
    }

    fn repeats(&self, other: &SkillFile) -> bool {
        let shared_words = self.shared_words(other);
        if !self.is_told_by_words {
            let has_same_commands =
                !self.commands.is_empty() && shared_words >= SOME_WORDS && self.commands == commands(other);
            return has_same_commands || self.has_mostly_the_commands_of(other);
        }
        if self.commands.is_empty() {
            return shared_words >= MOST_WORDS;
        }
        self.has_mostly_the_commands_of(other)
            || shared_words >= NEARLY_ALL_WORDS
            || shared_words >= MOST_WORDS && self.commands.is_subset(&commands(other))
            || shared_words >= SOME_WORDS && self.commands == commands(other)
    }

    /// Whether more than half of all their commands are in both, in whatever words. One shared command
    /// is too few: many skills end by running the tests.
    fn has_mostly_the_commands_of(&self, other: &SkillFile) -> bool {
        // Finding a skill's commands is slow, and most skills have not even the words.
        let last_words = self.commands.iter().filter_map(|command| command.rsplit(' ').next());
        if last_words.filter(|word| other.body.contains(word)).count() < 2 {
            return false;
        }
        let theirs = commands(other);
        let shared = self.commands.intersection(&theirs).count();
        shared >= 2 && 2 * shared > self.commands.union(&theirs).count()
    }

    /// Some of the other's commands and no more, with some of the same words.
    fn is_part_of(&self, other: &SkillFile) -> bool {
        !self.commands.is_empty()
            && self.shared_words(other) >= SOME_WORDS
            && self.commands.is_subset(&commands(other))
    }

    fn shared_words(&self, other: &SkillFile) -> f64 {
        let mut theirs = HashSet::new();
        for piece in other.description.split_whitespace().chain(other.body.split_whitespace()) {
            words::each_word(piece, |word| theirs.extend(words::stem(word)));
            // Most skills are so much longer that they need not be read to the end.
            if theirs.len() as f64 * SOME_WORDS > self.terms.len() as f64 {
                return 0.0;
            }
        }
        self.terms.intersection(&theirs).count() as f64 / self.terms.union(&theirs).count().max(1) as f64
    }
}

fn steps(file: &SkillFile) -> Vec<String> {
    advised_commands(&file.body).iter().map(|command| command.normal_form()).collect()
}

fn commands(file: &SkillFile) -> BTreeSet<String> {
    advised_commands(&file.body)
        .into_iter()
        .filter(|command| command.role == Role::Work)
        .map(|command| format!("{} {}", command.env.join(" "), command.head()))
        .collect()
}

/// The share of `before`'s words that are still in `after`.
pub(super) fn share_kept(before: &str, after: &str) -> f64 {
    let mut remaining: Vec<&str> = after.split_whitespace().collect();
    let mut kept = 0;
    for word in before.split_whitespace() {
        if let Some(index) = remaining.iter().position(|other| *other == word) {
            remaining.swap_remove(index);
            kept += 1;
        }
    }
    f64::from(kept) / before.split_whitespace().count().max(1) as f64
}
