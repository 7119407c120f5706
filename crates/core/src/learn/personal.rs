//! Lessons and rules that turn up in two projects, and so are about the user or their machine.
//!
//! Say that `python` is not found in `shop` and in `blog`, and both times `python3` works. Mining each project
//! leaves a short note of that: the program, the error and the advice, without the script, folder or arguments.
//! When two projects have the same note, it is proposed as a personal skill.
//!
//! The skill is written only from what *both* notes have. So nothing that is particular to either project can
//! get in, and we need no list of what might be.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashSet};

use serde::{Deserialize, Serialize};

use super::admit::{self, Candidate, Grounds, Verdict};
use super::topics::{self, Difference, Doubt, Pitfall, Topic, TopicKind};
use crate::evidence::{Cause, signature};
use crate::guard::{self, Clean};
use crate::library::{Change, Draft, Failure, Library, Proposals, Scope, Source, Support};
use crate::search::ANY_WORD;
use crate::shell::{Command, Purpose};
use crate::skill::{OnFailure, SkillFile, Traits};
use crate::store::{Note, Notes, Partition};
use crate::text::{self, code};
use crate::time::{self, Millis};
use crate::{Result, digest, words};

/// Of the meaningful words in the other project's wording, the share that a rule must have too.
const SAME_RULE: f64 = 0.6;
const MOST_WORDINGS: usize = 5;

/// A topic of one project that might hold in all.
#[derive(Serialize, Deserialize)]
struct PortableTopic {
    what: Portable,
    sessions: BTreeSet<u64>,
    hosts: BTreeSet<String>,
    first_seen: Millis,
    last_seen: Millis,
}

#[derive(Serialize, Deserialize)]
enum Portable {
    Lesson { program: String, advice: String, error: Clean, only_host: Option<String> },
    Rule { wordings: Vec<RuleWording> },
}

/// It is compared with each wording of every other project, so its terms are worked out only once.
#[derive(Serialize, Deserialize)]
#[serde(transparent)]
struct RuleWording {
    text: Clean,
    #[serde(skip)]
    terms: OnceCell<HashSet<String>>,
}

impl RuleWording {
    fn of(text: &Clean) -> RuleWording {
        RuleWording { text: text.clone(), terms: OnceCell::new() }
    }

    fn terms(&self) -> &HashSet<String> {
        self.terms.get_or_init(|| words::terms(&self.text))
    }
}

/// What two projects have in common.
struct CommonTopic {
    /// The same in whichever project it is noticed.
    key: String,
    file: SkillFile,
    failure: Option<Failure>,
}

/// Notes which of a project's topics might hold in other projects too.
pub(super) fn remember(library: &Library, topics: &[Topic]) -> Result<()> {
    let mut portable = Vec::new();
    for topic in topics {
        // A second project makes up for too few sessions, and shows that a rule is not about one piece of work.
        let what = match (topic.kind, &topic.doubt) {
            (TopicKind::Failure, None | Some(Doubt::RareCure)) => topic.pitfall.as_ref().and_then(lesson),
            (TopicKind::Rule, None | Some(Doubt::TooFewSessions | Doubt::OneOff)) => {
                let lasting = topic.wordings.iter().filter(|quote| !topics::is_for_now(&quote.text));
                Some(Portable::Rule {
                    wordings: lasting.take(MOST_WORDINGS).map(|quote| RuleWording::of(&quote.text)).collect(),
                })
            }
            _ => None,
        };
        let Some(what) = what else { continue };
        portable.push(PortableTopic {
            what,
            sessions: topic.occurrences.iter().map(|occurrence| occurrence.session).collect(),
            hosts: topic.occurrences.iter().map(|occurrence| occurrence.host.clone()).collect(),
            first_seen: topic.first_seen,
            last_seen: topic.last_seen,
        });
    }
    Notes(library.partition()).set(Note::PortableTopics, serde_json::json!(portable))
}

