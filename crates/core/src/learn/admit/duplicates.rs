//! Keeps a proposal from repeating a skill, a waiting proposal or something the user turned down.

use std::collections::{BTreeSet, HashSet};

use crate::library::{Change, Draft, Library, Proposal, State, Status};
use crate::shell::Role;
use crate::skill::SkillFile;
use crate::skill::mentions::advised_commands;
use crate::{Result, recall};

/// The least share of words in common that counts for anything.
const SOME_WORDS: f64 = 0.25;

pub(super) enum Duplicate {
    Waiting(Box<Proposal>),
    Refused(String),
}

pub(super) fn find(
    library: &Library,
    name: &str,
    draft: &Draft,
    file: &SkillFile,
) -> Result<Option<Duplicate>> {
    let gist = Gist::of(file);
    let refused = |why: String| Ok(Some(Duplicate::Refused(why)));
    let proposals = library.proposals()?;
    let is_same = |other: &Proposal| match (draft.change, other.draft.change) {
        (Change::Create, Change::Create) => {
            other.name == name
                || gist.repeats(&other.file)
                || other.status == Status::Rejected && gist.is_part_of(&other.file)
        }
        (ours, theirs) => {
            other.name == name
                && ours == theirs
                && other.draft.target == draft.target
                && (other.file == *file || other.status == Status::Open && steps(&other.file) == steps(file))
        }
    };
    if let Some(rejected) = proposals.iter().find(|it| it.status == Status::Rejected && is_same(it)) {
        return refused(format!("the user rejected {}", rejected.name));
    }
    if draft.change == Change::Create {
        let stored = library
            .skills()?
            .into_iter()
            .map(|skill| Ok((skill.name.clone(), library.content(&skill)?, skill.state == State::Archived)));
        for existing in
            stored.chain(library.externals().into_iter().map(|it| Ok((it.name, it.content, false))))
        {
            let (other, content, is_archived): (String, _, bool) =
                existing.map_err(|error: crate::Error| error)?;
            match other == name || content.parse().is_ok_and(|file| gist.repeats(&file)) {
                true if is_archived => return refused(format!("it brings back {other}, which was archived")),
                true if other == name => return refused("its name is taken".into()),
                true => return refused(format!("it duplicates {other}")),
                false => {}
            }
        }
    }
    match proposals.into_iter().find(|it| it.status == Status::Open && (it.name == name || is_same(it))) {
        Some(open) if is_same(&open) => Ok(Some(Duplicate::Waiting(Box::new(open)))),
        Some(open) => refused(format!("a proposal to {} it is waiting", open.draft.change)),
        None => Ok(None),
    }
}

struct Gist {
    terms: HashSet<String>,
    commands: BTreeSet<String>,
}

impl Gist {
    fn of(file: &SkillFile) -> Gist {
        Gist {
            terms: recall::terms(&format!("{} {}", file.description, file.body)),
            commands: commands(file),
        }
    }

    /// Nearly the same words, or the same commands and some of the same words.
    fn repeats(&self, other: &SkillFile) -> bool {
        let overlap = self.overlap(other);
        match self.commands.is_empty() {
            true => overlap >= 0.6,
            false => {
                overlap >= SOME_WORDS && commands(other) == self.commands
                    || overlap >= 0.6 && self.commands.is_subset(&commands(other))
                    || overlap >= 0.85
            }
        }
    }

    /// Some of the other's commands and no more, with some of the same words.
    fn is_part_of(&self, other: &SkillFile) -> bool {
        !self.commands.is_empty()
            && self.overlap(other) >= SOME_WORDS
            && self.commands.is_subset(&commands(other))
    }

    fn overlap(&self, other: &SkillFile) -> f64 {
        let mut theirs = HashSet::new();
        for line in other.description.lines().chain(other.body.lines()) {
            theirs.extend(recall::terms(line));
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
    let kept = before.split_whitespace().filter(|word| {
        remaining.iter().position(|it| it == word).map(|index| remaining.swap_remove(index)).is_some()
    });
    kept.count() as f64 / before.split_whitespace().count().max(1) as f64
}
