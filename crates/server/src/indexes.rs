//! What recall needs, kept in memory. An [`Account`] comes with two counts of changes, its own and the instance's,
//! and what was kept under other counts is not used. So a recall sees what any replica wrote a moment ago.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio::runtime::Handle;
use tokio::sync::Semaphore;
use wellworn_core::instance::{Account, Index, Instance};
use wellworn_core::recall::SearchIndex;
use wellworn_core::settings::Settings;
use wellworn_core::skill::SkillFile;
use wellworn_core::{Result, digest};

use crate::server::lock;

const MAX_BYTES: usize = 512 << 20;
/// So that empty indexes count too.
const ENTRY_BYTES: usize = 1000;
/// Of the bodies that one index has sent, so much is kept. Its always-on skills are among the first.
const BODY_BYTES: usize = 64 << 10;
/// This also takes a deleted account's index out of every replica's memory.
const MAX_IDLE: Duration = Duration::from_secs(30 * 60);
/// Uses reorder the catalogue without counting as a change, so an index is rebuilt after one to two of these.
const LIFE_SECONDS: u64 = 3600;

/// By their skill's name.
pub type Bodies = HashMap<String, Arc<str>>;

pub struct Indexes {
    /// One for each processor. If more indexes were loaded at once, each would take as much longer, and a large
    /// one would wait for all the small ones that came after it.
    turns_to_load: Semaphore,
    shared: Mutex<Option<Arc<Shared>>>,
    /// By account id and project name.
    own: Mutex<HashMap<(String, String), Kept>>,
}

/// The administrator's limits and skills.
pub struct Shared {
    pub limits: Settings,
    pub skills: BTreeMap<String, SkillFile>,
    pub index: Index,
    changes: i64,
}

/// All the skills that one project sees.
pub struct ProjectIndex {
    pub search: SearchIndex,
    pub shared: Arc<Shared>,
    own: Arc<Index>,
    bodies: Mutex<Bodies>,
    changes: i64,
    expires: Instant,
}

struct Kept {
    index: Arc<ProjectIndex>,
    used: Instant,
}

fn bytes_of(bodies: &Bodies) -> usize {
    bodies.iter().map(|(name, body)| name.len() + body.len()).sum()
}

impl ProjectIndex {
    pub fn kept_body(&self, name: &str) -> Option<Arc<str>> {
        lock(&self.bodies).get(name).cloned()
    }

    /// Keeps a body if there is room. It lasts as long as this index, which any change to a skill ends.
    pub fn keep_body(&self, name: &str, body: &Arc<str>) {
        let mut bodies = lock(&self.bodies);
        if bytes_of(&bodies) + body.len() <= BODY_BYTES {
            bodies.insert(name.to_owned(), body.clone());
        }
    }

    fn is_current(&self, account: &Account) -> bool {
        self.changes == account.changes && self.shared.changes == account.instance_changes
    }

    /// With a quarter more for the cards and catalogue lines that searching keeps.
    fn bytes(&self) -> usize {
        ENTRY_BYTES + self.own.bytes() * 5 / 4 + bytes_of(&lock(&self.bodies))
    }
}

impl Default for Indexes {
    fn default() -> Indexes {
        let processors = std::thread::available_parallelism().map_or(1, usize::from);
        Indexes { turns_to_load: Semaphore::new(processors), shared: Mutex::default(), own: Mutex::default() }
    }
}

impl Indexes {
    pub fn shared(&self, instance: Instance, account: &Account) -> Result<Arc<Shared>> {
        let changes = account.instance_changes;
        if let Some(shared) = &*lock(&self.shared)
            && shared.changes == changes
        {
            return Ok(shared.clone());
        }
        let mut skills = BTreeMap::new();
        for skill in instance.skills()? {
            if let Ok(file) = skill.content.parse() {
                skills.insert(skill.name, file);
            }
        }
        let index = Index::of_instance(skills.iter());
        let shared = Arc::new(Shared { limits: instance.settings()?, index, skills, changes });
        *lock(&self.shared) = Some(shared.clone());
        Ok(shared)
    }

    /// A project's index, if it is in memory and up to date.
    pub fn current(&self, account: &Account, project: &str) -> Option<Arc<ProjectIndex>> {
        self.kept(account, project).filter(|index| index.is_current(account))
    }

    fn kept(&self, account: &Account, project: &str) -> Option<Arc<ProjectIndex>> {
        let mut own = lock(&self.own);
        let kept = own.get_mut(&(account.id.clone(), project.to_owned()))?;
        kept.used = Instant::now();
        Some(kept.index.clone())
    }

    /// A project's index, with whatever is out of date read again. Only for a handler's thread.
    pub fn of_project(
        &self,
        instance: Instance,
        account: &Account,
        project: &str,
    ) -> Result<Arc<ProjectIndex>> {
        let (own, expires) = match self.kept(account, project) {
            Some(index) if index.is_current(account) => return Ok(index),
            Some(index) if index.changes == account.changes => (index.own.clone(), index.expires),
            _ => {
                // Spread out, so that indexes that were built together after a start are not rebuilt together.
                let life = LIFE_SECONDS + digest::key(&[&account.id, project]) % LIFE_SECONDS;
                let _turn = Handle::current().block_on(self.turns_to_load.acquire());
                let own = Index::of_project(instance, account, project)?;
                (Arc::new(own), Instant::now() + Duration::from_secs(life))
            }
        };
        let shared = self.shared(instance, account)?;
        let search = SearchIndex::new(own.layers().chain(shared.index.layers()).collect());
        let index = Arc::new(ProjectIndex {
            search,
            shared,
            own,
            bodies: Mutex::default(),
            changes: account.changes,
            expires,
        });
        let kept = Kept { index: index.clone(), used: Instant::now() };
        lock(&self.own).insert((account.id.clone(), project.to_owned()), kept);
        Ok(index)
    }

    /// Drops what is old, and then the least lately used until the rest fits.
    pub fn trim(&self) {
        let mut own = lock(&self.own);
        own.retain(|_, kept| kept.used.elapsed() < MAX_IDLE && kept.index.expires > Instant::now());
        let mut sizes: Vec<_> = own.values().map(|kept| (kept.used, kept.index.bytes())).collect();
        sizes.sort_unstable();
        let mut total = 0;
        for (used, bytes) in sizes.into_iter().rev() {
            total += bytes;
            if total > MAX_BYTES {
                own.retain(|_, kept| kept.used > used);
                return;
            }
        }
    }
}