/// `None` unless the fault lies with the machine, and the cure needs nothing of the project.
fn lesson(pitfall: &Pitfall) -> Option<Portable> {
    let cure = pitfall.cure.as_ref()?;
    let error = pitfall.errors.first()?.line.clone();
    let failing = Command::parse(&pitfall.failing.text)?;
    let is_the_machines = match Cause::of(&error) {
        Cause::NotFound | Cause::Blocked | Cause::Network => true,
        // A project's own task fails in these ways because of the project.
        Cause::Usage | Cause::Setup => !failing.is_project_task(),
        _ => false,
    };
    let program = failing.program();
    if !is_the_machines || program.contains('/') {
        return None;
    }
    let name = code(program);
    let advice = match &cure.difference {
        Difference::Program(other) => format!("Use {} instead of {name}", code(other)),
        Difference::Unsandboxed => format!("Ask to run {name} outside the sandbox"),
        Difference::Instead(_) => {
            let working = Command::parse(&cure.working.text)?;
            if working.program() == program || working.program().contains('/') {
                return None;
            }
            format!("Use {} instead of {name}", code(working.program()))
        }
        Difference::Launcher(launcher) if !launcher.is_empty() => {
            format!("Run {name} with {}", code(launcher))
        }
        Difference::Variable(variable) => format!("Set {} for {name}", code(variable)),
        Difference::Flag(flag) if flag.starts_with('-') => format!("Run {name} with {}", code(flag)),
        Difference::WithoutFlag(flag) => format!("Run {name} without {}", code(flag)),
        Difference::Step(_) => {
            let [step] = &cure.steps[..] else { return None };
            if step.purpose == Purpose::Dependencies || Command::parse(&step.text)?.is_project_task() {
                return None;
            }
            format!("Run {} before {name}", code(&step.text))
        }
        _ => return None,
    };
    Some(Portable::Lesson {
        program: program.to_owned(),
        advice,
        error,
        only_host: pitfall.sandbox_of.clone(),
    })
}

fn portable_topics(partition: Partition) -> Result<Vec<PortableTopic>> {
    let json = Notes(partition).get(Note::PortableTopics)?.unwrap_or_default();
    // Mining writes the note anew, so one that cannot be read is as good as none.
    Ok(guard::from_stored_json(&json).unwrap_or_default())
}

/// Proposes what this project has in common with one of `others`, which are ids of projects. `all` are those in
/// which it may have been proposed before. Returns the names of the new proposals.
pub(crate) fn propose_shared(library: &Library, others: &[String], all: &[String]) -> Result<Vec<String>> {
    let in_project = |project| Partition { project, ..library.partition() };
    let here = portable_topics(library.partition())?;
    let mut found = Vec::new();
    for other in others.iter().filter(|_| !here.is_empty()) {
        for theirs in portable_topics(in_project(other))? {
            // One conversation can work in two projects.
            for ours in here.iter().filter(|ours| ours.sessions.union(&theirs.sessions).count() > 1) {
                if let Some(shared) = in_common(&ours.what, &theirs.what) {
                    found.push((shared, support(ours, &theirs)));
                }
            }
        }
    }
    if found.is_empty() {
        return Ok(Vec::new());
    }
    library.write(|| {
        let mut known_keys = HashSet::new();
        for project in all {
            for proposal in Proposals(in_project(project)).all()? {
                known_keys.extend(proposal.draft.keys);
            }
        }
        let mut taken: HashSet<String> =
            library.skills().visible()?.into_iter().map(|skill| skill.name).collect();
        taken.extend(library.proposals().pending()?.into_iter().map(|proposal| proposal.name));
        let mut proposed = Vec::new();
        for (shared, support) in found {
            if known_keys.insert(shared.key.clone()) {
                proposed.extend(propose(library, shared, support, &mut taken)?);
            }
        }
        Ok(proposed)
    })
}

fn propose(
    library: &Library,
    shared: CommonTopic,
    support: Support,
    taken: &mut HashSet<String>,
) -> Result<Option<String>> {
    // A project's skill of the same name would hide it there.
    let name = super::drafting::free_name(&format!("my {}", shared.file.name), taken);
    let text = SkillFile { name: name.clone(), ..shared.file }.render();
    let reason =
        guard::clean("It came up in two of your projects, so it would be a personal skill, for all of them.");
    let support = Support { failures: shared.failure.into_iter().collect(), ..support };
    let draft = Draft {
        scope: Scope::Personal,
        keys: vec![shared.key],
        ..Draft::new(Change::Create, text, reason, support, Source::AcrossProjects)
    };
    let admission = admit::admit(library, Candidate::new(&name, draft), Grounds::Mined)?;
    Ok((admission.verdict == Verdict::Waiting).then_some(name))
}

