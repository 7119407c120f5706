//! What an agent offers by itself. There is no packet to trace it to, so it always waits.

use serde::Deserialize;

use super::{Candidate, Verdict, compose, place, policy};
use crate::learn::review::Proposed;
use crate::library::{Change, Draft, Library, Mark, Owner, Proposal, Source, State, Support};
use crate::skill::SkillFile;
use crate::{Error, Result, guard};

const MAX_WAITING: usize = 20;

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Offer {
    pub name: String,
    pub description: Option<String>,
    pub triggers: Option<Vec<String>>,
    pub body: Option<String>,
    pub reason: String,
    /// Proposes to archive the skill instead.
    pub archive: bool,
}

/// The new lines that are risky, or why the text may not be a skill at all.
pub(crate) fn check_unreviewed(file: &SkillFile, before: Option<&SkillFile>) -> Result<Vec<Mark>, String> {
    policy::check(file)?;
    let text = |file: &SkillFile| format!("{}\n{}", file.description, file.body);
    let (old, new) = (before.map(text).unwrap_or_default(), text(file));
    let added = new.lines().filter(|line| !old.lines().any(|it| it == *line));
    let marks = added.filter_map(|line| {
        Some(Mark {
            why: guard::risk(line).or(line.contains("://").then_some("it adds an address"))?.to_owned(),
            line: line.trim().to_owned(),
        })
    });
    let is_louder = file.traits.always_on && before.is_none_or(|before| !before.traits.always_on);
    Ok(marks
        .chain(
            is_louder.then(|| Mark {
                line: "always_on".into(),
                why: "it would be sent in every conversation".into(),
            }),
        )
        .collect())
}

impl Library<'_> {
    /// Opens a proposal for an agent. A name that exists makes it a patch, if the skill is the learner's.
    pub fn offer(&self, offer: Offer) -> Result<Proposal> {
        let Offer { name, description, triggers, body, reason, archive } = offer;
        let refuse = |why: String| Error::Invalid(format!("{name} was not proposed: {why}"));
        self.write(|| {
            let current = self.find(&name)?.filter(|skill| skill.state != State::Archived);
            let action = match &current {
                Some(skill) if skill.owner != Owner::Agent => {
                    return Err(refuse("a skill of that name is the user's, and only they change it".into()));
                }
                Some(_) => {
                    if archive {
                        Change::Archive
                    } else {
                        Change::Patch
                    }
                }
                None if archive => return Err(Error::NoSuchSkill(name.clone())),
                None => Change::Create,
            };
            let change = Proposed {
                action,
                name: name.clone(),
                description,
                triggers,
                body,
                edits: None,
                reason,
                evidence: vec![String::new()],
            };
            change.check_form().map_err(refuse)?;
            if self.pending()?.iter().filter(|it| it.draft.source == Source::Agent).count() >= MAX_WAITING {
                return Err(refuse(format!("{MAX_WAITING} of your proposals are waiting already")));
            }
            let old = current.as_ref().map(|skill| self.content(skill)).transpose()?;
            let (text, file, before) =
                compose(&change, old.as_ref().map(|it| it.text()).as_deref()).map_err(refuse)?;
            let marks = if archive {
                Vec::new()
            } else {
                check_unreviewed(&file, old.and_then(|it| it.parse().ok()).as_ref()).map_err(refuse)?
            };
            let reason = guard::clean(&crate::text::shorten(
                &guard::clean(if change.reason.is_empty() {
                    "The agent proposed it."
                } else {
                    &change.reason
                }),
                500,
            ));
            let draft = Draft {
                target: current.map(|skill| skill.version),
                marks,
                ..Draft::new(action, text, reason, Support::default(), Source::Agent)
            };
            match place(self, &name, Candidate { draft, file, before }, Some(String::new()))? {
                (Verdict::Waiting, _) => self.pending_named(&name),
                (Verdict::Merged, waiting) => {
                    Err(refuse(format!("the proposal {waiting} is waiting, and covers it")))
                }
                (_, why) => Err(refuse(why)),
            }
        })
    }
}
