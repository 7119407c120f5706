//! What a change to the code is not complete without, and no compiler asks for.
//!
//! There are four signs of that: a file that is edited whenever one of a kind is created, a folder of notes on
//! changes, two files that are hardly ever edited apart, and a document that is edited with code of every sort.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::company::{Company, MOST_FILES_AN_EXCHANGE, file_kinds};
use super::count::{Chances, group, is_spread_out, moments, sessions};
use super::cues::CUES;
use super::habits::FEWEST_SESSIONS;
use super::history::{History, Moment};
use super::{CheckoutFacts, Doubt, TaskShape, Topic, TopicKind};
use crate::guard::{self, Clean};
use crate::shell::path::file_name;
use crate::shell::tools::List;
use crate::text;

/// A few sessions on one feature share their files too.
const FEWEST_SESSIONS_TO_CREATE: usize = 2 * FEWEST_SESSIONS;
const FEWEST_SESSIONS_FOR_A_PAIR: usize = 4;
const FEWEST_SESSIONS_FOR_A_DOCUMENT: usize = 5;

/// The files that one exchange changed.
struct ChangeSet<'h> {
    moment: Moment,
    paths: BTreeSet<&'h str>,
}

/// A pair is left out if one of `routines` goes with both of its files.
pub(super) fn find(
    routines: &[Topic],
    history: &History,
    company: &Company,
    checkout: &CheckoutFacts,
) -> Vec<Topic> {
    let changes = change_sets(history, checkout);
    let mut topics = new_files(history, company, checkout);
    let is_in_routine = |pair: &Topic| {
        let mut sound = routines.iter().filter(|routine| routine.doubt.is_none());
        sound.any(|routine| pair.files.iter().all(|file| routine.files.contains(file)))
    };
    topics.extend(pairs(&changes, history, company).into_iter().filter(|pair| !is_in_routine(pair)));
    let notes = topics.iter().find(|topic| matches!(topic.shape, TaskShape::ChangeNote));
    let noting: HashSet<u64> =
        notes.iter().flat_map(|notes| &notes.occurrences).map(|note| note.session).collect();
    for mut document in documents(&changes, history) {
        // The changelog is then put together from the notes, and not edited by hand.
        let editing: HashSet<u64> = document.occurrences.iter().map(|edit| edit.session).collect();
        let is_given_up = noting.intersection(&editing).count() * 2 < noting.len();
        if is_given_up && document.title.to_lowercase().starts_with("change") {
            document.doubt = Some(Doubt::Replaced(document.last_seen));
        }
        topics.push(document.ranked());
    }
    topics
}

fn change_sets<'h>(history: &'h History, checkout: &CheckoutFacts) -> Vec<ChangeSet<'h>> {
    let mut changes = Vec::new();
    for exchange in &history.exchanges {
        let mut paths = BTreeSet::new();
        for edit in &history.edits[exchange.edits.clone()] {
            if !edit.path.is_empty() && !edit.path.contains("REDACTED") && !checkout.lacks_file(&edit.path) {
                paths.insert(&*edit.path);
            }
        }
        if !paths.is_empty() && paths.len() <= MOST_FILES_AN_EXCHANGE {
            changes.push(ChangeSet { moment: exchange.moment, paths });
        }
    }
    changes
}

/// Kinds of file that are created again and again, with the files that must then change too.
fn new_files(history: &History, company: &Company, checkout: &CheckoutFacts) -> Vec<Topic> {
    let created = history.edits.iter().filter(|edit| edit.is_new);
    let mut topics = Vec::new();
    for (kind, edits) in group(created, |edit| file_kinds(&edit.path).into_iter().nth(1)) {
        let Some(kind) = kind.filter(|_| sessions(&edits) >= FEWEST_SESSIONS) else { continue };
        let moments = moments(&edits);
        let folder = kind.split('*').next().unwrap_or_default();
        let topic = Topic::new(TopicKind::Task, format!("files:{kind}"), &kind, &moments, history);
        let is_gone = edits.iter().all(|edit| checkout.lacks_file(&edit.path));
        let mut files = vec![guard::clean(&kind)];
        let name = folder.trim_end_matches('/');
        let is_for_notes =
            CUES.change_note_folders.contains(file_name(name)) || CUES.top_change_note_folders.contains(name);
        let is_note = is_for_notes && !crate::search::is_among(&kind, "code");
        if is_note && !is_gone {
            topics.push(Topic { shape: TaskShape::ChangeNote, files, ..topic }.ranked());
            continue;
        }
        for file in company.files(&moments) {
            // Any agent adds a new module to its index, which is a file of the same language.
            if !file.contains('*') && !file.starts_with(folder) && ending(&file) != ending(&kind) {
                files.push(file);
            }
        }
        let doubt = if is_gone {
            Some(Doubt::Gone(guard::clean(&kind)))
        } else if files.len() == 1 {
            Some(Doubt::Ordinary)
        } else if sessions(&moments) < FEWEST_SESSIONS_TO_CREATE {
            Some(Doubt::TooFewSessions)
        } else {
            None
        };
        topics.push(Topic { shape: TaskShape::NewFile, files, doubt, ..topic }.ranked());
    }
    topics
}