fn support(ours: &PortableTopic, theirs: &PortableTopic) -> Support {
    Support {
        sessions: ours.sessions.union(&theirs.sessions).count(),
        hosts: ours.hosts.union(&theirs.hosts).cloned().collect(),
        first_seen: time::date(ours.first_seen.min(theirs.first_seen)),
        last_seen: time::date(ours.last_seen.max(theirs.last_seen)),
        ..Support::default()
    }
}

fn in_common(ours: &Portable, theirs: &Portable) -> Option<CommonTopic> {
    match (ours, theirs) {
        (
            Portable::Lesson { program, advice, error, only_host },
            Portable::Lesson { advice: their_advice, error: their_error, only_host: their_host, .. },
        ) if advice == their_advice && only_host == their_host => {
            Some(shared_lesson(program, advice, &common_error(error, their_error)?, only_host.clone()))
        }
        (Portable::Rule { wordings }, Portable::Rule { wordings: their_wordings }) => {
            // Sorted, so that both projects come to the same one.
            let mut said_in_both: Vec<&RuleWording> =
                wordings.iter().filter(|said| is_among(said, their_wordings)).collect();
            said_in_both.extend(their_wordings.iter().filter(|said| is_among(said, wordings)));
            Some(shared_rule(said_in_both.into_iter().map(|said| &said.text).min()?))
        }
        _ => None,
    }
}

/// The error with a slot for each word that only one project printed. `None` if they are different errors.
fn common_error(ours: &str, theirs: &str) -> Option<String> {
    let their_words: HashSet<&str> = theirs.split(' ').collect();
    let mut common: Vec<&str> =
        ours.split(' ').map(|word| if their_words.contains(word) { word } else { ANY_WORD }).collect();
    let slots = common.iter().filter(|word| **word == ANY_WORD).count();
    let is_same = signature(ours) == signature(theirs) || slots * 3 <= common.len();
    common.dedup();
    is_same.then(|| common.join(" "))
}

/// Whether the other project was told the same, with every meaningful word that `said` has.
fn is_among(said: &RuleWording, others: &[RuleWording]) -> bool {
    let terms = said.terms();
    let says_the_same = |other: &RuleWording| {
        let other_terms = other.terms();
        terms.is_subset(other_terms)
            && terms.len() as f64 >= SAME_RULE * other_terms.len() as f64
            && topics::has_negation(&said.text) == topics::has_negation(&other.text)
    };
    terms.len() > 1 && others.iter().any(says_the_same)
}

fn shared_lesson(program: &str, advice: &str, error: &str, only_host: Option<String>) -> CommonTopic {
    let title = advice.replace('`', "");
    let fails = format!("{} fails with {}", code(program), code(error));
    let file = SkillFile {
        // A variable's value makes a poor name.
        name: title.split(' ').filter_map(|word| word.split('=').next()).collect::<Vec<_>>().join(" "),
        description: format!(
            "{title}: use in any project, before running {} or when it fails.",
            code(program)
        ),
        traits: Traits {
            hosts: only_host.into_iter().collect(),
            on_failure: vec![OnFailure::new(program, error).portable()],
            ..Traits::default()
        },
        body: format!("# {title}\n\n{advice}. Otherwise, on this user's machine, {fails}."),
    };
    let failure = Failure { command: guard::clean(program), error: guard::clean(error) };
    CommonTopic { key: format!("personal:{}", digest::marker(&[advice])), file, failure: Some(failure) }
}

fn shared_rule(said: &str) -> CommonTopic {
    let said = text::one_line(said);
    let terms: BTreeSet<String> = words::terms(&said).into_iter().collect();
    let file = SkillFile {
        name: text::words(&said).take(8).collect::<Vec<_>>().join(" "),
        description: format!(
            "The user's standing instruction in every project: “{}”",
            text::shorten(&said, 300)
        ),
        traits: Traits::default(),
        body: format!(
            "The user has said this in more than one project. Follow it without being reminded:\n\n> “{said}”"
        ),
    };
    let terms: Vec<&str> = terms.iter().map(String::as_str).collect();
    CommonTopic { key: format!("personal:{}", digest::marker(&terms)), file, failure: None }
}
