//! Counting over independent sessions.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::history::Moment;
use crate::time::Millis;

/// Below this chance, a run of sessions without something is no accident.
const UNLIKELY: f64 = 0.02;

/// What happens only within this time belongs to one piece of work, unless very many sessions show it.
const ONE_SITTING: Millis = 20 * 60 * 60 * 1000;
const MANY_SESSIONS: usize = 8;

/// Something that happened in a session.
pub(super) trait Happening {
    fn moment(&self) -> Moment;
}

impl Happening for Moment {
    fn moment(&self) -> Moment {
        *self
    }
}

impl<T: Happening> Happening for &T {
    fn moment(&self) -> Moment {
        (*self).moment()
    }
}

/// The number of independent sessions among `happenings`.
pub(super) fn sessions<T: Happening>(happenings: impl IntoIterator<Item = T>) -> usize {
    happenings.into_iter().map(|happening| happening.moment().session).collect::<HashSet<_>>().len()
}

pub(super) fn moments<T: Happening>(happenings: impl IntoIterator<Item = T>) -> Vec<Moment> {
    happenings.into_iter().map(|happening| happening.moment()).collect()
}

pub(super) fn last_time<T: Happening>(happenings: impl IntoIterator<Item = T>) -> Millis {
    happenings.into_iter().map(|happening| happening.moment().at).max().unwrap_or_default()
}

/// Whether these are more than the sessions of one piece of work. With no times, they are taken to be.
pub(super) fn is_spread_out<T: Happening>(happenings: impl IntoIterator<Item = T>) -> bool {
    let moments = moments(happenings);
    let first = moments.iter().map(|moment| moment.at).min().unwrap_or_default();
    first == 0 || last_time(&moments) - first >= ONE_SITTING || sessions(&moments) >= MANY_SESSIONS
}

/// `items` by `key`, in the keys' order, so that results do not change from run to run.
pub(super) fn group<K: Ord, T>(
    items: impl IntoIterator<Item = T>,
    key: impl Fn(&T) -> K,
) -> BTreeMap<K, Vec<T>> {
    let mut groups = BTreeMap::<K, Vec<T>>::new();
    for item in items {
        groups.entry(key(&item)).or_default().push(item);
    }
    groups
}

/// The group that most sessions show, and of equal ones the latest.
pub(super) fn commonest<K: Ord, T: Happening>(
    items: impl IntoIterator<Item = T>,
    key: impl Fn(&T) -> K,
) -> Option<(K, Vec<T>)> {
    group(items, key).into_iter().max_by_key(|(_, items)| (sessions(items), last_time(items)))
}

/// When each of the sessions that had the chance to do something first had it.
pub(super) struct Chances(Vec<Millis>);

impl Chances {
    pub fn of<T: Happening>(happenings: impl IntoIterator<Item = T>) -> Chances {
        let mut starts = HashMap::<usize, Millis>::new();
        for moment in moments(happenings) {
            let start = starts.entry(moment.session).or_insert(moment.at);
            *start = moment.at.min(*start);
        }
        let mut starts: Vec<Millis> = starts.into_values().collect();
        starts.sort_unstable();
        Chances(starts)
    }

    /// Whether something fell out of use. If six of the first ten sessions did it, it is most unlikely
    /// that the next five all happened not to. A long habit outlasts a few sessions about something else.
    pub fn have_dropped(&self, sessions: usize, last_seen: Millis) -> bool {
        self.later_than(last_seen) * 4 >= sessions
            && self.probability_of_absence(sessions, last_seen) < UNLIKELY
    }

    /// How likely it is that all sessions since `last_seen` did without what so many `sessions` did until then.
    pub fn probability_of_absence(&self, sessions: usize, last_seen: Millis) -> f64 {
        let later = self.later_than(last_seen);
        let earlier = self.0.len() - later;
        let share = sessions.min(earlier) as f64 / (earlier + 1) as f64;
        (1.0 - share).powf(later as f64)
    }

    /// As [`Chances::have_dropped`], for when nothing is known to have taken its place. Then most sessions must
    /// have done it, and those that did without must be more than one sitting.
    pub fn have_given_up(&self, sessions: usize, last_seen: Millis) -> bool {
        let (earlier, later) = self.0.split_at(self.0.len() - self.later_than(last_seen));
        let is_spread_out =
            later.first().zip(later.last()).is_some_and(|(first, last)| last - first >= ONE_SITTING);
        sessions * 2 > earlier.len() && is_spread_out && self.have_dropped(sessions, last_seen)
    }

    fn later_than(&self, time: Millis) -> usize {
        self.0.len() - self.0.partition_point(|start| *start <= time)
    }
}

/// Numbers that are joined into sets.
#[derive(Default)]
pub(super) struct Sets {
    /// Each number's link towards the lowest of its set.
    links: Vec<usize>,
}

impl Sets {
    pub fn add(&mut self) -> usize {
        self.links.push(self.links.len());
        self.links.len() - 1
    }

    pub fn join(&mut self, one: usize, other: usize) {
        let one = self.lowest(one);
        let other = self.lowest(other);
        self.links[one.max(other)] = one.min(other);
    }

    pub fn lowest(&mut self, mut number: usize) -> usize {
        while self.links[number] != number {
            self.links[number] = self.links[self.links[number]];
            number = self.links[number];
        }
        number
    }
}