/// Two files that mirror each other, as a file of strings and its translation do. Two source files do not
/// count, since the compiler or a test tells when one was forgotten.
fn pairs(changes: &[ChangeSet], history: &History, company: &Company) -> Vec<Topic> {
    let mut changes_of = BTreeMap::<&str, Vec<&ChangeSet>>::new();
    for change in changes {
        for path in &change.paths {
            changes_of.entry(path).or_default().push(change);
        }
    }
    let all_sessions = sessions(changes.iter().map(|change| change.moment));
    changes_of.retain(|path, changes| {
        // A source file that most sessions edit comes beside any other by chance.
        let is_hub = company.is_main_language(path) && sessions_of(changes) * 2 > all_sessions;
        sessions_of(changes) >= FEWEST_SESSIONS_FOR_A_PAIR && is_by_hand(path) && !is_hub
    });
    let mut paired = HashSet::new();
    let mut topics = Vec::new();
    for (path, own_changes) in &changes_of {
        let companions = group(with_each_path(own_changes), |(other, _)| *other);
        for (other, shared) in companions {
            let Some(other_changes) = changes_of.get(other).filter(|_| other > *path) else { continue };
            let together: Vec<Moment> = shared.iter().map(|(_, moment)| *moment).collect();
            let commoner = sessions_of(own_changes).max(sessions_of(other_changes));
            let are_inseparable = sessions(&together) >= FEWEST_SESSIONS_FOR_A_PAIR
                && sessions(&together) * 5 >= commoner * 4
                && together.len() * 3 >= own_changes.len().max(other_changes.len()) * 2
                && is_spread_out(&together);
            let is_source =
                |path: &str| company.is_main_language(path) || crate::search::is_among(path, "code");
            let are_sources = is_source(path) && is_source(other);
            if !are_inseparable || are_sources || paired.contains(path) || paired.contains(&other) {
                continue;
            }
            paired.extend([*path, other]);
            let topic =
                Topic::new(TopicKind::Task, format!("files:{path}+{other}"), path, &together, history);
            let files = vec![guard::clean(path), guard::clean(other)];
            topics.push(Topic { shape: TaskShape::Pair, files, ..topic }.ranked());
        }
    }
    topics
}

/// A document that is kept up to date with the code, as a changelog is. Those of one name in several
/// folders are one. The manual of this month's feature is edited often too, but always beside the same code.
fn documents(changes: &[ChangeSet], history: &History) -> Vec<Topic> {
    let mut changes_of = BTreeMap::<&str, Vec<&ChangeSet>>::new();
    let mut code_changes = Vec::new();
    for change in changes.iter().filter(|change| change.paths.iter().any(|path| !is_document(path))) {
        code_changes.push(change);
        for path in change.paths.iter().filter(|path| is_document(path) && is_by_hand(path)) {
            changes_of.entry(file_name(path)).or_default().push(change);
        }
    }
    let coded_in = sessions_of(&code_changes);
    let coding = Chances::of(code_changes.iter().map(|change| change.moment));
    let mut topics = Vec::new();
    for (name, own_changes) in changes_of {
        let updated_in = sessions_of(&own_changes);
        let moments: Vec<Moment> = own_changes.iter().map(|change| change.moment).collect();
        let is_common = updated_in >= FEWEST_SESSIONS_FOR_A_DOCUMENT && updated_in * 7 >= coded_in;
        if !is_common || !is_spread_out(&moments) || CUES.everyones_documents.contains(&name.to_lowercase()) {
            continue;
        }
        let mut own_paths = BTreeSet::new();
        let mut sessions_of_code = HashMap::<&str, HashSet<usize>>::new();
        for (path, moment) in with_each_path(&own_changes) {
            if file_name(path) == name {
                own_paths.insert(path);
            } else if !is_document(path) {
                sessions_of_code.entry(path).or_default().insert(moment.session);
            }
        }
        if sessions_of_code.values().any(|sessions| sessions.len() * 5 >= updated_in * 3) {
            continue;
        }
        let mut topic = Topic::new(TopicKind::Task, format!("files:**/{name}"), name, &moments, history);
        topic.shape = TaskShape::Document { sessions_with_code: coded_in };
        topic.files = vec![common_pattern(&own_paths)];
        if coding.have_given_up(updated_in, topic.last_seen) {
            topic.doubt = Some(Doubt::Replaced(topic.last_seen));
        }
        if updated_in * 2 >= coded_in {
            topic.comes_before = Some(guard::clean("git commit"));
        }
        topics.push(topic);
    }
    topics
}

fn sessions_of(changes: &[&ChangeSet]) -> usize {
    sessions(changes.iter().map(|change| change.moment))
}

fn with_each_path<'h>(changes: &[&ChangeSet<'h>]) -> Vec<(&'h str, Moment)> {
    let mut paths = Vec::new();
    for change in changes {
        paths.extend(change.paths.iter().map(|path| (*path, change.moment)));
    }
    paths
}

fn ending(path: &str) -> &str {
    path.rsplit('.').next().unwrap_or_default()
}

fn is_document(path: &str) -> bool {
    crate::search::is_among(path, "docs")
}

/// What lies in a hidden folder is mostly some tool's own, and any agent sees to the tests.
fn is_by_hand(path: &str) -> bool {
    !path.starts_with('.') && !text::words(path).any(|word| List::NamesTest.has(word))
}

/// `**/docs/notes.md` for `a/docs/notes.md` and `b/c/docs/notes.md`. There is at least one path.
fn common_pattern(paths: &BTreeSet<&str>) -> Clean {
    let mut shared = paths.first().copied().unwrap_or_default();
    if paths.len() == 1 {
        return guard::clean(shared);
    }
    while !paths.iter().all(|path| *path == shared || path.ends_with(&format!("/{shared}"))) {
        let Some((_, rest)) = shared.split_once('/') else { break };
        shared = rest;
    }
    guard::clean(&format!("**/{shared}"))
}
