//! What an agent offers by itself. There is no packet to trace it to, so it always waits.

use schemars::JsonSchema;
use serde::Deserialize;

use super::answers::compose;
use super::{Candidate, Grounds, Verdict, admit};
use crate::learn::review::Proposed;
use crate::library::{Change, Draft, Library, Owner, Proposal, Source, Support};
use crate::skill::SkillFile;
use crate::{Error, Result, guard, text};

const MAX_WAITING: usize = 20;
const REASON_CHARS: usize = 500;

#[derive(Debug, Default, Deserialize, JsonSchema)]
pub struct Offer {
    /// Lower case with hyphens. The name of a learned skill proposes a change to it
    pub name: String,
    /// What it does and when to use it, in one sentence
    pub description: Option<String>,
    /// Narrow phrases in a prompt that call for it
    pub triggers: Option<Vec<String>>,
    /// Numbered Markdown steps that worked here, each with how to tell that it is done. No secrets
    pub body: Option<String>,
    /// What happened that makes it worth keeping
    pub reason: Option<String>,
    /// Propose to retire the skill instead
    pub archive: Option<bool>,
}

/// Opens a proposal for an agent. A name that exists makes it a patch, if the skill is the learner's.
pub fn admit_offer(library: &Library, offer: Offer) -> Result<Proposal> {
    let Offer { name, description, triggers, body, reason, archive } = offer;
    let refuse = |why: String| Error::Invalid(format!("{name} was not proposed: {why}"));
    let reason = reason.filter(|reason| !reason.is_empty()).unwrap_or("The agent proposed it.".into());
    library.write(|| {
        library.sync_from_disk()?;
        let target = library.skills().in_use(&name)?;
        let action = match (&target, archive.unwrap_or_default()) {
            (Some(skill), _) if skill.owner != Owner::Agent => {
                return Err(refuse("a skill of that name is the user's, and only they change it".into()));
            }
            (Some(_), true) => Change::Archive,
            (Some(_), false) => Change::Patch,
            (None, true) => return Err(Error::NoSuchSkill(name.clone())),
            (None, false) => Change::Create,
        };
        let change = Proposed {
            before: None,
            replaces: None,
            action,
            name: name.clone(),
            description,
            triggers,
            body,
            edits: None,
            evidence: vec![reason.clone()],
            reason,
        };
        change.check_form().map_err(refuse)?;
        let waiting = library.proposals().pending()?;
        if waiting.iter().filter(|proposal| proposal.draft.source == Source::Agent).count() >= MAX_WAITING {
            return Err(refuse(format!("{MAX_WAITING} of your proposals are waiting already")));
        }

        let old_text = match &target {
            Some(skill) => Some(library.skills().content(skill)?.text().into_owned()),
            None => None,
        };
        let text = compose(&change, old_text.as_deref()).map_err(refuse)?;
        // Guarding comes first, since half a secret is not recognised.
        let reason = guard::clean(&text::shorten(&guard::clean(&change.reason), REASON_CHARS));
        let draft = Draft {
            target: target.map(|skill| skill.version),
            ..Draft::new(action, text, reason, Support::default(), Source::Agent)
        };
        let before = old_text.and_then(|text| SkillFile::parse(&text).ok());
        let admission = admit(library, Candidate { before, ..Candidate::new(&name, draft) }, Grounds::None)?;
        match admission.verdict {
            Verdict::Waiting => library.proposals().pending_named(&name),
            Verdict::Merged => {
                Err(refuse(format!("the proposal {} is waiting, and covers it", admission.why)))
            }
            Verdict::Applied | Verdict::Dropped => Err(refuse(admission.why.to_string())),
        }
    })
}
