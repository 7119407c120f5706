//! What agents already do with a skill needs no second one, whatever words that skill has and wherever it lies.

use std::collections::HashSet;

use super::count::{Happening, group, sessions};
use super::habits::FEWEST_SESSIONS;
use super::history::{History, Moment};
use super::{Doubt, Topic, TopicKind, sentences};
use crate::guard::Clean;
use crate::shell::spaced;

/// The agent or the user opened a skill.
pub(super) struct OpenedSkill {
    pub moment: Moment,
    pub name: Clean,
}

impl Happening for OpenedSkill {
    fn moment(&self) -> Moment {
        self.moment
    }
}

/// Doubts each request for which sessions load one skill, which they seldom load for anything else. Rules and
/// failures came up in spite of any skill, and a task's commands can be looked for in the skills' own text.
pub(super) fn mark_covered(topics: &mut [Topic], history: &History) {
    let skills = group(&history.opened_skills, |load| &*load.name);
    for topic in topics {
        if topic.doubt.is_some() || topic.kind != TopicKind::Request && !topic.shape.is_review_replies() {
            continue;
        }
        let exchanges: HashSet<u64> =
            topic.occurrences.iter().map(|occurrence| occurrence.exchange).collect();
        let mut own_terms = sentences::terms(&spaced(&topic.title));
        own_terms.extend(topic.wordings.iter().flat_map(|wording| sentences::terms(&wording.text)));
        for (name, loads) in &skills {
            let is_here =
                |load: &&&OpenedSkill| exchanges.contains(&history.exchanges[load.moment.exchange].key);
            let loaded_in = sessions(loads.iter().filter(is_here));
            let is_usual = loaded_in >= FEWEST_SESSIONS && loaded_in * 3 >= topic.sessions;
            let is_for_it = loaded_in * 2 > sessions(loads)
                && sentences::terms(name).iter().any(|term| own_terms.contains(term));
            if is_usual && is_for_it {
                topic.doubt = Some(Doubt::HasSkill(loads[0].name.clone()));
            }
        }
    }
}
