//! Turns topics into proposals: few, never twice, and never what is said already.

use std::collections::HashSet;

use serde::Serialize;

use super::admit::{self, Admission, Grounds, Verdict};
use super::drafting::{self, Objection, SkillDraft};
use super::topics::{Backtest, History, Topic, TopicKind};
use super::{AgentNotes, Histories};
use crate::guard::{self, Clean};
use crate::library::{Change, Closing, Draft, Library, Proposal, ProposalStatus, Scope, Source};
use crate::skill::SkillFile;
use crate::store::{self, Note};
use crate::{Error, Result, digest, text};

/// An inbox that nobody reads is no control. The usual checks rank last, and get a place besides these.
const MOST_WAITING: usize = 15;

#[derive(Debug, Default, Serialize)]
pub struct Mined {
    /// The names of the new proposals, best first.
    pub proposed: Vec<String>,
    /// Drafts that a later run will offer, once there is room.
    pub held_back: usize,
    /// The most promising first.
    pub left_out: Vec<LeftOut>,
    pub cost: Option<Repetition>,
    pub backtest: Option<Backtest>,
}

#[derive(Debug, Serialize)]
pub struct LeftOut {
    /// The name by which the user can have it drafted.
    pub what: Clean,
    pub description: Clean,
    pub reason: Clean,
}

/// What it has cost that agents did not remember.
#[derive(Debug, Default, Serialize)]
pub struct Repetition {
    /// Failures with a known cure that more than one session met, and the tool calls spent on them.
    pub failures: usize,
    pub calls_spent: usize,
    /// Rules that the user stated in more than one session, and how often they said them again.
    pub rules: usize,
    pub reminders: usize,
}

/// Mines the project's evidence, unless none is new and `again` is not set.
pub fn propose_mined(library: &Library, histories: &Histories, again: bool) -> Result<Mined> {
    let bookmarks = store::Notes(library.partition());
    let held_back = bookmarks.get(Note::Mined)?.and_then(|count| count.parse::<usize>().ok());
    if let Some(held_back) = held_back.filter(|_| !again) {
        let waiting = library.proposals().pending()?.into_iter().filter(is_mined).count();
        if held_back == 0 || waiting >= MOST_WAITING {
            return Ok(Mined { held_back, ..Mined::default() });
        }
    }
    library.sync_from_disk()?;
    let whole = histories.whole(library)?;
    let topics = whole.topics.clone();
    let mut mined = Mined {
        cost: Some(Repetition::of(&topics)),
        backtest: Some(Backtest::replay(&whole.history)),
        ..Mined::default()
    };
    let (decided, drafts) = drafts_of(topics, &whole.history, library)?;
    let mut notes = notes_for(&drafts, library)?;
    library.write(|| {
        super::personal::remember(library, &whole.topics)?;
        let mut inbox = Inbox::read(library)?;
        inbox.refresh(&decided, &drafts)?;
        // One from an earlier version has other keys, and is known by what it says.
        for proposal in
            inbox.mined.iter().filter(|proposal| !drafts.iter().any(|draft| is_of(proposal, draft)))
        {
            if proposal.status != ProposalStatus::Approved {
                notes.add(format!("the proposal {}", proposal.name), proposal.draft.text.clone());
            }
        }
        for draft in &drafts {
            inbox.offer(draft, &notes, &mut mined)?;
        }
        bookmarks.set(Note::Mined, mined.held_back)
    })?;
    Ok(mined)
}

/// Proposes the draft that was left out under this name or handle, whatever spoke against it. Gives the
/// proposal's name.
pub fn propose_left_out(library: &Library, name: &str) -> Result<String> {
    library.sync_from_disk()?;
    let whole = Histories::default().whole(library)?;
    let (_, drafts) = drafts_of(whole.topics.clone(), &whole.history, library)?;
    let Some(draft) = drafts.iter().find(|draft| draft.file.name == name || handle_of(draft) == name) else {
        return Err(Error::Invalid(format!(
            "nothing named {} was left out; `wellworn learn --explain` lists what was",
            guard::clean(name)
        )));
    };
    library.write(|| {
        let mut inbox = Inbox::read(library)?;
        if let Some(waiting) = inbox.waiting().find(|proposal| is_of(proposal, draft)) {
            return Err(Error::Invalid(format!("it is waiting already, as {}", waiting.name)));
        }
        let admission = inbox.propose(draft)?;
        match admission.verdict {
            Verdict::Waiting => Ok(admission.name.to_string()),
            _ => Err(Error::Invalid(format!("{} cannot be drafted: {}", draft.file.name, admission.why))),
        }
    })
}

/// The drafts of the topics that the user has decided on, and of the others. They are written apart, so
/// that a new failure of a command is offered even though a skill for its old one was approved or rejected.
pub(super) fn drafts_of(
    topics: Vec<Topic>,
    history: &History,
    library: &Library,
) -> Result<(Vec<SkillDraft>, Vec<SkillDraft>)> {
    let mut decided_keys = HashSet::new();
    for proposal in library.proposals().all()? {
        // A topic that a reviewer or the user has written up is as good as decided.
        let is_open_draft = proposal.status == ProposalStatus::Open && is_mined(&proposal);
        if !is_open_draft && proposal.status != ProposalStatus::Withdrawn {
            decided_keys.extend(proposal.draft.keys);
        }
    }
    let is_decided = |topic: &Topic| {
        // A routine is more than any one of its other steps.
        let other_keys = topic.other_keys.iter().filter(|_| topic.kind != TopicKind::Task);
        other_keys.chain([&topic.key]).any(|key| decided_keys.contains(key))
    };
    let (decided, open): (Vec<Topic>, Vec<Topic>) = topics.into_iter().partition(is_decided);
    Ok((drafting::write(&decided, history), drafting::write(&open, history)))
}

/// The texts that agents read already, or that a reviewer has proposed.
pub(super) fn notes_for(drafts: &[SkillDraft], library: &Library) -> Result<AgentNotes> {
    let mut notes = AgentNotes::default();
    let sound: Vec<&SkillDraft> = drafts.iter().filter(|draft| draft.objection.is_none()).collect();
    if sound.is_empty() {
        return Ok(notes);
    }
    if let Some(root) = library.checkout() {
        notes.read_folder(root, "");
        notes.read_rules(root);
        for folder in sound.iter().flat_map(|draft| &draft.folders) {
            notes.read_folder(root, folder);
        }
    }
    for external in library.externals() {
        notes.add(format!("the skill {}", external.name), external.content.text().into_owned());
    }
    for skill in library.skills().visible()? {
        if skill.is_live() && skill.shelf.scope != Scope::Bundled {
            notes.add(
                format!("the skill {}", skill.name),
                library.skills().content(&skill)?.text().into_owned(),
            );
        }
    }
    for proposal in library.proposals().all()? {
        if !is_mined(&proposal) && matches!(proposal.status, ProposalStatus::Open | ProposalStatus::Rejected)
        {
            notes.add(format!("the proposal {}", proposal.name), proposal.draft.text);
        }
    }
    Ok(notes)
}

/// Stands for a draft's topic. Its name may not: `get-tests-to-pass-3` becomes `-2` once that one is decided.
pub(super) fn handle_of(draft: &SkillDraft) -> String {
    digest::marker(&[&draft.keys[0]])
}

/// Why a draft is left out however much room there is, if it is.
pub(super) fn reason_against(draft: &SkillDraft, notes: &AgentNotes) -> Option<String> {
    if let Some(objection) = &draft.objection {
        return Some(objection.to_string());
    }
    let document = notes.documents.iter().find(|document| draft.gist.is_said_by(document))?;
    Some(format!("{} says it already", document.source))
}

fn is_mined(proposal: &Proposal) -> bool {
    proposal.draft.source == Source::Miner
}

/// Whether `proposal` was made of the topic that `draft` is mainly about.
pub(super) fn is_of(proposal: &Proposal, draft: &SkillDraft) -> bool {
    let keys = &proposal.draft.keys;
    keys.contains(&draft.keys[0]) || keys.first().is_some_and(|main| draft.keys.contains(main))
}

/// The project's mined proposals, while the write lock is held.
struct Inbox<'a> {
    library: &'a Library<'a>,
    /// All but the withdrawn.
    mined: Vec<Proposal>,
    taken_names: HashSet<String>,
    added: usize,
}

impl<'a> Inbox<'a> {
    fn read(library: &'a Library) -> Result<Inbox<'a>> {
        let mut proposals = library.proposals().all()?;
        proposals.retain(|proposal| proposal.status != ProposalStatus::Withdrawn);
        let mut taken_names: HashSet<String> =
            proposals.iter().map(|proposal| proposal.name.clone()).collect();
        taken_names.extend(library.skills().visible()?.into_iter().map(|skill| skill.name));
        taken_names.extend(library.externals().into_iter().map(|external| external.name));
        proposals.retain(is_mined);
        Ok(Inbox { library, mined: proposals, taken_names, added: 0 })
    }

    fn waiting(&self) -> impl Iterator<Item = &Proposal> {
        self.mined.iter().filter(|proposal| proposal.status == ProposalStatus::Open)
    }

    /// Brings each proposal's evidence up to date, and withdraws the waiting ones that are no longer right.
    fn refresh(&mut self, decided: &[SkillDraft], open: &[SkillDraft]) -> Result<()> {
        let proposals = self.library.proposals();
        for proposal in std::mem::take(&mut self.mined) {
            let is_waiting = proposal.status == ProposalStatus::Open;
            let drafts = if is_waiting { open } else { decided };
            if let Some(draft) = drafts.iter().find(|draft| is_of(&proposal, draft)) {
                if let Some(why) = why_outdated(&proposal, draft).filter(|_| is_waiting) {
                    proposals.close(&proposal, Closing::Withdrawn, &guard::clean(&why))?;
                    self.taken_names.remove(&proposal.name);
                    continue;
                }
                if draft.objection.is_none() {
                    proposals.set_support(&proposal, draft.support.clone())?;
                }
            }
            self.mined.push(proposal);
        }
        Ok(())
    }

    /// Proposes `draft` if nothing speaks against it, and notes in `mined` what became of it.
    fn offer(&mut self, draft: &SkillDraft, notes: &AgentNotes, mined: &mut Mined) -> Result<()> {
        if self.waiting().any(|proposal| is_of(proposal, draft)) {
            return Ok(());
        }
        let is_full = self.waiting().count() + self.added >= MOST_WAITING;
        let reason = if let Some(reason) = reason_against(draft, notes) {
            reason
        } else if is_full && draft.kind != TopicKind::Checks {
            mined.held_back += 1;
            format!("{MOST_WAITING} drafts are waiting")
        } else {
            let admission = self.propose(draft)?;
            if admission.verdict == Verdict::Waiting {
                self.added += 1;
                mined.proposed.push(admission.name.to_string());
                return Ok(());
            }
            admission.why.to_string()
        };
        mined.left_out.push(LeftOut {
            what: guard::clean(&draft.file.name),
            description: guard::clean(&draft.file.description),
            reason: guard::clean(&reason),
        });
        Ok(())
    }

    fn propose(&mut self, draft: &SkillDraft) -> Result<Admission> {
        let name = drafting::free_name(&draft.file.name, &mut self.taken_names);
        let text = SkillFile { name: name.clone(), ..draft.file.clone() }.render();
        let reason = guard::clean(&draft.reason);
        let draft = Draft {
            keys: draft.keys.clone(),
            ..Draft::new(Change::Create, text, reason, draft.support.clone(), Source::Miner)
        };
        admit::admit(self.library, admit::Candidate::new(&name, draft), Grounds::Mined)
    }
}

/// Why a waiting proposal must make way, now that its topics give `draft`. More of the same is no reason,
/// since a person may be reading it.
fn why_outdated(proposal: &Proposal, draft: &SkillDraft) -> Option<String> {
    match &draft.objection {
        Some(Objection::Doubted(doubt)) if doubt.is_stale() => return Some(doubt.to_string()),
        Some(_) => return None,
        None => {}
    }
    let before = &proposal.draft.support;
    let is_routine = matches!(draft.kind, TopicKind::Task | TopicKind::Checks);
    let is_new_failure =
        |key: &String| draft.failure_keys.contains(key) && !proposal.draft.keys.contains(key);
    if !before.last_seen.is_empty() && draft.support.first_seen > before.last_seen {
        Some("later sessions overruled it".to_owned())
    } else if is_routine && before.commands.iter().any(|command| !draft.file.body.contains(&**command)) {
        Some("later sessions use other commands".to_owned())
    } else if draft.keys.iter().any(is_new_failure) {
        Some("later sessions added a failure to it".to_owned())
    } else {
        None
    }
}

impl Repetition {
    pub(super) fn of(topics: &[Topic]) -> Repetition {
        let mut cost = Repetition::default();
        for topic in topics.iter().filter(|topic| topic.doubt.is_none() && topic.sessions > 1) {
            if let Some(pitfall) = &topic.pitfall {
                cost.failures += 1;
                cost.calls_spent += pitfall.calls_spent;
            } else if topic.kind == TopicKind::Rule {
                cost.rules += 1;
                cost.reminders += topic.occurrences.len() - 1;
            }
        }
        cost
    }

    /// A sentence for the failures and one for the rules, where there are any.
    pub fn lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        if self.failures > 0 {
            let calls = text::count(self.calls_spent, "tool call");
            lines.push(format!(
                "Agents spent {calls} on {} that kept coming back.",
                text::count(self.failures, "failure")
            ));
        }
        if self.rules > 0 {
            let times = text::count(self.reminders, "time");
            lines.push(format!("You had to repeat {}, {times} in all.", text::count(self.rules, "rule")));
        }
        lines
    }
}
